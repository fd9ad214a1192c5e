// Git work is queued by repository, and launches share a fetch.

import assert from "node:assert/strict";
import { until } from "./harness/processes.mjs";
import { assertHas, entriesOf, scenario } from "./harness/scenario.mjs";
import { hourly, Task } from "./harness/unattended.mjs";
import { inNewWorktree, WorkingThread } from "./harness/workspaces.mjs";

/** A program that waits until the test lets it go on to `command`. */
function slowProgram(world, name, command) {
  const calls = world.folder(`${name}.calls`);
  const script = `#!/bin/sh\ntouch '${calls}'/$$\nuntil test -e '${calls}.open'; do sleep 0.1; done\n${command}\n`;
  return {
    path: world.write(`${name}/program`, script, 0o755),
    script,
    calls: () => entriesOf(calls).length,
    reached: (count) => until(`${count} calls of ${name} wait`, () => entriesOf(calls).length >= count),
    open: () => world.write(`${name}.calls.open`, ""),
  };
}

function addSlowRemote(world, repository, remote) {
  world.git(repository, "remote", "add", "origin", world.repository(remote));
  world.git(repository, "fetch", "origin");
  world.git(repository, "remote", "set-head", "origin", "main");
  const program = slowProgram(world, `${remote}-upload`, 'exec git upload-pack "$@"');
  world.git(repository, "config", "remote.origin.uploadpack", program.path);
  return program;
}

/** Makes a worktree, takes checkpoints, and commits. */
async function workIn(world, repository) {
  const thread = await WorkingThread.start(world, "@@write quick.txt x", inNewWorktree, repository);
  assert.deepEqual(await thread.changes(), ["added quick.txt +1 -0"]);
  assert.ok((await thread.do("thread commit")).commit);
}

scenario("slow hooks and filters in one repository delay no other", async (world) => {
  await world.serve();
  const other = world.repository("other");
  const threads = [];
  for (let count = 0; count < 5; ++count) {
    threads.push(await WorkingThread.start(world, "@@write file.txt x"));
  }

  const hook = slowProgram(world, "hook", "true");
  world.write("repo/.git/hooks/pre-commit", hook.script, 0o755);
  const commits = threads.map((thread) => thread.do("thread commit"));
  await hook.reached(4);
  await workIn(world, other);
  hook.open();
  await Promise.all(commits);

  const filter = slowProgram(world, "filter", "cat");
  world.git(world.repo, "config", "filter.slow.clean", filter.path);
  world.write("repo/.git/info/attributes", "*.bin filter=slow\n");
  for (const thread of threads) {
    await thread.send("@@write file.bin x");
  }
  await filter.reached(4);
  await workIn(world, other);
  filter.open();
  await Promise.all(threads.map((thread) => thread.wait()));
});

scenario("slow remotes of many repositories delay no other", async (world) => {
  await world.serve();
  const names = ["a", "b", "c", "d", "e"];
  const remotes = names.map((name) => addSlowRemote(world, world.repository(name), `remote-${name}`));
  const launches = names.map((name) => WorkingThread.start(world, "@@say hi", inNewWorktree, world.path(name)));
  await Promise.all(remotes.map((remote) => remote.reached(1)));
  await workIn(world, world.repo);
  remotes.forEach((remote) => remote.open());
  await Promise.all(launches);
});

scenario("launches during a fetch share the next one, and so miss no push", async (world) => {
  await world.serve();
  const remote = addSlowRemote(world, world.repo, "remote");
  // A scheduled task's launch is answered while its fetch is under way.
  await world.t3(["project", "add", "."]);
  const [{ id: projectId }] = await world.json(["project", "list"]);
  const setup = { modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access" };
  const saved = await world.call("schedule_task", { projectId, prompt: "@@say hi", schedule: hourly, ...setup });
  const task = new Task(world, saved);
  const threads = [task.threadOf(await task.runNow())];
  await remote.reached(1);
  const latest = world.commit(world.path("remote"), "news");
  for (let count = 0; count < 3; ++count) {
    threads.push(task.threadOf(await task.runNow()));
  }
  remote.open();
  await Promise.all(threads.map((thread) => thread.wait()));
  assert.equal(remote.calls(), 2);
  const worktrees = (await world.json(["worktree", "list"])).filter(({ threadId }) => threadId !== threads[0].id);
  assert.deepEqual(worktrees.map(({ baseCommit }) => baseCommit), [latest, latest, latest]);

  const later = world.commit(world.path("remote"), "more");
  const { workspace } = await WorkingThread.start(world, "@@say hi", inNewWorktree);
  assertHas(workspace, { baseCommit: later, fetched: true });
  assert.equal(remote.calls(), 3);
});
