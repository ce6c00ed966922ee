// Decides when a page asks again, and lets its reader hold it still.

import { follow, pause } from "../api/live.js";
import { restAfter } from "../api/recent.js";
import { h, redraw } from "../dom.js";
import { setting } from "../route.js";

/** A source that goes stale sends no change, so the page asks again after this long in any case. */
const LONGEST_QUIET = 20_000;

/** @param {Page} page @param {AbortSignal} signal */
export function liveness(page, signal) {
  let [changes, isPaused] = [0, false];
  /** @type {boolean | undefined} */
  let isConnected;
  const draw = () => {
    const state = isConnected ? ["good", "Live"] : ["warn", "Reconnecting…"];
    const [tone, words] = isPaused ? ["plain", "Paused"] : isConnected === undefined ? ["plain", "Connecting…"] : state;
    Object.assign(control, { className: `liveness ${tone}`, title: `${isPaused ? "Resume" : "Pause"} the updates` });
    redraw(control, words);
  };
  const click = () => {
    isPaused = !isPaused;
    draw();
  };
  const control = h("button", { id: "liveness", type: "button", "aria-live": "polite", click });
  draw();

  const connect = () => {
    const onChange = () => {
      changes += 1;
    };
    const onState = (/** @type {boolean} */ connected) => {
      isConnected = connected;
      draw();
    };
    const scope = { kinds: page.kinds, source: page.source ?? setting("source"), namespace: page.namespace };
    follow(scope, { onChange, onState }, signal);
  };

  /** Loads now, and again after changes. @param {() => Promise<void>} load */
  const keep = async (load, shortestRest = 1000) => {
    while (!signal.aborted) {
      const [began, seen] = [Date.now(), changes];
      await load();
      await pause(Math.max(shortestRest, restAfter(Date.now() - began)), signal);
      const isDue = () => !document.hidden && !isPaused && (changes > seen || Date.now() - began > LONGEST_QUIET);
      while (!signal.aborted && !isDue()) await pause(200, signal);
    }
  };
  return { control, connect, keep };
}
