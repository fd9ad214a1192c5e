// Landing through kills of the daemon. T3_SEED picks other choices.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { landingChaos } from "../chaos/landing.mjs";
import { addOrigin, keepBothSides, subjects, tipOf } from "./harness/landing.mjs";
import { signal, until } from "./harness/processes.mjs";
import { entriesOf, scenario } from "./harness/scenario.mjs";
import { Stepper } from "./harness/stepper.mjs";
import { commitFiles, refsIn } from "./harness/workspaces.mjs";

const seed = Number(process.env.T3_SEED ?? 1);
// It is killed at every so many steps, and each seed takes others. 1 takes them all.
const stride = Number(process.env.T3_STRIDE ?? 19);

scenario(`12 changes land once or are held through 12 kills of the daemon (seed ${seed})`, async (world) => {
  console.log(await landingChaos(world, { changes: 12, kills: 12, seed }));
});

scenario(`a landing with a send-back and a cleanup survives a kill at any step (seed ${seed})`, async (world) => {
  commitFiles(world, world.repo, { "log.txt": "", "mine.txt": "" });
  const origin = addOrigin(world);
  const stepper = new Stepper(world);
  let daemon = await stepper.serve();
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  const rest = async (threadId) => {
    for (;;) {
      const { landings, finished } = await world.call("land_wait", { threadIds: [threadId] });
      if (finished) {
        return landings[0];
      }
    }
  };

  for (let killAt = 1 + (seed % stride), killed = true; killed; killAt += stride) {
    const title = `Change ${killAt}`;
    const { threadId } = await world.call("t3_thread_launch", {
      projectId, title, modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access",
      workspaceStrategy: { type: "worktree" },
      message: `@@write ${killAt}/new.txt x @@write log.txt own ${keepBothSides("log.txt")}`,
    });
    await until("it is ready", async () => (await world.call("thread_status", { threadId })).state === "ready");
    fs.writeFileSync(join(world.repo, "log.txt"), `main ${killAt}\n`);
    world.git(world.repo, "commit", "--quiet", "--message", "Mine", "log.txt");
    const request = { threadIds: [threadId], push: true, clientRequestId: title };
    const act = () => world.call("thread_land", request).then(() => rest(threadId));
    let edits = world.read("repo/mine.txt");
    killed = undefined;
    await stepper.during(() => act().catch(() => {}), (step, number) => {
      fs.writeFileSync(join(world.repo, "mine.txt"), (edits = `${killAt} ${number}\n`));
      if (number === killAt) {
        killed = step;
        signal(daemon.pid, "SIGKILL");
      }
    });
    if (killed) {
      await daemon.done;
      daemon = await stepper.serve();
    }
    const { status, attempts, reason } = await act();
    const found = {
      status, attempts, reason,
      times: subjects(world).filter((subject) => subject === title).length,
      isPushed: tipOf(world) === tipOf(world, origin),
      files: [world.read("repo/log.txt"), world.read(`repo/${killAt}/new.txt`), world.read("repo/mine.txt")],
      git: world.git(world.repo, "status", "--porcelain", "--ignored"),
      left: [...entriesOf(join(world.repo, ".git/worktrees")), ...refsIn(world, "refs/heads/t3/"),
        ...entriesOf(join(world.repo, ".git")).filter((name) => /\.lock$|^t3-(?!sandbox)/.test(name))],
    };
    assert.deepEqual({ killed, ...found }, {
      killed, status: "landed", attempts: 2, reason: "It had no check.", times: 1, isPushed: true,
      files: [`own\nmain ${killAt}\n`, "x\n", edits], git: "M mine.txt", left: [],
    });
  }
});
