// Ties the controls, the chart and the server together.

const HAPPENINGS = new Map([["rollout", "rollout"], ["lostPods", "lost pods"], ["outage", "metrics outage"]]);

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const chooser = /** @type {HTMLSelectElement} */ (part("subject"));
const bar = /** @type {HTMLProgressElement} */ (part("progress"));

let question = questionInAddress();
/** The last run that could be made. @type {Drawn | null} */
let drawn = null;
/** @type {Viewer | null} */
let viewer = null;
/** @type {Field[]} */
let fields = [];
/** @type {Field | undefined} */
let lastMoved;
let chosen = 0;
let changedAt = 0;
let addressTimer = 0;

const drawing = new Lane("run", (answer) => (answer.refusal ? refuse(answer.refusal) : draw(answer)));
const pointing = new Lane("why", ({ at, reason }) => {
  if (!viewer || !reason || Math.abs(viewer.moment - at) > Math.max(60, viewer.length / 100)) return;
  viewer.tooltip.querySelector(".why")?.remove();
  viewer.tooltip.append(Object.assign(saying(viewer.timeline, at, reason), { className: "why" }));
  viewer.placeTooltip();
});
const choosing = new Lane("why", ({ at, reason }) => {
  if (viewer) part("why").textContent = `${timeLabel(viewer.timeline, at ?? chosen)}: ${reason ?? "nothing has been decided yet"}`;
});

function update() {
  changedAt = performance.now();
  drawing.put(question);
  fields.forEach((field) => field.show(question.state.values[field.control.id]));
  part("pin").textContent = question.pinned ? "Unpin" : "Pin";
  part("events").replaceChildren(...question.state.events.map(chip));
  // Browsers limit how often the address may change.
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(() => keepInAddress(question), 100);
}

/** @param {Control} control @param {string} value */
function set({ id, value: start }, value) {
  if (isSame(value, start)) delete question.state.values[id];
  else question.state.values[id] = value;
}

/** @param {[string, number]} event @param {number} place */
function chip([kind, at], place) {
  const button = element("button", "", `${HAPPENINGS.get(kind) ?? kind} at ${durationLabel(at)} ✕`);
  button.title = "Remove it";
  button.addEventListener("click", () => {
    question.state.events.splice(place, 1);
    update();
  });
  return button;
}

/** @param {string} tone @param {string[]} lines */
function tell(tone, ...lines) {
  Object.assign(part("message"), { className: `callout ${tone}`, hidden: !lines.length });
  part("message").replaceChildren(...lines.map((line, place) => element(place ? "p" : "h3", "", line)));
}

/** Beside its control, while the last good chart stays. @param {Refusal} refusal */
function refuse({ message, fix, control }) {
  const field = fields.find((it) => it.control.id === control) ?? (control === "events" ? undefined : lastMoved);
  const words = fix ? `${message}: ${fix}.` : `${message}.`;
  fields.forEach((it) => (it.refusal.textContent = it === field ? words : ""));
  if (!field) tell("bad", words);
  document.body.classList.add("is-stale");
}

/** @param {Drawn} answer */
function draw(answer) {
  if (document.body.classList.contains("is-stale")) tell("plain");
  drawn = answer;
  document.body.classList.remove("is-stale");
  fields.forEach((field) => (field.refusal.textContent = ""));
  part("subtitle").textContent = answer.subtitle;
  Object.assign(part("verdict"), { className: `callout verdict ${answer.tone}`, textContent: answer.verdict });
  part("figures").replaceChildren(...answer.figures.map(({ label, value, change, was, isWorse }) => {
    const note = value === was ? (question.pinned ? "as pinned" : "as at the start") : `${change ?? ""} from ${was}`;
    const tone = value === was ? "plain" : isWorse ? "bad" : "good";
    return element("div", tone, element("dt", "", label), element("dd", "value", value), element("dd", "change", note));
  }));
  if (viewer) viewer.replace(answer.timeline);
  else viewer = newViewer(answer.timeline);
  showChange(answer);
  performance.clearMeasures("redraw");
  performance.measure("redraw", { start: changedAt });
}

