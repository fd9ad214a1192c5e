// Web Push, against a push service on loopback.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { Batch } from "./harness/batches.mjs";
import { Clock, HOUR } from "./harness/clock.mjs";
import { until } from "./harness/processes.mjs";
import { PushService } from "./harness/push.mjs";
import { scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

async function launch(world, title, message) {
  const how = { runtimeMode: "approval-required", modelSelection: { instanceId: "scripted" } };
  return (await world.call("t3_thread_launch", { projectPath: world.repo, title, message, ...how })).threadId;
}

const titles = (messages) => messages.map(({ title }) => title);

scenario("Needs you and a batch's end are pushed, signed and encrypted, with no conversation", async (world) => {
  const service = await PushService.start(world);
  await world.serve();
  const [phone, watch] = [await service.subscribed(), await service.subscribed({ statusOnly: true })];

  const expected = [];
  for (const [title, message, body] of [
    ["Fertig ✓ <b>", "@@say hidden", "Finished"],
    ["Asks", "@@ask hidden", "Has a question"],
    ["🙂".repeat(120), "@@shell echo hidden", "Needs approval"],
    ["Fails", "hidden @@error", "Failed"],
  ]) {
    expected.push({ title, body, threadId: await launch(world, title, message) });
    assert.deepEqual(await phone.messages(expected.length), expected);
  }
  assert.deepEqual(await watch.messages(4), expected);
  // Salt and key are new each time.
  for (const [from, to] of [[0, 16], [21, 86]]) {
    assert.equal(new Set(phone.posts.map(({ body }) => body.toString("hex", from, to))).size, 4);
  }

  const batch = await Batch.start(world, "@@say hidden\nhidden @@error");
  const ended = { title: batch.started.title, body: "Batch ended: 1 failed, 1 no change", batchId: batch.id };
  assert.deepEqual((await phone.messages(5)).slice(4), [ended]);
  // Messages keep their order, so one that is not there by now was not sent.
  await launch(world, "Last", "@@say Done.");
  assert.deepEqual(titles(await watch.messages(5)).slice(4), ["Last"]);

  for (const name of ["push-key", ...service.sessions().map((session) => `push/${session}`)]) {
    assert.equal(statSync(`${world.base}/userdata/secrets/${name}`).mode & 0o777, 0o600);
  }
});

scenario("a push is tried again through a kill, unless its thread no longer needs it", async (world) => {
  const service = await PushService.start(world);
  const clock = new Clock(world);
  await world.serve();
  const phone = await service.subscribed();
  phone.answers.push(500, new Promise(() => {}));
  const threadId = await launch(world, "Stopped meanwhile", "@@ask Now?");
  await phone.messages(2);
  await launch(world, "Kept", "@@ask Now?").then((id) => new Thread(world, id).wait(2));
  await new Thread(world, threadId).stop();
  assert.match(world.logs(), /127.0.0.1 answered 500/);
  assert.ok(!world.logs().includes("private-"));

  await world.killDaemon();
  clock.advance(HOUR);
  await world.serve();
  assert.deepEqual(titles(await phone.messages(3)), ["Stopped meanwhile", "Stopped meanwhile", "Kept"]);
});

scenario("a subscription ends with its session, when it is gone, and when asked, and there are 32", async (world) => {
  const service = await PushService.start(world);
  const clock = new Clock(world);
  await world.serve();
  const revoked = await service.subscribed();
  await world.call("auth_session_revoke", { id: service.sessions()[0] });
  await until("it is removed", () => service.sessions().length === 0);

  const expired = await service.subscribed({ ttlMs: HOUR / 2 });
  const [gone, unknown, off, old] = await Promise.all([1, 2, 3, 4].map(() => service.subscribed()));
  gone.answers.push(410);
  unknown.answers.push(404);
  await off.call("push_unsubscribe");
  // The same browser, paired again.
  await (await service.paired()).call("push_subscribe", old.subscription);
  clock.advance(HOUR);
  await launch(world, "Once", "@@say Done.");
  await old.messages(1);
  await until("one is left", () => service.sessions().length === 1);
  assert.deepEqual([revoked, expired, gone, unknown, off, old].map(({ posts }) => posts.length), [0, 0, 1, 1, 0, 1]);
  assert.deepEqual(await gone.call("push_test"), { sent: false });

  const [one] = await Promise.all(Array.from({ length: 31 }, () => service.subscribed()));
  assert.match((await off.post("push_subscribe", off.subscription)).body.message, /32 browsers/);
  await one.call("push_subscribe", service.device().subscription);
  assert.equal(service.sessions().length, 32);
});

scenario("only good keys at a known push service are taken, and no redirect is followed", async (world) => {
  const [service, other] = [await PushService.start(world), await PushService.start(world, { listed: false })];
  await world.serve();
  const phone = await service.subscribed();
  const { endpoint, p256dh } = phone.subscription;
  const offCurve = Buffer.from(p256dh, "base64url").fill(1, 40).toString("base64url");
  for (const [change, pattern] of [
    [{ endpoint: endpoint.replace("https", "http") }, /must be an https URL/],
    [{ endpoint: `${service.origin}@${new URL(other.origin).host}/` }, /no user name/],
    [{ endpoint: endpoint.replace("127.0.0.1", "localhost") }, /T3_PUSH_ORIGINS/],
    [{ endpoint: other.device().subscription.endpoint }, /T3_PUSH_ORIGINS/],
    [{ p256dh: offCurve }, /keys are not valid/],
    [{ p256dh: "!" }, /keys are not valid/],
    [{ auth: "c2hvcnQ" }, /keys are not valid/],
  ]) {
    const { status, body } = await phone.post("push_subscribe", { ...phone.subscription, ...change });
    assert.equal(status, 400);
    assert.match(body.message, pattern);
    assert.doesNotMatch(body.message, /private-/);
  }
  assert.match((await world.post("push_subscribe", phone.subscription)).body.message, /paired browser/);

  Object.assign(phone, { answers: [307], redirect: other.device().subscription.endpoint });
  assert.match((await phone.post("push_test")).body.message, /answered 307/);
  assert.deepEqual(await phone.call("push_test"), { sent: true });
  assert.deepEqual(titles(await phone.messages(2)), ["t3d", "t3d"]);
  assert.equal(other.connections, 0);
});
