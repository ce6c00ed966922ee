// The one control that moves every page to a past moment. Its track shades the times that were not observed.

import { catalog } from "../api/catalog.js";
import { askForGaps } from "../api/history.js";
import { byId, h, redraw } from "../dom.js";
import { change, setting } from "../route.js";
import { day, moment } from "../words.js";
import { gapWords } from "./coverage.js";

const HOUR = 3_600_000;
const SPANS = {
  "1 hour": HOUR,
  "1 day": 24 * HOUR,
  "7 days": 168 * HOUR,
  "30 days": 720 * HOUR,
  "1 year": 8760 * HOUR,
};
const STEPS = 360;
const REDRAW = 60_000;
let timer = 0;
let chosenSpan = SPANS["30 days"];

/** Labels at round times. @param {number} now @param {number} span */
function ticks(now, span) {
  const step = [HOUR / 4, 6 * HOUR, 48 * HOUR, 168 * HOUR].find((length) => span / length < 5) ?? 2184 * HOUR;
  const labels = [];
  for (let time = Math.floor(now / step) * step; time > now - 0.96 * span; time -= step) {
    const label = h("span", {}, time % (24 * HOUR) ? moment(time).slice(11, 16) : day(time));
    label.style.right = `${(100 * (now - time)) / span}%`;
    if (now - time > 0.03 * span) labels.push(label);
  }
  return h("div", { class: "ticks", "aria-hidden": "true" }, labels);
}

/** @param {Page} page @param {AbortSignal} signal */
export function drawTimeControl(page, signal) {
  const [now, at] = [Date.now(), setting("at")];
  const chosen = Date.parse(at ?? "") || now;
  const span = Object.values(SPANS).find((length) => length >= Math.max(chosenSpan, now - chosen)) ?? SPANS["1 year"];
  const share = (/** @type {number} */ time) => Math.min(1, Math.max(0, 1 - (now - time) / span));
  const slid = () => now - span * (1 - slider.valueAsNumber / STEPS);
  const local = (/** @type {number} */ time) => moment(time).replace(" ", "T");
  const go = (/** @type {number} */ time) => change({ at: time < now ? `${local(time)}Z` : null, page: null });
  /** @type {HTMLInputElement} */
  const slider = h("input", {
    id: "time-slider",
    type: "range",
    max: STEPS,
    value: Math.round(share(chosen) * STEPS),
    "aria-label": "Move through time",
    "aria-valuetext": at ? `${moment(at)} UTC` : "now",
    input: () => {
      exact.value = local(slid());
      slider.ariaValueText = `${moment(slid())} UTC`;
    },
    change: () => go(slid()),
  });
  // A date is typed a part at a time, and each part fires `change`, so it counts only once it is submitted.
  const exact = h("input", {
    id: "time-exact",
    type: "datetime-local",
    step: 1,
    required: true,
    value: local(chosen),
    "aria-label": "Moment, in UTC",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const time = Date.parse(`${exact.value}Z`);
    change({ at: time < Date.now() ? `${local(time)}Z` : null, page: null });
  };
  const rescale = () => {
    chosenSpan = Number(spans.value);
    drawTimeControl(page, signal);
  };
  const options = Object.entries(SPANS).map(([label, length]) =>
    h("option", { value: length, selected: length === span }, label),
  );
  const spans = h("select", { id: "time-span", "aria-label": "Span of the slider", change: rescale }, options);
  const track = h("div", { class: "track" });
  byId("time").classList.toggle("past", Boolean(at));
  redraw(
    byId("time"),
    spans,
    h("div", { class: "slider" }, track, ticks(now, span), slider),
    h("form", { submit }, exact, h("span", { class: "muted" }, "UTC"), h("button", {}, "Go")),
    h(
      "button",
      { type: "button", class: at && "primary", disabled: !at, click: () => change({ at: null }) },
      "Back to now",
    ),
  );
  if (!at) {
    // The scale ends at the present, so it moves on, but never under somebody's hand.
    const later = () => {
      if (signal.aborted) return;
      if (document.hidden || byId("time").matches(":hover, :focus-within")) timer = setTimeout(later, REDRAW);
      else drawTimeControl(page, signal);
    };
    clearTimeout(timer);
    timer = setTimeout(later, REDRAW);
  }
  // Gaps lie on top of each other, so the more kinds a time lacks, the darker it is.
  const faint = String(1 - 0.05 ** (1 / (page.kinds ?? catalog.kinds).length));
  const shade = (/** @type {Pick<Gap, "since" | "until">} */ gap, /** @type {string} */ opacity) => {
    const [from, to] = [gap.since ? share(Date.parse(gap.since)) : 0, gap.until ? share(Date.parse(gap.until)) : 1];
    const mark = h("i", { class: "gap" });
    Object.assign(mark.style, { opacity, left: `${from * 100}%`, width: `${(to - from) * 100}%` });
    return mark;
  };
  askForGaps({ kinds: page.kinds, source: page.source ?? setting("source"), since: now - span }, signal).then(
    ({ gaps, historyCutoff }) => {
      track.append(...gaps.map((gap) => shade(gap, faint)));
      const pruned = historyCutoff && Date.parse(historyCutoff) > now - span ? [historyCutoff] : [];
      track.append(...pruned.map((until) => shade({ since: null, until }, "1")));
      const words = pruned.map((until) => `History is pruned up to ${moment(until)} UTC.`);
      slider.title = [...words, ...gapWords(gaps)].slice(0, 8).join("\n");
    },
    (error) => {
      slider.title = `Gaps cannot be shown: ${error.message}`;
    },
  );
}
