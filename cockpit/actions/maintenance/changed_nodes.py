"""The nodes that we cordoned or stopped, kept on disk so that a dropped link forgets none."""

import asyncio
import json
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from cockpit.actions.maintenance.identity import (
    ClusterIdentity,
    StateFolders,
    identify,
    is_this_cluster,
    uid_at,
)
from cockpit.journal.codec import decoder, encode
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.errors import CockpitError, NotAllowed
from cockpit.model.history import ChangedNode, NodeChange
from cockpit.model.record import record
from cockpit.model.text import clean
from cockpit.system.tasks import together

FORMAT = 2
_ANSWER_SECONDS = 5


@record
class _StoredChange:
    change: ChangedNode
    address: str  # The cluster was at this address when the change was made.
    cluster: ClusterIdentity | None = None  # Format 1 did not store it.


class ChangedNodeList:
    """Each entry has a file of its own, so that two cockpits never overwrite each other's."""

    def __init__(self, client: Client, folders: StateFolders) -> None:
        self._client, self.folders = client, folders

    async def add(self, node: str, state: NodeChange, restore: str) -> None:
        uid = await retry(partial(uid_at, self._client, path("Node", None, node)))
        cluster = await identify(self._client, {node: uid})
        stored = _StoredChange(ChangedNode(node, state, time.time(), restore), self.folders.address, cluster)
        folder = self.folders.of(cluster)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            content = json.dumps({"format": FORMAT, **encode(stored, tagged=False)})
            (folder / f"{node}.{state}.json").write_text(content, encoding="utf-8")
        except OSError as error:
            raise NotAllowed(
                f"cannot note the change in {folder} ({error.strerror}), so it was not made. "
                "Point XDG_STATE_HOME at a writable folder."
            ) from None

    async def remove(self, node: str, state: NodeChange) -> None:
        for file, stored in self._read_files().items():
            is_meant = (stored.change.node, stored.change.state) == (node, state)
            if is_meant and await self._is_of_this_cluster(stored, _ANSWER_SECONDS):
                with suppress(OSError):
                    file.unlink()

    async def names(self, state: NodeChange) -> set[str]:
        return {entry.node for entry in await self.entries() if entry.state is state}

    async def entries(self, patience: float = _ANSWER_SECONDS) -> list[ChangedNode]:
        """Returns this cluster's entries. It makes no request if no cluster has any."""
        every = sorted(self._read_files().values(), key=lambda each: (each.change.node, each.change.since))
        verdicts = await together(self._is_of_this_cluster(stored, patience) for stored in every)
        ours = (stored.change for stored, is_ours in zip(every, verdicts, strict=True) if is_ours)
        return list({(entry.node, entry.state): entry for entry in ours}.values())

    async def _is_of_this_cluster(self, stored: _StoredChange, patience: float) -> bool:
        try:
            async with asyncio.timeout(patience):
                if stored.cluster is None:
                    return await uid_at(self._client, path("Node", None, stored.change.node)) != ""
                return await is_this_cluster(self._client, stored.cluster)
        except (TimeoutError, CockpitError):
            # The stopped node may be the control plane, and then the user needs its entry most of all.
            return stored.address == self.folders.address

    def _read_files(self) -> dict[Path, _StoredChange]:
        found = {}
        for state in NodeChange:
            for file in self.folders.root.glob(f"*/*.{state}.json"):
                # A file that was cut short was being written, and so its change was never made.
                with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
                    found[file] = decoder(_StoredChange)(json.loads(file.read_bytes()))
            for file in self.folders.by_address.glob(f"*.{state}"):  # In format 1 it holds only the command.
                with suppress(OSError):
                    restore = clean(file.read_text(encoding="utf-8-sig", errors="replace"))
                    change = ChangedNode(file.stem, state, file.stat().st_mtime, restore)
                    found[file] = _StoredChange(change, self.folders.address)
        return found
