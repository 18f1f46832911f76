"""One way in which a group of nodes can be emptied, worked on and brought back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cockpit.analysis.disruption.changes import Cordon, Evict, Uncordon, step
from cockpit.analysis.disruption.harm import (
    harmed_by_work_on,
    is_last_ready,
    is_serving,
    members,
    ready_count,
    serving_siblings,
    serving_workload,
    stays_on_node,
)
from cockpit.analysis.disruption.pod_plan import (
    DrainOptions,
    EvictionRefusal,
    PodPlan,
    Verdict,
    at_the_end,
    first_answer,
)
from cockpit.analysis.doubts import Cause
from cockpit.analysis.eviction import Basis, Outlook, RecountedBudgets
from cockpit.analysis.owners import Landing, NewPod, is_of_job, on_node_that_is_down, replacement
from cockpit.analysis.scheduling import Chance, Preemption, as_it_stands, kin
from cockpit.analysis.window.step_plan import MOVED, Down, Fall, StepPlan
from cockpit.analysis.window.surge import NoSurge, Surge, surge_for
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import IMAGINED, Pod
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref

_JOB_DOUBTS = (Cause.EXIT_CODE, Cause.FAILURES_OF_INDEX)


@dataclass(frozen=True)
class Setting:
    """What all the runs of a plan share. `now` is on the cluster's clock."""

    rules: WindowRules
    now: float
    refusals: Mapping[str, EvictionRefusal] = field(default_factory=dict)  # of dry runs, by the Pod's uid


@dataclass(frozen=True)
class PlayedStep:
    plan: StepPlan
    emptied: Cluster  # while the nodes are out
    end: Cluster


def play_step(cluster: Cluster, nodes: Sequence[str], setting: Setting, chance: Chance) -> PlayedStep:
    played = _Play(cluster, nodes, setting, chance).run(())
    if not (troubled := _held_workloads(played.plan)):
        return played
    offers = {ref: surge_for(cluster, ref, pod) for ref, pod in troubled.items()}
    unfixed = {ref: offer for ref, offer in offers.items() if isinstance(offer, NoSurge)}
    surges = [offer for offer in offers.values() if isinstance(offer, Surge)]
    while surges:  # one that is of no use may have taken the room of another
        attempt = _Play(cluster, nodes, setting, chance)
        fixed = attempt.run(surges)
        still_held = _held_workloads(fixed.plan).keys() & {surge.workload.ref for surge in surges}
        if not (useless := dict.fromkeys(still_held, NoSurge.DOES_NOT_HELP) | attempt.homeless_surges):
            played = fixed if setting.rules.fix else played
            break
        unfixed |= useless
        surges = [surge for surge in surges if surge.workload.ref not in useless]
    fixable = () if setting.rules.fix else tuple(surge.workload.ref for surge in surges)
    return replace(played, plan=replace(played.plan, unfixed=unfixed, fixable=fixable))


def _held_workloads(plan: StepPlan) -> dict[Ref, Pod]:
    """Those that one more replica might help, each with one of its Pods."""
    falling = {down.workload for down in plan.down if down.fall is Fall.LAST_READY_POD}
    held = {}
    for planned in plan.pods:
        ref = serving_workload(planned.pod)
        by_budget = planned.verdict is Verdict.BLOCKED and planned.outlook is not None
        if ref and planned.pod.healthy and (by_budget or ref in falling):
            held[ref] = planned.pod
    return held


