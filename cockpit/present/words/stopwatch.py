"""Words the phases of a node test, and what the test cost."""

from cockpit.analysis.stopwatch import Lap, NodePhase, windows
from cockpit.model.probing import NodeTest
from cockpit.model.text import agreeing, count, listing, span
from cockpit.present.words.loss import loss_text

ONLY_THE_NODE = "Only the node is followed. To follow Pods too, name a workload with --workload."


_PHASES = {
    NodePhase.LAST_LEASE: "last heartbeat (Lease)",
    NodePhase.STOPPED: "node stopped",
    NodePhase.NOT_READY: "node NotReady",
    NodePhase.UNROUTED: "its Pods leave the Service",
    NodePhase.TAINTED: "node tainted NoExecute",
    NodePhase.REPLACED: "replacement Pods Ready",
    NodePhase.BACK: "node back",
}


def phase_text(phase: NodePhase) -> str:
    return _PHASES[phase]


def unfinished_text(node: str, limit: float) -> str:
    return f"the test of {node} had not ended after {span(limit)}, so these are only the figures so far"


def will_start_text(node: str, delay: float) -> str:
    return f"{node} will be started again in {span(delay)}"


def ready_again_text(started: str, seconds: float) -> str:
    return f"{started}; Ready after {seconds:.1f} s"


def lap_note(lap: Lap, test: NodeTest, now: float) -> str:
    if lap.after is None and test.back is not None:
        return "did not happen"
    if lap.due is not None:
        return f"due in {span(lap.due - now)}" if lap.due > now else "due now"
    if lap.phase is NodePhase.STOPPED:
        noticed, routed = test.not_ready or test.back, " and given requests" if test.dead_endpoints else ""
        text = f"reported Ready{routed} for {span((noticed or now) - test.stopped)}"
        return text if noticed else f"still {text}"
    if lap.phase is NodePhase.TAINTED and test.pods:
        return _tolerated(test, now)
    if lap.phase is NodePhase.BACK and test.started and not test.back:
        return "started"
    return ""


def _tolerated(test: NodeTest, now: float) -> str:
    """Says how long the Pods tolerate the taint. If they differ, each Pod gets its own countdown."""

    def length(seconds: float | None) -> str:
        return "for ever" if seconds is None else f"for {seconds:g} s"

    def countdown(seconds: float | None) -> str:
        left = test.tainted + seconds - now if test.tainted and seconds and not test.back else 0
        return f" ({span(left)} left)" if left > 0 else ""

    if len(set(test.tolerations.values())) < 2:
        return f"tolerated {length(test.toleration)}"
    each = (f"by {pod} {length(s)}{countdown(s)}" for pod, s in test.tolerations.items())
    return f"tolerated {listing(each)}"


def windows_text(test: NodeTest, now: float) -> str:
    failure, capacity = windows(test, now)
    failing = span(failure) + (" so far" if failure and not test.failure_end else "")
    lacking = span(capacity) + (" so far" if capacity and not test.replaced else "")
    return f"requests went to dead Pods for {failing}; Pods were missing for {lacking}"


def node_loss_answer(test: NodeTest) -> str:
    lost, requests = test.plain.lost, count(test.plain.requests, "request")
    were = agreeing(lost, test.plain.requests, "was", "were")
    return f"{lost:,} of {requests} {were} lost while dead Pods were in the Service"


def node_loss_texts(test: NodeTest) -> list[str]:
    lines = [
        f"expected loss {test.expected_loss:.0%}, as {test.dead_endpoints} of "
        f"{count(test.all_endpoints, 'endpoint')} died"
    ]
    if test.plain.requests:
        lines.append(f"measured loss {loss_text(test.plain)}")
    if test.retrying.requests:
        lines.append(f"with retries, lost {loss_text(test.retrying)}")
    return lines


def node_test_summary(test: NodeTest, now: float) -> list[str]:
    return [windows_text(test, now), *node_loss_texts(test)]
