// What is generated from the tables of commands and operations: two pages of the manual, the app's types, the man page
// and completions.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fetchJson } from "./harness/http.mjs";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { typeScriptOf } from "./harness/typescript.mjs";
import { settingsPage } from "./reference/settings.mjs";

const docs = new URL("../../docs/", import.meta.url);
const update = "T3_UPDATE_TABLE=1 tests/run reference";

function assertPage(name, text) {
  if (process.env.T3_UPDATE_TABLE) {
    writeFileSync(new URL(name, docs), text);
  }
  assert.ok(readFileSync(new URL(name, docs), "utf8") === text, `${name} is out of date. Run: ${update}`);
}

function typeOf({ enum: choices, type, items }) {
  if (choices) {
    return choices.map((choice) => `\`${choice}\``).join(", ");
  }
  return type === "array" && items ? `list of ${typeOf(items)}` : [type ?? "any"].flat().join(" or ");
}

const prose = (text) => text.replaceAll("<", "&lt;").replaceAll("*", "\\*");

function argumentsOf({ properties = {}, required = [], items }, indent = "") {
  return items ? argumentsOf(items, indent) : Object.entries(properties).map(([name, schema]) => {
    const kind = `${required.includes(name) ? "required; " : ""}${typeOf(schema)}`;
    const help = schema.description ? `: ${prose(schema.description)}` : "";
    return `${indent}- \`${name}\` (${kind})${help}\n${argumentsOf(schema, `${indent}  `)}`;
  }).join("");
}

scenario("the references in the manual are those of this binary", async (world) => {
  assertPage("command-reference.md", (await world.t3(["manual"])).stdout);
  await world.serve();
  const { paths } = (await fetchJson(`${world.runtime.origin}/api/v1/openapi.json`)).body;
  const sections = Object.entries(paths).map(([path, { post }]) => {
    const listed = argumentsOf(post.requestBody.content["application/json"].schema);
    return `\n## ${path.split("/").at(-1)}\n\n${prose(post.summary ?? post.description)}\n${listed && `\n${listed}`}`;
  });
  assertPage("operation-reference.md", `# Operation reference

This page is generated from \`GET /api/v1/openapi.json\`, which also has each argument's bounds.
[Operations](operations.md) says how to call them.
${sections.join("")}`);
});

scenario("the app's types of the operations are those of this binary", async (world) => {
  await world.serve();
  const { body } = await fetchJson(`${world.runtime.origin}/api/v1/openapi.json?titles`);
  assertPage("../src/web/src/protocol/operations.ts", typeScriptOf(body));
});

scenario("the table of settings is that of this binary", async (world) => {
  assertPage("settings-reference.md", settingsPage((await world.json(["call", "settings_schema"])).schema));
});

test("every link in the manual leads to a page and a heading", () => {
  const read = (url) => readFileSync(url, "utf8").replace(/```.*?```/gs, "");
  const anchorOf = (heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
  const pages = ["../README.md", ...readdirSync(docs).filter((name) => name.endsWith(".md"))];
  for (const page of pages.map((name) => new URL(name, docs))) {
    for (const [, link] of read(page).replace(/`[^`\n]*`/g, "").matchAll(/\]\((?!https?:)([^)]+)\)/g)) {
      const target = new URL(link, page);
      const anchors = [...read(target).matchAll(/^#+ (.*)/gm)].map(([, heading]) => `#${anchorOf(heading)}`);
      assert.ok(!target.hash || anchors.includes(target.hash), `${page.pathname} links to ${link}.`);
    }
  }
});

scenario("the man page is set without a warning", async (world) => {
  const page = world.write("t3.1", (await world.t3(["manual", "--man"])).stdout);
  const { stdout, stderr } = await world.spawn(["groff", "-man", "-ww", "-k", "-Tutf8", "-P-cbou", page]).done;
  assert.equal(stderr, "");
  assert.match(stdout, /t3 thread start <project> <message>\n[^]*--new-worktree/);
});

/** Each prints what its shell offers at the end of $LINE. */
const completers = {
  bash: `source ./script; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _t3; echo "\${COMPREPLY[@]}"`,
  fish: "source ./script; complete --do-complete $LINE",
  // zsh completes only on a terminal. The command line is then run, with the word that it completed.
  zsh: `zmodload zsh/zpty; zpty shell zsh -f -i
    zpty -w shell 'autoload compinit; compinit -uD; source ./script; t3() { echo $@[-1] > offered; exit }'
    zpty -w shell "$LINE"$'\\t'; zpty -r shell >/dev/null; cat offered`,
};

for (const [shell, completer] of Object.entries(completers)) {
  scenario(`${shell} completes commands and flags`, async (world) => {
    world.write("script", (await world.t3(["completions", shell])).stdout);
    world.write("bin/t3", "#!/bin/sh\nprintf 't3/login\\tFix it\\n'", 0o755);
    const offered = async (LINE) =>
      (
        await world.spawn([shell, "-c", completer], { cwd: world.home, env: { LINE, TERM: "dumb" } }).done
      ).stdout.trim();
    assert.equal(await offered("t3 sched"), "schedule");
    assert.equal(await offered("t3 --json auth session rev"), "revoke");
    assert.equal(await offered("t3 thread start . fix --new-w"), "--new-worktree");
    assert.match(await offered("t3 thread diff t3/l"), /^t3\/login(\tFix it)?$/);
    assert.equal(await offered("t3 land --pus"), "--push");
    await assertRefused(world, ["completions", "csh"], /bash, zsh or fish/);
  });
}
