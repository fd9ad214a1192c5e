// Double clicks, cards that move and stray typing do nothing but what was meant.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { describe } from "node:test";
import { addProject, Ui, uiScenario } from "./app/browser.mjs";
import { newToken } from "./harness/doors.mjs";
import { Hook } from "./harness/hooks.mjs";
import { startMachine, withWorlds } from "./harness/machines.mjs";
import { until } from "./harness/processes.mjs";
import { inMode } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";

/** It has every shortcut, and the spaces that press a button. */
const sentence = "it also fails, and Xcode jacks a deck ";
const onlyReads =
  /^(subscribe|get|list)|[._](list|read|status|links|preview|diff|search|tree|visit|deliveries|history|wait|follow)$/;

/** Does each thing as a hasty person would, and requires that the daemon is asked for just what was meant. */
class Hasty {
  #meant = [];

  static async at(ui, path) {
    const hasty = Object.assign(new Hasty(), { ui, requests: ui.recordRequests() });
    hasty.devtools = await ui.context.newCDPSession(ui.page);
    await (path && ui.signIn(path));
    return hasty;
  }

  #changes() {
    return this.requests.filter(({ payload }) => !payload.dryRun && payload.action !== "visit")
      .map(({ tag, payload }) => payload.type ?? tag.replace(/^\w+\./, ""))
      .filter((name) => !onlyReads.test(name));
  }

  /** All keys are sent at once, so that a busy machine puts no pause between them. */
  type(text) {
    const events = [...text].flatMap((key) => [{ type: "keyDown", key, text: key }, { type: "keyUp", key }]);
    return Promise.all(events.map((event) => this.devtools.send("Input.dispatchKeyEvent", event)));
  }

  /** The second click comes at the worst time: when the first has had its effect, and all is at rest again. */
  async doubleClick(control, ...meant) {
    const { page } = this.ui;
    await this.ui.click(control);
    const [x, y] = await page.evaluate("[lastClick.clientX, lastClick.clientY]");
    this.#meant.push(...meant);
    await until(`${meant} is asked for`, () => this.#changes().length >= this.#meant.length);
    await this.ui.steady();
    await page.mouse.move(x, y);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await this.type(sentence);
    assert.deepEqual(this.#changes(), this.#meant);
  }

  press(name, meant = [], within = undefined) {
    return this.doubleClick(this.ui.role("button", name, within).first(), ...[meant].flat());
  }

  async menu(button, item, meant = [], within = undefined) {
    await this.ui.press(button, within);
    await this.doubleClick(this.ui.role("menuitem", item), ...[meant].flat());
  }

  /** A button that asks first, and the one of its dialog. */
  async confirm(name, action, meant) {
    await this.press(name);
    await this.press(action, meant, this.ui.dialog);
  }

  /** The page's timers fire in order, so this one comes after any shortcut that waits. */
  async finish() {
    await this.ui.page.evaluate("new Promise((resolve) => setTimeout(resolve, 500))");
    assert.deepEqual(this.#changes(), this.#meant);
  }
}

async function asking(world, title, script = `@@shell touch ${title}`, flags = inMode("approval-required")) {
  const thread = await Thread.start(world, script, [...flags, "--title", title]);
  await until(`${title} needs a person`, async () => (await thread.inbox()).length > 0);
  return thread;
}

const ran = (world, ...names) => names.filter((name) => existsSync(world.path("repo", name)));
const titles = (ui) => ui.page.getByRole("article").getByRole("heading").allInnerTexts();

/** Runs in the page. Clicks each Approve in the instant in which it appears or has moved. */
function clickWhatMoves() {
  const { document, MutationObserver } = globalThis;
  const approves = () => [...document.querySelectorAll("button")].filter((each) => each.textContent === "Approve");
  const places = new Map(approves().map((button) => [button, button.getBoundingClientRect().y]));
  globalThis.hastyClicks = 0;
  new MutationObserver(() => {
    for (const button of approves().filter((each) => places.get(each) !== each.getBoundingClientRect().y)) {
      places.set(button, button.getBoundingClientRect().y);
      globalThis.hastyClicks++;
      button.click();
    }
  }).observe(document.body, { childList: true, subtree: true });
}

// They spend most of their time waiting for buttons, so several run at once.
describe("slips", { concurrency: 4 }, () => {
  uiScenario("each control of Needs you settles one entry", async (ui, world) => {
    // Each asks again, so that a like card comes into the place of the one that goes.
    const again = (name) => `@@shell touch ${name} @@shell touch unread`;
    await Promise.all([
      ...["a", "b", "c"].map((name) => asking(world, name, again(name))),
      asking(world, "Questions", "@@ask One? | Yes @@ask Two? | Yes @@ask Three? | Yes"),
      asking(world, "Plan", "@@plan Paint it.", [...scripted, "--plan"]),
      asking(world, "Failure", "@@error 500"),
    ]);
    const hasty = await Hasty.at(ui, "/app/inbox");
    const card = (title) => ui.role("article", title);
    await hasty.press("Approve", "inbox_respond", card("a"));
    await hasty.press("Approve for session", "inbox_respond", card("b"));
    await hasty.press("Deny…", [], card("c"));
    assert.equal(await ui.role("textbox", "Reason").inputValue(), sentence);
    await hasty.press("Deny", "inbox_respond", ui.dialog);
    await ui.role("radio", "Yes").check();
    await hasty.press("Answer", "runtime-request.respond");
    await ui.sees("Two?");
    await hasty.press("Decline", "inbox_respond");
    await hasty.press("Approve and build", "inbox_respond");
    await hasty.press("Retry", "message.dispatch");
    await hasty.press("Mark seen", "inbox_respond", card("Failure"));
    await untilEqual(() => ran(world, "a", "b", "c", "unread"), ["a", "b"]);

    await ui.role("checkbox", "Select a").check();
    await ui.role("checkbox", "Select b").check();
    await hasty.press("Approve 2", ["inbox_respond", "inbox_respond"]);
    await ui.role("checkbox", "Select Plan").check();
    await hasty.press("Mark 1 seen", "inbox_respond");
    await hasty.finish();
    assert.equal(ui.path, "/app/inbox");
  });

  uiScenario("a card that has just come or moved takes no click, and a new one displaces none", async (ui, world) => {
    await asking(world, "Question", "@@ask Which? | This");
    const first = await asking(world, "first");
    const hasty = await Hasty.at(ui, "/app/inbox");
    await ui.role("button", "Approve").waitFor();
    const before = await titles(ui);
    await ui.steady();
    await ui.page.evaluate(clickWhatMoves);
    await asking(world, "second");
    await untilEqual(() => titles(ui), [...before, "second"]);
    assert.equal(await ui.page.evaluate("hastyClicks"), 1);
    await ui.steady();
    await world.t3(["thread", "delete", first.id, "--yes"]);
    await until("the second moves up", () => ui.page.evaluate("hastyClicks > 1"));

    // With no click before it, the first letter is no shortcut either.
    for (const words of ["and again", "jack", "xa xa", "c is fine"]) {
      await ui.steady();
      await hasty.type(words);
      await hasty.finish();
      await ui.page.keyboard.press("Escape");
    }
    assert.deepEqual([ui.path, ran(world, "first", "second")], ["/app/inbox", []]);
  });

  uiScenario("typing after a refusal goes to the dialog, not to the cards behind it", async (ui, world) => {
    const [gone] = [await asking(world, "gone"), await asking(world, "other")];
    const hasty = await Hasty.at(ui, "/app/inbox");
    await ui.role("checkbox", "Select gone").check();
    await ui.press("Deny 1…");
    await gone.stop();
    await hasty.press("Deny", "inbox_respond", ui.dialog);
    await ui.dialog.getByRole("alert").waitFor();
    await ui.role("textbox", "Reason").fill("");
    await hasty.press("Deny", "inbox_respond", ui.dialog);
    await hasty.finish();
    assert.deepEqual(ran(world, "other"), []);
  });

  uiScenario("each control of a thread acts once, and typing after it is the next message", async (ui, world) => {
    await addProject(world);
    await asking(world, "elsewhere");
    const hasty = await Hasty.at(ui, "/app/new");
    const composing = async (text, button, meant) => {
      await ui.message.fill(text);
      await hasty.press(button, meant);
      await until("the typing is in the composer", async () => (await ui.message.inputValue()).endsWith(sentence));
      await ui.message.fill("");
    };
    await ui.role("combobox", "Provider").selectOption("scripted");
    await ui.choose("Runtime mode", "Ask first");
    await ui.message.fill("@@shell touch one @@shell touch two");
    await hasty.press("Start", "launchThread");
    await ui.sees("touch one", ui.role("region", "Needs approval"));
    const path = ui.path;
    await hasty.press("Approve", "inbox_respond");
    for (const text of ["@@say 1", "@@say 2", "@@say 3"]) {
      await composing(text, "Queue", "message.dispatch");
    }
    const queued = ui.role("region", "Queue").getByRole("listitem");
    await hasty.press("Remove", "queued-run.cancel", queued.last());
    await hasty.menu("More", "Steer with it now", "queued-message.promote-to-steer", queued.last());
    await composing("@@say 4", "Steer", "message.dispatch");
    await composing("", "Stop", "thread.stop");
    await hasty.press("Resume queue", "queue.resume");
    await ui.role("region", "Queue").waitFor({ state: "detached" });
    await composing("", "Continue", "message.dispatch");
    await composing("@@sleep 600", "Send", "message.dispatch");

    await ui.page.locator("input[type=file]").setInputFiles([world.write("a.txt", "a"), world.write("b.txt", "b")]);
    await Promise.all(["a", "b"].map((name) => ui.role("button", `Remove ${name}.txt`).waitFor()));
    await hasty.press(/^Remove .\.txt/, ["attachment_upload", "attachment_upload"]);
    assert.equal(await ui.role("list", "Attachments").getByRole("listitem").count(), 1);
    assert.equal(ui.path, path);

    await hasty.menu("Thread actions", "Archive");
    await hasty.press("Stop and archive", "thread.archive");
    await hasty.menu("Thread actions", "Delete…");
    await hasty.press("Delete", "thread.delete");
    await hasty.finish();
    assert.deepEqual(ran(world, "one", "two", "elsewhere"), ["one"]);
  });

  uiScenario("a refused host is allowed once", async (ui, world) => {
    const flags = ["--provider", "scripted", "--network", "listed"];
    const thread = await Thread.start(world, "@@shell curl --silent http://unlisted.invalid/", flags);
    await thread.wait();
    const hasty = await Hasty.at(ui, `/app/thread/${thread.id}`);
    await hasty.press(/^Allow/, "thread_allow_host");
    await hasty.finish();
  });

  uiScenario("what comes after a request does not push it away", async (ui, world) => {
    const thread = await asking(world, "Long", `@@say ${"Line.\\n\\n".repeat(60)} @@shell touch late`);
    await ui.signIn(`/app/thread/${thread.id}`);
    const approve = ui.role("button", "Approve");
    await approve.waitFor();
    await ui.steady();
    const place = await approve.boundingBox();
    // The scripted agent does nothing beside a request, so this stands in for a second tool's output.
    await ui.page.locator(".timeline").evaluate((timeline) => timeline.append("Output. ".repeat(2000)));
    await ui.page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))");
    assert.deepEqual(await approve.boundingBox(), place);
  });

  uiScenario("each control of a landing acts once", async (ui, world) => {
    const threads = ["a", "b"].map((name) => Thread.start(world, `@@write ${name} x`, [...scripted, "--new-worktree"]));
    await Promise.all(threads.map(async (thread) => (await thread).wait()));
    const hasty = await Hasty.at(ui, "/app/inbox");
    // The typing goes to the commit message. The other card's Land then comes under the pointer.
    await hasty.confirm("Land…", "Land", "thread_land");
    await ui.role("link", /^Landed/, await ui.sidebar()).click();
    await hasty.confirm("Undo…", "Undo", "land_undo");
    await hasty.finish();
  });

  uiScenario("each control of changes, automations and settings acts once", async (ui, world) => {
    world.git(world.folder("remote.git"), "init", "--bare");
    world.git(world.repo, "remote", "add", "origin", world.path("remote.git"));
    const thread = await idleThread(world, "@@write a.txt first");
    const hasty = await Hasty.at(ui, `/app/thread/${thread.id}/changes`);
    await hasty.confirm("Revert…", "Revert", "thread_revert");
    await hasty.confirm("Undo revert…", "Undo", "thread_revert");
    await hasty.confirm("Commit…", "Commit", "thread_commit");
    await hasty.press("Push", "thread_push");

    await ui.open("/app/automations");
    await ui.press("New schedule");
    await ui.role("combobox", "Provider").selectOption("scripted");
    await ui.role("textbox", "Prompt").fill("@@say Swept.");
    await hasty.press("Create", "schedule_task");
    await hasty.press("Run now", "run_scheduled_task_now");
    await hasty.menu("Automation actions", "Pause", "schedule_task");
    await hasty.press("Resume", "schedule_task");
    await hasty.menu("Automation actions", "Delete…");
    await hasty.press("Delete", "delete_scheduled_task");

    const hook = await Hook.make(world, "@@say Hooked.");
    await hook.send();
    await ui.open(`/app/automations/${hook.id}`);
    await ui.press(/Accepted/);
    await hasty.press("Redeliver", "hook_redeliver");
    await hasty.menu("Automation actions", "Replace the URL…");
    await hasty.press("Replace", "hook_rotate");

    await newToken(world, { label: "Script" });
    await addProject(world, world.repository("spare"));
    await ui.open("/app/settings");
    await hasty.press("Revoke", [], ui.page.getByRole("listitem").filter({ hasText: "Script" }));
    await hasty.press("Revoke", "auth_session_revoke", ui.dialog);
    await hasty.menu("Actions for spare", "Remove…");
    await hasty.press("Remove", "project.delete");
    await hasty.finish();
  });

  uiScenario("each control for a guest acts once", async (ui, world) => {
    const thread = await idleThread(world);
    const hasty = await Hasty.at(ui, `/app/thread/${thread.id}`);
    await ui.press("Share");
    await hasty.press("Make a link", "thread_share");
    await hasty.press("Make a new link", "thread_share");
    await hasty.press("Stop sharing", "thread_unshare");

    const { url } = await world.call("thread_share", { threadId: thread.id });
    await (await Ui.start(world)).use(async (guest) => {
      const hastyGuest = await Hasty.at(guest);
      await guest.page.goto(url);
      for (const text of ["One", "Two", "Three"]) {
        await guest.message.fill(text);
        await hastyGuest.press("Send");
        await untilEqual(() => guest.message.inputValue(), sentence);
      }
    });
    const waiting = async () => (await thread.inbox()).filter(({ kind }) => kind === "guest").length;
    assert.equal(await waiting(), 3);
    await ui.open("/app/inbox");
    await hasty.press("Dismiss", "inbox_respond");
    await hasty.press("Send to the agent", "inbox_respond");
    await hasty.finish();
    assert.equal(await waiting(), 1);
  }, { prepare: (world) => world.settings({ guestSharingEnabled: true }) });

  withWorlds("each control for another machine acts once", ["laptop", "station"], async (laptop, station) => {
    Object.assign(laptop.env, process.env.T3_APP_DIR && { T3_APP_DIR: process.env.T3_APP_DIR });
    await Promise.all([startMachine(laptop), startMachine(station)]);
    await Thread.start(station, `Far away\n${gate(station).directive}`);
    await (await Ui.start(laptop)).use(async (ui) => {
      const hasty = await Hasty.at(ui, "/app/machines");
      await ui.press("Link a machine");
      await ui.role("textbox", "Address").fill((await station.json(["pair"])).pairUrl);
      await ui.choose("Access", "Full access");
      await hasty.press("Link", "environment_link", ui.dialog);
      await ui.role("link", /Far away/, ui.main).click();
      await ui.message.fill("@@say Later.");
      await hasty.press("Queue", "t3_thread_send");
      await hasty.press("Stop", "t3_thread_interrupt");
      await ui.open("/app/machines");
      await hasty.confirm("Unlink", "Unlink", "t3_environment_unlink");
      await hasty.finish();
    });
  });
});
