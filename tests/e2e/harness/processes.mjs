// Child processes, and what /proc says about any process.

import { spawn } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `probe` gives something truthy, and returns that. The limit only turns a hang into a failure. */
export async function until(what, probe, { limitMs = Number(process.env.T3_WAIT_MS ?? 60_000), pauseMs = 20 } = {}) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const value = await probe();
    if (value) {
      return value;
    }
    if (Date.now() > deadline) {
      throw new Error(`Gave up waiting until ${what}.`);
    }
    await sleep(pauseMs);
  }
}

/** Empty once the process is gone. */
function readProc(pid, name, read = readFileSync) {
  try {
    return read(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

function statFields(pid) {
  const stat = readProc(pid, "stat");
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

/** A zombie counts as dead once its other threads, which keep its locks, are gone. Init may never reap it. */
export function isAlive(pid) {
  const { 0: state, 17: threads } = statFields(pid);
  return !["", "Z", "X"].includes(state) || Number(threads) > 1;
}

export const parentOf = (pid) => Number(statFields(pid)[1]);
export const argvOf = (pid) => readProc(pid, "cmdline").split("\0").slice(0, -1);
export const environmentOf = (pid) => readProc(pid, "environ").split("\0");

/** The live processes whose home or working folder is below `folder`, whoever their parent is now. */
export function processesIn(folder) {
  const isInside = (pid) =>
    environmentOf(pid).some((entry) => entry.startsWith(`HOME=${folder}/`)) ||
    readProc(pid, "cwd", readlinkSync).startsWith(`${folder}/`);
  return readdirSync("/proc").map(Number).filter((pid) => pid > 0 && isInside(pid) && isAlive(pid));
}

export function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== "ESRCH") {
      throw error;
    }
  }
}

export const untilDead = (pid) => until(`process ${pid} has ended`, () => !isAlive(pid));

export async function kill(pid) {
  process.kill(pid, "SIGKILL");
  await untilDead(pid);
}

/** A running program in a process group of its own. `stdout` and `stderr` grow; `done` resolves to the child. */
export class Child {
  stdout = "";
  stderr = "";
  ended = false;

  constructor([program, ...args], { cwd, env, input }) {
    const stdio = [input === undefined ? "ignore" : "pipe", "pipe", "pipe"];
    const child = spawn(program, args, { cwd, env, stdio, detached: true });
    this.pid = child.pid;
    this.commandLine = [program, ...args].join(" ");
    // A program that refuses its arguments does not read its input.
    child.stdin?.on("error", () => {}).end(input);
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.done = new Promise((resolve, reject) => {
      child.on("error", reject);
      child.on("close", (code, signalName) => resolve(Object.assign(this, { code, signal: signalName, ended: true })));
    });
  }

  toString() {
    const end = this.ended ? `ended with ${this.code ?? this.signal}` : "is running";
    const output = `stdout: ${this.stdout.slice(-2000)}\nstderr: ${this.stderr.slice(-4000)}`;
    return `${this.commandLine.slice(0, 500)}\n${end}\n${output}`;
  }
}
