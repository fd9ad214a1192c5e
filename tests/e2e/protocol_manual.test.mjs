// The program in docs/integration.md, run as it is printed.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { scenario } from "./harness/scenario.mjs";

const page = readFileSync(new URL("../../docs/integration.md", import.meta.url), "utf8");
const [, program] = page.match(/^```js\n(.*?)\n```$/ms);

scenario("the manual's integration pairs, launches, answers and prints the reply", async (world) => {
  assert.ok(program.split("\n").length < 60);
  symlinkSync(fileURLToPath(new URL("../node_modules", import.meta.url)), world.path("node_modules"));
  const file = world.write("integration.mjs", program);
  await world.serve();
  await world.t3(["project", "add", "."]);
  const run = async (task, input) => {
    const { credential } = await world.call("auth_pairing_create");
    return world.spawn(["node", file, world.runtime.origin, credential, "scripted", task], { input }).done;
  };

  const approved = await run("@@ask Colour? | Red | Blue @@shell pwd @@echo", "Blue\ny\n");
  assert.equal(approved.code, 0, `${approved}`);
  assert.ok(approved.stdout.startsWith(`${world.base}/worktrees/`), `${approved}`);
  assert.match(approved.stderr, /^Projects: repo\. Providers: .*scripted.*\nColour\?\n.*pwd.* Allow\? \(y\/n\)\n$/s);

  const declined = await run("@@shell touch ~/made @@error 503", "n\n");
  assert.equal(declined.code, 1, `${declined}`);
  assert.match(declined.stderr, /503/);
  assert.doesNotMatch(world.exec("ls"), /made/);
});
