// The sources view: one card per source.

import { setCooldown } from "../activation.js";
import { createElement, setChildren, setText, renderList } from "../dom.js";
import { createIcon } from "../icons.js";
import { sendRequest } from "../api.js";
import { startCapture } from "../capture/senders.js";
import { capitalizeText, createEmptyState, createIconLink, createNotice } from "../widgets.js";

const METER_FLOOR_DECIBELS = -70;
const CLIPPING_DECIBELS = -1;
const STATE_LABELS = { silent: "No audio signal", offline: "Status unknown" };
const INPUT_ACTIONS = { microphone: "Use this microphone", tab: "Share a tab" };
const MEETING_LABELS = { off: "", on: "In a meeting", paused: "Meeting paused" };

export function createSourcesView(state, selectedSource) {
  const cards = (selectedSource ? [selectedSource] : state.sources).map(createSourceCard);
  const node = cards.length
    ? createElement(
        ".sources",
        cards.map((card) => card.node),
      )
    : createEmptyState("microphone", "No sources are configured.");
  return { node, updateView: (changes) => cards.forEach((card) => card.updateView(changes)) };
}

function createSourceCard(source) {
  const { slug, name, area, kind, accept_commands, inputs } = source;
  const captureButtons = createElement(
    ".capture-buttons",
    inputs.map((input) =>
      createElement("button", { onclick: () => startCapture(source, input) }, INPUT_ACTIONS[input]),
    ),
  );
  const badge = createElement(".badge");
  const stateLabel = createElement("span.state");
  const reason = createElement(".reason");
  const listeningSwitch = createElement("input.switch", {
    type: "checkbox",
    role: "switch",
    "aria-label": `Listen to ${name}`,
    title: "Listen or mute",
    onclick(event) {
      event.preventDefault(); // `checked` changes only with the server's status
      sendRequest("POST", `sources/${slug}/listening`, { listening: listeningSwitch.checked });
    },
  });
  const level = createElement(".level");
  const meter = createElement(
    ".meter",
    {
      role: "meter",
      "aria-label": "Input level in decibels",
      "aria-valuemin": METER_FLOOR_DECIBELS,
      "aria-valuemax": 0,
      "aria-valuenow": METER_FLOOR_DECIBELS,
    },
    level,
  );
  const phrases = createElement(".phrases");
  const finalized = createElement("span.finalized");
  const draft = createElement("span.draft");
  const hint = createElement("p.hint");
  const speech = createElement("span.speech");
  const delay = createElement("span.delay", { title: "From the end of a word until it was final" });
  const dictation = createElement("span.chip.live", { role: "status" }, "Dictating");
  const meeting = createElement("a.chip.live", { href: "#meetings" });
  const node = createElement(
    "section.card.source",
    { "aria-label": name },
    createElement(
      "header",
      badge,
      createElement(
        ".titles",
        createElement("h2", name),
        createElement("p.secondary", stateLabel, area && area !== name && ` · ${area}`),
      ),
      listeningSwitch,
    ),
    createElement(
      ".meter-row",
      meter,
      accept_commands && createElement("span.secondary", "Accepts commands"),
    ),
    reason,
    inputs.length > 0 && captureButtons,
    createElement(
      ".source-text",
      createElement("div", phrases, createElement("p", { dir: "auto" }, finalized, draft)),
      hint,
    ),
    createElement(
      "footer",
      speech,
      delay,
      dictation,
      meeting,
      createIconLink("expand", `Full-screen captions for ${name}`, `#captions/${slug}`),
    ),
  );

  function renderStatus(status) {
    const isMuted = status.state === "muted";
    const isOffline = status.state === "offline";
    if (node.dataset.state !== status.state) setCooldown(listeningSwitch, isMuted);
    node.dataset.state = status.state;
    listeningSwitch.hidden = isOffline;
    captureButtons.hidden = status.state !== "disconnected" || status.receiving;
    if (isOffline) renderLevel(METER_FLOOR_DECIBELS);
    node.classList.toggle("speaking", status.speaking);
    listeningSwitch.checked = !isMuted;
    setChildren(badge, createIcon(isMuted ? "muted" : kind));
    const reasonText = capitalizeText(status.reason);
    setChildren(reason, reasonText !== "" && createNotice("plain", reasonText));
    setText(stateLabel, STATE_LABELS[status.state] ?? capitalizeText(status.state));
    setText(speech, status.speaking ? "Speech" : "No speech");
    speech.hidden = isMuted || isOffline || status.state === "disconnected";
    setText(delay, status.delay ? `Delay ${status.delay.toFixed(1)} s` : "");
    setText(meeting, MEETING_LABELS[status.meeting]);
    setText(hint, getHint(status));
    dictation.hidden = !status.dictating;
    meeting.hidden = status.meeting === "off";
    meeting.classList.toggle("paused", status.meeting === "paused");
  }

  function renderLevel(decibels) {
    meter.ariaValueNow = decibels;
    level.style.transform = `scaleX(${1 - decibels / METER_FLOOR_DECIBELS})`;
    level.classList.toggle("clipping", decibels > CLIPPING_DECIBELS);
  }

  function renderPhrases(items) {
    renderList(phrases, items, ({ text }) => createElement("p", { dir: "auto" }, text));
  }

  function renderLiveWords(words) {
    setText(finalized, words.finalized);
    setText(draft, words.draft);
  }

  const renderers = {
    status: renderStatus,
    level: renderLevel,
    phrases: renderPhrases,
    live: renderLiveWords,
  };
  function updateView(changes) {
    for (const [key, renderValue] of Object.entries(renderers)) {
      if (`${key}/${slug}` in changes) renderValue(changes[`${key}/${slug}`]);
    }
    const isBlank = !phrases.firstChild && !finalized.textContent && !draft.textContent;
    if (hint.hidden === isBlank) hint.hidden = !isBlank;
  }
  return { node, updateView };
}

function getHint({ state, meeting }) {
  if (state === "muted") return "Nothing is heard while this source is muted.";
  if (meeting === "paused") return "No text is shown while the meeting is paused.";
  return state === "listening" ? "What is said here appears as it is spoken." : "";
}
