"""Lets long work say how far it has got, without knowing whether or where that is shown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class _LoopPosition:
    what: str
    total: int
    number: int = 1


class Activity:
    """The counted loops that are under way. A display may read it from any thread, as often as it likes."""

    def __init__(self) -> None:
        self.loops: list[_LoopPosition] = []

    def count_text(self) -> str:
        """Says where the outermost loop is, like "Planning each node's drain, 3 of 500", or nothing."""
        outermost = next(iter(self.loops), None)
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


def counted(items: Sequence[T], what: str) -> Iterator[T]:
    """Yields the items, and tells the listener which one is in hand. `what` is like "Reading the files"."""
    activity = _listener.get()
    if activity is None or len(items) < 2:  # "1 of 1" would only hide the count of an inner loop
        yield from items
        return
    position = _LoopPosition(what, len(items))
    activity.loops.append(position)
    try:
        for item in items:
            yield item
            position.number = min(position.number + 1, position.total)
    finally:
        activity.loops.remove(position)
