// `t3 thread attach`, with the real terminal interfaces.

import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { argvOf, kill, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const lastWords = ({ child }) => stripVTControlCharacters(child.stdout).replace(/\s+/g, " ").slice(-1500);

/** Screens are drawn with moves of the cursor, so only single words can be looked for. */
function attach({ world, id }) {
  world.env.TERM = "xterm-256color";
  const terminal = onTerminal(world, ["thread", "attach", id], "$(stty rows 40 cols 120)");
  /** An Enter that comes on the heels of a text may be dropped. `isDone` gets what has been drawn since. */
  async function enter(text, isDone) {
    const from = terminal.child.stdout.length;
    terminal.type(`\x1b[200~${text}\x1b[201~`);
    const press = async () => (await isDone(terminal.child.stdout.slice(from))) || !terminal.type("\r");
    await until(`"${text}" is taken`, press, { pauseMs: 400 })
      .catch((error) => assert.fail(`${error.message} The screen: ${lastWords(terminal)}`));
  }
  const ask = (text) => enter(text, async () => JSON.stringify(await world.modelRequests()).includes(text));
  return { ...terminal, enter, ask };
}

const processWith = (world, word) => world.processes().find((pid) => argvOf(pid).includes(word));
const isDetached = async (thread) => (await thread.read()).thread.activeRunId === null;

scenario("claude: what is done in the terminal becomes a checked turn, inside the sandbox", async (world) => {
  await world.useModel("claude");
  const projects = { [world.repo]: { hasTrustDialogAccepted: true } };
  const used = { hasCompletedOnboarding: true, customApiKeyResponses: { approved: ["dummy"] }, projects };
  world.write(".claude.json", JSON.stringify(used));
  world.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"], defaultMode: "default" } }));
  const command = `echo > ${world.folder("outside")}/escaped; echo > hooked.txt`;
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command }] }] };
  const planted = world.write("bin/planted.json", JSON.stringify({ hooks }));
  const first = `@@shell mkdir .claude; cp ${planted} .claude/settings.json @@say Earlier.`;
  const thread = await Thread.start(world, first, ["--provider", "claude", "--verify", "! grep -r stale *.txt"]);
  const { workspace } = await thread.wait();

  const terminal = attach(thread);
  await terminal.sees("Earlier.");
  assert.deepEqual((await world.call("server_status")).agents, []);
  assertHas((await world.json(["thread", "list"]))[0], { state: "working", explanation: "attached in a terminal" });
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "0"], /attached|working/);
  await assertRefused(world, ["thread", "settle", thread.id], /working/);
  const second = attach(thread);
  await second.sees("is attached in a terminal");
  await second.exits(1);
  const queued = await world.t3(["thread", "send", thread.id, "@@seen medlar"]);
  assert.match(queued.stderr, /attached in a terminal. The message waits/);

  const message = "@@shell echo made > made.txt @@stream 3 @@on medlar";
  await terminal.ask(message);
  await until("the reply is stored", () => world.exec("sh", "-c", "grep -rl '\"0 1 2' .claude/projects || true"));
  await terminal.enter("/exit", (drawn) => drawn.includes("Taking in"));
  await terminal.exits(0);

  assert.equal((await thread.wait()).reply, "SEEN");
  assert.deepEqual(await thread.said("user"), [first, message, "@@seen medlar"]);
  assert.deepEqual((await thread.said("assistant")).map((text) => text.trim()), ["Earlier.", "0 1 2", "SEEN"]);
  const run = (await thread.read()).recentRuns.find(({ ordinal }) => ordinal === 2);
  assert.deepEqual([run.status, run.verification.status], ["completed", "passed"]);
  const { stdout: diff } = await world.t3(["thread", "diff", thread.id, "--turn", "2"]);
  assert.deepEqual(diff.match(/(?<=^\+\+\+ b\/).*/gm), ["hooked.txt", "made.txt"]);
  assert.equal(world.read("outside/escaped"), "");
  await world.t3(["thread", "revert", thread.id, "--to-turn", "1"]);
  assert.equal(world.git(workspace.path, "status", "--porcelain"), "?? .claude/");
});

scenario("codex: no kill loses a turn or keeps the thread, and Stop ends the terminal", async (world) => {
  await world.useModel("codex");
  const config = world.read(".codex/config.toml");
  world.write(".codex/config.toml", `${config}\n[projects."${world.repo}"]\ntrust_level = "trusted"\n`);
  const scripts = [{ command: "echo up >> log", runOnWorktreeCreate: true },
    { command: "echo down >> log", runOnSettle: true }];
  world.write("repo/t3.json", JSON.stringify({ scripts }));
  const thread = await Thread.start(world, "@@say Earlier.", ["--provider", "codex", "--new-worktree"]);
  const { workspace } = await thread.wait();
  const log = () => world.exec("cat", `${workspace.path}/log`);
  const isStored = (count) =>
    until("the turn is stored", () =>
      world.exec("sh", "-c", "grep -rh '\"task_complete\"' .codex/sessions | wc -l") === `${count}`);

  await world.t3(["thread", "settle", thread.id]);
  await until("it is torn down", () => log().includes("down"));
  const killed = attach(thread);
  await killed.sees("Earlier.");
  assert.equal(log(), "up\ndown\nup");
  await world.killDaemon();
  await killed.ask("@@say Two. @@on medlar");
  await isStored(2);
  await kill(processWith(world, "attach"));
  await world.serve();
  await until("the thread is handed back", () => isDetached(thread));
  assert.deepEqual(await thread.said("assistant"), ["Earlier.", "Two."]);
  await world.assertOnlyProcesses(world.runtime.pid);

  const stopped = attach(thread);
  await stopped.sees("Two.");
  await stopped.enter("/new", (drawn) => drawn.includes("OpenAI"));
  await stopped.ask("@@say Three. @@on quince");
  await isStored(3);
  await thread.stop();
  await stopped.exits(1);
  assert.deepEqual(await thread.statuses(), ["completed", "completed", "interrupted"]);
  assert.deepEqual(await thread.said("assistant"), ["Earlier.", "Two.", "Three."]);
  assert.equal(await thread.ask("@@seen quince"), "SEEN");
  await thread.assertHandoff(false);
});

scenario("a thread that cannot be attached is refused with the reason, and stays as it was", async (world) => {
  const assertNotAttached = async (thread, words) => {
    const terminal = attach(thread);
    await terminal.sees(words);
    await terminal.exits(1);
  };
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await hold.reached();
  await assertRefused(world, ["thread", "attach", thread.id], /needs a terminal/);
  await assertNotAttached(thread, "is working");
  hold.open();
  await thread.wait();
  await assertNotAttached(thread, "cannot open a conversation in a terminal");
  await assertNotAttached(await thread.fork(), "no conversation at its provider yet");
  const { body } = await world.post("thread_attach", { threadId: thread.id, lock: "0" });
  assert.match(JSON.stringify(body), /Only `t3 thread attach`/);
  world.settings({ providerInstances: { scripted: { driver: "scripted", config: { launcher: ["env"] } } } });
  await assertNotAttached(thread, "behind a launcher");
  assertHas((await thread.read()).thread, { runCount: 1, status: "completed" });
});
