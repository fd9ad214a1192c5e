// The Files tab, pictures and renders in Chromium.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { inspectBothWidths, uiScenario } from "./app/browser.mjs";
import { OPERATE, READ } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { mcp } from "./harness/tasks.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const scopes = [READ, OPERATE, "filesystem:read", "filesystem:write"];
const icon = readFileSync(new URL("../../src/web/public/icon-192.png", import.meta.url));
const untilDrawn = (image) => until("it is drawn", () => image.evaluate(({ naturalWidth }) => naturalWidth === 192));

/** A TCP and a UDP port that count what reaches them. */
async function listeners() {
  const heard = { tcp: 0, udp: 0 };
  const tcp = createServer((socket) => (++heard.tcp, socket.destroy())).listen(0, "127.0.0.1").unref();
  const udp = createSocket("udp4", () => ++heard.udp).bind(0, "127.0.0.1").unref();
  await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
  return { heard, url: `http://127.0.0.1:${tcp.address().port}/`, stun: `stun:127.0.0.1:${udp.address().port}` };
}

const peerScript = ({ stun }) => `const peer = new RTCPeerConnection({ iceServers: [{ urls: "${stun}" }] });
  peer.createDataChannel(""); peer.setLocalDescription(); window.kept = peer;`;

/** A frame of its own has the WebRTC that was taken from the page. */
const callingPage = (ports) => `<iframe srcdoc='<script>console.log("calling"); ${peerScript(ports)}</script>'></iframe>`;

/** A page that tries each other way out, and says which of the app's things it could read. */
function pryingPage(ports) {
  const { url } = ports;
  return `<link rel="preconnect" href="${url}"><link rel="prefetch" href="${url}"><link rel="stylesheet" href="${url}">
    <h2 style="height: 300px">Sales</h2><img src="${url}" alt=""><iframe src="${url}"></iframe>
    <form action="${url}" target="_blank"></form>
    <button onclick="location = '${url}'">Leave</button>
    <script>
      const tries = {
        cookie: () => document.cookie, storage: () => localStorage, app: () => top.document, wrapper: () => parent.document,
        fetch: () => fetch("${url}", { mode: "no-cors" }), daemon: () => fetch(location.ancestorOrigins[1] + "/healthz"),
        popup: () => open("${url}").close(), top: () => { if (top === self) throw 1; top.location = "${url}"; },
        peer: () => { ${peerScript(ports)} },
        unseen: () => { new WebSocket("${url.replace("http", "ws")}"); navigator.sendBeacon("${url}"); throw 1; },
        form: () => { document.forms[0].submit(); throw 1; },
      };
      Promise.all(Object.entries(tries).map(async ([name, run]) => { try { await run(); return name; } catch { return []; } }))
        .then((got) => document.querySelector("h2").textContent = "Got: [" + got.flat() + "]");
    </script>`;
}

uiScenario("a render runs its script, and reaches no network and no credential; images show", async (ui, world) => {
  const [guarded, control] = [await listeners(), await listeners()];
  world.write("repo/out/my chart.png", icon);
  world.write("repo/page.html", pryingPage(guarded));
  const script = `${mcp("t3_render", { title: "Sales", path: "page.html" })} @@say ![Chart](out/my%20chart.png)`;
  const thread = await Thread.start(world, script, [...scripted, "--attach", world.write("shot.png", icon)]);
  await thread.wait();
  await ui.signIn(`/app/thread/${thread.id}`, scopes);
  await untilDrawn(ui.role("img", "Chart"));
  await untilDrawn(ui.role("img", "shot.png"));
  const frame = ui.page.getByTitle("Sales", { exact: true });
  const inner = frame.contentFrame().getByTitle("Page").contentFrame();
  assert.equal(await inner.getByText("Got:").textContent(), "Got: []");
  await until("the frame has grown", async () => (await frame.boundingBox()).height > 300);
  await ui.shoot("render");
  await inner.getByRole("button").dispatchEvent("click");

  const [tab] = await Promise.all([ui.context.waitForEvent("page"), ui.press("Open Sales")]);
  const alone = tab.getByTitle("Page").contentFrame();
  assert.equal(await alone.getByText("Got:").textContent(), "Got: []");
  await alone.getByRole("button").dispatchEvent("click");

  // Chromium may answer this one by ending the page's process.
  world.write("repo/call.html", callingPage(guarded));
  const caller = await ui.context.newPage();
  const tried = new Promise((resolve) => caller.on("console", resolve).on("crash", resolve));
  caller.goto((await world.call("file_url", { threadId: thread.id, path: "call.html" })).url).catch(() => {});
  await tried;

  // The same pages, with nothing in their way, begin later and reach both of their ports.
  await (await ui.context.newPage()).setContent(pryingPage(control) + callingPage(control), { waitUntil: "commit" });
  await until("the unguarded pages are heard", () => control.heard.tcp > 3 && control.heard.udp > 1);
  assert.deepEqual(guarded.heard, { tcp: 0, udp: 0 });
  assert.equal(ui.path, `/app/thread/${thread.id}`);
  await Promise.all(ui.context.pages().map((page) => page.close()));
  // The page's own tries are breaches of the policy.
  ui.faults = [];
});

uiScenario("a file is found, edited and saved, and an edit outlasts a reload and a conflict", async (ui, world) => {
  world.write("repo/src/cart.js", "const a = 1;\r\nconst total = 2;\r\n");
  world.write("repo/logo.png", icon);
  const thread = await Thread.start(world, "Hi");
  await thread.wait();
  await ui.signIn(`/app/thread/${thread.id}/files`, scopes);
  await ui.role("link", "logo.png").click();
  await untilDrawn(ui.role("img", "logo.png"));
  await ui.press("Contents");
  await ui.role("textbox", "Search files").fill("total");
  await ui.role("link", /const total/).click();
  await ui.page.locator(".source .hljs-keyword").first().waitFor();
  await ui.shoot("files");

  await ui.press("Edit");
  const content = ui.role("textbox", "Content");
  await content.fill("const mine = 1;\n");
  await ui.page.reload();
  assert.equal(await content.inputValue(), "const mine = 1;\n");
  await ui.sees("32 B");
  world.write("repo/src/cart.js", "const theirs = 1;\r\n");
  await ui.press("Save");
  await ui.sees("-const theirs = 1;");
  assert.equal(world.read("repo/src/cart.js"), "const theirs = 1;\r\n");
  await inspectBothWidths(ui, "files-conflict");
  await ui.press("Overwrite");
  await ui.role("button", "Done").waitFor();
  assert.equal(world.read("repo/src/cart.js"), "const mine = 1;\r\n");
});
