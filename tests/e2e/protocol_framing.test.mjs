// Frames, bad input and back-pressure, on a raw socket.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import WebSocket from "ws";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { counted, gate, Thread } from "./harness/threads.mjs";
import { appScenario, origin } from "./protocol/app.mjs";
import { ThreadMirror } from "./protocol/mirrors.mjs";
import { request } from "./protocol/raw_socket.mjs";

const mebibyte = 1024 * 1024;
const probed = { _tag: "Success", value: {} };
const interrupted = { _tag: "Failure", cause: [{ _tag: "Interrupt", fiberId: null }] };

function assertDied(exit, pattern = /./) {
  assert.deepEqual([exit._tag, exit.cause?.map((cause) => cause._tag)], ["Failure", ["Die"]], JSON.stringify(exit));
  assert.match(exit.cause[0].defect, pattern);
}

/** Requires that the socket still serves, and has been sent nothing else. */
async function assertQuiet(socket) {
  assert.deepEqual(await socket.call("server.probe"), probed);
  await socket.ping();
  assert.deepEqual(socket.frames, []);
}

appScenario("ids keep their JSON type, and a message may hold many frames", async (app) => {
  const socket = await app.rawSocket();
  const ids = [0, "0", 1.5, -1, Number.MAX_SAFE_INTEGER, "", "🙂"];
  const probes = ids.map((id) => ({ ...request(id, "server.probe"), traceId: "t", sampled: true }));
  socket.send([...probes, { _tag: "Ping" }]);
  for (const id of ids) {
    assert.deepEqual(await socket.next("Exit", id), { _tag: "Exit", requestId: id, exit: probed });
  }
  assert.deepEqual(await socket.next("Pong"), { _tag: "Pong" });
  assert.deepEqual(await socket.call("server.reportClientActivity"), { _tag: "Success", value: null });
  socket.send([]);
  await assertQuiet(socket);
});

appScenario("a stream waits for its Ack, and Interrupt ends it", async (app) => {
  const thread = await app.createThread();
  const socket = await app.rawSocket();
  socket.send(request(0, thread.method, { threadId: thread.id }));
  await socket.next("Chunk", 0);
  await thread.dispatch("thread.pin");
  for (const requestId of ["0", 7]) {
    socket.send([{ _tag: "Ack", requestId }, { _tag: "Interrupt", requestId }]);
  }
  await assertQuiet(socket);

  socket.ack(0);
  assert.equal((await socket.next("Chunk", 0)).values[0].event.type, "thread.pinned");
  socket.ack(0);
  socket.send({ _tag: "Interrupt", requestId: 0 });
  assert.deepEqual((await socket.next("Exit", 0)).exit, interrupted);
  await thread.dispatch("thread.unpin");
  socket.ack(0);
  await assertQuiet(socket);

  socket.send(request(1, "subscribePreviewEvents", {}));
  await assertQuiet(socket);
  socket.send({ _tag: "Interrupt", requestId: 1 });
  assert.deepEqual((await socket.next("Exit", 1)).exit, interrupted);
});

appScenario("slow calls hold nothing up, and end without ending the run", async (app, world) => {
  const hold = gate(world);
  const thread = await app.launch(`${hold.directive} @@say Done.`);
  await hold.reached();
  const wait = (id) => request(id, "t3d.t3_thread_wait", { threadId: thread.id });
  const [socket, leaver] = [await app.rawSocket(), await app.rawSocket()];
  socket.send([wait(0), wait(1)]);
  await assertQuiet(socket);
  socket.send({ _tag: "Interrupt", requestId: 0 });
  assert.deepEqual((await socket.next("Exit", 0)).exit, interrupted);
  leaver.send(wait(0));
  await leaver.ping();
  leaver.ws.terminate();

  socket.send({ _tag: "Eof" });
  await socket.ping();
  hold.open();
  assert.equal((await socket.next("Exit", 1)).exit._tag, "Success");
  assert.deepEqual(await thread.finished(), ["completed"]);
  assert.deepEqual(socket.frames, []);
});

