"""Says why a node does not take a Pod."""

from collections import defaultdict

from cockpit.analysis.placement import Filter, Obstacle, Obstacles
from cockpit.analysis.spread import PendingPod, Spread, TaintTrap
from cockpit.model.objects import HOSTNAME
from cockpit.model.quantity import show
from cockpit.model.text import count, listing, plural

TRAP_FIX = "Set nodeTaintsPolicy: Honor."


def short_key(key: str) -> str:
    """Removes the domain from a label's or a taint's key."""
    return key.rpartition("/")[2]


def domain_word(topology_key: str) -> str:
    return "node" if topology_key == HOSTNAME else short_key(topology_key)


def obstacle_text(obstacle: Obstacle | None) -> str:
    if obstacle is None:
        return ""
    key, needed, available = obstacle.key, obstacle.needed, obstacle.available
    match obstacle.filter:
        case Filter.CORDON:
            return "cordoned"
        case Filter.TAINT:
            return f"taint {short_key(key)}"
        case Filter.NODE_AFFINITY:
            return "node selector or affinity"
        case Filter.RESOURCE:
            return f"needs {show(needed, key)} of {key}, {show(available, key)} is free"
        case Filter.TOPOLOGY_LABEL:
            return f"no {short_key(key)} label"
        case Filter.SKEW:
            return f"{short_key(key)} skew would be {needed - available}, over {obstacle.max_skew}"
        case Filter.ANTI_AFFINITY:
            return "Pod anti-affinity"
        case Filter.POD_AFFINITY:
            return f"Pod affinity: no matching Pod in its {short_key(key)}"
        case Filter.HOST_PORT:
            return f"host port {key} is taken"
        case Filter.CLAIM_DELETED:
            return f"claim {key} is being deleted"
        case Filter.CLAIM_IN_USE:
            return f"another Pod uses the ReadWriteOncePod claim {key}"
        case Filter.VOLUME_ELSEWHERE:
            return f"the volume of claim {key} cannot be reached from there"
        case Filter.VOLUME_LIMIT:
            return f"it takes at most {available} volumes of {key}"


def obstacles_text(obstacles: Obstacles) -> str:
    """Groups the nodes by their reason, as in "worker: cordoned; 3 nodes: taint gpu"."""
    nodes: dict[str, list[str]] = defaultdict(list)
    for name, obstacle in obstacles.items():
        nodes[obstacle_text(obstacle)].append(name)
    groups = sorted(nodes.items(), key=lambda group: -len(group[1]))[:4]
    return "; ".join(
        f"{listing(names) if len(names) < 3 else f'{len(names)} nodes'}: {reason}" for reason, names in groups
    )


def pending_text(pending: PendingPod) -> str:
    if pending.obstacles:
        return obstacles_text(pending.obstacles)
    return pending.pod.message or "waiting for the scheduler"


def trap_text(trap: TaintTrap) -> str:
    return (
        f"{listing(trap.domains)} {plural(len(trap.domains), 'is', 'are')} tainted, yet "
        f"{plural(len(trap.domains), 'it', 'each')} counts as an empty domain, "
        f"so no other {domain_word(trap.rule.key)} "
        f"may have more than {count(trap.rule.max_skew, 'Pod')}."
    )


def trap_notes(state: Spread) -> list[str]:
    return [f"{trap_text(trap)} {TRAP_FIX}" for trap in state.traps]
