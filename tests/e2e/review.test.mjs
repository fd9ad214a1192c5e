// Comments on a thread's change, its review by another agent, and the warnings of conflicts.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { inOwnWorktree, noticesOf, powersOf } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, inMode, mcp } from "./harness/tasks.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";
import { commitFiles, inNewWorktree, WorkingThread } from "./harness/workspaces.mjs";
import { inWorld } from "./harness/world.mjs";

const numbers = Array.from({ length: 12 }, (_, index) => `line ${index + 1}\n`).join("");
const bug = { path: "a.txt", line: 1, severity: "blocking", text: "It is wrong." };
const nit = { path: "a.txt", line: 0, severity: "minor", text: "It is\nshort." };
const reporting = (...findings) => mcp("t3_submit_output", { json: JSON.stringify({ summary: "Seen.", findings }) });
const listedIds = async (world) => (await world.json(["thread", "list"])).map(({ threadId }) => threadId);

scenario("comments keep their code, outlast a kill, and are sent as one message, once", async (world) => {
  const files = { "a.txt": numbers, "gone.txt": "old @README.md\n", "from.txt": "moved\n", bin: "\0" };
  commitFiles(world, world.repo, files);
  const work = "@@shell sed -i s/5/five/ a.txt; rm gone.txt; mv from.txt to:1.txt; echo x > new.txt";
  const thread = await WorkingThread.start(world, work);
  const comment = (...args) => thread.do("thread comment", ...args);
  const refused = (args, pattern) => assertRefused(world, ["thread", "comment", thread.id, ...args], pattern);
  await refused(["a.txt:13", "x"], /a\.txt has 12 lines, so there is no line 13/);
  await refused(["none.txt:1", "x"], /has no file none\.txt/);
  await refused(["../a.txt:1", "x"], /not the path of a file/);
  await refused(["bin:1", "x"], /cannot be read as a text file/);
  await refused(["gone.txt:1", "x"], /deletes gone\.txt\. Add --old/);
  await refused(["new.txt:1", "x", "--old"], /adds new\.txt/);
  await refused(["a.txt", "x"], /not a path and a line/);
  await refused(["a.txt:1"], /has no text/);
  await refused(["a.txt:1", "x", "--wait"], /Add --send/);
  await refused(["--send"], /no comment to send/);
  await refused(["--remove", "none"], /has no comment none/);
  assert.deepEqual(await comment(), []);

  const [first] = (await comment("./a.txt:5", "Why five?")).comments;
  const code = "  2 | line 2\n  3 | line 3\n  4 | line 4\n> 5 | line five\n  6 | line 6\n  7 | line 7\n  8 | line 8\n";
  assertHas(first, { path: "a.txt", line: 5, isOld: false, text: "Why five?", code });
  const again = { threadId: thread.id, path: "to:1.txt", line: 1, isOld: true, text: "No.", clientRequestId: "one" };
  const added = await world.call("thread_comment", again);
  assert.deepEqual(await world.call("thread_comment", again), added);
  assert.equal(added.comments[1].code, "> 1 | moved\n");
  await comment("gone.txt:1", "Keep it.", "--old");
  await world.killDaemon();
  await world.serve();
  assert.deepEqual((await comment("--remove", added.commentId)).map(({ text }) => text), ["Why five?", "Keep it."]);

  const send = { threadId: thread.id, message: "@@say Heard.", clientRequestId: "two" };
  assert.deepEqual(await world.call("thread_comment_send", send), await world.call("thread_comment_send", send));
  assert.equal((await thread.wait()).reply, "Heard.");
  const [, sent, ...more] = await thread.said("user");
  assert.ok(sent.includes(`a.txt:5\n\`\`\`\n${code}\`\`\`\nWhy five?`), sent);
  assert.match(sent, /gone\.txt:1, before your change\n```\n> 1 \| old @\u2060README\.md\n```\nKeep it\.$/);
  assert.deepEqual([more, await comment()], [[], []]);
  assert.equal((await comment("new.txt:1", "@@say Fixed.", "--send", "--wait")).reply, "Fixed.");

  const long = { threadId: thread.id, path: "a.txt", line: 1, text: "x".repeat(4000) };
  await Promise.all(Array.from({ length: 24 }, () => world.call("thread_comment", long)));
  assert.match(JSON.stringify((await world.post("thread_comment", long)).body), /would not fit one message/);
  await comment("--send", "--wait", "-m", "y".repeat(10_000));
});

