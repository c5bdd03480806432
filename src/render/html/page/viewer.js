// Builds a timeline's panels, and lets people zoom into them and read them.

const SHORTEST_VIEW = 10;
/** In pixels. Less is a click. */
const SHORTEST_DRAG = 5;

class Viewer {
  /** @param {Element} root @param {Timeline} timeline */
  constructor(root, timeline) {
    this.root = root;
    this.timeline = timeline;
    /** @type {Span} */
    this.view = { start: 0, end: timeline.duration };
    /** The time that was read last. */
    this.moment = 0;
    /** The time on the card. */
    this.chosen = 0;
    /** @type {(time: number, panel: Panel) => void} */
    this.onRead = () => {};
    /** What to offer for a moment that was chosen by a click, a tap or Enter. @type {(time: number, panel: Panel) => Node[]} */
    this.onChoose = () => [];
    this.placeTooltip = () => {};
    /** Where each finger on the glass is. @type {Map<number, number>} */
    this.fingers = new Map();
    this.wasTouched = false;
    this.wasPinched = false;
    /** Where a drag began, in the window. @type {number | null} */
    this.dragFrom = null;
    this.range = element("output", "");
    this.tooltip = element("div", "tooltip");
    this.tooltip.role = "status";
    /** Under the panel of a chosen moment, where it covers nothing. A finger reads here too. */
    this.card = element("div", "moment");
    Object.assign(this.card, { role: "group", ariaLabel: "The chosen moment", tabIndex: -1, hidden: true });
    /** The lines that were shown last, in the tooltip or on the card. */
    this.lines = element("div", "");
    this.reset = button("Reset", () => this.show(0, this.timeline.duration), "Reset the zoom");
    const toolbar = element(
      "div",
      "toolbar",
      button("+", () => this.zoom(0.5), "Zoom in"),
      button("−", () => this.zoom(2), "Zoom out"),
      button("←", () => this.pan(-0.5), "Earlier"),
      button("→", () => this.pan(0.5), "Later"),
      this.reset,
      this.range,
      element("span", "muted", "Point or use ← → to read · click to choose · drag to zoom · double-click to reset"),
    );
    /** @type {ReturnType<Viewer["buildPanel"]>[]} */
    this.panels = [];
    /** Each panel as it was painted last. @type {WeakMap<Panel, Plot>} */
    this.plots = new WeakMap();
    root.append(toolbar, this.tooltip);
    this.replace(timeline);
    closers.unshift(() => this.close());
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
    this.close();
    const old = this.panels;
    this.panels = timeline.panels.map((panel) => this.buildPanel(panel));
    this.tooltip.before(...this.panels.map(({ frame }) => frame));
    old.forEach(({ frame }) => frame.remove());
    this.paint();
  }

