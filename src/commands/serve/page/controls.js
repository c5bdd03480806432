// The controls, each with its help and a place for a refusal.

/** The inputs of one control. `show` gives them a value. @typedef {{nodes: HTMLElement[], show: (value: string) => void}} Editor */

class Field {
  /** @param {Control} control @param {(value: string) => void} change */
  constructor(control, change) {
    this.control = control;
    /** The value that its inputs hold. @type {string | null} */
    this.value = null;
    const changed = (/** @type {string} */ value) => change((this.value = value));
    if (control.input === "number") this.editor = numberEditor(control, changed);
    else if (control.input === "choice") this.editor = choiceEditor(control, changed);
    else if (control.input === "text") this.editor = textEditor(control, changed);
    else this.editor = rowsEditor(control, changed);
    this.refusal = element("p", "refusal");
    this.refusal.role = "alert";
    this.root = element("div", "control", ...this.editor.nodes, element("p", "muted", control.help), this.refusal);
  }

  /** What is being typed is left as it is. @param {string | undefined} value */
  show(value) {
    const shown = value ?? this.control.value;
    if (this.value === null || !isSame(this.value, shown)) this.editor.show((this.value = shown));
    this.root.classList.toggle("changed", value !== undefined);
  }
}

/** @param {string} a @param {string} b */
function isSame(a, b) {
  return a === b || parseFloat(a) === Number(b) && parseFloat(b) === Number(a);
}

/** @param {Control} control @param {HTMLElement} input */
function labelFor({ id, label }, input) {
  const made = element("label", "", label);
  made.htmlFor = input.id = `control-${encodeURIComponent(id)}`;
  return made;
}

/** @param {string} type @param {string} value @param {(value: string) => void} change */
function typedInput(type, value, change) {
  const input = Object.assign(element("input", ""), { type, step: "any", value, spellcheck: false });
  input.addEventListener("input", () => change(input.value));
  return input;
}

/** @param {string[]} choices @param {string} value @param {(value: string) => void} change */
function choiceInput(choices, value, change) {
  const select = Object.assign(element("select", "", ...choices.map((it) => new Option(it))), { value });
  select.addEventListener("input", () => change(select.value));
  return select;
}

/** @param {Control & {input: "number"}} control @param {(value: string) => void} change @returns {Editor} */
function numberEditor(control, change) {
  const [min, max, step] = control.range;
  const slider = Object.assign(element("input", ""), { type: "range", min, max, step, ariaLabel: `${control.label}, slider` });
  const entry = typedInput("number", "", (value) => {
    if (value !== "") slider.value = value;
    change(value);
  });
  slider.addEventListener("input", () => change((entry.value = slider.value)));
  return { nodes: [labelFor(control, entry), entry, element("span", "muted", control.unit), slider], show: (value) => (entry.value = slider.value = value) };
}

/** @param {Control & {input: "choice"}} control @param {(value: string) => void} change @returns {Editor} */
function choiceEditor(control, change) {
  const select = choiceInput(control.choices, "", change);
  return { nodes: [labelFor(control, select), select], show: (value) => (select.value = value) };
}

/** @param {Control} control @param {(value: string) => void} change @returns {Editor} */
function textEditor(control, change) {
  const area = Object.assign(element("textarea", ""), { rows: 3, spellcheck: false });
  area.addEventListener("input", () => change(area.value));
  return { nodes: [labelFor(control, area), area], show: (value) => (area.value = value) };
}

/** A list, such as of policies. @param {Control & {input: "rows"}} control @param {(value: string) => void} change @returns {Editor} */
function rowsEditor({ group, label, noun, fewest, columns }, change) {
  /** @type {string[][]} */
  let rows = [];
  const root = element("div", "rows");
  const replace = (/** @type {string[][]} */ others) => {
    show(JSON.stringify(others));
    change(JSON.stringify(others));
    add.focus();
  };
  const add = button(`Add a ${noun}`, () => replace([...rows, columns.map(({ example }) => example)]));
  const row = (/** @type {string[]} */ cells, /** @type {number} */ place) => {
    const name = `${group}, ${noun} ${place + 1}`;
    const inputs = columns.map((column, index) => {
      const edit = (/** @type {string} */ typed) => {
        cells[index] = typed;
        change(JSON.stringify(rows));
      };
      const input = column.choices ? choiceInput(column.choices, cells[index], edit) : typedInput(column.input, cells[index], edit);
      input.ariaLabel = `${name}, ${column.label}`;
      return element("label", "", element("span", "muted", column.label), input);
    });
    const remove = button("✕", () => replace(rows.toSpliced(place, 1)), `${name}, remove`);
    return element("div", "actions", ...inputs, ...(rows.length > fewest ? [remove] : []));
  };
  const show = (/** @type {string} */ value) => {
    rows = JSON.parse(value);
    root.replaceChildren(...rows.map(row), element("div", "actions", add));
  };
  return { nodes: [element("span", "", label), root], show };
}

/** The main ones, then each other group folded. @param {Field[]} fields */
function grouped(fields) {
  return [...new Set(fields.map((field) => field.control.group))].map((group) => {
    const roots = fields.filter((field) => field.control.group === group).map((field) => field.root);
    if (group === "") return element("div", "", ...roots);
    const open = group === fields[0].control.group;
    return Object.assign(element("details", "", element("summary", "", group), ...roots), { open });
  });
}
