// What tests do with threads, whichever agent runs them.

import assert from "node:assert/strict";
import { until } from "./processes.mjs";

/** The flags for the scripted agent, with leave to run commands. */
export const scripted = ["--provider", "scripted", "--runtime-mode", "full-access"];

/** What `@@stream count` says. */
export const counted = (count) => Array.from({ length: count }, (_, number) => `${number} `).join("");

/** A directive that leaves a process behind, in a session of its own. */
export const strayProcess = "@@shell setsid -f sleep 600 >/dev/null 2>&1";

/** A directive that holds a turn in the middle of a shell command until the test opens it. */
export function gate(world, name = "gate") {
  const command = `echo here > ~/${name}.reached; until test -e ~/${name}.open; do sleep 0.05; done`;
  return {
    command,
    directive: `@@shell ${command}`,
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

  async fork() {
    return new Thread(this.world, (await this.world.json(["thread", "fork", this.id])).threadId);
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

  /** The items of the latest run. */
  async items() {
    return (await this.world.call("run_watch", { threadId: this.id, withItems: true, followBackground: false })).items;
  }

  /** Requires that the latest run shows a handoff, or that it shows none. */
  async assertHandoff(expected) {
    const notices = (await this.items()).filter(({ type }) => type === "system_notice").map(({ text }) => text);
    assert.equal(notices.some((text) => /is given the latest messages/.test(text)), expected, `Notices: ${notices}`);
  }

  /** Its entries in the inbox. */
  async inbox() {
    return (await this.world.json(["inbox"])).filter((entry) => entry.threadId === this.id);
  }

  /** Waits until it has one request, of this kind, and gives its entry in the inbox. */
  async request(kind = "approval") {
    const { status, pendingRequests } = await this.wait(2);
    assert.equal(status, "waiting");
    const entries = await this.inbox();
    assert.deepEqual(entries.map((entry) => [entry.id, entry.kind]), [[pendingRequests[0].requestId, kind]]);
    return entries[0];
  }

  /** Denies every request until the latest run is over, and requires that it completes. */
  async denyAll() {
    for (;;) {
      const waiter = await this.world.launch(["thread", "wait", this.id, "--json"]).done;
      if (waiter.code !== 2) {
        return assert.equal(waiter.code, 0, `${waiter}`);
      }
      await this.world.t3(["deny", ...JSON.parse(waiter.stdout).pendingRequests.map(({ requestId }) => requestId)]);
    }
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
