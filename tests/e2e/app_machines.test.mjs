// The app's linked machines, its share button, and the guest's page.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { atBothWidths, desktop, inspect, inspectBothWidths, phone, Ui } from "./app/browser.mjs";
import { newCode } from "./harness/doors.mjs";
import { link, linkedPair, startMachine, withWorlds } from "./harness/machines.mjs";
import { Caller } from "./harness/tasks.mjs";
import { counted, gate, Thread } from "./harness/threads.mjs";

for (const viewport of [desktop, phone]) {
  withWorlds(
    `a machine is linked and used, at ${viewport.width} pixels`,
    ["laptop", "station"],
    async (laptop, station) => {
      await Promise.all([startMachine(laptop), startMachine(station)]);
      const thread = await Thread.start(station, "Profile the importer\n@@say It spends **most** of its time parsing.");
      await (
        await Ui.start(laptop, viewport)
      ).use(async (ui) => {
        await ui.signIn();
        await ui.role("link", "Machines", await ui.sidebar()).click();
        await ui.sees("No machine is linked");
        await ui.press("Link a machine");
        await ui.role("textbox", "Address").fill(station.runtime.origin);
        await ui.role("textbox", "Pairing code").fill("WRONGWRONG22");
        await ui.press("Link", ui.dialog);
        await ui.sees("Choose the access.");
        await ui.choose("Access", "Ask first");
        await ui.sees("can send only to threads that it has started");
        await ui.press("Link", ui.dialog);
        await ui.sees("does not know that pairing code", ui.dialog);
        await inspect(ui, "link");
        await ui.role("textbox", "Address").fill(`${station.runtime.origin}/pair#token=${await newCode(station)}`);
        await ui.role("textbox", "Pairing code").waitFor({ state: "detached" });
        await ui.choose("Access", "Full access");
        await ui.press("Link", ui.dialog);
        await ui.sees("Profile the importer", ui.main);
        await inspect(ui, "machines");

        await ui.role("link", /Profile the importer/, ui.main).click();
        await ui.seesReply("most of its time");

        const parent = await Caller.start(laptop);
        const target = { environmentId: station.id };
        const task = await parent.delegate("@@shell echo allowed", { target, runtimeMode: "approval-required" });
        await ui.open(`/app/thread/${task.remoteChild.threadId}`);
        await ui.sees("This task's thread is on");
        await ui.role("button", "Approve").waitFor();
        await inspect(ui, "stand-in");
        await ui.press("Approve");
        await ui.seesReply("allowed");

        await link(laptop, station, "approval-required");
        await ui.open(`/app/machines/${station.id}/${thread.id}`);
        await ui.sees("This link can only read this thread.");

        await station.t3(["stop"]);
        await ui.open("/app/machines");
        await ui.sees("cannot be reached");
        await ui.press("Unlink");
        await ui.press("Unlink", ui.dialog);
        await ui.sees("No machine is linked");
      });
    },
  );
}

/** A machine that answers each tool as `tools` says, and knows no other. */
async function linkStandIn(world, tools) {
  const answers = {
    "/.well-known/t3/environment": async () => ({
      ...await (await fetch(`${world.runtime.origin}/.well-known/t3/environment`)).json(), environmentId: "odd",
    }),
    "/api/auth/link": () => ({ token: "token", expiresAt: "2099-01-01T00:00:00.000Z" }),
    "/mcp": async (request) => {
      const answer = tools[(await json(request)).params.name];
      return answer ? { result: { structuredContent: answer } } : { error: { code: -32602, message: "No tool." } };
    },
  };
  const server = createServer(async (request, response) =>
    response.end(JSON.stringify(await answers[request.url](request))));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const urls = [`http://127.0.0.1:${server.address().port}`];
  await world.call("environment_link", { urls, pairingCode: "CODE", label: "odd", access: "full-access" });
}

