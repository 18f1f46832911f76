"""The user's command for one node. It outlives the cockpit, so that a dropped link breaks off no upgrade."""

import fcntl
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from cockpit.model.errors import NotAllowed
from cockpit.model.text import clean_lines

# Its standard input is a locked file, so the lock lasts exactly as long as it does.
_KEEPER = '"$0" -c "$1" </dev/null; echo $? >"$2"'
_MOST_READ = 1 << 16


class NodeCommand:
    def __init__(self, folder: Path, node: str) -> None:
        self._folder, self.node = folder, node
        self.log, self._lock, self._exit = (folder / f"{node}.{suffix}" for suffix in ("log", "pid", "exit"))
        self._process: subprocess.Popen[bytes] | None = None
        self._read = self.log.stat().st_size if self.log.exists() else 0

    def forget_outcome(self) -> None:
        self._exit.unlink(missing_ok=True)

    def start(self, command: str, directory: str) -> None:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with self._lock.open("w") as lock, self.log.open("ab") as log:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._process = subprocess.Popen(
                    ["/bin/sh", "-c", _KEEPER, os.environ.get("SHELL") or "/bin/sh", command, self._exit],
                    stdin=lock,
                    stdout=log,
                    stderr=log,
                    cwd=directory or None,
                    env={**os.environ, "COCKPIT_NODE": self.node},
                    start_new_session=True,
                )
                lock.write(str(self._process.pid))
        except OSError as error:
            raise NotAllowed(f"cannot start the command for {self.node}: {error}") from None

    @property
    def running(self) -> bool:
        if self._process:
            return self._process.poll() is None
        try:
            with self._lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    @property
    def exit_code(self) -> int | None:
        """None unless it has run to its end."""
        try:
            return int(self._exit.read_text())
        except (OSError, ValueError):
            return None

    def new_lines(self) -> list[str]:
        """What it has printed since the last call; of a flood, the end."""
        finished = not self.running
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            start = log.seek(max(self._read, self.log.stat().st_size - _MOST_READ))
            chunk = log.read()
            whole = chunk if finished else chunk[: chunk.rfind(b"\n") + 1]
            self._read = start + len(whole)
            return clean_lines(whole.decode(errors="replace"))
        return []

    def terminate(self) -> None:
        if self.running:  # so the pid is still its own
            with suppress(OSError, ValueError):
                os.killpg(int(self._lock.read_text()), signal.SIGTERM)
