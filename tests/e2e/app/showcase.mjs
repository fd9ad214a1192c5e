// A daemon with something on every screen.

import { DAY } from "../harness/clock.mjs";
import { deliver } from "../harness/hooks.mjs";
import { until } from "../harness/processes.mjs";
import { delegating, mcp } from "../harness/tasks.mjs";
import { Thread } from "../harness/threads.mjs";
import { addProject } from "./browser.mjs";

const escaped = (text) => text.replaceAll("\n", "\\n");

const retryBefore = `import { sleep } from "./time";

/** Calls \`action\` until it succeeds. */
export async function retry<T>(action: () => Promise<T>, tries = 5) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      if (attempt === tries) throw error;
      await sleep(1000);
    }
  }
}`;
const backOff = "const ceiling = Math.min(30_000, 250 * 2 ** attempt);\nawait sleep(Math.random() * ceiling);";
const retryAfter = retryBefore.replace("await sleep(1000);", backOff.replace("\n", "\n      "));
const retryTest = 'test("backs off", async () => {\n  expect(await pausesOf(retry)).toGrow();\n});';

const finding = `The timeouts come in bursts, one second apart. That points at \`src/retry.ts\`.

| Second | Requests | Timeouts |
|---|--:|--:|
| 12:00:01 | 1,940 | 612 |
| 12:00:02 | 2,310 | 894 |`;

const summary = `Every worker retried after exactly one second, so they all hit the gateway together. \`retry\` now \
uses **exponential back-off with jitter**:

\`\`\`ts
${backOff}
\`\`\`

The load test passes, and a task is still auditing the other callers.`;

const plan = `## Move sessions to Redis

1. Add a \`SessionStore\` interface, with the present store behind it.
2. Write to both stores for one release.
3. Read from Redis, then drop the old table.`;

async function start(world, folder, title, script, mode = "full-access", ...more) {
  const flags = ["--provider", "scripted", "--runtime-mode", mode, "--title", title, ...more];
  return new Thread(world, (await world.json(["thread", "start", folder, script, ...flags])).threadId);
}

async function pastWork(world, clock, folders) {
  const titles = [
    "Upgrade to Node 24", "Rewrite the install guide", "Cache the product list", "Fix broken anchors",
    "Add an index on orders", "Document rate limits", "Remove the old checkout flag", "Speed up the search index",
  ];
  for (const [index, title] of titles.entries()) {
    const tokens = 90_000 + ((index * 137_000) % 400_000);
    const thread = await start(world, folders[index % 2], title, `@@usage ${tokens} ${tokens / 20} @@say Done.`);
    await thread.wait();
    await world.call("t3_thread_organize", { threadId: thread.id, action: "visit" });
    clock.advance((index % 3) * DAY);
  }
}

/** Its first message teaches the scripted agent what to do for the later ones, which read like a person's. */
async function mainThread(world, shop, github) {
  const task = (title, script, more) => delegating(script, { title, clientRequestId: title, ...more });
  const nested = `${task("Check the refund job", "@@usage 8200 400 @@say Fine.")} @@sleep 600`;
  const pull = github.open();
  pull.fields.title = "Back off when the gateway is busy";
  pull.check("test", "success");
  const script = [
    "@@on time out @@think The errors come in bursts, one second apart. @@shell cat src/retry.ts",
    `@@say ${escaped(finding)}`,
    "@@on Fix it @@todo +Find why the retries collide | +Add back-off with jitter | >Check the other callers",
    `@@write src/retry.ts ${escaped(retryAfter)} @@write src/retry.test.ts ${escaped(retryTest)}`,
    "@@shell git status --short",
    task("Load-test the gateway", "@@sleep 1 @@usage 31000 1800", { verify: { command: "true" }, mode: "wait" }),
    task("Audit the other callers", nested),
    mcp("link_pull_request", { url: pull.url }),
    `@@usage 68000 3100 @@window 64 8000 @@say ${escaped(summary)}`,
  ];
  const title = "Fix payment timeouts under load";
  const thread = await start(world, shop, title, script.join("\n"), "full-access", "--new-worktree");
  await thread.wait();
  await thread.ask("Payments time out whenever traffic peaks. Can you find out why?");
  await thread.send("Fix it, add a test, and have the other callers checked.");
  await until("it has answered", async () => (await thread.said("assistant")).at(-1).includes("jitter"));
  return thread;
}

async function automations(world, projectId) {
  const add = (title, prompt, schedule) => world.call("schedule_task", {
    projectId, title, prompt, schedule, modelSelection: { instanceId: "scripted" }, workspaceStrategy: { type: "root" },
  });
  const weekdays = { type: "fixed_time", timeOfDay: "07:30", weekdays: [1, 2, 3, 4, 5], timeZone: "Europe/Oslo" };
  const schedule = await add("Update dependencies", "Update the dependencies and run the tests.", weekdays);
  await world.call("run_scheduled_task_now", { taskId: schedule.scheduledTaskId });
  const filters = [{ path: "body.action", op: "equals", value: "opened" }];
  const hook = await add("Triage new issues", "Triage this issue: {{body.issue.title}}", { type: "webhook", filters });
  for (const action of ["closed", "opened"]) {
    const headers = { "content-type": "application/json" };
    await deliver(hook.webhookUrl, { action, issue: { title: "The basket empties itself" } }, { headers });
  }
  return { schedule, hook };
}

export async function showcase(world, clock, github) {
  const [shop, docs] = ["shop", "docs"].map((name) => world.repository(name));
  world.write("shop/src/retry.ts", `${retryBefore}\n`);
  world.git(shop, "add", ".");
  world.git(shop, "commit", "--message", "Retry payments");
  const project = await addProject(world, shop);
  await pastWork(world, clock, [shop, docs]);
  clock.set(Date.now());

  const thread = await mainThread(world, shop, github);
  const [approval] = await Promise.all([
    start(world, shop, "Migrate the orders table", "@@shell npm run migrate -- --to 0042", "approval-required"),
    start(world, docs, "Add a quick start", "@@write start.md # Quick start\\n\\nRun `make`.", "approval-required"),
    start(world, docs, "Translate the guide", "@@ask Which language comes first? | German | Japanese"),
    start(world, shop, "Move sessions to Redis", `@@plan ${escaped(plan)}`, "full-access", "--plan"),
    start(world, shop, "Resize product images", "@@error 500"),
    start(world, docs, "Check every link", "@@sleep 600"),
  ]);
  const made = await automations(world, project.id);
  await until("all have asked", async () => {
    const { items } = await world.call("inbox_list");
    return items.filter((entry) => entry.kind !== "review").length === 5;
  });
  return { thread, approval, ...made };
}
