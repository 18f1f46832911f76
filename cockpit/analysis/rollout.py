"""Where a rollout stands: its revisions and their Pods, its two milestones, and why it is stuck."""

import re
from collections import defaultdict
from dataclasses import replace

from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, span
from cockpit.model.workload import ROLLING_KINDS, Workload

_SLOW_READINESS = 30
_SLOW_START = 300  # a large image can take minutes to pull
_QUOTA = re.compile(r"is forbidden: (exceeded|failed|insufficient|status unknown for) quota")
_TROUBLE = {
    "ErrImagePull": "image pull",
    "ImagePullBackOff": "image pull",
    "InvalidImageName": "image pull",
    "ErrImageNeverPull": "image pull",
    "CrashLoopBackOff": "crash loop",
    "CreateContainerConfigError": "container config",
    "CreateContainerError": "container config",
    "RunContainerError": "container config",
}


@record
class Revision:
    record: Workload
    current: bool
    pods: tuple[Pod, ...]


@record
class Stuck:
    cause: str
    detail: str
    advice: str = ""
    undo_helps: bool = False
    pod: str = ""


@record
class Rollout:
    revisions: tuple[Revision, ...] = ()  # newest first
    others: tuple[Pod, ...] = ()  # they match the selector but belong to no revision
    available: bool = False  # what `kubectl rollout status` waits for
    old_pods: tuple[Pod, ...] = ()
    serving: frozenset[str] = frozenset()  # Pods whose endpoint still serves
    stuck: Stuck | None = None
    headline: str = ""

    @property
    def settled(self) -> bool:
        return self.available and not self.old_pods


def trouble(pod: Pod, now: float, patience: float = _SLOW_READINESS) -> Stuck | None:
    """Why a Pod is not likely to become Ready by itself. `now` is on the cluster's clock."""
    if pod.ready or not pod.active:
        return None
    status = pod.status.removeprefix("Init:")
    if status in _TROUBLE or (pod.restarts and status in ("Error", "OOMKilled", "Completed", "StartError")):
        return Stuck(
            _TROUBLE.get(status, "crash loop"),
            f"{pod.name} is {pod.status}. {pod.message}".strip(),
            pod=pod.name,
        )
    if not pod.node and pod.message:
        return Stuck("unschedulable", f"{pod.name}: {pod.message}", pod=pod.name)
    if pod.phase == "Running" and (waited := now - (pod.readiness_since or pod.created)) > patience:
        return Stuck("readiness", f"{pod.name} has not been Ready for {span(waited)}.", pod=pod.name)
    if pod.phase == "Pending" and (waited := now - pod.created) > _SLOW_START:
        return Stuck("slow start", f"{pod.name} is still {pod.status} after {span(waited)}.", pod=pod.name)
    return None


def past_deadline(workload: Workload) -> bool:
    progress = workload.conditions.get("Progressing")
    return progress is not None and progress.reason == "ProgressDeadlineExceeded"


def available(workload: Workload) -> bool:
    if not workload.observed:
        return False
    match workload.kind:
        case "Deployment":
            return workload.replicas <= workload.updated == workload.existing <= workload.available
        case "StatefulSet":
            return (
                workload.ready >= workload.replicas
                and workload.updated >= workload.replicas - workload.partition
            )
        case "DaemonSet":
            return min(workload.updated, workload.available) >= workload.replicas
        case "ReplicaSet":
            return workload.available >= workload.replicas
    return workload.existing == workload.replicas


def ownership(pod: Pod) -> str:
    if pod.owner is None:
        return "orphan: no controller"
    return f"stranger: belongs to {pod.owner.kind} {pod.owner.name}"


def rollout(snapshot: Snapshot, now: float) -> Rollout:
    workload = snapshot.workload
    if workload is None:
        return Rollout(others=snapshot.pods, headline=f"{snapshot.target} does not exist")
    revisions, others = _by_revision(snapshot, workload)
    old = tuple(pod for r in revisions if not r.current for pod in r.pods if not pod.finished)
    if workload.partition:  # those below the partition are meant to stay
        old = tuple(pod for pod in old if pod.terminating)
    serving = frozenset(endpoint.pod for endpoint in snapshot.endpoints if endpoint.serving)
    state = Rollout(revisions, others, available(workload), old, serving)
    stuck = None if state.available or workload.paused else _stuck(snapshot, workload, state, now)
    return replace(state, stuck=stuck, headline=_headline(workload, state, stuck))


