"""One reading of every object that matters, indexed by node, owner, namespace and label."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from cockpit.model.admission import AdmissionHook, LimitRange, Namespace, PriorityClass, Quota
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.indexes import PodIndex, SelectorIndex
from cockpit.model.makers import PodMaker
from cockpit.model.objects import Budget, Node, Service
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import Labels
from cockpit.model.storage import Claim, Volume, VolumeLimits
from cockpit.model.workload import Ref, Workload

HOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy")
_NODE_LOOKUPS = ("domains", "nodes_down", "_nodes")


@record
class Unread:
    """Objects that may not be listed. Their absence from a Cluster says nothing."""

    resource: str
    namespace: str | None = None  # None for the whole cluster
    not_in_files: bool = False  # rather than forbidden
    partial: bool = False  # The files hold some of them, and show signs that the cluster has more.


@dataclass(frozen=True, eq=False)
class Cluster:
    nodes: tuple[Node, ...] = ()
    pods: PodIndex = field(default_factory=PodIndex)
    workloads: tuple[Workload, ...] = ()  # a Deployment's ReplicaSets too
    budgets: tuple[Budget, ...] = ()
    autoscalers: tuple[Autoscaler, ...] = ()
    services: tuple[Service, ...] = ()
    unread: dict[str, Unread] = field(default_factory=dict)  # by kind
    unread_targets: frozenset[Ref] = frozenset()  # of HPAs
    claims: dict[tuple[str, str], Claim] = field(default_factory=dict)  # by namespace and name
    volumes: dict[str, Volume] = field(default_factory=dict)
    volume_limits: dict[str, VolumeLimits] = field(default_factory=dict)  # by node
    namespaces: dict[str, Namespace] = field(default_factory=dict)
    priority_classes: dict[str, PriorityClass] = field(default_factory=dict)
    quotas: tuple[Quota, ...] = ()
    limit_ranges: tuple[LimitRange, ...] = ()
    hooks: tuple[AdmissionHook, ...] = ()
    makers: dict[str, PodMaker] = field(default_factory=dict)  # by uid; those of the Pods that are to leave
    node_autoscaler: str = ""  # its name

    @classmethod
    def of(cls, records: Iterable[object], unread: dict[str, Unread] | None = None) -> Self:
        every = list(records)
        return cls(
            tuple(item for item in every if isinstance(item, Node)),
            PodIndex(item for item in every if isinstance(item, Pod)),
            tuple(item for item in every if isinstance(item, Workload)),
            tuple(item for item in every if isinstance(item, Budget)),
            tuple(item for item in every if isinstance(item, Autoscaler)),
            tuple(item for item in every if isinstance(item, Service)),
            unread or {},
            claims={(item.namespace, item.name): item for item in every if isinstance(item, Claim)},
            volumes={item.name: item for item in every if isinstance(item, Volume)},
            volume_limits={item.node: item for item in every if isinstance(item, VolumeLimits)},
            namespaces={item.name: item for item in every if isinstance(item, Namespace)},
            priority_classes={item.name: item for item in every if isinstance(item, PriorityClass)},
            quotas=tuple(item for item in every if isinstance(item, Quota)),
            limit_ranges=tuple(item for item in every if isinstance(item, LimitRange)),
            hooks=tuple(item for item in every if isinstance(item, AdmissionHook)),
            makers={item.uid: item for item in every if isinstance(item, PodMaker)},
        )

    def with_pods(self, removed: Iterable[Pod] = (), added: Iterable[Pod] = ()) -> Self:
        """Unlike `replace`, it keeps the lookups, none of which depends on the Pods."""
        twin, of_nodes = object.__new__(type(self)), {name: getattr(self, name) for name in _NODE_LOOKUPS}
        vars(twin).update(vars(self), pods=self.pods.changed(removed, added), **of_nodes)
        return twin

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        """It keeps the lookups that do not depend on the nodes."""
        twin = object.__new__(type(self))
        kept = {name: value for name, value in vars(self).items() if name not in _NODE_LOOKUPS}
        vars(twin).update(kept, nodes=tuple(nodes), _budgets=self._budgets)
        return twin

    def namespace_labels(self, name: str) -> Labels:
        return (
            self.namespaces[name].labels if name in self.namespaces else {"kubernetes.io/metadata.name": name}
        )

    def node(self, name: str) -> Node | None:
        return self._nodes.get(name)

    def workload(self, ref: Ref) -> Workload | None:
        namesakes = self._workloads_by_name.get((ref.namespace, ref.name), ())
        return next((workload for workload in namesakes if workload.ref == ref), None)

    def owned_by(self, owner: Workload) -> list[Workload]:
        return self._workloads_by_owner.get(owner.uid, [])

    def budgets_of(self, pod: Pod) -> tuple[Budget, ...]:
        return tuple(self.budgets_selecting(pod.namespace, pod.labels))

    def budgets_selecting(self, namespace: str, labels: Labels) -> list[Budget]:
        return self._budgets.selecting(namespace, labels)

    def services_selecting(self, namespace: str, labels: Labels) -> list[Service]:
        return self._services.selecting(namespace, labels)

    def autoscalers_of(self, target: Ref) -> list[Autoscaler]:
        namesakes = self._autoscalers_by_target.get((target.namespace, target.name), ())
        return [autoscaler for autoscaler in namesakes if autoscaler.scales(target)]

    def target_of(self, autoscaler: Autoscaler) -> Workload | None:
        namesakes = self._workloads_by_name.get((autoscaler.target.namespace, autoscaler.target.name), ())
        return next((workload for workload in namesakes if autoscaler.scales(workload.ref)), None)

    def autoscalers_selecting(self, pod: Pod) -> list[Autoscaler]:
        return self._autoscalers_by_selector.selecting(pod.namespace, pod.labels)

    @cached_property
    def autoscalers_without_selector(self) -> list[Autoscaler]:
        """Those whose Pods cannot be told, as their target is not here or has no selector."""
        return [a for a in self.autoscalers if not ((target := self.target_of(a)) and target.selector)]

    @cached_property
    def domains(self) -> dict[Hashable, dict[str, str]]:
        """Where `analysis.topology` keeps each node's domain, for spread constraints that it has met."""
        return {}

    @cached_property
    def nodes_down(self) -> list[Node]:
        return [node for node in self.nodes if not node.ready]

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def _workloads_by_owner(self) -> dict[str, list[Workload]]:
        found = defaultdict(list)
        for workload in self.workloads:
            if workload.owner:
                found[workload.owner.uid].append(workload)
        return found

    @cached_property
    def _workloads_by_name(self) -> dict[tuple[str, str], list[Workload]]:
        found = defaultdict(list)
        for workload in self.workloads:
            found[workload.namespace, workload.name].append(workload)
        return found

    @cached_property
    def _autoscalers_by_target(self) -> dict[tuple[str, str], list[Autoscaler]]:
        found = defaultdict(list)
        for autoscaler in self.autoscalers:
            found[autoscaler.target.namespace, autoscaler.target.name].append(autoscaler)
        return found

    @cached_property
    def _autoscalers_by_selector(self) -> SelectorIndex[Autoscaler]:
        targets = ((self.target_of(autoscaler), autoscaler) for autoscaler in self.autoscalers)
        return SelectorIndex((target.namespace, target.selector, a) for target, a in targets if target)

    @cached_property
    def _budgets(self) -> SelectorIndex[Budget]:
        return SelectorIndex((budget.namespace, budget.selector, budget) for budget in self.budgets)

    @cached_property
    def _services(self) -> SelectorIndex[Service]:
        return SelectorIndex((service.namespace, service.selector, service) for service in self.services)
