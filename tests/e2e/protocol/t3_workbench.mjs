// T3's methods for files, attachments and terminals. Other tests cover what they do; these cover their shapes.

import assert from "node:assert/strict";
import { until } from "../harness/processes.mjs";
import { assertHas } from "../harness/scenario.mjs";

export const workbenchSteps = {
  async "files are written, listed, searched, read and served"({ world, doors, client: { call }, launch }) {
    const cwd = world.repository("site");
    await world.call("t3_project_create", { workspaceRoot: cwd });
    const relativePath = "docs/fig.svg";
    const search = { query: "svg", limit: 5 };
    const requests = {
      "projects.writeFile": [{ relativePath, contents: "<svg/>\n" }, /fig.svg/],
      "projects.listEntries": [{}, /fig.svg/],
      "projects.searchEntries": [search, /fig.svg/],
      "projects.searchContents": [{ ...search, caseSensitive: false, wholeWord: false, useRegex: false }, /<svg/],
      "projects.readFile": [{ relativePath }, /<svg/],
    };
    for (const [method, [payload, expected]] of Object.entries(requests)) {
      assert.match(JSON.stringify(await call(method, { cwd, ...payload })), expected);
      await assert.rejects(call(method, { cwd: world.home, ...payload }), { _tag: /^Project/ });
    }
    // The protocol has no room for a name that is blank or padded.
    [" ", "  /in.svg", " padded "].forEach((name) => world.write(`site/${name}`, "svg\n"));
    for (const [method, [payload]] of Object.entries(requests)) {
      await call(method, { cwd, ...payload });
    }
    await call("filesystem.browse", { partialPath: `${cwd}/` });
    await call("vcs.refreshStatus", { cwd });
    assertHas((await call("filesystem.browse", { partialPath: "~/sit" })).entries[0], { fullPath: cwd });
    await assert.rejects(call("filesystem.browse", { partialPath: "./here" }), { _tag: "FilesystemBrowseError" });

    const upload = await call("attachments.createUploadUrl", { name: "a.png", mimeType: "image/png", sizeBytes: 2 });
    assert.ok((await doors.send(`POST ${upload.relativeUrl}`, {}, "hi")).status < 300);
    const tooLarge = { type: "file", name: "a.bin", mimeType: "text/plain", sizeBytes: 50_000_000 };
    await assert.rejects(call("attachments.createUploadUrl", tooLarge));
    const thread = await launch("Hi");
    for (const resource of [
      { _tag: "attachment", attachmentId: upload.attachmentId },
      { _tag: "workspace-file", ...thread, path: "README.md" },
      { _tag: "media-file", ...thread, path: "README.md" },
      { _tag: "draft-workspace-file", cwd, path: relativePath },
    ]) {
      assert.equal((await doors.send(`GET ${(await call("assets.createUrl", { resource })).relativeUrl}`)).status, 200);
      await assert.rejects(call("assets.createUrl", { resource: { ...resource, attachmentId: "none", path: "../x" } }));
    }
    await call("assets.createUrl", { resource: { _tag: "project-favicon", cwd } });
    const app = { _tag: "app-id", appId: "org.example.app" };
    await assert.rejects(call("assets.createUrl", { resource: { _tag: "native-app-icon", app } }));
    await call("attachments.delete", { attachmentId: upload.attachmentId });
  },

  async "a terminal gives each kind of event"({ world, client: { call, stream }, launch }) {
    const terminal = { ...(await launch("Hi")), terminalId: "one" };
    const opening = { ...terminal, cwd: world.repo, cols: 80, rows: 24 };
    const [events, metadata] = [stream("subscribeTerminalEvents"), stream("subscribeTerminalMetadata")];
    const comes = (items, type) => until(`a ${type} comes`, () => items.find((item) => item.type === type));
    await comes(metadata, "snapshot");
    for (const [method, payload] of [["write", { data: "x" }], ["resize", { cols: 9, rows: 9 }], ["clear", {}]]) {
      await assert.rejects(call(`terminal.${method}`, { ...terminal, ...payload }));
    }
    await assert.rejects(stream("terminal.attach", terminal).ended());
    for (const method of ["terminal.open", "terminal.restart"]) {
      await assert.rejects(call(method, { ...opening, cwd: world.home }));
    }

    assertHas(await call("terminal.open", opening), { status: "running" });
    const attached = stream("terminal.attach", terminal);
    await comes(attached, "snapshot");
    await call("terminal.resize", { ...terminal, cols: 100, rows: 30 });
    await call("terminal.write", { ...terminal, data: "cat\n" });
    await Promise.all([comes(attached, "output"), comes(events, "activity")]);
    await call("terminal.clear", terminal);
    await comes(attached, "cleared");
    await call("terminal.restart", opening);
    await comes(attached, "restarted");
    await call("terminal.write", { ...terminal, data: "exit 3\n" });
    await until("it exits", () => attached.find(({ exitCode }) => exitCode === 3));
    await assert.rejects(call("terminal.write", { ...terminal, data: "x" }), { _tag: "TerminalNotRunningError" });
    await call("terminal.close", terminal);
    await Promise.all([comes(events, "closed"), comes(metadata, "upsert"), comes(metadata, "remove")]);
  },
};
