"""The file of an unfinished window. It is written before each change, so that a kill loses nothing."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path

from cockpit import __version__
from cockpit.actions.maintenance.identity import ClusterIdentity
from cockpit.analysis.window.consent import PlanDoubt
from cockpit.journal.codec import decoder, encode
from cockpit.model.errors import BadInput, NotAllowed, Refused
from cockpit.model.record import record
from cockpit.model.window import Window, WindowOptions
from cockpit.model.workload import Ref
from cockpit.system.files import MIB, for_owner_only, read_at_most

FORMAT = 2
_KIND = "cockpit-window"
_MOST_BYTES = 64 * MIB


@record
class StoredWindow:
    window: Window
    options: WindowOptions
    agreed_surges: tuple[Ref, ...] = ()  # the workloads that the plan said might get an extra replica
    agreed_doubts: tuple[PlanDoubt, ...] = ()  # The user has been told of these.
    cluster: ClusterIdentity = field(default_factory=ClusterIdentity)
    # These are the names of the environment variables that the command uses. Format 1 did not store them.
    variables: tuple[str, ...] | None = None
    custodian: str = ""  # This random name stands for this file in the window's Lease.
    lease_namespace: str = ""  # If the Lease is not there, a colleague may have ended the window.
    recording: str = ""


class WindowStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.file = folder / "window.json"
        self.work_folder = folder / "window-work"  # the commands' output

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other cockpits on this machine away from the window, for as long as this one lives."""
        with self._writing():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = (self._folder / "window.lock").open("a")
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refused("another cockpit on this machine is running a window on this cluster") from None
            yield

    def load(self) -> StoredWindow | None:
        if not self.file.exists():
            return None
        try:
            raw = json.loads(read_at_most(self.file, _MOST_BYTES, str(self.file)))
            if raw["format"] > FORMAT and raw["kind"] == _KIND:
                raise BadInput(
                    f"{self.file} is in window format {raw['format']}, and cockpit {__version__} reads up to "
                    f"format {FORMAT}. Upgrade the cockpit to go on with that window."
                )
            stored: StoredWindow = decoder(StoredWindow)(raw)
            # The decoder turns line breaks into spaces, which would make it another command.
            verbatim = {name: raw["options"].get(name, "") for name in ("command", "folder")}
            verbatim["gates"] = tuple(raw["options"].get("gates", ()))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise BadInput(
                f"{self.file} is damaged ({type(error).__name__}: {error}). cockpit check -A lists what the "
                "window left changed; put that back by hand, and then delete the file."
            ) from None
        if raw["format"] == 1:
            nodes = {step.node: step.uid for step in stored.window.steps}
            stored = replace(stored, cluster=ClusterIdentity(nodes=nodes))
        options = replace(stored.options, **verbatim)
        window = replace(stored.window, rules=options.rules, max_loss=options.max_loss)
        return replace(stored, window=window, options=options)

    def save(self, stored: StoredWindow) -> None:
        content = json.dumps({"kind": _KIND, "format": FORMAT, **encode(stored, tagged=False)})
        draft = self.file.with_suffix(".new")
        with self._writing():
            with open(draft, "w", encoding="utf-8", opener=for_owner_only) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.file)

    def forget_earlier_work(self) -> None:
        shutil.rmtree(self.work_folder, ignore_errors=True)

    def remove(self) -> None:
        with self._writing():
            self.file.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NotAllowed(
                f"cannot note the window's progress in {self._folder} ({error.strerror}), so nothing more "
                "is changed. Make room there and resume, or abort, which needs no room."
            ) from None
