// Several worlds at once, as linked machines.

import { execFileSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { test } from "node:test";
import { Clock } from "./clock.mjs";
import { newCode } from "./doors.mjs";
import { Child, kill, until } from "./processes.mjs";
import { inWorld } from "./world.mjs";

export const linksOn = { linkedEnvironmentsEnabled: true };

/** A test with a world for each name. */
export function withWorlds(title, names, body) {
  const open = (worlds) =>
    worlds.length === names.length
      ? body(...worlds)
      : inWorld({ name: names[worlds.length] }, (world) => open([...worlds, world]));
  return test(title, () => open([]));
}

/** Serves with a project whose remote all machines share, and notes the machine's ids on the world. */
export async function startMachine(world, args = [], settings = linksOn) {
  world.settings(settings);
  world.git(world.repo, "remote", "add", "origin", "https://git.invalid/team/shop.git");
  await world.serve(args);
  world.id = (await world.call("t3_environment_read")).environmentId;
  world.projectId = (await world.call("t3_project_create", { workspaceRoot: world.repo })).id;
}

export async function link(from, to, access = "full-access", ...flags) {
  const label = to.home.split("/").at(-1);
  const options = ["--pairing-code", await newCode(to), "--access", access, "--label", label, ...flags];
  return from.json(["environment", "link", to.runtime.origin, ...options]);
}

/** A test with a laptop that is linked to a workstation, both on loopback. The laptop has a `clock`. */
export function linkedPair(title, body, access = "full-access") {
  return withWorlds(title, ["laptop", "station"], async (laptop, station) => {
    laptop.clock = new Clock(laptop);
    await Promise.all([startMachine(laptop), startMachine(station)]);
    await link(laptop, station, access);
    await body(laptop, station);
  });
}

export const threadsOf = async (world) => (await world.call("t3_thread_list", { allProjects: true })).threads;

const environment = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };
const run = (...argv) => execFileSync(argv[0], argv.slice(1), { env: environment, stdio: "pipe" });

/** Gives each world a network and a host name of its own, joined by a bridge that the test is on too. */
export class Network {
  #holders = new Map();

  static async of(...worlds) {
    const network = new Network();
    run("ip", "link", "add", "switch", "type", "bridge");
    run("ip", "address", "add", "10.77.0.1/24", "dev", "switch");
    run("ip", "link", "set", "switch", "up");
    for (const [index, world] of worlds.entries()) {
      await network.#join(world, index + 2);
    }
    return network;
  }

  async #join(world, number) {
    const holder = new Child(["unshare", "--net", "--uts", "sleep", "600"], { cwd: "/", env: environment });
    this.#holders.set(world, holder);
    await until("the namespaces are made", () => readlinkSync(`/proc/${holder.pid}/exe`).endsWith("/sleep"));
    world.address = `10.77.0.${number}`;
    world.runBehind(...this.#inside(world));
    run("ip", "link", "add", `port${number}`, "type", "veth", "peer", "name", "eth0", "netns", `${holder.pid}`);
    run("ip", "link", "set", `port${number}`, "master", "switch", "up");
    run(...this.#inside(world), "hostname", world.home.split("/").at(-1));
    this.#ip(world, "address", "add", `${world.address}/24`, "dev", "eth0");
    ["lo", "eth0"].forEach((device) => this.#ip(world, "link", "set", device, "up"));
  }

  #inside(world) {
    return ["nsenter", "--target", `${this.#holders.get(world).pid}`, "--net", "--uts"];
  }

  #ip(world, ...args) {
    run(...this.#inside(world), "ip", ...args);
  }

  /** Packets between the two are lost with no error, as they go to a hardware address that nobody has. */
  cut(one, other) {
    for (const [from, to] of [[one, other], [other, one]]) {
      this.#ip(from, "neighbour", "replace", to.address, "lladdr", "02:00:00:00:00:01", "dev", "eth0");
    }
  }

  heal(one, other) {
    this.#ip(one, "neighbour", "delete", other.address, "dev", "eth0");
    this.#ip(other, "neighbour", "delete", one.address, "dev", "eth0");
  }

  async close() {
    await Promise.all([...this.#holders.values()].map(({ pid }) => kill(pid)));
  }
}
