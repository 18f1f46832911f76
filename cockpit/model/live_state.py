"""Describes how workloads and HPAs are running, as against how they are set up."""

from dataclasses import field

from cockpit.model.cluster import Unread
from cockpit.model.objects import Notice
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import Workload

Warnings = dict[tuple[str, str], tuple[Notice, ...]]  # The key is the namespace and name of their subject.


@record
class LiveState:
    """Holds what `status` and `predict` read in addition to a Cluster."""

    now: float
    clock_offset: float = 0
    hpas: tuple[HpaInputs, ...] = ()
    scale_only: tuple[Workload, ...] = ()  # of kinds that only their /scale tells about
    revisions: dict[str, tuple[Workload, ...]] = field(default_factory=dict)  # by their owner's uid
    warnings: Warnings = field(default_factory=dict)
    unread: dict[str, Unread] = field(default_factory=dict)  # by kind
