// Someone else who writes into a checkout, and makes sure that no line of theirs is ever lost.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { filesIn, writeFiles } from "./workspaces.mjs";

const log = Array.from({ length: 12 }, (_, line) => `${line}\n`).join("");

/** A checkout before and after `work`. The bystander adds lines to the ends of these files, and makes notes. */
export const before = { "README.md": "README.md\n", "gone.txt": "Old.\n", log };
export const after = { "README.md": "README.md\n", "deep/new.txt": "New.\n", log: `changed ${log}` };
export const work = "@@shell sed -i '1s/^/changed /' log; rm gone.txt; mkdir deep; echo New. > deep/new.txt";

export class Bystander {
  /** The lines that it has written since it last checked. */
  #lines = [];
  #count = 0;

  constructor(world, folder, repository = world.repo) {
    Object.assign(this, { world, folder, repository });
  }

  /** It makes no folder, so a write fails while the worktree is away. */
  write(name = `note-${this.#count}`) {
    const line = `bystander ${this.#count++};\n`;
    try {
      fs.appendFileSync(join(this.folder, name), line);
      this.#lines.push(line);
    } catch (error) {
      assert.equal(error.code, "ENOENT");
    }
  }

  /** The files without its own lines and notes. */
  get files() {
    const withoutOwn = ([name, text]) => [name, text.replace(/bystander.*\n/g, "")];
    const others = Object.entries(filesIn(this.folder)).map(withoutOwn);
    return Object.fromEntries(others.filter(([, text]) => text !== ""));
  }

  /** Requires that every line is in the files, or in a ref that `notices` names. */
  assertNothingLost(notices, when) {
    const refs = notices.match(/refs\/t3\/[\w/-]+/g) ?? [];
    const saved = refs.map((ref) => this.world.git(this.repository, "grep", "-h", "", ref)).join("\n");
    const everything = `${Object.values(filesIn(this.folder)).join("")}${saved}\n`;
    assert.deepEqual(this.#lines.filter((line) => !everything.includes(line)), [], `Lost ${when}. ${notices}`);
    this.#lines = [];
  }

  /** Leaves exactly these files. */
  reset(files) {
    for (const name of fs.readdirSync(this.folder).filter((each) => each !== ".git")) {
      fs.rmSync(join(this.folder, name), { recursive: true });
    }
    writeFiles(this.folder, files);
  }
}
