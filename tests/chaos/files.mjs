// Applies, reverts, undoes, commits, removes and restores in one worktree, in which someone else writes too.

import assert from "node:assert/strict";
import { after, before, Bystander, work } from "../e2e/harness/bystander.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { delegating, mcp, tasksOf } from "../e2e/harness/tasks.mjs";
import { commitFiles, inNewWorktree, WorkingThread } from "../e2e/harness/workspaces.mjs";

export class FileWork {
  operations = 0;
  #seen;

  static async prepare(world) {
    const repository = world.repository("files");
    commitFiles(world, repository, before);
    const message = delegating(work, { isolation: "worktree", mode: "wait" });
    const thread = await WorkingThread.start(world, message, inNewWorktree, repository);
    const [{ taskId, childThreadId }] = await tasksOf(thread);
    const bystander = new Bystander(world, thread.folder, repository);
    const threadIds = [thread.id, childThreadId];
    return Object.assign(new FileWork(), { world, thread, taskId, bystander, threadIds });
  }

  /** `post(operation, args)` repeats a request until a daemon answers it, and gives `{status, body}`. */
  async round(number, post, untilOver) {
    const { bystander, thread } = this;
    const git = (...args) => this.world.git(thread.folder, ...args);
    const call = async (operation, args = {}, doneAlready = /^$/) => {
      // A daemon that has just started may still be putting the last one's work in order.
      const attempt = async () => {
        const answer = await post(operation, { threadId: thread.id, ...args });
        return answer.body.code !== "unavailable" && answer;
      };
      const { status, body } = await until(`${operation} is taken`, attempt, { limitMs: 180_000 });
      assert.ok(status === 200 || doneAlready.test(body.message), `${operation} failed: ${JSON.stringify(body)}`);
      return body;
    };
    const leaves = async (files, operation) => {
      const writer = setInterval(() => bystander.write(), 50);
      await operation().finally(() => clearInterval(writer));
      const { items } = await call("t3_thread_read", { view: "activity", limit: 100, afterPosition: this.#seen });
      this.#seen = items.at(-1)?.position ?? this.#seen;
      bystander.assertNothingLost(items.map(({ text }) => text).join("\n"), `in round ${number}`);
      assert.deepEqual(bystander.files, files, `${operation} in round ${number}`);
      ++this.operations;
    };
    const key = (name) => ({ clientRequestId: `${name} ${number}` });

    const kept = (await call("t3_thread_read", { runLimit: 1 })).recentRuns[0].ordinal;
    // An agent's call is refused while the one before it is being undone.
    await leaves(after, async () => {
      for (let attempt = 0; !("deep/new.txt" in bystander.files); ++attempt) {
        assert.ok(attempt < 20, "task_apply brings nothing.");
        const message = mcp("task_apply", { taskId: this.taskId });
        const { runId } = await call("t3_thread_send", { message, mode: "queue", ...key(`apply ${attempt}`) });
        await untilOver(thread.id, runId);
      }
    });
    await leaves(before, () => call("thread_revert", { toTurn: kept, ...key("revert") }));
    await leaves(after, () => call("thread_revert", { undo: true, ...key("undo") }));
    await leaves(after, () => call("thread_commit"));
    assert.equal(git("status", "--porcelain", "--untracked-files=no"), "");
    assert.equal(git("show", "HEAD:deep/new.txt"), "New.");
    await leaves(after, async () => {
      await call("worktree_remove", {}, /removed already/);
      await call("worktree_restore");
    });
    bystander.reset(before);
    git("reset", "--quiet", "main");
  }
}
