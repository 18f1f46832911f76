"""Where a Cluster comes from."""

from typing import Protocol

from cockpit.model.cluster import Cluster
from cockpit.model.record import record


@record
class Selection:
    """What an analysis needs. A source may give more."""

    kinds: tuple[str, ...]
    namespace: str | None = None
    everywhere: tuple[str, ...] = ()  # more kinds, of every namespace
    node: str = ""  # only the Pods on this one


class ClusterSource(Protocol):
    async def read(self, selection: Selection) -> Cluster:
        """What may not be read is named in the Cluster's `unread`, and never just left empty."""
