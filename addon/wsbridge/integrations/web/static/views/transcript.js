// The view of one meeting: live transcript, controls and export.

import { coalesceCalls, requestJson } from "../api.js";
import { createElement, setChildren, setText } from "../dom.js";
import { createEmptyState, createIconLink } from "../widgets.js";
import { createMeetingActions } from "./meeting-actions.js";
import { createMeetingEditing } from "./meeting-editing.js";
import {
  createMeetingControls,
  createMeetingDetails,
  createStateChip,
  getMeetingPath,
} from "./meeting-widgets.js";
import { createParagraphList } from "./paragraphs.js";
import { createSourceWarnings } from "./source-warnings.js";

const AUTOSCROLL_THRESHOLD_PIXELS = 160;

export function createTranscriptView(state, id, highlightedNumber) {
  const titles = createElement(".titles");
  const controls = createMeetingControls(id);
  const actions = createMeetingActions();
  const paragraphs = createParagraphList(highlightedNumber);
  const editing = createMeetingEditing(paragraphs);
  const draft = createElement("p.draft", { dir: "auto" });
  const emptyState = createEmptyState("people");
  const sourceWarnings = createSourceWarnings(state);
  const header = createElement(
    "header",
    createIconLink("back", "All meetings", "#meetings"),
    titles,
    controls.node,
    sourceWarnings.node,
  );
  const transcript = createElement(".transcript", paragraphs.node, draft, emptyState);
  const footer = createElement(".meeting-footer", editing.node, actions.node);
  const node = createElement("section.card.narrow.meeting", header, transcript, footer);
  node.hidden = true;

  let meeting = null; // as rendered
  let storedMeeting = null;
  let slackChannels = [];
  let speakers = [];
  let loadError = null;
  let finalEntryCount = 0; // entries up to this number change only together with editCount
  let editCount = 0;
  const findActiveMeeting = () => state.active_meetings?.find((candidate) => candidate.id === id);

  const loadEntries = coalesceCalls(async () => {
    const isFirstLoad = !storedMeeting;
    let response = null;
    try {
      response = await requestJson("GET", `${getMeetingPath(id)}?after=${finalEntryCount}`);
      if (finalEntryCount && response.edit_count !== editCount) {
        response = await requestJson("GET", getMeetingPath(id));
        finalEntryCount = 0;
      }
      editCount = response.edit_count;
      loadError = null;
    } catch (error) {
      loadError = error;
    }
    if (!node.isConnected) return;
    applyWithAutoscroll(() => {
      if (response) {
        paragraphs.replaceEntries(finalEntryCount, response.entries);
        storedMeeting = response.meeting;
        slackChannels = response.slack_channels;
        speakers = response.speakers;
        finalEntryCount = response.final_entry_count;
      } else if (loadError.status === 404) {
        paragraphs.replaceEntries(0, []);
        storedMeeting = null;
        finalEntryCount = 0;
      }
      renderMeeting();
    });
    if (isFirstLoad) node.querySelector("mark")?.scrollIntoView({ block: "center" });
  });

  /** An active meeting comes from the live state, so its controls do not depend on the store. */
  function renderMeeting() {
    const previousState = meeting?.state;
    meeting = findActiveMeeting() ?? storedMeeting;
    node.hidden = !meeting && !loadError;
    header.hidden = footer.hidden = !meeting;
    emptyState.hidden = paragraphs.node.hasChildNodes() && !loadError;
    setText(emptyState.lastChild, getEmptyMessage());
    if (!meeting) return;
    controls.updateView(meeting);
    actions.updateView(meeting, slackChannels);
    editing.updateView(meeting, speakers);
    if (meeting.state === previousState) return;
    const title = createElement("h2", { dir: "auto" }, meeting.title);
    setChildren(
      titles,
      createElement(".headline", title, createStateChip(meeting)),
      createMeetingDetails(meeting),
    );
  }

  function getEmptyMessage() {
    const isNotSavedYet = meeting && loadError?.status === 404;
    if (loadError && !isNotSavedYet) return loadError.message;
    return meeting?.state === "off" ? "Nothing was said." : "No text has been saved yet.";
  }

  /** Keep a running meeting scrolled to its end, unless the user has scrolled up. */
  function applyWithAutoscroll(applyChange) {
    const page = document.documentElement;
    const wasAtEnd = page.scrollHeight - scrollY - innerHeight < AUTOSCROLL_THRESHOLD_PIXELS;
    applyChange();
    if (wasAtEnd && findActiveMeeting()) scrollTo(0, page.scrollHeight);
  }

  function updateView(changes) {
    const activeMeeting = findActiveMeeting();
    if (changes.active_meetings && activeMeeting) renderMeeting();
    if (changes.revision || (changes.active_meetings && !activeMeeting)) loadEntries();
    const slugs = activeMeeting?.state === "on" ? Object.keys(activeMeeting.sources) : [];
    sourceWarnings.updateView(state.sources.filter(({ slug }) => slugs.includes(slug)));
    const text = slugs.map((slug) => state[`live/${slug}`]?.draft).find(Boolean) ?? "";
    if (text !== draft.textContent) applyWithAutoscroll(() => setText(draft, text));
  }
  return { node, updateView };
}
