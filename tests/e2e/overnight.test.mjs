// The manual's "A night's work", by its own commands, with Claude Code.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { modelGate, nested } from "./conformance/stage.mjs";
import { Clock, HOUR, MINUTE } from "./harness/clock.mjs";
import { GitHub } from "./harness/github.mjs";
import { asGitHub, deliver } from "./harness/hooks.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { viaFinder } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";
import { reboot, untilEqual } from "./harness/unattended.mjs";

const manual = readFileSync(new URL("../../docs/automation.md", import.meta.url), "utf8").split("## A night's work")[1];
const [settings, brief, setUp, morning] = [...manual.matchAll(/```\w+\n([^]*?)```/g)].map((block) => block[1]);

const alert = createRequire(import.meta.url)("@octokit/webhooks-examples")
  .find(({ name }) => name === "dependabot_alert")
  .examples.find(({ action }) => action === "created");

async function shell(world, script) {
  const child = await world.spawn(["unshare", "--user", "--map-user=1000", "--map-group=1000", "sh", "-ec", script])
    .done;
  assert.equal(child.code, 0, `${child}`);
  return child.stdout;
}

scenario(
  "an alert at night ends in a green pull request, through a usage limit and three reboots",
  async (world) => {
    await world.useModel("claude-subscription");
    const clock = new Clock(world);
    const github = await GitHub.start(world, { clock, settings: JSON.parse(settings) });
    world.git(world.home, "clone", "--bare", world.repo, "far.git");
    world.git(world.repo, "remote", "add", "origin", world.path("far.git"));
    symlinkSync(world.binary, world.path("bin/t3"));
    await world.serve();

    // What the model does with each message.
    const url = "https://github.com/acme/shop/pull/1";
    const opening = modelGate(world, "opening");
    const upgrade = "echo 2 > version; git add .; git commit -qm Upgrade; git push -q origin HEAD:upgrade";
    const worker = [
      "@@limit 3600",
      `@@on has lifted @@shell ${upgrade} ${opening.directive}`,
      `@@on a restart cut off ${viaFinder("watch_pull_request", { url })} @@say Watching.`,
      "@@on checks-passed @@say The checks are green.",
    ].join("\n");
    const launch = { title: "Upgrade", message: worker, workspaceStrategy: { type: "worktree" } };
    world.write("controller.txt", `${brief}@@mcp t3-code t3_thread_launch ${nested(launch)} @@say Launched.\n`);
    const hookUrl = (await shell(world, setUp)).trim();

    const sent = await asGitHub("dependabot_alert", alert, world.read("hook-secret").trim());
    assert.deepEqual(
      [(await deliver(hookUrl, ...sent)).outcome, (await deliver(hookUrl, ...sent)).outcome],
      ["accepted", "duplicate"],
    );
    const threads = () => world.json(["thread", "list", "--all"]);
    const limited = await until(
      "the worker meets its limit",
      async () => (await world.json(["inbox"])).find(({ kind }) => kind === "limited"),
      { pauseMs: 200 },
    );
    const thread = new Thread(world, limited.threadId);
    await untilEqual(
      async () => (await world.call("schedule_history")).runs.map(({ status }) => status),
      ["completed"],
    );
    await reboot(world);

    clock.advance(HOUR + MINUTE);
    await opening.reached();
    const pull = github.open({ head: "upgrade" });
    pull.check("test");
    await reboot(world);

    await thread.untilSaid("Watching.");
    await untilEqual(() => thread.statuses(), ["failed", "interrupted", "completed"]);
    await reboot(world);

    pull.check("test", "success");
    clock.advance(2 * MINUTE);
    await untilEqual(() => thread.statuses(), ["failed", "interrupted", "completed", "completed"]);
    assert.equal((await thread.said("assistant")).at(-1), "The checks are green.");
    assert.equal(world.git(world.path("far.git"), "show", "upgrade:version"), "2");
    assert.equal(world.read("repo/version"), "");
    assertHas((await world.json(["pr", "list", thread.id]))[0], { url, checksState: "passing" });
    assert.equal((await threads()).length, 2);
    assert.match(
      JSON.stringify(await world.modelRequests()),
      new RegExp(`<webhook-data-\\w+>${alert.alert.dependency.package.name}<`),
    );
    assert.match(await shell(world, morning), /completed[^]*review[^]*Upgrade[^]*The checks are green/);
  },
  { ordinaryUser: true },
);
