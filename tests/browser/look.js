// Saves a picture of a served page, and measures how long it takes to follow a control.
// usage: node tests/browser/look.js ADDRESS PICTURE [CONTROL=VALUE]...
import { chromium } from "playwright-core";

const [address, path, ...settings] = process.argv.slice(2);
const { CHROMIUM = "/usr/bin/chromium", WIDTH = "1400", SCHEME } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: Number(WIDTH), height: 860 }, colorScheme: SCHEME === "dark" ? "dark" : "light" });
await page.goto(address);
await page.locator("canvas").first().waitFor();
const times = [];
for (const [name, value] of settings.map((setting) => setting.split("="))) {
  await page.evaluate(() => performance.clearMeasures());
  await page.getByLabel(name, { exact: true }).fill(value);
  const measured = await page.waitForFunction(() => performance.getEntriesByName("redraw")[0]?.duration);
  times.push(Math.round(await measured.jsonValue()));
}
process.stdout.write(`Redrawn after ${times.sort((a, b) => a - b).join(", ")} ms\n`);
await page.screenshot({ path });
await browser.close();
