// Decides when a page asks again, and lets its reader hold it still.

import { mustPoll } from "../api/catalog.js";
import { follow, pause } from "../api/live.js";
import { restAfter } from "../api/recent.js";
import { h, redraw } from "../dom.js";
import { setting } from "../route.js";

/** A source that goes stale sends no change, so the page asks again after this long in any case. */
const LONGEST_QUIET = 20_000;
const POLL_SECONDS = 5;
const CONNECTIONS = {
  connecting: { tone: "plain", words: "Connecting…" },
  open: { tone: "good", words: "Live" },
  lost: { tone: "warn", words: "Reconnecting…" },
};

/** @param {Page} page @param {Loaded} loaded @param {AbortSignal} signal */
export function liveness(page, loaded, signal) {
  const scope = {
    kinds: page.watched ?? page.kinds,
    source: page.source ?? setting("source"),
    namespace: page.namespace,
  };
  let changes = 0;
  /** @type {keyof CONNECTIONS} */
  let connection = "connecting";

  function connect() {
    const onChange = () => {
      changes += 1;
    };
    const onState = (/** @type {boolean} */ isConnected) => {
      connection = isConnected ? "open" : "lost";
      redraw("page");
    };
    follow(scope, { onChange, onState }, signal);
  }

  function control() {
    const click = () => {
      loaded.isPaused = !loaded.isPaused;
      changes += 1;
      redraw("page");
    };
    const button = (/** @type {{tone: string, words: string}} */ { tone, words }, /** @type {string} */ title) =>
      h(
        "button",
        { id: "liveness", type: "button", class: `liveness ${tone}`, "aria-live": "polite", title, click },
        words,
      );
    if (loaded.isPaused) return button({ tone: "plain", words: "Paused" }, "Resume the updates");
    if (!mustPoll(scope)) return button(CONNECTIONS[connection], "Pause the updates");
    const polling = { tone: "busy", words: `Polling every ${POLL_SECONDS} s` };
    return button(polling, "Your account may list these objects, but not watch them. Pause the updates");
  }

  /**
   * Asks now, and again after changes. A paused page takes only its first answer.
   * @param {{outcome: () => Outcome | undefined, ask: () => Promise<Outcome>, accept: (outcome: Outcome) => void}} part
   */
  async function keep({ outcome, ask, accept }, shortestRest = 1000) {
    const isHeld = () => loaded.isPaused && Boolean(outcome()?.answer);
    while (!signal.aborted) {
      const [began, seen] = [Date.now(), changes];
      if (!isHeld()) {
        const fresh = await ask();
        if (!signal.aborted && !isHeld()) accept(fresh);
      }
      await pause(Math.max(shortestRest, restAfter(Date.now() - began)), signal);
      const longestQuiet = mustPoll(scope) ? POLL_SECONDS * 1000 : LONGEST_QUIET;
      const isDue = () => !document.hidden && !loaded.isPaused && (changes > seen || Date.now() - began > longestQuiet);
      while (!signal.aborted && !isDue()) await pause(200, signal);
    }
  }
  return { connect, control, keep };
}
