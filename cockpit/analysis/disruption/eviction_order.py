"""Where replacements compete for room, which Pods to evict first so that all of them get a node.

The search tries only a few orders, so it can miss one that exists. It uses no order in which a Pod is
preempted, or which starts with a Pod that its budget holds back. A plan with an order holds only for a drain
that keeps to it, and not for `kubectl drain` or a cloud's node upgrade.
"""

from collections.abc import Callable, Iterable, Sequence

from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.disruption.sampling import Order, sample
from cockpit.analysis.eviction import Basis
from cockpit.analysis.strategy import Chance

_MOST_ORDERS_TRIED = 8
_MORE_RUNS = 4  # times as many as for a plan: of several orders that are tried, one could pass by luck


def safe_order(runs: Sequence[Play], play_with: Callable[[Chance, Order], Play], placements: int) -> Order:
    """Returns no order if the runs agree already, or if none is found.

    A Pod that loses its place in some run moves to the front, until no run has a loser.
    """
    placed = [_placed(run) for run in runs]
    wanted = set[str]().union(*placed)
    if wanted not in placed:  # some are left out in every run, so an order would only choose which
        return ()
    plans = runs[placed.index(wanted)].plans
    first: Order = ()
    failed, tried = _first_failure(runs, wanted), set[tuple[str, ...]]()
    while failed and len(tried) < _MOST_ORDERS_TRIED:
        left_out = wanted - _placed(failed)
        losers = [p.pod for uid, p in plans.items() if uid in left_out and _may_go_first(p)]
        orders = ((loser, *(pod for pod in first if pod is not loser)) for loser in losers)
        first = next((order for order in orders if _uids(order) not in tried), ())
        if not first:
            return ()
        tried.add(_uids(first))
        failed = _first_failure(sample(play_with, placements, first, _MORE_RUNS), wanted)
    return () if failed else first


def _uids(pods: Order) -> tuple[str, ...]:
    return tuple(pod.uid for pod in pods)


def _placed(run: Play) -> set[str]:
    return {uid for uid, planned in run.plans.items() if planned.replacement and planned.replacement.node}


def _may_go_first(planned: PodPlan) -> bool:
    is_free = planned.verdict is Verdict.EVICT or (planned.basis is Basis.PACE and not planned.budgets)
    return is_free and not planned.stays_terminating and bool(planned.fits) and not planned.may_return


def _first_failure(runs: Iterable[Play], wanted: set[str]) -> Play | None:
    return next((run for run in runs if run.order_fails or not wanted <= _placed(run)), None)
