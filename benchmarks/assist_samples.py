"""Spoken commands for the home of `assist_home`. The splits share no sentence."""

from typing import NamedTuple

from benchmarks.corpus import DEFAULT_DIRECTORY, SPLITS, list_clips
from tests.support.speech import VOICES, synthesize_speech
from wsbridge.core.samples import Samples

# One command for each split on every line
_COMMANDS = (
    *("Turn on the lights.", "Turn the lights off."),
    *("Turn off the office lamp.", "Turn on the bedroom lamp."),
    *("Switch on the coffee machine.", "Turn the coffee machine off."),
    *("Close the bedroom blind.", "Open the kitchen blind."),
    *("Open the living room blind.", "Please close the office blind."),
    *("Set the kitchen lamp brightness to forty percent.", "Set the hall lamp to sixty percent."),
    *("Turn off all the lights.", "Turn off the lights upstairs."),
    *("Lock the front door.", "Close the big door."),
    *("Activate movie time.", "Activate the dinner scene."),
    *("Turn on the fan in the bathroom.", "Turn off the fans in the bedroom."),
    *("Pause the radio.", "Resume the TV."),
    *("Set the lights in the hall to blue.", "Make the bedroom lamp red."),
    *("Computer, what time is it?", "Computer, what is the date today?"),
    *("Set the temperature to twenty one degrees.", "Set the temperature to nineteen degrees."),
    *("Turn the garden lights off.", "Switch the garage lights on."),
    *("Start the robot.", "Return the robot to base."),
    *("Computer, is the front door locked?", "Computer, is the office lamp on?"),
    *("Turn on the kitchen ceiling light.", "Switch off the bathroom ceiling light."),
    *("Switch off the living room lamp.", "Could you turn on the garden lamp?"),
    *("Turn the garage fan on.", "Turn off the kitchen fan, please."),
    *("Turn on the TV.", "Switch the radio off."),
    *("Set the radio volume to thirty percent.", "Set the TV volume to fifteen percent."),
    *("Turn on the lights in the living room.", "Switch off the lights in the office."),
    *("Set the brightness to seventy five percent.", "Set the lights to green."),
    *("Computer, what is the weather like?", "Computer, what's the temperature?"),
    *("Run the good night script.", "Computer, movie time."),
    *("Turn the volume down.", "Computer, next track."),
    *("Set the office blind to fifty percent.", "Set the bedroom fan speed to twenty percent."),
    *("Computer, add milk to my shopping list.", "Computer, put apples on the shopping list."),
    *("Turn on the hall lamp and turn off the TV.", "Close the blinds and turn on the lights."),
)
# The recorded commands that need no prefix, and name only what the home has
_RECORDINGS = (
    "ha-en-lock-the-front-door",
    "ha-en-turn-off-lights-in-the-office",
)


class Sample(NamedTuple):
    text: str
    speaker: str
    audio: Samples


def list_samples(split: str) -> dict[str, list[Sample]]:
    """Return the samples by kind of speech. The tuning split omits the last voice."""
    voices = list(VOICES)[: -1 if split == "tuning" else None]
    clips = (list_clips(DEFAULT_DIRECTORY, f"commands/{name}.*")[0] for name in _RECORDINGS)
    return {
        "synthesized": [
            Sample(text, voice, synthesize_speech(text, voice))
            for text in _COMMANDS[SPLITS[split]]
            for voice in voices
        ],
        "recorded": [Sample(clip.text, clip.path.stem, clip.audio) for clip in clips],
    }