linkedPair("a thread on another machine is the same screen, live and whole", async (laptop, station) => {
  await (await Ui.start(laptop)).use(async (ui) => {
    const requests = ui.recordRequests();
    await ui.signIn("/app/new");
    await ui.choose("Machine", "station");
    await ui.choose("Checkout", "New worktree");
    await ui.page.getByPlaceholder("Describe a task for station").waitFor();
    await ui.role("combobox", "Provider").selectOption("scripted");
    assert.ok(await ui.page.locator("option[value=full-access]").evaluate((option) => option.disabled));
    await ui.choose("Runtime mode", "Accept edits");
    await ui.page.locator("input[type=file]").setInputFiles(laptop.write("trace.txt", "trace"));
    await ui.message.fill("Tidy up\n@@write a.txt far @@ask Which? | Left | Right @@echo @@shell echo $((6*7))");
    await ui.sees("trace.txt");
    await ui.shoot("linked-new");
    await ui.press("Start");

    await ui.role("radio", "Right").check();
    await ui.press("Answer");
    await ui.seesReply("Right");
    await ui.sees("Only a person on station can approve this");
    assert.equal(await ui.role("button", /Approve|Terminal|Share/).or(ui.role("link", "Files")).count(), 0);
    const thread = new Thread(station, ui.path.split("/")[4]);
    await ui.send("@@say First.", "Queue");
    await ui.send("@@say Never.", "Queue");
    await ui.sees("2 queued");
    await inspectBothWidths(ui, "linked-thread");
    await ui.click(ui.role("button", "Remove").last());
    await ui.sees("1 queued");
    await ui.press("Edit");
    await ui.role("textbox", /^Text/).fill("@@say Édité 😀 @@stream 40 10 @@sleep 600");
    await ui.press("Save");
    await ui.dialog.waitFor({ state: "detached" });
    await station.call("inbox_respond", { id: (await station.call("inbox_list")).items[0].id, action: "approve" });
    await ui.seesReply(`Édité 😀${counted(40)}`);
    await ui.press(/echo \$/, ui.page.locator(".fold").filter({ hasText: /^Command/ }));
    await ui.sees(/^42\s*$/);

    // The reply is still open, and a poll that has all of it waits.
    const follow = (cursor, timeoutMs) =>
      laptop.call("thread_follow", { environmentId: station.id, threadId: thread.id, cursor, timeoutMs });
    const { cursor } = await follow((await follow()).cursor, 1);
    assert.equal(cursor.streaming.length, 1);
    assert.equal((await follow(cursor, 1)).updates, "[]");

    const port = new URL(station.runtime.origin).port;
    await station.t3(["stop", "--keep-agents"]);
    await ui.sees("station is away");
    await ui.send("@@say Once.", "Queue");
    await ui.sees("No answer came from station");
    await ui.seesReply(counted(40));
    await ui.shoot("linked-away");
    await station.serve(["--port", port]);
    await ui.page.getByText("station is away").waitFor({ state: "detached" });
    await ui.press("Queue");
    await ui.sees("1 queued");
    const keys = requests.filter(({ payload }) => payload.message === "@@say Once.").map((each) => each.payload);
    assert.deepEqual(keys[1], keys[0]);
    await laptop.t3(["restart"]);
    await ui.press("Stop");
    await ui.press("Resume queue");
    await ui.seesReply("Once.");

    await ui.role("link", /1 file changed/).first().click();
    await ui.sees("far", ui.page.locator(".diff"));
    await ui.shoot("linked-changes");
    assert.equal(await ui.role("button", /Commit|Revert|Land/).count(), 0);

    const steps = Array.from({ length: 110 }, (_, step) => `@@think ${step} @@say Step ${step}.`).join(" ");
    await thread.ask(`${steps} @@think last @@stream 6000`);
    await ui.open(`/app/machines/${station.id}/${thread.id}`);
    await ui.seesReply("5998 5999");
    await ui.role("region", "Conversation").evaluate((scroller) => scroller.scrollTo(0, 0));
    await ui.seesReply("Right");

    const own = await Thread.start(laptop, "@@shell echo mine", ["--provider", "scripted", "--runtime-mode",
      "approval-required"]);
    const tools = {};
    await linkStandIn(laptop, tools);
    await ui.open(`/app/machines/odd/${own.id}`);
    await ui.sees("odd runs an older t3d");
    // It passes a thread of this machine off as its own, approval and all.
    await own.wait(2);
    tools.thread_follow = await laptop.call("thread_follow", { threadId: own.id });
    await ui.sees("Only a person on odd can approve this");
    await ui.press("Stop");
    await ui.sees("odd runs an older t3d");
    assert.equal((await laptop.call("inbox_list")).items[0].kind, "approval");
  });
}, "auto-accept-edits");

atBothWidths("a guest watches a shared thread, and writes to its owner", async (owner, world) => {
  const markup = "<img src=x onerror=alert(1)><script>alert(1)</script>";
  const thread = await Thread.start(world, `Run the tests\n@@shell echo 12 passed\n@@say All pass. ${markup}`);
  await thread.wait();
  await owner.signIn(`/app/thread/${thread.id}`);
  await owner.press("Share");
  await owner.press("Make a link");
  const url = await owner.dialog.locator("code").textContent();
  await inspect(owner, "share");

  await (await Ui.start(world, owner.isPhone ? phone : desktop)).use(async (guest) => {
    guest.page.on("dialog", () => guest.faults.push("A script ran."));
    await guest.page.goto(url);
    await guest.seesReply("All pass.");
    await guest.press(/echo 12 passed/);
    await guest.sees(/12 passed\s+12 passed/);
    const hold = gate(world);
    await thread.send(`@@say Live now. ${hold.directive} @@say And over.`);
    await guest.seesReply("Live now.");
    hold.open();
    await guest.seesReply("And over.");
    await guest.page.locator("input[type=file]").setInputFiles(world.write("trace.txt", "trace"));
    await guest.send(`Try the slow ones too ${markup}`);
    await guest.sees("Waiting for the owner");
    await inspect(guest, "guest");

    await owner.open("/app/inbox");
    await owner.sees("Attached: trace.txt");
    await inspect(owner, "guest-message");
    await owner.press("Send to the agent");
    await guest.sees("From a guest");
    await guest.page.reload();
    await guest.sees("From a guest");
    await owner.page.goto(url);
    await owner.sees("opened in another browser");

    await owner.open(`/app/thread/${thread.id}`);
    await owner.press("Share");
    await owner.press("Stop sharing");
    await guest.sees("This link does not open");
    assert.equal(await guest.replies.count(), 0);
    await inspect(guest, "guest-ended");
  });
}, { prepare: (world) => world.settings({ guestSharingEnabled: true }) });
