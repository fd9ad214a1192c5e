// Chromium, signed in to a world's daemon.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { until } from "../harness/processes.mjs";
import { scenario } from "../harness/scenario.mjs";
import { guarded, World } from "../harness/world.mjs";

export const desktop = { width: 1440, height: 900 };
export const phone = { width: 390, height: 844 };

const everyScope = [
  "orchestration:read", "orchestration:operate", "access:read", "access:write", "settings:write", "terminal:operate",
];

const home = mkdtempSync(join(tmpdir(), "t3-browser-"));
const browsers = {};
after(async () => {
  for (const browser of Object.values(browsers)) {
    await (await browser).close();
  }
  rmSync(home, { recursive: true, force: true });
});

/** The headless shell is the same engine for a third of the CPU time, but it shows no notifications. */
function browserFor({ permissions }) {
  const executablePath = process.env.CHROMIUM ?? `/usr/bin/${permissions ? "chromium" : "chromium-headless-shell"}`;
  // Otherwise WebRTC finds no network here, and a test that it is kept from one could not fail.
  const args = ["--allow-loopback-in-peer-connection"];
  return (browsers[executablePath] ??= chromium.launch({ executablePath, args, env: { HOME: home, PATH: "/usr/bin:/bin" } }));
}

export class Ui {
  /** Uncaught errors, breaches of the Content-Security-Policy, and requests to other origins. */
  faults = [];

  /** It is not yet signed in. */
  static async start(world, viewport = desktop, options = {}) {
    const isPhone = viewport === phone;
    const device = { viewport, isMobile: isPhone, hasTouch: isPhone, reducedMotion: "reduce", locale: "en-GB" };
    const browser = await browserFor(options);
    const context = await browser.newContext({ ...device, ...options });
    context.setDefaultTimeout(20_000);
    const ui = Object.assign(new Ui(), { world, context, isPhone, origin: world.runtime.origin });
    await context.addInitScript("addEventListener('click', (event) => (window.lastClick = event), true)");
    ui.page = await context.newPage();
    ui.page.on("pageerror", (error) => ui.faults.push(error.stack));
    ui.page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && ui.faults.push(line.text()));
    context.on("request", (request) => request.url().startsWith(ui.origin) || ui.faults.push(request.url()));
    return ui;
  }

  async signIn(next = "/app/inbox", scopes = everyScope) {
    const { credential } = await this.world.call("auth_pairing_create", { scopes });
    await this.open(`/pair#${new URLSearchParams({ token: credential, next })}`);
  }

  async open(path) {
    await this.page.goto(this.origin + path);
    await this.page.getByRole("heading", { level: 1 }).waitFor();
  }

  /** Goes there as a link does, without loading the app again. */
  async go(path) {
    await this.page.evaluate((href) => {
      const { document } = globalThis;
      const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
      link.click();
      link.remove();
    }, path);
  }

  get path() {
    return new URL(this.page.url()).pathname;
  }

  get main() {
    return this.page.getByRole("main");
  }

  get dialog() {
    return this.page.getByRole("dialog").last();
  }

  get message() {
    return this.page.getByRole("textbox", { name: "Message", exact: true });
  }

  get replies() {
    return this.page.locator(".reply");
  }

  role(role, name, within = this.page) {
    return within.getByRole(role, { name, exact: typeof name === "string" });
  }

  /** Clicks again, as a person would, if the control moved at the last moment and so refused the click. */
  async click(control) {
    const taken = async () => {
      await control.click();
      return this.page.evaluate("!window.lastClick?.defaultPrevented");
    };
    await until("the click is taken", taken, { pauseMs: 600 });
  }

  press(name, within) {
    return this.click(this.role("button", name, within));
  }

  /** Waits until every card and button takes clicks and keys. */
  steady() {
    return this.page.waitForFunction(() => !globalThis.document.querySelector("[aria-disabled=true]"));
  }

  /** The list that gets each request of the sockets that open from now on. */
  recordRequests() {
    const requests = [];
    this.page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => {
      requests.push(...[JSON.parse(payload)].filter((frame) => frame._tag === "Request"));
    }));
    return requests;
  }

  choose(name, label, within) {
    return this.role("combobox", name, within).selectOption({ label });
  }

  async menu(button, item, within) {
    await this.press(button, within);
    await this.click(this.role("menuitem", item));
  }

  sees(text, within = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  seesReply(text) {
    return this.replies.filter({ hasText: text }).first().waitFor();
  }

  async send(text, button = "Send") {
    await this.message.fill(text);
    await this.press(button);
  }

  /** On a phone it has to be opened. */
  async sidebar() {
    const sidebar = this.role("navigation", "Sidebar");
    if (this.isPhone && !(await sidebar.isVisible())) {
      await this.press("Open the sidebar");
    }
    return sidebar;
  }

  /** What axe-core finds, whatever its impact. */
  async violations() {
    if (!(await this.page.evaluate("'axe' in window"))) {
      await this.page.evaluate(axe.source);
    }
    const { violations } = await this.page.evaluate("axe.run({ resultTypes: ['violations'] })");
    return violations.map(({ id, impact, nodes }) => ({ id, impact, where: nodes.map((node) => node.html) }));
  }

  /** With T3_APP_SHOTS set to a folder, saves a picture there. */
  async shoot(name) {
    if (process.env.T3_APP_SHOTS) {
      await this.page.screenshot({ path: join(process.env.T3_APP_SHOTS, `${name}.png`) });
    }
  }

  /** Runs `body`, requires that the page had no fault, and closes. */
  async use(body) {
    try {
      await body(this, this.world);
      assert.deepEqual(this.faults, []);
    } catch (error) {
      await this.shoot(`failed-${Date.now()}`);
      error.message += `\n${this.faults.join("\n")}`;
      throw error;
    } finally {
      await this.context.close();
    }
  }
}

