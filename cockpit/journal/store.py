"""Keeps the latest copy of every watched object, and builds the views of them that a Snapshot holds."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, TypeVar

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.journal.events import Family, Item, family_of, source_of
from cockpit.kinds import kind_of, with_template
from cockpit.model.autoscaler import Autoscaler, Reading
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.indexes import PodIndex
from cockpit.model.objects import Budget, EndpointSlice, Lease, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.scaling import HpaInputs
from cockpit.model.selector import Selector, selects
from cockpit.model.snapshot import ClusterInfo, Objects, Sources
from cockpit.model.workload import Ref, Workload

T = TypeVar("T", bound=Item)


def _with_its_past(old: Pod, new: Pod) -> Pod:
    if old.terminating:  # The kubelet's last delete rewrites the deadline to the present; keep the first.
        new = replace(new, deletion=old.deletion)
    # A Pod bears no sign that a namesake of its first owner has adopted it.
    if new.owner and not new.adopted and (old.adopted or old.owner is None):
        new = replace(new, adopted=True)
    return new


class Store:
    def __init__(self) -> None:
        self.items: dict[str, dict[str, Item]] = defaultdict(dict)
        self.readings: dict[str, Reading] | None = None
        self._sorted: dict[str, tuple[Any, ...]] = {}
        self._objects: Objects | None = None
        self._inputs: tuple[object, HpaInputs | None] | None = None  # and what they were made from

    def put(self, source: str, name: str, new: Item | None) -> Item | None:
        """Stores or removes an object, and returns the one that was there."""
        old = self.items[source].pop(name, None)
        self._sorted.pop(source, None)
        self._objects = None
        if source in ("workload", "pods", "autoscalers", "leader"):
            self._inputs = None
        if isinstance(old, Pod) and isinstance(new, Pod) and old.uid == new.uid:
            new = _with_its_past(old, new)
        if new is not None:
            self.items[source][name] = new
        return old

    def of(self, source: str, kind: type[T]) -> tuple[T, ...]:
        if source not in self._sorted:
            items = self.items[source]
            in_order = map(items.__getitem__, sorted(items))
            self._sorted[source] = tuple([item for item in in_order if isinstance(item, kind)])
        return self._sorted[source]

    def lease(self, node: str) -> Lease | None:
        return next(iter(self.of(source_of(Family.LEASE, node), Lease)), None)

    def objects(self) -> Objects:
        if self._objects is None:
            self._objects = self._gather()
        return self._objects

    def hpa_inputs(self, target: Ref, info: ClusterInfo, sources: Sources) -> HpaInputs | None:
        forbidden = "pods" in sources.problems and sources.problems["pods"].forbidden
        given = (info, forbidden, self.readings)
        if self._inputs is None or self._inputs[0] != given:
            self._inputs = given, self._assemble(target, info, forbidden)
        return self._inputs[1]

    def _gather(self) -> Objects:
        workload = next(iter(self.of("workload", Workload)), None)
        pods = self.of("pods", Pod)
        if workload and not kind_of(workload).has_template:  # a /scale has no ready count
            workload = replace(workload, ready=sum(pod.healthy for pod in pods))
        listed = self.of("revisions", Workload)
        revisions = tuple(r for r in listed if workload and r.owner and r.owner.uid == workload.uid)
        workload = workload and with_template(workload, revisions)
        one_of_each_owner = {pod.owner.uid if pod.owner else pod.name: pod.labels for pod in pods}
        label_sets = [*one_of_each_owner.values(), *([workload.template.labels] if workload else [])]
        around = {
            pod.name: pod
            for source in list(self.items)
            if family_of(source) is Family.NEIGHBOURS
            for pod in self.of(source, Pod)
            if pod.name not in self.items["pods"]
        }

        def selected(selector: Selector | None) -> bool:
            return any(selects(selector, labels) for labels in label_sets)

        return Objects(
            workload=workload,
            revisions=revisions,
            pods=pods,
            neighbours=tuple(around.values()),
            nodes=self.of("nodes", Node),
            budgets=tuple(budget for budget in self.of("budgets", Budget) if selected(budget.selector)),
            services=tuple(service for service in self.of("services", Service) if selected(service.selector)),
            endpoints=tuple(e for part in self.of("endpoints", EndpointSlice) for e in part.endpoints),
            warnings=self.of("warnings", Notice),
            pod_warnings=self.of("pod warnings", Notice),
        )

    def _assemble(self, target: Ref, info: ClusterInfo, pods_forbidden: bool) -> HpaInputs | None:
        autoscalers, objects = self.of("autoscalers", Autoscaler), self.objects()
        ours = next((autoscaler for autoscaler in autoscalers if autoscaler.scales(target)), None)
        if ours is None:
            return None
        cluster = Cluster(
            pods=PodIndex(objects.pods),
            workloads=(objects.workload,) if objects.workload else (),
            autoscalers=autoscalers,
            unread={"Pod": Unread("pods", target.namespace)} if pods_forbidden else {},
        )
        leader = next((lease.holder for lease in self.of("leader", Lease)), "")
        return hpa_inputs(cluster, ours, self.readings or {}, info.settings, info.clock_offset, leader)
