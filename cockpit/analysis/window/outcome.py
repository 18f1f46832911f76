"""Judges a window by what happened in it: which harm was done, and which of that was agreed to.

A workload that was down from the start, is scaled to zero or is deleted does not count as harmed. The gap of
a failover that the window caused is reported, but is no harm, and nor are the requests that are lost in it.
Any other loss of a probed Service is judged by the guard's test, over the whole window and over each node's
turn.
"""

from collections.abc import Sequence

from cockpit.analysis.sequential import is_above
from cockpit.model.availability import Availability
from cockpit.model.window import Ending, NodeStep, ServiceLoss, Window
from cockpit.model.workload import Ref


def went_down(window: Window) -> list[Ref]:
    """Returns each workload that had no Ready Pod for a time."""
    observed = (each.workload for each in window.workloads if each.went_down)
    # A recording or a file in format 1 tells only of the workloads that lost a Pod in a step.
    return list(dict.fromkeys([*observed, *(ref for step in window.steps for ref in step.down)]))


def unagreed_outages(window: Window) -> list[Ref]:
    return [ref for ref in went_down(window) if not may_go_down(window, ref)]


def lost_majority(window: Window) -> list[Availability]:
    return [each for each in window.workloads if each.majority_lost and not each.went_down]


def emptied_services(window: Window) -> list[Availability]:
    """Returns each Service that had no endpoint for a time, though its workload kept a Ready Pod."""
    down = went_down(window)
    return [each for each in window.services if each.went_down and each.behind not in down]


def unagreed_gaps(window: Window) -> list[Availability]:
    """Returns the lost majorities and the emptied Services that nobody had agreed to."""
    found = [*lost_majority(window), *emptied_services(window)]
    return [each for each in found if not is_agreed(window, each)]


def is_agreed(window: Window, seen: Availability) -> bool:
    return may_go_down(window, seen.behind or seen.workload) or had_only_announced_gaps(window, seen)


def had_only_announced_gaps(window: Window, seen: Availability) -> bool:
    return seen.workload not in window.unannounced_gaps and is_announced_gap(window.steps, seen)


def new_unannounced_gaps(window: Window, news: Sequence[Availability]) -> list[Ref]:
    """Returns the Services whose gap has grown by this news, while no step under way moves their primary.

    A step ends only once there is a primary again, so a later gap is not that step's.
    """
    before = {each.workload: each.down_seconds for each in window.services}
    grown = (
        each for each in news if each.selects_primary and each.down_seconds > before.get(each.workload, 0)
    )
    found = (each.workload for each in grown if not is_announced_gap(window.under_way, each))
    return [ref for ref in dict.fromkeys(found) if ref not in window.unannounced_gaps]


def is_announced_gap(steps: Sequence[NodeStep], seen: Availability) -> bool:
    """True if one of the steps moves the role that the Service selects. The plan announces such a gap."""
    workloads = (seen.behind or seen.workload, *seen.parts)
    moved = [each for step in steps for each in step.touched if each.workload in workloads]
    if seen.selects_primary:
        return any(seen.workload.name in each.primary_services for each in moved)
    return seen.selects_role and bool(moved)


def unagreed_losses(window: Window) -> list[ServiceLoss]:
    """Returns the Services that lost too many requests, unless their workload was allowed to go down."""
    return [
        loss
        for loss in window.losses
        if _is_too_high(loss, window.max_loss) and not (loss.workload and may_go_down(window, loss.workload))
    ]


def did_harm(window: Window) -> bool:
    return bool(unagreed_outages(window) or unagreed_gaps(window) or unagreed_losses(window))


def is_ok(window: Window) -> bool:
    """True if the window has ended as it was asked to, and did no harm that was not agreed to."""
    return window.ending in (Ending.DONE, Ending.ABORTED) and not did_harm(window)


def may_go_down(window: Window, workload: Ref) -> bool:
    if window.rules is None:  # Such a window started only if each outage in its plan was allowed.
        return any(workload in step.planned_down for step in window.steps)
    parts = (part for each in window.workloads if each.workload == workload for part in each.parts)
    return any(map(window.rules.allows_outage, (workload, *parts)))


def _is_too_high(loss: ServiceLoss, limit: float) -> bool:
    """Each node's turn is also judged alone, so that a long quiet night cannot hide one bad minute."""
    turns = [(loss.lost_by_group.get(out, 0), sent) for out, sent in loss.requests_by_group.items()]
    whole = (loss.counts.lost - loss.lost_in_failover, loss.counts.requests - loss.lost_in_failover)
    if sum(loss.requests_by_group.values()) != whole[1]:
        turns = []  # The window was begun in format 1, which did not count the requests of each turn.
    return any(is_above(lost, sent, limit) for lost, sent in [whole, *turns])
