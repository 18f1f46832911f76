"""Adds probe results up, in bounded memory."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from cockpit.analysis.loss import added, latency_bucket
from cockpit.model.action import Action, Verb
from cockpit.model.history import Write
from cockpit.model.probing import (
    Burst,
    BurstCause,
    Counts,
    NodeTest,
    Outcome,
    Result,
    Round,
    Tally,
    VantagePoint,
)

BASELINE = "baseline"
_KEPT_SECONDS = 300
KEPT_ROUNDS = _KEPT_BURSTS = 200
_BURST_GAP = 2.0

Counted = TypeVar("Counted", Tally, Round, NodeTest)


def with_streams(counted: Counted, results: Sequence[Result]) -> Counted:
    return replace(
        counted,
        plain=added(counted.plain, (result for result in results if not result.retrying)),
        retrying=added(counted.retrying, (result for result in results if result.retrying)),
    )


def count(tally: Tally, results: Sequence[Result]) -> Tally:
    faults, latencies, seconds = dict(tally.faults), dict(tally.latencies), dict(tally.seconds)
    rounds, bursts = list(tally.rounds), list(tally.bursts)
    by_round: dict[int, list[Result]] = defaultdict(list)
    by_second: dict[int, list[Result]] = defaultdict(list)
    for result in results:
        if result.outcome == Outcome.CLIENT_FAULT:
            cause = result.detail if result.detail in faults or len(faults) < 10 else "other"
            faults[cause] = faults.get(cause, 0) + 1
            continue
        by_round[_round_of(rounds, result.sent)].append(result)
        if not result.retrying:
            by_second[int(result.sent)].append(result)
            if result.outcome == Outcome.OK:
                bucket = latency_bucket(result.latency)
                latencies[bucket] = latencies.get(bucket, 0) + 1
            else:
                _add_to_burst(bursts, result)
    for index, members in by_round.items():
        if rounds:
            rounds[index] = with_streams(rounds[index], members)
        tally = with_streams(tally, members)
    for second, members in by_second.items():
        seconds[second] = added(seconds.get(second, Counts()), members)
    while len(seconds) > _KEPT_SECONDS:
        del seconds[next(iter(seconds))]
    return replace(
        tally,
        faults=faults,
        latencies=latencies,
        seconds=seconds,
        rounds=tuple(rounds),
        bursts=tuple(bursts[-_KEPT_BURSTS:]),
    )


def _round_of(rounds: list[Round], sent: float) -> int:
    for index in range(len(rounds) - 1, 0, -1):
        if rounds[index].start <= sent:
            end = rounds[index].end
            return index if end is None or sent < end else 0
    return 0


def _add_to_burst(bursts: list[Burst], result: Result) -> None:
    # Timeouts are reported late, so a failure can belong to a burst before the newest, or join two.
    first = bisect_left(bursts, result.sent - _BURST_GAP, key=lambda burst: burst.end)
    last = bisect_right(bursts, result.sent + _BURST_GAP, key=lambda burst: burst.start)
    near = bursts[first:last]
    outcomes = {result.outcome: 1}
    for burst in near:
        for outcome, number in burst.counts.outcomes.items():
            outcomes[outcome] = outcomes.get(outcome, 0) + number
    times = [result.sent, *(at for burst in near for at in (burst.start, burst.end))]
    bursts[first:last] = [Burst(min(times), max(times), Counts(outcomes), near[0].cause if near else None)]


def resumed(earlier: Tally | None, vantage: VantagePoint, rate: float, at: float) -> Tally:
    """Goes on with the tally if the path is the same. A new path keeps only the rounds and bursts."""

    def path(point: VantagePoint) -> object:
        return point.via, point.route, point.proves  # not the Pod: each probe Pod has a new name

    if earlier and path(earlier.vantage) == path(vantage):
        return replace(earlier, vantage=vantage, rate=rate, stopped=None, problem="")
    measured = close_round(earlier, at).rounds[1:] if earlier else ()
    kept = (replace(item, elsewhere=True) for item in measured)
    return Tally(
        vantage, rate, at, rounds=(Round(BASELINE, at), *kept), bursts=earlier.bursts if earlier else ()
    )


def open_round(tally: Tally, write: Write) -> Tally:
    baseline, *others = close_round(tally, write.at).rounds
    return replace(
        tally, rounds=(baseline, *others[-KEPT_ROUNDS:], Round(write.label, write.at, action=write.action))
    )


def with_round_for(tally: Tally, write: Write) -> Tally:
    """Opens a round for a write that was made elsewhere. It never cuts another round short."""
    baseline, *others = tally.rounds
    last = others[-1] if others else None
    if last and last.end is None:
        follows_cordon = last.action == Action(Verb.CORDON, node=write.action.node)
        if write.action.verb is Verb.DRAIN and follows_cordon:
            return replace(
                tally, rounds=(*tally.rounds[:-1], replace(last, label=write.label, action=write.action))
            )
        return tally
    start = max(write.at, last.end or 0) if last else write.at
    # A node is missed only after most of a minute, whose requests are in the baseline by now.
    moved = counts_since(tally, start) if write.action.verb is Verb.STOP_NODE else Counts()
    rest = Counts(
        dict(Counter(baseline.plain.outcomes) - Counter(moved.outcomes)),
        dict(Counter(baseline.plain.versions) - Counter(moved.versions)),
    )
    opened = Round(write.label, start, plain=moved, action=write.action)
    return replace(tally, rounds=(replace(baseline, plain=rest), *others[-KEPT_ROUNDS:], opened))


def counts_since(tally: Tally, start: float) -> Counts:
    """Counts the plain stream's whole seconds since `start`. A round keeps the second in which it ended."""
    ends = [int(item.end) + 1 for item in tally.rounds[1:] if item.end is not None and item.end >= int(start)]
    first = max([int(start), *ends])
    outcomes, versions = Counter[str](), Counter[str]()
    for second, counts in tally.seconds.items():
        if second >= first:
            outcomes.update(counts.outcomes)
            versions.update(counts.versions)
    # Failures are known to the request, so none is left behind in that second.
    failures = sum((Counter(b.counts.outcomes) for b in tally.bursts if b.start >= start), Counter[str]())
    return Counts(dict(outcomes | failures), dict(versions))


def close_round(tally: Tally, at: float) -> Tally:
    *earlier, last = tally.rounds
    return replace(tally, rounds=(*earlier, replace(last, end=at))) if earlier and last.end is None else tally


def explain(tally: Tally, since: float, cause: Callable[[Burst], BurstCause]) -> Tally:
    """Looks again at the causes of recent bursts: the event may be heard of after the failure."""
    recent = bisect_left(tally.bursts, since, key=lambda burst: burst.end)
    while recent and not tally.bursts[recent - 1].cause:
        recent -= 1
    if recent == len(tally.bursts):
        return tally
    judged = (replace(burst, cause=cause(burst)) for burst in tally.bursts[recent:])
    return replace(tally, bursts=(*tally.bursts[:recent], *judged))
