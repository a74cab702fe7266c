"""The simulated service with trigger detection, and a fake model that recognizes scripted text."""

import json
from dataclasses import replace
from functools import wraps
from inspect import signature
from types import SimpleNamespace

from tests.support.simulation import (
    FRAMES_PER_WORD,
    AnchoredClock,
    FakeRecognizer,
    SimulatedService,
)
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.errors import RecognitionError


class ScriptedRecognizer(FakeRecognizer):
    def __init__(self):
        super().__init__()
        self.vocabulary = []
        self.can_search = True

    async def transcribe_window(self, window):
        after = window.prefix[-1].end if window.prefix else -1
        hypothesis = await super().transcribe_window(replace(window, prefix=()))
        return Hypothesis(
            tuple(
                replace(word, text=f" {self.vocabulary[int(word.text[2:-1]) - 1]}")
                for word in hypothesis.words
                if word.middle > after
            )
        )

    async def search_graph(self, query):
        if not self.can_search:
            raise RecognitionError("the worker has died")
        hypothesis = await self.transcribe_window(Window(query.audio, 0, "en", "en"))
        text = "".join(word.text for word in hypothesis.words).strip()
        texts = (ScoredText(text, 0.0, -10.0, False),) if text else ()
        return SearchResult(texts, ParakeetPrefixScorer.calibration)


class TriggerSimulation(SimulatedService):
    def __init__(self, clock, data_directory, sources=("desk", "hall"), **sections):
        super().__init__(clock, data_directory, sources, **sections)
        self.recognizer = ScriptedRecognizer()
        for source in self._sections["sources"]:
            source["accept_commands"] = True

    async def start(self, **sections):
        await super().start(**sections)
        service = self.service
        service.components = [service.mqtt_outbox, *service.components, service.triggers]
        await service.mqtt_outbox.start()
        await service.triggers.start()
        await self.play_silence(0.2)
        return self

    async def kill(self):
        for recorder in self.service.triggers.questions.recorders.values():
            recorder._active = None  # Its timer would otherwise outlive the service.
        await super().kill()

    async def play(self, *parts, slugs=("desk",)):
        """Play `parts`: strings are speech, and numbers are seconds of silence."""
        vocabulary = self.recognizer.vocabulary
        for part in parts:
            if not isinstance(part, str):
                await self.play_silence(part)
                continue
            for word in part.split():
                vocabulary.append(word)
                await self._play_frames(FRAMES_PER_WORD, dict.fromkeys(slugs, len(vocabulary)))

    def get_payloads(self, name="trigger"):
        return [
            json.loads(payload)
            for topic, payload in self.mqtt_messages
            if topic.split("/")[2] == name
        ]

    def send_message(self, topic, payload):
        message = SimpleNamespace(topic=topic, payload=payload.encode(), retain=False)
        self.service.mqtt.connection.handlers[topic](message)

    async def send_receipts(self):
        """Acknowledge every published trigger, as the blueprints do."""
        for payload in self.get_payloads():
            self.send_message("wsbridge/bridge/receipt", payload["id"])
        await self.play(0.5)

    def set_broker_error(self, error_message):
        self.service.mqtt.connection.set_error(error_message)


def simulate_triggers(**sections):
    """Like `simulate_scenario`, for a `TriggerSimulation` with these config sections."""

    def decorate_scenario(scenario):
        @wraps(scenario)
        def run_test(tmp_path, **fixtures):
            clock = AnchoredClock()

            async def run_scenario():
                simulation = await TriggerSimulation(clock, tmp_path / "data", **sections).start()
                try:
                    await scenario(simulation, **fixtures)
                finally:
                    await simulation.stop()

            clock.run(run_scenario())

        first, *others = signature(scenario).parameters.values()
        parameters = [first.replace(name="tmp_path"), *others]
        run_test.__signature__ = signature(scenario).replace(parameters=parameters)
        return run_test

    return decorate_scenario
