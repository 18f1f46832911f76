"""Says how many requests were lost, where they were counted from, and what probably caused it."""

from collections.abc import Mapping

from cockpit.analysis.loss import WATCH_LAG, pre_stop_seconds, wilson
from cockpit.model.history import Entry, Happened
from cockpit.model.pod import Pod
from cockpit.model.probing import Burst, Counts, Outcome, Round, Tally, VantagePoint, Via
from cockpit.model.text import agreeing, count

CAVEAT = (
    "A likely range is the 95% confidence interval. It assumes that requests fail independently, "
    "but failures come in bursts, so the true range is wider."
)
_WAYS = {  # in a sentence, in a pane's border, and in a narrow one
    Via.THIS_MACHINE: ("from this machine",) * 3,
    Via.POD: ("from Pod {pod}",) * 3,
    Via.LAB_PROXY: (
        "through the lab's Service proxy",
        "via the lab's Service proxy",
        "via lab's Service proxy",
    ),
    Via.API_PROXY: ("through the API server's proxy", "via the API server's proxy", "via API server's proxy"),
}
_FAILURES: dict[str, str] = {
    Outcome.TIMEOUT: "timed out",
    Outcome.DNS: "failed in DNS",
    Outcome.TLS: "failed in TLS",
    Outcome.PROTOCOL: "got a broken reply",
    Outcome.UNREACHABLE: "found no route",
    Outcome.NO_ENDPOINTS: "found no endpoint",
}
_PROVES = {
    Via.THIS_MACHINE: "It sees what a client of this URL on this machine sees.",
    Via.POD: "It uses the Service as a client in the cluster does, so it sees losses from slow routing.",
    Via.LAB_PROXY: "The connections are real, but routing lags by the lab's own setting of {delay:g} s.",
    Via.API_PROXY: "It skips kube-proxy and misses losses from slow routing, so it cannot prove no downtime.",
}


def vantage_point(
    via: Via, route: str, keep_alive: bool, pod: Pod | None = None, delay: float = 0, refusal: str = ""
) -> VantagePoint:
    """Describes where requests are sent from.

    `delay` is the lab's routing delay, and `refusal` says why no better vantage point could be had.
    """
    proves, name, node = _PROVES[via].format(delay=delay), pod.name if pod else "", pod.node if pod else ""
    if refusal:
        proves += f" It is used because {refusal}."
    if keep_alive and via is not Via.API_PROXY:
        proves += " With keep-alive, open connections hide most routing loss."
    sees_routing = not keep_alive and via is not Via.API_PROXY
    return VantagePoint(
        f"{route} {_WAYS[via][0].format(pod=name)}", proves, sees_routing, node, via, route, name
    )


def vantage_label(point: VantagePoint, width: int) -> str:
    _, wide, narrow = (way.format(pod=point.pod) for way in _WAYS[point.via])
    return f"{point.route} {wide}" if len(point.name) <= width else narrow


def vantage_text(point: VantagePoint) -> str:
    return f"Requests go to {point.name}. {point.proves}"


def round_label(item: Round) -> str:
    return f"{item.label} (another vantage point)" if item.elsewhere else item.label


def percent(share: float) -> str:
    if share >= 0.1:
        digits = 1
    elif share >= 0.0001 or not share:
        digits = 2
    else:
        digits = 4
    return f"{share * 100:.{digits}f}"


def loss_text(counts: Counts) -> str:
    lost, requests = counts.lost, counts.requests
    if not requests:
        return "no requests yet"
    low, high = wilson(lost, requests)
    if not lost:
        return f"0 of {requests:,} (likely below {percent(high)}%)"
    share = f"{percent(lost / requests)}%, likely {percent(low)}% to {percent(high)}%"
    return f"{lost:,} of {requests:,} ({share})"


def lost_requests_text(counts: Counts) -> str:
    lost, requests = counts.lost, counts.requests
    if not requests:
        return "No request has been counted"
    return f"{lost:,} of {count(requests, 'request')} {agreeing(lost, requests, 'was', 'were')} lost"


def loss_answer(tally: Tally) -> str:
    text = lost_requests_text(tally.plain)
    if tally.stopped:
        return f"{text}; the prober is off"
    return f"{text}, at {tally.rate:g} a second" if tally.plain.requests else f"{text} yet"


def totals_answer(totals: Mapping[str, Counts]) -> str:
    parts = (
        f"{label} lost {counts.lost:,} of {counts.requests:,}" if counts.requests else f"{label} has no count"
        for label, counts in totals.items()
    )
    return f"Requests: {'; '.join(parts)}"


def interval_text(counts: Counts) -> str:
    low, high = wilson(counts.lost, counts.requests)
    if not counts.lost:
        return f"The true loss is below {percent(high)}%, with 95% confidence."
    return f"The true loss is {percent(low)}% to {percent(high)}%, with 95% confidence."


def failures_text(counts: Counts) -> str:
    failures = [(number, outcome) for outcome, number in counts.outcomes.items() if outcome != Outcome.OK]
    return ", ".join(
        f"{number:,} {_failure_text(outcome)}" for number, outcome in sorted(failures, reverse=True)
    )


def _failure_text(outcome: str) -> str:
    return _FAILURES.get(outcome) or outcome.replace("http_", "got HTTP ")


def burst_text(burst: Burst) -> str:
    length = f" over {burst.end - burst.start:.1f} s" if burst.end - burst.start >= 1 else ""
    lost = count(burst.counts.lost, "request")
    return f"{lost} lost{length} ({failures_text(burst.counts)}), {cause_text(burst)}"


def cause_text(burst: Burst) -> str:
    cause = burst.cause
    if cause and cause.stopped_node:
        return f"while node {cause.stopped_node} was down and its Pods were still in the Service"
    if cause is None or cause.entry is None:
        return "unexplained"
    delay, suspect = burst.start - cause.entry.at, _suspect(cause.entry)
    if delay < -WATCH_LAG:
        return f"from {-delay:.0f} s before {suspect}"
    return f"{delay:.1f} s after {suspect}" if delay >= 0.05 else f"just as {suspect}"


def terminating_text(pod: Pod) -> str:
    seconds = pre_stop_seconds(pod)
    if seconds is None:
        return f"{pod.name} began terminating (no preStop)"
    hook = f"preStop {seconds:g} s" if seconds else "with preStop"
    return f"{pod.name} began terminating ({hook})"


def _suspect(entry: Entry) -> str:
    match entry.happened, entry.about:
        case Happened.POD_GONE, Pod(name):
            return f"{name} was removed with no grace"
        case Happened.POD_TERMINATING, Pod() as pod:
            return terminating_text(pod)
        case Happened.POD_READY, Pod(name):
            return f"{name} got traffic with no readiness probe"
        case Happened.POD_UNREADY, Pod(name):
            return f"{name} turned unready"
        case Happened.POD_RESTARTED, Pod(name):
            return f"{name} restarted"
        case Happened.LAST_ENDPOINT_UNREADY, _:
            return "the last ready endpoint went"
        case Happened.NODE_NOT_READY, node:
            return f"node {node} was reported NotReady"
        case Happened.WORKLOAD_DELETED, ref:
            return f"{ref} was deleted"
    raise AssertionError(f"{entry.happened} costs no requests")
