// `t3 ls` and `t3 report`, naming threads, acting on several, and the help.

import assert from "node:assert/strict";
import { Clock, HOUR } from "./harness/clock.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { onTerminal, screenOf } from "./harness/terminal.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

async function started(world, title, message, flags = [], exit = 0) {
  const args = ["thread", "start", ".", message, "--title", title, ...scripted, "--wait", ...flags];
  return (await world.json(args, { exit })).threadId;
}

const titles = async (world, ...args) => (await world.json(args)).map(({ title }) => title);
/** A directive that calls a tool. Directives in its arguments are for the thread that they go to. */
const tool = (name, args) => `@@mcp t3-code ${name} ${JSON.stringify(args).replaceAll("@", "\\u0040")}`;

scenario("ls and the report show where things stand, and count each cost once", async (world) => {
  const clock = new Clock(world, "2030-05-01T10:00:00Z");
  world.env.TZ = "UTC";
  const old = await started(world, "Old", "@@usage 5000000 0");
  const resumed = await started(world, "Resumed", "@@usage 7000000 0");
  const asking = await started(world, "Asking", "@@ask Which one?", [], 2);
  clock.advance(20 * HOUR);
  await world.t3(["thread", "settle", old]);
  await new Thread(world, resumed).ask("@@usage 1000000 0");
  const task = tool("delegate_task", { task: "@@usage 3000000 0", mode: "wait" });
  await started(world, "Parent", `@@usage 1000000 0 ${task}`, ["--label", "ticket=ENG-1", "--label", "team=a"]);
  const wide = "修复登录页面".repeat(8);
  await started(world, wide, "@@usage 0 0 @@write a.txt a",
    ["--new-worktree", "--verify", "true", "--label", "ticket=ENG-2"]);
  const landed = await started(world, "Landed", "@@usage 0 0 @@write b.txt b", ["--land"]);
  await started(world, "Broken \x1b[2J", "@@usage 0 0 @@error 503", [], 1);

  const report = await world.json(["report", "--since", "18:00"]);
  const none = { queued: 0, working: 0, checking: 0, limited: 0, landing: 0, closed: 0 };
  assert.deepEqual(report.counts, { ...none, needs_you: 1, failed: 1, ready: 1, no_change: 2, landed: 1 });
  const perMillion = (await world.call("thread_status", { threadId: old })).usage.costUsd / 5;
  assertHas(report, { since: "2030-05-01T18:00:00.000Z", costUsd: 5 * perMillion, costIsEstimate: false });
  assert.deepEqual(report.costly.map(({ title, costUsd }) => [title, costUsd / perMillion]),
    [["Parent", 4], ["Resumed", 1]]);
  assertHas(await world.json(["report"]), { total: 7, costUsd: 17 * perMillion });
  assertHas(await world.json(["report", "--label", "ticket"]), { total: 2, since: null });
  assertHas(report.landed[0], { threadId: landed });
  const { stdout } = await world.t3(["report"]);
  assert.match(stdout, /Needs you\n.*Asking +has a question: Which one\?\n +t3 answer /);
  assert.match(stdout, /Landed +on main as \w{10}\n\nFailed\n.*Broken \\u001b.*503/);
  assert.ok(stdout.split("\n").length <= 24, stdout);

  assert.deepEqual(await titles(world, "ls", "--state", "needs_you,landed", "--state", "closed"),
    ["Landed", "Asking", "Old"]);
  assert.deepEqual((await titles(world, "ls", "--since", "2h")).slice(3), ["Parent", "Asking", "Resumed"]);
  assert.deepEqual(await titles(world, "ls", "--label", "ticket"), [wide, "Parent"]);
  assert.deepEqual(await titles(world, "thread", "list", "--label", "ticket=ENG-1", "--label", "team=a"), ["Parent"]);
  assert.deepEqual(await titles(world, "ls", "--label", "ticket=ENG-2", "--label", "team"), []);
  assert.equal((await world.json(["ls"], { cwd: world.home })).length, 7);
  assert.match((await world.t3(["ls"])).stdout,
    new RegExp(`^\\w{8} +ready +scripted +\\+1 -0 +passed .* ${wide}$`, "m"));
  assert.match((await world.t3(["thread", "list"])).stdout, new RegExp(`^${old} {2}closed {7}Old\n`, "m"));
  for (const [args, pattern] of [
    [["ls", "--state", "done"], /one of: queued/],
    [["ls", "--since", "25:00"], /--since cannot be/],
    [["report", "--since", "2031-01-01"], /in the past/],
    [["ls", "--batch", "none"], /batch/],
    [["thread", "start", ".", "hi", "--label", "ticket"], /key=value/],
    [["thread", "start", ".", "hi", "--label", "a=1", "--label", "a=2"], /twice/],
    [["thread", "start", ".", "hi", "--label", "a=1\n2"], /on one line/],
  ]) {
    await assertRefused(world, args, pattern);
  }

  world.env.COLUMNS = "60";
  const lines = (await screenOf(world, ["ls"])).trimEnd().split("\n");
  const widthOf = (line) => line.length + (line.match(/\p{Script=Han}/gu)?.length ?? 0);
  assert.ok(lines.every((line) => widthOf(line) <= 60), lines.join("\n"));
  assert.match(lines.join("\n"), /修复登录.*…$/m);
  assert.equal(lines.at(-1), "See what needs you: t3 inbox");

  const [request, ...results] = await world.json(["inbox"]);
  assert.match((await world.t3(["seen", request.id], { exit: 1 })).stderr, /waits for a decision/);
  assert.equal((await world.json(["seen", "--all"])).length, results.length);
  assert.deepEqual(await titles(world, "inbox"), ["Asking"]);

  const watching = onTerminal(world, ["ls", "--watch", "--state", "needs_you"]);
  await watching.sees("Asking");
  await world.t3(report.needsYou[0].command);
  await new Thread(world, asking).wait();
  await watching.sees("No thread matches.");
  watching.type("\x03");
  await watching.child.done;
});

