"""An inference client that answers from a `ScriptedRecognizer`."""

import asyncio
from dataclasses import replace

from wsbridge.asr.protocol import Hypothesis
from wsbridge.core.errors import RecognitionError
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.scheduler import InferenceScheduler


class FakeModel:
    """Returns the script's words, changed by `change_word`, after `latency_seconds`."""

    def __init__(self, script, change_word=lambda word: word, latency_seconds=0.0):
        self.scheduler, self.phrase_queue = InferenceScheduler(2), DeadlineQueue()
        self.script, self.change_word, self.latency_seconds = script, change_word, latency_seconds
        self.windows = []

    def is_available(self, language):
        return language == "en"

    async def wait_until_ready(self):
        pass

    async def transcribe_window(self, window):
        self.windows.append(window)
        await asyncio.sleep(self.latency_seconds)
        words = map(self.change_word, self.script.recognize_window(window).words)
        return Hypothesis(tuple(filter(None, words)))


def capitalize_word(word):
    return replace(word, text=word.text.upper())


def raise_recognition_error(_):
    raise RecognitionError
