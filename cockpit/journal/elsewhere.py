"""Tells the changes that we asked for from those made in another terminal, which we only see.

Such a change is known only by its effects. A drain shows once a Pod of the workload is evicted from a
cordoned node. A node's stop shows when its Ready condition turns Unknown, as it also does when the node is
cut off. That round is dated back to the first lost request, or else by the node's grace period.
"""

from cockpit.journal.events import Item
from cockpit.journal.writes import ROLLOUTS
from cockpit.kinds import kind_of
from cockpit.model.action import Action, Verb
from cockpit.model.history import Write
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload

_OURS_FOR = 60  # seconds after a write of ours in which its effect may still be heard of
_MONITOR_PERIOD = 5  # at which the control plane looks at the nodes' leases
_CAUSES = {  # the writes of ours that have each effect
    Verb.CORDON: (Verb.CORDON, Verb.DRAIN),
    Verb.UNCORDON: (Verb.UNCORDON,),
    Verb.SET_IMAGE: ROLLOUTS,
}


def effect_of(source: str, old: Item | None, new: Item | None) -> Action | None:
    """Returns the action that would cause this change. Any new template counts as SET_IMAGE."""
    if isinstance(old, Node) and isinstance(new, Node):
        if new.readiness == "Unknown" and old.ready:
            return Action(Verb.STOP_NODE, node=new.name)
        if new.cordoned != old.cordoned:
            return Action(Verb.CORDON if new.cordoned else Verb.UNCORDON, node=new.name)
    elif source == "pods" and isinstance(old, Pod) and isinstance(new, Pod):
        if new.evicted and not old.evicted:
            return Action(Verb.DRAIN, node=new.node)
    elif source == "workload" and isinstance(old, Workload) and isinstance(new, Workload):
        new_template = kind_of(old).rolls and old.template.digest != new.template.digest
        return Action(Verb.SET_IMAGE) if new_template else None
    return None


class Attribution:
    def __init__(self) -> None:
        self._awaited: dict[tuple[Verb, str], float] = {}  # our writes' effects that are yet to show
        self._draining: dict[str, bool] = {}  # the nodes whose drain is known of, until their cordon changes
        self.is_checking = False  # An exercise's check writes through an engine of its own.

    def expect(self, write: Write) -> None:
        for effect, causes in _CAUSES.items():
            if write.action.verb in causes:
                self._awaited[effect, write.action.node] = write.at

    def made_elsewhere(self, effect: Action, snapshot: Snapshot) -> Write | None:
        """Returns the write that someone else must have made, or None if it is ours or is already known."""
        verb, node, at = effect.verb, effect.node, snapshot.at
        mark = "(during the check)" if self.is_checking else "(from elsewhere)"
        if verb is Verb.STOP_NODE:
            if any(test.node == node and test.back is None for test in snapshot.traffic.node_tests):
                return None
            if _wrote(snapshot, Verb.STOP_NODE, node, 2 * snapshot.cluster.settings.node_grace):
                return None  # while another workload was followed
            return _write(_silent_since(snapshot), effect, f"node {node} stopped or was cut off")
        if verb is Verb.DRAIN:
            cordoned = any(each.name == node and each.cordoned for each in snapshot.objects.nodes)
            if not cordoned or self._draining.get(node) or _wrote(snapshot, Verb.DRAIN, node, 0):
                return None
            self._draining[node] = True
            return _write(at, effect, f"drain {node} {mark}")
        self._draining.pop(node, None)
        # The earliest recordings do not say which node a write was to.
        asked = self._awaited.pop((verb, node), None) or self._awaited.pop((verb, ""), None)
        if asked and at - asked < _OURS_FOR:
            return None
        if verb is Verb.SET_IMAGE and snapshot.objects.workload:
            return _write(at, effect, f"roll out {snapshot.objects.workload.template.spec.images} {mark}")
        return _write(at, effect, f"{verb} {node} {mark}")


def _write(at: float, action: Action, label: str) -> Write:
    return Write(at, action, label, "", "seen", ok=True, elsewhere=True)


def _wrote(snapshot: Snapshot, verb: Verb, node: str, seconds: float) -> bool:
    """True if such a write of ours is running, or began within the last `seconds`."""
    return any(
        write.action.verb is verb
        and write.action.node in (node, "")
        and not write.elsewhere
        and (write.ok is None or snapshot.at - write.at < seconds)
        for write in snapshot.history.writes
    )


def _silent_since(snapshot: Snapshot) -> float:
    """Estimates when a node fell silent: at the first lost request, or else one grace period ago."""
    heartbeat = snapshot.at - snapshot.cluster.settings.node_grace
    bursts = snapshot.traffic.tally.bursts if snapshot.traffic.tally else ()
    return next((burst.start for burst in bursts if burst.start > heartbeat - _MONITOR_PERIOD), heartbeat)
