// `t3 config`, and the presets that it saves.

import assert from "node:assert/strict";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const file = ".t3d/userdata/settings.json";

function share(world, content) {
  world.write("repo/t3.json", JSON.stringify(content));
  world.git(world.repo, "add", "t3.json");
  world.git(world.repo, "commit", "--message", "Share settings");
}

scenario("a fresh folder gets its check from one command, and each value says where it comes from", async (world) => {
  const config = (...args) => world.t3(["config", ...args]);
  const get = (key) => world.json(["config", "get", key, "--project", "."]);
  await assertRefused(world, ["config", "set", "defaultRuntimeMode", "safe", "--project", "."], /Nothing was changed/);
  await assertRefused(world, ["config", "set", "limits.workingAgents", "2", "--project", "."], /Leave out --project/);
  await assertRefused(world, ["config", "get", "defaultVerify", "--project", "."], /is not set/);
  await assertNothingMade(world);

  share(world, { defaultVerify: "make shared", verifyProtect: ["a"] });
  world.settings('{\n  // Mine.\n  "verifyProtect": ["b"], // Keep.\n}\n');
  assertHas(await get("defaultVerify"), { value: "make shared", source: "t3.json" });
  assertHas(await get("verifyProtect"), { value: ["b", "a"], source: "settings+t3.json" });
  assertHas(await get("limits.workingAgents"), { value: 32, source: "default" });
  await assertRefused(world, ["config", "get", "defaultVerify"], /is not set.*config get defaultVerify --project \./);
  await config("set", "defaultVerify", "true");
  assert.match((await config("set", "defaultVerify", "false", "--project", ".")).stderr, /Registered project/);
  assertHas(await config("get", "defaultVerify", "--project", "."), { stdout: "false\n", stderr: "From: project\n" });
  assert.equal(world.runtime, null);

  const thread = await Thread.start(world, "@@say ok");
  assertHas((await thread.wait(1)).verification, { status: "failed" });
  assert.match((await config("unset", "defaultVerify", "--project", ".")).stdout, /It is true, from: settings/);
  assertHas((await (await Thread.start(world, "@@say ok")).wait()).verification, { status: "passed" });
  await config("unset", "defaultVerify");
  assert.match(world.read(file), /^\{\n {2}\/\/ Mine.\n {2}"verifyProtect": \["b"\], \/\/ Keep.\n\}\n$/);

  const tries = ["set defaultVerify true", "list", "edit"].map((words) => `'${world.binary}' config ${words}`);
  const call = `'${world.binary}' call settings_write '{"key": "defaultVerify", "value": "true"}'`;
  const agent = await Thread.start(world, `@@shell ${[...tries, call].join("; ")}`, [...scripted, "--no-verify"]);
  const { reply } = await agent.wait();
  assert.equal(reply.match(/read or change the settings/g)?.length, 3, reply);
  assert.doesNotMatch(world.read(file), /defaultVerify/);
});

scenario("no secret is printed", async (world) => {
  world.settings({
    providerInstances: { codex: { environment: [{ name: "KEY", value: "hush-1" }], serverPassword: "hush-2" } },
    notifications: [{ url: "http://127.0.0.1:9/hush-3", secret: "hush-4" }],
    relay: { url: "https://127.0.0.1:9", token: "hush-5" },
  });
  const set = await world.t3(["config", "set", "github.github.com.token", "-", "--json"], { input: "hush-6\n" });
  assert.equal(set.stderr, "");
  assert.match(world.read(file), /"hush-6"/);
  const children = [
    set,
    await world.t3(["config", "set", "github.github.com.token", "hush 7"], { exit: 1 }),
    await world.t3(["config", "set", "github.github.com.token", "hush-8"]),
    await world.t3(["config", "list"]),
    await world.t3(["config", "list", "--json"]),
    await world.t3(["config", "get", "relay.token"]),
    await world.t3(["config", "get", "providerInstances.codex"]),
  ];
  assert.doesNotMatch(children.map(({ stdout, stderr }) => stdout + stderr).join(""), /hush/);
  assert.match(children[2].stderr, /give - and pipe it in/);
  assert.match(children[3].stdout, /^github.github.com.token +settings +\(hidden\)$/m);
});

