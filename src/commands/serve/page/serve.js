// Ties the controls, the chart and the server together.

/** By kind: the name of an event, and the words on the button that adds it. */
const EVENTS = new Map([
  ["rollout", ["rollout", "Roll out"]],
  ["lostPods", ["lost pods", "Lose a third of the pods"]],
  ["outage", ["metrics outage", "Lose the metrics for 5m"]],
]);

const chooser = /** @type {HTMLSelectElement} */ (part("subject"));
const bar = /** @type {HTMLProgressElement} */ (part("progress"));
const bounds = /** @type {HTMLInputElement} */ (part("require"));

const [firstTitle, kept] = keptInAddress();
/** @type {Subject} */
let subject;
let settings = untouched();
/** @type {Viewer | null} */
let viewer = null;
/** @type {Field[]} */
let fields = [];
/** @type {Field | undefined} */
let lastMoved;
/** Why the present settings give no run. @type {string | null} */
let invalid = null;
let hasPatch = false;
/** The search whose answer is awaited. @type {object | null} */
let search = null;
let changedAt = 0;
let addressTimer = 0;

const question = () => ({ subject: subject.title, ...settings });
const drawing = new Lane("run", (answer) => (answer.refusal ? refuse(answer.refusal) : draw(answer)));
// A patch may take Helm or Kustomize to work out, so the chart does not wait for it.
const comparing = new Lane("difference", ({ refusal, ...difference }) => {
  showDifference(refusal ? { text: sentence(refusal), notes: [] } : difference);
  hasPatch = Boolean(difference.isPatch && difference.text);
  copyPatch.hidden = !hasPatch;
}, false);
const explaining = new Lane("why", ({ at, reason }) => {
  if (!viewer || !reason || explaining.busySince !== null) return;
  viewer.lines.append(saying(viewer.timeline, at, reason));
  viewer.placeTooltip();
});

/** Shows the settings, and asks for their run. Advice is of other settings, so it goes. */
function update() {
  changedAt = performance.now();
  closeAdvice();
  stopTuning();
  drawing.put(question());
  comparing.put(question());
  fields.forEach((field) => field.show(settings.state.values[field.control.id]));
  bounds.value = settings.state.require ?? subject.require;
  part("pin").textContent = settings.pinned ? "Unpin" : "Pin";
  part("events").replaceChildren(...settings.state.events.map(chip));
  // Browsers limit how often the address may change.
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(() => keepInAddress(subject.title, kept), 100);
}

/** @param {State["events"][number]} event @param {number} place */
function chip([kind, at, workload], place) {
  const owner = workload === subject.workload ? "" : `${workload}: `;
  const made = button(`${owner}${EVENTS.get(kind)?.[0]} at ${durationLabel(at)} ✕`, () => {
    settings.state.events.splice(place, 1);
    update();
    part("chart").querySelector("button")?.focus();
  });
  made.title = "Remove it";
  return made;
}

/** Beside its control and above the last good chart. Until it is mended there is nothing to copy. @param {Refusal | null} refusal */
function refuse(refusal) {
  const field = refusal?.control ? fields.find((it) => it.control.id === refusal.control) : refusal && lastMoved;
  const words = refusal ? sentence(refusal) : "";
  const isOfBounds = refusal?.control === "--require";
  const place = field?.control.label ?? (isOfBounds ? "Require" : refusal?.control?.startsWith("services") ? refusal.control : null);
  fields.forEach((it) => (it.refusal.textContent = it === field ? words : ""));
  part("require-refusal").textContent = isOfBounds ? words : "";
  field?.root.closest("details")?.setAttribute("open", "");
  invalid = refusal && (place ? `${place}: ${words}` : words);
  Object.assign(part("message"), { textContent: invalid, hidden: !invalid });
  Object.assign(part("nothing"), { textContent: `There is nothing to copy. ${invalid}`, hidden: !invalid });
  part("offers").hidden = Boolean(invalid);
  document.body.classList.toggle("is-stale", Boolean(invalid));
}

/** @param {Drawn} answer */
function draw(answer) {
  refuse(null);
  showFigures(answer, settings.pinned ? "as pinned" : "as at the start");
  if (viewer) viewer.replace(answer.timeline);
  else viewer = newViewer(answer.timeline);
  showChange(answer);
  performance.clearMeasures("redraw");
  performance.measure("redraw", { start: changedAt });
}

