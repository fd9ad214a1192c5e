// What earlier versions stored and offered must go on working. tests/compatibility/record adds to both.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixtures, install, losses, repository } from "../compatibility/data.mjs";
import { fieldsOfSchema, fieldsOfValue, lostFields } from "../compatibility/fields.mjs";
import { breaks } from "../compatibility/narrowing.mjs";
import { readSnapshot, resultsFile, serveAll, surfaceOf } from "../compatibility/surface.mjs";
import { resultsOf } from "../compatibility/tour.mjs";
import { Hook } from "./harness/hooks.mjs";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";
import { Task } from "./harness/unattended.mjs";

for (const version of readdirSync(fixtures)) {
  scenario(`the data directory of ${version} opens whole, and its work can go on`, async (world) => {
    const { ids, answers } = JSON.parse(readFileSync(join(fixtures, version, "expected.json"), "utf8"));
    const clock = install(world, join(fixtures, version));
    world.repo = repository;
    await world.serve();
    for (const { operation, args, result } of answers) {
      assert.deepEqual(losses(result, await world.call(operation, args), operation), []);
    }

    const [match] = (await world.call("t3_thread_search", { query: "put AWAY" })).matches;
    assert.deepEqual([match.threadId, match.archived], [ids.archived, true]);

    await world.t3(["thread", "unarchive", ids.archived]);
    const memories = { tools: "Written.", fork: "Written.", parent: "From the child.", archived: "Put away." };
    for (const [name, text] of Object.entries(memories)) {
      // The agent's own files are not in the fixture, so its first turn hands it the stored conversation.
      const thread = new Thread(world, ids[name]);
      assert.equal(await thread.ask("@@say Back."), "Back.", name);
      await thread.assertHandoff(true);
      assert.equal(await thread.ask(`@@seen ${text}`), "SEEN", name);
    }
    const threads = await world.json(["thread", "list"]);
    await world.t3(ids.keyed);
    assert.deepEqual(await world.json(["thread", "list"]), threads);

    const url = world.runtime.origin + ids.hookPath;
    const hook = Object.assign(new Hook(world, { scheduledTaskId: ids.hook }), { url });
    assert.deepEqual([await hook.outcome({ n: 1 }), await hook.outcome({ n: 2 })], ["duplicate", "accepted"]);
    await hook.reaches("completed", "completed");
    await new Task(world, { scheduledTaskId: ids.schedule }).fire(clock);
    await world.t3(["stop"]);
    assert.equal(world.exec("sqlite3", world.database, "PRAGMA integrity_check"), "ok");
  });
}

scenario("threads of 0.2.0 get their states, and their later turns are reverted only by force", async (world) => {
  const { ids } = JSON.parse(readFileSync(join(fixtures, "0.2.0", "expected.json"), "utf8"));
  install(world, join(fixtures, "0.2.0"));
  world.repo = repository;
  const states = [];
  for (const name of ["tools", "parent", "archived"]) {
    states.push((await world.json(["thread", "show", ids[name]])).thread.state);
  }
  assert.deepEqual(states, ["ready", "no_change", "closed"]);
  const revert = ["thread", "revert", ids.tools, "--to-turn", "0"];
  await assertRefused(world, revert, /checkpoint of turn 3 is missing.*--force/);
  assert.deepEqual((await world.json([...revert, "--force"])).files.map(({ path }) => path), ["notes.txt"]);
});

test("an answer may gain members, and may lose or change nothing", () => {
  const expected = { threads: [{ title: "One", branch: null }] };
  assert.deepEqual(losses(expected, { threads: [{ title: "One", branch: null, more: 1 }], more: 1 }, ""), []);
  for (const threads of [[], undefined, [{ title: "One" }], [{ title: "Two", branch: null }], [null]]) {
    assert.equal(losses(expected, { threads }, "").length, 1, JSON.stringify(threads));
  }
});

scenario("the upgrade ends a cookie of 0.2.0, and gives none of its tokens a shell", async (world) => {
  install(world, join(fixtures, "0.2.0"));
  const sql = (statement) => world.exec("sqlite3", world.database, statement);
  for (const kind of ["browser-session-cookie", "bearer-access-token"]) {
    const scopes = ["terminal:operate", "orchestration:read", "filesystem:write", "relay:read"];
    sql(`INSERT INTO credentials VALUES ('${kind}', '${JSON.stringify({ kind, scopes })}')`);
  }
  await world.t3(["project", "list"]);
  assert.equal(sql("SELECT id, record -> 'scopes' FROM credentials"),
    'bearer-access-token|["orchestration:read","relay:read"]');
});

