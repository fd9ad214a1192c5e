// What tests do with batches.

import assert from "node:assert/strict";
import { until } from "./processes.mjs";
import { scripted } from "./threads.mjs";

/** Of text, or of a list of items. */
const backlogOf = (items) => (Array.isArray(items) ? items.map((item) => JSON.stringify(item)).join("\n") : items);

export class Batch {
  constructor(world, id) {
    this.world = world;
    this.id = id;
  }

  /** Starts one in the world's repository. */
  static async start(world, items, flags = [], agent = scripted) {
    const started = await world.json(["batch", "start", ".", "-", ...agent, ...flags], { input: backlogOf(items) });
    return Object.assign(new Batch(world, started.batchId), { started });
  }

  /** Runs a subcommand on it, with --json. */
  run(name, ...flags) {
    return this.world.json(["batch", name, this.id, ...flags]);
  }

  show() {
    return this.world.call("batch_show", { batchId: this.id, limit: 2000 });
  }

  /** Requires this exit code, and these counts of its items. */
  async ends(exit, counts) {
    const waiter = await this.world.launch(["batch", "wait", this.id, "--json"]).done;
    assert.ok(waiter.stdout, String(waiter));
    const shown = JSON.parse(waiter.stdout);
    const found = Object.fromEntries(Object.entries(shown.counts).filter(([, count]) => count > 0));
    const odd = shown.items.filter((item) => item.reason).map(({ key, state, reason }) => `${key} ${state}: ${reason}`);
    const seen = [`${waiter.code} ${JSON.stringify(found)}`, ...odd].join("\n");
    assert.deepEqual([waiter.code, found], [exit, counts ?? found], seen);
    return shown;
  }

  until(what, holds) {
    return until(what, async () => {
      const shown = await this.show();
      return holds(shown) && shown;
    });
  }
}

export const filesOn = (world, repository) => world.git(repository, "ls-tree", "--name-only", "main").split("\n");
