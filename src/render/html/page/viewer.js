// Builds a timeline's panels, and lets people zoom into them and read them.

const SHORTEST_VIEW = 10;

class Viewer {
  /** @param {Element} root @param {Timeline} timeline */
  constructor(root, timeline) {
    this.root = root;
    this.timeline = timeline;
    /** @type {Span} */
    this.view = { start: 0, end: timeline.duration };
    /** The time that was read last. */
    this.moment = 0;
    /** @type {(time: number) => void} */
    this.onRead = () => {};
    /** A click, a tap or Enter. @type {(time: number) => void} */
    this.onChoose = () => {};
    this.placeTooltip = () => {};
    /** Where each finger on the glass is. @type {Map<number, number>} */
    this.fingers = new Map();
    this.wasTouched = false;
    /** Where a drag began, in the window. @type {number | null} */
    this.dragFrom = null;
    this.range = element("output", "");
    this.tooltip = element("div", "tooltip");
    this.tooltip.role = "status";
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
      element("span", "muted", "Point or use ← → for reasons · drag to zoom · double-click to reset"),
    );
    /** @type {ReturnType<Viewer["buildPanel"]>[]} */
    this.panels = [];
    root.append(toolbar, this.tooltip);
    this.replace(timeline);
    addEventListener("resize", () => this.paint());
    addEventListener("scroll", () => this.root.matches(":has(canvas:focus-visible)") || this.hideReadings());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
    // A canvas keeps the colours that it was painted with, and paper is white.
    for (const [type, isPrinting] of Object.entries({ beforeprint: true, afterprint: false })) {
      addEventListener(type, () => {
        document.documentElement.classList.toggle("printing", isPrinting);
        this.paint();
      });
    }
  }

  /** Shows other data, with the same zoom and the same series hidden. @param {Timeline} timeline */
  replace(timeline) {
    const name = (/** @type {Panel} */ panel, /** @type {Series} */ series) => `${panel.title} ${series.label}`;
    const hidden = this.timeline.panels.flatMap((panel) => panel.series.filter((it) => it.hidden).map((it) => name(panel, it)));
    if (timeline.duration !== this.timeline.duration) this.view = { start: 0, end: timeline.duration };
    this.timeline = timeline;
    for (const panel of timeline.panels) {
      panel.series.forEach((series) => (series.hidden = hidden.includes(name(panel, series))));
      unpackRemarks(panel);
    }
    const old = this.panels;
    this.panels = timeline.panels.map((panel) => this.buildPanel(panel));
    this.tooltip.before(...this.panels.map(({ frame }) => frame));
    old.forEach(({ frame }) => frame.remove());
    this.paint();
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
      toggle.ariaPressed = String(!series.hidden);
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
    canvas.role = "application";
    canvas.tabIndex = 0;
    canvas.ariaLabel = `${panel.title}. Arrow keys move through time, n and p go to the next and the previous decision, + and - zoom.`;
    canvas.addEventListener("keydown", (event) => this.press(canvas, panel, event));
    canvas.addEventListener("blur", () => this.hideReadings());
    this.listen(canvas, panel);
    const cursor = element("div", "cursor");
    return { panel, canvas, cursor, frame: element("div", "panel", legend, canvas, cursor) };
  }

  /** @param {HTMLCanvasElement} canvas @param {Panel} panel @param {KeyboardEvent} event */
  press(canvas, panel, event) {
    const { view, moment } = this;
    const now = Math.min(Math.max(moment, view.start), view.end);
    const stride = this.length / (event.shiftKey ? 10 : 120);
    const actions = remarksFor(this.timeline, panel).filter((remark) => remark[1]).map(([at]) => at);
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowLeft: now - stride, ArrowRight: now + stride, Home: view.start, End: view.end, Enter: now, "+": now, "-": now,
      n: actions.find((at) => at > now) ?? now, p: actions.findLast((at) => at < now) ?? now,
    };
    const wanted = moves[event.key];
    if (event.key === "Escape") this.hideReadings();
    if (wanted === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const time = Math.min(Math.max(wanted, 0), this.timeline.duration - 0.001);
    if (event.key === "+" || event.key === "-") this.zoom(event.key === "+" ? 0.5 : 2, time);
    if (time < view.start || time > view.end) this.show(time - this.length / 2, time + this.length / 2);
    const { top } = canvas.getBoundingClientRect();
    this.read(panel, time, stride / 2, top + 20, top);
    if (event.key === "Enter") this.onChoose(time);
  }

  /** A mouse drags to zoom. One finger drags to read, and two pinch to zoom. @param {HTMLCanvasElement} canvas @param {Panel} panel */
  listen(canvas, panel) {
    canvas.addEventListener("pointerdown", (event) => {
      if (event.pointerType !== "mouse") {
        this.fingers.set(event.pointerId, event.clientX);
      } else if (event.button === 0) {
        this.dragFrom = event.clientX;
        canvas.setPointerCapture(event.pointerId);
      }
      this.wasTouched = event.pointerType !== "mouse";
      this.point(panel, event);
    });
    canvas.addEventListener("pointermove", (event) => {
      const before = this.fingers.get(event.pointerId);
      const other = [...this.fingers].find(([id]) => id !== event.pointerId)?.[1];
      if (before !== undefined) this.fingers.set(event.pointerId, event.clientX);
      if (before === undefined || other === undefined) return this.point(panel, event);
      const gap = (/** @type {number} */ x) => Math.max(Math.abs(x - other), 20);
      this.zoom(gap(before) / gap(event.clientX), this.timeAt(other));
    });
    canvas.addEventListener("pointercancel", ({ pointerId }) => this.fingers.delete(pointerId));
    canvas.addEventListener("pointerup", ({ clientX, pointerId }) => {
      const from = this.dragFrom ?? clientX;
      this.dragFrom = null;
      this.fingers.delete(pointerId);
      if (Math.abs(from - clientX) < 5) return this.onChoose(this.moment);
      this.show(this.timeAt(Math.min(from, clientX)), this.timeAt(Math.max(from, clientX)));
    });
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.hideReadings());
    canvas.addEventListener("dblclick", () => this.wasTouched || this.reset.click());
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
    // A button that is truly disabled would lose the focus.
    this.reset.ariaDisabled = String(this.length >= timeline.duration);
    this.hideReadings();
  }

  hideReadings() {
    this.tooltip.hidden = true;
    this.panels.forEach(({ cursor }) => (cursor.hidden = true));
  }

  /** Reads the moment at a pointer, or the decision beside it, since a pointer cannot hit an instant. @param {Panel} panel @param {PointerEvent} event */
  point(panel, { clientX, clientY, pointerType }) {
    const slack = ((pointerType === "mouse" ? 3 : 8) * this.length) / this.bounds.width;
    const pointed = this.timeAt(clientX);
    const action = this.dragFrom === null || Math.abs(this.dragFrom - clientX) < 5 ? actionNear(remarksFor(this.timeline, panel), pointed, slack) : undefined;
    this.read(panel, action?.[0] ?? pointed, slack, pointerType === "mouse" ? clientY + 20 : null, clientY - 40);
  }

  /**
   * The tooltip goes below `below` if it fits there, else above `above`, and never off the screen.
   * @param {Panel} panel @param {number} time @param {number} slack @param {number | null} below @param {number} above
   */
  read(panel, time, slack, below, above) {
    this.moment = time;
    const here = Math.min(Math.max((time - this.view.start) / this.length, 0), 1) * this.bounds.width;
    const anchor = this.dragFrom === null ? here : this.offsetOf(this.dragFrom);
    for (const { cursor, canvas } of this.panels) {
      cursor.hidden = false;
      cursor.style.left = `${LEFT_MARGIN + Math.min(here, anchor)}px`;
      cursor.style.width = `${Math.abs(here - anchor)}px`;
      cursor.style.height = canvas.style.height;
    }
    this.tooltip.replaceChildren(...readings(this.timeline, panel, time, slack));
    this.tooltip.hidden = false;
    this.placeTooltip = () => {
      const { offsetWidth: width, offsetHeight: height } = this.tooltip;
      const { clientWidth: across, clientHeight: down } = document.documentElement;
      const x = this.bounds.left + here;
      const left = x + 16 + width < across ? x + 16 : x - 16 - width;
      const top = below !== null && below + height < down ? below : above - height < 8 ? above + 80 : above - height;
      this.tooltip.style.left = `${Math.max(8, Math.min(left, across - width - 8))}px`;
      this.tooltip.style.top = `${Math.max(8, Math.min(top, down - height - 8))}px`;
    };
    this.placeTooltip();
    this.onRead(time);
  }
}
