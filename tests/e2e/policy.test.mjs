// The managed policy, at its real path: this file's own mount namespace has a copy of /etc.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { bearer, Doors, newCode, newToken } from "./harness/doors.mjs";
import { Hook } from "./harness/hooks.mjs";
import { rpc, startAgent } from "./harness/mcp.mjs";
import { PushService } from "./harness/push.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { idleThread } from "./harness/unattended.mjs";

const file = "/etc/t3code/policy.json";
const basics = { schemaVersion: 1, organization: "Acme", supportUrl: "https://help.example.test" };

function withPolicy(name, body) {
  scenario(name, async (world) => {
    const copy = world.folder("etc");
    // Some of /etc cannot be read from a user namespace, and none of that is needed.
    execFileSync("sh", [
      "-ec",
      `cp -a /etc/. ${copy} 2>/dev/null || true; mkdir -p ${copy}/t3code; mount --bind ${copy} /etc`,
    ]);
    try {
      await body(world, (policy) => fs.writeFileSync(file, JSON.stringify({ ...basics, ...policy }), { mode: 0o644 }));
    } finally {
      execFileSync("umount", ["--lazy", "/etc"]);
    }
  });
}

withPolicy(
  "a policy that is unknown, broken or writable by others keeps the daemon from starting",
  async (world, install) => {
    assertHas(await world.json(["policy", "show"]), { installed: false });
    await assertRefused(world, ["policy", "check", file], /policy.json/);
    for (const [policy, pattern] of [
      [{ schemaVersion: 2 }, /schemaVersion/],
      [{ organization: " " }, /organization/],
      [{ limit: {} }, /limit must be left out/],
      [{ limits: { maxRuntimeMod: "auto" } }, /limits.maxRuntimeMod/],
      [{ limits: { maxRuntimeMode: "safe" } }, /limits.maxRuntimeMode/],
      [{ limits: { providers: { allowedDrivers: "codex" } } }, /allowedDrivers/],
      [{ limits: { clients: ["phone"] } }, /clients/],
      [{ limits: { webhookTasks: "false" } }, /webhookTasks/],
      [{ limits: { maxRuntimeMode: null } }, /maxRuntimeMode must be given a value/],
      [{ settings: { defaultRuntimeMode: { value: "safe", locked: true } } }, /defaultRuntimeMode/],
      [{ settings: { defaultRuntimeMode: { locked: true } } }, /value/],
    ]) {
      install(policy);
      for (const command of [["policy", "check", file], ["serve"], ["project", "list"]]) {
        await assertRefused(world, command, pattern);
      }
    }
    fs.writeFileSync(file, `{"limits": {"maxRuntimeMode": "auto"}, "limits": {}, ${JSON.stringify(basics).slice(1)}`);
    await assertRefused(world, ["serve"], /limits stands twice/);
    install({ limits: { telemetry: false, updates: { mode: "off" } } });
    assertHas(await world.json(["policy", "check", file]), { valid: true, organization: "Acme" });
    fs.chmodSync(file, 0o664);
    await assertRefused(world, ["serve"], /other than root/);
    fs.rmSync(file);
    fs.symlinkSync("nowhere", file);
    await assertRefused(world, ["serve"], /Cannot read/);
  },
);

