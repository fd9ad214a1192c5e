// Reviewing and landing from the app: in Changes and in Needs you.

import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspectBothWidths, uiScenario } from "./app/browser.mjs";
import { GitHub } from "./harness/github.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

async function finished(world, title, script, ...flags) {
  const thread = await Thread.start(world, script, [...scripted, "--new-worktree", "--title", title, ...flags]);
  await thread.wait();
  return Object.assign(thread, { folder: (await thread.read()).thread.worktreePath });
}

const landingSays = (ui, pattern) => ui.role("status", "Landing").filter({ hasText: pattern }).waitFor();
const filesOf = (world, repository, branch) => world.git(repository, "ls-tree", "--name-only", branch).split("\n");

uiScenario("a change lands as it was shown, through the queue, and is undone", async (ui, world) => {
  const remote = world.folder("remote.git");
  world.git(remote, "init", "--bare");
  world.git(world.repo, "remote", "add", "origin", remote);
  world.git(world.repo, "push", "--set-upstream", "origin", "main");
  const first = await finished(world, "Add a greeting", "@@write a.txt hello", "--verify", "true");
  const second = await finished(world, "Add a farewell", "@@write b.txt bye @@say Done.", "--verify", "true");
  const check = gate(world);

  await ui.signIn(`/app/thread/${first.id}/changes`);
  await ui.press("Land…");
  await ui.sees("a.txt", ui.dialog);
  writeFileSync(join(first.folder, "unseen.txt"), "Mine.\n");
  await ui.press("Land");
  await ui.sees("has moved since it was reviewed", ui.dialog);
  await ui.press("Cancel");
  await ui.sees("unseen.txt");
  await ui.press("Land…");
  await ui.role("textbox", "Commit message").fill("Greet");
  await ui.role("checkbox", "Push the target").check();
  await ui.press("Target and check");
  await ui.role("textbox", "Check").fill(check.command);
  await inspectBothWidths(ui, "land");
  await ui.press("Land and push");
  await landingSays(ui, "Checking on top of main");
  await ui.role("link", /^Landing Add a greeting/, await ui.sidebar()).waitFor();
  assert.ok(await ui.role("button", "Land…").isDisabled());
  await inspectBothWidths(ui, "landing");

  await ui.role("link", /^Needs you/).click();
  const card = ui.role("article", "Add a farewell");
  await ui.sees(/^1 file \+1 −0Check passed<\$0.01$/, card);
  await inspectBothWidths(ui, "inbox-finished");
  await ui.press("Land…", card);
  await ui.press("Land and push");
  await ui.sees("Nothing needs you");
  await ui.role("link", /Add a farewell/, await ui.sidebar()).click();
  await landingSays(ui, "Queued for main, behind 1 change");
  await ui.press("Cancel landing");
  await landingSays(ui, "The landing was cancelled");

  check.open();
  await ui.role("link", /^Landed Add a greeting/, await ui.sidebar()).click();
  await ui.sees("Worktree, removed");
  await ui.shoot("landed-chat");
  await ui.role("link", "Changes").click();
  await landingSays(ui, `Landed on main as ${world.git(remote, "rev-parse", "main").slice(0, 7)}, and pushed`);
  assert.deepEqual(filesOf(world, remote, "main"), ["README.md", "a.txt", "unseen.txt"]);
  assert.equal(world.git(remote, "log", "-1", "--format=%s", "main"), "Greet");
  await ui.sees("Its worktree is removed");
  await ui.sees("hello", ui.page.locator(".diff"));
  assert.equal(await ui.role("button", /^(Land|Commit)…/).count(), 0);
  await inspectBothWidths(ui, "landed");

  await ui.press("Undo…");
  await ui.press("Undo");
  await landingSays(ui, "The landing is undone on main");
  assert.deepEqual(filesOf(world, remote, "main"), ["README.md"]);
  assert.ok(existsSync(second.folder));
});

uiScenario("Needs you has what is held, and an agent's request to land", async (ui, world) => {
  const held = await finished(world, "Add notes", "@@write notes.txt theirs");
  const asked = await finished(world, "Add a licence", "@@write LICENCE free");
  world.git(world.repo, "switch", "--create", "release");
  const inTheWay = world.write("repo/notes.txt", "Mine.\n");
  await ui.signIn();
  await ui.role("article", "Add notes").waitFor();
  await world.t3(["land", held.id, "--into", "release"], { exit: 1 });
  await Thread.start(world, mcp("thread_land", { threadIds: [asked.id] }));

  const card = ui.role("article", "Add notes");
  await ui.sees(/^Not landed/, card);
  await ui.sees(/notes\.txt/, card);
  const request = ui.role("article", "Add a licence");
  await ui.sees(/^Asks to land/, request);
  await ui.sees("Land this thread's change on main: 1 file, +1 -0.", request);
  assert.deepEqual(await request.getByRole("button").allInnerTexts(), ["Approve", "Deny…"]);
  await inspectBothWidths(ui, "inbox-held");
  await ui.press("Approve", request);
  await untilEqual(() => filesOf(world, world.repo, "main"), ["LICENCE", "README.md"]);

  // It goes where it was to go, and not to the branch that it started from.
  rmSync(inTheWay);
  await ui.press("Land again…", card);
  await ui.role("checkbox", "Keep the worktree").check();
  await ui.choose("Lands as", "A merge commit");
  await ui.press("Land");
  await ui.role("link", /^Landed Add notes/, await ui.sidebar()).click();
  assert.deepEqual(filesOf(world, world.repo, "release"), ["README.md", "notes.txt"]);
  assert.equal(world.git(world.repo, "rev-list", "--merges", "--count", "release"), "1");
  await ui.role("button", "Undo…").waitFor();
  assert.ok(existsSync(held.folder));
});

