"""Where a rollout stands: its revisions and their Pods, its two milestones, and why it is stuck."""

import re
from collections import defaultdict
from dataclasses import replace
from enum import StrEnum

from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.history import Happened, StuckCause
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Objects, Snapshot
from cockpit.model.workload import Workload

SLOW_READINESS = 30
_SLOW_STOP = 30  # past its deadline
_WORTH_A_LOOK = 5  # seconds of not being Ready after which a Pod's Events are read
_SLOW_START = 300  # a large image can take minutes to pull
_RECENT_EVENT = 120
_QUOTA = re.compile(r"is forbidden: (exceeded|failed|insufficient|status unknown for) quota")
_TROUBLE = {
    "ErrImagePull": StuckCause.IMAGE_PULL,
    "ImagePullBackOff": StuckCause.IMAGE_PULL,
    "InvalidImageName": StuckCause.IMAGE_PULL,
    "ErrImageNeverPull": StuckCause.IMAGE_PULL,
    "ImageInspectError": StuckCause.IMAGE_PULL,
    "RegistryUnavailable": StuckCause.IMAGE_PULL,
    "SignatureValidationFailed": StuckCause.IMAGE_PULL,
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
    event: str = ""  # the kubelet's own words, such as why a probe fails


class RolloutPhase(StrEnum):
    """The values are the codes that JSON gives as `state`."""

    MISSING = "missing"
    STUCK = "stuck"
    PAUSED = "paused"
    AWAITING_DELETION = "awaiting-deletion"
    AWAITING_PROMOTION = "awaiting-promotion"
    TIMED_PAUSE = "timed-pause"
    ROLLING = "rolling"
    CONVERGING = "converging"
    OLD_PODS_SERVING = "old-pods-serving"
    OLD_PODS_LEFT = "old-pods-left"
    PARTITIONED = "partitioned"
    READINESS_UNKNOWN = "readiness-unknown"
    COMPLETE = "complete"


@record
class RolloutProgress:
    """The phase, with the numbers that matter in it. While this stays the same, nothing has moved."""

    phase: RolloutPhase
    revision: int = 0
    pods: int = 0  # the new ones that are Ready or, once those are available, the old ones
    wanted: int = 0
    cause: StuckCause | None = None
    step: int = 0  # of a canary
    steps: int = 0
    partition: int = 0


@record
class Rollout:
    progress: RolloutProgress
    revisions: tuple[Revision, ...] = ()  # newest first
    others: tuple[Pod, ...] = ()  # they match the selector but belong to no revision
    available: bool = False  # what `kubectl rollout status` waits for
    old_pods: tuple[Pod, ...] = ()
    serving: frozenset[str] = frozenset()  # Pods whose endpoint still serves
    stuck: Stuck | None = None
    slow: Stuck | None = None  # a Pod that is waited for, though it may yet become Ready
    observed: bool = True  # by its controller

    @property
    def settled(self) -> bool:
        return self.available and not self.old_pods


def trouble(pod: Pod, now: float, patience: float = SLOW_READINESS) -> Stuck | None:
    """Returns why a Pod is not likely to become Ready by itself. `now` is on the cluster's clock."""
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


def is_rolled_out(workload: Workload) -> bool:
    """True if the controller has seen the workload's spec, and all of its Pods are available."""
    return workload.observed and kind_of(workload).is_available(workload)


def is_rolling(workload: Workload) -> bool:
    """True if some of its Pods are not of its latest template, or its controller has steps left to take."""
    has_steps_left = workload.promotion is not None and not workload.promotion.done
    return kind_of(workload).rolls and (workload.updated < workload.existing or has_steps_left)


def is_held(workload: Workload) -> bool:
    """True if the workload's Pods get no new template until somebody acts."""
    promotion = workload.promotion
    unpromoted = promotion is not None and bool(promotion.pause) and not promotion.resumes
    return workload.paused or workload.strategy == "OnDelete" or unpromoted


def rollout(snapshot: Snapshot, now: float) -> Rollout:
    objects, workload = snapshot.objects, snapshot.objects.workload
    if workload is None:
        return Rollout(RolloutProgress(RolloutPhase.MISSING), others=objects.pods)
    revisions, others = _by_revision(objects, workload)
    old = tuple(pod for r in revisions if not r.current for pod in r.pods if not pod.finished)
    if workload.partition:  # those below the partition are meant to stay
        old = tuple(pod for pod in old if pod.terminating)
    serving = frozenset(endpoint.pod for endpoint in objects.endpoints if endpoint.serving)
    # A /scale counts Pods but does not say whether they are Ready.
    blind = not kind_of(workload).has_template and (
        not workload.selector or "pods" in snapshot.sources.problems
    )
    available = workload.existing == workload.replicas if blind else kind_of(workload).is_available(workload)
    available = available and workload.observed
    state = Rollout(RolloutProgress(RolloutPhase.COMPLETE), revisions, others, available, old, serving)
    if workload.observed and not available:
        state = _with_causes(snapshot, workload, state, now + snapshot.cluster.clock_offset)
    progress = _progress(workload, state)
    if blind and available:
        progress = RolloutProgress(RolloutPhase.READINESS_UNKNOWN, wanted=workload.replicas)
    if workload.promotion and workload.promotion.step and not available:
        progress = replace(progress, step=workload.promotion.step, steps=workload.promotion.steps)
    return replace(state, progress=progress, observed=workload.observed)


def adopted_pods(snapshot: Snapshot) -> set[str]:
    """Names the Pods that their owner did not create. A Pod that is older than its owner is one of them."""
    objects = snapshot.objects
    made = {owner.uid: owner.created for owner in (objects.workload, *objects.revisions) if owner}
    return {
        pod.name
        for pod in objects.pods
        # Timestamps are cut to seconds, and may come from the clocks of two API servers.
        if pod.owner and (pod.adopted or 0 < pod.created < made.get(pod.owner.uid, 0) - 1)
    }


def other_images(workload: Workload, pod: Pod) -> str:
    """Gives the Pod's images if they are not the template's, where no rollout will ever replace the Pod."""
    wanted = {container.name: container.image for container in workload.template.spec.apps}
    own = [container for container in pod.spec.apps if container.name in wanted]
    if kind_of(workload).rolls or all(container.image == wanted[container.name] for container in own):
        return ""
    return ", ".join(container.image for container in own)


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
    current = next((r for r in records if kind.is_current(workload, r)), None)
    revisions = (
        Revision(r, r is current, tuple(pods[r.uid]), kind.pods_wanted(r, sum(p.active for p in pods[r.uid])))
        for r in records
    )
    return tuple(revisions), tuple(pods[""])


def _with_causes(snapshot: Snapshot, workload: Workload, state: Rollout, now: float) -> Rollout:
    awaited = _awaited_pods(workload, state, now)
    found = _blocked(workload, state, now) or next(filter(None, (trouble(pod, now) for pod in awaited)), None)
    found = (
        found or _refusal(snapshot, workload, now) or _overdue(workload, state, now) or _given_up(workload)
    )
    slow = next(filter(None, (_slow(pod, now) for pod in awaited)), None)
    slow = slow and replace(slow, event=_event(snapshot.objects, slow.pod))
    if found is None:
        return replace(state, slow=slow)
    event = _event(snapshot.objects, found.pod)
    if found.cause is StuckCause.DEADLINE and slow:
        event = slow.event
    if found.must_delete_pod or found.cause is StuckCause.TERMINATING:
        return replace(state, stuck=replace(found, event=event), slow=slow)
    healthy = sum(pod.healthy for revision in state.revisions for pod in revision.pods)
    can_undo = Verb.UNDO in kind_of(workload).verbs and not workload.paused and len(state.revisions) > 1
    # With Ready new Pods and no old ones, it is the count that is stuck, not the template.
    undo_helps = can_undo and bool(state.old_pods or not healthy)
    old_healthy = sum(pod.healthy for pod in state.old_pods)
    stuck = replace(found, old_healthy=old_healthy, healthy=healthy, undo_helps=undo_helps, event=event)
    return replace(state, stuck=stuck, slow=slow)


def _awaited_pods(workload: Workload, state: Rollout, now: float) -> list[Pod]:
    """Returns the new Pods, and the old ones too where nothing is about to replace them."""
    old_ones_stay = is_held(workload) or workload.partition or kind_of(workload).keeps_pod_names
    pods = [pod for r in state.revisions if r.current or old_ones_stay for pod in r.pods]
    if any(pod.deletion and pod.deletion > now for r in state.revisions for pod in r.pods):
        return [pod for pod in pods if pod.node]  # a Pod on its way out may free the room
    return pods


def _slow(pod: Pod, now: float) -> Stuck | None:
    if pod.active and pod.phase == "Pending" and (waited := now - pod.created) > _WORTH_A_LOOK:
        return trouble(pod, now) or Stuck(StuckCause.SLOW_START, pod, waited)
    return trouble(pod, now, _WORTH_A_LOOK)


def _event(objects: Objects, pod: Pod | None) -> str:
    """Returns the Pod's latest failed probe or, while it is Pending, its latest warning of any sort."""
    if pod is None or not pod.node:
        return ""
    own = [n for n in (*objects.pod_warnings, *objects.warnings) if n.name.startswith(f"{pod.name}.")]
    telling = [n for n in own if n.reason == "Unhealthy" or (pod.phase == "Pending" and not pod.message)]
    return max(telling, key=lambda notice: notice.at).message if telling else ""


def _blocked(workload: Workload, state: Rollout, now: float) -> Stuck | None:
    if workload.promotion and workload.promotion.failure and not past_deadline(workload):
        return Stuck(StuckCause.DEGRADED, message=workload.promotion.failure)
    if kind_of(workload).keeps_pod_names:
        for pod in state.old_pods:
            if found := trouble(pod, now):
                return replace(found, must_delete_pod=True)
    return None


def _overdue(workload: Workload, state: Rollout, now: float) -> Stuck | None:
    """Returns a Pod that will not go, where its replacement is made only once it has."""
    kind = kind_of(workload)
    if kind.keeps_pod_names or kind.one_pod_per_node or workload.strategy == "Recreate":
        for pod in (pod for revision in state.revisions for pod in revision.pods):
            if pod.deletion and now - pod.deletion > _SLOW_STOP:
                return Stuck(StuckCause.TERMINATING, pod, now - pod.deletion)
    return None


def _given_up(workload: Workload) -> Stuck | None:
    if past_deadline(workload):
        return Stuck(StuckCause.DEADLINE, message=workload.conditions["Progressing"].message)
    return None


def _refusal(snapshot: Snapshot, workload: Workload, now: float) -> Stuck | None:
    failure = workload.conditions.get("ReplicaFailure")
    messages = [failure.message] if failure and failure.status == "True" else []
    if workload.existing < workload.replicas:
        # A namesake may be of another kind.
        ours = (notice for notice in snapshot.objects.warnings if notice.about == workload.kind)
        messages += [n.message for n in ours if n.reason == "FailedCreate" and now - n.at < _RECENT_EVENT]
    if not messages:
        return None
    quota = _QUOTA.search(messages[0])
    if quota and quota[1] == "exceeded" and _quota_is_being_freed(snapshot, now):
        return None
    return Stuck(StuckCause.QUOTA if quota else StuckCause.CREATION_REFUSED, message=messages[0])


def _quota_is_being_freed(snapshot: Snapshot, now: float) -> bool:
    """A terminating Pod counts against a quota until it is gone, or one more grace period has passed."""
    if any(pod.deletion and now < pod.deletion + pod.spec.grace for pod in snapshot.objects.pods):
        return True
    # The controller doubles its wait after each refusal, so its next try can take as long again.
    for entry in snapshot.history.timeline:
        if entry.happened is Happened.POD_GONE and isinstance(pod := entry.about, Pod) and pod.deletion:
            gone, asked = entry.at + snapshot.cluster.clock_offset, pod.deletion - pod.spec.grace
            if now - gone < gone - asked:
                return True
    return False


def _progress(workload: Workload, state: Rollout) -> RolloutProgress:
    current = next((revision for revision in state.revisions if revision.current), None)
    number = current.record.revision if current and kind_of(workload).rolls else 0
    if state.stuck:
        return RolloutProgress(RolloutPhase.STUCK, number, cause=state.stuck.cause)
    if workload.paused:
        return RolloutProgress(RolloutPhase.PAUSED, number)
    if not state.available:
        if workload.observed and (promotion := workload.promotion) and promotion.pause:
            return RolloutProgress(
                RolloutPhase.TIMED_PAUSE if promotion.resumes else RolloutPhase.AWAITING_PROMOTION, number
            )
        if workload.strategy == "OnDelete" and state.old_pods:
            return RolloutProgress(RolloutPhase.AWAITING_DELETION, number)
        fresh = sum(pod.healthy for pod in current.pods) if current else 0
        return RolloutProgress(
            RolloutPhase.ROLLING if state.old_pods else RolloutPhase.CONVERGING,
            number,
            fresh,
            workload.replicas,
        )
    if serving := sum(pod.name in state.serving for pod in state.old_pods):
        return RolloutProgress(RolloutPhase.OLD_PODS_SERVING, number, serving)
    if state.old_pods:
        return RolloutProgress(RolloutPhase.OLD_PODS_LEFT, number, len(state.old_pods))
    kept = sum(pod.active for revision in state.revisions if not revision.current for pod in revision.pods)
    if workload.partition and kept:
        return RolloutProgress(
            RolloutPhase.PARTITIONED, number, kept, workload.replicas, partition=workload.partition
        )
    return RolloutProgress(RolloutPhase.COMPLETE, number)
