"""A drain as it runs, and its end."""

from collections.abc import Sequence

from cockpit.analysis.hold import Hold, Lacks
from cockpit.model.errors import ApiError
from cockpit.model.history import Eviction, EvictionState, StuckCause
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.text import agreeing, count, listing
from cockpit.present.words.operators import keeper_text
from cockpit.present.words.sentences import sentence

NODE_IS_DOWN = "The node is down, so nobody confirms that the containers have stopped."


def is_stuck(eviction: Eviction) -> bool:
    return eviction.blocked or eviction.state is EvictionState.FAILED


def progress_text(evictions: Sequence[Eviction]) -> str:
    gone = sum(eviction.state is EvictionState.GONE for eviction in evictions)
    text = f"{gone:,} of {count(len(evictions), 'Pod')} {agreeing(gone, len(evictions), 'has', 'have')} left"
    if stuck := sum(map(is_stuck, evictions)):
        return f"{text}, and {count(stuck, 'is', 'are')} blocked"
    return text


def behind_text(first: Pod) -> str:
    return f"The evictions go on once {first.namespace}/{first.name} has left and its replacement has a node."


def budget_refusal_text(name: str, needed: int, healthy: int) -> str:
    """Explains a refusal from its numbers alone, for a budget whose Pods are not known."""
    if healthy > needed:
        return f"budget {name} has just let another Pod go, or is still counting its healthy Pods"
    return f"budget {name} needs {count(needed, 'healthy Pod')} and has {healthy:,}, so it can spare none"


def hold_text(hold: Hold) -> str:
    budget = hold.budget
    name = f"Budget {budget.name}"
    none_to_spare = f"{name} can spare no Pod: it needs {budget.needed:,} healthy and has {budget.healthy:,}."
    if budget.stale or budget.healthy > budget.needed:  # those numbers are about to change
        none_to_spare = f"{name} can spare no Pod."
    match hold.lacks:
        case Lacks.COUNT if budget.stale:
            return f"{name} has just changed, and allows no eviction until its Pods are counted again."
        case Lacks.COUNT if budget.allowed:
            return f"{name} has room again, so the next try should succeed."
        case Lacks.COUNT:
            return f"{name} lets only so many Pods go at a time, and other Pods went first."
        case Lacks.READY_POD:
            return f"{none_to_spare} It opens when another Pod becomes Ready."
        case Lacks.END_OF_JOB:
            return f"{name} allows no eviction. A Pod can leave once its Job has finished with it."
        case Lacks.OPERATOR:
            assert hold.keeper
            return f"{name} allows no eviction now. {sentence(keeper_text(hold.keeper))}"
        case Lacks.SYNC:
            return f"{name} failed to sync, so it allows no eviction ({budget.failure})."
        case Lacks.WORKING_POD:
            assert hold.troubled and hold.troubled.pod
            pod = hold.troubled.pod
            states = {StuckCause.UNSCHEDULABLE: "fits on no node", StuckCause.READINESS: "is not Ready"}
            return (
                f"{none_to_spare} Its Pod {pod.name} {states.get(hold.troubled.cause, f'is {pod.status}')}."
            )
        case Lacks.MORE_PODS:
            return f"{none_to_spare} No further Pod is on its way."


def failure_text(error: ApiError, budgets: Sequence[Budget]) -> str:
    if error.code == 500 and len(budgets) > 1:  # the server's answer does not name them
        names = listing((budget.name for budget in budgets), None)
        return f"The budgets {names} overlap, and the API server evicts no Pod that has more than one."
    return f"The API server refuses the eviction: {error}"


def drained_text(node: str, evictions: Sequence[Eviction]) -> str:
    if not evictions:
        return f"{node} had no Pod to evict. It stays cordoned."
    text = f"{node} is drained of {count(len(evictions), 'Pod')}. It stays cordoned."
    if held := [eviction for eviction in evictions if eviction.detail]:
        return f"{text} Still listed: {listing(eviction.pod for eviction in held)}. {held[0].detail}"
    return text


def came_back_text(node: str, pods: Sequence[Pod]) -> str:
    names = listing(f"{pod.namespace}/{pod.name}" for pod in pods)
    return f"{node} is not empty: {names} landed on it in spite of the cordon. It stays cordoned."


def not_drained_text(node: str, left: Sequence[Eviction]) -> str:
    worst = min(left, key=lambda e: (e.state is not EvictionState.FAILED, not e.blocked, not e.detail))
    state = {
        EvictionState.FAILED: "could not be evicted",
        EvictionState.WAITING: "was still waiting for its turn",
        EvictionState.EVICTING: "was not evicted yet",
    }.get(worst.state, "was still Terminating")
    return (
        f"{count(len(left), 'Pod')} did not leave, and {node} stays cordoned. "
        f"{worst.pod} {'is blocked' if worst.blocked else state}. {worst.detail}"
    ).strip()
