// Agents that stall, drift from the protocol, send bad bytes or ask for odd things.

import assert from "node:assert/strict";
import { fakeAgent, framesOf } from "./harness/fake_agent.mjs";
import { isAlive, kill, until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { gate, scripted, strayProcess, Thread } from "./harness/threads.mjs";

const framesFor = (world, method) => framesOf(world).filter((frame) => frame.method === method);

// Status that lies

scenario("a stop with a stale run id ends a turn that ignores it", async (world) => {
  const thread = await Thread.start(world, "hello");
  const { runId } = await thread.wait();
  await thread.send("@@say Hanging. @@hang");
  await thread.untilSaid("Hanging.");
  await world.call("t3_thread_interrupt", { threadId: thread.id, runId, stop: true });
  assertHas(await thread.wait(1), { status: "interrupted" });
  assert.equal(await thread.ask("@@say Alive."), "Alive.");
});

scenario("with agent and daemon killed, stop and archive succeed", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await hold.reached();
  const agent = await thread.agentPid();
  await world.killDaemon();
  await kill(agent);
  await thread.stop();
  await world.t3(["thread", "archive", thread.id]);
  assert.notEqual((await thread.wait(1)).status, "running");
});

scenario("an agent that stalls at session/new fails with that phase, and a retry gets a new process", async (world) => {
  const behave = () => ({ "session/new": () => new Promise(() => console.error("opening the index")) });
  const thread = await Thread.start(world, "hello", fakeAgent(world, behave, { limits: { agentStartMs: 4000 } }));
  const { failure } = await thread.wait(1);
  assert.equal(failure.code, "start_timeout");
  assert.match(failure.message, /session\/new.*opening the index/);

  fakeAgent(world, () => ({}));
  assert.equal(await thread.ask("again"), "OK");
  assert.equal(new Set(framesFor(world, "initialize").map(({ pid }) => pid)).size, 2);
});

scenario("an exit in the handshake shows the phase, the signal and the end of stderr", async (world) => {
  const behave = () => ({
    "session/new": () =>
      new Promise(() => process.stderr.write("no disk\n", () => process.kill(process.pid, "SIGKILL"))),
  });
  const { error } = await (await Thread.start(world, "hello", fakeAgent(world, behave))).wait(1);
  [/session\/new/, /SIGKILL/, /no disk/].forEach((pattern) => assert.match(error, pattern));
});

scenario("an expired login and a usage limit are told apart, though both come as generic errors", async (world) => {
  const behave = () => ({
    "session/prompt": ({ prompt }) => ({ error: { code: -32603, message: `Internal error: ${prompt.at(-1).text}` } }),
  });
  const flags = fakeAgent(world, behave);
  const causes = {
    "OAuth token has expired. Please log in again.": "not_signed_in",
    "The usage limit has been reached": "usage_limit",
    "The disk is full": "provider_error",
  };
  for (const [words, code] of Object.entries(causes)) {
    const { status, failure } = await (await Thread.start(world, words, flags)).wait(1);
    assert.deepEqual([status, failure.code], ["failed", code], failure.message);
  }
});

scenario("an empty turn is no result, and its worktree stays", async (world) => {
  const thread = await Thread.start(world, "@@empty", [...scripted, "--new-worktree"]);
  const { reply, failure, workspace } = await thread.wait(1);
  assert.deepEqual([reply, failure.code], [null, "empty_result"]);
  assert.equal(world.git(workspace.path, "branch", "--show-current"), workspace.branch);
  assertHas((await thread.inbox())[0], { kind: "failed" });
});

// Processes and pipes

scenario("what an agent left behind under a killed daemon is ended by the next one", async (world) => {
  const bystander = world.spawn(["sleep", "601"]);
  const hold = gate(world);
  const thread = await Thread.start(world, `${strayProcess} ${hold.directive}`);
  await hold.reached();
  await world.killDaemon();
  await world.serve();
  await thread.stop();
  await world.assertOnlyProcesses(world.runtime.pid, bystander.pid);
  assert.ok(isAlive(bystander.pid));
  await kill(bystander.pid);
});

const largestPrompt = "😀".repeat(120_000);
const stubborn = {
  "closes its stdin": (agent) => ({
    "session/new": async () => {
      process.stdin.destroy();
      (await import("node:fs")).closeSync(0);
      setInterval(() => {}, 1000);
      return { sessionId: agent.sessionId };
    },
  }),
  "never reads": (agent) => ({
    "session/new": () => {
      setImmediate(() => process.kill(process.pid, "SIGSTOP"));
      return { sessionId: agent.sessionId };
    },
  }),
};
for (const [name, behave] of Object.entries(stubborn)) {
  scenario(`an agent that ${name} blocks nobody with the largest prompt, and can be stopped`, async (world) => {
    const args = ["thread", "start", ".", "-", ...fakeAgent(world, behave)];
    const thread = new Thread(world, (await world.json(args, { input: largestPrompt })).threadId);
    await until("the prompt is sent", async () => !["queued", "starting"].includes((await thread.statuses())[0]));

    const other = await Thread.start(world, "@@say Served.");
    assert.equal((await other.wait()).reply, "Served.");
    await Promise.all([thread.stop(), other.stop()]);
    assert.equal((await thread.wait(1)).reply, null);
    await world.assertOnlyProcesses(world.runtime.pid);
  });
}

