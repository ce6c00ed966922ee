// The box for a bearer token.

import { h } from "../dom.js";

export function tokenField() {
  const input = h("input", {
    id: "token",
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "[ -~]+",
    title: "A token has only ASCII characters.",
  });
  return h("label", { class: "field" }, "Bearer token", input);
}
