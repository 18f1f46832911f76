"""Says what stopping or starting a node will do."""

from collections.abc import Sequence

from cockpit.analysis.disruption.node_loss import NodeLoss, WorkloadLoss
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing, span
from cockpit.present.preview import Preview
from cockpit.present.words.access import unread_text
from cockpit.present.words.previews import unchanged

_MOST_NAMES = 10


def stop_risks(node: str, control_plane: bool, hosts_probe: bool) -> list[str]:
    risks = []
    if control_plane:
        risks.append(f"{node} is the control plane: nothing would notice, or react to, its loss")
    if hosts_probe:
        risks.append(f"{node} hosts the probe: the measurement would stop with it")
    return risks


def already_stopped(node: str) -> Preview:
    return unchanged(f"stop node {node}", f"Node {node}", f"{node} is already stopped")


def stop_node(node: str, loss: NodeLoss, orderly: bool, risks: Sequence[str] = ()) -> Preview:
    effects = [_deaths(loss), *(_survival(lost) for lost in loss.workloads if not lost.goes_down)]
    if loss.static:
        effects.append(f"Static Pods, which return only with the node: {_full_names(loss.static)}.")
    effects.append("Kubernetes keeps routing to the node until it notices the silence.")
    if orderly:
        effects.append(
            "This is an orderly shutdown, so Pods may close their connections first. "
            "A kill (--kill) is like a power cut."
        )
    else:
        effects.append("It is killed, as in a power cut: nothing gets to shut down.")
    warnings = [f"{risk}." for risk in risks]
    warnings += (_outage(lost) for lost in loss.workloads if lost.goes_down)
    if loss.unowned:
        warnings.append(f"No controller replaces these Pods: {_full_names(loss.unowned)}.")
    if loss.unread:
        warnings.append(
            f"Which Pods die and which workloads go down is unknown beyond any named here: "
            f"{unread_text(loss.unread)}."
        )
    return Preview(
        f"stop node {node}", f"Node {node}", tuple(effects), f"{node} stopped", warnings=tuple(warnings)
    )


def _deaths(loss: NodeLoss) -> str:
    dying = sum(len(lost.pods) for lost in loss.workloads) + len(loss.static) + len(loss.unowned)
    if not dying and not loss.unread:
        return "No Pod runs on it."
    pods = "Its Pods die" if loss.unread else f"{count(dying, 'Pod')} {'dies' if dying == 1 else 'die'}"
    return f"{pods} with it. No budget applies, and nothing is evicted first."


def _names(lost: WorkloadLoss) -> str:
    return listing((pod.name for pod in lost.pods), _MOST_NAMES)


def _full_names(pods: Sequence[Pod]) -> str:
    return listing((f"{pod.namespace}/{pod.name}" for pod in pods), _MOST_NAMES)


def _survival(lost: WorkloadLoss) -> str:
    loses = f"{lost.workload.full_name} loses {_names(lost)}"
    if not lost.ready_left:
        return f"{loses}. It has no Ready Pod even now."
    return f"{loses}, and keeps {count(lost.ready_left, 'Ready Pod')}."


def _outage(lost: WorkloadLoss) -> str:
    return f"{lost.workload.full_name} goes down: it loses {_names(lost)}, and has no Ready Pod elsewhere."


def timed_start(delay: float) -> str:
    return f"It is started again after {span(delay)}." if delay else "It stays stopped until you press S."


def start_node(node: str, already: bool) -> Preview:
    label, subject = f"start node {node}", f"Node {node}"
    if already:
        return unchanged(label, subject, f"{node} is running")
    effect = "It rejoins the cluster. Pods that were replaced do not move back."
    return Preview(label, subject, (effect,), f"{node} started")
