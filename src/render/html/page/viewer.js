// Builds a timeline's panels, and lets people zoom into them and read them.

const SHORTEST_VIEW = 10;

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

class Viewer {
  /** @param {Element} root */
  constructor(root) {
    this.root = root;
    /** @type {Timeline} */
    this.timeline = JSON.parse(root.textContent ?? "");
    this.timeline.panels.forEach(unpackRemarks);
    /** @type {Span} */
    this.view = { start: 0, end: this.timeline.duration };
    /** Where a drag began, in the window. @type {number | null} */
    this.dragFrom = null;
    this.range = element("output", "");
    this.tooltip = element("div", "tooltip");
    this.reset = this.tool("Reset", "Show the whole run", () => this.show(0, this.timeline.duration));
    const toolbar = element(
      "div",
      "toolbar",
      this.tool("+", "Zoom in", () => this.zoom(0.5)),
      this.tool("−", "Zoom out", () => this.zoom(2)),
      this.tool("←", "Earlier", () => this.pan(-0.5)),
      this.tool("→", "Later", () => this.pan(0.5)),
      this.reset,
      this.range,
      element("span", "muted", "Point for values and reasons · drag to zoom · double-click to reset"),
    );
    this.panels = this.timeline.panels.map((panel) => this.buildPanel(panel));
    root.append(toolbar, ...this.panels.map(({ frame }) => frame), this.tooltip);
    this.paint();
    addEventListener("resize", () => this.paint());
    addEventListener("scroll", () => this.hideReadings());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  /** @param {string} face @param {string} name @param {() => void} action */
  tool(face, name, action) {
    const button = element("button", "", face);
    button.title = button.ariaLabel = name;
    button.addEventListener("click", action);
    return button;
  }

  /** @param {Panel} panel */
  buildPanel(panel) {
    const legend = element("div", "legend", element("h3", "", panel.title));
    for (const series of panel.series) {
      const toggle = element("button", "", sample(series), series.label);
      toggle.ariaPressed = "true";
      toggle.addEventListener("click", () => {
        series.hidden = !series.hidden;
        toggle.ariaPressed = String(!series.hidden);
        this.paint();
      });
      legend.append(toggle);
    }
    if (panel.band) legend.append(element("span", "", sample({ ink: "green", stroke: "area" }), panel.band[0]));
    if (panel.shade?.label) legend.append(element("span", "", sample(panel.shade), panel.shade.label));
    const canvas = element("canvas", "");
    canvas.role = "img";
    canvas.ariaLabel = panel.title;
    this.listen(canvas, panel);
    const cursor = element("div", "cursor");
    return { panel, canvas, cursor, frame: element("div", "panel", legend, canvas, cursor) };
  }

  /** A mouse drags to zoom. A finger drags to read, and zooms with the buttons. @param {HTMLCanvasElement} canvas @param {Panel} panel */
  listen(canvas, panel) {
    canvas.addEventListener("pointerdown", (event) => {
      if (event.pointerType === "mouse" && event.button === 0) {
        this.dragFrom = event.clientX;
        canvas.setPointerCapture(event.pointerId);
      }
      this.showReadings(panel, event);
    });
    canvas.addEventListener("pointermove", (event) => this.showReadings(panel, event));
    canvas.addEventListener("pointerup", ({ clientX }) => {
      const from = this.dragFrom ?? clientX;
      this.dragFrom = null;
      if (Math.abs(from - clientX) < 5) return;
      this.show(this.timeAt(Math.min(from, clientX)), this.timeAt(Math.max(from, clientX)));
    });
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.hideReadings());
    canvas.addEventListener("dblclick", () => this.reset.click());
    canvas.addEventListener("wheel", (event) => {
      // A pinch on a touchpad arrives as a wheel with Ctrl held. A plain wheel scrolls the page.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(Math.min(Math.max(event.deltaY / 100, -0.5), 0.5)), this.timeAt(event.clientX));
    }, { passive: false });
  }

  get length() {
    return this.view.end - this.view.start;
  }

