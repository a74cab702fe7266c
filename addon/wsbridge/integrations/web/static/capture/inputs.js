// Opens the microphone or a shared tab. A failure throws a `RequestError` that says what to do.

import { RequestError } from "../api.js";

const MICROPHONE_ERRORS = {
  NotAllowedError:
    "The microphone is blocked. Allow it in this site's settings, next to the address bar, " +
    "and in the system's privacy settings.",
  NotFoundError: "This device has no microphone. Connect one, and try again.",
};
// These filters are tuned for human listeners, and would distort the model's input.
const RAW_AUDIO_CONSTRAINTS = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

export function requireSecureContext() {
  if (isSecureContext) return;
  throw new RequestError(
    "Browsers capture audio only over HTTPS. Set web.cert_file and open the https address; " +
      "in Home Assistant's panel, open Home Assistant over HTTPS.",
  );
}

/** With `echoCancellation`, loudspeaker output is removed from the microphone's signal. */
export async function openMicrophone(echoCancellation = false) {
  requireSecureContext();
  const constraints = { audio: { ...RAW_AUDIO_CONSTRAINTS, echoCancellation } };
  return navigator.mediaDevices.getUserMedia(constraints).catch((error) => {
    throw new RequestError(
      MICROPHONE_ERRORS[error.name] ??
        "The microphone cannot be opened. Close other programs that use it, and try again.",
    );
  });
}

/** Call it during a click. Browsers require a video track, which is never read. */
export async function openTab() {
  requireSecureContext();
  const hint = "Share a tab in desktop Chrome or Edge, with “Also share tab audio” turned on.";
  const options = {
    audio: RAW_AUDIO_CONSTRAINTS,
    video: { displaySurface: "browser", frameRate: 1, width: 160 },
    selfBrowserSurface: "exclude",
  };
  const stream = await navigator.mediaDevices.getDisplayMedia?.(options).catch(() => null);
  if (!stream) throw new RequestError(`No tab was shared. ${hint}`);
  if (stream.getAudioTracks().length) return stream;
  closeStream(stream);
  throw new RequestError(`The shared stream has no audio track. ${hint}`);
}

export const closeStream = (stream) => stream?.getTracks().forEach((track) => track.stop());
