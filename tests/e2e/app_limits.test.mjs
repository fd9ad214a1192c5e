// The app under hostile text, a daemon that dies, and many threads; and what it costs to load.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { addProject, atBothWidths, serve, uiScenario } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { inMode } from "./harness/tasks.mjs";
import { counted, scripted, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";
import { modes, origin } from "./protocol/app.mjs";
import { connectEffectClient } from "./protocol/effect_client.mjs";

const markup = "<img src=x onerror=window.ran=1>";
const hostile = [
  "<script>window.ran=1</script>",
  markup,
  "<svg onload=window.ran=1><style>*{display:none}</style></svg> <iframe src=/app/inbox></iframe>",
  "[script](javascript:window.ran=1) [data](data:text/html,x) [local](/app/new#prompt=x) [web](https://a.invalid/)",
  "![pixel](https://a.invalid/pixel.png)",
  "```html\\n</code></pre><script>window.ran=1</script>\\n```",
].join("\\n\\n");

async function assertInert(ui) {
  const active = ui.page.locator("#app :is(script, iframe, style, img:not([src='/icon.svg']), [onerror], [onload])");
  assert.equal(await active.count(), 0);
  assert.equal(await ui.page.evaluate("window.ran"), undefined);
}

// Without the policy too, so that each of the two defences is shown to hold alone.
for (const bypassCSP of [false, true]) {
  uiScenario(`markup from an agent stays text, ${bypassCSP ? "without" : "with"} the policy`, async (ui, world) => {
    const script = `@@shell echo '${markup}' | tee '${markup}.html' @@say ${hostile}`;
    const thread = await Thread.start(world, script, [...scripted, "--title", markup]);
    await thread.wait();
    await Thread.start(world, "@@shell echo safe \u202e# rm", inMode("approval-required"));
    await ui.signIn();
    await ui.sees("<script>window.ran=1</script>", ui.page.locator(".markdown"));
    await ui.sees("echo safe U+202E# rm");
    await assertInert(ui);

    await ui.role("link", markup, ui.main).click();
    await ui.page.locator(".reply .hljs-tag").first().waitFor();
    await ui.press(/^Command/);
    await untilEqual(() => ui.page.locator(".fold-body pre").count(), 2);
    await ui.seesReply(markup);
    const targets = await ui.replies.getByRole("link").evaluateAll((links) => links.map((link) => link.href));
    assert.deepEqual(targets, ["https://a.invalid/", "https://a.invalid/pixel.png"]);
    await assertInert(ui);

    await ui.role("link", "Changes").click();
    await ui.sees(`${markup}.html`, ui.page.locator(".file"));
    await ui.page.locator(".diff .hljs-tag").waitFor();
    await assertInert(ui);
  }, { context: { bypassCSP } });
}

atBothWidths("a daemon that is killed in mid-stream loses no text, and no message", async (ui, world) => {
  const thread = await idleThread(world);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.seesReply("Ready.");
  await ui.send("@@stream 400 12");
  await ui.seesReply("5 6 7");
  await world.killDaemon();
  await ui.sees("Reconnecting");
  assert.doesNotMatch(await ui.replies.last().innerText(), /399/);
  await ui.send("@@say Sent while away.", "Queue");
  await ui.sees("Waiting to send");
  await ui.shoot(`reconnecting-${ui.page.viewportSize().width}`);

  await serve(world);
  await untilEqual(() => ui.replies.allInnerTexts(), ["Ready.", counted(400).trim(), "Sent while away."]);
  assert.deepEqual(await thread.said("user"), ["@@say Ready.", "@@stream 400 12", "@@say Sent while away."]);
  assert.equal(await ui.page.getByText("Reconnecting").count(), 0);
  assert.equal(await ui.message.inputValue(), "");
});

uiScenario("a silent socket is replaced, and a message waits for the mode chosen before it", async (ui, world) => {
  const thread = await idleThread(world);
  const sockets = [];
  await ui.page.clock.install();
  await ui.page.routeWebSocket(/\/ws/, (page) => {
    const line = { silent: false, sent: "" };
    sockets.push(line);
    const daemon = page.connectToServer();
    daemon.onMessage((frame) => line.silent || page.send(frame));
    page.onMessage((frame) => ((line.sent += frame), daemon.send(frame)));
  });
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.seesReply("Ready.");
  await ui.role("link", /^@@say Ready/).waitFor();
  sockets[0].silent = true;
  await ui.press("Plan");
  await ui.send("@@say Planned.");
  await ui.page.clock.fastForward(10_000);
  await ui.page.clock.fastForward(10_000);
  await ui.seesReply("Planned.");
  assert.doesNotMatch(sockets[0].sent, /Planned/);
  assert.deepEqual(await thread.said("user"), ["@@say Ready.", "@@say Planned."]);
});

uiScenario("a draft whose answer was lost to a reload runs once", async (ui, world) => {
  const thread = await idleThread(world);
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.message.fill("@@say Once.");
  const unsent = await ui.page.evaluate("JSON.stringify(localStorage)");
  await ui.press("Send");
  await ui.role("button", "Continue").waitFor();
  await ui.page.evaluate(`void Object.assign(localStorage, ${unsent})`);
  await ui.page.reload();
  await ui.press("Send");
  await untilEqual(() => ui.message.inputValue(), "");
  await thread.wait();
  assert.deepEqual(await thread.said("user"), ["@@say Ready.", "@@say Once."]);
});

uiScenario("it can be installed, and opens while the daemon is away", async (ui, world) => {
  await ui.signIn();
  const devtools = await ui.context.newCDPSession(ui.page);
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  assert.deepEqual(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"), []);
  await until("the worker serves", () => ui.page.evaluate("Boolean(navigator.serviceWorker.controller)"));
  await ui.open("/app/inbox");
  await world.t3(["stop"]);
  await ui.page.reload();
  await ui.sees("Reconnecting");
  await serve(world);
  await ui.sees("Nothing needs you");
});

/** The daemon compresses only the copy that is built into it. */
async function sizeOf(request) {
  const { responseBodySize } = await request.sizes();
  const isPlain = process.env.T3_APP_DIR && ["script", "stylesheet"].includes(request.resourceType());
  return isPlain ? gzipSync(await (await request.response()).body()).length : responseBodySize;
}

uiScenario("the first load is under 150 KB, even of a thread with code", async (ui, world) => {
  const thread = await idleThread(world, "@@say ```ts\\nconst a = 1;\\n```");
  const requests = [];
  ui.page.on("request", (request) => requests.push(request));
  const transferred = async () => {
    await ui.page.evaluate("document.fonts.ready.then(() => true)");
    return (await Promise.all(requests.map(sizeOf))).reduce((sum, size) => sum + size);
  };
  await ui.signIn("/app/new");
  await ui.message.waitFor();
  const first = await transferred();
  await ui.page.locator(`a[href$='${thread.id}']`).click();
  await ui.page.locator(".hljs-keyword").waitFor();
  const withThread = await transferred();
  console.log(`The first load is ${first} bytes, and ${withThread} with a thread that has code.`);
  assert.ok(first > 20_000 && withThread < 150_000);

  const policy = (await requests[0].response()).headers()["content-security-policy"];
  assert.match(policy, /frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe/);
}, { context: { serviceWorkers: "block" } });

/** Goes through the whole list in ten jumps. */
const scrollThrough = `(async () => {
  const list = document.querySelector(".side-list");
  for (let step = 1; step <= 10; ++step) {
    list.scrollTop = (list.scrollHeight * step) / 10;
    await new Promise(requestAnimationFrame);
  }
})()`;

uiScenario("the sidebar draws only what is in view of 10,000 threads", async (ui, world) => {
  const project = await addProject(world);
  const headers = { authorization: `Bearer ${world.token}` };
  const { ticket } = await (await fetch(`${ui.origin}/api/auth/websocket-ticket`, { method: "POST", headers })).json();
  const url = `${ui.origin.replace("http", "ws")}/ws?orchestrationProtocol=2&wsTicket=${ticket}`;
  const client = await connectEffectClient(url);
  const oldest = randomUUID();
  const create = (title, threadId = randomUUID()) => client.call("orchestration.dispatchCommand", {
    type: "thread.create", commandId: randomUUID(), threadId, projectId: project.id, title,
    ...origin, ...modes, branch: null, worktreePath: null,
  });
  try {
    await create("The oldest", oldest);
    for (let made = 1; made < 10_000; made += 101) {
      await Promise.all(Array.from({ length: 101 }, (_, index) => create(`Thread ${made + index}`)));
    }
    await ui.signIn();
    await ui.press("Show 9988 more");
    await create("The newest");
    await ui.role("link", /The newest/).waitFor();
    await ui.page.evaluate(scrollThrough);
    // Its row has taken over the elements of another.
    await ui.role("link", /The oldest/).hover();
    await ui.menu("Actions for The oldest", "Pin");
    await ui.role("link", /The oldest/).waitFor({ state: "detached" });
    await ui.page.evaluate(`document.querySelector(".side-list").scrollTop = 0`);
    await ui.role("button", "Pinned").waitFor();
    await ui.page.locator(`a[href$='${oldest}']`, { hasText: "The oldest" }).waitFor();
    assert.ok((await ui.page.locator(".side-row").count()) < 80);
  } finally {
    await client.close();
  }
});
