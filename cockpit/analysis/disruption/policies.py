"""How Pods leave nodes in a plain drain and in an outage. `careful_drain.py` has a window's way."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from cockpit.analysis.disruption.operators import Opens
from cockpit.analysis.disruption.play import Play, Policy
from cockpit.analysis.disruption.pod_plan import (
    DrainOptions,
    EvictionRefusal,
    PodPlan,
    Verdict,
    first_answer,
    in_eviction_order,
)
from cockpit.analysis.disruption.serving import serving_siblings
from cockpit.analysis.eviction import HELD_BY_WINDOW, Basis, Budgets, Outlook
from cockpit.analysis.owners import Landing, NewPod, is_of_job, on_node_that_is_down, replaced_only_once_gone
from cockpit.analysis.scheduling import as_it_stands, kin
from cockpit.kinds import workload_ref
from cockpit.model.objects import Budget
from cockpit.model.pod import NEW_POD_SUFFIX, Pod

JOB_MUST_END = Outlook(True, job_must_end=True)


class PlainDrain(Policy):
    """As kubectl drain: every Pod that the Eviction API admits goes at once, and the others keep asking."""

    def __init__(
        self, budgets: Budgets, options: DrainOptions, refusals: Mapping[str, EvictionRefusal]
    ) -> None:
        """`refusals` are the API server's answers to dry runs, by the Pod's uid."""
        self._budgets, self._options, self._refusals = budgets, options, refusals
        self._admitted: set[str] = set()

    def begin(self, play: Play) -> list[Pod]:
        here = in_eviction_order(play.cluster, play.nodes)
        if any(pod.stands_for for pod in here):  # their names, and so their order, are not known yet
            here = play.chance.order(here, kin)
        left = []
        for pod in here:
            planned = play.plans[pod.uid] = self._first_answer(play, pod)
            if planned.verdict in (Verdict.EVICT, Verdict.WAIT):
                left.append(pod)
            elif planned.basis is Basis.BUDGET_FAILED:
                self._hold(play, pod, None)
        return left

    def next_to_go(self, play: Play, left: list[Pod]) -> list[Pod]:
        """Each budget lets one waiting Pod go in a turn, once the Pods before it have left."""
        going = {pod.uid: pod for pod in left if pod.uid in self._admitted}
        busy = {_name(budget) for uid in going for budget in play.plans[uid].budgets}
        for pod in left:
            budgets = [_name(budget) for budget in play.plans[pod.uid].budgets]
            if pod.uid in going or busy.intersection(budgets):
                continue
            outlook = self._outlook(play, pod)
            if not outlook.opens:
                self._hold(play, pod, outlook)
                continue
            play.plans[pod.uid] = replace(play.plans[pod.uid], verdict=Verdict.WAIT, outlook=outlook)
            if not self._keeps_back(play, pod, going):
                self._admitted.add(pod.uid)
                going[pod.uid] = pod
                busy.update(budgets)
        return list(going.values())

    def lets_go_first(self, play: Play, pod: Pod) -> bool:
        return pod.uid in self._admitted

    def keeps_workload_up(self, play: Play, pod: Pod) -> bool:
        """A Pod that waits for its budget is safe if that budget cannot be met without its own workload."""
        planned = play.plans[pod.uid]
        outlook = planned.outlook
        if planned.moves_live or self._goes_in_operators_turn(play, planned):
            return True
        if not (outlook and outlook.settled and (ref := workload_ref(pod))):
            return False
        covered = play.start.pods.matching(outlook.settled.selector, pod.namespace)
        others = [p for p in covered if workload_ref(p) != ref or on_node_that_is_down(play.start, p)]
        return sum(other.active for other in others) < outlook.settled.needed

    def _goes_in_operators_turn(self, play: Play, planned: PodPlan) -> bool:
        """An operator lets its Pods go one after another, which cannot help a Pod that has no sibling."""
        is_held = planned.mover or (planned.outlook and planned.outlook.keeper)
        return bool(is_held) and any(serving_siblings(play.start, planned.pod))

    def _keeps_back(self, play: Play, pod: Pod, leaving: Collection[str]) -> Basis | None:
        """Returns our own reason, if any, not to ask for an eviction that Kubernetes would allow."""
        return None

    def _first_answer(self, play: Play, pod: Pod) -> PodPlan:
        planned = first_answer(self._budgets, pod, self._options)
        is_free = planned.verdict is Verdict.EVICT
        # A webhook that has answered for a Pod answers alike for its replacement.
        refusal = self._refusals.get(pod.uid.rstrip(NEW_POD_SUFFIX))
        if refusal and planned.verdict in (Verdict.EVICT, Verdict.WAIT):
            verdict = Verdict.WAIT if refusal.passing else Verdict.BLOCKED
            planned = replace(
                planned,
                verdict=verdict,
                server_refusal=refusal.message,
                webhook_unasked=not refusal.was_asked,
            )
        if not is_free or planned.verdict is Verdict.BLOCKED:
            return planned
        play.plans[pod.uid] = planned
        if basis := self._keeps_back(play, pod, self._admitted):
            return replace(planned, verdict=Verdict.WAIT, basis=basis)
        self._admitted.add(pod.uid)
        return planned

    def _outlook(self, play: Play, pod: Pod) -> Outlook:
        planned = play.plans[pod.uid]
        if len(planned.budgets) != 1:
            return Outlook(True, keeper=planned.keeper)
        (budget,) = planned.budgets
        left_it = [uid for uid in play.created if _name(budget) in map(_name, play.plans[uid].budgets)]
        gone = [play.standing(uid) for uid in left_it]
        replacements = {new.made.name for new in gone if new.made}
        for victim in play.victims:
            is_covered = _name(budget) in map(_name, play.start.budgets_of(victim))
            if is_covered and victim.name not in replacements:
                gone.append(as_it_stands(play.cluster, NewPod(victim, Landing.PENDING, made=victim)))
        outlook = self._budgets.outlook(pod, gone)
        if outlook.opens or (keeper := planned.keeper) is None:
            return outlook
        # No switchover can help a database that has only one instance.
        is_alone = pod.owner is None or len(play.start.pods.owned_by(pod.owner.uid)) == 1
        return Outlook(not (is_alone and keeper.opens is Opens.AFTER_SWITCHOVER), keeper=keeper)

    def _hold(self, play: Play, pod: Pod, outlook: Outlook | None) -> None:
        """Notes that the Pod's budget does not open. A Job's Pod still leaves, once its work is done."""
        planned = play.plans[pod.uid]
        if planned.basis in HELD_BY_WINDOW:
            planned = replace(planned, basis=Basis.BUDGET_SPENT)
        if is_of_job(play.cluster, pod) and planned.basis is not Basis.BUDGET_STALE:
            play.plans[pod.uid] = replace(planned, verdict=Verdict.WAIT, outlook=JOB_MUST_END)
        else:
            play.plans[pod.uid] = replace(planned, verdict=Verdict.BLOCKED, outlook=outlook)


class SuddenLoss(Policy):
    """Nobody asks the Eviction API. A StatefulSet's Pods go last, as if then deleted by force."""

    def __init__(self, pods: Iterable[Pod]) -> None:
        self._pods = list(pods)

    def begin(self, play: Play) -> list[Pod]:
        return self._pods

    def next_to_go(self, play: Play, left: list[Pod]) -> list[Pod]:
        by_themselves = [pod for pod in left if not replaced_only_once_gone(pod)]
        return by_themselves or [replace(pod, node="") for pod in left]


def _name(budget: Budget) -> tuple[str, str]:
    return budget.namespace, budget.name
