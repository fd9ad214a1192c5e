// `t3 inbox`, `approve`, `deny` and `answer`, and answering in place on a terminal.

import assert from "node:assert/strict";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { Thread } from "./harness/threads.mjs";

const cautious = ["--provider", "scripted", "--runtime-mode", "approval-required"];
const start = (message, ...flags) => ["thread", "start", ".", message, ...cautious, ...flags];
const short = (id) => id.slice(0, 8);

/** A thread that waits for a person, and its request's id. */
async function waitingThread(world, message, ...flags) {
  const { threadId, pendingRequests } = await world.json(start(message, "--wait", ...flags), { exit: 2 });
  return [new Thread(world, threadId), pendingRequests[0].requestId];
}

/** Runs the command that follows `label` in a hint, as a shell would. */
function runHint(world, text, label) {
  const command = text.match(new RegExp(`^ +${label}: +t3 (.*)$`, "m"))[1];
  return world.exec("sh", "-c", `"$0" ${command}`, world.binary);
}

scenario("the inbox lists every kind, the most pressing first, with no daemon too", async (world) => {
  assertHas(await world.t3(["inbox"]), { stdout: "", stderr: "Nothing needs you.\n" });
  const [asking, questionId] = await waitingThread(world, "@@ask Which colour? | Red | Blue");
  await waitingThread(world, "@@shell echo one", "--title", "Echo");
  await world.t3(start("@@plan Step one.\\nStep two.", "--plan", "--wait"));
  await world.t3(start("@@error 500", "--wait"), { exit: 1 });
  await world.t3(start("@@limit", "--wait"), { exit: 1 });
  await world.t3(start("@@say All done.", "--wait"));

  const entries = await world.json(["inbox"]);
  const kinds = entries.map((entry) => entry.kind);
  assert.deepEqual([...kinds.slice(0, 3), kinds.at(-1)], ["approval", "question", "plan", "review"]);
  assert.deepEqual(kinds.slice(3, 5).sort(), ["failed", "limited"]);
  assertHas(entries[1], { id: questionId, threadId: asking.id });
  assert.equal(entries[1].text, "Which colour?");
  const { stdout, stderr } = await world.t3(["inbox"]);
  assert.ok(stdout.startsWith(`${short(entries[0].id)}  approval  Echo (thread ${short(entries[0].threadId)})\n`));
  assert.match(stdout, /^ {4}echo one\n {2}Approve: t3 approve \w{8}\n {2}Deny: +t3 deny \w{8}$/m);
  assert.match(stdout, /^ {4}Which colour\?\n {4}- Red\n {4}- Blue\n {2}Answer: +t3 answer \w{8} Red$/m);
  assert.match(stdout, /^ {4}Step one\.\n {4}Step two\.\n {2}Approve: t3 approve \w{8}$/m);
  assert.match(stdout, /^ {2}The limit resets at \d{4}-/m);
  assert.match(stderr, /marks results and failures as seen/);

  await world.t3(["stop"]);
  const seen = entries.slice(3).map((entry) => short(entry.id));
  assert.equal((await world.t3(["approve", ...seen])).stdout, seen.map((id) => `Marked ${id} as seen.\n`).join(""));
  const left = (await world.json(["inbox"])).map((entry) => entry.id);
  assert.deepEqual(entries.filter((entry) => left.includes(entry.id)), [entries[2]]);
  assert.equal(world.runtime, null);
});

scenario("a command is shown whole, with nothing that could hide a part of it", async (world) => {
  const padding = "x".repeat(5000);
  const { stderr } = await world.t3(start(`@@shell echo \x1b[2K a\rb \u202e ${padding} end`, "--wait"), { exit: 2 });
  for (const text of [stderr, (await world.t3(["inbox"])).stdout]) {
    assert.ok(text.includes(`echo \\u001b[2K a\\u000db \\u202e ${padding} end`), text);
    assert.ok(!text.includes("\x1b") && !text.includes("\r"), text);
  }
});

scenario("approve and deny try each id, and fail if one does", async (world) => {
  const [first, firstId] = await waitingThread(world, "@@shell echo one @@echo");
  const [second, secondId] = await waitingThread(world, "@@shell echo two @@echo");
  const [third, thirdId] = await waitingThread(world, "@@write no.txt no");
  const bulk = await world.t3(["approve", short(firstId), "nothing", secondId], { exit: 1 });
  assert.equal(bulk.stdout, `Approved ${short(firstId)}.\nApproved ${short(secondId)}.\n`);
  assert.match(bulk.stderr, /^nothing: Nothing in the inbox [^\n]+\n$/);
  assert.deepEqual([(await first.wait()).reply.trim(), (await second.wait()).reply.trim()], ["one", "two"]);

  await assertRefused(world, ["approve", ""], /id/);
  await assertRefused(world, ["answer", thirdId, "yes"], /not a question/);
  const [again, denied] = await world.json(["deny", firstId, thirdId, "--reason", "Not now"], { exit: 1 });
  assertHas(again, { id: firstId });
  assert.equal(again.error.code, "request_not_found");
  assertHas(denied, { id: thirdId, kind: "approval", threadId: third.id });
  assert.match((await third.wait()).reply, /Declined: Not now/);
  assert.equal(world.read("repo/no.txt"), "");
});

scenario("--for-session covers the same command again, and a plain approval does not", async (world) => {
  const [thread, id] = await waitingThread(world, "@@shell echo x >> log ".repeat(3));
  await world.t3(["approve", id]);
  await world.t3(["approve", (await thread.wait(2)).pendingRequests[0].requestId, "--for-session"]);
  await thread.wait();
  assert.equal(world.read("repo/log"), "x\nx\nx\n");
});

