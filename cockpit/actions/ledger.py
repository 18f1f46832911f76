"""The nodes that we cordoned or stopped, kept on disk so that a dropped link forgets none."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cockpit.model.errors import NotAllowed
from cockpit.model.text import clean

CORDONED, STOPPED = "cordoned", "stopped"


@dataclass(frozen=True)
class Debt:
    node: str
    state: str
    since: float
    restore: str  # the command that puts it back


class Ledger:
    """A file for each entry, so that two cockpits never overwrite each other's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of_server(cls, server: str) -> Self:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        return cls(state / "cockpit" / hashlib.sha256(server.encode()).hexdigest()[:16])

    def add(self, node: str, state: str, restore: str) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / f"{node}.{state}").write_text(restore, encoding="utf-8")
        except OSError as error:
            raise NotAllowed(
                f"cannot note the change in {self._folder} ({error.strerror}), so it was not made. "
                "Point XDG_STATE_HOME at a writable folder."
            ) from None

    def remove(self, node: str, state: str) -> None:
        with suppress(OSError):
            (self._folder / f"{node}.{state}").unlink()

    def debts(self) -> list[Debt]:
        found = []
        for file in sorted([*self._folder.glob(f"*.{CORDONED}"), *self._folder.glob(f"*.{STOPPED}")]):
            with suppress(OSError):
                restore = clean(file.read_text(encoding="utf-8-sig", errors="replace"))
                found.append(Debt(file.stem, file.suffix[1:], file.stat().st_mtime, restore))
        return found
