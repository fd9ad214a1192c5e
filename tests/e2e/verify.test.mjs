// With a check, `completed` means that the check passed.

import assert from "node:assert/strict";
import { parentOf } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, inMode, untilEnded, wakesOf } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

const checkedBy = (command) => [...scripted, "--verify", command];

scenario("a child that claims success with a failing check is failed", async (world) => {
  const parent = await Caller.start(world);
  const verify = { command: "echo ran >> ~/checks; echo 2 tests fail; exit 4", retries: 1 };
  const task = await parent.delegate("@@say All tests pass.", { verify });
  await parent.finish();
  assert.match((await wakesOf(parent))[0], /failed\..*check failed/);
  const { status, failure, verification } = await parent.status(task);
  assert.deepEqual([status, failure.code], ["failed", "verification_failed"]);
  const outputTail = "2 tests fail\n";
  assert.deepEqual(verification, { status: "failed", attempts: 2, exitCode: 4, outputTail, edits: [] });
  assert.equal(world.read("checks"), "ran\nran\n");
});

scenario("the agent gets a failed check's output, and fixes the work in its own worktree", async (world) => {
  const script = "@@say Done. @@on fixed.txt: No such file @@write fixed.txt x @@say Fixed.";
  const args = ["thread", "start", ".", script, ...checkedBy("cat fixed.txt"), "--new-worktree", "--follow"];
  const { stdout, stderr } = await world.t3(args);
  assert.match(stdout, /Done\.\n\[check\] cat fixed.txt\n.*No such file[^]*Fixed\.\n\[check\]/);
  assert.match(stderr, /check passed on attempt 2/);
  const thread = new Thread(world, stderr.match(/Thread (\S+)/)[1]);
  assertHas(await thread.wait(), {
    reply: "Fixed.",
    verification: { status: "passed", attempts: 2, exitCode: 0, outputTail: "x\n", edits: [] },
  });
  assert.deepEqual(await thread.statuses(), ["completed"]);

  await thread.send("@@shell rm fixed.txt @@on never");
  assertHas((await thread.wait(1)).verification, { status: "failed", attempts: 3 });
});

scenario("a check that outlasts its time fails, and leaves no process", async (world) => {
  const parent = await Caller.start(world, { holding: "@@sleep 600" });
  const verify = { command: "setsid -f sleep 600; sleep 600", retries: 0, timeoutMs: 200 };
  const { status, failure, verification } = await parent.result("@@say Done.", { verify });
  assert.deepEqual([status, failure.code, verification.status], ["failed", "verification_failed", "failed"]);
  const agent = await parent.agentPid();
  await world.assertOnlyProcesses(world.runtime.pid, agent, parentOf(agent));
});

scenario("a stop during the check ends it, and the run has not completed", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, "@@say Done.", checkedBy(hold.command));
  await hold.reached();
  assert.equal((await thread.stop()).status, "interrupted");
  await world.assertOnlyProcesses(world.runtime.pid);
  assertHas(await thread.wait(1), { status: "interrupted", verification: null });
  hold.open();
  assertHas((await thread.send("@@say Again.", "--wait")).verification, { status: "passed", attempts: 1 });
});

scenario("a check goes on through a kill of the daemon, and runs once", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, "@@say Done.", checkedBy(`echo ran >> ~/checks; ${hold.command}; echo end`));
  await hold.reached();
  await world.killDaemon();
  hold.open();
  await world.serve();
  assertHas((await thread.wait()).verification, { status: "passed", attempts: 1, outputTail: "end\n" });
  assert.equal(world.read("checks"), "ran\n");
});

scenario("a check that the daemon's stop cuts off does not count as passed", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, "@@say Done.", checkedBy(hold.command));
  await hold.reached();
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
  assert.equal((await thread.wait(1)).failure.code, "daemon_stopped");
});

scenario("a check waits for the thread's own tasks", async (world) => {
  const parent = await Caller.start(world, { flags: checkedBy("echo ran >> ~/checks; test -e made.txt") });
  const hold = gate(world);
  await parent.delegate(`${hold.directive} @@write made.txt x`);
  parent.endTurn();
  await world.call("t3_thread_wait", { threadId: parent.id });
  hold.open();
  assertHas((await parent.wait()).verification, { status: "passed", attempts: 1 });
  assert.equal(world.read("checks"), "ran\n");
});

scenario("a check waits for a subagent, and a stop meanwhile leaves no run that passes for done", async (world) => {
  const quick = await Thread.start(world, "@@background 0.2 Late.", checkedBy("echo ran >> ~/checks"));
  assert.equal((await quick.wait()).verification.status, "passed");
  const slow = await Thread.start(world, "@@background 600 Never.", checkedBy("echo early >> ~/checks"));
  await world.call("t3_thread_wait", { threadId: slow.id });
  await slow.stop();
  assert.equal((await slow.wait(1)).status, "interrupted");
  assert.doesNotMatch(world.read("checks"), /early/);
});

scenario("below full access a check needs a person's approval, unless it is a project script", async (world) => {
  world.settings({ defaultProjectScripts: [{ name: "test", command: "echo script" }] });
  const parent = await Caller.start(world, { flags: inMode("auto") });
  const checked = (command) => parent.result("@@say Done.", { verify: { command } });
  assert.equal((await checked("echo script")).verification.status, "passed");

  const [allowed, denied] = [await checked("echo yes >> checks"), await checked("echo script; echo no >> checks")];
  assert.match((await parent.child(denied).request()).text, /echo script; echo no/);
  await world.killDaemon();
  await world.serve();
  assert.equal(world.read("repo/checks"), "");
  await world.t3(["approve", allowed.pendingApproval.requestId]);
  await world.t3(["deny", denied.pendingApproval.requestId]);
  assert.equal((await untilEnded(parent, allowed)).status, "completed");
  assert.equal((await untilEnded(parent, denied)).failure.code, "verification_failed");
  assert.equal(world.read("repo/checks"), "yes\n");
});

scenario("`t3 approve` in an agent's check or shell is refused", async (world) => {
  const asking = await Thread.start(world, "@@shell touch ~/approved", inMode("approval-required"));
  const { id } = await asking.request();
  const parent = await Caller.start(world);
  const command = `'${world.binary}' approve ${id}`;
  const { summary, verification } = await parent.result(`@@shell ${command}`, { verify: { command, retries: 0 } });
  assertHas(verification, { status: "failed", exitCode: 1 });
  assert.match(summary, /exited with code 1/);
  assert.equal((await asking.request()).id, id);
});

scenario("--verify and --sandbox are checked before anything is made", async (world) => {
  const start = ["thread", "start", ".", "hi", ...scripted];
  await assertRefused(world, [...start, "--verify", " "], /--verify.*blank/);
  await assertRefused(world, [...start, "--sandbox", "tight"], /read-only, workspace, none/);
  await assertRefused(world, [...start, "--verify", "true", "--draft"], /cannot carry --verify/);
  await assertNothingMade(world);
});
