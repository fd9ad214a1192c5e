// `t3 schedule` and `t3 hook`, as people type them.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { Clock } from "./harness/clock.mjs";
import { fetchJson } from "./harness/http.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { scripted } from "./harness/threads.mjs";
import { idleThread, morning, serveAt, Task } from "./harness/unattended.mjs";

const add = (group, prompt, ...flags) => [group, "add", ".", prompt, ...scripted, ...flags];
const short = ({ scheduledTaskId }) => scheduledTaskId.slice(0, 6);
const inOslo = { env: { TZ: "Europe/Oslo" } };

function post(url, body, secret) {
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  return fetchJson(url, { method: "POST", body, headers: { "x-hub-signature-256": signature } });
}

scenario("times are read as people type them, in the zone of who types", async (world) => {
  await serveAt(world);
  for (const [flags, expected] of [
    [["--at", "9:30"], /^2031-01-06T08:30:00/],
    [["--at", "08:30", "--days", "mon-fri"], /^2031-01-07T07:30:00/],
    [["--at", "9:30", "--days", "sat,sun", "--tz", "Asia/Tokyo"], /^2031-01-11T00:30:00/],
    [["--cron", "15 10 * * wed"], /^2031-01-08T09:15:00/],
    [["--every", "30m"], /^2031-01-06T08:3/],
    [["--once", "2 days"], /^2031-01-08T08:0/],
    [["--once", "7:00"], /^2031-01-07T06:00:00/],
    [["--once", "2031-02-01T10:00:00-05:00"], /^2031-02-01T15:00:00/],
  ]) {
    assert.match((await world.json(add("schedule", "Hi.", ...flags), inOslo)).nextRunAt, expected);
  }
});

scenario("what is mistyped is refused before a daemon or a project is made", async (world) => {
  const secret = world.write("secret", "hush\n");
  for (const [group, flags, pattern] of [
    ["schedule", [], /--every, --at, --once or --cron/],
    ["schedule", ["--every", "1h", "--at", "9:00"], /Keep one/],
    ["schedule", ["--every", "30"], /"30"/],
    ["schedule", ["--every", "10s"], /minute/],
    ["schedule", ["--every", "1h", "--days", "mon"], /--days goes with --at/],
    ["schedule", ["--every", "1h", "--tz", "UTC"], /--tz goes with/],
    ["schedule", ["--at", "9:00", "--days", "mon-fry"], /fry/],
    ["schedule", ["--at", "9:00", "--tz", "Oslo"], /Oslo/],
    ["schedule", ["--once", "soon"], /"soon"/],
    ["schedule", ["--once", "2001-01-01T00:00:00Z"], /passed/],
    ["schedule", ["--cron", "* * * * funday"], /funday/],
    ["schedule", ["--every", "1h", "--thread", "abc"], /With --thread/],
    ["schedule", ["--every", "1h", "--continue", "--fresh"], /Keep one/],
    ["hook", ["--scheme", "github"], /--secret-file or --secret-env/],
    ["hook", ["--scheme", "gitlab", "--secret-file", secret], /gitlab/],
    ["hook", ["--secret-file", secret], /--scheme or --header/],
    ["hook", ["--scheme", "github", "--secret", "hush"], /^(?!.*hush).*other users/],
    ["hook", ["--scheme", "github", "--secret-env", "hush"], /^(?!.*hush).*not set/],
    ["hook", ["--scheme", "github", "--secret-file", "hush"], /^(?!.*hush).*cannot be read/],
    ["hook", ["--filter", "body.count > 3"], /PATH=VALUE/],
    ["hook", ["--filter", "action=opened"], /action/],
    ["hook", ["--coalesce-window", "1m"], /--coalesce-key/],
    ["hook", ["--max-age", "90s"], /whole minutes/],
  ]) {
    await assertRefused(world, add(group, "Hi.", ...flags), pattern);
  }
  assert.equal(world.runtime, null);
  await assertNothingMade(world);
});

