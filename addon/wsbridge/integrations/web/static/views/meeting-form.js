// The form that starts a meeting.

import { requestJson } from "../api.js";
import { captureMeeting } from "../capture/senders.js";
import { createElement } from "../dom.js";
import { createForm, createSelect } from "../widgets.js";

const DEFAULT_CHANNELS = "";
const NO_CHANNEL = "none";

// The user's Slack choice. It is module state, so that a re-render cannot reset it to the default.
let requestedChannel = DEFAULT_CHANNELS;

export function createStartForm(locations, onStarted) {
  const titleInput = createElement("input", {
    "aria-label": "Title",
    placeholder: "Title (optional)",
    maxlength: 200,
  });
  const locationSelect = createSelect(
    "Where",
    locations.map(({ slug, name }) => [slug, name]),
    null,
    renderChannelSelect,
  );
  let channelSelect = createElement("select");

  function renderChannelSelect() {
    const location = locations.find(({ slug }) => slug === locationSelect.value);
    const options = getChannelOptions(location);
    const isAvailable = options.some(([value]) => value === requestedChannel);
    const nextSelect = createSelect(
      "Slack",
      options,
      isAvailable ? requestedChannel : NO_CHANNEL,
      (value) => (requestedChannel = value),
    );
    nextSelect.hidden = !location.channels.length;
    channelSelect.replaceWith(nextSelect);
    channelSelect = nextSelect;
  }

  async function startMeeting() {
    const channel = channelSelect.hidden && !requestedChannel ? null : channelSelect.value || null;
    const body = { source: locationSelect.value, title: titleInput.value, channel };
    const sources = locations.find(({ slug }) => slug === body.source).captured_sources;
    const sendStart = () => requestJson("POST", "meetings", body);
    const meeting = await (sources.length ? captureMeeting(sources, sendStart) : sendStart());
    requestedChannel = DEFAULT_CHANNELS;
    onStarted(meeting);
  }

  const form = createForm(
    ".fields",
    startMeeting,
    titleInput,
    locationSelect,
    channelSelect,
    createElement("button.primary", "Start"),
  );
  renderChannelSelect();
  return form;
}

function getChannelOptions({ channels, default_channels }) {
  const hasSeveral = channels.length > 1;
  const defaultLabel = `Post to ${default_channels.join(", ")}${hasSeveral ? " (default)" : ""}`;
  return [
    ...(default_channels.length ? [[DEFAULT_CHANNELS, defaultLabel]] : []),
    ...(hasSeveral ? channels.map((name) => [name, `Only to ${name}`]) : []),
    [NO_CHANNEL, "Keep out of Slack"],
  ];
}