/** @param {Timeline} timeline */
function newViewer(timeline) {
  const made = new Viewer(part("chart"), timeline);
  made.onRead = (at, panel) => explaining.put({ ...question(), at, isOfNodes: panel.subject === "" });
  made.onChoose = (at) => {
    const buttons = [...EVENTS].map(([kind, [, words]]) => button(words, () => {
      made.close();
      settings.state.events.push([kind, Math.floor(at), subject.workload]);
      lastMoved = undefined;
      update();
      part("events").querySelector("button")?.focus();
    }));
    return [element("div", "actions", ...buttons)];
  };
  return made;
}

/** @param {string | null} title */
async function openSubject(title) {
  const answer = await ask("controls", { subject: title });
  if (answer.refusal) return refuse(answer.refusal);
  subject = answer;
  settings = kept.get(subject.scenario) ?? untouched();
  kept.set(subject.scenario, settings);
  if (!chooser.length) chooser.replaceChildren(...subject.titles.map((it) => new Option(it, it)));
  chooser.value = subject.title;
  document.title = `${subject.title} · hpasim`;
  part("story").textContent = subject.story;
  fields = subject.controls.map((control, place) => new Field(control, (value) => {
    lastMoved = fields[place];
    if (isSame(value, control.value)) delete settings.state.values[control.id];
    else settings.state.values[control.id] = value;
    update();
  }));
  lastMoved = undefined;
  part("also-nodes").hidden = !subject.controls.some(({ group }) => group === "Nodes");
  part("controls").replaceChildren(...grouped(fields));
  update();
  unfoldChanges();
}

function unfoldChanges() {
  for (const changed of part("controls").querySelectorAll(".changed")) changed.closest("details")?.setAttribute("open", "");
  if (bounds.value) part("search").setAttribute("open", "");
}

/** Says whether a search was going on. */
function stopTuning() {
  const wasTuning = search !== null;
  if (wasTuning) ask("stop", {});
  [search, bar.hidden, part("tune").textContent, part("runs").textContent] = [null, true, "Tune", ""];
  return wasTuning;
}

async function tune() {
  if (stopTuning()) return;
  closeAdvice();
  const also = Array.from(part("search").querySelectorAll("label:not([hidden]) :checked"), (box) => box.getAttribute("value"));
  const own = (search = { ...question(), also });
  [bar.hidden, bar.value, part("tune").textContent] = [false, 0, "Stop"];
  const watch = setInterval(async () => {
    const { done, expected } = await ask("progress", {});
    if (search !== own || !expected) return;
    // The number of runs is only a guess, which grows if a search is repeated.
    bar.value = Math.max(bar.value, done / expected);
    part("runs").textContent = `${numberLabel(done)} runs`;
  }, 200);
  const { refusal, verdict, tables, state } = await ask("tune", own);
  clearInterval(watch);
  if (search !== own) return;
  search = null;
  if (!refusal) settings.state = state;
  update();
  unfoldChanges();
  [bar.hidden, bar.value] = [Boolean(refusal), 1];
  showAdvice(verdict ?? { tone: "caution", headline: "Not tuned", details: [sentence(refusal)] }, tables ?? []);
}

/** Waits for the answers to the newest settings, so that nothing of older ones is taken away. */
async function whyNothingToCopy() {
  await drawing.settled();
  return invalid && `Nothing was copied. ${invalid}`;
}

async function save() {
  const { refusal, html } = await ask("report", question());
  if (refusal) return refuse(refusal);
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(element("a", ""), { href, download: "report.html" }).click();
}

const copyPatch = copyButton("Copy the patch", part("difference"), async () => {
  await comparing.settled();
  return (await whyNothingToCopy()) ?? (hasPatch ? null : "Nothing was copied, since no file changes.");
});
copyPatch.hidden = true;
part("copies").prepend(
  copyPatch,
  copyButton("Copy the manifest", part("manifest"), whyNothingToCopy),
  copyButton("Copy the command", part("command"), whyNothingToCopy),
);

const clicks = {
  tune,
  save,
  reset: () => {
    Object.assign(settings, untouched());
    lastMoved = undefined;
    update();
  },
  pin: () => {
    settings.pinned = settings.pinned || invalid ? null : structuredClone(settings.state);
    update();
  },
  fold: () => (part("fold").ariaExpanded = String(part("fold").ariaExpanded !== "true")),
};
for (const [id, action] of Object.entries(clicks)) part(id).addEventListener("click", action);
bounds.addEventListener("change", () => {
  settings.state.require = bounds.value === subject.require ? null : bounds.value;
  lastMoved = undefined;
  update();
});
chooser.addEventListener("change", () => openSubject(chooser.value));
closers.push(closeAdvice, stopTuning);
openSubject(firstTitle);
