// The part of a long list that the URL asks for, and the buttons that lead to the other parts.

import { h } from "../dom.js";
import { setting, settingLink } from "../route.js";
import { counted, number } from "../words.js";

/** The API skips no more objects than this. */
const LARGEST_OFFSET = 100_000;

/** How many rows come before the page in the URL. @param {number} size @param {string} name The setting with the page's number. */
export function offsetOf(size, name = "page") {
  const page = Math.max(1, Math.floor(Number(setting(name))) || 1);
  return Math.min((page - 1) * size, LARGEST_OFFSET);
}

/** For the arguments `first: $first, offset: $offset`. @param {number} size @returns {Variables} */
export function pageVariables(size) {
  return { first: ["Int", size], offset: ["Int", offsetOf(size) || undefined] };
}

/** The same page in REST. @param {number} size @returns {Settings} */
export function pageParameters(size) {
  return { limit: String(size), offset: String(offsetOf(size) || "") };
}

/** The next page is read from its top. @param {{target: Element}} event */
function scrollBack({ target }) {
  const card = target.closest(".card");
  if (target.matches(".button") && card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
}

/** @param {Child} summary @param {[label: string, settings: Settings | false][]} steps */
export function pager(summary, steps) {
  const buttons = steps.map(([label, settings]) => {
    return h("a", { class: "button", ...(settings ? settingLink(settings) : { "aria-disabled": "true" }) }, label);
  });
  return h(
    "footer",
    { class: "pager", click: scrollBack },
    h("span", {}, summary),
    steps.some(([, settings]) => settings) && buttons,
  );
}

/** @param {number} total @param {number} size @param {string} noun @param {string} name The setting with the page's number. */
export function numberedPager(total, size, noun, name = "page") {
  const offset = offsetOf(size, name);
  const all = counted(total, noun);
  const to = (/** @type {number} */ page) => ({ [name]: page > 1 ? String(page) : null });
  const [page, last] = [offset / size + 1, Math.ceil(total / size)];
  const isAtLimit = page < last && offset >= LARGEST_OFFSET;
  const part = `${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${all}`;
  const summary = page > last ? `${all}, all on earlier pages` : last > 1 ? part : all;
  return pager(
    [total > 0 && summary, isAtLimit && ". For the rest, filter, reverse the order or download the CSV."],
    [
      ["Previous", page > 1 && to(Math.min(page - 1, last))],
      ["Next", page < last && !isAtLimit && to(page + 1)],
    ],
  );
}

/** For a list that is only read forwards. @param {Child} summary @param {Json} pageInfo @param {[string, string]} labels */
export function cursorPager(summary, { hasNextPage, endCursor }, [first, next]) {
  return pager(summary, [
    [first, Boolean(setting("after")) && {}],
    [next, hasNextPage && { after: endCursor }],
  ]);
}
