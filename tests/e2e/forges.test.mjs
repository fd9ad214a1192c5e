// Opening and merging pull requests, against stand-ins for GitHub and GitLab.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { Clock, MINUTE } from "./harness/clock.mjs";
import { GitHub } from "./harness/github.mjs";
import { GitLab } from "./harness/gitlab.mjs";
import { Hook } from "./harness/hooks.mjs";
import { change, land, subjects, tipOf } from "./harness/landing.mjs";
import { until } from "./harness/processes.mjs";
import { forRacingClock, landingOf, untilLater, untilStage, untilWoken } from "./harness/pull_requests.mjs";
import { callAs } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted } from "./harness/threads.mjs";
import { reboot } from "./harness/unattended.mjs";
import { commitFiles, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

async function onGitHub(world) {
  const clock = new Clock(world);
  const github = await GitHub.start(world, { clock, settings: forRacingClock });
  github.holdRepository(world);
  await world.serve();
  return { clock, github };
}

async function publish(world, thread, ...flags) {
  await land(world, [thread], { flags: ["--pr", "--no-wait", ...flags] });
  await untilStage(thread, "pull_request");
}

/** Has a webhook bring three reads, so that the daemon has acted on one that began after this call. */
async function bringReads(sendHook, countReads) {
  for (let round = 0; round < 3; ++round) {
    const before = countReads();
    await sendHook();
    await until("it is read", () => countReads() > before);
  }
}

const quietHook = (world) => Hook.make(world, "Unused.", { filters: [{ path: "body.never", op: "exists" }] });

scenario("a landing on GitHub waits for CI to appear and end and for reviews, through a reboot", async (world) => {
  commitFiles(world, world.repo, { ".github/workflows/ci.yml": "on: push\n" });
  const { clock, github } = await onGitHub(world);
  const hook = await quietHook(world);
  const thread = await change(world, "Add a cart", "@@write cart.txt x @@on cart is empty @@write fix.txt x");
  await publish(world, thread, "--message", "Add the cart\n\nFor the shop.");
  const [pull] = github.pulls;
  assertHas(pull.openedWith, { title: "Add the cart", head: `acme:${thread.workspace.branch}`, base: "main" });
  const event = { repository: { full_name: "acme/shop" } };
  const sendHook = () => hook.send({ ...event, id: crypto.randomUUID() }, { headers: { "x-github-event": "status" } });
  const staysOpen = async () => {
    await bringReads(sendHook, () => github.requests.filter(({ path }) => path.includes("/events")).length);
    assert.deepEqual([pull.fields.state, (await landingOf(thread)).stage], ["open", "pull_request"]);
  };
  clock.advance(5 * MINUTE);
  await staysOpen();

  const log = ["2027-01-01T00:00:00.0000000Z FAIL the cart is empty", "##[error]Exit code 1", "Post job cleanup"];
  pull.check("test", "failure", log.join("\n"));
  await sendHook();
  const wake = await untilWoken(thread, /checks-failed/);
  assert.match(wake, /Its log ends:\n {4}FAIL the cart is empty\n {4}##\[error\]Exit code 1<\/pull-request-data/);
  const downloads = github.requests.filter(({ path }) => path.startsWith("/logs/"));
  assert.deepEqual(downloads.map(({ token }) => token), [undefined]);
  await untilStage(thread, "pull_request");

  await until("the new commit is read", async () => (await thread.do("pr list"))[0].checksState === "none");
  // One quick check has passed, and the slow one is not listed yet.
  pull.check("test", "success");
  await staysOpen();
  pull.check("slow");
  await staysOpen();
  clock.advance(20 * MINUTE);
  await staysOpen();
  pull.fields.mergeable_state = "blocked";
  pull.check("slow", "success");
  await reboot(world);
  await staysOpen();
  pull.fields.mergeable_state = "clean";
  const { commit } = await untilStage(thread, "landed", clock);
  assert.deepEqual(pull.mergedWith, {
    sha: pull.sha, merge_method: "squash", commit_title: "Add the cart", commit_message: "For the shop.",
  });
  assert.deepEqual([tipOf(world), world.read("repo/fix.txt")], [commit, "x\n"]);
});

scenario("a landing is held for a failure that stays, a stranger's push, an unwatch and a refusal", async (world) => {
  const { clock, github } = await onGitHub(world);
  const thread = await change(world, "Add a cart", "@@write cart.txt x");
  const held = async (pattern) => assert.match((await untilStage(thread, "held", clock)).reason, pattern);
  await publish(world, thread);
  const [pull] = github.pulls;
  pull.check("test", "failure");
  await held(/has checks that failed: test/);

  pull.check("test");
  await publish(world, thread);
  await world.t3(["pr", "unwatch", thread.id, pull.url]);
  await held(/is no longer watched/);

  pull.check("test", "success");
  github.mergeRefusal = "Squash merges are not allowed on this repository.";
  await land(world, [thread], { flags: ["--pr", "--no-wait"] });
  await held(/did not merge it: "Squash merges are not allowed/);

  pull.check("test");
  await publish(world, thread);
  const ref = `refs/heads/${pull.head}`;
  const foreign = world.git(github.bare, "commit-tree", `${ref}^{tree}`, "-p", ref, "-m", "More");
  world.git(github.bare, "update-ref", ref, foreign);
  await held(/Someone else has pushed/);
  assert.deepEqual([subjects(world, "main", github.bare), github.pulls.length], [[], 1]);

  github.mergeRefusal = "Changes must be made through the merge queue";
  await assertRefused(world, ["pr", "merge", thread.id, "--head", "0123456"], /has moved on to/);
  assertHas(await thread.do("pr merge", "--head", foreign.slice(0, 10)), { merged: false, url: pull.url });
  assert.deepEqual(pull.queuedWith, { sha: foreign, merge_action: "merge_queue" });
});

scenario("a merge during the agent's turn lands, and its later edits get a new pull request", async (world) => {
  const { clock, github } = await onGitHub(world);
  for (const [name, edit, pullRequests] of [["same", "", 1], ["more", "@@write later.txt x", 3]]) {
    const turn = gate(world, name);
    const script = `@@write ${name}.txt x @@on Please ${turn.directive} ${edit}`;
    const thread = await WorkingThread.start(world, script, [...scripted, "--new-worktree", "--title", name]);
    await publish(world, thread);
    github.pulls.at(-1).check("test");
    github.pulls.at(-1).remark("comments", "reviewer", "Please look again");
    await untilLater(clock, "the agent is at work", () => world.read(`${name}.reached`));
    await thread.do("pr merge", "--force");
    turn.open();
    const { commit } = await untilStage(thread, "landed", clock);
    assert.equal(commit, tipOf(world, github.bare));
    assert.equal(github.pulls.length, pullRequests);
  }
  assert.deepEqual(["same", "more", "later"].map((name) => world.read(`repo/${name}.txt`)), ["x\n", "x\n", "x\n"]);
});

scenario("pr create refuses what it should not publish, and an agent needs its grant", async (world) => {
  const { github } = await onGitHub(world);
  const create = (thread, ...flags) => ["pr", "create", thread.id, ...flags];
  const refs = () => world.git(github.bare, "for-each-ref");
  const untouched = refs();
  await assertRefused(world, create(await change(world, "Idle", "@@say Nothing.")), /has no change/);
  await assertRefused(world, create(await WorkingThread.start(world, "@@say Hi.", scripted)), /works on main itself/);
  const plain = await change(world, "Plain", "@@write plain.txt x");
  const { change: seen } = await plain.do("thread diff");
  writeFiles(plain.folder, { "late.txt": "x" });
  await assertRefused(world, create(plain, "--expected-change", seen), /has moved since it was reviewed/);
  await assertRefused(world, create(plain, "--into", "nowhere"), /no branch "nowhere"/);
  for (const tool of ["pull_request_create", "pull_request_merge"]) {
    const refusal = await callAs(plain, tool, {});
    assertHas(refusal, { code: "capability_denied" });
    assert.match(refusal.message, /thread_land with pullRequest/);
  }
  const granted = await change(world, "Granted", "@@write granted.txt x", "--grant", "push");
  assert.match((await callAs(granted, "pull_request_create", {})).message, /not committed/);
  world.commit(world.repo, "private.txt");
  const ahead = await WorkingThread.start(world, "@@write ahead.txt x", [...scripted, "--worktree", "main"]);
  await assertRefused(world, create(ahead), /commits of main that its remote lacks/);
  github.refusal = { status: 401, message: "Bad credentials" };
  await assertRefused(world, create(plain), /refused t3d's token/);
  github.refusal = null;
  assert.deepEqual([refs(), github.pulls, world.git(plain.folder, "log", "--format=%s")],
    [untouched, [], "Add README.md"]);

  assertHas(await plain.do("pr create", "--draft", "--title", "A title", "--body", "A body"),
    { number: 1, isDraft: true });
  assertHas(github.pulls[0].openedWith, { title: "A title", body: "A body", draft: true });
  await assertRefused(world, ["pr", "merge", plain.id], /is a draft/);
  github.pulls[0].fields.draft = false;
  await world.t3(["pr", "link", granted.id, github.pulls[0].url]);
  assert.match((await callAs(granted, "pull_request_merge", {})).message, /not what the thread's own branch has/);
  await world.t3(["pr", "unlink", granted.id, github.pulls[0].url]);

  await granted.do("thread commit");
  assertHas(await callAs(granted, "pull_request_create", {}), { number: 2, created: true });
  assert.deepEqual((await world.json(["pr", "list", "--project", "."])).map(({ number }) => number).sort(), [1, 2]);
  assertHas(await callAs(granted, "pull_request_merge", {}), { merged: true, mergeCommit: tipOf(world, github.bare) });
});

scenario("a merge request in nested groups on GitLab is opened, heard and landed", async (world) => {
  const clock = new Clock(world);
  commitFiles(world, world.repo, { ".gitlab-ci.yml": "test:\n" });
  const gitlab = await GitLab.start(world);
  await world.serve();
  const hook = await quietHook(world);
  const thread = await change(world, "Add a cart", "@@write cart.txt x @@on cart is empty @@write fix.txt x");
  const url = `https://${gitlab.host}/acme/web/shop/-/merge_requests/1`;
  assertHas(await thread.do("pr create", "--draft", "--body", "Text\n/merge"),
    { url, repository: "acme/web/shop", isDraft: true });
  const [{ fields, notes, jobs }] = gitlab.mergeRequests;
  assertHas(fields, { title: "Draft: Add a cart", description: "Text\n /merge", target_branch: "main" });
  assertHas(await world.json(["pr", "watch", thread.id, `${url}/diffs#note_1`]), { url, wasWatching: true });
  fields.draft = false;

  const note = (id, username, body, more) => ({ id, author: { username }, body, updated_at: clock.in(0), ...more });
  notes.push(note(1, "reviewer", "Rename this", { position: { new_path: "cart.txt", new_line: 1 } }));
  notes.push(note(2, "me", "Mine"), note(3, "reviewer", "added 1 commit", { system: true }));
  const event = { project: { path_with_namespace: "Acme/Web/Shop" } };
  const sendHook = () =>
    hook.send({ ...event, id: crypto.randomUUID() }, { headers: { "x-gitlab-event": "Note Hook" } });
  await sendHook();
  const remarks = await untilWoken(thread, /remarks/);
  assert.deepEqual(remarks.match(/(?<=data-\w{12}>).*(?=<\/)/g),
    [`reviewer: [cart.txt] Rename this (line 1, ${url}#note_1)`]);

  await publish(world, thread);
  const job = (id, name, status, allow_failure, log) => ({ fields: { id, name, status, allow_failure }, log });
  jobs.push(job(1, "test", "failed", false, "section_start:1:step\r\u001b[0KFAIL the cart is empty\n"));
  fields.head_pipeline = { id: 1, project_id: 7, sha: fields.sha, status: "failed" };
  await sendHook();
  assert.match(await untilWoken(thread, /checks-failed/), /test Its log ends:\n {4}FAIL the cart is empty</);
  await untilStage(thread, "pull_request");

  // The pipeline of the commit before says nothing of this one.
  await until("the new commit is read", async () => (await thread.do("pr list"))[0].checksState === "none");
  jobs.splice(0, 1, job(2, "test", "success", false), job(3, "deploy", "manual", true));
  Object.assign(fields, { head_pipeline: { id: 2, project_id: 7, sha: fields.sha, status: "running" } });
  const staysOpen = async () => {
    await bringReads(sendHook, () => gitlab.requests.filter((route) => route.endsWith("/notes")).length);
    assert.equal(fields.state, "opened");
  };
  await staysOpen();
  clock.advance(5 * MINUTE);
  await staysOpen();
  Object.assign(fields, { detailed_merge_status: "not_approved" }).head_pipeline.status = "success";
  await staysOpen();
  fields.detailed_merge_status = "mergeable";
  assertHas(await untilStage(thread, "landed", clock), { commit: fields.squash_commit_sha, pullRequestUrl: url });
  assert.deepEqual([gitlab.mergeRequests[0].mergedWith.squash, world.read("repo/fix.txt")], [true, "x\n"]);
});

scenario("a token in the environment goes only to the GitLab or Gitea that it is for", async (world) => {
  const gitlab = await GitLab.start(world);
  const { apiUrl } = JSON.parse(world.read(".t3d/userdata/settings.json")).gitlab[gitlab.host];
  world.settings({
    gitlab: { [gitlab.host]: { apiUrl }, "other.example.test": { apiUrl } },
    gitea: { "tea.example.test": { apiUrl } },
  });
  const env = { GITLAB_TOKEN: gitlab.token, GITLAB_HOST: `https://${gitlab.host}/`, GITEA_TOKEN: "dummy" };
  await world.serve([], { env });
  const thread = await change(world, "Add a cart", "@@write cart.txt x");
  const watch = (url) => ["pr", "watch", thread.id, url];
  await assertRefused(world, watch("https://other.example.test/a/b/-/merge_requests/1"),
    /no token for other.example.test.*under gitlab/);
  await assertRefused(world, watch("https://tea.example.test/a/b/pulls/1"),
    /no token for tea.example.test.*under gitea/);
  await assertRefused(world, watch("https://tea.example.test/a/b/c/pulls/1"), /is written owner\/name/);
  assert.deepEqual(gitlab.requests, []);
  assertHas(await thread.do("pr create"), { number: 1 });
});

scenario("a batch takes GitHub's and GitLab's issues from every page, and no pull request", async (world) => {
  const { github } = await onGitHub(world);
  const read = async () => (await world.json(["batch", "start", ".", "--issues", "Good & easy", "--dry-run"])).items;
  const issue = (number, more) => ({ number, title: `Fault ${number}`, labels: ["good & easy"], ...more });
  github.issues = Array.from({ length: 102 }, (_, at) => issue(102 - at, { body: "It breaks." }));
  github.issues.push(issue(200, { pull_request: {} }));
  const items = await read();
  assert.deepEqual(items.map(({ key }) => key), Array.from({ length: 102 }, (_, at) => `#${at + 1}`));
  assert.match(items[0].message, /Fault 1\n\nIt breaks\./);
  assert.match(github.requests[0].path, /labels=Good%20%26%20easy/);

  await world.t3(["stop"]);
  world.git(world.repo, "remote", "remove", "origin");
  rmSync(github.bare, { recursive: true });
  const gitlab = await GitLab.start(world);
  gitlab.issues = [{ iid: 4, title: "Slow", description: "It crawls.", labels: ["Good & easy"] }];
  assert.match((await read())[0].message, /issue 4[^]*Slow\n\nIt crawls\./);
});
