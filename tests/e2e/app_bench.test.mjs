// The terminal and the preview in the app.

import assert from "node:assert/strict";
import { inspect, phone, serve, Ui, uiScenario } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { withDevServer } from "./harness/shells.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";

const scopes = ["orchestration:read", "orchestration:operate", "terminal:operate"];
const rowsOf = (ui) => ui.page.locator(".xterm-rows");
const frameOf = (ui) => ui.page.frameLocator("iframe");

/** Requests to a preview are the only ones that may go to another origin. */
function allowPreview(ui, port) {
  ui.faults = ui.faults.filter((fault) => !fault.startsWith(`http://127.0.0.1:${port}/`));
}

uiScenario("vim and a development server both live through a kill of the daemon", async (ui, world) => {
  const thread = await WorkingThread.start(world, "hi");
  const { keyboard } = ui.page;
  await ui.signIn(`/app/thread/${thread.id}`, scopes);
  await ui.press("Terminal");
  await ui.sees("ready>", rowsOf(ui));
  await keyboard.type(String.raw`printf '\e[38;2;255;200;10m<b>%s\e[m\n' gold` + "\n");
  const colour = await rowsOf(ui).getByText("<b>gold").evaluate((span) => globalThis.getComputedStyle(span).color);
  assert.equal(colour, "rgb(255, 200, 10)");
  await keyboard.type("vim notes.txt\n");
  await ui.sees('"notes.txt" [New]', rowsOf(ui));
  await keyboard.type("ibefore the kill");
  await ui.sees("before the kill", rowsOf(ui));
  await inspect(ui, "terminal", ["light"]);

  await ui.press("Preview");
  await ui.sees("No server is running");
  await ui.press("Run");
  await frameOf(ui).getByText("hot 1").waitFor();
  const served = await frameOf(ui).getByRole("heading").textContent();
  await ui.press("Output");
  await ui.sees(`listening as ${served.split(" ").at(-1)}`);
  await inspect(ui, "preview", ["dark"]);

  // The page gets nothing of the app's session.
  const seen = await ui.page.frames()[1].evaluate(async () => ({
    cookies: `${globalThis.document.cookie}${(await (await fetch("/echo")).json()).headers.cookie ?? ""}`,
    key: globalThis.localStorage.getItem("t3d.sessionKey"),
  }));
  assert.deepEqual(seen, { cookies: "", key: null });
  const answered = ui.page.waitForResponse(`${ui.origin}/api/v1/terminal_list`);
  await ui.page.frames()[1].evaluate((app) =>
    fetch(`${app}/api/v1/terminal_list`, { method: "POST", mode: "no-cors", credentials: "include" }).catch(() => {}),
  ui.origin);
  assert.equal((await answered).status(), 401);

  await world.killDaemon();
  await serve(world);
  await frameOf(ui).getByText("hot 2").waitFor();
  await ui.press("Reload");
  await frameOf(ui).getByText("hot 3").waitFor();
  assert.equal(await frameOf(ui).getByRole("heading").textContent(), served);

  // Once from what was kept, and once with the terminal on screen.
  await ui.press("Terminal");
  await ui.sees("before the kill", rowsOf(ui));
  await world.killDaemon();
  await ui.sees("Reconnecting");
  await keyboard.type(", and after");
  await serve(world);
  await ui.sees("before the kill, and after", rowsOf(ui));
  await keyboard.press("Escape");
  await keyboard.type(":wq\n");
  await until("vim has saved", () => thread.files["notes.txt"] === "before the kill, and after\n");
  await ui.sees("<b>gold", rowsOf(ui));
  await keyboard.type("exit 3\n");
  await ui.sees("The shell exited with code 3.");

  const { previewPort } = await world.call("preview_open", { threadId: thread.id });
  allowPreview(ui, previewPort);
  await (await Ui.start(world, phone)).use(async (small) => {
    await small.signIn(`/app/thread/${thread.id}/terminal`, scopes.slice(0, 2));
    await small.sees("lacks the scope");
    await small.signIn(`/app/thread/${thread.id}`, scopes);
    await small.menu("Thread actions", "Terminal");
    await small.press("Start again");
    await small.sees("ready>", rowsOf(small));
    await small.page.keyboard.type("echo go''ing; cat\n");
    await small.sees("going", rowsOf(small));
    await small.press("Close the terminal");
    await small.sees("It runs cat");
    await small.press("Cancel");
    await rowsOf(small).tap({ force: true });
    await small.role("button", "Ctrl").tap();
    await small.page.keyboard.type("c");
    await small.sees("^C", rowsOf(small));
    await inspect(small, "terminal", ["dark"]);
    await small.menu("Thread actions", "Preview");
    await frameOf(small).getByText(served).waitFor();
    await inspect(small, "preview", ["light"]);
    await small.press("Stop");
    await small.sees("No server is running");
    allowPreview(small, previewPort);
  });
}, {
  prepare(world) {
    withDevServer(world);
    world.write(".bashrc", "PS1='ready> '\n");
  },
});
