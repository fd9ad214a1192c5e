// An ACP agent for what the scripted one cannot say.
//   stamps COUNT MS    deltas that hold the monotonic time at which they were written
//   prose FROM BYTES   that part of the manual's text, four words to a delta

import { readdirSync, readFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const docs = new URL("../../docs/", import.meta.url);
const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
const manual = pages.map((name) => readFileSync(new URL(name, docs), "utf8")).join("").replace(/[^\n -~]/g, "");

const send = (frame) => writeSync(1, `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
const say = (text) =>
  send({
    method: "session/update",
    params: { sessionId: "one", update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } },
  });

async function answer(prompt) {
  const [, verb, first, second] = prompt.match(/(stamps|prose) (\d+) (\d+)$/) ?? [];
  if (verb === "stamps") {
    for (let count = 0; count < first; ++count) {
      await sleep(Number(second));
      say(`${process.hrtime.bigint()} `);
    }
  } else {
    const from = first % manual.length;
    const text = verb ? manual.repeat(2 + second / manual.length).slice(from, from + Number(second)) : "Ready.";
    text.match(/(\s*\S+){1,4}|\s+/g).forEach(say);
  }
  return { stopReason: "end_turn" };
}

const answers = {
  "initialize": () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": () => ({ sessionId: "one" }),
  "session/prompt": ({ prompt }) => answer(prompt.at(-1).text),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    send({ id, result: (await answers[method]?.(params)) ?? {} });
  }
}
