// Bar charts. They are made of text and boxes, so they follow the theme, fit any width and can be read aloud.

import { h } from "../dom.js";

/**
 * @param {{label: string, href?: string, values: number[], tone?: Tone}[]} rows
 * @param {(value: number) => string} say
 * @param {string[]} [measures] The names of each row's values, for the legend.
 */
export function bars(rows, say, measures = []) {
  const peak = Math.max(...rows.flatMap((row) => row.values)) || 1;
  const lines = rows.map(({ label, href, values, tone }) => {
    const drawn = values.map((value, index) => {
      const fill = h("i", { class: tone ?? `series-${index}` });
      fill.style.setProperty("--share", String(value / peak));
      return h("div", { class: "bar", title: measures[index] }, fill, say(value));
    });
    return h("li", {}, h(href ? "a" : "span", { href, title: label }, label), h("div", {}, drawn));
  });
  const legend = measures.map((name, index) => h("span", {}, h("i", { class: `series-${index}` }), name));
  return h("figure", { class: "bars" }, measures.length > 0 && h("figcaption", {}, legend), h("ul", {}, lines));
}
