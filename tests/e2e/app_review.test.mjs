// Reading a change in the app: the tree, layouts, viewed marks, loading by file, pictures and keys.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { desktop, inspect, inspectBothWidths, phone, threadPath, uiSuite } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const icon = (size) => readFileSync(new URL(`../../src/web/public/icon-${size}.png`, import.meta.url));
const numbered = (count, edits = {}) =>
  Array.from({ length: count }, (_, index) => edits[index + 1] ?? `const n${index + 1} = ${index + 1};\n`).join("");

function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

function prepare(world) {
  write(world.repo, { "src/cart/total.ts": numbered(60), "src/old.ts": numbered(20), "logo.png": icon(192) });
  world.git(world.repo, "add", ".");
  world.git(world.repo, "commit", "--message", "Add a cart");
}

async function changed(world, files) {
  const thread = await Thread.start(world, "@@say Done.", [...scripted, "--new-worktree", "--title", "Fix the total"]);
  await thread.wait();
  thread.folder = (await thread.read()).thread.worktreePath;
  write(thread.folder, files);
  return thread;
}

const card = (ui, path) => ui.role("group", path);
/** Nothing above src/new.ts will move any more. */
const loaded = (ui) => Promise.all(["After 512", "Before 192", "Keep it."].map((text) => ui.sees(text)));
const focus = (ui) => ui.page.evaluate(`document.activeElement.ariaLabel ?? document.activeElement.innerText`);

