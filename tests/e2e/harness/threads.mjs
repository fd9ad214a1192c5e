// What tests do with threads, whichever agent runs them.

import { until } from "./processes.mjs";

/** The flags for the scripted agent, with leave to run commands. */
export const scripted = ["--provider", "scripted", "--runtime-mode", "full-access"];

/** What `@@stream count` says. */
export const counted = (count) => Array.from({ length: count }, (_, number) => `${number} `).join("");

/** A directive that leaves a process behind, in a session of its own. */
export const strayProcess = "@@shell setsid -f sleep 600 >/dev/null 2>&1";

/** A directive that holds a turn in the middle of a shell command until the test opens it. */
export function gate(world, name = "gate") {
  return {
    directive: `@@shell echo here > ~/${name}.reached; until test -e ~/${name}.open; do sleep 0.05; done`,
    reached: () => until(`the agent reaches ${name}`, () => world.read(`${name}.reached`)),
    open: () => world.write(`${name}.open`, ""),
  };
}

/** A thread, driven through the command line and inspected over REST. */
export class Thread {
  constructor(world, id) {
    this.world = world;
    this.id = id;
  }

  /** Starts one in the world's repository, and does not wait for its run. */
  static async start(world, message, flags = scripted) {
    return new Thread(world, (await world.json(["thread", "start", ".", message, ...flags])).threadId);
  }

  send(message, ...flags) {
    return this.world.json(["thread", "send", this.id, message, ...flags]);
  }

  /** Sends a message, and gives the reply of its completed run. */
  async ask(message) {
    return (await this.send(message, "--wait")).reply;
  }

  /** The outcome of the latest run. */
  wait(exit = 0) {
    return this.world.json(["thread", "wait", this.id], { exit });
  }

  stop() {
    return this.world.json(["thread", "stop", this.id]);
  }

  show() {
    return this.world.json(["thread", "show", this.id, "--messages", "1000"]);
  }

  /** The whole texts of the messages of one role, oldest first. */
  async said(role) {
    return (await this.show()).messages.filter((message) => message.role === role).map((message) => message.text);
  }

  read() {
    return this.world.call("t3_thread_read", { threadId: this.id, view: "activity", limit: 100, runLimit: 50 });
  }

  /** The statuses of the runs, oldest first. */
  async statuses() {
    return (await this.read()).recentRuns.sort((a, b) => a.ordinal - b.ordinal).map((run) => run.status);
  }

  untilSaid(text) {
    const hasSaid = (item) => item.type === "assistant_message" && item.text.includes(text);
    return until(`the agent says "${text}"`, async () => (await this.read()).items.some(hasSaid));
  }

  agentPid() {
    return until("the thread has an agent", async () => {
      const { agents } = await this.world.call("server_status");
      return agents.find((agent) => agent.threadId === this.id)?.pid;
    });
  }
}
