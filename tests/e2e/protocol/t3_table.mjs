// What t3d answers to each of T3's methods, as the manual's page has it.

import assert from "node:assert/strict";
import { request } from "./raw_socket.mjs";
import { decodeAs, schemas } from "./t3_schemas.mjs";

/** Those of T3's clients from before and after the pinned one, which t3d does not serve. */
const otherVersions = `orchestration.getNativeChildWork orchestration.getOlderSettledThreads orchestration.searchThread
  orchestration.searchThreadStream orchestration.stopWorkflow orchestration.subscribeArchivedShell
  projects.createFromThread server.prepareTriage`.split(/\s+/);

const opening = `# T3 Code's methods

Each method of [T3 Code's clients](t3-code.md), and what t3d answers. [The protocol](protocol.md#methods) describes
those that are served. A silent stream stays open and sends nothing. The rest fail with the error and the sentence that
are shown. So does any other method of \`peerLinks\`, \`mcpApps\`, \`pullRequests\`, \`provider\`, \`device\`,
\`preview\`, \`sourceControl\` and \`cloud\`.

The test \`protocol_t3\` writes this page, from a daemon's answers.

| Method | Answer | Message |
|---|---|---|
`;

/** `socket` is of a session with no scope that any method needs, so nothing is carried out. */
export async function methodsPage(socket, served) {
  const tags = [...new Set([...schemas.keys(), ...served, ...otherVersions])].filter((tag) => !tag.startsWith("t3d."));
  const rows = [];
  for (const tag of tags.sort()) {
    socket.send(request(tag, tag, { cwd: "/", provider: "codex" }));
    // Answers come in order, so a stream that has given none by now is silent.
    await socket.call("server.probe");
    const cause = socket.frames.find(({ requestId }) => requestId === tag)?.exit.cause[0];
    assert.notEqual(cause?._tag, "Die", `${tag} has no answer of its own.`);
    const error = cause && schemas.has(tag) ? decodeAs(tag, "error", cause.error) : cause?.error;
    assert.equal(error?.code === "capability_denied", served.includes(tag), `${tag}: ${JSON.stringify(error)}`);
    const answer = served.includes(tag) ? "Served |" : error ? `\`${error._tag}\` | ${error.message}` : "Silent |";
    rows.push(`| \`${tag}\` | ${answer} |\n`);
  }
  return opening + rows.join("");
}
