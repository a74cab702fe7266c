// Widgets shared by the meeting list and the transcript view.

import { setCooldown } from "../activation.js";
import { sendRequest } from "../api.js";
import { createElement, setChildren } from "../dom.js";
import { createIcon } from "../icons.js";

const START_TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
});
const STATE_CHIPS = {
  on: ["live", "Transcribing"],
  paused: ["paused", "Paused"],
  stopping: ["neutral", "Stopped, saving the last words"],
  foreign: ["warning", "Left open by another instance"],
};

export const getMeetingPath = (id) => `meetings/${encodeURIComponent(id)}`;

export function createMeetingDetails({ started, duration, state, sources, channels, is_damaged }) {
  if (is_damaged) return null; // only its id is known
  const details = [
    START_TIME_FORMAT.format(started * 1000),
    state === "off" && duration,
    Object.values(sources).join(", "),
    channels.length && `Slack: ${channels.join(", ")}`,
  ];
  return createElement("p.secondary", details.filter(Boolean).join(" · "));
}

export function createStateChip({ state }) {
  const [className, label] = STATE_CHIPS[state] ?? [];
  return label && createElement(`span.chip.${className}`, label);
}

/** Pause/Resume and Stop for meeting `id`. Updates reuse the nodes, which preserves focus. */
export function createMeetingControls(id) {
  let isPaused = null;
  const sendCommand = (action) => sendRequest("POST", `${getMeetingPath(id)}/command`, { action });
  const pauseButton = createElement("button", {
    onclick: () => sendCommand(isPaused ? "resume" : "pause"),
  });
  const stopButton = createElement(
    "button.danger",
    { onclick: () => sendCommand("stop") },
    createIcon("stop"),
    "Stop",
  );
  const node = createElement(".actions", pauseButton, stopButton);

  function updateView({ state }) {
    pauseButton.hidden = state === "foreign";
    node.hidden = state === "off" || state === "stopping";
    if (isPaused === (state === "paused")) return;
    isPaused = state === "paused";
    setChildren(
      pauseButton,
      createIcon(isPaused ? "play" : "pause"),
      isPaused ? "Resume" : "Pause",
    );
    setCooldown(pauseButton, isPaused);
  }
  return { node, updateView };
}
