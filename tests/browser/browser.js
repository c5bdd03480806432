// One Chromium for the tests of a file.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { CHROMIUM, PATH = "" } = process.env;
const installed = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);
const executablePath = CHROMIUM ?? installed ?? assert.fail("install Chromium, or set CHROMIUM to its path");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

/** Gives a way to define tests of one page. Each also fails on an error in the console, or a request for anything else. @param {string} url */
export function testsOf(url) {
  /** @param {string} name @param {import("playwright-core").BrowserContextOptions} device @param {(page: Page) => Promise<void>} body */
  return (name, device, body) => test(name, async () => {
    const page = await browser.newPage({ offline: url.startsWith("file:"), ...device });
    /** @type {string[]} */
    const faults = [];
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    await page.locator("canvas").first().waitFor();
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

/** Where in the window a minute of an hour's run is, on the first panel. @param {Page} page @param {number} minute */
export async function pointAt(page, minute) {
  const canvas = page.locator("canvas").first();
  await canvas.scrollIntoViewIfNeeded();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  const { x, y, width, height } = (await canvas.boundingBox()) ?? assert.fail("the panel is not shown");
  const [left, right] = [46, 8];
  return /** @type {const} */ ([x + left + ((width - left - right) * minute) / 60, y + height / 2]);
}
