// What every real agent must do. Each agent's test file runs this with its particulars.

import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { argvOf, environmentOf, isAlive, kill, until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { counted, gate, strayProcess, Thread } from "./harness/threads.mjs";

/**
 * `cli` is the program, `provider` its instance, and `transcripts` the folder that it fills in its home.
 * `effort` is the id of its effort option, and `launchArgs` selects the model "from launchArgs".
 * `signOut(world)` takes its credential away, and `moveHome(world, folder)` moves its configuration.
 */
export function agentSuite({ cli, provider, transcripts, effort, launchArgs, signOut, moveHome }) {
  const flags = ["--provider", provider];
  const start = (world, message, ...more) => Thread.start(world, message, [...flags, ...more]);
  const configure = (world, instance) => world.settings({ providerInstances: { [provider]: instance } });

  // An ordinary user has full access by default, so commands run unasked.
  const agentScenario = (name, body, options = { ordinaryUser: true }) =>
    scenario(name, (world) => world.useModel(cli).then(() => body(world)), options);

  agentScenario("one command makes a file in a new worktree, and a follow-up has the history", async (world) => {
    const task = "Remember marmalade. @@shell echo made > made.txt @@say Done.";
    const { stdout, stderr } = await world.t3(["thread", "start", ".", task, "--new-worktree", "--wait", ...flags]);
    assert.equal(stdout, "Done.\n");

    const thread = new Thread(world, stderr.match(/^Thread (\S+)$/m)[1]);
    const { worktreePath, runtimeMode } = (await thread.show()).thread;
    assert.equal(runtimeMode, "full-access");
    assert.equal(readFileSync(join(worktreePath, "made.txt"), "utf8"), "made\n");
    assert.equal(world.git(world.repo, "status", "--porcelain", "--ignored"), "");

    const agent = await thread.agentPid();
    assert.equal(await thread.ask("@@seen marmalade"), "SEEN");
    assert.equal(await thread.ask("@@seen porridge"), "UNSEEN");
    assert.equal(await thread.agentPid(), agent);
  });

  agentScenario("reasoning, tool calls and usage are stored", async (world) => {
    const file = join(world.repo, "note.txt");
    const script = `@@think Pondering. @@say Looking. @@shell echo $((6 * 7)) @@write ${file} hello @@say Done.`;
    const thread = await start(world, script);
    const outcome = await thread.wait();
    assert.equal(outcome.reply, "Done.");
    assertHas(outcome.usage, { inputTokens: 300, outputTokens: 30 });

    const { items } = await thread.read();
    assert.deepEqual(
      items.map((item) => item.type),
      ["user_message", "reasoning", "assistant_message", "command_execution", "file_change", "assistant_message"],
    );
    assert.deepEqual(new Set(items.map((item) => item.status)), new Set(["completed"]));
    assert.equal(items[1].text, "Pondering.");
    assert.match(items[3].text, /echo .*\n42/);
    assert.match(items[4].text, /note\.txt/);
    assert.equal(readFileSync(file, "utf8"), "hello\n");
  });

  agentScenario("queued messages run in order, each as its own turn", async (world) => {
    const hold = gate(world);
    const thread = await start(world, `${hold.directive} @@say first`);
    await hold.reached();
    for (const word of ["second", "third", "fourth"]) {
      assert.equal((await thread.send(`@@say ${word}`)).delivery, "queued");
    }
    hold.open();
    await thread.wait();
    assert.deepEqual(await thread.said("assistant"), ["first", "second", "third", "fourth"]);
    assert.deepEqual(await thread.statuses(), Array(4).fill("completed"));
  });

  agentScenario("a steer joins the running turn", async (world) => {
    const hold = gate(world);
    const thread = await start(world, `${hold.directive} @@say unsteered`);
    await hold.reached();
    assert.equal((await thread.send("Change of plan.\n@@say steered\n", "--steer")).delivery, "steered");
    hold.open();
    assert.equal((await thread.wait()).reply, "steered");
    assert.deepEqual(await thread.statuses(), ["completed"]);
  });

  agentScenario("an approval exits 2, outlives the daemon, and is accepted or declined", async (world) => {
    const script = (name) => `@@shell python3 -c 'open("${name}", "w")' @@say Over.`;
    const thread = await start(world, script("accepted"), "--runtime-mode", "approval-required");
    const respond = async (decision) => {
      const { status, pendingRequests } = await thread.wait(2);
      assert.equal(status, "waiting");
      assert.match(pendingRequests[0].text, /python3/);
      const response = { threadId: thread.id, requestId: pendingRequests[0].requestId, decision };
      await world.t3(["call", "request_respond", JSON.stringify(response)]);
      assert.equal((await thread.wait()).reply, "Over.");
    };

    await thread.wait(2);
    assert.ok(!existsSync(join(world.repo, "accepted")));
    await world.killDaemon();
    await respond("accept");
    assert.ok(existsSync(join(world.repo, "accepted")));

    await thread.send(script("declined"));
    await respond("decline");
    assert.ok(!existsSync(join(world.repo, "declined")));
  }, {});

  agentScenario("a stop in mid-command leaves no process, and the next message has the history", async (world) => {
    const hold = gate(world);
    const thread = await start(world, `Remember marmalade. ${strayProcess} ${hold.directive}`);
    await hold.reached();
    const tools = world.processes().filter((pid) => /sleep 600|gate\.open/.test(argvOf(pid).join(" ")));
    assert.ok(tools.length >= 2, "The command and the process that left its session are running.");

    assert.equal((await thread.stop()).status, "interrupted");
    assert.deepEqual(tools.filter(isAlive), []);
    await world.assertOnlyProcesses(world.runtime.pid);
    assert.equal((await thread.wait(1)).failure.code, "stopped");
    assert.equal(await thread.ask("@@seen marmalade"), "SEEN");
  });

  /** Requires that the agent itself resumes, which a new conversation that is told the history would not show. */
  async function assertResumesAfter(world, interruption) {
    const thread = await start(world, "@@shell echo marma''lade @@say Noted.");
    await thread.wait();
    const { nativeId } = (await thread.show()).thread;
    const hold = gate(world);
    await thread.send(hold.directive);
    await hold.reached();
    const agent = await thread.agentPid();

    await interruption(thread, agent);
    assert.equal(await thread.ask("@@seen marmalade"), "SEEN");
    assert.notEqual(await thread.agentPid(), agent);
    assert.equal((await thread.show()).thread.nativeId, nativeId);
  }

  agentScenario("a killed agent fails its run, and resumes with its history", (world) =>
    assertResumesAfter(world, async (thread, agent) => {
      await kill(agent);
      const { status, failure } = await thread.wait(1);
      assert.deepEqual([status, failure.code], ["failed", "agent_exited"]);
      await world.assertOnlyProcesses(world.runtime.pid);
    }));

  agentScenario("t3 stop ends the agent, and it resumes with its history", (world) =>
    assertResumesAfter(world, async (thread) => {
      await world.t3(["stop"]);
      await world.assertOnlyProcesses();
      const { status, failure } = await thread.wait(1);
      assert.deepEqual([status, failure.code], ["interrupted", "daemon_stopped"]);
    }));

  agentScenario("a streaming reply is one run of one process through three kills and a restart", async (world) => {
    const deltas = 1000;
    await world.serve();
    const follower = world.launch(["thread", "start", ".", `@@stream ${deltas} 10`, "--follow", ...flags]);
    const thread = new Thread(world, await until("it starts", () => follower.stderr.match(/^Thread (\S+)\n/m)?.[1]));
    const agent = await thread.agentPid();
    const moreText = async () => {
      const shown = follower.stdout.length;
      await until("the follower shows more text", () => follower.stdout.length > shown + 40 || follower.ended);
      assert.ok(!follower.ended, `The reply is over too soon: ${follower}`);
    };

    for (let kills = 0; kills < 3; ++kills) {
      await moreText();
      await world.killDaemon();
      await world.serve();
    }
    await moreText();
    await world.t3(["restart"]);
    await moreText();

    assertHas(await follower.done, { code: 0, stdout: `${counted(deltas)}\n` });
    assert.deepEqual(await thread.said("assistant"), [counted(deltas)]);
    assert.deepEqual(await thread.statuses(), ["completed"]);
    assert.equal(await thread.agentPid(), agent);
    const prompts = (await world.modelRequests()).filter(({ body }) => JSON.stringify(body).includes("@@stream"));
    assert.equal(prompts.length, 1);
    assert.equal(await thread.ask("@@say Still here."), "Still here.");
  });

  agentScenario("signed out is a typed failure that says how to sign in", async (world) => {
    signOut(world);
    const thread = await start(world, "hello");
    const { status, failure, reply } = await thread.wait(1);
    assert.deepEqual([status, failure.code, reply], ["failed", "not_signed_in", null]);
    await assertRefused(world, ["thread", "send", thread.id, "hello", "--wait"], new RegExp(`${cli} (auth )?login`));
  });

  agentScenario("a usage limit is a typed failure, and the thread goes on afterwards", async (world) => {
    const thread = await start(world, "@@limit 3600");
    const { status, failure, reply } = await thread.wait(1);
    assert.deepEqual([status, failure.class, failure.code, reply], ["failed", "usage_limit", "usage_limit", null]);
    assert.equal(await thread.ask("@@say Back."), "Back.");
  });

  agentScenario("a missing CLI is refused at the start, and fails the run if it goes later", async (world) => {
    const binaryPath = world.path("bin/moved-agent");
    configure(world, { config: { binaryPath } });
    await world.serve();
    const args = ["thread", "start", ".", "hello", "--new-worktree", ...flags];
    await assertRefused(world, args, /not installed.*npm install/);
    await assertNothingMade(world);

    renameSync(world.path("bin", cli), binaryPath);
    const thread = await start(world, "hello");
    await thread.wait();
    await thread.stop();
    renameSync(binaryPath, world.path("bin", cli));
    await thread.send("hello");
    const { failure } = await thread.wait(1);
    assert.equal(failure.code, "not_installed");
    assert.match(failure.message, /npm install/);
  });

  agentScenario("binaryPath, homePath, launchArgs and environment reach the agent", async (world) => {
    const homePath = world.path("other home");
    moveHome(world, homePath);
    world.write("wrapped agent", `#!/bin/sh\nWRAPPED=yes exec ${cli} "$@"\n`, 0o755);
    configure(world, {
      environment: [{ name: "FLAVOUR", value: "it's $plain", sensitive: true }],
      config: { binaryPath: "~/wrapped agent", homePath, launchArgs },
    });
    const thread = await start(world, `@@shell echo "$FLAVOUR/$T3CODE_THREAD_ID" @@echo`);
    const { reply } = await thread.wait();

    assert.ok(reply.includes(`it's $plain/${thread.id}`), reply);
    assert.ok(environmentOf(await thread.agentPid()).includes("WRAPPED=yes"));
    assert.ok(!environmentOf(await thread.agentPid()).join().includes(world.token));
    assert.equal((await world.modelRequests()).at(-1).body.model, "from launchArgs");
    assert.notDeepEqual(entriesOf(join(homePath, transcripts)), []);
    assert.deepEqual(entriesOf(world.path(`.${cli}`, transcripts)), []);
  });

  agentScenario("with no provider named, the one that is signed in is used", async (world) => {
    const thread = await Thread.start(world, "@@say Hello.", []);
    assert.equal((await thread.wait()).reply, "Hello.");
    assert.equal((await thread.show()).thread.providerInstanceId, provider);
  });

  agentScenario("--option reaches the model", async (world) => {
    const thread = await start(world, "@@info", "--option", `${effort}=low`);
    assert.equal(JSON.parse((await thread.wait()).reply).effort, "low");
  });

  agentScenario("--generate-title replaces the title", async (world) => {
    const thread = await start(world, "Fix the flaky test", "--generate-title");
    await thread.wait();
    await until("the title is replaced", async () => (await thread.read()).thread.title !== "Fix the flaky test");
    // The mock gives the first to a request that offers no tools, and the second to one that does.
    assert.match((await thread.read()).thread.title, /^(Mock title|OK)$/);
  });
}
