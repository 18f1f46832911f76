"""Describes volumes, as far as they tie a Pod to nodes."""

from dataclasses import field

from cockpit.model.pod import NodeTerm
from cockpit.model.record import record

BETA_TOPOLOGY, TOPOLOGY = "failure-domain.beta.kubernetes.io/", "topology.kubernetes.io/"
ZONE_LABELS = tuple(domain + level for domain in (TOPOLOGY, BETA_TOPOLOGY) for level in ("zone", "region"))


@record
class Claim:
    name: str
    namespace: str
    volume: str = ""  # none until it is bound
    access_modes: tuple[str, ...] = ()
    deleting: bool = False


@record
class Volume:
    name: str
    node_affinity: tuple[NodeTerm, ...] | None = None
    zones: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by its zone and region labels
    driver: str = ""  # of a CSI volume


@record
class VolumeLimits:
    """Says how many volumes of each driver a node can attach. It is read from a CSINode."""

    node: str
    by_driver: dict[str, int]
