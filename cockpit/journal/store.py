"""The latest copy of every watched object, and the views of them that a Snapshot holds."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, TypeVar

from cockpit.analysis.hpa.rivals import rivals
from cockpit.journal.events import Item
from cockpit.model.autoscaler import Autoscaler, Reading
from cockpit.model.cluster import Budget, EndpointSlice, Lease, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.scaling import Situation
from cockpit.model.selector import selects
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload

T = TypeVar("T", bound=Item)


class Store:
    def __init__(self) -> None:
        self.items: dict[str, dict[str, Item]] = defaultdict(dict)
        self.readings: dict[str, Reading] | None = None
        self._sorted: dict[str, tuple[Any, ...]] = {}

    def put(self, source: str, name: str, new: Item | None) -> Item | None:
        """Stores or removes an object, and returns the one that was there."""
        old = self.items[source].pop(name, None)
        self._sorted.pop(source, None)
        if isinstance(old, Pod) and isinstance(new, Pod) and old.uid == new.uid and old.terminating:
            # The kubelet's last delete rewrites the deadline to the present; keep the one that was set.
            new = replace(new, deletion=old.deletion)
        if new is not None:
            self.items[source][name] = new
        return old

    def of(self, source: str, kind: type[T]) -> tuple[T, ...]:
        if source not in self._sorted:
            named = sorted(self.items[source].items())
            self._sorted[source] = tuple(item for _, item in named if isinstance(item, kind))
        return self._sorted[source]

    def lease(self, node: str) -> Lease | None:
        return next(iter(self.of(f"lease {node}", Lease)), None)

    def fill(self, base: Snapshot) -> Snapshot:
        workload = next(iter(self.of("workload", Workload)), None)
        pods = self.of("pods", Pod)
        if workload and not workload.template.digest:  # known only by its /scale, which has no ready count
            workload = replace(workload, ready=sum(pod.healthy for pod in pods))
        one_of_each_owner = {pod.owner.uid if pod.owner else pod.name: pod.labels for pod in pods}
        label_sets = [*one_of_each_owner.values(), *([workload.template.labels] if workload else [])]
        around = {
            pod.name: pod
            for source in list(self.items)
            if source.startswith("neighbours")
            for pod in self.of(source, Pod)
            if pod.name not in self.items["pods"]
        }
        return replace(
            base,
            workload=workload,
            revisions=tuple(
                r
                for r in self.of("revisions", Workload)
                if workload and r.owner and r.owner.uid == workload.uid
            ),
            pods=pods,
            neighbours=tuple(around.values()),
            nodes=self.of("nodes", Node),
            budgets=tuple(
                b for b in self.of("budgets", Budget) if any(selects(b.selector, s) for s in label_sets)
            ),
            services=tuple(
                v for v in self.of("services", Service) if any(selects(v.selector, s) for s in label_sets)
            ),
            endpoints=tuple(e for part in self.of("endpoints", EndpointSlice) for e in part.endpoints),
            warnings=self.of("warnings", Notice),
            situation=self._situation(base, workload, pods),
        )

    def _situation(
        self, base: Snapshot, workload: Workload | None, pods: tuple[Pod, ...]
    ) -> Situation | None:
        autoscalers = self.of("autoscalers", Autoscaler)
        ours = next((autoscaler for autoscaler in autoscalers if autoscaler.scales(base.target)), None)
        if ours is None:
            return None
        selector = workload.selector if workload else None
        others = [(other, selector if other.scales(base.target) else None) for other in autoscalers]
        return Situation(
            ours,
            workload,
            pods,
            self.readings or {},
            rivals(ours, pods, others),
            base.settings,
            base.clock_offset,
            leader=next((lease.holder for lease in self.of("leader", Lease)), ""),
            unseen="Pods" if "pods" in base.problems and base.problems["pods"].forbidden else "",
        )
