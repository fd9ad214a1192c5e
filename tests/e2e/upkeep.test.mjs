// Backups, retention, logs, doctor and triage.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { DAY } from "./harness/clock.mjs";
import { bearer, Doors, newToken } from "./harness/doors.mjs";
import { asGitHub, deliver, Hook } from "./harness/hooks.mjs";
import { until } from "./harness/processes.mjs";
import { assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { counted, scripted, Thread } from "./harness/threads.mjs";
import { idleThread, serveAt, untilEqual } from "./harness/unattended.mjs";

const secret = "dummy-signing-secret";
const findings = ({ checks }, name) =>
  checks.filter(({ check }) => check === name).map(({ status, message }) => `${status}: ${message}`);

function damage(file) {
  const bytes = fs.readFileSync(file);
  fs.writeFileSync(file, bytes.fill(0xff, 3 * 4096, 9 * 4096));
}

scenario(
  "a backup made in mid-stream restores threads, files and secrets, and what it replaces is kept",
  async (world) => {
    world.settings({ branchNamePrefix: "kept" });
    const before = await Thread.start(world, "@@say Before.", [
      ...scripted,
      "--attach",
      world.write("note.txt", "A note"),
    ]);
    await before.wait();
    const hook = await Hook.make(world, "Hi.", { signature: { scheme: "github", secret } });
    const busy = await Thread.start(world, "@@stream 2000 1");
    await busy.untilSaid("10 ");
    const file = world.path("t3d.backup");
    await world.t3(["backup", file]);
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    assert.equal((await busy.wait()).reply, counted(2000));
    await assertRefused(world, ["backup", file], /exists.*--force/);
    await assertRefused(world, ["backup", world.database, "--force"], /elsewhere/);
    await assertRefused(world, ["restore", file], /t3 stop/);
    const after = await idleThread(world);
    await world.t3(["stop"]);

    const broken = world.write("broken", fs.readFileSync(file));
    damage(broken);
    await assertRefused(world, ["restore", broken], /damaged|malformed/);
    await assertRefused(world, ["restore", world.path("note.txt")], /not made by t3d/);
    await after.show();
    const { previous } = await world.json(["restore", file]);
    assert.equal(
      world.exec("sqlite3", `${previous}/statev2.sqlite`, `SELECT count(*) FROM threads WHERE id = '${after.id}'`),
      "1",
    );
    await world.serve();
    await assertRefused(world, ["thread", "show", after.id], /no thread/i);
    assert.equal(await before.ask("@@seen Before."), "SEEN");
    assert.equal(await hook.outcome(...(await asGitHub("push", {}, secret))), "accepted");
    assert.match(world.exec("grep", "-r", "A note", `${world.base}/userdata/attachments`), /note.txt/);
    assert.match(world.read(".t3d/userdata/settings.json"), /kept/);
    await busy.wait();
  },
);

scenario("a restore brings back no access that was given up", async (world) => {
  world.settings({ guestSharingEnabled: true });
  const doors = await Doors.serve(world);
  const threadId = (await idleThread(world)).id;
  const [kept, revoked] = [await newToken(world), await world.call("auth_session_issue")];
  const guestToken = (await world.call("thread_share", { threadId })).url.split("#")[1];
  const asGuest = () =>
    doors.send("POST /api/guest/read", { ...bearer(guestToken), "t3-guest-browser": "one and the same browser" }, {});
  assert.equal((await asGuest()).status, 200);
  const [rotated, deleted] = [await Hook.make(world, "Hi."), await Hook.make(world, "Hi.")];
  const links = ".t3d/userdata/secrets/links.json";
  const link = { environmentId: "e", label: "e", urls: ["http://127.0.0.1:9"], token: "t", access: "auto" };
  world.write(links, JSON.stringify([{ ...link, expiresAt: "2100-01-01T00:00:00.000Z" }]));
  const file = world.path("t3d.backup");
  await world.t3(["backup", file]);

  const oldUrl = rotated.url;
  await world.call("auth_session_revoke", { id: revoked.sessionId });
  await world.call("thread_unshare", { threadId });
  const { webhookUrl } = await world.call("hook_rotate", { scheduledTaskId: rotated.id });
  await world.call("delete_scheduled_task", { scheduledTaskId: deleted.id });
  await world.t3(["stop"]);
  world.write(links, "[]");
  const restore = async () => {
    const { stderr } = await world.t3(["restore", file]);
    await world.serve();
    const tokens = [kept, revoked.token].map((token) => doors.send("GET /api/projects", bearer(token)));
    const hooks = [webhookUrl, oldUrl, deleted.url].map((url) => deliver(url, {}));
    const opens = (await Promise.all([...tokens, asGuest(), ...hooks])).map(({ status }) => status < 300);
    await world.t3(["stop"]);
    return { stderr, opens };
  };
  for (const time of ["first", "second"]) {
    const { stderr, opens } = await restore();
    assert.deepEqual(opens, [true, false, false, true, false, false], time);
    assert.match(stderr, /left out.*: 1\..*\n.*is paused/);
    assert.equal(world.read(links), "[]");
  }

  // With the data gone, nothing tells what was revoked.
  fs.rmSync(`${world.base}/userdata`, { recursive: true });
  assert.deepEqual((await restore()).opens, Array(6).fill(false));
});

scenario("a damaged store makes no backup, and a restore keeps even what is left of it", async (world) => {
  await idleThread(world);
  await world.t3(["stop"]);
  const [good, bad] = [world.path("good"), world.path("bad")];
  await world.t3(["backup", good]);
  await assertRefused(world, ["backup", world.path("no/folder")], /no folder/);
  await assertRefused(world, ["restore", world.database], /bare database/);
  damage(world.database);
  await assertRefused(world, ["backup", bad], /damaged|malformed/);
  assert.ok(!fs.existsSync(bad));
  fs.renameSync(world.database, `${world.database}.bad`);
  const { previous } = await world.json(["restore", good]);
  assert.ok(fs.existsSync(`${previous}/statev2.sqlite.bad`));
});

scenario("a migration copies the database first", async (world) => {
  world.folder(".t3d/userdata");
  const other = world.path("other");
  await world.t3(["project", "list", "--base-dir", other]);
  const id = world.exec("sqlite3", `${other}/userdata/statev2.sqlite`, "PRAGMA application_id");
  world.exec(
    "sqlite3",
    world.database,
    `PRAGMA application_id = ${id}; CREATE TABLE older (a); INSERT INTO older VALUES (7)`,
  );
  await world.t3(["project", "add", "."]);
  assert.equal(
    world.exec("sqlite3", `${world.database}.format-0.backup`, "PRAGMA user_version; SELECT a FROM older"),
    "0\n7",
  );
});

scenario("archived threads go after their days, and the file shrinks while the daemon runs", async (world) => {
  world.settings({ storageCleanup: { archivedThreadsAfterDays: 30 } });
  const clock = await serveAt(world);
  const [large, recent, open] = [await idleThread(world), await idleThread(world), await idleThread(world)];
  for (let turn = 0; turn < 30; turn++) {
    await large.ask(`@@say ${randomBytes(50_000).toString("hex")}`);
  }
  await world.t3(["thread", "archive", large.id]);
  clock.advance(20 * DAY);
  await world.t3(["thread", "archive", recent.id]);
  await world.t3(["restart"]);
  const size = fs.statSync(world.database).size;
  await until(
    "the large thread is gone",
    async () => {
      clock.advance(DAY);
      return (await world.post("t3_thread_read", { threadId: large.id })).status === 404;
    },
    { pauseMs: 300 },
  );
  await until("the file has shrunk", () => fs.statSync(world.database).size < size / 4);
  await Promise.all([recent.show(), open.show()]);
});

scenario("cleanup counts a restored thread's days from the restore", async (world) => {
  world.settings({ storageCleanup: { archivedThreadsAfterDays: 30, logsAfterDays: 1 } });
  const clock = await serveAt(world);
  const thread = await idleThread(world);
  await world.t3(["thread", "archive", thread.id]);
  await world.t3(["stop"]);
  await world.t3(["backup", world.path("t3d.backup")]);
  clock.advance(100 * DAY);
  await world.t3(["restore", world.path("t3d.backup")]);
  // A sweep removes old logs first, so the second one to go shows that a whole sweep is over.
  const plantLog = () => {
    const log = world.write(".t3d/userdata/logs/old.log", "");
    fs.utimesSync(log, 0, 0);
    return () => !fs.existsSync(log);
  };
  const firstIsGone = plantLog();
  await world.serve();
  await until("a sweep has begun", firstIsGone);
  const secondIsGone = plantLog();
  await until("another has", () => secondIsGone() || clock.advance(DAY), { pauseMs: 2500 });
  await thread.show();
  await until("its days are over", async () => {
    clock.advance(30 * DAY);
    return (await world.post("t3_thread_read", { threadId: thread.id })).status === 404;
  }, { pauseMs: 300 });
});

scenario("the log is rotated, and holds no prompt or secret", async (world) => {
  const log = ".t3d/userdata/logs/server.log";
  ["", ".1", ".2", ".3"].forEach((ending) => world.write(log + ending, ending || "x".repeat(4 << 20)));
  world.settings({ providerInstances: { scripted: { environment: [{ name: "KEY", value: secret }] } } });
  const thread = await Thread.start(world, "@@say private words @@shell echo $KEY >&2 @@crash 3");
  await thread.wait(1);
  const hook = await Hook.make(world, "{{body}}");
  await hook.send("private words");
  await hook.reaches("completed");
  await world.t3(["stop"]);
  assert.deepEqual(
    entriesOf(world.path(".t3d/userdata/logs")).sort(),
    ["", ".1", ".2", ".3"].map((ending) => `server.log${ending}`),
  );
  assert.deepEqual(
    [world.read(`${log}.1`).length, world.read(`${log}.2`), world.read(`${log}.3`)],
    [4 << 20, ".1", ".2"],
  );
  assert.match(world.read(log), /serves[^]*Stopping/);
  assert.doesNotMatch(
    world.read(log),
    new RegExp(`private words|${secret}|${world.token}|${hook.url.split("/").at(-1)}`),
  );
});

scenario("doctor says how to fix each fault, and --fix loses nothing", async (world) => {
  world.settings({
    providerInstances: { codex: { config: { binaryPath: "/missing/codex" } }, claudeAgent: { enabled: false } },
  });
  const flags = [...scripted, "--new-worktree", "--attach", world.write("kept.txt", "x")];
  const kept = await Thread.start(world, "Hi.", flags);
  const { workspace } = await kept.wait();
  await world.call("attachment_upload", { name: "unused.txt", dataBase64: "aGk=" });
  const stray = `${workspace.path}-stray`;
  fs.renameSync(workspace.path, stray);
  const attachments = `${world.base}/userdata/attachments`;
  entriesOf(attachments).forEach((name) => fs.utimesSync(`${attachments}/${name}`, 0, 0));
  fs.chmodSync(`${world.base}/userdata/secrets`, 0o755);

  const found = await world.json(["doctor", "--fix", "--dry-run"]);
  assert.match(findings(found, "providers").join(), /warning: Codex.*not installed/);
  assert.match(findings(found, "path").join(), /warning: t3 is not on PATH/);
  assert.match(findings(found, "worktrees").join(), /t3 worktree restore[^]*-stray belongs to no thread/);
  assert.match(findings(found, "attachments").join(), /warning: No thread has 1 attachment.*--fix/);
  assert.match(findings(found, "permissions").join(), /^warning/);
  const fixed = await world.json(["doctor", "--fix"]);
  assert.match([...findings(fixed, "attachments"), ...findings(fixed, "permissions")].join(), /^fixed.*,fixed/);
  assert.match(world.exec("find", attachments, "-name", "*.txt"), /^\S+kept.txt$/);
  assert.ok(fs.existsSync(`${stray}/README.md`));

  await world.t3(["stop"]);
  world.settings("{ broken");
  damage(world.database);
  const sick = await world.json(["doctor"], { exit: 1 });
  assert.match(findings(sick, "settings").join(), /^problem: Fix .*line 1/i);
  assert.match(findings(sick, "store").join(), /^problem: .*t3 restore/);
});

scenario("triage starts an agent on a report that holds no secret, with the daemon down", async (world) => {
  const recorder = world.write(
    "recorder",
    '#!/bin/sh\ntest "$1" = --model=small && printf "%s\\n" "$PWD" "$@" > ~/argv\n',
    0o755,
  );
  const token = randomBytes(20).toString("hex");
  world.settings({
    providerInstances: {
      claudeAgent: { config: { binaryPath: recorder }, environment: [{ name: "KEY", value: secret }] },
      codex: { enabled: false },
    },
    github: { "github.com": { token } },
  });
  await idleThread(world, "@@say private words");
  await world.t3(["stop"]);
  fs.appendFileSync(
    `${world.base}/userdata/logs/server.log`,
    `Leaked ${secret} and a1${"b".repeat(30)}\nfrom-shell from-service\n`,
  );
  world.write(".t3d/service.env", "ANY=from-service\n");
  await assertRefused(world, ["triage", "--agent", "codex"], /report is in .* no agent "codex"/);
  await world.t3(["triage", "--agent", "claude", "--model", "small"], { env: { SOME_API_KEY: "from-shell" } });
  await untilEqual(() => world.read("argv").split("\n")[0], `${world.base}/triage`);
  assert.match(world.read("argv"), /report.md[^]*consent/);
  const report = world.read(".t3d/triage/report.md");
  assert.match(report, /ok +store[^]*"token": "\[redacted\]"[^]*Leaked \[redacted\] and \[redacted\]/);
  assert.doesNotMatch(report, new RegExp(`${secret}|${token}|private words|from-shell|from-service|${world.home}`));
  assert.equal(world.runtime, null);
});
