"""Joins a command to whoever attaches to it. With a terminal it also echoes, edits lines and hears Ctrl-C."""

import asyncio
import re
from collections import deque
from collections.abc import Awaitable

from cockpit.lab.node.log import ContainerLog

INTERRUPTED = 130
_LONGEST_LINE, _MOST_LINES = 4096, 1000
_CTRL_C, _CTRL_D, _CTRL_U = "\x03", "\x04", "\x15"
_ESCAPE_SEQUENCE = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]")  # such as an arrow key


class ContainerConsole:
    def __init__(self, log: ContainerLog, has_input: bool = False, is_terminal: bool = False) -> None:
        self.log = log
        self.is_terminal = is_terminal
        self._input_open = has_input
        self._line = ""
        self._lines: deque[str | None] = deque()  # None is Ctrl-D
        self._arrived = asyncio.Event()
        self._foreground: list[asyncio.Timeout] = []

    def type(self, keys: str) -> None:
        if not self._input_open:
            return
        if self.is_terminal:
            for key in _ESCAPE_SEQUENCE.sub("", keys).replace("\r\n", "\r"):
                self._press(key)
        else:
            *lines, rest = (self._line + keys).split("\n")
            self._line = rest[:_LONGEST_LINE]
            for line in lines:
                self._enter(line)

    def end_input(self) -> None:
        if self._line:
            self._enter(self._line)
        self._input_open, self._line = False, ""
        self._arrived.set()

    async def read_line(self, prompt: str) -> str | None:
        """Return the next line, or None at the end of the input."""
        if self.is_terminal:
            self.log.write(prompt)
        while not self._lines and self._input_open:
            self._arrived.clear()
            await self._arrived.wait()
        return self._lines.popleft() if self._lines else None

    async def in_foreground(self, work: Awaitable[int]) -> int:
        """Return the work's exit code. Ctrl-C ends the innermost work that is in the foreground."""
        try:
            async with asyncio.timeout(None) as scope:
                self._foreground.append(scope)
                try:
                    return await work
                finally:
                    self._foreground.remove(scope)
        except TimeoutError:
            return INTERRUPTED

    def _press(self, key: str) -> None:
        if key == _CTRL_C:
            self.log.write("^C\n")
            self._line = ""
            self._lines.clear()
            if self._foreground and not self._foreground[-1].expired():
                self._foreground[-1].reschedule(0)
        elif key in "\r\n":
            self.log.write("\n")
            self._enter(self._line)
            self._line = ""
        elif key == _CTRL_D and not self._line:
            self._enter(None)
        elif key in ("\x7f", "\b", _CTRL_U):
            kept = "" if key == _CTRL_U else self._line[:-1]
            self.log.write("\b \b" * (len(self._line) - len(kept)))
            self._line = kept
        elif (key.isprintable() or key == "\t") and len(self._line) < _LONGEST_LINE:
            self.log.write(key)
            self._line += key

    def _enter(self, line: str | None) -> None:
        if len(self._lines) < _MOST_LINES:
            self._lines.append(line)
        self._arrived.set()
