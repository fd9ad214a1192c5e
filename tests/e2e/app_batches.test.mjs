// A batch's board, the comparison of alternatives, and the report.

import assert from "node:assert/strict";
import { addProject, inspectBothWidths, uiScenario } from "./app/browser.mjs";
import { gate } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const setup = { modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access" };
const headings = (ui) => () => ui.page.locator(".column h2").allInnerTexts();
const columns = ["Needs you", "Ready", "Working", "Queued", "Done"];
const board = (...counts) => columns.map((name, at) => `${name} ${counts[at]}`);

uiScenario("a board follows 10,000 items, and steers their batch", async (ui, world) => {
  const [slow, first] = [gate(world, "slow"), gate(world, "first")];
  const later = Array.from({ length: 9995 }, (_, index) => ({ message: `Item ${index}`, after: ["slow"] }));
  const items = [
    { key: "slow", title: "Upgrade the compiler", message: slow.directive },
    { key: "first", title: "Add the schema", message: `${first.directive} @@write a.txt one` },
    { title: "Cache the prices", message: "@@write b.txt two @@usage 400000 20000" },
    { title: "Resize the images", message: "@@error 500" },
    ...later,
    { key: "last", title: "Fill the schema", message: "@@ask Which rows? | All | None", after: ["first"] },
  ];
  const { id: projectId } = await addProject(world);
  const order = { projectId, title: "Overnight", items, budgetUsd: 20, ...setup };
  const { batchId } = await world.call("batch_start", order);
  const shown = () => world.call("batch_show", { batchId, limit: 5 });
  const requests = ui.recordRequests();
  const pagesRead = () => requests.filter(({ tag, payload }) => tag === "t3d.batch_show" && payload.limit > 1).length;

  await ui.signIn("/app/batches");
  await ui.role("link", /^Overnight repo/).waitFor();
  await inspectBothWidths(ui, "batches");
  await ui.role("link", /^Overnight repo/).click();
  await untilEqual(headings(ui), board(1, 1, 2, "9,996", 0));
  await ui.sees(`$${(await shown()).costUsd.toFixed(2)} of $20.00`);
  assert.ok((await ui.page.locator(".item").count()) < 100);
  await inspectBothWidths(ui, "board");

  // A change among the first items does not read them all again.
  const before = pagesRead();
  await ui.press("Pause");
  await ui.role("button", "Resume").waitFor();
  await ui.press("Retry");
  await ui.sees("Attempt 2");
  await untilEqual(headings(ui), board(1, 1, 2, "9,996", 0));
  assert.ok(pagesRead() - before < 20, `${pagesRead() - before} pages were read`);

  await ui.menu("Batch actions", "Change the limits…");
  await ui.role("textbox", "Budget in dollars").fill("none");
  await ui.press("Save");
  await ui.sees("The budget must be a number", ui.dialog);
  await ui.role("textbox", "Budget in dollars").fill("0.01");
  await ui.press("Save");
  await ui.role("button", "Raise the budget…").waitFor();
  first.open();
  await untilEqual(headings(ui), board(1, 2, 1, "9,996", 0));
  await ui.press("Raise the budget…");
  await ui.role("textbox", "Budget in dollars").fill("$50");
  await ui.press(/^Save/);
  await ui.sees("Fill the schema", ui.role("region", "Needs you"));
  await ui.role("textbox", "Find items").fill("item 9994");
  await untilEqual(headings(ui), board(0, 0, 0, 1, 0));

  await ui.menu("Batch actions", "Stop…");
  await ui.press("Stop");
  await ui.sees("Stopped", ui.role("region", "Summary"));
  assert.equal((await shown()).budgetUsd, 50);

  await world.call("batch_resume", { batchId, budgetUsd: 0.01 });
  await world.t3(["batch", "wait", batchId], { exit: 1 });
  await ui.menu("Batch actions", "Report");
  await ui.sees(/has halted, with 9,?995 items left. Its budget of \$0.01 is spent/);
  await ui.sees("Resize the images", ui.role("region", "Failed"));
  await ui.role("link", /^Cache the prices/, ui.role("region", "Cost most")).waitFor();
  await ui.press("Land…", ui.role("region", "Ready").getByRole("listitem").filter({ hasText: "Cache the prices" }));
  await ui.press("Land");
  await ui.role("link", "Report", await ui.sidebar()).click();
  await ui.sees(/[0-9a-f]{7} on main/, ui.role("region", "Landed"));
  assert.equal(world.read("repo/b.txt"), "two\n");
  await inspectBothWidths(ui, "report");
});

uiScenario("alternatives are compared, and the one that is picked lands", async (ui, world) => {
  const { id: projectId } = await addProject(world);
  const { batchId } = await world.call("batch_start", {
    projectId,
    title: "Name the branch",
    message: "@@shell git branch --show-current > name.txt",
    alternatives: [setup.modelSelection, setup.modelSelection],
    runtimeMode: setup.runtimeMode,
    verify: { command: "true" },
  });
  await world.t3(["batch", "wait", batchId]);
  await ui.signIn();
  await ui.role("link", "Compare").nth(1).waitFor();
  assert.equal(await ui.role("button", "Land…").count(), 0);
  await ui.role("link", "Compare").first().click();
  const sides = [/^1\. Scripted/, /^2\. Scripted/].map((name) => ui.role("region", name));
  const addedIn = (side) => side.locator(".diff .added > :nth-child(4)").innerText();
  const [left, right] = await Promise.all(sides.map(addedIn));
  assert.notEqual(left, right);
  assert.equal((await sides[0].boundingBox()).y, (await sides[1].boundingBox()).y);
  await ui.sees("Check passed", sides[1]);
  await inspectBothWidths(ui, "comparison");

  await ui.press("Pick…", sides[1]);
  await ui.press("Pick");
  await ui.sees("Closed", sides[0]);
  await ui.press("Land…", sides[1]);
  await ui.press("Land");
  await ui.sees("Landed on main", sides[1]);
  assert.equal(world.read("repo/name.txt"), `${right}\n`);
  await ui.shoot("comparison-picked");
});
