// request_secret: a person gives a secret that the agent, the database and the logs never see.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { filesBelow } from "./conformance/stage.mjs";
import { DAY, MINUTE } from "./harness/clock.mjs";
import { fetchJson } from "./harness/http.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, mcp, viaFinder } from "./harness/tasks.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { serveAt } from "./harness/unattended.mjs";

const secret = "c0rrect-h0rse-battery";
const wish = { label: "Deploy key", reason: "To publish the site." };
const asFile = { ...wish, delivery: "file" };
const asking = (args) => mcp("request_secret", args);
const resultIn = (reply) => JSON.parse(reply.replace("RESULT: ", ""));
const signedBy = (signature) => ({ type: "webhook", signature: { scheme: "github", ...signature } });

/** A thread that waits for a secret, and its entry in the inbox. */
async function waiting(world, args, then = "", flags = scripted) {
  const thread = await Thread.start(world, `${asking(args)} ${then}`, flags);
  return [thread, await thread.request("question")];
}

/** Requires that only owner-only files in the secrets folder hold it. The agents' transcripts are in the home too. */
function assertKept(world, text = secret) {
  for (const file of filesBelow(world.home).filter((path) => !path.startsWith(world.path("bin")))) {
    if (readFileSync(file).includes(text)) {
      assert.ok(file.startsWith(`${world.base}/userdata/secrets/`), `${file} holds the secret.`);
      assert.equal(statSync(file).mode & 0o077, 0);
    }
  }
  assert.ok(!world.logs().includes(text));
}

