// What t3 does for ACP agents beyond the protocol.

import assert from "node:assert/strict";
import { fakeAgent, framesOf } from "./harness/fake_agent.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

scenario("the stdio relay acts as its thread with an empty environment, and names no token", async (world) => {
  const flags = fakeAgent(world, (agent) => {
    let server;
    return {
      "session/new": ({ mcpServers }) => {
        [server] = mcpServers;
        return { sessionId: agent.sessionId };
      },
      "session/prompt": async () => {
        const { execFileSync } = await import("node:child_process");
        const params = { name: "orchestrator_capabilities", arguments: {} };
        const input = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
        return agent.say(execFileSync(server.command, server.args, { env: {}, input, encoding: "utf8" }));
      },
    };
  });
  const thread = await Thread.start(world, "hello", flags);
  const { result } = JSON.parse((await thread.wait()).reply);
  assertHas(JSON.parse(result.content[0].text), { parentThreadId: thread.id });
  const [{ args }] = framesOf(world).find(({ method }) => method === "session/new").params.mcpServers;
  const token = world.exec("cat", args.find((argument) => argument.endsWith("/token")));
  assert.ok(token.length > 32 && !JSON.stringify(framesOf(world)).includes(token));
});

scenario("a release that is too old is named in the list, by doctor and in the thread", async (world) => {
  const flags = fakeAgent(world, () => ({
    initialize: () => ({ protocolVersion: 1, agentInfo: { version: "0.9.0" } }),
    "session/set_mode": () => ({}),
  }));
  const binaryPath = world.write("old", `#!/bin/sh\nexec node ${world.path("fake.mjs")}\n`, 0o755);
  world.settings({ providerInstances: { fake: { driver: "gemini", config: { binaryPath } } } });
  const tooOld = /Gemini CLI 0\.9\.0 is too old.*needs 0\.\d+\.\d+ or later.*npm install/;

  const thread = await Thread.start(world, "hello", [...flags, "--sandbox", "none"]);
  await thread.wait();
  assert.match((await thread.items()).find(({ type }) => type === "system_notice").text, tooOld);
  const [provider] = await world.json(["provider", "list", "fake"]);
  assertHas(provider, { status: "warning", version: "0.9.0" });
  assert.match(provider.message, tooOld);
  assert.match((await world.launch(["doctor"]).done).stdout.replace(/\s+/g, " "), tooOld);
});
