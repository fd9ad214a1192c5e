// The sidebar, automations and settings of the app.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { addProject, atBothWidths, phone, serve, Ui, uiScenario } from "./app/browser.mjs";
import { Doors } from "./harness/doors.mjs";
import { asGitHub, deliver } from "./harness/hooks.mjs";
import { until } from "./harness/processes.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const tasksOf = async (world) => (await world.call("list_scheduled_tasks", { revealUrl: true })).tasks;

atBothWidths("threads are pinned, snoozed, archived, found and read", async (ui, world) => {
  await ui.signIn();
  for (const [title, script] of [["Old", "@@say A **walrus**."], ["New", "@@say Hi."]]) {
    await (await Thread.start(world, script, [...scripted, "--title", title])).wait();
  }
  await Thread.start(world, "@@sleep 600", [...scripted, "--title", "Slow"]);
  const sidebar = await ui.sidebar();
  const order = () => sidebar.getByRole("listitem").locator(".clip").allInnerTexts();
  await untilEqual(order, ["Working", "Slow", "repo", "New", "Old"]);
  await ui.menu("Actions for Old", "Pin");
  await untilEqual(order, ["Working", "Slow", "Pinned", "Old", "repo", "New"]);
  await ui.menu("Actions for New", "Snooze for an hour");
  await untilEqual(order, ["Working", "Slow", "Pinned", "Old", "repo", "Snoozed"]);
  await ui.menu("Actions for Slow", "Archive");
  await ui.press("Stop and archive");
  await ui.press(/^Archived/);
  await untilEqual(order, ["Pinned", "Old", "repo", "Snoozed", "Archived", "Slow"]);
  await ui.menu("Actions for Slow", "Delete…");
  await ui.sees("Deleted for good: the conversation and checkpoints of 1 thread.");
  await ui.press("Delete");
  await untilEqual(order, ["Pinned", "Old", "repo", "Snoozed"]);

  await ui.role("link", /^Unread Old/, sidebar).waitFor();
  await (ui.isPhone ? ui.press("Search") : ui.page.keyboard.press("Control+k"));
  await ui.role("combobox", "Search threads and commands").fill("walr");
  await ui.role("option", /^Old .*walrus/).waitFor();
  await ui.page.keyboard.press("Enter");
  await ui.seesReply("A walrus.");
  await ui.role("link", /^Old/, await ui.sidebar()).waitFor();
});

atBothWidths("a schedule is made, run, edited, paused and deleted", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/automations");
  await ui.press("New schedule");
  await ui.role("textbox", "Title").fill("Nightly");
  await ui.role("textbox", "Prompt").fill("@@say Swept.");
  await ui.role("combobox", "Provider").selectOption("scripted");
  await ui.choose("When", "By a cron line");
  await ui.role("textbox", "Cron line").fill("61 3 * * *");
  await ui.press("Create");
  await ui.sees("61", ui.page.getByRole("alert"));
  await ui.role("textbox", "Cron line").fill("0 3 1 1 *");
  await ui.press("Create");

  await ui.press("Run now");
  await ui.sees("Completed", ui.role("region", "Run history"));
  await ui.press("Edit");
  await ui.choose("When", "On set days");
  await ui.dialog.getByLabel("Time", { exact: true }).fill("06:15");
  await ui.role("textbox", "Time zone").fill("Asia/Tokyo");
  await ui.press("Wed");
  await ui.press("Save");
  await ui.sees("Asia/Tokyo", ui.page.locator(".facts"));
  const schedule = { type: "fixed_time", timeOfDay: "06:15", weekdays: [1, 2, 4, 5], timeZone: "Asia/Tokyo" };
  assert.deepEqual((await tasksOf(world))[0].schedule, schedule);
  await ui.press("Edit");
  await ui.choose("When", "Once");
  await ui.dialog.getByLabel("Date and time").fill("2099-01-02T12:30");
  await ui.press("Save");
  await untilEqual(async () => (await tasksOf(world))[0].schedule.runAt, "2099-01-02T11:30:00.000Z");
  await ui.sees("12:30", ui.page.locator(".facts"));
  await ui.press("Edit");
  await ui.choose("When", "At an interval");
  await ui.dialog.getByLabel("Minutes between runs").fill("90");
  await ui.press("Save");
  await untilEqual(async () => (await tasksOf(world))[0].schedule.everyMs, 5_400_000);

  await ui.menu("Automation actions", "Pause");
  await ui.sees("Paused.");
  assert.equal((await tasksOf(world))[0].enabled, false);
  await ui.menu("Automation actions", "Delete…");
  await ui.press("Delete");
  await ui.sees("No automations yet");
}, { context: { timezoneId: "Europe/Oslo" } });

