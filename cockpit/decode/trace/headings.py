"""Reads from a column's heading whether the column holds times, and in which unit."""

import re
from collections.abc import Sequence

from cockpit.decode.trace.cells import Cell

_TIME = re.compile(r"time|date|epoch|elapsed|^ts?$", re.IGNORECASE)
_RATE = re.compile(r"/|(?<![a-z])per(?![a-z])|(?<=[a-z])Per(?![a-z])|\bPer\b|\bPER\b")
_SECONDS_IN = {
    r"ns|nanos|nanosec(ond)?s?": 1e-9,
    r"[uµμ]s|micros|microsec(ond)?s?": 1e-6,
    r"ms|msecs?|millis|millisec(ond)?s?": 1e-3,
    r"s|secs?|seconds?": 1,
    r"m|mins?|minut\w*": 60,
    r"h|hrs?|hours?": 3600,
    r"d|days?": 86400,
    r"weeks?": 7 * 86400,
}
_UNEVEN = re.compile(r"months?|quarters?|years?")


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _seconds_in(word: str) -> float | None:
    return next((seconds for unit, seconds in _SECONDS_IN.items() if re.fullmatch(unit, word)), None)


def names_time(heading: str) -> bool:
    return bool(_TIME.search(heading))


def names_unit_of_time(heading: str, headings: Sequence[str]) -> bool:
    """True for "minute", but not for "requests per minute", nor for a "min" that stands beside a "max"."""
    has_maximum = any("max" in _words(other) for other in headings)
    words = [word for word in _words(heading) if len(word) > 1 and not (word == "min" and has_maximum)]
    return not _RATE.search(heading) and any(map(_seconds_in, words))


def unit_of(heading: Cell) -> float | None:
    """Gives the seconds in the first unit that the heading names: "minute of day" counts minutes."""
    for word in _words(heading.text):
        if _UNEVEN.fullmatch(word):
            raise heading.error("is a unit of uneven length; give dates, like 2025-03-01")
        if seconds := _seconds_in(word):
            return seconds
    return None
