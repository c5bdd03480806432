// The timeline's data, as timeline.rs writes it, and questions to ask of it.

/**
 * @typedef {{lengths: number[], values: (number | null | [number, number, number])[]}} Track
 * @typedef {{label: string, ink: string, stroke: "area" | "bold" | "thin" | "dashed", reach: number | null,
 *   nudge: number, steps: Track, hidden?: boolean}} Series
 * @typedef {{at: number, until: number, isAction: boolean, replicas: number, text: string, series: number | null}} Remark
 * @typedef {{title: string, subject: string, suffix: string, whole: boolean, series: Series[], band: [string, Track, Track] | null,
 *   shade: Series | null, strips: Series[], packedRemarks: string, explain: string | null, remarks?: Remark[]}} Panel
 * @typedef {{duration: number, start: number | null, timeSteps: number[], marks: [number, string][],
 *   panels: Panel[]}} Timeline
 * @typedef {{start: number, end: number}} Span In seconds since the run began.
 * @typedef {Span & {mean: number, low: number, high: number}} Piece
 */

/** @type {WeakMap<Track, Piece[]>} */
const unpacked = new WeakMap();

/** The pieces that have a value. @param {Track} steps */
function piecesOf(steps) {
  let pieces = unpacked.get(steps);
  if (!pieces) {
    pieces = [];
    let end = 0;
    for (const [index, value] of steps.values.entries()) {
      const start = end;
      end = Math.round((start + steps.lengths[index]) * 1000) / 1000;
      if (value === null) continue;
      const [mean, low, high] = Array.isArray(value) ? value : [value, value, value];
      pieces.push({ start, end, mean, low, high });
    }
    unpacked.set(steps, pieces);
  }
  return pieces;
}

/** @param {Track} steps @param {Span} span */
function piecesIn(steps, span) {
  return piecesOf(steps).filter((piece) => piece.end > span.start && piece.start <= span.end);
}

/** Joins neighbours that together last no longer than `grain`, keeping extremes. @param {Piece[]} pieces @param {number} grain */
function coarsened(pieces, grain) {
  /** @type {Piece[]} */
  const joined = [];
  for (const piece of pieces) {
    const last = joined.at(-1);
    if (last?.end === piece.start && piece.end - last.start <= grain) {
      last.mean += ((piece.mean - last.mean) * (piece.end - piece.start)) / (piece.end - last.start);
      last.low = Math.min(last.low, piece.low);
      last.high = Math.max(last.high, piece.high);
      last.end = piece.end;
    } else {
      joined.push({ ...piece });
    }
  }
  return joined;
}

/** The highest value to show, by the rule of `Panel::ceiling`. @param {Series[]} series @param {Span} view */
function ceilingOf(series, view) {
  const ranges = series.map(({ reach, steps }) => {
    const pieces = piecesIn(steps, view);
    const low = pieces.reduce((least, piece) => Math.min(least, piece.low), Infinity);
    return { reach, low, high: pieces.reduce((most, piece) => Math.max(most, piece.high), 0) };
  });
  const peak = Math.max(0, ...ranges.filter(({ reach }) => reach === null).map(({ high }) => high));
  const shown = ranges.map(({ reach, low, high }) => {
    if (reach === null || peak === 0) return high;
    return low > peak * reach ? peak : Math.min(high, peak * reach);
  });
  return Math.max(0, ...shown);
}

/** Fills in the panel's remarks, which remarks.rs has compressed. @param {Panel} panel */
async function unpackRemarks(panel) {
  const bytes = Uint8Array.from(atob(panel.packedRemarks), (character) => character.charCodeAt(0));
  const json = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  /** @type {[number, number, boolean, number, string, number | null][]} */
  const entries = await new Response(json).json();
  panel.remarks = entries.map(([at, length, isAction, replicas, text, series]) => {
    return { at, until: Math.round((at + length) * 1000) / 1000, isAction, replicas, text, series };
  });
}

/** A panel's remarks on the series that are shown, or else those of another on its subject. @param {Timeline} timeline @param {Panel} panel */
function remarksFor(timeline, panel) {
  const source = [panel, ...timeline.panels].find((other) => other.subject === panel.subject && other.remarks?.length);
  return source?.remarks?.filter(({ series }) => series === null || !source.series[series].hidden) ?? [];
}
