"""One source's holds, which cover Home Assistant's announcements, and its open question."""

import json
import math
import unicodedata
from collections import deque
from dataclasses import dataclass
from typing import Any, TypeAlias

from voluptuous import Invalid

from wsbridge.triggers.dictation_settings import DICTATION, DictationConfig

MAX_HOLD_SECONDS = 600
MAX_ASK_SECONDS = 120
_DEFAULT_ASK_SECONDS = 10
_MAX_HOLD_COUNT = 32
_MAX_ID_LENGTH = 200
_QUESTION_KEYS = ("request", "seconds", "dictation")
_FORBIDDEN_ID_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}  # Controls, surrogates and line breaks
_TRANSCRIPTION_TIMEOUT_SECONDS = 5.0  # After this timeout, speech without words counts as empty
_MAX_ANSWER_SECONDS = 30.0
BACKGROUND_SILENCE_SECONDS = 3.0  # A shorter pause in background speech does not end it.
_HOLD_TOLERANCE_SECONDS = 0.5  # Maximum time that an announcement may extend past its hold

RequestId: TypeAlias = str | int


class InvalidQuestionError(ValueError):
    """A question that is invalid, but whose `request` can be answered."""

    def __init__(self, message: str, request: RequestId) -> None:
        super().__init__(message)
        self.request = request


@dataclass
class _Interval:
    start: float
    end: float

    def is_overlapping(self, start: float, end: float) -> bool:
        return self.start < end and start < self.end


@dataclass
class _Question:
    request: RequestId
    ask_time: float
    seconds: float
    dictation: DictationConfig | None
    speech_end: float = -math.inf  # End of the latest speech that began before the deadline
    background_end: float = -math.inf  # End of speech that has continued since before the question


