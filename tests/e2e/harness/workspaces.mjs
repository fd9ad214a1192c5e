// What tests do with a thread's files, its checkpoints and its worktree.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { scripted, Thread } from "./threads.mjs";

export const inNewWorktree = [...scripted, "--new-worktree"];

/** Every file below a folder but git's own, with its content. A link shows its target, and a program is marked. */
export function filesIn(folder, inside = "") {
  const describe = (entry) => {
    const [name, path] = [join(inside, entry.name), join(folder, inside, entry.name)];
    if (entry.isDirectory()) {
      return Object.entries(filesIn(folder, name));
    }
    if (entry.isSymbolicLink()) {
      return [[name, `-> ${fs.readlinkSync(path)}`]];
    }
    return [[name, (fs.statSync(path).mode & 0o100 ? "(executable) " : "") + fs.readFileSync(path, "latin1")]];
  };
  const entries = fs.readdirSync(join(folder, inside), { withFileTypes: true });
  return Object.fromEntries(entries.filter(({ name }) => name !== ".git").flatMap(describe));
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), content);
  }
}

export function commitFiles(world, folder, files) {
  writeFiles(folder, files);
  world.git(folder, "add", "--all");
  world.git(folder, "commit", "--message", "Add files");
  return world.git(folder, "rev-parse", "HEAD");
}

/** What belongs to the user in a checkout, besides its files. */
export function gitState(world, folder) {
  const git = (...args) => world.git(folder, "--no-optional-locks", ...args);
  return {
    head: git("rev-parse", "HEAD"),
    branch: git("branch", "--show-current"),
    index: git("ls-files", "--stage"),
    stash: git("stash", "list", "--format=%H"),
  };
}

export function refsIn(world, prefix, repository = world.repo) {
  return world.git(repository, "for-each-ref", "--format=%(refname)", prefix).split("\n").filter(Boolean);
}

/** Gives the project in the world's repository these setup scripts, by name. */
export function setUpWith(world, commands) {
  const scripts = Object.entries(commands).map(([name, command]) => ({ name, command, runOnWorktreeCreate: true }));
  world.settings({ defaultProjectScripts: scripts });
}

/** A thread whose first turn has completed. `folder` is where it works. */
export class WorkingThread extends Thread {
  static async start(world, message, flags = inNewWorktree, project = ".") {
    const { threadId, workspace } = await world.json(["thread", "start", project, message, ...flags, "--wait"]);
    return Object.assign(new WorkingThread(world, threadId), { folder: workspace.path, workspace });
  }

  get files() {
    return filesIn(this.folder);
  }

  get refs() {
    return refsIn(this.world, `refs/t3/threads/${this.id}/`);
  }

  /** Runs `t3 thread <command>` or `t3 worktree <command>` on it, with --json. */
  do(command, ...flags) {
    return this.world.json([...command.split(" "), this.id, ...flags]);
  }

  /** Like ["added a.txt +1 -0"]. */
  async changes(...flags) {
    const { files } = await this.do("thread diff", "--stat", ...flags);
    return files.map(({ kind, path, additions, deletions }) => `${kind} ${path} +${additions} -${deletions}`).sort();
  }

  revertTo(turn, ...flags) {
    return this.do("thread revert", "--to-turn", `${turn}`, ...flags);
  }

  undo() {
    return this.do("thread revert", "--undo");
  }

  /** Its entry in `t3 worktree list`. */
  async listed() {
    return (await this.world.json(["worktree", "list"])).find(({ threadId }) => threadId === this.id);
  }
}
