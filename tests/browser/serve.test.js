// Tries the page of `hpasim serve` in Chromium. tests/integration/browser.rs starts the server and runs this.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { PHONE, pointAt, testsOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const onPage = testsOf(process.env.ADDRESS ?? "");
const DESK = { viewport: { width: 1400, height: 900 }, permissions: ["clipboard-read", "clipboard-write"] };

const field = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByLabel(name, { exact: true });
const shown = (/** @type {Page} */ page, /** @type {string} */ selector, /** @type {string | RegExp} */ hasText) =>
  page.locator(selector, { hasText }).first().waitFor({ timeout: 60_000 });
const peak = (/** @type {Page} */ page, /** @type {string} */ text) => shown(page, "#figures div", new RegExp(`peak.*${text}`, "i"));

onPage("the chart follows a slider while it is dragged", DESK, async (page) => {
  const { x, y, width, height } = (await field(page, "Maximum, slider").boundingBox()) ?? assert.fail("no slider");
  await page.mouse.move(x + width / 3, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 10, y + height / 2, { steps: 8 });
  await shown(page, "#difference .added", `maxReplicas: ${await field(page, "Maximum").inputValue()}`);
  await page.mouse.up();
  await shown(page, ".legend", "at the start");
});

onPage("settings survive a reload, and can be pinned and copied", DESK, async (page) => {
  await field(page, "Maximum").fill("5");
  await peak(page, "5.*from");
  await page.waitForURL(/max/);
  await page.reload();
  await peak(page, "5.*from");
  await page.locator("#pin").click();
  await field(page, "Maximum").fill("6");
  await peak(page, "6.*from 5");
  for (const [button, text] of [["#copy-command", /^hpasim run sale.json --set max=6$/], ["#copy-manifest", /maxReplicas: 6/]]) {
    await page.locator(String(button)).click();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), new RegExp(text));
  }
});

onPage("a refused value is explained beside its control, and the chart stays", DESK, async (page) => {
  const picture = () => page.locator("canvas").first().evaluate((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL());
  const before = await picture();
  await field(page, "Scale-down window").fill("4000");
  await shown(page, ".control:has-text('Scale-down window') .refusal", "3600");
  assert.equal(await picture(), before);
});

onPage("a moment gives its reason, and takes an event", DESK, async (page) => {
  await page.mouse.click(...(await pointAt(page, 10.05)));
  await shown(page, "#why", /10m: .*cpu.*200 ?%/);
  await page.getByRole("button", { name: "Roll out" }).click();
  await shown(page, "#command", "rollout");
  await page.locator("#events button").click();
  await shown(page, "#command", /sale.json$/);
});

onPage("tuning moves the controls", DESK, async (page) => {
  await page.locator("#tune").click();
  await shown(page, "#difference .added", "minReplicas");
});

onPage("Stop ends a long search", DESK, async (page) => {
  await page.locator("#tune").click();
  await page.waitForFunction(() => document.querySelector("progress")?.value);
  await page.getByRole("button", { name: "Stop" }).click();
  await shown(page, "#message", "Not tuned");
});

onPage("the report is saved with the settings", DESK, async (page) => {
  await field(page, "Maximum").fill("7");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#save").click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /maxReplicas: 7/);
});

onPage("markup in a name stays text, and a phone has room", PHONE, async (page) => {
  assert.equal(await page.locator("#subject").innerText(), process.env.REPORT_NAME);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
});
