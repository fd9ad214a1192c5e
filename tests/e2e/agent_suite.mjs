// The conformance suite: what every agent must do. Each agent's test file runs it with its particulars.

import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { catalogue, configuration } from "./conformance/catalogue.mjs";
import { conversation } from "./conformance/conversation.mjs";
import { outside, switching } from "./conformance/history.mjs";
import { lifetime, streaming } from "./conformance/lifetime.mjs";
import { modes, planning } from "./conformance/modes.mjs";
import { delegation, ownTools } from "./conformance/own_tools.mjs";
import { background, requests } from "./conformance/requests.mjs";
import { Stage } from "./conformance/stage.mjs";
import { checkTable } from "./conformance/table.mjs";
import { usage } from "./conformance/usage.mjs";
import { workspace } from "./conformance/workspace.mjs";
import { guarded } from "./harness/world.mjs";

/**
 * The checks of a group share a world and a thread, since some agents take seconds to start. Each can run alone.
 * A check is `{name, needs?, fresh?, run(stage)}`. It `needs` a capability, and with `fresh` has a world to itself.
 * If `run` gives a text, the table shows that in place of "yes".
 */
const groups = [
  catalogue, configuration, conversation, modes, planning, requests, background, switching, workspace, outside, usage,
  ownTools, delegation, lifetime, streaming,
];

function runGroup(agent, group, results) {
  const runnable = group.checks.filter(({ needs }) => !agent.lacks[needs]);
  let stage;
  const leave = () => {
    stage?.world.destroy();
    stage = undefined;
  };
  after(leave);

  for (const check of group.checks) {
    const reason = agent.lacks[check.needs];
    if (reason) {
      results.set(check, `no: ${check.needs}`);
    }
    it(check.name, { skip: reason && `lacks ${check.needs}: ${reason}` }, async () => {
      results.set(check, "**fails**");
      const next = runnable[runnable.indexOf(check) + 1];
      const isLast = !next || next.fresh || check.fresh;
      if (!stage || check.fresh) {
        leave();
        stage = new Stage(agent, group);
      }
      const play = async () => {
        await stage.prepare();
        const remark = await check.run(stage);
        if (isLast) {
          await stage.world.close();
          leave();
        }
        results.set(check, typeof remark === "string" ? remark : "yes");
      };
      await guarded(stage.world, play).catch((error) => {
        leave();
        throw error;
      });
    });
  }
}

/**
 * `agent` has:
 * - `name`, its column in the table; `provider`, its instance; `cli`, its program; `npmPackage`, where that is pinned.
 * - `lacks`: for each capability that it does not have, the reason. Nothing else skips a check.
 * - `model`, one that is not its default, and `effort`, the id of its effort option.
 * - `oneOff(args, prompt)`: the arguments that run one turn without a terminal, and print JSON.
 *   An agent with no such command has `converse(world, prompt)`, which does the same and gives the JSON.
 * - `subagent(directive)` and `backgroundJob(command, seconds)`: the directives that start those.
 * - `unconfined`, the directive for a command outside its own sandbox, if that is not `@@shell`.
 * - `signOut(world)`, which takes its credential away, and `signIn`, which matches the advice that follows.
 * - `moveHome(world, folder)`, which moves its configuration, and `transcripts`: the `usual` and the `moved` folder.
 * - `launchArgs`: a `text` for that setting, and `verify(stage)`, which requires its effect.
 * - `environment`, more variables for its worlds, and `needsInstance`, if it has none without a setting.
 * - `subscription`, the mock model's setup in which it reports usage windows, if that is not `cli`.
 */
export function agentSuite(agent) {
  const results = new Map();
  for (const group of groups) {
    describe(group.name, () => runGroup(agent, group, results));
  }
  describe("The provider table", () => {
    it("docs/provider-table.md shows these results", () => {
      assert.equal(results.size, groups.flatMap((group) => group.checks).length, "Only a whole run can tell.");
      return checkTable(agent, groups, results);
    });
  });
}

/** Only these groups, for an agent that has no column in the table. */
export function partOfSuite(agent, part) {
  for (const group of part) {
    describe(group.name, () => runGroup(agent, group, new Map()));
  }
}
