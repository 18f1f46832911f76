"""Puts the change of one object into words, for the timeline."""

from collections.abc import Iterator

from cockpit.journal.events import Item
from cockpit.model.cluster import EndpointSlice, Node
from cockpit.model.pod import Pod
from cockpit.model.snapshot import HPA_MANAGER, Entry, Scaling
from cockpit.model.workload import Workload

_ROUTING_LAG = 5  # seconds for which a change can still cost requests
_DETECTION = 60  # the longest that a dead node goes unnoticed, by default
_ROUTINE = ("Running", "Pending", "ContainerCreating", "PodInitializing", "Terminating")


def narrate(source: str, old: Item | None, new: Item | None, at: float) -> Iterator[Entry]:
    if source == "pods" and isinstance(old, Pod | None) and isinstance(new, Pod | None):
        yield from _pod(old, new, at)
    elif isinstance(old, Node) and isinstance(new, Node):
        yield from _node(old, new, at)
    elif isinstance(old, EndpointSlice | None) and isinstance(new, EndpointSlice):
        yield from _endpoints(old, new, at)
    elif source == "workload" and isinstance(old, Workload) and getattr(new, "uid", None) != old.uid:
        yield Entry(at, "rollout", f"{old.ref} was deleted", f"{old.ref} was deleted", 30)


def scaling_entry(scaling: Scaling) -> Entry:
    by = {HPA_MANAGER: " by the HPA", "": ""}.get(scaling.by, f" by {scaling.by}")
    return Entry(scaling.at, "hpa", f"replicas {scaling.before} → {scaling.after}{by}")


def _pod(old: Pod | None, new: Pod | None, at: float) -> Iterator[Entry]:
    if new is None:
        if old is not None:
            abrupt = "" if old.terminating else f"{old.name} was removed with no grace"
            yield Entry(at, "pod", f"{old.name} is gone", abrupt, _ROUTING_LAG)
    elif old is None or old.uid != new.uid:
        yield Entry(at, "pod", f"{new.name} created")
    elif new.terminating:
        if not old.terminating:
            hooks = [c.pre_stop_seconds or 0 for c in new.spec.apps if c.has_pre_stop]
            hook = (
                "no preStop" if not hooks else f"preStop {max(hooks):g} s" if max(hooks) else "with preStop"
            )
            text = f"{new.name} began terminating ({hook})"
            yield Entry(at, "pod", text, text, max(hooks, default=0) + _ROUTING_LAG)
    elif new.ready and not old.ready:
        unprobed = not any(container.has_readiness for container in new.spec.containers)
        suspect = f"{new.name} got traffic with no readiness probe" if unprobed else ""
        yield Entry(at, "pod", f"{new.name} is Ready on {new.node}", suspect, _ROUTING_LAG)
    elif old.ready and not new.ready:
        yield Entry(at, "pod", f"{new.name} is no longer Ready", f"{new.name} turned unready", _ROUTING_LAG)
    elif new.restarts > old.restarts:
        yield Entry(at, "pod", f"{new.name} restarted", f"{new.name} restarted", _ROUTING_LAG)
    elif new.status != old.status and new.status not in _ROUTINE:
        yield Entry(at, "pod", f"{new.name} is {new.status}")
    elif new.message and not (new.node or old.message):
        yield Entry(at, "pod", f"{new.name} cannot be scheduled")


def _node(old: Node, new: Node, at: float) -> Iterator[Entry]:
    if new.ready and not old.ready:
        yield Entry(at, "node", f"{new.name} is Ready")
    elif old.ready and not new.ready:
        suspect = f"node {new.name} was reported NotReady"
        yield Entry(at, "node", f"{new.name} is NotReady", suspect, _ROUTING_LAG, _DETECTION)
    if new.cordoned != old.cordoned:
        yield Entry(at, "node", f"{new.name} {'cordoned' if new.cordoned else 'uncordoned'}")
    for taint in new.taints:
        if taint.effect == "NoExecute" and taint not in old.taints:
            yield Entry(at, "node", f"{new.name} tainted {taint.key.rpartition('/')[2]}:NoExecute")


def _endpoints(old: EndpointSlice | None, new: EndpointSlice, at: float) -> Iterator[Entry]:
    before = {endpoint.pod for endpoint in (old.endpoints if old else ()) if endpoint.ready}
    after = {endpoint.pod for endpoint in new.endpoints if endpoint.ready}
    for pod in sorted(after - before):
        yield Entry(at, "endpoint", f"endpoint {pod} is ready")
    for pod in sorted(before - after):
        last = "" if after else "the last ready endpoint went"
        yield Entry(at, "endpoint", f"endpoint {pod} is not ready", last, _ROUTING_LAG)