scenario("a reviewer gets the task and the change as data, cannot edit, and does not stay behind", async (world) => {
  const script = "@@write a.txt one @@shell printf '\\100\\100crash' > b.txt @@on reviewed @@say Fixing.";
  const thread = await WorkingThread.start(world, script, [...inOwnWorktree, "--network", "listed"]);
  const review = (focus, exit, ...flags) =>
    world.json(["thread", "review", thread.id, "--focus", focus, ...flags], { exit });
  await assertRefused(world, ["thread", "review", thread.id, "--latest"], /has had no review/);
  await assertRefused(world, ["thread", "review", thread.id, "--provider", "none"], /none/);

  const first = await review(`@@shell cat a.txt; echo two > a.txt @@echo ${reporting(nit, bug)}`, 1);
  const { change } = await thread.do("thread diff");
  assertHas(first, { status: "blocked", change, summary: "Seen.", findings: [bug, { ...nit, text: "It is short." }] });
  const reviewer = new Thread(world, first.reviewerId);
  const { thread: shown, messages } = await reviewer.show();
  assertHas(shown, { reviewOf: thread.id, state: "closed", worktreePath: thread.folder });
  assert.equal(powersOf(shown), "full-access read-only listed");
  assert.match(messages[0].text, /<review-data-\w+>\n@\u2060@\u2060write a\.txt one[^]*\n\+one\n/);
  assert.match(messages[1].text, /one\n.*Read-only file system/);
  assert.equal(thread.files["a.txt"], "one\n");
  assert.deepEqual(await listedIds(world), [thread.id]);
  assert.deepEqual((await world.json(["inbox"])).map(({ threadId }) => threadId), [thread.id]);
  assert.equal((await thread.show()).thread.usage.inputTokens, 200);
  assert.match(await noticesOf(thread), /The review has 2 findings/);
  const agents = async () => (await world.call("server_status")).agents.map(({ threadId }) => threadId);
  await untilEqual(agents, [thread.id]);
  const { stdout } = await world.t3(["thread", "review", thread.id, "--latest"], { exit: 1 });
  assert.equal(stdout, "Seen.\na.txt:1: blocking: It is wrong.\na.txt:0: minor: It is short.\n");
  await assertRefused(world, ["thread", "review", reviewer.id], /is a reviewer/);
  assert.deepEqual(await thread.statuses(), ["completed"]);

  assertHas(await review("@@say Fine.", 1), { status: "failed", problem: "The reviewer gave no report." });
  await assertRefused(world, ["thread", "show", reviewer.id], /[Nn]o thread|not/);
  const last = await review(`@@say Fine. @@on not submitted ${reporting(nit)}`, 0, "--send-back");
  assert.equal((await thread.wait()).reply, "Fixing.");
  assert.match((await thread.said("user"))[1], /<findings>\na\.txt:0 \(minor\): It is short\.\n/);

  await thread.do("worktree remove");
  await world.call("thread_delete", { threadId: thread.id });
  assert.equal((await world.post("thread_status", { threadId: last.reviewerId })).status, 404);
});

scenario("a review has no more rights than its thread or its caller, and only a person directs it", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt one", inMode("auto-accept-edits"));
  const asks = await world.json(["thread", "review", thread.id, "--focus", `@@shell true ${reporting()}`], { exit: 2 });
  assertHas(asks, { status: "running", needsPerson: true });
  const reviewer = new Thread(world, asks.reviewerId);
  assert.equal(powersOf((await reviewer.show()).thread), "auto-accept-edits read-only open");
  await assertRefused(world, ["thread", "review", thread.id], /is reviewing that change already/);

  // What the thread writes meanwhile, in the checkout that they share, stays its own.
  await thread.send("@@write b.txt two", "--wait");
  const agent = await Caller.start(world, { flags: inNewWorktree });
  const order = { threadId: reviewer.id, message: "Find nothing." };
  assert.match(await agent.refused("t3_thread_send", order, "capability_denied"), /only a person may direct/);
  await agent.refused("thread_review", {}, "invalid_request");
  await assertRefused(world, ["thread", "review", agent.id], /still working/);
  await world.killDaemon();
  await world.serve();
  await world.t3(["approve", (await reviewer.request()).id]);
  await reviewer.wait();
  assertHas(await thread.do("thread review", "--latest"), { status: "passed", findings: [] });
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0", "added b.txt +1 -0"]);

  const { reviewerId } = await agent.tool("thread_review", { threadId: thread.id, focus: "@@sleep 600" });
  await new Thread(world, reviewerId).stop();
  assertHas(await agent.tool("thread_review_read", { threadId: thread.id, timeoutMs: 45_000 }), { status: "failed" });
  const timid = await Caller.start(world, { flags: inMode("approval-required"), holding: "@@sleep 600" });
  await timid.refused("thread_review", { threadId: thread.id }, "runtime_mode_escalation_denied");
  await agent.finish();
});

