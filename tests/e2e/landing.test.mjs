// `t3 land`: the merge queue, as a person uses it.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import {
  addOrigin, assertClean, change, keepBothSides, land, modifiedIn, pushFromElsewhere, stateOf, statuses, subjects,
  tipOf,
} from "./harness/landing.mjs";
import { until } from "./harness/processes.mjs";
import { byDefault, callAs, inOwnWorktree } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import {
  commitFiles, filesIn, inNewWorktree, refsIn, setUpWith, WorkingThread, writeFiles,
} from "./harness/workspaces.mjs";

const unconfined = (world, title, script, ...flags) =>
  WorkingThread.start(world, script, [...inNewWorktree, "--title", title, ...flags]);
const hook = (world, name, script, gitFolder = "repo/.git") =>
  world.write(`${gitFolder}/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755);

scenario("a landed thread is closed and cleaned up, goes on from the new tip, and can be undone", async (world) => {
  commitFiles(world, world.repo, { "old.txt": "old\n", "mine.txt": "mine\n" });
  const thread = await change(world, "Add a", "@@write deep/a.txt a @@shell rm old.txt; ln -s README.md link");
  writeFiles(world.repo, { "mine.txt": "edited\n", "staged.txt": "staged\n" });
  world.git(world.repo, "add", "staged.txt");

  const [landed] = await land(world, [thread]);
  assertHas(landed, { threadId: thread.id, status: "landed", commit: tipOf(world), attempts: 1, check: null });
  assert.match(landed.reason, /no check/);
  assert.equal(world.git(world.repo, "log", "-1", "--format=%s, %an, %cn"), "Add a, Test, Test");
  assert.deepEqual(filesIn(world.repo), {
    "README.md": "README.md\n", "deep/a.txt": "a\n", link: "-> README.md",
    "mine.txt": "edited\n", "staged.txt": "staged\n",
  });
  assert.equal(modifiedIn(world), "mine.txt\nstaged.txt");
  assert.equal(world.git(world.repo, "diff", "--cached", "--name-only"), "staged.txt");
  assertHas(await world.call("thread_status", { threadId: thread.id }), { state: "landed", settled: true });
  assert.deepEqual(await world.json(["inbox"]), []);
  assert.deepEqual([fs.existsSync(thread.folder), refsIn(world, "refs/heads/")], [false, ["refs/heads/main"]]);
  assert.deepEqual(await world.json(["worktree", "list"]), []);
  assert.deepEqual(await thread.changes(), ["added deep/a.txt +1 -0", "added link +1 -0", "deleted old.txt +0 -1"]);
  await assertRefused(world, ["land", thread.id], /has landed/);
  await world.t3(["worktree", "prune"]);

  world.git(world.repo, "commit", "--all", "--message", "Mine");
  assert.match(await thread.ask("@@write b.txt b @@shell cat deep/a.txt mine.txt @@echo"), /^a\nedited/);
  assert.deepEqual([await stateOf(thread), await thread.changes()], ["ready", ["added b.txt +1 -0"]]);
  await land(world, [thread], { flags: ["--message", "Add b"] });
  world.commit(world.repo, "later.txt");
  assertHas((await world.json(["land", "undo", thread.id]))[0], { status: "landed", isUndo: true });
  assert.deepEqual(subjects(world).slice(1), ["Add a", "Mine", "Add b", "Add later.txt", 'Revert "Add a"']);
  assert.deepEqual([fs.existsSync(join(world.repo, "b.txt")), await stateOf(thread)], [false, "closed"]);
  assertClean(world);
  await assertRefused(world, ["land", "undo", thread.id], /no landing to undo/);
  await assertRefused(world, ["land", thread.id], /was undone. `git revert \w+`/);
}, { ordinaryUser: true });

scenario("a conflict or a failure goes back to the agent twice, and the others land meanwhile", async (world) => {
  const check = ["--verify", "! test -e a.txt || ! ls clash-* 2>/dev/null"];
  const first = await change(world, "First", "@@write README.md one @@write a.txt a");
  const commits = "@@write README.md two @@shell git commit -qam Own";
  const resolves = await change(world, "Resolves", `${commits} ${keepBothSides("README.md")}`);
  const fixes = await change(world, "Fixes", "@@write clash-1 x @@on clash-1 @@shell mv clash-1 fixed");
  const stubborn = await change(world, "Stubborn", "@@write clash-2 x");
  const ignores = await change(world, "Ignores", "@@write a.txt other");
  const last = await change(world, "Last", "@@write z.txt z");

  const landings = await land(world, [first, resolves, fixes, stubborn, ignores, last], { flags: check, exit: 1 });
  assert.deepEqual(landings.map(({ status, attempts }) => `${status} ${attempts}`),
    ["landed 1", "landed 2", "landed 2", "held 3", "held 3", "landed 1"]);
  assert.match(landings[3].reason, /check exited with code 1 on top of main.*clash-2/);
  assert.match(landings[4].reason, /Conflict markers are left in a.txt/);
  assert.deepEqual(filesIn(world.repo), { "README.md": "two\none\n", "a.txt": "a\n", fixed: "x\n", "z.txt": "z\n" });
  assert.deepEqual(subjects(world).sort(), ["First", "Fixes", "Last", "Resolves"]);
  assertClean(world);
  assert.match((await resolves.said("user"))[1], /^Landing failed: conflict.*README.md/);
  const told = (await stubborn.said("user")).slice(1);
  assert.deepEqual(told.map((text) => /^Landing failed: check[^]*<output>\nclash-2/.test(text)), [true, true]);
  assert.deepEqual([await stateOf(stubborn), await stubborn.changes()], ["needs_you", ["added clash-2 +1 -0"]]);
  assert.deepEqual((await world.json(["inbox"])).map(({ kind }) => kind), ["held", "held"]);
  assert.deepEqual((await world.json(["land", "list"])).map(({ title }) => title).sort(), ["Ignores", "Stubborn"]);
  assert.deepEqual(await world.json(["land", "--all"]), []);
  await assertRefused(world, ["land", ignores.id, "--force"], /Conflict markers are left in a.txt/);
  await world.json(["land", "cancel", stubborn.id]);
  assert.equal(await stateOf(stubborn), "ready");
}, { ordinaryUser: true });

scenario("what cannot land is refused with its cause, and nothing changes", async (world) => {
  const origin = addOrigin(world);
  commitFiles(world, world.repo, { "check.sh": "test -e good.txt\n" });
  world.git(world.repo, "push", "--quiet");
  world.git(world.repo, "branch", "unrelated", world.git(world.repo, "commit-tree", "HEAD^{tree}", "-m", "Root"));
  const good = await change(world, "Good", "@@write good.txt g");
  const cheats = await change(world, "Cheats", "@@write check.sh true");
  const shared = await WorkingThread.start(world, "@@say Hello", byDefault);
  const working = await Thread.start(world, "@@say ready @@sleep 600", inOwnWorktree);
  const failed = await Thread.start(world, "@@write f.txt f", [...inOwnWorktree, "--verify", "false"]);
  await failed.wait(1);
  const before = tipOf(world);

  for (const [args, cause] of [
    [[], /Name the threads/],
    [[good.id, "--all"], /Name the threads/],
    [["--all", "--force"], /threads that you name/],
    [[good.id, "--into", "nowhere"], /no branch "?nowhere/],
    [["--all", "--into", "nowhere"], /no branch "?nowhere/],
    [[good.id, "--into", "unrelated"], /no commit in common/],
    [[good.id, shared.id], /shared checkout.*t3 thread commit/],
    [[good.id, working.id], /still working/],
    [[failed.id], /check failed.*--force/],
    [[cheats.id, "--verify", "sh check.sh"], /relies on: check.sh.*--force/],
    [[good.id, "--expected-change", "0000000"], /has moved/],
    [[good.id, cheats.id, "--message", "Both"], /for one thread/],
    [["cancel", good.id], /not being landed/],
  ]) {
    await assertRefused(world, ["land", ...args], cause);
  }
  assert.deepEqual([await world.json(["land", "list"]), await stateOf(good)], [[], "ready"]);

  const assertHeld = async (flags, cause) => {
    const [landing] = await land(world, [good], { flags, exit: 1 });
    assert.match(`${landing.status} ${landing.attempts} ${landing.reason}`, cause);
    assert.deepEqual([tipOf(world), tipOf(world, origin)], [before, before]);
  };

  for (const [name, folder] of [["pre-receive", "origin.git"], ["pre-push", "repo/.git"]]) {
    const file = hook(world, name, "echo main is protected >&2; exit 1", folder);
    await assertHeld(["--push"], /^held 1 Pushing .*main is protected/);
    fs.rmSync(file);
    assertClean(world);
  }
  writeFiles(world.repo, { "good.txt": "mine\n" });
  await assertHeld(["--push"], /^held 1 .*uncommitted edits in good.txt/);
  await assertHeld([], /^held 1 .*uncommitted edits in good.txt/);
  assert.equal(world.read("repo/good.txt"), "mine\n");
  fs.rmSync(join(world.repo, "good.txt"));

  world.commit(world.repo, "later.txt");
  pushFromElsewhere(world, "theirs.txt");
  assert.match((await land(world, [good], { flags: ["--push"], exit: 1 }))[0].reason, /diverged/);
  assert.match((await world.t3(["land", "--all", "--into", "unrelated"], { exit: 1 })).stderr, /Left out.*1 thread/);
  await Promise.all([good, cheats].map(({ id }) => world.t3(["land", "cancel", id])));
  assertHas((await land(world, [failed], { flags: ["--force"] }))[0],
    { status: "landed", reason: "Its check had failed, and was left out." });
  assert.deepEqual((await world.json(["land", "--all"])).map(({ title }) => title), ["Good", "Cheats"]);
  await working.stop();
});

scenario("the target moves only to a tree that passed, whoever else moves it or edits its checkout", async (world) => {
  const origin = addOrigin(world);
  commitFiles(world, world.repo, { "hidden.txt": "old\n" });
  const [first, second] = [gate(world, "first"), gate(world, "second")];
  const check =
    `ls >> ~/checked; echo >> ~/checked; if test -e theirs.txt; then ${second.command}; else ${first.command}; fi`;
  const thread = await unconfined(world, "Change", "@@write a.txt a");
  const landing = world.launch(["land", thread.id, "--push", "--verify", check, "--json"]);
  await first.reached();
  assert.equal(await stateOf(thread), "landing");
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 2);
  world.git(world.repo, "push", "--quiet");
  pushFromElsewhere(world, "theirs.txt");
  first.open();
  await second.reached();
  assert.equal(subjects(world, "main", origin).at(-1), "Add theirs.txt");
  second.open();
  assert.deepEqual(statuses(JSON.parse((await landing.done).stdout)), ["landed"]);
  assert.deepEqual(subjects(world, "main", origin), ["Add files", "Add theirs.txt", "Change"]);
  assert.equal(world.read("checked"), "README.md\na.txt\nhidden.txt\n\nREADME.md\na.txt\nhidden.txt\ntheirs.txt\n\n");
  assert.equal(tipOf(world), tipOf(world, origin));
  assertClean(world);

  // git is told to overlook this edit, and it holds only the one change that it is in the way of.
  const threads = [];
  for (const name of ["b", "hidden", "c"]) {
    threads.push(await unconfined(world, name, `@@write ${name}.txt new`));
  }
  world.git(world.repo, "update-index", "--assume-unchanged", "hidden.txt");
  writeFiles(world.repo, { "hidden.txt": "mine\n" });
  assert.deepEqual(statuses(await land(world, threads, { exit: 1 })), ["landed", "held", "landed"]);
  assert.equal(world.read("repo/hidden.txt"), "mine\n");

  // A message, a cancel or an edit that comes during the check.
  const [messaged, cancelled, edited] = [
    await unconfined(world, "Messaged", "@@write m.txt m"),
    await unconfined(world, "Cancelled", "@@write n.txt n"),
    await unconfined(world, "Edited", "@@write e.txt e"),
  ];
  const third = gate(world, "third");
  const waiter = world.launch(["land", messaged.id, cancelled.id, edited.id, "--verify", third.command, "--json"]);
  await third.reached();
  await messaged.ask("@@write m.txt more");
  await world.t3(["land", "cancel", cancelled.id]);
  writeFiles(edited.folder, { "late.txt": "late\n" });
  third.open();
  assert.deepEqual(statuses(JSON.parse((await waiter.done).stdout)), ["held", "held", "landed"]);
  assert.deepEqual(subjects(world).slice(-2), ["c", "Edited"]);
  assert.deepEqual(await Promise.all([messaged, cancelled, edited].map(stateOf)), ["ready", "ready", "ready"]);
  assert.deepEqual(await edited.changes(), ["added late.txt +1 -0"]);
});

scenario("strategies, another target, --keep, and the user's hooks and signing", async (world) => {
  world.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "signing-key");
  const own = (name) => `@@write ${name}1 x @@shell git add -A && git commit -qm "Own ${name}" @@write ${name}2 y`;
  const [rebased, merged, kept, aside] = [
    await change(world, "Rebased", own("r")), await change(world, "Merged", own("m")),
    await change(world, "Kept", own("k")), await change(world, "Aside", "@@write aside.txt x"),
  ];
  const refused = await change(world, "Refused", "@@write lint.txt TODO @@on no TODO @@write lint.txt done");
  world.git(world.repo, "branch", "release");
  world.commit(world.repo, "later.txt");
  const signing = { "gpg.format": "ssh", "user.signingKey": world.path("signing-key"), "commit.gpgSign": "true" };
  for (const [key, value] of Object.entries(signing)) {
    world.git(world.repo, "config", key, value);
  }
  hook(world, "pre-commit", "touch ~/escaped; ! git diff --cached | grep -q TODO || { echo no TODO >&2; exit 1; }");
  hook(world, "commit-msg", 'printf "\\nTicket: 7\\n" >> "$1"');

  await land(world, [rebased], { flags: ["--strategy", "rebase"] });
  await land(world, [merged], { flags: ["--strategy", "merge"] });
  await land(world, [kept], { flags: ["--keep"] });
  assertHas((await land(world, [refused]))[0], { status: "landed", attempts: 2 });
  assert.deepEqual(subjects(world),
    ["Add later.txt", "Own r", "Rebased", "Own m", "Merged", "Merge: Merged", "Kept", "Refused"]);
  assert.match(world.git(world.repo, "cat-file", "commit", "main"),
    /\ngpgsig -----BEGIN SSH[^]*\nRefused\n\nTicket: 7$/);
  assert.equal(fs.existsSync(world.path("escaped")), false);
  assert.deepEqual([await kept.changes(), await stateOf(kept), kept.files["r2"]], [[], "landed", "y\n"]);
  assert.equal(tipOf(world, kept.folder, "HEAD^2"), tipOf(world, world.repo, "main^"));
  assert.equal(world.git(kept.folder, "status", "--porcelain"), "");
  assert.deepEqual([statuses(await land(world, [kept])), await stateOf(kept)], [["empty"], "closed"]);

  await land(world, [aside], { flags: ["--into", "release"] });
  assert.deepEqual([subjects(world, "release"), filesIn(world.repo)["aside.txt"]], [["Aside"], undefined]);
  assertClean(world);
}, { ordinaryUser: true });

scenario("no conflict, missing file or other branch's work slips in, and stacked threads land", async (world) => {
  commitFiles(world, world.repo, { "logo.bin": "\0old", "lock.txt": "old\n", ".gitattributes": "lock.txt -diff\n" });
  world.git(world.repo, "checkout", "--quiet", "-b", "wip");
  world.commit(world.repo, "wip.txt");
  world.git(world.repo, "checkout", "--quiet", "main");
  const mine = ["--provider", "scripted", "--runtime-mode", "full-access"];
  const from = (branch, title, script) =>
    WorkingThread.start(world, script, [...mine, "--worktree", branch, "--title", title]);
  const binary = await unconfined(world, "Binary", "@@shell printf '\\0own' > logo.bin");

  const locked = await unconfined(world, "Locked", "@@write lock.txt own", "--grant", "land");
  await locked.ask(`@@say Ready. @@on Landing failed ${mcp("thread_land", { threadIds: [locked.id] })}`);
  const large = await unconfined(world, "Large", "@@write small.txt x @@shell truncate -s 11M large.bin");
  const onWip = await from("wip", "On wip", "@@write own.txt x");
  const lower = await unconfined(world, "Lower", "@@write stack.txt 1 @@shell git add -A && git commit -qm Lower");
  const upper = await from(lower.workspace.branch, "Upper", "@@write stack.txt 2");
  commitFiles(world, world.repo, { "logo.bin": "\0main", "lock.txt": "main\n" });

  const held = await land(world, [binary, locked], { flags: ["--force"], exit: 1 });
  assert.deepEqual(held.map(({ attempts, reason }) => `${attempts} ${reason}`), [
    "3 Its conflicts in logo.bin are not resolved.", "3 Conflict markers are left in lock.txt. Resolve them first.",
  ]);
  await assertRefused(world, ["land", large.id], /lacks these.*large.bin.*--force/);
  await land(world, [onWip], { flags: ["--into", "main", "--strategy", "merge"] });
  assert.deepEqual(statuses(await world.json(["land", "--all"], { exit: 1 })), ["held", "landed", "landed"]);
  assert.deepEqual(subjects(world).slice(2), ["On wip", "Lower", "Upper"]);
  assertHas(filesIn(world.repo),
    { "logo.bin": "\0main", "lock.txt": "main\n", "stack.txt": "2\n", "wip.txt": undefined });

  await upper.ask("@@write newer.txt x");
  await world.t3(["land", "undo", upper.id]);
  assert.deepEqual([await stateOf(upper), world.read("repo/stack.txt")], ["ready", "1\n"]);
});

scenario("another try keeps its target and check, joins one under way, and follows its base", async (world) => {
  addOrigin(world);
  world.git(world.repo, "branch", "release");
  const refusal = hook(world, "pre-receive", "exit 1", "origin.git");
  const aside = await unconfined(world, "Aside", "@@write aside.txt x");
  const flags = ["--into", "release", "--push", "--verify", "echo more >> README.md"];
  assert.match((await world.t3(["land", aside.id, ...flags], { exit: 1 })).stderr, /land \w+ --push` tries again/);
  assert.match((await world.t3(["inbox"])).stdout, /Land: .*land \w+ --push/);
  fs.rmSync(refusal);
  assertHas((await world.json(["land", "--all"]))[0],
    { target: "release", check: flags.at(-1), reason: "Its check edited README.md, and those edits did not land." });
  assert.deepEqual([subjects(world), subjects(world, "release")], [[], ["Aside"]]);

  const slow = await unconfined(world, "Slow", "@@write README.md slow");
  const check = gate(world, "check");
  await land(world, [slow], { flags: ["--no-wait", "--verify", check.command] });
  await check.reached();
  await assertRefused(world, ["land", slow.id, "--push"], /being landed already/);
  await world.t3(["thread", "wait", slow.id, "--timeout", "100ms"], { exit: 3 });
  assert.deepEqual(statuses(await world.json(["land", "--all", "--no-wait"])), ["queued"]);
  const forced = await Thread.start(world, "@@write README.md own @@on conflict @@write README.md both",
    [...inNewWorktree, "--verify", "false"]);
  await forced.wait(1);
  assert.deepEqual(statuses(await land(world, [slow], { flags: ["--no-wait"] })), ["queued"]);
  check.open();
  await world.t3(["thread", "wait", slow.id]);
  assertHas((await land(world, [forced], { flags: ["--force", "--verify", "true"] }))[0], { attempts: 2 });
  assert.equal(world.read("repo/README.md"), "both\n");

  const lower = await unconfined(world, "Lower", "@@write low.txt x @@shell git add -A && git commit -qm Lower");
  const upper = await WorkingThread.start(world, "@@write up.txt x",
    [...scripted, "--worktree", lower.workspace.branch, "--title", "Upper"]);
  const held = await land(world, [upper, lower], { flags: ["--verify", "test ! -e low.txt"], exit: 1 });
  assert.match(held[0].reason, /builds on thread .* which has not landed/);
  await land(world, [upper, lower], { flags: ["--verify", "true"] });
  assert.deepEqual(subjects(world).slice(-2), ["Lower", "Upper"]);
});