uiScenario("conflicts, a review's findings and comments show with the change", async (ui, world) => {
  const thread = await finished(world, "Reword the readme", "@@write README.md one\\ntwo @@on Why @@say Heard.");
  const other = await finished(world, "Shorten the readme", "@@write README.md short");
  await ui.signIn();
  await ui.sees("Conflicts with “Shorten the readme”", ui.role("article", "Reword the readme"));
  await ui.role("link", /Shorten the readme Conflicts/, await ui.sidebar()).waitFor();
  await ui.role("link", "Review changes", ui.role("article", "Reword the readme")).click();
  await ui.sees(/^It conflicts with Shorten the readme/);

  const findings = [{ path: "README.md", line: 2, severity: "blocking", text: "<b>Two</b> is wrong." }];
  await ui.press("Review…");
  const json = JSON.stringify({ summary: "Hm.", findings });
  await ui.role("textbox", "Focus").fill(mcp("t3_submit_output", { json }));
  await ui.press("Start the review");
  await ui.sees("Reviewed: 1 finding", ui.role("region", "Review"));
  await ui.sees("<b>Two</b> is wrong.", ui.page.locator(".diff .added:has-text('two') + .remarks"));

  const comment = async (line, field, text) => {
    await ui.press(`Comment on ${line}`);
    await ui.role("textbox", `Comment on README.md:${field}`).fill(text);
  };
  await comment("line 1", "1", "Why one?");
  // What is typed outlasts a fold.
  await ui.press(/^README\.md/);
  await ui.press(/^README\.md/);
  await ui.press("Add comment");
  await ui.sees("1 comment not sent yet");
  await comment("old line 1", "1 old", "Keep this.");
  await ui.page.keyboard.press("Control+Enter");
  await ui.sees("2 comments not sent yet");
  await comment("line 2", "2", "Never mind.");
  await inspectBothWidths(ui, "comments");
  await ui.press("Add comment");
  await ui.press("Remove the comment", ui.page.locator("div.remark", { hasText: "Never mind." }));
  await ui.page.getByText("Never mind.").waitFor({ state: "detached" });
  await ui.press("Send to the agent…");
  await ui.shoot("comments-send");
  await ui.press("Send");
  await thread.untilSaid("Heard.");
  const [, sent, ...more] = await thread.said("user");
  assert.match(sent, /README\.md:1\n[^]*> 1 \| one\n[^]*Why one\?[^]*> 1 \| README\.md\n[^]*Keep this\.$/);
  assert.deepEqual([more, await other.statuses()], [[], ["completed"]]);
  await ui.page.getByText("not sent yet").waitFor({ state: "detached" });
});

uiScenario("a pull request is opened for the change that was shown, and a landing goes by it", async (ui, world) => {
  const thread = await finished(world, "Add a cart", "@@write cart.txt empty");
  await ui.signIn(`/app/thread/${thread.id}/changes`);
  await ui.press("Open pull request…");
  await ui.role("textbox", "Title").fill("Add the cart");
  await ui.role("checkbox", "Draft").check();
  await ui.press("Push and open");
  await ui.role("link", "Draft pull request #1").waitFor();
  const [pull] = world.github.pulls;
  assertHas(pull.openedWith, { title: "Add the cart", base: "main", draft: true });
  await inspectBothWidths(ui, "pull-request");

  await ui.press("Update pull request…");
  writeFileSync(join(thread.folder, "unseen.txt"), "Mine.\n");
  await ui.press("Commit and push");
  await ui.sees("has moved since it was reviewed", ui.dialog);
  await ui.press("Cancel");
  await ui.sees("unseen.txt");
  await ui.press("Land…");
  await ui.role("checkbox", "By pull request").check();
  await ui.press("Land by pull request");
  await landingSays(ui, "The landing is held");
  await ui.sees("is a draft");
  await ui.press("Land again…");
  assert.ok(await ui.role("checkbox", "By pull request").isChecked());
  assert.deepEqual([world.github.pulls.length, filesOf(world, world.repo, "main")], [1, ["README.md"]]);
}, {
  async prepare(world) {
    world.github = await GitHub.start(world);
    world.github.holdRepository(world);
  },
});
