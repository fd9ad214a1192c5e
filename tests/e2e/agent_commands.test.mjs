// `t3 usage`, `provider list`, `thread fork` and `thread import`, and the flags that go with a message.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

const start = (message, ...flags) => ["thread", "start", ".", message, ...scripted, ...flags];

async function finishedThread(world, message) {
  const thread = await Thread.start(world, message);
  return [thread, (await thread.wait()).runId];
}

scenario("usage adds up the runs, with no daemon", async (world) => {
  assert.match((await world.t3(["usage"])).stderr, /No run has ended/);
  const [thread] = await finishedThread(world, "@@usage 1000000 50000");
  await thread.ask("@@usage 200 5 @@window 42 9000");
  await world.t3(["stop"]);
  const { stdout } = await world.t3(["usage", "--days", "7"]);
  const [name, window, ...totals] = stdout.trimEnd().split("\n");
  assert.equal(name, "scripted");
  assert.match(window, /^ {2}five_hour: 42% used, resets in 2 h \d+ min \(\d{4}-.*Z\)$/);
  assert.deepEqual(totals, [
    "  Runs in 7 days: 2",
    "  Tokens: 1000200 input, 0 cached input, 50005 output",
    "  Cost: $1.50",
  ]);
  const { providers } = await world.json(["usage"]);
  assertHas(providers.find((provider) => provider.providerInstanceId === "scripted"), { runs: 2 });
  await assertRefused(world, ["usage", "--days", "0"], /--days/);
  assert.equal(world.runtime, null);
});

scenario("provider list describes one instance", async (world) => {
  const { stdout } = await world.t3(["provider", "list", "scripted", "--refresh"]);
  assert.match(stdout, /^scripted +ready +\S.*\n {2}Installed, version \d+\.\d+\.\d+, /);
  assert.match(stdout, /^ {2}Modes: approval-required, auto-accept-edits, auto, full-access$/m);
  assert.match(stdout, /^ {4}scripted-small \(default\) {2}effort=low\|medium\|high\n {4}scripted-large /m);
  assert.equal((await world.json(["provider", "list", "scripted"])).length, 1);
  await assertRefused(world, ["provider", "list", "nobody"], /nobody/);
  assert.equal(world.runtime, null);
});

scenario("fork copies a conversation, whole or up to a run, with no daemon", async (world) => {
  const [source, firstRun] = await finishedThread(world, "@@say one");
  await source.ask("@@say two");
  await world.t3(["stop"]);
  const whole = new Thread(world, (await world.t3(["thread", "fork", source.id.slice(0, 8)])).stdout.trim());
  const early = await world.json(["thread", "fork", source.id, "--run", firstRun.slice(0, 8), "--title", "Early"]);
  assertHas(early, { title: "Early", parentThreadId: source.id });
  assert.deepEqual(await whole.said("assistant"), ["one", "two"]);
  assert.deepEqual(await new Thread(world, early.threadId).said("assistant"), ["one"]);
  await assertRefused(world, ["thread", "fork", source.id, "--run", "nothing"], /nothing/);
  await assertRefused(world, ["thread", "fork", source.id, "--provider", "nobody"], /nobody/);
  assert.equal(world.runtime, null);

  assert.equal(await whole.ask("@@say three"), "three");
  assert.deepEqual(await source.said("assistant"), ["one", "two"]);
});

scenario("import lists what was begun elsewhere, and adopts it once", async (world) => {
  const [own] = await finishedThread(world, "@@say mine");
  // Another data directory shares the agent's storage.
  const elsewhere = ["--base-dir", world.path("elsewhere")];
  await world.t3(start("@@say theirs", "--wait", ...elsewhere));
  await world.t3(["stop", ...elsewhere]);
  await world.t3(["stop"]);

  const command = (...args) => ["thread", "import", "--provider", "scripted", ...args];
  const [found, ...others] = await world.json(command());
  assertHas(found, { title: "@@say theirs", cwd: world.repo, threadId: null });
  assert.deepEqual(others, []);
  assert.ok((await world.t3(command())).stdout.startsWith(`${found.nativeId}  scripted     @@say theirs\n`));
  assert.ok((await world.t3(command("--all"))).stdout.includes(`thread ${own.id}`));

  const { stdout } = await world.t3(command(found.nativeId));
  assertHas(await world.t3(command(found.nativeId)), { stdout, stderr: "That conversation already has a thread.\n" });
  assert.deepEqual(await world.json(command()), []);
  await assertRefused(world, command("nothing"), /nothing/);
  await assertRefused(world, command(found.nativeId, "--all"), /--all/);
  assert.equal(world.runtime, null);
  assert.equal(await new Thread(world, stdout.trim()).ask("@@seen theirs"), "SEEN");
});

scenario("--follow and --wait go on through background work, and show each text once", async (world) => {
  const script = "@@background 0.3 First job. @@background 0.9 Second job. @@say Started.";
  const { stdout } = await world.t3(start(script, "--follow"));
  const note = "[note] The agent went on by itself.";
  assert.deepEqual(stdout.trimEnd().split("\n"), ["Started.", note, "First job.", note, "Second job."]);
  assert.equal((await world.t3(start(script, "--wait"))).stdout, "Second job.\n");
});

