// The one socket to the daemon. It reconnects by itself, resumes its streams, and repeats what is safe to repeat.

import { batch, signal } from "@preact/signals";
import { machineIn } from "../state/machine";
import type { Arguments, Results } from "./operations";
import type { RecordResults } from "./records";
import { isSignedOut, socketTicket } from "./session";

export type Method = keyof Arguments;
export type ResultOf<Name extends Method> = (Results & RecordResults)[Name] & { warnings?: string[] };

type Payload = object;
interface Cause {
  error?: { code?: string; message?: string; detail?: string; needsForce?: boolean };
  defect?: unknown;
}
type Frame =
  | { _tag: "Chunk"; requestId: number; values: unknown[] }
  | { _tag: "Exit"; requestId: number; exit: { _tag: string; value?: unknown; cause?: Cause[] } }
  | { _tag: "Pong" | "Defect" };

interface OpenRequest {
  method: string;
  payload: () => Payload;
  repeatable: boolean;
  sent: boolean;
  onItem?: (item: unknown) => void;
  resolve: (value: unknown) => void;
  reject: (error: Error) => void;
}

const largestPayloadBytes = 16_000_000;
const pingEveryMs = 10_000;
const longestPauseMs = 5000;
/** About three seconds. When another tab pairs again, the old session ends before the new cookie is here. */
const triesBeforeSignOut = 5;

export const connection = signal<"connecting" | "live" | "reconnecting" | "signed-out">("connecting");

const requests = new Map<number, OpenRequest>();
let socket: WebSocket | undefined;
/** Set while a ticket is fetched. */
let dialling: AbortController | undefined;
let nextId = 0;
let failures = 0;
let unansweredPings = 0;
/** How many may go unanswered. It grows, since on a slow link a large snapshot holds up the answer each time. */
let patience = 1;
let retryTimer: number | undefined;

function send(frame: Payload) {
  if (socket?.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify(frame));
  }
}

function transmit(id: number, request: OpenRequest) {
  if (socket?.readyState === WebSocket.OPEN) {
    request.sent = true;
    send({ _tag: "Request", id, tag: request.method, payload: request.payload(), headers: [] });
  }
}

/** The daemon has said no. */
export class Refusal extends Error {
  code?: string;
}

/** A refusal that `force` overrides. */
export class NeedsForce extends Refusal {}

/** A linked machine may have done it or not. With the same key it is safe to try again. */
export class Unanswered extends Refusal {}

export const isAway = (failure: unknown) => failure instanceof Refusal && failure.code === "unavailable";

function errorOf(cause: Cause | undefined) {
  const defect = typeof cause?.defect === "string" ? cause.defect : undefined;
  const message = cause?.error?.detail ?? cause?.error?.message ?? defect ?? "The daemon refused the request.";
  return Object.assign(new (cause?.error?.needsForce ? NeedsForce : Refusal)(message), { code: cause?.error?.code });
}

function receive(frame: Frame) {
  if (frame._tag === "Chunk") {
    send({ _tag: "Ack", requestId: frame.requestId });
    batch(() => frame.values.forEach((value) => requests.get(frame.requestId)?.onItem?.(value)));
  } else if (frame._tag === "Exit") {
    const request = requests.get(frame.requestId);
    requests.delete(frame.requestId);
    if (frame.exit._tag === "Success") {
      request?.resolve(frame.exit.value);
    } else {
      request?.reject(errorOf(frame.exit.cause?.[0]));
    }
  } else if (frame._tag === "Pong") {
    patience = 1;
  }
}

function hangUp() {
  clearTimeout(retryTimer);
  dialling?.abort();
  dialling = undefined;
  if (socket) {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    socket = undefined;
  }
  for (const [id, request] of requests) {
    if (request.sent && !request.repeatable) {
      requests.delete(id);
      request.reject(new Error("The connection broke before the daemon answered. Check whether it was done."));
    }
  }
}

function onLost() {
  hangUp();
  retryTimer = setTimeout(connect, Math.min(longestPauseMs, 200 * 2 ** failures++));
  if (connection.value === "live") {
    connection.value = "reconnecting";
  }
  // A browser does not tell a refused upgrade from a daemon that is away.
  void isSignedOut().then((signedOut) => {
    if (signedOut && connection.value !== "live" && failures >= triesBeforeSignOut) {
      hangUp();
      connection.value = "signed-out";
    } else if (connection.value === "connecting") {
      connection.value = "reconnecting";
    }
  });
}

