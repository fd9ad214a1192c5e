// What scripts/package has made, unpacked outside the checkout and run as an ordinary user.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scenario } from "./harness/scenario.mjs";

const build = fileURLToPath(new URL("../../build/", import.meta.url));
const packaged = (ending) =>
  join(build, "packages", readdirSync(join(build, "packages")).find((name) => name.endsWith(ending)));

/** Each fills a folder, and gives the prefix in it. */
const installers = {
  "the .deb": (world, folder) => {
    const depends = world.exec("dpkg-deb", "--field", packaged(".deb"), "Depends");
    assert.match(depends, /^git, libcurl4 \(>= 7\.88\), tzdata, libc6 [^,]*$/);
    world.exec("dpkg-deb", "--extract", packaged(".deb"), folder);
    return join(folder, "usr");
  },
  "the tarball": (world, folder) => {
    world.exec("tar", "--extract", "--strip-components=1", "--file", packaged(".tar.gz"), "--directory", folder);
    return folder;
  },
  "cmake --install": (world, folder) => {
    world.exec("cmake", "--install", join(build, "release"), "--prefix", folder);
    return folder;
  },
};

for (const [name, install] of Object.entries(installers)) {
  const check = async (world) => {
    const prefix = install(world, world.folder("installed"));
    world.binary = join(prefix, "bin/t3");
    assert.ok(statSync(world.binary).size < 20 * 2 ** 20);
    assert.match(world.exec("file", world.binary), /, stripped$/);
    const needed = [...world.exec("readelf", "--dynamic", world.binary).matchAll(/NEEDED.*\[(.*)\]/g)];
    assert.deepEqual(needed.map(([, library]) => library).filter((each) => !/^(lib[cm]\.so|ld-linux)/.test(each)), []);
    for (const file of ["man/man1/t3.1", "bash-completion/completions/t3.bash", "zsh/vendor-completions/_t3",
      "fish/vendor_completions.d/t3.fish", "doc/t3d/docs/cli.md", "doc/t3d/LICENSE"]) {
      assert.ok(statSync(join(prefix, "share", file)).size > 0);
    }
    assert.match((await world.t3(["demo"])).stdout, /Checked: the same agent process/);
  };
  scenario(`${name} gives one small binary, which runs the demo`, check, { ordinaryUser: true });
}
