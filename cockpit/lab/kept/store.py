"""Reads and writes the file of a kept lab, and keeps a second lab away from it.

The file holds API objects and nothing of etcd's, so a later etcd or Kubernetes can take it.
"""

import fcntl
import json
import os
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.record import Json
from cockpit.model.text import utc
from cockpit.system.files import MIB, for_owner_only, read_at_most, text_of

FORMAT = 1
FILE_NAME = "kept-lab.json"
_KIND = "cockpit kept lab"
_MOST_BYTES = 64 * MIB
_LOCK_SECONDS = 5  # A lab whose link has just dropped may still be saving.


@dataclass(frozen=True)
class KeptLab:
    namespace: str  # of the lab's kubeconfig
    objects: list[Json]


class KeptStore:
    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE_NAME

    def claim(self) -> None:
        """Takes the store for the rest of this process's life."""
        folder, deadline = self.file.parent, time.monotonic() + _LOCK_SECONDS
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise BadInput(f"cannot keep the lab in {folder}: you may not write there")
            lock = os.open(self.file.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
            while not _try_to_lock(lock):
                if time.monotonic() > deadline:
                    os.close(lock)
                    raise BadInput(
                        f"the lab that is kept in {folder} is running already. "
                        "Open its screen with `cockpit --lab`, or give --keep another name"
                    )
                time.sleep(0.1)
        except FileExistsError:
            raise BadInput(f"cannot keep the lab in {folder}: it is a file, and not a folder") from None
        except OSError as error:
            raise BadInput(f"cannot keep the lab in {folder}: {error.strerror}") from None

    def read(self) -> KeptLab | None:
        """Returns None if nothing has been kept here yet."""
        if not os.path.lexists(self.file):
            return None
        if not self.file.is_file():
            raise self._unusable("is not a plain file")
        try:
            content = json.loads(text_of(read_at_most(self.file, _MOST_BYTES, str(self.file))))
        except (ValueError, RecursionError):
            raise self._unusable("is damaged or is not a kept lab, as it is not valid JSON") from None
        if not isinstance(content, dict) or content.get("kind") != _KIND:
            raise self._unusable("is not a kept lab")
        version, namespace, objects = (content.get(key) for key in ("format", "namespace", "objects"))
        if isinstance(version, int) and version > FORMAT:
            raise self._unusable(f"has format {version}, and needs a later cockpit")
        has_namespace = isinstance(namespace, str) and re.fullmatch(r"[a-z0-9-]{1,63}", namespace)
        if version != FORMAT or not has_namespace or not isinstance(objects, list) or not objects:
            raise self._unusable("is damaged: its format, namespace or objects are missing")
        for number, each in enumerate(objects, 1):
            if not _is_object(each):
                raise self._unusable(f"is damaged: its object number {number} is no Kubernetes object")
        return KeptLab(str(namespace), objects)

    def write(self, lab: KeptLab) -> None:
        """The file is replaced whole or not at all. Only the user can read it, as it may hold Secrets."""
        head = {"kind": _KIND, "format": FORMAT, "saved": utc(time.time()), "namespace": lab.namespace}
        lines = ",\n".join(json.dumps(each, separators=(",", ":")) for each in lab.objects)
        content = f'{json.dumps(head)[:-1]}, "objects": [\n{lines}\n]}}\n'.encode()
        if len(content) > _MOST_BYTES:
            raise NotAllowed(f"the lab's objects are larger than the limit of {_MOST_BYTES // MIB} MiB")
        draft = self.file.with_suffix(".draft")
        try:
            with open(draft, "wb", opener=for_owner_only) as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.file)
        except OSError as error:
            raise NotAllowed(f"cannot write {self.file}: {error.strerror}") from None

    def set_a_copy_aside(self) -> Path:
        copy = self.file.with_stem(time.strftime("kept-lab-%Y%m%d-%H%M%S"))
        try:
            return Path(shutil.copy(self.file, copy))
        except OSError as error:
            raise NotAllowed(f"cannot write {copy}: {error.strerror}") from None

    def _unusable(self, why: str) -> BadInput:
        return BadInput(f"{self.file} {why}. It is left as it is; to start afresh, give --keep another name")


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_object(raw: object) -> bool:
    if not (isinstance(raw, dict) and isinstance(metadata := raw.get("metadata"), dict)):
        return False
    texts = (raw.get("kind"), raw.get("apiVersion"), metadata.get("name"), metadata.get("uid"))
    owners = metadata.get("ownerReferences", [])
    return (
        all(isinstance(text, str) for text in (*texts, metadata.get("namespace", "")))
        and re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9-]+", raw["apiVersion"]) is not None
        and isinstance(owners, list)
        and all(isinstance(owner, dict) and isinstance(owner.get("uid"), str) for owner in owners)
    )
