"""What a cordon, an uncordon and a drain say before they are made."""

from cockpit.analysis.drain import DrainPlan
from cockpit.model.objects import Node
from cockpit.model.text import span
from cockpit.present.words.drain import verdict_counts, warning_texts
from cockpit.present.words.previews import Preview, unchanged


def cordon(node: Node) -> Preview:
    label, subject = f"cordon {node.name}", f"Node {node.name}"
    if node.cordoned:
        return unchanged(label, subject, f"{node.name} is already cordoned")
    effect = "No new Pods are scheduled on it. Those there keep running."
    return Preview(label, subject, (effect,), f"{node.name} cordoned")


def uncordon(node: Node) -> Preview:
    label, subject = f"uncordon {node.name}", f"Node {node.name}"
    if not node.cordoned:
        return unchanged(label, subject, f"{node.name} is not cordoned")
    effect = "It takes new Pods again. No Pod moves back by itself."
    return Preview(label, subject, (effect,), f"{node.name} uncordoned")


def drain(plan: DrainPlan, timeout: float) -> Preview:
    limit = f"Gives up after {span(timeout)}" if timeout else "Waits for ever"
    effect = f"Cordons it, then evicts its Pods: {verdict_counts(plan)}. {limit}."
    return Preview(
        f"drain {plan.node}", f"Node {plan.node}", (effect,), warnings=warning_texts(plan), drain=plan
    )
