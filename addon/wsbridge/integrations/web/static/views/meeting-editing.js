// Corrections and notes for one meeting: rename a speaker, edit its text, add a note.

import { sendRequest } from "../api.js";
import { createElement } from "../dom.js";
import { createSelect, showDialog, showToast } from "../widgets.js";
import { getMeetingPath } from "./meeting-widgets.js";

/** Enter focuses the next field, or confirms the dialog in the last one. */
function handleEnterKey(event) {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (event.repeat) return;
  const { nextElementSibling, form } = event.target;
  if (nextElementSibling.matches("textarea")) nextElementSibling.focus();
  else form.requestSubmit();
}

/** A textarea, so that a long phrase or note wraps. */
function createTextField(label, value = "") {
  const attributes = { placeholder: label, "aria-label": label, onkeydown: handleEnterKey };
  return createElement("textarea", { ...attributes, autofocus: true, dir: "auto" }, value);
}

/** `paragraphs` is the list in which the user selects a phrase to correct. */
export function createMeetingEditing(paragraphs) {
  let meetingId;
  let speakers = [];
  const renameButton = createElement("button", { onclick: renameSpeaker }, "Rename speaker");
  const replaceButton = createElement("button", { onclick: replaceText }, "Replace text");
  const noteButton = createElement("button", { onclick: addNote }, "Add note");
  const correctButton = createElement("button", { onclick: selectPhrase }, "Correct a phrase");
  const node = createElement(
    ".actions",
    noteButton,
    renameButton,
    correctButton,
    replaceButton,
  );

  /** Show `fields` in a dialog, and post `context` and their values to `path` under their keys. */
  function submitFields(path, title, description, fields, context = {}) {
    showDialog({ title, description, fields: Object.values(fields), confirmLabel: "Save" }, () => {
      const values = Object.entries(fields).map(([key, field]) => [key, field.value]);
      const body = { ...context, ...Object.fromEntries(values) };
      return sendRequest("POST", `${getMeetingPath(meetingId)}/${path}`, body);
    });
  }

  function renameSpeaker() {
    const options = speakers.map((name) => [name, name]);
    const description = "The name of another speaker merges the two.";
    const fields = { speaker: createSelect("Speaker", options), name: createTextField("New name") };
    submitFields("rename-speaker", "Rename a speaker", description, fields);
  }

  function selectPhrase() {
    showToast("Select the phrase to correct.");
    paragraphs.enableSelection(correctPhrase);
  }

  function correctPhrase({ number, offset, text }) {
    const fields = { text: createTextField("Text", text) };
    const context = { number, displayed_text: text };
    submitFields("correct-phrase", "Correct a phrase", `Spoken at ${offset}.`, fields, context);
  }

  function replaceText() {
    const description =
      "Replaces these whole words, in any case, throughout the meeting. No new text deletes them.";
    const fields = { old: createTextField("Old text"), new: createTextField("New text") };
    submitFields("replace-text", "Replace text", description, fields);
  }

  function addNote() {
    const description = "It appears in the transcript at the current time.";
    submitFields("notes", "Add a note", description, { text: createTextField("Note") });
  }

  function updateView(meeting, speakerNames) {
    meetingId = meeting.id;
    speakers = speakerNames;
    const isRunning = meeting.state === "on" || meeting.state === "paused";
    noteButton.hidden = !isRunning;
    correctButton.hidden = replaceButton.hidden = meeting.state !== "off";
    renameButton.hidden = !speakers.length || !(isRunning || meeting.state === "off");
  }
  return { node, updateView };
}
