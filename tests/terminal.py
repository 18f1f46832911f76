"""A program in a pseudo-terminal, with the screen that a user would see."""

import asyncio
import fcntl
import os
import re
import struct
import subprocess
import termios
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import pyte

from tests.support import LONGEST_WAIT

_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8", "LC_ALL": ""}
_ALTERNATE_SCREEN = 1049 << 5  # pyte shifts private modes
# pyte would print these keyboard-protocol and device-control sequences as text.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=][\d;]*[a-z]|\x1b\[\?[\d;]*(\$p|[um])|\x1bP.*?\x1b\\")


class Terminal:
    def __init__(self, *command, env=None, size=(120, 40), cwd=None):
        self._master, self._slave = os.openpty()
        self._modes = termios.tcgetattr(self._slave)
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._unread = deque()
        self._drawn = self.started = time.monotonic()
        self.written = bytearray()
        self.resize(*size)
        # pytest's workers inherit these two, which would override the terminal's size.
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            list(map(str, command)),
            env={**inherited, **_ENVIRONMENT, **(env or {})},
            cwd=cwd,
            preexec_fn=lambda: os.login_tty(self._slave),
        )
        # A thread, so that the time of each arrival does not depend on how busy the test is.
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._connected = True
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def _read(self):
        with suppress(OSError):
            while self._connected and (chunk := os.read(self._master, 65536)):
                self._unread.append((time.monotonic(), chunk))

    def _draw_next(self):
        self._drawn, chunk = self._unread.popleft()
        self.written += chunk
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", chunk))

    def _text(self):
        columns, rows = range(self._screen.columns), range(self._screen.lines)
        return "\n".join("".join(self._screen.buffer[y][x].data for x in columns) for y in rows)

    @property
    def screen(self):
        while self._unread:
            self._draw_next()
        return self._text()

    @property
    def restored(self):
        """Line editing, the cursor, the main screen and the mouse are as a shell expects them."""
        assert self.screen
        mouse = {mode << 5 for mode in (1000, 1003)}
        taken = self._screen.cursor.hidden or self._screen.mode & {_ALTERNATE_SCREEN, *mouse}
        return not taken and termios.tcgetattr(self._slave) == self._modes

    async def shows(self, *patterns, absent=None, timeout=LONGEST_WAIT):
        """Waits until the patterns are on the screen at once, and returns when that output arrived."""
        deadline = time.monotonic() + timeout
        while True:
            text = self._text()
            if all(re.search(p, text) for p in patterns) and not (absent and re.search(absent, text)):
                return self._drawn
            while not self._unread:
                assert time.monotonic() < deadline, f"{patterns} never showed on:\n{text}"
                await asyncio.sleep(0.02)
            self._draw_next()

    async def ends(self, timeout=LONGEST_WAIT):
        return await asyncio.to_thread(self.process.wait, timeout)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def print(self, text):
        """Writes on the screen, as the program would."""
        os.write(self._slave, text.encode())

    def resize(self, width, height):
        self._screen.resize(height, width)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def hang_up(self):
        """As a dropped ssh link does."""
        if self._connected:
            self._connected = False
            os.write(self._slave, b"\0")  # wakes the reader, whose read would keep the link open
            self._reader.join()
            os.close(self._master)
            os.close(self._slave)

    @property
    def cpu_seconds(self):
        # The process's CPU clock, by the Linux rule for its id: /proc counts only whole 10 ms ticks.
        return time.clock_gettime((~self.process.pid << 3) | 2)

    @property
    def resident_mib(self):
        return self._status_mib("VmRSS")

    @property
    def peak_mib(self):
        return self._status_mib("VmHWM")

    def _status_mib(self, name):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1024
