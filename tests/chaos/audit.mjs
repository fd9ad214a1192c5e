// Compares what a daemon acknowledged with what it stored, what agents did, and what is still running.

import assert from "node:assert/strict";
import { join } from "node:path";
import { bearer } from "../e2e/harness/doors.mjs";
import { fetchJson } from "../e2e/harness/http.mjs";
import { argvOf, parentOf, until } from "../e2e/harness/processes.mjs";
import { entriesOf } from "../e2e/harness/scenario.mjs";
import { tasksOf } from "../e2e/harness/tasks.mjs";
import { counted, Thread } from "../e2e/harness/threads.mjs";
import { Task, untilEqual } from "../e2e/harness/unattended.mjs";
import { deltas, markOf } from "./work.mjs";

const count = (list, value) => list.filter((each) => each === value).length;

async function listThreads(world, filter = {}) {
  const threads = [];
  for (let cursor = 0; cursor !== null; ) {
    const page = await world.call("t3_thread_list", { allProjects: true, limit: 100, cursor, ...filter });
    threads.push(...page.threads);
    cursor = page.nextCursor;
  }
  return threads;
}

/** Each run, with its prompt, its reply and its error. */
async function runsOf(world, threadId) {
  const headers = { ...bearer(world.token), "x-t3-orchestration-protocol": "2" };
  const { body } = await fetchJson(`${world.runtime.origin}/api/orchestration/threads/${threadId}`, { headers });
  const { runs, visibleTurnItems } = body.projection;
  const items = visibleTurnItems.map(({ item }) => item);
  return runs.sort((a, b) => a.ordinal - b.ordinal).map(({ id, status }) => {
    const ofType = (type) => items.filter((item) => item.runId === id && item.type === type);
    const text = (type) => ofType(type).map((item) => item.text).join("");
    const [errors, toolId] = [ofType("error"), ofType("dynamic_tool")[0]?.id];
    return { id, status, prompt: text("user_message"), reply: text("assistant_message"), errors, toolId };
  });
}

async function untilQuiet(world, work) {
  await world.t3(["schedule", "pause", work.interval.id]);
  const isOpen = ({ status }) => ["pending", "running"].includes(status);
  let open;
  const isQuiet = async () => {
    const { tasks } = await world.call("list_scheduled_tasks", { projectId: work.projectId });
    const firings = [...(await work.hook.history()), ...(await work.interval.history())];
    const busy = await listThreads(world, { statuses: ["preparing", "queued", "starting", "running", "waiting"] });
    open = [...tasks.filter((task) => task.nextRunAt && task.enabled), ...firings.filter(isOpen), ...busy];
    return open.length === 0;
  };
  // A task's end starts a wake in a thread that was seen idle a moment before.
  const staysQuiet = async () => (await isQuiet()) && isQuiet();
  await until("all work has ended", staysQuiet, { limitMs: 120_000, pauseMs: 250 }).catch((error) => {
    assert.deepEqual(open, [], "These are stuck.");
    throw error;
  });
}

/** Only the kill of its agent excuses a run, and one kill excuses one. */
function assertRuns(threadId, runs, kills, ledger) {
  const failed = runs.filter(({ status }) => status !== "completed");
  assert.ok(failed.length <= kills, `Thread ${threadId} had ${kills} kills, and ${JSON.stringify(failed)}`);
  for (const run of runs) {
    const described = `Thread ${threadId}: ${JSON.stringify(run)}`;
    const completed = run.status === "completed";
    assert.ok(completed || run.status === "failed", described);
    assert.deepEqual(run.errors.map(({ failure }) => failure.code), completed ? [] : ["agent_exited"], described);
    if (/^@@.*stream/.test(run.prompt)) {
      assert.ok(completed ? run.reply === counted(deltas) : counted(deltas).startsWith(run.reply), described);
    }
    const mark = markOf(run.prompt);
    assert.ok(!mark || !completed || ledger.has(mark), `It is not in the ledger. ${described}`);
  }
}

async function assertWorker(world, { threadId, sent }, runs) {
  const stored = runs.filter(({ prompt }) => markOf(prompt));
  const expected = sent.map(({ mark, runId }) => [mark, runId]);
  assert.deepEqual(stored.map(({ prompt, id }) => [markOf(prompt), id]), expected);

  const tasks = await tasksOf(new Thread(world, threadId));
  const titles = tasks.map(({ title }) => title);
  sent.forEach(({ mark, delegates }, index) => {
    const allowed = delegates ? (stored[index].status === "completed" ? [1] : [0, 1]) : [0];
    assert.ok(allowed.includes(count(titles, mark)), `${mark} made ${count(titles, mark)} tasks.`);
  });
  const wakes = runs.map(({ prompt }) => prompt).join("\n");
  const told = [...wakes.matchAll(/^Task (\S+) \(.*\): \w+\./gm)].map(([, id]) => id);
  for (const task of tasks) {
    const run = stored.find(({ prompt }) => markOf(prompt) === task.title);
    const described = JSON.stringify({ threadId, task, run });
    assert.ok(task.completedAt && task.status !== "cancelled", `A task is stuck or cancelled: ${described}`);
    const times = count(told, task.taskId);
    task.woke = times === 1;
    if (!task.woke) {
      // A call that is repeated after the task's end gets the result itself, and then no wake is due.
      const { items } = await world.call("t3_thread_read", { threadId, itemId: run.toolId, maxCharsPerItem: 10_000 });
      const gotResult = items[0].text.includes('"workState":"result_available"');
      assert.ok(times === 0 && gotResult, `It was told ${times} times: ${described}\n${items[0].text}`);
    }
  }
  return tasks;
}

