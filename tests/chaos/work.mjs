// The clients that keep a daemon busy, and their record of what it acknowledged.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { bearer, Doors } from "../e2e/harness/doors.mjs";
import { Hook } from "../e2e/harness/hooks.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { delegating } from "../e2e/harness/tasks.mjs";
import { strayProcess } from "../e2e/harness/threads.mjs";
import { idleThread, Task } from "../e2e/harness/unattended.mjs";
import { FileWork } from "./files.mjs";

export const deltas = 40;
/** The ledger shows what agents really did, whatever the store says. */
const scriptOf = (mark, middle = "") => `@@shell echo ${mark} >> ~/ledger ${middle} @@stream ${deltas} 20`;
export const markOf = (script) => script.match(/^@@shell echo (\S+) >> ~\/ledger /)?.[1];

const agent = { modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access" };
const patience = { limitMs: 180_000, pauseMs: 40 };

export class Work {
  /** `{threadId, sent: [{mark, runId, delegates}]}` */
  workers = [];
  /** `{mark, scheduledTaskId}` of the tasks that run once. */
  alarms = [];
  /** The runs that were asked of the interval task. */
  manualRuns = [];
  /** The numbers of the deliveries that got a 202. */
  delivered = [];
  retries = 0;
  #ended = false;

  static async prepare(world, agents, randomOf) {
    const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
    const alarmThread = await idleThread(world);
    const intervalThread = await idleThread(world);
    const interval = await Task.add(world, `@@stream ${deltas} 5`, "--every", "1m", "--thread", intervalThread.id);
    const hook = await Hook.make(world, `@@stream ${deltas} 5\n{{body.n}}`, { dedupe: { replayKey: "{{body.n}}" } });
    // The address stays, but the file that gives it is away while a daemon starts.
    const doors = new Doors(world.runtime.origin);
    const parts = { world, doors, agents, randomOf, projectId, alarmThread, intervalThread, interval, hook };
    return Object.assign(new Work(), parts, { files: await FileWork.prepare(world) });
  }

  /** Resolves after `end`, once every request has its answer. */
  run() {
    const workers = Array.from({ length: this.agents }, (_, index) => this.#drive(index, this.randomOf(index + 3)));
    const automation = [this.#setAlarm, this.#runInterval, this.#deliver].map(async (step, actor) => {
      const random = this.randomOf(actor);
      for (let number = 0; number === 0 || !this.#ended; ++number) {
        await step.call(this, number);
        await sleep(500 + random() * 1500);
      }
    });
    return Promise.all([...workers, ...automation, this.#changeFiles()]);
  }

  end() {
    this.#ended = true;
  }

  /** Repeats a request until a daemon answers it. */
  #answer(what, request) {
    let cut = false;
    const attempt = () =>
      request().catch((error) => {
        assert.match(String(error.code), /^(ECONNREFUSED|ECONNRESET|EPIPE)$/, error);
        this.retries += cut ? 0 : 1;
        cut = true;
      });
    return until(`${what} is answered`, attempt, patience);
  }

  #post(operation, args) {
    const fields = () => (typeof args === "function" ? args() : args);
    const send = () => this.doors.send(`POST /api/v1/${operation}`, bearer(this.world.token), fields());
    return this.#answer(operation, send);
  }

  async #call(operation, args) {
    const { status, body } = await this.#post(operation, args);
    assert.equal(status, 200, `${operation} failed: ${JSON.stringify(body)}`);
    return body;
  }

  #untilOver(threadId, runId) {
    const isOver = async () => !(await this.#call("t3_thread_wait", { threadId, runId, timeoutMs: 5000 })).timedOut;
    return until(`run ${runId} of thread ${threadId} ends`, isOver, patience);
  }

  async #drive(index, random) {
    const { threadId } = await this.#call("t3_thread_launch", {
      ...agent, projectId: this.projectId, title: `worker ${index}`, message: "@@say Ready.",
      workspaceStrategy: { type: index % 5 === 0 ? "worktree" : "root" }, clientRequestId: `launch ${index}`,
    });
    const sent = [];
    this.workers.push({ threadId, sent });
    while (sent.length === 0 || !this.#ended) {
      const mark = `worker-${index}-${sent.length}`;
      const choice = random();
      const delegates = sent.length === 0 || choice < 0.15;
      const task = delegating(scriptOf(`${mark}-child`), { title: mark, clientRequestId: mark });
      const message = scriptOf(mark, delegates ? task : choice > 0.98 ? strayProcess : "");
      const send = () => this.#call("t3_thread_send", { threadId, message, mode: "queue", clientRequestId: mark });
      const { runId } = await send();
      if (random() < 0.1) {
        assert.equal((await send()).runId, runId, `A repeat of ${mark} got another run.`);
      }
      sent.push({ mark, runId, delegates });
      // One message always waits behind the turn, so that the agent is never idle.
      if (sent.length > 1) {
        await this.#untilOver(threadId, sent.at(-2).runId);
      }
    }
  }

  async #changeFiles() {
    for (let number = 0; number === 0 || !this.#ended; ++number) {
      await this.files.round(number, this.#post.bind(this), this.#untilOver.bind(this));
    }
  }

  async #setAlarm(number) {
    const mark = `alarm-${number}`;
    // A repeat has a later time, since one that has passed is refused.
    const { scheduledTaskId } = await this.#call("schedule_task", () => ({
      projectId: this.projectId, threadId: this.alarmThread.id, prompt: scriptOf(mark), clientRequestId: mark,
      schedule: { type: "once", runAt: new Date(Date.now() + 2000).toISOString() },
    }));
    this.alarms.push({ mark, scheduledTaskId });
  }

  async #runInterval(number) {
    const args = { taskId: this.interval.id, clientRequestId: `manual-${number}` };
    const { runId } = await this.#call("run_scheduled_task_now", args);
    this.manualRuns.push(runId);
    if (runId) {
      await this.#untilOver(this.intervalThread.id, runId);
    }
  }

  async #deliver(n) {
    const { status, outcome } = await this.#answer("a delivery", () => this.hook.send({ n }));
    assert.match(`${status} ${outcome}`, /^(202 (accepted|duplicate)|429 (rate_limited|queue_full))$/);
    if (status === 202) {
      this.delivered.push(n);
    }
  }
}
