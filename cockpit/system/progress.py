"""Lets long work say how far it has got, without knowing whether or where that is shown."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

SHOW_AFTER = 2  # seconds of silence
TICK_SECONDS = 0.25


@dataclass(eq=False)
class LoopPosition:
    what: str
    total: int
    number: int = 1


class Activity:
    """One piece of work that a user waits for. Its display calls `tick`, from any thread."""

    def __init__(self, show: Callable[[str, bool], None]) -> None:
        """`show` is given the line, or "" to remove it, and whether the line holds a count."""
        self.loops: list[LoopPosition] = []
        self.has_ended = False
        self._show, self._shown = show, ""
        self._silent_since = time.monotonic()
        self._pauses = 0
        self._lock = threading.Lock()

    def count_text(self) -> str:
        """Says where the outermost loop is, like "Planning each node's drain, 3 of 500", or nothing."""
        outermost = next((loop for loop in tuple(self.loops) if loop.total), None)
        if outermost is None:
            return ""
        return f"{outermost.what}, {outermost.number:,} of {outermost.total:,}"

    def tick(self) -> None:
        with self._lock:
            waited = time.monotonic() - self._silent_since
            if self._pauses or waited < SHOW_AFTER:
                return
            text, count = f"Still working after {int(waited)} s", self.count_text()
            self._set_line(f"{text}. {count}" if count else text, bool(count))

    def pause(self) -> None:
        with self._lock:
            self._pauses += 1
            self._set_line("", False)

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            self._silent_since = time.monotonic()

    def end(self) -> None:
        self.has_ended = True
        self.pause()

    def _set_line(self, text: str, has_count: bool) -> None:
        if text != self._shown:
            self._shown = text
            self._show(text, has_count)


_listener: ContextVar[Activity | None] = ContextVar("progress", default=None)


@contextmanager
def listening(activity: Activity) -> Iterator[None]:
    """Lets the activity follow the work in this block, and in the tasks and threads that the block starts."""
    token = _listener.set(activity)
    try:
        yield
    finally:
        activity.end()
        _listener.reset(token)


@contextmanager
def progress_hidden() -> Iterator[None]:
    """Hides the progress while something else has the user's attention: output, a question or a screen."""
    if (activity := _listener.get()) is None:
        yield
        return
    activity.pause()
    try:
        yield
    finally:
        activity.resume()


def end_progress() -> None:
    """Ends the progress for work that goes on in the background, or that has a display of its own."""
    if activity := _listener.get():
        activity.end()


@contextmanager
def counting(what: str, total: int = 0) -> Iterator[LoopPosition]:
    """Gives a position for the block to move on by itself. It is not shown until it has a total."""
    activity, position = _listener.get(), LoopPosition(what, total)
    if activity is None:
        yield position
        return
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