scenario("a secret from stdin becomes a reference that signs one webhook task, and is nowhere else", async (world) => {
  await world.serve(["--log-level", "debug"]);
  const saving = mcp("schedule_task", { prompt: "Hi.", schedule: signedBy({ secretRef: "${ask.secretRef}" }) });
  const shown = { ...wish, url: "https://example.invalid/keys", placeholder: "abc-…" };
  const [thread, entry] = await waiting(world, { ...shown, clientRequestId: "ask" }, `${saving} ${saving}`);
  assertHas(entry.secret, shown);
  const listed = /secret .*\n +Secret: Deploy key\n +To publish.*\n.*example\.invalid.*\n.*\n +Answer: +t3 answer/;
  assert.match((await world.t3(["inbox"])).stdout, listed);
  assert.match((await world.t3(["thread", "wait", thread.id], { exit: 2 })).stderr, /a secret:[^]*t3 answer \w+\n/);

  const answered = await world.t3(["answer", entry.id.slice(0, 8)], { input: `${secret}\n` });
  assertHas(answered, { stdout: `Answered ${entry.id.slice(0, 8)}.\n`, stderr: "" });
  assert.match((await thread.wait()).reply, /secretRef/);
  const { tasks } = await world.call("list_scheduled_tasks", { revealUrl: true });
  assert.deepEqual(tasks.map(({ webhookSignature }) => webhookSignature), ["set"]);
  const headers = { "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update("{}").digest("hex")}` };
  assert.equal((await fetchJson(tasks[0].webhookUrl, { method: "POST", headers, body: "{}" })).status, 202);
  await thread.wait();
  await world.t3(["stop"]);
  assertKept(world);
});

scenario("files are the owner's alone, hold what was piped in, and go after a day", async (world) => {
  const clock = await serveAt(world, Date.now());
  const [several, entry] = await waiting(world, { ...asFile, fields: ["user", "../password"] });
  await assertRefused(world, ["answer", entry.id], /2 secrets .* 1 line/, { input: `${secret}\n` });
  await world.t3(["answer", entry.id], { input: `me\r\n${secret}\r\n` });
  const { files } = resultIn((await several.wait()).reply);
  assert.deepEqual([readFileSync(files.user, "utf8"), readFileSync(files["../password"], "utf8")], ["me", secret]);

  const key = `-----BEGIN-----\n${secret}\n-----END-----\n`;
  const [single, { id }] = await waiting(world, asFile);
  await assertRefused(world, ["answer", id], /blank/, { input: "\n" });
  await assertRefused(world, ["answer", id], /not UTF-8/, { input: Buffer.from([0xff, 0xfe]) });
  await world.t3(["answer", id], { input: key });
  const { file } = resultIn((await single.wait()).reply);
  assert.equal(readFileSync(file, "utf8"), key);
  await world.t3(["restart"]);
  assertKept(world);
  clock.advance(DAY + 10 * MINUTE);
  await until("they are gone", () => !existsSync(file) && !existsSync(files.user));
});

scenario("a sandboxed agent can read its file", async (world) => {
  await world.serve();
  const [thread, { id }] = await waiting(world, asFile, "", [...scripted, "--sandbox", "workspace"]);
  await world.t3(["answer", id], { input: secret });
  const { file } = resultIn((await thread.wait()).reply);
  assert.match(await thread.ask(`@@shell wc -c < ${file}`), new RegExp(`RESULT: ${secret.length}`));
}, { ordinaryUser: true });

scenario("on a terminal neither answer nor --follow echoes it, and Ctrl-C answers nothing", async (world) => {
  await world.serve();
  const [thread, { id }] = await waiting(world, asFile, `@@say First. ${asking(asFile)} @@ask Which?`);
  const answer = onTerminal(world, ["answer", id]);
  await answer.sees("To publish the site.");
  await answer.sees("(not shown) > ");
  answer.type(`${secret}\n`);
  await answer.exits(0);

  await thread.untilSaid("First.");
  const interrupted = onTerminal(world, ["answer", (await thread.request("question")).id]);
  await interrupted.sees("(not shown) > ");
  interrupted.type("half\x03");
  await interrupted.exits(130);

  const follower = onTerminal(world, ["thread", "watch", thread.id]);
  await follower.sees("(not shown) > ");
  follower.type(`${secret}\n`);
  await follower.sees("answer > ");
  follower.type("aloud\n");
  await follower.exits(0);
  assert.match(follower.child.stdout, /answer > aloud/);
  assert.ok(![answer, follower].some(({ child }) => child.stdout.includes(secret)));
  assertKept(world);
});

scenario("a secret in the arguments is taken with a warning, and no other door takes one", async (world) => {
  await world.serve();
  const [thread, { id }] = await waiting(world, wish);
  const other = await Caller.start(world);
  const answers = { secret: [secret] };
  const request = { threadId: thread.id, requestId: id };
  assert.equal((await world.post("request_respond", { ...request, decision: "accept", answers })).status, 400);
  await other.refused("t3_pending_request", { ...request, action: "respond", answers }, "request_not_found");
  await assertRefused(world, ["approve", id], /secret/);
  assert.match((await world.post("request_secret", wish)).body.message, /thread/);

  const { stderr } = await world.t3(["answer", id, secret]);
  assert.match(stderr, /^Warning: other users can see/);
  assertHas(resultIn((await thread.wait()).reply), { status: "saved" });
  await other.finish();
  assertKept(world);
});

scenario("a request is declined, times out, ends with its turn, or takes the agent's suggestion", async (world) => {
  await world.serve();
  const [declined, first] = await waiting(world, wish);
  await world.t3(["deny", first.id]);
  assert.deepEqual(resultIn((await declined.wait()).reply), { status: "declined" });

  const caller = await Caller.start(world);
  assert.deepEqual(await caller.tool("request_secret", { ...wish, timeoutMs: 1000 }), { status: "timed_out" });
  const open = caller.tool("request_secret", wish);
  await until("it waits", async () => (await caller.inbox()).length === 1);
  caller.endTurn();
  assert.deepEqual(await open, { status: "cancelled" });

  const [suggesting, second] = await waiting(world, { ...asFile, value: "made-up" });
  assert.match((await world.t3(["inbox"])).stdout, /suggests: made-up\n.*\n +Accept: +t3 approve/);
  await world.t3(["approve", second.id]);
  assert.equal(readFileSync(resultIn((await suggesting.wait()).reply).file, "utf8"), "made-up");
});

scenario("a child's request goes to a person and not to its parent, and outlives a killed daemon", async (world) => {
  await world.serve();
  const parent = await Thread.start(world, delegating(asking({ ...wish, clientRequestId: "ask" })));
  const [request] = (await parent.wait(2)).pendingRequests;
  assertHas(request, { isSecret: true });
  await world.killDaemon();
  await world.t3(["answer", request.requestId], { input: secret });
  await parent.wait();
  const [, ...wakes] = await parent.said("user");
  assert.equal(wakes.length, 1);
  assert.match(wakes[0], /saved/);
  assertKept(world);
});

scenario("a signing secret that is passed directly is stored with neither the task nor the turn", async (world) => {
  await world.serve(["--log-level", "debug"]);
  const signed = ["--scheme", "github", "--secret-file", "-"];
  await world.t3(["hook", "add", ".", "Hi.", ...scripted, ...signed], { input: secret });
  assertKept(world);

  const typed = "typed-by-the-agent";
  const task = { prompt: "Hi.", schedule: signedBy({ secret: typed }) };
  // The escape keeps it out of the prompt.
  const script = [mcp, viaFinder].map((call) => call("schedule_task", task).replace("typed", "\\u0074yped"));
  const thread = await Thread.start(world, `${script.join(" ")} @@say Saved.`);
  await thread.wait();
  assert.equal((await world.json(["schedule", "list"])).length, 3);
  assert.doesNotMatch((await world.t3(["thread", "export", thread.id, "--json"])).stdout, new RegExp(typed));
  await world.t3(["stop"]);
  assert.ok(!readFileSync(world.database).includes(typed));
});
