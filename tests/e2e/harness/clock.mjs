// The wall clock of a world's t3 processes, which a test can move. It keeps running between moves.

import { renameSync } from "node:fs";
import { isAlive, signal } from "./processes.mjs";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export class Clock {
  #world;
  #offset = 0;

  /** Make it before the daemon starts. `start` is an ISO time or milliseconds; the real time by default. */
  constructor(world, start = Date.now()) {
    this.#world = world;
    world.env.T3_TEST_CLOCK = world.path("clock");
    this.#write(new Date(start) - Date.now());
  }

  /** In milliseconds. */
  get now() {
    return Date.now() + this.#offset;
  }

  /** The ISO time that is this far ahead. */
  in(milliseconds) {
    return new Date(this.now + milliseconds).toISOString();
  }

  /** A daemon that runs then fires the timers that are due. This does not wait for them. */
  advance(milliseconds) {
    this.#write(this.#offset + milliseconds);
    const pid = this.#world.runtime?.pid;
    if (pid && isAlive(pid)) {
      signal(pid, "SIGUSR2");
    }
  }

  /** `time` is an ISO time or milliseconds. */
  set(time) {
    this.advance(new Date(time) - this.now);
  }

  #write(offset) {
    this.#offset = offset;
    renameSync(this.#world.write("clock.new", `${offset}`), this.#world.path("clock"));
  }
}
