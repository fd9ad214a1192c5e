import assert from "node:assert/strict";
import { gate } from "../harness/threads.mjs";
import { filesIn } from "../harness/workspaces.mjs";

const hadHandoff = async (thread) =>
  (await thread.items()).some(({ text }) => /is given the latest messages/.test(text));

export const workspace = {
  name: "Worktrees and checkpoints",
  checks: [
    {
      name: "A revert takes later turns from its files and from what the model is sent",
      async run(stage) {
        const { world } = stage;
        const thread = await stage.completed("Remember quince. @@shell echo kept > kept.txt @@say Noted.");
        await thread.ask("Remember rhubarb. @@shell echo lost > lost.txt @@say Noted.");
        await world.t3(["thread", "revert", thread.id, "--to-turn", "1"]);
        assert.equal(world.git(world.repo, "status", "--porcelain"), "?? kept.txt");

        assert.equal(await thread.ask("@@seen quince"), "SEEN");
        const remark = (await hadHandoff(thread)) ? "with a handoff" : "yes";
        if (stage.agent.cli) {
          assert.doesNotMatch(await stage.lastRequest(), /rhubarb|lost\.txt/);
        }
        assert.equal(await thread.ask("@@seen rhubarb"), "UNSEEN");
        return remark;
      },
    },
    {
      name: "A running thread moves into a worktree with its conversation",
      async run(stage) {
        const { world } = stage;
        const hold = gate(world);
        await stage.completed("Remember tamarind. @@say Noted.");
        const thread = await stage.turn(hold.directive);
        await hold.reached();
        const message = "@@shell echo moved > moved.txt @@seen tamarind";
        const { worktreePath } = await world.json(["worktree", "handoff", thread.id, "--message", message]);
        assert.equal((await thread.wait()).reply, "SEEN");
        assert.deepEqual([filesIn(worktreePath)["moved.txt"], world.read("repo/moved.txt")], ["moved\n", ""]);
        return (await hadHandoff(thread)) ? "with a handoff" : "yes";
      },
    },
  ],
};
