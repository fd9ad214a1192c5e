// What it costs to write threads, to list them, and to keep their text.

import { once } from "node:events";
import { statSync } from "node:fs";
import { kill } from "../e2e/harness/processes.mjs";
import { Client, serveProject } from "./client.mjs";
import { peakMiB } from "./proc.mjs";
import { launchFloor, textAgent, throughT3 } from "./relays.mjs";
import { figure, inTurns, millisecondsOf, repeat, report } from "./report.mjs";

export async function commands(world) {
  const [count, inFlight] = [5000, 16];
  const { client, projectId } = await serveProject(world);
  const rate = async () =>
    (count * 1000) / (await millisecondsOf(() => client.createThreads(projectId, count, inFlight)));
  const copy = world.path("floor.sqlite");
  const floorRate = () => Number(world.exec(process.env.T3_FLOOR, "commit", world.database, copy, count, inFlight));
  const { own, floor } = await inTurns(5, { own: rate, floor: floorRate });
  report("Durable commands, 16 in flight", "/s", own, { against: ["bare SQLite", floor], atLeast: 0.5 });
  await client.createThreads(projectId, 225_000, 256);
  report("The same, after 250,000 of them", "/s", await repeat(3, rate), { against: ["the first", own] });
}

/** The time until a whole message has answered this one, which is not parsed. */
function timeToAnswer(socket, message) {
  socket.removeAllListeners("message");
  return millisecondsOf(() => {
    socket.send(JSON.stringify(message));
    return once(socket, "message");
  });
}

export async function list(world) {
  const { projectId } = await serveProject(world);
  const request = { _tag: "Request", id: 1, tag: "orchestration.subscribeShell", payload: {}, headers: [] };
  let made = 0;
  for (const threads of [10_000, 100_000]) {
    await (await Client.open(world)).createThreads(projectId, threads - made, 256);
    made = threads;
    await world.t3(["stop"]);
    const daemon = await world.serve();
    const bare = await launchFloor(world, "list", world.database);
    const { own, floor } = await inTurns(11, {
      own: async () => timeToAnswer((await Client.open(world)).socket, request),
      floor: () => timeToAnswer(bare.socket, request),
    });
    await kill(bare.floor.pid);
    report(`List ${figure(threads)} threads`, "ms", own, { against: ["bare read and send", floor], atMost: 2 });
    report("The daemon's peak memory", "MiB", [peakMiB(daemon.pid)], { atMost: 40 });
  }
}

const storedBytes = (turns, bytes) => async (world) => {
  const { turn, close } = await throughT3(world, textAgent);
  const size = () => {
    world.exec("sqlite3", world.database, "PRAGMA wal_checkpoint(TRUNCATE)");
    return statSync(world.database).size;
  };
  const before = size();
  for (let index = 0; index < turns; ++index) {
    await turn(`prose ${index * bytes} ${bytes}`);
  }
  await close();
  const ratio = (size() - before) / (turns * bytes);
  report(`Stored bytes per byte, ${figure(turns)} replies of ${figure(bytes / 1000)} KB`, "", [ratio], { atMost: 2 });
};

export const longReplies = storedBytes(40, 50_000);
export const shortReplies = storedBytes(400, 5000);
export const manyReplies = storedBytes(4000, 5000);
