import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { agentSuite } from "./agent_suite.mjs";
import { nested } from "./conformance/stage.mjs";
import { assertWholeUsage } from "./conformance/whole_usage.mjs";
import { Doors } from "./harness/doors.mjs";
import { environmentOf } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

const sidePort = (port) => new Doors(`http://127.0.0.1:${port}`);
const subagent = (prompt) => `@@tool task ${nested({ description: "Look", subagent_type: "general", prompt })}`;

agentSuite({
  name: "OpenCode",
  provider: "opencode",
  cli: "opencode",
  npmPackage: "opencode-ai",
  lacks: {
    "auto-mode": "It has no automatic reviewer.",
    "background-work": "Its commands and subagents end within their turn.",
    "home-folder": "It has no one folder; the `XDG_*` variables in `environment` move its files.",
    "own-turns": "It has no background work that could start one.",
    questions: "Its question tool does not reach an ACP client.",
    "sign-in": "Without a login it picks a hosted model, and reports no error.",
    steer: "ACP has no message that joins a turn.",
    "subagent-approvals": "It does not forward a subagent's requests.",
    titles: "ACP has no request that leaves no conversation behind.",
    "usage-windows": "ACP has no report of them.",
    "write-diffs": "Its `write` tool sends a diff only when it asks for approval.",
  },
  model: "mock/mock-2",
  effort: "effort",
  oneOff: (args, prompt) => ["run", "--format=json", ...args, prompt],
  subagent,
  transcripts: { usual: ".local/share/opencode" },
  launchArgs: {
    text: "--port '4242'",
    verify: async () => assert.equal((await sidePort(4242).send("GET /session")).status, 401),
  },
});

scenario("its side port wants a password that is new for each process, and stale locks go", async (world) => {
  await world.useModel("opencode");
  const thread = await Thread.start(world, "hello", ["--provider", "opencode", "--sandbox", "none"]);
  const passwordOf = async () => {
    await thread.wait();
    return environmentOf(await thread.agentPid()).join("\n").match(/^OPENCODE_SERVER_PASSWORD=(.{16,})$/m)[1];
  };
  const status = async (password) => {
    const headers = password === undefined ? {} : { authorization: `Basic ${btoa(`opencode:${password}`)}` };
    return (await sidePort(4096).send("GET /session", headers)).status;
  };
  const first = await passwordOf();
  assert.deepEqual([await status(), await status(""), await status(first)], [401, 401, 200]);

  await thread.stop();
  const locks = ".local/state/opencode/locks";
  for (const [name, pid] of [["ended", 2 ** 30], ["live", process.pid]]) {
    world.write(`${locks}/${name}.lock/meta.json`, JSON.stringify({ pid, hostname: hostname() }));
  }
  world.write(`${locks}/nameless.lock/heartbeat`, "");
  await thread.send("again");
  const second = await passwordOf();
  assert.ok(statSync(world.path(`${locks}/nameless.lock/heartbeat`)).mtimeMs < Date.now() - 54_000);
  assert.deepEqual(["ended", "live"].filter((name) => world.read(`${locks}/${name}.lock/meta.json`)), ["live"]);
  assert.deepEqual([await status(first), await status(second)], [401, 200]);
});

scenario("every request is counted and priced", async (world) => {
  await world.useModel("opencode");
  const flags = ["--provider", "opencode", "--runtime-mode", "full-access"];
  const thread = await Thread.start(world, "hello", flags);
  for (const { inputTokens, outputTokens, costUsd } of await assertWholeUsage(thread, subagent, { lostAtStop: 1 })) {
    assert.equal(Math.round(costUsd * 1e6), 3 * inputTokens + 15 * outputTokens);
  }
});
