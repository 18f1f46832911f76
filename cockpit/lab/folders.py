"""Says where the lab keeps its files, and keeps the register of running labs.

A register entry names one lab's private folder. The lab's processes hold a lock on the entry, so an
entry that can be locked belongs to a lab that is gone.

Each account has its own register, and --lab takes the newest lab in it. People who share an account must each
set COCKPIT_LAB_HOME to a folder of their own.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs

if sys.platform != "win32":  # Windows runs no lab, but may look for one
    import fcntl

_PREFIX = "cockpit-lab-"
# A Unix socket's path may have about 104 bytes; the lab's own part of it takes up to 45.
_LONGEST_PARENT = 55


@dataclass(frozen=True)
class LabFolder:
    """Each lab keeps its files in a private folder."""

    root: Path

    @property
    def kubeconfig(self) -> Path:
        return self.root / "kubeconfig"

    @property
    def tools(self) -> Path:
        """This folder is for a shell's PATH. It links to the lab's kubectl, and to this cockpit."""
        return self.root / "bin"

    @property
    def description(self) -> Path:
        """This file exists once the lab is ready."""
        return self.root / "lab.json"

    @property
    def original(self) -> Path:
        """This file holds the saved cluster that a copy is made from."""
        return self.root / "original.json"

    @property
    def control_socket(self) -> Path:
        return self.root / "control.sock"

    @property
    def egress_socket(self) -> Path:
        return self.root / "egress.sock"

    def log(self, component: str) -> Path:
        return self.root / f"{component}.log"

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        (register_folder() / self.root.name).unlink(missing_ok=True)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("kube-cockpit")


def kept_folder(name: str) -> Path:
    """Return the folder that `--keep` means. Unlike the cache, these are not safe to delete."""
    if os.sep in name or name in (".", ".."):
        return Path(os.path.abspath(os.path.expanduser(name)))
    return platformdirs.user_data_path("kube-cockpit") / "kept" / name


def register_folder() -> Path:
    return Path(os.environ.get("COCKPIT_LAB_HOME") or cache_folder() / "labs").absolute()


def create() -> tuple[LabFolder, IO[str]]:
    """Make and register a private folder. It counts as in use while any process has the file open."""
    register = register_folder()
    register.mkdir(mode=0o700, parents=True, exist_ok=True)
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_PARENT:
        parent = "/tmp"
    descriptor, draft = tempfile.mkstemp(prefix=".new-", dir=register)
    claim = os.fdopen(descriptor, "w")
    fcntl.flock(claim, fcntl.LOCK_EX)
    folder = LabFolder(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)))
    claim.write(str(folder.root))
    claim.flush()
    # Named only once locked, or another lab's sweep could take it for stale.
    os.rename(draft, register / folder.root.name)
    return folder, claim


def registered() -> list[LabFolder]:
    """Return the folders of this user's labs, newest first, whether they still run or not."""
    found = []
    for entry in register_folder().glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError):
            root = Path(entry.read_text())
            if root.name == entry.name:
                found.append((entry.stat().st_mtime_ns, root))
    return [LabFolder(root) for _, root in sorted(found, reverse=True)]


def sweep() -> None:
    """Remove the folders of labs that ended with no chance to tidy up."""
    for folder in registered():
        with suppress(OSError), (register_folder() / folder.root.name).open("r+") as entry:
            fcntl.flock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB)
            folder.remove()
