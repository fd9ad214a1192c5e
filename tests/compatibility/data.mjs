// The data directories that earlier versions wrote, and how one is put in place.

import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Clock } from "../e2e/harness/clock.mjs";

export const fixtures = fileURLToPath(new URL("../fixtures/data", import.meta.url));

/** The stored project's folder. Each test file has a /tmp of its own, so this is the same everywhere. */
export const repository = "/tmp/t3-fixture/shop";

/** What is kept of `userdata`. The secrets are left out, and a daemon makes new ones. */
export const keptFiles = ["statev2.sqlite", "environment-id"];

export const writtenAt = "2031-01-06T08:00:00.000Z";
/** Before anything is due, expires or settles. */
export const openedAt = "2031-01-06T08:30:00.000Z";

/** Gives the world a fixture's data, repository and time. */
export function install(world, folder) {
  keptFiles.forEach((file) => world.write(`.t3d/userdata/${file}`, fs.readFileSync(join(folder, file)), 0o600));
  fs.rmSync(repository, { recursive: true, force: true });
  world.exec("git", "init", "--initial-branch=main", repository);
  world.git(repository, "fetch", "--update-head-ok", join(folder, "repository.bundle"), "refs/*:refs/*");
  world.git(repository, "reset", "--hard");
  // A bundle has no working files, but the latest checkpoint has them.
  const newest = ["--sort=-creatordate", "--count=1", "--format=%(refname)", "refs/t3"];
  const latest = world.git(repository, "for-each-ref", ...newest);
  world.git(repository, "restore", "--source", latest, ".");
  return new Clock(world, openedAt);
}

/** The places where `actual` lacks something of `expected`. Objects may have gained members. */
export function losses(expected, actual, path) {
  if (Array.isArray(expected) && expected.length !== actual?.length) {
    return [`${path} had ${expected.length} elements, and has ${actual?.length}`];
  }
  if (expected !== null && typeof expected === "object" && actual !== null && typeof actual === "object") {
    return Object.entries(expected).flatMap(([key, value]) => losses(value, actual[key], `${path}.${key}`));
  }
  return expected === actual ? [] : [`${path} was ${JSON.stringify(expected)}, and is ${JSON.stringify(actual)}`];
}
