// What tests do with landings that go through a pull request.

import { DAY, MINUTE } from "./clock.mjs";
import { until } from "./processes.mjs";

/** Settings under which a clock that races neither ends an idle agent nor fails one that is starting. */
export const forRacingClock = { limits: { agentStartMs: DAY, agentIdleMs: DAY } };

/** A thread's landing as it is now. */
export const landingOf = async ({ world, id }) =>
  (await world.call("land_wait", { threadIds: [id], timeoutMs: 1 })).landings[0];

/** Waits until the landing is at this stage, and gives it. With a clock, time passes quickly meanwhile. */
export function untilStage(thread, stage, clock) {
  return untilLater(clock, `the landing is at "${stage}"`, async () => {
    const landing = await landingOf(thread);
    if (landing.stage === "held" && stage !== "held") {
      throw new Error(`The landing is held: ${landing.reason}`);
    }
    return landing.stage === stage && landing;
  });
}

/** `until`, with a minute passing between two looks. */
export function untilLater(clock, what, probe) {
  return until(what, async () => (await probe()) || void clock?.advance(MINUTE), { pauseMs: 150 });
}

/** Waits for a message to the thread that matches, and for the turn that it starts. Gives the message. */
export async function untilWoken(thread, pattern, clock) {
  const texts = async () => {
    const { items } = await thread.read();
    return items.filter(({ type }) => type === "user_message").slice(1).map(({ text }) => text);
  };
  const isTold = async () => (await texts()).some((text) => pattern.test(text));
  await untilLater(clock, `the thread is told ${pattern}`, isTold);
  await until("its turn ends", async () => (await thread.statuses()).every((status) => status === "completed"));
  return (await thread.said("user")).slice(1).find((text) => pattern.test(text));
}

/** Squashes a branch of a bare repository onto another, as a forge does. Gives the commit. */
export function squashIn(world, bare, head, base) {
  const tree = world.git(bare, "merge-tree", "--write-tree", base, head);
  const commit = world.git(bare, "commit-tree", tree, "-p", base, "-m", `Squashed ${head}`);
  world.git(bare, "update-ref", `refs/heads/${base}`, commit);
  return commit;
}

/** Gives the world's repository a remote with this URL, which git finds in a bare repository. Gives its folder. */
export function addHostedOrigin(world, url) {
  const bare = world.path("hosted.git");
  world.git(world.home, "clone", "--quiet", "--bare", world.repo, bare);
  world.git(world.repo, "config", `url.${bare}.insteadOf`, url);
  world.git(world.repo, "remote", "add", "origin", url);
  world.git(world.repo, "fetch", "--quiet");
  return bare;
}
