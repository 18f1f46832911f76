"""Writes a snapshot to a file, so that nothing that was there is lost."""

import os
import tempfile
from pathlib import Path

from cockpit.model.errors import BadInput
from cockpit.model.saved import SNAPSHOT_NOTE
from cockpit.system.files import for_owner_only

_HEAD = 200  # bytes, within which a snapshot names its annotation


def require_replaceable(file: Path) -> None:
    """Refuses to write over anything but a snapshot, since the user may have taken FILE for an input."""
    try:
        if file.is_dir() or not file.absolute().parent.is_dir():
            raise BadInput(
                f"cannot write {file}: {'it is a folder' if file.is_dir() else 'its folder does not exist'}"
            )
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(_HEAD)
            if head and SNAPSHOT_NOTE.encode() not in head:
                raise BadInput(
                    f"{file} exists and is not a snapshot, so it is left alone; choose another name"
                )
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None


def save(file: Path, text: str) -> None:
    """The file is written whole or not at all, and only the user can read it."""
    try:
        if file.exists() and not file.is_file():  # a pipe or a device
            file.write_text(text)
            return
        target = file.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cockpit-") as folder:
            draft = Path(folder, "snapshot")
            with open(draft, "x", opener=for_owner_only) as stream:
                stream.write(text)
            os.replace(draft, target)
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
