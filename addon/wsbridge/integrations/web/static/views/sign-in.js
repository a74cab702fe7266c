// The sign-in form.

import { signIn } from "../api.js";
import { createElement, setText } from "../dom.js";
import { createIcon } from "../icons.js";
import { decodeEscapes } from "../route.js";
import { createForm } from "../widgets.js";

export function createSignInView(onSignedIn) {
  const input = createElement("input", {
    type: "password",
    autocomplete: "current-password",
    placeholder: "Token",
    "aria-label": "Token",
    required: true,
  });
  const errorMessage = createElement("p.error-message", { role: "alert" });
  // A pasted sign-in link works like its token.
  const getInputToken = () =>
    input.value.replace(/^\s*https?:\/\/\S*[#?]token=(.*)/, (_, token) => decodeEscapes(token));
  const submitToken = () =>
    signIn(getInputToken()).then(onSignedIn, (error) => setText(errorMessage, error.message));
  const node = createForm(
    ".card.sign-in",
    submitToken,
    createElement(".badge", createIcon("lock")),
    createElement("h2", "This page is private"),
    createElement(
      "p.secondary",
      "Open the link that ",
      createElement("code", "wsbridge doctor --sign-in-link"),
      " prints, or enter the ",
      createElement("code", "web.token"),
      " from your config.",
    ),
    input,
    errorMessage,
    createElement("button.primary", "Sign in"),
  );
  return { node };
}
