"""Notes what is done to the workloads, the Services and the nodes, and which change a harm followed."""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from cockpit.analysis.disruption.majority import voting_group
from cockpit.analysis.disruption.serving import members, peer_group, serving_workload
from cockpit.analysis.rollout import is_held
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node, Service
from cockpit.model.pod import Pod
from cockpit.model.watch import ChangeKind, NodeAbsence, SeenChange
from cockpit.model.workload import Ref, Workload, Writer

LONGEST_GAP = 300  # What is deleted or scaled to zero, and is back within this time, was down meanwhile.
_WATCH_LAG = 2  # Each kind comes by a watch of its own, so a cause may be heard of after its effect.
_SAME_MOMENT = 0.2
_MOST_LOST = 10
_ROUTING_LAG = 60  # Requests may be lost for this long after a change.
_LATE_NEWS = 60  # A node that has fallen silent is marked NotReady within this time.


def node_ref(name: str) -> Ref:
    return Ref("Node", "", name, "v1")


def service_ref(service: Service) -> Ref:
    return Ref("Service", service.namespace, service.name, "v1")


def workload_changes(old: Workload | None, new: Workload | None, now: float) -> list[SeenChange]:
    if old and new and old.uid != new.uid:
        return [*workload_changes(old, None, now), *workload_changes(None, new, now)]
    if new is None:
        return [SeenChange(now, ChangeKind.DELETED, old.ref)] if old else []
    images = new.template.spec.images
    if old is None:
        return [SeenChange(now, ChangeKind.CREATED, new.ref, _template_writer((), new), after=images)]
    found = []
    if kind_of(new).rolls and old.template.digest != new.template.digest:
        writer = _template_writer(old.template_writers, new)
        found.append(SeenChange(now, ChangeKind.TEMPLATE, new.ref, writer, old.template.spec.images, images))
    elif _was_resumed(old, new):
        found.append(SeenChange(now, ChangeKind.RESUMED, new.ref))
    if old.replicas != new.replicas and not kind_of(new).one_pod_per_node:
        counts = str(old.replicas), str(new.replicas)
        found.append(SeenChange(now, ChangeKind.REPLICAS, new.ref, new.replicas_writer, *counts))
    return found


def _was_resumed(old: Workload, new: Workload) -> bool:
    """True if a rollout that waited was let go on, as by `kubectl rollout resume` or a lower partition."""
    return not is_held(new) and (is_held(old) or new.partition < old.partition)


def _template_writer(earlier: Collection[Writer], workload: Workload) -> str:
    """The server stamps whole seconds, and names nobody for a write that only removes fields."""
    fresh = [writer for writer in workload.template_writers if writer not in earlier]
    return max(fresh, key=lambda writer: writer.at).name if fresh else ""


def _node_changes(old: Node, new: Node | None, now: float) -> list[SeenChange]:
    ref = node_ref(old.name)
    if new is None:
        return [SeenChange(now, ChangeKind.NODE_DELETED, ref)]
    found = []
    if new.cordoned != old.cordoned:
        kind = ChangeKind.CORDONED if new.cordoned else ChangeKind.UNCORDONED
        found.append(SeenChange(now, kind, ref, new.cordoned_by))
    if old.boot_id and new.boot_id != old.boot_id:
        found.append(SeenChange(now, ChangeKind.NODE_RESTARTED, ref))
    if new.ready != old.ready:
        found.append(SeenChange(now, ChangeKind.NODE_UP if new.ready else ChangeKind.NODE_DOWN, ref))
    return found


