// A stand-in for GitLab's REST API, with one project. No package has GitLab's own description of that API, so each
// request must be one that the client library Gitbeaker makes, with names that its types have.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Gitlab } from "@gitbeaker/core";
import { addHostedOrigin, forRacingClock, squashIn } from "./pull_requests.mjs";

const types = readFileSync(new URL("../../node_modules/@gitbeaker/core/dist/index.d.ts", import.meta.url), "utf8");

/** The members that a type declares, inherits or picks. */
function membersOf(type) {
  const [, head, body] = types.match(new RegExp(`^(?:type|interface) ${type}\\b(.*)\\n([^]*?^}.*)`, "m"));
  const parent = head.match(/extends (\w+Schema)/)?.[1];
  const own = [...body.matchAll(/^ {4}(\w+)\??:/gm), ...body.split("\n").at(-1).matchAll(/'(\w+)'/g)];
  return [...own.map((match) => match[1]), ...(parent ? membersOf(parent) : [])];
}

function assertMembers(object, ...names) {
  const known = names.filter(Boolean).flatMap(membersOf);
  assert.deepEqual(Object.keys(object).filter((name) => !known.includes(name)), [], `Not in ${names}`);
}

const camelCased = (entries) =>
  Object.fromEntries(entries.map(([name, value]) => [name.replace(/_(.)/g, (_, next) => next.toUpperCase()), value]));

/** The request that the library makes for a call. */
async function requestOf(call) {
  let made;
  const record = (method) => async (endpoint, { searchParams, body }) => {
    made = { route: `${method} /api/v4/${endpoint}`, options: { ...searchParams, ...body } };
    return { body: {}, headers: {}, status: 200 };
  };
  const requester = ({ prefixUrl }) => Object.fromEntries(["get", "post", "put"].map((method) =>
    [method, (path, options) => record(method.toUpperCase())(prefixUrl ? `${prefixUrl}/${path}` : path, options)]));
  await call(new Gitlab({ requesterFn: ({ url }) => requester({ prefixUrl: url.split("/api/v4/")[1] }) }));
  return made;
}

export class GitLab {
  host = "gitlab.example.test";
  project = "acme/web/shop";
  token = "dummy-gitlab-token";
  mergeRequests = [];
  issues = [];
  /** `METHOD path` for each request so far. */
  requests = [];

  /** Also gives the world's repository its remote, and writes its settings. */
  static async start(world) {
    const gitlab = Object.assign(new GitLab(), { world });
    const server = createServer((request, response) => gitlab.#serve(request, response)).listen(0, "127.0.0.1").unref();
    await once(server, "listening");
    const apiUrl = `http://127.0.0.1:${server.address().port}/api/v4`;
    world.settings({ ...forRacingClock, gitlab: { [gitlab.host]: { apiUrl, token: gitlab.token } } });
    gitlab.bare = addHostedOrigin(world, `ssh://git@${gitlab.host}:2222/${gitlab.project}.git`);
    return gitlab;
  }

  #view({ fields }) {
    if (fields.state === "opened") {
      fields.sha = this.world.git(this.bare, "rev-parse", fields.source_branch);
    }
    return fields;
  }

  #open({ sourceBranch, targetBranch, title, description }) {
    const fields = {
      iid: this.mergeRequests.length + 1, state: "opened", title, description, draft: title.startsWith("Draft:"),
      source_branch: sourceBranch, target_branch: targetBranch, source_project_id: 7, target_project_id: 7,
      detailed_merge_status: "mergeable", head_pipeline: null, merge_commit_sha: null,
    };
    this.mergeRequests.push({ fields, notes: [], jobs: [] });
    return fields;
  }

  #merge(request, options) {
    const fields = this.#view(request);
    assert.equal(options.sha, fields.sha);
    const commit = squashIn(this.world, this.bare, fields.source_branch, fields.target_branch);
    request.mergedWith = options;
    return Object.assign(fields, { state: "merged", squash_commit_sha: commit });
  }

  /** Each is [the library's call, the type of its options, the types of the reply, the reply]. */
  #routes(options, number) {
    const { project: projectId } = this;
    const request = this.mergeRequests[number - 1];
    const { sourceBranch, targetBranch, title, ...rest } = options;
    const jobs = this.mergeRequests.flatMap((each) => each.jobs);
    const list = "BasePaginationRequestOptions";
    const one = ["ExpandedMergeRequestSchema"];
    return [
      [(api) => api.Users.showCurrentUser(options), [], ["ExpandedUserSchema"], () => ({ username: "me" })],
      [(api) => api.ProjectMembers.all(projectId, { includeInherited: true, ...options }), [list], ["MemberSchema"],
        () => [{ username: "reviewer", access_level: 30 }, { username: "stranger", access_level: 10 }]],
      [(api) => api.Issues.all({ projectId, ...options }), ["AllIssuesOptions", list], ["IssueSchema"], () =>
        this.issues],
      [(api) => api.MergeRequests.all({ projectId, ...options }), ["AllMergeRequestsOptions", list], one, () =>
        this.mergeRequests.map((each) => each.fields)
          .filter((each) => each.state === options.state && each.source_branch === sourceBranch)],
      [(api) => api.MergeRequests.create(projectId, sourceBranch, targetBranch, title, rest),
        ["CreateMergeRequestOptions", "AllMergeRequestsOptions"], one, () => this.#open(options)],
      [(api) => api.MergeRequests.show(projectId, number, options), [], one, () => this.#view(request)],
      [(api) => api.MergeRequests.merge(projectId, number, options), ["AcceptMergeRequestOptions"], one, () =>
        this.#merge(request, options)],
      [(api) => api.MergeRequestNotes.all(projectId, number, options), [list],
        ["NoteSchema", "MergeRequestDiscussionNoteSchema"], () => request.notes],
      [(api) => api.Jobs.all(7, { pipelineId: number, ...options }), [list], ["JobSchema"], () =>
        this.mergeRequests.find(({ fields }) => fields.head_pipeline?.id === number).jobs.map((each) => each.fields)],
      [(api) => api.Jobs.showLog(7, number, options), [], [], () =>
        jobs.find(({ fields }) => fields.id === number).log],
      [(api) => api.Commits.show(7, number, options), [], ["CommitSchema"], () => ({ parent_ids: [] })],
    ];
  }

  async #serve(request, response) {
    const url = new URL(request.url, "http://127.0.0.1");
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    const options = camelCased([...url.searchParams, ...Object.entries(body)]);
    const route = `${request.method} ${url.pathname}`;
    const name = url.pathname.split("/commits/")[1] ?? Number(url.pathname.split("/")[6]);
    assert.equal(request.headers.authorization, `Bearer ${this.token}`);
    for (const [call, optionTypes, replyTypes, answer] of this.#routes(options, name)) {
      if ((await requestOf(call)).route !== route) {
        continue;
      }
      assertMembers(options, ...optionTypes);
      const reply = answer();
      [reply].flat().filter((each) => typeof each === "object").forEach((each) => assertMembers(each, ...replyTypes));
      this.requests.push(route);
      response.writeHead(request.method === "POST" ? 201 : 200);
      return response.end(typeof reply === "string" ? reply : JSON.stringify(reply));
    }
    assert.fail(`GitLab has no ${route}`);
  }
}
