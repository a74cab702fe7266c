// Warnings for sources that produce no text, so that a failure is not mistaken for silence.

import { createElement, renderList } from "../dom.js";

const STATE_DESCRIPTIONS = {
  silent: "has no audio signal",
  overloaded: "is overloaded",
};

export function createSourceWarnings(state) {
  const node = createElement(".source-warnings", { role: "status" });

  /** Returns the number of `sources` that are not known to produce text. */
  function updateView(sources) {
    const statuses = sources.map(({ name, slug }) => ({ name, ...state[`status/${slug}`] }));
    const unavailable = statuses.filter(
      (status) => status.state !== "listening" || status.meeting === "paused",
    );
    // The banner already reports that the page is offline.
    const warnings = unavailable.filter((status) => status.state !== "offline").map(formatWarning);
    renderList(node, warnings, (text) => createElement("span.chip.warning", text), String);
    return unavailable.length;
  }
  return { node, updateView };
}

function formatWarning({ name, state, receiving }) {
  if (state === "listening") return `${name}: the meeting is paused`;
  if (state === "disconnected" && receiving) return `${name} has audio, and waits for the model`;
  return `${name} ${STATE_DESCRIPTIONS[state] ?? `is ${state}`}`;
}
