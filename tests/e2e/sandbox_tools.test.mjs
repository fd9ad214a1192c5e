// What a sandboxed thread can have the daemon do, and what it cannot.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fetchJson } from "./harness/http.mjs";
import { linkedPair } from "./harness/machines.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, mcp } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { commitFiles } from "./harness/workspaces.mjs";

const sandboxed = [...scripted, "--sandbox", "workspace"];
const holding = "@@say Holding. @@sleep 600";
const denied = "capability_denied";
const inWorktree = { workspaceStrategy: { type: "worktree" } };

async function startCaller(world, folder = ".", flags = sandboxed) {
  return Caller.of(world, (await world.json(["thread", "start", folder, holding, ...flags])).threadId);
}

const outside = (command, more = {}) => ({ command, reason: "To test", ...more });

scenario("a command runs outside the sandbox once a person or a rule for the tool allows it", async (world) => {
  const rule = { tool: "t3_run_outside", command: "sleep *", decision: "allow" };
  world.settings({ approvalRules: [{ tool: "*", decision: "allow" }, rule] });
  const caller = await startCaller(world);
  const allowed = caller.tool("t3_run_outside", outside("pwd > ~/where; echo said; exit 3"));
  const request = await caller.request();
  assert.match(request.text, /outside the sandbox.*\nReason: To test\n\npwd > ~\/where; echo said; exit 3$/);
  assert.equal(world.read("where"), "");
  await world.t3(["approve", request.id]);
  assert.deepEqual(await allowed, { status: "exited", exitCode: 3, output: "said\n" });
  assert.equal(world.read("where"), `${world.repo}\n`);

  const refused = caller.tool("t3_run_outside", outside("echo x > ~/refused"));
  await world.call("inbox_respond", { id: (await caller.request()).id, action: "deny", reason: "Not today." });
  assertHas(await refused, { status: "declined", exitCode: null });
  assert.match((await refused).note, /did not run.*Not today\./);
  assert.equal(world.read("refused"), "");

  assertHas(await caller.tool("t3_run_outside", outside("sleep 600", { timeoutMs: 100 })), { status: "timed_out" });
  await caller.refused("t3_run_outside", outside("true\0; rm x"), "invalid_request");

  const hold = gate(world);
  const stopped = caller.tool("t3_run_outside", outside(hold.command));
  await world.t3(["approve", (await caller.request()).id]);
  await hold.reached();
  await caller.stop();
  assertHas(await stopped, { status: "cancelled" });
  await world.assertOnlyProcesses(world.runtime.pid);
});

scenario("a command outside runs once, through calls that are cut off and kills of the daemon", async (world) => {
  const caller = await startCaller(world);
  const hold = gate(world);
  const args = outside(`echo ran >> ~/runs; ${hold.command}; seq 100000`);
  const cutOff = caller.tool("t3_run_outside", args).catch(() => "cut off");
  const { id } = await caller.request();
  await world.killDaemon();
  assert.equal(await cutOff, "cut off");
  await world.serve();
  assert.equal(world.read("runs"), "");
  await world.t3(["approve", id]);
  await hold.reached();
  await world.killDaemon();
  hold.open();
  await world.serve();
  const { status, output } = await caller.tool("t3_run_outside", args);
  assert.deepEqual([status, world.read("runs")], ["exited", "ran\n"]);
  assert.ok(output.length < 17_000 && output.startsWith("1\n") && output.endsWith("\n100000\n"));

  const again = caller.tool("t3_run_outside", { ...args, clientRequestId: "again" });
  await world.t3(["approve", (await caller.request()).id]);
  assert.deepEqual(await again, await caller.tool("t3_run_outside", { ...args, clientRequestId: "again" }));
  assert.equal(world.read("runs"), "ran\nran\n");
});

