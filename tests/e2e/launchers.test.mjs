// Agents behind a launcher: a real sshd, a real Slurm, and programs that run here.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { startSlurm, startSshd } from "./harness/clusters.mjs";
import { argvOf, isAlive, kill, parentOf, until, untilDead } from "./harness/processes.mjs";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { counted, gate, Thread } from "./harness/threads.mjs";

const far = ["--provider", "far", "--runtime-mode", "full-access"];
const awkward = [
  "two words",
  "it's",
  '"$HOME" `id` $(id)',
  "a;b&c|d>e",
  "*",
  "",
  "line\none",
  "back\\slash",
  "ünï",
  "-n",
];

function provide(world, config, instance = {}, settings = {}) {
  world.settings({ ...settings, providerInstances: { far: { driver: "scripted", ...instance, config } } });
}

/** Leaves a process that ignores SIGTERM in a session of its own, and holds the turn. */
async function withStray(world, thread, name) {
  const hold = gate(world, name);
  const stray = `setsid -f sh -c 'trap "" TERM; echo $$ > ~/${name}; exec sleep 600' >/dev/null 2>&1`;
  await thread.send(`@@shell ${stray} ${hold.directive}`);
  await hold.reached();
  return Number(await until("the stray has started", () => world.read(name)));
}

function ancestorsOf(pid) {
  return pid > 1 ? [argvOf(pid).join(" "), ...ancestorsOf(parentOf(pid))] : [];
}

function behind(title, start, body) {
  scenario(title, async (world) => {
    const cluster = await start(world);
    await body(world, { ...cluster.config, launcherRemote: true });
    await world.t3(["stop"]);
    await cluster.close();
  });
}

for (const [name, start, server] of [["sshd", startSshd, /sshd/], ["Slurm", startSlurm, /slurmstepd/]]) {
  behind(
    `through ${name} an agent takes a turn, calls a tool, outlives the daemon and is stopped`,
    start,
    async (world, config) => {
      provide(world, config, {}, { agentOrigin: "http://localhost:4567/" });
      await world.serve(["--port", "4567"]);
      const thread = await Thread.start(world, "@@shell echo $PWD $T3_MCP_URL", far);
      assert.match((await thread.wait()).reply, new RegExp(`${world.repo} http://localhost:4567/mcp`));
      assert.match(await thread.ask(mcp("t3_thread_list", {})), new RegExp(thread.id));

      const hold = gate(world);
      await thread.send(`${hold.directive} @@stream 300`);
      await hold.reached();
      await world.killDaemon();
      hold.open();
      await world.serve();
      assert.equal((await thread.wait()).reply, counted(300));

      const stray = await withStray(world, thread, "stopped");
      assert.match(ancestorsOf(stray).slice(1).join("\n"), new RegExp(`keep --far\n[^]*${server.source}`));
      assert.equal((await thread.stop()).status, "interrupted");
      await untilDead(stray);

      // The far side needs nobody's word: the end of the connection is enough.
      const cutOff = await withStray(world, thread, "cut-off");
      await kill(await thread.agentPid());
      assert.equal((await thread.wait(1)).failure.code, "agent_exited");
      await untilDead(cutOff);
    },
  );

  behind(`Claude Code calls a tool through ${name}`, start, async (world, config) => {
    await world.useModel("claude");
    const environment = Object.entries(world.env).map(([variable, value]) => ({ name: variable, value }));
    provide(world, config, { driver: "claudeAgent", environment });
    await world.serve();
    const flags = ["--provider", "far", "--runtime-mode", "auto-accept-edits"];
    const thread = await Thread.start(world, mcp("t3_project_list", {}), flags);
    assert.match((await thread.wait()).reply, new RegExp(world.repo));
  });
}