appScenario("a bad frame gets a Defect, a bad request dies alone, and the socket stays open", async (app) => {
  const socket = await app.rawSocket();
  for (const frame of ["{", "", "7", "null", "{}", { _tag: "Hello" }, { _tag: 1 }, { _tag: "Request" }]) {
    socket.send(frame);
    assert.ok("defect" in (await socket.next("Defect")));
    await assertQuiet(socket);
  }

  const thread = await app.createThread();
  const command = (fields) => ["orchestration.dispatchCommand", { commandId: "c", threadId: thread.id, ...fields }];
  const launch = (fields) => ["orchestration.launchThread", app.launchPayload("@@say No.", fields)];
  assertDied(await socket.call("no.such.method"), /no\.such\.method/);
  for (const [tag, payload] of [
    [thread.method, {}],
    [thread.method, "text"],
    [thread.method, { threadId: 7 }],
    [thread.method, { threadId: thread.id, afterSequence: -1 }],
    [thread.method, { threadId: thread.id, afterSequence: "1" }],
    ["projects.mutate", { type: "project.explode", commandId: "c", projectId: app.projectId }],
    command({ type: "thread.explode" }),
    command({ type: "thread.pin", commandId: "" }),
    command({ type: "thread.snooze", snoozedUntil: "tomorrow" }),
    command({ type: "thread.runtime-mode.set", runtimeMode: "reckless" }),
    command({ type: "message.dispatch", ...origin, messageId: "m", text: "Hi.", attachments: [], dispatchMode: {} }),
    launch({ workspaceStrategy: { type: "moon" } }),
    launch({ modelSelection: [] }),
  ]) {
    assertDied(await socket.call(tag, payload));
  }
  await assertQuiet(socket);
  assert.deepEqual(thread.eventTypes, []);
});

appScenario("null stands for an unset key, and unknown keys are ignored", async (app) => {
  const socket = await app.rawSocket();
  const { value } = await socket.call("orchestration.launchThread", app.launchPayload("", {
    ...{ threadId: null, reuseExistingThread: null, generateTitle: null, creationSource: null, novelty: [1] },
    modelSelection: { instanceId: "scripted", model: "default", options: null },
    workspaceStrategy: { type: "worktree", baseRef: "main", branch: null, startFromOrigin: null },
    initialMessage: { text: "@@say Done.", attachments: [], messageId: null },
  }));
  const thread = await app.followThread(value.threadId);
  await thread.send("@@say Again.", undefined, { modelSelection: null, deliveryIntent: null });
  assert.deepEqual(await thread.finished(), ["completed", "completed"]);
  await thread.dispatch("thread.metadata.update", { title: null, branch: "other" });
  await until("the update has come", () => thread.state.thread.branch === "other");
  assert.equal(thread.state.thread.title, "A task");
  const unset = { threadId: thread.id, afterSequence: null, requestCompletionMarker: null, acceptCompactItems: true };
  assert.equal((await app.client.take(thread.method, unset, 1))[0].kind, "snapshot");
});

appScenario("an over-deep request dies alone, and an oversized message closes its socket", async (app) => {
  const [socket, bystander] = [await app.rawSocket(), await app.rawSocket()];
  const nested = (id, depth) =>
    JSON.stringify(request(id, "server.probe", { deep: true })).replace("true", "[".repeat(depth) + "]".repeat(depth));
  socket.send(`[${nested(0, 200)},${nested(1, 100)},{"_tag":"Ping","note":"\\"],["}]`);
  await socket.next("Pong");
  socket.send(nested(2, 1_000_000));
  assertDied((await socket.next("Exit", 0)).exit, /128/);
  assert.deepEqual((await socket.next("Exit", 1)).exit, probed);
  assertDied((await socket.next("Exit", 2)).exit, /128/);

  assert.deepEqual(await socket.call("server.probe", { padding: "x".repeat(15 * mebibyte) }), probed);
  socket.send(request(3, "server.probe", { padding: "x".repeat(16 * mebibyte) }));
  assert.equal(await socket.closed(), 1009);
  await assertQuiet(bystander);
});

