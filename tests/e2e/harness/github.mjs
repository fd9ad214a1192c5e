// A stand-in for GitHub's REST API, with one repository.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { replyOf } from "./github_spec.mjs";
import { addHostedOrigin, squashIn } from "./pull_requests.mjs";

const digest = (text) => createHash("sha1").update(text).digest("hex");

class PullRequest {
  fields = { state: "open", merged: false, mergeable: true, mergeable_state: "clean", draft: false, title: "Fix it" };
  comments = [];
  reviewComments = [];
  reviews = [];
  events = [];

  constructor(github, number, head, base) {
    Object.assign(this, { github, number, head, base, url: `https://${github.host}/acme/shop/pull/${number}` });
    this.push();
  }

  push() {
    Object.assign(this, { sha: digest(`${this.github.nextId++}`), checks: [], statuses: [] });
    Object.assign(this, { workflows: [], suites: [] });
  }

  /** A new attempt of a check. Without a conclusion it is running. With a log it is a job of Actions. */
  check(name, conclusion = null, log = undefined) {
    this.github.logs[this.github.nextId] = log;
    const status = conclusion ? "completed" : "in_progress";
    this.checks = [
      ...this.checks.filter((run) => run.name !== name),
      { id: this.github.nextId++, name, status, conclusion, ...(log && { app: { slug: "github-actions" } }) },
    ];
  }

  remark(list, login, body, more = {}) {
    const times = list === "reviews" ? { submitted_at: this.github.now } : { updated_at: this.github.now };
    const author = { user: { login }, author_association: login === "stranger" ? "NONE" : "MEMBER" };
    this[list].push({ id: this.github.nextId++, ...author, body, ...times, ...more });
    return this[list].at(-1);
  }

  end(merged) {
    Object.assign(this.fields, { state: "closed", merged, closed_at: this.github.now });
  }

  /** Takes in what was pushed to its branch. Checks stay with the commit that they ran on. */
  follow(commit) {
    if (commit !== this.sha) {
      Object.assign(this, { sha: commit, checks: this.isFollowed ? [] : this.checks, isFollowed: true });
    }
  }

  get record() {
    return { ...this.fields, number: this.number, head: { ref: this.head, sha: this.sha }, base: { ref: this.base } };
  }
}

export class GitHub {
  token = "dummy-github-token";
  pulls = [];
  /** The checks that a branch protection, and a ruleset, require. */
  protectedBy = [];
  ruledBy = [];
  /** `{path, status, token}` for each request so far. */
  requests = [];
  /** While set, `{status, headers, message}` is the answer to every request. */
  refusal = null;
  /** The token may not read what matches. */
  forbidden = /^$/;
  /** While set, a merge is refused with this message. */
  mergeRefusal = null;
  issues = [];
  logs = {};
  nextId = 1;

  /** Also writes the world's settings, with these added. */
  static async start(world, { host = "github.com", clock, settings = {}, withToken = true } = {}) {
    const github = Object.assign(new GitHub(), { host, clock });
    const server = createServer((request, response) => github.#serve(request, response))
      .listen(0, "127.0.0.1")
      .unref();
    await once(server, "listening");
    github.apiUrl = `http://127.0.0.1:${server.address().port}/api/v3`;
    world.settings({
      ...settings,
      github: { [host]: { apiUrl: github.apiUrl, token: withToken ? github.token : undefined } },
    });
    return github;
  }

  /** Gives the world's repository its remote. Pull requests then have its branches' commits. */
  holdRepository(world) {
    Object.assign(this, { world, bare: addHostedOrigin(world, `git@${this.host}:acme/shop.git`) });
  }

  get now() {
    return new Date(this.clock?.now ?? Date.now()).toISOString().replace(/\.\d+/, "");
  }

  open({ head = `topic-${this.pulls.length}`, base = "main" } = {}) {
    this.pulls.push(new PullRequest(this, this.pulls.length + 1, head, base));
    return this.pulls.at(-1);
  }

  /** By path template: what it gives, and the member that holds its list if that is inside an object. */
  #routes(name, query) {
    const pull = this.pulls.find(({ number, sha }) => [`${number}`, sha].includes(name ?? query.get("head_sha")));
    const fromHead = ({ head, fields }) => `acme:${head}` === query.get("head") && fields.state === query.get("state");
    const required = this.ruledBy.map((context) => ({ context }));
    const repository = "/repos/{owner}/{repo}";
    return {
      "/user": [{ login: "me" }],
      [`${repository}/issues`]: [this.issues],
      [`${repository}/pulls/{pull_number}/merge-async/{uuid}`]: [
        { status: "enqueued", details: { message: "Queued" } },
      ],
      [`${repository}/pulls`]: [this.pulls.filter(fromHead).map(({ record }) => record)],
      [`${repository}/pulls/{pull_number}`]: [pull?.record],
      [`${repository}/pulls/{pull_number}/comments`]: [pull?.reviewComments],
      [`${repository}/pulls/{pull_number}/reviews`]: [pull?.reviews],
      [`${repository}/issues/{issue_number}/comments`]: [pull?.comments],
      [`${repository}/issues/{issue_number}/events`]: [pull?.events],
      [`${repository}/commits/{ref}/check-runs`]: [pull?.checks, "check_runs"],
      [`${repository}/commits/{ref}/check-suites`]: [pull?.suites, "check_suites"],
      [`${repository}/commits/{ref}/status`]: [pull?.statuses, "statuses"],
      [`${repository}/actions/runs`]: [pull?.workflows, "workflow_runs"],
      [`${repository}/branches/{branch}`]: [{ protection: { required_status_checks: { contexts: this.protectedBy } } }],
      [`${repository}/rules/branches/{branch}`]: [
        [{ type: "required_status_checks", parameters: { required_status_checks: required } }],
      ],
    };
  }