atBothWidths("a hook is made and edited, and a delivery is read and sent again", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/automations");
  await ui.press("New hook");
  await ui.role("textbox", "Prompt").fill("Triage {{body.title}}");
  await ui.role("combobox", "Provider").selectOption("scripted");
  await ui.choose("Signature", "GitHub");
  await ui.dialog.getByLabel("Signing secret").fill("shared");
  await ui.press("Add a filter");
  await ui.role("textbox", "Filter path").fill("body.action");
  await ui.choose("Filter test", "is one of");
  await ui.role("textbox", "Filter value").fill("opened, edited");
  await ui.press("Repeats and bursts");
  await ui.role("textbox", "Replay key").fill("{{headers.x-github-delivery}}");
  await ui.press("Create");
  await ui.press("Show the URL");
  const [{ webhookUrl, schedule }] = await tasksOf(world);
  assert.equal(schedule.dedupe.replayKey, "{{headers.x-github-delivery}}");
  await ui.sees(webhookUrl);

  const title = "<img src=x onerror=alert(1)>";
  const send = async (action) => deliver(webhookUrl, ...(await asGitHub("issues", { action, title }, "shared")));
  assert.equal((await send("closed")).outcome, "filtered");
  await ui.press("Edit");
  await ui.role("textbox", "Filter value").fill("opened, closed");
  await ui.role("textbox", "Replay key").fill("");
  await ui.press("Save");
  await ui.press(/Filtered/);
  await ui.press("Redeliver");
  await ui.press(/redelivery Accepted/);
  await ui.sees("Rendered prompt");
  await ui.sees(title);
  await ui.sees("Completed", ui.role("region", "Run history"));
  assert.equal((await send("opened")).outcome, "accepted", "The edit lost the secret.");
  assert.equal((await tasksOf(world))[0].schedule.dedupe?.replayKey, undefined);
});

uiScenario("a phone is paired from Settings, and revoked", async (ui, world) => {
  await ui.signIn("/app/settings");
  assert.equal(ui.page.url(), `${ui.origin}/app/settings`);
  await ui.press("Pair a phone");
  await ui.role("img", "QR code of the pairing link").waitFor();
  const code = await ui.page.locator(".pairing-code").innerText();

  await (await Ui.start(world, phone, { userAgent: "iPhone Safari" })).use(async (other) => {
    await other.open("/pair#token=WRONGWRONG22");
    await other.sees("That code is wrong");
    await other.role("textbox", "Pairing code or link").fill(code.toLowerCase());
    await other.press("Pair");
    await other.sees("Add your first project");
    await other.open("/app/settings");
    await other.sees("This browser may not manage clients");

    await ui.press("Close");
    await ui.press("Revoke", ui.page.getByRole("listitem").filter({ hasText: "Safari on iPhone" }));
    await ui.press("Revoke", ui.dialog);
    await other.sees("Pair this browser");
  });
});

