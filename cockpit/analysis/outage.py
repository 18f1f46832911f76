"""The stopwatch of a node test."""

from cockpit.analysis.loss import loss_text
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.probing import Outage
from cockpit.model.record import record
from cockpit.model.text import listing, span


@record
class Phase:
    name: str
    after: float | None  # seconds after the stop; None while it has not come
    note: str = ""


def phases(outage: Outage, settings: ControllerSettings, now: float) -> list[Phase]:
    def phase(name: str, at: float | None, expected: float | None = None, note: str = "") -> Phase:
        if at is None and outage.back is not None:
            note = "did not happen"
        elif at is None and expected is not None:
            note = f"due in {span(expected - now)}" if expected > now else "due now"
        return Phase(name, None if at is None else at - outage.stopped, note)

    detection = (outage.last_lease or outage.stopped) + settings.node_grace
    eviction = (
        outage.tainted + outage.toleration if outage.tainted and outage.toleration is not None else None
    )
    routed = " and routed to" if outage.dead_endpoints else ""
    noticed = outage.not_ready or outage.back
    hidden = (
        f"{'' if noticed else 'still '}reported Ready{routed} for {span((noticed or now) - outage.stopped)}"
    )
    listed = [
        phase("last lease renewal", outage.last_lease),
        phase("stopped", outage.stopped, note=hidden),
        phase("NotReady", outage.not_ready, detection),
        phase("endpoints not ready", outage.unrouted, detection) if outage.dead_endpoints else None,
        phase("tainted NoExecute", outage.tainted, note=_stay(outage, now) if outage.pods else ""),
        phase("replacement Ready", outage.replaced, eviction) if outage.pods else None,
        phase("node back", outage.back, note="started" if outage.started and not outage.back else ""),
    ]
    return [item for item in listed if item]


def _stay(outage: Outage, now: float) -> str:
    """How long the Pods tolerate the taint; where they differ, each one's own countdown."""

    def length(seconds: float | None) -> str:
        return "for ever" if seconds is None else f"for {seconds:g} s"

    def countdown(seconds: float | None) -> str:
        left = outage.tainted + seconds - now if outage.tainted and seconds and not outage.back else 0
        return f" ({span(left)} left)" if left > 0 else ""

    if len(set(outage.tolerations.values())) < 2:
        return f"tolerated {length(outage.toleration)}"
    each = (f"by {pod} {length(s)}{countdown(s)}" for pod, s in outage.tolerations.items())
    return f"tolerated {listing(each)}"


def windows(outage: Outage, now: float) -> tuple[float, float]:
    """How long requests went to dead Pods, and how long the workload was short of Pods."""
    failure = (outage.failure_end or now) - outage.stopped if outage.dead_endpoints else 0
    return failure, (outage.replaced or now) - outage.stopped if outage.pods else 0


def summary(outage: Outage, now: float) -> list[str]:
    failure, capacity = windows(outage, now)
    share = outage.dead_endpoints / max(outage.all_endpoints, 1)
    lines = [
        f"failure window {span(failure)}{'' if outage.failure_end or not failure else ' so far'}; "
        f"capacity window {span(capacity)}{'' if outage.replaced or not capacity else ' so far'}",
        f"expected loss {outage.dead_endpoints} of {outage.all_endpoints} endpoints = {share:.0%}",
    ]
    if outage.plain.requests:
        lines.append(f"measured loss {loss_text(outage.plain)}")
    if outage.retrying.requests:
        lines.append(f"with retries {loss_text(outage.retrying)}")
    return lines
