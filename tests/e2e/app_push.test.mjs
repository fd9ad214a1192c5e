// Web Push in the app. A browser here can reach no push service, so its subscription is that of a stand-in, and
// DevTools hands it the messages that the stand-in gets.

import assert from "node:assert/strict";
import { inspect, phone, serve, threadPath, Ui, uiScenario } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { PushService } from "./harness/push.mjs";
import { scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

/** In the page. */
function subscribeAs({ endpoint, ...keys }) {
  const { PushManager, localStorage } = globalThis;
  const subscription = { endpoint, toJSON: () => ({ keys }), unsubscribe: async () => delete localStorage.pushKey };
  PushManager.prototype.getSubscription = async () => subscription;
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    localStorage.pushKey = applicationServerKey;
    return subscription;
  };
}

uiScenario("a push message shows once, unless the app is in front, and opens its screen", async (ui, world) => {
  const { page, context } = ui;
  const device = world.pushService.device();
  await page.addInitScript(subscribeAs, device.subscription);
  await ui.signIn("/app/settings");
  await ui.press("Turn on");
  await ui.press("Turn push on");
  await ui.press("Send a test");
  device.publicKey = await page.evaluate("localStorage.pushKey");
  await page.setViewportSize(phone);
  await ui.role("navigation", "Sidebar").waitFor({ state: "detached" });
  await ui.role("button", "Send a test").scrollIntoViewIfNeeded();
  await inspect(ui, "push", ["dark"]);

  const devTools = await context.newCDPSession(page);
  let registrationId;
  devTools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
    registrationId ??= registrations[0]?.registrationId;
  });
  await devTools.send("ServiceWorker.enable");
  await until("the worker is known", () => registrationId);
  const deliver = (message) => devTools.send("ServiceWorker.deliverPushMessage",
    { origin: ui.origin, registrationId, data: JSON.stringify(message) });
  const [worker] = context.serviceWorkers();
  // A list of notifications would not tell one that has replaced another, so they are counted as they are made.
  await worker.evaluate(`{
    const show = registration.showNotification.bind(registration);
    self.shown = [];
    registration.showNotification = (title, options) =>
      show(title, options).then(() => shown.push([title, options.body]));
  }`);
  const shown = () => worker.evaluate("shown");

  // The page believes that it is not in front, so only push keeps it from showing its own.
  await page.evaluate(`document.hasFocus = () => false;
    void (ServiceWorkerRegistration.prototype.showNotification = async () => (window.hasShownOwn = true))`);
  const thread = await Thread.start(world, "@@ask Now?", [...scripted, "--title", "<b>Deploy</b>"]);
  const [test, question] = await device.messages(2);
  await untilEqual(() => page.title(), "(1) Settings · t3d");
  await deliver(question);
  await deliver(test);
  const tested = ["t3d", "Push messages reach this device."];
  await untilEqual(shown, [tested]);
  assert.equal(await page.evaluate("window.hasShownOwn"), undefined);

  await page.goto(`${ui.origin}/healthz`);
  await deliver(question);
  await deliver({ title: "Night", body: "Batch ended: 2 landed", batchId: "night" });
  await untilEqual(async () => (await shown()).sort(),
    [["<b>Deploy</b>", "Has a question"], ["Night", "Batch ended: 2 landed"], tested]);

  // Opening the app subscribes again, here after the service has said that the subscription is gone.
  device.answers.push(410);
  await Thread.start(world, "@@ask Again?");
  await device.messages(3);
  await until("it has ended", () => world.pushService.sessions().length === 0);
  await ui.open("/app/inbox");
  await until("it is renewed", () => world.pushService.sessions().length === 1);

  const screens = { [thread.id]: threadPath(thread), night: "/app/batches/night", test: "/app/settings" };
  for (const [tag, path] of Object.entries(screens)) {
    await worker.evaluate(`registration.getNotifications({ tag: "${tag}" }).then(([notification]) => {
      dispatchEvent(Object.assign(new NotificationEvent("notificationclick", { notification }), { waitUntil() {} }));
    })`);
    await untilEqual(() => ui.path, path);
  }
  await ui.press("Turn push off");
  await untilEqual(() => page.evaluate("localStorage.pushKey"), undefined);
  assert.deepEqual(world.pushService.sessions(), []);
}, {
  context: { permissions: ["notifications"] },
  prepare: async (world) => (world.pushService = await PushService.start(world)),
});

scenario("the app says why a browser cannot have push messages", async (world) => {
  await serve(world);
  await (await Ui.start(world, undefined, { permissions: [] })).use(async (ui) => {
    await ui.signIn("/app/settings");
    const refusal = "An SSL certificate error occurred when fetching the script.";
    for (const [browser, reason] of [
      [`navigator.serviceWorker.register = () => Promise.reject(new Error("${refusal}"))`, /self-signed/],
      ["delete window.PushManager", /has no Web Push/],
      ["navigator.standalone = false, Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })", /Home Screen/],
      ["Object.defineProperty(window, 'isSecureContext', { value: false })", /only over HTTPS/],
    ]) {
      await ui.go("/app/inbox");
      await ui.role("heading", "Needs you").waitFor();
      await ui.page.evaluate(`void (${browser})`);
      await ui.go("/app/settings");
      await ui.sees(reason);
      assert.ok(await ui.role("button", "Turn push on").isDisabled());
    }
  });
});