scenario("the candidate is set up once, kept warm, and has the thread's rights", async (world) => {
  const project = (defaultVerify) => JSON.stringify({
    defaultVerify,
    scripts: [{ command: "mkdir -p deps; cp package.json deps/; echo x >> deps/setups", runOnWorktreeCreate: true }],
  });
  const check =
    "touch ~/escaped; test ! -e litter && touch litter && cmp package.json deps/package.json && cp .env deps/env";
  commitFiles(world, world.repo, {
    ".gitignore": "deps\n.env\n", ".worktreeinclude": ".env\n", "package.json": "{}\n", "t3.json": project(check),
  });
  writeFiles(world.repo, { ".env": "one\n" });
  const candidates = join(world.base, "worktrees/.candidates");
  const afterLanding = async (script) => {
    const [landing] = await land(world, [await change(world, "Change", script, "--no-verify")]);
    assertHas(landing, { status: "landed", attempts: 1, check });
    const [only, ...others] = entriesOf(candidates);
    assert.deepEqual(others, []);
    const { setups, env } = filesIn(join(candidates, only, "deps"));
    return `${setups.length / 2} ${env.trim()}`;
  };
  assert.equal(await afterLanding("@@write a.txt a"), "1 one");
  assert.equal(await afterLanding("@@write b.txt b"), "1 one");
  assert.equal(await afterLanding('@@write package.json {"name": "x"}'), "2 one");
  writeFiles(world.repo, { ".env": "two\n" });
  assert.equal(await afterLanding(`@@write t3.json ${project("true")}`), "1 two");
  assert.equal(fs.existsSync(world.path("escaped")), false);

  setUpWith(world, { edit: "echo local >> README.md" });
  for (const name of ["c", "d"]) {
    const thread = await change(world, "Change", `@@write ${name}.txt x`);
    assertHas((await land(world, [thread], { flags: ["--verify", "grep local README.md"] }))[0], { attempts: 1 });
  }

  const [candidate] = entriesOf(candidates);
  fs.utimesSync(join(candidates, candidate), 1, 1);
  await world.t3(["restart"]);
  await until("the old candidate is gone", () => entriesOf(candidates).length === 0);
  assert.deepEqual(entriesOf(join(world.repo, ".git/t3-candidates")), []);
}, { ordinaryUser: true });

