"""Lets long work say how far it has got, without knowing whether or where that is shown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class LoopPosition:
    what: str
    total: int
    number: int = 1


class Activity:
    """The counted loops that are under way. A display may read it from any thread, as often as it likes."""

    def __init__(self) -> None:
        self.loops: list[LoopPosition] = []

    def count_text(self) -> str:
        """Says where the outermost loop is, like "Planning each node's drain, 3 of 500", or nothing."""
        outermost = next((loop for loop in tuple(self.loops) if loop.total), None)
        if outermost is None:
            return ""
        return f"{outermost.what}, {outermost.number:,} of {outermost.total:,}"


_listener: ContextVar[Activity | None] = ContextVar("progress", default=None)


@contextmanager
def listening() -> Iterator[Activity]:
    """Follows the loops in this block, and in the tasks and threads that the block starts."""
    activity = Activity()
    token = _listener.set(activity)
    try:
        yield activity
    finally:
        _listener.reset(token)


@contextmanager
def counting(what: str, total: int = 0) -> Iterator[LoopPosition]:
    """Gives a position for the block to move on by itself. It is not shown until it has a total."""
    activity, position = _listener.get() or Activity(), LoopPosition(what, total)
    activity.loops.append(position)
    try:
        yield position
    finally:
        activity.loops.remove(position)


def counted(items: Sequence[T], what: str) -> Iterator[T]:
    """Yields the items, and tells the listener which one is in hand. `what` is like "Reading the files"."""
    if len(items) < 2:  # "1 of 1" would only hide the count of an inner loop
        yield from items
        return
    with counting(what, len(items)) as position:
        for item in items:
            yield item
            position.number = min(position.number + 1, position.total)
