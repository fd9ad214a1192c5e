// What a task inherits, what it may not exceed, and how it ends.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, flatten, inMode, mcp, resultsToldTo, tasksOf, untilEnded } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { commitFiles, filesIn, setUpWith, writeFiles } from "./harness/workspaces.mjs";

const forEver = "@@say Holding. @@sleep 600";

scenario("a child inherits model, options and modes, and nothing of the conversation", async (world) => {
  const flags = [...inMode("auto"), "--model", "scripted-large", "--option", "effort=high"];
  const parent = await Caller.start(world, { flags });
  const task = await parent.result("@@seen Holding.", { title: "A [small] one", role: "review" });
  const environmentId = world.read(".t3d/userdata/environment-id").trim();
  assertHas(task, {
    status: "completed",
    workState: "result_available",
    summary: "UNSEEN",
    childNodeId: task.taskId,
    providerInstanceId: "scripted",
    model: "scripted-large",
    options: [{ id: "effort", value: "high" }],
    link: `[A  small  one](t3-thread://v2/${environmentId}/${task.childThreadId})`,
    latestTerminalRunId: task.childRunId,
    latestTerminalSummary: null,
    hasPendingChildRuns: false,
    waitTimedOut: false,
    verification: null,
    failure: null,
    next: undefined,
  });
  assertHas((await parent.child(task).read()).thread, {
    runtimeMode: "auto",
    parentThreadId: parent.id,
    relationshipToParent: "subagent",
    createdBy: "agent",
    creationSource: "mcp",
  });
  assert.match((await parent.child(task).said("user"))[0], /^.*review.*\n+@@seen Holding\.$/);

  const runs = async (target) => JSON.parse((await parent.result("@@info", { target })).summary);
  assertHas(await runs({}), { model: "scripted-large", effort: "high" });
  assertHas(await runs({ model: "scripted-small" }), { model: "scripted-small", effort: "medium" });
  assertHas(await runs(JSON.stringify({ options: { effort: "low" } })), { model: "scripted-large", effort: "low" });
  assertHas(await runs({ options: [] }), { effort: "medium" });
});

scenario("a bad call gets its code, and makes nothing", async (world) => {
  const [parent, other] = [await Caller.start(world), await Caller.start(world)];
  const refused = (args, code) => parent.refused("delegate_task", { task: "hi", ...args }, code);
  await refused({ target: { providerInstanceId: "nobody" } }, "provider_unavailable");
  await refused({ target: { driverKind: "nobody" } }, "provider_unavailable");
  await refused({ target: { model: "nothing" } }, "model_unavailable");
  await refused({ target: { providerInstanceId: "scripted", driverKind: "codex" } }, "invalid_request");
  await refused({ target: { projectId: "another" } }, "invalid_request");
  await refused({ outputSchema: { type: "no such type" } }, "invalid_request");
  await refused({ task: " " }, "invalid_request");
  assert.equal((await parent.rpc("tools/call", { name: "delegate_task", arguments: {} })).result.isError, true);

  const { taskId } = await other.delegate(forEver);
  await refused({ after: [taskId] }, "task_not_found");
  for (const tool of ["task_status", "task_cancel", "task_apply"]) {
    await parent.refused(tool, { taskId }, "task_not_found");
  }
  assert.equal((await world.post("delegate_task", { task: "hi" })).body.code, "thread_credential_required");
  await parent.finish();
  await refused({}, "parent_not_active");
  assert.deepEqual(await tasksOf(parent), []);
});

