"""Defines all that a container's commands can reach. Nothing in it leads to the host's files or network."""

import asyncio
import posixpath
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from cockpit.lab.net.network import Destination
from cockpit.lab.node.shell.syntax import LONGEST_TEXT, NotUnderstood

Write = Callable[[str], None]

_MOST_FILES = 64
_BURST_SECONDS = 1
_NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"


class LoopPace:
    """All the loops of a lab share one pace, so that tight loops cost little however many Pods run them."""

    def __init__(self) -> None:
        self._busy_until = 0.0

    async def spend(self, seconds: float) -> None:
        now = time.monotonic()
        self._busy_until = max(self._busy_until, now - _BURST_SECONDS) + seconds
        await asyncio.sleep(self._busy_until - now)


class MemoryFiles:
    """A container's /tmp, which is kept in memory. The lab does not know what any other folder holds."""

    def __init__(self, namespace: str) -> None:
        self._fixed = {"/dev/null": "", _NAMESPACE_FILE: namespace}
        self.known = True  # False once the container's own command, which may write files, was skipped
        self._texts: dict[str, str] = {}

    def read(self, path: str) -> str | None:
        return self._fixed[path] if path in self._fixed else self._texts.get(self._name(path))

    def append(self, path: str, text: str) -> None:
        name = self._name(path)
        if name not in self._texts and len(self._texts) >= _MOST_FILES:
            raise NotUnderstood(f"more than {_MOST_FILES} files")
        self._texts[name] = (self._texts.get(name, "") + text)[-LONGEST_TEXT:]

    def remove(self, path: str) -> bool:
        return self._texts.pop(self._name(path), None) is not None

    def _name(self, path: str) -> str:
        name = posixpath.normpath(path)
        if not self.known or not name.startswith("/tmp/"):
            raise NotUnderstood(f"the file {path[:80]}")
        return name


@dataclass(frozen=True)
class Surroundings:
    hostname: str
    # Says where a connection to a host and port goes, or gives None if the lab has no such host.
    route: Callable[[str, int], Destination | None]
    pace: LoopPace
    write_log: Write  # adds to the container's log, which a hook or a probe reaches as /proc/1/fd/1
    variables: dict[str, str]
    # Says whether a variable may have a value that the lab does not know, such as one from a Secret.
    is_unread: Callable[[str], bool]
    files: MemoryFiles
    # The command lines that start the image's server, and what starts it.
    servers: dict[tuple[str, ...], Callable[[], Awaitable[int]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Invocation:
    """One use of a command: its arguments, and where its output and its complaints go."""

    name: str
    arguments: list[str]
    out: Write
    err: Write
    surroundings: Surroundings

    def not_understood(self) -> NotUnderstood:
        return NotUnderstood(f"`{' '.join([self.name, *self.arguments])[:80]}`")
