"""Textual's driver for Linux and macOS, with a keyboard thread that sleeps until there is a key.

Textual's own wakes ten times a second, which is a quarter of the CPU of a cockpit at rest.
"""

import os
import select
import threading
from codecs import getincrementaldecoder
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

from widgets.escape_parser import EscapeParser

_TICK = 0.02  # while the parser waits to see whether an Esc begins a sequence


class _Alarm(threading.Event):
    """An Event that `select` can wait for."""

    def __init__(self) -> None:
        super().__init__()
        self._heard, self._rung = os.pipe()

    def fileno(self) -> int:
        return self._heard

    def set(self) -> None:
        if not self.is_set():
            super().set()
            os.write(self._rung, b".")

    def clear(self) -> None:
        if self.is_set():
            super().clear()
            os.read(self._heard, 1)


class SleepingDriver(LinuxDriver):
    exit_event: _Alarm

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.exit_event = _Alarm()

    def run_input_thread(self) -> None:
        parser, decode = EscapeParser(self._debug), getincrementaldecoder("utf-8")().decode
        sources = [self.fileno, self.exit_event.fileno()]
        while not self.exit_event.is_set():
            ready, _, _ = select.select(sources, [], [], _TICK if parser.is_waiting else None)
            if self.fileno in ready:
                if not (typed := os.read(self.fileno, 4096)):
                    return  # the terminal has gone
                if text := decode(typed):
                    for message in parser.feed(text):
                        self.process_message(message)
            for message in parser.tick():
                self.process_message(message)
        # An answer to one of Textual's queries may still be on its way, and must not reach the shell.
        select.select([self.fileno], [], [], 0.1)
