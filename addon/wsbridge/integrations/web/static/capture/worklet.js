// Converts the input to 16-bit messages. It runs on the audio thread, which is never throttled.

const MESSAGE_SECONDS = 0.032; // one VAD frame

registerProcessor(
  "pcm-encoder",
  class extends AudioWorkletProcessor {
    #samples = new Int16Array(Math.round(globalThis.sampleRate * MESSAGE_SECONDS));
    #sampleCount = 0;

    process([[channel = []]]) {
      for (const sample of channel) {
        this.#samples[this.#sampleCount++] = Math.round(Math.max(-1, Math.min(sample, 1)) * 32767);
        if (this.#sampleCount < this.#samples.length) continue;
        this.port.postMessage(this.#samples);
        this.#sampleCount = 0;
      }
      return true;
    }
  },
);
