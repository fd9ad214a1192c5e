// delegate_task to a linked machine.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DAY } from "./harness/clock.mjs";
import { bearer, Doors } from "./harness/doors.mjs";
import { link, linkedPair, linksOn, threadsOf } from "./harness/machines.mjs";
import { rpc, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { Caller, delegating, inMode, mcp, resultsToldTo, tasksOf, untilEnded, wakesOf } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const on = (world, more = {}) => ({ target: { environmentId: world.id }, ...more });
const threadOf = (world, task) => new Thread(world, task.remoteChild.threadId);
const entryIn = (world, kind) =>
  until(`the inbox has a ${kind}`, async () => (await world.json(["inbox"])).find((entry) => entry.kind === kind));

linkedPair(
  "a task runs in the same repository there, and its result wakes the parent once",
  async (laptop, station) => {
    const parent = await Caller.start(laptop);
    const tools = await Tools.at(`${laptop.runtime.origin}/mcp`, parent.token);
    const hold = gate(station);
    const verify = { command: "test -f made.txt" };
    const brief = { task: `${hold.directive} @@write made.txt hi @@say Made it.`, clientRequestId: "one" };
    const task = await tools.call("delegate_task", on(station, { ...brief, verify, isolation: "worktree" }));
    assertHas(task, { childThreadId: null, childRunId: null, workState: "working" });
    assertHas(task.remoteChild, { environmentId: station.id, label: "station" });
    assert.ok(task.link.includes(`v2/${station.id}/${task.remoteChild.threadId}`));
    assert.equal((await tools.call("delegate_task", on(station, brief))).taskId, task.taskId);

    const [there, ...others] = (await station.call("t3_thread_list", { allProjects: true })).threads;
    assert.deepEqual(others, []);
    assertHas(there, { threadId: task.remoteChild.threadId, projectId: station.projectId, runtimeMode: "full-access" });
    assertHas(there.delegatedFrom, { environmentId: laptop.id, threadId: parent.id });
    assert.equal(there.linkOrigin.environmentId, laptop.id);
    assertHas(await laptop.call("t3_thread_list", { allProjects: true }), { total: 1 });
    assert.equal((await threadsOf(laptop)).length, 1);

    hold.open();
    await untilEnded(parent, task);
    await parent.finish();
    assert.deepEqual(await resultsToldTo(parent), [task.taskId]);
    assert.match((await wakesOf(parent))[0], /Its check passed.*Made it\./s);
    const result = await tools.call("task_status", { taskId: task.taskId });
    assertHas(result, { status: "completed", summary: "Made it." });
    assertHas(result.usage, { inputTokens: 100, outputTokens: 10 });
    assert.ok(result.workspace.path.startsWith(station.base) && existsSync(join(result.workspace.path, "made.txt")));
    assert.deepEqual(await station.json(["inbox"]), []);
    await tools.client.close();
  },
);

linkedPair("a budget in dollars is refused if the provider there has no cost", async (laptop, station) => {
  const plain = { driver: "acp", config: { command: [station.binary, "agent"] } };
  station.settings({ ...linksOn, providerInstances: { plain } });
  const parent = await Caller.start(laptop);
  const target = { environmentId: station.id, providerInstanceId: "plain" };
  const refusal = await parent.refused("delegate_task", { task: "x", target, maxCostUsd: 1 }, "invalid_request");
  assert.match(refusal, /plain reports no cost/);
  assert.deepEqual(await threadsOf(station), []);
});

linkedPair("its questions and approvals show here, and are answered from either side", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const asking = await parent.result("@@ask Which one? | Red | Blue @@echo", on(station));
  assertHas(asking, { hasPendingQuestion: true, waitTimedOut: false });
  const question = await entryIn(laptop, "question");
  assert.equal(question.remoteChild.label, "station");
  await laptop.t3(["answer", question.id, "blue"]);
  assert.match((await parent.ended(asking)).summary, /Blue/);

  for (const [approver, file] of [[laptop, "by-laptop"], [station, "by-station"]]) {
    const task = await parent.result(`@@shell touch ~/${file}`, on(station));
    const approval = await entryIn(laptop, "approval");
    assertHas(task.pendingApproval, { requestId: approval.id, kind: "command" });
    assert.match(approval.text, new RegExp(file));
    const answers = { action: "respond", threadId: approval.threadId, requestId: approval.id, answers: { a: "yes" } };
    for (const where of [{}, { environmentId: station.id }]) {
      await parent.refused("t3_pending_request", { ...answers, ...where }, "request_not_found");
    }
    assert.ok(!existsSync(station.path(file)));
    await approver.t3(["approve", approval.id]);
    assertHas(await parent.ended(task), { status: "completed", pendingApproval: null });
    assert.ok(existsSync(station.path(file)));
  }
  assert.deepEqual(await laptop.json(["inbox"]), []);
}, "approval-required");