export function connect() {
  hangUp();
  unansweredPings = 0;
  dialling = new AbortController();
  const { signal } = dialling;
  socketTicket(signal).then(
    (ticket) => signal.aborted || openSocket(ticket),
    () => signal.aborted || onLost(),
  );
}

function openSocket(wsTicket: string) {
  const query = new URLSearchParams({ orchestrationProtocol: "2", wsTicket });
  dialling = undefined;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws?${query}`);
  socket.onclose = onLost;
  socket.onopen = () => {
    if (connection.value !== "connecting") {
      // It may be another session now, with other rights.
      void isSignedOut();
    }
    failures = 0;
    requests.forEach((request, id) => transmit(id, request));
    connection.value = "live";
  };
  socket.onmessage = ({ data }: MessageEvent<string>) => {
    unansweredPings = 0;
    [JSON.parse(data) as Frame | Frame[]].flat().forEach(receive);
  };
}

// A phone that slept, or changed network, is left with a socket that never closes.
setInterval(() => {
  const isOpen = socket?.readyState === WebSocket.OPEN;
  const isUnderWay = socket ?? dialling;
  if (isUnderWay && unansweredPings >= (isOpen ? patience : 1) && (socket?.bufferedAmount ?? 0) < 1024) {
    patience *= isOpen ? 2 : 1;
    onLost();
  } else if (isUnderWay) {
    unansweredPings++;
    send({ _tag: "Ping" });
  }
}, pingEveryMs);

// Another tab may have paired the browser meanwhile, so one that is signed out tries too.
for (const event of ["online", "focus"]) {
  addEventListener(event, () => connection.value !== "connecting" && !socket && !dialling && connect());
}

function open(request: Omit<OpenRequest, "sent">) {
  const id = nextId++;
  const entry = { ...request, sent: false };
  requests.set(id, entry);
  transmit(id, entry);
  return id;
}

function keyOf(payload: Payload) {
  const { commandId, clientRequestId } = payload as Record<string, string | undefined>;
  return commandId ?? clientRequestId;
}

/** The number that the next call gets. */
export const nextCall = () => nextId;

/**
 * Takes back the changes that have no answer yet and are meant, by their numbers or idempotency keys. Their promises
 * never settle. Says whether one had been sent, and so may have been carried out.
 */
export function withdraw(isMeant: (number: number, key?: string) => boolean) {
  let hadLeft = false;
  for (const [id, { payload, repeatable, sent }] of requests) {
    const key = keyOf(payload());
    if ((key || !repeatable) && isMeant(id, key)) {
      requests.delete(id);
      hadLeft ||= sent;
    }
  }
  return hadLeft;
}

/** Waits for a connection if there is none. A call with an idempotency key is repeated after a break. */
export function call<Name extends Method>(
  method: Name,
  payload: Arguments[Name],
  repeatable = keyOf(payload) !== undefined,
): Promise<ResultOf<Name>> {
  const machine = machineIn(payload);
  if (machine !== undefined) {
    const there = import("../machines/calls").then(({ callThere }) => callThere(machine, method, payload, repeatable));
    return there as Promise<ResultOf<Name>>;
  }
  return new Promise<unknown>((resolve, reject) => {
    // The daemon would close the socket, and each new one that repeated the call.
    if (new Blob([JSON.stringify(payload)]).size > largestPayloadBytes) {
      throw new Error("That is too large to send.");
    }
    open({ method, payload: () => payload, repeatable, resolve, reject });
  }) as Promise<ResultOf<Name>>;
}

/** A call that changes nothing. */
export const read = <Name extends Method>(method: Name, payload: Arguments[Name]) => call(method, payload, true);

/** `payload` is asked again for each connection, so that it can say where to resume. Gives the way to stop. */
export function subscribe<Name extends Method, StreamItem>(
  method: Name,
  payload: () => Arguments[Name],
  onItem: (item: StreamItem) => void,
  onError: (error: Error) => void,
) {
  const id = open({
    method,
    payload,
    repeatable: true,
    onItem: (item) => onItem(item as StreamItem),
    resolve: () => undefined,
    reject: onError,
  });
  return () => {
    if (requests.delete(id)) {
      send({ _tag: "Interrupt", requestId: id });
    }
  };
}
