// Writes a data directory with one of each kind of record, and the answers that it must always give.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { Clock } from "../e2e/harness/clock.mjs";
import { GitHub } from "../e2e/harness/github.mjs";
import { Hook } from "../e2e/harness/hooks.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { delegating, tasksOf } from "../e2e/harness/tasks.mjs";
import { scripted, Thread } from "../e2e/harness/threads.mjs";
import { idleThread, Task } from "../e2e/harness/unattended.mjs";
import { inWorld } from "../e2e/harness/world.mjs";
import { fixtures, install, keptFiles, repository, writtenAt } from "./data.mjs";

/** It takes the place of the hook's real token, byte for byte. */
const dummyToken = "whk_".padEnd(47, "0");

async function fill(world) {
  const clock = new Clock(world, writtenAt);
  const github = await GitHub.start(world, { clock });
  fs.mkdirSync(dirname(repository));
  fs.cpSync(world.repo, repository, { recursive: true });
  world.repo = repository;
  await world.serve();

  const tools = await idleThread(world, "@@think Hm. @@todo +Read | >Write @@write notes.txt héllo 😀 @@say Written.");
  await tools.ask("@@shell cat notes.txt @@echo");
  await tools.send("@@ask Which colour? | Red | Blue @@echo");
  await world.t3(["answer", (await tools.request("question")).id, "Blue"]);
  await tools.wait();
  await world.t3(["thread", "pin", tools.id]);
  const fork = await tools.fork();
  await fork.ask("@@say Forked.");
  await world.t3(["pr", "link", tools.id, github.open().url]);
  await until("the pull request is read", async () =>
    JSON.stringify(await world.json(["pr", "list", tools.id])).includes("Fix it"));

  const parent = await idleThread(world, delegating("@@say From the child.", { title: "A task" }));
  const [{ childThreadId }] = await tasksOf(parent);
  const failed = await Thread.start(world, "@@say Partial. @@error 503");
  await failed.wait(1);
  const archived = await idleThread(world, "@@say Put away.");
  await world.t3(["thread", "archive", archived.id]);

  const schedule = await Task.add(world, "@@say On time.", "--cron", "0 3 * * sun", "--continue");
  await schedule.runNow();
  await schedule.reaches("completed");
  const hook = await Hook.make(world, "@@say Hooked.\n{{body.n}}", { dedupe: { replayKey: "{{body.n}}" } });
  const { deliveryId } = (await hook.send({ n: 1 })).body;
  await hook.reaches("completed");
  const keyed = ["thread", "start", ".", "@@say Once.", ...scripted, "--key", "kept"];
  await new Thread(world, (await world.json(keyed)).threadId).wait();
  return {
    tools: tools.id, fork: fork.id, parent: parent.id, child: childThreadId, archived: archived.id,
    schedule: schedule.id, hook: hook.id, hookUrl: hook.url, deliveryId, keyed,
  };
}

async function writeFiles(world, folder, hookToken) {
  await world.t3(["stop"]);
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  world.exec("sqlite3", world.database, "PRAGMA wal_checkpoint(TRUNCATE)");
  assert.equal(hookToken.length, dummyToken.length);
  const stored = fs.readFileSync(world.database, "latin1").replaceAll(hookToken, dummyToken);
  fs.writeFileSync(world.database, stored, "latin1");
  keptFiles.forEach((file) => fs.copyFileSync(world.path(".t3d/userdata", file), join(folder, file)));
  world.git(repository, "bundle", "create", join(folder, "repository.bundle"), "--all");
  for (const text of [world.root, world.binary, world.token, "dummy-github-token", `"${hostname()}"`]) {
    assert.ok(!stored.includes(text), `The store holds ${text}.`);
  }
}

async function readAll(world, ids) {
  const answers = [];
  const ask = async (operation, args = {}) => {
    answers.push({ operation, args, result: await world.call(operation, args) });
    return answers.at(-1).result;
  };
  const projectId = (await ask("t3_project_list")).projects[0].id;
  for (const archived of [false, true]) {
    for (const { threadId } of (await ask("t3_thread_list", { projectId, archived })).threads) {
      await ask("t3_thread_read", { threadId, view: "activity", limit: 100, runLimit: 50, maxCharsPerItem: 10_000 });
    }
  }
  await ask("thread_tree", { threadId: ids.parent });
  await ask("thread_diff", { threadId: ids.tools });
  await ask("list_thread_pull_requests", { threadId: ids.tools });
  await ask("t3_thread_search", { projectId, query: "Forked" });
  await ask("list_scheduled_tasks", { projectId });
  await ask("schedule_history", { scheduledTaskId: ids.schedule });
  await ask("schedule_history", { scheduledTaskId: ids.hook });
  await ask("hook_deliveries", { deliveryId: ids.deliveryId });
  return answers;
}

const { folder, ids } = await inWorld({}, async (world) => {
  const { hookUrl, ...made } = await fill(world);
  const [hookToken] = hookUrl.match(/whk_[\w-]+/);
  const path = join(fixtures, (await world.call("server_status")).version);
  await writeFiles(world, path, hookToken);
  return { folder: path, ids: { ...made, hookPath: new URL(hookUrl).pathname.replace(hookToken, dummyToken) } };
});
await inWorld({}, async (world) => {
  install(world, folder);
  await world.serve();
  const answers = (await readAll(world, ids)).map((answer) => JSON.stringify(answer)).join(",\n");
  fs.writeFileSync(join(folder, "expected.json"), `{"ids": ${JSON.stringify(ids)}, "answers": [\n${answers}\n]}\n`);
});
console.log(`Wrote ${folder}.`);
// The stand-in for GitHub still listens.
process.exit(0);
