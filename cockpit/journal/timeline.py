"""Says what the change of one object adds to the timeline."""

from collections.abc import Iterator

from cockpit.journal.events import Item
from cockpit.model.history import Entry, Happened
from cockpit.model.objects import EndpointSlice, Node
from cockpit.model.pod import Pod
from cockpit.model.workload import Workload

_ROUTINE = ("Running", "Pending", "ContainerCreating", "PodInitializing", "Terminating")


def entries_for(source: str, old: Item | None, new: Item | None, at: float) -> Iterator[Entry]:
    if source == "pods" and isinstance(old, Pod | None) and isinstance(new, Pod | None):
        if old and new and old.uid == new.uid and old.owner != new.owner:
            yield Entry(at, Happened.POD_ADOPTED if new.owner else Happened.POD_ORPHANED, new)
        if happened := _to_pod(old, new):
            yield Entry(at, happened, new or old)
    elif isinstance(old, Node) and isinstance(new, Node):
        yield from _node(old, new, at)
    elif isinstance(old, EndpointSlice | None) and isinstance(new, EndpointSlice):
        yield from _endpoints(old, new, at)
    elif source == "workload" and isinstance(old, Workload) and not _is_same(old, new):
        yield Entry(at, Happened.WORKLOAD_DELETED, old.ref)


def _is_same(old: Workload, new: Item | None) -> bool:
    return isinstance(new, Workload) and new.uid == old.uid


def _to_pod(old: Pod | None, new: Pod | None) -> Happened | None:
    if new is None:
        return Happened.POD_GONE if old else None
    if old is None or old.uid != new.uid:
        return Happened.POD_CREATED
    if new.terminating:
        return None if old.terminating else Happened.POD_TERMINATING
    if new.ready != old.ready:
        return Happened.POD_READY if new.ready else Happened.POD_UNREADY
    if new.restarts > old.restarts:
        return Happened.POD_RESTARTED
    if new.status != old.status and new.status not in _ROUTINE:
        return Happened.POD_TROUBLED
    if new.message and not (new.node or old.message):
        return Happened.POD_UNSCHEDULABLE
    return None


def _node(old: Node, new: Node, at: float) -> Iterator[Entry]:
    if new.ready != old.ready:
        yield Entry(at, Happened.NODE_READY if new.ready else Happened.NODE_NOT_READY, new.name)
    if new.cordoned != old.cordoned:
        yield Entry(at, Happened.NODE_CORDONED if new.cordoned else Happened.NODE_UNCORDONED, new.name)
    for taint in new.taints:
        if taint.effect == "NoExecute" and taint not in old.taints:
            yield Entry(at, Happened.NODE_TAINTED, (new.name, taint))


def _endpoints(old: EndpointSlice | None, new: EndpointSlice, at: float) -> Iterator[Entry]:
    before = {endpoint.pod for endpoint in (old.endpoints if old else ()) if endpoint.ready}
    after = {endpoint.pod for endpoint in new.endpoints if endpoint.ready}
    for pod in sorted(after - before):
        yield Entry(at, Happened.ENDPOINT_READY, pod)
    for pod in sorted(before - after):
        yield Entry(at, Happened.ENDPOINT_UNREADY if after else Happened.LAST_ENDPOINT_UNREADY, pod)
