// What reports offer to copy must give what they show. tests/integration/browser.rs writes them and runs this.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { DESK, PHONE, assertAccessible, assertFitsAFinger, boxOf, copied, shell, testsOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const testsIn = (/** @type {string} */ folder) => testsOf(pathToFileURL(`${folder}/report.html`).href);
const section = (/** @type {Page} */ page, /** @type {string} */ title) => page.locator("section", { hasText: title });
const copyOf = (/** @type {Page} */ page, /** @type {string} */ title) => copied(section(page, title).getByRole("button", { name: "Copy" }));

testsIn("tuned")("copy: the tuned manifests give the advised figures, and the patches are those of the file", DESK, async (page) => {
  const manifests = await copyOf(page, "as whole manifests");
  assert.match(manifests, /cpu: "250m"/);
  const { coreHours } = JSON.parse(shell("hpasim run sized.json -f - --json --write none", manifests));
  const advised = await section(page, "The change").locator("tr", { hasText: "core-hours" }).locator("td").last().innerText();
  assert.equal(Number(coreHours.toPrecision(3)), Number(advised));
  assert.ok(readFileSync("tuned/patch.yaml", "utf8").endsWith(await copyOf(page, "as patches")));
});

testsIn("long")("copy: a click on the peak of endless rescales gives its reason, and a command that agrees", DESK, async (page) => {
  const { peakReplicas, scaleUps, scaleDowns } = JSON.parse(readFileSync("long/summary.json", "utf8"));
  assert.ok(scaleUps + scaleDowns > 12_000);
  const canvas = page.locator(".panel", { hasText: "Replicas" }).locator("canvas");
  const { width } = await boxOf(canvas);
  // The spike is in the middle of the run.
  await canvas.click({ position: { x: 46 + (width - 54) / 2, y: 10 } });
  const card = page.locator(".moment");
  assert.match(await card.innerText(), new RegExp(`→ ${peakReplicas}: cpu`));
  assert.match(shell(await copied(card.getByRole("button", { name: "Copy" }))), new RegExp(`(to|→) ${peakReplicas}\\b`));

  // Most of the other rescales had to go. No moment shows the reason of another in their place.
  let lacking = 0;
  for (let step = 0; step < 20; step++) {
    await canvas.press("ArrowLeft");
    const text = await page.locator(".tooltip").innerText();
    assert.doesNotMatch(text, /No other kind of reason/);
    lacking += Number(text.includes("no room for the reason"));
  }
  assert.ok(lacking > 0);
});

testsIn("audit")("an audit leads from what is broken to its marks and its patch, and back", PHONE, async (page) => {
  await assertFitsAFinger(page);
  await assertAccessible(page);
  await section(page, "What is broken").locator(".card", { hasText: "at its maximum" }).getByRole("link", { name: "chart" }).click();
  await page.locator(".moments button", { hasText: "at the maximum" }).click();
  await page.keyboard.press("Enter");
  assert.match(await page.locator(".moment").innerText(), /at the maximum\s+yes/);
  await assertFitsAFinger(page);
  const patch = await page.getByRole("link", { name: "patch.yaml" }).first().evaluate((link) => /** @type {HTMLAnchorElement} */ (link).href);
  assert.ok(readFileSync(new URL(patch), "utf8").endsWith(await copyOf(page, "as patches")));
  await page.getByRole("link", { name: "All workloads" }).click();
  assert.equal(await page.locator("h1").innerText(), "Autoscaling audit");
});
