"""Repeats a test that counts requests exactly, if the prober itself says that the machine held it up.

A prober that falls behind leaves requests out by design. Any other failure fails the test at once.
"""

from functools import wraps

from cockpit.probe.pacer import BEHIND
from tests.support import LONGEST_WAIT

PATIENT = ("--timeout", f"{LONGEST_WAIT}s")  # for requests that are meant to get their reply
_STALLS = (
    BEHIND,
    "stalled while waiting for the reply",
    "heard nothing from its Pod",
    "paused while its Pod was behind",
)
_MOST_TRIES = 8


class Stalled(AssertionError):
    """The machine held the prober up, so its counts are not those that the test asked for."""


def require_steady(said, *more_signs):
    """`said` is what the prober told of itself: a command's output, or the faults of a tally."""
    text = " ".join(str(said).split())
    if any(sign in text for sign in (*_STALLS, *more_signs)):
        raise Stalled(text)


def repeated_if_stalled(test):
    @wraps(test)
    async def repeated(*arguments, **fixtures):
        for _ in range(_MOST_TRIES - 1):
            try:
                return await test(*arguments, **fixtures)
            except Stalled as stall:
                print(f"The test is repeated after a stall: {stall}")
        return await test(*arguments, **fixtures)

    return repeated
