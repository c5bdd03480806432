// What a tooltip says of one moment.

/** In seconds: an older reason may no longer be the one that holds. */
const FRESH = 120;

/**
 * Text only ever enters the page as text nodes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {{ink: string, stroke: string}} look */
function sample({ ink, stroke }) {
  const made = element("i", `sample ${stroke}`);
  made.style.setProperty("--ink", `var(--${ink})`);
  return made;
}

/** @param {Timeline} timeline @param {number} at @param {string} text */
function saying(timeline, at, text) {
  return element("p", "", element("span", "muted", `${timeLabel(timeline, at)}: `), text);
}

/** The lines of a tooltip. @param {Timeline} timeline @param {Panel} panel @param {number} time @param {number} slack */
function readings(timeline, panel, time, slack) {
  const pieceOf = (/** @type {Series} */ { steps }) => piecesIn(steps, { start: time, end: time }).at(0);
  const row = (/** @type {Series} */ series, /** @type {string} */ value) =>
    element("div", "reading", sample(series), series.label, element("b", "", value));
  const values = panel.series.filter((series) => !series.hidden).map((series) => {
    const piece = pieceOf(series);
    if (!piece) return row(series, "no value");
    const extremes = piece.high > piece.low ? [piece.low, piece.high] : [piece.mean];
    return row(series, extremes.map(numberLabel).join(" to ") + panel.suffix);
  });
  const spans = [...(panel.shade?.label ? [panel.shade] : []), ...panel.strips];
  const troubles = spans.filter((series) => (pieceOf(series)?.high ?? 0) > 0).map((series) => row(series, "yes"));
  const marks = timeline.marks.filter(([at]) => Math.abs(at - time) <= slack).slice(0, 3);
  const said = marks.map(([at, text]) => saying(timeline, at, text));
  const remarks = remarksFor(timeline, panel);
  const latest = remarks.findLast(([at]) => at <= time)?.[0] ?? Infinity;
  said.push(...remarks.filter(([at]) => at === latest).map(([at, , text]) => saying(timeline, at, text)));
  if (time - latest > FRESH) {
    said.push(element("p", "muted", `No later reason was kept. For this moment's: hpasim explain --at ${durationLabel(time)}`));
  }
  return [element("strong", "", timeLabel(timeline, time)), ...values, ...troubles, ...said];
}