class Dialog:
    """Classifies speech by its audio time, not by its transcription time."""

    def __init__(self) -> None:
        self._holds: dict[RequestId, _Interval] = {}
        self._past_holds: deque[_Interval] = deque(maxlen=4 * _MAX_HOLD_COUNT)
        self._answers: deque[_Interval] = deque(maxlen=16)
        self._question: _Question | None = None
        self._is_speaking = False
        self.speech_start = -math.inf  # Of the latest speech that the VAD detected

    @property
    def is_asking(self) -> bool:
        return self._question is not None

    @property
    def dictation(self) -> DictationConfig | None:
        """The dictation settings, if the open question requests a multi-sentence answer."""
        return self._question.dictation if self._question else None

    def set_hold(self, payload: str, now: float) -> None:
        fields = _parse_payload(payload)
        # Rejecting a longer hold would let the announcement fire triggers.
        seconds = min(_parse_seconds(fields.get("seconds"), 0, math.inf), MAX_HOLD_SECONDS)
        hold_id = _parse_id(fields.get("id", ""), "id")
        for expired_id in [key for key, interval in self._holds.items() if interval.end < now]:
            self._past_holds.append(self._holds.pop(expired_id))
        if hold_id in self._holds:
            self._holds[hold_id].end = now + seconds
        elif len(self._holds) >= _MAX_HOLD_COUNT:
            raise ValueError(f"the limit of {_MAX_HOLD_COUNT} concurrent holds is reached")
        elif seconds:
            self._holds[hold_id] = _Interval(now, now + seconds)

    def start_question(self, payload: str, now: float) -> RequestId | None:
        """Return the request that this one replaces."""
        fields = _parse_payload(payload)
        request = _parse_id(fields.get("request"), "request")
        try:
            _check_question_keys(fields)
            seconds = _parse_seconds(
                fields.get("seconds", _DEFAULT_ASK_SECONDS), 0.1, MAX_ASK_SECONDS
            )
            dictation = DICTATION(fields.get("dictation", False))
        except Invalid as error:
            key = ".".join(map(str, ["dictation", *error.path]))
            raise InvalidQuestionError(f"'{key}' {error.msg}", request) from None
        except ValueError as error:
            raise InvalidQuestionError(str(error), request) from None
        replaced = self.take_request()
        self._question = _Question(request, now, seconds, dictation)
        return replaced

    def handle_speech(self, active: bool, time: float) -> None:
        question, self._is_speaking = self._question, active
        if active:
            self.speech_start = time
        if question and active and self._can_answer(time, time):
            question.speech_end = time + _MAX_ANSWER_SECONDS
        elif question and not active:
            question.speech_end = min(question.speech_end, time)

    def get_answer_start(self, start: float, pause_start: float) -> float | None:
        """Return when an answer can start, if speech from `start` to a pause was the question."""
        if not (self._question and self.is_held(start, start + _HOLD_TOLERANCE_SECONDS)):
            return None
        answer_start = self._get_start_time(self._question)
        return answer_start if pause_start <= answer_start + _HOLD_TOLERANCE_SECONDS / 2 else None

    def can_be_answer(self, start: float, end: float, is_foreground: bool) -> bool:
        """Background speech remains so after its own pauses, so only foreground speech answers."""
        if not (question := self._question):
            return False
        continues_background = start - question.background_end < BACKGROUND_SILENCE_SECONDS
        return self._can_answer(start, end) and (is_foreground or not continues_background)

    def record_background(self, end: float) -> None:
        """Record speech that is no answer. It is background speech if it outlasts the question."""
        question = self._question
        if question and end > self._get_start_time(question) + _HOLD_TOLERANCE_SECONDS:
            question.background_end = end

    def take_answered_request(self, start: float, end: float) -> RequestId | None:
        """Close the question if this speech can answer it, and return its request."""
        if not self._can_answer(start, end):
            return None
        self._answers.append(_Interval(start, end))
        return self.take_request()

    def take_expired_request(self, now: float) -> RequestId | None:
        """Close the question if it has timed out, and return its request."""
        if not (question := self._question):
            return None
        if self._is_speaking and self._can_answer(now - _HOLD_TOLERANCE_SECONDS, now):
            # Over background speech, the VAD does not report the start of an answer.
            question.speech_end = max(question.speech_end, now)
        transcription_deadline = question.speech_end + _TRANSCRIPTION_TIMEOUT_SECONDS
        is_expired = now >= max(self._get_deadline(question), transcription_deadline)
        return self.take_request() if is_expired else None

    def take_request(self) -> RequestId | None:
        """Close any open question, and return its request."""
        question, self._question = self._question, None
        return question.request if question else None

    def is_suppressed(self, start: float, end: float) -> bool:
        """Return whether this speech is a Home Assistant announcement, or an answer."""
        is_answer = any(interval.is_overlapping(start, end) for interval in self._answers)
        return is_answer or self.is_held(start, end) or self._can_answer(start, end)

    def is_held(self, start: float, end: float) -> bool:
        return any(
            hold.is_overlapping(start, end) for hold in (*self._holds.values(), *self._past_holds)
        )

    def _can_answer(self, start: float, end: float) -> bool:
        question = self._question
        is_in_time = question and question.ask_time <= start <= self._get_deadline(question)
        return bool(is_in_time) and not self.is_held(start, end)

    def _get_deadline(self, question: _Question) -> float:
        return self._get_start_time(question) + question.seconds

    def _get_start_time(self, question: _Question) -> float:
        """Return when the answer timeout of `question` starts: after its announcement ends."""
        start = question.ask_time
        for hold in sorted((*self._past_holds, *self._holds.values()), key=lambda hold: hold.start):
            if hold.start <= start + question.seconds:
                start = max(start, hold.end)
        return min(start, question.ask_time + MAX_HOLD_SECONDS)


def _parse_payload(payload: str) -> dict[str, Any]:
    """Parse `payload` as an object. A bare number is the value of `seconds`."""
    try:
        value = json.loads(payload)
    except (ValueError, RecursionError):
        raise ValueError("the payload is not JSON") from None
    return value if isinstance(value, dict) else {"seconds": value}


def _check_question_keys(fields: dict[str, Any]) -> None:
    """Reject an unknown key, which the sender may rely on to restrict the answer."""
    if unknown_keys := fields.keys() - _QUESTION_KEYS:
        raise ValueError(
            f"{min(unknown_keys)[:64]!r} is an unknown key. Allowed: {', '.join(_QUESTION_KEYS)}"
        )


def _parse_seconds(value: Any, minimum: float, maximum: float) -> float:
    try:
        seconds = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        seconds = math.nan
    if not (math.isfinite(seconds) and minimum <= seconds <= maximum):
        bounds = f"from {minimum} to {maximum}" if maximum < math.inf else f"of at least {minimum}"
        actual = "" if math.isnan(seconds) else f", got {seconds:g}"
        raise ValueError(f"'seconds' must be a number {bounds}{actual}")
    return seconds


def _parse_id(value: object, key: str) -> RequestId:
    if isinstance(value, str | int) and not isinstance(value, bool):
        categories = set(map(unicodedata.category, str(value)))
        if len(str(value)) <= _MAX_ID_LENGTH and not categories & _FORBIDDEN_ID_CATEGORIES:
            return value
    raise ValueError(f"'{key}' must be text of at most {_MAX_ID_LENGTH} characters, on one line")
