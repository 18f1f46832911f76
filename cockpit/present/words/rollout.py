"""Where a rollout stands, and why it is stuck."""

from cockpit.analysis.rollout import Phase, Progress, Stuck
from cockpit.analysis.rollout_end import Ending, RolloutEnd
from cockpit.model.history import StuckCause
from cockpit.model.pod import Pod
from cockpit.model.text import count, span
from cockpit.model.workload import Ref


def rollout_headline(progress: Progress, target: Ref) -> str:
    old = count(progress.pods, "old Pod")
    ready = f"{progress.pods} of {progress.wanted} Ready"
    text = {
        Phase.MISSING: f"{target} does not exist",
        Phase.STUCK: f"stuck: {progress.cause}",
        Phase.PAUSED: "paused: template changes do not roll",
        Phase.AWAITING_DELETION: "waits for its Pods to be deleted (OnDelete)",
        Phase.ROLLING: f"rolling, {ready}",
        Phase.CONVERGING: f"converging, {ready}",
        Phase.OLD_PODS_SERVING: f"available, {old} still serving",
        Phase.OLD_PODS_LEFT: f"available, {old} left",
        Phase.COMPLETE: "complete",
    }[progress.phase]
    return f"rev {progress.revision} {text}" if progress.revision else text


def stuck_detail(stuck: Stuck) -> str:
    if (pod := stuck.pod) is None:
        if stuck.cause is StuckCause.DEADLINE:
            return f"{stuck.message} Kubernetes rolls nothing back."
        return stuck.message
    match stuck.cause:
        case StuckCause.UNSCHEDULABLE:
            return f"{pod.name}: {pod.message}"
        case StuckCause.READINESS:
            return f"{pod.name} has not been Ready for {span(stuck.waited)}."
        case StuckCause.SLOW_START:
            return f"{pod.name} is still {pod.status} after {span(stuck.waited)}."
    return f"{pod.name} is {pod.status}. {pod.message}".strip()


def stuck_advice(stuck: Stuck) -> str:
    if stuck.must_delete_pod and stuck.pod:
        command = f"kubectl -n {stuck.pod.namespace} delete pod {stuck.pod.name}"
        return f"A StatefulSet waits for a broken Pod for ever: {command}"
    if stuck.old_healthy:
        verb = "carries" if stuck.old_healthy == 1 else "carry"
        advice = f"{count(stuck.old_healthy, 'old Pod')} still {verb} the traffic."
    else:
        advice = f"No old Pod carries the traffic; {count(stuck.healthy, 'Pod')} Ready."
    return f"{advice} Undo goes back." if stuck.undo_helps else advice


def ownership(pod: Pod) -> str:
    if pod.owner is None:
        return "orphan: no controller"
    return f"stranger: belongs to {pod.owner.kind} {pod.owner.name}"


def rollout_end_text(end: RolloutEnd, target: Ref, timeout: float, undo_command: str) -> str:
    headline, stuck = rollout_headline(end.rollout.progress, target), end.rollout.stuck
    if end.ending is Ending.STUCK and stuck:
        text = f"{headline}. {stuck_detail(stuck)}\n{stuck_advice(stuck)}"
        return f"{text}\nTo undo: {undo_command}" if stuck.undo_helps else text
    return f"after {span(timeout)}: {headline}" if end.ending is Ending.TIMED_OUT else headline


def left_running_text(made: bool, undo_command: str | None) -> str:
    if not made:
        return "Stopped before the server had answered. If the change was made, the rollout goes on."
    text = "Stopped following. The change was made, and the rollout goes on in the cluster."
    return f"{text}\nTo undo: {undo_command}" if undo_command else text
