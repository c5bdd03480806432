// What a chart says of one moment.

/** In seconds: the numbers in an older reason are no longer those of the moment. */
const FRESH = 120;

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

/** The values and the reasons of a moment. @param {Timeline} timeline @param {Panel} panel @param {number} time @param {number} slack */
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
  const remarks = remarksFor(timeline, panel).filter(({ at }) => at <= time);
  const holding = remarks.filter(({ until }) => time < until);
  said.push(...holding.map(({ at, text }) => saying(timeline, at, text)));
  if (holding.length && holding.every(({ at }) => time - at > FRESH)) {
    said.push(element("p", "muted", "No other kind of reason has come since."));
  } else if (!holding.length && remarks.at(-1)?.series === null) {
    const remedy = panel.explain ? " Choose it for the command that does." : "";
    said.push(element("p", "muted", `This report has no room for the reason of this moment.${remedy}`));
  }
  return [element("strong", "", timeLabel(timeline, time)), ...values, ...troubles, ...said];
}
