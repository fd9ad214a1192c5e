// The daemon is killed at every step of each change to a checkout, while someone else writes there.
// T3_SEED picks other moments for those writes.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { after, before, Bystander, work } from "./harness/bystander.mjs";
import { signal, until } from "./harness/processes.mjs";
import { entriesOf, scenario } from "./harness/scenario.mjs";
import { randomFrom, Stepper } from "./harness/stepper.mjs";
import { Caller, untilEnded } from "./harness/tasks.mjs";
import { scripted } from "./harness/threads.mjs";
import { commitFiles, inNewWorktree, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const seed = Number(process.env.T3_SEED ?? 1);
const contested = ["log", "gone.txt", "deep/new.txt"];

/** The notices that a thread has got since the last call. */
function noticesOf(world, threadId) {
  let afterPosition;
  return async () => {
    const { items } = await world.call("t3_thread_read", { threadId, view: "activity", limit: 100, afterPosition });
    afterPosition = items.at(-1)?.position ?? afterPosition;
    return items.filter(({ type }) => type === "system_notice").map(({ text }) => text).join("\n");
  };
}

const hasIntent = (world) =>
  world.exec("sqlite3", "-readonly", "-cmd", ".timeout 5000", world.database,
    "SELECT count(*) FROM threads WHERE control ->> 'intent' IS NOT NULL OR control ->> 'preparing'") !== "0";

/**
 * `prepare` brings the checkout to where `act` begins. `outcome` gives the files that it must then have, or several
 * such that it may have.
 */
function killedAtEveryStep(name, setUp) {
  scenario(`${name} loses nothing through a kill at any step (seed ${seed})`, async (world) => {
    commitFiles(world, world.repo, before);
    const stepper = new Stepper(world);
    let daemon = await stepper.serve();
    const { thread, prepare, act, outcome } = await setUp(world);
    const bystander = new Bystander(world, thread.folder ?? world.repo);
    const newNotices = noticesOf(world, thread.id);
    const random = randomFrom(seed, name.length);
    const pick = (list) => list[Math.floor(random() * list.length)];

    let killAt = 1;
    for (let isOver = false, mayClash = true; !isOver; ) {
      await prepare(bystander);
      await newNotices();
      // A write to one of the operation's own files may end it early. Its step is then tried again without.
      const clashAt = mayClash && random() < 0.5 ? Math.max(1, killAt - Math.floor(random() * 6)) : 0;
      let killed;
      await stepper.during(() => act().catch(() => {}), (step, number) => {
        if (number === clashAt || random() < 0.2) {
          bystander.write(number === clashAt ? pick(contested) : undefined);
        }
        if (number === killAt) {
          killed = step;
          signal(daemon.pid, "SIGKILL");
        }
      });
      if (killed) {
        await daemon.done;
        bystander.write(random() < 0.3 ? pick(contested) : undefined);
        daemon = await stepper.serve();
        await until("what was cut short is put in order", () => !hasIntent(world));
      }

      const when = `at step ${killAt}, ${killed}`;
      const allowed = [await outcome()].flat();
      const notices = await newNotices();
      bystander.assertNothingLost(notices, when);
      // A file that was written after it was replaced stays so, and a notice names it.
      const unnamed = (files) => Object.entries(files).filter(([path]) => !notices.includes(path)).sort();
      const isWhole = allowed.some((files) => isDeepStrictEqual(unnamed(files), unnamed(bystander.files)));
      assert.ok(isWhole, `Torn ${when}: ${JSON.stringify(bystander.files)} ${notices}`);
      assert.deepEqual(entriesOf(world.path(".t3d/userdata/intents")), [], when);

      isOver = !killed && !clashAt;
      mayClash = Boolean(killed);
      killAt += killed ? 1 : 0;
    }
    console.log(`${name}: ${killAt - 1} steps`);
    assert.ok(killAt > 5, "The stepper saw no steps.");
  });
}

async function reverting(world) {
  const thread = await WorkingThread.start(world, work, scripted);
  const isReverted = async () => (await thread.statuses())[0] === "rolled_back";
  const revert = () => world.call("thread_revert", { threadId: thread.id, toTurn: 0 });
  const undo = () => world.call("thread_revert", { threadId: thread.id, undo: true });
  const outcome = async () => ((await isReverted()) ? before : after);
  const bringTo = (reverted) => async (bystander) => {
    bystander.reset(await outcome());
    if ((await isReverted()) !== reverted) {
      await (reverted ? revert() : undo());
    }
  };
  return { thread, revert, undo, outcome, bringTo };
}

killedAtEveryStep("a revert", async (world) => {
  const { thread, revert, outcome, bringTo } = await reverting(world);
  return { thread, prepare: bringTo(false), act: revert, outcome };
});

killedAtEveryStep("an undo", async (world) => {
  const { thread, undo, outcome, bringTo } = await reverting(world);
  return { thread, prepare: bringTo(true), act: undo, outcome };
});

killedAtEveryStep("task_apply", async (world) => {
  const thread = await Caller.start(world);
  const task = await thread.delegate(work, { isolation: "worktree" });
  await untilEnded(thread, task);
  let applied;
  return {
    thread,
    prepare: (bystander) => ((applied = false), bystander.reset(before)),
    act: async () => ({ applied } = await thread.tool("task_apply", { taskId: task.taskId })),
    outcome: () => (applied ? after : [before, after]),
  };
});

killedAtEveryStep("a commit", async (world) => {
  const thread = await WorkingThread.start(world, work, scripted);
  const git = (...args) => world.git(world.repo, ...args);
  const base = git("rev-parse", "HEAD");
  const staged = { ...after, "staged.txt": "Mine.\n" };
  return {
    thread,
    prepare: (bystander) => {
      bystander.reset(after);
      git("reset", "--quiet", base);
      writeFiles(world.repo, staged);
      git("add", "staged.txt");
    },
    act: () => world.call("thread_commit", { threadId: thread.id }),
    outcome: () => {
      assert.equal(git("diff", "--cached", "--name-only"), "staged.txt");
      assert.match(git("diff", "--name-only", "--no-renames", base, "HEAD"), /^(deep\/new.txt\n(gone.txt\n)?log)?$/);
      assert.deepEqual(entriesOf(`${world.repo}/.git`).filter((name) => /t3-|lock/.test(name)), []);
      return staged;
    },
  };
});

async function removing(world) {
  const thread = await WorkingThread.start(world, work, inNewWorktree);
  const remove = () => world.call("worktree_remove", { threadId: thread.id });
  const restore = () => world.call("worktree_restore", { threadId: thread.id });
  const outcome = async () => {
    await restore();
    assert.deepEqual(entriesOf(`${thread.folder}/..`).filter((name) => name.startsWith(".")), []);
    return after;
  };
  return { thread, remove, restore, outcome };
}

killedAtEveryStep("a removal", async (world) => {
  const { thread, remove, outcome } = await removing(world);
  return { thread, prepare: (bystander) => bystander.reset(after), act: remove, outcome };
});

killedAtEveryStep("restoring", async (world) => {
  const { thread, remove, restore, outcome } = await removing(world);
  return { thread, prepare: (bystander) => (bystander.reset(after), remove()), act: restore, outcome };
});
