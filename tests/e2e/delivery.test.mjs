// Messages reach the model, or are shown as not delivered, with the real CLIs.

import assert from "node:assert/strict";
import { fakeAgent } from "./harness/fake_agent.mjs";
import { until } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { reboot } from "./harness/unattended.mjs";

const asUser = { ordinaryUser: true };
const providers = { claude: "claudeAgent", codex: "codex", opencode: "opencode", gemini: "gemini" };

async function startWith(world, cli, message, ...flags) {
  await world.useModel(cli);
  await world.serve();
  return Thread.start(world, message, ["--provider", providers[cli], "--sandbox", "none", ...flags]);
}

/** The statuses of the items that show a message with this word. */
async function shown(thread, word) {
  const { items } = await thread.read();
  return items.filter(({ type, text }) => type === "user_message" && text.includes(word)).map(({ status }) => status);
}

/** How often the word is in the latest request to the model. */
async function copiesOf(world, word) {
  const { body } = (await world.modelRequests()).findLast(({ scripted }) => scripted);
  return JSON.stringify(body).split(word).length - 1;
}

for (const cli of ["claude", "codex"]) {
  scenario(`${cli}: a steer that a stop overtakes is held in the queue, and then arrives once`, async (world) => {
    const hold = gate(world);
    const thread = await startWith(world, cli, `Mind the quince. ${hold.directive}`);
    await hold.reached();
    await thread.send("Mind the medlar.", "--steer");
    await thread.stop();
    // Codex may have read it by now, while its command went on.
    if (cli === "claude") {
      assert.deepEqual(await shown(thread, "medlar"), ["cancelled"]);
    }
    const wasTaken = (await shown(thread, "medlar"))[0] === "completed";
    await thread.ask("@@say On.");
    assert.equal(await copiesOf(world, "Mind the medlar"), wasTaken ? 1 : 0);
    await world.call("t3_queue", { threadId: thread.id, action: "resume" });
    await thread.ask("@@say Last.");
    assert.deepEqual([await copiesOf(world, "Mind the quince"), await copiesOf(world, "Mind the medlar")], [1, 1]);
    assert.deepEqual(await shown(thread, "medlar"), wasTaken ? ["completed"] : ["cancelled", "completed"]);
  }, asUser);
}

scenario("claude: a steer that a reboot overtakes goes with the prompt that continues the turn", async (world) => {
  const hold = gate(world);
  const thread = await startWith(world, "claude", hold.directive);
  await hold.reached();
  await thread.send("Mind the medlar. @@say Minded.", "--steer");
  assert.deepEqual(await shown(thread, "medlar"), ["pending"]);
  await reboot(world);
  await thread.untilSaid("Minded.");
  assert.equal(await copiesOf(world, "Mind the medlar"), 1);
  assert.deepEqual(await shown(thread, "medlar"), ["completed"]);
}, asUser);

for (const cli of ["claude", "opencode"]) {
  scenario(`${cli}: a message whose request the model refused is not given to it twice`, async (world) => {
    const hold = gate(world);
    const thread = await startWith(world, cli, hold.directive);
    await hold.reached();
    await thread.send("Mind the medlar. @@error 400", ...(cli === "claude" ? ["--steer"] : []));
    hold.open();
    await until("it has failed", async () => (await thread.statuses()).includes("failed"));
    assert.equal(await thread.ask("@@say On."), "On.");
    assert.equal(await copiesOf(world, "Mind the medlar"), 1);
  }, asUser);
}

scenario("a first message that is stopped during setup goes with the next one", async (world) => {
  const hold = gate(world);
  const scripts = [{ name: "Slow", command: hold.command, runOnWorktreeCreate: true }];
  world.write("repo/t3.json", JSON.stringify({ scripts }));
  world.git(world.repo, "add", ".");
  world.git(world.repo, "commit", "-m", "Set up");
  const thread = await startWith(world, "claude", "Mind the medlar.", "--new-worktree");
  await hold.reached();
  await thread.stop();
  assert.match((await world.t3(["thread", "show", thread.id])).stdout, /\[user, not delivered yet\]\nMind the medlar/);
  hold.open();
  assert.equal(await thread.ask("@@say On."), "On.");
  assert.equal(await copiesOf(world, "Mind the medlar"), 1);
  assert.deepEqual(await shown(thread, "medlar"), ["completed"]);
}, asUser);

scenario("a prompt at which an ACP agent exits is given to the next agent", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": ({ prompt }) => {
      const { text } = prompt.at(-1);
      if (text === "Mind the medlar.") {
        process.exit(1);
      }
      return agent.say(text);
    },
  }));
  const thread = await Thread.start(world, "Mind the medlar.", flags);
  await thread.wait(1);
  assert.deepEqual(await shown(thread, "medlar"), ["pending"]);
  assert.equal((await thread.ask("Go on.")).match(/medlar/g).length, 1);
  assert.deepEqual(await shown(thread, "medlar"), ["completed"]);
});

const oneOff = {
  claude: (args, prompt) => [...args, "-p", prompt],
  codex: (args, prompt) => ["exec", ...args, prompt],
  opencode: (args, prompt) => ["run", ...args, prompt],
  gemini: (args, prompt) => [...args, "--prompt", prompt],
};

for (const cli of Object.keys(oneOff)) {
  scenario(`${cli}: a turn that is made in a terminal is known to the thread's agent afterwards`, async (world) => {
    const thread = await startWith(world, cli, "@@say One.");
    await thread.wait();
    const [program, ...args] = (await thread.read()).thread.resumeCommand.argv;
    const argv = [program, ...oneOff[cli](args, "Mind the guava.")];
    const inTerminal = () => world.spawn(argv, { env: { PWD: world.repo } }).done;
    if (cli === "codex") {
      assert.match((await inTerminal()).stderr, /active writer/);
      await thread.stop();
      await until("its agent is gone", async () => (await world.call("server_status")).agents.length === 0);
    }
    const terminal = await inTerminal();
    assert.equal(terminal.code, 0, `${terminal}`);
    assert.equal(await thread.ask("@@seen guava"), "SEEN");
    const agent = await thread.agentPid();
    assert.equal(await thread.ask("@@seen guava"), "SEEN");
    assert.equal(await thread.agentPid(), agent);
  }, asUser);
}
