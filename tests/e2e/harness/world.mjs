// A throwaway home, data directory and repository, and every process that runs in them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { fetchJson } from "./http.mjs";
import { argvOf, Child, isAlive, kill, processesIn, signal, until } from "./processes.mjs";

const testsPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const mockModel = testsPath("tools/mock_model.py");
const asOrdinaryUser = ["unshare", "--user", "--map-user=1000", "--map-group=1000"];

const openWorlds = new Set();
process.on("exit", () => openWorlds.forEach((world) => world.destroy()));
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(name, () => process.exit(1));
}

export class World {
  #prefix;
  #daemons = [];
  #model;

  /** `t3` runs as root unless `ordinaryUser` is set. `name` becomes part of every path. */
  constructor({ name = "world", ordinaryUser = false } = {}) {
    assert.ok(process.env.T3_BIN, "T3_BIN is not set. Use tests/run.");
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "There is a network. Use tests/run.");
    this.#prefix = ordinaryUser ? asOrdinaryUser : [];
    this.binary = process.env.T3_BIN;
    this.root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "t3-e2e-")));
    openWorlds.add(this);

    this.home = join(this.root, name);
    this.base = this.path(".t3d");
    this.env = { HOME: this.home, PATH: `${this.folder("bin")}:/usr/bin:/bin`, TMPDIR: this.folder("tmp") };
    if (process.env.ASAN_OPTIONS) {
      this.env.ASAN_OPTIONS = process.env.ASAN_OPTIONS;
    }
    // They are first in PATH, so that an agent that is installed on the machine is never run.
    ["claude", "codex"].forEach((cli) => this.#install(cli));
    // These take seconds to answer a probe, so only `useModel` installs them.
    ["opencode", "gemini"].forEach((cli) => this.write(`bin/${cli}`, "#!/bin/sh\nexit 1\n", 0o755));
    fs.symlinkSync(process.execPath, this.path("bin/node"));
    this.write(".gitconfig", "[user]\nname = Test\nemail = test@t3d.invalid\n");
    this.repo = this.repository("repo");
  }

  #install(cli) {
    fs.rmSync(this.path("bin", cli), { force: true });
    fs.symlinkSync(fs.realpathSync(testsPath(`node_modules/.bin/${cli}`)), this.path("bin", cli));
  }

  // Files

  path(...parts) {
    return join(this.home, ...parts);
  }

  folder(path) {
    fs.mkdirSync(this.path(path), { recursive: true });
    return this.path(path);
  }

  write(path, content, mode = 0o644) {
    this.folder(dirname(path));
    fs.writeFileSync(this.path(path), content, { mode });
    return this.path(path);
  }

  /** Empty if there is no such file. */
  read(path) {
    try {
      return fs.readFileSync(this.path(path), "utf8");
    } catch (error) {
      if (error.code === "ENOENT" || error.code === "ENOTDIR") {
        return "";
      }
      throw error;
    }
  }

  settings(value) {
    return this.write(".t3d/userdata/settings.json", typeof value === "string" ? value : JSON.stringify(value));
  }

  get database() {
    return join(this.base, "userdata/statev2.sqlite");
  }

  /** Runs a short helper program, and returns its output. */
  exec(program, ...args) {
    return execFileSync(program, args, { cwd: this.home, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  git(folder, ...args) {
    return this.exec("git", "-C", folder, ...args);
  }

  /** Commits one new file, and returns the commit. */
  commit(repository, file) {
    fs.writeFileSync(join(repository, file), `${file}\n`);
    this.git(repository, "add", file);
    this.git(repository, "commit", "--message", `Add ${file}`);
    return this.git(repository, "rev-parse", "HEAD");
  }

  repository(path) {
    const folder = this.folder(path);
    this.git(folder, "init", "--initial-branch=main");
    this.commit(folder, "README.md");
    return folder;
  }

  // Commands

  /** Runs `t3` behind this command from now on, such as one that enters a namespace. */
  runBehind(...prefix) {
    this.#prefix = prefix;
  }

  spawn(argv, { cwd = this.repo, env = {}, input } = {}) {
    assert.ok(openWorlds.has(this), "The world is closed.");
    return new Child(argv, { cwd, env: { ...this.env, ...env }, input });
  }

  /** Starts `t3`, and does not wait for it. */
  launch(args, options) {
    return this.spawn([...this.#prefix, this.binary, ...args], options);
  }

  /** Runs `t3` to its end, and requires the exit code `exit`. */
  async t3(args, { exit = 0, ...options } = {}) {
    const child = await this.launch(args, options).done;
    assert.equal(child.code, exit, `Expected exit code ${exit}: ${child}`);
    return child;
  }

  /** Runs `t3` with --json, and requires that stdout is one line. */
  async json(args, options) {
    const child = await this.t3([...args, "--json"], options);
    assert.match(child.stdout, /^[^\n]+\n$/, `Expected one line: ${child}`);
    return JSON.parse(child.stdout);
  }

  // The daemon

  /** The content of server-runtime.json, if there is one. */
  get runtime() {
    return JSON.parse(this.read(".t3d/userdata/server-runtime.json") || "null");
  }

  get token() {
    return this.read(".t3d/userdata/secrets/cli-token").trim();
  }

  /** Runs `t3 serve`, and returns once it serves. */
  async serve(args = [], options = {}) {
    const daemon = this.launch(["serve", ...args], options);
    this.#daemons.push(daemon);
    await until("the daemon serves", () => daemon.ended || this.runtime?.pid === daemon.pid, { pauseMs: 5 });
    assert.ok(!daemon.ended, `The daemon did not start: ${daemon}`);
    return daemon;
  }

  killDaemon() {
    return kill(this.runtime.pid);
  }

  /** Calls an operation over REST, and gives `{status, body}`. */
  post(operation, args = {}, headers = { authorization: `Bearer ${this.token}` }) {
    const body = typeof args === "string" ? args : JSON.stringify(args);
    return fetchJson(`${this.runtime.origin}/api/v1/${operation}`, { method: "POST", headers, body });
  }

  /** Calls an operation over REST, and requires that it succeeds. */
  async call(operation, args) {
    const { status, body } = await this.post(operation, args);
    assert.equal(status, 200, `${operation} failed: ${JSON.stringify(body)}`);
    return body;
  }

  // The mock model

  /**
   * Starts the mock model, and points `cli` (a name that its --setup takes) at it. Without `shortcuts` the CLI starts
   * as slowly as a user's, and with the same processes.
   */
  async useModel(cli, { shortcuts = true } = {}) {
    this.#install(cli.split("-")[0]);
    this.#model ??= this.spawn(["python3", mockModel]);
    const port = await until("the mock model listens", () => this.#model.stdout.match(/^(\d+)\n/)?.[1]);
    this.modelUrl = `http://127.0.0.1:${port}`;
    const setup = ["--setup", cli, "--port", port, "--home", this.home, ...(shortcuts ? [] : ["--no-shortcuts"])];
    const lines = this.exec("python3", mockModel, ...setup).split("\n");
    this.env = { ...Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2))), ...this.env };
  }

  async modelRequests() {
    return (await fetchJson(`${this.modelUrl}/_requests`)).body;
  }

  // The end

  /** Every live process but the mock model. */
  processes() {
    return processesIn(this.root).filter((pid) => pid !== this.#model?.pid);
  }

  /** Requires that only these processes are left, once those that are on their way out have gone. */
  async assertOnlyProcesses(...pids) {
    const others = () => this.processes().filter((pid) => !pids.includes(pid));
    await until("no process is left", () => others().length === 0, { limitMs: 10_000 }).catch(() => {
      assert.fail(`Processes are left:\n${others().map((pid) => `${pid} ${argvOf(pid).join(" ")}`).join("\n")}`);
    });
  }

  /** Stops the daemon as a user would, and requires that it never crashed and leaves no process. */
  async close() {
    if (this.runtime && isAlive(this.runtime.pid)) {
      await this.t3(["stop"]);
    }
    await this.assertOnlyProcesses();
    for (const daemon of await Promise.all(this.#daemons.map((child) => child.done))) {
      assert.ok(daemon.code === 0 || daemon.signal === "SIGKILL", `The daemon crashed: ${daemon}`);
    }
  }

  logs() {
    return [...this.#daemons, this.read(".t3d/userdata/logs/server.log")].join("\n");
  }

  /** Kills whatever is left, and removes the files. */
  destroy() {
    openWorlds.delete(this);
    // A process may start another before its signal arrives.
    for (let round = 0; round < 100 && processesIn(this.root).length > 0; ++round) {
      processesIn(this.root).forEach((pid) => signal(pid, "SIGKILL"));
    }
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Runs `play`, and turns a hang into a failure. A failure carries the daemons' logs. */
export async function guarded(world, play) {
  let timer;
  const hung = new Promise((_, reject) => {
    const limitMs = Math.max(180_000, 3 * (process.env.T3_WAIT_MS ?? 0));
    timer = setTimeout(() => reject(new Error(`It has not ended after ${limitMs / 1000} s.`)), limitMs);
  });
  try {
    return await Promise.race([play(), hung]);
  } catch (error) {
    error.daemonLogs = world.logs();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Runs `body` in a new world, and leaves nothing behind however it ends. */
export function inWorld(options, body) {
  const world = new World(options);
  const play = async () => {
    const result = await body(world);
    await world.close();
    return result;
  };
  return guarded(world, play).finally(() => world.destroy());
}
