// Takes a daemon through an operation one step on the disk at a time. See tests/tools/stepper.

import { once } from "node:events";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const build = fileURLToPath(new URL(`../../../build/${process.env.T3_PRESET ?? "release"}/t3`, import.meta.url));
const gitThatWrites =
  / (update-ref|commit|push|branch|worktree|checkout-index|checkout|symbolic-ref HEAD|--index-info|--refresh) /;

/** Each actor has its own sequence, so that its choices do not depend on the others' pace. */
export function randomFrom(seed, actor) {
  let state = Math.imul(seed, 2654435761) + Math.imul(actor, 40503);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  next();
  next();
  return next;
}

export class Stepper {
  constructor(world) {
    this.world = world;
    this.socket = join(world.root, "stepper");
    this.env = { LD_PRELOAD: join(dirname(build), "tests/libstepper.so"), T3_STEPPER: this.socket };
    if (world.env.ASAN_OPTIONS) {
      this.env.ASAN_OPTIONS = `${world.env.ASAN_OPTIONS}:verify_asan_link_order=0`;
    }
  }

  serve() {
    return this.world.serve([], { env: this.env });
  }

  /** What only reads, or only touches scratch files, leaves the same state as the step before it. */
  #counts(step) {
    if (step.startsWith("git ")) {
      return gitThatWrites.test(step);
    }
    return /sync /.test(step) ? step.endsWith("-wal") : !step.includes(this.world.env.TMPDIR);
  }

  /** Runs `operation`, and calls `onStep(step, number)` while the daemon waits before each of its steps. */
  async during(operation, onStep) {
    let steps = 0;
    const server = createServer((connection) => {
      connection.on("error", () => {}).once("data", (step) => {
        if (this.#counts(`${step}`)) {
          onStep(`${step}`, ++steps);
        }
        connection.destroy();
      });
    }).listen(this.socket);
    await once(server, "listening");
    try {
      return await operation();
    } finally {
      await new Promise((resolve) => server.close(resolve));
    }
  }
}
