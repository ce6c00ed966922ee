// Inputs that write to the URL, menus, and text to copy.

import { readTime } from "../clock.js";
import { h, redraw } from "../dom.js";
import { change, setting } from "../route.js";

/** @param {string} name @param {string} label @param {string} [example] @param {string[]} [suggestions] */
export function textSetting(name, label, example, suggestions) {
  const apply = (/** @type {Json} */ { target }) => {
    if (target.value.trim() !== (setting(name) ?? "")) change({ [name]: target.value.trim() });
  };
  const list = suggestions && `suggestions-${name}`;
  const input = h("input", {
    id: `setting-${name}`,
    type: "search",
    value: setting(name),
    placeholder: example,
    list,
    spellcheck: "false",
    autocomplete: "off",
    change: apply,
    // The box's own button for clearing it fires only this.
    search: apply,
  });
  const options = suggestions?.map((value) => h("option", { value }));
  return [h("label", { class: `field ${name}` }, label, input), list && h("datalist", { id: list }, options)];
}

/** A setting that `textSetting` takes as a time. @param {string} name @returns {{time?: string, refusal?: string}} */
export function timeSetting(name) {
  const written = setting(name);
  const time = written && readTime(written);
  if (!written || time) return { time };
  return {
    refusal: `“${written}” is not a time. Write it as 2026-12-01, as 2026-12-01 03:10 in UTC, or as an age such as -36h`,
  };
}

/**
 * @param {string} label @param {string[][]} choices Each is a value and its text.
 * @param {{id?: string, value: string, choose: (value: string) => void}} state
 */
export function choice(label, choices, { id, value, choose }) {
  const all = choices.some(([known]) => known === value) ? choices : [...choices, [value, value]];
  const options = all.map(([known, text]) => h("option", { key: known, value: known }, text));
  const select = h("select", { id, value, change: (/** @type {Json} */ { target }) => choose(target.value) }, options);
  return h("label", { class: "field" }, label, select);
}

/** @param {string} name @param {string} label @param {string[][]} choices */
export function choiceSetting(name, label, choices) {
  const choose = (/** @type {string} */ value) => change({ [name]: value });
  return choice(label, choices, { id: `setting-${name}`, value: setting(name) ?? "", choose });
}

/** A button that unfolds a form over the page. @param {string} label @param {Child} form */
export function menu(label, form) {
  const keydown = (/** @type {Json} */ { key, target }) => key === "Escape" && closeMenu(target);
  return h("details", { class: "menu", keydown }, h("summary", { class: "button" }, label), form);
}

/** @param {Element} inside */
export function closeMenu(inside) {
  const fold = inside.closest("details");
  fold?.removeAttribute("open");
  fold?.querySelector("summary")?.focus();
}

/** @param {string} label @param {{href: string, label: string, isCurrent: boolean}[]} views */
export function tabs(label, views) {
  const links = views.map((view) => h("a", { href: view.href, "aria-current": view.isCurrent && "page" }, view.label));
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

/** The last text that was copied, and what its button says of that. */
let copied = { text: "", words: "" };

/**
 * A block of text with a button that copies it.
 * @param {string} title @param {string} text
 * @param {{shown?: Child, aside?: Child}} options `shown` is the same text, dressed up.
 */
export function copyable(title, text, { shown = text, aside } = {}) {
  const click = async (/** @type {Json} */ { target }) => {
    getSelection()?.selectAllChildren(target.closest("section").querySelector("pre"));
    try {
      await navigator.clipboard.writeText(text);
      copied = { text, words: "Copied" };
    } catch {
      // Plain HTTP has no clipboard.
      copied = { text, words: "Press Ctrl+C" };
    }
    redraw();
  };
  const words = copied.text === text ? copied.words : "Copy";
  const button = h("button", { type: "button", click, "aria-label": `Copy ${title}` }, words);
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside, button), h("pre", {}, shown));
}
