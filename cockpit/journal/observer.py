"""Records what each workload and Service goes through: its fewest Ready Pods, and how long it was down."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from cockpit.analysis.disruption.harm import is_relied_on
from cockpit.analysis.disruption.majority import quorum_of, voting_group
from cockpit.analysis.disruption.operators import operators_set
from cockpit.analysis.disruption.services import client_services, is_followers_role, role_labels
from cockpit.analysis.disruption.serving import is_serving, members, peer_group, serving_workload
from cockpit.journal.affected import pods_to_count_again, pods_to_describe_again
from cockpit.kinds import kind_of
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster
from cockpit.model.history import HPA_MANAGER
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref

# Pods and workloads come by separate watches, so the news of a scale to zero can follow that of its last Pod.
_WATCH_LAG_SECONDS = 1
_ENDING_BY_ITSELF = ("Completed", "NotReady")  # kubectl shows these once a container has ended with success.
_SCALERS_TO_ZERO = (HPA_MANAGER, "keda", "autoscaler")  # These are field managers. The last is Knative's.


class Observer:
    """Call `see_cluster` for each burst of changes, and `see_pod` for each change of a Pod in between.

    A workload or Service is followed from the first time that it has a Ready Pod, so one that was down from
    the start is not held against anyone.
    """

    def __init__(
        self,
        tell: Callable[[Availability], None],
        earlier: Iterable[Availability] = (),
        longest_gap: float = 0,
    ) -> None:
        """`tell` is given each record that changes. `earlier` are the records of a run to go on from.

        What is deleted or scaled to zero, and brought back within `longest_gap` seconds, was down meanwhile.
        """
        self._tell, self._longest_gap = tell, longest_gap
        self._records = {each.workload: each for each in earlier}
        self._cluster: Cluster | None = None
        self._serving: dict[Ref, dict[str, Pod]] = {}  # These are the Ready Pods of each, by UID.
        self._counted_for: dict[str, list[Ref]] = {}  # This is what each Ready Pod serves, by its UID.
        self._seen_alone: dict[str, Pod] = {}  # `see_pod` was given these since the last look.
        self._to_describe: dict[Ref, None] = {}  # Those Pods had served these.
        self._down_since: dict[Ref, float] = {}  # The time before this is in `down_seconds` already.
        self._minority_since: dict[Ref, float] = {}
        # A terminating member votes while its preStop hook sleeps. This says until when, by set and UID.
        self._last_votes: dict[Ref, dict[str, float]] = {}
        self._switched_off: set[Ref] = set()  # These were deleted or scaled to zero.
        self._gap_since: dict[Ref, float] = {}  # Those may yet be brought back.
        self._looked_at = 0.0

    def see_pod(self, pod: Pod, deleted: bool, now: float) -> None:
        """Times an outage exactly, and catches one that is over before the next look at the cluster."""
        if self._cluster is None:
            return
        is_up = not deleted and (is_serving(self._cluster, pod) or _is_up_on_a_new_node(self._cluster, pod))
        after = [ref for ref in _served_by(self._cluster, pod) if ref in self._records] if is_up else []
        before = self._forget(pod)
        self._note_serving(pod, after)
        self._seen_alone[pod.uid] = pod
        if not is_up and (group := voting_group(pod)) in self._records:
            self._note_last_vote(group, pod, deleted, group in before, now)
        if before != after:
            for ref in dict.fromkeys([*before, *after]):
                self._count(ref, now)
        self._to_describe |= dict.fromkeys(before)

    def see_cluster(self, cluster: Cluster, now: float, is_last: bool = False) -> None:
        """Looks only at what differs from the cluster that it was given before."""
        for ref in self._take_in(cluster):
            if ref in self._records or ref in self._serving:
                self._count(ref, now)
            if ref in self._serving:
                self._describe(cluster, ref, max(self._serving[ref].values(), key=_age_order))
        for ref, since in list(self._gap_since.items()):
            if now - since >= self._longest_gap or _should_serve(cluster, self._records[ref]):
                self._end_gap(ref, now)
        for ref in dict.fromkeys([*self._down_since, *self._minority_since]):
            if not _should_serve(cluster, self._records[ref]):
                self._switch_off(cluster, ref)
        for ref, since in list(self._down_since.items()):
            if is_last or now - since >= _WATCH_LAG_SECONDS:
                self._add_down_time(ref, now - since)
                self._down_since[ref] = now
        for ref, since in list(self._minority_since.items()):
            if is_last or now - since >= _WATCH_LAG_SECONDS:
                self._add_minority_time(ref, now - since)
                self._minority_since[ref] = now
        self._looked_at = now

    def _take_in(self, cluster: Cluster) -> dict[Ref, None]:
        """Notes anew which Pods serve what. Returns whatever may have another count or description now."""
        before, self._cluster = self._cluster, cluster
        touched, self._to_describe = self._to_describe, {}
        changed = [*self._seen_alone.values(), *pods_to_count_again(before or Cluster(), cluster)]
        self._seen_alone = {}
        for pod in changed:
            touched |= dict.fromkeys(self._forget(pod))
        for key in dict.fromkeys((pod.namespace, pod.name) for pod in changed):
            if (current := cluster.pods.named(*key)) and is_serving(cluster, current):
                self._note_serving(current, served := _served_by(cluster, current))
                touched |= dict.fromkeys(served)
        if before is None:
            return dict.fromkeys(self._records) | touched
        for pod in pods_to_describe_again(before, cluster, changed):
            for ref in self._counted_for.get(pod.uid, ()):
                touched[ref] = None
        return touched

    def _note_serving(self, pod: Pod, served: list[Ref]) -> None:
        if served:
            self._counted_for[pod.uid] = served
        for ref in served:
            self._serving.setdefault(ref, {})[pod.uid] = pod

    def _forget(self, pod: Pod) -> list[Ref]:
        """Takes the Pod out of every count, and returns what it was counted for."""
        served = self._counted_for.pop(pod.uid, [])
        for ref in served:
            del self._serving[ref][pod.uid]
            if not self._serving[ref]:
                del self._serving[ref]
        return served

    def _switch_off(self, cluster: Cluster, ref: Ref) -> None:
        """Stops the clocks. An outage that had begun to count lasted until the look before this one."""
        if (since := self._down_since.pop(ref, None)) is not None:
            self._switched_off.add(ref)
            if self._records[ref].is_down:
                self._add_down_time(ref, max(0, self._looked_at - since))
                since = max(since, self._looked_at)
            workload = cluster.workload(self._records[ref].behind or ref)
            if not (workload and workload.replicas_writer in _SCALERS_TO_ZERO):
                self._gap_since[ref] = since
        self._to_describe[ref] = None  # The Pods that it still has may make a set again.
        self._minority_since.pop(ref, None)
        self._keep(replace(self._records[ref], is_down=False, majority=0))

    def _end_gap(self, ref: Ref, now: float) -> None:
        since = self._gap_since.pop(ref, None)
        if since is not None and now - since < self._longest_gap:
            self._switched_off.discard(ref)
            self._down_since[ref] = since

    def _describe(self, cluster: Cluster, ref: Ref, pod: Pod) -> None:
        """Notes what a Service leads to, and how many members a set needs."""
        known = self._records[ref]
        if known.is_service:
            service = next(each for each in client_services(cluster, pod) if each.name == ref.name)
            role = role_labels(cluster, service, pod)
            known = replace(known, behind=peer_group(pod))
            if role:  # While only one member runs, nothing tells its role from its other labels.
                known = replace(known, selects_role=True, selects_primary=not is_followers_role(role))
        elif voting_group(pod) == ref:
            quorum = quorum_of(cluster, pod)
            needed = quorum.needed if quorum else 0
            # Nothing but its Pods tells the size of an operator's set, and a Pod may be between two lives.
            is_size_known = quorum is not None or cluster.workload(ref) is not None
            if cluster.workload(ref) is None:  # So a set that has lost Pods must not pass for a smaller one.
                needed = max(needed, known.majority)
            if is_size_known and needed <= known.ready:  # A set that is still growing has lost nothing.
                self._minority_since.pop(ref, None)
                known = replace(known, majority=needed)
        if group := operators_set(pod):
            parts = filter(None, map(serving_workload, members(cluster, group)))
            known = replace(known, parts=tuple(dict.fromkeys([*known.parts, *parts])))
        self._keep(known)

    def _count(self, ref: Ref, now: float) -> None:
        ready = len(self._serving.get(ref, ()))
        if ref in self._records:
            self._count_majority(ref, ready, now)
        if ready == 0:
            if ref not in self._switched_off:
                self._down_since.setdefault(ref, now)
            self._keep(replace(self._records[ref], ready=0))
            return
        self._end_gap(ref, now)
        self._switched_off.discard(ref)
        if ref in self._down_since:
            self._add_down_time(ref, now - self._down_since.pop(ref))
        known = self._records.get(ref)
        if known is None:
            self._keep(Availability(ref, ready, ready, ready))
        elif known.ready != ready:
            self._keep(
                replace(known, ready=ready, is_down=False, fewest_ready=min(known.fewest_ready, ready))
            )

    def _note_last_vote(self, group: Ref, pod: Pod, deleted: bool, was_serving: bool, now: float) -> None:
        votes = {uid: until for uid, until in self._last_votes.get(group, {}).items() if until > now}
        self._last_votes[group] = votes
        if deleted or not (pod.terminating and pod.ready):
            if votes.pop(pod.uid, None):
                self._count_majority(group, len(self._serving.get(group, ())), now)
        elif was_serving:
            sleep = min((each.pre_stop_seconds or 0 for each in pod.spec.apps), default=0)
            votes[pod.uid] = now + min(sleep, pod.spec.grace)

    def _count_majority(self, ref: Ref, ready: int, now: float) -> None:
        missing = self._records[ref].majority - ready
        if missing <= 0:
            if ref in self._minority_since:
                self._add_minority_time(ref, now - self._minority_since.pop(ref))
        elif self._minority_since.get(ref, math.inf) > now:
            last_votes = sorted(self._last_votes.get(ref, {}).values(), reverse=True)
            self._minority_since[ref] = max([now, *last_votes[missing - 1 : missing]])

    def _add_down_time(self, ref: Ref, seconds: float) -> None:
        known = self._records[ref]
        self._keep(replace(known, fewest_ready=0, is_down=True, down_seconds=known.down_seconds + seconds))

    def _add_minority_time(self, ref: Ref, seconds: float) -> None:
        known = self._records[ref]
        self._keep(
            replace(known, majority_lost=True, minority_seconds=known.minority_seconds + max(0, seconds))
        )

    def _keep(self, changed: Availability) -> None:
        if self._records.get(changed.workload) != changed:
            self._records[changed.workload] = changed
            self._tell(changed)


def _age_order(pod: Pod) -> tuple[float, str]:
    return pod.created, pod.name


def _is_up_on_a_new_node(cluster: Cluster, pod: Pod) -> bool:
    """True if a Ready Pod and its node have both come since the cluster was read, as after a broken watch."""
    if not pod.healthy or cluster.node(pod.node):
        return False
    namesake = cluster.pods.named(pod.namespace, pod.name)
    return namesake is None or namesake.node != pod.node


def _served_by(cluster: Cluster, pod: Pod) -> list[Ref]:
    """Returns the workload and the Services that the Pod serves while it is up."""
    group = peer_group(pod)
    if group is None or not is_relied_on(cluster, pod):
        return []
    services = (Ref("Service", each.namespace, each.name, "v1") for each in client_services(cluster, pod))
    return list(dict.fromkeys([group, voting_group(pod) or group, *services]))


def _should_serve(cluster: Cluster, seen: Availability) -> bool:
    """False if it has been deleted or scaled to zero, or its Pods have done their work."""
    ref = seen.workload
    namespace = cluster.namespaces.get(ref.namespace)
    if namespace and namespace.deletion:
        return False
    if seen.behind:
        if not any((each.namespace, each.name) == (ref.namespace, ref.name) for each in cluster.services):
            return False
        ref = seen.behind
    if workload := cluster.workload(ref):
        return workload.replicas > 0 and not workload.terminating
    if kind_of(ref).has_template and ref.kind_key not in cluster.unread:
        return False
    return any(not pod.finished and pod.status not in _ENDING_BY_ITSELF for pod in members(cluster, ref))
