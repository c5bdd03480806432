// Brings a report to life: its timelines, its moments, its buttons that copy and its tables that sort.

const viewers = Array.from(document.querySelectorAll(".timeline"), (root) => new Viewer(root, JSON.parse(root.textContent ?? "")));
for (const viewer of viewers) {
  viewer.onChoose = (time, { explain }) => {
    if (!explain) return [];
    const command = element("pre", "copied wraps", `${explain} --at ${durationLabel(Math.floor(time))}`);
    return [element("p", "muted", "To explain this moment in full, run this where the report was made:"), command, copyButton("Copy", command)];
  };
}

for (const moment of document.querySelectorAll(".moments button")) {
  moment.addEventListener("click", () => {
    const [start, end] = ["start", "end"].map((edge) => Number(moment.getAttribute(`data-${edge}`)));
    const margin = Math.max((end - start) / 2, 300);
    for (const viewer of viewers) {
      viewer.close();
      viewer.show(start - margin, end + margin);
      viewer.moment = start;
    }
    viewers[0]?.root.querySelector("canvas")?.focus({ preventScroll: true });
    viewers[0]?.root.scrollIntoView();
  });
}

for (const code of document.querySelectorAll(".copied")) code.before(copyButton("Copy", code));

// A picture's hints show under a mouse by themselves, but not under a finger.
for (const picture of document.querySelectorAll(".picture")) {
  const caption = element("output", "");
  picture.after(caption);
  picture.addEventListener("click", ({ target }) => {
    caption.value = target instanceof SVGRectElement ? target.textContent ?? "" : "";
  });
}

/** NaN for a cell that holds no number. @param {HTMLTableCellElement} cell */
function numberIn({ dataset, textContent }) {
  return Number(dataset.key ?? (textContent?.replaceAll(",", "") || NaN));
}

/** Numbers go by their size and stay above words, whichever the direction. @param {HTMLTableCellElement} a @param {HTMLTableCellElement} b @param {number} sign */
function compareCells(a, b, sign) {
  const [x, y] = [numberIn(a), numberIn(b)];
  if (Number.isNaN(x) && Number.isNaN(y)) return sign * (a.textContent ?? "").localeCompare(b.textContent ?? "");
  return Number.isNaN(x) ? 1 : Number.isNaN(y) ? -1 : sign * (x - y);
}

for (const table of document.querySelectorAll("table")) {
  const headers = table.classList.contains("sorts") ? Array.from(table.querySelectorAll("th")) : [];
  // Equal rows keep the order that they came in, which is the ranking.
  const rows = Array.from(table.tBodies[0].rows);
  headers.forEach((header, column) => {
    if (!header.textContent) return;
    header.replaceChildren(button(header.textContent, () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      table.tBodies[0].append(...rows.toSorted((a, b) => compareCells(a.cells[column], b.cells[column], sign)));
    }));
  });
}
