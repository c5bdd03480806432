// Tries a report in a browser. tests/integration/browser.rs writes the report and runs this.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { LANDSCAPE, PHONE, assertAccessible, assertFitsAFinger, boxOf, pointAt, testsOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const { PAGE: REPORT = "", REPORT_NAME = "" } = process.env;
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

for (const [way, device] of Object.entries({ upright: PHONE, "on its side": LANDSCAPE })) {
  onPage(`on a phone ${way} all fits, a touch reads beside the chart and a button zooms`, device, async (page) => {
    await page.touchscreen.tap(...(await pointAt(page, 50)));
    const [chart, card] = [await boxOf(page.locator("canvas").first()), await boxOf(page.locator(".moment"))];
    assert.ok(card.y >= chart.y + chart.height - 1 && card.y < device.viewport.height);
    await assertFitsAFinger(page);
    for (const picture of await page.locator(".picture svg:visible").all()) {
      const [{ width }, drawnFor] = [await boxOf(picture), Number(await picture.getAttribute("width"))];
      assert.ok(width <= device.viewport.width && width >= drawnFor, "a picture is neither cut nor shrunk");
    }
    await page.getByLabel("Zoom in").tap();
    assert.equal(await range(page), "15m to 45m");
  });
}

onPage("it is accessible in both schemes, and Escape closes a chosen moment", {}, async (page) => {
  await page.locator("canvas").first().press("Enter");
  await assertAccessible(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await assertAccessible(page);
  await page.keyboard.press("Escape");
  assert.deepEqual([await page.locator(".moment").isVisible(), await page.evaluate(() => document.activeElement?.tagName)], [false, "CANVAS"]);
});

onPage("Sweeps have a table that sorts times by their length", {}, async (page) => {
  const table = page.locator("table.sorts").last();
  const column = (await table.locator("th").allInnerTexts()).indexOf("overloaded") + 1;
  const seconds = (/** @type {string} */ time) => 60 * Number(time.match(/(\d+)m/)?.[1] ?? 0) + Number(time.match(/([\d.]+)s/)?.[1] ?? 0);
  const shown = async () => (await table.locator(`td:nth-child(${column})`).allInnerTexts()).map(seconds);
  const before = await shown();
  assert.ok(new Set(before).size > 2);
  for (const sign of [1, -1]) {
    await table.getByRole("button", { name: "overloaded" }).press("Enter");
    assert.deepEqual(await shown(), before.toSorted((a, b) => sign * (a - b)));
  }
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
  await page.getByLabel("Reset the zoom").press("Enter");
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
