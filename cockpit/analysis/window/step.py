"""One way in which a group of nodes can be emptied, worked on and brought back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cockpit.analysis.admission import Refusal, Rule
from cockpit.analysis.disruption.careful_drain import CarefulDrain
from cockpit.analysis.disruption.changes import cordon, uncordon
from cockpit.analysis.disruption.harm import Answer, Fall, harmed_by_work_on
from cockpit.analysis.disruption.play import Play, started
from cockpit.analysis.disruption.pod_plan import EvictionRefusal, Verdict
from cockpit.analysis.disruption.sampling import Order
from cockpit.analysis.disruption.serving import ready_count, runs_once, serving_workload
from cockpit.analysis.doubts import Cause
from cockpit.analysis.eviction import RecountedBudgets
from cockpit.analysis.owners import Landing, NewPod, maker_of, missing_object, replacement
from cockpit.analysis.scheduling import as_it_stands
from cockpit.analysis.strategy import Chance
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.analysis.window.strain import strains
from cockpit.analysis.window.surge import NoSurge, Surge, surge_for
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref


@dataclass(frozen=True)
class Setting:
    """What all the runs of a plan share. `now` is on the cluster's clock."""

    rules: WindowRules
    now: float
    refusals: Mapping[str, EvictionRefusal] = field(default_factory=dict)  # of dry runs, by the Pod's uid


def play_step(
    cluster: Cluster, nodes: Sequence[str], setting: Setting, chance: Chance, first: Order = ()
) -> "StepPlay":
    """Plays the step, and where a workload holds it up, also tries an extra replica of that workload."""
    played = StepPlay(cluster, nodes, setting, chance, first)
    if not (troubled := _held_workloads(played.plan)):
        return played
    offers = {ref: surge_for(cluster, ref, pod) for ref, pod in troubled.items()}
    unfixed = {ref: offer for ref, offer in offers.items() if isinstance(offer, NoSurge)}
    surges = [offer for offer in offers.values() if isinstance(offer, Surge)]
    while surges:  # one that is of no use may have taken the room of another
        fixed = StepPlay(cluster, nodes, setting, chance, first, surges)
        still_held = _held_workloads(fixed.plan).keys() & {surge.workload.ref for surge in surges}
        if not (useless := dict.fromkeys(still_held, NoSurge.DOES_NOT_HELP) | fixed.homeless_surges):
            played = fixed if setting.rules.fix else played
            break
        unfixed |= useless
        surges = [surge for surge in surges if surge.workload.ref not in useless]
    fixable = () if setting.rules.fix else tuple(surge.workload.ref for surge in surges)
    played.plan = replace(played.plan, unfixed=unfixed, fixable=fixable)
    return played


def play_again(cluster: Cluster, like: StepPlan, setting: Setting, chance: Chance) -> "StepPlay":
    """Plays a step in another run, where earlier steps may have left the Pods elsewhere.

    The real run finds its order afresh, and may need none. So the order is used only to rescue the step.
    """
    played = play_step(cluster, like.nodes, setting, chance)
    if like.first and played.plan.standing is not Answer.OK:
        return play_step(cluster, like.nodes, setting, chance, like.first)
    return played


def _held_workloads(plan: StepPlan) -> dict[Ref, Pod]:
    """Returns the workloads that one more replica might help, each with one of its Pods."""
    falling = {down.workload for down in plan.down if down.fall in (Fall.LAST_READY_POD, Fall.LAST_ENDPOINT)}
    held = {}
    for planned in plan.pods if falling or plan.blocked else ():
        ref = serving_workload(planned.pod)
        by_budget = planned.verdict is Verdict.BLOCKED and planned.outlook is not None
        if ref and planned.pod.healthy and (by_budget or ref in falling):
            held[ref] = planned.pod
    return held


