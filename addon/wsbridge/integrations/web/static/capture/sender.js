// Sends one input to one source, and reconnects until it is stopped.

import { openSocket, sendRequest } from "../api.js";
import { closeStream, openMicrophone } from "./inputs.js";

const RECONNECT_DELAY_MILLISECONDS = 1000;
const HEARTBEAT_TIMEOUT_MILLISECONDS = 5000; // the server's interval is 1 s
const MAX_BUFFERED_SECONDS = 2; // older audio would get the timestamp of its arrival
const [SOURCE_BUSY, MEETING_ENDED] = [4409, 4410];

/**
 * `state` is "connecting", "capturing", "muted", "blocked" (by the autoplay policy), "waiting" (for
 * another sender to stop) or "stopped".
 * The microphone is open only while the server asks for audio. A shared tab stays open while it is
 * not sent, since reopening it needs a click.
 */
export class AudioSender {
  state = "connecting";
  errorMessage = "";
  #context = new AudioContext();
  #encoder = this.#createEncoder();
  #socket;
  #stream;
  #inputNode;
  #timer;
  #isRequested = false;
  #isOpening = false;
  #resolveFirstAudio;

  /**
   * `options` has `stream`, if the input is already open, `echoCancellation`, `isRestored`, and
   * `meetingId`, which is "" if no meeting may be running yet.
   */
  constructor(slug, input, options, onChange) {
    Object.assign(this, { slug, input, options, onChange });
    /** Resolves to true once the server has audio, or to false if this stops before. */
    this.firstAudio = new Promise((resolve) => (this.#resolveFirstAudio = resolve));
    this.#context.onstatechange = () => this.#updateState();
    if (options.stream) this.#attachStream(options.stream);
    this.#connect();
  }

  stop(errorMessage = "") {
    if (this.state === "stopped") return;
    Object.assign(this, { state: "stopped", errorMessage });
    this.#disconnect();
    this.#releaseStream();
    this.#context.close();
    this.#resolveFirstAudio(false);
    this.onChange();
  }

  resume() {
    this.#context.resume();
  }

  async #createEncoder() {
    await this.#context.audioWorklet.addModule(new URL("worklet.js", import.meta.url));
    const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const encoder = new AudioWorkletNode(this.#context, "pcm-encoder", options);
    encoder.port.onmessage = ({ data }) => this.#sendSamples(data);
    return encoder;
  }

  #connect() {
    const query = new URLSearchParams({ rate: this.#context.sampleRate });
    if (this.options.meetingId !== undefined) query.set("meeting_id", this.options.meetingId);
    this.#socket = openSocket(`sources/${this.slug}/audio?${query}`);
    this.#socket.onclose = (event) => this.#handleClose(event);
    this.#socket.onmessage = ({ data }) => this.#handleState(JSON.parse(data));
    this.#setTimer(() => this.#reconnect(), HEARTBEAT_TIMEOUT_MILLISECONDS);
  }

  #disconnect() {
    clearTimeout(this.#timer);
    this.#isRequested = false;
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = null;
  }

  #reconnect(idleState = "connecting") {
    if (this.state === "stopped") return;
    this.#disconnect();
    if (this.input === "microphone") this.#releaseStream();
    this.#setTimer(() => this.#connect(), RECONNECT_DELAY_MILLISECONDS);
    this.#updateState(idleState);
  }

  #handleClose({ code, reason }) {
    if (code === MEETING_ENDED) return this.stop();
    // After a reconnect or reload, the other sender may be this page's previous connection.
    if (code === SOURCE_BUSY && !this.options.isRestored) return this.stop(reason);
    this.#reconnect(code === SOURCE_BUSY ? "waiting" : "connecting");
    sendRequest("GET", "access").catch((error) => error.needsToken && this.stop(error.message));
  }

  #handleState({ capture, has_audio, meeting_id }) {
    Object.assign(this.options, { isRestored: true, meetingId: meeting_id });
    this.#setTimer(() => this.#reconnect(), HEARTBEAT_TIMEOUT_MILLISECONDS);
    this.#isRequested = capture;
    if (has_audio) this.#resolveFirstAudio(true);
    if (capture && !this.#stream) this.#openMicrophone();
    if (!capture && this.input === "microphone") this.#releaseStream();
    this.#updateState(capture ? "connecting" : "muted");
  }

  async #openMicrophone() {
    if (this.#isOpening) return;
    this.#isOpening = true;
    try {
      const stream = await openMicrophone(this.options.echoCancellation);
      if (this.#isRequested) this.#attachStream(stream);
      else closeStream(stream);
    } catch (error) {
      this.stop(error.message);
    }
    this.#isOpening = false;
  }

  async #attachStream(stream) {
    this.#stream = stream;
    stream.getAudioTracks()[0].onended = () => {
      if (this.input === "tab") this.stop("The tab is no longer shared.");
      else this.#reconnect(); // Another microphone may have become the default.
    };
    const inputNode = (this.#inputNode = this.#context.createMediaStreamSource(stream));
    this.resume();
    const encoder = await this.#encoder.catch(() => this.stop("Reload the page, and try again."));
    if (inputNode === this.#inputNode) inputNode.connect(encoder);
    this.#updateState();
  }

  #releaseStream() {
    this.#inputNode?.disconnect();
    closeStream(this.#stream);
    this.#stream = this.#inputNode = null;
  }

  #sendSamples(samples) {
    if (!this.#isRequested) return;
    const bufferedSeconds = this.#socket.bufferedAmount / 2 / this.#context.sampleRate;
    if (bufferedSeconds > MAX_BUFFERED_SECONDS) this.#reconnect();
    else this.#socket.send(samples);
  }

  /** `idleState` applies while no audio is both requested and available. */
  #updateState(idleState = this.state) {
    if (this.state === "stopped") return;
    const activeState = this.#context.state === "running" ? "capturing" : "blocked";
    this.state = this.#isRequested && this.#stream ? activeState : idleState;
    this.onChange();
  }

  #setTimer(callback, milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(callback, milliseconds);
  }
}
