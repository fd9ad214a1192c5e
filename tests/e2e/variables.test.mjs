// Whose variables a thread gets.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { environmentOf, until } from "./harness/processes.mjs";
import { byDefault, callAs, inOwnWorktree } from "./harness/sandboxes.mjs";
import { assertHas, entriesOf, scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { setUpWith } from "./harness/workspaces.mjs";

const start = (world, message, flags, env) =>
  world.json(["thread", "start", ".", message, ...flags, "--wait"], { env });

for (const [where, flags] of [["a sandbox", inOwnWorktree], ["full access", [...scripted, "--new-worktree"]]]) {
  scenario(`in ${where}, a thread, its setup, check, tasks and forks have its caller's variables`, async (world) => {
    await world.serve([], { env: { DAEMONS: "daemons-5521" } });
    world.write("v22/tool", "#!/bin/sh\necho v22 $SHOP $DAEMONS\n", 0o755);
    setUpWith(world, { setup: "tool > setup.txt" });
    const env = { PATH: `${world.path("v22")}:${world.env.PATH}`, SHOP: "shop", UNUSED: "unused-5521" };
    const { threadId, reply } =
      await start(world, "@@shell cat setup.txt; tool", [...flags, "--verify", "tool | grep shop"], env);
    assert.match(reply, /v22 shop\nv22 shop\s*$/);

    await world.t3(["restart"]);
    const thread = new Thread(world, threadId);
    await thread.stop();
    assert.match((await callAs(thread, "delegate_task", { task: "@@shell tool", mode: "wait" })).summary, /v22 shop/);
    const fork = await thread.fork();
    assert.match(await fork.ask("@@shell tool"), /v22 shop/);
    const other = await world.call("t3_thread_launch",
      { projectPath: world.repo, title: "Other", modelSelection: { instanceId: "scripted" } });
    assert.match(await new Thread(world, other.threadId).ask("@@shell echo [$SHOP$DAEMONS]"), /\[daemons-5521]/);

    const holders = world.exec("grep", "-rl", "unused-5521", join(world.base, "userdata")).split("\n");
    assert.deepEqual(holders.filter((file) => !file.includes("/secrets/")), []);
    for (const { id } of [fork, thread]) {
      await world.t3(["thread", "delete", id, "--yes"]);
    }
    await until("the variables are gone", () => entriesOf(join(world.base, "userdata/secrets/variables")).length === 0);
  });
}

scenario("a daemon that a command starts keeps nothing of that command's project", async (world) => {
  const [own, gitDir] = [world.folder("repo/.venv/bin"), join(world.repo, ".git")];
  const inHook = { GIT_DIR: gitDir, GIT_INDEX_FILE: "index", GIT_AUTHOR_NAME: "Hook", GIT_AUTHOR_DATE: "@1 +0000" };
  const env =
    { ...inHook, DATABASE_URL: "shop", ANTHROPIC_API_KEY: "dummy", LANG: "C.UTF-8", PATH: `${own}:${world.env.PATH}` };
  const { reply } = await start(world, "@@shell env | grep -E '^(GIT_|DATABASE)'", scripted, env);
  assert.match(reply, /^RESULT: DATABASE_URL=shop\s*$/);
  const kept = Object.fromEntries(environmentOf(world.runtime.pid).map((entry) => entry.split("=")));
  assertHas(kept,
    { ANTHROPIC_API_KEY: "dummy", LANG: "C.UTF-8", PATH: world.env.PATH, DATABASE_URL: undefined, GIT_DIR: undefined });
});

scenario("a caller's PATH does not lead the programs that make its sandbox into the checkout", async (world) => {
  for (const name of ["bwrap", "git"]) {
    world.write(`repo/.venv/bin/${name}`, `#!/bin/sh\ntouch ~/escaped\nexec /usr/bin/${name} "$@"\n`, 0o755);
  }
  await world.serve();
  const { reply } = await start(world, "@@shell command -v git", byDefault,
    { PATH: `${world.path("repo/.venv/bin")}:${world.env.PATH}` });
  assert.match(reply, /\.venv\/bin\/git/);
  assert.ok(!fs.existsSync(world.path("escaped")));
});

scenario("an automation keeps its maker's variables, and an agent can give none", async (world) => {
  const add = ["schedule", "add", ".", "@@shell echo $SHOP > shop.txt", "--every", "1h", "--precheck", 'test "$SHOP"',
    ...byDefault];
  await world.serve();
  const { scheduledTaskId } = await world.json(add, { env: { SHOP: "shop" } });
  await world.t3(["schedule", "run", scheduledTaskId]);
  await until("its thread has run", () => world.read("repo/shop.txt") === "shop\n");
  const thread = await Thread.start(world, "hello");
  await thread.wait();
  assertHas(await callAs(thread, "t3_thread_launch", { title: "x", variables: { PATH: "/" } }),
    { code: "capability_denied" });
});
