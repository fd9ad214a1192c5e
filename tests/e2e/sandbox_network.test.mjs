import assert from "node:assert/strict";
import { createServer } from "node:http";
import { assertLimits, byDefault, callAs, noticesOf, powersOf } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";

/** A server on an address of loopback, and commands that reach it through the proxy, by a tunnel, and directly. */
async function host(address) {
  const server = createServer((request, response) => response.end(`${++made.requests} ${request.url}`));
  await new Promise((resolve) => server.listen(0, address, resolve).unref());
  const name = `${address}:${server.address().port}`;
  const curl = (flag) => `curl --silent --fail ${flag} http://${name}/path | grep ' /path$'`;
  const made =
    { name, requests: 0, proxied: curl(""), tunnelled: curl("--proxytunnel"), direct: curl("--noproxy '*'") };
  return made;
}

scenario("a listed network reaches what is listed, and a person can allow more", async (world) => {
  const [listed, local, remote, other, otherLocal] =
    await Promise.all(["127.0.0.2", "127.0.0.1", "127.0.0.3", "127.0.0.4", "127.0.0.1"].map(host));
  world.settings({ sandbox: { hosts: [listed.name, `http://${local.name}/`] } });
  world.git(world.repo, "remote", "add", "origin", `http://${remote.name}/project.git`);
  const thread = await WorkingThread.start(world, "hello", [...byDefault, "--network", "listed"]);
  const ownServer = `node -e 'http.createServer((_, r) => r.end()).listen(8123, () =>
    fetch("http://localhost:8123").then(() => process.exit()))'`;
  await assertLimits(thread, {
    allowed: [listed.proxied, listed.tunnelled, local.direct, remote.proxied, ownServer, `${world.binary} thread list`],
    refused: [listed.direct, other.proxied, other.tunnelled, other.direct, otherLocal.direct,
      `curl --silent --fail --noproxy '' http://${otherLocal.name}/`],
  });
  assert.deepEqual([other.requests, otherLocal.requests], [0, 0]);
  const advice = `refused to reach ${other.name}. To allow that: t3 thread allow ${thread.id} ${other.name}`;
  assert.ok((await noticesOf(thread)).includes(advice));

  await assertLimits(thread, { refused: [`${world.binary} thread allow ${thread.id} ${other.name}`, other.proxied] });
  await assertRefused(world, ["thread", "allow", thread.id, "two words"], /is no host/);
  await world.t3(["thread", "allow", thread.id, other.name]);
  await assertLimits(thread, { allowed: [other.proxied] });
}, { ordinaryUser: true });

scenario("with no network a thread has only t3's tools, and so has all that it starts", async (world) => {
  const listed = await host("127.0.0.2");
  world.settings({ sandbox: { hosts: [listed.name] } });
  const flags = [...byDefault, "--network", "none"];
  const thread = await WorkingThread.start(world, "hello", flags);
  await assertLimits(thread, { refused: [listed.proxied, listed.direct] });
  assertHas(await callAs(thread, "delegate_task", { task: "hello", network: "open" }), { code: "capability_denied" });
  const { childThreadId } = await callAs(thread, "delegate_task", { task: `@@shell ${listed.proxied}`, mode: "wait" });
  for (const made of [new Thread(world, childThreadId), await thread.fork()]) {
    assert.equal(powersOf((await made.show()).thread), "full-access workspace none");
  }
  const { verification } = await (await Thread.start(world, "hello", [...flags, "--verify", listed.proxied])).wait(1);
  assert.match(verification.outputTail, /refused to reach[^]*sandbox\.hosts/);
  assert.equal(listed.requests, 0);
  await assertRefused(world, ["thread", "start", ".", "hello", ...flags, "--sandbox", "none"], /Only a sandbox/);
});

scenario("the sandbox's proxy goes through the user's", async (world) => {
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", () => socket.end("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"));
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve).unref());
  world.env.http_proxy = `http://127.0.0.1:${proxy.address().port}`;
  world.settings({ sandbox: { hosts: ["*.listed.invalid"] } });
  await assertLimits(await WorkingThread.start(world, "hello", [...byDefault, "--network", "listed"]), {
    allowed: ["curl --silent --fail http://a.listed.invalid/"],
    refused: ["unlisted.invalid", "a.listed.invalid:22", "a.listed.invalid.else.invalid"]
      .map((name) => `curl --silent --fail http://${name}/`),
  });
  assert.deepEqual(tunnels, ["a.listed.invalid:80"]);
});