scenario("a flood on stderr blocks nobody and is not kept, but its end is", async (world) => {
  const flood = "yes flooding | head -c 200000000 >&2; echo here > ~/flooded; until test -e ~/go; do sleep 0.05; done";
  const command = ["sh", "-c", `${flood}; echo last words >&2; exit 3`];
  world.settings({ providerInstances: { loud: { driver: "acp", config: { command } } } });
  const thread = await Thread.start(world, "hello", ["--provider", "loud", "--sandbox", "none"]);
  assert.equal((await (await Thread.start(world, "@@say Served.")).wait()).reply, "Served.");
  await until("the flood is over", () => world.read("flooded"));
  assert.ok(parseInt(world.exec("du", "--summarize", "--block-size=1M", world.base)) < 50);
  world.write("go", "");
  assert.match((await thread.wait(1)).error, /last words/);
});

// Resume, protocol drift and bad bytes

scenario("unknown fields, values and notifications are passed over, and unknown requests refused", async (world) => {
  const behave = (agent) => {
    agent.extra = { novel: { deep: [1, null, "x"] }, _meta: { novel: true } };
    return {
      "session/prompt": async () => {
        process.stdout.write("Not JSON\n\n[1,2]\nnull\n");
        agent.send({ method: "novel/notification", params: {} });
        agent.update({ sessionUpdate: "novel_update" });
        agent.update({ sessionUpdate: "agent_message_chunk", content: { type: "hologram" } });
        agent.update({ sessionUpdate: "tool_call", toolCallId: "t", title: "Warp", kind: "warp", status: "warping" });
        const { error } = await agent.request("novel/request", {});
        return { ...agent.say(`Refused with ${error.code}.`), stopReason: "novel_reason" };
      },
    };
  };
  const thread = await Thread.start(world, "hello", fakeAgent(world, behave));
  assert.equal((await thread.wait()).reply, "Refused with -32601.");
  const call = (await thread.items()).find(({ title }) => title === "Warp");
  assertHas(call, { type: "dynamic_tool", status: "completed" });
});

scenario("an agent that is killed before it saves its session is given the history, visibly", async (world) => {
  const behave = (agent) => ({
    "session/resume": () => ({ error: { code: -32002, message: "No such session" } }),
    "session/prompt": ({ prompt }) =>
      prompt.at(-1).text.endsWith("Go on.") ? agent.say("Going on.") : process.kill(process.pid, "SIGKILL"),
  });
  const thread = await Thread.start(world, "Remember marmalade.", fakeAgent(world, behave));
  assert.equal((await thread.wait(1)).failure.code, "agent_exited");
  assert.equal(await thread.ask("Go on."), "Going on.");
  await thread.assertHandoff(true);
  assert.match(JSON.stringify(framesFor(world, "session/prompt").at(-1)), /marmalade/);
});

scenario("a reaped agent is resumed with its own id, though a frame carried another", async (world) => {
  const behave = (agent) => ({
    "session/prompt": () => {
      const end = agent.say("Mine.");
      agent.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "A hook's." } }, "other");
      return end;
    },
  });
  const thread = await Thread.start(world, "hello", fakeAgent(world, behave, { limits: { agentIdleMs: 100 } }));
  assert.equal((await thread.wait()).reply, "Mine.");
  await world.assertOnlyProcesses(world.runtime.pid);
  assert.equal(await thread.ask("again"), "Mine.");
  const [{ pid }] = framesFor(world, "session/new");
  assert.deepEqual(framesFor(world, "session/resume").map(({ params }) => params.sessionId), [`session-${pid}`]);
});

scenario("bad bytes in text, file names, diffs and stderr come out as valid UTF-8", async (world) => {
  const behave = (agent) => ({
    "session/prompt": () => {
      const write = process.stdout.write.bind(process.stdout);
      const spoil = (part) => Buffer.concat([Buffer.from(part), Buffer.from([0xff])]);
      process.stdout.write = (line) => write(Buffer.concat(line.split("§").map(spoil)).subarray(0, -1));
      const bad = "a§b\0c\ud800d";
      const call = { sessionUpdate: "tool_call", status: "completed", title: bad };
      const diff = { type: "diff", path: `/tmp/${bad}`, oldText: bad, newText: `${bad}!` };
      agent.update({ ...call, toolCallId: "edit", kind: "edit", content: [diff] });
      const long = { type: "content", content: { type: "text", text: `x${"😀".repeat(5000)}y` } };
      agent.update({ ...call, toolCallId: "run", kind: "execute", content: [long] });
      agent.say(bad);
      const halfAnEmoji = Buffer.from("😀").subarray(0, 2);
      process.stderr.write(Buffer.concat([spoil(`${"😀".repeat(5000)}\0`), halfAnEmoji]), () => process.exit(5));
      return new Promise(() => {});
    },
  });
  const thread = await Thread.start(world, "hello", fakeAgent(world, behave, { limits: { toolOutputBytes: 4099 } }));
  assert.equal((await thread.wait(1)).failure.code, "agent_exited");
  const items = await thread.items();
  assert.deepEqual(
    items.map(({ type }) => type),
    ["user_message", "file_change", "command_execution", "assistant_message", "error"],
  );
  assert.match(items[3].text, /^a\uFFFDb.?c\uFFFD+d$/u);
  assert.match(items[2].text, /^x(😀)+[^\uFFFD😀]+(😀)+y$/u);

  for (const command of [`thread show ${thread.id}`, `thread export ${thread.id}`, "inbox", "events"]) {
    for (const format of ["", "--json"]) {
      const script = `"$0" ${command} ${format} > out && iconv -f UTF-8 -t UTF-16 out > /dev/null && cat out`;
      const output = world.exec("sh", "-c", script, world.binary);
      assert.doesNotMatch(output, /\\ud[89a-f]/i, command);
    }
  }
});

