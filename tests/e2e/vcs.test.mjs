// Branches, status, commits, pushes and clones.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { bearer, Doors } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { gate, scripted } from "./harness/threads.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";

const onWork = [...scripted, "--worktree", "main", "--branch", "work"];

async function serve(world) {
  const doors = await Doors.serve(world);
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  return { projectId, socket: await doors.socket(bearer(world.token)) };
}

function addRemote(world) {
  world.git(world.home, "clone", "--bare", world.repo, "far.git");
  world.git(world.repo, "remote", "add", "origin", world.path("far.git"));
  world.git(world.repo, "fetch");
  return world.path("far.git");
}

async function assertFails(world, operation, args, pattern) {
  const { status, body } = await world.post(operation, args);
  assert.notEqual(status, 200);
  assert.match(JSON.stringify(body), pattern);
  return JSON.stringify(body);
}

scenario("branches are filtered and paged, for a folder, a project or a thread", async (world) => {
  world.git(world.repo, "branch", "Far-only");
  addRemote(world);
  world.git(world.repo, "branch", "-D", "Far-only");
  const { projectId, socket } = await serve(world);
  const thread = await WorkingThread.start(world, "hi", onWork);

  const names = async (args) => (await world.call("t3_worktree_list", args)).refs.map(({ name }) => name);
  assert.deepEqual(await names({ projectId }), ["main", "work", "origin/Far-only"]);
  assert.deepEqual(await names({ threadId: thread.id, refKind: "local" }), ["work", "main"]);
  assert.deepEqual(await names({ projectId, query: "fAR" }), ["origin/Far-only"]);
  assert.deepEqual(await names({ projectId, query: "main", includeMatchingRemoteRefs: true }), ["main", "origin/main"]);
  assert.deepEqual(await names({ projectId, cursor: 99 }), []);
  await assertFails(world, "t3_worktree_list", {}, /target_required/);

  assert.deepEqual((await socket.request("vcs.listRefs", { cwd: thread.folder, cursor: 1, limit: 1 })).exit.value, {
    refs: [{ name: "main", isRemote: false, current: false, isDefault: true, worktreePath: world.repo }],
    isRepo: true,
    hasPrimaryRemote: true,
    nextCursor: 2,
    totalCount: 3,
  });
});

scenario("only a project's folders are looked at", async (world) => {
  const { socket } = await serve(world);
  const other = world.repository("other");
  fs.symlinkSync(other, join(world.repo, "link"));
  const errors = {
    "vcs.listRefs": "GitCommandError",
    "vcs.refreshStatus": "GitManagerError",
    subscribeVcsStatus: "GitManagerError",
  };
  for (const [operation, _tag] of Object.entries(errors)) {
    for (const cwd of [other, join(world.repo, "link"), `${world.repo}/../other`]) {
      const { error } = (await socket.request(operation, { cwd })).exit.cause[0];
      assertHas(error, { _tag, operation, cwd });
      assert.match(error.detail, /in no project/);
    }
  }
  const { workspaceRoot: cwd } = await world.call("t3_project_create", { workspaceRoot: world.folder("plain") });
  assertHas((await socket.request("vcs.refreshStatus", { cwd })).exit.value, { isRepo: false, refName: null });
  assertHas((await socket.request("vcs.listRefs", { cwd })).exit.value, { isRepo: false, totalCount: 0 });
});

scenario("the status stream follows turns, commits, pushes and refreshes", async (world) => {
  const far = addRemote(world);
  const { socket } = await serve(world);
  const thread = await WorkingThread.start(world, "hi", [...onWork, "--title", "Add a"]);
  const { requestId, values } = await socket.request("subscribeVcsStatus", { cwd: thread.folder });
  assertHas(values[0].local, { refName: "work", isDefaultRef: false, hasWorkingTreeChanges: false });
  assertHas(values[0].remote, { hasUpstream: false, aheadCount: 0 });
  let seen = 1;
  const all = () => socket.frames.filter((frame) => frame.requestId === requestId).flatMap((frame) => frame.values);
  const next = async () => (await until("the status changes", () => all().length > seen && all()))[seen++];

  await thread.ask("@@write a.txt x");
  const counts = { insertions: 1, deletions: 0 };
  const workingTree = { files: [{ path: "a.txt", kind: "added", ...counts }], ...counts };
  assert.deepEqual((await next()).local.workingTree, workingTree);
  assert.deepEqual((await world.call("vcs_status", { threadId: thread.id })).workingTree, workingTree);

  const made = await world.call("thread_commit", { threadId: thread.id });
  assertHas(made, { branch: "work", pushed: null });
  assert.equal(world.git(thread.folder, "log", "-1", "--format=%H %s"), `${made.commit} Add a`);
  assert.equal((await next()).local.hasWorkingTreeChanges, false);
  assert.equal((await next()).remote.aheadOfDefaultCount, 1);

  const pushed = await world.call("thread_push", { threadId: thread.id });
  assert.deepEqual(pushed, { threadId: thread.id, remote: "origin", branch: "work", commit: made.commit });
  assert.equal(world.git(far, "rev-parse", "work"), made.commit);
  assert.equal((await next()).remote.hasUpstream, true);

  world.commit(thread.folder, "b.txt");
  await socket.request("vcs.refreshStatus", { cwd: thread.folder });
  assert.equal((await next()).remote.aheadCount, 1);
  const again = await world.call("thread_commit", { threadId: thread.id, push: true });
  assert.deepEqual([again.commit, again.pushed.commit], [null, world.git(far, "rev-parse", "work")]);
});

