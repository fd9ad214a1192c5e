// What a client knows from a subscription. Applying an item checks the stream's rules.

import assert from "node:assert/strict";
import { collections } from "./records.mjs";

const byId = (records) => new Map(records.map((record) => [record.id, record]));
// A thread's `updatedAt` moves with all of its activity, which has no thread event. The shell carries it.
const undated = (thread) => ({ ...thread, updatedAt: undefined });
const collectionOf = (type) => Object.keys(collections).find((key) => collections[key][1].split(" ").includes(type));

class Mirror {
  cursor;
  state;
  /** The `kind` of every item so far. */
  kinds = [];

  apply(item) {
    this.kinds.push(item.kind);
    if (item.kind === "snapshot") {
      this.cursor = (item.snapshot ?? item).snapshotSequence;
      this.state = this.stateOf(item.snapshot ?? item);
    } else if (item.kind === "delta") {
      this.append(item);
    } else if (item.kind !== "synchronized") {
      assert.ok(item.sequence > this.cursor, `Sequence ${item.sequence} came after ${this.cursor}.`);
      this.cursor = item.sequence;
      this.change(item);
    }
  }

  /** The payload that opens its stream, or resumes it. */
  subscription() {
    return { requestCompletionMarker: true, ...(this.state && { afterSequence: this.cursor }) };
  }
}

export class ShellMirror extends Mirror {
  method = "orchestration.subscribeShell";

  stateOf({ projects, threads, archivedThreads }) {
    return { projects: byId(projects), active: byId(threads), archive: byId(archivedThreads) };
  }

  change({ kind, project, projectId, thread, threadId, location }) {
    const { projects, active, archive } = this.state;
    if (kind === "project.updated") {
      projects.set(project.id, project);
    } else if (kind === "project.removed") {
      projects.delete(projectId);
    } else if (kind === "thread.updated") {
      (location === "active" ? archive : active).delete(thread.id);
      this.state[location].set(thread.id, thread);
    } else {
      this.state[location].delete(threadId);
    }
  }
}

export class ThreadMirror extends Mirror {
  method = "orchestration.subscribeThread";
  /** The `type` of every event so far. */
  eventTypes = [];

  constructor(threadId, { deltas = false } = {}) {
    super();
    this.id = threadId;
    this.deltas = deltas;
  }

  subscription() {
    return { ...super.subscription(), threadId: this.id, ...(this.deltas && { t3dDeltas: true }) };
  }

  stateOf({ projection }) {
    const maps = Object.keys(collections).map((key) => [key, byId(projection[key])]);
    return { thread: undated(projection.thread), ...Object.fromEntries(maps) };
  }

  change({ event: { type, threadId, payload } }) {
    assert.equal(threadId, this.id);
    this.eventTypes.push(type);
    if (type.startsWith("thread.")) {
      this.state.thread = undated(payload);
    } else {
      this.state[collectionOf(type)].set(payload.id, payload);
    }
  }

  /** A delta may repeat text that is known, but may neither change it nor leave a gap. */
  append({ itemId, offset, text }) {
    assert.ok(this.deltas, "A delta came unasked.");
    const item = this.state.turnItems.get(itemId);
    assert.ok(item, `A delta came for the unknown item ${itemId}.`);
    assert.ok(offset <= item.text.length, `A delta at ${offset} came after ${item.text.length} units.`);
    const known = item.text.slice(offset, offset + text.length);
    assert.ok(text.startsWith(known), `A delta at ${offset} changes "${known.slice(0, 80)}".`);
    item.text += text.slice(known.length);
  }

  #inOrder(key) {
    return [...(this.state?.[key].values() ?? [])].sort((a, b) => a.ordinal - b.ordinal);
  }

  get runs() {
    return this.#inOrder("runs");
  }

  items(type) {
    return this.#inOrder("turnItems").filter((item) => !type || item.type === type);
  }

  get replies() {
    return this.items("assistant_message").map((item) => item.text);
  }
}
