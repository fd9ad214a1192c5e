import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { agentSuite } from "./agent_suite.mjs";
import { assertModel, nested } from "./conformance/stage.mjs";
import { argvOf, until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

agentSuite({
  name: "Claude Code",
  provider: "claudeAgent",
  cli: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  lacks: {},
  subscription: "claude-subscription",
  model: "claude-sonnet-5-6",
  effort: "effort",
  oneOff: (args, prompt) => [...args, "--output-format=json", "-p", prompt],
  subagent: (prompt) => `@@tool Agent ${nested({ description: "Look", prompt })}`,
  backgroundJob: (command) => `@@tool Bash ${nested({ command, description: "A job", run_in_background: true })}`,
  signOut: (world) => delete world.env.ANTHROPIC_API_KEY,
  signIn: /claude auth login/,
  transcripts: { usual: ".claude/projects", moved: "projects" },
  moveHome: (_, folder) => mkdirSync(folder),
  launchArgs: { text: "--model 'from launchArgs'", verify: assertModel("from launchArgs") },
});

scenario("as root, full access is refused with no sandbox, where the default mode accepts edits", async (world) => {
  await world.useModel("claude");
  await world.serve();
  const flags = ["--provider", "claudeAgent"];
  const fullAccess = ["--runtime-mode", "full-access", "--new-worktree"];
  await assertRefused(world, ["thread", "start", ".", "hello", ...flags, ...fullAccess], /root/);
  await assertNothingMade(world);

  const thread = await Thread.start(world, `@@write ${world.repo}/made.txt hello`, [...flags, "--sandbox", "none"]);
  await thread.wait();
  assert.equal((await thread.show()).thread.runtimeMode, "auto-accept-edits");
  assert.equal(world.read("repo/made.txt"), "hello\n");

  const confined = await Thread.start(world, "@@shell touch ran.txt", flags);
  await confined.wait();
  assertHas((await confined.show()).thread, { runtimeMode: "full-access", sandbox: "workspace" });
  assert.ok(entriesOf(world.repo).includes("ran.txt"));
});

scenario("a script written for T3 Code finds Claude's transcript, with awkward paths", async (world) => {
  await world.useModel("claude");
  const base = ["--base-dir", world.path("the script's data")];
  const plugins = world.folder("some dir");
  const launchArgs = `--plugin-dir '${plugins.replaceAll("'", "'\\''")}' --settings '{"k":false}'`;
  const settings = { providerInstances: { claudeAgent: { driver: "claudeAgent", config: { launchArgs } } } };
  world.write("the script's data/userdata/settings.json", JSON.stringify(settings));

  const serve = [world.binary, "serve", ...base, "--port", "4100", "--host", "127.0.0.1", world.repo];
  const daemon = world.spawn(["sh", "-c", 'exec "$@" <&-', "sh", ...serve]);
  await until("server-runtime.json exists", () => world.read("the script's data/userdata/server-runtime.json"));
  await world.t3(["project", "add", ...base, world.repo]);
  const model = ["--provider", "claudeAgent", "--model", "claude-sonnet-5-6"];
  const { stdout } = await world.t3(["thread", "start", ...base, ...model, "--wait", "--json", world.repo, "-"], {
    input: "@@say It's done.\n",
  });
  const outcome = JSON.parse(stdout);
  assertHas(outcome, { status: "completed", reply: "It's done." });
  const argv = argvOf((await world.json(["status", ...base])).agents[0].pid);
  assert.ok(argv.includes(plugins) && argv.includes('{"k":false}'), argv.join(" "));

  process.kill(-daemon.pid, "SIGTERM");
  assert.equal((await daemon.done).code, 0);

  const query = `SELECT payload_json, driver, provider_instance_id FROM orchestration_v2_projection_provider_threads
                 WHERE thread_id = '${outcome.threadId}' AND provider = 'claudeAgent'`;
  const rows = JSON.parse(world.exec("sqlite3", "-json", join(base[1], "userdata/statev2.sqlite"), query));
  assert.equal(rows.length, 1);
  assertHas(rows[0], { driver: "claudeAgent", provider_instance_id: "claudeAgent" });
  const { nativeId, strength } = JSON.parse(rows[0].payload_json).nativeThreadRef;
  assert.equal(strength, "strong");
  assert.match(nativeId, /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  const project = await until("the conversation is shared", () => entriesOf(world.path(".claude/projects"))[0]);
  const transcript = await until("it is there", () => world.read(`.claude/projects/${project}/${nativeId}.jsonl`));
  assert.match(transcript, /It's done\./);
  assert.ok(!existsSync(world.base));
}, { name: "it's a home" });
