// One thread in several repositories.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { addOrigin, keepBothSides, land, stateOf, statuses, subjects, tipOf } from "./harness/landing.mjs";
import { signal, until } from "./harness/processes.mjs";
import { assertLimits, byDefault } from "./harness/sandboxes.mjs";
import { assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { Stepper } from "./harness/stepper.mjs";
import { commitFiles, filesIn, refsIn, WorkingThread } from "./harness/workspaces.mjs";

async function withApi(world, message, ...flags) {
  const thread = await WorkingThread.start(world, message, [...byDefault, "--with", "../api", ...flags]);
  return Object.assign(thread, { api: join(thread.folder, "../api") });
}

const json = (value) => JSON.stringify(value);
const setUpBy = (name, command) => json({ scripts: [{ name, command, runOnWorktreeCreate: true }] });

scenario("diff, revert, commit and removal cover every repository", async (world) => {
  const api = world.repository("api");
  commitFiles(world, api, { "t3.json": setUpBy("Setup", "ls ../repo > seen") });
  await world.serve();
  const thread = await withApi(world, "@@shell echo 1 > a.txt; echo 2 > ../api/b.txt");
  assert.equal(filesIn(thread.api).seen, "README.md\n");
  assert.deepEqual((await world.json(["thread", "list"])).length, 1);
  await thread.ask("@@shell echo 3 >> ../api/b.txt");
  assert.deepEqual(await thread.changes(), ["added ../api/b.txt +2 -0", "added a.txt +1 -0"]);
  assert.deepEqual(await thread.changes("--turn", "2"), ["modified ../api/b.txt +1 -0"]);
  assert.match((await thread.do("thread diff", "--path", "../api")).diff, /^\+\+\+ b\/\.\.\/api\/b\.txt$/m);
  await world.call("thread_comment", { threadId: thread.id, path: "../api/b.txt", line: 2, text: "Why?" });

  await thread.revertTo(0);
  assert.deepEqual(await thread.changes(), []);
  await thread.undo();
  fs.writeFileSync(join(thread.folder, "a.txt"), "mine\n");
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "0"], /conflict with the revert, in a\.txt/);
  assert.equal(filesIn(thread.api)["b.txt"], "2\n3\n");

  fs.rmSync(thread.api, { recursive: true });
  await assertLimits(thread, {
    allowed: ["grep 3 ../api/b.txt", "git -C ../api commit --allow-empty -m Mine"],
    refused: [`touch ${api}/b.txt`, `touch ${api}/.git/hooks/pre-commit`],
  });
  const { branch, companions } = await thread.do("thread commit");
  assert.equal(companions[0].commit, tipOf(world, api, branch));
  assert.equal(world.git(api, "show", `${branch}:b.txt`), "2\n3");
  assert.deepEqual(subjects(world, branch, api).slice(1), ["Mine", "@@shell echo 1 > a.txt; echo 2 > ../api/b.txt"]);

  fs.writeFileSync(join(thread.api, "new.txt"), "unsaved");
  await thread.do("worktree remove");
  assert.ok(!fs.existsSync(thread.api) && !fs.existsSync(thread.folder));
  await thread.do("worktree restore");
  assert.equal(filesIn(thread.api)["new.txt"], "unsaved");
  const { worktrees } = await world.call("worktree_list", {});
  assert.deepEqual(worktrees.map(({ state }) => state), ["ready", "ready"]);

  await thread.do("thread delete");
  assert.match((await world.json(["worktree", "prune"])).kept[0].reason, /uncommitted changes/);
  await thread.do("worktree remove");
  await until("its refs are gone", () => refsIn(world, "refs/t3/", api).length === 0);
  assert.ok(!fs.existsSync(dirname(thread.folder)));
  assert.match(world.git(api, "log", "--branches", "--format=", "--name-only"), /new\.txt/);
});

