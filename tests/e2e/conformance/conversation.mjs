import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assertHas } from "../harness/scenario.mjs";
import { gate, Thread } from "../harness/threads.mjs";

const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

/** The group's thread, in the middle of a command. */
async function held(stage, name, rest) {
  const hold = gate(stage.world, name);
  const thread = await stage.turn(`${hold.directive} ${rest}`);
  await hold.reached();
  return { thread, hold, runs: (await thread.statuses()).length };
}

async function sendAttached(stage, name, content) {
  const thread = await stage.completed("hello");
  const file = stage.world.write(name, content);
  assert.equal((await thread.send("@@say Got it.", "--attach", file, "--wait")).reply, "Got it.");
  const [attachment] = (await thread.read()).items.findLast(({ type }) => type === "user_message").attachments;
  assertHas(attachment, { name, sizeBytes: content.length });
  return { thread, id: attachment.id };
}

export const conversation = {
  name: "Messages",
  checks: [
    {
      name: "One command makes a file in a new worktree, and a follow-up has the history",
      async run({ world, flags }) {
        const task = "Remember marmalade. @@shell echo made > made.txt @@say Done.";
        const { stdout, stderr } = await world.t3(["thread", "start", ".", task, "--new-worktree", "--wait", ...flags]);
        assert.equal(stdout, "Done.\n");

        const thread = new Thread(world, stderr.match(/^Thread (\S+)$/m)[1]);
        const { worktreePath, runtimeMode } = (await thread.show()).thread;
        assert.equal(runtimeMode, "full-access");
        assert.equal(readFileSync(join(worktreePath, "made.txt"), "utf8"), "made\n");
        assert.equal(world.git(world.repo, "status", "--porcelain", "--ignored"), "");

        const agent = await thread.agentPid();
        assert.equal(await thread.ask("@@seen marmalade"), "SEEN");
        assert.equal(await thread.ask("@@seen porridge"), "UNSEEN");
        assert.equal(await thread.agentPid(), agent);
        await thread.stop();
      },
    },
    {
      name: "Reasoning, commands and file changes are stored",
      async run(stage) {
        const file = join(stage.world.repo, "note.txt");
        const script = `@@think Pondering. @@say Looking. @@shell expr 6 '*' 7 @@write ${file} hello @@say Done.`;
        const thread = await stage.turn(script);
        assert.equal((await thread.wait()).reply, "Done.");

        const items = await thread.items();
        assert.deepEqual(items.map((item) => item.type), [
          "user_message", "reasoning", "assistant_message", "command_execution", "file_change", "assistant_message",
          "checkpoint",
        ]);
        assert.deepEqual(new Set(items.map((item) => item.status)), new Set(["completed"]));
        assert.match(items[1].text, /^Pondering\.$/m);
        assert.match(items[3].input, /expr 6/);
        assert.match(items[3].text, /\b42\b/);
        assert.match(items[4].input, /note\.txt/);
        assert.equal(readFileSync(file, "utf8"), "hello\n");
      },
    },
    {
      name: "A file that it writes unasked has a diff",
      needs: "write-diffs",
      async run(stage) {
        const thread = await stage.completed(`@@write ${stage.world.repo}/poem.txt roses @@say Done.`);
        assert.match((await thread.items()).find(({ type }) => type === "file_change").text, /^\+roses$/m);
      },
    },
    {
      name: "Queued messages run in order, each as its own turn",
      async run(stage) {
        const { thread, hold, runs } = await held(stage, "queue", "@@say first");
        for (const word of ["second", "third", "fourth"]) {
          assert.equal((await thread.send(`@@say ${word}`)).delivery, "queued");
        }
        hold.open();
        await thread.wait();
        assert.deepEqual((await thread.said("assistant")).slice(-4), ["first", "second", "third", "fourth"]);
        assert.deepEqual((await thread.statuses()).slice(runs - 1), Array(4).fill("completed"));
      },
    },
    {
      name: "A steer joins the running turn",
      async run(stage) {
        const joins = stage.has("steer");
        const { thread, hold, runs } = await held(stage, "steer", "@@say unsteered");
        const { delivery } = await thread.send("Change of plan.\n@@say steered\n", "--steer");
        assert.equal(delivery, joins ? "steered" : "queued");
        hold.open();
        assert.equal((await thread.wait()).reply, "steered");
        assert.deepEqual((await thread.statuses()).slice(runs - 1), Array(joins ? 1 : 2).fill("completed"));
        return joins ? "yes" : "as the next turn";
      },
    },
    {
      name: "A steer that comes too late for the turn is still answered, once",
      async run(stage) {
        const thread = await stage.turn("@@say Last words. @@sleep 1");
        await thread.untilSaid("Last words.");
        await thread.send("@@say Late.", "--steer");
        assert.equal((await thread.wait()).reply, "Late.");
        assert.equal((await thread.said("assistant")).filter((text) => text === "Late.").length, 1);
      },
    },
    {
      name: "A restart ends the turn, and goes on in the same run",
      async run(stage) {
        const { thread, runs } = await held(stage, "restart", "@@say Never. \nRemember quince.");
        assert.equal((await thread.send("@@seen quince", "--restart")).delivery, "restarted");
        assert.equal((await thread.wait()).reply, "SEEN");
        assert.deepEqual((await thread.statuses()).slice(runs - 1), ["completed"]);
        assert.ok(!(await thread.said("assistant")).includes("Never."));
      },
    },
    {
      name: "An attached file is named to it",
      async run(stage) {
        const { thread, id } = await sendAttached(stage, "notes.txt", "Buy figs.");
        assert.equal(await thread.ask(`@@seen ${id}/notes.txt`), "SEEN");
        const [file] = stage.world.exec("find", stage.world.base, "-path", `*${id}/notes.txt`).split("\n");
        assert.match(await thread.ask(`@@shell cat ${file} @@echo`), /Buy figs\./);
      },
    },
    {
      name: "An attached image reaches the model",
      needs: "images",
      async run(stage) {
        await sendAttached(stage, "pixel.png", Buffer.from(onePixel, "base64"));
        if (!stage.agent.cli) {
          return assert.equal(JSON.parse((await (await stage.turn("@@info")).wait()).reply).images, 1);
        }
        // An agent may encode it anew, but every PNG starts so.
        return assert.match(await stage.lastRequest(), /iVBORw0KGgo/);
      },
    },
  ],
};
