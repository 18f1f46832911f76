"""Ctrl-C, SIGTERM, a dropped link and lost output all cancel the command, so that it cleans up."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from itertools import filterfalse

from cockpit.cli.stdio import stdout, write_aside

_LOOP_SECONDS = 0.25  # for the event loop to take the news in
_NOTICE_SECONDS = 1
_CLEAN_UP_SECONDS = 20
_LEAVING_SECONDS = 0.3  # Python would wait for a name lookup, or for the reader of a full pipe
_NOTICE = "cockpit: still putting things back. Press Ctrl-C again to leave them as they are.\n"
_HAS_TIMER = hasattr(signal, "setitimer")  # Windows has none, nor SIGHUP


class Interrupts:
    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = 0.0
        self._cancelled = False
        self._timers: list[threading.Timer] = []

    async def run(self, command: Awaitable[int]) -> int:
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        stdout.on_failure = lambda: self._loop.call_soon(self._cancel)
        try:
            with self._handlers():
                return await command
        except asyncio.CancelledError:
            return 128 + (self.signal or signal.SIGINT)
        finally:
            self._cancelled, stdout.on_failure = True, None
            for timer in self._timers:
                timer.cancel()

    def leave_soon(self, code: int) -> None:
        if self.signal:
            self._after(_LEAVING_SECONDS, lambda: os._exit(code))

    @contextmanager
    def _handlers(self) -> Iterator[None]:
        # The event loop's own handlers would not do, because they wait for as long as it is busy or blocked.
        before = {
            number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)
        }
        if _HAS_TIMER:
            before[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_loop_held)
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
                before[signal.SIGHUP] = signal.signal(signal.SIGHUP, self._on_signal)
        try:
            yield
        finally:
            _set_alarm(0)
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _: object) -> None:
        if _HAS_TIMER and number == signal.SIGHUP:  # if the terminal is gone, writing to it would fail
            for stream in filterfalse(os.isatty, (1, 2)):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if self.signal:
            # A wrapper such as `timeout` sends one signal twice, so only a later one is the user's.
            if number == signal.SIGINT and time.monotonic() - self._since > _NOTICE_SECONDS:
                os._exit(128 + number)
            return
        self.signal, self._since = number, time.monotonic()
        self._loop.call_soon_threadsafe(self._cancel)
        _set_alarm(_LOOP_SECONDS)
        self._after(_CLEAN_UP_SECONDS, lambda: os._exit(128 + number))
        if number == signal.SIGINT:
            self._after(_NOTICE_SECONDS, lambda: write_aside(_NOTICE))

    def _cancel(self) -> None:
        _set_alarm(0)
        if self._task and not self._cancelled:
            self._cancelled = True
            self._task.cancel()

    def _on_loop_held(self, *_: object) -> None:
        """A task that computes or blocks reaches no await, so it is cancelled where it stands."""
        holder = asyncio.current_task(self._loop)
        if holder is None or self._cancelled:
            return
        self._cancelled = holder is self._task
        raise asyncio.CancelledError

    def _after(self, seconds: float, action: Callable[[], object]) -> None:
        timer = threading.Timer(seconds, copy_context().run, [action])  # so that it can erase the status line
        timer.daemon = True
        timer.start()
        self._timers.append(timer)


def _set_alarm(seconds: float) -> None:
    if _HAS_TIMER:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
