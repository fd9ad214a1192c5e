import assert from "node:assert/strict";
import { join } from "node:path";
import { signal, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Stepper } from "./harness/stepper.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { commitFiles, gitState, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

/** A thread of three turns, and its files before the first and after each. */
async function threeTurns(world, flags) {
  const thread = await WorkingThread.start(world, "apricot @@write a.txt one @@say First.", flags);
  const files = [{ "README.md": "README.md\n" }, thread.files];
  for (const message of ["banana @@write a.txt two @@write deep/b.txt x", "cherry @@shell rm README.md"]) {
    await thread.ask(`${message} @@say Later.`);
    files.push(thread.files);
  }
  return { thread, files };
}

const refused = (thread, flags, pattern) =>
  assertRefused(thread.world, ["thread", "revert", thread.id, ...flags], pattern);

scenario("a revert takes back files and conversation, and the thread goes on from there", async (world) => {
  const { thread, files } = await threeTurns(world);
  assertHas(await thread.revertTo(1), { threadId: thread.id, turn: 1, runsChanged: 2 });
  assert.deepEqual(thread.files, files[1]);
  assert.deepEqual(await thread.statuses(), ["completed", "rolled_back", "rolled_back"]);
  assert.deepEqual(await thread.said("assistant"), ["First."]);
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0"]);
  assert.deepEqual(await world.json(["thread", "search", "banana"]), []);
  assert.doesNotMatch((await world.t3(["thread", "export", thread.id])).stdout, /banana/);
  assert.deepEqual(await (await thread.fork()).said("assistant"), ["First."]);

  // The history comes with the first prompt, and @@seen looks only at earlier ones.
  await thread.ask("@@write c.txt x");
  assert.deepEqual([await thread.ask("@@seen banana"), await thread.ask("@@seen apricot")], ["UNSEEN", "SEEN"]);
  assert.deepEqual(await thread.changes("--turn", "4"), ["added c.txt +1 -0"]);
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0", "added c.txt +1 -0"]);
  await refused(thread, ["--undo"], /undo/i);
  await refused(thread, ["--to-turn", "2"], /turn 2/i);

  await thread.revertTo(0);
  assert.deepEqual([thread.files, await thread.said("user")], [files[0], []]);
  const { items } = JSON.parse((await world.t3(["thread", "export", thread.id, "--format", "json"])).stdout);
  assert.deepEqual(items.map(({ type }) => type), ["system_notice"]);
  await thread.ask("hello");
  assert.equal(await thread.ask("@@seen apricot"), "UNSEEN");
});

scenario("forced reverts are undone one at a time, with a person's edits, and need no daemon", async (world) => {
  const { thread, files } = await threeTurns(world);
  await world.t3(["stop"]);
  writeFiles(thread.folder, { "a.txt": "By hand.\n", "mine.txt": "Mine.\n" });
  const edited = thread.files;

  const { savedRef } = await thread.revertTo(2, "--force");
  assert.deepEqual(thread.files, files[2]);
  assert.equal(world.git(world.repo, "show", `${savedRef}:mine.txt`), "Mine.");
  const { stdout, stderr } = await world.t3(["thread", "revert", thread.id, "--to-turn", "0"]);
  assert.equal(stdout, "Reverted. The thread is before its first turn.\n");
  assert.ok(stderr.includes(`t3 thread revert ${thread.id} --undo`), stderr);

  assertHas(await thread.undo(), { turn: 2, runsChanged: 2 });
  assert.deepEqual(thread.files, files[2]);
  writeFiles(thread.folder, { "meanwhile.txt": "Between the two.\n" });
  const undone = await thread.do("thread revert", "--undo", "--force");
  assert.deepEqual([undone.turn, thread.files], [3, edited]);
  assert.equal(world.git(world.repo, "show", `${undone.savedRef}:meanwhile.txt`), "Between the two.");
  await refused(thread, ["--undo"], /undo/i);
  assert.equal(world.runtime, null);

  assert.equal(await thread.ask("@@seen cherry"), "SEEN");
  assert.deepEqual(await thread.statuses(), Array(4).fill("completed"));
  assert.deepEqual(await thread.said("assistant"), ["First.", "Later.", "Later.", "SEEN"]);
});

scenario("a revert and its undo spare what others wrote, before, between and after the turns", async (world) => {
  commitFiles(world, world.repo, { lines: "1\n2\n3\n4\n5\n6\n7\n8\n9\n" });
  const edit = (line, text) => world.exec("sed", "-i", `${line}s/.*/${text}/`, join(world.repo, "lines"));
  const lines = () => world.read("repo/lines").split("\n").join(" ").trim();
  const thread = await WorkingThread.start(world, "@@shell sed -i 1s/.*/first/ lines", scripted);
  edit(3, "between");
  await thread.ask("@@shell sed -i 5s/.*/second/ lines @@write a.txt x");
  await WorkingThread.start(world, "@@shell sed -i 7s/.*/other/ lines @@write other.txt x", scripted);

  const before = thread.files;
  const dry = await thread.revertTo(0, "--dry-run");
  assert.deepEqual(dry.files.map(({ kind, path }) => `${kind} ${path}`), ["deleted a.txt", "modified lines"]);
  assert.deepEqual([thread.files, await thread.statuses()], [before, ["completed", "completed"]]);
  assert.deepEqual((await thread.revertTo(0)).files, dry.files);
  assert.equal(lines(), "1 2 between 4 5 6 other 8 9");
  assert.deepEqual(Object.keys(thread.files), ["README.md", "lines", "other.txt"]);

  edit(9, "after");
  await thread.undo();
  assert.equal(lines(), "first 2 between 4 second 6 other 8 after");
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0", "modified lines +2 -2"]);
});

