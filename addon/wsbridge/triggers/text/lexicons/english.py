"""The English lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

ENGLISH = Lexicon(
    openers="ok, okay, alright, all right, hey, hi, yes, yeah, oh, so, well, now, and, just, "
    "beep, can you, could you, would you, will you",
    closers="thanks, thank you, now, right now, for me, I mean it",
    politeness_markers="please",
    hesitations="um, umm, uh, uhm, er, erm, ah, hm, hmm, mm",
    articles="the, a, an, my",
    conjunctions="and, and then, then, and also",
    correction_markers="sorry, no sorry, make that, make it, actually, never mind, no",
    unambiguous_corrections="I mean, I meant, no wait, wait no, or rather, scratch that",
    retractions="never mind, cancel, cancel that, cancel it, scratch that, forget it, "
    "forget that, forget about it, just kidding, don't do that, don't do it, ignore that, "
    "don't bother, I changed my mind, not now, nope, nah, stop, wait",
    interrogatives="can, could, would, will, please, is, isn't, are, aren't, was, were, do, "
    "does, did, didn't, has, have, should, shall, what, what's, which, who, who's, when, where, "
    "why, how",
    qualifiers="if, when, unless, until, once, after, before, only, but, said, says, told",
    subjects="I, I'll, he, she, we, they",
    unfinished="don't, not, never, didn't, doesn't, won't, can't, cannot, shouldn't, wouldn't, "
    "mustn't, no need, to, too, say, said, says, if, whether, unless, until, when, because, "
    "but, or, did you, didn't you, do you, don't you, should, might, "
    "gonna, isn't, wasn't, aren't",
    yes_and_no=("yes", "no"),
    negations="don't, not, no, never, didn't, doesn't, won't, can't, cannot, isn't, shouldn't, "
    "wouldn't, haven't, mustn't, couldn't, wasn't, aren't, no need",
    negation_scope_words="to, need, want, any, ever, even, really, have, you, be, for, call, "
    "ask, think, I, we, your, his, her, their, our, more, much, actually, dare, further, "
    "require, asking, calling",
    negative_determiners="no, no more, no further, without, without any",
    interjections="oh no, o no, ah no, no no, please no, god no",
    trailing_negations="is not, isn't, was not, wasn't, will not be, won't be, is no longer, "
    "no longer needed, not needed, not necessary, not required, not wanted, is unnecessary",
    exceptions="without, except",
    contrasts=(
        "on, off",
        "up, down",
        "lock, unlock",
        "locked, unlocked",
        "open, close, shut",
        "opened, closed, open",
        "start, stop, restart",
        "arm, disarm",
        "armed, disarmed",
        "activate, deactivate",
        "enable, disable",
        "connect, disconnect",
        "mute, unmute",
        "pause, unpause, play, resume",
        "increase, decrease",
        "raise, lower",
        "higher, lower",
        "more, less",
        "louder, quieter",
        "brighter, darker, dimmer",
        "warmer, cooler, colder",
        "heat, cool",
        "next, previous, last",
        "left, right",
        "front, back, side, rear",
        "indoor, outdoor",
        "inside, outside",
        "upstairs, downstairs",
        "minimum, maximum",
        "seconds, minutes, hours, days",
        "second, minute, hour, day",
        "am, pm",
        "today, tomorrow, tonight, yesterday",
        "lamp, fan, heater, radio, speaker, television, camera, kettle, oven, vacuum, sprinkler",
        "light, fan, heater, radio, speaker, television, camera, kettle, oven, vacuum, sprinkler",
        "door, gate, window",
        "red, green, blue, yellow, white, orange, purple, pink, black, brown, grey, gray, cream",
        "kitchen, bedroom, bathroom, living room, dining room, guest room, playroom, office, "
        "study, hall, hallway, garage, garden, yard, porch, patio, attic, basement, cellar, "
        "lounge, den, nursery, laundry, loft",
        "date, time",
        "hot, cold",
        "high, low",
        "day, night",
        "morning, evening, night, afternoon",
        "forward, backward, back",
        "add, remove",
    ),
    particles="on, off, up, down, open, shut, closed",
    reversing_prefixes="un, de, dis, non, in, re",
    past_suffixes="ed, d, ped, med, ted",
    security_rules=(
        (r"\b(un-?(lock|bolt|latch)|dis-?arm)\b",),
        (
            r"\b(open|raise|lift|release|buzz|unlocked)\b",
            r"(?<!in|out)doors?\b|\b(gates?|garage|entrance|locks?|latch|(dead)?bolts?)\b",
        ),
        (r"\b(toggle|operate)\b.*(\bdoors?|\bgates?|\bgarage|\blocks?)\W*$",),
        (r"\b(doors?|gates?|garage) up\b",),
        (r"\b(off|disable|deactivate)\b", r"\b(alarms?|security|locks?)\b"),
        (r"\b(let|buzz)\b.*\bin\b",),
    ),
    # The head noun decides: "Garage door opener", but not "Garage heater" or "Fan in the garage".
    security_name_pattern=(
        r"(?<!\b(in|at|by|near) (the |my )?)"
        r"((?<!in|out)door|\b(gate|garage|lock|latch|(dead)?bolt|alarm|security|opener))s?"
        r"(?=\W*( (relay|release|strike|buzzer|motor|switch|button|control(ler)?|system|panel"
        r"|left|right|please|on|off|\W*\d+))*(\W*$| (to|in|at) ))"
    ),
    number_variants=(
        (r"(?<=hundred) (?!thousand)|(?<=thousand) (?!.*hundred)", " and "),
        (r"^one (?=hundred|thousand)", "a "),
        (r"^one (?=hundred|thousand)", ""),
        (r"^minus", "negative"),
        (r"point five$", "and a half"),
    ),
    minus_words="negative",
    half_suffixes="and a half, and one half",
    fractions=(("half a", 0.5), ("half an", 0.5)),
    unit_quantities=(("a", 1), ("an", 1)),
    clock_words="o'clock, oh, o, zero",
    whole_hour_words="o'clock",
    spelling_variants=(
        "min, mins, minutes",
        "sec, secs, seconds",
        "&, and",
        "a, an",
        "ok, okay",
        "all right, alright",
        "tv, television",
        "mr, mister",
        "dr, doctor",
        "can't, cannot",
        "won't, will not",
        "let's, let us",
        "color, colour",
        "gray, grey",
        "favorite, favourite",
        "+, plus",
    ),
    phonetic_rules=(
        (r"^kn", "n"),
        (r"^wr", "r"),
        (r"^wh", "w"),
        (r"gh(?=t|$)", ""),
        (r"(?<=[aeiou][^aeiou])e$", ""),
        (r"t?ch|sh|ti(?=on)", "s"),
        ("th", "t"),
    ),
)