uiSuite("reading a change", (it) => {
  let thread;

  it("it has a tree, two layouts, renames with their edits, and pictures", async (ui, world) => {
    const total = numbered(60, { 5: "const five = 5;\nconst more = 6;\n", 50: "" });
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="top.ran=1"/>`;
    thread = await changed(world, { "src/cart/total.ts": total, "logo.png": icon(512), "z.svg": svg, "z ": "Spaced" });
    rmSync(join(thread.folder, "README.md"));
    renameSync(join(thread.folder, "src/old.ts"), join(thread.folder, "src/new.ts"));
    write(thread.folder, { "src/new.ts": numbered(20, { 10: "const ten = 10;\n" }) });
    writeFileSync(Buffer.from(join(thread.folder, "z\xe9.txt"), "latin1"), "Latin\n");
    await ui.go(`${threadPath(thread)}/changes`);

    const tree = ui.role("navigation", "Changed files");
    const rows = ["README.md", "logo.png", "src", "cart", "total.ts", "new.ts", "z", "z.svg", "z\ufffd.txt"];
    await untilEqual(async () => (await tree.locator("li").allInnerTexts()).map((text) => text.trim()), rows);
    await ui.sees("Before 192 × 192", card(ui, "logo.png"));
    await ui.sees("After 512 × 512", card(ui, "logo.png"));
    await inspectBothWidths(ui, "review");

    await ui.role("link", "new.ts", tree).click();
    await ui.sees("Renamed from src/old.ts");
    const added = card(ui, "src/new.ts").locator(".added > :nth-child(4)");
    await untilEqual(() => added.allInnerTexts(), ["const ten = 10;"]);
    await ui.role("link", "z.svg", tree).click();
    await ui.sees("After 40 × 30", card(ui, "z.svg"));
    assert.equal(await ui.page.evaluate("window.ran"), undefined);
    await ui.sees("Spaced");
    await ui.sees("Latin");

    await ui.press("Side by side");
    await ui.role("link", "total.ts", tree).click();
    const pairs = card(ui, "src/cart/total.ts").locator(".pair:not(:has(.same))");
    const sides = (all) => all.map((pair) => [...pair.children].map((side) => side.children[3]?.textContent ?? ""));
    const expected = [["const n5 = 5;", "const five = 5;"], ["", "const more = 6;"], ["const n50 = 50;", ""]];
    await untilEqual(() => pairs.evaluateAll(sides), expected);
    await ui.press("Comment on old line 5");
    await ui.role("textbox", "Comment on src/cart/total.ts:5 old").fill("Keep it.");
    await ui.press("Add comment");
    await ui.role("link", "total.ts Has comments", tree).waitFor();
    await inspect(ui, "review-split", ["dark"]);
    await ui.press("Unified");
  });

  it("the daemon gives the bytes of a changed file alone, and only so many", async (ui, world) => {
    const ask = (path, more) => world.post("thread_diff", { threadId: thread.id, path, withContents: true, ...more });
    const { body } = await ask("src/new.ts", { oldPath: "src/old.ts" });
    assert.equal(atob(body.contents.beforeBase64), numbered(20));
    assert.match((await ask("src")).body.message, /one changed file/);
    assert.match((await ask("src/new.ts", { oldPath: "../old.ts" })).body.message, /leads out/);
    write(thread.folder, { "zz.png": Buffer.alloc(5 * 2 ** 20 + 1) });
    assert.match((await ask("zz.png")).body.message, /over 5 MiB/);
    rmSync(join(thread.folder, "zz.png"));
  });

  it("keys go through files and changes, comment and mark, but not from a field", async (ui, world) => {
    await ui.open(`${threadPath(thread)}/changes`);
    await loaded(ui);
    const press = (key) => ui.page.keyboard.press(key);
    const leadsTo = async (key, pattern) => {
      await press(key);
      await until(`${key} leads to ${pattern}`, async () => pattern.test(await focus(ui)));
    };
    await leadsTo("j", /^logo\.png/);
    await leadsTo("j", /^src\/cart\/total\.ts/);
    await leadsTo("n", /old line 5$/);
    await leadsTo("n", /old line 50$/);
    await leadsTo("p", /old line 5$/);
    await leadsTo("ArrowDown", /on line 5$/);
    await leadsTo("r", /total\.ts:5$/);
    await ui.page.keyboard.type("very junky");
    await leadsTo("Control+Enter", /on line 5$/);
    const { comments } = await world.call("thread_comment_list", { threadId: thread.id });
    assertHas(comments.at(-1), { line: 5, text: "very junky" });
    await ui.sees("0 of 7 viewed");

    await press("Escape");
    await leadsTo("v", /^src\/new\.ts/);
    await ui.sees("1 of 7 viewed");
    await leadsTo("k", /^src\/cart\/total\.ts/);
    assert.equal(await card(ui, "src/cart/total.ts").locator(".diff").count(), 0);
    await leadsTo("t", /^Find a file/);
    await ui.page.keyboard.type("LOGO");
    await leadsTo("Enter", /^logo\.png/);
  });

  it("a viewed mark outlasts a reload and lapses with its file, also on a phone", async (ui) => {
    const viewed = (path) => ui.role("checkbox", "Viewed", card(ui, path));
    await ui.page.setViewportSize(phone);
    await ui.page.reload();
    await loaded(ui);
    await viewed("README.md").check();
    await viewed("src/new.ts").check();
    // The counts of its lines stay the same.
    write(thread.folder, { "src/new.ts": numbered(20, { 10: "const TEN = 10;\n" }) });
    await ui.page.reload();
    await ui.sees("1 of 7 viewed");
    await ui.press("File tree");
    await ui.role("link", "README.md Viewed").waitFor();
    await inspect(ui, "review-tree", ["light"]);
    await ui.role("link", "new.ts").click();
    await ui.sees("Changed since you viewed it", card(ui, "src/new.ts"));
    await ui.sees("const TEN");
    await ui.shoot("review-lapsed");
    assert.deepEqual([await viewed("README.md").isChecked(), await viewed("src/new.ts").isChecked()], [true, false]);
    await ui.page.setViewportSize({ ...phone, height: 420 });
    await ui.press("Comment on line 10");
    await ui.role("button", "Land…").waitFor({ state: "hidden" });
    await ui.shoot("review-keyboard-up");
    await ui.press("Discard");
    await ui.role("button", "Land…").waitFor();
  });

  it("past 8 MiB every file has its lines, and only those near the view are loaded", async (ui, world) => {
    const small = Array.from({ length: 210 }, (_, index) => [`b/${100 + index}.txt`, `Small ${100 + index}\n`]);
    const large = await changed(world, { "a.txt": "x".repeat(9 * 2 ** 20), ...Object.fromEntries(small) });
    const requests = ui.recordRequests();
    await ui.page.setViewportSize(desktop);
    await ui.open(`${threadPath(large)}/changes`);
    await ui.sees("This file's diff is too large to show.", card(ui, "a.txt"));
    await ui.sees("Small 100");
    await ui.role("link", "309.txt").click();
    await ui.sees("Small 309");
    await ui.role("button", "Earlier files (200)").waitFor();
    const patches = requests.filter(({ tag, payload }) => tag === "t3d.thread_diff" && !payload.statOnly);
    assert.ok(patches.length < 40 && patches.every(({ payload }) => payload.path));
  });
}, { prepare });
