// The commands that organise, search and export threads, `provider list` and `thread start --draft`.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

/** The id of a thread whose run has ended. */
async function finished(world, message, title, project = ".") {
  return (await world.json(["thread", "start", project, message, "--title", title, ...scripted, "--wait"])).threadId;
}

const idsOf = async (world, ...args) => (await world.json(["thread", ...args])).map((thread) => thread.threadId);

for (const withDaemon of [true, false]) {
  scenario(`a thread is organised and deleted, ${withDaemon ? "through a" : "with no"} daemon`, async (world) => {
    const id = await finished(world, "hello", "First");
    if (!withDaemon) {
      await world.t3(["stop"]);
    }
    const change = (verb, ...args) => world.json(["thread", verb, id.slice(0, 8), ...args]);
    assertHas(await change("rename", "It's «new»"), { threadId: id, title: "It's «new»" });
    assert.equal((await world.t3(["thread", "pin", id])).stdout, `Pinned thread ${id} (It's «new»).\n`);
    assertHas((await world.json(["thread", "list"]))[0], { pinned: true });
    assertHas(await change("unpin"), { pinned: false });

    const before = Date.now();
    const snoozedAt = Date.parse((await change("snooze", "2 hours")).snoozedUntil) - 2 * 3_600_000;
    assert.ok(before <= snoozedAt && snoozedAt <= Date.now());
    const snoozed = await change("snooze", "2099-01-01T10:00:00+02:00");
    assertHas(snoozed, { snoozed: true, snoozedUntil: "2099-01-01T08:00:00.000Z" });
    assertHas(await change("unsnooze"), { snoozed: false });
    assertHas(await change("settle"), { settled: true });
    assertHas(await change("unsettle"), { settled: false });

    const lists = async () => [await idsOf(world, "list"), await idsOf(world, "list", "--archived")];
    await change("archive");
    assert.deepEqual(await lists(), [[], [id]]);
    await change("unarchive");
    assert.deepEqual(await lists(), [[id], []]);
    assert.deepEqual(await change("delete"), { threadId: id, deleted: true });
    assert.deepEqual(await lists(), [[], []]);
    await assertRefused(world, ["thread", "export", id], /thread/);
    assert.equal(world.runtime !== null, withDaemon);
  });
}

scenario("bad input changes no thread", async (world) => {
  const hold = gate(world);
  const { id } = await Thread.start(world, hold.directive);
  await hold.reached();
  const before = await world.json(["thread", "list"]);
  for (const [args, pattern] of [
    [["snooze", id, "later"], /neither a duration nor a time/],
    [["snooze", id, "2001-01-01T00:00:00Z"], /not in the future/],
    [["rename", id, " "], /title is blank/],
    [["settle", id], /working/],
    [["delete", ""], /threadId/],
    [["archive", "nothing"], /nothing/],
    [["search", " "], /blank/],
    [["search"], /words/],
    [["search", "word", "--limit", "0"], /--limit.* 1 to 100/],
    [["search", "word", "--project", "nothing"], /No project/],
    [["export", id, "--format", "pdf"], /markdown or json/],
    [["export", id, "--format", "markdown", "--json"], /Keep one/],
  ]) {
    await assertRefused(world, ["thread", ...args], pattern);
  }
  const [{ title, status }] = before;
  assertHas((await world.json(["thread", "list"]))[0], { title, status, snoozed: false, settled: false });
});

for (const [name, command] of Object.entries({
  "thread archive": (id) => ["thread", "archive", id],
  "thread delete": (id) => ["thread", "delete", id],
  "project remove --force": () => ["project", "remove", ".", "--force"],
  "call thread_delete": (id) => ["call", "thread_delete", JSON.stringify({ threadId: id })],
})) {
  scenario(`${name} starts a daemon to end an agent that has none`, async (world) => {
    const hold = gate(world);
    const { id } = await Thread.start(world, hold.directive);
    await hold.reached();
    await world.t3(["stop", "--keep-agents"]);
    const refused = await world.t3([...command(id), "--no-start"], { exit: 1 });
    assert.match(refused.stdout + refused.stderr, /running agent, and no daemon/);
    assert.deepEqual(await idsOf(world, "list"), [id]);
    assert.equal(world.runtime, null);

    assert.match((await world.t3(command(id))).stderr, /Started the t3 daemon/);
    assert.deepEqual(await idsOf(world, "list", "--all"), []);
    await world.assertOnlyProcesses(world.runtime.pid);
  });
}