scenario("nothing that a thread makes or messages exceeds its modes", async (world) => {
  const free = await Caller.start(world);
  const flags = [...inMode("auto-accept-edits"), "--plan"];
  const planner = await Caller.start(world, { flags, holding: "@@sleep 600" });
  const runtime = "runtime_mode_escalation_denied";
  await planner.refused("delegate_task", { task: "hi", runtimeMode: "auto" }, runtime);
  const interaction = "interaction_mode_escalation_denied";
  await planner.refused("delegate_task", { task: "hi", interactionMode: "default" }, interaction);
  await planner.refused("t3_thread_launch", { title: "Up", runtimeMode: "full-access" }, runtime);
  await planner.refused("t3_thread_send", { threadId: free.id, message: "hi" }, runtime);
  await planner.refused("t3_thread_interrupt", { threadId: free.id }, runtime);
  assert.match((await planner.result("@@write a.txt x")).summary, /plan mode/);

  // A person gives a grandchild more than its grandparent has.
  const child = await Caller.of(world, (await planner.delegate(forEver)).childThreadId);
  await child.child(await child.delegate(forEver)).send("more", "--runtime-mode", "full-access");
  await planner.refused("task_cancel", { taskId: (await tasksOf(planner))[1].taskId }, runtime);
  assert.equal((await child.read()).thread.status, "running");
});

scenario("a key makes one task for each thread, also in a race and across a kill", async (world) => {
  const [parent, other] = [await Caller.start(world), await Caller.start(world)];
  const call = (caller) => caller.delegate("@@say Once.", { clientRequestId: "key", isolation: "worktree" });
  const tasks = await Promise.all([call(parent), call(parent), call(parent)]);
  await world.killDaemon();
  await world.serve();
  tasks.push(await call(parent));
  assert.equal(new Set(tasks.map(({ taskId }) => taskId)).size, 1);
  assert.equal((await parent.ended(tasks[0])).status, "completed");
  assert.equal((await tasksOf(parent)).length, 1);
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 2);
  assert.notEqual((await call(other)).taskId, tasks[0].taskId);
});

scenario("workState follows a child that waits for its own, and cancel takes them all", async (world) => {
  const parent = await Caller.start(world);
  const task = await parent.delegate(delegating(delegating(forEver)), { mode: "wait", timeoutMs: 1 });
  assertHas(task, { workState: "working", waitTimedOut: true, summary: null, resultContextTransferId: null });
  assert.ok(task.next);
  const states = async () => flatten(await tasksOf(parent)).map(({ workState }) => workState).join();
  await until("both wait", async () => (await states()) === "waiting_for_children,waiting_for_children,working");
  assertHas(await parent.status(task), { workState: "waiting_for_children", waitTimedOut: false, summary: null });
  const { stdout } = await world.t3(["thread", "tree", parent.id]);
  assert.match(stdout, /\n└─ .*waiting for its tasks\)\n {3}└─ .*\n {6}└─ /);

  const cancel = () => parent.tool("task_cancel", { taskId: task.taskId, reason: "not needed" });
  assert.deepEqual(await cancel(), { taskId: task.taskId, status: "cancel_requested" });
  for (const each of flatten(await tasksOf(parent))) {
    assert.equal((await untilEnded(parent, each)).status, "cancelled");
  }
  assert.equal((await cancel()).status, "cancelled");
  assert.match((await parent.status(task)).failure.message, /not needed/);
  await parent.finish();
  assert.deepEqual(await parent.statuses(), ["completed"]);
  await until("only the parent has an agent", async () => (await world.call("server_status")).agents.length === 1);
});

scenario("with one place for an agent, parents that wait or block all get their results", async (world) => {
  world.settings({ limits: { workingAgents: 1 } });
  const blocking = (task) => delegating(task, { mode: "wait", timeoutMs: 45_000 });
  const waiting = (task) => `${delegating(task)} ${delegating("@@say Aside.")}`;
  const parent = await Thread.start(world, blocking(waiting(blocking(waiting("@@say Leaf.")))));
  assert.match((await parent.wait()).reply, /"status":"completed".*"waitTimedOut":false/);
  assert.deepEqual(flatten(await tasksOf(parent)).map(({ status }) => status), Array(6).fill("completed"));
});

