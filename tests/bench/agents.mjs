// The time that t3d puts between an agent and the next step.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../e2e/harness/processes.mjs";
import { delegating } from "../e2e/harness/tasks.mjs";
import { Thread } from "../e2e/harness/threads.mjs";
import { serveProject } from "./client.mjs";
import { inTurns, repeat, report } from "./report.mjs";

export async function wake(world) {
  await world.serve();
  const stamp = (file) => `@@shell date +%s%N > ~/${file}`;
  const samples = await repeat(21, async () => {
    world.write("woken", "");
    const task = delegating(`@@sleep 0.2 ${stamp("done")}`);
    await (await Thread.start(world, `${task} @@on completed ${stamp("woken")}`)).wait();
    const woken = await until("the parent is woken", () => world.read("woken"));
    return Number(BigInt(woken) - BigInt(world.read("done"))) / 1e6;
  });
  report("A child's last command to its parent's first", "ms", samples);
}

/** As Client.follow, for Claude Code with nothing in between. */
function bareClaude(world) {
  const flags = [
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
  ];
  const child = spawn(world.path("bin/claude"), flags, { cwd: world.repo, env: world.env });
  const lines = createInterface({ input: child.stdout });
  const turn = (content, onText) =>
    new Promise((resolve) => {
      lines.removeAllListeners("line").on("line", (line) => {
        const { type, event } = JSON.parse(line);
        return type === "result" ? resolve() : onText(event?.delta?.text);
      });
      child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
    });
  return { turn, close: () => child.stdin.end() && once(child, "close") };
}

export async function firstToken(world) {
  await world.useModel("claude");
  const { client, projectId } = await serveProject(world);
  const bare = bareClaude(world);
  const time = (turn) => async () => {
    await sleep(300);
    const start = performance.now();
    let first;
    await turn("@@stream 20 5", (text) => (first ??= text ? performance.now() : undefined));
    return first - start;
  };
  const measures = {
    own: time(await client.follow(await client.createThread(projectId, "claudeAgent"))),
    bare: time(bare.turn),
  };
  await inTurns(2, measures);
  const samples = await inTurns(21, measures);
  await bare.close();
  report("A message to Claude Code's first token", "ms", samples.own, { against: ["by itself", samples.bare] });
}
