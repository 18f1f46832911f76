"""Where a rollout stands: its revisions and their Pods, its two milestones, and why it is stuck."""

import re
from collections import defaultdict
from dataclasses import replace
from enum import Enum, auto

from cockpit.kinds import kind_of
from cockpit.model.history import StuckCause
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Objects, Snapshot
from cockpit.model.workload import Workload

_SLOW_READINESS = 30
_SLOW_START = 300  # a large image can take minutes to pull
_RECENT_EVENT = 120
_QUOTA = re.compile(r"is forbidden: (exceeded|failed|insufficient|status unknown for) quota")
_TROUBLE = {
    "ErrImagePull": StuckCause.IMAGE_PULL,
    "ImagePullBackOff": StuckCause.IMAGE_PULL,
    "InvalidImageName": StuckCause.IMAGE_PULL,
    "ErrImageNeverPull": StuckCause.IMAGE_PULL,
    "CrashLoopBackOff": StuckCause.CRASH_LOOP,
    "CreateContainerConfigError": StuckCause.CONTAINER_CONFIG,
    "CreateContainerError": StuckCause.CONTAINER_CONFIG,
    "RunContainerError": StuckCause.CONTAINER_CONFIG,
}


@record
class Revision:
    record: Workload
    current: bool
    pods: tuple[Pod, ...]
    wanted: int


@record
class Stuck:
    cause: StuckCause
    pod: Pod | None = None
    waited: float = 0  # by that Pod, where the wait is the only sign
    message: str = ""  # the controller's, where there is no Pod
    must_delete_pod: bool = False  # nothing else lets its controller go on
    old_healthy: int = 0
    healthy: int = 0
    undo_helps: bool = False


class Phase(Enum):
    MISSING = auto()
    STUCK = auto()
    PAUSED = auto()
    AWAITING_DELETION = auto()
    ROLLING = auto()
    CONVERGING = auto()
    OLD_PODS_SERVING = auto()
    OLD_PODS_LEFT = auto()
    COMPLETE = auto()


@record
class Progress:
    """The phase, with the numbers that matter in it. While this stays the same, nothing has moved."""

    phase: Phase
    revision: int = 0
    pods: int = 0  # the new ones that are Ready or, once those are available, the old ones
    wanted: int = 0
    cause: StuckCause | None = None


@record
class Rollout:
    progress: Progress
    revisions: tuple[Revision, ...] = ()  # newest first
    others: tuple[Pod, ...] = ()  # they match the selector but belong to no revision
    available: bool = False  # what `kubectl rollout status` waits for
    old_pods: tuple[Pod, ...] = ()
    serving: frozenset[str] = frozenset()  # Pods whose endpoint still serves
    stuck: Stuck | None = None

    @property
    def settled(self) -> bool:
        return self.available and not self.old_pods


def trouble(pod: Pod, now: float, patience: float = _SLOW_READINESS) -> Stuck | None:
    """Why a Pod is not likely to become Ready by itself. `now` is on the cluster's clock."""
    if pod.ready or not pod.active:
        return None
    status = pod.status.removeprefix("Init:")
    if status in _TROUBLE or (pod.restarts and status in ("Error", "OOMKilled", "Completed", "StartError")):
        return Stuck(_TROUBLE.get(status, StuckCause.CRASH_LOOP), pod)
    if not pod.node and pod.message:
        return Stuck(StuckCause.UNSCHEDULABLE, pod)
    if pod.phase == "Running" and (waited := now - (pod.readiness_since or pod.created)) > patience:
        return Stuck(StuckCause.READINESS, pod, waited)
    if pod.phase == "Pending" and (waited := now - pod.created) > _SLOW_START:
        return Stuck(StuckCause.SLOW_START, pod, waited)
    return None


def past_deadline(workload: Workload) -> bool:
    progress = workload.conditions.get("Progressing")
    return progress is not None and progress.reason == "ProgressDeadlineExceeded"


def rollout(snapshot: Snapshot, now: float) -> Rollout:
    objects, workload = snapshot.objects, snapshot.objects.workload
    if workload is None:
        return Rollout(Progress(Phase.MISSING), others=objects.pods)
    revisions, others = _by_revision(objects, workload)
    old = tuple(pod for r in revisions if not r.current for pod in r.pods if not pod.finished)
    if workload.partition:  # those below the partition are meant to stay
        old = tuple(pod for pod in old if pod.terminating)
    serving = frozenset(endpoint.pod for endpoint in objects.endpoints if endpoint.serving)
    available = workload.observed and kind_of(workload).is_available(workload)
    state = Rollout(Progress(Phase.COMPLETE), revisions, others, available, old, serving)
    if workload.observed and not (available or workload.paused):
        state = replace(state, stuck=_stuck(objects, workload, state, now + snapshot.cluster.clock_offset))
    return replace(state, progress=_progress(workload, state))


