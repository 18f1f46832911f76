"""Loss statistics, and the likely cause of a burst of failures."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from cockpit.model.history import Entry, Happened
from cockpit.model.pod import Pod
from cockpit.model.probing import LATENCY_STEP, Burst, BurstCause, Counts, NodeTest, Outcome, Result, Tally

_Z = 1.959964
_MOST_VERSIONS = 24
_ROUTING_LAG = 5  # seconds for which a change can still cost requests
_DETECTION = 60  # the longest that a dead node goes unnoticed, by default
_DELETION = 30
WATCH_LAG = 1.0  # a request can be hit by an event that we hear of a moment after it was sent


def wilson(lost: int, requests: int) -> tuple[float, float]:
    if not requests:
        return 0.0, 1.0
    centre = (lost + _Z**2 / 2) / (requests + _Z**2)
    half = _Z * math.sqrt(lost * (requests - lost) / requests + _Z**2 / 4) / (requests + _Z**2)
    return (max(0.0, centre - half) if lost else 0.0), min(1.0, centre + half)


def added(counts: Counts, results: Iterable[Result]) -> Counts:
    outcomes, versions = dict(counts.outcomes), dict(counts.versions)
    for result in results:
        outcomes[result.outcome] = outcomes.get(result.outcome, 0) + 1
        if result.outcome == Outcome.OK:
            version = result.detail or "unknown"
            version = version if version in versions or len(versions) < _MOST_VERSIONS else "other"
            versions[version] = versions.get(version, 0) + 1
    return Counts(outcomes, versions)


def round_total(tally: Tally, label: str, retrying: bool = False) -> Counts:
    """Adds up the rounds that a scenario gave this label, or else those whose first words it is."""
    labelled = [item for item in tally.rounds if item.action and item.action.name == label]
    words = label.split()
    outcomes, versions = Counter[str](), Counter[str]()
    for item in labelled or [item for item in tally.rounds if item.label.split()[: len(words)] == words]:
        outcomes.update((item.retrying if retrying else item.plain).outcomes)
        versions.update(item.plain.versions)
    return Counts(dict(outcomes), dict(versions))


def latency_bucket(seconds: float) -> int:
    return round(math.log(max(seconds, 1e-5), LATENCY_STEP))


def percentiles(buckets: dict[int, int]) -> dict[str, float]:
    """Returns p50, p95 and p99 of the successful replies, in milliseconds, to within 1%."""
    total, seen = sum(buckets.values()), 0
    found: dict[str, float] = {}
    for bucket in sorted(buckets):
        seen += buckets[bucket]
        for rank in (50, 95, 99):
            if seen * 100 >= rank * total:
                found.setdefault(f"p{rank}", float(f"{LATENCY_STEP**bucket * 1000:.3g}"))
    return found


def pre_stop_seconds(pod: Pod) -> float | None:
    """Returns the length of the preStop hook: None with no hook, and 0 if it cannot be told."""
    return max((c.pre_stop_seconds or 0 for c in pod.spec.apps if c.has_pre_stop), default=None)


def _harm_window(entry: Entry) -> tuple[float, float] | None:
    """Returns for how long before and after we heard of an event it can have cost requests, if at all."""
    match entry.happened, entry.about:
        case Happened.POD_GONE, Pod(terminating=False):
            return 0, _ROUTING_LAG
        case Happened.POD_TERMINATING, Pod() as pod:
            return 0, (pre_stop_seconds(pod) or 0) + _ROUTING_LAG
        case Happened.POD_READY, Pod(spec=spec) if not any(c.has_readiness for c in spec.containers):
            return 0, _ROUTING_LAG
        case Happened.POD_UNREADY | Happened.POD_RESTARTED | Happened.LAST_ENDPOINT_UNREADY, _:
            return 0, _ROUTING_LAG
        case Happened.NODE_NOT_READY, _:
            return _DETECTION, _ROUTING_LAG
        case Happened.WORKLOAD_DELETED, _:
            return 0, _DELETION
    return None


def cause_of(burst: Burst, timeline: Iterable[Entry], node_tests: Sequence[NodeTest]) -> BurstCause:
    for test in node_tests:
        if (
            test.dead_endpoints
            and test.stopped - WATCH_LAG <= burst.start <= (test.failure_end or math.inf) + 2
        ):
            return BurstCause(stopped_node=test.node)
    for entry in sorted(timeline, key=lambda entry: abs(burst.start - entry.at)):
        window = _harm_window(entry)
        if window and -WATCH_LAG - window[0] <= burst.start - entry.at <= window[1]:
            return BurstCause(entry=entry)
    return BurstCause()
