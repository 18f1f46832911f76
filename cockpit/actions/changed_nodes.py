"""The nodes that we cordoned or stopped, kept on disk so that a dropped link forgets none."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from cockpit.model.errors import NotAllowed
from cockpit.model.history import ChangedNode, NodeChange
from cockpit.model.text import clean


class ChangedNodeList:
    """A file for each entry, so that two cockpits never overwrite each other's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of_server(cls, server: str) -> Self:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        return cls(state / "cockpit" / hashlib.sha256(server.encode()).hexdigest()[:16])

    def add(self, node: str, state: NodeChange, restore: str) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / f"{node}.{state}").write_text(restore, encoding="utf-8")
        except OSError as error:
            raise NotAllowed(
                f"cannot note the change in {self.folder} ({error.strerror}), so it was not made. "
                "Point XDG_STATE_HOME at a writable folder."
            ) from None

    def remove(self, node: str, state: NodeChange) -> None:
        with suppress(OSError):
            (self.folder / f"{node}.{state}").unlink()

    def names(self, state: NodeChange) -> set[str]:
        return {entry.node for entry in self.entries() if entry.state is state}

    def entries(self) -> list[ChangedNode]:
        found = []
        for file in sorted(file for state in NodeChange for file in self.folder.glob(f"*.{state}")):
            with suppress(OSError):
                restore = clean(file.read_text(encoding="utf-8-sig", errors="replace"))
                found.append(
                    ChangedNode(file.stem, NodeChange(file.suffix[1:]), file.stat().st_mtime, restore)
                )
        return found
