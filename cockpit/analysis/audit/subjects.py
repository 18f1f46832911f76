"""Finds the objects that an audit is about, and how they belong together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from cockpit.analysis.disruption.operators import Operator, operator_of
from cockpit.analysis.spread import next_pod
from cockpit.analysis.topology import Skew, skews
from cockpit.kinds import is_revision, with_template, workload_ref
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Cluster
from cockpit.model.indexes import PodIndex
from cockpit.model.pod import Owner, Pod
from cockpit.model.selector import Selector
from cockpit.model.workload import Ref, Workload, group_of, is_operators_group


class AuditSubjects:
    def __init__(self, cluster: Cluster, namespace: str | None, target: Ref | None) -> None:
        """The audit is of one workload, of one namespace or, with neither, of the cluster."""
        self.cluster, self.namespace = cluster, namespace
        here = [
            with_template(w, cluster.owned_by(w))
            for w in cluster.workloads
            if namespace in (None, w.namespace)
        ]
        self._workloads = {workload.uid: workload for workload in here if not is_revision(workload)}
        # A Deployment's ReplicaSet stands for the Deployment.
        named = {w.owner.uid if w.owner and is_revision(w) else w.uid for w in here if w.ref == target}
        self.workloads = [w for w in self._workloads.values() if target is None or w.uid in named]
        self.target = self.workloads[0].ref if target and self.workloads else target
        self.budgets = [budget for budget in cluster.budgets if namespace in (None, budget.namespace)]
        self.autoscalers = list(filter(self._concerns, cluster.autoscalers))
        self._skews: dict[str, list[Skew]] = {}
        self.unowned_pods: list[Pod] = []
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        self._owners = dict(self._workloads)
        self._owners |= {r.uid: w for w in self._workloads.values() for r in self._revisions(w)}
        for pod in cluster.pods if namespace is None else cluster.pods.in_namespace(namespace):
            if pod.active:
                owner = self.owner_of(pod)
                (self._pods[owner.uid] if owner else self.unowned_pods).append(pod)

    def among(self, workloads: Iterable[Workload]) -> list[Workload]:
        """Returns those of the workloads that the audit is about."""
        here = (workload for workload in workloads if self.namespace in (None, workload.namespace))
        return [workload for workload in here if self.target is None or _same(workload.ref, self.target)]

    def sees_pods_in(self, namespace: str) -> bool:
        """A user who may not list every Pod may still have listed those of one namespace."""
        unread = self.cluster.unread.get("Pod")
        if unread is None:
            return True
        return unread.namespace is None and any(self.cluster.pods.in_namespace(namespace))

    def top_owner(self, pod: Pod) -> Owner | None:
        return pod.owner and self._owners_of_revisions.get(pod.owner.uid, pod.owner)

    def skews_of(self, workload: Workload) -> list[Skew]:
        if workload.uid not in self._skews:
            self._skews[workload.uid] = list(skews(self.cluster, self.next_pod(workload)))
        return self._skews[workload.uid]

    def owner_of(self, pod: Pod) -> Workload | None:
        return self._owners.get(pod.owner.uid) if pod.owner else None

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Returns the workload's active Pods."""
        return self._pods[workload.uid]

    def pods(self) -> Iterator[Pod]:
        """Yields the active Pods that the audit is about, whoever owns them."""
        for workload in self.workloads:
            yield from self.pods_of(workload)
        for pod in self.unowned_pods:
            if self.target is None or ((ref := workload_ref(pod)) and _same(ref, self.target)):
                yield pod

    def known_operator(self, workload: Workload) -> Operator | None:
        owner = Owner(workload.kind, workload.name, workload.uid, workload.api_version)
        return operator_of(replace(_template_as_pod(workload), owner=owner))

    def operator_name(self, workload: Workload) -> str:
        """Names the operator that makes the workload. It is empty if people do."""
        if operator := self.known_operator(workload):
            return operator.name
        owner = workload.owner
        if owner and is_operators_group(group_of(owner.api_version)):
            return f"the operator of {owner.kind} {owner.name}"
        return ""

    def next_pod(self, workload: Workload) -> Pod:
        return next_pod(workload, self._revisions(workload))

    def label_bearers(self, workload: Workload) -> list[Pod]:
        """Returns the workload's template as a Pod, and its real Pods, to which controllers add labels."""
        return [_template_as_pod(workload), *self.pods_of(workload)]

    def with_template_matching(self, selector: Selector | None, namespace: str) -> list[Workload]:
        return [self._workloads[pod.name] for pod in self._templates.matching(selector, namespace)]

    def _concerns(self, autoscaler: Autoscaler) -> bool:
        if self.target is None:
            return self.namespace in (None, autoscaler.target.namespace)
        if autoscaler.scales(self.target):
            return True
        # One whose target is not to be seen may have been meant for ours.
        lost = autoscaler.target.namespace == self.target.namespace and not self.cluster.target_of(autoscaler)
        return lost and bool(get_close_matches(self.target.name, [autoscaler.name, autoscaler.target.name]))

    @cached_property
    def _owners_of_revisions(self) -> dict[str, Owner]:
        return {w.uid: w.owner for w in self.cluster.workloads if w.owner and is_revision(w)}

    def _revisions(self, workload: Workload) -> list[Workload]:
        return list(filter(is_revision, self.cluster.owned_by(workload)))

    @cached_property
    def _templates(self) -> PodIndex:
        return PodIndex(map(_template_as_pod, self._workloads.values()))


def _same(one: Ref, other: Ref) -> bool:
    """True if both name the same object, in whichever API version."""
    return (one.group, one.full_name) == (other.group, other.full_name)


def _template_as_pod(workload: Workload) -> Pod:
    return Pod(workload.uid, workload.namespace, labels=workload.template.labels)
