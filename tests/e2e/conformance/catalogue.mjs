import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { environmentOf, until } from "../harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, entriesOf } from "../harness/scenario.mjs";
import { Thread } from "../harness/threads.mjs";
import { pinnedVersion } from "./table.mjs";

const advertised = [
  "steer", "resume", "fork", "import", "images", "questions", "plan", "subagents", "cost", "context-fill",
  "usage-windows",
];

async function listed({ world, agent }) {
  if (!world.runtime) {
    await world.serve();
  }
  return (await world.call("provider_list", { instanceId: agent.provider })).providers[0];
}

const refused = ({ world, flags }, more, pattern) =>
  assertRefused(world, ["thread", "start", ".", "hello", ...flags, ...more], pattern);

export const catalogue = {
  name: "Catalogue",
  // They would hide the models that a CLI comes with.
  shortcuts: false,
  checks: [
    {
      name: "Its version and capabilities are listed",
      async run(stage) {
        const { world, agent } = stage;
        const provider = await listed(stage);
        const version = agent.cli ? pinnedVersion(agent) : (await world.t3(["--version"])).stdout.match(/v(\S+)/)[1];
        assertHas(provider, { installed: true, status: "ready", version });
        assert.notEqual(provider.auth.status, "unauthenticated");
        assert.deepEqual(new Set(provider.nativeCapabilities), new Set(advertised.filter((name) => stage.has(name))));
        assert.deepEqual(agent.cli ? await world.modelRequests() : [], []);
      },
    },
    {
      name: "Its models are listed, and another is refused with them",
      async run(stage) {
        const { models } = await listed(stage);
        assert.equal(models.filter((model) => model.isDefault).length, 1);
        assertHas(models.find((model) => model.slug === stage.agent.model), { isDefault: false });
        await refused(stage, ["--model", "no-such-model"], new RegExp(`no-such-model.*${stage.agent.model}`));
        await assertNothingMade(stage.world);
      },
    },
    {
      name: "Its options are listed, and a wrong one is refused with them",
      needs: "options",
      async run(stage) {
        const { model, effort } = stage.agent;
        const { capabilities } = (await listed(stage)).models.find(({ slug }) => slug === model);
        const { options } = capabilities.optionDescriptors.find(({ id }) => id === effort);
        assert.ok(options.some(({ id }) => id === "low"));
        await refused(stage, ["--model", model, "--option", "colour=red"], new RegExp(`colour.*${effort}`));
        await refused(stage, ["--model", model, "--option", `${effort}=heroic`], /low.*high/);
        await assertNothingMade(stage.world);
      },
    },
    {
      name: "Signed out shows in the list, and is a typed failure with advice",
      needs: "sign-in",
      fresh: true,
      async run(stage) {
        const { world, agent } = stage;
        agent.signOut(world);
        const provider = await listed(stage);
        assertHas(provider, { status: "warning", auth: { status: "unauthenticated" } });
        assert.match(provider.message, agent.signIn);

        const thread = await stage.start("hello");
        const { status, failure, reply } = await thread.wait(1);
        assert.deepEqual([status, failure.code, reply], ["failed", "not_signed_in", null]);
        await assertRefused(world, ["thread", "send", thread.id, "hello", "--wait"], agent.signIn);
      },
    },
  ],
};

export const configuration = {
  name: "Configuration",
  checks: [
    {
      name: "A missing CLI is refused at the start, and fails the run if it goes later",
      needs: "own-program",
      fresh: true,
      async run(stage) {
        const { world, agent } = stage;
        const binaryPath = world.path("bin/moved-agent");
        stage.configure({ config: { binaryPath } });
        await world.serve();
        await refused(stage, ["--new-worktree"], /not installed.*npm install/);
        await assertNothingMade(world);

        renameSync(world.path("bin", agent.cli), binaryPath);
        const thread = await stage.completed("hello");
        await thread.stop();
        renameSync(binaryPath, world.path("bin", agent.cli));
        await thread.send("hello");
        const { failure } = await thread.wait(1);
        assert.equal(failure.code, "not_installed");
        assert.match(failure.message, /npm install/);
      },
    },
    {
      name: "`binaryPath`, `launchArgs` and `environment` reach it",
      needs: "own-program",
      fresh: true,
      async run(stage) {
        const { world, agent } = stage;
        world.write("wrapped agent", `#!/bin/sh\nWRAPPED=yes exec ${agent.cli} "$@"\n`, 0o755);
        stage.configure({
          environment: [{ name: "FLAVOUR", value: "it's $plain", sensitive: true }],
          config: { binaryPath: "~/wrapped agent", launchArgs: agent.launchArgs.text },
        });
        const thread = await stage.turn(`@@shell printenv FLAVOUR T3CODE_THREAD_ID @@echo`);
        const { reply } = await thread.wait();

        assert.ok(reply.includes(`it's $plain\n${thread.id}`), reply);
        const environment = environmentOf(await thread.agentPid());
        assert.ok(environment.includes("WRAPPED=yes"));
        assert.ok(!environment.join().includes(world.token));
        await agent.launchArgs.verify(stage);
      },
    },
    {
      name: "`homePath` moves its configuration and conversations",
      needs: "home-folder",
      fresh: true,
      async run(stage) {
        const { world, agent } = stage;
        const homePath = world.path("other home");
        agent.moveHome(world, homePath);
        stage.configure({ config: { homePath } });
        const { nativeId } = (await (await stage.completed("hello")).read()).thread;
        assert.notDeepEqual(entriesOf(join(homePath, agent.transcripts.moved)), []);
        assert.deepEqual(entriesOf(world.path(agent.transcripts.usual)), []);
        const { conversations } = await world.call("conversation_list", { instanceId: agent.provider });
        assert.deepEqual(conversations.map((conversation) => conversation.nativeId), [nativeId]);
      },
    },
    {
      name: "With no provider named, the one that is signed in is used",
      needs: "own-program",
      async run({ world, agent }) {
        const thread = await Thread.start(world, "@@say Hello.", []);
        assert.equal((await thread.wait()).reply, "Hello.");
        assert.equal((await thread.show()).thread.providerInstanceId, agent.provider);
      },
    },
    {
      name: "`--generate-title` replaces the title",
      needs: "titles",
      async run(stage) {
        const thread = await stage.start("Fix the flaky test", "--generate-title");
        await thread.wait();
        await until("the title is replaced", async () => (await thread.read()).thread.title !== "Fix the flaky test");
        // The mock gives the first to a request that offers no tools, and the second to one that does.
        assert.match((await thread.read()).thread.title, /^(Mock title|OK)$/);
      },
    },
  ],
};