  /** @param {Panel} panel */
  buildPanel(panel) {
    const legend = element("div", "legend", element("strong", "", panel.title));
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
    canvas.ariaLabel = `${panel.title}. Arrow keys move through time, n and p go to the next and the previous decision, + and - zoom, Enter chooses a moment.`;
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
    const actions = remarksFor(this.timeline, panel).filter(({ isAction }) => isAction).map(({ at }) => at);
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowLeft: now - stride, ArrowRight: now + stride, Home: view.start, End: view.end, Enter: now, "+": now, "-": now,
      n: actions.find((at) => at > now) ?? now, p: actions.findLast((at) => at < now) ?? now,
    };
    const wanted = moves[event.key];
    if (wanted === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const time = Math.min(Math.max(wanted, 0), this.timeline.duration - 0.001);
    if (event.key === "+" || event.key === "-") this.zoom(event.key === "+" ? 0.5 : 2, time);
    if (time < view.start || time > view.end) this.show(time - this.length / 2, time + this.length / 2);
    if (event.key === "Enter") {
      this.choose(panel, time, stride / 2);
      this.card.focus();
    } else {
      const { top, bottom } = canvas.getBoundingClientRect();
      this.showTooltip(panel, time, stride / 2, bottom, top);
    }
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
      this.wasPinched = this.fingers.size > 1;
    });
    canvas.addEventListener("pointermove", (event) => {
      const { clientX, clientY, pointerId } = event;
      const before = this.fingers.get(pointerId);
      const other = [...this.fingers].find(([id]) => id !== pointerId)?.[1];
      if (before === undefined) return this.showTooltip(panel, ...this.pointedAt(canvas, panel, event), clientY + 20, clientY - 40);
      // A finger that scrolls the page hardly moves across it.
      if (other === undefined && Math.abs(clientX - before) < 4) return;
      this.fingers.set(pointerId, clientX);
      const gap = (/** @type {number} */ x) => Math.max(Math.abs(x - (other ?? 0)), 20);
      if (other !== undefined) this.zoom(gap(before) / gap(clientX), this.timeAt(other));
      else if (!this.wasPinched) this.choose(panel, ...this.pointedAt(canvas, panel, event));
    });
    canvas.addEventListener("pointercancel", ({ pointerId }) => this.fingers.delete(pointerId));
    canvas.addEventListener("pointerup", (event) => {
      const [from, to] = [this.dragFrom ?? event.clientX, event.clientX].sort((a, b) => a - b);
      this.dragFrom = null;
      this.fingers.delete(event.pointerId);
      if (to - from >= SHORTEST_DRAG) return this.show(this.timeAt(from), this.timeAt(to));
      if (this.wasPinched || event.button !== 0) return;
      this.choose(panel, ...this.pointedAt(canvas, panel, event));
      if (this.wasTouched) this.card.scrollIntoView({ block: "nearest" });
    });
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.hideReadings());
    canvas.addEventListener("dblclick", () => {
      if (this.wasTouched) return;
      this.close();
      this.reset.click();
    });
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
    this.panels.forEach(({ canvas, panel }, index) => {
      const plot = new Plot(canvas, timeline, panel, view);
      plot.paint(index === 0);
      this.plots.set(panel, plot);
    });
    const zone = timeline.start === null ? "" : " UTC";
    this.range.value = `${timeLabel(timeline, view.start)} to ${timeLabel(timeline, view.end)}${zone}`;
    // A button that is truly disabled would lose the focus.
    this.reset.ariaDisabled = String(this.length >= timeline.duration);
    this.hideReadings();
  }

  hideReadings() {
    this.tooltip.hidden = true;
    const isChosenInView = !this.card.hidden && this.chosen >= this.view.start && this.chosen <= this.view.end;
    if (isChosenInView) this.moveCursor(this.chosen);
    else this.panels.forEach(({ cursor }) => (cursor.hidden = true));
  }

  /** Closes the tooltip and the card, and says whether either was open. */
  close() {
    const wasOpen = !this.tooltip.hidden || !this.card.hidden;
    if (this.card.contains(document.activeElement)) this.card.parentElement?.querySelector("canvas")?.focus();
    this.card.hidden = true;
    this.hideReadings();
    return wasOpen;
  }

  /**
   * The moment at a pointer and the time that it covers. A pointer cannot hit an instant, so the nearest decision within
   * that time counts. On the replicas, nearest means on the screen, so that a spike can be picked by its top.
   * @param {HTMLCanvasElement} canvas @param {Panel} panel @param {PointerEvent} event @returns {[time: number, slack: number]}
   */
  pointedAt(canvas, panel, { clientX, clientY, pointerType }) {
    const pixel = this.length / this.bounds.width;
    const [pointed, slack] = [this.timeAt(clientX), (pointerType === "mouse" ? 3 : 8) * pixel];
    if (Math.abs((this.dragFrom ?? clientX) - clientX) >= SHORTEST_DRAG) return [pointed, slack];
    const plot = panel.remarks?.length ? this.plots.get(panel) : undefined;
    const y = clientY - canvas.getBoundingClientRect().top;
    const distance = (/** @type {Remark} */ { at, replicas }) => Math.hypot((at - pointed) / pixel, plot ? plot.y(replicas) - y : 0);
    const near = remarksFor(this.timeline, panel).filter(({ at, isAction }) => isAction && Math.abs(at - pointed) <= slack);
    return [near.sort((a, b) => distance(a) - distance(b)).at(0)?.at ?? pointed, slack];
  }

  /** Gives how far into the plots it is. @param {number} time */
  moveCursor(time) {
    const here = Math.min(Math.max((time - this.view.start) / this.length, 0), 1) * this.bounds.width;
    const anchor = this.dragFrom === null ? here : this.offsetOf(this.dragFrom);
    for (const { cursor, canvas } of this.panels) {
      cursor.hidden = false;
      Object.assign(cursor.style, {
        left: `${LEFT_MARGIN + Math.min(here, anchor)}px`,
        top: `${canvas.offsetTop}px`,
        width: `${Math.abs(here - anchor)}px`,
        height: canvas.style.height,
      });
    }
    return here;
  }

  /** @param {Panel} panel @param {number} time @param {number} slack */
  read(panel, time, slack) {
    this.moment = time;
    this.lines = element("div", "lines", ...readings(this.timeline, panel, time, slack));
    this.onRead(time, panel);
    return this.lines;
  }

  /** @param {Panel} panel @param {number} time @param {number} slack */
  choose(panel, time, slack) {
    const close = button("✕", () => this.close(), "Close");
    close.className = "close";
    this.card.replaceChildren(close, this.read(panel, time, slack), ...this.onChoose(time, panel));
    this.panels.find((it) => it.panel === panel)?.frame.append(this.card);
    [this.card.hidden, this.chosen] = [false, time];
    this.hideReadings();
  }

  /**
   * It goes below `below` if it fits there, else above `above`, and never off the screen.
   * @param {Panel} panel @param {number} time @param {number} slack @param {number} below @param {number} above
   */
  showTooltip(panel, time, slack, below, above) {
    const here = this.moveCursor(time);
    this.tooltip.replaceChildren(this.read(panel, time, slack));
    this.tooltip.hidden = false;
    this.placeTooltip = () => {
      const { offsetWidth: width, offsetHeight: height } = this.tooltip;
      const { clientWidth: across, clientHeight: down } = document.documentElement;
      const x = this.bounds.left + here;
      const left = x + 16 + width < across ? x + 16 : x - 16 - width;
      const top = below + height < down ? below : above - height;
      this.tooltip.style.left = `${Math.max(8, Math.min(left, across - width - 8))}px`;
      this.tooltip.style.top = `${Math.max(8, Math.min(top, down - height - 8))}px`;
    };
    this.placeTooltip();
  }
}