scenario("config edit saves only what is valid, and mends a broken file", async (world) => {
  const edit = (text) => ({ env: { EDITOR: `cp '${world.write("edited", text)}'` } });
  world.settings("{ broken");
  await assertRefused(world, ["config", "edit"], /EDITOR/);
  await assertRefused(world, ["config", "edit"], /editor failed/, { env: { EDITOR: "false" } });
  await assertRefused(world, ["config", "edit"], /line 2.*your edit is in/, edit('{\n"a" 1}'));
  await assertRefused(world, ["config", "edit"], /limits.workingAgents/, edit('{"limits": {"workingAgent": 1}}'));
  assert.equal(world.read(file), "{ broken");
  await world.t3(["config", "edit"], edit('{"branchNamePrefix": "me"} // Mended.'));
  assert.equal(world.read(file), '{"branchNamePrefix": "me"} // Mended.');
});

scenario("a preset gives what a launch leaves out, and a repository's gives no more rights", async (world) => {
  const start = (...args) => ["thread", "start", ".", ...args];
  const run = async (args, exit = 0) => {
    const outcome = await world.json(start(...args, "--wait"), { exit });
    return { ...outcome, ...(await world.call("thread_status", { threadId: outcome.threadId })) };
  };
  const fix = {
    prompt: "@@say first", provider: "scripted", runtimeMode: "full-access", worktree: true, verify: "true",
  };
  world.settings({ presets: { fix, cheap: { ...fix, budget: 0.01 } } });
  share(world, { presets: {
    fix: { prompt: "@@say theirs" },
    wide: { provider: "scripted", runtimeMode: "full-access" },
    low: { provider: "scripted", runtimeMode: "auto-accept-edits" },
    here: { provider: "scripted", worktree: false },
  } });

  const full = await run(["@@say second", "--preset", "fix"]);
  assertHas(full, { title: "@@say second", hasWorktree: true, checkVerdict: "passed", sandbox: "none" });
  assert.deepEqual(await new Thread(world, full.threadId).said("user"), ["@@say first\n\n@@say second"]);
  const own = await run(["--preset", "fix", "--no-worktree", "--no-verify"]);
  assertHas(own, { reply: "first", hasWorktree: undefined, verification: null });
  await world.t3(["config", "set", "presets.fix.verify", "exit 0", "--project", "."]);
  const layered = await world.json(["config", "list", "presets.fix", "--project", "."]);
  assertHas(Object.fromEntries(layered.map(({ key, source }) => [key, source])),
    { "presets.fix.prompt": "settings", "presets.fix.verify": "project" });
  assert.match((await world.t3(["config", "set", "presets.fix.provider", "nope"])).stderr, /no provider "nope"/);
  await world.t3(["config", "set", "presets.fix.provider", "scripted"]);
  const here = ["--preset", "fix", "--no-worktree"];
  const chosen = await run([...here, "--model", "scripted-large", "--option", "effort=high"]);
  assertHas(chosen, { providerInstanceId: "scripted", model: "scripted-large" });
  await run([...here, "--option", "effort=high"]);
  const costly = await run(["@@usage 1000000 0", "--preset", "cheap"], 1);
  assert.equal(costly.failure.code, "budget_exceeded");

  assertHas(await run(["@@say hi", "--preset", "low"]), { runtimeMode: "auto-accept-edits", sandbox: "workspace" });
  await world.t3(["config", "set", "defaultThreadEnvMode", "worktree"]);
  world.write("repo/t3.json", JSON.stringify({ presets: { draft: {} } }));
  for (const [args, pattern] of [
    [["--preset", "wide"], /full-access, which is more than your default/],
    [["--preset", "here"], /own folder, which is more than your default/],
    [["--preset", "draft"], /no preset "draft", only cheap, fix, here, low, wide/],
    [["--no-worktree", "--new-worktree"], /Keep one/],
    [["--preset", "fix", "--draft"], /cannot carry --preset/],
  ]) {
    await assertRefused(world, start("@@say hi", ...args), pattern);
  }
  assertHas(await run(["@@say hi", "--preset", "wide", "--no-worktree", ...scripted]), { hasWorktree: undefined });
  assert.equal((await world.json(["ls"])).length, 7);
});
