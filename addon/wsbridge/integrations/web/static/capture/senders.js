// This page's senders, which persist across view changes, and the indicator that lists them.

import { RequestError } from "../api.js";
import { createElement, renderList } from "../dom.js";
import { createIcon } from "../icons.js";
import { loadValue, saveValue } from "../storage.js";
import { closeStream, openMicrophone, openTab, requireSecureContext } from "./inputs.js";
import { AudioSender } from "./sender.js";

const RESTORE_STORAGE_KEY = "wsbridge.capture";
const INPUT_LABELS = { microphone: "this microphone", tab: "the shared tab" };
const NOT_STARTED_MESSAGE = "The meeting was not started. Another may be running at that location.";

const senders = new Map(); // by slug; a failed one stays until it is dismissed
const sourceNames = new Map();
const stopChannel = new BroadcastChannel("wsbridge.stop"); // to this browser's other tabs
let wakeLock = null;

export const captureIndicator = createElement(".capture-indicator");

/** Start sending `input` to a source. Call it during a click. */
export async function startCapture({ slug, name, is_meeting_only }, input) {
  requireSecureContext();
  const stream = input === "tab" ? await openTab() : null;
  addSender(slug, name, input, { stream, echoCancellation: is_meeting_only });
  if (input === "microphone" && !is_meeting_only) saveValue(RESTORE_STORAGE_KEY, slug);
}

/** Send the input of each of `sources`, then call `startMeeting`. A failure closes them all. */
export async function captureMeeting(sources, startMeeting) {
  const streams = {};
  const startedSenders = [];
  try {
    const echoCancellation = sources.some(({ inputs }) => inputs.includes("tab"));
    if (echoCancellation) streams.tab = await openTab();
    streams.microphone = await openMicrophone(echoCancellation);
    for (const {
      slug,
      inputs: [input],
    } of sources) {
      if (isActive(senders.get(slug))) throw new RequestError("This page is already recording.");
      const options = { stream: streams[input], echoCancellation, meetingId: "" };
      startedSenders.push(addSender(slug, "the meeting", input, options));
    }
    for (const sender of startedSenders) {
      if (!(await sender.firstAudio)) throw new RequestError(NOT_STARTED_MESSAGE);
    }
    return await startMeeting();
  } catch (error) {
    startedSenders.forEach((sender) => sender.stop());
    Object.values(streams).forEach(closeStream);
    throw error;
  }
}

/** Continue after a reload, or on a tablet whose token is limited to the source, until stopped. */
export function restoreCapture({ sources, scope }) {
  const source = sources.find(({ slug }) => slug === loadValue(RESTORE_STORAGE_KEY));
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  if (!source?.inputs.length || sourceNames.has(source.slug) || !isSecureContext) return;
  if (scope || isReload) addSender(source.slug, source.name, "microphone", { isRestored: true });
  else saveValue(RESTORE_STORAGE_KEY, "");
}

const isActive = (sender) => sender !== undefined && sender.state !== "stopped";

function addSender(slug, name, input, options) {
  senders.get(slug)?.stop();
  sourceNames.set(slug, name);
  senders.set(slug, new AudioSender(slug, input, options, renderIndicator));
  renderIndicator();
  return senders.get(slug);
}

/** Also stop this browser's other tabs, since a waiting one would take over the source. */
function handleStopClick(slug) {
  if (isActive(senders.get(slug))) stopChannel.postMessage(slug);
  removeSender(slug);
}

function removeSender(slug) {
  if (loadValue(RESTORE_STORAGE_KEY) === slug) saveValue(RESTORE_STORAGE_KEY, "");
  senders.get(slug)?.stop();
  senders.delete(slug);
  renderIndicator();
}

function renderIndicator() {
  const visible = [...senders.values()].filter((sender) => isActive(sender) || sender.errorMessage);
  const getKey = ({ slug, input, state }) => [slug, input, state];
  renderList(captureIndicator, visible, createIndicatorRow, getKey);
  updateWakeLock();
}

function createIndicatorRow({ slug, input, state, errorMessage }) {
  const [name, label] = [sourceNames.get(slug), INPUT_LABELS[input]];
  const texts = {
    connecting: `Connecting ${label} to ${name}…`,
    capturing: `Capturing ${label} for ${name}`,
    muted: `${name} is muted, so ${label} is not captured`,
    blocked: `Tap this page to capture ${label} for ${name}`,
    waiting: `Another page is sending to ${name}. When it stops, ${label} is captured`,
    stopped: `${name}: ${errorMessage}`,
  };
  const icons = { muted: "muted", stopped: "warning" };
  const action = state === "stopped" ? "Dismiss" : "Stop capturing";
  return createElement(
    `.notice.capture.${state}`,
    createIcon(icons[state] ?? "microphone"),
    createElement("p", texts[state]),
    createElement("button", { onclick: () => handleStopClick(slug) }, action),
  );
}

/** A tablet stops capturing when its screen turns off. */
function updateWakeLock() {
  const isNeeded = [...senders.values()].some(isActive) && !document.hidden;
  if (isNeeded) wakeLock ??= navigator.wakeLock?.request("screen").catch(() => null);
  if (isNeeded || !wakeLock) return;
  wakeLock.then((lock) => lock?.release());
  wakeLock = null;
}

stopChannel.onmessage = ({ data }) => removeSender(data);
document.addEventListener("visibilitychange", updateWakeLock);
addEventListener("click", () =>
  [...senders.values()].filter(isActive).forEach((sender) => sender.resume()),
);
