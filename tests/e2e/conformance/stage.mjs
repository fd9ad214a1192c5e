import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { gate, Thread } from "../harness/threads.mjs";
import { World } from "../harness/world.mjs";

/** Gives the directives of a subagent's script in JSON, where they are not taken for the parent's. */
export const nested = (value) => JSON.stringify(value).replaceAll("@", "\\u0040");

/** Like a `gate`, but it holds the mock model's response, and so needs no leave to run a command. */
export const modelGate = (world, name) => ({ ...gate(world, name), directive: `@@hold ${world.path(name)}` });

export const filesBelow = (folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)).filter((path) => statSync(path).isFile());

/** The world of a group of checks, with the agent under test. */
export class Stage {
  #group;
  #prepared = false;
  #thread;

  constructor(agent, group) {
    this.agent = agent;
    this.#group = group;
    this.flags = ["--provider", agent.provider];
    this.world = new World({ ordinaryUser: !group.asRoot });
  }

  async prepare() {
    if (this.#prepared) {
      return;
    }
    this.#prepared = true;
    if (this.agent.cli) {
      const { subscribed, shortcuts } = this.#group;
      await this.world.useModel((subscribed && this.agent.subscription) || this.agent.cli, { shortcuts });
    }
    Object.assign(this.world.env, this.agent.environment);
    this.settings({});
    // Programs that no agent knows to be harmless. Each run leaves its argument in the repository.
    for (const program of ["mark", "often"]) {
      const script = `#!/bin/sh\ntest "$1" != slowly || sleep 1\necho "$1" >> ~/repo/${program}.log\n`;
      this.world.write(`bin/${program}`, script, 0o755);
    }
  }

  has(capability) {
    return !this.agent.lacks[capability];
  }

  /** Whether `mark word` has run. */
  marked(word) {
    return this.world.read("repo/mark.log").split("\n").includes(word);
  }

  /** Replaces the settings, and keeps the agent's instance. */
  settings(value) {
    const { needsInstance, provider } = this.agent;
    const own = needsInstance && { providerInstances: { [provider]: { driver: provider } } };
    // The checks steer the agent through files in its home, so it has no sandbox. sandbox_work tries the default.
    const defaultRuntimeMode = this.#group.asRoot ? "auto-accept-edits" : "full-access";
    this.world.settings({ defaultRuntimeMode, ...own, ...value });
  }

  configure(instance) {
    const { needsInstance, provider } = this.agent;
    this.settings({ providerInstances: { [provider]: { ...(needsInstance && { driver: provider }), ...instance } } });
  }

  /** Starts a thread of its own. */
  start(message, ...flags) {
    return Thread.start(this.world, message, [...this.flags, ...flags]);
  }

  /** Starts a turn in the group's thread, and gives that thread. */
  async turn(message) {
    if (this.#thread) {
      await this.#thread.send(message);
    } else {
      this.#thread = await this.start(message, ...(this.#group.flags ?? []));
    }
    return this.#thread;
  }

  /** The same, and requires that it completes. */
  async completed(message) {
    const thread = await this.turn(message);
    await thread.wait();
    return thread;
  }

  /** What the model was last sent, as JSON text. */
  async lastRequest() {
    return JSON.stringify((await this.world.modelRequests()).findLast(({ scripted }) => scripted));
  }
}

/** A check that the latest request to the model named this one. */
export const assertModel = (model) => async (stage) => assert.equal(JSON.parse(await stage.lastRequest()).model, model);
