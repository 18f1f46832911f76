"""Says where a rollout stands, and why it is stuck."""

import shlex
from collections.abc import Sequence

from cockpit.analysis.rollout import RolloutPhase, RolloutProgress, Stuck
from cockpit.analysis.rollout_end import RolloutEnd, RolloutEnding
from cockpit.model.history import HPA_MANAGER, Overwrite, StuckCause
from cockpit.model.pod import Pod
from cockpit.model.text import agreeing, count, listing, span
from cockpit.model.workload import OWN_MANAGER, Ref

_STUCK = {
    StuckCause.IMAGE_PULL: "its image cannot be pulled",
    StuckCause.CRASH_LOOP: "a container keeps crashing",
    StuckCause.CONTAINER_CONFIG: "a container cannot be created",
    StuckCause.UNSCHEDULABLE: "a Pod fits on no node",
    StuckCause.READINESS: "a Pod does not become Ready",
    StuckCause.SLOW_START: "a Pod does not start",
    StuckCause.QUOTA: "a quota refuses new Pods",
    StuckCause.CREATION_REFUSED: "the API server refuses new Pods",
    StuckCause.DEADLINE: "it has passed its progress deadline",
    StuckCause.TERMINATING: "an old Pod stays Terminating",
    StuckCause.DEGRADED: "its controller reports it as degraded",
}


def stuck_text(cause: StuckCause) -> str:
    return _STUCK[cause]


def rollout_headline(progress: RolloutProgress, target: Ref) -> str:
    if progress.phase is RolloutPhase.MISSING:
        return f"{target} does not exist"
    step = f" at canary step {progress.step} of {progress.steps}" if progress.step else ""
    pods, wanted = progress.pods, progress.wanted
    ready = _ready(pods, wanted)
    old_are = count(pods, "old Pod is", "old Pods are")
    updated = max(0, wanted - pods)
    text = {
        RolloutPhase.STUCK: f"is stuck{step}: {stuck_text(progress.cause) if progress.cause else ''}",
        RolloutPhase.PAUSED: f"is paused{step}: no change rolls out until it is resumed",
        RolloutPhase.AWAITING_DELETION: "reaches a Pod only when you delete the old one (OnDelete)",
        RolloutPhase.AWAITING_PROMOTION: f"is paused{step} until it is promoted",
        RolloutPhase.TIMED_PAUSE: f"is paused{step} for a set time",
        RolloutPhase.ROLLING: f"is rolling out{step}: {ready}",
        RolloutPhase.CONVERGING: f"is settling{step}: {ready}",
        RolloutPhase.OLD_PODS_SERVING: f"is available, but {old_are} still serving",
        RolloutPhase.OLD_PODS_LEFT: f"is available, and {old_are} still there",
        RolloutPhase.PARTITIONED: (
            f"is held by partition {progress.partition}: it reaches {updated} of {count(wanted, 'Pod')}"
        ),
        RolloutPhase.READINESS_UNKNOWN: f"has {count(wanted, 'replica')}, of unknown readiness",
        RolloutPhase.COMPLETE: "is complete" if progress.revision else "is complete: it has all its Pods",
    }[progress.phase]
    return f"{_subject(progress, target)} {text}"


def _subject(progress: RolloutProgress, target: Ref) -> str:
    return f"Revision {progress.revision}" if progress.revision else str(target)


def _ready(pods: int, wanted: int) -> str:
    if pods > wanted:
        return f"{count(pods, 'Pod is', 'Pods are')} Ready, and {count(wanted, 'is', 'are')} wanted"
    return f"{pods:,} of {count(wanted, 'Pod')} {agreeing(pods, wanted, 'is', 'are')} Ready"


def lagging_headline(progress: RolloutProgress, target: Ref) -> str:
    return (
        f"{_subject(progress, target)} is reported as available, but {_ready(progress.pods, progress.wanted)}"
    )


def unseen_pods_headline(progress: RolloutProgress, target: Ref) -> str:
    return f"{_subject(progress, target)} is not yet available, and its Pods have not been read"


def missing_headline(target: Ref, left: Sequence[Pod]) -> str:
    if not left:
        return f"{target} does not exist"
    if all(pod.owner is None for pod in left):
        return f"{target} does not exist, and has left {count(len(left), 'Pod')} with no owner"
    return f"{target} does not exist, and has left {count(len(left), 'Pod')} behind"


