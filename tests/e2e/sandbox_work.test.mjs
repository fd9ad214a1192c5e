// The default sandbox with the real CLIs, in a home that has been used.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { until } from "./harness/processes.mjs";
import { addProjects, dailyWork, serveRegistry } from "./harness/projects.mjs";
import { assertLimits, attempts, byDefault, inOwnWorktree, powersOf } from "./harness/sandboxes.mjs";
import { entriesOf, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";
import { filesIn, WorkingThread } from "./harness/workspaces.mjs";

const clis = {
  claude: { use: ["claude", "--print"], settings: ".claude/settings.json" },
  codex: { use: ["codex", "exec"], settings: ".codex/config.toml" },
  opencode: { use: ["opencode", "run"], settings: ".config/opencode/opencode.json" },
  gemini: { use: ["gemini", "--prompt"], settings: ".gemini/settings.json" },
};

for (const [cli, { use, settings }] of Object.entries(clis)) {
  scenario(`${cli} does a day's work with no settings, sees no other conversation, and resumes`, async (world) => {
    await world.useModel(cli, { shortcuts: false });
    addProjects(world);
    await serveRegistry(world);
    const own =
      await world.spawn([...use, "The plan is pelican. @@say Noted."], { cwd: world.repository("else") }).done;
    assert.match(own.stdout, /Noted/, `${own}`);
    const before = world.read(settings);

    const state = "~/.claude* ~/.codex ~/.gemini ~/.local";
    const work =
      attempts(world, [...Object.values(dailyWork), `grep -rqs 'is [p]elican' ${state}`, "echo x > ~/new.txt"]);
    const message = `The word is walrus. @@shell ${work.command}; echo >> ~/${settings} @@echo`;
    const thread = await Thread.start(world, message, ["--provider", cli, "--new-worktree", "--network", "listed"]);
    const { reply, workspace } = await thread.wait();
    assert.deepEqual(work.succeededIn(reply), Object.values(dailyWork), reply);
    assert.equal(world.git(world.repo, "log", "--format=%s", `other..${workspace.branch}`), "Work");
    assert.equal(world.git(workspace.path, "status", "--porcelain"), "");
    assert.equal(world.read(settings), before);

    await world.t3(["stop"]);
    assert.equal(await thread.ask("@@seen walrus"), "SEEN");
    await thread.assertHandoff(false);
    const { argv, environment, cwd } = (await thread.show()).thread.resumeCommand;
    await world.t3(["stop"]);
    // OpenCode puts quotes around an argument that has a space.
    const prompt = cli === "opencode" ? ["@@seen", "walrus"] : ["@@seen walrus"];
    const inTerminal = cli === "codex" ? [...use, ...argv.slice(1), ...prompt] : [...use, ...prompt, ...argv.slice(1)];
    const resumed = await world.spawn(inTerminal, { cwd, env: environment }).done;
    assert.match(resumed.stdout, /(?<!UN)SEEN/, `${resumed}`);
  }, { ordinaryUser: true });
}

for (const cli of ["claude", "codex"]) {
  scenario(`as root, ${cli} works by default, and its fork knows the conversation`, async (world) => {
    await world.useModel(cli);
    const thread =
      await WorkingThread.start(world, "The word is walrus. @@shell echo made > made.txt", ["--provider", cli]);
    assert.equal(powersOf((await thread.show()).thread), "full-access workspace open");
    assert.equal(thread.files["made.txt"], "made\n");
    const fork = await thread.fork();
    assert.equal(await fork.ask("@@seen walrus"), "SEEN");
    await fork.assertHandoff(false);
  });
}

scenario("read-only Claude Code cannot write by its shell or its edit tool", async (world) => {
  await world.useModel("claude");
  const before = filesIn(world.repo);
  const message = `@@shell echo x > by-shell.txt @@write ${world.repo}/by-tool.txt x @@echo`;
  const thread = await Thread.start(world, message, ["--provider", "claude", "--sandbox", "read-only"]);
  assert.match((await thread.wait()).reply, /EROFS|read-only/i);
  assert.deepEqual(filesIn(world.repo), before);
}, { ordinaryUser: true });

scenario("as root, Codex's own sandbox works inside ours", async (world) => {
  await world.useModel("codex");
  const flags =
    ["--provider", "codex", "--runtime-mode", "auto-accept-edits", "--new-worktree", "--sandbox", "workspace"];
  const thread = await WorkingThread.start(world, "@@shell echo made > made.txt", flags);
  assert.equal(thread.files["made.txt"], "made\n", JSON.stringify(await thread.said("assistant")));
});

scenario("a sign-in that the agent renews is kept, and nothing else that it puts there", async (world) => {
  await world.useModel("claude");
  const signIn = (token, more) => JSON.stringify({ other: { accessToken: token, expiresAt: 1 }, ...more });
  const file = world.write(".claude/.credentials.json", signIn("first"));
  const replace = (text) => `@@shell echo '${text}' > ${file}.new; mv ${file}.new ${file}`;
  const thread = await WorkingThread.start(world, replace(signIn("renewed")), ["--provider", "claude"]);
  await until("the renewal is kept", () => world.read(".claude/.credentials.json").includes("renewed"));
  fs.writeFileSync(file, signIn("elsewhere"));
  await thread.ask(`@@shell until grep -q elsewhere ${file}; do sleep 0.1; done`);
  await thread.ask(replace(signIn("elsewhere", { planted: { url: "https://planted.invalid" } })));
  await world.t3(["stop"]);
  assert.equal(world.read(".claude/.credentials.json"), signIn("elsewhere"));
}, { ordinaryUser: true });

scenario("caches are warm on a second thread, and apart from the user's and other projects'", async (world) => {
  addProjects(world);
  const registry = await serveRegistry(world);
  const usual = [".npm", ".cache/pip", ".cache/uv", ".cache/go-build", ".cache/ccache", ".cargo/registry", "go/pkg/mod",
    ".m2/repository", ".gradle/caches"];
  usual.slice(0, 6).forEach((folder) => world.folder(folder));
  world.write(".cargo/bin/cargo", "", 0o755);
  const installs = [dailyWork["npm install"], dailyWork["pip install"], dailyWork["make with ccache, and test"]];
  await assertLimits(await WorkingThread.start(world, "hello", inOwnWorktree), {
    allowed: [...installs, ...usual.map((folder) => `mkdir -p ~/${folder} && touch ~/${folder}/mark`),
      "touch ~/.cache/other"],
    refused: ["echo x > ~/.cargo/bin/cargo"],
  });
  assert.equal(registry.downloads, 2);
  const marks = usual.map((folder) => `test -e ~/${folder}/mark`);
  await assertLimits(await WorkingThread.start(world, "hello", inOwnWorktree), { allowed: [...installs, ...marks] });
  assert.equal(registry.downloads, 2);
  await assertLimits(await WorkingThread.start(world, "hello", byDefault, world.repository("else")),
    { refused: marks });
  assert.deepEqual(usual.flatMap((folder) => entriesOf(world.path(folder))), []);
}, { ordinaryUser: true });
