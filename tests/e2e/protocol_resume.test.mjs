// Cut sockets, cursors and long threads. T3_TEST_SEED repeats the choice of cuts.

import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { counted } from "./harness/threads.mjs";
import { appScenario } from "./protocol/app.mjs";
import { ShellMirror, ThreadMirror } from "./protocol/mirrors.mjs";
import { decode } from "./protocol/notation.mjs";
import { request } from "./protocol/raw_socket.mjs";
import * as records from "./protocol/records.mjs";

const seed = Number(process.env.T3_TEST_SEED ?? randomInt(1, 2 ** 30));
console.log(`T3_TEST_SEED=${seed}`);

/** Gives a function that picks a whole number below its argument: the Park-Miller generator. */
function generator(state) {
  return (limit) => (state = (state * 48271) % 2147483647) % limit;
}

/**
 * Subscribes from the mirror's cursor, and drops the socket when `isEnough(item)` holds for the latest item,
 * in the middle of a chunk too. It also returns if the socket closes or falls silent.
 */
async function visit(app, mirror, isEnough, silenceMs = Infinity) {
  const socket = await app.rawSocket();
  const schema = mirror.id ? records.DeltaStreamItem : records.ShellStreamItem;
  const arrived = [];
  // Silence counts only from the first item, or a slow daemon would never be heard.
  let heardAt = Infinity;
  socket.stream(0, mirror.method, mirror.subscription(), (item) => arrived.push(item));
  await until("the visit ends", () => {
    assert.deepEqual(socket.frames, []);
    for (const item of arrived.splice(0)) {
      heardAt = Date.now();
      mirror.apply(decode(schema, item));
      if (isEnough(item)) {
        return true;
      }
    }
    return socket.closeCode || Date.now() - heardAt > silenceMs;
  }, { pauseMs: 2 });
  socket.ws.terminate();
}

const catchUp = (app, mirror) => visit(app, mirror, (item) => item.kind === "synchronized");

const pieces = (round) => Array.from({ length: 25 }, (_, number) => `😀${round}é${number}𝄞`);
const slowly = (directive, round) => pieces(round).map((piece) => `${directive} ${piece} @@sleep 0.01`).join(" ");
const scriptOf = (round) => `${slowly("@@think", round)} @@stream 60 5 @@shell echo hi ${slowly("@@say", round)}`;
const rounds = [0, 1, 2, 3, 4];

for (const kills of [0, 4]) {
  appScenario(`cuts at random points give the stored transcript, with ${kills} daemon kills`, async (app, world) => {
    const thread = await app.createThread();
    const { id } = thread;
    const mirrors = [false, false, true, true].map((deltas) => new ThreadMirror(id, { deltas }));
    mirrors.push(new ShellMirror());
    await Promise.all(mirrors.map((mirror) => catchUp(app, mirror)));
    for (const round of rounds) {
      await thread.send(scriptOf(round));
    }
    await app.disconnect();

    const texts = rounds.flatMap((round) => [pieces(round).join(""), counted(60), pieces(round).join("")]);
    const textsOf = (mirror) => mirror.items().filter((item) => "streaming" in item).map((item) => item.text);
    let isOver = false;
    let restarts = 0;
    let serving = Promise.resolve();

    async function keepCutting(mirror, pick) {
      while (!isOver) {
        let left = 1 + pick(12);
        const restartsBefore = restarts;
        await serving;
        await visit(app, mirror, () => --left === 0, 200).catch((error) => {
          const metKill = restarts > restartsBefore && /ECONNRE|EPIPE/.test(error.code);
          assert.ifError(metKill ? null : error);
        });
        if (mirror.id) {
          textsOf(mirror).forEach((text, index) => assert.ok(texts[index].startsWith(text), `Wrong text: ${text}`));
        }
        await sleep(pick(60));
      }
    }

    async function killAndFinish(pick) {
      while (restarts < kills) {
        await sleep(200 + pick(700));
        ++restarts;
        await (serving = world.killDaemon().then(() => world.serve()));
      }
      await world.json(["thread", "wait", id]);
      // On a slow machine the text can be over before a client has been there in time for a delta.
      const lacksDeltas = (mirror) => mirror.deltas && !mirror.kinds.includes("delta");
      for (let extra = 0; extra < 10 && mirrors.some(lacksDeltas); ++extra) {
        texts.push(counted(250));
        await world.json(["thread", "send", id, "@@stream 250 20", "--wait"]);
      }
    }

    const cutters = mirrors.map((mirror, index) => keepCutting(mirror, generator(seed + index + 1)));
    await Promise.all([...cutters, killAndFinish(generator(seed))].map((task) => task.finally(() => (isOver = true))));

    for (const mirror of mirrors) {
      await catchUp(app, mirror);
      await app.assertCurrent(mirror);
      if (mirror.id) {
        assert.deepEqual(textsOf(mirror), texts);
        assert.equal(mirror.kinds.includes("delta"), mirror.deltas);
      }
      // Snapshots alone would pass all the above.
      const count = (kind) => mirror.kinds.filter((each) => each === kind).length;
      assert.ok(count("snapshot") < count("synchronized"), `Resumes were mostly snapshots: ${mirror.kinds}`);
    }
  });
}