async function assertSchedules(world, work, runs) {
  const marks = runs.get(work.alarmThread.id).slice(1).map(({ prompt }) => markOf(prompt));
  assert.deepEqual(marks.sort(), work.alarms.map(({ mark }) => mark).sort());
  for (const alarm of work.alarms) {
    const statuses = (await new Task(world, alarm).history()).map(({ status }) => status);
    assert.match(statuses.join(), /^(completed|failed)$/, alarm.mark);
  }

  const history = await work.interval.history();
  const manual = history.filter(({ kind }) => kind === "manual");
  assert.deepEqual(manual.map(({ runId }) => runId), work.manualRuns);
  const slots = history.filter(({ kind }) => kind !== "manual").map(({ slot }) => slot);
  assert.equal(new Set(slots).size, slots.length, `A slot fired twice: ${slots}`);
  const started = runs.get(work.intervalThread.id).slice(1).map(({ id }) => id);
  assert.deepEqual(started.sort(), history.map(({ runId }) => runId).filter(Boolean).sort());
  return marks.length + started.length;
}

async function assertHook(work, runs) {
  const prompts = runs.get((await work.hook.read()).boundThreadId).map(({ prompt }) => prompt);
  assert.deepEqual(prompts.map((prompt) => Number(prompt.match(/>(\d+)</)[1])), work.delivered);
}

/** Every process is the daemon, or is under the keeper of an agent that the daemon lists. */
async function assertAllOwned(world) {
  const folders = () => entriesOf(join(world.base, "runtime/agents"));
  await untilEqual(async () => {
    const { pid: daemon, agents } = await world.call("server_status");
    const keepers = agents.map(({ pid }) => parentOf(pid)).filter((pid) => argvOf(pid).includes("keep"));
    const isKept = (pid) => pid > 1 && (keepers.includes(pid) || isKept(parentOf(pid)));
    return {
      unowned: world.processes().filter((pid) => pid !== daemon && !isKept(pid)).map((pid) => argvOf(pid).join(" ")),
      deadAgents: agents.length - keepers.length,
      spareFolders: folders().length - keepers.length,
    };
  }, { unowned: [], deadAgents: 0, spareFolders: 0 });
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
  // A daemon that stops may leave its keepers' folders for the next one to remove.
  await world.serve();
  await untilEqual(folders, []);
  await world.t3(["stop"]);
}

/** `victims` has a thread's id for each kill of its agent. Gives counts by name, and stops the daemon. */
export async function audit(world, work, victims) {
  await untilQuiet(world, work);
  const lines = world.read("ledger").trim().split("\n");
  const ledger = new Set();
  for (const line of lines) {
    assert.ok(!ledger.has(line), `${line} was carried out twice.`);
    ledger.add(line);
  }

  const runs = new Map();
  for (const { threadId } of await listThreads(world)) {
    // Their runs were checked by what they did to the files.
    if (!work.files.threadIds.includes(threadId)) {
      runs.set(threadId, await runsOf(world, threadId));
    }
  }
  const tasks = [];
  for (const worker of work.workers) {
    tasks.push(...(await assertWorker(world, worker, runs.get(worker.threadId))));
    const marks = worker.sent.map(({ mark }) => mark).filter((mark) => ledger.has(mark));
    assert.deepEqual(lines.filter((line) => marks.includes(line)), marks, "Messages changed their order.");
  }
  runs.forEach((ofThread, threadId) => assertRuns(threadId, ofThread, count(victims, threadId), ledger));
  for (const { childThreadId, status } of tasks) {
    assert.deepEqual(runs.get(childThreadId).map((run) => run.status), [status], `The task of ${childThreadId}`);
  }
  // The other three are those of the alarms, the interval and the hook.
  assert.equal(runs.size, work.agents + tasks.length + 3, "A thread was made twice.");
  const scheduled = await assertSchedules(world, work, runs);
  await assertHook(work, runs);

  await assertAllOwned(world);
  assert.deepEqual(entriesOf(join(world.base, "userdata/intents")), []);
  assert.equal(world.exec("sqlite3", world.database, "PRAGMA integrity_check"), "ok");
  const all = [...runs.values()].flat();
  return {
    "messages": work.workers.flatMap(({ sent }) => sent).length,
    "delegated tasks": tasks.length,
    "of them answered in the call, with no wake": tasks.filter(({ woke }) => !woke).length,
    "scheduled runs": scheduled,
    "hook deliveries": work.delivered.length,
    "runs": all.length,
    "runs that failed with their killed agent": all.filter(({ status }) => status === "failed").length,
  };
}
