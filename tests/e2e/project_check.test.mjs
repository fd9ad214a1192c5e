// Which check a thread has: the project's, a new one, and running it with no turn.

import assert from "node:assert/strict";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, inMode } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { commitFiles, inNewWorktree, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const projectFile = (defaultVerify) => ({ "t3.json": JSON.stringify({ defaultVerify }) });
const saidBy = ({ verification }) => verification?.outputTail.trim();

scenario("thread check runs the check with no turn, and send --verify changes it", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt one");
  const check = (exit, ...flags) => world.json(["thread", "check", thread.id, ...flags], { exit });
  const summary = () => world.call("thread_status", { threadId: thread.id });
  await assertRefused(world, ["thread", "check", thread.id], /Neither the thread nor its project has a check/);
  await assertRefused(world, ["thread", "send", thread.id, "Go.", "--verify", " "], /--verify/);

  world.settings({ defaultVerify: "echo ran >> ~/checks; cat b.txt" });
  const failed = await check(1);
  assertHas(failed.verification, { status: "failed", attempts: 1, exitCode: 1 });
  assertHas(await summary(), { state: "failed", checkVerdict: "failed" });
  writeFiles(thread.folder, { "b.txt": "by hand\n" });
  await world.t3(["stop"]);
  assert.equal(saidBy(await check(0)), "by hand");
  assertHas(await summary(), { state: "ready", checkVerdict: "passed", changed: { files: 2, additions: 2, deletions: 0 } });
  assert.equal(world.read("checks"), "ran\nran\n");
  assert.deepEqual([(await thread.said("user")).length, (await world.call("server_status")).agents], [1, []]);

  const hold = gate(world);
  await check(0, "--verify", `${hold.command}; echo second`, "--no-wait");
  await hold.reached();
  await assertRefused(world, ["thread", "check", thread.id, "--verify", "false"], /is working/);
  await world.killDaemon();
  hold.open();
  await world.serve();
  assert.equal(saidBy(await thread.wait()), "second");
  assert.equal(saidBy(await thread.send("@@say Done.", "--verify", "echo third", "--wait")), "third");
  assert.equal(saidBy(await thread.send("@@say Done.", "--wait")), "third");
});

scenario("an agent replaces no check, and one that it adds is approved as at a launch", async (world) => {
  const checked = await WorkingThread.start(world, "@@say Done.", [...scripted, "--verify", "echo kept"]);
  const agent = await Caller.start(world, { flags: [...scripted, "--verify", "echo own"] });
  const verify = { command: "true" };
  for (const threadId of [agent.id, checked.id]) {
    await agent.refused("t3_thread_send", { threadId, message: "Go on.", verify }, "capability_denied");
    await agent.refused("thread_check", { threadId, verify }, "capability_denied");
  }
  await agent.tool("thread_check", { threadId: checked.id });
  assert.equal(saidBy(await checked.wait()), "kept");
  assert.equal(saidBy(await agent.finish()), "own");

  const asking = inMode("auto-accept-edits");
  const unchecked = await WorkingThread.start(world, "@@say Done.", asking);
  const timid = await Caller.start(world, { flags: asking, holding: "@@sleep 600" });
  await timid.tool("thread_check", { threadId: unchecked.id, verify: { command: "echo allowed" } });
  await world.t3(["approve", (await unchecked.request()).id]);
  assert.equal(saidBy(await unchecked.wait()), "allowed");
});

scenario("defaultVerify comes from the project's settings, the settings, or t3.json on the target", async (world) => {
  const start = (message, ...flags) => world.json(["thread", "start", ".", message, ...inNewWorktree, ...flags, "--wait"]);
  const checkOf = async (...flags) => saidBy(await start("@@say Done.", ...flags));
  writeFiles(world.repo, projectFile("echo uncommitted"));
  const { stderr } = await world.t3(["thread", "start", ".", "@@say Done.", ...scripted, "--wait"]);
  assert.match(stderr, /counts once it is committed/);
  assert.doesNotMatch(stderr, /check passed/);

  commitFiles(world, world.repo, projectFile("echo main"));
  world.git(world.repo, "checkout", "-b", "release");
  commitFiles(world, world.repo, projectFile("echo release"));
  assert.equal(await checkOf(), "main");
  const onRelease = await WorkingThread.start(world, "@@say Done.", [...scripted, "--worktree", "release"]);
  assert.equal(saidBy(await onRelease.wait()), "release");
  world.git(world.repo, "checkout", "main");
  assert.equal(await checkOf("--verify", "echo given"), "given");

  // A worktree's own file counts neither for its thread, nor for one that is started there.
  const rewrite = `@@write t3.json ${projectFile("echo agent")["t3.json"]} @@shell git commit -qam Weaken`;
  const free = await WorkingThread.start(world, rewrite, [...inNewWorktree, "--no-verify"]);
  assert.equal((await free.wait()).verification, null);
  assert.equal(saidBy(await free.do("thread check")), "main");
  const beside = await WorkingThread.start(world, "@@say Done.", scripted, free.folder);
  assert.equal(saidBy(await beside.wait()), "main");

  world.settings({ defaultVerify: "echo settings" });
  assert.equal(await checkOf(), "settings");
  const [{ id }] = await world.json(["project", "list"]);
  world.settings({ defaultVerify: "echo settings", projectSettingsOverrides: { [id]: { defaultVerify: "echo project" } } });
  assert.equal(await checkOf(), "project");
});

scenario("defaultVerify spares a turn that plans, and a task", async (world) => {
  world.settings({ defaultVerify: "echo ran >> ~/checks" });
  const planner = await Thread.start(world, "@@plan Do it.", [...scripted, "--plan"]);
  assert.equal((await planner.wait()).verification, null);
  const parent = await Caller.start(world);
  assertHas(await parent.result("@@say Done."), { status: "completed", verification: null });
  assert.equal(world.read("checks"), "");
  assertHas((await parent.finish()).verification, { status: "passed" });
  assertHas((await planner.send("@@say Built.", "--build", "--wait")).verification, { status: "passed" });
});
