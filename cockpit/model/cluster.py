"""One reading of every object that matters, indexed by node, owner, namespace and label."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeVar

from cockpit.model.admission import (
    NAME_LABEL,
    AdmissionHook,
    LimitRange,
    Namespace,
    PriorityClass,
    Quota,
    Webhook,
)
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.indexes import PodIndex, SelectorIndex
from cockpit.model.makers import PodMaker
from cockpit.model.objects import Budget, Node, Service
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import Labels
from cockpit.model.storage import Claim, Volume, VolumeLimits
from cockpit.model.workload import Ref, Workload

T = TypeVar("T")

HOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy")
KARPENTER_POOL = "karpenter.sh/nodepool"  # Karpenter puts this label on each of its nodes.
_SHARED_LOOKUPS = ("_lookups", "_nodes", "marked_nodes", "domains", "untainted_domains", "hopeless_pods")
# This gives, for each index of `_Lookups` that may outlive its Cluster, the one field that it is built from.
_LOOKUP_SOURCES = {
    "workloads_by_owner": "workloads",
    "workloads_by_name": "workloads",
    "autoscalers_by_target": "autoscalers",
    "budgets": "budgets",
    "services_by_name": "services",
    "services": "services",
}


@record
class Domains:
    """The nodes that count for a spread constraint."""

    of_node: dict[str, str]
    number: int


@record
class Unread:
    """Objects that may not be listed. Their absence from a Cluster says nothing."""

    resource: str
    namespace: str | None = None  # None for the whole cluster
    not_in_files: bool = False  # rather than forbidden
    partial: bool = False  # The files hold some of them, and show signs that the cluster has more.
    only_names: bool = False  # They were wanted only to see whether those that new Pods name exist.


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
        return self._twin(pods=self.pods.changed(removed, added))

    def with_maker(self, maker: PodMaker) -> Self:
        return self._twin(makers=self.makers | {maker.uid: maker})

    def with_node_states(self, changed: Sequence[Node]) -> Self:
        """Returns the cluster with these nodes cordoned, tainted or down. Their labels must be the same."""
        by_name = self._nodes | {node.name: node for node in changed}
        marked = dict.fromkeys(node.name for node in (*self.marked_nodes, *changed))
        return self._twin(
            nodes=tuple(by_name.values()),
            _nodes=by_name,
            marked_nodes=[by_name[name] for name in marked if _is_marked(by_name[name])],
            untainted_domains={},
        )

    def take_lookups_from(self, earlier: "Cluster") -> None:
        """Shares the indexes that an earlier reading has built of objects that are still the same."""
        built = vars(earlier._lookups)
        for lookup, source in _LOOKUP_SOURCES.items():
            if lookup in built and getattr(self, source) == getattr(earlier, source):
                setattr(self._lookups, lookup, built[lookup])

    def _twin(self, **changes: object) -> Self:
        """Unlike `dataclasses.replace`, this shares the lookups, which take long to build."""
        twin = object.__new__(type(self))
        for name in _SHARED_LOOKUPS:
            getattr(self, name)
        vars(twin).update(vars(self), **changes)
        return twin

    def namespace_labels(self, name: str) -> Labels:
        return self.namespaces[name].labels if name in self.namespaces else {NAME_LABEL: name}

    def node(self, name: str) -> Node | None:
        return self._nodes.get(name)

    def workload(self, ref: Ref) -> Workload | None:
        namesakes = self._lookups.workloads_by_name.get((ref.namespace, ref.name), ())
        return next((workload for workload in namesakes if workload.ref == ref), None)

    def owned_by(self, owner: Workload) -> list[Workload]:
        return self._lookups.workloads_by_owner.get(owner.uid, [])

    def budgets_of(self, pod: Pod) -> tuple[Budget, ...]:
        return tuple(self.budgets_selecting(pod.namespace, pod.labels))

    def budgets_selecting(self, namespace: str, labels: Labels) -> list[Budget]:
        return self._lookups.budgets.selecting(namespace, labels)

    def services_selecting(self, namespace: str, labels: Labels) -> list[Service]:
        return self._lookups.services.selecting(namespace, labels)

    def service(self, namespace: str, name: str) -> Service | None:
        return self._lookups.services_by_name.get((namespace, name))

    @property
    def required_webhooks(self) -> list[Webhook]:
        """The webhooks behind a Service without whose answer no Pod is created, or none is evicted."""
        return self._lookups.required_webhooks

    def quotas_in(self, namespace: str) -> list[Quota]:
        return self._lookups.quotas.get(namespace, [])

    def limit_ranges_in(self, namespace: str) -> list[LimitRange]:
        return self._lookups.limit_ranges.get(namespace, [])

    @property
    def device_resources(self) -> frozenset[str]:
        """The extended resources that some Pod has been given through a resource claim."""
        return self._lookups.device_resources

    def autoscalers_of(self, target: Ref) -> list[Autoscaler]:
        namesakes = self._lookups.autoscalers_by_target.get((target.namespace, target.name), ())
        return [autoscaler for autoscaler in namesakes if autoscaler.scales(target)]

    def target_of(self, autoscaler: Autoscaler) -> Workload | None:
        target = autoscaler.target
        namesakes = self._lookups.workloads_by_name.get((target.namespace, target.name), ())
        return next((workload for workload in namesakes if autoscaler.scales(workload.ref)), None)

    def autoscalers_selecting(self, pod: Pod) -> list[Autoscaler]:
        return self._autoscalers_by_selector.selecting(pod.namespace, pod.labels)

    @cached_property
    def autoscalers_without_selector(self) -> list[Autoscaler]:
        """The HPAs whose Pods cannot be told, as their target is not here or has no selector."""
        return [a for a in self.autoscalers if not ((target := self.target_of(a)) and target.selector)]

    @cached_property
    def has_unasked_templates(self) -> bool:
        """True if the API server was not asked whether it would accept some owner's new Pod."""
        return any(maker.unasked for maker in self.makers.values())

    @cached_property
    def domains(self) -> dict[Hashable, Domains]:
        """`analysis.topology` keeps here the domains of each spread constraint that it has met."""
        return {}

    @cached_property
    def untainted_domains(self) -> dict[Hashable, Domains]:
        """The same for constraints that honour taints, whose domains change with each cordon."""
        return {}

    @cached_property
    def hopeless_pods(self) -> dict[str, bool]:
        """`analysis.placement` keeps here, by uid, whether a Pending Pod fits no node at all."""
        return {}

    @cached_property
    def marked_nodes(self) -> list[Node]:
        """The nodes that are cordoned, tainted or not Ready."""
        return [node for node in self.nodes if _is_marked(node)]

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @property
    def nodes_down(self) -> list[Node]:
        return [node for node in self.marked_nodes if not node.ready]

    @cached_property
    def _autoscalers_by_selector(self) -> SelectorIndex[Autoscaler]:
        targets = ((self.target_of(autoscaler), autoscaler) for autoscaler in self.autoscalers)
        return SelectorIndex((target.namespace, target.selector, a) for target, a in targets if target)

    @cached_property
    def _lookups(self) -> "_Lookups":
        return _Lookups(self)


