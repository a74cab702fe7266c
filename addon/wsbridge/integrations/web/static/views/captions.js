// The captions view: large text from one source or all.

import { createElement, setText, renderList } from "../dom.js";
import { loadValue, saveValue } from "../storage.js";
import {
  createIconButton,
  createIconLink,
  createSourcePicker,
  getSourceOptions,
} from "../widgets.js";
import { createSourceWarnings } from "./source-warnings.js";

const SCALE_STORAGE_KEY = "wsbridge.captions.size";
const FONT_SCALES = [0.55, 0.75, 1, 1.3, 1.7, 2.2];
const DEFAULT_SCALE_INDEX = 2;
const MAX_PHRASE_COUNT = 24;

export function createCaptionsView(state, selectedSource) {
  const sources = selectedSource ? [selectedSource] : state.sources;
  const createLabel = (source) => sources.length > 1 && createElement("span.speaker", source.name);
  const liveLines = sources.map((source) => {
    const [finalized, draft] = [createElement("span.finalized"), createElement("span.draft")];
    return {
      source,
      finalized,
      draft,
      node: createElement("p", { dir: "auto" }, createLabel(source), finalized, draft),
    };
  });
  // Only completed phrases are in the live region: a screen reader would announce every draft.
  const phrases = createElement(".phrases", { role: "log", "aria-label": "Captions" });
  const liveText = createElement(
    ".live-text",
    { "aria-hidden": "true" },
    liveLines.map((line) => line.node),
  );
  const idleHint = createElement("p.hint", "Listening…");
  const sourceWarnings = createSourceWarnings(state);
  const captionText = createElement(
    ".caption-text",
    createElement("div", phrases, liveText, idleHint),
  );

  const savedIndex = loadValue(SCALE_STORAGE_KEY);
  let scaleIndex = /^\d$/.test(savedIndex) ? Number(savedIndex) : DEFAULT_SCALE_INDEX;
  function changeFontScale(step) {
    scaleIndex = Math.min(Math.max(scaleIndex + step, 0), FONT_SCALES.length - 1);
    saveValue(SCALE_STORAGE_KEY, String(scaleIndex));
    captionText.style.setProperty("--font-scale", FONT_SCALES[scaleIndex]);
  }
  changeFontScale(0);

  function createScaleButton(iconName, label, step) {
    const button = createIconButton(iconName, label, () => changeFontScale(step));
    button.classList.add("repeatable");
    return button;
  }

  const options = [["", "All sources"], ...getSourceOptions(state)];
  const node = createElement(
    ".captions",
    createElement(
      "header",
      createIconLink("back", "Back to the sources", "#sources"),
      state.sources.length > 1
        ? createSourcePicker("captions", options, selectedSource?.slug)
        : createElement("h2", sources[0]?.name),
      createElement(".spacer"),
      createScaleButton("smaller", "Smaller text", -1),
      createScaleButton("larger", "Larger text", 1),
      document.fullscreenEnabled && createIconButton("expand", "Full screen", toggleFullScreen),
    ),
    sourceWarnings.node,
    captionText,
  );

  function updateView() {
    const completedPhrases = sources
      .flatMap((source) =>
        (state[`phrases/${source.slug}`] ?? []).map((item) => ({ ...source, ...item })),
      )
      .sort((a, b) => a.id - b.id)
      .slice(-MAX_PHRASE_COUNT);
    renderList(phrases, completedPhrases, (item) =>
      createElement("p", { dir: "auto" }, createLabel(item), item.text),
    );
    for (const line of liveLines) {
      const { finalized = "", draft = "" } = state[`live/${line.source.slug}`] ?? {};
      setText(line.finalized, finalized);
      setText(line.draft, draft);
      line.node.hidden = !finalized && !draft;
    }
    const areAllUnavailable = sourceWarnings.updateView(sources) === sources.length;
    const isBlank = !completedPhrases.length && liveLines.every((line) => line.node.hidden);
    idleHint.hidden = !isBlank || areAllUnavailable;
  }

  const releaseWakeLock = acquireWakeLock();
  return { node, updateView, dispose: releaseWakeLock };
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
}

/** Hold a screen wake lock, if supported. Returns a function that releases it. */
function acquireWakeLock() {
  let lock;
  const acquireLock = () => (lock = navigator.wakeLock?.request("screen").catch(() => null));
  document.addEventListener("visibilitychange", acquireLock);
  acquireLock();
  return async () => {
    document.removeEventListener("visibilitychange", acquireLock);
    (await lock)?.release();
  };
}
