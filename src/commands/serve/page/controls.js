// The sliders, each with a field for its number and a place for a refusal.

class Field {
  /** @param {Control} control @param {number} place @param {(value: string) => void} change */
  constructor(control, place, change) {
    this.control = control;
    const entry = control.choices.length ? element("select", "", ...control.choices.map((it) => new Option(it))) : element("input", "");
    const slider = element("input", "");
    if (entry instanceof HTMLInputElement) Object.assign(entry, { type: "number", step: "any" });
    const [min, max, step] = control.range;
    Object.assign(slider, { type: "range", min, max, step, hidden: control.choices.length > 0, ariaLabel: `${control.label}, slider` });
    const label = element("label", "", control.label);
    label.htmlFor = entry.id = `control-${place}`;
    this.inputs = [entry, slider];
    this.refusal = element("p", "refusal");
    this.refusal.role = "alert";
    this.root = element("div", "control", label, entry, element("span", "muted", control.unit), slider, element("p", "muted", control.help), this.refusal);
    for (const input of this.inputs) input.addEventListener("input", () => input.value !== "" && change(input.value));
  }

  /** What is being typed is left as it is. @param {string | undefined} value */
  show(value) {
    const shown = value ?? this.control.value;
    this.inputs.filter((input) => input.value === "" || !isSame(input.value, shown)).forEach((input) => (input.value = shown));
    this.root.classList.toggle("changed", value !== undefined);
  }
}

/** @param {string} a @param {string} b */
function isSame(a, b) {
  return a === b || Number(a) === Number(b);
}

/** The main ones, then each other group folded. @param {Field[]} fields @param {State} state */
function grouped(fields, state) {
  return [...new Set(fields.map((field) => field.control.group))].map((group) => {
    const own = fields.filter((field) => field.control.group === group);
    const roots = own.map((field) => field.root);
    if (group === "") return element("div", "", ...roots);
    const folded = element("details", "", element("summary", "", group), ...roots);
    folded.open = own.some((field) => field.control.id in state.values);
    return folded;
  });
}
