// Guest links.

import assert from "node:assert/strict";
import { readSnapshot } from "../compatibility/surface.mjs";
import { Clock, HOUR } from "./harness/clock.mjs";
import { bearer, Doors } from "./harness/doors.mjs";
import { rpc } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

class Guest {
  static async of(thread) {
    const { url } = await thread.world.json(["thread", "share", thread.id]);
    return Object.assign(new Guest(), { doors: new Doors(new URL(url).origin), token: new URL(url).hash.slice(1) });
  }

  call(action, body = {}, browser = "a-browser-of-its-own") {
    return this.doors.send(`POST /api/guest/${action}`, { ...bearer(this.token), "t3-guest-browser": browser }, body);
  }

  async read(body) {
    const { status, text, body: view } = await this.call("read", body);
    assert.equal(status, 200, text);
    return view;
  }

  async status() {
    return (await this.call("read")).status;
  }
}

const file = (name, bytes) => ({ name, dataBase64: Buffer.alloc(bytes, "x").toString("base64") });
const storedFiles = (world) =>
  entriesOf(world.path(".t3d/userdata/attachments")).filter((name) => name.endsWith(".json"));
const shared = (title, body, message = "@@say Hello.") =>
  scenario(title, async (world) => {
    world.settings({ guestSharingEnabled: true });
    world.clock = new Clock(world);
    await world.serve();
    const thread = await Thread.start(world, message);
    await thread.wait();
    await body(world, thread, await Guest.of(thread));
  });

shared("a guest sees the thread live, with commands' output and no diff", async (world, thread, guest) => {
  const first = await guest.read();
  assert.equal(first.items.find(({ type }) => type === "command_execution").text.trim(), "42");
  const rest = first.items.filter(({ type }) => type !== "user_message");
  assert.ok(rest.some(({ type }) => type === "file_change") && !JSON.stringify(rest).includes("in-the-diff"));

  const waiting = guest.read({ afterSequence: first.sequence });
  const hold = gate(world);
  await thread.send(`@@say Under way. ${hold.directive}`);
  assert.ok((await waiting).sequence > first.sequence);
  const fromPosition = first.items.length;
  await until("the guest sees it", async () => (await guest.read({ fromPosition })).items[1]?.text === "Under way.");
  await world.t3(["restart"]);
  assert.equal((await guest.read()).working, true);
  assert.equal((await guest.call("read", {}, "somebody-else-entirely")).status, 403);
}, "@@write a.txt in-the-diff @@shell echo $((6*7)) @@say Done.");

shared("a guest's token opens nothing else", async (world, thread, guest) => {
  const { doors, token } = guest;
  await guest.read();
  const cookie = `t3_session_${world.runtime.port}=${token}`;
  const headers = { "t3-guest-browser": "a-browser-of-its-own", "x-t3-orchestration-protocol": "2" };
  const operations = Object.keys((await doors.send("GET /api/v1/openapi.json")).body.paths).map(
    (path) => `POST ${path}`,
  );
  const routes = Object.keys(readSnapshot()).filter((name) => name.startsWith("route ")).map((name) => name.slice(6));
  assert.ok(routes.includes("GET /metrics") && routes.includes("POST /api/guest/*"));
  for (const route of [...operations, ...routes.filter((each) => !each.includes("/api/guest/"))]) {
    const body = route.startsWith("POST") ? { threadId: thread.id, ...rpc("tools/list") } : undefined;
    const send = (credential) => doors.send(route.replace("*", thread.id), { ...headers, ...credential }, body);
    const stranger = await send({});
    for (const { status, text } of [await send(bearer(token)), await send({ cookie })]) {
      // What answers a stranger is public, and must say no more to a guest.
      assert.deepEqual([route, status, status < 400 && text], [route, stranger.status, status < 400 && stranger.text]);
    }
    assert.ok(!operations.includes(route) || stranger.status === 401, route);
  }
  assert.deepEqual([(await doors.connect(bearer(token))).status, (await doors.connect({}, token)).status], [401, 401]);
  assert.equal((await doors.exchange(token)).status, 401);
  assert.equal((await doors.send("POST /api/auth/browser-session", {}, { credential: token })).status, 401);

  const other = await Thread.start(world, "@@say private");
  await Guest.of(other);
  for (const forged of [token.replace(thread.id, other.id), token.slice(0, -1), world.token, ""]) {
    assert.equal(await Object.assign(guest, { token: forged }).status(), 401);
  }
});