/** Another project, with a conversation and a webhook that both say "walrus". */
async function otherProject(world) {
  const start = ["thread", "start", world.repository("other"), "walrus", ...sandboxed, "--new-worktree", "--wait"];
  const { threadId } = await world.json(start);
  const { projectId } = await world.call("thread_status", { threadId });
  const modelSelection = { instanceId: "scripted" };
  const hook = { projectId, prompt: "walrus", schedule: { type: "webhook" }, modelSelection };
  const { scheduledTaskId } = await world.call("schedule_task", { ...hook, enabled: false });
  return { threadId, projectId, scheduledTaskId };
}

async function assertOutOfReach(caller, { threadId, projectId, scheduledTaskId }, where = {}) {
  for (const [name, args] of [
    ...["t3_thread_read", "t3_thread_wait", "t3_thread_configure", "list_thread_pull_requests", "t3_thread_interrupt",
      "thread_diff", "run_watch", "thread_status", "thread_tree"].map((each) => [each, { threadId }]),
    ["t3_thread_read", { threadId: threadId.slice(0, 8) }],
    ["t3_queue", { threadId, action: "list" }],
    ["t3_pending_request", { threadId, action: "list" }],
    ["t3_thread_transfer", { threadId, action: "fork" }],
    ["t3_thread_search", { projectId, query: "walrus" }],
    ...["worktree_list", "list_scheduled_tasks"].map((each) => [each, { projectId }]),
    ...["list_scheduled_tasks", "schedule_history", "hook_deliveries", "hook_test", "hook_rotate", "schedule_task"]
      .map((each) => [each, { scheduledTaskId }]),
    ["schedule_task", { projectId, prompt: "x", schedule: { type: "webhook" }, bindToCurrentThread: false }],
  ]) {
    const { body } = await caller.world.post(name, { ...args, ...where }, { authorization: `Bearer ${caller.token}` });
    // Over a link, a schedule is always bound to a thread.
    const code = where.environmentId && args.prompt ? "target_required" : denied;
    assert.equal(body.code, code, `${name}: ${JSON.stringify(body)}`);
  }
  const listed = await caller.tool("t3_thread_list", { allProjects: true, ...where });
  assert.doesNotMatch(JSON.stringify(listed), /walrus/);
}

scenario("a sandboxed thread reaches its own project's conversations, and those that it launched", async (world) => {
  const other = await otherProject(world);
  const near = await Thread.start(world, "seal", sandboxed);
  const caller = await startCaller(world);
  await assertOutOfReach(caller, other);
  assert.deepEqual((await caller.tool("t3_thread_search", { query: "walrus" })).matches, []);
  await caller.refused("schedule_history", {}, "target_required");
  await caller.refused("t3_thread_update", { action: "regenerate_title" }, denied);
  await caller.tool("t3_thread_read", { threadId: near.id });
  assert.equal((await caller.tool("t3_project_list")).projects.length, 2);

  const launch = { projectId: other.projectId, message: holding };
  await caller.refused("t3_thread_launch", launch, denied);
  const { threadId } = await caller.tool("t3_thread_launch", { ...launch, ...inWorktree });
  assertHas((await caller.tool("t3_thread_read", { threadId })).thread, { sandbox: "workspace" });
  const { threads } = await caller.tool("t3_thread_list", { projectId: other.projectId });
  assert.deepEqual(threads.map((thread) => thread.threadId), [threadId]);

  // What it launched there cannot read that project for it.
  const guest = await Caller.of(world, threadId);
  await assertOutOfReach(guest, other);
  await guest.refused("t3_thread_search", { query: "walrus" }, denied);
  assertHas(await guest.result("@@say Below.", { isolation: "worktree" }), { summary: "Below." });
  await caller.tool("t3_thread_send", { threadId, message: "@@say Next.", mode: "restart" });
  assertHas(await caller.tool("t3_thread_wait", { threadId }), { threadId });
});

