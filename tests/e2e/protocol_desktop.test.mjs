// A desktop app that starts the daemon, signs in with a token of its own making, and stops it.

import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { Clock, HOUR } from "./harness/clock.mjs";
import { bearer, Doors, READ } from "./harness/doors.mjs";
import { argvOf, environmentOf, signal, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";

scenario("the app's token signs in for a day, also after a restart, and is kept nowhere", async (world) => {
  const clock = new Clock(world);
  const [token, secret] = [randomBytes(24).toString("hex"), randomBytes(24).toString("hex")];
  const credentials = { desktopBootstrapToken: token, desktopBootstrapSecret: secret };
  const line = { mode: "desktop", noBrowser: true, port: 4100, host: "127.0.0.1", t3Home: world.base, ...credentials };
  const start = (fields) => world.spawn(["sh", "-c", 'exec "$0" --bootstrap-fd 3 3<&0 </dev/null', world.binary], {
    cwd: world.home,
    env: { T3CODE_HOME: world.path("elsewhere") },
    input: `${JSON.stringify({ ...line, ...fields })}\n`,
  });
  const short = await start({ desktopBootstrapToken: "guessable" }).done;
  assert.deepEqual([short.code, /16 to 512/.test(short.stderr), /guessable/.test(short.stderr)], [1, true, false]);
  await assertRefused(world, ["serve", "--bootstrap-fd", "9"], /Nothing can be read/);
  await assertRefused(world, ["serve", "--mode", "tray"], /web or desktop/);

  const daemon = start();
  const doors = new Doors("http://127.0.0.1:4100");
  await until("it answers", () => doors.send("GET /.well-known/t3/environment").catch(() => false));
  assert.equal((await start().done).code, 78);
  const { body } = await doors.send("GET /api/auth/session", bearer((await doors.exchange(token)).body.access_token));
  assertHas(body.auth, { policy: "desktop-managed-local", bootstrapMethods: ["desktop-bootstrap"] });
  assert.ok(["access:write", "terminal:operate", "filesystem:write"].every((each) => body.permissions.includes(each)));
  assert.equal((await doors.exchange(token, { scope: READ })).body.scope, READ);
  await doors.cookie(token);
  assert.deepEqual(await world.json(["project", "list"]), []);

  const derived = (periods) => createHmac("sha256", secret)
    .update(`t3-desktop-bootstrap:${Math.floor(clock.now / (12 * HOUR)) + periods}`).digest("hex");
  const statuses = (...tokens) => Promise.all(tokens.map(async (each) => (await doors.exchange(each)).status));
  await world.t3(["restart"]);
  assert.equal(world.runtime.pid, daemon.pid);
  assert.deepEqual(await statuses(token, derived(0), derived(1), derived(-2), secret), [200, 200, 200, 401, 401]);
  clock.advance(25 * HOUR);
  await until("the token expires", async () => (await doors.exchange(token)).status !== 200);
  assert.deepEqual(await statuses(derived(0)), [200]);

  const shown = [...argvOf(daemon.pid), ...environmentOf(daemon.pid)].join();
  signal(daemon.pid, "SIGTERM");
  assert.equal((await daemon.done).code, 0);
  for (const text of [token, secret]) {
    assert.ok(!(shown + daemon.stdout + daemon.stderr).includes(text));
    assert.throws(() => world.exec("grep", "--recursive", "--devices=skip", text, world.base), { status: 1 });
  }
});
