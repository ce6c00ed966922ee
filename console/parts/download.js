// Saving what a page shows as CSV.

import { messageOf, rest } from "../api/client.js";
import { h, redraw } from "../dom.js";

let isBusy = false;
/** The last failure, and the URL at which it happened. */
let failure = { message: "", url: "" };

/** @param {string} fileName @param {() => Blob | Promise<Blob>} content */
export function downloadButton(fileName, content) {
  const click = async () => {
    if (isBusy) return;
    isBusy = true;
    failure = { message: "", url: location.href };
    redraw("page");
    try {
      save(await content(), fileName);
    } catch (error) {
      failure.message = `The download failed. ${messageOf(error)}`;
    }
    isBusy = false;
    redraw("page");
  };
  return [
    h("span", { class: "failure", role: "alert" }, failure.url === location.href && failure.message),
    h("button", { type: "button", click, "aria-busy": isBusy && "true" }, "Download CSV"),
  ];
}

/** @param {Blob} file @param {string} fileName */
function save(file, fileName) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Through fetch, as a plain link cannot carry the token. @param {string} path */
export async function fetchedFile(path) {
  return (await rest(path)).blob();
}

/** Written as the gateway writes CSV. @param {Json[][]} rows */
export function csvFile(rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  return new Blob(lines, { type: "text/csv" });
}

/** @param {Json} value */
function csvCell(value) {
  const text = cellText(value);
  // A spreadsheet would run such a cell as a formula.
  const safe = typeof value !== "number" && /^([\t\r\n]|\s*[=+\-@])/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {Json} value */
function cellText(value) {
  if (value == null) return "";
  if (Array.isArray(value) && value.every((item) => item === null || typeof item !== "object")) return value.join(",");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
