// The enrolled speakers, and the form that enrolls one from a source.

import { requestJson } from "../api.js";
import { createElement, renderList } from "../dom.js";
import {
  createCard,
  createEmptyState,
  createForm,
  createIconButton,
  createNotice,
  createSelect,
  getSourceOptions,
  showDialog,
  showToast,
} from "../widgets.js";

const INSTRUCTIONS =
  "With their consent, have the person speak or read aloud for 20 seconds, alone. " +
  "Only a numeric voice profile is stored, no audio.";

const getNameKey = (name) => name.trim().replace(/\s+/g, " ").normalize("NFKC").toLowerCase();

export function createSpeakersView(state) {
  const abortController = new AbortController();
  const list = createElement("ul.rows");
  const emptyState = createEmptyState("people", "Nobody is enrolled.");
  const nameInput = createElement("input", {
    "aria-label": "Name",
    placeholder: "Name",
    maxlength: 60,
    required: true,
  });
  const sourceSelect = createSelect("Source", getSourceOptions(state));
  const recordButton = createElement("button.primary", "Record");
  const notice = createNotice("progress", "Recording. Keep speaking until this message closes.");
  notice.hidden = emptyState.hidden = true;

  async function loadSpeakers() {
    const { names } = await requestJson("GET", "speakers");
    renderList(list, names, createRow, (name) => name);
    emptyState.hidden = names.length > 0;
    return names;
  }

  function createRow(name) {
    const button = createIconButton("delete", `Delete ${name}`, () => deleteSpeaker(name));
    return createElement(
      "li.enrolled-speaker",
      createElement("span", { dir: "auto" }, name),
      button,
    );
  }

  /** Enroll, after a confirmation if that replaces an enrollment. */
  async function submitName() {
    const names = await loadSpeakers();
    const name = names.find((item) => getNameKey(item) === getNameKey(nameInput.value));
    if (!name) return enrollSpeaker();
    const description = "The recorded voice replaces the enrolled one, also in allowed_speakers.";
    const options = { title: `Replace ${name}?`, description, confirmLabel: "Record again" };
    showDialog(options, () => void enrollSpeaker()); // Not awaited, so that the dialog closes
  }

  async function enrollSpeaker() {
    const body = { name: nameInput.value, source: sourceSelect.value };
    const { signal } = abortController;
    notice.hidden = false;
    recordButton.disabled = true;
    try {
      const { name, similar_name } = await requestJson("POST", "speakers", body, { signal });
      const warning = similar_name
        ? ` The voice resembles that of ${similar_name}, so commands may identify neither.`
        : "";
      showToast(`Enrolled ${name}.${warning}`);
      nameInput.value = "";
    } finally {
      notice.hidden = true;
      recordButton.disabled = false;
    }
    await loadSpeakers();
  }

  function deleteSpeaker(name) {
    const description = "Triggers that allow only this speaker will no longer fire.";
    const options = { title: `Delete ${name}?`, description };
    showDialog({ ...options, confirmLabel: "Delete", isDanger: true }, async () => {
      await requestJson("POST", "speakers/delete", { name });
      await loadSpeakers();
    });
  }

  loadSpeakers();
  const enrollCard = createCard(
    "Enroll a speaker",
    createElement("p.secondary.subtitle", INSTRUCTIONS),
    createForm(".fields", submitName, nameInput, sourceSelect, recordButton),
    notice,
  );
  const listCard = createCard("Enrolled speakers", list, emptyState);
  return {
    node: createElement(".stack.narrow", enrollCard, listCard),
    // Otherwise the server would enroll whoever speaks next.
    dispose: () => abortController.abort("The enrollment was cancelled."),
  };
}
