"""Drives a bare engine frame by frame, for tests of the engine and the recognizer alone."""

from wsbridge.core.samples import FRAME_SAMPLES
from wsbridge.pipeline import recording


def detect_speech(chunks):
    """Yield each frame with its speech probability."""
    for samples, probabilities in recording.detect_speech(chunks):
        yield from zip(samples.reshape(-1, FRAME_SAMPLES), probabilities, strict=True)


def replay_frames(engine, recognize_window, frames):
    """Yield the events for `frames`. Inference is instant, so `engine.now` is each one's time."""

    def decode_due_windows():
        while window := engine.take_window():
            yield from engine.accept_hypothesis(window, recognize_window(window))

    for samples, probability in frames:
        yield from engine.process_audio(samples, [probability])
        yield from decode_due_windows()
    yield from engine.interrupt_stream()
    yield from decode_due_windows()
