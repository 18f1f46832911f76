"""Where replacements compete for room, which Pods to evict first so that all of them get a node."""

from collections.abc import Callable, Iterable, Sequence

from cockpit.analysis.disruption.pod_plan import DrainRun, PodPlan, Verdict
from cockpit.model.pod import Pod

_MOST_ORDERS_TRIED = 8

Replay = Callable[[tuple[Pod, ...]], Iterable[DrainRun]]  # the runs in which these Pods go first


def safe_order(runs: Sequence[DrainRun], replay: Replay) -> tuple[Pod, ...]:
    """Nothing if the runs agree already, or if no order is found. The Pod that loses moves to the front."""
    placed = [_placed(run) for run in runs]
    wanted = set[str]().union(*placed)
    if wanted not in placed:  # some are left out in every run, so an order would only choose which
        return ()
    plans = runs[placed.index(wanted)].plans
    first: tuple[Pod, ...] = ()
    failed, tried = _first_failure(runs, wanted), set[tuple[str, ...]]()
    while failed and len(tried) < _MOST_ORDERS_TRIED:
        left_out = wanted - _placed(failed)
        losers = [p.pod for uid, p in plans.items() if uid in left_out and _may_go_first(p)]
        orders = ((loser, *(pod for pod in first if pod is not loser)) for loser in losers)
        first = next((order for order in orders if _uids(order) not in tried), ())
        if not first:
            return ()
        tried.add(_uids(first))
        failed = _first_failure(replay(first), wanted)
    return () if failed else first


def _uids(pods: tuple[Pod, ...]) -> tuple[str, ...]:
    return tuple(pod.uid for pod in pods)


def _placed(run: DrainRun) -> set[str]:
    return {uid for uid, planned in run.plans.items() if planned.replacement and planned.replacement.node}


def _may_go_first(planned: PodPlan) -> bool:
    leaves_at_once = planned.verdict is Verdict.EVICT and not planned.stays_terminating
    return leaves_at_once and bool(planned.fits) and not planned.may_return


def _first_failure(runs: Iterable[DrainRun], wanted: set[str]) -> DrainRun | None:
    return next((run for run in runs if run.order_fails or not wanted <= _placed(run)), None)