  #write(method, url, body) {
    const [, number, action] = url.pathname.match(/^\/api\/v3\/repos\/acme\/shop\/pulls(?:\/(\d+)\/(.*))?$/);
    const template = `/repos/{owner}/{repo}/pulls${number ? `/{pull_number}/${action}` : ""}`;
    const answer = (status, given) =>
      ({ status, body: replyOf(template, url.searchParams, given, { method, body, status }) });
    const pull = number ? this.pulls[number - 1] : this.open({ head: body.head.replace("acme:", ""), base: body.base });
    if (!number) {
      Object.assign(pull.fields, { title: body.title, draft: body.draft });
      return answer(201, Object.assign(pull, { openedWith: body }).record);
    }
    if (action === "merge-async") {
      pull.queuedWith = body;
      return answer(202, { status: "pending", details: { uuid: "one" } });
    }
    if (this.mergeRefusal || body.sha !== pull.sha) {
      return answer(this.mergeRefusal ? 405 : 409, { message: this.mergeRefusal ?? "Head branch was modified." });
    }
    pull.fields.merge_commit_sha = squashIn(this.world, this.bare, pull.head, pull.base);
    Object.assign(pull, { mergedWith: body }).end(true);
    return answer(200, { merged: true });
  }

  #answer(url) {
    const query = url.searchParams;
    if (this.forbidden.test(url.pathname)) {
      return { status: 403, message: "Resource not accessible by personal access token" };
    }
    const job = url.pathname.match(/^\/api\/v3\/repos\/acme\/shop\/actions\/jobs\/(\d+)\/logs$/)?.[1];
    if (job) {
      replyOf("/repos/{owner}/{repo}/actions/jobs/{job_id}/logs", query, undefined, { status: 302 });
      return { status: 302, headers: { location: `${url.origin}/logs/${job}` } };
    }
    if (this.bare && /\/pulls\/\d+$/.test(url.pathname)) {
      const open = this.pulls.filter(({ fields }) => fields.state === "open");
      open.forEach((pull) => pull.follow(this.world.git(this.bare, "rev-parse", pull.head)));
    }
    for (const template of Object.keys(this.#routes(undefined, query))) {
      const pattern = template.replace("{owner}/{repo}", "acme/shop").replace(/\{\w+\}/g, "([^/]+)");
      const match = url.pathname.match(`^/api/v3${pattern}$`);
      const [value, member] = match ? this.#routes(match[1], query)[template] : [];
      if (value === undefined) {
        continue;
      }
      const [size, page] = [Math.min(query.get("per_page") ?? 30, 100), Number(query.get("page") ?? 1)];
      const part = Array.isArray(value) ? value.slice(size * (page - 1), size * page) : value;
      const body = replyOf(template, query, member ? { total_count: value.length, [member]: part } : part);
      query.set("page", page + 1);
      return { status: 200, body, headers: value.length > size * page ? { link: `<${url}>; rel="next"` } : {} };
    }
    return { status: 404, message: "Not Found" };
  }

  async #serve(request, response) {
    const token = request.headers.authorization?.replace("Bearer ", "");
    if (request.url.startsWith("/logs/")) {
      this.requests.push({ path: request.url, status: 200, token });
      return response.end(this.logs[request.url.split("/")[2]]);
    }
    const [method, url] = [request.method.toLowerCase(), new URL(request.url, this.apiUrl)];
    const body = method === "get" ? undefined : JSON.parse(Buffer.concat(await request.toArray()));
    const unknown = token !== this.token && { status: 401, message: "Bad credentials" };
    const answer = this.refusal ?? (unknown || (body ? this.#write(method, url, body) : this.#answer(url)));
    const text = JSON.stringify(answer.body ?? { message: answer.message });
    const etag = `W/"${digest(text)}"`;
    const status = answer.status === 200 && request.headers["if-none-match"] === etag ? 304 : answer.status;
    this.requests.push({ path: request.url, status, token });
    response.writeHead(status, { "content-type": "application/json", etag, ...(status !== 304 && answer.headers) });
    response.end(status === 304 ? undefined : text);
  }
}
