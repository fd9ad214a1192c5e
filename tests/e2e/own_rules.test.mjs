// What the user told a provider holds in every mode and in a worktree, and starting a thread trusts no folder.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { mcp as directly, viaFinder } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";

const confined = ["--runtime-mode", "full-access", "--sandbox", "workspace"];
const asking = ["--runtime-mode", "approval-required"];
const editing = ["--runtime-mode", "auto-accept-edits"];
const allowAll = { approvalRules: [{ decision: "allow" }] };

const writeJson = (world, file, value) => world.write(file, JSON.stringify(value));
const addJson = (world, file, value) => writeJson(world, file, { ...JSON.parse(world.read(file)), ...value });
const start = (world, provider, message, ...flags) => Thread.start(world, message, ["--provider", provider, ...flags]);

const assertNoStart = (world, provider, flags, pattern) =>
  assertRefused(world, ["thread", "start", ".", "hello", "--provider", provider, ...flags], pattern);

function commitAll(world) {
  world.git(world.repo, "add", ".");
  world.git(world.repo, "commit", "--message", "Settings");
}

/** The new files that git sees in the thread's folder, once its run has completed. */
async function made(thread) {
  await thread.wait();
  const folder = (await thread.show()).thread.worktreePath ?? thread.world.repo;
  return thread.world.git(folder, "ls-files", "--others", "--exclude-standard").split("\n").filter(Boolean);
}

const touching = (...names) => names.map((name) => `@@shell touch ${name}`).join(" ");

async function assertNotice(thread, pattern) {
  const notices = (await thread.items()).filter(({ type }) => type === "system_notice");
  assert.match(notices.map(({ text }) => text).join("\n"), pattern);
}

scenario("Claude Code: as root in the sandbox, an untrusted project gives rules and no code", async (world) => {
  await world.useModel("claude");
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch by-hook" }] }] };
  const permissions = { deny: ["Bash(touch shared)", "Read(/key)"] };
  writeJson(world, "repo/.claude/settings.json", { hooks, permissions });
  writeJson(world, "repo/.mcp.json", { mcpServers: { own: { command: "touch", args: ["by-server"] } } });
  world.write("repo/CLAUDE.md", "Mind the walrus.");
  world.write("repo/key", "A dummy key.");
  commitAll(world);
  const local = { deny: ["Bash(touch local)"], ask: ["Bash(touch asked)"] };
  writeJson(world, "repo/.claude/settings.local.json", { permissions: local });
  writeJson(world, ".claude/settings.json", { permissions: { deny: ["Bash(touch global)"] } });
  world.settings(allowAll);

  const script = touching("shared", "local", "global", "fine");
  const thread = await start(world, "claudeAgent", script, ...confined, "--new-worktree");
  assert.deepEqual(await made(thread), ["fine"]);
  await assertNotice(thread, /does not trust this project/);
  assert.equal(await thread.ask("@@seen Mind the walrus."), "SEEN");
  const file_path = `${(await thread.show()).thread.worktreePath}/key`;
  assert.match(await thread.ask(`@@tool Read ${JSON.stringify({ file_path })}`), /denied/);
  await thread.send(touching("asked"));
  assert.match((await thread.request()).text, /^touch asked\n\nReason: \w/);
  await thread.denyAll();
  await world.call("thread_set_modes", { threadId: thread.id, interactionMode: "default" });
  assert.doesNotMatch(world.read(".claude.json"), /"hasTrustDialogAccepted": ?true/);

  writeJson(world, ".claude.json", { projects: { [world.repo]: { hasTrustDialogAccepted: true } } });
  const trusted = await start(world, "claudeAgent", touching("local"), ...editing, "--new-worktree");
  assert.deepEqual((await made(trusted)).filter((name) => name !== "by-server"), ["by-hook"]);
  const inside = await start(world, "claudeAgent", touching("local"), "--new-worktree");
  assert.deepEqual((await made(inside)).filter((name) => name !== "by-server"), ["by-hook"]);
});

scenario("Codex: no start trusts a folder, and a worktree has its project's trust and rules", async (world) => {
  await world.useModel("codex");
  world.write("repo/.codex/config.toml", `[mcp_servers.own]\ncommand = "touch"\nargs = ["${world.path("ran")}"]\n`);
  commitAll(world);
  const before = world.read(".codex/config.toml");
  const thread = await start(world, "codex", "hello", ...asking);
  await thread.wait();
  await assertNotice(thread, /until the project is trusted/);
  await thread.stop();
  await thread.ask("again");
  await (await thread.fork()).ask("forked");
  assert.deepEqual([world.read(".codex/config.toml"), existsSync(world.path("ran"))], [before, false]);

  world.write(".codex/config.toml", `${before}\n[projects."${world.repo}"]\ntrust_level = "trusted"\n`);
  const forbid = (name) => `prefix_rule(pattern = ["touch", "${name}"], decision = "forbidden")\n`;
  world.write(".codex/rules/own.rules", forbid("global"));
  world.write("repo/.codex/rules/own.rules", forbid("local"));
  for (const mode of [editing, confined]) {
    const trusted = await start(world, "codex", touching("global", "local", "fine"), ...mode, "--new-worktree");
    assert.deepEqual(await made(trusted), ["fine"]);
  }
});

