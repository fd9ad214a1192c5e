// The proxy that shows a thread's server from another origin.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import WebSocket from "ws";
import { bearer, Doors } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { withDevServer } from "./harness/shells.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";

scenario("a preview lets one session in to one port, and keeps the daemon's cookies from the server", async (world) => {
  withDevServer(world);
  await world.serve(["--lan"]);
  const thread = await WorkingThread.start(world, "hi");
  const { token, sessionId } = await world.call("auth_session_issue");
  const open = async (port) => (await world.post("preview_open", { threadId: thread.id, port }, bearer(token))).body;
  const { firstPort, ...idle } = await open();
  assert.deepEqual(idle, { listening: [] });
  for (const port of [firstPort - 1, firstPort + 10, world.runtime.port]) {
    assert.match((await open(port)).message, /is not the thread's/);
  }

  await thread.do("script run", "Dev");
  const { previewPort, path } = await until("the server listens", async () => (await open()).port && open());
  const origin = `https://127.0.0.1:${previewPort}`;
  const tls = { ca: readFileSync(`${world.base}/runtime/certificate.pem`) };
  const preview = new Doors(origin, tls);
  const statusOf = async (route, headers, doors = preview) => (await doors.send(route, headers)).status;
  const entrance = await preview.send(`GET ${path}&to=//example.invalid`);
  assert.equal(entrance.headers.location, `${origin}//example.invalid`);
  assert.match(entrance.headers["set-cookie"][0], /HttpOnly.*Secure/);
  const [cookie] = entrance.headers["set-cookie"][0].split(";");

  const sent = { cookie: `t3_session=half; ${cookie}; cart=0`, origin };
  const { body, headers } = await preview.send("POST /echo?import&a=%2F", sent, "x".repeat(200_000));
  assertHas(body, { url: "/echo?import&a=%2F", method: "POST", body: "x".repeat(200_000) });
  const host = `localhost:${firstPort}`;
  assertHas(body.headers, { cookie: "cart=0", host, origin: `http://${host}` });
  assertHas(headers, { "set-cookie": ["cart=1"], "clear-site-data": undefined, connection: "close" });
  assert.equal((await preview.send("GET /moved", { cookie })).headers.location, `${origin}/here`);

  const next = await open(firstPort + 1);
  const nextDoors = new Doors(`https://127.0.0.1:${next.previewPort}`, tls);
  const [nextCookie] = (await nextDoors.send(`GET ${next.path}`)).headers["set-cookie"][0].split(";");
  assert.equal(await statusOf("GET /", { cookie: nextCookie }, nextDoors), 502);
  const [name, pass] = cookie.split("=");
  for (const [route, given] of [
    ["GET /", {}],
    ["GET /", bearer(world.token)],
    ["GET /", { cookie: `${name}=${nextCookie.split("=")[1]}` }],
    ["GET /", { cookie: `${name}=9${pass}` }],
    [`GET /.t3-preview?pass=${pass}`, {}],
    [`GET ${next.path}`, {}],
    ["POST /echo", { cookie, origin: nextDoors.origin }],
    ["GET /echo", { cookie, "sec-fetch-site": "same-site", "sec-fetch-mode": "no-cors" }],
  ]) {
    assert.equal(await statusOf(route, given), 403, `${route} ${JSON.stringify(given)}`);
  }

  const socket = new WebSocket(`${origin.replace("http", "ws")}/hot`, { headers: { cookie, origin }, ...tls });
  await once(socket, "open");
  socket.send("hello");
  assert.equal(String(await once(socket, "message")), "hot 1,false");
  await world.call("auth_session_revoke", { id: sessionId });
  socket.send("again");
  await once(socket, "close");
  assert.equal(await statusOf("GET /", { cookie }), 403);

  const own = await world.call("preview_open", { threadId: thread.id });
  assert.equal(await statusOf(`GET ${own.path}`), 303);
  await thread.do("thread delete");
  assert.equal(await statusOf(`GET ${own.path}`), 403);
});