class ChangeLog:
    """Give it each object that changes. It tells of every change and absence, whatever a watch's scope is."""

    def __init__(
        self, cluster: Cluster, tell: Callable[[SeenChange | NodeAbsence], None], now: float
    ) -> None:
        self._tell = tell
        self._nodes = {node.name: node for node in cluster.nodes}
        self._selectors = {service_ref(service): service.selector for service in cluster.services}
        self._healthy = {pod.uid for pod in cluster.pods if pod.healthy}
        self._lost: dict[Ref, deque[tuple[float, Pod]]] = {}  # These Pods stopped serving last, and when.
        self._latest: dict[Ref, dict[ChangeKind, SeenChange]] = {}
        self._removals: dict[Ref, SeenChange] = {}  # These workloads and Services were deleted lately.
        self._absences: dict[str, NodeAbsence] = {}  # These have not ended yet.
        for node in cluster.nodes:
            if node.cordoned or not node.ready:
                self._keep(NodeAbsence(node.name, now, None, True, node.cordoned_by, not node.ready))

    def note(self, change: SeenChange) -> None:
        self._latest.setdefault(change.subject, {})[change.kind] = change
        self._tell(change)

    def see_service(self, service: Service, deleted: bool, now: float) -> None:
        ref = service_ref(service)
        before = self._selectors.pop(ref, service.selector)
        if deleted:
            deletion = SeenChange(now, ChangeKind.SERVICE_DELETED, ref)
            self._tell(deletion)
            self.forget(deletion)
            return
        self._selectors[ref] = service.selector
        if before != service.selector:
            texts = str(before or ""), str(service.selector or "")
            self.note(SeenChange(now, ChangeKind.SELECTOR, ref, "", *texts))

    def see_node(self, node: Node, deleted: bool, now: float) -> None:
        old = self._nodes.pop(node.name, None)
        if not deleted:
            self._nodes[node.name] = node
        if old is None:  # A node that joins is not Ready at first, but it was never in.
            return
        changes = _node_changes(old, None if deleted else node, now)
        for change in changes:
            if change.kind is ChangeKind.UNCORDONED:
                self._latest.get(change.subject, {}).pop(ChangeKind.DRAINED, None)
            self.note(change)
        self._follow_absence(node, {change.kind for change in changes}, now)

    def _follow_absence(self, node: Node, kinds: set[ChangeKind], now: float) -> None:
        absence = self._absences.get(node.name)
        if absence is None and kinds & {ChangeKind.CORDONED, ChangeKind.NODE_DOWN, ChangeKind.NODE_RESTARTED}:
            absence = NodeAbsence(node.name, now)
        if absence is None or not kinds:
            return
        is_over = ChangeKind.NODE_DELETED in kinds or (node.ready and not node.cordoned)
        self._keep(
            replace(
                absence,
                ended=now if is_over else None,
                writer=absence.writer or node.cordoned_by,
                went_down=absence.went_down or not node.ready,
                restarted=absence.restarted or ChangeKind.NODE_RESTARTED in kinds,
                deleted=ChangeKind.NODE_DELETED in kinds,
            )
        )

    def _keep(self, absence: NodeAbsence) -> None:
        self._absences[absence.node] = absence
        if absence.ended is not None:
            del self._absences[absence.node]
        self._tell(absence)

    def see_pod(self, pod: Pod, deleted: bool, now: float) -> None:
        if pod.healthy and not deleted:
            self._healthy.add(pod.uid)
            return
        node = self._nodes.get(pod.node)
        if pod.evicted and node and node.cordoned and not self._last(node_ref(pod.node), ChangeKind.DRAINED):
            self.note(SeenChange(now, ChangeKind.DRAINED, node_ref(pod.node), node.cordoned_by))
        if pod.uid in self._healthy:
            self._healthy.discard(pod.uid)
            lost = replace(pod, deletion=pod.deletion or now) if deleted else pod
            for group in filter(None, {serving_workload(pod), peer_group(pod), voting_group(pod)}):
                self._lost.setdefault(group, deque(maxlen=_MOST_LOST)).appendleft((now, lost))

    def forget(self, deletion: SeenChange) -> None:
        """Keeps only the deletion itself, which explains an outage if its subject is made again."""
        too_old = deletion.at - LONGEST_GAP
        self._removals = {ref: each for ref, each in self._removals.items() if each.at > too_old}
        self._removals[deletion.subject] = deletion
        self._latest.pop(deletion.subject, None)
        self._lost.pop(deletion.subject, None)

    def cause_of(self, cluster: Cluster, subjects: Sequence[Ref], began: float) -> SeenChange | None:
        """Returns the last change that bore on one of these workloads and Services, when a harm began."""
        for removal in filter(None, map(self._removals.get, subjects)):
            if abs(removal.at - began) < _WATCH_LAG:
                return removal
        found: list[SeenChange | None] = []
        for ref in subjects:
            found.append(self._last(ref, ChangeKind.SELECTOR))
            before = (lost for lost in self._lost.get(ref, ()) if lost[0] < began + _SAME_MOMENT)
            if (lost := next(before, None)) and lost[0] > began - _ROUTING_LAG:
                found.append(self._cause_of_loss(*lost))
        near = [each for each in found if each and each.at < began + _LATE_NEWS]
        if cause := max(near, key=lambda change: change.at, default=None):
            return cause
        # A Pod on a node that has fallen silent still reads Ready, so it is not among the lost ones.
        falls = (self._fall_under(pod, began) for ref in subjects for pod in members(cluster, ref))
        rollouts = (self._last(ref, ChangeKind.TEMPLATE) for ref in subjects)
        return next(filter(None, [*falls, *(each for each in rollouts if each and each.at < began)]), None)

    def last_change_before(self, began: float) -> SeenChange | None:
        every = (change for kinds in self._latest.values() for change in kinds.values())
        near = (each for each in every if began - _ROUTING_LAG < each.at < began + _WATCH_LAG)
        return max(near, key=lambda change: change.at, default=None)

    def _cause_of_loss(self, at: float, pod: Pod) -> SeenChange:
        ref, workload = Ref("Pod", pod.namespace, pod.name, "v1"), workload_ref(pod)
        if pod.evicted:
            drain = self._last(node_ref(pod.node), ChangeKind.DRAINED)
            return drain or SeenChange(at, ChangeKind.POD_EVICTED, ref, before=pod.node)
        if fall := self._fall_under(pod, at):
            return fall
        kinds = (ChangeKind.TEMPLATE, ChangeKind.REPLICAS) if pod.terminating else (ChangeKind.TEMPLATE,)
        ours = [self._last(workload, kind) for kind in kinds if workload]
        # A rollout ends the Pods that are older than it, and answers for the failure of those that are newer.
        own = [each for each in ours if each and (each.at > pod.created - _WATCH_LAG) is pod.terminating]
        recent = [each for each in own if each.kind is ChangeKind.TEMPLATE or each.at > at - _ROUTING_LAG]
        plain = SeenChange(at, ChangeKind.POD_DELETED if pod.terminating else ChangeKind.POD_UNREADY, ref)
        return max(recent, key=lambda change: change.at, default=plain)

    def _fall_under(self, pod: Pod, around: float) -> SeenChange | None:
        kinds = (ChangeKind.NODE_DOWN, ChangeKind.NODE_RESTARTED, ChangeKind.NODE_DELETED)
        falls = filter(None, (self._last(node_ref(pod.node), kind) for kind in kinds))
        return next(
            (each for each in falls if pod.created < each.at and abs(each.at - around) < _LATE_NEWS), None
        )

    def _last(self, subject: Ref, kind: ChangeKind) -> SeenChange | None:
        return self._latest.get(subject, {}).get(kind)
