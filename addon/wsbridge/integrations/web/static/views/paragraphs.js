// A transcript's entries, grouped into paragraphs.

import { createElement } from "../dom.js";

export function createParagraphList(highlightedNumber) {
  const node = createElement(".paragraphs");
  const rows = []; // { number, json, span }, in transcript order

  /** Replace the entries numbered above `afterNumber`. Leading unchanged ones keep their nodes. */
  function replaceEntries(afterNumber, entries) {
    const firstIndex = rows.findLastIndex((row) => row.number <= afterNumber) + 1;
    let unchangedCount = 0;
    while (
      unchangedCount < entries.length &&
      rows[firstIndex + unchangedCount]?.json === JSON.stringify(entries[unchangedCount])
    ) {
      unchangedCount += 1;
    }
    for (const { span } of rows.splice(firstIndex + unchangedCount).reverse()) {
      (span.previousSibling ? span : span.closest(".paragraph")).remove();
    }
    entries.slice(unchangedCount).forEach(appendEntry);
  }

  function appendEntry(entry) {
    const turn = JSON.stringify([entry.is_note, entry.label]);
    if (entry.opens_paragraph || turn !== node.lastChild?.dataset.turn) {
      node.append(createParagraph(entry));
      node.lastChild.dataset.turn = turn;
    }
    const text =
      entry.number === highlightedNumber ? createElement("mark", entry.text) : entry.text;
    const span = createElement("span", text, " ");
    node.lastChild.querySelector("p").append(span);
    rows.push({ number: entry.number, json: JSON.stringify(entry), span });
  }

  /** Turn each phrase into a button, until one is passed to `onSelect` or Escape is pressed. */
  function enableSelection(onSelect) {
    const phrases = rows.filter(({ json }) => !JSON.parse(json).is_note);
    function setSelectable(isSelectable) {
      for (const { span } of phrases) {
        span.role = isSelectable ? "button" : null;
        if (isSelectable) span.tabIndex = 0;
        else span.removeAttribute("tabindex");
      }
      node.onclick = node.onkeydown = isSelectable ? handleEvent : null;
    }
    function handleEvent(event) {
      const row = phrases.find(({ span }) => span.contains(event.target));
      if (event.key === "Escape") setSelectable(false);
      if (!row || (event.key && !["Enter", " "].includes(event.key))) return;
      event.preventDefault();
      setSelectable(false);
      onSelect(JSON.parse(row.json));
    }
    setSelectable(true);
    const isAboveMiddle = ({ span }) =>
      span.closest(".paragraph").getBoundingClientRect().top < innerHeight / 2;
    (phrases.findLast(isAboveMiddle) ?? phrases[0])?.span.focus({ preventScroll: true });
  }
  return { node, replaceEntries, enableSelection };
}

const createParagraph = ({ offset, label, is_note }) =>
  createElement(
    is_note ? ".paragraph.note" : ".paragraph",
    createElement("time.secondary", offset),
    createElement(
      "div",
      label && createElement("span.speaker", label),
      createElement("p", { dir: "auto" }),
    ),
  );