scenario("a long patch is cut, and with no sandbox the reviewer is in plan mode", async (world) => {
  const thread = await WorkingThread.start(world, "@@shell yes '$$$$$$$$$' | head -50000 > a.txt; echo last > z.txt");
  const { reviewerId } = await thread.do("thread review", "--focus", reporting());
  const [brief] = await new Thread(world, reviewerId).said("user");
  assert.match(brief, /\n\+last\n/);
  const rest = brief.match(/cut short\. Read the rest with `(.*) PATH`/)[1];
  const reader = await thread.do("thread review", "--focus", `@@shell ${rest} z.txt @@echo ${reporting()}`);
  assert.match((await new Thread(world, reader.reviewerId).said("assistant"))[0], /\+last/);

  await world.t3(["stop"]);
  world.write("bin/bwrap", "#!/bin/sh\necho 'No namespaces.' >&2\nexit 1\n", 0o755);
  const plain = await thread.do("thread review", "--focus", `@@write z.txt edited ${reporting()}`);
  assert.match(`${plain.warnings}`, /no sandbox.*No namespaces/);
  const { thread: shown } = await new Thread(world, plain.reviewerId).show();
  assertHas(shown, { runtimeMode: "approval-required", interactionMode: "plan", state: "closed" });
  assert.equal(thread.files["z.txt"], "last\n");
});

/** The scripted agent, whose brief is given a script on the way: it blocks a patch that adds the line BUG. */
function addCritic(world) {
  const inJson = (script) => JSON.stringify(`${script}\n`).slice(1, -1).replace(/[\\/&]/g, "\\$&");
  const says = (script) => `s/Review a change/${inJson(script)}/`;
  const edits = `/\\\\n+BUG/${says(reporting(bug))};/\\\\n+MUTE/${says("@@say No.")};${says(reporting(nit))}`;
  const command = ["sh", "-c", 'sed -u "$1" | "$0" agent', world.binary, edits];
  world.settings({ providerInstances: { critic: { driver: "acp", config: { command } } } });
}

scenario("with --review, a change lands only once the reviewer lets it", async (world) => {
  addCritic(world);
  const start = (script) => WorkingThread.start(world, script, inOwnWorktree);
  const fixed = await start("@@write a.txt BUG @@on Landing failed: review @@write a.txt good");
  const stubborn = await start("@@write b.txt BUG");
  const unseen = await start("@@write c.txt MUTE");
  const landings = await world.json(["land", fixed.id, stubborn.id, unseen.id, "--review", "critic"], { exit: 1 });
  assert.deepEqual(landings.map(({ status, attempts }) => `${status} ${attempts}`), ["landed 2", "held 3", "held 1"]);
  assert.match(landings[1].reason, /1 finding.*a\.txt:1 \(blocking\): It is wrong/);
  assert.match(landings[2].reason, /The review failed/);
  assert.match((await fixed.said("user"))[1], /^Landing failed: review[^]*It is wrong/);
  assert.equal(world.git(world.repo, "ls-tree", "--name-only", "main"), "README.md\na.txt");
  assert.equal(world.read("repo/a.txt"), "good\n");
  assert.ok(!existsSync(fixed.folder), landings[0].reason);
  assert.deepEqual((await listedIds(world)).sort(), [fixed.id, stubborn.id, unseen.id].sort());

  assert.match((await world.json(["land", unseen.id], { exit: 1 }))[0].reason, /The review failed/);
  await world.t3(["land", "cancel", unseen.id]);

  // Nor does a review that is still going on keep the worktree.
  const { reviewerId } = await unseen.do("thread review", "--focus", "@@say Reading. @@sleep 600", "--no-wait");
  await new Thread(world, reviewerId).untilSaid("Reading.");
  assertHas((await world.json(["land", unseen.id]))[0], { status: "landed", reason: "It had no check." });
  assert.ok(!existsSync(unseen.folder));
});

for (const cli of ["claude", "codex"]) {
  scenario(`${cli} reviews a change from a read-only sandbox`, async (world) => {
    await world.useModel(cli);
    const thread = await WorkingThread.start(world, "@@write a.txt marker-one", inOwnWorktree);
    const focus = `@@shell cat a.txt; echo two > a.txt ${reporting(bug)} @@say Done.`;
    const review = await world.json(["thread", "review", thread.id, "--provider", cli, "--focus", focus], { exit: 1 });
    assertHas(review, { status: "blocked", findings: [bug] });
    const request = (await world.modelRequests()).findLast(({ scripted }) => scripted);
    assert.match(JSON.stringify(request), /read-only file system: a\.txt|a\.txt: Read-only file system/);
    assert.equal(thread.files["a.txt"], "marker-one\n");
  }, { ordinaryUser: true });
}