/** What reaches past the right edge, unless it is in something that scrolls sideways by design. */
const overflowing = `[...document.querySelectorAll("body *")]
  .filter((each) => !each.closest("pre, table, .clip") && each.getBoundingClientRect().right > innerWidth + 1)
  .map((each) => each.outerHTML.slice(0, 120))`;

/** In both themes the screen fits, and axe-core finds nothing. */
export async function inspect(ui, name, themes = ["light", "dark"]) {
  await ui.page.locator(".loading").first().waitFor({ state: "detached" });
  for (const colorScheme of themes) {
    await ui.page.emulateMedia({ colorScheme });
    await ui.page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    await ui.shoot(`${name}-${ui.page.viewportSize().width}-${colorScheme}`);
    const violations = await ui.violations();
    ui.faults.push(...violations.map((violation) => `${name}, ${colorScheme}: ${JSON.stringify(violation)}`));
  }
  assert.deepEqual(await ui.page.evaluate(overflowing), [], `${name} does not fit`);
}

/** As `inspect`, for a desktop's page as it stands: in the light theme, and at a phone's width in the dark one. */
export async function inspectBothWidths(ui, name) {
  for (const [viewport, colorScheme] of [[phone, "dark"], [desktop, "light"]]) {
    await ui.page.setViewportSize(viewport);
    await ui.role("navigation", "Sidebar").waitFor({ state: viewport === phone ? "detached" : "attached" });
    await inspect(ui, name, [colorScheme]);
  }
}

/** With T3_APP_DIR set, the daemon serves that build of the app instead of its own. */
export function serve(world, args) {
  const { T3_APP_DIR } = process.env;
  Object.assign(world.env, T3_APP_DIR && { T3_APP_DIR });
  return world.serve(args);
}

/** A test with a daemon and a browser. `prepare(world)` runs before the daemon starts. */
export function uiScenario(name, body, { viewport = desktop, prepare, context, ...options } = {}) {
  return scenario(name, async (world) => {
    await prepare?.(world);
    await serve(world);
    await (await Ui.start(world, viewport, context)).use(body);
  }, options);
}

/**
 * Tests that share a daemon, a project and a page that is signed in. `define` is given the function that adds one.
 * Each starts with no drafts and no choices.
 */
export function uiSuite(name, define, { viewport = desktop, context, prepare } = {}) {
  describe(name, () => {
    let ui;
    let world;
    before(async () => {
      world = new World();
      await prepare?.(world);
      await serve(world);
      world.projectId = (await addProject(world)).id;
      ui = await Ui.start(world, viewport, context);
      ui.page.on("dialog", (dialog) => dialog.accept());
      await ui.signIn();
    });
    after(async () => {
      await ui?.context.close();
      await world.close().finally(() => world.destroy());
    });
    const forget = "Object.keys(localStorage).forEach((key) => key === 't3d.sessionKey' || delete localStorage[key])";
    define((title, body) => test(title, () => guarded(world, async () => {
      await ui.page.evaluate(forget);
      await body(ui, world).catch(async (error) => {
        await ui.shoot(`failed-${title}`);
        throw error;
      });
      assert.deepEqual(ui.faults.splice(0), []);
    })));
  });
}

export function atBothWidths(name, body, options) {
  for (const viewport of [desktop, phone]) {
    uiScenario(`${name}, at ${viewport.width} pixels`, body, { ...options, viewport });
  }
}

export const threadPath = ({ id }) => `/app/thread/${id}`;

export const addProject = (world, workspaceRoot = world.repo) => world.call("t3_project_create", { workspaceRoot });
