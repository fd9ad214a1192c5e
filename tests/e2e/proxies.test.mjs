// Requests to other systems follow the environment's proxies and trusted certificates, as curl does.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect } from "node:net";
import { after } from "node:test";
import { until } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { viaFinder } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";

const servers = [];
after(() => servers.forEach((server) => server.close()));

async function listening(server) {
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** A receiver of notifications, whose certificate is from an authority that no system knows. */
async function privateReceiver(world) {
  const request = (name, more) => {
    const words = `req -x509 -newkey ed25519 -nodes -subj /CN=${name} -keyout ${name}.key ${more}`;
    world.exec("openssl", ...words.split(" "));
  };
  world.folder("trusted");
  request("ca", "-out trusted/ca.pem");
  request("site", "-out site.pem -CA trusted/ca.pem -CAkey ca.key -addext subjectAltName=DNS:hooks.test,IP:127.0.0.1");
  world.exec("openssl", "rehash", "trusted");
  const paths = [];
  const identity = { cert: world.read("site.pem"), key: world.read("site.key") };
  const server = https.createServer(identity, ({ url }, response) => {
    paths.push(url);
    response.end();
  });
  return { port: await listening(server), paths };
}

/** It wants the password "sesame", and takes every tunnel to `port` on loopback. */
async function proxyTo(port) {
  const asked = [];
  const server = http.createServer(({ url }, response) => {
    asked.push(url);
    response.end();
  });
  server.on("connect", ({ url, headers }, client) => {
    client.on("error", () => {});
    if (headers["proxy-authorization"] !== `Basic ${btoa("me:sesame")}`) {
      client.end("HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n");
      return;
    }
    asked.push(url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(port, "127.0.0.1").on("error", () => client.destroy())).pipe(client);
  });
  const own = await listening(server);
  return { asked, url: (password) => `http://me:${password}@127.0.0.1:${own}` };
}

async function notify(world, urls, env) {
  world.settings({ notifications: urls.map((url) => ({ url })) });
  Object.assign(world.env, env);
  const daemon = await world.serve();
  assert.doesNotMatch(readFileSync(`/proc/${daemon.pid}/maps`, "utf8"), /libcurl/);
  await (await Thread.start(world, "@@mcp t3-code t3_project_list {} @@say Done.")).wait();
}

scenario("requests take the proxy, but for NO_PROXY and those to the daemon itself", async (world) => {
  const { port, paths } = await privateReceiver(world);
  const proxy = await proxyTo(port);
  await notify(world, ["https://hooks.test/far", `https://127.0.0.1:${port}/near`, "http://plain.test/open"], {
    HTTPS_PROXY: proxy.url("sesame"),
    http_proxy: proxy.url("sesame"),
    NO_PROXY: "127.0.0.1",
    SSL_CERT_FILE: world.path("trusted/ca.pem"),
  });
  await until("all have come", () => paths.length === 2 && proxy.asked.length === 2);
  await world.t3(["status"], { env: { NO_PROXY: "" } });
  assert.deepEqual(paths.sort(), ["/far", "/near"]);
  assert.deepEqual(proxy.asked.sort(), ["hooks.test:443", "http://plain.test/open"]);
});

scenario("behind a proxy, an agent calls its tools directly", async (world) => {
  await world.useModel("codex");
  const proxy = await proxyTo(0);
  Object.assign(world.env, { http_proxy: proxy.url("sesame"), HTTP_PROXY: proxy.url("sesame") });
  const thread = await Thread.start(world, `${viaFinder("t3_thread_list", {})} @@echo`, ["--provider", "codex"]);
  assert.match((await thread.wait()).reply, /currentThreadId/);
  assert.deepEqual(proxy.asked.filter((url) => url.includes("127.0.0.1")), []);
});

scenario("a proxy's refusal is named, and its password is not", async (world) => {
  const proxy = await proxyTo(0);
  await notify(world, ["https://hooks.test/far"], { ALL_PROXY: proxy.url("wrong-word") });
  await until("it is logged", () => world.logs().includes("the proxy answered 407"));
  assert.doesNotMatch(world.logs(), /wrong-word/);
});

for (const [variable, path] of [["CURL_CA_BUNDLE", "trusted/ca.pem"], ["SSL_CERT_DIR", "trusted"]]) {
  scenario(`${variable} names whom to trust`, async (world) => {
    const { port, paths } = await privateReceiver(world);
    await notify(world, [`https://127.0.0.1:${port}/`], { [variable]: world.path(path) });
    await until("it has come", () => paths.length > 0);
  });
}

scenario("an authority that the system does not know is refused", async (world) => {
  const { port, paths } = await privateReceiver(world);
  await notify(world, [`https://127.0.0.1:${port}/`], {});
  await until("it is logged", () => /certificate of .* is refused: .*issuer/.test(world.logs()));
  assert.deepEqual(paths, []);
});
