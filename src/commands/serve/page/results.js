// Puts the server's answers on the page.

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Refusal} refusal */
function sentence({ message, fix }) {
  return `${message[0].toUpperCase()}${message.slice(1)}${fix ? `: ${fix}` : ""}.`;
}

/** @param {Table} table */
function tableOf({ title, header, rows }) {
  const head = element("thead", "", element("tr", "", ...header.map((cell) => element(cell ? "th" : "td", "", cell))));
  const body = rows.map(([tone, cells]) => element("tr", tone, ...cells.map((cell) => element("td", "", cell))));
  const scrolls = Object.assign(element("div", "scrolls", element("table", "", head, element("tbody", "", ...body))), { tabIndex: 0 });
  return element("div", "", element("h3", "", title), scrolls);
}

/** @param {Drawn} answer @param {string} unchanged The words for a figure that is as it was. */
function showFigures({ subtitle, verdict, figures, tables }, unchanged) {
  part("subtitle").textContent = subtitle;
  part("verdict").className = `callout verdict ${verdict.tone}`;
  part("verdict").replaceChildren(element("h2", "", verdict.headline), ...verdict.details.map((detail) => element("p", "", detail)));
  part("figures").replaceChildren(...figures.map(({ label, value, change, was, isWorse }) => {
    const note = value === was ? unchanged : `${change ?? ""} from ${was}`;
    const tone = value === was ? "plain" : isWorse ? "bad" : "good";
    return element("div", tone, element("dt", "", label), element("dd", "value", value), element("dd", "change", note));
  }));
  part("tables").replaceChildren(...tables.map(tableOf));
}

/** @param {Drawn} answer */
function showChange({ findings, warnings, manifest, command, summary }) {
  const found = findings.map(({ level, message, consequence, fix }) =>
    element("p", `callout ${level === "error" ? "bad" : "caution"}`, element("strong", "", `${message}. `), `${consequence} Fix: ${fix}.`),
  );
  const others = warnings.filter((warning) => !findings.some(({ message }) => warning.includes(message)));
  part("findings").replaceChildren(...found, ...others.map((warning) => element("p", "callout caution", warning)));
  part("manifest").textContent = manifest;
  part("command").textContent = command;
  part("assumptions").replaceChildren(...summary.assumptions.map(({ key, value, reason }) =>
    element("div", "", element("dt", "", element("code", "", key), ` = ${value}`), element("dd", "muted", reason)),
  ));
}

/** @param {{text: string, notes: string[]}} difference */
function showDifference({ text, notes }) {
  const kinds = new Map([["+", "added"], ["-", "removed"]]);
  const lines = text.split(/(?<=\n)/).map((line) => element("span", kinds.get(line[0]) ?? "muted", line));
  part("difference").replaceChildren(...(text ? lines : ["The manifests are as they were."]));
  part("notes").replaceChildren(...notes.map((note) => element("p", "", note)));
}

/** Above the figures, and in view. @param {Verdict} verdict @param {Table[]} tables */
function showAdvice({ tone, headline, details }, tables) {
  const close = Object.assign(button("✕", closeAdvice, "Close"), { className: "close" });
  const sentences = element("ul", "", ...details.map((detail) => element("li", "", detail)));
  Object.assign(part("advice"), { className: `callout ${tone}`, hidden: false });
  part("advice").replaceChildren(close, element("h2", "", headline), element("div", "tables", ...tables.map(tableOf)), sentences);
  part("advice").focus({ preventScroll: true });
  part("advice").scrollIntoView({ block: "start" });
}

/** Says whether it was open. */
function closeAdvice() {
  const wasOpen = !part("advice").hidden;
  if (part("advice").contains(document.activeElement)) part("tune").focus();
  if (wasOpen) part("advice").hidden = part("progress").hidden = true;
  return wasOpen;
}