uiScenario("the steps for serving a phone work, and end no agent", async (ui, world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say Done.`);
  await hold.reached();
  await ui.signIn("/app/settings");
  await ui.press("Pair a phone");
  await ui.sees("listens only on this machine");
  const [stop, start] = (await ui.dialog.locator("code").allInnerTexts()).map((line) => line.split(" ").slice(1));
  await world.t3(stop);
  await serve(world, start.slice(1));
  await ui.page.goto((await world.json(["open", "--no-browser"])).pairUrl);
  await ui.role("link", "Settings").click();
  await ui.role("button", "Pair a phone").waitFor();
  assert.equal(await ui.page.evaluate("fetch('/api/auth/session').then((r) => r.json()).then((s) => s.auth.policy)"),
    "remote-reachable");
  hold.open();
  await thread.wait();
  assert.deepEqual(await thread.statuses(), ["completed"]);
});

uiScenario("pairing the browser again in another tab leaves the first one working", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/settings");
  await ui.menu("Actions for repo", "Rename…");
  await ui.role("textbox", "Name").fill("Half typed");
  const { pairUrl } = await world.json(["open", "--no-browser"]);
  // The daemon revokes the old session before the browser has the new cookie. This holds that moment open.
  const other = await ui.context.newPage();
  await other.route("**/api/auth/browser-session", async (route) => {
    const asked = ui.page.waitForResponse("**/api/auth/session");
    const request = route.request();
    const fields = { method: "POST", headers: await request.allHeaders(), body: request.postData() };
    const answer = await fetch(request.url(), fields);
    await asked;
    await route.fulfill({ headers: Object.fromEntries(answer.headers), body: await answer.text() });
  });
  await other.goto(pairUrl);
  await ui.role("navigation", "Sidebar", other).waitFor();

  await ui.press("Rename");
  await ui.role("button", "Actions for Half typed").waitFor();
  await ui.role("button", "Pair a phone").waitFor();
  await untilEqual(() => ui.role("button", "Revoke").count(), 1);
}, { context: { serviceWorkers: "block" } });

uiScenario("what another port gets from the browser opens nothing, and OAuth knows the browser", async (ui) => {
  await ui.signIn();
  const received = [];
  const devServer = createServer((request, response) => response.end(void received.push(request)));
  await once(devServer.listen(0, "127.0.0.1"), "listening");
  const elsewhere = `http://127.0.0.1:${devServer.address().port}/`;
  try {
    await ui.page.goto(elsewhere);
    assert.equal(await ui.page.evaluate("JSON.stringify(localStorage) + document.cookie"), "{}");
    const { cookie } = received[0].headers;
    assert.match(cookie, /^t3_session/);
    const doors = new Doors(ui.origin);
    for (const route of ["POST /api/v1/t3_project_list", "POST /api/auth/websocket-ticket", "GET /api/projects"]) {
      assert.equal((await doors.send(route, { cookie, origin: ui.origin })).status, 401, route);
    }
    assert.equal((await doors.connect({ cookie, origin: ui.origin })).status, 401);

    const { body } = await doors.send("POST /oauth/mcp/register", {}, { redirect_uris: [elsewhere] });
    const consent = `/oauth/mcp/authorize?${new URLSearchParams({
      response_type: "code", client_id: body.client_id, redirect_uri: elsewhere,
      code_challenge: "x".repeat(43), code_challenge_method: "S256",
    })}`;
    assert.equal((await doors.send(`POST ${consent}`, { cookie }, "decision=approve")).status, 403);
    await ui.open(consent);
    await ui.role("button", "Approve").click();
    await ui.page.waitForURL(/\?code=/);

    await ui.open("/app/inbox");
    const key = JSON.parse(await ui.page.evaluate("localStorage['t3d.sessionKey']"));
    assert.equal((await doors.send("GET /api/projects", { "t3-session-key": key })).status, 401);
    assert.equal((await doors.send("GET /api/projects", { "t3-session-key": key, cookie })).status, 200);
  } finally {
    devServer.close().closeAllConnections();
  }
  ui.faults = ui.faults.filter((fault) => !fault.startsWith(elsewhere));
});

uiScenario("projects, providers and the theme in Settings", async (ui, world) => {
  await ui.signIn("/app/settings");
  const provider = (name) => ui.role("region", "Providers").getByRole("listitem").filter({ hasText: name });
  await ui.sees("Signed out", provider("Claude"));
  assert.match(await provider("Claude").locator("code").first().innerText(), /^claude/);
  await ui.sees("Not installed", provider("Codex"));
  await ui.sees(/install/i, provider("Codex").locator(".tile-text"));

  const titles = async () => (await world.json(["project", "list"])).map((project) => project.title);
  await ui.press("Add project");
  await ui.role("textbox", "Folder").fill(world.repo);
  await ui.press("Add");
  await ui.menu("Actions for repo", "Rename…");
  await ui.role("textbox", "Name").fill("Shop");
  await ui.press("Rename");
  await untilEqual(titles, ["Shop"]);
  await ui.menu("Actions for Shop", "Remove…");
  await ui.press("Remove");
  await untilEqual(titles, []);

  await ui.press("Dark");
  await ui.page.reload();
  const background = "getComputedStyle(document.body).backgroundColor";
  await until("it is dark", async () => (await ui.page.evaluate(background)) === "rgb(23, 24, 28)");
}, { prepare: (world) => world.exec("rm", world.path("bin/codex")) });
