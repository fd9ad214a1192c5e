import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, writeSync } from "node:fs";
import { until } from "./processes.mjs";

/** Runs `t3` on a pseudo-terminal. `redirect` is for the shell that starts it. */
export function onTerminal(world, args, redirect = "", program = world.binary) {
  const keys = world.path(`keys-${randomUUID()}`);
  world.exec("mkfifo", keys);
  const keyboard = openSync(keys, "r+");
  const words = [program, ...args];
  const env = Object.fromEntries(words.map((word, index) => [`WORD${index}`, word]));
  const command = `exec ${Object.keys(env).map((name) => `"$${name}"`).join(" ")} ${redirect}`;
  const script = 'exec script --quiet --return --command "$0" /dev/null <"$1"';
  const child = world.spawn(["sh", "-c", script, command, keys], { env });
  let read = 0;
  return {
    child,
    type: (text) => writeSync(keyboard, text),
    /** Waits for a text that comes after the last one that was seen. */
    async sees(text) {
      await until(`the terminal shows "${text}"`, () => child.stdout.includes(text, read) || child.ended);
      assert.ok(child.stdout.includes(text, read), `Expected "${text}": ${child}`);
      read = child.stdout.indexOf(text, read) + text.length;
    },
    async exits(code) {
      assert.equal((await child.done).code, code, String(child));
      closeSync(keyboard);
    },
  };
}

/** What a command that succeeds shows on a terminal. */
export async function screenOf(world, args) {
  const terminal = onTerminal(world, args);
  await terminal.exits(0);
  return terminal.child.stdout.replaceAll("\r", "");
}