scenario("depth and open children are limited, and the refusal names the limit", async (world) => {
  world.settings({ limits: { delegationDepth: 1, openChildren: 2 } });
  const parent = await Caller.start(world);
  const first = await parent.delegate(forEver);
  const child = await Caller.of(world, first.childThreadId);
  assert.match(await child.refused("delegate_task", { task: "hi" }, "invalid_request"), /\b1 deep/);
  const call = { name: "delegate_task", arguments: { task: forEver } };
  const answers = await Promise.all([1, 2, 3].map(() => parent.rpc("tools/call", call)));
  assert.equal(answers.filter(({ result }) => /2 open tasks/.test(result.content[0].text)).length, 2);
  await parent.tool("task_cancel", { taskId: first.taskId });
  await untilEnded(parent, first);
  const done = await parent.result("@@say Room.");
  await parent.delegate(forEver);
  await parent.refused("t3_thread_send", { threadId: done.childThreadId, message: "more" }, "invalid_request");
});

scenario("after holds a task, hands it the summaries, and cancels it if one fails", async (world) => {
  const parent = await Caller.start(world);
  const hold = gate(world);
  const early = await parent.result("@@say marker-early");
  const good = await parent.delegate(`${hold.directive} @@say marker-late`);
  const bad = await parent.delegate(`${hold.directive} @@error`);
  const next = await parent.delegate("@@say Next.", { after: [early.taskId, good.taskId] });
  const doomed = await parent.delegate("@@write never.txt x", { after: [good.taskId, bad.taskId] });
  const further = await parent.delegate("@@write never.txt x", { after: [doomed.taskId] });
  await parent.tool("t3_queue", { action: "resume", threadId: doomed.childThreadId });
  await world.killDaemon();
  await world.serve();
  assert.equal((await parent.status(next)).status, "queued");
  hold.open();

  assert.equal((await parent.ended(next)).status, "completed");
  assert.match((await parent.child(next).said("user"))[0], /marker-early[^]*marker-late/);
  await untilEnded(parent, bad);
  for (const task of [doomed, further, await parent.delegate("@@write never.txt x", { after: [bad.taskId] })]) {
    const { status, failure } = await parent.ended(task);
    assert.deepEqual([status, failure.code], ["cancelled", "dependency_failed"]);
  }
  assert.ok(!existsSync(join(world.repo, "never.txt")));
});

scenario("a deadline and a budget stop a task and all below it, with that cause", async (world) => {
  const parent = await Caller.start(world);
  const late = await parent.delegate(`${delegating(forEver)} ${forEver}`, { deadlineMs: 1500 });
  const costly = await parent.delegate(`${delegating(forEver)} ${delegating("@@usage 900 100")}`, { maxTokens: 1050 });
  const thrifty = await parent.result("@@usage 900 100", { maxTokens: 1000, deadlineMs: 600_000 });
  assert.equal(thrifty.status, "completed");
  assertHas(thrifty.usage, { inputTokens: 900, outputTokens: 100 });
  for (const [task, code] of [[late, "deadline_exceeded"], [costly, "budget_exceeded"]]) {
    const { status, failure, tasks } = await untilEnded(parent, task);
    assert.deepEqual([status, failure.code], ["failed", code]);
    for (const below of tasks.filter(({ title }) => title === forEver)) {
      assert.equal((await untilEnded(parent, below)).failure.code, code);
    }
  }
  await parent.finish();
  assert.deepEqual(await resultsToldTo(parent), [late.taskId, costly.taskId].sort());
});

scenario("output must fit its schema; a child that forgets is reminded once", async (world) => {
  const parent = await Caller.start(world);
  const outputSchema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const submit = (value) => mcp("t3_submit_output", { json: JSON.stringify(value) });
  const script = `${submit({ count: "x" })} @@echo @@on t3_submit_output ${submit({ count: 3 })}`;
  const task = await parent.result(script, { outputSchema });
  assertHas(task, { status: "completed", output: { count: 3 } });
  assert.match((await parent.child(task).said("assistant"))[0], /invalid_request/);
  const silent = await parent.result("@@say Done.", { outputSchema });
  assert.deepEqual([silent.status, silent.failure.code], ["failed", "empty_result"]);
  await parent.refused("t3_submit_output", { json: "{}" }, "invalid_request");
});

