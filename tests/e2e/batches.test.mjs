// `t3 batch`, `thread start --on` and budgets in dollars. Reading backlogs and the rules themselves are in tests/core.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { Batch, filesOn } from "./harness/batches.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { onTerminal, screenOf } from "./harness/terminal.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

const start = (...flags) => ["batch", "start", ".", "-", ...scripted, ...flags];
const states = (shown) => shown.items.map((item) => item.state);

scenario("a backlog that cannot be run is refused, and neither that nor a dry run makes anything", async (world) => {
  await world.serve();
  const refused = (input, pattern, ...flags) => assertRefused(world, start(...flags), pattern, { input });
  await refused("- one\ntwo\n", /^Line 2: /);
  await refused(Buffer.from("- caf\xe9", "latin1"), /^Line 1: this is not UTF-8/);
  await refused('{"message": "a", "after": ["b"]}', /^Line 1: it comes after "b"/);
  await refused("- [x] done", /Every item is ticked/);
  await refused("one", /--budget cannot be "1,5"/, "--budget", "1,5");
  await refused("one", /branch and a worktree of its own/, "--new-worktree", "--branch", "b");
  await refused("one", /nowhere/, "--worktree", "nowhere");
  await refused("one", /remote/, "--push");
  await refused("one", /add --push to --land/, "--land", "--place", "auto");
  await refused("one", /in one way/, "--issues", "bug");
  await refused("fix a\n- [x] done", /Every item is ticked.*left out: line 1/);
  await refused("one", /no preset "nope"/, "--dry-run", "--preset", "nope");
  await refused("one", /--attach "missing" is not a file/, "--dry-run", "--attach", "missing");
  await assertRefused(world, ["batch", "start", ".", "-", "--dry-run", "--provider", "nope"],
    /no provider "nope"/, { input: "one" });
  await assertRefused(world, ["thread", "start", ".", "x", "--on", "scripted,none"], /none/);
  await assertRefused(world, ["thread", "start", ".", "x", "--on", "scripted,scripted", "--land"], /batch pick --land/);
  await assertRefused(world, ["batch", "show"], /There is no batch/);

  const input = Buffer.from("\ufeff# Tonight\r\n- [ ] один\r\n  more\r\n- [x] done\r\n", "utf16le");
  const read = await world.json(start("--dry-run"), { input });
  assertHas(read, { batchId: null, title: "Tonight", added: 1, skipped: 1 });
  assertHas(read.items[0], { title: "один", message: "один\nmore", line: 2 });
  assert.deepEqual(await world.json(["batch", "list"]), []);
  await assertNothingMade(world);
});

scenario("items land in turn from the tip, go on past a question, and the end is posted", async (world) => {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(JSON.parse(Buffer.concat(await request.toArray())));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  world.settings({ notifications: [{ url: `http://127.0.0.1:${server.address().port}`, events: ["batch_ended"] }] });
  // The remote stays behind, so only the local branch has what has landed.
  world.exec("git", "clone", "--bare", world.repo, "origin.git");
  world.git(world.repo, "remote", "add", "origin", world.path("origin.git"));
  await world.serve();
  const items = [
    { key: "last", message: "@@shell cat asked first > last", after: ["first", "ask"] },
    { key: "ask", message: "@@ask Which? @@write asked a" },
    { key: "first", message: "@@write first f" },
    { key: "second", message: "@@shell cp first second", after: ["first"], verify: "test -s second" },
  ];
  const flags = ["--jobs", "1", "--land", "--key", "night"];
  const batch = await Batch.start(world, items, flags);
  const stalled = await batch.ends(2, { queued: 1, needs_you: 1, landed: 2 });
  assert.deepEqual(states(stalled), ["queued", "needs_you", "landed", "landed"]);
  assert.equal(stalled.items[3].commit, world.git(world.repo, "rev-parse", "main"));
  await until("the end is posted", () => posts.length > 0);
  assertHas(posts[0].data, { batchId: batch.id, counts: stalled.counts, costUsd: stalled.costUsd });
  assert.deepEqual(posts[0].data.needsYou.map((line) => line.threadId), [stalled.items[1].threadId]);

  const { id } = await new Thread(world, stalled.items[1].threadId).request("question");
  await world.t3(["answer", id, "This"]);
  await batch.ends(0, { landed: 4 });
  assert.match(world.read("repo/last"), /^a\s*f\s*$/);

  const again = await Batch.start(world, [{ message: "@@write new n" }, ...items], flags);
  assertHas(again.started, { batchId: batch.id, added: 1, known: 4, total: 5, warnings: undefined });
  await world.t3(["batch", "add", batch.id.slice(0, 6), "-"], { input: "- @@write new n\n- @@say nothing" });
  await batch.ends(0, { landed: 5, no_change: 1 });
  assert.deepEqual(filesOn(world, world.repo), ["README.md", "asked", "first", "last", "new", "second"]);
  server.close().closeAllConnections();
});