scenario("add, resume and run start a daemon; the others work without one, and say that none runs", async (world) => {
  new Clock(world, morning);
  const adding = add("schedule", "-", "--every", "1h", "--key", "one");
  const added = await world.t3(adding, { input: "@@say Done.", cwd: world.folder("repo/below") });
  assert.match(added.stderr, /Registered project .*\/repo\.\nAdded task .*every 1h, next run at 2031/);
  assertHas(await world.t3(adding, { input: "@@say Done." }), { stdout: added.stdout });
  const id = added.stdout.slice(0, 6);

  await world.t3(["stop"]);
  assert.match((await world.t3(["schedule", "list"])).stderr, /No daemon is running/);
  assert.match((await world.t3(["schedule", "edit", id, "--title", "Patrol"])).stderr, /No daemon is running/);
  assert.match((await world.t3(["schedule", "pause", id])).stdout, /^Paused task .* \(Patrol\)/);
  assert.match((await world.t3(["schedule", "list", "."])).stdout, /^\w{8} +paused +never +Patrol \(every 1h\)\n$/);
  await assertRefused(world, ["schedule", "resume", id, "--no-start"], /No daemon/);
  await assertRefused(world, ["schedule", "run", "nothing"], /no scheduled task/);
  assert.equal(world.runtime, null);

  assertHas(await world.json(["schedule", "resume", id]), { enabled: true });
  assert.ok(world.runtime);
  await world.t3(["stop"]);
  assertHas(await world.t3(["schedule", "run", id, "--wait"]), { stdout: "Done.\n" });
  const task = new Task(world, { scheduledTaskId: added.stdout.trim() });
  await task.reaches("completed");
  await world.t3(["stop"]);
  assert.match((await world.t3(["schedule", "history", id])).stdout, /^2031\S+ +manual +completed +thread \w{8}\n$/);
  assertHas(await world.json(["schedule", "remove", id]), { scheduledTaskId: task.id, deleted: true });
  assert.deepEqual(await world.json(["schedule", "list"]), []);
  assert.equal((await world.json(["schedule", "history"])).length, 1);
});

scenario("an edit changes only what its flags name", async (world) => {
  await serveAt(world);
  const flags = ["--at", "9:00", "--days", "mon-fri", "--new-worktree", "--verify", "true", "--precheck", "false"];
  const made = await world.json(add("schedule", "Hi.", ...flags), inOslo);
  const edit = (...changes) => world.json(["schedule", "edit", short(made), ...changes], { env: { TZ: "Asia/Tokyo" } });
  const { schedule, verify, workspaceStrategy } = made;
  assertHas(await edit("--at", "7:15"), { schedule: { ...schedule, timeOfDay: "07:15" }, verify, workspaceStrategy });
  assertHas((await edit("--days", "daily")).schedule, { timeOfDay: "07:15", weekdays: [], timeZone: "Europe/Oslo" });
  assertHas((await edit("--cron", "0 6 * * *")).schedule, { timeZone: "Europe/Oslo" });
  assertHas((await edit("--tz", "UTC")).schedule, { expression: "0 6 * * *", timeZone: "UTC" });
  await assertRefused(world, ["schedule", "run", short(made)], /^Run skipped: The precheck/);

  assertHas(await edit("--max-tokens", "1000"), { maxTokens: 1000 });
  const bare = await edit("--no-precheck", "--no-verify", "--no-worktree", "--no-caps", "--prompt", "Bye.");
  assertHas(bare, { precheck: null, verify: null, maxTokens: undefined, prompt: "Bye.", title: "Hi." });
  assert.equal(bare.workspaceStrategy.type, "root");
  const thread = await idleThread(world);
  assertHas(await edit("--thread", thread.id.slice(0, 6), "--fresh"), { boundThreadId: thread.id, freshSession: true });
  assertHas(await edit("--new-thread"), { boundThreadId: null, threadMode: "new_thread" });
  await assertRefused(world, ["schedule", "edit", short(made)], /what to change/);
  await assertRefused(world, ["hook", "edit", short(made), "--no-filters"], /not a webhook task/);
});

