import assert from "node:assert/strict";
import { assertHas } from "../harness/scenario.mjs";
import { gate } from "../harness/threads.mjs";

/**
 * Requires that each run has the tokens of every request that the model answered, and gives the runs' usage.
 * `lostAtStop` is for an agent that counts a request only when the calls that it asked for have ended.
 */
export async function assertWholeUsage(thread, subagent, { lostAtStop = 0 } = {}) {
  const { world } = thread;
  const usages = [];
  let counted = 0;
  const check = async (exit, least, lost = 0) => {
    const { usage } = await thread.wait(exit);
    const answered = (await world.modelRequests()).filter(({ status }) => status === 200).length - counted;
    assert.ok(answered >= least, `${answered} requests`);
    assertHas(usage, { inputTokens: 100 * (answered - lost), outputTokens: 10 * (answered - lost) });
    counted += answered;
    usages.push(usage);
  };
  await check(0, 1);
  await thread.send(`${subagent("@@shell true @@say Inner.")} @@say Outer.`);
  await check(0, 4);
  await thread.send("@@shell true @@error 400");
  await check(1, 1);

  const hold = gate(world);
  await thread.send(`@@shell true ${hold.directive}`);
  await hold.reached();
  await thread.stop();
  await check(1, 2, lostAtStop);
  assertHas((await thread.items()).findLast(({ type }) => type === "command_execution"), { status: "interrupted" });
  return usages;
}
