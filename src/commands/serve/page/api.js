// Questions to the server, as session.rs answers them, and the state that the address holds.

/**
 * @typedef {{values: Record<string, string>, events: [kind: string, second: number, workload: string][], require: string | null}} State
 * @typedef {{state: State, pinned: State | null}} Settings Of one scenario.
 * @typedef {{message: string, fix: string | null, control: string | null}} Refusal
 * @typedef {{input: "number", range: [number, number, number], unit: string} | {input: "choice", choices: string[]}
 *   | {input: "text"} | {input: "rows", noun: string, fewest: number, columns: Column[]}} Input
 * @typedef {{label: string, example: string, input: "number" | "text" | "choice", choices?: string[]}} Column
 * @typedef {{id: string, group: string, label: string, help: string, value: string} & Input} Control
 * @typedef {{titles: string[], title: string, scenario: string, workload: string, story: string | null, controls: Control[], require: string}} Subject
 * @typedef {{tone: string, headline: string, details: string[]}} Verdict
 * @typedef {{title: string, header: string[], rows: [tone: string, cells: string[]][]}} Table
 * @typedef {{label: string, value: string, change: string | null, was: string, isWorse: boolean}} Figure
 * @typedef {{level: string, message: string, consequence: string, fix: string}} Finding
 * @typedef {{timeline: Timeline, subtitle: string, verdict: Verdict, figures: Figure[], tables: Table[], warnings: string[],
 *   findings: Finding[], manifest: string, command: string,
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
    const fix = `start it again with --port ${location.port}, and reload this page. Your settings are kept in its address`;
    return { refusal: { message: "the server has stopped", fix, control: "server" } };
  }
}

/** Questions of one kind, of which only the newest matters. */
class Lane {
  /** @param {string} name @param {(answer: any) => void} show @param {boolean} cancels Whether the server gives up a question for a newer one. */
  constructor(name, show, cancels = true) {
    this.cancels = cancels;
    this.name = name;
    this.show = show;
    this.sent = 0;
    /** @type {number | null} */
    this.busySince = null;
    /** @type {object | null} */
    this.waiting = null;
    this.timer = 0;
    /** Each is called once the newest question has its answer. @type {(() => void)[]} */
    this.listeners = [];
  }

  /** @param {object} question */
  put(question) {
    this.waiting = structuredClone(question);
    clearTimeout(this.timer);
    if (this.busySince === null) this.send();
    else if (this.cancels) this.timer = window.setTimeout(() => this.send(), this.busySince + PATIENCE - performance.now());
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
    if (this.busySince === null) this.listeners.splice(0).forEach((listener) => listener());
  }

  /** Waits until what is shown is the answer to the newest question. @returns {Promise<void>} */
  settled() {
    return new Promise((resolve) => (this.busySince === null ? resolve() : this.listeners.push(resolve)));
  }
}

/** @returns {Settings} */
function untouched() {
  return { state: { values: {}, events: [], require: null }, pinned: null };
}

/** The title that is shown, and the settings of each scenario by its name. @returns {[string | null, Map<string, Settings>]} */
function keptInAddress() {
  try {
    const [title, entries] = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    /** @type {Map<string, Settings>} */
    const kept = new Map();
    for (const [name, { state, pinned }] of entries) {
      kept.set(name, { state: { values: { ...state.values }, events: [...state.events], require: state.require ?? null }, pinned: pinned ?? null });
    }
    return [String(title), kept];
  } catch {
    return [null, new Map()];
  }
}

/** @param {string} title @param {Map<string, Settings>} kept */
function keepInAddress(title, kept) {
  const touched = [...kept].filter(([, settings]) => JSON.stringify(settings) !== JSON.stringify(untouched()));
  history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify([title, touched]))}`);
}