scenario("call uses the store for the operations that need no agent", async (world) => {
  const threadId = await finished(world, "hello", "First");
  await world.t3(["stop"]);
  for (const [operation, args] of Object.entries({
    t3_thread_organize: { threadId, action: "pin" },
    t3_thread_search: { query: "hello" },
    thread_export: { threadId },
    provider_list: {},
    auth_pairing_create: {},
    events_read: {},
  })) {
    await world.t3(["call", operation, JSON.stringify(args)]);
  }
  assert.equal(world.runtime, null);
  assert.match((await world.t3(["call", "events_read", '{"wait":true}'])).stderr, /Started the t3 daemon/);
});

scenario("search takes quotes, operators and accents as plain words", async (world) => {
  const cafe = await finished(world, "@@say The crème brûlée is ready", "Café menu");
  const parser = await finished(world, 'Fix "NEAR misses" AND the foo-bar flag', "Parser");
  const other = await finished(world, "Print the menu", "Elsewhere", world.repository("other"));
  const search = (...args) => idsOf(world, "search", ...args);

  for (const [query, expected] of [
    ["café", [cafe]],
    ["CAFE", [cafe]],
    ["creme brûl", [cafe]],
    ['"NEAR misses"', [parser]],
    ['misses"', [parser]],
    ["NEAR(", [parser]],
    ["fix AND flag", [parser]],
    ["foo-bar", [parser]],
    ["^flag*", [parser]],
    ["flag OR ready", []],
    ["flag NOT ready", []],
    ["title:Parser", []],
    ["'; DROP TABLE threads; --", []],
    ['"', []],
    ["*", []],
  ]) {
    assert.deepEqual(await search(query), expected, query);
  }
  assert.deepEqual(await search("flag", "misses"), [parser]);
  assert.ok((await world.t3(["thread", "search", "--", "-bar"])).stdout.startsWith(`${parser}  Parser\n`));
  assert.deepEqual(await search("menu"), [cafe, other]);
  assert.deepEqual(await search("menu", "--limit", "1"), [cafe]);
  assert.match((await world.t3(["thread", "search", "menu", "--limit", "1"])).stderr, /More threads match/);
  assert.equal((await world.t3(["thread", "search", "menu", "--limit", "2"])).stderr, "");
  assert.deepEqual(await search("menu", "--project", world.path("other")), [other]);
  assert.equal(
    (await world.t3(["thread", "search", "menu"])).stdout,
    `${cafe}  Café menu\n${other}  Elsewhere\n  [user] Print the menu\n`,
  );
});

scenario("search finds an archived thread, but no deleted one and no old title", async (world) => {
  const archived = await finished(world, "a walrus", "Narwhal one");
  const deleted = await finished(world, "another walrus in Łódź 登录", "Narwhal two");
  await world.t3(["stop"]);
  const found = async () => [await idsOf(world, "search", "walrus"), await idsOf(world, "search", "narwhal")];
  assert.deepEqual(await found(), [[deleted, archived], [deleted, archived]]);
  const indexed = () => world.exec("sqlite3", world.database, "SELECT count(*) FROM message_search('登 OR lodz')");
  assert.notEqual(indexed(), "0");
  await world.t3(["thread", "archive", archived]);
  await world.t3(["thread", "delete", deleted]);
  assert.equal(indexed(), "0");
  assert.deepEqual(await found(), [[archived], [archived]]);
  assert.equal((await world.t3(["thread", "search", "narwhal"])).stdout, `${archived}  Narwhal one (archived)\n`);
  assert.match((await world.t3(["thread", "search", "another"])).stderr, /No thread matches/);
  assert.doesNotMatch((await world.t3(["events"])).stdout, /another walrus/);
  await world.t3(["thread", "unarchive", archived]);
  await world.t3(["thread", "rename", archived, "Seal"]);
  assert.deepEqual(await found(), [[archived], []]);
});