linkedPair("the lower of the caller's modes and the link's access applies", async (laptop, station) => {
  const modeOf = async (task) =>
    (await station.call("t3_thread_read", { threadId: task.remoteChild.threadId })).thread.runtimeMode;
  const free = await Caller.start(laptop);
  assert.equal(await modeOf(await free.result("@@say a", on(station))), "auto-accept-edits");
  const escalating = on(station, { task: "x", runtimeMode: "full-access" });
  await free.refused("delegate_task", escalating, "runtime_mode_escalation_denied");

  const limited = await Caller.start(laptop, { flags: inMode("approval-required"), holding: "@@sleep 600" });
  assert.equal(await modeOf(await limited.result("@@say b", on(station))), "approval-required");
  await limited.refused(
    "delegate_task",
    { ...escalating, runtimeMode: "auto-accept-edits" },
    "runtime_mode_escalation_denied",
  );
  assert.equal((await threadsOf(station)).length, 2);
}, "auto-accept-edits");

linkedPair("what cannot be done there is refused, and leaves no task", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const refused = (target, code) => parent.refused("delegate_task", { task: "x", target }, code);
  assert.match(await refused({ environmentId: "nowhere" }, "invalid_request"), /No linked environment/);
  assert.match(
    await refused({ environmentId: "station", providerInstanceId: "none" }, "provider_unavailable"),
    /^station/,
  );
  await refused({ environmentId: station.id, projectId: "none" }, "project_not_found");
  station.git(station.repo, "remote", "set-url", "origin", "git@git.invalid:team/other.git");
  assert.match(await refused({ environmentId: station.id }, "project_not_found"), /t3 project add/);
  assert.deepEqual((await laptop.call("thread_tree", { threadId: parent.id })).tasks, []);

  // The same repository by another scheme, and then by its history alone.
  station.git(station.repo, "remote", "set-url", "origin", "git@git.invalid:Team/shop");
  assert.equal((await parent.result("@@say ssh", on(station))).summary, "ssh");
  station.git(station.repo, "remote", "remove", "origin");
  station.git(station.repo, "fetch", laptop.repo);
  assert.equal((await parent.result("@@say history", on(station))).summary, "history");
});

linkedPair("a cancel, a deadline and a stop reach it and all below it", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const below = gate(station, "below");
  const cancelled = await parent.delegate(`${delegating(below.directive)} @@sleep 600`, on(station));
  await below.reached();
  await parent.tool("task_cancel", { taskId: cancelled.taskId });
  assert.equal((await threadOf(station, cancelled).wait(1)).status, "interrupted");

  const late = await parent.delegate("@@sleep 600", on(station, { deadlineMs: 3000 }));
  assert.equal((await parent.ended(late)).failure.code, "deadline_exceeded");
  const stopped = await parent.delegate("@@sleep 600", on(station));
  await threadOf(station, stopped).agentPid();
  await parent.stop();
  assert.equal((await threadOf(station, stopped).wait(1)).status, "interrupted");
  await until("no agent is left there", async () => (await station.call("server_status")).agents.length === 0);
  await until("nothing is followed", async () => (await laptop.call("server_metrics")).threadsInMemory === 0);
});

