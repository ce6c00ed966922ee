// Tables, whose headings sort.

import { h } from "../dom.js";
import { settingLink } from "../route.js";
import { BLANK } from "./values.js";

/**
 * @typedef {object} Heading
 * @property {string} title
 * @property {string} [hint]
 * @property {string} [sortKey]
 * @property {boolean} [numeric]
 * @property {boolean} [isProse] It goes under its row, where it has room.
 * @property {boolean} [isKept] It is shown even if it is blank throughout.
 */

/**
 * Leaves out the columns that are blank throughout.
 * @param {Heading[]} headings
 * @param {{key?: string, cells: Child[]}[]} rows A row with a key keeps its elements when the rows change their order.
 * @param {string} [sort] A column's `sortKey`, with `-` in front for descending.
 */
export function table(headings, rows, sort) {
  const columns = headings
    .map((heading, index) => ({ ...heading, index, order: orderOf(heading, sort) }))
    .filter(({ index, order, isKept }) => order || isKept || rows.some(({ cells }) => cells[index] !== BLANK));
  const across = columns.filter((column) => !column.isProse);
  const head = across.map(({ title, hint, numeric, sortKey, order }) => {
    const link = settingLink({ sort: order === "ascending" ? `-${sortKey}` : sortKey });
    const props = { key: sortKey ?? title, scope: "col", title: hint, class: numeric && "numeric", "aria-sort": order };
    return h("th", props, sortKey ? h("a", link, title) : title);
  });
  const lines = rows.flatMap(({ key: ownKey, cells }, position) => {
    const key = ownKey ?? position;
    const values = across.map(({ index, numeric }) =>
      h("td", { key: index, class: numeric && "numeric" }, cells[index]),
    );
    const notes = columns
      .filter(({ isProse, index }) => isProse && cells[index] !== BLANK)
      .map(({ title, index }) =>
        h("div", { class: "prose brief", tabindex: -1 }, h("b", {}, title, ":"), " ", cells[index]),
      );
    const under = h("tr", { key: `${key} notes`, class: "notes" }, h("td", { colspan: across.length }, notes));
    return [h("tr", { key }, values), notes.length > 0 && under];
  });
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, lines)));
}

/** @param {Heading} heading @param {string} [sort] */
function orderOf({ sortKey }, sort) {
  if (sortKey && sort === sortKey) return "ascending";
  return sortKey && sort === `-${sortKey}` ? "descending" : undefined;
}
