// Instances, their catalogues, and how many of their agents work at once.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { fakeAgent, framesOf } from "./harness/fake_agent.mjs";
import { kill, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const moveTo = async (thread, provider, message) =>
  (await thread.send(message, "--provider", provider, "--wait")).reply;

scenario("a thread moves to another provider and back, each time with a visible handoff", async (world) => {
  await world.useModel("codex");
  const thread = await Thread.start(world, "Remember marmalade. @@say Noted.");
  await thread.wait();
  assert.equal(await moveTo(thread, "codex", "Remember quince. @@say Moved."), "Moved.");
  await thread.assertHandoff(true);
  assert.equal(await thread.ask("@@seen marmalade"), "SEEN");

  assert.equal(await moveTo(thread, "scripted", "@@say Back."), "Back.");
  await thread.assertHandoff(true);
  assert.equal(await thread.ask("@@seen quince"), "SEEN");
  assertHas((await thread.read()).thread, { providerInstanceId: "scripted", runtimeMode: "full-access" });
  assert.equal((await world.call("server_status")).agents.length, 1);
});

scenario("two instances of one driver have their own login, home and usage", async (world) => {
  await world.useModel("claude");
  const environment = [{ name: "ANTHROPIC_API_KEY", value: "work-key" }];
  const work = { driver: "claudeAgent", environment, config: { homePath: world.folder("work") } };
  world.settings({ providerInstances: { "claude-work": work } });
  const lastKey = async () => (await world.modelRequests()).at(-1).headers["x-api-key"];

  const thread = await Thread.start(world, "Remember marmalade. @@usage 700 7", ["--provider", "claude-work"]);
  await thread.wait();
  assert.equal(await lastKey(), "work-key");
  await until("the sandbox has shared the conversation", () => entriesOf(world.path("work/projects")).length > 0);
  assert.deepEqual([entriesOf(world.path("work/projects")).length, entriesOf(world.path(".claude/projects"))], [1, []]);
  assertHas((await thread.read()).thread.resumeCommand.environment, { CLAUDE_CONFIG_DIR: world.path("work") });

  await moveTo(thread, "claudeAgent", "hello");
  await thread.assertHandoff(true);
  assert.equal(await lastKey(), "dummy");
  const { providers } = await world.call("t3_usage");
  const tokens = (id) => providers.find((provider) => provider.providerInstanceId === id).usage.inputTokens;
  assert.deepEqual([tokens("claude-work"), tokens("claudeAgent")], [700, 100]);
  const listed = JSON.stringify(await world.json(["provider", "list"]));
  assert.ok(listed.includes("claude-work") && !listed.includes("work-key"));
});

scenario("homePath is refused where it would have no effect", async (world) => {
  world.settings({ providerInstances: { work: { driver: "opencode", config: { homePath: "~/work" } } } });
  await world.serve();
  await assertRefused(world, ["thread", "start", ".", "hello", "--provider", "work"], /homePath.*environment/);
});

scenario("under a bare PATH a CLI is found in ~/.local/bin, or the error says where it was sought", async (world) => {
  await world.useModel("codex");
  world.env.PATH = "/usr/bin:/bin";
  // A name of its own, so that no copy on the machine is found first.
  world.settings({ providerInstances: { codex: { config: { binaryPath: "pinned-codex" } } } });
  await world.serve();
  await assertRefused(world, ["thread", "start", ".", "hello", "--provider", "codex"], /not installed.*\.local\/bin/);

  world.folder(".local/bin");
  renameSync(world.path("bin/codex"), world.path(".local/bin/pinned-codex"));
  renameSync(world.path("bin/node"), world.path(".local/bin/node"));
  assert.equal((await (await Thread.start(world, "@@say Found.", ["--provider", "codex"])).wait()).reply, "Found.");
});

const withModels = (agent) => {
  const options = ["small", "large"].map((value) => ({ value, name: value }));
  const configOptions = [{ id: "model", category: "model", type: "select", currentValue: "small", options }];
  return {
    "session/new": () => ({ sessionId: agent.sessionId, configOptions }),
    "session/set_config_option": ({ value }) => ({ configOptions: [{ ...configOptions[0], currentValue: value }] }),
  };
};

scenario("a CLI is probed only when its catalogue is needed, and the answer outlasts the daemon", async (world) => {
  const flags = fakeAgent(world, withModels);
  for (const cli of ["claude", "codex", "opencode", "gemini"]) {
    renameSync(world.write("stand-in", `#!/bin/sh\necho ${cli} >> ~/probed\n`, 0o755), world.path("bin", cli));
  }
  const starts = () => framesOf(world).filter(({ method }) => method === "initialize").length;
  const models = async (args) =>
    (await world.call("provider_list", { instanceId: "fake", ...args })).providers[0].models.map(({ slug }) => slug);

  await world.serve();
  await (await Thread.start(world, "hello", flags)).wait();
  assert.deepEqual([starts(), world.read("probed")], [1, ""]);

  assert.deepEqual(await Promise.all([models(), models()]), Array(2).fill(["small", "large"]));
  assert.equal(starts(), 2);

  await world.t3(["restart"]);
  assert.deepEqual(await models(), ["small", "large"]);
  await (await Thread.start(world, "hello", [...flags, "--model", "large"])).wait();
  assert.equal(starts(), 3);

  await models({ refresh: true });
  assert.deepEqual([starts(), world.read("probed")], [4, ""]);
  assert.equal(framesOf(world).filter(({ method }) => method === "session/prompt").length, 2);
});

scenario("a launch that names no model does not wait for a probe that hangs", async (world) => {
  const behave = (agent) => ({
    // A probe runs in a folder of the daemon's.
    "session/new": ({ cwd }) => (cwd.endsWith("/repo") ? { sessionId: agent.sessionId } : new Promise(() => {})),
  });
  const flags = fakeAgent(world, behave);
  await world.serve();
  const lister = world.launch(["call", "provider_list", '{"instanceId":"fake"}']);
  await until("the probe hangs", () => framesOf(world).some(({ method }) => method === "session/new"));
  assert.equal((await (await Thread.start(world, "hello", flags)).wait()).reply, "OK");
  assert.ok(!lister.ended, `${lister}`);
  await kill(lister.pid);
});

async function heldThread(world, name, provider) {
  const hold = gate(world, name);
  const thread = await Thread.start(world, hold.directive, ["--provider", provider, "--runtime-mode", "full-access"]);
  return Object.assign(thread, { hold });
}

const statusesOf = async (...threads) => (await Promise.all(threads.map((thread) => thread.statuses()))).flat();

scenario("limits.workingAgents queues the rest in order, across a killed daemon", async (world) => {
  world.settings({ limits: { workingAgents: 2 } });
  const threads = [];
  for (const name of ["a", "b", "c", "d"]) {
    threads.push(await heldThread(world, name, "scripted"));
  }
  const [a, b, c, d] = threads;
  await Promise.all([a.hold.reached(), b.hold.reached()]);
  await world.killDaemon();
  await world.serve();
  assert.deepEqual(await statusesOf(...threads), ["running", "running", "queued", "queued"]);

  a.hold.open();
  await Promise.all([a.wait(), c.hold.reached()]);
  assert.deepEqual(await statusesOf(...threads), ["completed", "running", "running", "queued"]);
  await b.stop();
  await d.hold.reached();
});

scenario("an instance's maxConcurrent holds back its own threads only", async (world) => {
  world.settings({ providerInstances: { narrow: { driver: "scripted", maxConcurrent: 1 } } });
  const first = await heldThread(world, "first", "narrow");
  const second = await heldThread(world, "second", "narrow");
  const other = await heldThread(world, "other", "scripted");
  await Promise.all([first.hold.reached(), other.hold.reached()]);
  assert.deepEqual(await statusesOf(first, second, other), ["running", "queued", "running"]);

  await kill(await first.agentPid());
  await second.hold.reached();
});
