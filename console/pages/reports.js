// The list of the reports, built-in and saved.

import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { muted, prose } from "../parts/values.js";
import { linkTo } from "../route.js";
import { heading } from "../words.js";

/** A built-in report's description starts with the question that it answers. @param {ReportInfo} report */
function entry({ name, description }) {
  const end = description.indexOf("?") + 1 || description.length;
  return h(
    "a",
    { class: "card entry", href: linkTo(["reports", name]) },
    h("h2", {}, heading(name)),
    h("p", {}, prose(description.slice(0, end))),
    muted(prose(description.slice(end))),
  );
}

/** @returns {Page} */
export function reportsPage() {
  return {
    title: "Reports",
    subtitle: "Answers to the questions that operators ask most.",
    isAlwaysShown: true,
    rest: "reports",
    operation: operation("Reports", {}, "reports { name description request }"),
    draw({ data }) {
      const { saved, builtIn = [] } = Object.groupBy(/** @type {ReportInfo[]} */ (data.reports), ({ request }) =>
        request ? "saved" : "builtIn",
      );
      const entries = (/** @type {ReportInfo[]} */ reports) => h("div", { class: "entries" }, reports.map(entry));
      return [saved && [h("h2", {}, "Saved"), entries(saved), h("h2", {}, "Built in")], entries(builtIn)];
    },
  };
}
