// Starting, following and reviewing a thread in the app.

import assert from "node:assert/strict";
import { addProject, atBothWidths, uiScenario } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";
import { WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const recordOf = async (world, threadId) => (await world.call("thread_snapshot", { threadId })).projection.thread;

atBothWidths("the first run leads to a first thread", async (ui, world) => {
  world.git(world.repo, "switch", "--create", "topic");
  world.commit(world.repo, "only-on-topic.txt");
  world.git(world.repo, "switch", "main");
  await ui.signIn("/");
  await ui.role("textbox", "Folder").fill(world.path("nowhere"));
  await ui.press("Add and continue");
  await ui.sees(/nowhere/, ui.page.getByRole("alert"));
  await ui.role("textbox", "Folder").fill(world.repo);
  await ui.press("Add and continue");

  await ui.role("combobox", "Provider").selectOption("scripted");
  await ui.role("combobox", "Model").selectOption("scripted-large");
  await ui.choose(/effort/i, "High");
  await ui.choose("Checkout", "New worktree");
  await ui.choose("Base branch", "topic");
  await ui.page.locator("input[type=file]").setInputFiles(world.write("notes.txt", "Some notes"));
  await ui.role("button", "Remove notes.txt").waitFor();
  await ui.message.pressSequentially("See @read");
  await ui.role("option", "README.md").click();
  assert.equal(await ui.message.inputValue(), "See @README.md ");
  const prompt = "See @README.md @@info @@shell ls @@echo";
  await ui.message.fill(prompt);

  await ui.page.reload();
  assert.equal(await ui.message.inputValue(), prompt);
  await ui.role("combobox", "Base branch").waitFor();
  await ui.choose("Runtime mode", "Full access, no sandbox");
  await ui.press("Start");
  await ui.seesReply(/"effort": ?"high".*"model": ?"scripted-large"/);
  await ui.seesReply("only-on-topic.txt");
  await ui.sees("notes.txt", ui.role("region", "Conversation"));
  await ui.press(/^Command ls/);
  await ui.sees("only-on-topic.txt", ui.page.locator(".fold-body"));
  await ui.open("/app/new");
  assert.equal(await ui.message.inputValue(), "");
});

atBothWidths("a queue is edited, a turn is steered and stopped, and a failure is retried", async (ui, world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await ui.signIn(`/app/thread/${thread.id}`);
  const queued = ui.role("region", "Queue").getByRole("listitem");
  for (const word of ["one", "two", "three"]) {
    await ui.send(`@@say ${word}`, "Queue");
    await ui.sees(word, queued);
    await untilEqual(() => ui.message.inputValue(), "");
  }
  await ui.press("Remove", queued.nth(1));
  await ui.press("Edit", queued.first());
  await ui.role("textbox", "Text").fill("@@say uno");
  await ui.press("Save");
  await untilEqual(() => queued.allInnerTexts(), ["@@say uno", "@@say three"]);
  await ui.menu("More", "Move up", queued.last());
  await untilEqual(() => queued.allInnerTexts(), ["@@say three", "@@say uno"]);

  await ui.press("Stop");
  await ui.press("Resume queue");
  await untilEqual(() => ui.replies.allInnerTexts(), ["three", "uno"]);
  await ui.press("Continue");
  await until("it has continued", async () => (await thread.said("user")).at(-1) === "Continue.");
  await thread.wait();

  await ui.send("@@error 503");
  await ui.sees("503", ui.page.getByRole("alert"));
  await ui.press("Retry");
  await untilEqual(async () => (await thread.said("user")).slice(-2), ["@@error 503", "@@error 503"]);
  await thread.wait(1);

  await ui.role("button", "Plan").click();
  await ui.choose("Runtime mode", "Auto");
  await until("the modes are stored", async () => {
    const { interactionMode, runtimeMode } = await recordOf(world, thread.id);
    return interactionMode === "plan" && runtimeMode === "auto";
  });
});

atBothWidths("changes are reverted, brought back, committed and pushed", async (ui, world) => {
  const remote = world.folder("remote.git");
  world.git(remote, "init", "--bare");
  world.git(world.repo, "remote", "add", "origin", remote);
  const thread = await idleThread(world, "@@write a.txt first");
  await thread.ask("@@write b.txt second @@shell git mv README.md 'lés me.md'");
  await ui.signIn(`/app/thread/${thread.id}/changes`);
  const files = () => ui.page.locator(".file .path").allInnerTexts();
  await untilEqual(files, ["a.txt", "b.txt", "lés me.md"]);
  await ui.sees("Renamed from README.md");
  await ui.role("combobox", "Turn").selectOption("2");
  await untilEqual(files, ["b.txt", "lés me.md"]);
  await ui.sees("second", ui.page.locator(".diff .added"));

  await ui.press("Revert…");
  await ui.press("Revert");
  await untilEqual(files, ["a.txt"]);
  assert.deepEqual([world.read("repo/a.txt"), world.read("repo/b.txt")], ["first\n", ""]);
  await ui.press("Undo revert…");
  await ui.press("Undo");
  await untilEqual(files, ["a.txt", "b.txt", "lés me.md"]);
  assert.equal(world.read("repo/b.txt"), "second\n");

  await ui.press("Commit…");
  await ui.role("textbox", "Commit message").fill("Add two files");
  await ui.press("Commit");
  await ui.sees("All committed");
  await ui.press("Push");
  await ui.sees("Pushed to origin/main");
  assert.equal(world.git(remote, "log", "--format=%s", "-1", "main"), "Add two files");
});

uiScenario("the changes follow the files, and a commit or revert takes only what was shown", async (ui, world) => {
  const work = "@@shell seq 900000 > big.txt; seq 800000 > large.txt; truncate -s 11M data @@write a.txt first";
  const thread = await WorkingThread.start(world, work);
  await ui.signIn(`/app/thread/${thread.id}/changes`);
  const files = () => ui.page.locator(".file .path").allInnerTexts();
  await untilEqual(files, ["a.txt", "big.txt", "large.txt"]);
  await ui.sees("a repository of its own: data.");
  await ui.role("button", /^large\.txt/).click();
  await ui.role("button", /799,?000 lines left/).waitFor();

  await ui.press("Commit…");
  writeFiles(thread.folder, { "a.txt": "Mine.\n", "by-hand.txt": "Mine.\n" });
  await ui.press("Commit");
  await ui.sees("has moved since it was reviewed");
  await ui.press("Cancel");
  await untilEqual(files, ["a.txt", "big.txt", "by-hand.txt", "large.txt"]);

  await ui.press("Revert…");
  await ui.sees("later edits conflict with the revert, in a.txt");
  await ui.role("checkbox", /^Force/).check();
  await ui.sees("by-hand.txt", ui.role("dialog"));
  await ui.press("Revert");
  await ui.sees("The thread has changed no file.");
});

uiScenario("older history loads on scroll, and the reader keeps their place", async (ui, world) => {
  const steps = Array.from({ length: 160 }, (_, number) => `@@think Hm. @@say Step ${number}.`);
  const thread = await idleThread(world, steps.join(" "));
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.seesReply("Step 159.");
  assert.ok((await ui.replies.count()) <= 100);
  const oldest = ui.replies.filter({ hasText: await ui.replies.first().innerText() });
  await ui.role("region", "Conversation").evaluate((element) => element.scrollTo(0, 0));
  await ui.seesReply("Step 0.");
  assert.equal(await ui.replies.count(), 160);
  const { y } = await oldest.boundingBox();
  assert.ok(y > 0 && y < 300, `What was being read moved to ${y}.`);
  await ui.press("Latest");
  await until("the end shows", async () => (await ui.replies.last().boundingBox()).y < 900);
});

uiScenario("the link of `thread start --draft` starts the thread that its flags describe", async (ui, world) => {
  world.git(world.repo, "branch", "topic");
  const flags = ["--title", "Drafted", "--option", "effort=low", "--worktree", "topic", "--branch", "drafted"];
  const { link } = await world.json(["thread", "start", ".", "@@info", "--draft", ...scripted, ...flags]);
  await ui.signIn();
  await ui.page.goto(link);
  await ui.press("Add", ui.dialog);
  await untilEqual(() => ui.role("combobox", "Base branch").inputValue(), "topic");
  await ui.press("Start");
  await ui.seesReply(/"effort": ?"low"/);
  const { title, branch, runtimeMode } = await recordOf(world, ui.path.split("/").at(-1));
  assert.deepEqual([title, branch, runtimeMode], ["Drafted", "drafted", "full-access"]);
});

uiScenario("`t3 open` gives a link that pairs the browser and shows the thread", async (ui, world) => {
  const thread = await idleThread(world);
  const { link } = (await world.call("thread_tree", { threadId: thread.id })).thread;
  const { pairUrl } = await world.json(["open", link.match(/\((t3-thread:.*)\)$/)[1], "--no-browser"]);
  await ui.page.goto(pairUrl);
  await ui.seesReply("Ready.");
  assert.equal(ui.page.url(), `${ui.origin}/app/thread/${thread.id}`);
});

uiScenario("a draft link fills the composer, and thread links open their thread", async (ui, world) => {
  const thread = await idleThread(world);
  const project = await addProject(world, world.repository("zoo"));
  const prompt = "Fix a & b\n#2 = 100%";
  const fields = { project: project.id, prompt, provider: "scripted", model: "scripted-large", runtimeMode: "auto" };
  await ui.signIn(`/app/new#${new URLSearchParams({ ...fields, plan: 1, worktree: 1 })}`);
  await untilEqual(() => ui.message.inputValue(), prompt);
  const names = ["Project", "Provider", "Model", "Runtime mode", "Checkout"];
  const values = await Promise.all(names.map((name) => ui.role("combobox", name).inputValue()));
  assert.deepEqual(values, [project.id, "scripted", "scripted-large", "auto", "worktree"]);
  assert.equal(await ui.role("button", "Plan").getAttribute("aria-pressed"), "true");
  assert.equal((await world.json(["thread", "list", "--all"])).length, 1);

  const { link } = (await world.call("thread_tree", { threadId: thread.id })).thread;
  const other = await idleThread(world, `@@say See ${link.replace(/^\[.*\]/, "[that thread]")}`);
  await ui.open(`/app/thread/${other.id}`);
  await ui.role("link", "that thread", ui.replies).click();
  await ui.seesReply("Ready.");
  assert.equal(ui.path, `/app/thread/${thread.id}`);
  await ui.open(`/app/open?link=t3-thread://v2/elsewhere/${thread.id}`);
  await ui.sees("Linked environments are off");
  await ui.page.goto(`${ui.origin}/app/thread/no-such-thread`);
  await ui.sees("This thread cannot be shown");
});