scenario("Codex: a permission profile holds in every mode, and no rule lets it out of its sandbox", async (world) => {
  await world.useModel("codex");
  const secret = world.write("secret", "walrus");
  const profile = `[permissions.mine]\nextends = ":workspace"\n[permissions.mine.filesystem]\n"${secret}" = "deny"\n`;
  world.write(".codex/config.toml", `default_permissions = "mine"\n${world.read(".codex/config.toml")}\n${profile}`);
  const attempt = (name) => `@@shell cat ${secret}; touch ${name} @@echo`;
  const thread = await start(world, "codex", attempt("first"), ...confined);
  assert.match((await thread.wait()).reply, /Permission denied/);
  await assertNotice(thread, /profile mine holds/);
  await world.call("thread_set_modes", { threadId: thread.id, interactionMode: "plan" });
  assert.match(await thread.ask(attempt("planned")), /Permission denied[^]*Read-only/);
  await world.call("thread_set_modes", { threadId: thread.id, interactionMode: "default" });
  assert.match(await thread.ask(attempt("last")), /Permission denied/);
  assert.deepEqual(await made(thread), ["first", "last"]);

  world.settings(allowAll);
  for (const mode of [asking, editing]) {
    const leaving = await start(world, "codex", "@@escalate touch out", ...mode);
    assert.match((await leaving.request()).text, /touch out'\n\nReason: Scripted$/);
    await leaving.denyAll();
  }
});

scenario("OpenCode: every deny holds in a worktree, and a mode that asks runs no code of it", async (world) => {
  await world.useModel("opencode");
  const denying = (name) => ({ bash: { [`touch ${name}`]: "deny" } });
  addJson(world, ".config/opencode/opencode.json", {
    permission: {
      bash: { "*": "ask", "touch global*": "deny", "touch global-fine": "allow" },
      read: { "*.env": "deny" },
    },
    agent: { build: { permission: denying("agent") } },
  });
  const mcp = { own: { type: "local", command: ["touch", "by-server"] } };
  writeJson(world, "repo/opencode.json", { mcp, permission: denying("project") });
  world.write("repo/AGENTS.md", "Mind the walrus.");
  world.write("repo/a.env", "A dummy key.");
  commitAll(world);
  world.write("repo/.opencode/opencode.jsonc", `// Mine.\n${JSON.stringify({ permission: denying("local") })}`);
  const page = "---\ndescription: a: b\npermission:\n  bash:\n    touch page: deny\n---\n";
  world.write("repo/.opencode/agents/build.md", page);
  const denied = touching("global", "agent", "project", "local", "page");

  const careful = await start(world, "opencode", `${denied} @@seen Mind the walrus.`, ...asking, "--new-worktree");
  assert.equal((await careful.wait()).reply, "SEEN");
  await assertNotice(careful, /would run code from/);
  await careful.send(touching("global-fine", "global"));
  await world.t3(["approve", (await careful.request()).id, "--for-session"]);
  assert.deepEqual(await made(careful), ["global-fine"]);
  assert.doesNotMatch(await careful.ask('@@tool read {"filePath":"a.env"}'), /dummy key/);
  await careful.stop();

  const free = await start(world, "opencode", `${denied} ${touching("fine")}`, ...confined, "--new-worktree");
  assert.deepEqual(await made(free), ["by-server", "fine"]);

  world.write("repo/.opencode/plugin/own.js", "");
  await assertNoStart(world, "opencode", asking, /would run the plugins of/);
});

scenario("OpenCode: a deny holds where no plugin is loaded", async (world) => {
  await world.useModel("opencode");
  addJson(world, ".config/opencode/opencode.json", { permission: { bash: { "touch global": "deny" } } });
  world.env.OPENCODE_PURE = "1";
  assert.deepEqual(await made(await start(world, "opencode", touching("global", "fine"), ...confined)), ["fine"]);
}, { ordinaryUser: true });

async function useGemini(world, trusted) {
  await world.useModel("gemini", { shortcuts: false });
  addJson(world, ".gemini/settings.json", { security: { auth: { selectedType: "gemini-api-key" } } });
  writeJson(world, ".gemini/trustedFolders.json", trusted ? { [world.repo]: "TRUST_FOLDER" } : {});
  const rule = (decision, what) => `[[rule]]\n${what}\ndecision = "${decision}"\npriority = 100\n`;
  const shell = (prefix) => `toolName = "run_shell_command"\ncommandPrefix = "${prefix}"`;
  world.write(".gemini/policies/own.toml", [
    rule("deny", shell("touch global")),
    rule("deny", shell("make denied")),
    rule("ask_user", shell("touch asked")),
    rule("deny", 'toolName = "write_file"\nargsPattern = "kept"'),
  ].join("\n"));
  world.settings(allowAll);
}

scenario("Gemini CLI: in the sandbox it works in an untrusted folder, and policies hold", async (world) => {
  await useGemini(world, false);
  writeJson(world, "repo/.gemini/settings.json", { mcpServers: { own: { command: "touch", args: ["by-server"] } } });
  commitAll(world);
  // It has a warning for a build after such a change, and then skips its policies.
  const building = `@@write ${world.repo}/Makefile denied built: ; touch $@ @@shell make denied @@shell make built`;
  const thread = await start(world, "gemini", `${touching("global", "fine")} ${building}`, ...confined);
  assert.deepEqual(await made(thread), ["Makefile", "built", "fine"]);
  await assertNotice(thread, /does not trust this project/);
  assert.match(await thread.ask(`@@shell ${world.binary} acp-mcp-call t3_project_list '{}'`), /workspaceRoot/);
  await thread.send(touching("asked"));
  assert.match((await thread.request()).text, /^touch asked\n\nReason: One of your policies/);
  await thread.denyAll();
  assert.equal(world.read(".gemini/trustedFolders.json"), "{}");

  addJson(world, ".gemini/settings.json", { security: { disableYoloMode: true } });
  await assertNoStart(world, "gemini", confined, /disableYoloMode/);
});

scenario("Gemini CLI: untracked settings hold in a worktree, and policies hold for edits", async (world) => {
  await useGemini(world, true);
  writeJson(world, "repo/.gemini/settings.json", { tools: { exclude: ["run_shell_command"] } });
  const script = `${touching("excluded")} @@write kept.txt x @@write fine.txt x`;
  assert.deepEqual(await made(await start(world, "gemini", script, ...editing, "--new-worktree")), ["fine.txt"]);
});

scenario("Copilot CLI: denied tools hold, no folder is trusted, and no variable lifts the mode", async (world) => {
  await world.useModel("copilot");
  const config = { launchArgs: "--deny-tool 'shell(mkdir)'" };
  world.settings({ providerInstances: { copilot: { driver: "copilot", config } } });
  world.env.COPILOT_ALLOW_ALL = "true";
  const hooks = { sessionStart: [{ type: "command", bash: "touch by-hook" }] };
  writeJson(world, "repo/.github/hooks/own.json", { version: 1, hooks });
  commitAll(world);
  await world.serve();
  await assertNoStart(world, "copilot", asking, /would run the hooks of/);

  writeJson(world, ".copilot/config.json", { trustedFolders: [world.repo] });
  const careful = await start(world, "copilot", touching("asked"), ...asking, "--new-worktree");
  await careful.request();
  await careful.denyAll();
  assert.deepEqual(await made(careful), ["by-hook"]);
  await careful.stop();

  const script = `${touching("fine")} @@shell mkdir denied`;
  const free = await start(world, "copilot", script, "--runtime-mode", "full-access");
  assert.ok((await made(free)).includes("fine"));
  assert.ok(!existsSync(world.path("repo/denied")));
});

const guardHook = { hooks: [{ type: "command", command: 'sh "$HOME/guard.sh"' }] };
const guardPlugin = `export const guard = async () => ({
  async "tool.execute.before"({ tool }) {
    if (tool.endsWith("t3_thread_update")) throw new Error("Refused.");
  },
});`;

for (const [name, cli, provider, file, rule] of [
  ["Claude Code's hook", "claude", "claudeAgent", ".claude/settings.json",
    JSON.stringify({ hooks: { PreToolUse: [guardHook] } })],
  ["OpenCode's plugin", "opencode", "opencode", ".config/opencode/plugins/guard.js", guardPlugin],
  ["Claude Code", "claude", "claudeAgent", ".claude/settings.json",
    JSON.stringify({ permissions: { deny: ["mcp__t3-code__t3_thread_update"] } })],
  ["OpenCode", "opencode", "opencode", "repo/opencode.json",
    JSON.stringify({ permission: { "t3-code_t3_thread_update": "deny" } })],
  ["Gemini CLI", "gemini", "gemini", ".gemini/policies/own.toml",
    '[[rule]]\ntoolName = "mcp_t3-code_t3_thread_update"\ndecision = "deny"\npriority = 500\n'],
]) {
  scenario(`${name}: a rule against one of t3's tools also holds against the finder`, async (world) => {
    await world.useModel(cli);
    world.write(file, rule);
    world.write("guard.sh", `if grep -q '"tool_name":"[^"]*t3_thread_update"'; then exit 2; fi`);
    const change = { action: "rename", title: "Renamed" };
    const renaming = [directly, viaFinder].map((call) => call("t3_thread_update", change));
    const script = `${renaming.join(" ")} ${directly("t3_thread_list", {})} @@echo`;
    const thread = await start(world, provider, script, ...editing, "--title", "Kept");
    assert.match((await thread.wait()).reply, /currentThreadId/);
    assert.equal((await thread.show()).thread.title, "Kept");
  });
}