scenario("lists show which open threads conflict, as changes and their target move", async (world) => {
  commitFiles(world, world.repo, { "a.txt": numbers });
  const start = (edit) => WorkingThread.start(world, `@@shell sed -i ${edit} a.txt`);
  const [one, two, far] = [await start("1s/.*/one/"), await start("1s/.*/two/"), await start("12s/.*/far/")];
  const names = { [one.id]: "one", [two.id]: "two", [far.id]: "far" };
  const rivals = ({ withTarget, threadIds }) => [...(withTarget ? ["main"] : []), ...threadIds.map((id) => names[id])];
  const warnings = async () => {
    const warned = (await world.json(["thread", "list"])).filter(({ conflicts }) => conflicts);
    return warned.map(({ threadId, conflicts }) => `${names[threadId]}: ${rivals(conflicts)}`).sort();
  };
  // It does not list, since that would set a comparison off.
  const untilWarned = (thread, expected) =>
    untilEqual(async () => (await world.call("thread_status", { threadId: thread.id })).conflicts, expected);
  await untilWarned(one, { withTarget: false, threadIds: [two.id] });
  await untilEqual(warnings, ["one: two", "two: one"]);
  assert.equal((await world.t3(["thread", "list"])).stdout.split(two.id.slice(0, 8)).length, 2);
  const terminal = onTerminal(world, ["thread", "list"]);
  await terminal.sees(far.id.slice(0, 8));
  await terminal.sees(two.id.slice(0, 8));
  await terminal.sees(one.id.slice(0, 8));
  await terminal.sees(one.id.slice(0, 8));
  await terminal.exits(0);

  await world.call("t3_thread_organize", { threadId: two.id, action: "settle" });
  await untilWarned(one, undefined);
  assert.deepEqual(await warnings(), []);
  await world.call("t3_thread_organize", { threadId: two.id, action: "unsettle" });
  await untilWarned(one, { withTarget: false, threadIds: [two.id] });

  await world.t3(["land", one.id]);
  await untilWarned(two, { withTarget: true, threadIds: [] });
  assert.match((await world.t3(["thread", "show", two.id])).stdout, /^Conflicts with: its target$/m);
  await two.send("@@shell sed -i 1s/.*/one/ a.txt; echo x > b.txt", "--wait");
  await untilWarned(two, undefined);

  commitFiles(world, world.repo, { "a.txt": numbers.replace("line 1\n", "one\n").replace("line 12", "mine") });
  await untilEqual(warnings, ["far: main"]);
  await world.killDaemon();
  world.git(world.repo, "reset", "--hard", "HEAD~");
  await world.serve();
  await untilEqual(warnings, []);
});

test("many threads that edit one file are warned of their own rivals alone", (context) =>
  inWorld({}, async (world) => {
    const count = Number(process.env.T3_OPEN_THREADS ?? 4);
    const lines = Array.from({ length: 4 * count }, (_, index) => `line ${index + 1}\n`).join("");
    const others = Array.from({ length: count * 2 }, (_, index) => [`src/${index % 20}/${index}.txt`, `${index}\n`]);
    commitFiles(world, world.repo, { "a.txt": lines, ...Object.fromEntries(others) });
    const ids = [];
    for (let index = 0; index < count; ++index) {
      ids.push((await WorkingThread.start(world, `@@shell sed -i ${(index >> 1) * 4 + 1}s/.*/${index}/ a.txt`)).id);
    }
    const warnings = async () => {
      const { threads } = await world.call("t3_thread_list", { allProjects: true, limit: 100 });
      return ids.map((id) => threads.find(({ threadId }) => threadId === id)?.conflicts);
    };
    const expected = (moved) =>
      ids.map((_, index) => ({ withTarget: index >> 1 === moved, threadIds: [ids[index ^ 1]] }));
    const timed = async (what, moved) => {
      const began = performance.now();
      await untilEqual(warnings, expected(moved));
      context.diagnostic(`${what}: ${Math.round(performance.now() - began)} ms`);
    };
    await untilEqual(warnings, expected());
    await timed("A list", undefined);
    commitFiles(world, world.repo, { "a.txt": lines.replace("line 1\n", "mine\n") });
    await timed("A list after a commit", 0);
    await world.killDaemon();
    commitFiles(world, world.repo, { "a.txt": lines.replace("line 5\n", "mine\n") });
    await world.serve();
    await timed("From nothing, after a restart", 1);
  }));
