// The present, and the ways in which people write other times.

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
/** @type {Record<string, number>} */
const LENGTHS = { s: 1000, m: 60_000, h: HOUR, d: DAY, w: 7 * DAY };
const AGE_PART = /(\d+) *(mo|[smhdwy])/g;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]?)(\d\d:\d\d))?)?$/i;
/** An HTTP date has whole seconds, so a smaller difference means nothing. */
const LEAST_SKEW = 5000;

let skew = 0;

/** By the gateway's clock, in milliseconds. */
export function now() {
  return Date.now() + skew;
}

/** @param {string | null} date A reply's `Date` header. */
export function noteGatewayTime(date) {
  const difference = Date.parse(date ?? "") - Date.now();
  skew = Math.abs(difference) > LEAST_SKEW ? difference : 0;
}

/** In RFC 3339, or undefined outside the years that it can write. @param {number} time */
export function timestamp(time) {
  const text = new Date(time).toJSON();
  return /^\d{4}-/.test(text) ? text.replace(".000Z", "Z") : undefined;
}

/**
 * Reads the times that the API takes, and those that the console shows. Without an offset, a time is in UTC.
 * @param {string} written @returns {string | undefined} In RFC 3339 and UTC.
 */
export function readTime(written) {
  const text = written.trim();
  if (text === "now") return timestamp(now());
  if (/^\d{10,}$/.test(text)) return timestamp(Number(text));
  if (/^-./.test(text) && text.replace(AGE_PART, "").trim() === "-") return ago(text);
  const [, date, time = "00:00", sign, offset] = DATE_AND_TIME.exec(text) ?? [];
  // `Date.parse` would take 31 February for a day in March.
  if (!date || timestamp(Date.parse(date))?.slice(0, 10) !== date) return undefined;
  // A URL that was typed by hand has a space for the `+` of an offset.
  const parsed = timestamp(Date.parse(`${date}T${time}${offset ? (sign || "+") + offset : "Z"}`));
  // A change's time has microseconds, which a `Date` would drop.
  return parsed && !offset && time.includes(".") ? `${date}T${time}Z` : parsed;
}

/** @param {string} age As `-1d12h`. */
function ago(age) {
  const time = new Date(Math.floor(now() / 1000) * 1000);
  for (const [, count, unit = ""] of age.matchAll(AGE_PART)) {
    const length = LENGTHS[unit];
    if (length) time.setTime(time.getTime() - Number(count) * length);
    else goBackMonths(time, Number(count) * (unit === "y" ? 12 : 1));
  }
  return timestamp(time.getTime());
}

/** A month before 31 March is the last of February. @param {Date} time @param {number} months */
function goBackMonths(time, months) {
  const day = time.getUTCDate();
  time.setUTCMonth(time.getUTCMonth() - months + 1, 0);
  time.setUTCDate(Math.min(day, time.getUTCDate()));
}

/** The next microsecond, for a bound that leaves out its own moment. @param {string} time In RFC 3339 and UTC. */
export function justAfter(time) {
  return byMicroseconds(time, 1);
}

/** @param {string} time In RFC 3339 and UTC. */
export function justBefore(time) {
  return byMicroseconds(time, -1);
}

/** @param {string} time @param {number} count */
function byMicroseconds(time, count) {
  const [whole, fraction = ""] = time.slice(0, -1).split(".");
  const micros = Date.parse(`${whole}Z`) * 1000 + Number(fraction.padEnd(6, "0").slice(0, 6)) + count;
  const seconds = Math.floor(micros / 1e6);
  return `${new Date(seconds * 1000).toISOString().slice(0, 19)}.${String(micros - seconds * 1e6).padStart(6, "0")}Z`;
}
