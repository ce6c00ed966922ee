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

/** Its words appear only once the wait is long. */
export function loading() {
  const lines = [1, 2, 3, 4].map(() => h("i"));
  return h(
    "div",
    { class: "loading", role: "status", "aria-label": "Loading", "aria-busy": "true" },
    lines,
    h("p", {}, "Still working. This can take a while on a large fleet."),
  );
}

/** @param {Outcome | undefined} outcome @param {(answer: Answer) => Child} draw */
export function whenLoaded(outcome, draw) {
  if (!outcome) return loading();
  if (!outcome.answer) return empty("This part cannot be shown", outcome.error);
  return [outcome.error && h("p", { class: "failure" }, `Out of date. ${outcome.error}`), draw(outcome.answer)];
}

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);
}

/** @param {Child} content */
function isBlank(content) {
  return content instanceof Element && content.classList.contains("none");
}

/**
 * Leaves out the columns that are blank throughout. A column of prose goes under its row, where it has room.
 * @param {{title: string, hint?: string, numeric?: boolean, sortKey?: string, isProse?: boolean}[]} columns
 * @param {Child[][]} rows
 * @param {string} [sort] A column's `sortKey`, with `-` in front for descending.
 */
export function table(columns, rows, sort) {
  const filled = columns
    .map((column, index) => {
      const order = sort && (sort === column.sortKey ? "ascending" : sort === `-${column.sortKey}` && "descending");
      return { ...column, index, order };
    })
    .filter(({ index, order }) => order || rows.length === 0 || !rows.every((cells) => isBlank(cells[index])));
  const across = filled.filter((column) => !column.isProse);
  const headings = across.map(({ title, hint, numeric, sortKey, order }) => {
    const href = linkWith({ sort: order === "ascending" ? `-${sortKey}` : sortKey, page: null });
    const label = sortKey ? h("a", { href, "data-key": `sort ${sortKey}` }, title) : title;
    return h("th", { scope: "col", title: hint, class: numeric && "numeric", "aria-sort": order }, label);
  });
  const lines = rows.map((cells) => {
    const notes = filled
      .filter(({ isProse, index }) => isProse && !isBlank(cells[index]))
      .map(({ title, index }) =>
        h("div", { class: "prose brief", tabindex: -1 }, h("b", {}, title, ":"), " ", cells[index]),
      );
    return [
      h(
        "tr",
        {},
        across.map(({ index, numeric }) => h("td", { class: numeric && "numeric" }, cells[index])),
      ),
      notes.length > 0 && h("tr", { class: "notes" }, h("td", { colspan: across.length }, notes)),
    ];
  });
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines)));
}

/** The next page is read from its top. @param {{target: Element}} event */
function scrollBack({ target }) {
  const card = target.closest(".card");
  if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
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
        click: scrollBack,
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