def _is_marked(node: Node) -> bool:
    return node.cordoned or bool(node.taints) or not node.ready


class _Lookups:
    """Indexes of the objects that no plan changes. Each is built when it is first asked for."""

    def __init__(self, cluster: Cluster) -> None:
        self._workloads, self._autoscalers = cluster.workloads, cluster.autoscalers
        self._budgets, self._services, self._pods = cluster.budgets, cluster.services, cluster.pods
        self.required_webhooks = [
            webhook
            for hook in cluster.hooks
            for webhook in hook.webhooks
            if webhook.service and webhook.must_answer and (webhook.sees_pods or webhook.sees_evictions)
        ]
        self.quotas = _by(cluster.quotas, lambda quota: quota.namespace)
        self.limit_ranges = _by(cluster.limit_ranges, lambda limit_range: limit_range.namespace)

    @cached_property
    def device_resources(self) -> frozenset[str]:
        return frozenset(resource for pod in self._pods for resource in pod.spec.device_resources)

    @cached_property
    def workloads_by_owner(self) -> dict[Hashable, list[Workload]]:
        return _by(self._workloads, lambda workload: workload.owner and workload.owner.uid)

    @cached_property
    def workloads_by_name(self) -> dict[Hashable, list[Workload]]:
        return _by(self._workloads, lambda workload: (workload.namespace, workload.name))

    @cached_property
    def autoscalers_by_target(self) -> dict[Hashable, list[Autoscaler]]:
        return _by(self._autoscalers, lambda hpa: (hpa.target.namespace, hpa.target.name))

    @cached_property
    def budgets(self) -> SelectorIndex[Budget]:
        return SelectorIndex((budget.namespace, budget.selector, budget) for budget in self._budgets)

    @cached_property
    def services_by_name(self) -> dict[tuple[str, str], Service]:
        return {(service.namespace, service.name): service for service in self._services}

    @cached_property
    def services(self) -> SelectorIndex[Service]:
        return SelectorIndex((service.namespace, service.selector, service) for service in self._services)


def _by(things: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    found = defaultdict(list)
    for thing in things:
        found[key(thing)].append(thing)
    return found
