// Widgets shared by several views.

import { createElement, setChildren } from "./dom.js";
import { createIcon } from "./icons.js";

const TOAST_MILLISECONDS = 6000;
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
let toastTimer;

/** Capitalize the first word, unless it is a URL or a config key. */
export const capitalizeText = (text) =>
  text.replace(/^[a-z](?=[a-z]*( |$))/, (first) => first.toUpperCase());

export const createTimestamp = (seconds) =>
  createElement("time", TIME_FORMAT.format(seconds * 1000));

export const createIconButton = (name, label, onclick) =>
  createElement(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, onclick },
    createIcon(name),
  );

export const createIconLink = (name, label, href) =>
  createElement("a.icon-button", { "aria-label": label, title: label, href }, createIcon(name));

export const createNotice = (severity, ...text) =>
  createElement(
    `.notice.${severity}`,
    createIcon(severity === "progress" ? "download" : "warning"),
    createElement("p", ...text),
  );

export const createEmptyState = (name, ...text) =>
  createElement(".empty", createIcon(name), createElement("p", ...text));

export const createCard = (title, ...content) =>
  createElement("section.card", createElement("h2", title), ...content);

export function createForm(selector, onSubmit, ...content) {
  let isSubmitting = false;
  async function handleSubmit(event) {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    try {
      await onSubmit();
    } finally {
      isSubmitting = false;
    }
  }
  return createElement(`form${selector}`, { onsubmit: handleSubmit }, ...content);
}

/** `options` is an array of [value, label] pairs. */
export function createSelect(label, options, selectedValue, onchange = () => {}) {
  const createOption = ([value, text]) =>
    createElement("option", { value, selected: value === selectedValue }, text);
  const attributes = { "aria-label": label, onchange: (event) => onchange(event.target.value) };
  return createElement("select", attributes, options.map(createOption));
}

export const getSourceOptions = (state) => state.sources.map(({ slug, name }) => [slug, name]);

/** A select that navigates to `#VIEW/SLUG`. */
export function createSourcePicker(viewName, options, selectedSlug) {
  const navigateToSource = (slug) => (location.hash = `${viewName}/${slug}`);
  const picker = createSelect("Source", options, selectedSlug, navigateToSource);
  picker.classList.add("source-picker");
  return picker;
}

export const getSourceName = (state, slug) =>
  state.sources.find((source) => source.slug === slug)?.name ?? slug;

export function showToast(text) {
  const container = setChildren(document.getElementById("toast"), createElement("p", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setChildren(container), TOAST_MILLISECONDS);
}

/**
 * Show a modal dialog, whose button `confirmLabel` calls `onConfirm`. If that throws, the dialog
 * stays open with the error and the content of its `fields`.
 */
export function showDialog({ title, description, fields = [], confirmLabel, isDanger }, onConfirm) {
  const errorText = createElement("p.dialog-error", { role: "alert", hidden: true });
  async function handleSubmit() {
    try {
      await onConfirm();
      dialog.close();
    } catch (error) {
      if (!dialog.open) throw error;
      errorText.hidden = false;
      errorText.textContent = error.message;
    }
  }
  const cancelAttributes = { type: "button", autofocus: true, onclick: () => dialog.close() };
  const buttons = createElement(
    ".actions",
    createElement("button", cancelAttributes, "Cancel"),
    createElement(isDanger ? "button.danger" : "button.primary", confirmLabel),
  );
  const dialog = createElement(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    createElement("h2", title),
    createElement("p", description),
    createForm(".dialog-form", handleSubmit, ...fields, errorText, buttons),
  );
  document.body.appendChild(dialog).showModal();
}
