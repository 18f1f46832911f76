"""Reads standard input and writes standard output, either of which can fail or block."""

import asyncio
import errno
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from cockpit.system.progress import progress_hidden

_LONGEST_ANSWER = 1000


class StandardOutput:
    """Keeps a failed write's error and tells `on_failure`. Raising it could break off a clean-up."""

    def __init__(self) -> None:
        self.failure: OSError | None = None
        self.on_failure: Callable[[], object] | None = None

    def write(self, content: str | bytes) -> None:
        failure = _write(sys.stdout, content)
        if failure and not self.failure:
            self.failure = failure
            if self.on_failure:
                self.on_failure()


stdout = StandardOutput()


def write_aside(text: str) -> None:
    """Writes to standard error. If that fails, there is nowhere left to say so."""
    _write(sys.stderr, text)


def _write(stream: TextIO | None, content: str | bytes) -> OSError | None:
    with progress_hidden():
        return write_now(stream, content)


def write_now(stream: TextIO | None, content: str | bytes) -> OSError | None:
    """Writes without erasing the status line first. A failure is returned, and not raised."""
    if stream is None:
        return OSError(errno.EBADF, "standard output is closed") if content else None
    try:
        if isinstance(content, bytes):
            stream.buffer.write(content)
        else:
            stream.write(content)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python tries again on leaving
        return error
    return None


def forget_typed_ahead() -> None:
    import termios

    with suppress(termios.error):  # it is no terminal
        termios.tcflush(0, termios.TCIFLUSH)


async def read_line() -> str:
    """Returns one line, or "" at the end of the input. The event loop goes on meanwhile."""
    if sys.stdin is None:
        return ""
    loop, finished, line = asyncio.get_running_loop(), asyncio.Event(), bytearray()

    def read() -> None:
        # Reading single bytes leaves the next answer unread, and holds no lock that Python needs to exit.
        with suppress(OSError):
            while len(line) < _LONGEST_ANSWER and not line.endswith(b"\n") and (byte := os.read(0, 1)):
                line.extend(byte)
        with suppress(RuntimeError):  # the command has ended
            loop.call_soon_threadsafe(finished.set)

    threading.Thread(target=read, daemon=True).start()
    with progress_hidden():
        await finished.wait()
    return line.decode(errors="replace")
