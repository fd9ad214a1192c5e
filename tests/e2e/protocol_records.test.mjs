// Sessions, plans and subagents, and the commands and fields that go with them.

import assert from "node:assert/strict";
import { bearer, Doors } from "./harness/doors.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { delegating } from "./harness/tasks.mjs";
import { gate } from "./harness/threads.mjs";
import { appScenario, modelOf, origin, rejected } from "./protocol/app.mjs";
import { ThreadMirror } from "./protocol/mirrors.mjs";
import { ShellSnapshot, Transcript } from "./protocol/records.mjs";

const listOf = (thread, key) => [...thread.state[key].values()];
const plansOf = (thread) => listOf(thread, "plans").map(({ markdown, status }) => `${markdown} ${status}`);
const command = (thread, type, fields) => thread.app.dispatch({ type, threadId: thread.id, ...fields });

/** A copy of what a client knows now, which follows nothing. */
const frozen = ({ id, cursor, state }) =>
  Object.assign(new ThreadMirror(id), { cursor, state: structuredClone(state) });

appScenario("a session follows its runs, also in a replay, and detaching ends its agent", async (app, world) => {
  const hold = gate(world);
  const thread = await app.createThread();
  assert.deepEqual(listOf(thread, "providerSessions"), []);
  await thread.send(`@@todo +Read | >Write @@subagent Found. ${hold.directive}`);
  await hold.reached();
  await app.assertAllCurrent();
  const [session] = listOf(thread, "providerSessions");
  assertHas(session, { driver: "scripted", status: "running", cwd: world.repo });
  assertHas(session.capabilities.turns, { supportsActiveSteering: false, supportsQueuedMessages: true });
  assert.equal(listOf(thread, "providerThreads")[0].providerSessionId, session.id);
  assert.ok(thread.eventTypes.includes("provider-session.attached"));
  const away = frozen(thread);

  hold.open();
  await thread.finished();
  await app.follow(away);
  assert.ok(!away.kinds.includes("snapshot"));
  assert.equal(listOf(away, "providerSessions")[0].status, "ready");
  const [{ planId, steps }, { subagentId }] = [...thread.items("todo_list"), ...thread.items("subagent")];
  assertHas(thread.state.plans.get(planId), { kind: "todo_list", status: "active", steps });
  assertHas(thread.state.subagents.get(subagentId), { origin: "provider_native", result: "Found." });
  await assert.rejects(command(thread, "subagent.stop", { subagentId }), { ...rejected, message: /stop the thread/ });

  const detach = (providerSessionId) => command(thread, "provider-session.detach", { providerSessionId });
  const agents = async () => (await world.call("server_status")).agents.length;
  await assert.rejects(detach("other"), rejected);
  assert.equal(await agents(), 1);
  await detach(session.id);
  await app.until("the idle agent has ended", async () => (await agents()) === 0);
  await thread.send("@@ask Go on?");
  await thread.asked();
  await detach(session.id);
  assert.deepEqual(await thread.finished(), ["completed", "interrupted"]);

  const transcript = await app.http(Transcript, `/api/orchestration/threads/${thread.id}/transcript`);
  await app.assertAllCurrent();
  assert.deepEqual(transcript.items.map(({ item }) => item), thread.items());
  assert.deepEqual(await app.httpError("/api/orchestration/threads/none/transcript"), [404, "thread_not_found"]);
});

appScenario("a plan is active until it is answered, here or by another thread's message", async (app) => {
  const thread = await app.createThread({ interactionMode: "plan" });
  await thread.send("@@plan One");
  await thread.finished();
  assert.deepEqual(plansOf(thread), ["One active"]);
  await app.assertAllCurrent();
  const away = frozen(thread);
  await thread.send("@@plan Two");
  await thread.finished();
  assert.deepEqual(plansOf(thread), ["One completed", "Two active"]);
  await app.assertAllCurrent();
  const lately = frozen(thread);

  const worker = await app.createThread();
  const implement = (planId) =>
    worker.send("@@say Done.", undefined, { sourcePlanRef: { threadId: thread.id, planId } });
  await assert.rejects(implement("plan:none"), { ...rejected, message: /no such plan/ });
  assert.deepEqual(worker.runs, []);
  await implement(thread.items("proposed_plan")[1].planId);
  await app.until("the plan is completed", () => plansOf(thread)[1] === "Two completed");
  assert.deepEqual(await worker.finished(), ["completed"]);
  const { planId } = thread.items("proposed_plan")[1];
  assert.deepEqual(worker.runs[0].sourcePlanRef, { threadId: thread.id, planId });
  for (const mirror of [away, lately]) {
    await app.follow(mirror);
    assert.deepEqual(plansOf(mirror), ["One completed", "Two completed"]);
  }
  assert.ok(!lately.kinds.includes("snapshot"));

  // This agent has no plans of its own.
  const plain = await app.createThread({ interactionMode: "plan", modelSelection: modelOf("plain") });
  await plain.send("@@say Three");
  assert.deepEqual(await plain.finished(), ["completed"], JSON.stringify(plain.items()));
  await app.assertAllCurrent();
  assert.deepEqual(plansOf(plain), ["Three active"]);
}, {
  prepare: (world) =>
    world.settings({ providerInstances: { plain: { driver: "acp", config: { command: [world.binary, "agent"] } } } }),
});