shared("a guest's message waits for the owner", async (world, thread, guest) => {
  for (const text of ["@@say from-the-guest", "@@say unwanted"]) {
    assert.equal((await guest.call("send", { text, files: [file("../note.txt", 5)] })).status, 200);
  }
  await world.killDaemon();
  await world.serve();
  assert.ok(!JSON.stringify(await thread.read()).includes("from-the-guest"));
  assert.deepEqual(await thread.statuses(), ["completed"]);
  const [wanted, unwanted] = (await thread.inbox()).filter(({ kind }) => kind === "guest");
  assert.equal(wanted.text, "@@say from-the-guest\nAttached: note.txt (5 bytes)");
  assert.equal((await guest.read()).waiting.length, 2);

  await world.t3(["deny", unwanted.id]);
  await until("its file is gone", () => storedFiles(world).length === 1);
  await world.t3(["approve", wanted.id.slice(0, 8)]);
  await thread.wait();
  const messages = await thread.said("user");
  assert.equal(messages.length, 2);
  assert.match(messages[1], /^From a guest.*from-the-guest$/s);
  assert.deepEqual((await guest.read()).waiting, []);
  await world.t3(["approve", wanted.id], { exit: 1 });
});

shared("what a guest can leave is bounded, and goes with the link", async (world, thread, guest) => {
  const status = async (files, text = "x") => (await guest.call("send", { text, files })).status;
  assert.deepEqual([await status([], " "), await status([], "x".repeat(8001))], [400, 400]);
  assert.equal(await status(Array(5).fill(file("a", 1))), 413);
  assert.equal(await status([file("a", 5_000_000), file("b", 5_000_001)]), 413);
  assert.deepEqual([await status([file("a", 10_000_000)]), await status([file("b", 10_000_000)])], [200, 200]);
  assert.equal(await status([file("c", 1)]), 413);
  const statuses = await Promise.all(Array.from({ length: 20 }, () => status([])));
  assert.equal(statuses.filter((each) => each === 200).length, 18);
  await world.t3(["thread", "unshare", thread.id]);
  await until("the files are gone", () => storedFiles(world).length === 0);
  assert.ok((await thread.inbox()).every(({ kind }) => kind !== "guest"));
});

shared(
  "a link ends when it is revoked, replaced, archived or a day old, and is suspended by the setting",
  async (world, thread, first) => {
    const waiting = first.call("read", { afterSequence: (await first.read()).sequence });
    await world.t3(["thread", "unshare", thread.id]);
    assert.equal((await waiting).status, 401);

    const [second, third] = [await Guest.of(thread), await Guest.of(thread)];
    assert.deepEqual([await first.status(), await second.status(), await third.status()], [401, 401, 200]);
    world.settings({});
    assert.equal(await third.status(), 403);
    await assertRefused(world, ["thread", "share", thread.id], /guestSharingEnabled/);
    world.settings({ guestSharingEnabled: true });
    world.clock.advance(23 * HOUR);
    assert.equal(await third.status(), 200);
    world.clock.advance(HOUR);
    assert.equal(await third.status(), 401);

    const fourth = await Guest.of(thread);
    await world.t3(["thread", "archive", thread.id]);
    await world.t3(["thread", "unarchive", thread.id]);
    assert.equal(await fourth.status(), 401);
  },
);
