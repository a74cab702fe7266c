// The tuning view: recent windows on a timeline, and each window's seam with the previous text.

import { createElement, setChildren, renderList, setText } from "../dom.js";
import { createIcon } from "../icons.js";
import { createCard, createEmptyState, createSourcePicker, getSourceOptions } from "../widgets.js";
import { createSeam, createVoteDots, getWordRole } from "./seam.js";
import { createSourceWarnings } from "./source-warnings.js";

const LEGEND = [
  ["final", "Already final"],
  ["matched", "Match"],
  ["removed", "Removed"],
  ["added", "New"],
];
const MAX_GAP_SECONDS = 10;
const MAX_TICK_COUNT = 6;

export function createTuningView(state, selectedSource) {
  const source = selectedSource ?? state.sources[0];
  if (!source) return { node: createEmptyState("sliders", "No sources are configured.") };

  const timeline = createElement(".startline");
  const seams = createElement("ol.rows.seams");
  const legend = createElement(
    ".legend",
    LEGEND.map(([role, label]) => createElement(`span.word.${role}`, label)),
    createElement(
      "span.secondary",
      createVoteDots(1, source.votes_needed),
      ` Votes (${source.votes_needed} needed)`,
    ),
  );
  const diagrams = createElement(
    ".stack",
    createCard(
      "Windows",
      createElement("p.secondary.subtitle", "The audio of each window, newest first."),
      timeline,
    ),
    createCard("Seams", legend, seams),
  );
  const emptyState = createEmptyState("sliders");
  const emptyCard = createElement(".card", emptyState);
  const sourceWarnings = createSourceWarnings(state);
  const freezeButton = createElement("button", {
    type: "button",
    onclick: () => setFrozen(!isFrozen),
  });
  const settings = Object.entries(source.settings).map(([key, value]) =>
    createElement("div", createElement("dt", key), createElement("dd", String(value))),
  );
  const node = createElement(
    ".stack",
    createElement(
      ".toolbar",
      createSourcePicker("tuning", getSourceOptions(state), source.slug),
      freezeButton,
      sourceWarnings.node,
    ),
    createElement(
      ".columns.tuning",
      createElement("div", diagrams, emptyCard),
      createCard("Settings", createElement("dl.settings", settings)),
    ),
  );

  let isFrozen;
  function setFrozen(value) {
    isFrozen = value;
    setChildren(
      freezeButton,
      createIcon(isFrozen ? "play" : "pause"),
      isFrozen ? "Follow" : "Freeze",
    );
    if (!isFrozen) renderWindows();
  }

  function renderWindows() {
    const windows = [...(state[`windows/${source.slug}`] ?? [])].reverse();
    diagrams.hidden = !windows.length;
    emptyCard.hidden = windows.length > 0;
    setChildren(timeline, windows.length > 0 && createTimeline(windows));
    renderList(seams, windows, (window) => createSeam(window, source.votes_needed));
  }

  setFrozen(false);

  function updateView(changes) {
    const isListening = sourceWarnings.updateView([source]) === 0;
    setText(
      emptyState.lastChild,
      isListening
        ? `Say a long sentence near ${source.name} to see how it is stitched.`
        : `No windows can be shown until ${source.name} is transcribing.`,
    );
    if (!isFrozen && `windows/${source.slug}` in changes) renderWindows();
  }
  return { node, updateView };
}

function createTimeline(windows) {
  // Omit windows from before a long silence, which would compress the time axis.
  const recentWindows = windows.filter(
    (window) => windows[0].window_start - window.end < MAX_GAP_SECONDS,
  );
  const startSeconds = Math.min(...recentWindows.map((window) => window.window_start));
  const spanSeconds = Math.max(...recentWindows.map((window) => window.end)) - startSeconds;
  const getPositionStyle = (start, end) => ({
    left: `${(100 * (start - startSeconds)) / spanSeconds}%`,
    width: `${(100 * (end - start)) / spanSeconds}%`,
  });
  const createWindowRow = (window) =>
    createElement(
      window.rejection_reason ? ".window-row.rejected" : ".window-row",
      createElement(".extent", { style: getPositionStyle(window.window_start, window.end) }),
      window.words.map((word, index) =>
        createElement(`.word.${getWordRole(window, index)}`, {
          style: getPositionStyle(word.start, word.end),
          title: word.text,
        }),
      ),
    );
  const tickSeconds = Math.ceil(spanSeconds / MAX_TICK_COUNT);
  // The last tenth of the axis has no room for a label.
  const tickCount = Math.floor((0.9 * spanSeconds) / tickSeconds) + 1;
  const ticks = Array.from({ length: tickCount }, (_, index) =>
    createElement(
      "span",
      { style: { left: `${(100 * index * tickSeconds) / spanSeconds}%` } },
      `${index * tickSeconds} s`,
    ),
  );
  return createElement(
    "div",
    {
      role: "img",
      "aria-label": `${recentWindows.length} windows over ${spanSeconds.toFixed(1)} seconds`,
    },
    recentWindows.map(createWindowRow),
    createElement(".axis", ticks),
  );
}
