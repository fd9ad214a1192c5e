// T3's methods for git, in a project's folder and in threads' worktrees. Each step builds on the one before.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { until } from "../harness/processes.mjs";
import { assertHas } from "../harness/scenario.mjs";

const gitError = (detail) => ({ _tag: "GitCommandError", detail });
const managerError = (detail) => ({ _tag: "GitManagerError", detail });
const textOf = (...path) => readFileSync(join(...path), "utf8");

/** Gives the action's result. */
async function stacked({ stream }, cwd, action, more = {}) {
  const events = await stream("git.runStackedAction", { actionId: "a", cwd, action, ...more }).ended();
  assert.deepEqual(events.slice(1, -1).map(({ phase }) => phase), events[0].phases);
  return events.at(-1).result;
}

/** A second clone, from which someone else pushes. */
function colleagueOf({ world, github }) {
  if (!existsSync(world.path("colleague"))) {
    world.git(world.home, "clone", "--quiet", github.bare, "colleague");
  }
  return world.path("colleague");
}

export const gitSteps = {
  async "branches are made and switched, but never over a file or under an agent"(scene) {
    const { world, client: { call, stream }, launch } = scene;
    const cwd = world.repo;
    const statuses = stream("subscribeVcsStatus", { cwd });
    await until("the status comes", () => statuses[0]);
    assert.deepEqual(await call("vcs.createRef", { cwd, refName: "side", switchRef: true }), { refName: "side" });
    await until("the stream tells", () => statuses.find(({ local }) => local?.refName === "side"));
    world.commit(cwd, "local.env");
    const { commits } = await call("review.getBranchCommits", { cwd });
    assert.deepEqual(commits.map(({ subject }) => subject), ["Add local.env"]);
    await call("vcs.switchRef", { cwd, refName: "main" });

    world.write("repo/.git/info/exclude", "local.env\n");
    world.write("repo/local.env", "mine\n");
    await assert.rejects(call("vcs.switchRef", { cwd, refName: "side" }), gitError(/local.env/));
    assert.equal(world.read("repo/local.env"), "mine\n");
    for (const refName of ["--detach", "-", "HEAD~1", "none"]) {
      await assert.rejects(call("vcs.switchRef", { cwd, refName }), gitError(/no branch/));
    }
    await assert.rejects(call("vcs.createRef", { cwd, refName: "--force" }), gitError(/not a valid/));
    const other = world.repository("other");
    await assert.rejects(call("vcs.createRef", { cwd: other, refName: "x" }), gitError(/no project/));

    const working = await launch("@@ask Go on?", { until: "has a question" });
    await call("vcs.createRef", { cwd, refName: "plain" });
    await assert.rejects(call("vcs.switchRef", { cwd, refName: "plain" }), gitError(/is working/));
    await assert.rejects(stacked(scene.client, cwd, "commit"), managerError(/is working/));
    await assert.rejects(call("orchestration.forceStopThread", { ...working, runId: "old" }), /Another turn/);
    await call("orchestration.forceStopThread", working);
    await scene.reaches(working, "interrupted");
    assertHas((await call("vcs.listRefs", { cwd })).refs[0], { name: "main", current: true });
  },

  async "a pull only fast-forwards, and a remote's branch becomes a local one"(scene) {
    const { world, client: { call } } = scene;
    const cwd = world.repo;
    await assert.rejects(call("vcs.pull", { cwd }), gitError(/nothing to pull/));
    world.git(cwd, "branch", "--set-upstream-to=origin/main");
    assertHas(await call("vcs.pull", { cwd }), { status: "skipped_up_to_date", upstreamRef: "origin/main" });
    const colleague = colleagueOf(scene);
    const theirs = world.commit(colleague, "theirs.txt");
    world.git(colleague, "push", "--quiet", "origin", "main", "main:topic");
    world.write("repo/theirs.txt", "mine\n");
    await assert.rejects(call("vcs.pull", { cwd }), gitError(/theirs.txt/));
    world.exec("mv", "repo/theirs.txt", "moved.txt");
    assertHas(await call("vcs.pull", { cwd }), { status: "pulled", refName: "main" });
    assert.equal(world.git(cwd, "rev-parse", "HEAD"), theirs);

    world.git(cwd, "fetch", "--quiet");
    assert.deepEqual(await call("vcs.switchRef", { cwd, refName: "origin/topic" }), { refName: "topic" });
    world.commit(cwd, "ours.txt");
    world.commit(colleague, "more.txt");
    world.git(colleague, "push", "--quiet", "origin", "main:topic");
    await assert.rejects(call("vcs.pull", { cwd }), gitError(/diverged/));
    await call("vcs.switchRef", { cwd, refName: "main" });
  },

  async "in a project's folder, chosen files are committed on a new branch and get a pull request"(scene) {
    const { world, github, client } = scene;
    const cwd = world.repo;
    world.write("repo/a.txt", "a\n");
    world.write("repo/staged.txt", "staged\n");
    world.git(cwd, "add", "staged.txt");
    world.git(cwd, "update-index", "--assume-unchanged", "README.md");
    world.write("repo/README.md", "overlooked\n");
    const { sources } = await client.call("review.getDiffPreview", { cwd });
    assert.match(sources[0].diff, /a\.txt/);
    const file = { cwd, sourceKind: "working-tree", changeType: "new", baseRef: null, headRef: null, oldPath: "a.txt" };
    assertHas(await client.call("review.getDiffFileContents", { ...file, newPath: "a.txt" }), { newContents: "a\n" });
    await assert.rejects(client.call("review.getDiffFileContents", { ...file, newPath: "none" }), gitError(/not in/));
    await assert.rejects(stacked(client, cwd, "create_pr"), managerError(/uncommitted/));
    await assert.rejects(stacked(client, cwd, "commit", { filePaths: ["../moved.txt"] }), managerError(/has no/));
    const hook = world.write("repo/.git/hooks/pre-commit", "#!/bin/sh\necho Not today >&2; exit 1\n", 0o755);
    await assert.rejects(stacked(client, cwd, "commit"), managerError(/Not today/));
    world.exec("rm", hook);

    const first = await stacked(client, cwd, "commit_push_pr", { featureBranch: true, filePaths: ["a.txt"] });
    assertHas(first.commit, { status: "created", subject: "Update a.txt" });
    assertHas(first.pr, { status: "created", url: github.pulls[0].url });
    assert.equal(world.git(github.bare, "show", "--format=", "--name-only", first.branch.name), "a.txt");
    assert.equal(world.git(cwd, "status", "--short"), "A  staged.txt");

    const second = await stacked(client, cwd, "commit_push_pr", { commitMessage: "--amend" });
    assert.deepEqual([second.push.status, second.pr.status], ["pushed", "opened_existing"]);
    assert.equal(world.git(cwd, "show", "--format=%s", "--name-only"), "--amend\n\nstaged.txt");
    const third = await stacked(client, cwd, "commit_push");
    assert.deepEqual([third.commit.status, third.push.status], ["skipped_no_changes", "skipped_up_to_date"]);
    world.git(cwd, "update-index", "--no-assume-unchanged", "README.md");
    world.git(cwd, "checkout", "README.md");
    await client.call("vcs.switchRef", { cwd, refName: "main" });
  },

  async "in a thread's worktree they are the thread's, with its hooks in its sandbox, and a removal saves work"(scene) {
    const { world, client, launch } = scene;
    const confined = { workspaceStrategy: { type: "worktree" }, sandbox: "workspace" };
    const thread = await launch("@@write done.txt x", confined);
    const { worktreePath: cwd } = (await world.call("thread_snapshot", thread)).projection.thread;
    const script = `#!/bin/sh\ntouch ${world.path("escaped")}; basename $0 >>ran.txt\n`;
    const hooks = ["pre-commit", "post-checkout"].map((name) => world.write(`repo/.git/hooks/${name}`, script, 0o755));
    const { commit, pr } = await stacked(client, cwd, "commit_push_pr");
    assertHas(commit, { status: "created", subject: "A task" });
    assertHas((await world.call("list_thread_pull_requests", thread)).pullRequests[0], { url: pr.url, watching: true });
    const status = await client.call("vcs.refreshStatus", { cwd });
    assert.deepEqual([status.pr.url, status.aheadOfDefaultCount > 0], [pr.url, true]);
    await stacked(client, cwd, "commit", { filePaths: ["ran.txt"], featureBranch: true });
    assert.match(textOf(cwd, "ran.txt"), /^(pre-commit\n)+post-checkout\npre-commit\n$/);
    assert.ok(!existsSync(world.path("escaped")));
    world.exec("rm", ...hooks);
    const { threadIds } = await client.call("orchestration.getWorktreeThreadIds", { worktreePath: cwd });
    assert.deepEqual(threadIds, [thread.threadId]);

    writeFileSync(join(cwd, "unsaved.txt"), "unsaved\n");
    await scene.dispatch("thread.delete", thread);
    for (const attempt of [1, 2]) {
      assert.equal(await client.call("vcs.removeWorktree", { cwd: world.repo, path: cwd, force: true }), null, attempt);
    }
    assert.ok(!existsSync(cwd));
    assert.match(world.git(world.repo, "log", "--branches", "--format=", "--name-only"), /unsaved.txt/);
  },

  async "a loose worktree confines its hooks, keeps a detached commit, and spares what was set aside"(scene) {
    const { world, client } = scene;
    const script = `#!/bin/sh\ntouch ${world.path("escaped")}; touch ran\n`;
    const hook = world.write("repo/.git/hooks/pre-commit", script, 0o755);
    const path = join(world.base, "worktrees/repo/again");
    for (const name of ["first", "second"]) {
      await client.call("vcs.createWorktree", { cwd: world.repo, refName: "main", newRefName: name, path });
      world.git(path, "switch", "--quiet", "--detach");
      writeFileSync(join(path, `${name}.txt`), name);
      writeFileSync(join(path, "local.env"), name);
      await stacked(client, path, "commit");
      assert.deepEqual([existsSync(join(path, "ran")), existsSync(world.path("escaped"))], [true, false]);
      await assert.rejects(client.call("vcs.switchRef", { cwd: path, refName: name }), gitError(/on no branch/));
      await client.call("vcs.removeWorktree", { cwd: world.repo, path });
    }
    assert.equal(textOf(dirname(path), ".saved-again/local.env"), "first");
    world.exec("rm", hook);
  },

  async "a worktree of no thread is made, also for a pull request, and loses nothing when it goes"(scene) {
    const { world, github, client: { call } } = scene;
    const cwd = world.repo;
    const wanted = { cwd, refName: "main", newRefName: "loose", path: null };
    await assert.rejects(call("vcs.createWorktree", { ...wanted, path: world.path("out") }), gitError(/only in/));
    const { worktree: { path } } = await call("vcs.createWorktree", wanted);
    writeFileSync(join(path, "draft.txt"), "draft\n");
    writeFileSync(join(path, "local.env"), "ignored\n");
    await call("vcs.removeWorktree", { cwd, path });
    assert.ok(!existsSync(path));
    assertHas(await call("vcs.listRefs", { cwd: path }), { isRepo: false, refs: [] });
    assert.match(world.git(cwd, "log", "--branches", "--format=", "--name-only"), /draft.txt/);
    assert.match(world.exec("find", join(dirname(path), `.saved-${basename(path)}`)), /local.env/);
    world.git(cwd, "worktree", "add", "--quiet", world.path("by-hand"));
    await assert.rejects(call("vcs.removeWorktree", { cwd, path: world.path("by-hand") }), gitError(/did not make/));
    await assert.rejects(call("vcs.removeWorktree", { cwd, path: cwd }), gitError(/not a worktree/));

    const colleague = colleagueOf(scene);
    const head = world.commit(colleague, "proposed.txt");
    world.git(colleague, "push", "--quiet", "origin", "main:proposal");
    const { number, url } = github.open({ head: "proposal" });
    world.git(github.bare, "update-ref", `refs/pull/${number}/head`, head);
    assertHas((await call("git.resolvePullRequest", { cwd, reference: url })).pullRequest, { number });
    await assert.rejects(call("git.resolvePullRequest", { cwd, reference: "99" }), { _tag: "GitManagerError" });
    const prepare = (mode) => call("git.preparePullRequestThread", { cwd, reference: `#${number}`, mode });
    const { branch, worktreePath } = await prepare("worktree");
    assert.deepEqual([branch, world.git(worktreePath, "rev-parse", "HEAD")], ["proposal", head]);
    assertHas(await prepare("worktree"), { worktreePath });
    await assert.rejects(prepare("local"), managerError(/is checked out in/));
    await call("vcs.removeWorktree", { cwd, path: worktreePath });
    assertHas(await prepare("local"), { branch, worktreePath: null });
    assertHas(await call("vcs.refreshStatus", { cwd }), { refName: branch });
    await call("vcs.switchRef", { cwd, refName: "main" });
  },

  async "a folder becomes a repository, and a repository is cloned"({ world, client: { call, stream } }) {
    const cwd = world.folder("notes");
    world.write("notes/one.txt", "one\n");
    await assert.rejects(call("vcs.init", { cwd }), { _tag: "VcsUnsupportedOperationError", detail: /no project/ });
    for (const method of ["vcs.listRefs", "vcs.refreshStatus", "review.getDiffPreview"]) {
      await assert.rejects(call(method, { cwd }), { detail: /no project/ });
    }
    await assert.rejects(stream("subscribeVcsStatus", { cwd }).ended(), managerError(/no project/));
    await world.call("t3_project_create", { workspaceRoot: cwd });
    await call("vcs.init", { cwd });
    assert.equal(world.git(cwd, "status", "--short"), "?? one.txt");

    const clone = { remoteUrl: cwd, destinationPath: world.path("copy") };
    assertHas(await call("sourceControl.cloneRepository", clone), { cwd: clone.destinationPath });
    await assert.rejects(call("sourceControl.cloneRepository", clone), { _tag: "SourceControlRepositoryError" });
    const [git] = (await call("server.discoverSourceControl")).versionControlSystems;
    assert.equal(git.version.value, world.exec("git", "--version"));
  },
};
