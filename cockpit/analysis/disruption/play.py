"""One way in which Pods can leave some nodes. A drain, a window and an outage are policies given to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.disruption.changes import evict
from cockpit.analysis.disruption.harm import FALLS_BY_EVICTION, Down, Fall, falls
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.disruption.roles import with_roles_handed_over
from cockpit.analysis.disruption.services import RoleGap, role_gaps
from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.eviction import Outlook
from cockpit.analysis.owners import Landing, NewPod, on_node_that_is_down
from cockpit.analysis.placement import waiting_pods
from cockpit.analysis.scheduling import Preemption, as_it_stands, kin, open_node
from cockpit.analysis.strategy import Chance
from cockpit.analysis.webhooks import is_asked_about, is_behind, may_judge_eviction, silent_webhooks
from cockpit.kinds import workload_ref
from cockpit.model.admission import Webhook
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref


class Policy(ABC):
    """Decides which Pods leave in each turn of one play."""

    waits_for_replacements = False  # to be Ready, before the next turn

    @abstractmethod
    def begin(self, play: "Play") -> list[Pod]:
        """Returns the Pods that may leave sooner or later."""

    @abstractmethod
    def next_to_go(self, play: "Play", left: list[Pod]) -> list[Pod]:
        """Returns the Pods that leave together now. The play ends when there are none."""

    def lets_go_first(self, play: "Play", pod: Pod) -> bool:
        return False

    def keeps_workload_up(self, play: "Play", pod: Pod) -> bool:
        """True if the Pod is evicted only once a sibling is Ready, though the play shows no such sibling."""
        return False


class Play:
    def __init__(self, cluster: Cluster, nodes: Sequence[str], chance: Chance) -> None:
        """In `cluster`, the nodes are cordoned or lost already."""
        self.start = self.cluster = self.emptied = cluster
        self.nodes, self.chance = tuple(nodes), chance
        self.plans: dict[str, PodPlan] = {}  # by the uid of the old Pod, as is the next
        self.created: dict[str, NewPod] = {}
        self.preemptions: list[Preemption] = []
        self.extra_replicas: list[NewPod] = []
        self.down: dict[Ref, Down] = {}
        self.role_gaps: list[RoleGap] = []
        self.order_fails = False  # a Pod that goes first is not replaced, or some Pod is preempted
        self._gets_ready: dict[tuple[str, str], bool] = {}  # for each new Pod that has not started, by name
        self._silenced: dict[Webhook, None] = {}  # Each of these has had no Pod to answer in some turn.

    def run(self, policy: Policy, first: Sequence[Pod] = ()) -> None:
        """The `first` Pods go one by one, each once the replacement of the one before has a node."""
        left = policy.begin(self)
        self.schedule_waiting_pods()
        for pod in first:
            if policy.lets_go_first(self, pod):
                self._evict_ahead(policy, pod)
                left = [other for other in left if other.uid != pod.uid]
        late, turn = self._late_pods(left), 0
        while going := policy.next_to_go(self, self.chance.order(left, kin)):
            if turn <= self.chance.strategy.turns_missed:
                going = [pod for pod in going if pod.uid not in late] or going
            self._take_turn(policy, going)
            gone = {pod.uid for pod in going}
            left, turn = [pod for pod in left if pod.uid not in gone], turn + 1
        self.chance.forget_late_pods()
        self.order_fails |= bool(first and self.preemptions)
        self.plans = {uid: self._at_the_end(planned) for uid, planned in self.plans.items()}
        if self._silenced:
            self._doubt_what_needs_a_webhook()
        self.emptied = self.cluster

    @property
    def victims(self) -> list[Pod]:
        """The running Pods that were preempted."""
        return [each.victim for each in self.preemptions if not each.victim.imagined]

    def standing(self, uid: str) -> NewPod:
        """Returns where the replacement of this Pod is now."""
        return as_it_stands(self.cluster, self.created[uid])

    def add_replica(self, new: NewPod) -> None:
        """Adds a Pod that replaces none, and starts it if it gets a node."""
        assert new.made
        self.extra_replicas.append(new)
        self.cluster = self.cluster.with_pods(added=[new.made])
        self._gets_ready[new.made.namespace, new.made.name] = not new.made.stays_unready
        self.schedule_waiting_pods()
        self.start_placed_pods()

    def schedule_waiting_pods(self) -> None:
        if waiting_pods(self.cluster) or any(new.refusal for new in self.created.values()):
            self._evict([])

    def start_placed_pods(self) -> None:
        """Each new Pod that has a node starts. It gets Ready if its old Pod was, and it lacks nothing."""
        pods = (self.cluster.pods.named(*key) for key in self._gets_ready)
        placed = {(pod.namespace, pod.name): pod for pod in pods if pod and pod.node and pod.imagined}
        if not placed:
            return
        for uid, new in self.created.items():  # they are judged now, as a Pod that has started has no doubts
            if new.made and not new.node and (new.made.namespace, new.made.name) in placed:
                self.created[uid] = self.standing(uid)
        running = [started(pod, self._gets_ready.pop(key)) for key, pod in placed.items()]
        self.cluster = self.cluster.with_pods(added=running)

    def _late_pods(self, left: list[Pod]) -> set[str]:
        """A slow owner matters only where other Pods have later turns, unless the strategy asks for one."""
        has_turns = any(planned.verdict is Verdict.WAIT for planned in self.plans.values())
        if self.chance.is_random and (has_turns or self.chance.strategy.replaced_last):
            return self.chance.choose_late_pods(self.cluster, left)
        return set()

    def _evict_ahead(self, policy: Policy, pod: Pod) -> None:
        # The drain waits for the replacement alone, so a Pod that was Pending may be tried only later.
        untried = [other for other in self.cluster.pods.on_node("") if self.chance.happens()]
        self.cluster = self.cluster.with_pods(removed=untried)
        self._take_turn(policy, [pod])
        self.cluster = self.cluster.with_pods(added=untried)
        self.order_fails |= self.standing(pod.uid).node in ("", *self.nodes)

    def _take_turn(self, policy: Policy, pods: list[Pod]) -> None:
        self._evict(pods, [pod for pod in pods if policy.keeps_workload_up(self, pod)])
        if policy.waits_for_replacements:
            self.start_placed_pods()

    def _evict(self, pods: Sequence[Pod], covered: Sequence[Pod] = ()) -> None:
        """The workloads of the `covered` Pods do not go down by these evictions, but can by a preemption."""
        before, after = self.cluster, evict(self.cluster, pods, self.chance, self.created.values())
        self.cluster = after.cluster
        self.preemptions += after.preemptions
        if before.required_webhooks:
            leaving = {pod.uid for pod in (*pods, *(each.victim for each in after.preemptions))}
            self._silenced |= dict.fromkeys(silent_webhooks(before, leaving))
        for new in after.created:
            self.created[new.like.uid] = new
            if new.made:
                gets_ready = new.like.healthy and not new.made.stays_unready
                self._gets_ready[new.made.namespace, new.made.name] = gets_ready
        for victim in (each.victim for each in after.preemptions if not each.victim.imagined):
            self._gets_ready[victim.namespace, victim.name] = victim.healthy
        for ref, down in falls(before, pods, after).items():
            if down.fall in (Fall.PREEMPTED, Fall.JOB_FAILS):
                self.down[ref] = down
            elif not any(_is_covered(before, pod, down) for pod in covered):
                self.down.setdefault(ref, down)
        self.role_gaps += role_gaps(before, [*pods, *(each.victim for each in after.preemptions)])
        self.cluster = with_roles_handed_over(before, self.cluster, after.created, self.chance)

    def _doubt_what_needs_a_webhook(self) -> None:
        """The real order is free, so a webhook may fall silent before a Pod that went first in this run."""
        lasting = set(silent_webhooks(self.cluster))
        for webhook in self._silenced:
            evicted = [self.plans[uid].pod for uid in self.created if uid in self.plans]
            own = [pod for pod in evicted if is_behind(self.cluster, webhook, pod)]
            for pod in evicted:
                planned = self._doubting_admission(self.plans[pod.uid], webhook, webhook in lasting)
                # The webhook's only Pod still answers for its own eviction.
                if may_judge_eviction(self.cluster, webhook, pod) and own != [pod]:
                    outlook = replace(planned.outlook or Outlook(True), webhook=webhook.name)
                    planned = replace(planned, verdict=Verdict.WAIT, outlook=outlook)
                self.plans[pod.uid] = planned

    def _doubting_admission(self, planned: PodPlan, webhook: Webhook, stays_silent: bool) -> PodPlan:
        new = planned.replacement
        if not (new and new.made and new.fits):
            return planned
        is_asked = is_asked_about(self.cluster, webhook, new.made)
        may_deadlock = is_asked is None and is_behind(self.cluster, webhook, new.made)
        if is_asked is False or not (stays_silent or may_deadlock):
            return planned
        doubt = Doubt(Cause.WEBHOOK_MAY_BE_SILENT, webhook.name)
        return replace(planned, replacement=replace(new, landing=Landing.UNKNOWN, doubt=doubt))

    def _at_the_end(self, planned: PodPlan) -> PodPlan:
        pod = planned.pod
        leaves = planned.verdict in (Verdict.EVICT, Verdict.WAIT)
        if leaves and not pod.finished and on_node_that_is_down(self.start, pod):
            planned = replace(planned, stays_terminating=True)
        if pod.uid not in self.created:
            return planned
        new = self.standing(pod.uid)
        if new.made is None:
            return replace(planned, replacement=new)
        may_return, drained = new.node == pod.node, self.cluster.node(pod.node)
        if new.node and drained and any(each.tolerates(CORDON) for each in new.made.spec.tolerations):
            may_return = bool(open_node(self.cluster, replace(new.made, node=new.node), [drained]))
        own = (each.victim for each in self.preemptions if each.by.uid == new.made.uid)
        victims = tuple(victim for victim in own if not victim.imagined)
        return replace(planned, replacement=new, may_return=may_return, victims=victims)


def _is_covered(cluster: Cluster, pod: Pod, down: Down) -> bool:
    """Says whether waiting for a sibling prevents this fall. No sibling can take a lone endpoint's place."""
    if down.workload != workload_ref(pod) or down.fall not in FALLS_BY_EVICTION or pod.owner is None:
        return False
    return down.fall is not Fall.LAST_ENDPOINT or len(cluster.pods.owned_by(pod.owner.uid)) > 1


def started(pod: Pod, ready: bool) -> Pod:
    return replace(pod, imagined=False, phase="Running", readiness=str(ready))
