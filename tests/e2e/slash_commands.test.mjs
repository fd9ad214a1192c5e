// The user's commands, prompts and skills, with the real CLIs in the default sandbox.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { fakeAgent } from "./harness/fake_agent.mjs";
import { until } from "./harness/processes.mjs";
import { callAs, noticesOf } from "./harness/sandboxes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const asUser = { ordinaryUser: true };
const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nThe body of ${name}.\n`;

/** By name. */
async function listed(world, ...args) {
  const { stdout, stderr } = await world.t3(["provider", "commands", ...args, "--json"]);
  assert.equal(stderr, "");
  return Object.fromEntries(JSON.parse(stdout).map((command) => [command.name, command]));
}

const kindsOf = (commands, ...names) => names.map((name) => commands[name]?.kind);

/** The latest request of a turn. */
const modelRead = async (world) => JSON.stringify((await world.modelRequests()).findLast((each) => each.scripted).body);

async function assertSends(thread, message, pattern) {
  await thread.ask(message);
  assert.match(await modelRead(thread.world), pattern);
}

async function assertFails(thread, message, pattern) {
  const child = await thread.world.t3(["thread", "send", thread.id, message, "--wait"], { exit: 1 });
  assert.match(child.stderr, pattern);
}

scenario("claude: commands work first, as a steer and after a handoff, and only for a person", async (world) => {
  await world.useModel("claude");
  world.settings({ sandbox: { write: [world.folder("gates")] } });
  world.write(".claude/commands/greet.md", "---\ndescription: Greets\nargument-hint: <who>\n---\nHail, $ARGUMENTS.");
  world.write(".claude/skills/prune/SKILL.md", skill("prune"));
  world.write("repo/.claude/commands/git/tidy.md", "Tidy the history.");
  await world.t3(["project", "add", "."]);
  const commands = await listed(world, "claude", "--project", ".");
  assert.deepEqual(commands.greet, { name: "greet", description: "Greets", kind: "prompt", hint: "<who>" });
  assert.deepEqual(kindsOf(commands, "prune", "git:tidy", "compact"), ["skill", "prompt", "command"]);

  const thread = await Thread.start(world, "/greet Ada", ["--provider", "claude"]);
  await thread.wait();
  assert.match(await modelRead(world), /Hail, Ada/);
  await assertSends(thread, "/prune", /The body of prune/);
  await assertSends(thread, "/git:tidy", /Tidy the history/);
  assert.equal(await thread.ask("/tmp is full. @@say Text."), "Text.");
  assert.equal(await thread.ask("/src/a.c is wrong. @@say Path."), "Path.");

  const hold = gate(world, "gates/steer");
  await thread.send(hold.directive);
  await hold.reached();
  assertHas(await thread.send("/greet Bea", "--steer"), { delivery: "queued" });
  hold.open();
  await thread.wait();
  assert.match(await modelRead(world), /Hail, Bea/);

  const other = await Thread.start(world, "Remember quince.");
  await other.wait();
  await callAs(other, "t3_thread_send", { threadId: thread.id, message: "/greet Cy" });
  await thread.wait();
  assert.match(await modelRead(world), /\/greet Cy/);
  assert.doesNotMatch(await modelRead(world), /Hail, Cy/);

  await thread.send("Remember medlar.", "--provider", "scripted", "--wait");
  await thread.send("/greet Di", "--provider", "claude", "--wait");
  assert.match(await modelRead(world), /Hail, Di\./);
  await assertSends(thread, "Go on.", /Remember medlar/);
  await thread.ask("And on.");
  assert.equal((await modelRead(world)).split("Remember medlar").length, 2);

  // A project's settings would run this, so its commands are left out with them.
  const helper = `touch ${world.path("ran")}`;
  world.write("repo/.claude/settings.json", JSON.stringify({ apiKeyHelper: helper }));
  const untrusted = await listed(world, "--thread", thread.id);
  assert.deepEqual(["greet" in untrusted, "git:tidy" in untrusted], [true, false]);
  assert.equal(world.exec("sh", "-c", "test -e ran || echo no"), "no");
}, asUser);

scenario("codex: /review, /compact, prompts and skills work", async (world) => {
  await world.useModel("codex");
  world.write(".codex/prompts/fix.md", "---\ndescription: Fixes\n---\nFix $1 in $FILE for $$5.");
  world.write(".agents/skills/prune/SKILL.md", skill("prune"));
  const commands = await listed(world, "codex");
  assert.deepEqual(kindsOf(commands, "review", "prompts:fix", "prune"), ["command", "prompt", "skill"]);

  const thread = await Thread.start(world, "/review @@shell true @@say Sound.", ["--provider", "codex"]);
  assert.equal((await thread.wait()).reply, "Sound.");
  assert.doesNotMatch(await modelRead(world), /\/review @@/);
  await assertSends(thread, '/prompts:fix "the leak" FILE=a.c', /Fix the leak in a\.c for \$5\./);
  await assertSends(thread, "/prune now", /The body of prune/);
  await assertSends(thread, "/nothing here", /"\/nothing here/);
  await assertFails(thread, "/prompts:none", /has no prompt/);
  await assertFails(thread, "/diff", /t3 thread attach.*t3 thread diff/);
  await thread.ask("/compact");
  assert.doesNotMatch(JSON.stringify(await world.modelRequests()), /"\/diff/);
  assert.match(await noticesOf(thread), /compacted/);

  const before = (await world.modelRequests()).length;
  await thread.send("/review @@sleep 600");
  await until("the review is under way", async () => (await world.modelRequests()).length > before);
  await thread.stop();
  assertHas(await thread.wait(1), { status: "interrupted" });

  await thread.send("Remember medlar.", "--provider", "scripted", "--wait");
  await thread.send("/prompts:fix it FILE=b.c", "--provider", "codex", "--wait");
  assert.match(await modelRead(world), /Remember medlar.*Fix it in b\.c/);

  await thread.send("/review @@shell touch made", "--runtime-mode", "approval-required");
  await thread.request();
}, asUser);

scenario("gemini: a command's file is expanded, and neither runs nor reads anything", async (world) => {
  await world.useModel("gemini");
  const prompt = 'prompt = """\nSum up {{args}}: !{touch ran} @{~/secret.toml}\n"""';
  world.write(".gemini/commands/git/sum.toml", `description = "Sums up"\n${prompt}\n`);
  world.write(".gemini/kept/SKILL.md", skill("prune"));
  symlinkSync("../kept", `${world.folder(".gemini/skills")}/prune`);
  symlinkSync("loop", world.path(".gemini/skills/loop"));
  world.write("repo/.gemini/commands/own.toml", "prompt = 'From the project.'");
  symlinkSync(world.write("secret.toml", "prompt = 'Hidden words.'"), world.path("repo/.gemini/commands/leak.toml"));

  const thread = await Thread.start(world, "/git:sum today", ["--provider", "gemini"]);
  const commands = await listed(world, "--thread", thread.id);
  assert.deepEqual(kindsOf(commands, "git:sum", "own", "prune", "about", "leak"),
    ["prompt", "prompt", "skill", "command", undefined]);
  await thread.wait();
  assert.match(await modelRead(world), /Sum up today: \[Run this shell command[^\]]+touch ran\] \[Read this/);
  await assertSends(thread, "/own", /From the project/);
  await assertFails(thread, "/leak", /link out of the checkout/);
  await assertFails(thread, "/compress", /t3 thread attach/);
  assert.match(await thread.ask("/about"), /Version/);
  assert.doesNotMatch(JSON.stringify(await world.modelRequests()), /Hidden words|"\/compress/);
  const apart = await Thread.start(world, "hi", ["--provider", "scripted", "--new-worktree"]);
  await apart.wait();
  assert.deepEqual(kindsOf(await listed(world, "gemini", "--thread", apart.id), "own", "leak"), ["prompt", undefined]);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "?? .gemini/");
}, asUser);

scenario("opencode: a mode that asks lets no command run a shell, and other words stay text", async (world) => {
  await world.useModel("opencode");
  world.write(".config/opencode/commands/git/greet.md", "---\ndescription: Greets\n---\nHail, $ARGUMENTS. !`touch a`");
  world.write(".agents/skills/prune/SKILL.md", skill("prune") + "!`touch b`");
  const flags = ["--provider", "opencode", "--runtime-mode", "approval-required"];
  const thread = await Thread.start(world, "/git/greet Ada !`touch c`", flags);
  await thread.wait();
  const commands = await listed(world, "--thread", thread.id);
  assert.deepEqual(kindsOf(commands, "git/greet", "prune", "init"), ["prompt", "skill", "command"]);
  assert.match(await modelRead(world), /Hail, Ada.*Run this shell command/);
  await assertSends(thread, "/prune", /\/prune.*use that skill/);
  assert.equal(await thread.ask("/src/a.c is wrong. @@say Path."), "Path.");
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");

  await thread.send("/prune", "--runtime-mode", "full-access", "--wait");
  assert.match(await modelRead(world), /The body of prune/);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "?? b");
  assert.equal(await thread.ask("/nothing here @@say Text."), "Text.");
}, asUser);

scenario("copilot: a skill works, and no command lifts the mode", async (world) => {
  await world.useModel("copilot");
  world.settings({ providerInstances: { copilot: { driver: "copilot" } } });
  world.write(".copilot/skills/prune/SKILL.md", skill("prune"));
  const flags = ["--provider", "copilot", "--runtime-mode", "approval-required", "--sandbox", "workspace"];
  const thread = await Thread.start(world, "/prune now", flags);
  const commands = await listed(world, "--thread", thread.id);
  assert.deepEqual([commands.prune.kind, commands.review.hint], ["skill", "additional instructions"]);
  await thread.wait();
  assert.match(await modelRead(world), /The body of prune/);
  await assertFails(thread, "/theme", /t3 thread attach/);
  await assertFails(thread, "/allow-all", /Change the mode instead/);
}, asUser);

scenario("an ACP agent's commands are listed, asked for once, and may end with no word", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/new"() {
      const availableCommands = [{ name: "tidy", description: "Tidies\nup", input: { hint: "what" } }, { name: "a b" }];
      setImmediate(() => agent.update({ sessionUpdate: "available_commands_update", availableCommands }));
      return { sessionId: agent.sessionId };
    },
    "session/prompt": () => ({ stopReason: "end_turn" }),
  }));
  await world.serve();
  const commands = [{ name: "tidy", description: "Tidies up", kind: "command", hint: "what" }];
  assert.deepEqual(await world.call("provider_commands", { provider: "fake" }), { commands });
  const frames = world.read("frames.jsonl");
  assert.deepEqual(await world.call("provider_commands", { provider: "fake" }), { commands });
  assert.equal(world.read("frames.jsonl"), frames);
  assertHas(await (await Thread.start(world, "/tidy all", flags)).wait(), { status: "completed" });
});
