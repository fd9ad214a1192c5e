// What goes with a thread or a project, and what stays.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { delegating, flatten, tasksOf } from "./harness/tasks.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { scripted } from "./harness/threads.mjs";
import { Task, untilEqual } from "./harness/unattended.mjs";
import { commitFiles, filesIn, refsIn, setUpWith, WorkingThread } from "./harness/workspaces.mjs";
import { appScenario } from "./protocol/app.mjs";

const attach = (world, name) => ["--attach", world.write(name, name)];
const storedFiles = (world) =>
  world.exec("find", `${world.base}/userdata/attachments`, "-name", "*.txt", "-printf", "%f ").split(" ").sort().join();

scenario("tasks at every depth, their refs and attachments go with a thread, also through a kill", async (world) => {
  const brief = delegating(delegating("@@say deep"), { isolation: "worktree" });
  const parent = await WorkingThread.start(world, brief, [...scripted, ...attach(world, "note.txt")]);
  const children = flatten(await tasksOf(parent)).map(({ childThreadId }) => childThreadId);
  assertHas(await world.call("deletion_preview", { threadId: parent.id }), {
    threadCount: 3, taskThreadCount: 2, attachmentCount: 1,
  });
  await world.call("thread_delete", { threadId: parent.id });
  await world.killDaemon();
  await world.serve();
  for (const child of children) {
    await assertRefused(world, ["thread", "show", child], /no thread/);
  }
  await untilEqual(() => [storedFiles(world), refsIn(world, "refs/t3/")], ["", []]);
  assertHas((await world.json(["worktree", "list"]))[0], { state: "ready", threadState: "deleted" });
});

scenario("an attachment stays for as long as any thread shows it", async (world) => {
  const source = await WorkingThread.start(world, "hi", [...scripted, ...attach(world, "forked.txt")]);
  const fork = new WorkingThread(world, (await source.fork()).id);
  await source.send("hi", "--wait", ...attach(world, "own.txt"));
  const attachments = [await world.call("attachment_upload", { name: "twice.txt", dataBase64: "aGk=" })];
  const other = await WorkingThread.start(world, "hi", scripted);
  for (const thread of [source, other]) {
    await world.call("t3_thread_send", { threadId: thread.id, message: "hi", attachments });
    await thread.wait();
  }
  await world.t3(["stop"]);
  for (const [thread, left] of [[source, "forked.txt,twice.txt"], [fork, "twice.txt"], [other, ""]]) {
    await thread.do("thread delete");
    assert.equal(storedFiles(world), left);
  }
});

scenario("attachments have a quota", async (world) => {
  world.settings({ limits: { attachmentBytes: "1M" } });
  const flags = [...scripted, "--attach", world.write("large.txt", "x".repeat(600_000))];
  const thread = await WorkingThread.start(world, "hi", flags);
  await assertRefused(world, ["thread", "start", ".", "hi", ...flags], /1 MiB.*limits\.attachmentBytes/);
  await thread.do("thread delete");
  await untilEqual(() => storedFiles(world), "");
  await WorkingThread.start(world, "hi", flags);
});

scenario("a terminal says what will go, and automations are paused with the reason", async (world) => {
  const thread = await WorkingThread.start(world, "hi");
  const task = await Task.add(world, "@@shell pwd", "--every", "1h", "--thread", thread.id, "--title", "Standup");
  for (const [answer, exit] of [["", 1], ["y", 0]]) {
    const terminal = onTerminal(world, ["thread", "delete", thread.id]);
    await terminal.sees('Paused: 1 automation ("Standup")');
    await terminal.sees("[y/N]");
    terminal.type(`${answer}\n`);
    await terminal.exits(exit);
  }
  const paused = await task.read();
  assertHas(paused, { enabled: false, boundThreadId: null, nextRunAt: null });
  assert.match(paused.pausedReason, /thread, "hi", was deleted/);

  await world.t3(["schedule", "resume", task.id]);
  const { threadId } = await world.call("run_scheduled_task_now", { taskId: task.id });
  assert.match((await new WorkingThread(world, threadId).wait()).reply, /worktrees/);

  const hook = new Task(world, await world.json(["hook", "add", ".", "hi", ...scripted]));
  const terminal = onTerminal(world, ["project", "remove", ".", "--force"]);
  await terminal.sees("Paused: 2 automations");
  await terminal.sees("[y/N]");
  terminal.type("y\n");
  await terminal.exits(0);
  for (const each of [task, hook]) {
    assert.match((await each.read()).pausedReason, /project, "repo", was removed/);
    await assertRefused(world, ["schedule", "resume", each.id], /project add/);
  }
  await world.t3(["project", "add", "."]);
  await world.t3(["schedule", "resume", hook.id]);
  assertHas(await hook.read(), { enabled: true, pausedReason: null });
});

appScenario("onlyIfUnused deletes an empty thread, and keeps one with a conversation", async (app) => {
  const [empty, used] = [await app.createThread(), await app.launch("hi")];
  await used.finished();
  for (const { id: threadId } of [used, empty]) {
    await app.dispatch({ type: "thread.delete", threadId, onlyIfUnused: true });
  }
  await untilEqual(() => [...app.shell.state.active.keys()], [used.id]);
});

scenario("prune frees caches and unchanged copies, also after a removal that kept them", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": ".env\nnode_modules\n*.log\n", ".worktreeinclude": ".env\n" });
  world.write("repo/.env", "KEY=1\n");
  setUpWith(world, { Install: "mkdir node_modules; head -c 2000000 /dev/zero > node_modules/big" });
  const [pruned, removed] = await Promise.all([1, 2].map(() => WorkingThread.start(world, "@@write notes.log x")));
  assertHas(await removed.do("worktree remove"), { setAside: ["node_modules", "notes.log"] });
  for (const thread of [pruned, removed]) {
    await thread.do("thread settle");
  }
  assert.ok((await world.json(["worktree", "prune"])).freedBytes > 4e6);
  const left = Object.keys(filesIn(join(world.base, "worktrees"))).map((path) => path.split("/").at(-1));
  assert.deepEqual(left, ["notes.log", "notes.log"]);
  assert.equal(await removed.ask("@@shell cat .env notes.log"), "RESULT: KEY=1\nx\n");
  assert.ok(existsSync(join(removed.folder, "node_modules/big")));
});