scenario("no operation, tool, socket method, command, flag or route is removed or narrowed", async (world) => {
  const snapshot = readSnapshot();
  const absent = ["route GET /no/such", "route POST /healthz", "socket method no.such", "socket command no.such"];
  const now = await surfaceOf(world, [...Object.keys(snapshot), ...absent]);
  assert.deepEqual(breaks(snapshot, now), []);
  assert.deepEqual(absent.filter((name) => name in now), [], "The probes cannot tell what is missing.");
});

test("the comparison passes additions, and catches each removal and narrowing", () => {
  const after = (change) => {
    const now = readSnapshot();
    change(now, now["operation t3_thread_send"], now["command thread start"]);
    return breaks(readSnapshot(), now);
  };
  const additions = [
    (now) => (now["operation more"] = { required: ["it"] }),
    (_, send) => (send.properties.more = { type: "string" }),
    (_, send) => send.properties.mode.enum.push("more"),
    (_, send) => ++send.properties.threadId.maxLength,
    (_, send) => (send.properties.message.type = ["string", "array"]),
    (_, send) => delete send.required,
  ];
  additions.forEach((change) => assert.deepEqual(after(change), [], `${change}`));
  const damage = [
    [(now) => delete now["operation t3_thread_wait"], /t3_thread_wait was removed/],
    [(now) => delete now["thread's tool delegate_task"], /delegate_task was removed/],
    [(now) => delete now["socket method orchestration.launchThread"], /launchThread was removed/],
    [(now) => delete now["socket command thread.pin"], /thread.pin was removed/],
    [(now) => delete now["route GET /healthz"], /healthz was removed/],
    [(_, __, start) => delete start.properties["--wait"], /thread start.--wait was removed/],
    [(_, __, start) => (start.properties["--wait"].type = "string"), /--wait: type/],
    [(_, __, start) => (start.properties["--attach"].maxItems = 1), /--attach: maxItems/],
    [(_, send) => delete send.properties.modelSelection.properties.model, /modelSelection.model was removed/],
    [(_, send) => send.properties.mode.enum.pop(), /mode: enum/],
    [(_, send) => send.required.push("mode"), /t3_thread_send: required/],
    [(_, send) => --send.properties.threadId.maxLength, /threadId: maxLength/],
    [(_, send) => ++send.properties.attachments.items.properties.id.minLength, /attachments\[\].id: minLength/],
    [(_, send) => (send.properties.message.pattern = "^a"), /message: pattern/],
    [(_, send) => (send.additionalProperties = false), /additionalProperties/],
    [(now) => delete now["arguments of method vcs.listRefs"].properties.query, /listRefs.query was removed/],
    [(now) => now["arguments of command thread.stop"].required.push("reason"), /thread.stop: required/],
    [(now) => delete now["arguments of POST /oauth/token"].properties.client_os, /client_os was removed/],
  ];
  damage.forEach(([change, pattern]) => assert.match(after(change).join("\n"), pattern));
});

scenario("no recorded result of an operation, socket method, route or command loses a field", async (world) => {
  assert.deepEqual(lostFields(readSnapshot(resultsFile), await resultsOf(world, await serveAll(world))), []);
});

test("a result may gain fields, and may lose or change none", () => {
  const lost = (fieldsOf, old, now) => lostFields({ it: fieldsOf(old) }, { it: fieldsOf(now) });
  const items = [{ type: "a", text: "x", branch: null }, { type: "b", text: "y" }];
  assert.deepEqual(lost(fieldsOfValue, items, [{ ...items[0], branch: "main", more: 1 }, items[1]]), []);
  for (const first of [{ type: "a", branch: null }, { type: "a", text: "x" }, { ...items[0], text: null }]) {
    assert.equal(lost(fieldsOfValue, items, [first, items[1]]).length, 1, JSON.stringify(first));
  }
  const schema = { type: "object", required: ["id"], properties: { id: { type: "string" } } };
  assert.deepEqual(lost(fieldsOfSchema, schema, { ...schema, required: [] }), ["it has lost .id: always there"]);
  const nullable = { ...schema, properties: { id: { type: ["string", "null"] } } };
  assert.deepEqual(lost(fieldsOfSchema, schema, nullable), ["it has lost .id: string"]);
  assert.equal(lostFields({ it: [": object"] }, {}).length, 1);
});
