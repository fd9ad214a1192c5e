import assert from "node:assert/strict";
import { gate } from "../harness/threads.mjs";
import { filesIn } from "../harness/workspaces.mjs";

async function howItKnows(thread) {
  const notices = (await thread.items()).filter(({ type }) => type === "system_notice");
  return notices.some(({ text }) => /is given the latest messages/.test(text)) ? "with a handoff" : "yes";
}

/** Moves it, and requires that it works there and knows the word. The branch keeps its title out of the path. */
async function assertMoves({ world }, thread, word) {
  const flags = ["--branch", "moved", "--message", "@@shell echo moved > moved.txt"];
  const { worktreePath } = await world.json(["worktree", "handoff", thread.id, ...flags]);
  await thread.wait();
  assert.deepEqual([filesIn(worktreePath)["moved.txt"], world.read("repo/moved.txt")], ["moved\n", ""]);
  const remark = await howItKnows(thread);
  assert.equal(await thread.ask(`@@seen ${word}`), "SEEN");
  return remark;
}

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

        assert.equal(await thread.ask("@@say Again."), "Again.");
        const remark = await howItKnows(thread);
        if (stage.agent.cli) {
          assert.doesNotMatch(await stage.lastRequest(), /rhubarb|lost\.txt/);
        }
        assert.equal(await thread.ask("@@seen quince"), "SEEN");
        assert.equal(await thread.ask("@@seen rhubarb"), "UNSEEN");
        return remark;
      },
    },
    {
      name: "A running thread moves into a worktree with its conversation",
      async run(stage) {
        const hold = gate(stage.world);
        await stage.completed("Remember tamarind. @@say Noted.");
        const thread = await stage.turn(hold.directive);
        await hold.reached();
        return assertMoves(stage, thread, "tamarind");
      },
    },
    {
      name: "A fork that is moved before its first turn works in its worktree",
      fresh: true,
      async run(stage) {
        const fork = await (await stage.completed("Remember lovage. @@say Noted.")).fork();
        return assertMoves(stage, fork, "lovage");
      },
    },
  ],
};
