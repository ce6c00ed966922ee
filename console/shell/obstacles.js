// The cases in which a page would have only zeros or an error to show, and says why instead.

import { catalog, isForbidden } from "../api/catalog.js";
import { historyStart } from "../api/history.js";
import { h } from "../dom.js";
import { empty } from "../parts/layout.js";
import { linkWith, setting } from "../route.js";
import { moment } from "../words.js";

/** @param {string} title @param {Child} advice */
function explanation(title, advice) {
  return h("section", { class: "card", key: "obstacle" }, empty(title, advice));
}

/** @param {string} title @param {string} start */
function outsideHistory(title, start) {
  return explanation(title, [
    `History begins at ${moment(start)} UTC. `,
    h("a", { href: linkWith({ at: start }) }, "Go there"),
  ]);
}

/** @param {Page} page @param {Limits | undefined} limits @param {() => void} retry @returns {Child} */
export function obstacle(page, limits, retry) {
  if (page.isAlwaysShown) return undefined;
  if (isForbidden(page)) {
    const wanted = page.kinds ? `${page.kinds.join(" or ")} objects` : "any of the mirrored kinds";
    return explanation("You have no access to this", [
      `Kubernetes does not let ${catalog.viewer.name} list ${wanted}. `,
      "Ask the cluster's administrator for the rights to list and watch them. ",
      h("button", { type: "button", click: retry }, "Try again"),
    ]);
  }
  if (!limits) return undefined;
  const at = Date.parse(setting("at") ?? "");
  const [cutoff, start] = [limits.historyCutoff, historyStart(page, limits.gaps)];
  if (start && at < Date.parse(start) && !(cutoff && start < cutoff)) {
    return outsideHistory("This moment is before history began", start);
  }
  if (cutoff && at < Date.parse(cutoff)) return outsideHistory("History has been pruned at this moment", cutoff);
  return undefined;
}
