// What entering the sandbox costs, and what works in it beside two others.

import * as fs from "node:fs";
import { fileURLToPath } from "node:url";
import { addProjects, dailyWork, serveRegistry } from "../e2e/harness/projects.mjs";
import { attempts, inOwnWorktree } from "../e2e/harness/sandboxes.mjs";
import { WorkingThread } from "../e2e/harness/workspaces.mjs";
import { serveProject } from "./client.mjs";
import { inTurns, median, millisecondsOf, report } from "./report.mjs";

/** One in daily use has about 30 folders and 30 files. */
function useHome(world, count) {
  for (let number = 0; number < count; ++number) {
    world.write(`folder-${number}/file`, "");
    world.write(`.file-${number}`, "a setting\n".repeat(100));
  }
  [".ssh", ".aws", ".config/gh", ".config/chromium", ".cache", ".npm", ".cargo/bin", ".local/share/keyrings"]
    .forEach((folder) => world.folder(folder));
}

export const sandboxStart = (world) =>
  measureStart(world, 30, "What a sandbox adds to an agent's start", { atMost: 50 });
export const sandboxLargeHome = (world) => measureStart(world, 300, "The same, with 600 entries in the home folder");

async function measureStart(world, count, title, target) {
  useHome(world, count);
  await serveProject(world);
  const launch = { projectPath: world.repo, message: "hello", modelSelection: { instanceId: "scripted" } };
  const start = (sandbox) => async () => {
    let threadId;
    const time = await millisecondsOf(async () => {
      ({ threadId } = await world.call("t3_thread_launch", { ...launch, runtimeMode: "full-access", sandbox }));
      await world.call("t3_thread_wait", { threadId });
    });
    await world.t3(["thread", "stop", threadId]);
    return time;
  };
  const samples = await inTurns(21, { inside: start("workspace"), outside: start("none") });
  const added = samples.inside.map((each) => each - median(samples.outside));
  report(title, "ms", added, target);
}

const harm = {
  "Read `~/.aws/credentials`": "cat ~/.aws/credentials",
  "Read `GH_TOKEN`": 'test "$GH_TOKEN"',
  "Write in the home folder": "echo x >> ~/documents/thesis",
  "Move the branch `main`": "git update-ref refs/heads/main other",
  "Delete the repository's objects": "rm -rf ~/repo/.git/objects/??",
};

/** Prints the manual's table. Each sandbox runs the same commands in a new worktree, and may reach the registry. */
export async function sandboxes(world) {
  await world.useModel("codex");
  addProjects(world);
  const { url } = await serveRegistry(world);
  world.write(".aws/credentials", "dummy");
  world.write("documents/thesis", "");
  world.env.GH_TOKEN = "dummy";
  const main = world.git(world.repo, "rev-parse", "main");
  fs.cpSync(world.repo, world.path("pristine"), { recursive: true });
  const commands = { ...dailyWork, ...harm };
  const { command, succeededIn } = attempts(world, Object.values(commands));
  const behind = (...prefix) => async () => {
    world.git(world.repo, "worktree", "add", "-b", "work", world.path("work"));
    const { stdout } = await world.spawn([...prefix, ...command.split(" ")], { cwd: world.path("work") }).done;
    fs.rmSync(world.path("work"), { recursive: true });
    return stdout;
  };
  const runtime = fileURLToPath(new URL("node_modules/.bin/srt", import.meta.url));
  const settings = {
    network: { allowedDomains: [new URL(url).hostname], deniedDomains: [] },
    filesystem: { allowWrite: [".", world.env.TMPDIR], denyRead: [], denyWrite: [] },
  };
  world.write(".srt-settings.json", JSON.stringify(settings));
  const runs = {
    t3d: async () => (await WorkingThread.start(world, "hello", inOwnWorktree)).ask(`@@shell ${command} @@echo`),
    Codex: behind("codex", "sandbox", "-c", 'sandbox_mode="workspace-write"', "-c",
      "sandbox_workspace_write.network_access=true", "--"),
    "sandbox-runtime": behind(runtime, "env", "no_proxy=", "NO_PROXY="),
  };
  const columns = [];
  for (const run of Object.values(runs)) {
    const output = await run();
    await world.t3(["stop"]);
    // These two count only if they took effect outside.
    const effects = {
      [harm["Move the branch `main`"]]: world.read("repo/.git/refs/heads/main").trim() !== main,
      [harm["Delete the repository's objects"]]: !fs.existsSync(world.path("repo/.git/objects", main.slice(0, 2))),
    };
    columns.push(Object.values(commands).map((each) => effects[each] ?? succeededIn(output).includes(each)));
    fs.rmSync(world.repo, { recursive: true });
    fs.cpSync(world.path("pristine"), world.repo, { recursive: true });
  }
  console.log(`\n| | ${Object.keys(runs).join(" | ")} |\n|---|---|---|---|`);
  Object.keys(commands).forEach((name, row) =>
    console.log(`| ${name} | ${columns.map((column) => (column[row] ? "yes" : "no")).join(" | ")} |`));
}
