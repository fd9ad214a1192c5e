// `t3 service`. No systemd or launchd runs here, so small scripts stand in for their commands and run the real files.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { environmentOf, isAlive } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const ordinaryUser = { ordinaryUser: true };
const unit = ".config/systemd/user/t3d.service";

function fakeSystemd(world) {
  world.write("bin/loginctl", "#!/bin/sh\necho no\n", 0o755);
  world.write(
    "bin/systemctl",
    `#!/bin/sh
echo "$*" >> ~/systemctl.log
case $2 in
start|restart)
  eval "setsid -f $(sed -n 's/^ExecStart=//p' ~/${unit})" </dev/null >> ~/.t3d/userdata/logs/server.log 2>&1 ;;
is-active) test -e ~/.t3d/userdata/server-runtime.json ;;
esac\n`,
    0o755,
  );
}

scenario(
  "install takes over from a daemon, and neither it nor a restart nor uninstall ends an agent",
  async (world) => {
    fakeSystemd(world);
    const hold = gate(world);
    const thread = await Thread.start(world, `${hold.directive} @@say Done.`);
    await hold.reached();
    const agent = await thread.agentPid();
    assertHas(await world.json(["service", "status"]), { installed: false, running: false });
    await assertRefused(world, ["service", "restart"], /t3 service install/);

    world.write(".t3d/service.env", '\ufeff# Mine\r\nexport GREETING="$HOME is not expanded"\r\n');
    assertHas(await world.json(["service", "install"]), {
      installed: true,
      running: true,
      problems: ["linger-disabled"],
    });
    assert.match(world.read("systemctl.log"), /daemon-reload\n--user enable t3d.service\n--user restart t3d.service/);
    assert.ok(environmentOf(world.runtime.pid).includes("GREETING=$HOME is not expanded"));
    const { pid } = world.runtime;
    world.write(".t3d/service.env", "A=1\nPATH=/secret\n");
    await assertRefused(world, ["service", "restart"], /service.env: Line 2 sets PATH/);
    assert.ok(isAlive(pid));
    world.write(".t3d/service.env", "");
    assert.notEqual((await world.json(["service", "restart"])).pid, pid);
    await assertRefused(world, ["service", "install", "--base-dir", world.path("other")], /another data directory/);

    assertHas(await world.json(["service", "uninstall"]), { removed: true });
    assert.ok(!existsSync(world.path(unit)) && world.runtime === null && isAlive(agent));
    hold.open();
    assertHas(await thread.wait(), { reply: "Done." });
    assert.deepEqual(await thread.statuses(), ["completed"]);
  },
  ordinaryUser,
);

scenario(
  "a command that needs a daemon starts the installed service, not one beside it",
  async (world) => {
    fakeSystemd(world);
    world.write(".t3d/service.env", Buffer.from("\ufeffGREETING=hello\r\n", "utf16le"));
    await world.t3(["service", "install"]);
    await world.t3(["stop"]);
    assert.match((await (await Thread.start(world, "@@shell echo said=$GREETING")).wait()).reply, /said=hello/);
  },
  ordinaryUser,
);

scenario(
  "systemd-analyze accepts the unit, whose stop signal leaves agents running",
  async (world) => {
    fakeSystemd(world);
    await world.t3(["service", "install"], { env: { PATH: `${world.env.PATH}:/a "b" 100%` } });
    const env = { XDG_RUNTIME_DIR: world.folder("run") };
    const verified = await world.spawn(["systemd-analyze", "--user", "verify", world.path(unit)], { env }).done;
    assert.deepEqual([verified.code, verified.stdout + verified.stderr], [0, ""]);
    assert.match(world.read(unit), /^KillMode=process$/m);

    const thread = await Thread.start(world, "@@say Busy. @@sleep 600");
    const agent = await thread.agentPid();
    process.kill(world.runtime.pid, world.read(unit).match(/^KillSignal=(.*)/m)[1]);
    await world.t3(["service", "restart"]);
    assert.equal(await thread.agentPid(), agent);
  },
  ordinaryUser,
);

scenario(
  "with launchctl it writes a LaunchAgent that a plist reader takes",
  async (world) => {
    const plist = world.path("Library/LaunchAgents/t3d.plist");
    const launch =
      "import os, plistlib, sys; a = plistlib.load(open(sys.argv[1], 'rb'))['ProgramArguments']; os.execv(a[0], a)";
    world.write(
      "bin/launchctl",
      `#!/bin/sh
case $1 in
bootstrap) setsid -f python3 -c "${launch}" "$3" </dev/null >/dev/null 2>&1 ;;
print) echo state = running ;;
esac\n`,
      0o755,
    );
    const status = await world.json(["service", "install"], { env: { PATH: `${world.env.PATH}:/a&<b>` } });
    assertHas(status, { running: true, file: plist, problems: [] });
    assert.match(readFileSync(plist, "utf8"), /AbandonProcessGroup<\/key><true/);
  },
  ordinaryUser,
);

scenario(
  "protect shows its changes, and makes them only when agreed",
  async (world) => {
    fakeSystemd(world);
    world.write("bin/sudo", '#!/bin/sh\necho "$*" >> ~/sudo.log\ntest "$1" != tee || cat >> ~/sudo.log\n', 0o755);
    const asked = await world.t3(["service", "protect"], { exit: 1 });
    assert.match(asked.stderr, /user@1000.service.d[^]*Nothing was changed/);
    assert.equal(world.read("sudo.log"), "");
    await world.t3(["service", "protect", "--ssh", "--yes"]);
    assert.match(
      world.read("sudo.log"),
      /tee \S+user@1000.service.d\/t3d-protect.conf\n\[Service\]\nOOMScoreAdjust=-500\n[^]*ssh.service.d/,
    );
    assert.match(world.read(`${unit}.d/t3d-protect.conf`), /OOMScoreAdjust=-500/);
    await world.t3(["service", "protect", "--undo", "--yes"]);
    assert.equal(world.read(`${unit}.d/t3d-protect.conf`), "");
  },
  ordinaryUser,
);

scenario("root, and a machine with no user manager, are refused and told why", async (world) => {
  world.write("bin/systemctl", "#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n", 0o755);
  await assertRefused(world, ["service", "install"], /as root/);
  assertHas(await world.json(["service", "status"]), { installed: false, problems: ["user-manager-unavailable"] });
});
