// Bar charts. They are made of text and boxes, so they follow the theme, fit any width and can be read aloud.

import { h } from "../dom.js";

/** @typedef {{label: string, href?: string, values: number[], tone?: Tone}} Bar */

/**
 * All groups share one scale.
 * @param {{title?: string, bars: Bar[]}[]} groups
 * @param {(value: number) => string} say
 * @param {string[]} [measures] The names of each bar's values, for the legend.
 */
export function bars(groups, say, measures = []) {
  const peak = Math.max(...groups.flatMap((group) => group.bars).flatMap((bar) => bar.values)) || 1;
  const line = (/** @type {Bar} */ { label, href, values, tone }) => {
    const drawn = values.map((value, index) => {
      const fill = h("i", { class: tone ?? `series-${index}`, style: { "--share": value / peak } });
      return h("div", { class: "bar", title: measures[index] }, fill, say(value));
    });
    return h("li", { key: label }, h(href ? "a" : "span", { href, title: label }, label), h("div", {}, drawn));
  };
  const lines = groups.map((group) => [group.title && h("li", { class: "group" }, group.title), group.bars.map(line)]);
  const legend = measures.map((name, index) => h("span", {}, h("i", { class: `series-${index}` }), name));
  return h("figure", { class: "bars" }, measures.length > 0 && h("figcaption", {}, legend), h("ul", {}, lines));
}
