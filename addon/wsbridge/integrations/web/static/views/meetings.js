// The meetings view: active meetings, start form, stored meetings and search.

import { createElement, setChildren, setText, renderList } from "../dom.js";
import { requestJson, coalesceCalls } from "../api.js";
import { createCard, createEmptyState } from "../widgets.js";
import { createStartForm } from "./meeting-form.js";
import { createMeetingDetails, createStateChip, getMeetingPath } from "./meeting-widgets.js";
import { createSpeakersView } from "./speakers.js";
import { createTranscriptView } from "./transcript.js";

const PAGE_SIZE = 30;
let query = ""; // persists while a search result is open

export function createMeetingsView(state, id, entryNumber) {
  if (id === "speakers") return createSpeakersView(state);
  if (id) return createTranscriptView(state, id, Number(entryNumber));

  const startForm = createElement("div");
  const startCard = createCard(
    "Start a meeting",
    createElement(
      "p.secondary.subtitle",
      "Only what is said in a meeting is stored. ",
      createElement("a", { href: "#meetings/speakers" }, "Enroll speakers"),
      " to see their names.",
    ),
    startForm,
  );
  const activeList = createElement("ul.rows.meetings");
  const activeCard = createCard("In progress", activeList);
  const list = createElement("ul.rows.meetings");
  const emptyState = createEmptyState("people");
  const truncationNotice = createElement(
    "p.secondary.more",
    "More phrases match. Add a word to narrow the search.",
  );
  const moreButton = createElement(
    "button.more.repeatable",
    { onclick: loadNextPage },
    "Show more",
  );
  const searchInput = createElement("input", {
    type: "search",
    placeholder: "Search what was said",
    "aria-label": "Search what was said",
    maxlength: 200,
    value: query,
    oninput() {
      query = searchInput.value.trim();
      loadList();
    },
  });
  activeCard.hidden = emptyState.hidden = truncationNotice.hidden = moreButton.hidden = true;
  let limit = PAGE_SIZE;

  let response = null;
  let errorMessage = "";

  const loadList = coalesceCalls(async () => {
    const text = query;
    try {
      const pendingResponse = text
        ? requestJson("POST", "search", { text })
        : requestJson("GET", `meetings?limit=${limit}`);
      response = { text, ...(await pendingResponse) };
      errorMessage = "";
    } catch (error) {
      response = { text, meetings: [], hits: [], more: false };
      errorMessage = error.message;
    }
    renderResponse();
  });

  function renderResponse() {
    if (!response) return;
    const { text, hits, meetings, more } = response;
    if (text) {
      const getKey = ({ meeting, entry }) => [meeting.id, entry.number, text, entry.text];
      renderList(list, hits, (hit) => createSearchResultRow(hit, text), getKey);
    } else {
      const activeIds = new Set(state.active_meetings?.map((meeting) => meeting.id));
      const inactiveMeetings = meetings.filter((meeting) => !activeIds.has(meeting.id));
      renderList(list, inactiveMeetings, createMeetingRow, getMeetingKey);
    }
    const emptyMessage = text ? "No meeting has those words." : "No finished meetings yet.";
    setText(emptyState.lastChild, errorMessage || emptyMessage);
    emptyState.hidden = list.children.length > 0;
    moreButton.hidden = !more || Boolean(text);
    truncationNotice.hidden = !more || !text;
  }

  function loadNextPage() {
    limit += PAGE_SIZE;
    loadList();
  }

  function openStartedMeeting(meeting) {
    // The live connection may not have delivered the meeting yet.
    state.active_meetings = [...(state.active_meetings ?? []), meeting];
    location.hash = getMeetingPath(meeting.id);
  }

  let renderedLocations;
  function updateView(changes) {
    if (changes.locations && JSON.stringify(changes.locations) !== renderedLocations) {
      renderedLocations = JSON.stringify(changes.locations);
      startCard.hidden = !changes.locations.length;
      setChildren(
        startForm,
        !startCard.hidden && createStartForm(changes.locations, openStartedMeeting),
      );
    }
    if (changes.active_meetings) {
      // These come from the live state, so they are listed even if the store fails.
      renderList(activeList, changes.active_meetings, createMeetingRow, getMeetingKey);
      activeCard.hidden = !changes.active_meetings.length;
      renderResponse();
    }
    if (changes.revision) loadList();
  }
  const transcriptsCard = createCard(
    "Transcripts",
    createElement(".fields.search", searchInput),
    list,
    emptyState,
    truncationNotice,
    moreButton,
  );
  return { node: createElement(".stack.narrow", activeCard, startCard, transcriptsCard), updateView };
}

const getMeetingKey = ({ id, state }) => [id, state];

const createMeetingRow = (meeting) =>
  createElement(
    "li",
    createElement(
      "a",
      { href: `#${getMeetingPath(meeting.id)}` },
      createElement(
        ".headline",
        createElement("strong", { dir: "auto" }, meeting.title),
        createStateChip(meeting),
      ),
      createMeetingDetails(meeting),
    ),
  );

const createSearchResultRow = ({ meeting, entry }, text) =>
  createElement(
    "li",
    createElement(
      "a",
      { href: `#${getMeetingPath(meeting.id)}/${entry.number}` },
      createElement(
        ".headline",
        createElement("strong", { dir: "auto" }, meeting.title),
        createElement("time.secondary", entry.offset),
      ),
      createElement("p", { dir: "auto" }, highlightTerms(entry.text, text)),
      createMeetingDetails(meeting),
    ),
  );

function highlightTerms(text, words) {
  const terms = words.match(/[\p{L}\p{N}]+/gu);
  if (!terms) return text;
  const fragments = text.split(new RegExp(`(${terms.join("|")})`, "iu"));
  return fragments.map((fragment, index) =>
    index % 2 ? createElement("mark", fragment) : fragment,
  );
}
