// Numbers, times and names as people read them. Times are in UTC, so that a shared view reads the same everywhere.

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en-US", { maximumFractionDigits: 2 });
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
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

/** @param {string | number} time */
export function moment(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : date.toISOString().slice(0, 19).replace("T", " ");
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
    .replaceAll("-", " ")
    .toLowerCase()
    .replace(/\b(vm|orm|api|cpu|id|ip|gpu)(?=s?\b)/g, (acronym) => acronym.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}