linkedPair("a start that arrives after its stop does nothing", async (laptop, station) => {
  const [{ token }] = JSON.parse(laptop.read(".t3d/userdata/secrets/links.json"));
  const sync = async (args) => {
    const call = rpc("tools/call", { name: "link_sync", arguments: { taskThreadId: "late", ...args } });
    return (await new Doors(station.runtime.origin).send("POST /mcp", bearer(token), call)).body.result;
  };
  const launch = {
    projectId: station.projectId, title: "Late", message: "@@say late", delegatedFrom: {},
    parentSelection: { instanceId: "scripted" },
  };
  await sync({ stop: true });
  assert.equal((await sync({ launch })).structuredContent.status, "failed");
  assert.deepEqual(await threadsOf(station), []);
  assert.notEqual((await sync({ launch, taskThreadId: "in-time" })).structuredContent.status, "failed");

  const own = await Thread.start(station, "@@sleep 600");
  assert.match((await sync({ taskThreadId: own.id, stop: true })).content[0].text, /no task of this link/);
});

linkedPair("failures and structured output come back as they are", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  assert.equal((await parent.result("@@crash", on(station))).failure.code, "agent_exited");
  const outputSchema = { type: "object", required: ["n"] };
  const given = await parent.result(mcp("t3_submit_output", { json: '{"n":3}' }), on(station, { outputSchema }));
  assert.deepEqual(given.output, { n: 3 });
  assert.equal((await parent.result("@@say none", on(station, { outputSchema }))).failure.code, "empty_result");
  const chained = await parent.result(delegating("x", on(laptop)), on(station));
  assert.match(chained.summary, /links do not chain/);
  await parent.refused("task_apply", { taskId: given.taskId }, "invalid_request");
});

linkedPair("a running task goes on when its link is replaced, even by a read-only one", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const hold = gate(station);
  const task = await parent.delegate(`${hold.directive} @@say finished`, on(station));
  await hold.reached();
  await link(laptop, station, "read-only");
  hold.open();
  assertHas(await parent.ended(task), { status: "completed", summary: "finished" });
});

linkedPair("it waits for its own tasks, and ends them if it fails", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const below = gate(station, "below");
  const waiting = await parent.delegate(delegating(`${below.directive} @@say deep`), on(station));
  await until("it waits", async () => (await parent.status(waiting)).workState === "waiting_for_children");
  below.open();
  assert.equal((await parent.ended(waiting)).status, "completed");

  const failed = await parent.result(`${delegating("@@sleep 600")} @@crash`, on(station));
  assert.equal(failed.status, "failed");
  const [orphan] = await tasksOf(threadOf(station, failed));
  assert.equal((await untilEnded(threadOf(station, failed), orphan)).status, "cancelled");
});

linkedPair("a task whose thread is deleted there ends here", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const hold = gate(station);
  const task = await parent.delegate(hold.directive, on(station));
  await hold.reached();
  await station.t3(["thread", "delete", task.remoteChild.threadId]);
  assert.equal((await parent.ended(task)).failure.code, "stopped");
});

linkedPair("turning links off lets a running task finish", async (laptop, station) => {
  const parent = await Caller.start(laptop);
  const hold = gate(station);
  const task = await parent.delegate(`${hold.directive} @@say finished`, on(station));
  await hold.reached();
  station.settings({});
  assert.match(await parent.refused("delegate_task", on(station, { task: "x" }), "capability_denied"), /are off there/);
  laptop.settings({});
  await parent.refused("delegate_task", on(station, { task: "x" }), "capability_denied");
  hold.open();
  assert.equal((await parent.ended(task)).summary, "finished");
  laptop.settings(linksOn);
});

for (const [how, end] of Object.entries({
  "is revoked there": async (laptop, station) => {
    const [{ sessionId }] = (await station.call("auth_session_list")).sessions;
    await station.t3(["auth", "session", "revoke", sessionId]);
    await station.t3(["restart"]);
  },
  "is ended here": async (laptop) => {
    await laptop.t3(["environment", "unlink", "station"]);
  },
  "lapses while the machine is away": async (laptop, station) => {
    await station.t3(["stop"]);
    laptop.clock.advance(31 * DAY);
  },
})) {
  linkedPair(`a task fails visibly when its link ${how}`, async (laptop, station) => {
    const parent = await Caller.start(laptop);
    const task = await parent.delegate("@@sleep 600", on(station));
    await end(laptop, station);
    assert.equal((await untilEnded(parent, task)).failure.code, "link_lost");
  });
}