linkedPair("a link keeps to a sandbox's limits, and lets no command out of one", async (laptop, station) => {
  const other = await otherProject(station);
  const near = await Thread.start(station, "seal", sandboxed);
  const caller = await startCaller(laptop);
  const there = { environmentId: station.id };
  await assertOutOfReach(caller, other, there);
  await caller.tool("t3_thread_read", { threadId: near.id, ...there });
  await caller.refused("t3_thread_send", { threadId: near.id, message: "x", ...there }, denied);

  const launch = { projectId: other.projectId, title: "Mine", modelSelection: { instanceId: "scripted" } };
  const { threadId } = await caller.tool("t3_thread_launch", { ...launch, ...inWorktree, ...there });
  assertHas((await caller.tool("t3_thread_read", { threadId, ...there })).thread, { sandbox: "workspace" });
  await caller.tool("t3_thread_send", { threadId, message: "@@say Hello.", ...there });

  const script = `${mcp("t3_run_outside", outside("echo ran"))} @@echo`;
  const task = await caller.delegate(script, { isolation: "worktree", target: there });
  const { id } = await new Thread(station, task.remoteChild.threadId).request();
  const answers = [{ requestId: id, response: { decision: "accept" } }];
  const sync = { taskThreadId: task.remoteChild.threadId, answers };
  const [{ token }] = JSON.parse(readFileSync(join(laptop.base, "userdata/secrets/links.json"), "utf8"));
  const link = Object.assign(new Caller(station), { token });
  assert.deepEqual((await link.tool("link_sync", sync)).requests, []);
  const [url, init] = link.requestFor("tools/call", { name: "t3_thread_send", arguments: { threadId, message: "x" } });
  const { body } = await fetchJson(url, { ...init, headers: { ...init.headers, "t3-network-limit": "listed" } });
  assert.match(body.result.content[0].text, /has the network open, and yours is listed/);
  await station.t3(["approve", id]);
  assert.match((await caller.ended(task)).summary, /"output":"ran\\n"/);
});

scenario("ordinary delegation works from a sandbox", async (world) => {
  const caller = await startCaller(world);
  assertHas(await caller.result("@@write shared.txt x"), { status: "completed" });
  const verify = { command: "test -e own.txt" };
  const task = await caller.result("@@write own.txt x", { isolation: "worktree", verify });
  assertHas(await caller.tool("task_apply", { taskId: task.taskId }), { applied: true });
  assert.equal(world.read("repo/shared.txt") + world.read("repo/own.txt"), "x\nx\n");

  const { threads } = await caller.tool("create_threads", { threads: [{ prompt: "@@say Made." }] });
  const scratch = await caller.tool("t3_thread_launch", { message: "@@say Made.", scratch: true });
  const schedule = { prompt: "@@say Made.", schedule: { type: "interval", everyMs: 3_600_000 } };
  const { scheduledTaskId } = await caller.tool("schedule_task", { ...schedule, bindToCurrentThread: false });
  const fired = await caller.tool("run_scheduled_task_now", { taskId: scheduledTaskId });
  for (const { threadId } of [threads[0], scratch, fired]) {
    assertHas(await new Thread(world, threadId).wait(), { reply: "Made." });
    assertHas((await caller.tool("t3_thread_read", { threadId })).thread, { sandbox: "workspace" });
  }
  assert.ok(readdirSync((await caller.tool("t3_worktree_handoff")).worktreePath).includes("README.md"));
});

scenario("task_apply writes nothing that the caller's sandbox could not", async (world) => {
  commitFiles(world, world.repo, { "app/main.c": "a\n", "app/hooks/pre-commit": "true\n", "lib/lib.c": "b\n" });
  await world.json(["project", "add", join(world.repo, "app")]);
  const caller = await startCaller(world, "app");
  const applying = async (script) => ({ taskId: (await caller.result(script, { isolation: "worktree" })).taskId });
  const beside = await applying("@@write main.c x @@shell rm ../lib/lib.c");
  const hook = await applying("@@write hooks/post-commit x");
  world.git(world.repo, "config", "core.hooksPath", "app/hooks");
  assert.match(await caller.refused("task_apply", beside, denied), /: lib\/lib\.c\./);
  assert.match(await caller.refused("task_apply", hook, denied), /: app\/hooks\/post-commit\./);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
  assertHas(await caller.tool("task_apply", await applying("@@write main.c y")), { applied: true });
  assert.equal(world.read("repo/app/main.c"), "y\n");
});
