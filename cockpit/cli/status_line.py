"""Shows on standard error that a silent command is still at work, and how far it has got."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.cli.stdio import write_now
from cockpit.system.progress import TICK_SECONDS, Activity, listening

_ERASE_LINE = "\r\x1b[K"
_LOG_EVERY = 5  # seconds


class _Log:
    """A pipe or a file gets a whole line now and then, and only if there is a count to give."""

    def __init__(self) -> None:
        self._next_line_at = 0.0

    def show(self, text: str, has_count: bool) -> None:
        if has_count and time.monotonic() >= self._next_line_at:
            self._next_line_at = time.monotonic() + _LOG_EVERY
            write_now(sys.stderr, f"{text}\n")


def _show_on_terminal(text: str, has_count: bool) -> None:
    """Keeps to one row, since only the cursor's row can be erased."""
    try:
        width = os.get_terminal_size(2).columns or 80
    except OSError:  # the link has dropped
        return
    write_now(sys.stderr, _ERASE_LINE + text[: width - 1])


@contextmanager
def status_line() -> Iterator[None]:
    """A thread draws the line, so that it also moves while arithmetic holds up the event loop."""
    on_terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
    activity, ended = Activity(_show_on_terminal if on_terminal else _Log().show), threading.Event()

    def keep_showing() -> None:
        while not ended.wait(TICK_SECONDS):
            activity.tick()

    threading.Thread(target=keep_showing, daemon=True).start()
    try:
        with listening(activity):
            yield
    finally:
        ended.set()
