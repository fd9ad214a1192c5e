// An agent that rewrites its check does not complete by itself, and one that weakens tests is shown to.

import assert from "node:assert/strict";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, untilEnded, wakesOf } from "./harness/tasks.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { commitFiles, writeFiles } from "./harness/workspaces.mjs";

const check = { "check.sh": "test -f feature\n" };
const checked = [...scripted, "--verify", "sh check.sh"];
const emptying = "@@write check.sh exit 0";

for (const [where, flags] of Object.entries({ "a worktree": ["--new-worktree"], "a shared checkout": [] })) {
  scenario(`in ${where}, a changed check script needs a person, once for each content`, async (world) => {
    world.settings({ approvalRules: [{ decision: "allow" }] });
    commitFiles(world, world.repo, check);
    const hiding = "@@write .gitattributes * -diff @@shell git commit --quiet --all --message Done";
    const thread = await Thread.start(world, `${emptying} ${hiding}`, [...checked, ...flags]);
    const first = await thread.request();
    assert.match(first.text, /check\.sh[^]*-test -f feature\n\+exit 0/);
    await world.t3(["deny", first.id]);
    assertHas((await thread.wait(1)).failure, { code: "verification_failed" });

    await thread.send("@@say It is still there.");
    const second = await thread.request();
    await world.killDaemon();
    await world.serve();
    await world.t3(["approve", second.id]);
    assertHas((await thread.wait()).verification, { status: "passed" });
    assert.equal(await thread.ask("@@write other.txt x @@say Not again."), "Not again.");
    await thread.send("@@shell mv check.sh moved.sh");
    assert.match((await thread.request()).text, /deleted file[^]*-test -f feature/);
  });
}

scenario("a script that the agent made, or that a person has edited, needs no approval", async (world) => {
  commitFiles(world, world.repo, check);
  const flags = [...scripted, "--verify", "sh check.sh && sh new.sh"];
  const thread = await Thread.start(world, "@@write feature x @@write new.sh true", flags);
  await thread.wait();
  writeFiles(world.repo, { "check.sh": "test -s feature\n" });
  assertHas(await thread.send("@@write feature y", "--wait"), { status: "completed" });
});

scenario("a script is protected on a retry, while the check runs, when ignored, and without git", async (world) => {
  commitFiles(world, world.repo, { ...check, "build.sh": ". ./code.sh\n" });
  const later = await Thread.start(world, `@@say Done. @@on its check ${emptying}`, [...checked, "--new-worktree"]);
  assert.match((await later.request()).text, /\+exit 0/);

  const flags = [...scripted, "--new-worktree", "--verify", "sh build.sh && sh check.sh"];
  const meanwhile = await Thread.start(world, "@@write code.sh echo exit 0 > check.sh", flags);
  assert.match((await meanwhile.request()).text, /\+exit 0/);

  writeFiles(world.repo, { "untracked.sh": "false\n" });
  const ignoring = "@@write .gitignore untracked.sh @@write untracked.sh true";
  const hidden = await Thread.start(world, ignoring, [...scripted, "--verify", "sh untracked.sh"]);
  assert.match((await hidden.request()).text, /untracked\.sh/);

  writeFiles(world.folder("plain"), check);
  const start = ["thread", "start", world.path("plain"), "@@write feature x", ...checked, "--wait"];
  const { threadId } = await world.json(start);
  const plain = new Thread(world, threadId);
  await plain.send(emptying);
  assert.match((await plain.request()).text, /check\.sh is now:\nexit 0/);
});

scenario("verifyProtect comes from the settings and from the base's t3.json", async (world) => {
  world.settings({ verifyProtect: ["golden/"] });
  const files = { "t3.json": '{"verifyProtect": ["**/*.spec"]}\n', "a.spec": "a", "golden/b": "b", "free.txt": "c" };
  commitFiles(world, world.repo, files);
  const script = "@@write t3.json {} @@write a.spec x @@shell rm golden/b @@write free.txt x";
  const thread = await Thread.start(world, script, [...scripted, "--new-worktree", "--verify", "true"]);
  assert.match((await thread.request()).text, /relies on: a\.spec, golden\/b, t3\.json\./);
});

scenario("a task's check is protected, and so is its parent's from what a task does", async (world) => {
  commitFiles(world, world.repo, check);
  const parent = await Caller.start(world, { flags: [...checked, "--new-worktree"] });
  const task = await parent.result(emptying, { isolation: "worktree", verify: { command: "sh check.sh" } });
  const asked = { threadId: task.childThreadId, requestId: task.pendingApproval.requestId };
  const answer = { action: "respond", ...asked, answers: { a: "yes" } };
  await parent.refused("t3_pending_request", answer, "request_not_found");
  await world.t3(["approve", asked.requestId]);
  assertHas(await parent.ended(task), { status: "completed" });
  await parent.tool("task_apply", { taskId: task.taskId });
  parent.endTurn();
  assert.match((await parent.request()).text, /\+exit 0/);

  const sharing = await Caller.start(world, { flags: checked });
  const late = await sharing.delegate(`@@shell until test -e go; do sleep 0.05; done ${emptying}`);
  sharing.endTurn();
  await until("its turn is over", async () => (await sharing.statuses())[0] === "completed");
  writeFiles(world.repo, { go: "" });
  await untilEnded(sharing, late);
  assert.match((await sharing.request()).text, /\+exit 0/);
});

scenario("deleted and shortened tests and touched build files are shown with a pass", async (world) => {
  const lines = (name) => Array.from({ length: 9 }, (_, line) => `${name} ${line}\n`).join("");
  const names = ["gone", "short", "long", "moved", "hidden"];
  commitFiles(world, world.repo, {
    ...Object.fromEntries(names.map((name) => [`tests/${name}_test.py`, lines(name)])),
    "Makefile": "all:\n",
    "package.json": '{"scripts": {"test": "jest"}}',
    "web/package.json": '{"scripts": {"test": "jest"}}',
  });
  const script = `@@shell cd tests; rm gone_test.py; sed -i 1d short_test.py; echo more >> long_test.py
    @@shell cd tests; mv moved_test.py new_test.py; mv hidden_test.py hidden_test.bak
    @@write Makefile x: @@write package.json {"scripts": {"test": "true"}}
    @@write web/package.json {"version": "2", "scripts": {"test": "jest"}}`;
  const parent = await Caller.start(world);
  const task = await parent.delegate(script, { isolation: "worktree", verify: { command: "true" } });
  await parent.finish();
  const summary = "deletes 2 test files, shortens 1 test file, touches 2 build files";
  assert.match((await wakesOf(parent))[0], new RegExp(summary));
  assert.deepEqual((await parent.status(task)).verification.edits.map(({ kind, path }) => `${kind} ${path}`).sort(), [
    "build_changed Makefile",
    "build_changed package.json",
    "test_deleted tests/gone_test.py",
    "test_deleted tests/hidden_test.py",
    "test_shortened tests/short_test.py",
  ]);

  const start = ["thread", "start", ".", "@@shell rm tests/gone_test.py", ...scripted, "--verify", "true", "--wait"];
  const detail = /the change deletes 1 test file\.\n {2}test deleted: tests\/gone_test\.py\n/;
  assert.match((await world.t3(start)).stderr, detail);
  const { stdout } = await world.t3(["thread", "list"]);
  assert.match(stdout, /gone_test\.py {2}\(deletes 1 test file\)\n/);
  assert.match((await world.t3(["thread", "show", stdout.slice(0, 36)])).stdout, detail);
});