class StepPlay(Play):
    """A whole step, from the cordon to the uncordon. Its `cluster` is the one that the next step meets."""

    def __init__(
        self,
        cluster: Cluster,
        nodes: Sequence[str],
        setting: Setting,
        chance: Chance,
        first: Order,
        surges: Sequence[Surge] = (),
    ) -> None:
        ours = [name for name in nodes if (node := cluster.node(name)) and not node.cordoned]
        super().__init__(cordon(cluster, ours), nodes, chance)
        self.homeless_surges: dict[Ref, NoSurge] = {}
        for surge in surges:
            self._surge(surge)
        budgets = RecountedBudgets(self.cluster, setting.now, [new.like for new in self.extra_replicas])
        self._policy = CarefulDrain(budgets, setting.rules, setting.refusals)
        self.run(self._policy, first)
        for extra in self.extra_replicas:
            self._take_replica_away(extra)
        if finished := [planned.pod for planned in self.plans.values() if planned.must_finish]:
            self.cluster = self.cluster.with_pods(removed=finished)
        self.emptied = self.cluster
        to_evict = {uid for uid, planned in self.plans.items() if planned.verdict is not Verdict.SKIP}
        for down in harmed_by_work_on(self.cluster, nodes, but=to_evict):
            self.down.setdefault(down.workload, down)
        self.cluster = uncordon(self.cluster, ours)
        self.schedule_waiting_pods()
        self.start_placed_pods()
        self._start_stand_ins()
        self.plan = self._summary(setting.rules, surges, first, all_return=len(ours) == len(nodes))

    def _surge(self, surge: Surge) -> None:
        new = replacement(self.cluster, surge.like)  # beside the old Pod, so a quota counts both
        if new.made:
            made = replace(new.made, name=f"{new.made.name}extra", uid=f"{new.made.uid}extra")
            self.add_replica(new := replace(new, made=made))
        if new.refusal or as_it_stands(self.cluster, new).node in ("", *self.nodes):
            self.homeless_surges[surge.workload.ref] = NoSurge.NO_ROOM

    def _take_replica_away(self, extra: NewPod) -> None:
        """A ReplicaSet drops a Pod that has no node, or else its youngest, so the extra Pod stays."""
        ours = [uid for uid, new in self.created.items() if new.like.owner == extra.like.owner]
        if not ours:
            return
        uid = min(reversed(ours), key=lambda uid: bool(self.standing(uid).node))
        stand_in = as_it_stands(self.cluster, replace(extra, like=self.plans[uid].pod))
        self.plans[uid] = replace(self.plans[uid], replacement=stand_in)
        if dropped := self.created.pop(uid).made:
            self.cluster = self.cluster.with_pods(removed=[dropped])

    def _start_stand_ins(self) -> None:
        """A Pod that was Pending all along can take the place that its evicted sibling has left."""
        pending = [p for name in self.nodes for p in self.cluster.pods.on_node(name) if p.phase == "Pending"]
        if pending:
            owners = {planned.pod.owner for planned in self.plans.values() if planned.pod.healthy}
            self.cluster = self.cluster.with_pods(
                added=[started(p, True) for p in pending if p.owner in owners]
            )

    def _stranded(self) -> tuple[NewPod, ...]:
        """Returns the replacements that leave their workload short, though the nodes are back."""
        found = []
        for new in (self.standing(uid) for uid, new in self.created.items() if new.like.healthy):
            never_runs = new.landing is Landing.CANNOT_START or (new.fits is False and not new.node)
            ref = serving_workload(new.like) if never_runs else None
            is_short = ref is not None and ready_count(self.cluster, ref) < ready_count(self.start, ref)
            if is_short or (_lacks_an_object(new) and runs_once(new.like)):
                found.append(new)
        return tuple(found)

    def _summary(
        self, rules: WindowRules, surges: Sequence[Surge], first: Order, all_return: bool
    ) -> StepPlan:
        may_wait, other_images = Counter[Ref](), []
        for planned in self.plans.values():
            new = planned.replacement
            if not (new and planned.pod.healthy and (ref := serving_workload(planned.pod))):
                continue
            cause = new.doubt.cause if new.doubt else None
            if cause is Cause.UNKNOWN_OWNER or not (new.node or cause is Cause.NEW_NODE):
                may_wait[ref] += 1
            if new.made and not _images(new.made) <= _images(planned.pod):
                other_images.append(ref)
        return StepPlan(
            self.nodes,
            tuple(sorted(self.plans.values(), key=lambda p: (p.pod.namespace, p.pod.name))),
            tuple(replace(down, allowed=down.is_allowed_by(rules)) for down in self.down.values()),
            self._stranded() if all_return else (),
            tuple(surges),
            preempted=tuple(self.victims),
            # A preemption heeds no budget and no guard. Placeholder Pods are there to be preempted.
            risky_preemption=any(
                pod.healthy and (pod.spec.priority >= 0 or self.start.budgets_of(pod)) for pod in self.victims
            ),
            not_ready=tuple(node.name for node in self.start.nodes_down if node.name in self.nodes),
            other_images=tuple(dict.fromkeys(other_images)),
            may_wait=may_wait,
            first=first,
            role_gaps=tuple(dict.fromkeys(self.role_gaps)),
            strains=strains(self.start, self.plans.values(), self._policy.turns),
            residents_in_doubt=self._residents_in_doubt(),
        )

    def _residents_in_doubt(self) -> dict[Ref, Refusal]:
        found = {}
        for pod in (each.pod for each in self.plans.values() if each.verdict is Verdict.SKIP):
            maker, ref = maker_of(self.start, pod), serving_workload(pod)
            if maker and ref and pod.healthy and (lack := missing_object(maker, pod)):
                found[ref] = lack
        return found


def _lacks_an_object(new: NewPod) -> bool:
    return new.refusal is not None and new.refusal.rule is Rule.MISSING_OBJECT


def _images(pod: Pod) -> set[str]:
    """Returns the Pod's images without their registry, which a webhook may have changed."""
    return {container.image.rpartition("/")[2] for container in pod.spec.apps}
