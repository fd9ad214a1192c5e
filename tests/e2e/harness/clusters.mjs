// Debian's sshd and a single-node Slurm, on loopback, with files of the world's own.

import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { signal, until } from "./processes.mjs";

async function stopAll(...servers) {
  servers.forEach(({ pid }) => signal(pid, "SIGTERM"));
  await Promise.all(servers.map(({ done }) => done));
}

/** Gives the `config` of an instance that runs behind it, and `close`. Root's home there is the world's. */
export async function startSshd(world) {
  const folder = world.folder("ssh");
  for (const key of ["host", "user"]) {
    world.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", `${folder}/${key}`);
  }
  const users = readFileSync("/etc/passwd", "utf8").replace(/^root:.*/m, `root:*:0:0::${world.home}:/bin/sh`);
  world.write("ssh/passwd", users);
  world.write("ssh/known", `[127.0.0.1]:2222 ${world.read("ssh/host.pub")}`);
  world.write("ssh/server", `ListenAddress 127.0.0.1:2222
    HostKey ${folder}/host
    AuthorizedKeysFile ${folder}/user.pub
    StrictModes no
    PidFile none`);
  world.write("ssh/client", `HostName 127.0.0.1
    Port 2222
    IdentityFile ${folder}/user
    UserKnownHostsFile ${folder}/known
    BatchMode yes`);
  const script = `mount --bind ${folder}/passwd /etc/passwd &&
    mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd &&
    exec /usr/sbin/sshd -D -e -f ${folder}/server`;
  const server = world.spawn(["unshare", "--mount", "sh", "-c", script]);
  await until(`sshd listens`, () => server.stderr.includes("Server listening") || server.ended);
  return {
    config: { launcher: ["ssh", "-F", `${folder}/client`, "far"], launcherShell: true },
    close: () => stopAll(server),
  };
}

/** The same for a node with one CPU. */
export async function startSlurm(world) {
  // Slurm resolves no address at all while 127.0.0.1 is the machine's only one.
  world.exec("ip", "address", "replace", "127.0.0.2/8", "dev", "lo");
  const folder = world.folder("slurm");
  world.env.SLURM_CONF = world.write("slurm/slurm.conf", `ClusterName=test
    SlurmctldHost=${hostname().split(".")[0]}(127.0.0.1)
    AuthType=auth/none
    CredType=cred/none
    SlurmUser=root
    StateSaveLocation=${folder}/state
    SlurmdSpoolDir=${folder}/spool
    SlurmctldPidFile=${folder}/controller.pid
    SlurmdPidFile=${folder}/node.pid
    ProctrackType=proctrack/linuxproc
    MpiDefault=none
    SelectType=select/linear
    SchedulerParameters=sched_min_interval=0,sched_interval=1
    SlurmdParameters=config_overrides
    ReturnToService=2
    NodeName=node NodeAddr=127.0.0.1 CPUs=1
    PartitionName=main Nodes=node Default=YES
    `);
  const servers = [
    ["/usr/sbin/slurmctld", "-D"],
    ["/usr/sbin/slurmd", "-D", "-N", "node"],
  ].map((argv) => world.spawn(argv));
  const state = async () => (await world.spawn(["sinfo", "--noheader", "--format=%T"]).done).stdout;
  await until("the node is idle", async () => (await state()) === "idle\n", { pauseMs: 200 }).catch((error) => {
    throw new Error(`${error.message}\n${servers.join("\n")}`);
  });
  const close = async () => {
    await until("every allocation is given back", async () => (await state()) === "idle\n", { pauseMs: 200 });
    await stopAll(...servers);
  };
  return { config: { launcher: ["srun", "--unbuffered"] }, close };
}
