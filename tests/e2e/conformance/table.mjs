// docs/provider-table.md. The agents' files run apart, so each checks or rewrites only its own column and section.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { until } from "../harness/processes.mjs";

const file = fileURLToPath(new URL("../../../docs/provider-table.md", import.meta.url));
const columns = ["Claude Code", "Codex", "OpenCode", "Gemini CLI", "Scripted agent"];
const command = "T3_UPDATE_TABLE=1 tests/run claude codex opencode gemini scripted";
const introduction = `# What each provider does

One suite, \`tests/e2e/agent_suite.mjs\`, runs \`t3\` with each agent's real program and a scripted model server. \
No real model
or account takes part. This page is written from its results, and the suite fails if they differ:

\`\`\`sh
${command}
\`\`\`

\`no\` names a capability that the provider lacks. The reasons are [below the tables](#claude-code).`;

export function pinnedVersion({ npmPackage }) {
  return JSON.parse(readFileSync(new URL("../../package.json", import.meta.url))).devDependencies[npmPackage];
}

const row = (cells) => `| ${cells.join(" | ")} |`;
const table = (head, rows) => [row(head), `${"|---".repeat(head.length)}|`, ...rows.map(row)].join("\n");

function sectionOf(agent) {
  const version = agent.npmPackage ? `Tested with ${pinnedVersion(agent)}.` : "It is part of `t3`.";
  const lacks = Object.entries(agent.lacks);
  return `## ${agent.name}\n\n${version}${lacks.length > 0 ? `\n\n${table(["Lacks", "Reason"], lacks)}` : ""}`;
}

function render(page, agent, groups, results) {
  const cellsOf = (name) => page.split("\n").find((line) => line.startsWith(`| ${name} | `))?.slice(2, -2).split(" | ");
  const cells = (check) =>
    columns.map((name, index) => (name === agent.name ? results.get(check) : cellsOf(check.name)?.[index + 1] ?? "?"));
  const tables = groups.map(({ name, checks }) =>
    `## ${name}\n\n${table(["Check", ...columns], checks.map((check) => [check.name, ...cells(check)]))}`);
  const earlier = (name) => page.split(/^(?=## )/m).find((section) => section.startsWith(`## ${name}\n`))?.trim();
  const sections = columns.map((name) => (name === agent.name ? sectionOf(agent) : earlier(name) ?? `## ${name}`));
  return `${[introduction, ...tables, ...sections].join("\n\n")}\n`;
}

function tryToLock(lock) {
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    assert.equal(error.code, "EEXIST", error);
    return false;
  }
}

export async function checkTable(agent, groups, results) {
  const read = () => (existsSync(file) ? readFileSync(file, "utf8") : "");
  if (process.env.T3_UPDATE_TABLE) {
    const lock = `${file}.lock`;
    await until(`${lock} is gone`, () => tryToLock(lock));
    try {
      writeFileSync(file, render(read(), agent, groups, results));
    } finally {
      rmdirSync(lock);
    }
    return;
  }
  const page = read();
  const expected = render(page, agent, groups, results);
  const missing = expected.split("\n").filter((line) => !page.includes(line));
  assert.ok(page === expected, `It is out of date. Run: ${command}\n${missing.join("\n")}`);
}
