// Tries the page of `hpasim serve` in a browser. tests/integration/browser.rs starts the server and runs this.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DESK, LANDSCAPE, PHONE, assertAccessible, assertFitsAFinger, boxOf, copied, pointAt, shell, testsOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const { PAGE: ADDRESS = "" } = process.env;
const onPage = testsOf(ADDRESS);

const field = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByLabel(name, { exact: true });
const shown = (/** @type {Page} */ page, /** @type {string} */ selector, /** @type {string | RegExp} */ hasText) =>
  page.locator(selector, { hasText }).first().waitFor({ timeout: 60_000 });
const peak = (/** @type {Page} */ page, /** @type {string} */ text) => shown(page, "#figures div", new RegExp(`peak.*${text}`, "i"));

onPage("the chart follows a slider while it is dragged", DESK, async (page) => {
  const { x, y, width, height } = await boxOf(field(page, "Maximum, slider"));
  await page.mouse.move(x + width / 3, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 10, y + height / 2, { steps: 8 });
  await shown(page, "#difference .added", `"maxReplicas": ${await field(page, "Maximum").inputValue()}`);
  await page.mouse.up();
  await shown(page, ".legend", "at the start");
});

onPage("settings survive a reload, and can be pinned", DESK, async (page) => {
  await field(page, "Maximum").fill("5");
  await peak(page, "5.*from");
  await page.waitForURL(/max/);
  await page.reload();
  await peak(page, "5.*from");
  await page.locator("#pin").click();
  await field(page, "Maximum").fill("6");
  await peak(page, "6.*from 5");
});

onPage("copy: the command, the manifest and the patch each give the figures that are shown", DESK, async (page) => {
  const copy = (/** @type {string} */ what) => copied(page.getByRole("button", { name: `Copy the ${what}` }));
  await page.getByText("Scaling up").click();
  await field(page, "Scaling up, policy 2, remove").press("Enter");
  await field(page, "Scaling up, policy 1, value").fill("1");
  await field(page, "Maximum").fill("");
  await field(page, "Maximum").pressSequentially("010");
  // The first copy does not wait for the chart, and must still be of the latest settings.
  const [command, manifest, patch] = [await copy("command"), await copy("manifest"), await copy("patch")];
  await peak(page, "10.*from");
  const podHours = Number(await page.locator("#figures div", { hasText: "pod-hours" }).locator(".value").innerText());
  const flags = "--json --write none";
  const summaries = [
    shell(`cd / && ${command} ${flags}`),
    shell(`hpasim run sale.json -f - ${flags}`, manifest),
    shell(`mkdir -p patched && cp sale.json patched && cd patched && patch -s -p1 && hpasim run sale.json ${flags}`, patch),
  ].map((json) => JSON.parse(json));
  assert.deepEqual(summaries.map((it) => [it.peakReplicas, Number(it.podHours.toPrecision(3))]), Array(3).fill([10, podHours]));
});

onPage("copy: an empty field asks for a number, and leaves nothing to copy", DESK, async (page) => {
  await field(page, "Maximum").fill("");
  await page.getByRole("button", { name: "Copy the command" }).press("Enter");
  await shown(page, "#copies", "Nothing was copied. Maximum: Type a number here, such as 20.");
  assert.equal(await page.locator("#command").isVisible(), false);
});

onPage("the address of an earlier server leads on with its settings", DESK, async (page) => {
  await field(page, "Maximum").fill("5");
  await page.waitForURL(/max/);
  await page.goto(page.url().replace(/\/\w{32}\//, "/earlier/"));
  await field(page, "The new address").fill(ADDRESS);
  await page.keyboard.press("Enter");
  await peak(page, "5.*from");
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
  await shown(page, ".moment", /10m: .*cpu.*200 ?%/);
  await page.getByRole("button", { name: "Roll out" }).click();
  await shown(page, "#command", "rollout");
  await page.locator("#events button").click();
  await shown(page, "#command", /sale.json\s*$/);
});

onPage("tuning ends its progress, shows its advice, and takes that back at the next move", DESK, async (page) => {
  await page.getByText("Requirements and Tune").click();
  await field(page, "Require").fill("failedPercent<=0.1");
  await page.keyboard.press("Enter");
  await shown(page, "#verdict", "Missed failedPercent");
  await page.locator("#tune").click();
  await shown(page, "#advice", /The change[^]*met\s*failedPercent[^]*Trials/);
  const { y, height } = await boxOf(page.locator("#advice"));
  assert.ok(y >= -1 && y + height <= DESK.viewport.height);
  assert.equal(await page.locator("progress").getAttribute("value"), "1");
  await shown(page, "#verdict", "Every requirement is met");
  await assertAccessible(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await assertAccessible(page);
  await field(page, "Maximum, slider").press("ArrowRight");
  assert.equal(await page.locator("#advice").isVisible(), false);
});

onPage("Escape ends a long search", DESK, async (page) => {
  await page.locator("#tune").click();
  await page.waitForFunction(() => document.querySelector("progress")?.value);
  await Promise.all([page.waitForResponse(/tune$/), page.keyboard.press("Escape")]);
  assert.deepEqual([await page.locator("#tune").innerText(), await page.locator("#advice").isVisible()], ["Tune", false]);
});

onPage("Switching to another workload and back keeps the settings", DESK, async (page) => {
  await field(page, "Maximum").fill("7");
  await field(page, "Scenario").selectOption("daily-wave");
  await shown(page, "#command", /daily-wave\s*$/);
  await field(page, "Scenario").selectOption("flash-sale");
  await peak(page, "7.*from");
});

onPage("the report is saved with the settings", DESK, async (page) => {
  await field(page, "Maximum").fill("7");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#save").click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /maxReplicas: 7/);
});

for (const [way, device] of Object.entries({ upright: PHONE, "on its side": LANDSCAPE })) {
  onPage(`markup in a name stays text, and a phone ${way} shows each control with the chart`, device, async (page) => {
    assert.equal(await page.locator("#subject").innerText(), process.env.REPORT_NAME);
    assert.equal(await page.locator("img").count(), 0);
    await page.locator("#fields details").evaluateAll((all) => all.forEach((it) => it.setAttribute("open", "")));
    await assertFitsAFinger(page);
    const onChart = await pointAt(page, 30);
    await field(page, "Retries").tap();
    assert.equal(await page.evaluate(([x, y]) => document.elementFromPoint(x, y)?.tagName, onChart), "CANVAS");
  });
}
