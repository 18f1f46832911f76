"""How a workload's Pods lie over the nodes, and where the next one could go."""

from collections.abc import Sequence

from cockpit.analysis.placement import Placement, Skew, summarise, untolerated
from cockpit.model.cluster import Node
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import listing
from cockpit.model.workload import Workload


@record
class Spread:
    skews: tuple[Skew, ...] = ()
    plain_skew: int = 0  # fullest minus emptiest among the nodes in use or open, for want of a constraint
    obstacles: tuple[tuple[str, str], ...] = ()  # per node: why it cannot take the next Pod, or ""
    pending: tuple[tuple[Pod, str], ...] = ()
    traps: tuple[str, ...] = ()
    bunched: bool = False


def next_pod(workload: Workload, revisions: Sequence[Workload]) -> Pod:
    """The Pod that the workload would create now."""
    current = next((r for r in revisions if r.template.digest == workload.template.digest), workload)
    labels = dict(current.template.labels)
    if workload.kind == "Deployment":
        labels.setdefault("pod-template-hash", "next")
    elif workload.kind != "ReplicaSet":
        labels["controller-revision-hash"] = current.revision_hash
    return Pod("next", workload.namespace, labels=labels, spec=workload.template.spec)


def taint_trap(pod: Pod, skew: Skew, nodes: Sequence[Node]) -> str:
    """Names the domains that count in a hard constraint though no node there takes this Pod."""
    key = skew.rule.key
    usable = {node.labels.get(key) for node in nodes if not untolerated(pod.spec, node)}
    dead = [domain for domain, pods in skew.counts.items() if domain not in usable and not pods]
    if not (dead and skew.rule.hard and skew.counts_itself):
        return ""
    return (
        f"{listing(dead)} takes no Pod (tainted) but counts as an empty domain, "
        f"so each other {skew.topology} is held to {skew.rule.max_skew}. Set nodeTaintsPolicy: Honor."
    )


def spread(snapshot: Snapshot) -> Spread:
    workload, nodes = snapshot.workload, snapshot.nodes
    if workload is None:
        return Spread()
    placement = Placement(nodes, snapshot.pods + snapshot.neighbours, room=False)
    newcomer = next_pod(workload, snapshot.revisions)
    obstacles, skews = placement.judge(newcomer), placement.skews(newcomer)
    active = [pod for pod in snapshot.pods if pod.active]
    on_node = dict.fromkeys((name for name, reason in obstacles.items() if not reason), 0)
    for pod in active:
        if pod.node:
            on_node[pod.node] = on_node.get(pod.node, 0) + 1
    unplaced = [pod for pod in active if not pod.node]
    reasons = placement.judge(unplaced[0]) if unplaced else {}
    ours = summarise(reasons) if reasons and all(reasons.values()) else ""
    used = [name for name, pods in on_node.items() if pods]
    settled = not unplaced and workload.updated >= workload.existing == len(active)
    together = len(used) == 1 < len(active) and len(on_node) > 1
    lopsided = any(skew.skew > skew.rule.max_skew for skew in skews) and not all(obstacles.values())
    return Spread(
        skews=tuple(skews),
        plain_skew=max(on_node.values(), default=0) - min(on_node.values(), default=0),
        obstacles=tuple(obstacles.items()),
        pending=tuple(
            (pod, (pod.labels == unplaced[0].labels and ours) or pod.message or "waiting for the scheduler")
            for pod in unplaced
        ),
        traps=tuple(filter(None, (taint_trap(newcomer, skew, nodes) for skew in skews))),
        bunched=settled and (together or lopsided),
    )
