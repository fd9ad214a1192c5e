// One thread's timeline, kept current while its screen is open.

import { computed, signal } from "@preact/signals";
import type { Checkpoint, Item, Message, Request, Run, Session } from "../protocol/records";
import { read, subscribe } from "../protocol/socket";

interface Projection {
  turnItems: Item[];
  runs: Run[];
  messages: Message[];
  runtimeRequests: Request[];
  checkpoints: Checkpoint[];
  providerSessions: Session[];
}
export type StreamItem =
  | { kind: "snapshot"; snapshotSequence: number; projection: Projection; historyCursor?: string | null }
  | { kind: "event"; sequence: number; event: { type: string; payload: unknown } }
  | { kind: "delta"; itemId: string; offset: number; text: string };

type Table<Row> = ReadonlyMap<string, Row>;
const tableOf = <Row extends { id: string }>(rows: Row[]): Table<Row> => new Map(rows.map((row) => [row.id, row]));

function upsert<Row extends { id: string }>(table: { value: Table<Row> }, row: unknown) {
  table.value = new Map(table.value).set((row as Row).id, row as Row);
}

export class Conversation {
  readonly loaded = signal(false);
  readonly error = signal<string | undefined>(undefined);
  readonly runs = signal(tableOf<Run>([]));
  /** Only a person's, for the queue and for Retry. */
  readonly messages = signal(tableOf<Message>([]));
  readonly requests = signal(tableOf<Request>([]));
  readonly checkpoints = signal(tableOf<Checkpoint>([]));
  readonly session = signal<Session | undefined>(undefined);
  /** The queued message that is being edited. It may leave the queue meanwhile. */
  readonly edit = signal<{ runId: string; text: string; held: string[] } | undefined>(undefined);
  readonly olderCursor = signal<string | null>(null);

  #items = new Map<string, Item>();
  #itemsVersion = signal(0);
  #awaitsFrame = false;
  #cursor: number | undefined;
  #loadingOlder = false;

  readonly items = computed(() => {
    void this.#itemsVersion.value;
    return [...this.#items.values()].sort((a, b) => a.ordinal - b.ordinal);
  });

  readonly queue = computed(() =>
    [...this.runs.value.values()]
      .filter((run) => run.status === "queued")
      .sort((a, b) => (a.queuePosition ?? 0) - (b.queuePosition ?? 0)),
  );

  /** The one that ended last. A message that was taken out of the queue never ran. */
  readonly lastRun = computed(() =>
    [...this.runs.value.values()]
      .filter((run) => run.completedAt && (run.startedAt ?? run.status !== "cancelled"))
      .sort((a, b) => Date.parse(a.completedAt ?? "") - Date.parse(b.completedAt ?? "") || a.ordinal - b.ordinal)
      .at(-1),
  );

  constructor(readonly threadId: string) {}

  /** Gives the way to stop. */
  follow() {
    return subscribe(
      "orchestration.subscribeThread",
      () => ({ threadId: this.threadId, t3dDeltas: true, afterSequence: this.#cursor }),
      (item: StreamItem) => this.apply(item),
      (error) => (this.error.value = error.message),
    );
  }

  async loadOlder() {
    const cursor = this.olderCursor.value;
    if (cursor === null || this.#loadingOlder) {
      return;
    }
    this.#loadingOlder = true;
    const items = this.#items;
    try {
      const page = await read("t3d.thread_history", {
        threadId: this.threadId,
        cursor,
      });
      // A snapshot that came meanwhile, as after a revert, makes the page void.
      if (items === this.#items) {
        page.items.filter(({ item }) => !items.has(item.id)).forEach(({ item }) => items.set(item.id, item));
        this.olderCursor.value = page.nextCursor;
        this.#itemsVersion.value++;
      }
    } finally {
      this.#loadingOlder = false;
    }
  }

  apply(update: StreamItem) {
    if (update.kind === "snapshot") {
      const { projection } = update;
      this.#cursor = update.snapshotSequence;
      this.#items = new Map(tableOf(projection.turnItems));
      this.runs.value = tableOf(projection.runs);
      this.messages.value = tableOf(projection.messages.filter((message) => message.role === "user"));
      this.requests.value = tableOf(projection.runtimeRequests);
      this.checkpoints.value = tableOf(projection.checkpoints);
      this.session.value = projection.providerSessions[0];
      this.olderCursor.value = update.historyCursor ?? null;
      this.loaded.value = true;
      this.#itemsVersion.value++;
    } else if (update.kind === "event") {
      this.#cursor = update.sequence;
      this.#record(update.event.type, update.event.payload);
    } else {
      const item = this.#items.get(update.itemId);
      const grown = (text: string) => text.slice(0, update.offset) + update.text;
      if (item?.type === "proposed_plan") {
        this.#put({ ...item, markdown: grown(item.markdown) });
      } else if (item && "text" in item) {
        this.#put({ ...item, text: grown(item.text) });
      }
    }
  }

  #record(type: string, payload: unknown) {
    if (type === "turn-item.updated") {
      this.#put(payload as Item);
    } else if (type === "run.created" || type === "run.updated") {
      upsert(this.runs, payload);
    } else if (type === "message.updated" && (payload as Message).role === "user") {
      upsert(this.messages, payload);
    } else if (type === "runtime-request.updated") {
      upsert(this.requests, payload);
    } else if (type === "checkpoint.captured") {
      upsert(this.checkpoints, payload);
    } else if (type.startsWith("provider-session.")) {
      this.session.value = payload as Session;
    }
  }

  /** However fast text streams, the page is drawn once a frame. */
  #put(item: Item) {
    this.#items.set(item.id, item);
    if (!this.#awaitsFrame) {
      this.#awaitsFrame = true;
      // A hidden page gets no frames, and may still be reading replies aloud.
      (document.hidden ? setTimeout : requestAnimationFrame)(() => {
        this.#awaitsFrame = false;
        this.#itemsVersion.value++;
      });
    }
  }
}
