// Lands random changes while the daemon is killed, someone else pushes, and the user edits their checkout.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { addOrigin, keepBothSides, subjects, tipOf } from "../e2e/harness/landing.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { randomFrom } from "../e2e/harness/stepper.mjs";
import { commitFiles, refsIn } from "../e2e/harness/workspaces.mjs";

const sharedFiles = ["shared-0.txt", "shared-1.txt", "shared-2.txt"];
// A thread's own check passes whatever it has done, so that only the queue's stands between it and main.
const check = `case $PWD in */.candidates/*) ! ls bad-* 2>/dev/null && git rev-parse 'HEAD^{tree}' >> ~/passed;; esac`;

function changeNumbered(number, random) {
  const [title, dice] = [`Change ${number}`, random()];
  const own = `@@write own/${number} ${number}`;
  if (dice < 0.2) {
    const file = sharedFiles[number % sharedFiles.length];
    return { number, title, file, message: `${own} @@shell echo line-${number} >> ${file} ${keepBothSides(file)}` };
  }
  if (dice < 0.3) {
    return { number, title, message: `${own} @@write bad-${number} x @@on Landing failed: check @@shell rm -f bad-*` };
  }
  return dice < 0.36 ? { number, title, isBad: true, message: `${own} @@write bad-${number} x` }
    : { number, title, message: own };
}

const shell = (world, cwd, script) => world.spawn(["sh", "-ec", script], { cwd }).done;

async function pushMeanwhile(world, random, isOver) {
  const clone = world.path("other");
  world.git(world.home, "clone", "--quiet", "origin.git", clone);
  const pushed = [];
  for (let number = 0; !isOver(); ++number) {
    const { code } = await shell(world, clone, `git fetch -q; git reset -q --hard origin/main; echo > other-${number}
      git add .; git commit -qm "Other ${number}"; git push -q`);
    pushed.push(...(code === 0 ? [`Other ${number}`] : []));
    await sleep(random() * 3000);
  }
  return pushed;
}

const rescued = (world, file) =>
  refsIn(world, "refs/t3/").filter((ref) => ref.includes("rescued"))
    .map((ref) => world.git(world.repo, "log", "--patch", "--format=", ref, "--", file)).join("\n");

/** Its edits to notes.txt stay. Those to a shared file are in the way for a while, and then taken back. */
async function editMeanwhile(world, random, isOver) {
  let count = 0;
  for (; !isOver(); await sleep(random() * 200)) {
    fs.appendFileSync(join(world.repo, "notes.txt"), `note-${++count}\n`);
    if (random() < 0.1) {
      const [file, edit] = [sharedFiles[count % sharedFiles.length], `edit-${count}\n`];
      fs.appendFileSync(join(world.repo, file), edit);
      await sleep(random() * 400);
      await until(`${edit} is in ${file}, or rescued`, () =>
        world.read(`repo/${file}`).includes(edit) || `${rescued(world, file)}\n`.includes(edit));
      await until("git can put the file back", async () =>
        (await shell(world, world.repo, `git checkout ${file}`)).code === 0);
    }
  }
  return count;
}

export async function landingChaos(world, { changes: count, kills, seed, progress = () => {} }) {
  commitFiles(world, world.repo, Object.fromEntries([...sharedFiles, "notes.txt"].map((file) => [file, ""])));
  const origin = addOrigin(world);
  const start = tipOf(world);
  await world.serve();
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  const random = randomFrom(seed, 0);
  const changes = Array.from({ length: count }, (_, number) => changeNumbered(number, random));
  let isOver = false;
  const others = Promise.all([
    pushMeanwhile(world, randomFrom(seed, 1), () => isOver), editMeanwhile(world, randomFrom(seed, 2), () => isOver),
  ]);
  others.catch(() => (isOver = true));

  for (let round = 1, launched = 0; round <= kills && !isOver; ++round) {
    for (; launched < Math.ceil((count * round) / kills); ++launched) {
      const { title, message } = changes[launched];
      changes[launched].threadId = (await world.call("t3_thread_launch", {
        projectId, title, message, push: true, runtimeMode: "full-access", verify: { command: check },
        modelSelection: { instanceId: "scripted" },
      })).threadId;
    }
    // Every other kill aims at the moment at which the checkout is moved.
    const end = Date.now() + random() * 1000;
    const isLocked = () => fs.lstatSync(join(world.repo, ".git/index.lock"), { throwIfNoEntry: false });
    while (Date.now() < end && !(round % 2 && isLocked())) {
      await sleep(2);
    }
    await sleep(random() * 30);
    await world.killDaemon();
    await world.serve();
    progress(`${round} kills`);
  }
  const threadIds = changes.map(({ threadId }) => threadId).filter(Boolean);
  const rest = async () => {
    for (;;) {
      const { landings, finished } = await world.call("land_wait", { threadIds });
      if (finished) {
        return landings;
      }
    }
  };
  const before = await rest();
  isOver = true;
  const [pushed, notes] = await others;
  // Those that the user's edits were in the way of.
  await world.call("thread_land", { all: true, projectId, push: true });
  const landings = await rest();
  // fsck takes an object that is being packed in the background for a missing one.
  world.git(world.repo, "-c", "maintenance.auto=false", "pull", "--quiet", "--ff-only");
  await until("git has packed", () => !fs.existsSync(join(world.repo, ".git/gc.pid")));

  const passed = new Set(world.read("passed").split("\n"));
  const tips = [world.repo, origin].flatMap((folder) =>
    world.git(folder, "log", "--walk-reflogs", "--format=%H %T %s", "main").split("\n").map((line) => line.split(" ")));
  for (const [commit, tree, subject] of tips) {
    assert.ok(passed.has(tree) || ["Other", "Add"].includes(subject), `main was at ${commit}, which has not passed.`);
  }
  const history = subjects(world, "main", origin);
  assert.equal(world.git(origin, "merge-base", start, "main"), start);
  assert.deepEqual(pushed.filter((subject) => !history.includes(subject)), []);
  for (const [index, { number, title, file, isBad }] of changes.entries()) {
    const { status, reason } = landings[index];
    const times = history.filter((subject) => subject === title).length;
    // A change may lose each of its three tries to others that touch the same lines.
    const mayBeHeld = isBad ? /^Its check exited/ : file ? /^It conflicts/ : /$./;
    assert.ok((status === "landed" && !isBad) || (status === "held" && mayBeHeld.test(reason)),
      `${title}: ${status}, ${reason}`);
    assert.equal(times, status === "landed" ? 1 : 0, `${title} is ${status}.`);
    assert.equal(world.read(`repo/own/${number}`), times ? `${number}\n` : "");
    assert.equal(file ? world.read(`repo/${file}`).split(`line-${number}\n`).length - 1 : times, times, title);
  }
  assert.equal(world.read("repo/notes.txt"), Array.from({ length: notes }, (_, at) => `note-${at + 1}\n`).join(""));
  assert.equal(world.git(world.repo, "status", "--porcelain", "--ignored"), "M notes.txt");
  const landed = landings.filter(({ status }) => status === "landed").length;
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 1 + count - landed);
  assert.equal(refsIn(world, "refs/heads/").length, 1 + count - landed);
  world.git(world.repo, "fsck", "--no-dangling");
  return {
    "changes landed": landed,
    "changes held": count - landed,
    "changes sent back": landings.filter(({ attempts }) => attempts > 1).length,
    "changes held for a while by an edit": before.filter(({ reason }) => /uncommitted edits/.test(reason)).length,
    "tips that main had": tips.length,
    "pushes by someone else": pushed.length,
    "kills of the daemon": kills,
  };
}
