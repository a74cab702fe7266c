// The triggers view: fired triggers, near misses, configured triggers and a sentence tester.

import { createElement, setChildren, renderList } from "../dom.js";
import { createIcon } from "../icons.js";
import { requestJson } from "../api.js";
import {
  capitalizeText,
  createCard,
  createTimestamp,
  createEmptyState,
  createForm,
  createSelect,
  getSourceOptions,
  getSourceName,
} from "../widgets.js";
import { createSourceWarnings } from "./source-warnings.js";

const RESULT_STYLES = {
  fired: ["fired", "bolt", "Fired"],
  dropped: ["dropped", "warning", "Dropped"],
  missed: ["missed", "miss", "Nearly fired"],
  done: ["fired", "bolt", "Done"],
  failed: ["dropped", "warning", "Failed"],
  matched: ["fired", "bolt", "Would fire"],
  unmatched: ["missed", "miss", "Would not fire"],
};

export function createTriggersView(state, selectedSource) {
  const sources = selectedSource ? [selectedSource] : state.sources;
  const resultList = createElement("ol.rows.trigger-results", { "aria-live": "polite" });
  const noResultsState = createEmptyState(
    "bolt",
    "Nothing has fired or nearly fired in the last ten minutes.",
  );
  const triggerList = createElement("ul.rows.trigger-list");
  const noTriggersState = createEmptyState(
    "bolt",
    "None yet. Add a trigger to the config, or use a blueprint.",
  );
  const sourceWarnings = createSourceWarnings(state);
  const node = createElement(
    ".columns",
    createElement(
      ".stack",
      createMatchCard(state),
      createCard("Recent", sourceWarnings.node, resultList, noResultsState),
    ),
    createCard("Listening for", createCommandSourcesNote(state), triggerList, noTriggersState),
  );

  noResultsState.hidden = noTriggersState.hidden = true; // until the first server message

  function updateView(changes) {
    sourceWarnings.updateView(sources);
    if (changes.trigger_results) {
      const renderResult = (item) =>
        createResultRow(
          item,
          `${getSourceName(state, item.source)} · `,
          createTimestamp(item.unix_time),
        );
      const results = changes.trigger_results.filter((item) =>
        sources.some(({ slug }) => slug === item.source),
      );
      renderList(resultList, results, renderResult, JSON.stringify);
      noResultsState.hidden = results.length > 0;
    }
    if (changes.triggers) {
      renderList(
        triggerList,
        changes.triggers,
        (trigger) => createTriggerRow(state, trigger),
        JSON.stringify,
      );
      noTriggersState.hidden = changes.triggers.length > 0;
    }
  }
  return { node, updateView };
}

function createCommandSourcesNote(state) {
  const names = state.sources.filter((source) => source.accept_commands).map(({ name }) => name);
  const text = names.length
    ? `Commands are accepted from: ${names.join(", ")}.`
    : "No source accepts commands.";
  return createElement(
    "p.secondary.subtitle",
    `${text} A trigger that names its sources uses those instead.`,
  );
}

function createMatchCard(state) {
  const text = createElement("input", {
    "aria-label": "Sentence",
    placeholder: "Type what you would say",
    maxlength: 500,
    required: true,
  });
  const source = createSelect("Source", [["", "Any source"], ...getSourceOptions(state)]);
  const matchResult = createElement(".rows.match-result", { role: "status" });
  source.hidden = state.sources.length < 2;

  async function matchSentence() {
    const { matches, miss, reason } = await requestJson("POST", "triggers/try", {
      text: text.value,
      source: source.value || null,
    });
    const rows = matches.map((match) => createResultRow({ ...match, result: "matched" }));
    if (miss && !rows.length) rows.push(createResultRow({ ...miss, result: "unmatched" }));
    setChildren(
      matchResult,
      createElement("ul", rows.length ? rows : createElement("li.secondary", reason)),
    );
  }
  return createCard(
    "Try a sentence",
    createElement("p.secondary.subtitle", "See what it would fire. Nothing is sent."),
    createForm(".fields", matchSentence, text, source, createElement("button.primary", "Try")),
    matchResult,
  );
}

function createResultRow(
  { trigger, result, text, slots = {}, reason, reply, sentence },
  ...metadata
) {
  const [className, iconName, label] = RESULT_STYLES[result];
  const createSlotChip = ([name, value]) =>
    createElement("span.chip", `${name}: `, createElement("strong", String(value)));
  return createElement(
    `li.trigger-result.${className}`,
    createElement(".badge", createIcon(iconName)),
    createElement(
      "div",
      createElement(
        ".headline",
        createElement("strong", trigger),
        createElement("span.result", label),
        createElement("span.secondary.metadata", metadata),
      ),
      text && createElement("p", createElement("q", { dir: "auto" }, text)),
      reason && createElement("p.secondary", capitalizeText(reason)),
      reply && createElement("p.secondary", { dir: "auto" }, reply),
      sentence &&
        createElement(
          "p.secondary",
          "Nearest sentence: ",
          createElement("q", { dir: "auto" }, sentence),
        ),
      createElement(".chips", Object.entries(slots).map(createSlotChip)),
    ),
  );
}

function createTriggerRow(
  state,
  {
    id,
    sentences,
    sources,
    match,
    cooldown_seconds,
    meeting,
    allowed_speakers,
    security_sensitive,
    is_from_automation,
  },
) {
  const labels = [
    security_sensitive && "Security-sensitive",
    is_from_automation && "From an automation",
    ...sources.map((slug) => getSourceName(state, slug)),
    allowed_speakers.length && `Allowed speakers: ${allowed_speakers.join(", ")}`,
    match === "anywhere" && "Anywhere in speech",
    cooldown_seconds && `${cooldown_seconds} s cooldown`,
    meeting && `Meeting: ${meeting}`,
  ];
  return createElement(
    "li",
    createElement("strong", id),
    sentences.map((sentence) => createElement("code", { dir: "auto" }, sentence)),
    createElement(
      ".chips",
      labels.filter(Boolean).map((label) => createElement("span.chip", label)),
    ),
  );
}