appScenario("the protocol version is checked before the credential", async (app, world) => {
  const refusal = async (query) => {
    const [, response] = await once(new WebSocket(`${world.runtime.origin}/ws${query}`), "unexpected-response");
    return { status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray())) };
  };
  const incompatible = { status: 426, code: "orchestration_protocol_incompatible", orchestrationProtocolVersion: 2 };
  for (const query of ["", "?orchestrationProtocol=1", "?orchestrationProtocol=3&wsTicket=wrong"]) {
    assertHas(await refusal(query), incompatible);
  }
  assertHas(await refusal("?orchestrationProtocol=2&frameParts=1"), { status: 401, reason: "missing_credential" });
  const headers = { authorization: `Bearer ${app.token}` };
  const unversioned = await app.fetch("/api/orchestration/shell", { headers });
  assert.ok([400, 426].includes(unversioned.status), JSON.stringify(unversioned));
});

appScenario("an operation is a t3d method, with the result and the failure that REST gives", async (app, world) => {
  const socket = await app.rawSocket();
  assert.deepEqual((await socket.call("t3d.t3_project_list")).value, await world.call("t3_project_list"));
  const missing = { threadId: "no-such-thread" };
  const [{ _tag, error }] = (await socket.call("t3d.t3_thread_read", missing)).cause;
  assert.equal(_tag, "Fail");
  assertHas(error, (await world.post("t3_thread_read", missing)).body);
  assertDied(await socket.call("t3d.no_such_operation"), /no_such_operation/);
});

function peakMemory(pid) {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+) kB/)[1]) * 1024;
}

appScenario("fifty clients that stop reading cost bounded memory, and catch up", async (app, world) => {
  const thread = await app.createThread();
  const stall = async (deltas) => {
    const [socket, mirror] = [await app.rawSocket(), new ThreadMirror(thread.id, { deltas })];
    socket.stream(0, mirror.method, mirror.subscription(), (item) => mirror.apply(item));
    await until("it is synchronized", () => mirror.kinds.includes("synchronized"), { pauseMs: 2 });
    socket.ws.pause();
    return { socket, mirror };
  };
  const stalled = await Promise.all(Array.from({ length: 50 }, (_, index) => stall(index % 2 === 0)));
  const before = peakMemory(world.runtime.pid);

  // Some acknowledge what they have not read, so that only the full socket holds the daemon back.
  const blindAcks = setInterval(() => stalled.slice(2, 12).forEach(({ socket }) => socket.ack(0)), 20).unref();
  await thread.send(`@@stream 20000 ${"@@shell yes 0123456789 | head -c 200000 @@echo ".repeat(80)}`);
  assert.deepEqual(await thread.finished(), ["completed"]);
  clearInterval(blindAcks);

  const growth = peakMemory(world.runtime.pid) - before;
  // From the store, since even a client that reads may fall behind this, and get a snapshot.
  const replies = await new Thread(world, thread.id).said("assistant");
  const said = replies.join("").length;
  console.log(`${said} bytes were said, and the daemon's peak memory grew by ${Math.round(growth / mebibyte)} MiB.`);
  assert.equal(said, counted(20000).length + 80 * 200000);
  assert.ok(growth < 100 * mebibyte, "The clients share what is held for them.");

  await app.assertCurrent(app.shell);
  for (const { socket, mirror } of stalled.slice(0, 4)) {
    socket.ws.resume();
    await until("it sees the end of the run", () => mirror.runs[0]?.status === "completed");
    // A fresh snapshot holds only the latest items.
    assert.ok(mirror.replies.length > 0);
    assert.ok(replies.slice(-mirror.replies.length).join() === mirror.replies.join(), "The replies differ.");
  }
  await app.disconnect();
});
