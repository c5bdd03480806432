// Brings a report to life: its timelines, its moments, and its tables that sort.

const viewers = Array.from(document.querySelectorAll(".timeline"), (root) => new Viewer(root, JSON.parse(root.textContent ?? "")));
for (const moment of document.querySelectorAll(".moments button")) {
  moment.addEventListener("click", () => {
    const [start, end] = ["start", "end"].map((edge) => Number(moment.getAttribute(`data-${edge}`)));
    const margin = Math.max((end - start) / 2, 300);
    viewers.forEach((viewer) => viewer.show(start - margin, end + margin));
    viewers[0]?.root.scrollIntoView();
  });
}

/** Numbers by their size, with blanks below them, and words by the alphabet. @param {string} a @param {string} b */
function compareCells(a, b) {
  const [x, y] = [a, b].map((text) => (text === "" ? -Number.MAX_VALUE : Number(text.replaceAll(",", ""))));
  return Number.isNaN(x - y) ? a.localeCompare(b) : x - y;
}

for (const table of document.querySelectorAll("table")) {
  const headers = table.classList.contains("sorts") ? Array.from(table.querySelectorAll("th")) : [];
  headers.forEach((header, column) => {
    const button = element("button", "", header.textContent ?? "");
    header.replaceChildren(button);
    button.addEventListener("click", () => {
      const sign = header.ariaSort === "descending" ? 1 : -1;
      headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const cell = (/** @type {HTMLTableRowElement} */ row) => row.cells[column].textContent ?? "";
      table.tBodies[0].append(...Array.from(table.tBodies[0].rows).sort((a, b) => sign * compareCells(cell(a), cell(b))));
    });
  });
}
