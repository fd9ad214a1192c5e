// Writing to an agent: voice, completion, where a new thread works, and what becomes of a message that has to wait.

import assert from "node:assert/strict";
import { addProject, desktop, inspect, phone, serve, threadPath, uiSuite } from "./app/browser.mjs";
import { installSpeech } from "./app/speech.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { inMode } from "./harness/tasks.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";

const listens = (ui) => ui.page.evaluate("Boolean(speech.listener)");
const options = (ui) => ui.page.getByRole("listbox").getByRole("option").allInnerTexts();

async function hear(ui, ...words) {
  await until("it listens", () => listens(ui));
  await ui.page.evaluate((args) => void globalThis.speech.hear(...args), words);
}

/** Starts the thread that New thread describes, and gives it once it has answered. */
async function start(ui, script) {
  await ui.send(script, "Start");
  await ui.page.waitForURL(/\/thread\//);
  const thread = new Thread(ui.world, ui.path.split("/")[3]);
  return Object.assign(thread, await thread.wait());
}

uiSuite("writing", (it) => {
  it("dictation fills the composer, sends nothing, and says where the sound goes", async (ui, world) => {
    await ui.context.addInitScript(installSpeech);
    const thread = await idleThread(world);
    await ui.open(threadPath(thread));
    await ui.message.fill("Please");
    await ui.press("Voice");
    await ui.sees("may send the sound to its maker");
    assert.equal(await listens(ui), false);
    await ui.press("Dictate");
    await hear(ui, "fix th", false);
    await ui.sees("fix th", ui.role("group", "Voice"));
    await hear(ui, "fix the login");
    await hear(ui, "and test it");
    await inspect(ui, "voice", ["light"]);
    await ui.press("Stop dictating");
    await ui.press("Dictate");
    await until("it listens", () => listens(ui));
    await ui.page.evaluate("speech.fail('not-allowed')");
    await ui.sees("refuses the microphone");
    assert.equal(await ui.message.inputValue(), "Please fix the login and test it");
    assert.deepEqual(await thread.said("user"), ["@@say Ready."]);

    await ui.press("Dictate");
    await until("it listens", () => listens(ui));
    await ui.go("/app/inbox");
    await untilEqual(() => listens(ui), false);
  });

  it("hands-free sends, reads the reply, listens again, and never approves", async (ui, world) => {
    await ui.context.addInitScript(installSpeech);
    const thread = await Thread.start(world, "@@say Old.", inMode("approval-required"));
    await thread.wait();
    await ui.open(threadPath(thread));
    await ui.seesReply("Old.");
    await ui.press("Voice");
    await ui.role("checkbox", /^Hands-free/).check();
    await hear(ui, "@@say It is **done**. See [the log](https://a.invalid).\\n```\\nrm x\\n```");
    await untilEqual(() => ui.page.evaluate("speech.said"), ["It is done.", "See the log.", "Code."]);
    await ui.role("button", "Continue").waitFor();
    await ui.sees("Listens when the agent is done");
    await untilEqual(() => listens(ui), false);
    await ui.page.evaluate("speech.finishSpeaking()");

    await hear(ui, "@@shell touch unasked");
    await untilEqual(() => ui.page.evaluate("speech.said.at(-1)"), "It needs your approval, on the screen.");
    await ui.page.evaluate("speech.finishSpeaking()");
    await ui.sees("Answer on the screen");
    await ui.role("button", "Approve").waitFor();
    await ui.steady();
    assert.equal(await listens(ui), false);
    await thread.request();
    await ui.page.reload();
    assert.equal(await ui.role("checkbox", /^Hands-free/).isChecked(), false);
    await thread.stop();
  });

  it("@ finds accents, and Enter takes neither a stale file nor a far match", async (ui, world) => {
    ["résumé.md", "big_orb.txt"].forEach((name) => world.write(`repo/${name}`, ""));
    const thread = await idleThread(world);
    await ui.open(threadPath(thread));
    await ui.message.pressSequentially("@resume");
    await untilEqual(() => options(ui), ["résumé.md"]);
    await ui.message.press("Enter");
    assert.equal(await ui.message.inputValue(), "@résumé.md ");

    await ui.message.fill("Ask @bob");
    await untilEqual(() => options(ui), ["big_orb.txt"]);
    await ui.message.press("Enter");
    await untilEqual(() => ui.message.inputValue(), "");
    await ui.message.fill("Ask @");
    await until("files are listed", async () => (await options(ui)).length > 1);
    await ui.message.evaluate(async (field) => {
      field.value += "nobody";
      field.dispatchEvent(new Event("input"));
      await Promise.resolve();
      field.dispatchEvent(new globalThis.KeyboardEvent("keydown", { key: "Enter" }));
    });
    await untilEqual(async () => (await thread.said("user")).slice(1), ["Ask @bob", "Ask @nobody"]);
  });

  it("commands complete in a new thread and in a reply, and a thread in a terminal says so", async (ui, world) => {
    world.write(".claude/commands/greet.md", "---\ndescription: Greets\nargument-hint: <who>\n---\n@@say Hail.");
    await ui.open("/app/new");
    await ui.choose("Runtime mode", "Ask first");
    await ui.message.pressSequentially("/gree");
    await ui.role("option", "/greet <who> Greets").waitFor();
    await ui.message.press("Enter");
    assert.equal(await ui.message.inputValue(), "/greet ");
    const thread = await start(ui, "/greet Ada");
    assert.equal(thread.reply, "Hail.");

    await ui.message.pressSequentially("/greet");
    await ui.role("option", /^\/greet/).waitFor();
    await ui.shoot("commands");
    await ui.message.press("Enter");
    await untilEqual(() => thread.said("user"), ["/greet Ada", "/greet"]);
    await thread.wait();

    const terminal = onTerminal(world, ["thread", "attach", thread.id]);
    await ui.sees("This thread is open in a terminal.");
    await thread.stop();
    await ui.page.getByText("This thread is open in a terminal.").waitFor({ state: "detached" });
    await terminal.child.done;
  });

  it("Enter during an upload sends the message with its file", async (ui, world) => {
    const thread = await idleThread(world);
    await ui.open(threadPath(thread));
    await ui.page.evaluate(() => {
      const { prototype } = globalThis.FileReader;
      const { readAsDataURL } = prototype;
      prototype.readAsDataURL = function (file) {
        globalThis.finishUpload = () => readAsDataURL.call(this, file);
      };
    });
    await ui.page.locator("input[type=file]").setInputFiles(world.write("late.txt", "late"));
    await ui.message.fill("@@say With it.");
    await ui.message.press("Enter");
    await ui.sees("Sends after the upload");
    await ui.page.evaluate("finishUpload()");
    await ui.sees("late.txt", ui.role("region", "Conversation"));
  });

  it("a queued message is held while it is edited, and Esc, Back and a refusal drop nothing", async (ui, world) => {
    const hold = gate(world, "edit");
    const thread = await Thread.start(world, `${hold.directive} @@say First.`);
    await hold.reached();
    await ui.go("/app/inbox");
    await ui.go(threadPath(thread));
    await ui.choose("Runtime mode", "Ask first");
    await ui.sees("This turn stays in Full access");
    for (const text of ["@@say Unedited.", "@@say Last."]) {
      await thread.send(text);
    }
    await ui.sees("2 queued");
    await ui.press("Edit", ui.role("region", "Queue").getByRole("listitem").first());
    await ui.sees("2 queued, on hold");
    await ui.role("textbox", "Text").fill("@@say Edited.");
    hold.open();
    await ui.seesReply("First.");
    await ui.page.keyboard.press("Escape");
    await ui.page.goBack();
    assert.equal(await ui.role("textbox", "Text").inputValue(), "@@say Edited.");
    await ui.press("Save");
    await untilEqual(() => ui.replies.allInnerTexts(), ["First.", "Edited.", "Last."]);
    assert.equal(ui.path, threadPath(thread));
    assert.equal(await ui.page.getByText("This turn stays").count(), 0);

    await ui.menu("Thread actions", "Rename…");
    await ui.role("textbox", "Title").fill("x".repeat(5000));
    await ui.press("Rename");
    await ui.dialog.getByRole("alert").waitFor();
    assert.equal((await ui.role("textbox", "Title").inputValue()).length, 5000);
    await ui.press("Cancel");
  });

  it("with the daemon away, only what is still on the screen runs, and once", async (ui, world) => {
    const [thread, other] = [await idleThread(world), await idleThread(world)];
    await ui.open("/app/automations");
    await ui.role("button", "New schedule").waitFor();
    await ui.go(threadPath(thread));
    await ui.seesReply("Ready.");
    await world.killDaemon();
    await ui.sees("Reconnecting");
    await ui.send("@@say Wrong.");
    await ui.sees("Waiting to send");
    await ui.send("@@say Right.");
    await ui.go(threadPath(other));
    await untilEqual(() => ui.message.inputValue(), "");
    await ui.send("@@say Withdrawn.");
    await ui.press("Withdraw");
    await ui.go("/app/automations");
    await ui.press("New schedule");
    await ui.role("textbox", "Prompt").fill("Never");
    await ui.press("Create");
    await ui.press("Cancel");
    await ui.go(threadPath(thread));
    await ui.sees("Waiting to send");
    await ui.message.press("Enter");

    await serve(world);
    await ui.page.evaluate("dispatchEvent(new Event('online'))");
    await ui.seesReply("Right.");
    await thread.wait();
    assert.deepEqual(await thread.said("user"), ["@@say Ready.", "@@say Right."]);
    assert.deepEqual(await other.said("user"), ["@@say Ready."]);
    assert.deepEqual((await world.call("list_scheduled_tasks")).tasks, []);
  });

  it("a worktree is fetched, opens a branch or a pull request, or is one that exists", async (ui, world) => {
    const origin = world.path("origin");
    world.git(world.home, "clone", "--quiet", world.repo, origin);
    world.git(world.repo, "remote", "add", "origin", origin);
    const latest = world.commit(origin, "new.txt");
    world.git(origin, "switch", "--quiet", "--detach");
    const proposed = world.commit(origin, "theirs.txt");
    world.git(origin, "update-ref", "refs/pull/7/head", proposed);
    world.git(origin, "switch", "--quiet", "main");
    const head = world.git(world.repo, "rev-parse", "HEAD");
    const many = Array.from({ length: 230 }, (_, number) => `${head} refs/heads/topic-${1000 + number}\n`);
    world.write("repo/.git/packed-refs", many.join(""));
    const choose = async (checkout) => {
      await ui.go("/app/new");
      await ui.role("combobox", "Provider").selectOption("scripted");
      await ui.choose("Checkout", checkout);
    };

    await choose("New worktree");
    await ui.sees("Default branch, fetched");
    const fresh = await start(ui, "@@say Fresh.");
    assertHas(fresh.workspace, { baseCommit: latest, fetched: true });

    await choose("Pull request");
    await ui.send("@@say Which?", "Start");
    await ui.sees("Choose the pull request.");
    await ui.role("spinbutton", "Pull request number").fill("7");
    assertHas((await start(ui, "@@say Theirs.")).workspace, { branch: "pr/7", baseCommit: proposed });

    await choose("Existing branch");
    const listed = await ui.role("combobox", "Branch").innerText();
    const unlisted = many.map((line) => line.trim().split("/").at(-1)).find((name) => !listed.includes(name));
    await ui.choose("Branch", "Find another…");
    await ui.role("textbox", "Part of its name").fill(unlisted);
    await ui.press(unlisted);
    assertHas((await start(ui, "@@say Opened.")).workspace, { branch: unlisted, opensBranch: true });

    world.exec("rm", world.path("repo/.git/packed-refs"));
    await choose("Existing worktree");
    await ui.choose("Worktree", fresh.workspace.branch);
    assert.equal((await start(ui, "@@shell pwd @@echo")).reply.trim(), fresh.workspace.path);
  });

  it("a thread gets another project, whose files it commits and whose own thread shows nowhere", async (ui, world) => {
    await addProject(world, world.repository("zoo"));
    await ui.go("/app/new");
    await ui.role("combobox", "Provider").selectOption("scripted");
    await ui.choose("Checkout", "New worktree");
    await ui.choose("Another project", "zoo");
    await ui.role("button", "With zoo. Leave it out").waitFor();
    await inspect(ui, "with-projects", ["light"]);
    const thread = await start(ui, "@@write ../zoo/b.txt second");
    await ui.sees("zoo ../zoo", ui.role("region", "About"));
    await ui.open(`${threadPath(thread)}/changes`);
    await ui.sees("second", ui.page.locator(".file", { hasText: "../zoo/b.txt" }));
    assert.equal(await ui.page.locator(".side-row.is-heading:has-text('zoo') ~ .is-thread").count(), 0);
    await ui.sees("1 uncommitted");
    await ui.press("Commit…");
    await ui.sees("../zoo/b.txt", ui.dialog);
    await ui.press("Commit");
    await ui.sees("All committed");
  });

  it("with the keyboard up, the title, the conversation, the buttons and the matches all show", async (ui, world) => {
    const thread = await Thread.start(world, "Make the checkout page faster @@sleep 600");
    for (const text of ["One", "Two", "Three"]) {
      await thread.send(text);
    }
    await ui.page.setViewportSize(phone);
    await ui.open("/app/inbox");
    await ui.go(threadPath(thread));
    await ui.press("Open the sidebar");
    await ui.page.goBack();
    await ui.role("navigation", "Sidebar").waitFor({ state: "detached" });
    assert.equal(ui.path, threadPath(thread));
    assert.ok((await ui.page.getByRole("heading", { level: 1 }).boundingBox()).width >= 150);
    await inspect(ui, "phone-queue", ["light"]);

    const height = 400;
    const assertShows = async (control) => {
      const box = await control.boundingBox();
      assert.ok(box.y >= 0 && box.y + box.height <= height && box.x + box.width <= phone.width, JSON.stringify(box));
    };
    await ui.page.setViewportSize({ ...phone, height });
    await ui.page.locator("html[data-height=short]").waitFor();
    for (const path of [threadPath(thread), "/app/new"]) {
      await ui.go(path);
      await ui.role("button", path === "/app/new" ? "Start" : "Stop").waitFor();
      await ui.message.fill("1\n2\n3\n4\n5\n6 @");
      await assertShows(ui.page.getByRole("listbox").getByRole("option").first());
      await ui.shoot(`keyboard-up-${path.length}`);
      await assertShows(ui.role("button", path === "/app/new" ? "Start" : "Stop"));
      assert.ok(path === "/app/new" || (await ui.role("region", "Conversation").boundingBox()).height >= 80);
    }
    await ui.page.setViewportSize(desktop);
    await thread.stop();
  });
}, { prepare: (world) => world.useModel("claude") });
