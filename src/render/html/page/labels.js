// Numbers and times for people.

const DAY = 86400;
const plainNumber = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compactNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
function numberLabel(value) {
  return (Math.abs(value) >= 1000 ? wholeNumber : plainNumber).format(value);
}

/** `1h30m`, as scenarios write it. @param {number} seconds */
function durationLabel(seconds) {
  let rest = Math.round(seconds);
  let label = "";
  for (const [unit, size] of Object.entries({ d: DAY, h: 3600, m: 60, s: 1 })) {
    if (rest >= size) label += Math.floor(rest / size) + unit;
    rest %= size;
  }
  return label || "0s";
}

/** The parts of a date in UTC. @param {number} start @param {number} time */
function dateParts(start, time) {
  const [weekday, day, month, year, clock] = new Date(start + time * 1000).toUTCString().split(/,? /);
  return { weekday, day: `${month} ${Number(day)}`, year, clock };
}

/** @param {Timeline} timeline @param {number} time */
function timeLabel({ start }, time) {
  if (start === null) return durationLabel(time);
  const { weekday, day, clock } = dateParts(start, time);
  return `${weekday} ${day}, ${clock}`;
}

/** At most `most` round times. @param {Timeline} timeline @param {Span} view @param {number} most */
function timeTicks({ start, timeSteps }, view, most) {
  const length = view.end - view.start;
  const step = timeSteps.find((step) => step * most >= length) ?? length / most;
  const origin = (start ?? 0) / 1000;
  const ticks = [];
  for (let at = Math.ceil((origin + view.start) / step) * step - origin; at <= view.end; at += step) {
    if (start === null) {
      ticks.push({ at, label: durationLabel(at) });
    } else {
      const { day, year, clock } = dateParts(start, at);
      const date = step > 60 * DAY ? `${day} ${year}` : day;
      ticks.push({ at, label: clock === "00:00:00" ? date : clock.slice(0, step < 60 ? 8 : 5) });
    }
  }
  return ticks;
}

/** Round values from zero to `top`. @param {Panel} panel @param {number} top */
function valueTicks({ whole, suffix }, top) {
  const power = 10 ** Math.floor(Math.log10(top / 5));
  const round = [1, 2, 5].map((digit) => digit * power).find((step) => step >= top / 5) ?? 10 * power;
  const step = whole ? Math.max(1, round) : round;
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => {
    const value = index * step;
    return { value, label: (top >= 10000 ? compactNumber : plainNumber).format(value) + suffix };
  });
}
