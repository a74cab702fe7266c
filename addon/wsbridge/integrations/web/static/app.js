// Routing and page layout. A view factory takes the state and the route's arguments, and returns
// `node` and, optionally, `updateView(changes)` for the state keys that changed and `dispose()`.

import { installActivationFilter } from "./activation.js";
import { LiveConnection, RequestError, getToken, signIn, signOut } from "./api.js";
import { captureIndicator, restoreCapture } from "./capture/senders.js";
import { createElement, renderList, setChildren } from "./dom.js";
import { createIcon } from "./icons.js";
import { consumeUrlToken, findSource, parseRoute } from "./route.js";
import { createCaptionsView } from "./views/captions.js";
import { createMeetingsView } from "./views/meetings.js";
import { createSignInView } from "./views/sign-in.js";
import { createSourcesView } from "./views/sources.js";
import { createTriggersView } from "./views/triggers.js";
import { createTuningView } from "./views/tuning.js";
import {
  capitalizeText,
  createEmptyState,
  createIconButton,
  createNotice,
  showToast,
} from "./widgets.js";

const VIEWS = {
  sources: { icon: "microphone", create: createSourcesView, takesSource: true, allowsScope: true },
  captions: { icon: "captions", create: createCaptionsView, takesSource: true, allowsScope: true },
  triggers: { icon: "bolt", create: createTriggersView, takesSource: true },
  meetings: { icon: "people", create: createMeetingsView },
  tuning: { icon: "sliders", create: createTuningView, takesSource: true },
};

const RETENTION_MILLISECONDS = 600_000; // equals the server's history retention
const OFFLINE_STATUS = { state: "offline", reason: "", meeting: "off", speaking: false, delay: 0 };

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const banner = document.getElementById("banner");
const noticeList = createElement("div");
const signOutButton = createIconButton("exit", "Sign out", signOut);
const connection = new LiveConnection({ onChanges: handleChanges, onDisconnect: handleDisconnect });
const state = {};
let view = null;
let clearStateTimer = null;

/** An unknown view or source shows no text: a fallback could display another room's speech. */
function renderRoute() {
  const { name, viewArguments } = parseRoute();
  const definition = Object.hasOwn(VIEWS, name) && VIEWS[name];
  connection.subscribe(definition ? name : "");
  if (!state.sources) return;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  if (!definition) return showNotFound(`There is no such view: “${name}”.`);
  if (state.scope && !definition.allowsScope)
    return showNotFound("This token shows only its own source.");
  if (!definition.takesSource) return showView(name, definition.create(state, ...viewArguments));
  const identifier = viewArguments.join("/");
  const source = identifier ? findSource(state.sources, identifier) : null;
  if (source === undefined) showNotFound(`There is no such source: “${identifier}”.`);
  else showView(name, definition.create(state, source));
}

function showNotFound(message) {
  showView("not found", { node: createEmptyState("warning", message) });
}

function showView(name, nextView) {
  view?.dispose?.();
  view = nextView;
  document.body.dataset.view = name;
  document.title = `${capitalizeText(name)} · wsbridge`;
  setChildren(main, createElement("h1.visually-hidden", capitalizeText(name)), view.node);
  view.updateView?.(state);
}

function clearStateAndShowView(name, nextView) {
  for (const key of Object.keys(state)) delete state[key];
  document.querySelector("dialog")?.close(); // It may contain a phrase.
  showView(name, nextView);
}

function handleChanges(changes) {
  const haveSourcesChanged =
    changes.sources && JSON.stringify(changes.sources) !== JSON.stringify(state.sources);
  Object.assign(state, changes);
  for (const key of Object.keys(changes).filter((name) => changes[name] === null)) {
    delete state[key];
    delete changes[key];
  }
  setOffline(false);
  if (changes.notices) renderNotices(changes.notices);
  if (changes.sources) signOutButton.hidden = !getToken();
  if (changes.sources) {
    if (!changes.scope) delete state.scope; // An unscoped token may have replaced the scoped one.
    document.body.classList.toggle("scoped", Boolean(state.scope));
    restoreCapture(state);
  }
  if (haveSourcesChanged) renderRoute();
  else view.updateView?.(changes);
}

function handleDisconnect(error) {
  setOffline(!error.needsToken);
  if (error.needsToken) {
    renderNotices([]);
    signOutButton.hidden = true;
    clearStateAndShowView(
      "sign in",
      createSignInView(() => connection.open()),
    );
    main.querySelector("input").focus();
    return;
  }
  renderNotices([{ title: "Not connected", text: `${error.message} Retrying…`, is_error: true }]);
  // The last received statuses may no longer be true.
  const changes = Object.fromEntries(
    (state.sources ?? []).map(({ slug }) => [`status/${slug}`, OFFLINE_STATUS]),
  );
  Object.assign(state, changes);
  view?.updateView?.(changes);
}

/** Clear all text once the page has been offline for RETENTION_MILLISECONDS. */
function setOffline(isOffline) {
  if (isOffline === document.body.classList.contains("offline")) return;
  document.body.classList.toggle("offline", isOffline);
  clearTimeout(clearStateTimer);
  if (!isOffline) return;
  const clearState = () => clearStateAndShowView("not connected", {});
  clearStateTimer = setTimeout(clearState, RETENTION_MILLISECONDS);
}

function renderNotices(notices) {
  const renderNotice = ({ title, text, is_error }) =>
    createNotice(is_error ? "warning" : "progress", createElement("strong", `${title}: `), text);
  renderList(noticeList, notices, renderNotice, JSON.stringify);
}

/** Open the live connection, after signing in with `linkToken` if it is not empty. */
async function openConnection(linkToken) {
  if (linkToken) await signIn(linkToken).catch((error) => showToast(error.message));
  connection.open();
}

function handleNavigation() {
  const linkToken = consumeUrlToken();
  if (linkToken) openConnection(linkToken);
  // A picker that changes the route is replaced with its view, so focus its replacement.
  const hadPickerFocus = document.activeElement.matches(".source-picker");
  renderRoute();
  const picker = hadPickerFocus && main.querySelector(".source-picker");
  (picker || main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

for (const [name, { icon }] of Object.entries(VIEWS)) {
  nav.append(createElement("a", { href: `#${name}` }, createIcon(icon), capitalizeText(name)));
}
setChildren(banner, captureIndicator, noticeList);
signOutButton.hidden = true;
nav.after(signOutButton);
new ResizeObserver(() =>
  document.body.style.setProperty("--banner-height", `${banner.offsetHeight}px`),
).observe(banner);
installActivationFilter();
addEventListener("hashchange", handleNavigation);
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof RequestError)) return;
  event.preventDefault();
  showToast(event.reason.message);
});
openConnection(consumeUrlToken());
renderRoute();
