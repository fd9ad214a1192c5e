// What makes a worktree ready before its first turn.

import assert from "node:assert/strict";
import { until, untilDead } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { commitFiles, inNewWorktree, setUpWith, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const script = (name, command, runOnWorktreeCreate = true) => ({ name, command, runOnWorktreeCreate });
const setupItems = async (thread) => (await thread.read()).items.filter(({ title }) => title?.startsWith("Setup: "));

function addNestedSubmodules(world) {
  world.git(world.home, "config", "--global", "protocol.file.allow", "always");
  const [outer, inner] = ["outer", "inner"].map((name) => world.repository(name));
  for (const [parent, child, name] of [[outer, inner, "inner"], [world.repo, outer, "outer"]]) {
    world.git(parent, "submodule", "add", child, name);
    world.git(parent, "commit", "--message", "Add a submodule");
  }
}

scenario("submodules, the hook, included files and a slow script are done before the first turn", async (world) => {
  addNestedSubmodules(world);
  commitFiles(world, world.repo, { ".gitignore": ".env\n*.log\n", ".worktreeinclude": ".env\n" });
  writeFiles(world.repo, { ".env": "KEY=1\n", "other.log": "Not included.\n" });
  world.write("repo/.git/hooks/post-checkout", "#!/bin/sh\necho hook > hook.log\n", 0o755);
  const hold = gate(world);
  setUpWith(world, {
    Look: `cat .env hook.log outer/inner/README.md; cat; printf 'no line end'; ${hold.command}; echo later >&2`,
    Note: 'echo "$T3CODE_PROJECT_ROOT $T3CODE_WORKTREE_PATH" > setup.log; echo x > made.txt',
  });

  const follower = world.launch(["thread", "start", ".", "@@shell cat setup.log", ...inNewWorktree, "--follow"]);
  const early = "[setup] Look\nKEY=1\nhook\nREADME.md\nno line end";
  await until("the output is shown while the script runs", () => follower.stdout === early || follower.ended);
  const thread = new WorkingThread(world, follower.stderr.match(/^Thread (\S+)$/m)[1]);
  assert.deepEqual(await thread.statuses(), ["preparing"], `${follower}`);
  const { path, state } = await thread.listed();
  assert.equal(state, "preparing");
  hold.open();

  assertHas(await follower.done, {
    code: 0,
    stdout: `${early}later\n[setup] Note\n[run] cat setup.log\nRESULT: ${world.repo} ${path}\n`,
  });
  const status = world.git(path, "status", "--porcelain", "--ignored");
  assert.equal(status, "?? made.txt\n!! .env\n!! hook.log\n!! setup.log");
  assert.deepEqual(await thread.changes(), []);
  await thread.ask("hello");
  assert.equal((await setupItems(thread)).length, 2);
});

scenario("t3.json says how deep submodules go, unless the settings do", async (world) => {
  addNestedSubmodules(world);
  commitFiles(world, world.repo, { "t3.json": '{"worktreeSubmodules": "top-level"}' });
  const readmes = async () =>
    Object.keys((await WorkingThread.start(world, "hi")).files).filter((name) => /READ/.test(name));
  assert.deepEqual(await readmes(), ["README.md", "outer/README.md"]);
  world.settings({ worktreeSubmodules: "none" });
  assert.deepEqual(await readmes(), ["README.md"]);
});

scenario("the project's scripts beat the settings', which beat t3.json's, and none runs in the root", async (world) => {
  const ranIn = async (flags) => (await WorkingThread.start(world, "hi", flags)).files["ran.txt"];
  const from = (source) => [script("Not for setup", "exit 1", false), script("Setup", `echo ${source} >> ran.txt`)];
  commitFiles(world, world.repo, { "t3.json": JSON.stringify({ scripts: from("committed") }) });
  world.git(world.repo, "branch", "with-file");
  assert.equal(await ranIn(scripted), undefined);
  writeFiles(world.repo, { "t3.json": JSON.stringify({ scripts: from("edited") }) });
  assert.equal(await ranIn(), "edited\n");
  world.git(world.repo, "rm", "--force", "t3.json");
  assert.equal(await ranIn([...scripted, "--worktree", "with-file"]), "committed\n");

  world.settings({ defaultProjectScripts: from("settings") });
  assert.equal(await ranIn(), "settings\n");
  const [{ id: projectId }] = await world.json(["project", "list"]);
  const scripts = from("project").map((each, index) => ({ ...each, id: `s${index}`, icon: "play" }));
  await world.call("t3_project_update", { projectId, scripts });
  assert.equal(await ranIn(), "project\n");
});

scenario("a failed setup fails the run with its output, and the next message tries again", async (world) => {
  setUpWith(world, {
    Install: "test -e ~/fixed || { echo no such package >&2; exit 3; }",
    After: "echo x >> ~/after",
  });
  const thread = await Thread.start(world, "@@shell touch ~/early", inNewWorktree);
  const { failure, workspace } = await thread.wait(1);
  assert.equal(failure.code, "workspace_preparation_failed");
  assert.match(failure.message, /Install.*3.*no such package/s);
  assert.deepEqual((await setupItems(thread)).map(({ status }) => status), ["failed"]);
  assert.doesNotMatch(world.exec("ls"), /early|after/);
  assert.equal((await world.json(["worktree", "list"]))[0].state, "unfinished");

  await thread.send("hi");
  await thread.wait(1);
  world.write("fixed", "");
  assert.equal(await thread.ask("@@shell pwd"), `RESULT: ${workspace.path}\n`);
  assert.equal(world.read("after"), "x\n");
});

scenario("a broken t3.json stops a launch with its line, and one of the base fails the setup", async (world) => {
  commitFiles(world, world.repo, { "t3.json": '{\n"scripts": [,,' });
  await world.serve();
  for (const flags of [scripted, inNewWorktree]) {
    await assertRefused(world, ["thread", "start", ".", "hi", ...flags], /repo\/t3\.json.*line 2/);
  }
  await assertNothingMade(world);
  world.git(world.repo, "rm", "t3.json");
  await assertRefused(world, ["thread", "start", ".", "hi", ...inNewWorktree], /t3\.json on main.*line 2/);
  const { failure } = await (await Thread.start(world, "hi", [...inNewWorktree, "--no-verify"])).wait(1);
  assert.match(failure.message, /t3\.json.*line 2/);
});

scenario("a setup goes on through killed daemons, once, with all of its output", async (world) => {
  const [first, second] = [gate(world, "first"), gate(world, "second")];
  const command = `echo $$ >> ~/pids; echo one; ${first.command}; echo two; ${second.command}; echo three`;
  setUpWith(world, { Slow: command, Next: "echo next | tee -a ~/next" });
  const thread = await Thread.start(world, "@@say Ready.", inNewWorktree);
  await first.reached();
  await world.killDaemon();
  first.open();
  await second.reached();
  await world.serve();
  assert.deepEqual(await thread.statuses(), ["preparing"]);
  await world.killDaemon();
  second.open();
  await untilDead(Number(world.read("pids")));

  assert.equal((await thread.wait()).reply, "Ready.");
  const outputs = (await thread.items()).filter(({ type }) => type === "command_execution").map(({ text }) => text);
  assert.deepEqual(outputs, ["one\ntwo\nthree\n", "next\n"]);
  assert.match(world.read("pids") + world.read("next"), /^\d+\nnext\n$/);
});

scenario("a daemon that is killed while git checks out finishes the worktree later", async (world) => {
  const hold = gate(world);
  world.write("repo/.git/hooks/post-checkout", `#!/bin/sh\n${hold.command}\n`, 0o755);
  const thread = await Thread.start(world, "@@shell cat README.md", inNewWorktree);
  await hold.reached();
  await world.killDaemon();
  hold.open();
  assert.equal((await thread.wait()).reply, "RESULT: README.md\n");
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 2);
});

