// The time that a report covers: choosing it, and saying it.

import { DAY, justAfter, now, timestamp } from "../clock.js";
import { h } from "../dom.js";
import { choice, choiceSetting, textSetting } from "../parts/controls.js";
import { change, setting } from "../route.js";
import { moment, zoneName } from "../words.js";

const DATE = /^\d{4}-\d\d-\d\d$/;
const LENGTHS = { 1: "1 day", 7: "7 days", 30: "30 days", 90: "90 days", 365: "1 year" };
const STEPS = { "1d": "Days", "1w": "Weeks", "1mo": "Months", "3mo": "Quarters", "1y": "Years" };
/** @type {Record<string, number>} */
const MONTHS = { "1mo": 1, "3mo": 3, "1y": 12 };

/** The date in the report's time zone, at midnight in UTC. @param {ReportInfo} info @param {number} time */
function dateAt(info, time) {
  return new Date(moment(time, setting("tz") ?? info.tz).slice(0, 10));
}

/** @param {Date} date */
function written(date) {
  return date.toJSON()?.slice(0, 10);
}

/** The first day of the period that a date is in. @param {Date} date @param {string} step */
function periodStart(date, step) {
  if (step === "1w") return new Date(date.getTime() - ((date.getUTCDay() + 6) % 7) * DAY);
  const months = MONTHS[step];
  if (!months) return date;
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - (date.getUTCMonth() % months)));
}

/**
 * The first and last day of each window that the calendar names.
 * @param {ReportInfo} info @returns {Record<string, {since: string, until: string | null}>}
 */
function calendarWindows(info) {
  const today = dateAt(info, now());
  const last = (/** @type {string} */ step) => {
    const end = new Date(periodStart(today, step).getTime() - DAY);
    return { since: written(periodStart(end, step)), until: written(end) };
  };
  const thisMonth = { since: written(periodStart(today, "1mo")), until: null };
  return { "This month": thisMonth, "Last month": last("1mo"), "Last quarter": last("3mo"), "Last year": last("1y") };
}

/** The API's parameters for what the URL asks. @param {ReportInfo} info @returns {Settings} */
export function chosenWindow(info) {
  const [at, tz, step] = ["at", "tz", "step"].map(setting);
  // `until` leaves out its own moment, and the state at a moment includes a change at that moment.
  if (!info.hasWindow) return { until: setting("until") ?? (at && justAfter(at)), tz };
  const until = setting("until") ?? at;
  return { since: setting("since") ?? startOfDays(info, until), until, tz, step };
}

/** The start of a window of so many `days`, if the URL has those. @param {ReportInfo} info @param {string | undefined} until */
function startOfDays(info, until) {
  const days = Number(setting("days"));
  if (!(days > 0)) return undefined;
  const start = (Date.parse(until ?? "") || now()) - days * DAY;
  const step = setting("step") ?? info.step;
  // Periods count from `since`, and should be whole days, weeks or months.
  if (step) return written(periodStart(dateAt(info, start), step));
  return until ? timestamp(start) : `-${days}d`;
}

/** The cut-off, or the first whole period after it if the window has one. @param {ReportInfo} info @param {string} cutoff */
export function startAfterCutoff(info, cutoff) {
  const step = setting("step") ?? info.step;
  if (!step) return cutoff;
  const next = periodStart(dateAt(info, Date.parse(cutoff)), step);
  if (MONTHS[step]) next.setUTCMonth(next.getUTCMonth() + MONTHS[step]);
  else next.setUTCDate(next.getUTCDate() + (step === "1w" ? 7 : 1));
  const end = Date.parse(setting("until") ?? setting("at") ?? "") || dateAt(info, now()).getTime();
  return next.getTime() <= end ? written(next) : cutoff;
}

/** @param {"since" | "until"} name @param {string} label */
function dateSetting(name, label) {
  const value = setting(name) ?? "";
  if (value && !DATE.test(value)) return textSetting(name, label);
  const apply = (/** @type {Json} */ { target }) => {
    // A date is typed a part at a time, and its year passes through 0002, 0020 and 0202.
    if (target.validity.valid) change({ [name]: target.value, days: null, ...(name === "until" && { at: null }) });
  };
  const input = h("input", {
    id: `setting-${name}`,
    type: "date",
    min: "1970-01-01",
    max: "9999-12-30",
    value,
    change: apply,
  });
  return h("label", { class: "field" }, label, input);
}

/** @param {ReportInfo} info */
function windowChoice(info) {
  const { request } = info;
  const named = calendarWindows(info);
  const [since, until] = [setting("since"), setting("until") ?? null];
  const known = Object.keys(named).find((name) => named[name]?.since === since && named[name]?.until === until);
  const value = known ?? (since || until ? "Chosen dates" : (setting("days") ?? (request ? "" : "30")));
  const choose = (/** @type {string} */ chosen) => {
    if (chosen in named) change({ ...named[chosen], days: null, at: null });
    else change({ days: chosen, since: null, until: null });
  };
  const choices = [
    ...(request ? [["", "As saved"]] : []),
    ...Object.entries(LENGTHS),
    ...Object.keys(named).map((name) => [name, name]),
  ];
  return choice("Window", choices, { id: "setting-days", value, choose });
}

/** @param {ReportInfo} info */
export function windowControls(info) {
  const zone = textSetting("tz", "Time zone", info.tz ?? "UTC", Intl.supportedValuesOf("timeZone"));
  if (!info.hasWindow) return [dateSetting("until", "At the end of"), zone];
  return [
    windowChoice(info),
    dateSetting("since", "First day"),
    dateSetting("until", "Last day"),
    zone,
    choiceSetting("step", "Periods", [["", info.step ? `As saved (${info.step})` : "None"], ...Object.entries(STEPS)]),
  ];
}

/** @param {ReportScope} scope */
export function windowWords({ since, until, tz }) {
  const [zone, end] = [zoneName(tz), moment(until, tz)];
  if (!since) return ["The state at ", h("strong", {}, end), ` ${zone}.`];
  const start = moment(since, tz);
  if (![start, end].every((time) => time.endsWith(" 00:00:00"))) {
    return ["Covers ", h("strong", {}, start), " to ", h("strong", {}, end), ` ${zone}.`];
  }
  const lastDay = moment(Date.parse(until) - 1, tz).slice(0, 10);
  return [
    "Covers ",
    h("strong", {}, start.slice(0, 10)),
    " to ",
    h("strong", {}, lastDay),
    `, both included, in ${zone}.`,
  ];
}
