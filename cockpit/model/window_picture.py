"""What a running window is drawn from, besides its steps. Only the journal holds these records."""

from cockpit.model.record import record
from cockpit.model.workload import Ref

_MOST_SAMPLES = 400


@record
class PodTally:
    """Counts some Pods by their state. Finished Pods are left out."""

    ready: int = 0
    unready: int = 0
    terminating: int = 0
    resident: int = 0  # These are the static Pods and those of DaemonSets, which no drain moves.

    @property
    def total(self) -> int:
        return self.ready + self.unready + self.terminating + self.resident


@record
class NamedTally:
    name: str
    pods: PodTally


@record
class NodeContents:
    node: str
    pods: PodTally
    workloads: tuple[NamedTally, ...] = ()  # These may be only the first few, or none.
    ready: bool = True
    cordoned: bool = False
    deleted: bool = False


@record
class Arrival:
    """The new Pods that a moving workload has on one node."""

    workload: Ref
    node: str  # This is empty for the Pods that have no node yet.
    pods: PodTally


@record
class RequestSample:
    """Holds a Service's running totals at one moment."""

    at: float
    requests: int
    lost: int


@record
class WindowPicture:
    nodes: tuple[NodeContents, ...] = ()
    arrivals: tuple[Arrival, ...] | None = None  # In a change, None says that they are as before.
    requests: dict[str, tuple[RequestSample, ...]] | None = None  # These are by Service, oldest first.

    def updated(self, change: "WindowPicture") -> "WindowPicture":
        """Applies a change, which holds only the nodes that differ and the samples that are new."""
        nodes = {each.node: each for each in (*self.nodes, *change.nodes)}.values()
        requests = dict(self.requests or {})
        for service, samples in (change.requests or {}).items():
            requests[service] = _thinned((*requests.get(service, ()), *samples))
        return WindowPicture(
            tuple(each for each in nodes if not each.deleted),
            self.arrivals if change.arrivals is None else change.arrivals,
            requests,
        )


def _thinned(samples: tuple[RequestSample, ...]) -> tuple[RequestSample, ...]:
    """Keeps the samples few and evenly spaced. They are totals, so no lost request is dropped with one."""
    if len(samples) <= _MOST_SAMPLES:
        return samples
    gap, kept = 2 * (samples[-1].at - samples[0].at) / _MOST_SAMPLES, [samples[0]]
    for sample in samples[1:-1]:
        if sample.at - kept[-1].at > gap:
            kept.append(sample)
    return (*kept[: _MOST_SAMPLES - 1], samples[-1])
