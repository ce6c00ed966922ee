// Cards, tables and the notes that stand in for them.

import { h } from "../dom.js";
import { linkWith } from "../route.js";

/** @param {Child} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), content);
}

/** @param {string} title @param {Child} [advice] */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, advice));
}

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);
}

/**
 * @param {{title: string, hint?: string, numeric?: boolean, sortKey?: string}[]} columns
 * @param {Child[][]} rows
 * @param {string} [sort] A column's `sortKey`, with `-` in front for descending.
 */
export function table(columns, rows, sort) {
  const headings = columns.map(({ title, hint, numeric, sortKey }) => {
    const order = sortKey && (sort === sortKey ? "ascending" : sort === `-${sortKey}` && "descending");
    const href = linkWith({ sort: order === "ascending" ? `-${sortKey}` : sortKey, page: null });
    const label = sortKey ? h("a", { href, "data-key": `sort ${sortKey}` }, title) : title;
    return h("th", { scope: "col", title: hint, class: numeric && "numeric", "aria-sort": order }, label);
  });
  const line = (/** @type {Child[]} */ cells) =>
    cells.map((content, index) => h("td", { class: columns[index]?.numeric && "numeric" }, content));
  const body = h(
    "tbody",
    {},
    rows.map((cells) => h("tr", {}, line(cells))),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), body));
}

/** @param {Child} summary @param {Settings | false} previous @param {Settings | false} next */
export function pager(summary, previous, next, [back, on] = ["Previous", "Next"]) {
  const step = (/** @type {string} */ label, /** @type {Settings | false} */ settings) =>
    h(
      "a",
      {
        class: "button",
        "data-key": label,
        href: settings && linkWith(settings),
        "aria-disabled": !settings && "true",
      },
      label,
    );
  return h(
    "footer",
    { class: "pager" },
    h("span", {}, summary),
    (previous || next) && [step(back, previous), step(on, next)],
  );
}

export const PAGE_INFO = "pageInfo { hasPreviousPage hasNextPage startCursor endCursor }";

/** @param {Child} summary @param {Json} info */
export function cursorPager(summary, info) {
  return pager(
    summary,
    info.hasPreviousPage && { before: info.startCursor },
    info.hasNextPage && { after: info.endCursor },
  );
}