scenario("--output-schema asks for output, and --wait gives it", async (world) => {
  const flags = ["--output-schema", world.write("schema.json", '{"type":"array"}'), "--wait"];
  const submit = (json) => mcp("t3_submit_output", { json });
  const { threadId, output } = await world.json(["thread", "start", ".", submit("[1]"), ...scripted, ...flags]);
  assert.deepEqual(output, [1]);
  assert.deepEqual((await new Thread(world, threadId).send(`${submit("[2]")} ${submit("3")}`, ...flags)).output, [2]);
  await assertRefused(world, ["thread", "send", threadId, "hi", "--output-schema", "README.md"], /JSON object/);
});

scenario("task_apply brings committed and loose changes, and on a conflict changes nothing", async (world) => {
  const head = commitFiles(world, world.repo, { "shared.txt": "a\nb\nc\nd\ne\n", "old.txt": "old\n" });
  writeFiles(world.repo, { "shared.txt": "A\nb\nc\nd\ne\n" });
  const parent = await Caller.start(world);
  const inWorktree = (task) => parent.result(task, { isolation: "worktree" });
  const good = await inWorktree("@@shell git rm old.txt && git commit -m Remove && sed -i s/e/E/ shared.txt");
  const clash = await inWorktree("@@write new.txt x @@shell sed -i s/a/Z/ shared.txt");
  assertHas(good.workspace, { baseCommit: head, files: 2, additions: 1, deletions: 2 });

  const before = filesIn(world.repo);
  assert.match(await parent.refused("task_apply", { taskId: clash.taskId }, "invalid_request"), /shared\.txt/);
  assert.deepEqual(filesIn(world.repo), before);
  for (let time = 0; time < 2; ++time) {
    await parent.tool("task_apply", { taskId: good.taskId });
    assert.deepEqual(filesIn(world.repo), { "README.md": "README.md\n", "shared.txt": "A\nb\nc\nd\nE\n" });
  }
  assert.equal(world.git(world.repo, "rev-parse", "HEAD"), head);
  for (const { taskId } of [await parent.result("hi"), await parent.delegate(forEver, { isolation: "worktree" })]) {
    await parent.refused("task_apply", { taskId }, "invalid_request");
  }
});

scenario("a subagent holds its task open, and a shell job that is no longer waited for does not", async (world) => {
  await world.useModel("claude");
  const parent = await Caller.start(world);
  const held = await parent.delegate("@@background 600 Later.");
  await until("it waits", async () => (await parent.status(held)).workState === "waiting_for_children");

  const hold = gate(world);
  const job = `@@tool Bash ${JSON.stringify({ command: "sleep 600", description: "A job", run_in_background: true })}`;
  const target = { driverKind: "claudeAgent" };
  const task = await parent.delegate(`${job} @@say Holding. ${hold.directive} @@say Done.`, { target });
  const child = await Caller.of(world, task.childThreadId);
  const [{ taskId }] = (await child.read()).thread.pendingBackgroundTasks;
  const named = await child.tool("t3_background_wait", { taskIds: [taskId, "x"] });
  assert.deepEqual(named, { matched: [taskId], unmatched: ["x"] });
  await child.tool("t3_background_wait", { taskIds: [taskId], waiting: false });
  hold.open();
  assertHas(await parent.ended(task), { status: "completed", summary: "Done." });
}, { ordinaryUser: true });

