// Bad input gets one line that says what to do, the right exit code, and leaves nothing half made.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { assertNothingMade, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const start = (...flags) => ["thread", "start", ".", "hello", "--provider", "scripted", ...flags];

scenario("a bad command line is refused before anything starts", async (world) => {
  const cases = [
    [start("--frobnicate"), /--frobnicate.*--help/],
    [["serve", "--frobnicate"], /--frobnicate.*--help/],
    [["frobnicate"], /frobnicate.*--help/],
    [["thread", "frobnicate"], /frobnicate.*start, send/],
    [["update"], /t3 restart/],
    [["thread", "start", "."], /message/],
    [["thread", "start", ".", " \n\t", ...scripted], /blank/],
    [["thread", "start", ".", "-", ...scripted], /blank/, { input: "\n" }],
    [["thread", "start", ".", "-", ...scripted], /120,000/, { input: "x".repeat(120_001) }],
    [["thread", "send", "abcd", ""], /blank/],
    [["thread", "start", "./missing", "hello", ...scripted], /missing does not exist/],
    [start("--title", " "), /title/],
    [start("--runtime-mode", "reckless"), /reckless.*full-access/],
    [start("--branch", "topic"), /--branch.*--worktree/],
    [start("--worktree", "main", "--new-worktree"), /Keep one/],
    [start("--option", "effort"), /id=value/],
    [start("--option", "a=1", "--option", "a=2"), /twice/],
    [start("--wait", "--timeout", "soon"), /soon/],
    [start("--timeout", "5s"), /--wait/],
    [["serve", "--port", "70000"], /--port.*65535/],
    [["project", "add", "README.md"], /not a folder/],
    [["status", "--base-dir", "README.md"], /is a file/],
  ];
  for (const [args, pattern, options] of cases) {
    await assertRefused(world, args, pattern, options);
  }
  assert.ok(!existsSync(world.base));
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
});

scenario("a start that the daemon refuses makes nothing", async (world) => {
  world.settings({
    providerInstances: {
      off: { driver: "scripted", enabled: false },
      absent: { driver: "acp", config: { command: ["no-such-agent"] } },
    },
  });
  await world.serve();
  const withProvider = (name) => ["thread", "start", ".", "hello", "--new-worktree", "--provider", name];
  const unborn = world.folder("unborn");
  world.git(unborn, "init");
  const cases = [
    [withProvider("nobody"), /nobody.*claudeAgent.*codex/],
    [withProvider("off"), /disabled.*settings\.json/],
    [withProvider("absent"), /no-such-agent.*Install/],
    [start("--worktree", "no-such-ref", "--branch", "topic"), /no-such-ref/],
    [start("--new-worktree", "--branch", "main"), /main.*(exists|taken)/],
    [start("--new-worktree", "--branch", "two..dots"), /two\.\.dots/],
    [start("--new-worktree"), /not in a git repository/, { cwd: world.folder("plain") }],
    [start("--new-worktree"), /commit/, { cwd: unborn }],
    [["thread", "start", "no-such-project", "hello", ...scripted], /no-such-project.*project list/],
  ];
  for (const [args, pattern, options] of cases) {
    await assertRefused(world, args, pattern, options);
    await assertNothingMade(world);
  }
});

scenario("an unknown thread or project is named", async (world) => {
  await world.serve();
  for (const command of ["show", "wait", "watch", "stop"]) {
    await assertRefused(world, ["thread", command, "nothing-here"], /nothing-here/);
  }
  await assertRefused(world, ["thread", "send", "nothing-here", "hello"], /nothing-here/);
  await assertRefused(world, ["thread", "list"], /project/);
  await assertRefused(world, ["project", "remove", "nothing-here"], /nothing-here.*project list/);
  await assertRefused(world, ["project", "rename", "nothing-here", "title"], /nothing-here.*project list/);
});

scenario("broken settings keep the daemon from starting, and are left as they are", async (world) => {
  const cases = [
    ['{\n  "defaultRuntimeMode": "auto"\n  "oops": 1\n}', /settings\.json.*line 3/],
    ['{"defaultRuntimeMode": "reckless"}', /defaultRuntimeMode/],
    [`{"providerInstances": {"codex": {"config": {"launchArgs": "'unclosed"}}}}`, /launchArgs/],
  ];
  for (const [content, pattern] of cases) {
    const file = world.settings(content);
    await assertRefused(world, ["serve"], pattern);
    await assertRefused(world, start("--new-worktree"), pattern);
    assert.equal(readFileSync(file, "utf8"), content);
    assert.equal(world.runtime, null);
  }
  world.settings({});
  await assertNothingMade(world);
});

scenario("a second daemon exits 78 with the first one's pid, and disturbs nothing", async (world) => {
  const first = await world.serve();
  const runtime = world.runtime;
  await assertRefused(world, ["serve", world.path("new")], new RegExp(`pid ${first.pid}\\b.*t3 stop`), { exit: 78 });
  assert.ok(!existsSync(world.path("new")));
  assert.deepEqual(world.runtime, runtime);
  await (await Thread.start(world, "hello")).wait();
});

scenario("a port that is taken is named", async (world) => {
  await world.serve();
  const port = String(world.runtime.port);
  await assertRefused(world, ["serve", "--base-dir", "~/other", "--port", port], new RegExp(port));
  assert.equal(world.read("other/userdata/server-runtime.json"), "");
});

async function assertDatabaseRefused(world, pattern) {
  const snapshot = () => ({
    bytes: readFileSync(world.database),
    files: entriesOf(dirname(world.database)).filter((name) => name.startsWith("statev2")),
  });
  const before = snapshot();
  for (const args of [["serve"], ["project", "list"], start()]) {
    await assertRefused(world, args, pattern);
  }
  assert.deepEqual(snapshot(), before);
}

scenario("another program's database is refused untouched", async (world) => {
  world.folder(".t3d/userdata");
  world.exec("sqlite3", world.database, "PRAGMA journal_mode = WAL; CREATE TABLE theirs (a)");
  await assertDatabaseRefused(world, /not made by t3d.*--base-dir/);
});

scenario("a newer t3d's database is refused untouched", async (world) => {
  await world.t3(["project", "add", "."]);
  world.exec("sqlite3", world.database, "PRAGMA user_version = 9999");
  await assertDatabaseRefused(world, /newer.*Upgrade/);
});
