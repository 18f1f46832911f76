"""Loss statistics, and the likely cause of a burst of failures."""

import math
from collections.abc import Iterable, Sequence

from cockpit.model.probing import LATENCY_STEP, OK, Burst, Counts, Outage, Result
from cockpit.model.snapshot import Entry

CAVEAT = "The 95% interval takes requests as independent; failures cluster, so the true range is wider."
_Z = 1.959964
_MOST_VERSIONS = 24
_WATCH_LAG = 1.0  # a request can be hit by an event that we hear of a moment after it was sent


def wilson(lost: int, requests: int) -> tuple[float, float]:
    if not requests:
        return 0.0, 1.0
    centre = (lost + _Z**2 / 2) / (requests + _Z**2)
    half = _Z * math.sqrt(lost * (requests - lost) / requests + _Z**2 / 4) / (requests + _Z**2)
    return (max(0.0, centre - half) if lost else 0.0), min(1.0, centre + half)


def percent(share: float) -> str:
    return f"{share * 100:.{1 if share >= 0.1 else 2 if share >= 0.0001 or not share else 4}f}"


def loss_text(counts: Counts) -> str:
    lost, requests = counts.lost, counts.requests
    if not requests:
        return "no requests yet"
    low, high = wilson(lost, requests)
    if not lost:
        return f"0 of {requests:,}, below {percent(high)}%"
    return f"{lost:,} of {requests:,}, {percent(lost / requests)}% ({percent(low)}..{percent(high)}%)"


def failures_text(counts: Counts) -> str:
    failures = sorted(((n, outcome) for outcome, n in counts.outcomes.items() if outcome != OK), reverse=True)
    return ", ".join(f"{number:,} {outcome}" for number, outcome in failures)


def added(counts: Counts, results: Iterable[Result]) -> Counts:
    outcomes, versions = dict(counts.outcomes), dict(counts.versions)
    for result in results:
        outcomes[result.outcome] = outcomes.get(result.outcome, 0) + 1
        if result.outcome == OK:
            version = result.detail or "unknown"
            version = version if version in versions or len(versions) < _MOST_VERSIONS else "other"
            versions[version] = versions.get(version, 0) + 1
    return Counts(outcomes, versions)


def latency_bucket(seconds: float) -> int:
    return round(math.log(max(seconds, 1e-5), LATENCY_STEP))


def percentiles(buckets: dict[int, int]) -> dict[str, float]:
    """p50, p95 and p99 of the successful replies, in milliseconds, to within 1%."""
    total, seen = sum(buckets.values()), 0
    found: dict[str, float] = {}
    for bucket in sorted(buckets):
        seen += buckets[bucket]
        for rank in (50, 95, 99):
            if seen * 100 >= rank * total:
                found.setdefault(f"p{rank}", float(f"{LATENCY_STEP**bucket * 1000:.3g}"))
    return found


def cause_of(burst: Burst, timeline: Iterable[Entry], outages: Sequence[Outage]) -> str:
    for outage in outages:
        if (
            outage.dead_endpoints
            and outage.stopped - _WATCH_LAG <= burst.start <= (outage.failure_end or math.inf) + 2
        ):
            return f"while node {outage.node} was down and still routed to"
    suspects = [
        entry
        for entry in timeline
        if entry.suspect and -_WATCH_LAG - entry.suspect_before <= burst.start - entry.at <= entry.suspect_for
    ]
    if not suspects:
        return "unexplained"
    nearest = min(suspects, key=lambda entry: abs(burst.start - entry.at))
    delay = burst.start - nearest.at
    if delay < -_WATCH_LAG:
        return f"from {-delay:.0f} s before {nearest.suspect}"
    return f"{delay:.1f} s after {nearest.suspect}" if delay >= 0.05 else f"just as {nearest.suspect}"


def burst_entry(burst: Burst) -> Entry:
    length = f" over {burst.end - burst.start:.1f} s" if burst.end - burst.start >= 1 else ""
    return Entry(
        burst.start,
        "loss",
        f"{burst.counts.lost:,} lost{length} ({failures_text(burst.counts)}), {burst.cause}",
    )