def _by_revision(snapshot: Snapshot, workload: Workload) -> tuple[tuple[Revision, ...], tuple[Pod, ...]]:
    records = sorted(snapshot.revisions, key=lambda record: -record.revision)
    if not records:  # a kind without history, or a history that may not be read
        kind = "ReplicaSet" if workload.kind == "Deployment" else None
        mine = {
            pod.name
            for pod in snapshot.pods
            if not workload.template.digest
            or (pod.owner and (pod.owner.uid == workload.uid or pod.owner.kind == kind))
        }
        own = tuple(pod for pod in snapshot.pods if pod.name in mine)
        return (Revision(workload, True, own),), tuple(pod for pod in snapshot.pods if pod.name not in mine)
    by_uid, by_hash = {r.uid: r for r in records}, {r.revision_hash: r for r in records}
    pods: dict[str, list[Pod]] = defaultdict(list)
    for pod in snapshot.pods:
        record = by_uid.get(pod.owner.uid) if pod.owner else None
        if pod.owner and pod.owner.uid == workload.uid:
            record = by_hash.get(pod.labels.get("controller-revision-hash", ""))
        pods[record.uid if record else ""].append(pod)
    current = next((r for r in records if r.template.digest == workload.template.digest), None)
    return tuple(Revision(r, r is current, tuple(pods[r.uid])) for r in records), tuple(pods[""])


def _stuck(snapshot: Snapshot, workload: Workload, state: Rollout, now: float) -> Stuck | None:
    now += snapshot.clock_offset
    if not workload.observed:
        return None
    if workload.kind == "StatefulSet":
        for pod in state.old_pods:
            if found := trouble(pod, now):
                advice = (
                    "A StatefulSet waits for a broken Pod for ever: "
                    f"kubectl -n {pod.namespace} delete pod {pod.name}"
                )
                return replace(found, advice=advice)
    fresh = (pod for revision in state.revisions if revision.current for pod in revision.pods)
    if any(pod.deletion and pod.deletion > now for pod in snapshot.pods):
        fresh = (pod for pod in fresh if pod.node)  # a Pod on its way out may free the room
    found = next(filter(None, (trouble(pod, now) for pod in fresh)), None)
    found = found or _refusal(snapshot, workload, now)
    if found is None:
        return None
    carrying = sum(pod.healthy for pod in state.old_pods)
    healthy = sum(pod.healthy for revision in state.revisions for pod in revision.pods)
    if carrying:
        verb = "carries" if carrying == 1 else "carry"
        advice = f"{count(carrying, 'old Pod')} still {verb} the traffic."
    else:
        advice = f"No old Pod carries the traffic; {count(healthy, 'Pod')} Ready."
    # With Ready new Pods and no old ones, it is the count that is stuck, not the template.
    undo = len(state.revisions) > 1 and bool(state.old_pods or not healthy)
    return replace(found, advice=advice + " Undo goes back." * undo, undo_helps=undo)


def _refusal(snapshot: Snapshot, workload: Workload, now: float) -> Stuck | None:
    failure = workload.conditions.get("ReplicaFailure")
    messages = [failure.message] if failure and failure.status == "True" else []
    if workload.existing < workload.replicas:
        ours = (n for n in snapshot.warnings if n.about == workload.kind)  # a namesake may be of another kind
        messages += [n.message for n in ours if n.reason == "FailedCreate" and now - n.at < 120]
    if messages:
        return Stuck("quota" if _QUOTA.search(messages[0]) else "Pod creation refused", messages[0])
    if past_deadline(workload):
        message = workload.conditions["Progressing"].message
        return Stuck("deadline", f"{message} Kubernetes rolls nothing back.")
    return None


def _headline(workload: Workload, state: Rollout, stuck: Stuck | None) -> str:
    number = next((r.record.revision for r in state.revisions if r.current), 0)
    name = f"rev {number} " if number and workload.kind in ROLLING_KINDS else ""
    if stuck:
        return f"{name}stuck: {stuck.cause}"
    if workload.paused:
        return f"{name}paused: template changes do not roll"
    if not state.available:
        fresh = sum(pod.healthy for r in state.revisions if r.current for pod in r.pods)
        if workload.strategy == "OnDelete" and state.old_pods:
            return f"{name}waits for its Pods to be deleted (OnDelete)"
        return f"{name}{'rolling' if state.old_pods else 'converging'}, {fresh} of {workload.replicas} Ready"
    if state.old_pods:
        serving = sum(pod.name in state.serving for pod in state.old_pods)
        left = (
            f"{count(serving, 'old Pod')} still serving"
            if serving
            else f"{count(len(state.old_pods), 'old Pod')} left"
        )
        return f"{name}available, {left}"
    return f"{name}complete"
