// The one control that moves every page to a past moment. Its track shades the times that were not observed.

import { catalog, kindNamed } from "../api/catalog.js";
import { ask } from "../api/client.js";
import { operation } from "../api/operation.js";
import { byId, h, redraw } from "../dom.js";
import { change, setting } from "../route.js";
import { moment } from "../words.js";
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
let chosenSpan = SPANS["30 days"];

/** Timelines that match nothing are cheap, and still name their gaps. @param {Page} page @param {number} since @param {AbortSignal} signal */
async function gapsSince(page, since, signal) {
  const kinds = page.kinds?.flatMap((name) => kindNamed(name) ?? []) ?? catalog.kinds;
  const fields = kinds.map(
    (kind) => `${kind.fetchField}Timeline(source: $source, since: $since, step: "400d", where: {_or: []}) { count }`,
  );
  const gaps = operation(
    "Gaps",
    { source: ["String", page.source ?? setting("source")], since: ["DateTime!", new Date(since).toISOString()] },
    fields.join("\n"),
  );
  return (await ask(gaps, signal)).gaps;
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
    h("div", { class: "slider" }, track, slider),
    h("form", { submit }, exact, h("span", { class: "muted" }, "UTC"), h("button", {}, "Go")),
    h(
      "button",
      { type: "button", class: at && "primary", disabled: !at, click: () => change({ at: null }) },
      "Back to now",
    ),
  );
  // Gaps lie on top of each other, so the more kinds a time lacks, the darker it is.
  const opacity = String(1 - 0.05 ** (1 / (page.kinds ?? catalog.kinds).length));
  const shade = (/** @type {Gap} */ gap) => {
    const [from, to] = [gap.since ? share(Date.parse(gap.since)) : 0, gap.until ? share(Date.parse(gap.until)) : 1];
    const mark = h("i", { class: "gap" });
    Object.assign(mark.style, { opacity, left: `${from * 100}%`, width: `${(to - from) * 100}%` });
    return mark;
  };
  gapsSince(page, now - span, signal).then(
    (gaps) => {
      track.append(...gaps.map(shade));
      slider.title = gapWords(gaps).slice(0, 8).join("\n");
    },
    (error) => {
      slider.title = `Gaps cannot be shown: ${error.message}`;
    },
  );
}
