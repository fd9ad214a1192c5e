// What the composer takes, and what it can change in mid-thread.

import assert from "node:assert/strict";
import { phone, serve, uiScenario } from "./app/browser.mjs";
import { GitHub } from "./harness/github.mjs";
import { until } from "./harness/processes.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";

/** Runs in the page. A name that ends in .png is a picture. */
async function handOver(element, [how, name]) {
  const { ClipboardEvent, DataTransfer, DragEvent, OffscreenCanvas } = globalThis;
  const canvas = new OffscreenCanvas(300, 200);
  Object.assign(canvas.getContext("2d"), { fillStyle: "teal" }).fillRect(0, 0, 300, 200);
  const content = name.endsWith(".png") ? await canvas.convertToBlob() : new Blob([name]);
  const data = new DataTransfer();
  data.items.add(new File([content], name, { type: content.type }));
  const fields = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  element.dispatchEvent(how === "paste" ? new ClipboardEvent(how, fields) : new DragEvent(how, fields));
}

uiScenario("files are pasted and dropped, and stay through a reload and an edit in the queue", async (ui, world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.message.evaluate(handOver, ["paste", "shot.png"]);
  await ui.role("region", "Conversation").evaluate(handOver, ["drop", "notes.txt"]);
  await ui.role("button", "Remove notes.txt").waitFor();
  const preview = ui.role("img", "Preview of shot.png");
  await preview.waitFor();
  await ui.page.reload();
  await untilEqual(() => preview.evaluate((image) => image.naturalWidth), 96);
  await ui.shoot("attachments");

  await ui.send("@@say Unedited.", "Queue");
  await ui.press("Edit");
  await ui.role("textbox", "Text").fill("@@info");
  await ui.press("Save");
  await ui.sees("@@info", ui.role("region", "Queue"));
  hold.open();
  await ui.seesReply(/"images": ?1/);
  await ui.sees("notes.txt", ui.role("region", "Conversation"));
});

uiScenario("the provider is switched, a queued message steers, and several answers are chosen", async (ui, world) => {
  const thread = await idleThread(world);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.role("combobox", "Provider").selectOption("claudeAgent");
  await ui.sees("Claude", ui.role("region", "About"));
  const hold = gate(world);
  await ui.send(`${hold.directive} @@say Unsteered.`);
  await hold.reached();

  const options = ["Red", "Green", "Blue"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which colours?", header: "Colours", options, multiSelect: true }];
  await ui.send(`@@tool AskUserQuestion ${JSON.stringify({ questions })} @@echo`, "Queue");
  await ui.menu("More", "Steer with it now");
  await ui.sees("Steered");
  hold.open();
  await ui.role("checkbox", "Red").check();
  await ui.role("checkbox", "Blue").check();
  await ui.role("textbox", "Your own answer").fill("Teal");
  await ui.press("Answer");
  await ui.seesReply("Red, Blue, Teal");
  assert.match(JSON.stringify(await world.modelRequests()), /Ready\./);
}, { prepare: (world) => world.useModel("claude"), ordinaryUser: true });

let github;
uiScenario("a watched pull request shows its checks, also after the daemon has restarted", async (ui, world) => {
  const thread = await idleThread(world);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.seesReply("Ready.");
  await world.t3(["stop"]);
  await ui.sees("Reconnecting");
  await serve(world);
  await until("it has reconnected", () => ui.page.getByText("Reconnecting").isHidden());

  const pull = github.open();
  pull.check("test");
  await world.json(["pr", "watch", thread.id, pull.url]);
  await ui.role("link", "Fix it #1 · Open · Watched Checks pending").waitFor();
  await thread.send("@@say Back.");
  await ui.seesReply("Back.");
}, { prepare: async (world) => (github = await GitHub.start(world)) });

/** Runs in the page. Whether the end of the element's text is inside the box that clips it. */
function showsItsEnd(element) {
  const range = element.ownerDocument.createRange();
  range.selectNodeContents(element);
  return range.getBoundingClientRect().right <= element.getBoundingClientRect().right + 1;
}

uiScenario("a narrow window shows every choice, a long path's file name and all of the code", async (ui, world) => {
  const path = ".config/packages/storefront/source/components/checkout/payment/retry.ts";
  const code = "```\\nconst ceiling = Math.min(30_000, 250 * 2 ** attempt);\\n```";
  const thread = await idleThread(world, `@@write ${path} x @@say ${code}`);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.page.locator(".code-block").hover();
  await ui.shoot("narrow-thread");
  const pre = await ui.page.locator(".code-block pre").boundingBox();
  const copy = await ui.role("button", "Copy code").boundingBox();
  assert.ok(pre.x + pre.width <= copy.x + 1);
  for (const choice of [ui.role("combobox", "Runtime mode"), ui.role("button", "Plan")]) {
    const { x, width } = await choice.boundingBox();
    assert.ok(x + width <= phone.width);
  }
  assert.ok(await ui.page.locator(".subject", { hasText: "retry.ts" }).evaluate(showsItsEnd));
  await ui.role("link", "Changes").click();
  assert.ok(await ui.page.locator(".file .path").evaluate(showsItsEnd));
  await ui.shoot("narrow-changes");
}, { viewport: phone, context: { isMobile: false, hasTouch: false } });