scenario("a launch gets all its worktrees, or changes nothing", async (world) => {
  const api = world.repository("api");
  world.git(api, "switch", "--create", "taken");
  fs.mkdirSync(world.path("plain"));
  await world.serve();
  const start = ["thread", "start", ".", "hi", ...byDefault];
  const refused = (pattern, ...flags) => assertRefused(world, [...start, ...flags], pattern);
  await refused(/not in a git repository/, "--with", "../api", "--with", "../plain");
  await refused(/same repository/, "--with", ".");
  await refused(/checked out/, "--with", "../api", "--new-worktree", "--branch", "taken");
  await refused(/--with and --no-worktree/, "--with", "../api", "--no-worktree");
  assert.deepEqual(await world.json(["project", "list"]), []);

  commitFiles(world, api, { "t3.json": setUpBy("Bad", "exit 3") });
  const failed = await world.t3([...start, "--with", "../api", "--wait"], { exit: 1 });
  assert.match(failed.stderr, /The worktree \.\.\/api is not ready.*"Bad" exited with code 3/);
});

scenario("they are checked together, sent back together, landed and undone", async (world) => {
  const api = world.repository("api");
  commitFiles(world, world.repo, { "t3.json": json({ defaultVerify: "test ! -e uses || test -e ../api/offers" }) });
  commitFiles(world, api, { "t3.json": json({ defaultVerify: "test ! -e bad" }), "log.txt": "" });
  await world.serve();
  const work = "@@shell touch uses ../api/offers ../api/bad; echo own > ../api/log.txt";
  const fixes = `${keepBothSides("../api/log.txt")} @@on Landing failed: check @@shell rm ../api/bad`;
  const thread = await withApi(world, `${work} ${fixes}`, "--title", "Both");
  commitFiles(world, api, { "log.txt": "main\n" });
  await assertRefused(world, ["land", thread.id, "--pr"], /several repositories/);

  const [landed] = await land(world, [thread]);
  assert.deepEqual([landed.status, landed.attempts], ["landed", 3]);
  assert.deepEqual([subjects(world).at(-1), subjects(world, "main", api).at(-1)], ["Both", "Both"]);
  assert.deepEqual(Object.keys(filesIn(api)).sort(), ["README.md", "log.txt", "offers", "t3.json"]);
  assert.equal(world.read("api/log.txt"), "own\nmain\n");
  assert.ok(!fs.existsSync(dirname(thread.folder)));
  assert.deepEqual(refsIn(world, "refs/heads/", api), ["refs/heads/main"]);
  assert.equal((await thread.changes()).length, 3);

  await world.json(["land", "undo", thread.id]);
  assert.ok(!fs.existsSync(join(api, "offers")) && !fs.existsSync(join(world.repo, "uses")));

  // Only the other repository has a change, in worktrees that are made anew.
  const tip = tipOf(world);
  await thread.ask("@@shell touch ../api/more");
  assert.equal(await stateOf(thread), "ready");
  fs.writeFileSync(join(api, "more"), "in the way");
  assert.match((await land(world, [thread], { exit: 1 }))[0].reason, /^In \.\.\/api: .*more/);
  fs.rmSync(join(api, "more"));
  assert.deepEqual(statuses(await land(world, [thread], { flags: ["--keep"] })), ["landed"]);
  assert.deepEqual([tipOf(world), world.read("api/more"), await thread.changes()], [tip, "", []]);
});

