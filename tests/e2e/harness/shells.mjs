// A thread's terminal through the operations, and a project with a development server.

import { fileURLToPath } from "node:url";
import { until } from "./processes.mjs";
import { commitFiles } from "./workspaces.mjs";

export function withDevServer(world) {
  const command = `exec node ${fileURLToPath(new URL("dev_server.mjs", import.meta.url))}`;
  commitFiles(world, world.repo, { "t3.json": JSON.stringify({ scripts: [{ name: "Dev", command }] }) });
}

export class Shell {
  /** What has come since the last match. */
  unseen = "";

  static async open(thread, options = {}) {
    const { terminalId, cursor } = await thread.world.call("terminal_open", { threadId: thread.id, ...options });
    return Object.assign(new Shell(), { world: thread.world, name: { threadId: thread.id, terminalId }, cursor });
  }

  write(fields) {
    return this.world.call("terminal_write", { ...this.name, ...fields });
  }

  async read() {
    const piece = await this.world.call("terminal_read", { ...this.name, cursor: this.cursor, timeoutMs: 1000 });
    this.cursor = piece.cursor;
    this.unseen = (this.unseen + piece.data).slice(-1_000_000);
    return piece;
  }

  async sees(pattern) {
    const match = await until(`the terminal shows ${pattern}`, async () =>
      this.unseen.match(pattern) ?? ((await this.read()) && this.unseen.match(pattern)), { pauseMs: 1 });
    this.unseen = this.unseen.slice(match.index + match[0].length);
    return match;
  }

  async run(command, pattern) {
    await this.write({ data: `${command}\r` });
    return this.sees(pattern);
  }

  ended() {
    return until("the terminal ends", async () => {
      const piece = await this.read();
      return piece.status !== "running" && piece;
    });
  }

  async listed() {
    const { terminals } = await this.world.call("terminal_list", { threadId: this.name.threadId });
    return terminals.find(({ terminalId }) => terminalId === this.name.terminalId);
  }

  runs(label) {
    return until(`the terminal runs ${label}`, async () => (await this.listed()).label === label);
  }
}
