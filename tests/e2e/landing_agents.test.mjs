// A day's finished work reaches the remote's main with one command, on the real CLIs in the default sandbox.

import assert from "node:assert/strict";
import { addOrigin, assertClean, keepBothSides, statuses, subjects, tipOf } from "./harness/landing.mjs";
import { scenario } from "./harness/scenario.mjs";
import { commitFiles, filesIn, refsIn, WorkingThread } from "./harness/workspaces.mjs";

scenario("eight changes, of which two conflict and two break each other, are landed and pushed", async (world) => {
  await world.useModel("claude");
  await world.useModel("codex");
  commitFiles(world, world.repo, {
    "lib.sh": "greet() { echo hello; }\n",
    "news.txt": "",
    "test.sh": 'set -e\n. ./lib.sh\nfor use in use-*.sh; do test ! -e "$use" || . "./$use"; done\n',
    "t3.json": JSON.stringify({ defaultVerify: "sh test.sh" }),
  });
  const origin = addOrigin(world);
  const scripts = [
    "@@shell sed -i s/greet/welcome/ lib.sh",
    "@@shell echo greet > use-greeting.sh @@on Landing failed: check @@shell echo welcome > use-greeting.sh",
    `@@shell echo left >> news.txt ${keepBothSides("news.txt")}`,
    `@@shell echo right >> news.txt ${keepBothSides("news.txt")}`,
    ...[5, 6, 7, 8].map((number) => `@@shell echo ${number} > ${number}.txt`),
  ];
  for (const [index, script] of scripts.entries()) {
    const provider = [1, 2, 5].includes(index) ? "claude" : "codex";
    await WorkingThread.start(world, script,
      ["--provider", provider, "--new-worktree", "--title", `Change ${index + 1}`]);
  }

  const landings = await world.json(["land", "--all", "--push"]);
  assert.deepEqual(statuses(landings), Array(8).fill("landed"));
  assert.deepEqual(landings.map(({ attempts }) => attempts), [1, 2, 1, 2, 1, 1, 1, 1]);
  assert.deepEqual(subjects(world, "main", origin).slice(1).sort(), scripts.map((_, index) => `Change ${index + 1}`));
  assert.equal(tipOf(world), tipOf(world, origin));
  const files = filesIn(world.repo);
  assert.deepEqual([files["news.txt"], files["use-greeting.sh"], files["8.txt"]],
    ["right\nleft\n", "welcome\n", "8\n"]);
  assertClean(world);
  assert.deepEqual([await world.json(["inbox"]), refsIn(world, "refs/heads/")], [[], ["refs/heads/main"]]);
}, { ordinaryUser: true });