scenario("a thread is named by last, a dot, its branch or its title, and several by a filter", async (world) => {
  const login = await started(world, "Fix the login page", "@@write sub/a.txt a",
    ["--new-worktree", "--branch", "cache"]);
  const logout = await started(world, "Fix logout, clear the cache", "@@say b");
  const copy = await started(world, `List ${login}`, "@@say c");
  const named = async (name, options) => (await world.json(["thread", "show", name], options)).thread.threadId;
  const path = (await world.t3(["thread", "path", "LOGIN fix"])).stdout.trim();
  assert.equal(await named(".", { cwd: `${path}/sub` }), login);
  assert.deepEqual([await named("last"), await named("cache"), await named("clear cache")], [copy, login, logout]);
  assert.equal((await world.call("thread_status", { threadId: "logout" })).threadId, logout);
  assert.deepEqual(await world.json(["land", "list"]), []);
  const { pairUrl } = await world.json(["open", "logout", "--no-browser"]);
  assert.ok(decodeURIComponent(pairUrl).endsWith(`next=/app/thread/${logout}`));
  for (const [args, pattern] of [
    [["show", "fix log"], /fits several threads.*Fix logout.*Fix the login/],
    [["show", "."], /in no thread's worktree/],
    [["show", '" OR *'], /no thread/],
    [["delete", "logout", "--yes"], new RegExp(`no title words.*${logout.slice(0, 8)}`)],
    [["archive", "last", "logout"], /no title words/],
    [["archive", "last", "nothing"], /no thread "nothing"/],
    [["archive", "last", "--state", "ready"], /Keep one/],
    [["stop", "--all"], /--state/],
    [["delete", "--state", "no_change"], /fits 2 threads.*--yes/],
  ]) {
    await assertRefused(world, ["thread", ...args], pattern);
  }
  assert.equal((await world.json(["ls"])).length, 3);
  assert.match(await screenOf(world, ["thread", "stop", "logout"]), /idle agent|Nothing was running/);

  world.write("script", (await world.t3(["completions", "bash"])).stdout);
  world.write("bin/t3", `#!/bin/sh\nexec '${world.binary}' "$@"\n`, 0o755);
  const complete = 'source ~/script; COMP_WORDS=(t3 land ca); COMP_CWORD=2; _t3; echo "${COMPREPLY[@]}"';
  assert.match((await world.spawn(["bash", "-c", complete]).done).stdout, /^(ca\w{6} )*cache cancel\n$/);
  const offered = (await world.t3(["completions", "threads"])).stdout;
  assert.match(offered, /^logout\tFix logout/m);
  assert.doesNotMatch(offered, /^(fix|the)\t/m);

  const hold = gate(world);
  const busy = await Thread.start(world, hold.directive);
  await hold.reached();
  const statuses = async (args, exit) =>
    (await world.json(["thread", ...args], { exit })).map(({ status, error }) => status ?? error.code);
  assert.deepEqual(await statuses(["wait", "cache", busy.id, "--timeout", "1s"], 3), ["completed", "running"]);
  assert.deepEqual(await statuses(["settle", busy.id, logout, logout], 1), ["invalid_request", "completed"]);
  assert.deepEqual(await statuses(["stop", "--state", "working"], 0), ["interrupted"]);
  assert.deepEqual(await statuses(["wait", "--state", "failed,ready"], 1), ["interrupted", "completed"]);
  assert.deepEqual(await titles(world, "thread", "archive", "--state", "closed"), ["Fix logout, clear the cache"]);
  await world.t3(["thread", "unarchive", "logout"]);
  assert.deepEqual(await world.json(["thread", "delete", "--state", "ready", "--yes"]),
    [{ threadId: login, deleted: true }]);
  await assertRefused(world, ["thread", "show", login], /no thread/);
});

scenario("an agent names and counts only threads within its reach, and a tree has launched ones", async (world) => {
  const sandboxed = await Thread.start(world, "@@say hi", ["--provider", "scripted", "--title", "Mine"]);
  await sandboxed.wait();
  const launch = (title, message) => tool("t3_thread_launch", { title, message });
  const flags = [...scripted, "--new-worktree", "--branch", "merger", "--title", "Hidden plans", "--wait"];
  const other = world.repository("other");
  const { threadId } = await world.json(["thread", "start", other, launch("Child", "@@say hi"), ...flags]);
  await world.t3(["thread", "send", "Child", launch("Grandchild", "@@say hi"), "--wait"]);
  assert.match((await world.t3(["thread", "tree", threadId])).stdout,
    /\n└─ \w{8} {2}Child {2}\(launched.*\n {3}└─ \w{8} {2}Grandchild /);

  const tools = [
    ...["last", "plans", "merger"].map((name) => tool("t3_thread_read", { threadId: name, limit: 1 })),
    tool("thread_find", {}),
    tool("report", {}),
  ];
  const replies = [];
  for (const directive of tools) {
    replies.push(await sandboxed.ask(directive));
  }
  assert.doesNotMatch(replies.join(""), /Hidden|[Cc]hild"/);
  [/"title":"Mine"/, /no thread/, /no thread/, /"title":"Mine"/, /"total":1\b/]
    .forEach((pattern, at) => assert.match(replies[at], pattern));
});

scenario("the report counts a batch's items that have not started", async (world) => {
  const hold = gate(world);
  await started(world, "Apart", "@@say hi");
  const backlog = world.write("backlog.md", `- ${hold.directive}\n- @@say two\n- @@say three\n`);
  await world.t3(["batch", "start", ".", backlog, "--jobs", "1", "--label", "sprint=12", ...scripted]);
  await hold.reached();
  const counts = async (...flags) => (await world.json(["report", ...flags])).counts;
  assertHas(await counts(), { working: 1, queued: 2, no_change: 1 });
  assertHas(await counts("--batch", "last"), { working: 1, queued: 2, no_change: 0 });
  assertHas(await counts("--label", "sprint=12"), { working: 1, queued: 2 });
  assertHas(await counts("--label", "sprint=13"), { working: 0, queued: 0 });
  assert.equal((await world.json(["ls", "--batch", "last"])).length, 1);
  await world.t3(["batch", "stop", "last"]);
  assertHas(await counts(), { queued: 0, closed: 2 });
});

// With T3_THREADS, such as 10000, it prints its times.
scenario("long lists are paged with no thread lost, and a damaged one hides no other", async (world) => {
  const count = Number(process.env.T3_THREADS ?? 1200);
  const id = await started(world, "Seed", "@@usage 1000000 0", ["--label", "a=b"]);
  const { costUsd } = await world.json(["report"]);
  await world.t3(["stop"]);
  world.exec("python3", "-c", `
import sqlite3, sys, uuid
db = sqlite3.connect(sys.argv[1])
row = db.execute("SELECT * FROM threads").fetchone()
for number in range(${count}):
    id = str(uuid.uuid4())
    copy = [None] + [cell.replace("${id}", id) if isinstance(cell, str) else cell for cell in row[1:]]
    db.execute("INSERT INTO threads VALUES (%s)" % ",".join("?" * len(row)), copy)
db.execute("UPDATE threads SET record = '{' WHERE number = 2")
db.commit()`, world.database);
  await world.serve();
  const began = performance.now();
  const listed = await world.json(["ls", "--label", "a=b", "--since", "1h", "--state", "no_change"]);
  assert.equal(new Set(listed.map(({ threadId }) => threadId)).size, count);
  assert.equal(listed.length, count);
  const between = performance.now();
  assertHas(await world.json(["report"]), { total: count, costUsd: count * costUsd });
  if (process.env.T3_THREADS) {
    console.log(`ls: ${Math.round(between - began)} ms, report: ${Math.round(performance.now() - between)} ms`);
  }
});

scenario("the help has every command, and its examples use flags that exist", async (world) => {
  const help = async (...words) => (await world.t3([...words, "--help"])).stdout;
  const overview = await help();
  assert.match(overview, /Every day:\n {2}thread start .*\n {4}\$ t3 thread start .*\n {2}ls /);
  const manual = (await world.t3(["manual"])).stdout.split("\n## t3 ").slice(1);
  const names = manual.map((section) => section.split("\n")[0]);
  const short = await screenOf(world, ["--help"]);
  assert.ok(short.split("\n").length < 100 && !/^ {2}[a-z].{78,}/m.test(short), short);
  for (const name of names) {
    const [first, second = ""] = name.split(" ");
    assert.ok(overview.includes(`\n  ${name}  `), name);
    assert.match(short, new RegExp(`^ {2}${first} (.|\n {6})*\\b${second}`, "m"));
  }
  for (const group of new Set(names.filter((name) => name.includes(" ")).map((name) => name.split(" ")[0]))) {
    const examples = (await help(group)).split("\nExamples:\n")[1]?.trim().split(/\n */);
    assert.ok(examples, `${group} has no example.`);
    for (const example of examples) {
      const section = manual[names.findLastIndex((name) => `${example} `.startsWith(`t3 ${name} `))];
      (example.match(/--[a-z-]+/g) ?? []).forEach((flag) => assert.ok(section.includes(`\`${flag}`), example));
    }
  }
  assert.match(await help("land"), /--push[^]*land list[^]*land cancel[^]*land undo/);

  await world.t3(["schedule", "add", ".", "Timed", "--every", "1h", ...scripted]);
  await world.t3(["hook", "add", ".", "Hooked", ...scripted]);
  assert.deepEqual(await titles(world, "hook", "list"), ["Hooked"]);
  assert.match(await screenOf(world, ["schedule", "list"]),
    /^ID +NEXT RUN +TITLE +WHEN\n[^]*\d{4}-\d\d-\d\d \d\d:\d\d +Timed/);
});