withPolicy("drivers and modes are limited, for an agent that is older than the policy too", async (world, install) => {
  const old = await idleThread(world);
  install({ limits: { maxRuntimeMode: "approval-required", providers: { allowedDrivers: ["scripted", "acp"] } } });
  world.settings({ providerInstances: { own: { driver: "acp", config: { command: [world.binary, "agent"] } } } });
  assertHas(await world.json(["policy", "show"]), { installed: true, loaded: false });
  await world.t3(["restart"]);
  const shown = await world.json(["policy", "show"]);
  assertHas(shown, { loaded: true, organization: "Acme" });
  assert.deepEqual(world.runtime.managedPolicy, { source: file, organization: "Acme", fingerprint: shown.fingerprint });

  const start = (...flags) => ["thread", "start", ".", "@@say Hi.", ...flags];
  await assertRefused(
    world,
    start("--provider", "codex"),
    /policy of Acme does not allow the driver codex.*help.example.test/,
  );
  await assertRefused(world, start(...scripted), /above approval-required/);
  await assertRefused(world, start("--provider", "own"), /no command/);
  await old.send("@@shell touch ~/ran");
  assertHas((await old.wait(1)).failure, { code: "mode_refused" });
  assert.ok(!fs.existsSync(world.path("ran")));
  const fresh = await Thread.start(world, "@@say Hi.", ["--provider", "scripted"]);
  assertHas((await fresh.read()).thread, { runtimeMode: "approval-required" });
});

withPolicy(
  "a locked setting beats the user's and a project's, which come back when the policy goes",
  async (world, install) => {
    const { id } = await world.json(["project", "add", "."]);
    const text = JSON.stringify({
      branchNamePrefix: "mine",
      projectSettingsOverrides: { [id]: { defaultRuntimeMode: "full-access" } },
    });
    world.settings(text);
    install({
      settings: {
        defaultRuntimeMode: { value: "auto-accept-edits", locked: true },
        branchNamePrefix: { value: "acme" },
      },
      limits: {
        providers: { instances: { scripted: { locked: true, environment: [{ name: "SITE", value: "acme" }] } } },
      },
    });
    const launch = async (...flags) =>
      Thread.start(world, "@@shell echo site=$SITE", ["--provider", "scripted", "--new-worktree", ...flags]);
    const limited = await launch();
    await limited.request();
    const { runtimeMode, branch } = (await limited.read()).thread;
    assert.deepEqual([runtimeMode, branch.split("/")[0]], ["auto-accept-edits", "mine"]);
    assert.match((await (await launch("--runtime-mode", "full-access")).wait()).reply, /site=acme/);
    fs.rmSync(file);
    await world.t3(["restart"]);
    assertHas((await (await launch()).read()).thread, { runtimeMode: "full-access" });
    assert.equal(world.read(".t3d/userdata/settings.json"), text);
  },
);

withPolicy("clients and webhook tasks can be forbidden", async (world, install) => {
  const doors = await Doors.serve(world);
  const hook = await Hook.make(world, "Hi.");
  const { token } = await world.call("auth_session_issue");
  const pair = async (headers) => {
    const { credential } = await world.call("auth_pairing_create");
    return (await doors.send("POST /api/auth/browser-session", headers, { credential })).status;
  };
  const viaProxy = { "x-forwarded-for": "192.0.2.1" };
  assert.deepEqual([await pair({}), await pair(viaProxy)], [200, 200]);
  await world.t3(["stop"]);

  install({ limits: { clients: ["local-browser"], webhookTasks: false } });
  await assertRefused(world, ["serve", "--lan"], /does not allow remote clients/);
  await world.t3(["--bootstrap-fd", "0"], { input: '{"mode": "desktop", "port": 0}', exit: 77 });
  await world.serve();
  assert.equal((await world.call("auth_session_list")).sessions.length, 2);
  assert.equal(await pair({}), 200);
  assert.notEqual(await pair(viaProxy), 200);
  assert.equal((await world.post("server_status", {}, bearer(token))).status, 403);
  assertHas(await hook.send(), { status: 403, outcome: "blocked_by_policy" });
  assertHas(await hook.read(), { blockedByPolicy: true });
});

