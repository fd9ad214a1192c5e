// The main flow in Firefox. All other tests of the app use Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Firefox } from "./app/firefox.mjs";
import { scenario } from "./harness/scenario.mjs";

scenario("in Firefox a thread is started, streams, is approved, reviewed and landed", async (world) => {
  world.settings({
    defaultModelSelection: { instanceId: "scripted", model: "default" },
    defaultRuntimeMode: "approval-required",
    defaultThreadEnvMode: "worktree",
  });
  Object.assign(world.env, process.env.T3_APP_DIR && { T3_APP_DIR: process.env.T3_APP_DIR });
  await world.serve();
  await world.call("t3_project_create", { workspaceRoot: world.repo });
  const { credential } = await world.call("auth_pairing_create", {});
  const firefox = await Firefox.start(world);
  try {
    await firefox.open(`${world.runtime.origin}/pair#${new URLSearchParams({ token: credential, next: "/app/new" })}`);
    await firefox.sees(".picker", "New worktree");
    await firefox.click("textarea");
    await firefox.type("@@stream 20 10 @@shell sh ~/edit @@say Done.\n");
    await firefox.sees(".reply", "17 18 19");
    world.write("icon.png", readFileSync(new URL("../../src/web/public/icon-192.png", import.meta.url)));
    world.write("edit", "echo Hello > README.md; cp ~/icon.png icon.png");
    await firefox.shoot("approval");
    await firefox.click("button", "Approve");
    await firefox.sees(".reply", "Done.");

    await firefox.click("nav a", "Changes");
    await firefox.sees(".diff .added", "Hello");
    await firefox.sees("figcaption", "After 192 × 192");
    await firefox.type("nr");
    await firefox.sees("textarea:focus", "Comment on README.md:1 old");
    await firefox.type("Why?");
    await firefox.click("button", "Add comment");
    await firefox.click("button", "Side by side");
    await firefox.sees(".pair + .remarks", "Why?");
    await firefox.click(".check", "Viewed");
    await firefox.sees(".toolbar", "1 of 2 viewed");
    await firefox.shoot("review");

    await firefox.click("button", "Land…");
    await firefox.click("dialog button[type=submit]", "Land");
    await firefox.sees(".notice", "Landed on main");
    assert.equal(world.git(world.repo, "show", "main:README.md"), "Hello");
    assert.deepEqual(firefox.faults, []);
  } catch (error) {
    await firefox.shoot("failed");
    throw error;
  } finally {
    await firefox.close();
  }
});