scenario("no check passes on what another wrote, and none escapes a mode that was lowered", async (world) => {
  const api = world.repository("api");
  commitFiles(world, world.repo, { "t3.json": json({ defaultVerify: "echo good > ../api/made" }) });
  commitFiles(world, api, { "t3.json": json({ defaultVerify: `touch ${api}/out; grep good made` }), made: "good" });
  await world.serve();
  const thread = await withApi(world, "hi", "--runtime-mode", "full-access", "--no-verify");
  await thread.do("thread send", "hi", "--runtime-mode", "auto-accept-edits", "--wait");
  fs.writeFileSync(join(thread.api, "made"), "bad");
  const [holder] = await world.json(["worktree", "list"]).then((all) => all.filter(({ path }) => path === thread.api));
  await assertRefused(world, ["land", holder.threadId], /only holds a worktree for thread/);
  await assertRefused(world, ["project", "remove", api, "--yes", "--force"], /works in this one too/);
  assert.equal((await world.t3(["thread", "path", thread.workspace.branch])).stdout.trim(), thread.folder);

  assert.match((await land(world, [thread], { exit: 1 }))[0].reason, /^In \.\.\/api: Its check, `touch/);
  assert.deepEqual([world.read("api/made"), fs.existsSync(join(api, "out"))], ["good", false]);
});

scenario("what is left of a landing that was held halfway lands as its diff shows it", async (world) => {
  const api = world.repository("api");
  addOrigin(world);
  world.git(api, "clone", "--quiet", "--bare", ".", "../api.git");
  world.git(api, "remote", "add", "--fetch", "origin", "../api.git");
  const hook = world.write("api.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n");
  fs.chmodSync(hook, 0o755);
  await world.serve();
  const thread = await withApi(world, "@@shell echo 1 > z; echo 2 > ../api/z");
  const push = (exit) => land(world, [thread], { flags: ["--push"], exit });
  assert.match((await push(1))[0].reason, /Part of it has landed, in its own repository/);
  assert.deepEqual(await thread.changes(), ["added ../api/z +1 -0"]);

  fs.rmSync(hook);
  await thread.ask("@@shell mv z y; mv ../api/z ../api/y");
  await push(0);
  const letters = () => [world.repo, api].map((folder) => entriesOf(folder).filter((name) => name.length === 1));
  assert.deepEqual(letters(), [["y"], ["y"]]);
  await world.json(["land", "undo", thread.id]);
  assert.deepEqual(letters(), [[], []]);
});

scenario("a stop ends another repository's setup, and a fork outlives its source whole", async (world) => {
  const api = world.repository("api");
  commitFiles(world, api, { "t3.json": setUpBy("Slow", "test -e ../repo/go || { touch began; sleep 600; }") });
  await world.serve();
  const flags = [...byDefault, "--with", "../api"];
  const { threadId, workspace } = await world.json(["thread", "start", ".", "hi", ...flags]);
  const thread = new WorkingThread(world, threadId);
  await until("the setup runs", () => fs.existsSync(join(workspace.path, "../api/began")));
  await thread.do("thread stop");
  fs.writeFileSync(join(workspace.path, "go"), "");
  await thread.ask("@@shell echo 2 > ../api/b");

  const fork = new WorkingThread(world, (await thread.do("thread fork")).threadId);
  await fork.do("thread archive");
  await thread.do("thread delete");
  await thread.do("worktree remove");
  await fork.do("thread unarchive");
  assert.match(await fork.ask("@@shell cat ../api/b @@echo"), /2/);
});

scenario("a landing that is killed between two repositories finishes", async (world) => {
  const api = world.repository("api");
  const stepper = new Stepper(world);
  const daemon = await stepper.serve();
  const thread = await withApi(world, "@@shell touch a ../api/b", "--title", "Both", "--runtime-mode", "full-access");
  const [own, theirs] = [tipOf(world), tipOf(world, api)];
  const request = { threadIds: [thread.id], clientRequestId: "once" };
  const act = () => world.call("thread_land", request).then(() => world.call("land_wait", { threadIds: [thread.id] }));
  let killed = false;
  await stepper.during(() => act().catch(() => {}), () => {
    if (!killed && tipOf(world) !== own) {
      killed = true;
      signal(daemon.pid, "SIGKILL");
    }
  });
  await daemon.done;
  assert.equal(tipOf(world, api), theirs);

  await world.serve();
  assert.deepEqual(statuses((await act()).landings), ["landed"]);
  assert.deepEqual([subjects(world), subjects(world, "main", api)], [["Both"], ["Both"]]);
  await world.json(["land", "undo", thread.id]);
  assert.deepEqual([entriesOf(world.repo), entriesOf(api)].flat().filter((name) => name.length === 1), []);
});

for (const provider of ["claude", "codex"]) {
  scenario(`${provider} edits another repository unasked where it may edit its own`, async (world) => {
    await world.useModel(provider);
    world.repository("api");
    const flags = ["--provider", provider, "--with", "../api", "--runtime-mode", "auto-accept-edits"];
    const thread = await WorkingThread.start(world, "hi", flags);
    await thread.ask(`@@write ${join(thread.folder, "../api/b.txt")} two`);
    assert.deepEqual(await thread.changes(), ["added ../api/b.txt +1 -0"]);
  }, { ordinaryUser: true });
}
