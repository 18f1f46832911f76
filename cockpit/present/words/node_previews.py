"""What stopping and starting a node say before they are done."""

from collections.abc import Sequence

from cockpit.model.text import span
from cockpit.present.words.previews import Preview, unchanged


def stop_risks(node: str, control_plane: bool, hosts_probe: bool) -> list[str]:
    risks = []
    if control_plane:
        risks.append(f"{node} is the control plane: nothing would notice, or react to, its loss")
    if hosts_probe:
        risks.append(f"{node} hosts the probe: the measurement would stop with it")
    return risks


def stop_node(node: str, already: bool, risks: Sequence[str] = ()) -> Preview:
    label, subject = f"stop node {node}", f"Node {node}"
    if already:
        return unchanged(label, subject, f"{node} is already stopped")
    effects = (
        "Its Pods die with it. No budget applies, and nothing is evicted first.",
        "Kubernetes keeps routing to them until it notices the silence.",
    )
    return Preview(label, subject, effects, f"{node} stopped", warnings=tuple(f"{risk}." for risk in risks))


def timed_start(delay: float) -> str:
    return f"It is started again after {span(delay)}." if delay else "It stays stopped until you press S."


def start_node(node: str, already: bool) -> Preview:
    label, subject = f"start node {node}", f"Node {node}"
    if already:
        return unchanged(label, subject, f"{node} is running")
    effect = "It rejoins the cluster. Pods that were replaced do not move back."
    return Preview(label, subject, (effect,), f"{node} started")