scenario("budgets stop an item and a batch, failures pause it, and a retry goes on", async (world) => {
  await world.serve();
  // Each costs $1, and the second $3.
  const costly = [1, 3, 1, 1].map((dollars) => ({ message: `@@usage ${dollars * 1e6} 0 @@write f x` }));
  const batch = await Batch.start(world, costly, ["--jobs", "1", "--budget", "4.5", "--each", "2"]);
  const spent = await batch.ends(1, { ready: 2, failed: 1, queued: 1 });
  assertHas(spent, { costUsd: 5, reason: "Its budget of $4.5 is spent." });
  assert.match(spent.items[1].reason, /passed its budget of \$2/);
  assert.match((await world.t3(["batch", "show"])).stderr, /batch resume \w+ --budget 9/);
  assert.match((await world.t3(["report"])).stdout,
    /Halted batches\n.* 1 item left: Its budget of \$4.5 is spent.\n +t3 batch resume \w+ --budget 9\n/);
  await batch.run("resume", "--budget", "20");
  await batch.ends(1, { ready: 3, failed: 1 });
  assert.equal((await batch.run("retry", "--each", "4")).retried, 1);
  assertHas((await batch.ends(0, { ready: 4 })).items[1], { costUsd: 6, attempts: 2 });
  assert.deepEqual(await new Thread(world, spent.items[1].threadId).inbox(), []);

  const broken = await Batch.start(world, "@@error\n".repeat(7), ["--jobs", "1"]);
  const paused = await broken.ends(2, { failed: 5, queued: 2 });
  assert.equal(paused.state, "paused");
  assert.match(paused.reason, /^5 items in a row failed in the same way\..*Scripted error/);
  assertHas((await world.json(["report"])).halted[0],
    { unstarted: 2, reason: paused.reason, command: ["batch", "retry", broken.id.slice(0, 8)] });
  assert.match((await world.t3(["ls", "--batch", "last", "--state", "queued"])).stderr,
    /2 items with no thread.*batch show/);
  await world.t3(["thread", "delete", spent.items[0].threadId, "--yes"]);
  assert.equal((await world.json(["report", "--batch", batch.id])).costUsd, (await batch.show()).costUsd);

  // Every list of the report has entries, on 80 by 24.
  const mixed = await Batch.start(world, "@@ask Which?\n".repeat(3) + "@@write new x", ["--land"]);
  await mixed.ends(2, { needs_you: 3, landed: 1 });
  const report = await screenOf(world, ["report"]);
  assert.match(report, /Halted[^]*Needs you[^]*Ready[^]*Landed[^]*Failed \(\d more: t3 ls [^]*Costliest/);
  const table = await screenOf(world, ["batch", "show", broken.id]);
  assert.match(table, /\n {4}.*Scripted error/);
  assert.ok(report.split("\n").length <= 24 && !/^[^`].{80}/m.test(report + table), report + table);
});

scenario("starting again takes edits and ticks, and says what it cannot change", async (world) => {
  await world.serve();
  const flags = ["--jobs", "1", "--key", "again", "--no-worktree"];
  const follower = { key: "b", message: "@@write b old", after: ["a"] };
  const batch = await Batch.start(world, [{ key: "a", message: "@@error" }, follower], flags);
  const { items } = await batch.ends(1, { failed: 1, queued: 1 });
  await world.t3(["thread", "archive", items[0].threadId]);
  assert.match((await world.t3(["batch", "show"])).stderr, /batch retry \w+ a` starts again/);

  const ticks = await Batch.start(world, "- @@ask Which?\n- @@say two\n- @@say 3",
    ["--jobs", "1", "--budget", "1", "--each", "1"]);
  await ticks.ends(2, { needs_you: 1, queued: 2 });
  const ticked = await world.json(["batch", "add", "last", "-"], { input: "- [x] @@ask Which?\n- [x] @@say two" });
  assertHas(ticked, { added: 0, closed: 1, skipped: 2 });
  assert.match(ticked.warnings[0], /^Line 1: the item is ticked, but has started/);
  assert.match((await ticks.run("resume", "--each", "0.5")).warnings[0], /does not reach 1 item/);
  await ticks.ends(2, { needs_you: 1, closed: 1, no_change: 1 });
  assert.doesNotMatch((await world.t3(["batch", "stop", "last"])).stderr, /batch resume/);

  const edited = [{ key: "a", message: "@@say a" }, { ...follower, message: "@@write b new" }];
  const again = await Batch.start(world, edited, flags);
  assertHas(again.started, { added: 0, updated: 2 });
  assert.equal((await world.json(["batch", "retry", "last", items[0].threadId.slice(0, 8)])).batchId, batch.id);
  await batch.ends(0, { no_change: 1, ready: 1 });
  assert.equal(world.read("repo/b"), "new\n");
  assert.match((await world.t3(["batch", "show"])).stderr, /^`t3 thread commit THREAD`[^\n]*\n$/);

  // An item with a deadline does not start just to wait for a place.
  world.settings({ limits: { workingAgents: 1 } });
  const hold = gate(world);
  const timed = await Batch.start(world, `${hold.directive}\n@@say two`, ["--deadline", "1h", "--no-worktree"]);
  const waiting = await timed.until("the second is held back", ({ reason }) => reason);
  assert.deepEqual([waiting.unstarted, waiting.items[1].threadId], [1, null]);
  await hold.reached();
  await world.killDaemon();
  assert.match((await world.t3(["batch", "show"])).stderr, /No daemon is running.*t3 restart/);
  await world.serve();
  hold.open();
  await timed.ends(0, { no_change: 2 });
});

scenario("a budget in dollars needs a cost or a price, on threads, tasks and automations too", async (world) => {
  const providerInstances = { plain: { driver: "acp", config: { command: [world.binary, "agent"] } } };
  world.settings({ providerInstances });
  await world.serve();
  await world.call("t3_project_create", { workspaceRoot: world.repo });
  const plain = ["--provider", "plain", "--budget", "1"];
  const offer = /plain reports no cost.*--max-tokens.*prices/;
  await assertRefused(world, ["batch", "start", ".", "-", ...plain], offer, { input: "one" });
  await assertRefused(world, ["thread", "start", ".", "one", ...plain], offer);
  await assertRefused(world, ["schedule", "add", ".", "one", "--every", "1h", ...plain], offer);
  const delegate = (more) => mcp("delegate_task", { task: "@@usage 2000000 0", mode: "wait", ...more });
  const target = { providerInstanceId: "plain" };
  const parent = await Thread.start(world, delegate({ target }), [...scripted, "--budget", "9"]);
  assert.match((await parent.wait()).reply, offer);
  assert.match(await parent.ask(delegate({ maxCostUsd: 1 })), /budget_exceeded/);

  const capped = await Thread.start(world, "@@usage 2000000 0", [...scripted, "--budget", "$1.50"]);
  assert.match(JSON.stringify(await capped.wait(1)), /passed its budget of \$1\.5/);
  const hourly = ["--every", "1h", ...scripted, "--budget", "1"];
  const task = await world.json(["schedule", "add", ".", "@@usage 2000000 0", ...hourly]);
  assert.equal(task.maxCostUsd, 1);
  const run = await world.json(["schedule", "run", task.scheduledTaskId, "--wait"], { exit: 1 });
  assert.match(JSON.stringify(run), /budget_exceeded/);

  world.settings({ providerInstances, prices: { plain: { input: 1, output: 10 } } });
  await world.json(["schedule", "add", ".", "one", "--every", "1h", ...plain]);
});

scenario("a person's thread goes first, a limit holds new items back, and a stop ends the rest", async (world) => {
  world.settings({ limits: { workingAgents: 1 } });
  await world.serve();
  const [first, second] = [gate(world, "first"), gate(world, "second")];
  const batch = await Batch.start(world, `${first.directive}\n${second.directive}\n@@say 3\n`, ["--jobs", "2"]);
  const waiter = onTerminal(world, ["batch", "wait"]);
  await until("an item is at work", () => world.read("first.reached") || world.read("second.reached"));
  await batch.until("the other waits for a place", ({ counts, items }) => items[1].threadId && counts.queued === 2);
  await waiter.sees("2 queued, 1 working");
  const own = await Thread.start(world, "@@say mine");
  await batch.run("pause");
  const [running, waiting] = world.read("first.reached") ? [first, second] : [second, first];
  running.open();
  // Behind the second item it would wait for ever.
  assert.equal((await own.wait()).reply, "mine");
  await waiting.reached();
  assertHas(await batch.run("stop"), { state: "stopped" });
  await waiter.exits(1);
  await batch.ends(1, { no_change: 1, failed: 1, closed: 1 });
  waiting.open();
  await batch.run("retry");
  await batch.ends(0, { no_change: 3 });

  const limited = await Batch.start(world, "@@limit 3600\n@@say next", ["--jobs", "1"]);
  const held = await limited.until("the limit is known", ({ reason }) => reason);
  assertHas(held, { reason: "scripted is at its usage limit.", outcome: null });
  assert.deepEqual([held.items[0].state, held.items[1].threadId], ["limited", null]);
  await world.t3(["batch", "wait", limited.id, "--timeout", "10ms"], { exit: 3 });
  world.settings({ providerInstances: { spare: { driver: "scripted" } }, limitFallbacks: [{ instanceId: "spare" }] });
  await limited.run("resume");
  const moved = await limited.until("the next item is done", ({ counts }) => counts.no_change === 1);
  assert.equal(moved.items[1].providerInstanceId, "spare");
});

scenario("picking an alternative lands it, and the others' work is saved with no worktree or branch", async (world) => {
  await world.serve();
  const message = "@@shell basename $PWD > made && git add made && git commit -qm Made && echo more > extra";
  const on = "scripted,scripted,scripted/default";
  const flags = ["--on", on, "--runtime-mode", "full-access", "--verify", "test -e made"];
  const batch = new Batch(world, (await world.json(["thread", "start", ".", message, ...flags])).batchId);
  const { items } = await batch.ends(0, { ready: 3 });
  assert.deepEqual(items.map((item) => item.key), ["scripted", "scripted-2", "scripted/default"]);
  const table = (await world.t3(["batch", "show"])).stdout;
  assert.match(table, /scripted-2 +\w+ +ready +passed +\+2 -0 +\S*\$0\.0\d+ +\d+s/);
  assert.deepEqual(await world.json(["land", "--all"]), []);

  await world.t3(["batch", "pick", "scripted-2", "--land"]);
  assert.deepEqual(states(await batch.ends(0)), ["closed", "landed", "closed"]);
  assert.equal(world.git(world.repo, "branch", "--format=%(refname:short)"), "main");
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 1);
  await assertRefused(world, ["batch", "pick", items[0].threadId], /scripted-2 was picked already/);
  const { path } = await world.json(["worktree", "restore", items[0].threadId]);
  assert.equal(world.git(path, "log", "-1", "--format=%s"), "Made");
  assert.equal(world.git(path, "status", "--short"), "?? extra");

  world.settings({ presets: { bad: { prompt: "@@write bad x", check: "false", mode: "full-access" } } });
  const { batchId } = await world.json(["thread", "start", ".", "--preset", "bad", "--on", "scripted,scripted"]);
  const failing = new Batch(world, batchId);
  const failed = await failing.ends(1, { failed: 2 });
  assert.equal((await new Thread(world, failed.items[0].threadId).said("user"))[0], "@@write bad x");
  await assertRefused(world, ["batch", "pick", "scripted", "--land"], /--force/);
  assert.match((await world.t3(["batch", "pick", "scripted"])).stderr, /It has failed[^]*t3 land \w+ --force/);
  await failing.ends(1, { failed: 1, closed: 1 });
  await world.t3(["config", "set", "defaultVerify", "true"]);
  await world.t3(["batch", "pick", failed.items[0].threadId, "--land", "--force"]);
  await failing.ends(0, { landed: 1, closed: 1 });
});

scenario("an agent's batch has no more rights than it, and it cannot change a person's", async (world) => {
  await world.serve();
  const owners = await Batch.start(world, "@@say one", ["--land"]);
  const agent = await Thread.start(world, mcp("batch_add", { batchId: owners.id, backlog: "two" }));
  assert.match((await agent.wait()).reply, /only the batches that you started/);
  await agent.ask(mcp("batch_start", { backlog: "@@write own x", land: true }));
  const [own] = await world.json(["batch", "list"]);
  const { items } = await new Batch(world, own.batchId).ends(2, { needs_you: 1 });
  assert.equal(items[0].reason, "needs approval");
  assert.deepEqual(filesOn(world, world.repo), ["README.md"]);
});