scenario("a conflict stops a revert or an undo whole, and names the files", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt one @@write b.txt one", scripted);
  writeFiles(world.repo, { "b.txt": "Mine.\n" });
  const before = thread.files;
  for (const flags of [[], ["--dry-run"]]) {
    await refused(thread, ["--to-turn", "0", ...flags], /Nothing was changed.* in b\.txt\..*--force/);
  }
  assert.deepEqual([thread.files, await thread.statuses()], [before, ["completed"]]);

  await thread.revertTo(0, "--force");
  writeFiles(world.repo, { "a.txt": "Mine.\n" });
  await refused(thread, ["--undo"], /Nothing was changed.* in a\.txt\./);
  assert.deepEqual(thread.files, { "README.md": "README.md\n", "a.txt": "Mine.\n" });
});

for (const name of ["SIGINT", "SIGTERM"]) {
  scenario(`${name} in the middle of a revert with no daemon leaves files and turns in step`, async (world) => {
    const { thread, files } = await threeTurns(world);
    await world.t3(["stop"]);
    const stepper = new Stepper(world);
    const command = world.launch(["thread", "revert", thread.id, "--to-turn", "0"], { env: stepper.env });
    let signals = 0;
    await stepper.during(() => command.done, (step) => {
      if (step.endsWith(` ${thread.folder}/README.md`) && signals++ === 0) {
        signal(command.pid, name);
      }
    });
    assert.ok(signals > 0);
    const left = thread.files;
    await world.serve();
    assert.deepEqual([left, await thread.statuses()], [files[0], Array(3).fill("rolled_back")]);
  });
}

scenario("a revert keeps later commits, the index and ignored files", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": ".env\n" });
  const thread = await WorkingThread.start(world, "@@write a.txt one");
  const first = thread.files;
  await thread.ask("@@write b.txt x @@shell git add . && git commit -qm Later && echo x > c.txt && git add c.txt");
  await thread.ask("@@write .env secret");
  const before = gitState(world, thread.folder);
  await thread.revertTo(1);
  assert.deepEqual(thread.files, { ...first, ".env": "secret\n" });
  assert.deepEqual(gitState(world, thread.folder), before);
});

scenario("--keep-files reverts the conversation alone, and a key makes a repeat harmless", async (world) => {
  const { thread, files } = await threeTurns(world);
  await thread.revertTo(2, "--keep-files");
  const reverted = await thread.revertTo(1, "--keep-files", "--key", "once");
  assertHas(await thread.revertTo(1, "--keep-files", "--key", "once"), { turn: 1, sequence: reverted.sequence });
  assert.deepEqual([thread.files, await thread.said("assistant")], [files[3], ["First."]]);
  for (let time = 0; time < 2; ++time) {
    await thread.do("thread revert", "--undo", "--key", "back");
  }
  assert.deepEqual(await thread.statuses(), ["completed", "completed", "rolled_back"]);
  assert.deepEqual(thread.files, files[3]);
});

scenario("a revert is refused while any thread works in the checkout, and changes nothing", async (world) => {
  const { thread, files } = await threeTurns(world, scripted);
  await refused(thread, [], /--to-turn.*--undo/);
  await refused(thread, ["--undo", "--to-turn", "1"], /--to-turn.*--undo/);
  await refused(thread, ["--undo", "--keep-files"], /--keep-files/);
  await refused(thread, ["--to-turn", "4"], /turn 4/i);
  await refused(thread, ["--undo"], /undo/i);

  const [elsewhere, here] = [gate(world, "elsewhere"), gate(world, "here")];
  await Thread.start(world, elsewhere.directive, [...scripted, "--new-worktree"]);
  const other = await Thread.start(world, here.directive);
  await Promise.all([elsewhere.reached(), here.reached()]);
  await refused(thread, ["--to-turn", "1"], new RegExp(other.id));
  await refused(other, ["--to-turn", "0"], /stop/i);
  assert.deepEqual([thread.files, await thread.statuses()], [files[3], Array(3).fill("completed")]);

  here.open();
  await other.wait();
  await thread.revertTo(1);
  assert.deepEqual(thread.files, files[1]);
});

scenario("a revert that would overwrite an ignored file is refused, and leaves nothing to undo", async (world) => {
  const thread = await WorkingThread.start(world, "@@write notes.txt first");
  await thread.ask("@@write .gitignore notes.txt @@write notes.txt precious");
  const before = thread.files;
  await refused(thread, ["--to-turn", "1"], /notes\.txt/);
  assert.deepEqual([thread.files, await thread.statuses()], [before, ["completed", "completed"]]);
  await refused(thread, ["--undo"], /no revert/);
});

scenario("a message sent during a revert runs on the reverted files", async (world) => {
  const hold = gate(world);
  commitFiles(world, world.repo, { ".gitattributes": "a.txt filter=slow\n" });
  const thread = await WorkingThread.start(world, "@@write a.txt one", scripted);
  await thread.ask("@@write a.txt two");

  world.git(world.repo, "config", "filter.slow.clean", `${hold.command}; cat`);
  const reverting = thread.revertTo(1);
  await hold.reached();
  const sender = world.launch(["thread", "send", thread.id, "@@shell cat a.txt", "--wait"]);
  await until("the message waits", async () => (await thread.statuses()).at(-1) === "queued");
  hold.open();
  await reverting;
  assertHas(await sender.done, { code: 0, stdout: "RESULT: one\n" });
});
