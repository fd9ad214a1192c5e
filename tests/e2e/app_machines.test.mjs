// The app's linked machines, its share button, and the guest's page.

import assert from "node:assert/strict";
import { atBothWidths, desktop, inspect, phone, Ui } from "./app/browser.mjs";
import { newCode } from "./harness/doors.mjs";
import { link, startMachine, withWorlds } from "./harness/machines.mjs";
import { Caller } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";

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
        await ui.send("@@say From afar.");
        await ui.seesReply("From afar.");
        await inspect(ui, "remote-thread");
        assert.equal((await thread.said("assistant")).length, 2);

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