appScenario("a delegated task is stopped as a subagent, and a limit's recovery is chosen", async (app) => {
  const parent = await app.launch(delegating("@@sleep 600"));
  const { id: subagentId, origin: kind } = await app.until("it delegates", () => listOf(parent, "subagents")[0]);
  assert.equal(kind, "app_owned");
  const limited = await app.launch("@@limit");
  await assert.rejects(command(limited, "subagent.stop", { subagentId }), rejected);
  await command(parent, "subagent.stop", { subagentId });
  await app.until("the task has ended", () => parent.state.subagents.get(subagentId).completedAt);
  assert.match(parent.state.subagents.get(subagentId).status, /cancelled|interrupted/);

  assert.deepEqual(await limited.finished(), ["failed"]);
  const choose = (limitRecovery) => limited.dispatch("thread.metadata.update", { limitRecovery });
  const runId = limited.runs[0].id;
  await assert.rejects(choose({ runId: "other", autoResume: true }), rejected);
  await choose({ runId, autoResume: true });
  assertHas(limited.state.thread.limitRecovery, { runId, autoResume: true });
  await choose(null);
  assertHas(limited.state.thread.limitRecovery, { autoResume: false, snooze: false });

  const sourcePoint = { type: "latest_stable" };
  const fork = { ...origin, sourceThreadId: limited.id, targetThreadId: "side", sourcePoint };
  await app.dispatch({ type: "thread.fork", ...fork, sideChat: true });
  const side = await app.followThread("side");
  await side.dispatch("thread.pin", { orderKey: "m" });
  assertHas(side.state.thread, { pinOrderKey: "m", lineage: { ...side.state.thread.lineage, sideChat: true } });
  await side.dispatch("thread.pin.reorder", { orderKey: "g" });
  await side.dispatch("thread.active.reorder", { orderKey: "t" });
  for (const [tag, tagged] of [["old", true], ["new", true], ["old", false]]) {
    await side.dispatch("thread.tag.set", { tag, tagged });
  }
  await side.dispatch("thread.auto-settle.set", { enabled: false });
  assertHas(side.state.thread, { pinOrderKey: "g", activeOrderKey: "t", tags: ["new"] });
  assert.ok(side.state.thread.autoSettleDisabledAt);
});

appScenario("a branch, a guest, a background job and an empty file are shown in T3's shapes", async (app, world) => {
  const attachments = [await world.call("attachment_upload", { name: "empty.txt", dataBase64: "" })];
  const { threadId, projection } = await app.launchOnly("", {
    workspaceStrategy: { type: "worktree", baseRef: "main", branch: "topic" },
    initialMessage: { text: "@@background 600 Late. @@say Early.\n", attachments },
  });
  assert.equal(projection.thread.branch, "topic");
  const thread = await app.followThread(threadId);
  await thread.finished();
  assert.equal(thread.items("user_message")[0].attachments[0].name, "empty.txt");
  const { threads } = await app.http(ShellSnapshot, "/api/orchestration/shell");
  assert.deepEqual(threads[0].pendingBackgroundTasks.map(({ kind }) => kind), ["subagent"]);

  const { hash } = new URL((await world.call("thread_share", { threadId })).url);
  const guest = { ...bearer(hash.slice(1)), "t3-guest-browser": "a-browser-of-its-own" };
  const { body } = await new Doors(app.origin).send("POST /api/guest/send", guest, { text: "Hello." });
  await thread.dispatch("thread.pin");
  await app.assertAllCurrent();
  const share = async () => (await app.fetch("/api/orchestration/shell")).body.threads[0].t3dGuestShare;
  assert.equal((await share()).waitingMessages, 1);
  await command(thread, "thread.guest-message.dismiss", { guestMessageId: body.id });
  assert.equal((await share()).waitingMessages, 0);
  await command(thread, "thread.guest-share.close");
  assert.equal(await share(), undefined);
}, { prepare: (world) => world.settings({ guestSharingEnabled: true }) });
