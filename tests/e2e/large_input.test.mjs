// What a line or a body at its limit costs, in the shapes that cost most, with the daemon's memory capped.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bearer, Doors } from "./harness/doors.mjs";
import { fakeAgent } from "./harness/fake_agent.mjs";
import { until } from "./harness/processes.mjs";
import { entriesOf, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

const MiB = 1 << 20;

const memoryOf = (pid, name) =>
  readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`^${name}:\\s*(\\d+)`, "m"))[1] * 1024;

/** Gives what `work` gives, and requires that it raised the daemon's memory by at most four times `bytes`. */
async function costing(world, what, bytes, work) {
  const { pid } = world.runtime;
  // A sanitizer maps terabytes, and holds on to what is freed.
  const sanitized = memoryOf(pid, "VmData") > MiB * MiB;
  if (!sanitized) {
    world.exec("prlimit", "--pid", pid, `--data=${1024 * MiB}:`);
  }
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = memoryOf(pid, "VmRSS");
  const result = await work();
  const cost = memoryOf(pid, "VmHWM") - before;
  console.log(`${what}: ${Math.round(cost / MiB)} MiB`);
  assert.ok(sanitized || cost <= 4 * bytes, `${what} took ${cost / MiB} MiB.`);
  return result;
}

const errorsOf = async (thread) =>
  (await thread.items()).filter(({ type }) => type === "error").map(({ text }) => text);

for (const [shape, start, unit, end, errors] of [
  ["small objects", "[", '{"a":1},', "0]", /^[^\n]*100000 values[^\n]*$/],
  ["one string", '"', "output\\n", '"', /^$/],
]) {
  scenario(`a turn completes whose tool result is 64 MiB of ${shape}`, async (world) => {
    world.write("shape.json", JSON.stringify([start, unit, end]));
    const flags = fakeAgent(world, (agent) => ({
      "session/prompt": async () => {
        const fs = await import("node:fs");
        const [open, each, close] = JSON.parse(fs.readFileSync(`${process.env.HOME}/shape.json`));
        const update =
          { sessionUpdate: "tool_call", rawOutput: "HUGE", toolCallId: "t", title: "t", status: "completed" };
        const params = { update, sessionId: agent.sessionId };
        const line = JSON.stringify({ jsonrpc: "2.0", method: "session/update", params });
        process.stdout.write(`${line.replace('"HUGE"', open + each.repeat((8 << 20) - 100) + close)}\n`);
        return agent.say("Done.");
      },
    }));
    await world.serve();
    const thread = await costing(world, `A line of ${shape}`, 64 * MiB, async () => {
      const started = await Thread.start(world, "go", flags);
      assert.equal((await started.wait()).reply, "Done.");
      return started;
    });
    assert.match((await errorsOf(thread)).join("\n"), errors);
    assert.equal((await thread.items()).find(({ type }) => type === "dynamic_tool").status, "completed");
  });
}

scenario("a long line that a daemon died over is skipped by the next, but not after a restart", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": async () => {
      const fs = await import("node:fs");
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Long. " } };
      const params = { sessionId: agent.sessionId, update };
      process.stdout.write(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params }).padEnd(9 << 20));
      while (!fs.existsSync(`${process.env.HOME}/go`)) {
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
      fs.rmSync(`${process.env.HOME}/go`);
      process.stdout.write("\n");
      return agent.say("Short.");
    },
  }));
  const agents = join(world.base, "runtime/agents");
  const isNoted = () =>
    entriesOf(agents).some((id) => entriesOf(join(agents, id)).some((name) => name.startsWith("fatal-")));
  const thread = await Thread.start(world, "go", flags);
  await until("the line is being read", isNoted);
  await world.t3(["restart"]);
  world.write("go", "");
  assert.equal((await thread.wait()).reply, "Long. Short.");
  await until("the line is stored", () => !isNoted());

  await thread.send("again");
  await until("the line is being read", isNoted);
  await world.killDaemon();
  world.write("go", "");
  assert.equal((await thread.wait()).reply, "Short.");
  assert.match((await errorsOf(thread)).join("\n"), /^The daemon died[^\n]*$/);
});

const size = 16 * MiB - 1000;
const longKey = (number) => `${number}`.padEnd(160, "k");
const bodies = {
  "small objects": [() => Array(size / 3 | 0).fill({}), /100000 values/],
  "one string": [() => "line\n".repeat(size / 6 | 0)],
  "the most values": [() => Object.fromEntries(Array.from({ length: 99_000 }, (_, n) => [longKey(n), {}]))],
};
const doorsAtLimit = {
  REST: async (world, doors, extra) =>
    (await doors.send("POST /api/v1/t3_project_list", bearer(world.token), { extra })).text,
  MCP: async (world, doors, extra) => {
    const headers = { ...bearer(world.token), "content-type": "application/json", accept: "application/json" };
    const params = { name: "t3_project_list", arguments: { extra } };
    return (await doors.send("POST /mcp", headers, { jsonrpc: "2.0", id: 1, method: "tools/call", params })).text;
  },
  WebSocket: async (world, doors, extra) => {
    const socket = await doors.socket(bearer(world.token));
    const [answer] = await Promise.all([socket.request("t3d.t3_project_list", { extra }), socket.assertServed()]);
    return JSON.stringify(answer);
  },
};

for (const [door, send] of Object.entries(doorsAtLimit)) {
  scenario(`16 MiB sent to ${door} cost at most four times that`, async (world) => {
    for (const [shape, [make, expected = /projects/]] of Object.entries(bodies)) {
      const doors = await Doors.serve(world);
      assert.match(await costing(world, `${door}, ${shape}`, 16 * MiB, () => send(world, doors, make())), expected);
      await world.t3(["stop"]);
    }
  });
}

scenario("an attachment of 10 MiB costs at most four times its body", async (world) => {
  await world.serve();
  const dataBase64 = Buffer.alloc(10 * MiB, "x").toString("base64");
  const upload = () => world.call("attachment_upload", { name: "a", dataBase64 });
  await costing(world, "An attachment", dataBase64.length, upload);
});