scenario("a task can be ended while it is queued, is being set up, or waits to be checked", async (world) => {
  const setup = gate(world, "setup");
  const prepare = { name: "prepare", command: setup.command, runOnWorktreeCreate: true };
  world.settings({ limits: { workingAgents: 3 }, defaultProjectScripts: [prepare] });
  const [parent, limited] = [await Caller.start(world), await Caller.start(world, { flags: inMode("auto") })];
  const assertEnds = async (caller, task, end = () => caller.tool("task_cancel", { taskId: task.taskId })) => {
    await end();
    assert.match((await caller.ended(task)).status, /^(cancelled|interrupted)$/);
  };
  const never = "@@write ../never x";
  await assertEnds(limited, await limited.result("@@say Done.", { verify: { command: "touch ~/never" } }));
  assert.deepEqual((await world.json(["inbox"])).filter(({ kind }) => kind === "approval"), []);
  const preparing = await parent.delegate(never, { isolation: "worktree" });
  await setup.reached();
  await assertEnds(parent, preparing);

  const working = await parent.delegate(forEver);
  await Caller.of(world, working.childThreadId);
  await assertEnds(parent, await parent.delegate(never));
  for (const after of [[], [working.taskId]]) {
    for (const action of ["stop", "archive", "delete"]) {
      const task = await parent.delegate(never, { after });
      assert.equal(task.status, "queued");
      await assertEnds(parent, task, () => world.t3(["thread", action, task.childThreadId]));
    }
    const task = await parent.delegate(never, { after });
    const cancel = { action: "cancel", threadId: task.childThreadId, queuedRunId: task.childRunId };
    await assertEnds(parent, task, () => world.call("t3_queue", cancel));
  }
  assert.equal((await parent.ended(await parent.delegate(never, { deadlineMs: 1 }))).status, "failed");
  assert.ok(!existsSync(world.path("never")));
});

scenario("a message to a finished child opens a new task, and the first keeps its result", async (world) => {
  const parent = await Caller.start(world);
  const first = await parent.result("@@say marker");
  assert.equal((await parent.tool("task_cancel", { taskId: first.taskId })).status, "completed");
  const second = await parent.tool("t3_thread_send", { threadId: first.childThreadId, message: "@@seen marker" });
  assert.notEqual(second.taskId, first.taskId);
  await parent.finish();
  assert.deepEqual(await resultsToldTo(parent), [second.taskId]);
  assertHas(await parent.status(second), { status: "completed", summary: "SEEN" });
  assertHas(await parent.status(first), { summary: "marker", latestTerminalSummary: "SEEN" });
});

scenario("setup scripts run outside a sandbox for a person and for full access, and for nobody else", async (world) => {
  setUpWith(world, { prepare: "echo ran >> ~/setup.log || touch confined" });
  const isolated = delegating("@@say Here.", { isolation: "worktree" });
  const launch = mcp("t3_thread_launch", { message: "hi", workspaceStrategy: { type: "worktree", baseRef: "main" } });
  const limited = await Thread.start(world, `${isolated} ${launch} @@echo`, inMode("auto"));
  await limited.wait();
  const launched = new Thread(world, JSON.parse((await limited.said("assistant"))[0]).threadId);
  await launched.wait();
  assert.ok(existsSync(join((await launched.show()).thread.worktreePath, "confined")));
  assert.equal((await tasksOf(limited))[0].status, "completed");
  assert.equal(world.read("setup.log"), "");
  await (await Thread.start(world, isolated, [...scripted, "--new-worktree"])).wait();
  assert.equal(world.read("setup.log"), "ran\nran\n");
});

scenario("a thread hands itself over to a worktree, and goes on there with its tools", async (world) => {
  const continuationPrompt = `@@write moved.txt x ${mcp("t3_worktree_status", {})}`;
  const thread = await Thread.start(world, mcp("t3_worktree_handoff", { branch: "moved", continuationPrompt }));
  await until("the second run ends", async () => (await thread.statuses())[1] === "completed");
  const status = JSON.parse((await thread.wait()).reply.replace("RESULT: ", ""));
  assertHas(status, { attached: true, branch: "moved" });
  assert.deepEqual([status.worktreePath, world.repo].map((top) => existsSync(join(top, "moved.txt"))), [true, false]);
  assert.match(await thread.ask(mcp("t3_worktree_handoff", { branch: "again" })), /already_in_worktree/);
});