class _Play:
    def __init__(self, cluster: Cluster, nodes: Sequence[str], setting: Setting, chance: Chance) -> None:
        self._before = self._state = cluster
        self._nodes, self._setting, self._chance = tuple(nodes), setting, chance
        self._options = DrainOptions(setting.rules.force, setting.rules.delete_emptydir_data)
        self._plans: dict[str, PodPlan] = {}  # these two by the old Pod's uid
        self._created: dict[str, NewPod] = {}
        self._starting: dict[tuple[str, str], bool] = {}  # new Pods with no node, and whether they get Ready
        self._preemptions: list[Preemption] = []
        self._down: dict[Ref, Fall] = {}
        self._extra: list[NewPod] = []
        self.homeless_surges: dict[Ref, NoSurge] = {}

    def run(self, surges: Sequence[Surge]) -> PlayedStep:
        ours = [name for name in self._nodes if (node := self._state.node(name)) and not node.cordoned]
        for name in ours:
            self._state = step(self._state, Cordon(name)).cluster
        for surge in surges:
            self._add_replica(surge)
        self._empty()
        for extra in self._extra:
            self._take_replica_away(extra)
        emptied = self._state
        self._note_those_left_on_the_nodes()
        for name in ours:
            self._state = step(self._state, Uncordon(name)).cluster
        self._evict([])
        self._start_stand_ins()
        return PlayedStep(self._plan(surges, len(ours) == len(self._nodes)), emptied, self._state)

    def _add_replica(self, surge: Surge) -> None:
        new = replacement(self._state, surge.like)  # beside the old Pod, so a quota counts both
        if new.made:
            made = replace(new.made, name=f"{new.made.name}extra", uid=f"{new.made.uid}extra")
            self._state = self._state.with_pods(added=[made])
            self._starting[made.namespace, made.name] = True
            self._extra.append(new := replace(new, made=made))
            self._evict([])
        if as_it_stands(self._state, new).node in ("", *self._nodes):
            self.homeless_surges[surge.workload.ref] = NoSurge.NO_ROOM

    def _take_replica_away(self, extra: NewPod) -> None:
        """Its ReplicaSet drops a Pod that has no node, or else the youngest, so the extra one stays."""
        ours = [uid for uid, new in self._created.items() if new.like.owner == extra.like.owner]
        if not ours:
            return
        uid = min(reversed(ours), key=lambda uid: bool(self._standing(uid).node))
        stand_in = as_it_stands(self._state, replace(extra, like=self._plans[uid].pod))
        self._plans[uid] = replace(self._plans[uid], replacement=stand_in)
        if dropped := self._created.pop(uid).made:
            self._starting.pop((dropped.namespace, dropped.name), None)
            self._state = self._state.with_pods(removed=[dropped])

    def _standing(self, uid: str) -> NewPod:
        return as_it_stands(self._state, self._created[uid])

    def _budgets(self) -> RecountedBudgets:
        return RecountedBudgets(self._state, self._setting.now, [new.like for new in self._extra])

    def _empty(self) -> None:
        here = (pod for name in self._nodes for pod in self._state.pods.on_node(name))
        left = sorted(here, key=lambda pod: (pod.namespace, not pod.ready, pod.name))
        turn, late = 0, self._chance.hold_back(self._state, [p for p in left if not stays_on_node(p)])
        while left:
            left = self._chance.order(left, kin)
            going = self._free_to_go(left) or self._forced_out(left)
            if not going:
                break
            if turn <= self._chance.turns_missed:
                going = [pod for pod in going if pod.uid not in late] or going
            turn += 1
            self._evict(going)
            gone = {pod.uid for pod in going}
            left = [pod for pod in left if pod.uid not in gone and not stays_on_node(pod)]
        for uid, new in self._created.items():
            self._plans[uid] = at_the_end(self._state, self._plans[uid], new, self._preemptions)

    def _free_to_go(self, left: list[Pod]) -> list[Pod]:
        budgets, going = self._budgets(), dict[str, Pod]()
        for pod in left:
            if not stays_on_node(pod) and is_last_ready(self._state, pod, going):
                answer = first_answer(self._budgets(), pod, self._options)
                if answer.verdict is Verdict.EVICT:
                    answer = replace(answer, verdict=Verdict.WAIT, basis=Basis.LAST_READY_POD)
            else:
                answer = first_answer(budgets, pod, self._options)
            if (refusal := self._setting.refusals.get(pod.uid)) and answer.verdict is Verdict.EVICT:
                verdict = Verdict.WAIT if refusal.passing else Verdict.BLOCKED
                answer = replace(answer, verdict=verdict, server_refusal=refusal.message)
            first = self._plans.setdefault(pod.uid, answer)
            if answer.verdict is Verdict.EVICT or (answer.verdict is Verdict.WAIT and answer.server_refusal):
                going[pod.uid] = pod
                waited = first.verdict is Verdict.WAIT and not answer.server_refusal
                stays = not pod.finished and on_node_that_is_down(self._state, pod)
                self._plans[pod.uid] = replace(
                    first if waited else answer,
                    outlook=Outlook(True) if waited else None,
                    stays_terminating=stays,
                )
        return list(going.values())

    def _forced_out(self, left: list[Pod]) -> list[Pod]:
        """Nothing can leave as things are. These may all the same, or must take their workload down."""
        budgets = self._budgets()
        for pod in left:
            answer = first_answer(self._budgets(), pod, self._options)
            if answer.verdict is Verdict.SKIP or self._plans[pod.uid].server_refusal:
                continue
            if answer.verdict is Verdict.EVICT:
                outlook = self._hope_for_a_sibling(budgets, pod)
                answer = (
                    replace(answer, verdict=Verdict.WAIT, basis=Basis.LAST_READY_POD) if outlook else answer
                )
                if outlook is None and (ref := workload_ref(pod)):
                    self._down.setdefault(ref, Fall.LAST_READY_POD)
            elif answer.basis in (Basis.BUDGET_SPENT, Basis.BUDGET_FAILED) and is_of_job(self._state, pod):
                answer, outlook = replace(answer, verdict=Verdict.WAIT), Outlook(True, job_must_end=True)
            elif answer.basis is Basis.BUDGET_SPENT:
                outlook = self._hope_for_the_budget(budgets, pod)
                answer = replace(answer, verdict=Verdict.WAIT if outlook.opens else Verdict.BLOCKED)
            else:
                outlook = None
            self._plans[pod.uid] = replace(answer, outlook=outlook)
            if answer.verdict is not Verdict.BLOCKED:
                return [pod]
        return []

    def _unstarted(self) -> list[NewPod]:
        standing = (self._standing(uid) for uid, new in self._created.items() if new.like.healthy)
        return [new for new in standing if not new.node]

    def _hope_for_a_sibling(self, budgets: RecountedBudgets, pod: Pod) -> Outlook | None:
        ref = workload_ref(pod)
        assert ref
        if doubtful := [n for n in self._unstarted() if n.doubt and workload_ref(n.like) == ref]:
            return Outlook(True, depends_on=tuple(doubtful))
        others = (other for other in members(self._state, ref) if other.node not in self._nodes)
        if any(budgets.will_be_ready(other) and not other.ready for other in others):
            return Outlook(True, awaits_start=True)
        return None

    def _hope_for_the_budget(self, budgets: RecountedBudgets, pod: Pod) -> Outlook:
        outlook, own = budgets.outlook(pod, []), self._state.budgets_of(pod)
        if outlook.opens:
            return replace(outlook, awaits_start=True)
        missing = [new for new in self._unstarted() if self._state.budgets_of(new.like) == own]
        if doubtful := tuple(new for new in missing if new.doubt):
            return Outlook(True, depends_on=doubtful)
        return replace(outlook, unreplaced=tuple(missing))

    def _evict(self, pods: list[Pod]) -> None:
        before = self._state
        taken = step(before, Evict(tuple(pods), tuple(self._created.values())), self._chance)
        self._state = taken.cluster
        self._preemptions += taken.preemptions
        for new in taken.created:
            self._created[new.like.uid] = new
            if new.made:
                self._starting[new.made.namespace, new.made.name] = new.like.healthy
        for victim in (each.victim for each in taken.preemptions if not each.victim.imagined):
            self._starting[victim.namespace, victim.name] = victim.healthy
            ref = serving_workload(victim)
            if ref and is_serving(before, victim) and not any(serving_siblings(self._state, victim)):
                self._down[ref] = Fall.PREEMPTED
            elif (owner := workload_ref(victim)) and owner.kind == "Job":
                self._down.setdefault(owner, Fall.JOB_MAY_FAIL)
        self._start_those_placed()

    def _start_those_placed(self) -> None:
        started = []
        for key, ready in list(self._starting.items()):
            if (pod := self._state.pods.named(*key)) and pod.node and pod.imagined:
                started.append(_started(pod, ready))
                del self._starting[key]
        names = {(pod.namespace, pod.name) for pod in started}
        for uid, new in self._created.items():  # judged now, as a Pod that has started has no doubts
            if new.made and not new.node and (new.made.namespace, new.made.name) in names:
                self._created[uid] = self._standing(uid)
        if started:
            self._state = self._state.with_pods(added=started)

    def _start_stand_ins(self) -> None:
        """A Pod that was Pending all along can take the place that its evicted sibling has left."""
        owners = {planned.pod.owner for planned in self._plans.values() if planned.pod.healthy}
        landed = (pod for name in self._nodes for pod in self._state.pods.on_node(name))
        started = [_started(pod, True) for pod in landed if pod.phase == "Pending" and pod.owner in owners]
        self._state = self._state.with_pods(added=started)

    def _ends_short(self, new: NewPod) -> bool:
        if new.fits is not False or (ref := serving_workload(new.like)) is None:
            return False
        return ready_count(self._state, ref) < ready_count(self._before, ref)

    def _note_those_left_on_the_nodes(self) -> None:
        for ref in harmed_by_work_on(self._state, self._nodes, but=self._plans):
            self._down.setdefault(ref, Fall.LANDS_BACK)

    def _plan(self, surges: Sequence[Surge], all_return: bool) -> StepPlan:
        may_wait, other_images = Counter[Ref](), []
        for planned in self._plans.values():
            new, ref = planned.replacement, workload_ref(planned.pod)
            if new is None or ref is None:
                continue
            cause = new.doubt.cause if new.doubt else None
            if new.landing is Landing.JOB_FAILS:
                self._down[ref] = Fall.JOB_FAILS
            elif cause in _JOB_DOUBTS:
                self._down.setdefault(ref, Fall.JOB_MAY_FAIL)
            elif serving_workload(planned.pod) and planned.pod.healthy:
                if cause is Cause.UNKNOWN_OWNER or not (new.node or cause is Cause.NEW_NODE):
                    may_wait[ref] += 1
                if new.made and not _images(new.made) <= _images(planned.pod):
                    other_images.append(ref)
        stranded = filter(self._ends_short, self._unstarted())
        rules = self._setting.rules
        victims = [each.victim for each in self._preemptions if not each.victim.imagined]
        return StepPlan(
            self._nodes,
            tuple(sorted(self._plans.values(), key=lambda p: (p.pod.namespace, p.pod.name))),
            tuple(Down(ref, fall, rules.allows_outage(ref)) for ref, fall in self._down.items()),
            tuple(stranded) if all_return else (),
            tuple(surges),
            preempted=tuple(victims),
            # A preemption heeds no budget and no guard. Placeholder Pods are there to be preempted.
            risky_preemption=any(
                pod.healthy and (pod.spec.priority >= 0 or self._before.budgets_of(pod)) for pod in victims
            ),
            not_ready=tuple(node.name for node in self._before.nodes_down if node.name in self._nodes),
            other_images=tuple(dict.fromkeys(other_images)),
            may_wait=may_wait,
        )


def _started(pod: Pod, ready: bool) -> Pod:
    return replace(pod, uid=pod.uid.replace(IMAGINED, MOVED), phase="Running", readiness=str(ready))


def _images(pod: Pod) -> set[str]:
    """Less their registry, which a webhook may have changed."""
    return {container.image.rpartition("/")[2] for container in pod.spec.apps}