behind(
  "waiting for an allocation shows, is no start time-out, and can be stopped",
  startSlurm,
  async (world, config) => {
    provide(world, config, {}, { limits: { agentStartMs: 4000 } });
    await world.serve();
    const hold = gate(world);
    const other = world.spawn(["srun", "sh", "-c", hold.command]);
    await hold.reached();
    const [patient, stopped] = [
      await Thread.start(world, "@@say placed", far),
      await Thread.start(world, "@@say no", far),
    ];
    const waits = async ({ id }) =>
      (await world.call("thread_status", { threadId: id })).explanation === "waiting for an allocation";
    await until("both wait", async () => (await waits(patient)) && (await waits(stopped)));
    await world.killDaemon();
    await world.serve();
    await world.t3(["thread", "wait", patient.id, "--timeout", "6s"], { exit: 3 });
    assert.ok(await waits(patient));
    await stopped.stop();
    await until(
      "its job is gone",
      () => world.exec("squeue", "--noheader", "--states=PENDING").split("\n").length === 1,
    );
    hold.open();
    await other.done;
    assert.equal((await patient.wait()).reply, "placed");
  },
);

for (const launcherRemote of [false, true]) {
  behind(
    `arguments and variables survive the remote shell, with launcherRemote ${launcherRemote}`,
    startSshd,
    async (world, config) => {
      const record = `printf '%s\\0' "$@" "$SECRET" "$PWD" "$ONLY_HERE" > ~/seen`;
      const script = `#!/bin/sh\n${record}\nexec ${world.binary} agent\n`;
      const command = [world.write("my agent's $dir/run", script, 0o755), ...awkward];
      const secret = `s3cret ${awkward.join(" ")}\n`;
      provide(
        world,
        { ...config, launcherRemote, command },
        { driver: "acp", environment: [{ name: "SECRET", value: secret }] },
      );
      await world.serve([], { env: { ONLY_HERE: "the daemon's" } });
      const repo = world.repository("it's a $repo");
      assert.equal((await world.json(["thread", "start", repo, "@@say ok", ...far, "--wait"])).reply, "ok");
      assert.deepEqual(world.read("seen").split("\0"), [...awkward, secret, repo, "", ""]);
      assert.ok(world.processes().every((pid) => !argvOf(pid).join().includes("s3cret")));
    },
  );
}

behind("the far side applies the sandbox and memoryMax", startSshd, async (world, config) => {
  provide(world, config, { memoryMax: "300M" });
  await world.serve();
  const confined = await Thread.start(world, "@@shell touch inside ~/outside", [...far, "--sandbox", "workspace"]);
  await confined.wait();
  assert.deepEqual([existsSync(join(world.repo, "inside")), existsSync(world.path("outside"))], [true, false]);
  const greedy = await Thread.start(
    world,
    `@@shell python3 -c 'import time; x = b"x" * (500 << 20); time.sleep(600)'`,
    far,
  );
  assert.equal((await greedy.wait(1)).failure.code, "out_of_memory");

  provide(world, { ...config, launcherRemote: false });
  await assertRefused(world, ["thread", "start", ".", "x", ...far, "--sandbox", "workspace"], /launcherRemote/);
});

scenario("a launcher that is missing, fails or hangs is named", async (world) => {
  provide(world, { launcher: "env 'FROM_LAUNCHER=a b'" });
  await world.serve();
  assert.match((await (await Thread.start(world, "@@shell echo $FROM_LAUNCHER", far)).wait()).reply, /a b/);
  provide(world, { launcher: ["no-such-launcher"] });
  await assertRefused(world, ["thread", "start", ".", "x", ...far], /launcher of far is missing/);

  const failure = async (config, settings) => {
    provide(world, config, {}, settings);
    return (await (await Thread.start(world, "x", far)).wait(1)).failure;
  };
  const refusing = ["ssh", "-F", "none", "-p", "9", "127.0.0.1"];
  assert.match((await failure({ launcher: refusing, launcherShell: true })).message, /Connection refused/);
  const deaf = ["sh", "-c", '"$@" </dev/null', "sh"];
  assert.match((await failure({ launcher: deaf, launcherRemote: true })).message, /did not pass its stdin on/);
  const hanging = { launcher: ["sh", "-c", "echo $$ > ~/pid; sleep 600"], launcherRemote: true };
  assert.equal((await failure(hanging, { limits: { agentStartMs: 1000 } })).code, "start_timeout");
  await until("the launcher is gone", () => !isAlive(Number(world.read("pid"))));
});
