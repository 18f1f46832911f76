"""Tells which cluster a stored thing belongs to, and where such things are stored.

An address cannot tell that: a tunnel's port may lead to another cluster tomorrow, and a cluster may get a new
port. So each stored thing carries UIDs from its cluster, which no other cluster has.
"""

import hashlib
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.errors import ApiError
from cockpit.model.record import record


@record
class ClusterIdentity:
    uid: str = ""  # This is the UID of the namespace kube-system. It is empty if the user may not read that.
    nodes: dict[str, str] = field(default_factory=dict)  # These are the UIDs of the changed nodes, by name.


async def identify(client: Client, nodes: dict[str, str]) -> ClusterIdentity:
    return ClusterIdentity(await retry(partial(cluster_uid, client)), nodes)


async def cluster_uid(client: Client) -> str:
    try:
        return await uid_at(client, path("Namespace", None, "kube-system"))
    except ApiError as error:
        if error.code != 403:
            raise
        return ""


async def uid_at(client: Client, url: str) -> str:
    """Returns the UID of an object, or an empty string if there is no such object."""
    raw = await client.find(url)
    return raw["metadata"]["uid"] if raw else ""


async def is_this_cluster(client: Client, stored: ClusterIdentity) -> bool:
    """Whoever may change a node may also read it, so the nodes decide where kube-system cannot."""
    if stored.uid and (uid := await cluster_uid(client)):
        return uid == stored.uid
    for name, uid in stored.nodes.items():
        if uid and await uid_at(client, path("Node", None, name)) == uid:
            return True
    return False


@dataclass(frozen=True)
class StateFolders:
    """The folders under `root` hold the state of every cluster. Look in all of them for a stored thing."""

    root: Path
    address: str  # This stands for the server's URL. State in format 1 is in the folder of this name.

    @classmethod
    def for_server(cls, server: str) -> Self:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        return cls(state / "cockpit", _digest(server))

    @property
    def by_address(self) -> Path:
        return self.root / self.address

    def of(self, cluster: ClusterIdentity) -> Path:
        """Returns the folder in which to store something new about this cluster."""
        return self.root / _digest(cluster.uid or min(cluster.nodes.values(), default=""))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