scenario("a webhook task is made, tried, inspected, delivered again and given a new URL", async (world) => {
  const filters = ["body.action in opened, reopened", "body.ref^=refs/", "body.draft != true", "body.n"];
  const flags = ["--scheme", "github", "--secret-env", "SECRET", ...filters.flatMap((rule) => ["--filter", rule])];
  const added = await world.t3(add("hook", "@@say Got {{body.n}}{{query.x}}", ...flags), { env: { SECRET: "hush" } });
  const url = added.stdout.trim();
  const [task] = await world.json(["schedule", "list"]);
  const id = short(task);
  assert.deepEqual(task.schedule.filters.map(({ op, value }) => [op, value]), [
    ["in", ["opened", "reopened"]], ["startsWith", "refs/"], ["notEquals", "true"], ["exists", undefined],
  ]);
  assert.doesNotMatch((await world.t3(["schedule", "show", id])).stdout, /api\/hooks|hush/);
  assertHas(await world.json(["schedule", "show", id, "--url"]), { webhookUrl: url });

  const body = JSON.stringify({ action: "opened", ref: "refs/x", draft: false, n: "\x1b[2J7" });
  const tried = await world.t3(["hook", "test", id, world.write("event.json", body), "--header", "X-A: b"]);
  assert.match(tried.stdout, /^Outcome: +accepted\nPasses: +body.action in opened, reopened\n[^]*Missing: +query.x\n/);
  assert.match(tried.stdout, /Got <webhook-data-\w+>\\u001b\[2J7</);
  assert.match((await world.t3(["hook", "test", id, "-"], { input: "{}", exit: 1 })).stdout, /filtered\nFails:/);

  assert.equal((await post(url, body, "wrong")).status, 401);
  const { deliveryId } = (await post(url, body, "hush")).body;
  await new Task(world, task).reaches("completed");
  const listed = (await world.t3(["hook", "deliveries", id])).stdout;
  assert.match(listed, /^delivery:\w{8} .* accepted +completed in thread \w{8}\ndelivery:\w{8} .* rejected_signature/);
  const shown = (await world.t3(["hook", "deliveries", listed.split(" ")[0]])).stdout;
  assert.match(shown, /x-hub-signature-256: \[redacted\][^]*Body:\n[^]*Prompt:\n/);
  assert.ok(shown.includes(deliveryId) && !shown.includes("\x1b"));

  await world.t3(["stop"]);
  assertHas(await world.json(["hook", "redeliver", listed.split(" ")[0]]), { outcome: "accepted" });
  await new Task(world, task).reaches("completed", "completed");
  const rotated = (await world.t3(["hook", "rotate", id])).stdout.trim();
  assert.deepEqual([(await post(url, "{}", "hush")).status, (await post(rotated, "{}", "hush")).status], [404, 202]);
});

scenario("an edit of a webhook keeps its secret and its other rules, until a flag removes them", async (world) => {
  await world.serve();
  const signed = ["--header", "X-Hub-Signature-256", "--prefix", "sha256=", "--secret-file", "-"];
  const rules = ["--filter", "body.a=1", "--replay-key", "{{body.id}}", "--max-age", "2h"];
  const made = await world.json(add("hook", "Hi.", ...signed, ...rules), { input: "first\n" });
  const edit = async (...flags) => (await world.json(["hook", "edit", short(made), ...flags])).schedule;
  const status = async (secret) => (await post(made.webhookUrl, "{}", secret)).status;

  const dedupe = { replayKey: "{{body.id}}", coalesceKey: "{{body.pr}}", coalesceWindowSeconds: 300 };
  const coalescing = await edit("--coalesce-key", "{{body.pr}}", "--coalesce-window", "5m");
  assert.deepEqual(coalescing, { ...made.schedule, dedupe });
  assert.equal(await status("first"), 202);

  const terminal = onTerminal(world, ["hook", "edit", short(made), "--secret-file", "-"]);
  await terminal.sees("(not shown) > ");
  terminal.type("second\n");
  await terminal.exits(0);
  assert.doesNotMatch(terminal.child.stdout, /second/);
  assert.deepEqual([await status("first"), await status("second")], [401, 202]);

  const bare = await edit("--no-signature", "--no-filters", "--no-replay-key", "--no-coalesce-key", "--no-max-age");
  assert.deepEqual(bare, { type: "webhook", signature: null, filters: [], maxDeliveryAgeMinutes: null });
});

scenario("stored text cannot steer the terminal, or pass for another line", async (world) => {
  const hostile = "one\x1b]0;x\x07\nState: two\u202e";
  const made = await world.json(add("schedule", hostile, "--every", "1h", "--precheck", `echo '${hostile}'; false`));
  const printed = [await world.t3(["schedule", "run", short(made)], { exit: 1 })];
  for (const words of [["list"], ["show", short(made)], ["history"], ["remove", short(made)]]) {
    printed.push(await world.t3(["schedule", ...words]));
  }
  for (const { stdout, stderr } of printed) {
    assert.ok(!["\x1b", "\x07", "\nState: two"].some((part) => (stdout + stderr).includes(part)), stdout + stderr);
  }
});

scenario("a zone may be in any case, or have an old name whose file the machine lacks", async (world) => {
  const zones = world.folder("zones");
  for (const name of ["Asia/Tokyo", "Asia/Kolkata", "America/New_York"]) {
    cpSync(`/usr/share/zoneinfo/${name}`, `${zones}/${name}`, { dereference: true });
  }
  writeFileSync(`${zones}/tzdata.zi`, "L America/New_York US/Eastern\nL Asia/Tokyo Japan\n");
  cpSync(`${zones}/Asia/Tokyo`, `${zones}/Japan`);
  world.env.TZDIR = zones;
  await world.t3(["project", "add", "."]);
  const addIn = (zone) => world.json(add("schedule", "a", "--at", "9:00", "--tz", zone));
  const stored = { "asia/tokyo": "Asia/Tokyo", "Asia/Calcutta": "Asia/Kolkata", "us/eastern": "America/New_York" };
  for (const [given, timeZone] of Object.entries(stored)) {
    assertHas((await addIn(given)).schedule, { timeZone });
  }
  const { scheduledTaskId } = await addIn("Japan");
  await world.t3(["stop"]);
  rmSync(`${zones}/Japan`);
  await world.t3(["schedule", "pause", scheduledTaskId]);
  await world.t3(["schedule", "resume", scheduledTaskId]);
  assert.match((await world.json(["schedule", "show", scheduledTaskId])).nextRunAt, /T00:00:00/);
});
