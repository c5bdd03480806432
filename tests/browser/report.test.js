// Tries a report in Chromium. tests/integration/browser.rs writes the report and runs this.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { PHONE, pointAt, testsOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const { REPORT = "", REPORT_NAME = "" } = process.env;
const WHOLE_RUN = "0s to 1h";
const onPage = testsOf(pathToFileURL(REPORT).href);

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

onPage("on a phone a pinch zooms, and two taps leave the zoom alone", PHONE, async (page) => {
  const [x, y] = await pointAt(page, 30);
  const glass = await page.context().newCDPSession(page);
  const fingers = (/** @type {number} */ gap) => [{ x: x - gap, y, id: 0 }, { x: x + gap, y, id: 1 }];
  await glass.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(20) });
  for (const gap of [40, 60, 80]) await glass.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(gap) });
  await glass.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  const zoomed = await range(page);
  assert.notEqual(zoomed, WHOLE_RUN);
  await page.touchscreen.tap(x, y);
  await page.touchscreen.tap(x, y);
  assert.equal(await range(page), zoomed);
});

onPage("the keyboard reads a decision with the values of its moment, and Reset keeps the focus", {}, async (page) => {
  await page.locator(".panel", { hasText: "Replicas" }).locator("canvas").first().focus();
  await page.keyboard.press("n");
  const [, set, decided] = (await page.locator(".tooltip").innerText()).match(/set\s+(\d+)[^]*→ (\d+)/) ?? assert.fail("no decision");
  assert.deepEqual([set, decided], ["4", "4"]);
  await page.keyboard.press("+");
  assert.notEqual(await range(page), WHOLE_RUN);
  await page.getByLabel("Show the whole run").press("Enter");
  assert.deepEqual([await range(page), await page.evaluate(() => document.activeElement?.textContent)], [WHOLE_RUN, "Reset"]);
});

onPage("printing from the dark scheme paints as the light one does", { colorScheme: "light" }, async (page) => {
  const printed = async () => {
    await page.evaluate(() => ["afterprint", "beforeprint"].forEach((type) => dispatchEvent(new Event(type))));
    return (await pictures(page)).join();
  };
  const light = await printed();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok((await printed()) === light);
});

onPage("no path of its author's is in the markup", {}, async (page) => {
  assert.ok(!(await page.content()).includes(dirname(dirname(REPORT))));
});
