// One window in the tuning view: its words aligned with the previous text, and what changed.

import { createElement } from "../dom.js";

const MAX_VOTE_DOTS = 5;

export function createSeam(window, requiredVotes) {
  const { words, match, removals, rejection_reason } = window;
  const addedCount = words.filter((_, index) => getWordRole(window, index) === "added").length;
  const summary = [
    match > 0 && `${match} matched`,
    removals.length > 0 && `${removals.length} removed`,
    words.length ? `${addedCount} new` : "No words",
  ];
  return createElement(
    "li",
    createElement(
      ".headline",
      createElement("strong", `${(window.end - window.window_start).toFixed(1)} s`),
      createElement("span.secondary", summary.filter(Boolean).join(" · ")),
    ),
    createAlignment(window, requiredVotes),
    rejection_reason &&
      createElement(
        "p.explanation",
        createElement("span.word.rejected", "Rejected"),
        rejection_reason,
      ),
    [...new Set(removals.map(([, reason]) => reason))].map((reason) =>
      createRemovalExplanation(window, reason),
    ),
  );
}

/** The role of `window.words[index]`. A word with one vote was not in the draft before. */
export function getWordRole({ words, votes, skip, match }, index) {
  if (index < skip && index >= skip - match) return "matched";
  if (words[index].final && !votes[index]) return "final";
  return votes[index] === 1 ? "added" : "unchanged";
}

export function createVoteDots(voteCount, requiredVotes) {
  if (!voteCount) return createElement("span.votes");
  const length = Math.min(Math.max(voteCount, requiredVotes), MAX_VOTE_DOTS);
  const dots = Array.from({ length }, (_, index) =>
    createElement(index < voteCount ? "i.filled" : "i"),
  );
  const label = `${voteCount} of ${requiredVotes} votes`;
  return createElement("span.votes", { role: "img", "aria-label": label }, dots);
}

function getPreviousWordRole({ previous, removals, keep, match }, index) {
  if (removals.some(([removedIndex]) => removedIndex === index)) return "removed";
  if (index < keep && index >= keep - match) return "matched";
  return previous[index].final ? "final" : "unchanged";
}

/** Columns of a previous word above a window's word, aligned at the seam. They wrap as needed. */
function createAlignment(window, requiredVotes) {
  const { previous, words, votes, match } = window;
  if (!previous.length && !words.length) return null;
  // Without a match, the seam follows the last word that this window cannot change.
  const isImmutable = (word) => word.final || (word.start + word.end) / 2 < window.window_start;
  const getSeamIndex = (list, index) => (match ? index : list.filter(isImmutable).length);
  const [keep, skip] = [getSeamIndex(previous, window.keep), getSeamIndex(words, window.skip)];
  const seamColumn = Math.max(keep, skip);
  const length = seamColumn + Math.max(previous.length - keep, words.length - skip);

  function createColumn(_, column) {
    const [previousIndex, index] = [keep, skip].map((seam) => column - seamColumn + seam);
    const [previousWord, word] = [previous[previousIndex], words[index]];
    return createElement(
      column === seamColumn ? ".column.seam-column" : ".column",
      createElement(
        ".previous",
        previousWord && createWordChip(previousWord, getPreviousWordRole(window, previousIndex)),
      ),
      createElement(".current", word && createWordChip(word, getWordRole(window, index))),
      createVoteDots(votes[index], requiredVotes),
    );
  }
  return createElement(
    ".alignment",
    createElement(
      ".column.secondary",
      createElement("span", "Before"),
      createElement("span", "Window"),
    ),
    Array.from({ length }, createColumn),
  );
}

function createRemovalExplanation({ previous, removals }, reason) {
  const text = removals
    .filter(([, wordReason]) => wordReason === reason)
    .map(([index]) => previous[index].text)
    .join(" ");
  return createElement("p.explanation", createElement("q", { dir: "auto" }, text), reason);
}

const createWordChip = ({ text, probability }, role) =>
  createElement(
    `${role === "removed" ? "del" : "span"}.word.${role}`,
    { title: `Probability ${probability}` },
    text,
  );
