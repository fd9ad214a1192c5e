// Every screen, at both widths and in both themes: it shows, it fits, and axe-core finds nothing.

import assert from "node:assert/strict";
import { desktop, inspect, phone, serve, Ui } from "./app/browser.mjs";
import { showcase } from "./app/showcase.mjs";
import { Clock, DAY } from "./harness/clock.mjs";
import { GitHub } from "./harness/github.mjs";
import { scenario } from "./harness/scenario.mjs";

async function tourThread(ui, { thread, approval }) {
  await ui.open(`/app/thread/${thread.id}`);
  await ui.page.locator(".reply .hljs-keyword").first().waitFor();
  await ui.sees("Check the other callers", ui.role("list", "To-dos"));
  if (ui.isPhone) {
    await inspect(ui, "thread");
    await ui.press("Details");
  }
  assert.equal(await ui.role("meter", "Context used").getAttribute("aria-valuenow"), "36");
  const tasks = ui.role("region", "Delegated tasks");
  await ui.role("link", /Load-test the gateway Scripted.* · \d+s · 32.8K tokens Check passed/, tasks).waitFor();
  await ui.role("link", /Check the refund job/, tasks.getByRole("listitem").filter({ hasText: "Audit" })).waitFor();
  await ui.role("link", /Back off when the gateway is busy #1 · Open/).waitFor();
  await inspect(ui, ui.isPhone ? "details" : "thread");

  await ui.role("link", "Changes").click();
  await ui.page.locator(".diff .added .hljs-keyword").first().waitFor();
  await inspect(ui, "changes");
  await ui.press("Commit…");
  await inspect(ui, "commit");

  await ui.open(`/app/thread/${approval.id}`);
  await ui.role("region", "Needs approval").waitFor();
  await ui.role("region", "Queue").waitFor();
  await ui.press("Thread actions");
  await inspect(ui, "approval");
}

async function tourAutomations(ui) {
  await ui.open("/app/automations");
  await ui.sees("Triage new issues", ui.main);
  await inspect(ui, "automations");
  await ui.press("New schedule");
  await inspect(ui, "schedule-editor");
  await ui.press("Cancel");
  await ui.role("link", /Triage new issues/, ui.main).click();
  await ui.press(/Accepted/);
  await ui.sees("The basket empties itself");
  await inspect(ui, "hook");
  await ui.press("Edit");
  await inspect(ui, "hook-editor");
  await ui.choose("Signature", "Another header");
  await ui.choose("Runs in", "One thread");
  for (const name of ["Repeats and bursts", "Checkout, sandbox and checks"]) {
    await ui.role("button", name).evaluate((fold) => fold.ariaExpanded === "true" || fold.click());
  }
  await ui.role("textbox", "Check").fill("npm test");
  await inspect(ui, "hook-editor-unfolded");
}

async function tour(ui, made) {
  await ui.signIn();
  await ui.page.locator(".entry .markdown ol").waitFor();
  await ui.role("checkbox", "Select Migrate the orders table").check();
  await inspect(ui, "inbox");
  await ui.role("article", "Resize product images").evaluate((card) => card.scrollIntoView({ block: "center" }));
  await ui.shoot(`inbox-further-${ui.page.viewportSize().width}`);
  const sidebar = await ui.sidebar();
  if (ui.isPhone) {
    await inspect(ui, "sidebar");
  }
  await ui.role("link", "New thread", sidebar).click();
  await ui.choose("Checkout", "New worktree");
  await inspect(ui, "new");
  await ui.press("Search", await ui.sidebar());
  await inspect(ui, "palette");

  await tourThread(ui, made);
  await tourAutomations(ui);

  await ui.open("/app/usage");
  assert.equal(await ui.role("meter", "5 hours").getAttribute("aria-valuenow"), "64");
  await ui.sees(/Resets in 2h \d+m/);
  await ui.role("row", /^docs \d+ \d+(,\d{3})+/).waitFor();
  assert.ok(await ui.page.locator(".chart-bars span").count() >= 8);
  await inspect(ui, "usage");

  await ui.open("/app/settings");
  await ui.sees("Connected");
  await inspect(ui, "settings");
  await ui.press("Pair a phone");
  await ui.role("img", "QR code of the pairing link").waitFor();
  await inspect(ui, "pairing");
}

scenario("the screens of a daemon at work", async (world) => {
  const clock = new Clock(world, Date.now() - 9 * DAY);
  const github = await GitHub.start(world, { clock });
  await serve(world);
  const made = await showcase(world, clock, github);
  await made.approval.send("Then update the schema's documentation.");
  for (const viewport of [desktop, phone]) {
    await (await Ui.start(world, viewport)).use((ui) => tour(ui, made));
  }
});

scenario("the screens of a new daemon", async (world) => {
  await serve(world);
  for (const viewport of [desktop, phone]) {
    await (await Ui.start(world, viewport)).use(async (ui) => {
      await ui.open("/");
      await inspect(ui, "sign-in");
      await ui.signIn("/");
      await ui.sees("Add your first project");
      await inspect(ui, "first-run");
      await ui.open("/app/inbox");
      await ui.sees("Nothing needs you");
      await inspect(ui, "empty");

      // The check itself can fail.
      await ui.page.evaluate("document.querySelector('main').append(document.createElement('button'))");
      assert.ok((await ui.violations()).some(({ id }) => id === "button-name"));
    });
  }
});
