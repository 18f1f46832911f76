"""A window's way of emptying nodes: it paces each workload, and waits wherever waiting prevents harm."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from cockpit.analysis.disruption.harm import Fall, fall_of_work, harm_of_stopping, is_allowed_to_stop, loss_of
from cockpit.analysis.disruption.pace import pace_limit
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.pod_plan import DrainOptions, EvictionRefusal, PodPlan, Verdict
from cockpit.analysis.disruption.policies import JOB_MUST_END, PlainDrain
from cockpit.analysis.disruption.roles import replicas_go_first
from cockpit.analysis.disruption.serving import is_serving, members, peer_group, runs_once, serving_siblings
from cockpit.analysis.eviction import Basis, Budgets, Outlook
from cockpit.analysis.owners import is_of_job, replacement, with_failures_counted
from cockpit.model.pod import Pod
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref

_BASES_OF_FALLS = {
    Fall.LAST_READY_POD: Basis.LAST_READY_POD,
    Fall.MAJORITY: Basis.NEEDED_FOR_MAJORITY,
    Fall.LAST_ENDPOINT: Basis.LAST_ENDPOINT,
}


class CarefulDrain(PlainDrain):
    """A Pod that its workload cannot spare waits until a sibling is Ready, if one ever can be."""

    waits_for_replacements = True

    def __init__(self, budgets: Budgets, rules: WindowRules, refusals: Mapping[str, EvictionRefusal]) -> None:
        super().__init__(budgets, DrainOptions(rules.force, rules.delete_emptydir_data), refusals)
        self._rules = rules
        self._peers_here: dict[Ref | None, list[Pod]] = defaultdict(list)
        self._groups: dict[str, Ref | None] = {}  # This is the peer group of each Pod here, by its UID.
        self._at_their_limit: set[Ref] = set()  # These groups lose no more Pods in this turn.
        self._job_pods_evicted: list[Pod] = []
        self.turns: Counter[Ref] = Counter()  # By peer group, this counts the turns in which it loses a Pod.

    def begin(self, play: Play) -> list[Pod]:
        for pod in (pod for node in play.nodes for pod in play.cluster.pods.on_node(node) if pod.active):
            group = self._groups[pod.uid] = peer_group(pod)
            self._peers_here[group].append(pod)
        return [pod for pod in super().begin(play) if play.plans[pod.uid].basis is not Basis.RUNS_ONCE]

    def next_to_go(self, play: Play, left: list[Pod]) -> list[Pod]:
        self._at_their_limit.clear()
        going = super().next_to_go(play, left) or self._one_that_cannot_wait(play, left)
        self._count_turn(going)
        return going

    def lets_go_first(self, play: Play, pod: Pod) -> bool:
        """A workload's only Pod goes down in any order, so it may as well have the first pick of the room."""
        self._at_their_limit.clear()
        planned = play.plans.get(pod.uid)
        if planned is None or planned.verdict is Verdict.BLOCKED:
            return False
        if planned.basis is Basis.LAST_READY_POD and not any(serving_siblings(play.cluster, pod)):
            self._give_up_waiting(play, pod)
        elif planned.basis is Basis.PACE and not (planned.budgets or self._keeps_back(play, pod, ())):
            play.plans[pod.uid] = replace(planned, outlook=Outlook(True))
            self._admitted.add(pod.uid)
        if goes := super().lets_go_first(play, pod):
            self._count_turn([pod])
        return goes

    def keeps_workload_up(self, play: Play, pod: Pod) -> bool:
        planned = play.plans[pod.uid]
        outlook = planned.outlook
        return planned.moves_live or (
            outlook is not None and bool(outlook.awaits_start or outlook.depends_on)
        )

    def _count_turn(self, going: Sequence[Pod]) -> None:
        self.turns.update({group for pod in going if pod.healthy and (group := self._groups.get(pod.uid))})

    def _first_answer(self, play: Play, pod: Pod) -> PodPlan:
        if self._must_finish(play, pod):
            name = loss_of(play.cluster, pod).name_to_allow
            return PodPlan(pod, Verdict.WAIT, Basis.RUNS_ONCE, outlook=JOB_MUST_END, allowed_as=name)
        return super()._first_answer(play, pod)

    def _must_finish(self, play: Play, pod: Pod) -> bool:
        """True if the Pod runs once, and its work is not known to survive an eviction."""
        cluster = play.cluster
        if not (pod.active and runs_once(pod)) or is_allowed_to_stop(self._rules, cluster, pod):
            return False
        counted = with_failures_counted(cluster, [*self._job_pods_evicted, pod])
        if not is_of_job(cluster, pod) or fall_of_work(replacement(counted, pod)):
            return True
        self._job_pods_evicted.append(pod)
        return False

    def _keeps_back(self, play: Play, pod: Pod, leaving: Collection[str]) -> Basis | None:
        cluster, group = play.cluster, self._groups.get(pod.uid)
        if group is None or not is_serving(cluster, pod):
            return None
        if group in self._at_their_limit and play.plans[pod.uid].verdict is Verdict.WAIT:
            return Basis.PACE  # Its plan has its first reason already, so the search for one is spared.
        if not play.plans[pod.uid].moves_live and (down := harm_of_stopping(cluster, pod, leaving)):
            return _BASES_OF_FALLS[down.fall]
        here = [peer for peer in self._peers_here[group] if peer.uid not in play.created and peer is not pod]
        if here and replicas_go_first(cluster, pod, here):
            return Basis.PRIMARY_GOES_LAST
        going = sum(peer.uid in leaving and peer.healthy for peer in here)
        if going and (limit := pace_limit(cluster, pod)):
            unavailable = sum(peer.active and not peer.ready for peer in members(cluster, group))
            if unavailable + going >= limit.at_once:
                self._at_their_limit.add(group)
                return Basis.PACE
        return None

    def _one_that_cannot_wait(self, play: Play, left: list[Pod]) -> list[Pod]:
        """Nothing else can leave, so one of the Pods that are held back has to."""
        waiting = (play.plans[pod.uid] for pod in left)
        held = [each for each in waiting if each.verdict is Verdict.WAIT and each.outlook is not JOB_MUST_END]
        if not held:
            return []
        pod = min(held, key=lambda planned: planned.basis is Basis.PRIMARY_GOES_LAST).pod
        self._give_up_waiting(play, pod)
        return [pod]

    def _give_up_waiting(self, play: Play, pod: Pod) -> None:
        planned, hope = play.plans[pod.uid], self._hope_for_a_sibling(play, pod)
        if hope is None and planned.basis in _BASES_OF_FALLS.values() and not planned.server_refusal:
            basis = Basis.BUDGET_ALLOWS if planned.budgets else self._budgets.ask(pod)
            play.plans[pod.uid] = replace(planned, verdict=Verdict.EVICT, basis=basis, outlook=None)
        else:
            play.plans[pod.uid] = replace(planned, outlook=hope or planned.outlook or Outlook(True))
        self._admitted.add(pod.uid)

    def _hope_for_a_sibling(self, play: Play, pod: Pod) -> Outlook | None:
        group = peer_group(pod)
        assert group
        of_siblings = (uid for uid, new in play.created.items() if peer_group(new.like) == group)
        replacements = (new for new in map(play.standing, of_siblings) if new.like.healthy)
        if doubtful := tuple(new for new in replacements if new.doubt and not new.node):
            return Outlook(True, depends_on=doubtful)
        others = (other for other in members(play.cluster, group) if other.node not in play.nodes)
        starting = (other for other in others if not (other.ready or other.imagined))
        if any(map(self._budgets.will_be_ready, starting)):
            return Outlook(True, awaits_start=True)
        return None
