// Paints one panel on its canvas.

const PLOT_TOP = 8;
const STRIP_HEIGHT = 32;
const AXIS_HEIGHT = 22;
const LEFT_MARGIN = 46;
const RIGHT_MARGIN = 8;

class Plot {
  /** @param {HTMLCanvasElement} canvas @param {Timeline} timeline @param {Panel} panel @param {Span} view */
  constructor(canvas, timeline, panel, view) {
    this.timeline = timeline;
    this.panel = panel;
    this.view = view;
    this.series = panel.series.filter((series) => !series.hidden);
    const ceiling = ceilingOf(this.series, view);
    this.top = (ceiling > 1e-12 ? Math.min(ceiling, 1e300) : 1) * 1.06;
    this.width = canvas.clientWidth - LEFT_MARGIN - RIGHT_MARGIN;
    const isAlone = timeline.panels.filter(({ series }) => series.length).length === 1;
    this.height = panel.series.length ? (this.width < 500 || innerHeight < 500 ? 130 : 170) * (isAlone && innerHeight > 500 ? 1.8 : 1) : 0;
    this.bottom = PLOT_TOP + this.height + panel.strips.length * STRIP_HEIGHT;
    this.theme = getComputedStyle(canvas);

    canvas.style.height = `${this.bottom + AXIS_HEIGHT}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = (this.bottom + AXIS_HEIGHT) * devicePixelRatio;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
  }

  /** @param {number} time */
  x(time) {
    const share = (time - this.view.start) / (this.view.end - this.view.start);
    return LEFT_MARGIN + Math.min(Math.max(share, 0), 1) * this.width;
  }

  /** A value that is too high is put just outside the clipped plot. @param {number} value */
  y(value) {
    return PLOT_TOP + this.height * (1 - Math.min(Math.max(value / this.top, 0), 1.1));
  }

  /** @param {string} ink @param {number} opacity */
  dip(ink, opacity = 1) {
    this.pen.fillStyle = this.pen.strokeStyle = this.theme.getPropertyValue(`--${ink}`);
    this.pen.globalAlpha = opacity;
  }

  /** @param {string} label @param {number} x @param {number} y @param {CanvasTextAlign} align @param {string} ink */
  write(label, x, y, align, ink = "muted") {
    this.dip(ink);
    this.pen.textAlign = align;
    this.pen.fillText(label, x, y);
  }

  /** @param {boolean} namesMarks */
  paint(namesMarks) {
    this.paintAxes();
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(LEFT_MARGIN, PLOT_TOP, this.width, this.height + 4);
    this.pen.clip();
    this.paintBand();
    if (this.panel.shade) {
      this.paintSpans(this.panel.shade, PLOT_TOP, this.height, 0.2);
      this.paintSpans(this.panel.shade, PLOT_TOP, 4, 1);
    }
    this.series.forEach((series) => this.paintSeries(series));
    this.pen.restore();
    this.panel.strips.forEach((strip, row) => {
      const top = PLOT_TOP + this.height + row * STRIP_HEIGHT;
      this.write(strip.label, LEFT_MARGIN + 3, top + 10, "left", "text");
      this.dip("grid", 0.6);
      this.pen.fillRect(LEFT_MARGIN, top + 18, this.width, STRIP_HEIGHT - 18);
      this.paintSpans(strip, top + 18, STRIP_HEIGHT - 18, 1);
    });
    this.paintMarks(namesMarks);
  }

  paintAxes() {
    for (const { at, label } of timeTicks(this.timeline, this.view, Math.max(4, this.width / 85))) {
      const x = Math.round(this.x(at));
      this.dip("grid");
      this.pen.fillRect(x, PLOT_TOP, 1, this.bottom - PLOT_TOP + 4);
      const overhangs = x + this.pen.measureText(label).width / 2 > LEFT_MARGIN + this.width + RIGHT_MARGIN;
      this.write(label, x, this.bottom + 13, overhangs ? "right" : "center");
    }
    for (const { value, label } of this.height ? valueTicks(this.panel, this.top) : []) {
      this.dip(value ? "grid" : "grey");
      this.pen.fillRect(LEFT_MARGIN, Math.round(this.y(value)), this.width, 1);
      this.write(label, LEFT_MARGIN - 6, this.y(value), "right");
    }
  }

  paintBand() {
    if (!this.panel.band) return;
    const [, low, high] = this.panel.band;
    const boxes = piecesIn(low, this.view).flatMap((floor) =>
      piecesIn(high, floor).map((roof) => {
        const [start, end] = [Math.max(floor.start, roof.start), Math.min(floor.end, roof.end)];
        return { start, end, low: floor.low, high: roof.high };
      }),
    );
    this.paintBoxes(boxes, "green", 0.16);
  }

  /** One path, so that neighbours leave no seam. @param {Omit<Piece, "mean">[]} boxes @param {string} ink @param {number} opacity */
  paintBoxes(boxes, ink, opacity) {
    this.dip(ink, opacity);
    this.pen.beginPath();
    for (const { start, end, low, high } of boxes) {
      this.pen.rect(this.x(start), this.y(high), this.x(end) - this.x(start), this.y(low) - this.y(high));
    }
    this.pen.fill();
  }

  /** Wherever a series is above zero, however briefly. @param {Series} series @param {number} top @param {number} height @param {number} opacity */
  paintSpans({ steps, ink }, top, height, opacity) {
    this.dip(ink, opacity);
    this.pen.beginPath();
    for (const { start, end, high } of piecesIn(steps, this.view)) {
      if (high > 0) this.pen.rect(this.x(start), top, Math.max(2, this.x(end) - this.x(start)), height);
    }
    this.pen.fill();
  }

  /** @param {Series} series */
  paintSeries({ steps, ink, stroke, nudge }) {
    const exact = piecesIn(steps, this.view);
    const isDense = exact.length > this.width / 1.5;
    const pieces = isDense ? coarsened(exact, (2 * (this.view.end - this.view.start)) / this.width) : exact;
    if (stroke === "area") this.paintBoxes(pieces.map((piece) => ({ ...piece, low: 0, high: piece.mean })), ink, 0.2);
    this.paintBoxes(pieces.filter(({ low, high }) => high > low), ink, 0.28);
    this.dip(ink);
    this.pen.lineWidth = Math.max(1, { area: 1, dashed: 1, thin: 1.5, bold: 2 }[stroke] - (isDense ? 0.6 : 0));
    this.pen.setLineDash(stroke === "dashed" ? [5, 5] : []);
    this.pen.beginPath();
    pieces.forEach(({ start, end, mean }, index) => {
      const y = this.y(mean) + nudge;
      if (pieces[index - 1]?.end === start) this.pen.lineTo(this.x(start), y);
      else this.pen.moveTo(this.x(start), y);
      this.pen.lineTo(this.x(end), y);
    });
    this.pen.stroke();
  }

  /** @param {boolean} named */
  paintMarks(named) {
    let freeFrom = 0;
    for (const [at, label] of this.timeline.marks.filter(([at]) => at >= this.view.start && at <= this.view.end)) {
      const x = Math.round(this.x(at));
      this.dip("pink");
      this.pen.fillRect(x, x < freeFrom ? 12 : 0, 1, this.bottom - (x < freeFrom ? 12 : 0));
      const right = x + this.pen.measureText(label).width + 8;
      if (named && x >= freeFrom && right <= LEFT_MARGIN + this.width + RIGHT_MARGIN) {
        this.write(label, x + 4, 6, "left", "text");
        freeFrom = right;
      }
    }
  }
}
