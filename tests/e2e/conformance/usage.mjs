import assert from "node:assert/strict";
import { assertHas } from "../harness/scenario.mjs";

async function totals({ world, agent }) {
  return (await world.json(["usage"])).providers.find((provider) => provider.providerInstanceId === agent.provider);
}

/** Requires that `time` is `seconds` after some moment between `start` and now, give or take the rounding. */
function assertAfter(time, seconds, start) {
  const moment = Date.parse(time) - seconds * 1000;
  assert.ok(moment >= start - 2000 && moment <= Date.now() + 2000, `${time} is not ${seconds} s after the turn.`);
}

export const usage = {
  name: "Usage",
  subscribed: true,
  checks: [
    {
      name: "The thread shows how full the context window is",
      needs: "context-fill",
      async run(stage) {
        const thread = await stage.completed("@@usage 30000 10 @@say Full.");
        const { usedTokens, maxTokens } = (await thread.read()).thread.contextWindow;
        assert.ok(usedTokens >= 30000 && usedTokens <= 30010 && maxTokens >= 100_000, `${usedTokens} of ${maxTokens}`);
      },
    },
    {
      name: "Each run has its own tokens, and `t3 usage` adds them up",
      async run(stage) {
        const before = await totals(stage);
        const thread = await stage.turn("@@usage 1200 34 @@say One.");
        assertHas((await thread.wait()).usage, { inputTokens: 1200, outputTokens: 34 });
        await thread.send("@@usage 1500 6 @@say Two.");
        assertHas((await thread.wait()).usage, { inputTokens: 1500, outputTokens: 6 });
        const after = await totals(stage);
        const added = (name) => after.usage[name] - before.usage[name];
        assert.deepEqual([after.runs - before.runs, added("inputTokens"), added("outputTokens")], [2, 2700, 40]);
      },
    },
    {
      name: "A run's tokens cover all its model requests",
      needs: "whole-turn-tokens",
      async run(stage) {
        const thread = await stage.turn("@@shell true @@shell echo @@say Three.");
        assertHas((await thread.wait()).usage, { inputTokens: 300, outputTokens: 30 });
      },
    },
    {
      name: "Each run has its own cost",
      needs: "cost",
      async run(stage) {
        const cost = async (tokens) => (await (await stage.turn(`@@usage ${tokens} @@say Paid.`)).wait()).usage.costUsd;
        const [dear, cheap] = [await cost("20000 200"), await cost("10000 100")];
        assert.ok(cheap > 0 && Math.abs(dear / cheap - 2) < 0.01, `${dear} is not twice ${cheap}.`);
        assert.ok((await totals(stage)).usage.costUsd >= dear + cheap - 1e-9);
      },
    },
    {
      name: "`t3 usage` shows the subscription's windows and when they reset",
      needs: "usage-windows",
      async run(stage) {
        const start = Date.now();
        await stage.completed("@@window 42 7200 @@say Counted.");
        const { windows } = await totals(stage);
        assertHas(windows[0], { usedPercent: 42, durationMinutes: 300 });
        assertAfter(windows[0].resetsAt, 7200, start);
      },
    },
    {
      name: "A usage limit is a typed failure with its reset time, and the thread goes on",
      needs: "limit-reports",
      async run(stage) {
        const start = Date.now();
        const thread = await stage.turn("@@limit 3600");
        const { status, failure, reply } = await thread.wait(1);
        assert.deepEqual([status, failure.class, failure.code, reply], ["failed", "usage_limit", "usage_limit", null]);
        if (stage.has("reset-time")) {
          assertAfter(failure.resetAt, 3600, start);
        }
        assertHas((await thread.inbox())[0], { kind: "limited", resetAt: failure.resetAt });
        assert.equal(await thread.ask("@@say Back."), "Back.");
        return stage.has("reset-time") ? "yes" : "with no reset time";
      },
    },
    {
      name: "A request that the provider rejects fails the run, with the cause",
      async run(stage) {
        const thread = await stage.turn("@@error 400");
        const { status, failure, reply } = await thread.wait(1);
        assert.deepEqual([status, failure.code, reply], ["failed", "provider_error", null]);
        assert.match(failure.message, /400/);
        assert.equal(await thread.ask("@@say Back."), "Back.");
      },
    },
  ],
};
