// A real Gitea on loopback. Its account `owner` is t3d's, `reviewer` may write too, and `stranger` may not.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./processes.mjs";
import { forRacingClock } from "./pull_requests.mjs";

// It refuses to run as root.
const asOrdinaryUser = ["--user", "--map-user=1000", "--map-group=1000"];

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const configuration = (folder, port) => `WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = warn
`;

export class Gitea {
  #server;

  static async start() {
    assert.ok(process.env.T3_GITEA, "T3_GITEA is not set. Use tests/run.");
    const gitea = new Gitea();
    const [folder, port] = [mkdtempSync(join(tmpdir(), "t3-gitea-")), await freePort()];
    Object.assign(gitea, { folder, host: `127.0.0.1:${port}`, origin: `http://127.0.0.1:${port}` });
    writeFileSync(join(folder, "app.ini"), configuration(folder, port));
    const command = [...asOrdinaryUser, process.env.T3_GITEA, "--config", join(folder, "app.ini")];
    const options = { cwd: folder, env: { HOME: folder, USER: "git", PATH: "/usr/bin:/bin" } };
    const server = (gitea.#server = spawn("unshare", [...command, "web"], { ...options, stdio: "pipe" }));
    process.on("exit", () => server.kill("SIGKILL"));
    let log = "";
    [server.stdout, server.stderr].forEach((stream) => stream.on("data", (text) => (log += text)));
    await until("Gitea serves", () => {
      assert.equal(server.exitCode, null, `Gitea has ended. scripts/test installs it.\n${log}`);
      return fetch(`${gitea.origin}/api/healthz`).then(({ ok }) => ok, () => false);
    }, { pauseMs: 100 });

    const account = (name) => ({ username: name, email: `${name}@t3d.invalid`, password: "dummy-password" });
    const flags = Object.entries(account("owner")).flatMap(([name, value]) => [`--${name}`, value]);
    const create = ["admin", "user", "create", "--admin", "--access-token", ...flags];
    const made = execFileSync("unshare", [...command, ...create], options);
    gitea.token = made.toString().match(/\b[0-9a-f]{40}\b/)[0];
    for (const name of ["reviewer", "stranger"]) {
      await gitea.api("POST /admin/users", { ...account(name), must_change_password: false });
    }
    return gitea;
  }

  async stop() {
    this.#server.kill("SIGKILL");
    await once(this.#server, "exit");
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  async api(route, body, account = "owner") {
    const [method, path] = route.split(" ");
    const headers = { authorization: `token ${this.token}`, "content-type": "application/json", sudo: account };
    const response = await fetch(`${this.origin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${route}: ${response.status} ${text}`);
    return JSON.parse(text || "null");
  }

  /** Makes the world's repository a new one here, and writes the world's settings. Gives `api` for that. */
  async adopt(world, name) {
    await this.api("POST /user/repos", { name, private: true, default_branch: "main" });
    const api = (route, ...more) => this.api(route.replace(" ", ` /repos/owner/${name}`), ...more);
    await api("PUT /collaborators/reviewer", { permission: "write" });
    const { host, origin, token } = this;
    world.settings({ ...forRacingClock, gitea: { [host]: { apiUrl: `${origin}/api/v1`, token } } });
    world.git(world.repo, "config", "--global", `http.${origin}.extraHeader`, `Authorization: token ${token}`);
    world.git(world.repo, "remote", "add", "origin", `${this.origin}/owner/${name}.git`);
    world.git(world.repo, "push", "--set-upstream", "origin", "main");
    await until("Gitea has seen the push", async () => !(await api("GET ")).empty);
    return api;
  }
}

/** Takes the jobs of a repository's Actions, and reports what it is told to. */
export class Runner {
  static async register(gitea, api) {
    const runner = Object.assign(new Runner(), { gitea, headers: {} });
    const { token } = await api("POST /actions/runners/registration-token");
    const registered = (await runner.#call("Register", { name: "test", token, labels: ["test"] })).runner;
    runner.headers = { "x-runner-uuid": registered.uuid, "x-runner-token": registered.token };
    return runner;
  }

  async #call(method, body) {
    const response = await fetch(`${this.gitea.origin}/api/actions/runner.v1.RunnerService/${method}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...this.headers },
      body: JSON.stringify(body),
    });
    const reply = await response.json();
    assert.ok(response.ok, `${method}: ${JSON.stringify(reply)}`);
    return reply;
  }

  /** Waits for a job of this commit. `result` is SUCCESS or FAILURE. */
  async run(commit, result, lines = ["Done."]) {
    const { id } = await until("there is a job", async () => {
      const { task } = await this.#call("FetchTask", {});
      return task?.context.sha === commit && task;
    }, { pauseMs: 100 });
    const time = new Date().toISOString();
    await this.#call("UpdateLog", { taskId: id, rows: lines.map((content) => ({ time, content })), noMore: true });
    await this.#call("UpdateTask", { state: { id, result: `RESULT_${result}`, stoppedAt: time } });
  }
}
