// Asks for a bearer token when the gateway wants one.

import { token } from "../api/client.js";
import { byId, h, mount } from "../dom.js";
import { notice } from "../parts/layout.js";
import { tokenField } from "../parts/token-field.js";
import { forgetPlaces } from "./places.js";

/** @param {() => void} proceed @param {boolean} hasAnswered Whether the gateway answered this page before. */
export function askForToken(proceed, hasAnswered) {
  const wasRefused = Boolean(token.get());
  // It answered without a token, so a sign-on proxy had added one. Loading the page anew leads to its sign-in.
  const hasSessionEnded = hasAnswered && !wasRefused;
  token.forget();
  forgetPlaces();
  const submit = (/** @type {Json} */ event) => {
    event.preventDefault();
    token.set(event.target.elements.token.value);
    event.target.reset();
    proceed();
  };
  document.title = "Sign in · fleetgraph";
  mount("navigation", () => null);
  mount("time", () => null);
  mount("page", () =>
    h(
      "form",
      { class: "card sign-in stack", submit },
      h("h1", {}, "Sign in"),
      hasSessionEnded && notice("bad", "Your session has ended."),
      hasSessionEnded && h("button", { type: "button", click: () => location.reload() }, "Sign in again"),
      h(
        "p",
        {},
        "You will see what your Kubernetes account may list. Get a token with ",
        h("code", {}, "oc whoami -t"),
        " or ",
        h("code", {}, "kubectl create token NAME"),
        ".",
      ),
      wasRefused && notice("bad", "The token was refused. It may have expired."),
      tokenField(),
      h("button", { class: "primary" }, "Sign in"),
      h("p", { class: "muted" }, "The token is kept in this tab only, until you close it."),
    ),
  );
  byId("token").focus();
}
