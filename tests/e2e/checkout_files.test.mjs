// A checkout's files, signed addresses and renders, through the operations, the commands and T3's methods.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { bearer, Doors, newToken, OPERATE, READ } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { callAs, inOwnWorktree } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

const png = Buffer.from("89504e470d0a1a0a0000", "hex");
const pathsOf = ({ entries }) => entries.map(({ path }) => path);

async function refused(world, operation, args, pattern) {
  const { status, body } = await world.post(operation, args);
  assert.ok(status >= 400 && status < 500, `${operation} ${JSON.stringify(args)} gave ${status}`);
  assert.match(body.message, pattern, `${operation} ${JSON.stringify(args)}`);
}

async function serveProject(world) {
  const doors = await Doors.serve(world);
  const { id } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  return { doors, at: { projectId: id } };
}

scenario("no path leaves the checkout, also while a link is swapped in", async (world) => {
  const { at } = await serveProject(world);
  const outside = world.write("outside/note.txt", "private");
  world.write("repo/sub/note.txt", "public");
  const links = { out: "../outside", file: outside, nowhere: "../outside/new", git: ".git", inner: "sub" };
  Object.entries(links).forEach(([name, target]) => fs.symlinkSync(target, join(world.repo, name)));
  world.exec("mkfifo", "repo/pipe");

  for (const [path, pattern] of [
    ...["../outside/note.txt", outside, "out/note.txt", "file", "new/../../outside/x"].map((out) => [out, /leads out/]),
    ...[".git/config", "git/config", "sub/.GIT/hooks/x", "sub/.git"].map((own) => [own, /git's own/]),
    ["nowhere", /leads nowhere/], ["pipe", /a pipe/], ["sub", /a folder/], ["a\0b", /NUL/],
  ]) {
    await refused(world, "file_read", { ...at, path }, pattern);
    await refused(world, "file_url", { ...at, path }, pattern);
    await refused(world, "file_write", { ...at, path, text: "x", force: true }, pattern);
  }
  await refused(world, "file_list", { ...at, path: "out" }, /leads out/);
  await refused(world, "file_list", { cwd: world.path("outside") }, /in no project/);
  await refused(world, "file_list", { cwd: join(world.repo, "out") }, /in no project/);
  await refused(world, "file_list", { cwd: world.repository("repo/planted") }, /a repository of its own/);
  fs.rmSync(join(world.repo, "planted"), { recursive: true });
  await refused(world, "file_write", { cwd: join(world.repo, ".git"), path: "x", text: "" }, /git's own/);
  assertHas(await world.call("file_read", { ...at, path: "inner/note.txt" }), { path: "sub/note.txt", text: "public" });
  const { entries } = await world.call("file_list", at);
  assert.deepEqual(entries.map(({ path, kind }) => `${path} ${kind}`), ["inner directory", "sub directory",
    "file other", "git other", "nowhere other", "out other", "pipe other", "README.md file"]);
  assert.deepEqual((await world.call("file_grep", { ...at, query: "private" })).matches, []);

  const swap = `import ctypes\nc = ctypes.CDLL(None)\nprint(flush=True)
while True: c.renameat2(-100, b"sub", -100, b"out", 2)`;
  const swapper = world.spawn(["python3", "-c", swap]);
  await until("the swapping begins", () => swapper.stdout);
  const statuses = new Set();
  for (let round = 0; round < 60 || statuses.size < 2; ++round) {
    const { status, body } = await world.post("file_read", { ...at, path: "sub/note.txt" });
    assert.notEqual(body.text, "private");
    statuses.add(status);
    await world.post("file_write", { ...at, path: "sub/made.txt", text: "x", force: true });
  }
  process.kill(swapper.pid);
  assert.deepEqual([entriesOf(world.path("outside")), world.read("outside/note.txt")], [["note.txt"], "private"]);

  await world.call("t3_project_create", { workspaceRoot: world.home });
  await refused(world, "file_read", { cwd: world.home, path: ".t3d/userdata/secrets/cli-token" }, /t3d's/);
});

scenario("a save keeps what an editor drops and overwrites nothing unasked; searches are bounded", async (world) => {
  const { at } = await serveProject(world);
  const read = (path) => world.call("file_read", { ...at, path });
  const file = world.write("repo/run.sh", "\uFEFFa\r\nb\nc\r\n", 0o755);
  const save = { ...at, path: "run.sh", text: "a\nnew\nb\nc\n" };
  await refused(world, "file_write", save, /no version/);
  const { version } = await world.call("file_write", { ...save, version: (await read("run.sh")).version });
  assert.deepEqual([world.read("repo/run.sh"), fs.statSync(file).mode & 0o777], ["\uFEFFa\r\nnew\r\nb\nc\r\n", 0o755]);
  const writer = fs.openSync(file, "a");
  await refused(world, "file_write", { ...save, version }, /being written/);
  fs.writeSync(writer, "the agent's\r\n");
  fs.closeSync(writer);
  await refused(world, "file_write", { ...save, version }, /has changed/);
  assert.match(world.read("repo/run.sh"), /the agent's/);
  fs.rmSync(file);
  await refused(world, "file_write", { ...save, version }, /was deleted/);

  world.write("repo/latin.txt", Buffer.from("caf\xe9", "latin1"));
  world.write("repo/large.txt", `x${"é".repeat(1_100_000)}`);
  assertHas(await read("latin.txt"), { text: undefined, sizeBytes: 4 });
  const large = await read("large.txt");
  assert.deepEqual([large.truncated, large.version, /^xé+$/.test(large.text)], [true, undefined, true]);
  for (const path of ["latin.txt", "large.txt"]) {
    await refused(world, "file_write", { ...at, path, text: "x", force: true }, /would damage/);
  }
  assert.deepEqual(entriesOf(world.repo).sort(), [".git", "README.md", "large.txt", "latin.txt"]);

  await world.call("file_write", { ...at, path: "src/deep/cart.js", text: "😀 Total(a)\ntotals\n" });
  ["build/cart.js", ".env"].forEach((path) => world.write(`repo/${path}`, "total"));
  world.write("repo/.gitignore", "build\n.env\n");
  world.git(world.repo, "config", "core.fsmonitor", `touch ${world.path("ran")}`);
  const grep = (query, more) => world.call("file_grep", { ...at, query, ...more });
  const found = await grep("total(");
  assert.deepEqual(found.matches,
    [{ path: "src/deep/cart.js", lineNumber: 1, lineContent: "😀 Total(a)", matchRanges: [{ start: 3, end: 9 }] }]);
  assert.match(found.warnings[0], /larger than 2 MiB.*large\.txt/);
  const lines = async (...args) => (await grep(...args)).matches.map(({ lineNumber }) => lineNumber);
  assert.deepEqual(await lines("total", { wholeWord: true }), [1]);
  assert.deepEqual(await lines("total", { caseSensitive: true }), [2]);
  assert.deepEqual(await lines("^t\\w+$", { useRegex: true }), [2]);
  assertHas(await grep("q*", { useRegex: true, limit: 1 }), { truncated: true });
  await refused(world, "file_grep", { ...at, query: "(", useRegex: true }, /not valid: missing closing/);
  world.write("repo/slow.txt", `${"a".repeat(60)}!`);
  await refused(world, "file_grep", { ...at, query: "(*LIMIT_MATCH=9999)^(a+)+$", useRegex: true }, /too costly/);
  assert.deepEqual(pathsOf(await world.call("file_find", { ...at, query: "deep" })), ["src/deep", "src/deep/cart.js"]);
  assert.deepEqual(pathsOf(await world.call("file_find", { ...at, only: "ignored" })), [".env"]);
  assertHas((await world.call("file_list", { ...at, path: "build" })).entries[0], { ignored: true });
  assert.ok(!fs.existsSync(world.path("ran")));
});

scenario("T3's methods serve files and attachments, at addresses that end with their session", async (world) => {
  const { doors } = await serveProject(world);
  const cwd = world.repo;
  const token = await newToken(world, { scopes: [READ, OPERATE, "filesystem:read", "filesystem:write"] });
  const socket = await doors.socket(bearer(token));
  const call = async (method, payload) => {
    const { exit } = await socket.request(method, payload);
    return exit._tag === "Success" ? exit.value : exit.cause[0].error;
  };
  const file = { cwd, relativePath: "docs/page.html" };
  const page = "<script>alert(1)</script>";
  assert.deepEqual(await call("projects.writeFile", { ...file, contents: "" }), { relativePath: file.relativePath });
  world.write("repo/docs/page.html", "the agent's");
  assertHas(await call("projects.writeFile", { ...file, contents: page }), { _tag: "ProjectWriteFileError" });
  assertHas(await call("projects.readFile", file), { contents: "the agent's", byteLength: 11, truncated: false });
  assertHas(await call("projects.writeFile", { ...file, contents: page }), { relativePath: file.relativePath });
  assertHas(await call("projects.readFile", { cwd, relativePath: "../x" }), { _tag: "ProjectReadFileError" });
  assert.deepEqual(pathsOf(await call("projects.listEntries", { cwd })), ["docs", "README.md", "docs/page.html"]);
  assert.deepEqual(pathsOf(await call("projects.listEntries", { cwd, directoryPath: "" })), ["docs", "README.md"]);
  const folders = await call("projects.searchEntries", { cwd, query: "doc", limit: 5, kind: "directory" });
  assert.deepEqual(pathsOf(folders), ["docs"]);
  const search = { cwd, query: "[", limit: 5, caseSensitive: false, wholeWord: false, useRegex: true };
  assertHas(await call("projects.searchContents", search), { _tag: "ProjectSearchContentsError" });
  assert.equal((await call("projects.searchContents", { ...search, query: "al.rt" })).matches.length, 1);
  world.write("readme.txt", "");
  assert.deepEqual(await call("filesystem.browse", { partialPath: "~/re" }),
    { parentPath: world.home, entries: [{ name: "repo", fullPath: cwd }] });
  assert.deepEqual(await call("filesystem.getMetadata", { paths: [cwd, "~/readme.txt", "~/repo/README.md"] }),
    { entries: [{ kind: "directory" }, null, { kind: "file", byteLength: 10 }] });

  const urlOf = async (resource) => (await call("assets.createUrl", { resource })).relativeUrl;
  assert.match(await urlOf({ _tag: "project-favicon", cwd }), /\/project-favicon-missing$/);
  const icon = `<svg>${"x".repeat(600_000)}</svg>`;
  world.write("repo/public/favicon.svg", icon);
  const iconUrl = await urlOf({ _tag: "project-favicon", cwd });
  const pageUrl = await urlOf({ _tag: "draft-workspace-file", cwd, path: file.relativePath });
  for (const [url, text] of [[iconUrl, icon], [pageUrl, page]]) {
    const got = await doors.send(`GET ${url}`);
    assert.deepEqual([got.text, got.headers["x-content-type-options"]], [text, "nosniff"]);
    assert.match(got.headers["content-security-policy"], /^sandbox; default-src 'none'/);
  }
  assert.equal((await doors.send(`HEAD ${iconUrl}`)).status, 200);
  fs.rmSync(join(cwd, "public/favicon.svg"));
  fs.symlinkSync(world.path("readme.txt"), join(cwd, "public/favicon.svg"));
  assert.equal((await doors.send(`GET ${iconUrl}`)).status, 404);

  const image = { type: "image", name: "a.png", dataUrl: `data:image/png;base64,${png.toString("base64")}` };
  const persist = (...attachments) => call("assets.persistChatAttachments", { threadId: "t", attachments });
  assertHas(await persist(image, { ...image, dataUrl: "data:image/png;base64,aGk=" }),
    { _tag: "PersistChatAttachmentsError" });
  assert.deepEqual(entriesOf(join(world.base, "userdata/attachments")), []);
  const [stored] = (await persist(image)).attachments;
  assertHas(stored, { type: "image", mimeType: "image/png", sizeBytes: png.length });

  const upload = await call("attachments.createUploadUrl", { type: "file", name: "notes.txt", sizeBytes: 2 });
  assert.ok(Math.abs(upload.expiresAt - Date.now() - 3_600_000) < 600_000);
  for (const [body, status] of [["long", 400], ["hi", 204], ["hi", 204], ["ho", 400]]) {
    assert.equal((await doors.send(`POST ${upload.relativeUrl}`, {}, body)).status, status, body);
  }
  const launch = { projectPath: cwd, title: "T", message: "Hi", modelSelection: { instanceId: "scripted" } };
  await world.call("t3_thread_launch", { ...launch, attachments: [{ id: upload.attachmentId }] });
  const [sent, unsent] = [upload.attachmentId, stored.id].map((attachmentId) => ({ _tag: "attachment", attachmentId }));
  await call("attachments.delete", sent);
  await call("attachments.delete", unsent);
  assertHas(await call("assets.createUrl", { resource: unsent }),
    { _tag: "AssetAttachmentNotFoundError", resource: unsent });
  const sentUrl = await urlOf(sent);
  assert.equal((await doors.send(`GET ${sentUrl}`)).text, "hi");

  const [claims, signature] = [pageUrl.split(".")[0], sentUrl.split(".").slice(1).join(".")];
  assert.equal((await doors.send(`GET ${claims}.${signature}`)).status, 401);
  assert.equal((await doors.send(`GET /api/assets/${upload.relativeUrl.split("/").at(-1)}/x`)).status, 401);
  const reader = bearer(await newToken(world, { scopes: [READ, OPERATE, "filesystem:read"] }));
  assert.equal((await world.post("file_read", { cwd, path: "README.md" }, reader)).status, 200);
  assert.equal((await world.post("file_write", { cwd, path: "new", text: "" }, reader)).status, 403);
  for (const { sessionId } of JSON.parse((await world.t3(["auth", "session", "list", "--json"])).stdout)) {
    await world.t3(["auth", "session", "revoke", sessionId]);
  }
  assert.equal((await doors.send(`GET ${sentUrl}`)).status, 401);
  assert.equal((await doors.send(`POST ${upload.relativeUrl}`, {}, "hi")).status, 401);
});

scenario("a sandboxed agent renders only what it can see, and a fork keeps the render", async (world) => {
  world.write("repo/chart.svg", "<svg>chart</svg>");
  world.settings({ sandbox: { hide: [world.write("repo/hidden/plan.html", "private").replace("/plan.html", "")] } });
  const doors = await Doors.serve(world);
  const thread = await Thread.start(world, "Hi", ["--provider", "scripted", "--sandbox", "read-only", "--plan"]);
  await thread.wait();
  const render = (args) => callAs(thread, "t3_render", { title: "Sales", ...args });
  assert.match((await render({ path: "hidden/plan.html" })).message, /sandbox cannot read/);
  assert.match((await render({ path: world.write("other.html", "private") })).message, /leads out/);
  assert.match((await render({ path: "README.md" })).message, /Only \.html/);
  assert.match((await callAs(thread, "t3_tools", { name: "file_read", arguments: {} })).message, /no tool/);
  await render({ path: "chart.svg", clientRequestId: "once" });
  const shown = await thread.world.t3(["thread", "show", thread.id]);
  const [, id] = shown.stdout.match(/Rendered: Sales \(t3 file link (\S+)\)/);
  const watched = await world.t3(["thread", "watch", thread.id]);
  assert.ok(watched.stdout.includes(`[render] Sales (t3 file link ${id})`), `${watched}`);
  await render({ path: "chart.svg", clientRequestId: "once" });
  const folder = join(world.base, "userdata/attachments");
  const stored = () => entriesOf(folder).filter((name) => name.endsWith(".json"));
  assert.deepEqual(stored(), [`${id}.json`]);

  const fork = await thread.fork();
  assertHas(await world.call("deletion_preview", { threadId: thread.id }), { attachmentCount: 0 });
  await world.call("thread_delete", { threadId: thread.id });
  assertHas(await world.call("deletion_preview", { threadId: fork.id }), { attachmentCount: 1 });
  const link = new URL((await world.t3(["file", "link", id])).stdout);
  assert.equal((await doors.send(`GET ${link.pathname}`)).text, "<svg>chart</svg>");
  assert.match((await world.call("thread_export", { threadId: fork.id })).text, RegExp(id));
  await world.call("thread_delete", { threadId: fork.id });
  await until("the render is released", () => stored().length === 0);
});

scenario("the commands list, search, print and write a thread's files", async (world) => {
  const thread = await Thread.start(world, "@@write src/a.txt hello", inOwnWorktree);
  await thread.wait();
  const file = async (verb, args, options) => (await world.t3(["file", verb, thread.id, ...args], options)).stdout;
  assert.equal(await file("ls", []), "src/\nREADME.md\n");
  assert.equal(await file("find", ["a.t"]), "src/a.txt\n");
  assert.equal(await file("grep", ["h.llo", "--regex"]), "src/a.txt:1:hello\n");
  await assertRefused(world, ["file", "write", thread.id, "src/a.txt"], /exists/, { input: "x" });
  const { version } = await world.json(["file", "cat", thread.id, "src/a.txt"]);
  await file("write", ["src/a.txt", "--replaces", version], { input: "a\0b\r\n" });
  assert.equal(await file("cat", ["src/a.txt"]), "a\0b\r\n");
});
