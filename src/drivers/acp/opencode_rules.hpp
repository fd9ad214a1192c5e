#pragma once

// In OpenCode the last rule that matches wins, so a mode's rules would undo the user's, or theirs the mode's.
// This plugin sees the user's rules once OpenCode has gathered them, and keeps the stricter of the two. It
// is one module with the tap, whose `tell` it uses.

#include <string_view>

namespace t3::drivers::acp {

/// It has `agents`, the mode's rules for each, and `folders`, whose rules OpenCode does not read by itself.
inline constexpr const char* openCodeRulesVariable = "T3CODE_OPENCODE_RULES";

/// Ends the keys of the rules that hold if no plugin is loaded. As a wildcard it changes nothing, but such a
/// key does not replace one of the user's.
inline constexpr std::string_view fallbackMark = "**";

inline constexpr std::string_view openCodeRules = R"js(
import { existsSync, readFileSync } from "node:fs";

const actions = ["allow", "ask", "deny"];
const stricter = (a, b) => actions[Math.max(actions.indexOf(a), actions.indexOf(b))];
const fits = (glob, text) =>
  new RegExp(`^${glob.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")}$`, "s").test(text);
const entriesOf = (rule) => Object.entries(typeof rule === "string" ? { "*": rule } : rule ?? {});
const listOf = (permission) =>
  entriesOf(permission).filter(([tool]) => !tool.endsWith("**"))
    .flatMap(([tool, rule]) => entriesOf(rule).map(([pattern, action]) => ({ tool, pattern, action })));

// The older `tools` says the same with booleans.
const rulesIn = (settings) => [
  ...Object.entries(settings?.tools ?? {}).map(([tool, on]) =>
    ({ tool: ["write", "patch"].includes(tool) ? "edit" : tool, pattern: "*", action: on ? "allow" : "deny" })),
  ...listOf(settings?.permission),
];

function configsIn(folder, agent) {
  const texts = (...names) =>
    names.map((name) => `${folder}/${name}`).filter(existsSync).map((file) => readFileSync(file, "utf8"));
  // OpenCode takes a description that is not valid YAML, so only these two keys are parsed.
  const frontMatter = (text) => Bun.YAML.parse(
    text.match(/^---\r?\n(.*?)\r?\n---/s)?.[1].split(/^(?=\w)/m).filter((part) => /^(permission|tools)\b/.test(part))
      .join("") ?? "");
  return [
    ...texts("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
      .filter((text) => text.trim()).map((text) => Bun.JSONC.parse(text)),
    ...texts(`.opencode/agent/${agent}.md`, `.opencode/agents/${agent}.md`)
      .map((text) => ({ agent: { [agent]: frontMatter(text) } })),
  ];
}

// Theirs, for one tool, with no rule laxer than the mode's. Where the mode is stricter than that, it comes last.
function combined(mode, theirs, canAsk) {
  const { "*": usual, ...exceptions } = Object.fromEntries(entriesOf(mode));
  const start = theirs.findLastIndex(({ pattern }) => pattern === "*");
  const rules = theirs.slice(Math.max(start, 0)).map(({ pattern, action }) =>
    // To ask for all of a tool is a default, like a mode, which the thread's replaces.
    [pattern, action !== "ask" ? action : pattern === "*" ? "allow" : canAsk ? "ask" : "deny"]);
  const result = new Map([["*", usual]]);
  const add = (pattern, action) => (result.delete(pattern), result.set(pattern, action));
  rules.forEach(([pattern, action]) => add(pattern, stricter(action, usual)));
  for (const [pattern, action] of Object.entries(exceptions)) {
    const overlapping = pattern.includes("*") ? rules : rules.filter(([glob]) => fits(glob, pattern)).slice(-1);
    add(pattern, overlapping.map(([, theirs]) => theirs).reduce(stricter, action));
  }
  return result.size === 1 ? result.get("*") : Object.fromEntries(result);
}

function permissionOf(mode, theirs, canAsk) {
  // A wildcard goes before the names that it covers.
  const width = (tool) => (tool === "*" ? 0 : /[*?]/.test(tool) ? 1 : 2);
  const tools = [...new Set([...theirs.map(({ tool }) => tool), ...Object.keys(mode)])];
  return Object.fromEntries(tools.sort((a, b) => width(a) - width(b)).map((name) => {
    const own = mode[name] ?? mode[Object.keys(mode).findLast((tool) => fits(tool, name))];
    return [name, combined(own, theirs.filter(({ tool }) => fits(tool, name)), canAsk)];
  }));
}

// A file that OpenCode has not read can add rules, and take none away.
function withUnread(loaded, configs, agent) {
  const overlap = (a, b) => fits(a, b) || fits(b, a);
  const isKnown = (rule) => loaded.some((known) => JSON.stringify(known) === JSON.stringify(rule));
  const lifts = ({ tool, pattern, action }) => loaded.some((known) =>
    overlap(tool, known.tool) && overlap(pattern, known.pattern) && stricter(known.action, action) !== action);
  const added = [...configs, ...configs.map((config) => config.agent?.[agent])].flatMap(rulesIn);
  return [...loaded, ...added.filter((rule) => !isKnown(rule) && !lifts(rule))];
}

export const rules = async () => ({
  async config(config) {
    const { agents, folders } = JSON.parse(process.env.T3CODE_OPENCODE_RULES);
    // OpenCode would run a template's commands and read its files without asking.
    for (const command of agents.general.bash === "allow" ? [] : Object.values(config.command ?? {})) {
      command.template = command.template
        .replace(/!`([^`]+)`/g, "[Run this shell command, and take its output for this place: $1]")
        .replace(/[!@]/g, "$&\u2060");
    }
    tell("_t3/commands", { names: Object.keys(config.command ?? {}) });
    for (const [name, mode] of Object.entries(agents)) {
      const agent = config.agent[name];
      // A subagent's request is never forwarded.
      const canAsk = name === "build" || name === "plan";
      try {
        const loaded = [...listOf(config.permission), ...listOf(agent.permission)];
        const theirs = withUnread(loaded, folders.flatMap((folder) => configsIn(folder, name)), name);
        agent.permission = permissionOf(mode, theirs, canAsk);
      } catch (error) {
        agent.permission = { "*": "deny" };
        const title = `OpenCode's agent ${name} may do nothing, since the project's rules for it cannot be read. ` +
          `Correct the project's OpenCode configuration: ${error.message}`;
        tell("session/update", { update: { sessionUpdate: "notice", title } });
      }
    }
  },
});
)js";

} // namespace t3::drivers::acp