scenario("show has the context fill and background work, for which a wait starts a daemon", async (world) => {
  const thread = await Thread.start(world, "@@usage 49000 1000 @@background 600 Slow job.");
  await until("the turn has ended", async () => (await thread.statuses())[0] === "completed");
  await world.t3(["stop", "--keep-agents"]);
  const { stdout } = await world.t3(["thread", "show", thread.id]);
  assert.match(stdout, /^Context: 50000 of 200000 tokens \(25%\)\nIn the background: \S/m);
  const { stderr } = await world.t3(["thread", "wait", thread.id, "--timeout", "200ms"], { exit: 3 });
  assert.match(stderr, /Started the t3 daemon/);
});

scenario(
  "show gives a resume command that a shell runs in the thread's folder",
  async (world) => {
    // The scripted agent stands in for a provider that has such a command.
    const script = `#!/bin/sh\ntest "$1" = acp && exec "${world.binary}" agent\nprintf '%s\\n' "$PWD" "$@"\n`;
    const binaryPath = world.write("stand in", script, 0o755);
    world.settings({ providerInstances: { standIn: { driver: "opencode", config: { binaryPath } } } });
    // Plan mode is the one that both have.
    const thread = await Thread.start(world, "@@say one", ["--provider", "standIn", "--plan"]);
    await thread.wait();
    const shown = await thread.show();
    const printed = world.exec("sh", "-c", shown.resumeCommand).split("\n");
    assert.deepEqual([printed[0], printed.at(-1)], [world.repo, shown.thread.nativeId]);
    const { stdout } = await world.t3(["thread", "show", thread.id]);
    assert.ok(stdout.includes(`\nResume in a terminal: ${shown.resumeCommand}\n`));
  },
  { name: "it's a $world" },
);

scenario("--attach is checked before anything is started", async (world) => {
  const good = ["--attach", world.write("good.txt", "fine")];
  const large = world.write("large.bin", Buffer.alloc(10 * 2 ** 20 + 1));
  await assertRefused(world, start("hi", ...good, "--attach", "missing.png"), /missing\.png.* not a file/);
  await assertRefused(world, start("hi", ...good, "--attach", "."), /not a file/);
  await assertRefused(world, start("hi", ...good, "--attach", large), /10 MiB/);
  await assertRefused(world, start("hi", ...Array(9).fill(good).flat()), /8 attachments/);
  await assertRefused(world, start("hi", ...good, "--draft"), /--attach/);
  await assertRefused(world, ["thread", "send", "nothing", "hi", ...good], /nothing/);
  assert.equal(world.runtime, null);
  await assertNothingMade(world);
});

scenario("--attach sends files whole, up to the limit", async (world) => {
  const bytes = Buffer.alloc(10 * 2 ** 20, Buffer.from([0, 255, 10]));
  const files = ["--attach", world.write("my notes.txt", "notes"), "--attach", world.write("full.bin", bytes)];
  const thread = new Thread(world, (await world.json(start("first", ...files, "--wait"))).threadId);
  await thread.send("second", "--attach", "README.md", "--wait");
  const sent = (await thread.read()).items.filter((item) => item.type === "user_message");
  const names = sent.map((item) => item.attachments.map((attachment) => attachment.name));
  assert.deepEqual(names, [["my notes.txt", "full.bin"], ["README.md"]]);
  assert.ok(readFileSync(world.exec("find", world.base, "-name", "full.bin")).equals(bytes));
});

scenario("send changes what its flags name, and nothing if it is refused", async (world) => {
  world.settings({ providerInstances: { other: { driver: "scripted" } } });
  const [thread] = await finishedThread(world, "@@say one");
  const assertSetup = async (expected) => assertHas((await thread.show()).thread, expected);
  await thread.send("@@write a.txt a", "--plan", "--wait");
  await thread.ask("@@write a.txt a");
  await assertSetup({ interactionMode: "plan", runtimeMode: "full-access" });
  assert.equal(world.read("repo/a.txt"), "");

  const send = (...flags) => ["thread", "send", thread.id, "hi", ...flags];
  await assertRefused(world, send("--build", "--runtime-mode", "auto", "--provider", "nobody"), /nobody/);
  await assertRefused(world, send("--plan", "--build"), /Keep one/);
  await assertRefused(world, send("--steer", "--restart"), /Keep one/);
  await assertRefused(world, send("--steer", "--build"), /--restart/);
  await assertSetup({ interactionMode: "plan", runtimeMode: "full-access", providerInstanceId: "scripted" });

  await thread.send("@@write a.txt a", "--build", "--runtime-mode", "auto", "--provider", "other", "--wait");
  await assertSetup({ interactionMode: "default", runtimeMode: "auto", providerInstanceId: "other" });
  assert.equal(world.read("repo/a.txt"), "a\n");
  const info = async (...flags) => JSON.parse((await thread.send("@@info", ...flags, "--wait")).reply);
  assertHas(await info("--model", "scripted-large"), { model: "scripted-large", effort: "medium" });
  assertHas(await info("--option", "effort=high"), { model: "scripted-large", effort: "high" });
  assertHas(await info(), { model: "scripted-large", effort: "high" });
});

scenario("--restart ends the running turn, and goes on in the new mode", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say never`);
  await hold.reached();
  const { reply } = await thread.send("@@write a.txt a @@say instead", "--restart", "--plan", "--wait");
  assert.equal(reply, "instead");
  assert.equal(world.read("repo/a.txt"), "");
});
