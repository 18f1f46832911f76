"""Helps to start processes, and to tie their lives together."""

import ctypes
import signal
import sys
from pathlib import Path

from cockpit.model.errors import Unreachable
from cockpit.model.text import clean

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_EBADARCH = 86  # on macOS: "Bad CPU type in executable"
_libc = ctypes.CDLL(None)


def python_module(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", name, *arguments]


def die_with_parent() -> None:
    """On Linux, have the kernel kill this process when its parent ends."""
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """On Linux, inherit orphaned descendants: a container's init might never reap them."""
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def cannot_run(program: Path, error: OSError) -> Unreachable:
    message = f"cannot run {program}: {error.strerror}"
    if error.errno == _EBADARCH:
        message += ". An Arm Mac needs Rosetta for it: run `softwareupdate --install-rosetta`"
    return Unreachable(message)


def last_words(log: bytes) -> str:
    """Return the line of a dead program's log that most likely says why it died."""
    lines = [line for line in log.decode(errors="replace").splitlines() if line.strip()]
    complaints = [line for line in lines if line.startswith("Error")]
    return clean((complaints or lines or ["it left no message"])[-1], 300)