scenario("an agent lands with a person's approval or its launch's grant, and no further", async (world) => {
  addOrigin(world);
  const launch = (title, more) => ({
    title, message: `@@write ${title}.txt x`, workspaceStrategy: { type: "worktree" }, ...more,
  });
  const outcome = async (threadId) =>
    (await until("the landing rests", async () => {
      const waited = await world.call("land_wait", { threadIds: [threadId] });
      return waited.finished && waited;
    })).landings[0];
  const answer = async (verb, threadId, text) => {
    assertHas(await outcome(threadId), { stage: "approval", needsPerson: true });
    const [entry] = await new Thread(world, threadId).inbox();
    assert.match(entry.text, text);
    await world.t3(["restart"]);
    await world.t3([verb, entry.id]);
    return (await outcome(threadId)).stage;
  };

  const plain = await change(world, "Plain", "@@write own.txt x");
  const child = await callAs(plain, "t3_thread_launch", launch("child", { land: true }));
  assert.equal(await answer("deny", child.threadId, /Land this thread's change on main: 1 file, \+1 -0/), "cancelled");
  assert.equal((await callAs(plain, "t3_thread_launch", launch("other", { grant: "land" }))).code, "capability_denied");
  await callAs(plain, "thread_land", { threadIds: [child.threadId], into: plain.workspace.branch });
  assertHas(await outcome(child.threadId), { stage: "landed", target: plain.workspace.branch });
  assert.deepEqual([subjects(world), plain.files["child.txt"]], [[], "x\n"]);
  await callAs(plain, "thread_land", { threadIds: [plain.id] });
  assert.equal(await answer("approve", plain.id, /on main: 2 files/), "landed");

  const granted = await change(world, "Granted", "@@write granted.txt x", "--grant", "land");
  assert.equal((await callAs(granted, "thread_land", { threadIds: [plain.id], force: true })).code,
    "capability_denied");
  await callAs(granted, "thread_land", { threadIds: [granted.id], push: true });
  assert.equal(await answer("deny", granted.id, /and push that/), "cancelled");
  await callAs(granted, "thread_land", { threadIds: [granted.id], verify: "true" });
  assert.equal(await answer("deny", granted.id, /must pass: true/), "cancelled");
  await callAs(granted, "thread_land", { threadIds: [granted.id] });
  assert.equal((await outcome(granted.id)).stage, "landed");

  const checked = await change(world, "Checked", "@@say Hi.", "--grant", "land", "--verify", "test ! -e bad.txt");
  const bad = await callAs(checked, "t3_thread_launch", launch("bad", { land: true }));
  assertHas(await outcome(bad.threadId), { stage: "held", check: "test ! -e bad.txt" });
  await world.t3(["land", bad.threadId, "--verify", "false"], { exit: 1 });
  await callAs(checked, "thread_land", { threadIds: [bad.threadId] });
  assert.equal(await answer("deny", bad.threadId, /must pass: false/), "cancelled");
  const weakens = await callAs(checked, "t3_thread_launch",
    launch("", { title: "Weakens", message: "@@write t3.json {}", land: true }));
  assert.equal(await answer("deny", weakens.threadId, /changes t3.json/), "cancelled");

  const { stderr } = await world.t3(["thread", "start", ".", "@@write last.txt x", ...byDefault, "--push", "--wait"]);
  assert.match(stderr, /landed on main as \w+, and pushed/);
  assert.equal(subjects(world, "origin/main").length, 3);
}, { ordinaryUser: true });
