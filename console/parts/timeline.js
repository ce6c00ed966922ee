// Changes and Events in order, each with its manager and its diff.

import { addressFields, addressOf, objectLink } from "../api/addresses.js";
import { catalog } from "../api/catalog.js";
import { h } from "../dom.js";
import { linkWith, setting } from "../route.js";
import { heading, moment } from "../words.js";
import { diff } from "./diff.js";
import { empty } from "./layout.js";
import { badge, muted, nameLink, time, toneOf } from "./values.js";

/** What the timeline of one object needs of each change. */
export const CHANGE = `type observedAt afterGap manager
  diff { path before after }`;

/** What a timeline of several objects needs. */
export function changeWithObject() {
  const events = catalog.kinds.find(({ group, kind }) => group === "" && kind === "Event");
  const event = `... on ${events?.name} {
    severity: raw(path: "type") reason: raw(path: "reason") message: raw(path: "message")
    subject: raw(path: "involvedObject")
    regarding { ${addressFields()} }
  }`;
  return `${CHANGE}
    object {
      ${addressFields()}
      ${events?.relations.some(({ name }) => name === "regarding") ? event : ""}
    }`;
}

/** The kind, the name and the namespace. @param {Address} address @param {Settings} [settings] For the link. */
export function objectWords(address, settings) {
  return [muted(address.kind), nameLink(address, settings), address.namespace && muted(`in ${address.namespace}`)];
}

/** @param {Change} change @returns {{tone: Tone, words: Child, body: Child}} */
function story({ type, diff: leaves, object }) {
  if (!object?.subject || type === "DELETED") {
    const words = [badge(heading(type)), object && objectWords(addressOf(object))];
    return { tone: toneOf(type), words, body: diff(leaves) };
  }
  const { severity, reason, message, subject, regarding } = object;
  const tone = severity === "Warning" ? "warn" : "plain";
  const about = regarding ? objectWords(addressOf(regarding)) : muted(`${subject.kind} ${subject.name}`);
  const body = h(
    "p",
    { class: "message" },
    h("a", { href: objectLink(addressOf(object)) }, String(reason ?? "Event")),
    ": ",
    String(message ?? ""),
  );
  return { tone, words: [badge(severity === "Warning" ? "Warning event" : "Event", tone), about], body };
}

/** @param {Change[]} changes Newest first. @param {(change: Change) => Child} [links] More links for each. */
export function timeline(changes, links) {
  const at = Date.parse(setting("at") ?? "");
  const entries = changes.map((change) => {
    const { observedAt, afterGap, manager, object } = change;
    const { tone, words, body } = story(change);
    const address = object && addressOf(object.regarding ?? object);
    const isLater = Date.parse(observedAt) > at;
    const then = { at: observedAt, tab: null, until: null };
    return h(
      "li",
      {
        key: `${observedAt} ${JSON.stringify(object?.metadata)} ${object?.__typename}`,
        class: `${tone}${isLater ? " later" : ""}`,
      },
      h(
        "header",
        {},
        h("strong", {}, time(observedAt)),
        words,
        manager &&
          h("span", { class: "muted", title: "The program that made the change" }, "by ", h("code", {}, manager)),
        afterGap && badge("Found after a gap, so it may be older", "warn"),
        isLater && muted("after the chosen moment"),
        h(
          "span",
          { class: "then" },
          links?.(change),
          h("a", { href: address ? objectLink(address, then) : linkWith(then) }, "View at this moment"),
        ),
      ),
      body,
    );
  });
  return h("ol", { class: "timeline" }, entries);
}

/** What stands for an empty timeline. @param {string | undefined} cutoff */
export function noChanges(cutoff) {
  if (!cutoff) return empty("No changes are recorded");
  return empty(`No changes since ${moment(cutoff)} UTC`, "History begins there. Older changes have been pruned.");
}
