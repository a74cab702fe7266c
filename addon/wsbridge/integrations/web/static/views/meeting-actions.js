// Actions on a meeting's transcript: download, send to Slack and delete.

import { sendRequest } from "../api.js";
import { createElement } from "../dom.js";
import { createIcon } from "../icons.js";
import { createSelect, showDialog, showToast } from "../widgets.js";
import { getMeetingPath } from "./meeting-widgets.js";

const FORMATS = [
  ["md", "Markdown"],
  ["txt", "Plain text"],
  ["srt", "SRT subtitles"],
  ["vtt", "WebVTT"],
  ["jsonl", "JSON lines"],
  ["rttm", "RTTM speaker turns"],
];
const OBJECT_URL_LIFETIME_MILLISECONDS = 60_000;

export function createMeetingActions() {
  let meeting;
  let slackChannels = [];
  const formatSelect = createSelect("Format", FORMATS);
  const deleteButton = createElement(
    "button.danger",
    { onclick: deleteMeeting },
    createIcon("delete"),
    "Delete",
  );
  const sendButton = createElement(
    "button",
    { onclick: sendMeeting },
    createIcon("send"),
    "Send to Slack",
  );
  const node = createElement(
    ".actions.export-actions",
    formatSelect,
    createElement("button", { onclick: downloadTranscript }, createIcon("download"), "Download"),
    sendButton,
    deleteButton,
  );

  async function downloadTranscript() {
    const format = formatSelect.value;
    const response = await sendRequest("GET", `${getMeetingPath(meeting.id)}/${format}`);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: `${meeting.title}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MILLISECONDS);
  }

  function sendMeeting() {
    const channelSelect = createSelect(
      "Channel",
      slackChannels.map((name) => [name, name]),
    );
    const description = "Everyone in the channel will be able to read the whole transcript.";
    const options = { title: "Send to Slack?", description, fields: [channelSelect] };
    showDialog({ ...options, confirmLabel: "Send", isDanger: true }, async () => {
      const channel = channelSelect.value;
      await sendRequest("POST", `${getMeetingPath(meeting.id)}/send`, { channel });
      showToast(`Queued for ${channel}.`);
    });
  }

  function deleteMeeting() {
    const slackNote = meeting.channels.length ? " What was posted to Slack stays there." : "";
    const description = `Its text will be deleted permanently.${slackNote}`;
    const options = { title: "Delete this meeting?", description };
    showDialog({ ...options, confirmLabel: "Delete", isDanger: true }, async () => {
      await sendRequest("DELETE", getMeetingPath(meeting.id));
      location.hash = "meetings";
    });
  }

  function updateView(latestMeeting, availableChannels) {
    meeting = latestMeeting;
    slackChannels = availableChannels;
    sendButton.hidden = meeting.state !== "off" || !slackChannels.length;
    deleteButton.hidden = meeting.state !== "off";
  }
  return { node, updateView };
}