/** @param {Drawn} answer */
function showChange({ difference, findings, warnings, command, summary }) {
  const kinds = new Map([["+", "added"], ["-", "removed"]]);
  const lines = (difference || "The manifest is as it was.").split("\n");
  part("difference").replaceChildren(...lines.map((line) => element("span", kinds.get(line[0]) ?? "muted", `${line}\n`)));
  const found = findings.map(({ level, message, consequence, fix }) =>
    element("p", `callout ${level === "error" ? "bad" : "caution"}`, element("strong", "", `${message}. `), `${consequence} Fix: ${fix}.`),
  );
  const others = warnings.filter((warning) => !findings.some(({ message }) => warning.includes(message)));
  part("findings").replaceChildren(...found, ...others.map((warning) => element("p", "callout caution", warning)));
  part("command").textContent = command;
  part("assumptions").replaceChildren(...summary.assumptions.map(({ key, value, reason }) =>
    element("div", "", element("dt", "", element("code", "", key), ` = ${value}`), element("dd", "muted", reason)),
  ));
}

/** @param {Timeline} timeline */
function newViewer(timeline) {
  const made = new Viewer(part("chart"), timeline);
  made.onRead = (at) => pointing.put({ ...question, at });
  made.onChoose = (at) => {
    chosen = Math.floor(at);
    part("moment").classList.add("is-chosen");
    part("happenings").hidden = false;
    choosing.put({ ...question, at });
  };
  return made;
}

function dismissMoment() {
  part("moment").classList.remove("is-chosen");
  part("happenings").hidden = true;
}

async function openSubject() {
  const { refusal, titles, story, controls } = await ask("controls", { subject: question.subject });
  if (refusal) return refuse(refusal);
  chooser.replaceChildren(...titles.map((/** @type {string} */ title) => new Option(title)));
  chooser.selectedIndex = question.subject;
  document.title = `${titles[question.subject]} · hpasim`;
  part("story").textContent = story;
  fields = controls.map((/** @type {Control} */ control, /** @type {number} */ place) => new Field(control, place, (value) => {
    lastMoved = fields[place];
    set(control, value);
    update();
  }));
  part("controls").replaceChildren(...grouped(fields, question.state));
  update();
}

/** @param {number} subject */
function restart(subject) {
  question = { subject, state: { values: {}, events: [] }, pinned: null };
  lastMoved = undefined;
  if (!bar.hidden) ask("stop", {});
  tell("plain");
  dismissMoment();
  openSubject();
}

async function tune() {
  if (!bar.hidden) return void ask("stop", {});
  const asked = JSON.stringify(question);
  [bar.hidden, bar.value, part("tune").textContent] = [false, 0, "Stop"];
  const watch = setInterval(async () => {
    const { done, expected } = await ask("progress", {});
    if (expected) bar.value = done / expected;
  }, 200);
  const { refusal, headline, details, tone, values } = await ask("tune", question);
  clearInterval(watch);
  [bar.hidden, part("tune").textContent] = [true, "Tune"];
  if (refusal) return tell("caution", `Not tuned: ${refusal.message}`, refusal.fix ?? "");
  if (asked !== JSON.stringify(question)) return tell("caution", "The settings changed during the search, so its advice was not applied");
  fields.filter(({ control }) => control.id in values).forEach(({ control }) => set(control, values[control.id]));
  if (values.schedule) question.state.values.schedule = values.schedule;
  update();
  tell(tone, headline, ...details);
}

/** @param {string | undefined} text */
async function copy(text) {
  await navigator.clipboard.writeText(text ?? "");
  part("done").textContent = "Copied.";
  setTimeout(() => (part("done").textContent = ""), 2000);
}

async function save() {
  const { refusal, html } = await ask("report", question);
  if (refusal) return refuse(refusal);
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(element("a", ""), { href, download: "report.html" }).click();
}

const clicks = {
  tune,
  save,
  reset: () => restart(Math.max(chooser.selectedIndex, 0)),
  "copy-manifest": () => copy(drawn?.manifest),
  "copy-command": () => copy(drawn?.command),
  pin: () => {
    question.pinned = question.pinned || document.body.classList.contains("is-stale") ? null : structuredClone(question.state);
    update();
  },
};
for (const [id, action] of Object.entries(clicks)) part(id).addEventListener("click", action);
for (const button of part("happenings").querySelectorAll("button")) {
  button.addEventListener("click", () => {
    const kind = button.dataset.event;
    dismissMoment();
    if (!kind) return;
    question.state.events.push([kind, chosen]);
    lastMoved = undefined;
    update();
  });
}
chooser.addEventListener("change", () => restart(chooser.selectedIndex));
openSubject();