def stuck_detail(stuck: Stuck) -> str:
    return f"{_sign(stuck)} {stuck.event}".strip()


def _sign(stuck: Stuck) -> str:
    if (pod := stuck.pod) is None:
        if stuck.cause is StuckCause.DEADLINE:
            return f"{stuck.message} Kubernetes rolls nothing back."
        return stuck.message
    match stuck.cause:
        case StuckCause.UNSCHEDULABLE:
            return f"{pod.name}: {pod.message}"
        case StuckCause.READINESS:
            return f"{pod.name} has not been Ready for {span(stuck.waited)}."
        case StuckCause.TERMINATING:
            held = f" Finalizers hold it: {listing(pod.finalizers, None)}." if pod.finalizers else ""
            return f"{pod.name} is still terminating {span(stuck.waited)} after its deadline.{held}"
        case StuckCause.SLOW_START:
            return f"{pod.name} is still {pod.status} after {span(stuck.waited)}."
    return f"{pod.name} is {pod.status}. {pod.message}".strip()


def stuck_advice(stuck: Stuck, flags: Sequence[str]) -> str:
    if stuck.must_delete_pod and stuck.pod:
        command = shlex.join(["kubectl", *flags, "-n", stuck.pod.namespace, "delete", "pod", stuck.pod.name])
        return f"A StatefulSet waits for a broken Pod for ever: {command}"
    if stuck.cause is StuckCause.TERMINATING and stuck.pod:
        where = "what should remove its finalizers" if stuck.pod.finalizers else f"node {stuck.pod.node}"
        return f"Its replacement is made only once it is gone. Look at {where}."
    if stuck.old_healthy:
        verb = "carries" if stuck.old_healthy == 1 else "carry"
        advice = f"{count(stuck.old_healthy, 'old Pod')} still {verb} the traffic."
    else:
        advice = f"No old Pod carries the traffic, and {count(stuck.healthy, 'Pod is', 'Pods are')} Ready."
    return f"{advice} You can undo the rollout." if stuck.undo_helps else advice


def ownership(pod: Pod) -> str:
    if pod.owner is None:
        return "an orphan: it has no controller"
    return f"has the same labels, but belongs to {pod.owner.kind} {pod.owner.name}"


def overwrite_text(overwrite: Overwrite) -> str:
    names = {"": "a writer that the server does not name", OWN_MANAGER: "another cockpit"}
    if overwrite.replicas is not None:
        who = (names | {HPA_MANAGER: "the HPA"}).get(overwrite.by, overwrite.by)
        return f"the change did not last: {who} set replicas to {overwrite.replicas}"
    did = "put the old Pod template back" if overwrite.reverted else "wrote another Pod template"
    return f"the change did not last: {names.get(overwrite.by, overwrite.by)} {did} ({overwrite.images})"


def rollout_end_text(
    end: RolloutEnd, target: Ref, timeout: float, undo_command: str, flags: Sequence[str]
) -> str:
    headline, stuck = rollout_headline(end.rollout.progress, target), end.rollout.stuck
    if end.overwrite:
        return overwrite_text(end.overwrite)
    if end.ending is RolloutEnding.DELETED and end.rollout.progress.phase is not RolloutPhase.MISSING:
        return f"the change did not last: {target} was deleted and created again"
    if end.ending is RolloutEnding.STUCK and stuck:
        text = f"{headline}. {stuck_detail(stuck)}\n{stuck_advice(stuck, flags)}"
        return f"{text}\nTo undo: {undo_command}" if stuck.undo_helps else text
    if end.ending is not RolloutEnding.TIMED_OUT:
        return headline
    text = f"Gave up waiting after {span(timeout)}. {headline}"
    if not end.rollout.observed:
        return f"{text}. Its controller has not seen the change; is it running?"
    return f"{text}. {stuck_detail(end.rollout.slow)}" if end.rollout.slow else text


def left_running_text(made: bool, undo_command: str | None) -> str:
    if not made:
        return "Stopped before the server had answered. If the change was made, the rollout goes on."
    text = "Stopped following. The change was made, and the rollout goes on in the cluster."
    return f"{text}\nTo undo: {undo_command}" if undo_command else text
