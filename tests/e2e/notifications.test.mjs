// The `notifications` setting, against receivers on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";
import { Webhook } from "standardwebhooks";
import { HOUR } from "./harness/clock.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { delegating } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { serveAt } from "./harness/unattended.mjs";

const secret = `whsec_${Buffer.from("twenty-four random bytes").toString("base64")}`;
const servers = [];
after(() => servers.forEach((server) => server.close().closeAllConnections()));

/** Keeps the posts that it gets. `answer` gives a status for each, or nothing to leave it hanging. */
async function receiver(answer = () => 200) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const post = { headers: request.headers, text, body: JSON.parse(text), open: true };
    response.on("close", () => (post.open = false));
    const status = answer(posts.push(post));
    if (status) {
      response.writeHead(status).end();
    }
  });
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/private-path`,
    posts,
    until: (count) => until(`${count} notifications have come`, () => posts.length >= count && posts),
  };
}

async function launch(world, title, message, runtimeMode = "full-access") {
  const modelSelection = { instanceId: "scripted" };
  return world.call("t3_thread_launch", { projectPath: world.repo, title, message, runtimeMode, modelSelection });
}

const verified = ({ text, headers }) => new Webhook(secret).verify(text, headers);

scenario("each event is posted once, signed, with the state and title alone", async (world) => {
  const [all, failures] = [await receiver(), await receiver()];
  world.settings({ notifications: [{ url: all.url, secret }, { url: failures.url, events: ["run_failed"] }] });
  await world.serve();

  const cases = [
    ["Fertig ✓", "@@say hidden", "run_finished", "completed", "completed"],
    ["Asks", "@@ask hidden", "needs_you", "waiting", "has a question"],
    ["Wants to", "@@shell echo hidden", "needs_you", "waiting", "needs approval"],
    ["Fails", "hidden @@error", "run_failed", "failed", "provider_error"],
  ];
  const launched = [];
  for (const [title, message, type, status, explanation] of cases) {
    const { threadId, projectId, runId } = await launch(world, title, message, "approval-required");
    const body = verified((await all.until(launched.push(threadId))).at(-1));
    const timestamp = new Date(body.timestamp).toISOString();
    assert.deepEqual(body, { type, timestamp, data: { threadId, projectId, runId, title, status, explanation } });
  }
  await new Thread(world, launched[1]).stop();
  const stopped = verified((await all.until(5))[4]);
  assert.equal(stopped.type, "run_finished");
  assertHas(stopped.data, { title: "Asks", status: "interrupted" });

  // A target gets its posts in order, so whatever was sent twice has come before this one.
  await launch(world, "Last", "@@error");
  const hasLast = ({ posts }) => posts.at(-1)?.body.data.title === "Last";
  await until("the last has come", () => [all, failures].every(hasLast));
  assert.equal(all.posts.length, 6);
  assert.equal(new Set(all.posts.map(({ headers }) => headers["webhook-id"])).size, 6);
  assert.deepEqual(failures.posts.map(({ body }) => body.data.title), ["Fails", "Last"]);
  assertHas(failures.posts[0].headers, { "content-type": "application/json", "webhook-signature": undefined });
});

scenario("a post that gets a 500 is sent again, and the log gives away neither path nor secret", async (world) => {
  const flaky = await receiver((count) => (count === 1 ? 500 : 204));
  world.settings({ notifications: [{ url: flaky.url, secret }] });
  await world.serve();
  await launch(world, "Once", "@@say done");
  const [first, second] = await flaky.until(2);
  assert.deepEqual(verified(second), verified(first));
  assert.equal(second.headers["webhook-id"], first.headers["webhook-id"]);
  await until("the failure is logged", () => world.logs().includes("127.0.0.1 answered 500"));
  assert.ok(!world.logs().includes("private-path") && !world.logs().includes(secret.slice(6)));
});

scenario("doctor shows a worker that fails, until it succeeds", async (world) => {
  let status = 500;
  const { url } = await receiver(() => status);
  world.settings({ notifications: [{ url, secret }] });
  const clock = await serveAt(world);
  await launch(world, "Refused", "@@say done");
  const failing = async () => (await world.call("server_status")).failingWorkers;
  await until("the notifier fails", async () => (await failing()).length);
  const { checks } = JSON.parse((await world.launch(["doctor", "--json"]).done).stdout);
  const finding = checks.find(({ check }) => check === "workers");
  assert.equal(finding.status, "warning");
  assert.match(finding.message, /notifier.*answered 500/);
  assert.ok(!finding.message.includes("private-path"));

  status = 204;
  clock.advance(HOUR);
  await until("it has succeeded", async () => (await failing()).length === 0);
});

scenario("a post that was under way when the daemon was killed is delivered by the next", async (world) => {
  const slow = await receiver((count) => count > 1 && 200);
  world.settings({ notifications: [{ url: slow.url, secret }] });
  await world.serve();
  await launch(world, "Kept", "@@say done");
  await slow.until(1);
  await world.killDaemon();
  await world.serve();
  const [first, second] = await slow.until(2);
  assert.equal(second.headers["webhook-id"], first.headers["webhook-id"]);
  assert.equal(verified(second).data.title, "Kept");
});

scenario("a receiver that never answers delays neither another target nor t3 stop", async (world) => {
  const [silent, good] = [await receiver(() => null), await receiver()];
  world.settings({ notifications: [{ url: silent.url }, { url: good.url }] });
  await world.serve();
  for (const count of [1, 2]) {
    await launch(world, "Quick", "@@say done");
    await good.until(count);
  }
  assert.deepEqual((await silent.until(1)).map(({ open }) => open), [true]);
  await world.t3(["stop"]);
  assert.doesNotMatch(world.logs(), /did not answer/);

  await world.serve();
  const [first, again] = await silent.until(2);
  assert.equal(again.headers["webhook-id"], first.headers["webhook-id"]);
});

scenario("a thread that delegates has finished once, when all its work is over", async (world) => {
  const all = await receiver();
  world.settings({ notifications: [{ url: all.url }] });
  const hold = gate(world);
  const thread = await Thread.start(world, `${delegating("@@say Quick.")} ${delegating(hold.directive)}`);
  await until("the first task's wake is over", async () => (await thread.statuses()).join() === "completed,completed");
  hold.open();
  const { runId } = await thread.wait();
  // Posts keep their order, so none of its own can come after this one.
  const last = await launch(world, "Last", "@@say Done.");
  assert.deepEqual((await all.until(2)).map(({ body }) => body.data.runId), [runId, last.runId]);
});