for (const deltas of [false, true]) {
  appScenario(`a resume in a pause brings the missed text, ${deltas ? "as" : "without"} deltas`, async (app) => {
    const thread = await app.createThread();
    const mirror = new ThreadMirror(thread.id, { deltas });
    await thread.send("@@say 😀one @@sleep 0.5 @@say 😀two @@sleep 600");
    await visit(app, mirror, () => mirror.replies[0]);
    await app.until("the rest is said", () => thread.replies[0] === "😀one😀two");
    await visit(app, mirror, (item) => item.kind === "synchronized" || mirror.replies[0] === "😀one😀two");
    assertHas(mirror.items("assistant_message")[0], { text: "😀one😀two", streaming: true });
    await thread.dispatch("thread.stop");
    await thread.finished();
  });
}

appScenario("a recent cursor is replayed, and a stale or future one gets a snapshot", async (app) => {
  const thread = await app.createThread();
  const mirrors = [new ThreadMirror(thread.id), new ShellMirror()];
  const resume = async (mirror) => {
    mirror.kinds = [];
    await catchUp(app, mirror);
    await app.assertCurrent(mirror);
    return mirror.kinds.join(" ");
  };
  const rename = (title) => app.dispatch({ type: "thread.metadata.update", threadId: thread.id, title });

  for (const mirror of mirrors) {
    assert.equal(await resume(mirror), "snapshot synchronized");
    assert.equal(await resume(mirror), "synchronized");
    await rename(mirror.method);
    assert.match(await resume(mirror), /^(event|thread\.updated) synchronized$/);
    mirror.cursor += 1_000_000;
    assert.equal(await resume(mirror), "snapshot synchronized");
  }

  await thread.send("@@write note.txt hi ".repeat(600));
  await thread.finished();
  await app.disconnect();
  mirrors[0].kinds = [];
  await catchUp(app, mirrors[0]);
  assert.deepEqual(mirrors[0].kinds, ["snapshot", "synchronized"]);

  const socket = await app.rawSocket();
  socket.send(request(0, "orchestration.subscribeShell"));
  assert.deepEqual((await socket.next("Chunk", 0)).values.map((item) => item.kind), ["snapshot"]);
});

appScenario("a shell that resumes learns what was archived, brought back and deleted", async (app) => {
  const histories = ["archive", "archive unarchive", "archive delete", "delete", "archive unarchive delete"];
  const mirrors = [];
  for (const history of histories) {
    const { id: threadId } = await app.createThread();
    for (const step of history.split(" ")) {
      mirrors.push(new ShellMirror());
      await catchUp(app, mirrors.at(-1));
      await app.dispatch({ type: `thread.${step}`, threadId });
    }
  }
  const resumeAll = async () => {
    for (const mirror of mirrors) {
      await catchUp(app, mirror);
      await app.assertCurrent(mirror);
    }
  };
  await resumeAll();
  await app.mutateProject("project.delete", { force: true });
  await resumeAll();
  await app.assertCurrent(app.shell);
  await app.disconnect();
});

appScenario("a long thread is windowed, and its history pages to the start", async (app) => {
  const thread = await app.createThread();
  for (let round = 0; round < 12; ++round) {
    await thread.send(Array.from({ length: 30 }, (_, n) => `@@write note.txt hi @@say ${round}.${n}`).join(" "));
  }
  await thread.finished();
  const everything = thread.items();
  // Only the first round changes the file, and so has a checkpoint item.
  assert.equal(everything.length, 12 * 61 + 1);
  await app.assertCurrent(app.shell);
  assert.equal(thread.shell.itemCount, everything.length);
  await app.disconnect();

  const path = `/api/orchestration/threads/${thread.id}`;
  const { projection, historyCursor, hasMoreHistory } = await app.http(records.BoundedSnapshot, `${path}/bounded`);
  assert.ok(hasMoreHistory && projection.turnItems.length < everything.length);
  const runIds = projection.runs.map((run) => run.id);
  assert.deepEqual(projection.turnItems.filter((item) => !runIds.includes(item.runId)), []);

  const rows = [...projection.visibleTurnItems];
  for (let cursor = historyCursor; cursor !== null; ) {
    const page = await app.http(records.HistoryPage, `${path}/history?cursor=${encodeURIComponent(cursor)}`);
    assert.ok(page.items.length > 0);
    assert.equal(page.hasMoreHistory, page.nextCursor !== null);
    rows.unshift(...page.items);
    cursor = page.nextCursor;
  }
  assert.deepEqual(rows.map((row) => row.item), everything);
  assert.ok(rows.every((row, index) => index === 0 || row.position > rows[index - 1].position));
  assert.deepEqual(await app.httpError(`${path}/history?cursor=nonsense`), [400, "invalid_history_cursor"]);
});
