"""Runs a program in the terminal's foreground, as a shell runs a job, while the event loop goes on."""

import asyncio
import os
import signal
import termios
import time
from collections.abc import Mapping
from contextlib import suppress

_TERMINAL = 0
_LOOK_SECONDS = 0.05
_HANG_UP_LOOKS = 20


class ForegroundJob:
    """The job has a process group of its own, so Ctrl-C, Ctrl-\\ and Ctrl-Z never reach this process."""

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        self._modes = None
        with suppress(termios.error):
            self._modes = termios.tcgetattr(_TERMINAL)
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        self.pid = os.posix_spawnp(command[0], command, environment, setpgroup=0, setsigdef=ignored_by_python)
        self._has_ended = False
        _give_terminal_to(self.pid)

    async def wait(self) -> None:
        while not self._has_ended:
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
            if pid and not os.WIFSTOPPED(status):
                self._has_ended = True
                return
            if pid:  # It was suspended, or it read the terminal before that was its own.
                os.killpg(self.pid, signal.SIGCONT)
            await asyncio.sleep(_LOOK_SECONDS)

    def close(self) -> None:
        """Hangs up on the job if it still runs, and takes the terminal back as it was."""
        if not self._has_ended:
            self._has_ended = True
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGHUP)
            _reap(self.pid)
        _give_terminal_to(os.getpgrp())
        if self._modes:
            with suppress(termios.error):  # The link may have dropped.
                termios.tcsetattr(_TERMINAL, termios.TCSANOW, self._modes)


def _reap(pid: int) -> None:
    """A shell resets the terminal as it leaves, so it must be gone before the terminal is taken back."""
    for _ in range(_HANG_UP_LOOKS):
        if os.waitpid(pid, os.WNOHANG)[0]:
            return
        time.sleep(_LOOK_SECONDS)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _give_terminal_to(group: int) -> None:
    # A process in the background that asks for this is stopped, unless it blocks the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
    with suppress(OSError):
        os.tcsetpgrp(_TERMINAL, group)
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
