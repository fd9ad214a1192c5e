// Debian's Firefox, driven over WebDriver BiDi with real clicks and keys.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../harness/processes.mjs";
import { launchBrowser } from "./remote.mjs";

/** Remote control turns off updates, telemetry and the like by itself. These leave less to start. */
const preferences = {
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "dom.push.connection.enabled": false,
  "dom.ipc.processPrelaunch.enabled": false,
  "fission.autostart": false,
  "browser.newtabpage.enabled": false,
  "browser.startup.page": 0,
  "ui.prefersReducedMotion": 1,
};

/** Runs in the page. It gives the last match with that label or text, once a person could use it. */
function find(selector, text) {
  const { document } = globalThis;
  const matches = (each) => each.checkVisibility() && (each.ariaLabel ?? each.textContent).includes(text);
  const found = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)].findLast(matches);
  return found?.matches(":disabled, [aria-disabled=true]") ? undefined : found;
}

export class Firefox {
  static async start(world) {
    const lines = Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${value});\n`);
    world.write("firefox/user.js", lines.join(""));
    const flags = ["--headless", "--profile", world.path("firefox"), "--remote-debugging-port=0"];
    const browser = await launchBrowser(world, ["/usr/bin/firefox-esr", ...flags], { path: "/session" });
    await browser.send("session.new", { capabilities: {} });
    await browser.send("session.subscribe", { events: ["log.entryAdded"] });
    // In the first tab, the address bar keeps the focus.
    const { context } = await browser.send("browsingContext.create", { type: "tab" });
    await browser.send("browsingContext.setViewport", { context, viewport: { width: 1440, height: 900 } });
    
    return Object.assign(new Firefox(), { browser, context });
  }

  /** Uncaught errors, and breaches of the Content-Security-Policy. */
  get faults() {
    const entries = this.browser.events.filter(({ method }) => method === "log.entryAdded");
    return entries.filter(({ params }) => params.level === "error").map(({ params }) => params.text);
  }

  async open(url) {
    await this.browser.send("browsingContext.navigate", { context: this.context, url, wait: "complete" });
    await this.evaluate(`
      addEventListener("click", (event) => window.aim?.contains(event.target) && (window.hit = event), true);
      addEventListener("securitypolicyviolation", (event) => console.error(event.violatedDirective))`);
  }

  async evaluate(expression) {
    const target = { context: this.context };
    const { result, exceptionDetails } = await this.browser.send("script.evaluate", {
      expression, target, awaitPromise: true, serializationOptions: { maxDomDepth: 0 },
    });
    if (exceptionDetails) {
      throw new Error(exceptionDetails.text);
    }
    return result;
  }

  /** Gives the element's id. The page keeps the element as `aim`. */
  sees(selector, text = "") {
    const expression = `window.hit = undefined; window.aim = (${find})(...${JSON.stringify([selector, text])})`;
    return until(`${selector} has "${text}"`, async () => (await this.evaluate(expression)).sharedId, { pauseMs: 100 });
  }

  #perform(type, actions) {
    return this.browser.send("input.performActions", { context: this.context, actions: [{ type, id: type, actions }] });
  }

  /** Clicks again, as a person would, if the control moved at the last moment and so refused the click. */
  click(selector, text = "") {
    const taken = async () => {
      const origin = { type: "element", element: { sharedId: await this.sees(selector, text) } };
      const press = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
      await this.#perform("pointer", [{ type: "pointerMove", x: 0, y: 0, origin }, ...press]).catch((error) => {
        assert.match(error.message, /no such (node|element)|out of bounds/);
      });
      // The app itself follows a link.
      return (await this.evaluate("aim.href ? aim.href === location.href : hit?.defaultPrevented === false")).value;
    };
    return until(`"${text}" takes a click`, taken, { pauseMs: 600 });
  }

  /** A line end presses Enter. */
  type(text) {
    const keys = [...text.replaceAll("\n", "\uE007")];
    return this.#perform("key", keys.flatMap((value) => [{ type: "keyDown", value }, { type: "keyUp", value }]));
  }

  /** With T3_APP_SHOTS set to a folder, saves a picture there. */
  async shoot(name) {
    if (process.env.T3_APP_SHOTS) {
      const { data } = await this.browser.send("browsingContext.captureScreenshot", { context: this.context });
      writeFileSync(join(process.env.T3_APP_SHOTS, `firefox-${name}.png`), data, "base64");
    }
  }

  close() {
    this.browser.send("browser.close").catch(() => {});
    return this.browser.child.done;
  }
}
