// Questions to the server, as session.rs answers them, and the state that the address holds.

/**
 * @typedef {{values: Record<string, string>, events: [string, number][]}} State
 * @typedef {{subject: number, state: State, pinned: State | null}} Question
 * @typedef {{message: string, fix: string | null, control: string | null}} Refusal
 * @typedef {{id: string, group: string, label: string, help: string, value: string, choices: string[],
 *   range: [number, number, number], unit: string}} Control
 * @typedef {{label: string, value: string, change: string | null, was: string, isWorse: boolean}} Figure
 * @typedef {{level: string, message: string, consequence: string, fix: string}} Finding
 * @typedef {{timeline: Timeline, subtitle: string, verdict: string, tone: string, figures: Figure[], warnings: string[],
 *   findings: Finding[], difference: string, manifest: string, command: string,
 *   summary: {assumptions: {key: string, value: string, reason: string}[]}}} Drawn
 */

/** In milliseconds. A question is given this long before a newer one cancels it, so that a drag still draws. */
const PATIENCE = 150;

/** @param {string} name @param {object} question @returns {Promise<any>} */
async function ask(name, question) {
  try {
    const response = await fetch(name, { method: "POST", body: JSON.stringify(question) });
    return await response.json();
  } catch {
    return { refusal: { message: "The server does not answer", fix: "start `hpasim serve` again, and open the address that it prints", control: null } };
  }
}

/** Questions of one kind, of which only the newest matters. */
class Lane {
  /** @param {string} name @param {(answer: any) => void} show */
  constructor(name, show) {
    this.name = name;
    this.show = show;
    this.sent = 0;
    /** @type {number | null} */
    this.busySince = null;
    /** @type {object | null} */
    this.waiting = null;
    this.timer = 0;
  }

  /** @param {object} question */
  put(question) {
    this.waiting = structuredClone(question);
    clearTimeout(this.timer);
    if (this.busySince === null) this.send();
    else this.timer = window.setTimeout(() => this.send(), this.busySince + PATIENCE - performance.now());
  }

  async send() {
    const question = this.waiting;
    if (!question) return;
    const number = ++this.sent;
    [this.waiting, this.busySince] = [null, performance.now()];
    clearTimeout(this.timer);
    const answer = await ask(this.name, question);
    if (number !== this.sent) return;
    this.busySince = null;
    this.send();
    this.show(answer);
  }
}

/** @returns {Question} */
function questionInAddress() {
  const fresh = { subject: 0, state: { values: {}, events: [] }, pinned: null };
  try {
    const { subject, state, pinned } = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    return { subject: Number(subject), state: { values: { ...state.values }, events: [...state.events] }, pinned: pinned ?? null };
  } catch {
    return fresh;
  }
}

/** @param {Question} question */
function keepInAddress(question) {
  history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify(question))}`);
}
