// The one control that moves every page to a past moment. Its track shades the times that were not observed.

import { catalog } from "../api/catalog.js";
import { askForLimits } from "../api/history.js";
import { DAY, HOUR, now, readTime, timestamp } from "../clock.js";
import { byId, h, mount, redraw } from "../dom.js";
import { change, correct, setting } from "../route.js";
import { day, moment } from "../words.js";
import { gapWords } from "./coverage.js";

/** @typedef {{end: number, span: number, draft?: number, limits?: Limits, fault?: string}} Scale */

const YEAR = 365 * DAY;
const SPANS = {
  "1 hour": HOUR,
  "1 day": DAY,
  "7 days": 7 * DAY,
  "30 days": 30 * DAY,
  "1 year": YEAR,
  "10 years": 10 * YEAR,
};
const TICKS = [HOUR / 4, 6 * HOUR, 2 * DAY, 7 * DAY, 91 * DAY];
const STEPS = 360;
const MOVES_ON_EVERY = 60_000;
let chosenSpan = SPANS["30 days"];

/**
 * Makes `at` in the URL an exact past time, or removes it, so that the bar and the page cannot disagree.
 * @returns {string | undefined} What was wrong with it.
 */
export function settleMoment() {
  const written = setting("at");
  if (!written) return undefined;
  const at = readTime(written);
  const isPast = at !== undefined && Date.parse(at) <= now();
  correct({ at: isPast && written !== "now" ? at : null });
  if (!at) return `“${written}” is not a time, so this is the present. Write it as 2026-12-01T03:10:00Z or -7d.`;
  return isPast ? undefined : `${moment(at)} UTC is still to come, so this is the present.`;
}

/** @param {Page} page @param {AbortSignal} signal @returns {Promise<Limits | undefined>} */
export function showTimeControl(page, signal) {
  const at = setting("at");
  /** @type {Scale} */
  let scale;
  const measure = async () => {
    const [end, age] = [now(), at ? now() - Date.parse(at) : 0];
    const span = Object.values(SPANS).find((length) => length >= Math.max(chosenSpan, age)) ?? SPANS["10 years"];
    /** @type {Scale} */
    const measured = { end, span, limits: scale?.limits };
    scale = measured;
    mount("time", () => control(page, scale, at, measure));
    try {
      const scope = { kinds: page.kinds, source: page.source ?? setting("source") };
      measured.limits = await askForLimits({ ...scope, since: timestamp(end - Math.max(span, age)) }, signal);
    } catch (error) {
      measured.fault = `Gaps cannot be shown: ${/** @type {Error} */ (error).message}`;
    }
    if (!signal.aborted) redraw("time");
    return measured.limits;
  };
  byId("time").classList.toggle("past", Boolean(at));
  // The scale ends at the present, so it moves on, but never under somebody's hand.
  const isLeftAlone = () => !document.hidden && !byId("time").matches(":hover, :focus-within");
  const timer = setInterval(() => !at && isLeftAlone() && measure(), MOVES_ON_EVERY);
  signal.addEventListener("abort", () => clearInterval(timer));
  return measure();
}

/** A window that a page has set itself must end at the new moment, and start before it. @param {string | null | undefined} at */
function goTo(at) {
  const startIfEarlier = (/** @type {string} */ name) => {
    const start = readTime(setting(name) ?? "");
    return at && start && Date.parse(start) >= Date.parse(at) ? null : setting(name);
  };
  change({ at, until: null, to: null, since: startIfEarlier("since"), from: startIfEarlier("from") });
}