// Approvals and permission modes

scenario("a request for an unknown kind of tool, and one from a subagent, wait in the inbox", async (world) => {
  const behave = (agent) => ({
    "session/prompt": async () => {
      const own = await agent.permission({ kind: "teleport", title: "Beam me up" });
      const child = await agent.permission({ kind: "execute", title: "make" }, undefined, { sessionId: "child" });
      return agent.say(`${own} ${child}`);
    },
  });
  const thread =
    await Thread.start(world, "hello", [...fakeAgent(world, behave), "--runtime-mode", "auto", "--sandbox", "none"]);
  for (const [pattern, verb] of [[/Beam me up/, "approve"], [/make/, "deny"]]) {
    const { id, text } = await thread.request();
    assert.match(text, pattern);
    assert.match((await world.t3(["inbox"])).stdout, pattern);
    assert.equal((await thread.read()).thread.explanation, "needs approval");
    await world.t3([verb, id]);
  }
  assert.equal((await thread.wait()).reply, "allow_once reject_once");
});

scenario("an agent that starts in bypass is made to ask, and allow-once serves for the session", async (world) => {
  const behave = (agent) => {
    const availableModes = ["bypassPermissions", "default"].map((id) => ({ id, name: id }));
    const modes = { currentModeId: "bypassPermissions", availableModes };
    return {
      "session/new": () => ({ sessionId: agent.sessionId, modes }),
      "session/set_mode": ({ modeId }) => Object.assign(modes, { currentModeId: modeId }),
      "session/prompt": async () =>
        agent.say(modes.currentModeId === "default"
          ? await agent.permission({ kind: "execute", title: "make" }, ["allow_once"])
          : "Bypassed."),
    };
  };
  const flags = [...fakeAgent(world, behave), "--runtime-mode", "approval-required"];
  const thread = await Thread.start(world, "hello", flags);
  await world.t3(["approve", (await thread.request()).id, "--for-session"]);
  assert.equal((await thread.wait()).reply, "allow_once");
});

scenario("for an agent with no modes the daemon applies them, and the catalogue says so", async (world) => {
  const behave = (agent) => ({
    "session/prompt": async () => {
      const edit = (path) => agent.permission({ kind: "edit", title: `Edit ${path}`, locations: [{ path }] });
      const run = () => agent.permission({ kind: "execute", title: "make" });
      return agent.say([await edit(`${process.cwd()}/a`), await edit(`${process.cwd()}/../b`), await run()].join());
    },
  });
  const flags = fakeAgent(world, behave);
  const expected = {
    "approval-required": "reject_once,reject_once,reject_once",
    "auto-accept-edits": "allow_once,reject_once,reject_once",
    "full-access": "allow_once,allow_once,allow_once",
  };
  for (const [mode, reply] of Object.entries(expected)) {
    const thread = await Thread.start(world, "hello", [...flags, "--runtime-mode", mode]);
    await thread.denyAll();
    assert.equal((await thread.wait()).reply, reply);
  }
  assertHas((await world.call("provider_list", { instanceId: "fake" })).providers[0], { daemonAppliesModes: true });
  assert.equal((await (await Thread.start(world, "hello", [...flags, "--plan"])).wait(1)).failure.code, "mode_refused");
});

scenario("a send from any door, a restart and a fork leave the mode as it was", async (world) => {
  const message = "@@write made.txt x";
  const thread = await Thread.start(world, message, ["--provider", "scripted", "--runtime-mode", "approval-required"]);
  const send = { threadId: thread.id, message };
  const doors = [
    () => thread.send(message),
    () => world.call("t3_thread_send", send),
    () => world.t3(["call", "t3_thread_send", JSON.stringify(send)]),
    () => world.t3(["stop"]).then(() => thread.send(message)),
  ];
  for (const door of doors) {
    await thread.denyAll();
    await door();
    await thread.request();
  }
  await thread.denyAll();
  const fork = await thread.fork();
  await fork.send(message);
  await fork.request();
  assert.equal(world.read("repo/made.txt"), "");
}, { ordinaryUser: true });
