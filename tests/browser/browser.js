// One browser for the tests of a file: Chromium, or Firefox if BROWSER says so.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { after, test } from "node:test";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { BROWSER, CHROMIUM, FIREFOX, HPASIM = "", PATH = "" } = process.env;

/** @param {string[]} names */
function installed(...names) {
  const paths = names.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  return paths.find(existsSync) ?? assert.fail(`install ${names[0]}, or set ${names[0].toUpperCase()} to its path`);
}

// The channel drives a stock Firefox. After 1.64, Playwright asks it for a command that Firefox 153 lacks.
const browser = BROWSER === "firefox"
  ? await firefox.launch({ channel: "moz-firefox", executablePath: FIREFOX ?? installed("firefox", "firefox-esr") })
  : await chromium.launch({ executablePath: CHROMIUM ?? installed("chromium", "chromium-browser", "google-chrome"), args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

export const DESK = { viewport: { width: 1400, height: 900 } };
export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };
export const LANDSCAPE = { ...PHONE, viewport: { width: 740, height: 360 } };

/** Gives a way to define tests of one page. Each also fails on an error in the console, or a request to another place. @param {string} url */
export function testsOf(url) {
  /** @param {string} name @param {import("playwright-core").BrowserContextOptions} device @param {(page: Page) => Promise<void>} body */
  return (name, device, body) => test(name, async () => {
    const page = await browser.newPage(device);
    /** @type {string[]} */
    const faults = [];
    const place = url.startsWith("file:") ? "file:" : new URL(url).origin;
    page.on("console", (message) => message.type() === "error" && !message.text().includes("403") && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => [place, "data:"].some((start) => request.url().startsWith(start)) || faults.push(request.url()));
    await page.goto(url);
    await page.locator("canvas, .card").first().waitFor();
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

/** @param {import("playwright-core").Locator} locator */
export async function boxOf(locator) {
  return (await locator.boundingBox()) ?? assert.fail(`${locator} is not shown`);
}

/** Where in the window a minute of an hour's run is, on the first panel. @param {Page} page @param {number} minute */
export async function pointAt(page, minute) {
  const canvas = page.locator("canvas").first();
  await canvas.evaluate((it) => it.scrollIntoView({ block: "center" }));
  await page.evaluate(() => new Promise(requestAnimationFrame));
  const { x, y, width, height } = await boxOf(canvas);
  const [left, right] = [46, 8];
  return /** @type {const} */ ([x + left + ((width - left - right) * minute) / 60, y + height / 2]);
}

/** Presses a button that copies by keyboard, and gives what is then pasted. @param {import("playwright-core").Locator} button */
export async function copied(button) {
  const page = button.page();
  await button.press("Enter");
  await button.locator("xpath=..").getByText("Copied.").waitFor();
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("textarea"), { id: "pasted" })));
  const area = page.locator("#pasted");
  await area.press("Control+v");
  const text = await area.inputValue();
  await area.evaluate((it) => it.remove());
  return text;
}

/** Runs a shell command that may call hpasim. @param {string} command @param {string} [input] */
export function shell(command, input) {
  return execSync(command, { input, encoding: "utf8", stdio: "pipe", env: { ...process.env, PATH: dirname(HPASIM) + delimiter + PATH } });
}

/** WCAG 2.2 at level AA, as far as a program can check it, with everything unfolded. @param {Page} page */
export async function assertAccessible(page) {
  await page.locator("details").evaluateAll((all) => all.forEach((it) => it.setAttribute("open", "")));
  // A table's edges have a shadow, over which the contrast could not be worked out.
  await page.locator("div.scrolls").evaluateAll((all) => all.forEach((it) => (it.style.backgroundImage = "none")));
  await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate('axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], preload: false })');
  assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`), []);
}

/** Nothing is wider than the screen, and a finger can hit each control. @param {Page} page */
export async function assertFitsAFinger(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize()?.width);
  const small = await page.locator("button:visible, select:visible, summary:visible, input:visible:not([type=checkbox])").evaluateAll((all) =>
    all.filter((it) => Math.min(it.getBoundingClientRect().width, it.getBoundingClientRect().height) < 43.5).map((it) => it.outerHTML),
  );
  assert.deepEqual(small, []);
}