/** @param {Page} page @param {Scale} scale @param {string | undefined} at @param {() => void} measure */
function control(page, scale, at, measure) {
  const shown = scale.draft ?? (at ? Date.parse(at) : scale.end);
  const rescale = (/** @type {Json} */ { target }) => {
    chosenSpan = Number(target.value);
    measure();
  };
  const spans = Object.entries(SPANS).map(([label, length]) => h("option", { value: length }, label));
  // A date is typed a part at a time, and each part fires `change`, so it counts only once it is submitted.
  const submit = (/** @type {Json} */ event) => {
    event.preventDefault();
    scale.draft = Date.parse(`${event.target.elements.exact.value}Z`);
    redraw("time");
    goTo(timestamp(scale.draft));
  };
  const exact = h("input", {
    id: "time-exact",
    name: "exact",
    type: "datetime-local",
    step: 1,
    max: "9999-12-31T00:00",
    required: true,
    value: moment(shown).replace(" ", "T"),
    "aria-label": "Moment, in UTC",
  });
  return [
    h("select", { id: "time-span", "aria-label": "Span of the slider", change: rescale, value: scale.span }, spans),
    h("div", { class: "slider" }, track(page, scale), ticks(scale), slider(scale, shown)),
    h("form", { submit }, exact, h("span", { class: "muted" }, "UTC"), h("button", {}, "Go")),
    h("button", { type: "button", class: at && "primary", disabled: !at, click: () => goTo(null) }, "Back to now"),
  ];
}

/** From 0 at the scale's start to 1 at its end. @param {Scale} scale @param {number} time */
function share({ end, span }, time) {
  return Math.min(1, Math.max(0, 1 - (end - time) / span));
}

/** @param {Scale} scale @param {number} shown */
function slider(scale, shown) {
  const { end, span, limits, fault } = scale;
  const timeAt = (/** @type {number} */ step) => Math.floor((end - span * (1 - step / STEPS)) / 1000) * 1000;
  const pruned = limits?.historyCutoff ? [`History is pruned up to ${moment(limits.historyCutoff)} UTC.`] : [];
  return h("input", {
    id: "time-slider",
    type: "range",
    max: STEPS,
    value: Math.round(share(scale, shown) * STEPS),
    title: fault ?? [...pruned, ...gapWords(limits?.gaps ?? [])].slice(0, 8).join("\n"),
    "aria-label": "Move through time",
    "aria-valuetext": shown === end ? "now" : `${moment(shown)} UTC`,
    input(/** @type {Json} */ { target }) {
      scale.draft = timeAt(target.valueAsNumber);
      redraw("time");
    },
    change: (/** @type {Json} */ { target }) =>
      goTo(target.valueAsNumber < STEPS ? timestamp(timeAt(target.valueAsNumber)) : null),
  });
}

/** @param {Page} page @param {Scale} scale */
function track(page, scale) {
  const shade = (/** @type {Pick<Gap, "since" | "until">} */ { since, until }, /** @type {number} */ opacity) => {
    const [from, to] = [since ? share(scale, Date.parse(since)) : 0, until ? share(scale, Date.parse(until)) : 1];
    return (
      to > 0 && h("i", { class: "gap", style: { opacity, left: `${from * 100}%`, width: `${(to - from) * 100}%` } })
    );
  };
  // Gaps lie on top of each other, so the more kinds a time lacks, the darker it is.
  const faint = 1 - 0.05 ** (1 / (page.kinds ?? catalog.kinds).length);
  const { gaps = [], historyCutoff } = scale.limits ?? {};
  return h(
    "div",
    { class: "track" },
    gaps.map((gap) => shade(gap, faint)),
    historyCutoff && shade({ since: null, until: historyCutoff }, 1),
  );
}

/** Labels at round times. @param {Scale} scale */
function ticks({ end, span }) {
  const step = TICKS.find((length) => span / length < 5) ?? 2 * YEAR;
  const labels = [];
  for (let time = Math.floor(end / step) * step; time > end - 0.96 * span; time -= step) {
    const words = step > YEAR ? moment(time).slice(0, 7) : time % DAY ? moment(time).slice(11, 16) : day(time);
    if (end - time > 0.03 * span)
      labels.push(h("span", { style: { right: `${(100 * (end - time)) / span}%` } }, words));
  }
  return h("div", { class: "ticks", "aria-hidden": "true" }, labels);
}
