// Numbers, times and names as people read them. Times are in UTC, or in a report's own time zone, so that a shared
// view reads the same everywhere.

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en-US", { maximumFractionDigits: 2 });
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** It rounds down, so that only the whole is 100%. @param {number} share */
export function percent(share) {
  return `${number(Math.floor(share * 1000 + 1e-9) / 10)}%`;
}

/** An error's message from the API as a sentence. @param {string} message */
export function sentence(message) {
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${number(Number((count / 1024 ** power).toFixed(1)))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** In its two largest units. @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const amounts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(Math.floor);
  const first = amounts.findIndex(Boolean);
  const parts = amounts.map((amount, unit) => (amount && unit <= first + 1 ? `${amount}${"dhms"[unit]}` : ""));
  return parts.filter(Boolean).join(" ") || "0s";
}

/** @type {Map<string, Intl.DateTimeFormat | null>} */
const zoneFormats = new Map();

/** Null if the browser does not know the zone. @param {string} timeZone */
function formatIn(timeZone) {
  if (!zoneFormats.has(timeZone)) {
    try {
      // Swedish writes dates and times as ISO 8601 does.
      zoneFormats.set(timeZone, new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone }));
    } catch {
      zoneFormats.set(timeZone, null);
    }
  }
  return zoneFormats.get(timeZone);
}

/** The zone in which `moment` writes times when it is asked for this one. @param {string | null} [zone] */
export function zoneName(zone) {
  return zone && formatIn(zone) ? zone : "UTC";
}

/** As "2026-12-25 14:30:00". @param {string | number} time @param {string | null} [zone] */
export function moment(time, zone) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return String(time);
  return (zone && formatIn(zone)?.format(date)) || date.toISOString().slice(0, 19).replace("T", " ");
}

/** The same, without the time of day at midnight. @param {string | number} time @param {string | null} [zone] */
export function dateOrMoment(time, zone) {
  return moment(time, zone).replace(" 00:00:00", "");
}

/** As "25 Dec". @param {string | number} time */
export function day(time) {
  return new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
}

/** `p95Seconds` as "P95", `stuck-installs` as "Stuck installs". @param {string} name */
export function heading(name) {
  const words = name
    .replace(/(?<=.)(Seconds|Bytes)$/, "")
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[-_]/g, " ")
    .toLowerCase()
    .replace(/\b(vm|orm|api|cpu|id|ip|gpu|mac|url|uid)(?=s?\b)/g, (acronym) => acronym.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}
