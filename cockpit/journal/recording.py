"""The journal as a file of JSON Lines: a header, then `[time, event]` on each line."""

import codecs
import gc
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cockpit import __version__
from cockpit.journal.codec import decoder, encode
from cockpit.journal.events import Event
from cockpit.journal.fold import Fold
from cockpit.model.errors import BadInput
from cockpit.model.text import clean

FORMAT = 1
_KIND = "cockpit-recording"
_LAST_TIME = 2**33
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


class Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        except FileExistsError:
            raise BadInput(f"{path} exists, and a recording never overwrites; choose another name") from None
        except OSError as error:
            raise BadInput(f"cannot create {path}: {error.strerror}") from None
        self._file = open(descriptor, "w", encoding="utf-8", newline="\n", buffering=1)  # noqa: SIM115
        self._header: object = {"kind": _KIND, "format": FORMAT, "version": __version__}
        self.warning = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
            if self._header:  # nothing happened, so leave the name free for the next try
                self._path.unlink()

    def __call__(self, at: float, event: Event) -> str:
        """Appends the event. Returns a warning if the recording has had to stop."""
        try:
            for item in filter(None, [self._header, [at, encode(event)]]):
                self._header = None
                self._file.write(json.dumps(item, separators=(",", ":")) + "\n")
        except OSError as error:
            self.warning = f"the recording to {self._path} stopped: {error.strerror}"
        return self.warning


@dataclass(frozen=True)
class Recording:
    name: str
    events: list[tuple[float, Event]]
    note: str = ""  # where it was made, if the file says
    cut_off: bool = False

    def folded(self) -> Fold:
        fold = Fold()
        for at, event in self.events:
            fold.apply(at, event)
        return fold


def read_recording(path: Path) -> Recording:
    try:
        content = path.read_bytes()
        return parse_recording(gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content, str(path))
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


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
def parse_recording(content: bytes, name: str) -> Recording:
    encoding = "utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace")
    lines = ((number, line) for number, line in enumerate(text, 1) if line.strip("\0 \t\n"))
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
            events.append((at, decode(raw)))
        except _DAMAGE:
            damaged = number  # forgiven if it is the last: the writer was killed in mid-line
    if not events:
        raise BadInput(f"{name} holds no events")
    return Recording(name, events, clean(header.get("note"), 200), bool(damaged))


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
