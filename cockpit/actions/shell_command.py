"""A command of the user's. It outlives the cockpit, so that a dropped link breaks off no upgrade."""

import asyncio
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cockpit.model.errors import NotAllowed, Refused
from cockpit.model.text import clean_lines, without_credentials

# This shell runs the command and writes down its exit code. Its input and output are locked files, and every
# process of the command inherits them, so the locks last as long as any of those processes does.
_KEEPER = '"$0" -c "$1" 9<&0; echo $? >"$2"'
_MOST_READ = 1 << 16
_GRACE_SECONDS = 10
_LAST_LINES, _LONGEST_KEPT_LINE = 10, 300


def tells_no_outcome(exit_code: int | None) -> bool:
    """A shell reports a command that a signal has ended as 128 plus that signal's number."""
    return exit_code is None or exit_code - 128 in (
        signal.SIGHUP,
        signal.SIGINT,
        signal.SIGKILL,
        signal.SIGTERM,
    )


class ShellCommand:
    def __init__(self, folder: Path, stem: str, title: str, variables: Mapping[str, str]) -> None:
        """Its files in the folder are named by `stem`, and messages call it by its `title`."""
        self._folder, self._title, self._variables = folder, title, variables
        self.log, self._pid, self._exit = (folder / f"{stem}.{suffix}" for suffix in ("log", "pid", "exit"))
        self._keeper: subprocess.Popen[bytes] | None = None
        self._read = self.log.stat().st_size if self.log.exists() else 0
        self._output_began = 0  # The log also has the output of earlier tries.

    def forget_outcome(self) -> None:
        self._pid.unlink(missing_ok=True)
        self._exit.unlink(missing_ok=True)

    def start(self, command: str, directory: str) -> None:
        self._output_began = self._read
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with self._pid.open("w+") as pid, self.log.open("ab") as log:
                for file in (pid, log):
                    fcntl.flock(file, fcntl.LOCK_SH)
                self._keeper = subprocess.Popen(
                    ["/bin/sh", "-c", _KEEPER, os.environ.get("SHELL") or "/bin/sh", command, self._exit],
                    stdin=pid,  # The command shares our position, at the file's end, so it reads nothing.
                    stdout=log,
                    stderr=log,
                    cwd=directory or None,
                    env={**os.environ, **self._variables},
                    start_new_session=True,
                )
                pid.write(str(self._keeper.pid))
        except OSError as error:
            with suppress(OSError):
                self.forget_outcome()
            raise NotAllowed(f"cannot start {self._title}: {error}") from None

    @property
    def running(self) -> bool:
        """True while any of its processes lives. What a successful command leaves behind does not count."""
        if self._keeper:
            self._keeper.poll()  # This reaps it once it has ended.
        return self.exit_code != 0 and (_is_locked(self._pid) or _is_locked(self.log))

    @property
    def exit_code(self) -> int | None:
        """None unless it has run to its end."""
        try:
            return int(self._exit.read_text())
        except (OSError, ValueError):
            return None

    @property
    def was_cut_off(self) -> bool:
        """True if it was started and has been killed, so that nobody knows how far it got."""
        return self._pid.exists() and not self.running and tells_no_outcome(self.exit_code)

    @property
    def ended_at(self) -> float:
        """It may have ended long before a resumed window came to look."""
        return self._exit.stat().st_mtime

    def last_lines(self) -> tuple[str, ...]:
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(self._output_began, self.log.stat().st_size - _MOST_READ))
            lines = clean_lines(without_credentials(log.read().decode(errors="replace")))
            return tuple(line[:_LONGEST_KEPT_LINE] for line in lines if line.strip())[-_LAST_LINES:]
        return ()

    def new_lines(self) -> list[str]:
        """Returns what it has printed since the last call. Of a flood, it returns only the end."""
        finished = self.exit_code is not None or not self.running
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            start = log.seek(max(self._read, self.log.stat().st_size - _MOST_READ))
            chunk = log.read()
            whole = chunk if finished else chunk[: chunk.rfind(b"\n") + 1]
            self._read = start + len(whole)
            return clean_lines(whole.decode(errors="replace"))
        return []

    async def end(self) -> None:
        """Sends SIGTERM, and SIGKILL if that does not help. It returns only once the command has ended."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.running:  # Otherwise its pid may be another program's by now.
                with suppress(OSError, ValueError):
                    os.killpg(int(self._pid.read_text()), number)
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline:
                if not self.running:
                    return
                await asyncio.sleep(0.1)
        raise Refused(
            f"a process of {self._title} could not be ended, so nothing was put back. "
            f"It has {self._pid} or {self.log} open. End it or wait for it, and then abort again"
        )


def _is_locked(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