scenario("a commit is refused during a turn, and outlasts a push that fails", async (world) => {
  await serve(world);
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  const stop = gate(world);
  await thread.send(stop.directive);
  await assertFails(world, "thread_commit", { threadId: thread.id }, /working/);
  stop.open();
  await world.t3(["thread", "wait", thread.id]);
  const args = { threadId: thread.id, message: "Mine", push: true };
  await assertFails(world, "thread_commit", args, /commit is made.*no remote/);
  assert.equal(world.git(thread.folder, "log", "-1", "--format=%s"), "Mine");
});

scenario("a clone uses the password in its URL, and neither shows nor stores it", async (world) => {
  const far = addRemote(world);
  world.git(far, "update-server-info");
  const server = createServer((request, response) => {
    const file = join(far, new URL(request.url, "http://localhost").pathname);
    if (request.headers.authorization !== `Basic ${btoa("me:hunter2@$x")}`) {
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
    } else {
      response.writeHead(fs.existsSync(file) ? 200 : 404).end(fs.existsSync(file) ? fs.readFileSync(file) : "");
    }
  }).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  await serve(world);
  world.git(world.home, "config", "--global", "credential.helper", "store");

  const destinationPath = world.path("new/app");
  const withPassword = (password) => ({ remoteUrl: `http://me:${password}@${host}/`, destinationPath });
  const refusal = await assertFails(world, "t3_project_clone", withPassword("hunter2"), /Authentication failed/);
  assert.ok(!fs.existsSync(world.path("new")));
  const cloned = await world.call("t3_project_clone", withPassword("hunter2%40$x"));
  assert.deepEqual(cloned, { cwd: destinationPath, remoteUrl: `http://${host}/` });
  assert.equal(world.read("new/app/README.md"), "README.md\n");
  const stored = world.read("new/app/.git/config") + world.read(".git-credentials") + world.logs();
  assert.doesNotMatch(refusal + stored, /hunter2/);
  await assertFails(world, "t3_project_clone", { remoteUrl: far, destinationPath: "app" }, /relative/);
  server.close();
});

scenario("a project without a folder gets a new repository", async (world) => {
  await serve(world);
  const args = { title: "../My App!", clientRequestId: "one" };
  const project = await world.call("t3_project_create", args);
  assert.deepEqual([project.workspaceRoot, project.commitError], [join(world.base, "projects/my-app"), undefined]);
  assert.equal(world.git(project.workspaceRoot, "rev-list", "--count", "main"), "1");
  assert.equal((await world.call("t3_project_create", args)).id, project.id);
  await assertFails(world, "t3_project_create", {}, /title/);
  const defaultModelSelection = { instanceId: "none", model: "m" };
  await assertFails(world, "t3_project_create", { title: "x", defaultModelSelection }, /none/);

  world.git(world.home, "config", "--global", "user.name", "");
  assert.match((await world.call("t3_project_create", { title: "my app" })).commitError, /identity/);
  assert.deepEqual(fs.readdirSync(join(world.base, "projects")), ["my-app", "my-app-2"]);
});

scenario("a bare root is one project with its worktrees", async (world) => {
  world.git(world.home, "clone", "--bare", world.repo, "root/.bare");
  const root = join(world.write("root/.git", "gitdir: ./.bare\n"), "..");
  world.git(root, "worktree", "add", "main");
  world.git(root, "worktree", "add", "../away");
  await WorkingThread.start(world, "hi", scripted, root);
  const [{ id: projectId, title, workspaceRoot }] = (await world.call("t3_project_list")).projects;
  assert.deepEqual([title, workspaceRoot], ["root", root]);
  for (const folder of [join(root, "main"), world.path("away")]) {
    assert.equal((await WorkingThread.start(world, "hi", scripted, folder)).folder, folder);
    assert.equal((await world.call("project_resolve", { path: folder })).id, projectId);
  }
  assertHas(await world.call("vcs_status", { projectId }), { isRepo: true, hasWorkingTreeChanges: false });
});