scenario("export joins the pieces of a long thread, in both formats", async (world) => {
  const thread = new Thread(world, await finished(world, "@@shell printf '```\\n' @@say done", "Long"));
  const texts = Array.from({ length: 5 }, (_, number) => `${number}${"€".repeat(100_000)}`);
  for (const text of texts) {
    await world.t3(["thread", "send", thread.id, "-", "--wait"], { input: `@@say ${text}` });
  }
  assert.notEqual((await world.call("thread_export", { threadId: thread.id })).nextCursor, null);

  const exported = await world.json(["thread", "export", thread.id.slice(0, 8)]);
  assertHas(exported.thread, { threadId: thread.id, title: "Long" });
  assert.equal(exported.runs.length, 6);
  assert.deepEqual(exported.items.map((item) => item.position), [...Array(exported.thread.itemCount).keys()]);
  const replies = exported.items.filter((item) => item.type === "assistant_message").map((item) => item.text);
  assert.deepEqual(replies, ["done", ...texts]);

  await world.t3(["stop"]);
  const stored = await world.t3(["thread", "export", thread.id, "--format", "json"]);
  assert.deepEqual(JSON.parse(stored.stdout).items, exported.items);
  const { stdout } = await world.t3(["thread", "export", thread.id]);
  assert.deepEqual(stdout.match(/^# .*/gm), ["# Long"]);
  assert.ok(stdout.includes("\n````\n```\n````\n"));
  assert.ok(stdout.endsWith(texts.map((text) => `## User\n\n@@say ${text}\n\n## Assistant\n\n${text}\n\n`).join("")));
  assert.equal(world.runtime, null);
});

scenario("provider list says which agents can run, with no daemon", async (world) => {
  world.settings({ providerInstances: { lost: { driver: "codex", config: { binaryPath: world.path("nowhere") } } } });
  const providers = await world.json(["provider", "list"]);
  const statusOf = (id) => providers.find((provider) => provider.instanceId === id).status;
  const statuses = ["claudeAgent", "codex", "scripted", "lost"].map(statusOf);
  assert.deepEqual(statuses, ["warning", "warning", "ready", "error"]);
  const { stdout } = await world.t3(["provider", "list"]);
  assert.match(stdout, /^claudeAgent +warning +Claude.*\n +Installed, version \d.*, not signed in$/m);
  assert.match(stdout, /^lost +error +.*\n +Not installed\n.*nowhere/m);
  assert.equal(world.runtime, null);
});

async function draft(world, args, options) {
  const link = new URL((await world.json(["thread", "start", "--draft", ...args], options)).link);
  assertHas(link, { pathname: "/new", search: "" });
  return { origin: link.origin, fields: [...new URLSearchParams(link.hash.slice(1))] };
}

scenario("--draft prints a link with all that was given, and makes nothing", async (world) => {
  const message = "Fix a+b & c=d, 100% #1\nin the café 🙂";
  const model = ["--provider", "codex", "--model", "m", "--option", "effort=high", "--option", "fast=true"];
  const rest = ["--title", "A & B", "--runtime-mode", "auto", "--plan", "--worktree", "v1", "--branch", "fix/it"];
  assert.deepEqual(await draft(world, [".", "-", ...model, ...rest], { input: message }), {
    origin: "http://127.0.0.1:3773",
    fields: [
      ["project", world.repo],
      ["message", message],
      ["title", "A & B"],
      ["runtimeMode", "auto"],
      ["interactionMode", "plan"],
      ["provider", "codex"],
      ["model", "m"],
      ["option", "effort=high"],
      ["option", "fast=true"],
      ["worktree", "true"],
      ["baseRef", "v1"],
      ["branch", "fix/it"],
    ],
  });
  assert.equal(
    (await world.t3(["thread", "start", ".", "hi", "--draft", "--new-worktree"])).stdout,
    `http://127.0.0.1:3773/new#project=${encodeURIComponent(world.repo)}&message=hi&worktree=true\n`,
  );
  await assertRefused(world, ["thread", "start", ".", "hi", "--draft", "--wait"], /--draft.*--wait/);
  await assertRefused(world, ["thread", "start", ".", "hi", "--draft", "--runtime-mode", "wild"], /--runtime-mode/);
  assert.ok(!existsSync(world.base));
  await assertNothingMade(world);
});

scenario("--draft links to the running daemon, or to the port that it had last", async (world) => {
  const { id } = await world.json(["project", "add", "."]);
  await world.serve(["--host", "127.0.0.2", "--port", "0"]);
  const { origin, port } = world.runtime;
  const fields = [["project", id], ["message", "hi"]];
  assert.deepEqual(await draft(world, [id.slice(0, 8), "hi"]), { origin, fields });
  await world.t3(["stop"]);
  assert.deepEqual(await draft(world, [id, "hi"]), { origin: `http://127.0.0.1:${port}`, fields });
  assert.deepEqual(await idsOf(world, "list", "--all"), []);
  assert.equal(world.runtime, null);
});