for (const [ending, end] of Object.entries({
  "Stop": (thread) => thread.stop(),
  "stopping the daemon": (thread) => thread.world.t3(["stop"]),
})) {
  scenario(`${ending} ends a setup, and the next message runs it again`, async (world) => {
    const hold = gate(world);
    setUpWith(world, { Slow: `echo x >> ~/runs; setsid -f sleep 600; ${hold.command}` });
    const settings = JSON.parse(world.read(".t3d/userdata/settings.json") || "{}");
    world.settings({ ...settings, continueThreadsAfterServerUpdate: false });
    const thread = await Thread.start(world, "hi", inNewWorktree);
    await hold.reached();
    await end(thread);
    await world.assertOnlyProcesses(world.runtime?.pid);
    assert.equal((await thread.wait(1)).status, "interrupted");

    hold.open();
    assert.equal(await thread.ask("@@say Ready."), "Ready.");
    assert.equal(world.read("runs"), "x\nx\n");
    // This time the script has succeeded, so what it left running is a service.
    await thread.stop();
    assertHas(await world.json(["script", "stop", thread.id]), { stopped: ["Slow"] });
    await world.assertOnlyProcesses(world.runtime.pid);
  });
}

scenario("by default the next daemon runs a setup that a stop ended, and then its message", async (world) => {
  const hold = gate(world);
  setUpWith(world, { Slow: `echo x >> ~/runs; ${hold.command}` });
  const thread = await Thread.start(world, "@@say Ready.", inNewWorktree);
  await hold.reached();
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
  hold.open();
  await world.serve();
  assert.equal((await thread.wait()).reply, "Ready.");
  assert.equal(world.read("runs"), "x\nx\n");
});

scenario("deleting a thread ends its setup", async (world) => {
  const hold = gate(world);
  setUpWith(world, { Slow: hold.command });
  const thread = await Thread.start(world, "hi", inNewWorktree);
  await hold.reached();
  await world.t3(["thread", "delete", thread.id]);
  await world.assertOnlyProcesses(world.runtime.pid);
  await world.t3(["worktree", "remove", thread.id]);
});

scenario("a setup's output is capped, and may be any bytes", async (world) => {
  setUpWith(world, { Loud: "printf 'first\\377\\0\\n'; yes | head -c 3000000; printf last; exit 1" });
  const thread = await Thread.start(world, "hi", inNewWorktree);
  const { failure } = await thread.wait(1);
  assert.ok(failure.message.length <= 4096 && failure.message.includes("last"), failure.message);
  const { text } = (await thread.items()).find(({ type }) => type === "command_execution");
  assert.ok(text.length < 300_000 && text.startsWith("first") && text.endsWith("last"), `${text.length} characters`);
});
