// A client for Chromium's DevTools protocol and for WebDriver BiDi, whose calls have one shape.

import { once } from "node:events";
import WebSocket from "ws";
import { until } from "../harness/processes.mjs";

/** Starts a browser, and connects to the address that it prints, plus `path`. */
export async function launchBrowser(world, argv, { path = "" } = {}) {
  const child = world.spawn(argv);
  const address = () => child.stderr.match(/listening on (ws:\S+)\n/)?.[1];
  await until("the browser listens", () => child.ended || address());
  if (child.ended) {
    throw new Error(`The browser did not start: ${child}`);
  }
  const socket = new WebSocket(address() + path, { maxPayload: 0 });
  await once(socket, "open");

  const events = [];
  const waiting = new Map();
  let lastId = 0;
  socket.on("error", () => {});
  socket.on("close", () => waiting.forEach((settle) => settle({ error: "The browser has gone." })));
  socket.on("message", (data) => {
    const message = JSON.parse(data);
    (waiting.get(message.id) ?? ((event) => events.push(event)))(message);
    waiting.delete(message.id);
  });
  const send = (method, params = {}, sessionId = undefined) => new Promise((resolve, reject) => {
    waiting.set(++lastId, ({ result, error, message = "" }) =>
      error ? reject(new Error(`${method}: ${JSON.stringify(error)} ${message}`)) : resolve(result));
    socket.send(JSON.stringify({ id: lastId, method, params, sessionId }));
  });
  return { child, send, events };
}
