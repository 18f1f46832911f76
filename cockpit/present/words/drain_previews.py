"""What a cordon, an uncordon and a drain say before they are made."""

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.model.objects import Node
from cockpit.model.text import count, span
from cockpit.present.preview import Preview
from cockpit.present.words.drain import warning_texts
from cockpit.present.words.handover import held_node_warnings
from cockpit.present.words.previews import unchanged


def cordon(node: Node) -> Preview:
    label, subject = f"cordon {node.name}", f"Node {node.name}"
    if node.cordoned:
        return unchanged(label, subject, f"{node.name} is already cordoned")
    effect = "The node takes no new Pods. The Pods that are on it keep running."
    return Preview(
        label,
        subject,
        (effect,),
        f"{node.name} is cordoned, and takes no new Pods.",
        warnings=held_node_warnings(node),
    )


def uncordon(node: Node) -> Preview:
    label, subject = f"uncordon {node.name}", f"Node {node.name}"
    if not node.cordoned:
        return unchanged(label, subject, f"{node.name} is not cordoned")
    effect = "The node may take new Pods again. No Pod moves back by itself."
    done = f"{node.name} is uncordoned, and may take new Pods again."
    return Preview(label, subject, (effect,), done, warnings=held_node_warnings(node))


def drain(plan: DrainPlan, timeout: float, node: Node | None = None) -> Preview:
    leaving = sum(planned.verdict is not Verdict.SKIP for planned in plan.pods)
    limit = f"It gives up after {span(timeout)}." if timeout else "It waits for as long as that takes."
    if plan.blind_spots:
        effect = f"The drain cordons the node, then evicts its Pods. {limit}"
    elif leaving:
        effect = f"The drain cordons the node, then evicts {count(leaving, 'Pod')}. {limit}"
    else:
        effect = "The drain cordons the node. There is no Pod to evict."
    warnings = (*held_node_warnings(node), *warning_texts(plan))
    return Preview(f"drain {plan.node}", f"Node {plan.node}", (effect,), warnings=warnings, drain=plan)
