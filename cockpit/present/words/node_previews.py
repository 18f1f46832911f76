"""Says what stopping or starting a node will do."""

from collections.abc import Sequence

from cockpit.analysis.disruption.node_loss import NodeLoss, WorkloadLoss
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing, span
from cockpit.present.preview import Preview
from cockpit.present.words.access import unread_text
from cockpit.present.words.handover import held_node_warnings
from cockpit.present.words.previews import unchanged
from cockpit.present.words.sudden_harm import (
    CONTROL_PLANE_STOPS,
    gap_text,
    harm_clause,
    majority_text,
    stand_in_clause,
)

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


def stop_node(
    node: str, loss: NodeLoss, orderly: bool, risks: Sequence[str] = (), found: Node | None = None
) -> Preview:
    effects = [_deaths(loss), *(_survival(lost) for lost in loss.workloads if not _is_harmed(lost))]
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
    warnings = [*held_node_warnings(found), *(f"{risk}." for risk in risks)]
    if loss.etcd:
        warnings.append(f"The control plane's etcd {majority_text(loss.etcd)}. {CONTROL_PLANE_STOPS}")
    warnings += (_harm(lost) for lost in loss.workloads if _is_harmed(lost))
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


def _is_harmed(lost: WorkloadLoss) -> bool:
    return bool(lost.goes_down or lost.harm.minority or lost.harm.role_gaps)


def _survival(lost: WorkloadLoss) -> str:
    loses = f"{lost.workload.full_name} loses {_names(lost)}"
    if lost.harm.runs_once:
        return f"{loses}, and the work done there."
    if lost.ready_left:
        below = ", which is below its budget" if lost.harm.below_budget else ""
        return f"{loses}, and keeps {count(lost.ready_left, 'Ready Pod')}{below}."
    return f"{loses}. It {stand_in_clause(lost.harm) or 'has no Ready Pod even now'}."


def _harm(lost: WorkloadLoss) -> str:
    who = lost.workload.full_name
    if lost.harm.no_ready_pod:
        return f"{who} goes down: it loses {_names(lost)}, and has no Ready Pod elsewhere."
    clause = harm_clause(lost.harm)
    first = f"{who} {clause}. It loses {_names(lost)}." if clause else _survival(lost)
    return " ".join([first, *map(gap_text, lost.harm.role_gaps)])


def timed_start(delay: float) -> str:
    return f"It is started again after {span(delay)}." if delay else "It stays stopped until you press S."


def start_node(node: str, already: bool) -> Preview:
    label, subject = f"start node {node}", f"Node {node}"
    if already:
        return unchanged(label, subject, f"{node} is running")
    effect = "It rejoins the cluster. Pods that were replaced do not move back."
    return Preview(label, subject, (effect,), f"{node} started")
