// Inputs that write to the URL, and buttons that download.

import { download } from "../api/client.js";
import { h } from "../dom.js";
import { change, setting } from "../route.js";

/** @param {string} name @param {string} label @param {string} [example] */
export function textSetting(name, label, example) {
  /** @type {HTMLInputElement} */
  const input = h("input", {
    id: `setting-${name}`,
    type: "search",
    value: setting(name),
    placeholder: example,
    spellcheck: "false",
    autocomplete: "off",
    change: () => change({ [name]: input.value.trim(), page: null }),
  });
  return h("label", { class: `field ${name}` }, label, input);
}

/** @param {string} name @param {string} label @param {[value: string, text: string][]} choices */
export function choiceSetting(name, label, choices) {
  const chosen = setting(name) ?? "";
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  /** @type {HTMLSelectElement} */
  const select = h(
    "select",
    { id: `setting-${name}`, change: () => change({ [name]: select.value, page: null }) },
    all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return h("label", { class: "field" }, label, select);
}

/** @param {string} label @param {string} path @param {string} fileName */
export function downloadButton(label, path, fileName) {
  const failure = h("span", { class: "failure", role: "alert" });
  const click = async () => {
    if (button.ariaBusy) return;
    [button.ariaBusy, failure.textContent] = ["true", ""];
    await download(path, fileName).catch((error) => failure.append(`The download failed: ${error.message}`));
    button.ariaBusy = null;
  };
  const button = h("button", { type: "button", click }, label);
  return [failure, button];
}

/**
 * A block of text with a button that copies it.
 * @param {string} title @param {string} text
 * @param {{shown?: Child, aside?: Child}} options `shown` is the same text, dressed up.
 */
export function copyable(title, text, { shown = text, aside } = {}) {
  const block = h("pre", {}, shown);
  const click = async () => {
    getSelection()?.selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard.
      button.textContent = "Press Ctrl+C";
    }
  };
  const button = h("button", { type: "button", click, "aria-label": `Copy ${title}` }, "Copy");
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside, button), block);
}
