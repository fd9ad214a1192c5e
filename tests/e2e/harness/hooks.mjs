// Webhook tasks, and their senders.

import { request as plain } from "node:http";
import { request as secure } from "node:https";
import { sign } from "@octokit/webhooks-methods";
import { Task } from "./unattended.mjs";

/** Gives `{status, outcome, headers, body}`. With `chunked`, the length is not declared. */
export function deliver(url, body = "{}", { method = "POST", chunked = false, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const sent = (url.startsWith("https") ? secure : plain)(url, { method, agent: false, ...options }, (response) => {
      const { statusCode: status, headers } = response;
      const answer = (text) => ({
        status,
        headers,
        outcome: headers["x-t3-hook-outcome"],
        body: JSON.parse(text || "null"),
      });
      resolve(response.toArray().then((chunks) => answer(Buffer.concat(chunks).toString())));
    }).on("error", reject);
    const bytes = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    if (chunked) {
      sent.write(bytes);
    }
    sent.end(chunked ? undefined : bytes);
  });
}

/** The body and options with which GitHub sends this event. */
export async function asGitHub(event, payload, secret, id = crypto.randomUUID()) {
  const body = JSON.stringify(payload);
  const headers = { "content-type": "application/json", "x-github-event": event, "x-github-delivery": id };
  return [body, { headers: { ...headers, "x-hub-signature-256": await sign(secret, body) } }];
}

export class Hook extends Task {
  /** Its runs go to one thread of the scripted agent. */
  static async make(world, prompt, rules = {}, more = {}) {
    const [project] = await world.json(["project", "list"]);
    const projectId = project?.id ?? (await world.call("t3_project_create", { workspaceRoot: world.repo })).id;
    const made = await world.call("schedule_task", {
      projectId,
      prompt,
      schedule: { type: "webhook", ...rules },
      threadMode: "continue",
      modelSelection: { instanceId: "scripted" },
      workspaceStrategy: { type: "root" },
      ...more,
    });
    return Object.assign(new Hook(world, made), { url: made.webhookUrl });
  }

  send(body, options) {
    return deliver(this.url, body, options);
  }

  async outcome(body, options) {
    return (await this.send(body, options)).outcome;
  }

  /** Oldest first. */
  async log() {
    return (await this.world.call("hook_deliveries", { scheduledTaskId: this.id, limit: 1000 })).deliveries.reverse();
  }

  async detail(deliveryId) {
    return (await this.world.call("hook_deliveries", { deliveryId })).delivery;
  }

  /** What its thread has been sent. */
  async prompts() {
    return this.threadOf({ threadId: (await this.read()).boundThreadId }).said("user");
  }
}

/** A prompt with its marks as brackets, without word joiners and without its closing paragraph. */
export const unmarked = (prompt) =>
  prompt
    .replace(/\n\nText inside [^\n]*$/, "")
    .replace(/<(\/?)webhook-data-[0-9a-f]{12}>/g, (_, end) => (end ? "]" : "["))
    .replaceAll("\u2060", "");