scenario("answer takes a label in any case, or free text", async (world) => {
  const [thread, id] = await waitingThread(world, "@@ask Which? | Red | Blue @@echo @@say / @@ask Why? @@echo");
  await assertRefused(world, ["approve", id], /is a question/);
  await assertRefused(world, ["answer", id, " "], /blank/);
  assert.equal((await world.t3(["answer", short(id), "blue"])).stdout, `Answered ${short(id)}.\n`);
  await world.t3(["answer", (await thread.wait(2)).pendingRequests[0].requestId, "it", "is", "calm"]);
  await thread.wait();
  assert.equal((await thread.said("assistant")).join(""), "Blue/it is calm");
});

scenario("approving starts a daemon for an agent that outlived its own", async (world) => {
  const [thread, id] = await waitingThread(world, "@@shell echo survived @@echo");
  await world.t3(["stop", "--keep-agents"]);
  assert.equal((await world.json(["inbox"]))[0].id, id);
  await assertRefused(world, ["approve", id, "--no-start"], /no daemon/);
  assert.equal(world.runtime, null);
  assert.match((await world.t3(["approve", id])).stderr, /Started the t3 daemon/);
  assert.equal((await thread.wait()).reply.trim(), "survived");
});

scenario("a plan says how to approve it, and a daemon starts only to go on with it", async (world) => {
  const plan = async () => {
    const { stdout, stderr } = await world.t3(start("@@plan Step one.", "--plan", "--wait", "--json"));
    const { threadId, runId } = JSON.parse(stdout);
    return { thread: new Thread(world, threadId), runId, stderr };
  };
  const [approved, dropped, revised, snoozed] = [await plan(), await plan(), await plan(), await plan()];
  await world.t3(["stop"]);
  await world.t3(["deny", dropped.runId]);
  await assertRefused(world, ["approve", approved.runId, "--no-start"], /No daemon/);
  assert.equal(world.runtime, null);

  assert.match(runHint(world, approved.stderr, "Approve"), /^Approved \w{8}\. Thread \w{8} goes on\.$/);
  assert.notEqual(world.runtime, null);
  assert.doesNotMatch((await world.t3(["thread", "wait", approved.thread.id])).stderr, /approve/);
  assertHas((await approved.thread.show()).thread, { interactionMode: "default", runCount: 2 });

  await world.t3(["stop"]);
  const revision = { id: revised.runId, action: "deny", reason: "@@plan Shorter." };
  assert.match((await world.t3(["call", "inbox_respond", JSON.stringify(revision)])).stderr, /Started/);
  assert.equal((await revised.thread.wait()).reply, "Shorter.");
  assert.equal((await revised.thread.show()).thread.interactionMode, "plan");

  await world.t3(["stop"]);
  await world.t3(["thread", "snooze", snoozed.thread.id, "1h"]);
  assert.match((await world.t3(["approve", snoozed.runId])).stderr, /Started/);
  assert.notEqual((await snoozed.thread.wait()).runId, snoozed.runId);
});

scenario("--follow asks in place on a terminal", async (world) => {
  const script = [
    "@@shell echo a >> log",
    "@@shell echo b >> log @@shell echo b >> log",
    "@@shell echo c >> log @@echo",
    "@@ask Which? | Red | Blue @@say Chose: @@echo",
    "@@ask How many? | Few | Many @@say Said: @@echo",
  ];
  const terminal = onTerminal(world, start(script.join(" "), "--follow"));
  const answer = async (request, prompt, line) => {
    await terminal.sees(request);
    await terminal.sees(prompt);
    terminal.type(`${line}\n`);
  };
  await answer("echo a >> log", "no > ", "");
  await answer("", "no > ", "yes, but not now");
  // The second line is typed ahead, and so must not answer the next request.
  await answer("", "no > ", "y\nn");
  await answer("echo b >> log", "no > ", "s");
  await answer("echo c >> log", "no > ", "n not that one");
  await answer("2. Blue", "answer > ", "2");
  await answer("2. Many", "answer > ", "7");
  await terminal.exits(0);
  assert.equal(world.read("repo/log"), "a\nb\nb\n");
  assert.match(terminal.child.stdout, /Declined: not that one[^]*Chose:\s*Blue[^]*Said:\s*7/);
});

scenario("watch goes on when someone else answers, across a killed daemon", async (world) => {
  const [thread, id] = await waitingThread(world, "@@shell echo one @@ask Next? @@say Finished.");
  const terminal = onTerminal(world, ["thread", "watch", thread.id]);
  await terminal.sees("no > ");
  await world.killDaemon();
  await world.t3(["approve", id]);
  await terminal.sees("answered elsewhere");
  await terminal.sees("answer > ");
  terminal.type("1\n");
  await terminal.sees("Finished.");
  await terminal.exits(0);
});

scenario("Ctrl-D at the prompt exits 2, and leaves the request waiting", async (world) => {
  const terminal = onTerminal(world, start("@@shell echo one", "--follow"));
  await terminal.sees("no > ");
  terminal.type("\x04");
  await terminal.sees("t3 approve");
  await terminal.exits(2);
  assert.equal((await world.json(["inbox"]))[0].kind, "approval");
});

for (const [name, flags, redirect] of [
  ["--follow with no terminal on stdin", ["--follow"], "</dev/null"],
  ["--follow with no terminal on stderr", ["--follow"], "2>/dev/null"],
  ["--wait on a terminal", ["--wait"], ""],
]) {
  scenario(`${name} does not ask, and exits 2`, async (world) => {
    const terminal = onTerminal(world, start("@@shell echo one", ...flags), redirect);
    await terminal.exits(2);
    assert.doesNotMatch(terminal.child.stdout, /Allow it/);
  });
}
