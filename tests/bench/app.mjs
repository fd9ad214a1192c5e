// How long the app takes to open with many threads, and to draw a frame of their list.
// Playwright is not used, since it has the browser copy each message of the socket to it.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser } from "../e2e/app/remote.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { serveProject } from "./client.mjs";
import { figure, inTurns, repeat, report } from "./report.mjs";

const threads = 10_000;
const rowPixels = 32;

/** Runs before the app. It gives the time from the start of the navigation until threads and composer are painted. */
const watchOpening = `window.opened = new Promise((resolve) => {
  const look = () => document.querySelector(".side-link.thread") && document.querySelector("main textarea")
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})`;

/** Scrolls by so much in each of 120 frames, and gives the time of each. */
const scroll = (pixels) => `(async () => {
  const list = document.querySelector(".side-list"), times = [];
  list.scrollTop = 0;
  await new Promise(requestAnimationFrame);
  for (let last = await new Promise(requestAnimationFrame); times.length < 120;) {
    list.scrollTop += ${pixels};
    times.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  return times;
})()`;

async function openPage(world) {
  const browser = await launchBrowser(world, [
    process.env.CHROMIUM ?? "/usr/bin/chromium-headless-shell", "--no-sandbox", "--remote-debugging-port=0",
    "--disable-gpu", "--disable-background-networking", `--user-data-dir=${world.folder("chromium")}`,
  ]);
  const { targetId } = await browser.send("Target.createTarget", { url: "about:blank", width: 1440, height: 900 });
  const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
  const send = (method, params) => browser.send(method, params, sessionId);
  await send("Page.enable");
  await send("Performance.enable", { timeDomain: "threadTicks" });
  await send("Page.addScriptToEvaluateOnNewDocument", { source: watchOpening });
  const evaluate = async (expression) =>
    (await send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
  return {
    evaluate,
    /** Of the page's main thread, since the page was opened. */
    cpuMs: async () =>
      1000 * (await send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value,
    async open(path) {
      await send("Page.navigate", { url: "about:blank" });
      await sleep(300);
      await send("Page.navigate", { url: world.runtime.origin + path });
      return until("the app has opened", () => evaluate("window.opened"));
    },
    close: () => (browser.send("Browser.close").catch(() => {}), browser.child.done),
  };
}

export async function app(world) {
  Object.assign(world.env, process.env.T3_APP_DIR && { T3_APP_DIR: process.env.T3_APP_DIR });
  const { client, projectId } = await serveProject(world);
  const page = await openPage(world);
  const open = async () => ({ wall: await page.open("/app/new"), cpu: await page.cpuMs() });
  await client.createThreads(projectId, 100, 100);
  const { credential } = await world.call("auth_pairing_create", {});
  await page.open(`/pair#${new URLSearchParams({ token: credential, next: "/app/new" })}`);
  const few = await repeat(3, open);
  await client.createThreads(projectId, threads - 100, 256);
  const many = await repeat(5, open);
  const all = (samples, key) => samples.map((sample) => sample[key]);
  report(`Open the app with ${figure(threads)} threads`, "ms", all(many, "wall"), { atMost: 1000 });
  report("Of that, the page's CPU", "ms", all(many, "cpu"), { against: ["100 threads", all(few, "cpu")] });

  const more = `document.querySelector(".side-link.more")`;
  assert.equal(await page.evaluate(`${more}.textContent`), `Show ${threads - 12} more`);
  await page.evaluate(`${more}.click()`);
  const frames = (pixels) => async () => {
    const before = await page.cpuMs();
    const times = await page.evaluate(scroll(pixels));
    const rate = (1000 * times.length) / times.reduce((sum, time) => sum + time);
    return { rate, cpu: ((await page.cpuMs()) - before) / times.length };
  };
  const whileBusy = (measure) => async () => {
    const timer = setInterval(() => client.createThread(projectId), 100);
    return measure().finally(() => clearInterval(timer));
  };
  const speeds = {
    "100 pixels a frame": frames(100),
    "the same with 10 new threads a second": whileBusy(frames(100)),
    "end to end in 2 s": frames((threads * rowPixels) / 120),
  };
  const scrolls = await inTurns(3, speeds);
  for (const [name, samples] of Object.entries(scrolls)) {
    report(`Scroll their list, ${name}`, "frames/s", all(samples, "rate"), { atLeast: 59 });
    report("The page's CPU for a frame", "ms", all(samples, "cpu"), { atMost: 8 });
  }
  await page.close();
}
