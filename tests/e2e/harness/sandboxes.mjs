// What tests do with sandboxes.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mcp } from "./tasks.mjs";

/** With no mode, so in the default sandbox. */
export const byDefault = ["--provider", "scripted"];
export const inOwnWorktree = [...byDefault, "--new-worktree"];

/** A command that tries each of these, and a function that gives those that succeeded from its output. */
export function attempts(world, commands) {
  const lines = commands.map((command, index) => `if (${command}) 2>&1; then echo "<${index}>"; fi`);
  return {
    command: `sh ${world.write(`bin/${randomUUID()}.sh`, [...lines, "echo '<end>'"].join("\n"))}`,
    succeededIn(output) {
      assert.match(output, /<end>/);
      return commands.filter((_, index) => output.includes(`<${index}>`));
    },
  };
}

/** Has the thread's shell try each command, and requires that just the `allowed` ones succeed. */
export async function assertLimits(thread, { allowed = [], refused = [] }) {
  const { command, succeededIn } = attempts(thread.world, [...allowed, ...refused]);
  const reply = await thread.ask(`@@shell ${command} @@echo`);
  assert.deepEqual(succeededIn(reply), allowed, `These succeeded:\n${succeededIn(reply).join("\n")}\n\n${reply}`);
}

/** Has the thread call a tool, and gives the result or the failure. */
export async function callAs(thread, name, args) {
  return JSON.parse((await thread.ask(`${mcp(name, args)} @@echo`)).match(/\{[^]*\}/)[0]);
}

export async function noticesOf(thread) {
  const { items } = await thread.read();
  return items.filter(({ type }) => type === "system_notice").map(({ text }) => text).join("\n");
}

/** Like "full-access workspace open". */
export const powersOf = ({ runtimeMode, sandbox, network }) => `${runtimeMode} ${sandbox} ${network}`;
