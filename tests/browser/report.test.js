// Tries a report in Chromium. tests/integration/browser.rs writes the report and runs this.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { REPORT = "", REPORT_NAME = "", CHROMIUM, PATH = "" } = process.env;
const installed = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);
const executablePath = CHROMIUM ?? installed ?? assert.fail("install Chromium, or set CHROMIUM to its path");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** @typedef {import("playwright-core").Page} Page */

const WHOLE_RUN = "0s to 1h";
const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

/**
 * Every test also fails on an error in the console or a request for anything but the file itself.
 * @param {string} name @param {import("playwright-core").BrowserContextOptions} device @param {(page: Page) => Promise<void>} body
 */
function onPage(name, device, body) {
  test(name, async () => {
    const page = await browser.newPage({ offline: true, ...device });
    const url = pathToFileURL(REPORT).href;
    /** @type {string[]} */
    const faults = [];
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url() !== url && faults.push(request.url()));
    await page.goto(url);
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

/** Where in the window a minute of the run is, on the first panel. @param {Page} page @param {number} minute */
async function pointAt(page, minute) {
  const canvas = page.locator("canvas").first();
  await canvas.scrollIntoViewIfNeeded();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  const { x, y, width, height } = (await canvas.boundingBox()) ?? assert.fail("the panel is not shown");
  const [left, right] = [46, 8];
  return /** @type {const} */ ([x + left + ((width - left - right) * minute) / 60, y + height / 2]);
}

const range = (/** @type {Page} */ page) => page.locator(".toolbar output").innerText();
const pictures = (/** @type {Page} */ page) =>
  page.locator("canvas").evaluateAll((all) => all.map((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL()));

onPage("a drag zooms every panel, and a double click undoes it", {}, async (page) => {
  const before = await pictures(page);
  assert.equal(await range(page), WHOLE_RUN);
  await page.mouse.move(...(await pointAt(page, 8.5)));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(page, 20.5)));
  await page.mouse.up();
  assert.match(await range(page), /^8m\d+s to 20m\d+s$/);
  const zoomed = await pictures(page);
  assert.ok(before.length >= 3 && before.every((picture, index) => picture !== zoomed[index]));
  await page.mouse.dblclick(...(await pointAt(page, 30)));
  assert.equal(await range(page), WHOLE_RUN);
});

onPage("pointing shows the values and the reason for the decision", {}, async (page) => {
  await page.mouse.move(...(await pointAt(page, 10.05)));
  const tooltip = await page.locator(".tooltip").innerText();
  assert.match(tooltip, /load\s+900/);
  assert.match(tooltip, /10m: .*cpu.*200 ?%/);
});

onPage("a worst moment zooms to itself", {}, async (page) => {
  await page.locator(".moments button").first().click();
  assert.match(await range(page), /^5m to 1\dm/);
});

onPage("markup in a name stays text", {}, async (page) => {
  assert.equal(await page.locator("h1").innerText(), REPORT_NAME);
  await page.mouse.move(...(await pointAt(page, 10)));
  assert.equal(await page.locator("img").count(), 0);
});

onPage("the charts follow a change to the dark scheme", { colorScheme: "light" }, async (page) => {
  const [light] = await pictures(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForFunction((light) => document.querySelector("canvas")?.toDataURL() !== light, light);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 24, 29)");
});

onPage("on a phone the page fits, a touch reads and a button zooms", PHONE, async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  await page.touchscreen.tap(...(await pointAt(page, 50)));
  const { x, width } = (await page.locator(".tooltip").boundingBox()) ?? assert.fail("no tooltip");
  assert.ok(x >= 0 && x + width <= PHONE.viewport.width);
  await page.getByLabel("Zoom in").tap();
  assert.equal(await range(page), "15m to 45m");
});