def _by_revision(objects: Objects, workload: Workload) -> tuple[tuple[Revision, ...], tuple[Pod, ...]]:
    kind, records = kind_of(workload), sorted(objects.revisions, key=lambda record: -record.revision)
    if not records:  # a kind without history, or a history that may not be read
        own = tuple(pod for pod in objects.pods if kind.owns(workload, pod))
        others = tuple(pod for pod in objects.pods if not kind.owns(workload, pod))
        return (Revision(workload, True, own, workload.replicas),), others
    by_key: dict[str | None, Workload] = {kind.revision_key(record): record for record in records}
    pods: dict[str, list[Pod]] = defaultdict(list)
    for pod in objects.pods:
        record = by_key.get(kind.pod_revision_key(workload, pod))
        pods[record.uid if record else ""].append(pod)
    current = next((r for r in records if r.template.digest == workload.template.digest), None)
    revisions = (
        Revision(r, r is current, tuple(pods[r.uid]), kind.pods_wanted(r, sum(p.active for p in pods[r.uid])))
        for r in records
    )
    return tuple(revisions), tuple(pods[""])


def _stuck(objects: Objects, workload: Workload, state: Rollout, now: float) -> Stuck | None:
    if kind_of(workload).keeps_pod_names:
        for pod in state.old_pods:
            if found := trouble(pod, now):
                return replace(found, must_delete_pod=True)
    fresh = (pod for revision in state.revisions if revision.current for pod in revision.pods)
    if any(pod.deletion and pod.deletion > now for pod in objects.pods):
        fresh = (pod for pod in fresh if pod.node)  # a Pod on its way out may free the room
    found = next(filter(None, (trouble(pod, now) for pod in fresh)), None)
    found = found or _refusal(objects, workload, now)
    if found is None:
        return None
    healthy = sum(pod.healthy for revision in state.revisions for pod in revision.pods)
    # With Ready new Pods and no old ones, it is the count that is stuck, not the template.
    undo_helps = len(state.revisions) > 1 and bool(state.old_pods or not healthy)
    old_healthy = sum(pod.healthy for pod in state.old_pods)
    return replace(found, old_healthy=old_healthy, healthy=healthy, undo_helps=undo_helps)


def _refusal(objects: Objects, workload: Workload, now: float) -> Stuck | None:
    failure = workload.conditions.get("ReplicaFailure")
    messages = [failure.message] if failure and failure.status == "True" else []
    if workload.existing < workload.replicas:
        ours = (n for n in objects.warnings if n.about == workload.kind)  # a namesake may be of another kind
        messages += [n.message for n in ours if n.reason == "FailedCreate" and now - n.at < _RECENT_EVENT]
    if messages:
        cause = StuckCause.QUOTA if _QUOTA.search(messages[0]) else StuckCause.CREATION_REFUSED
        return Stuck(cause, message=messages[0])
    if past_deadline(workload):
        return Stuck(StuckCause.DEADLINE, message=workload.conditions["Progressing"].message)
    return None


def _progress(workload: Workload, state: Rollout) -> Progress:
    current = next((revision for revision in state.revisions if revision.current), None)
    number = current.record.revision if current and kind_of(workload).rolls else 0
    if state.stuck:
        return Progress(Phase.STUCK, number, cause=state.stuck.cause)
    if workload.paused:
        return Progress(Phase.PAUSED, number)
    if not state.available:
        if workload.strategy == "OnDelete" and state.old_pods:
            return Progress(Phase.AWAITING_DELETION, number)
        fresh = sum(pod.healthy for pod in current.pods) if current else 0
        return Progress(
            Phase.ROLLING if state.old_pods else Phase.CONVERGING, number, fresh, workload.replicas
        )
    if serving := sum(pod.name in state.serving for pod in state.old_pods):
        return Progress(Phase.OLD_PODS_SERVING, number, serving)
    if state.old_pods:
        return Progress(Phase.OLD_PODS_LEFT, number, len(state.old_pods))
    return Progress(Phase.COMPLETE, number)
