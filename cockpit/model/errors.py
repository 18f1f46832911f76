"""Failures that reach the user as one message and an exit code."""

from collections.abc import Iterable
from difflib import get_close_matches

from cockpit.model.text import clean


class CockpitError(Exception):
    exit_code = 3


class Refused(CockpitError):
    """The request was understood and the answer is no."""

    exit_code = 1


class BadInput(CockpitError):
    exit_code = 2


class Unreachable(CockpitError):
    pass


class NotAllowed(CockpitError):
    pass


class InternalError(CockpitError):
    """A fault of our own, which must not pass for the cluster's or the user's."""

    def __init__(self, error: BaseException, doing: str = "") -> None:
        where = f" while {doing}" if doing else ""
        super().__init__(
            f"internal error{where}: {type(error).__name__}: {clean(error, 200)}. "
            "This is a fault in the cockpit; --debug-log FILE notes where it happened."
        )


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> BadInput:
    """The error for a name that does not exist, listing the near ones."""
    names = sorted(set(known))
    if near := get_close_matches(name, names, n=3, cutoff=0.5):
        hint = f"Did you mean {' or '.join(near)}?"
    elif names:
        hint = f"There is: {', '.join(names[:10])}{', ...' if len(names) > 10 else ''}."
    else:
        hint = "There are none."
    return BadInput(f'no {what} "{clean(name)}"{f" in {where}" if where else ""}. {hint}')
