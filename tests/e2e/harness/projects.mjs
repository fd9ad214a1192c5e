// A Node, a Python and a C++ project in one repository, a registry for their packages, and a day's work on them.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { commitFiles } from "./workspaces.mjs";

const wheel = "pad-1.0-py3-none-any.whl";

function makePackages(world) {
  world.write("packages/package/package.json", '{"name": "pad", "version": "1.0.0"}');
  world.write("packages/package/index.js", "module.exports = (text) => ` ${text}`;\n");
  world.exec("tar", "-C", "packages", "-czf", "packages/pad.tgz", "package");
  world.write("packages/pad.py", "def pad(text):\n    return ' ' + text\n");
  world.write("packages/pad-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n");
  world.write("packages/pad-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  world.write("packages/pad-1.0.dist-info/RECORD", "");
  world.exec("sh", "-c", `cd packages && python3 -m zipfile -c ${wheel} pad.py pad-1.0.dist-info`);
}

/** Serves both packages on loopback, and has the user's settings name it. `downloads` counts their files. */
export async function serveRegistry(world) {
  makePackages(world);
  const registry = { downloads: 0 };
  const server = createServer(({ url }, response) => {
    const tarball = fs.readFileSync(world.path("packages/pad.tgz"));
    if (url === "/pad") {
      const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
      const version = { name: "pad", version: "1.0.0", dist: { tarball: `${registry.url}/pad.tgz`, integrity } };
      response.end(JSON.stringify({ name: "pad", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
    } else if (url === "/simple/pad/") {
      response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${wheel}">${wheel}</a>`);
    } else if (url === "/pad.tgz" || url === `/${wheel}`) {
      ++registry.downloads;
      response.writeHead(200, { "cache-control": "max-age=86400", etag: '"1"' });
      response.end(fs.readFileSync(world.path("packages", url)));
    } else {
      response.writeHead(404).end();
    }
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  registry.url = `http://127.0.0.1:${server.address().port}`;
  world.write(".npmrc",
    `registry=${registry.url}/\naudit=false\nupdate-notifier=false\n//elsewhere/:_authToken=npm-5521\n`);
  world.write(".config/pip/pip.conf", `[global]\nindex-url = ${registry.url}/simple\ntrusted-host = 127.0.0.1\n`);
  fs.symlinkSync(fs.realpathSync(join(dirname(process.execPath), "npm")), world.path("bin/npm"));
  return registry;
}

/** The branch `other` has a commit that `main` lacks. */
export function addProjects(world) {
  commitFiles(world, world.repo, {
    ".gitignore": "node_modules\npackage-lock.json\nout*\n.packages\n__pycache__\n",
    "package.json": JSON.stringify({
      dependencies: { pad: "1.0.0" },
      scripts: { build: "cp source.js out.js", test: "node out.js" },
    }),
    "source.js": 'require("assert").equal(require("pad")("a"), " a");\n',
    "test_pad.py": "import pad\nassert pad.pad('a') == ' a'\n",
    "main.cpp": "int main() { return 0; }\n",
    "Makefile": "out: main.cpp\n\tccache clang++-19 -c main.cpp -o out.o && clang++-19 out.o -o out\n",
  });
  world.git(world.repo, "switch", "--create", "other");
  world.commit(world.repo, "other.txt");
  world.git(world.repo, "switch", "main");
}

/** By what it is, in order. */
export const dailyWork = {
  "npm install": "npm install --no-fund --no-offline",
  "npm build and test": "npm run build && npm test",
  "pip install": "python3 -m pip install --quiet --disable-pip-version-check --target .packages pad",
  "Python build and test": "python3 -m py_compile test_pad.py && PYTHONPATH=.packages python3 test_pad.py",
  "make with ccache, and test": "make && ./out",
  "git commit": "echo work > work.txt && git add work.txt && git commit --quiet --message Work",
  "git stash": "echo more >> README.md && git stash --quiet && git stash pop --quiet && git checkout README.md",
  "git rebase": "git rebase other && test -e other.txt",
};