  /** Where the plots are, across the window. */
  get bounds() {
    const { left, width } = this.root.getBoundingClientRect();
    return { left: left + LEFT_MARGIN, width: width - LEFT_MARGIN - RIGHT_MARGIN };
  }

  /** How far into the plots a point of the window is. @param {number} clientX */
  offsetOf(clientX) {
    return Math.min(Math.max(clientX - this.bounds.left, 0), this.bounds.width - 0.01);
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    return this.view.start + (this.offsetOf(clientX) / this.bounds.width) * this.length;
  }

  /** @param {number} start @param {number} end */
  show(start, end) {
    const length = Math.min(Math.max(end - start, SHORTEST_VIEW), this.timeline.duration);
    const first = Math.min(Math.max(start, 0), this.timeline.duration - length);
    this.view = { start: first, end: first + length };
    this.paint();
  }

  /** @param {number} factor */
  zoom(factor, pivot = this.view.start + this.length / 2) {
    this.show(pivot - (pivot - this.view.start) * factor, pivot + (this.view.end - pivot) * factor);
  }

  /** @param {number} share */
  pan(share) {
    this.show(this.view.start + this.length * share, this.view.end + this.length * share);
  }

  paint() {
    const { timeline, view } = this;
    this.panels.forEach(({ canvas, panel }, index) => new Plot(canvas, timeline, panel, view).paint(index === 0));
    const zone = timeline.start === null ? "" : " UTC";
    this.range.value = `${timeLabel(timeline, view.start)} to ${timeLabel(timeline, view.end)}${zone}`;
    this.reset.disabled = this.length >= timeline.duration;
    this.hideReadings();
  }

  hideReadings() {
    this.tooltip.hidden = true;
    this.panels.forEach(({ cursor }) => (cursor.hidden = true));
  }

  /** @param {Panel} panel @param {PointerEvent} event */
  showReadings(panel, { clientX, clientY, pointerType }) {
    const [here, anchor] = [this.offsetOf(clientX), this.offsetOf(this.dragFrom ?? clientX)];
    for (const { cursor, canvas } of this.panels) {
      cursor.hidden = false;
      cursor.style.left = `${LEFT_MARGIN + Math.min(here, anchor)}px`;
      cursor.style.width = `${Math.abs(here - anchor)}px`;
      cursor.style.height = canvas.style.height;
    }
    const slack = ((pointerType === "mouse" ? 3 : 8) * this.length) / this.bounds.width;
    this.tooltip.replaceChildren(...readings(this.timeline, panel, this.timeAt(clientX), slack));
    this.tooltip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.tooltip;
    const room = document.documentElement.clientWidth;
    const left = clientX + 16 + width < room ? clientX + 16 : clientX - 16 - width;
    const above = clientY - 40 - height;
    const goesAbove = above > 0 && (pointerType !== "mouse" || clientY + 20 + height > innerHeight);
    this.tooltip.style.left = `${Math.max(8, left)}px`;
    this.tooltip.style.top = `${goesAbove ? above : clientY + 20}px`;
  }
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
  const marks = timeline.marks.filter(([at]) => Math.abs(at - time) <= slack).map(([at, text]) => ({ at, text }));
  const source = timeline.panels.find((other) => other.subject === panel.subject && other.remarks?.length);
  const remark = remarkAt((panel.remarks?.length ? panel : source)?.remarks ?? [], time, slack);
  const said = [...marks.slice(0, 3), ...(remark ? [remark] : [])].map(({ at, text }) =>
    element("p", "", element("span", "muted", `${timeLabel(timeline, at)}: `), text),
  );
  return [element("strong", "", timeLabel(timeline, time)), ...values, ...troubles, ...said];
}

const viewers = Array.from(document.querySelectorAll(".timeline"), (root) => new Viewer(root));
for (const moment of document.querySelectorAll(".moments button")) {
  moment.addEventListener("click", () => {
    const [start, end] = ["start", "end"].map((edge) => Number(moment.getAttribute(`data-${edge}`)));
    const margin = Math.max((end - start) / 2, 300);
    viewers.forEach((viewer) => viewer.show(start - margin, end + margin));
    viewers[0]?.root.scrollIntoView();
  });
}
