"""Writes and reads recordings. Each is JSON Lines: a header, and then `[time, event]` on each line."""

import errno
import gc
import gzip
import io
import json
import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, Self, cast

from cockpit import __version__
from cockpit.journal.codec import decoder, encode
from cockpit.journal.events import Changed, Event, Listed, Opened
from cockpit.journal.fold import Fold
from cockpit.journal.upgrade import upgraded
from cockpit.model.errors import BadInput
from cockpit.model.text import clean, without_credentials
from cockpit.system.files import MIB, for_owner_only, text_of

FORMAT = 1
MOST_BYTES = 1024 * MIB  # once unpacked; an hour with the prober on takes about 20 MiB
MOST_LINES = 5_000_000
LONGEST_LINE = 64 * MIB
MOST_COLLECTIONS = 2_000_000  # on one line; each takes some thirty times its size once it is parsed
_KIND = "cockpit-recording"
_GZIP = b"\x1f\x8b"
_CUT_IT = "its first part still opens if you cut it off with head"
_LAST_TIME = 2**33
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


def _is_too_full(line: str) -> bool:
    if len(line) <= MOST_COLLECTIONS:
        return False
    return len(line) > LONGEST_LINE or line.count("{") + line.count("[") > MOST_COLLECTIONS


def _ready_to_append(path: Path) -> tuple[int, int]:
    """Drops a last line that a kill has cut short, and returns the recording's size in bytes and lines."""
    with path.open("r+b") as file:
        header = file.readline(400)
        if _KIND.encode() not in header or not header.endswith(b"\n"):
            raise BadInput(f"{path} is no longer the recording that it was")
        file.seek(0)
        whole = [len(line) for line in file if line.endswith(b"\n")]
        file.truncate(sum(whole))
    return sum(whole), len(whole)


def _at_the_end(path: str, flags: int) -> int:
    """A screen may still be recording to a file in which another cockpit continues a window."""
    return for_owner_only(path, flags | os.O_APPEND)


class Recorder:
    def __init__(self, path: Path, append: bool = False) -> None:
        self.path = path
        try:
            self._bytes, self._lines = _ready_to_append(path) if append else (0, 0)
            mode = "a" if append else "x"
            self._file = open(path, mode, buffering=1, encoding="utf-8", opener=_at_the_end)  # noqa: SIM115
        except FileExistsError:
            raise BadInput(f"{path} exists, and a recording never overwrites; choose another name") from None
        except OSError as error:
            raise BadInput(f"cannot {'continue' if append else 'create'} {path}: {error.strerror}") from None
        self._header: object = None if append else {"kind": _KIND, "format": FORMAT, "version": __version__}
        self.warning = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
            if self._header:  # nothing happened, so leave the name free for the next try
                self.path.unlink()

    def __call__(self, at: float, event: Event) -> str:
        """Appends the event. Returns a warning if the recording has had to stop."""
        try:
            for item in filter(None, [self._header, [at, encode(event)]]):
                self._header = None
                line = without_credentials(json.dumps(item, separators=(",", ":"))) + "\n"
                self._bytes, self._lines = self._bytes + len(line), self._lines + 1
                if self._bytes > MOST_BYTES or self._lines > MOST_LINES or _is_too_full(line):
                    raise OSError(errno.EFBIG, "it has reached the size limit of a recording")
                self._file.write(line)
        except OSError as error:
            self.warning = f"the recording to {self.path} stopped: {error.strerror}"
        return self.warning


@dataclass(frozen=True)
class Recording:
    name: str
    events: list[tuple[float, Event]]
    note: str = ""  # where it was made, if the file says
    cut_off: bool = False

    @property
    def start_missing(self) -> bool:
        """True if the recording has events of a workload before the event that names the workload."""
        leading = takewhile(lambda event: not isinstance(event, Opened), (event for _, event in self.events))
        return any(isinstance(event, Listed | Changed) for event in leading)

    def folded(self) -> Fold:
        fold = Fold()
        for at, event in self.events:
            fold.apply(at, event)
        return fold


def read_recording(path: Path) -> Recording:
    try:
        with path.open("rb") as file:
            # It is read twice, so that a file past the limits is refused before any of it is kept.
            stored = file if file.seekable() else io.BytesIO(b"".join(_chunks(file, str(path))))
            is_packed = _first_bytes(stored).startswith(_GZIP)
            content = cast(BinaryIO, gzip.GzipFile(fileobj=stored)) if is_packed else stored
            deque(_chunks(content, str(path)), maxlen=0)
            return parse_recording(content, str(path))
    except MemoryError:
        raise BadInput(f"{path} does not fit in this machine's memory; {_CUT_IT}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def is_recording(path: Path) -> bool:
    """True if the file begins like a recording. A pipe is not checked, since that would use up its start."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(400)
            return start.startswith(_GZIP) or _KIND in text_of(start)
    return False


def _first_bytes(file: BinaryIO) -> bytes:
    file.seek(0)
    first = file.read(4)
    file.seek(0)
    return first


def _chunks(file: BinaryIO, name: str) -> Iterator[bytes]:
    size = lines = unbroken = 0
    while chunk := file.read(MIB):
        breaks = chunk.count(b"\n") or chunk.count(b"\r")
        size, lines = size + len(chunk), lines + breaks
        unbroken = 0 if breaks else unbroken + len(chunk)
        if unbroken > LONGEST_LINE:
            raise BadInput(f"{name} has a line longer than the limit of {LONGEST_LINE // MIB} MiB")
        if size > MOST_BYTES or lines > MOST_LINES:
            raise BadInput(
                f"{name} is larger than the limit of {MOST_BYTES // MIB:,} MiB or {MOST_LINES:,} lines, "
                f"unpacked; {_CUT_IT}"
            )
        yield chunk


@contextmanager
def _without_collection() -> Iterator[None]:
    """Records hold no cycles, and the collector would walk all of them again and again as they pile up."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_without_collection()
def parse_recording(content: BinaryIO, name: str) -> Recording:
    text = io.TextIOWrapper(content, json.detect_encoding(_first_bytes(content)), errors="replace")
    lines = _numbered_lines(text, name)
    header = _header(next(lines, (0, ""))[1], name)
    events: list[tuple[float, Event]] = []
    decode, damaged = decoder(Event), 0
    for number, line in lines:
        if damaged:
            raise BadInput(
                f"{name}, line {damaged}: this is not a recorded event; remove the line to open the rest"
            )
        try:
            at, raw = json.loads(line)
            if not 0 <= at < _LAST_TIME:
                raise ValueError(at)
            events.append((at, upgraded(decode(raw))))
        except _DAMAGE:
            damaged = number  # forgiven if it is the last: the writer was killed in mid-line
    if not events:
        raise BadInput(f"{name} holds no events")
    return Recording(name, events, clean(header.get("note"), 200), bool(damaged))


def _numbered_lines(text: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text, 1):
        if _is_too_full(line):
            raise BadInput(
                f"{name}, line {number}: more than the limit of {MOST_COLLECTIONS:,} lists and objects"
            )
        if line.strip("\0 \t\n"):
            yield number, line


def _header(line: str, name: str) -> dict[str, object]:
    with suppress(*_DAMAGE):
        header = dict(json.loads(line))
        if header["kind"] == _KIND and header["format"] > FORMAT:
            raise BadInput(
                f"{name} is in recording format {header['format']}, and cockpit {__version__} reads up to "
                f"format {FORMAT}. Upgrade the cockpit to open it."
            )
        if header["kind"] == _KIND:
            return header
    raise BadInput(f"{name} is not a cockpit recording; those are made with --record")