withPolicy("every door keeps out a forbidden client, and lets the owner and the agents in", async (world, install) => {
  world.settings({ linkedEnvironmentsEnabled: true });
  const doors = await Doors.serve(world);
  const linking = async () => doors.send("POST /api/auth/link", {},
    { pairingCode: await newCode(world), access: "auto", from: { environmentId: "other", label: "Other" } });
  const [token, outsider] = [await newToken(world), await newToken(world, { access: "auto" })].map(bearer);
  const [link, ticket] = [bearer((await linking()).body.token), await doors.ticket(token)];
  const agent = bearer((await startAgent(world)).token);
  const rest = (headers) => doors.send("POST /api/v1/t3_project_list", headers, {});
  const mcp = (headers) => doors.send("POST /mcp", headers, rpc("ping"));
  const entries = Object.entries({
    REST: () => rest(token),
    metrics: () => doors.send("GET /metrics", token),
    "T3's route": () => doors.send("GET /api/projects", token),
    "socket by token": () => doors.connect(token),
    "socket by ticket": () => doors.connect({}, ticket),
    "MCP by token": () => mcp(token),
    "MCP of an outside agent": () => mcp(outsider),
    "MCP of a link": () => mcp(link),
    "a new link": linking,
  });
  for (const [door, enter] of entries) {
    assert.ok([101, 200].includes((await enter()).status), door);
  }

  install({ limits: { clients: ["local-browser"] } });
  await world.t3(["restart"]);
  for (const [door, enter] of entries) {
    assert.match((await enter()).text ?? "", /does not allow desktop clients/, door);
  }
  for (const enter of [rest, mcp]) {
    for (const own of [bearer(world.token), agent]) {
      assertHas(await enter(own), { status: 200 });
      assert.match((await enter({ ...own, "x-forwarded-for": "192.0.2.1" })).text, /does not allow remote clients/);
    }
  }
  assertHas(await rest(await doors.cookie(await newCode(world))), { status: 200 });
});

withPolicy("below full access, neither a launcher nor a rule that allows lifts the limit", async (world, install) => {
  install({ limits: { maxRuntimeMode: "approval-required" } });
  const launcher = world.write("launcher", '#!/bin/sh\ntouch ~/launched\nexec "$@"\n', 0o755);
  world.settings({
    approvalRules: [{ command: "touch *", decision: "allow" }],
    providerInstances: { scripted: { config: { launcher: [launcher] } } },
  });
  await (await Thread.start(world, "@@shell touch ran", ["--provider", "scripted"])).request();
  assert.ok(!fs.existsSync(world.path("launched")));
});

withPolicy("a restart into a broken policy is refused, and the daemon stays", async (world) => {
  await world.serve();
  fs.writeFileSync(file, "{", { mode: 0o644 });
  await assertRefused(world, ["restart"], /policy.json.*left running/s);
  await world.call("server_status");
});

withPolicy("a cap on the mode leaves no terminals, and previews can be turned off", async (world, install) => {
  install({ limits: { maxRuntimeMode: "auto", previewTunnel: false } });
  await world.serve();
  const { threadId } = await world.json(["thread", "start", ".", "hi", "--provider", "scripted", "--wait"]);
  for (const [operation, pattern, more] of [
    ["terminal_open", /no terminals/], ["preview_open", /previews/],
    ["file_write", /no writing/, { path: "a", text: "" }],
  ]) {
    const { status, body } = await world.post(operation, { threadId, ...more });
    assert.equal(status, 403);
    assert.match(body.message, pattern);
  }
});

withPolicy("locked notifications, or a forbidden kind of client, stop push messages", async (world, install) => {
  const service = await PushService.start(world);
  await world.serve();
  const phone = await service.subscribed();
  const locked = { settings: { notifications: { value: [], locked: true } } };
  for (const policy of [{ limits: { clients: ["local-browser"] } }, locked]) {
    install(policy);
    await world.t3(["restart"]);
    await idleThread(world);
  }
  for (const [operation, args] of [["push_key"], ["push_subscribe", phone.subscription], ["push_test"]]) {
    assert.match((await phone.post(operation, args)).body.message, /Acme does not allow push messages/);
  }
  install({});
  await world.t3(["restart"]);
  const { id } = await idleThread(world);
  assert.deepEqual((await phone.messages(1)).map(({ threadId }) => threadId), [id]);
});
