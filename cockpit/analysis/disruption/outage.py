"""What the sudden loss of some nodes does: no eviction is asked for, so no budget helps.

The time to recover is the node's grace period, plus the Pods' toleration of an unreachable node, plus the
quickest start of one of them. It leaves out that Kubernetes evicts more slowly, or not at all, when most of a
zone or of the cluster is lost.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from cockpit.analysis.disruption.changes import lose, without_those_ending
from cockpit.analysis.disruption.harm import Fall, harms_of_stopping
from cockpit.analysis.disruption.majority import runs_etcd
from cockpit.analysis.disruption.operators import serves_own_node_only
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.policies import SuddenLoss
from cockpit.analysis.disruption.sampling import Order, placements_for_each, sample
from cockpit.analysis.disruption.serving import is_serving, members, stays_on_node
from cockpit.analysis.disruption.sudden_harm import Minority, SuddenHarm, etcd_minority, sudden_harm
from cockpit.analysis.disruption.survivor_load import SurvivorLoad, survivor_load
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.owners import Landing, NewPod, replaced_only_once_gone
from cockpit.analysis.strategy import Chance
from cockpit.analysis.topology import toleration_seconds
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref

_FALLS_OF_WORK = (Fall.JOB_FAILS, Fall.JOB_MAY_FAIL, Fall.WORK_IS_LOST)


@record
class Casualty:
    workload: Ref
    lost: int
    ready_lost: int
    ready: int
    pending: int = 0  # in the worst run, like the next
    preempted: int = 0  # of the Ready Pods that are left, by other workloads' replacements
    homeless: NewPod | None = None  # one of those that are pending
    doubt: Doubt | None = None
    fall: Fall | None = None  # how it goes down, in the worst run
    awaits_deletion: bool = False  # its owner replaces a Pod only once the Pod or its node is deleted
    never_evicted: bool = False  # its Pods tolerate a lost node for ever, as a DaemonSet's do
    toleration: float = 0  # seconds, the longest of its Pods'
    start_up: float | None = None  # seconds from a Pod's creation to Ready, the least of its Pods'
    has_autoscaler: bool = False
    load: SurvivorLoad | None = None
    harm: SuddenHarm = SuddenHarm()  # This is the harm in the worst run.
    unready_lost: bool = False  # A lost Pod is not Ready now, so its replacement may never be.
    awaits_control_plane: bool = False

    @property
    def down(self) -> bool:
        return self.harm.down or self.fall in _FALLS_OF_WORK

    @property
    def majority_lost(self) -> bool:
        return self.harm.majority_lost

    @property
    def is_harmed(self) -> bool:
        return self.down or self.majority_lost

    def recovery(self, node_grace: float) -> float | None:
        """Returns the seconds until the workload is whole again, if it gets there by itself."""
        if (
            self.pending
            or self.doubt
            or self.fall is Fall.JOB_FAILS
            or self.awaits_deletion
            or self.never_evicted
        ):
            return None
        if self.start_up is None or self.preempted or self.unready_lost or self.awaits_control_plane:
            return None
        return node_grace + self.toleration + self.start_up


@record
class OutageCase:
    lost: tuple[str, ...]
    casualties: tuple[Casualty, ...]  # the worst first
    unowned: tuple[Pod, ...] = ()
    preempted: tuple[Pod, ...] = ()
    label: str = ""  # that the lost nodes share
    unread: Unread | None = None  # then there may be more than is listed

    @property
    def down(self) -> list[Casualty]:
        return [casualty for casualty in self.casualties if casualty.down]

    @property
    def is_harmful(self) -> bool:
        return any(casualty.is_harmed for casualty in self.casualties)


class Outages:
    """Answers for any number of cases on one reading of a cluster."""

    def __init__(self, cluster: Cluster, now: float, cases: int = 1) -> None:
        """`now` is on the cluster's clock. The more `cases` are to be asked, the fewer runs each gets."""
        self._cluster, self._placements = without_those_ending(cluster, now), placements_for_each(cases)
        self._today = cache(partial(_today, self._cluster))  # a DaemonSet is in every case

    def of(self, nodes: Sequence[str], label: str = "") -> OutageCase:
        cluster = self._cluster
        dying = [pod for node in nodes for pod in cluster.pods.on_node(node) if pod.active and not pod.mirror]
        evicted = [p for p in dying if p.owner and not stays_on_node(p) and toleration_seconds(p) is not None]
        dark = lose(cluster, nodes)

        def play_with(chance: Chance, first: Order) -> Play:
            play = Play(dark, nodes, chance)
            play.run(SuddenLoss(evicted))
            return play

        runs = list(sample(play_with, self._placements * len(nodes)))
        casualties = self._casualties(nodes, dying, runs)
        if etcd := etcd_minority(cluster, nodes):
            stranded = (replace(each, awaits_control_plane=True) for each in casualties)
            casualties = (self._control_plane(nodes, etcd), *stranded)
        return OutageCase(
            tuple(nodes),
            casualties,
            tuple(pod for pod in dying if pod.owner is None),
            tuple({victim.uid: victim for run in runs for victim in run.victims}.values()),
            label,
            cluster.unread.get("Pod"),
        )

    def _control_plane(self, nodes: Sequence[str], etcd: Minority) -> Casualty:
        cluster = self._cluster
        lost = [node for name in nodes if (node := cluster.node(name)) and runs_etcd(cluster, node)]
        harm = SuddenHarm(no_ready_pod=not etcd.left, minority=etcd)
        ready_lost = sum(node.ready for node in lost)
        return Casualty(etcd.group, len(lost), ready_lost, etcd.left, fall=Fall.MAJORITY, harm=harm)

    def _casualties(self, nodes: Sequence[str], dying: list[Pod], runs: list[Play]) -> tuple[Casualty, ...]:
        by_workload: dict[Ref, list[Pod]] = defaultdict(list)
        for pod in dying:
            if ref := workload_ref(pod):
                by_workload[ref].append(pod)
        falls = {ref: down.fall for run in reversed(runs) for ref, down in run.down.items()}
        falls |= {ref: down.fall for ref, down in harms_of_stopping(self._cluster, dying).items()}
        preempted: Counter[Ref | None] = Counter()
        for run in runs:
            preempted |= Counter(workload_ref(victim) for victim in run.victims if victim.healthy)
        replacements, casualties = [_replacements(run) for run in runs], []
        leaving = {pod.uid for pod in dying}
        for ref in dict.fromkeys([*by_workload, *filter(None, preempted), *falls]):
            lost = by_workload[ref]
            own = [[each[pod.uid] for pod in lost if pod.uid in each] for each in replacements]
            harm = sudden_harm(self._cluster, lost, leaving, nodes)
            if preempted[ref]:
                harms = [self._harm_with_victims(ref, lost, leaving, run) for run in runs]
                harm = max(harms, key=lambda each: (each.down, each.majority_lost, bool(each.below_budget)))
            casualty = self._casualty(ref, lost, own, falls.get(ref), preempted[ref])
            casualties.append(replace(casualty, harm=harm))
        return tuple(sorted(casualties, key=_rank))

    def _harm_with_victims(self, ref: Ref, lost: list[Pod], leaving: set[str], run: Play) -> SuddenHarm:
        own = [*lost, *(victim for victim in run.victims if workload_ref(victim) == ref)]
        return sudden_harm(self._cluster, own, leaving | {victim.uid for victim in run.victims}, run.nodes)

    def _casualty(
        self, ref: Ref, lost: list[Pod], runs: list[list[NewPod]], fall: Fall | None, preempted: int
    ) -> Casualty:
        cluster, today = self._cluster, self._today(ref)
        ready_lost = sum(is_serving(cluster, pod) for pod in lost)
        homeless = [
            [n for n in run if n.fits is False and n.landing is not Landing.JOB_FAILS] for run in runs
        ]
        most = max(homeless, key=len)
        doubt = next((new.doubt for run in runs for new in run if new.doubt), None)
        if any(len(each) < len(most) for each in homeless):
            doubt = doubt or Doubt(Cause.CONTESTED)
        if unseen := next((new.unseen for run in runs for new in run if new.fits and new.unseen), None):
            doubt = doubt or Doubt(Cause.UNREAD, unread=unseen[0])
        tolerations = [None if stays_on_node(pod) else toleration_seconds(pod) for pod in lost]
        return Casualty(
            ref,
            len(lost),
            ready_lost,
            today.ready - ready_lost,
            pending=len(most),
            preempted=preempted,
            homeless=next(iter(most), None),
            doubt=doubt or unread_doubt(cluster, "Pod"),
            fall=fall,
            awaits_deletion=any(map(replaced_only_once_gone, lost)),
            never_evicted=None in tolerations or any(map(serves_own_node_only, lost)),
            toleration=max((seconds or 0 for seconds in tolerations), default=0),
            start_up=today.start_up,
            has_autoscaler=bool(cluster.autoscalers_of(ref)),
            load=survivor_load(cluster, ref, today.ready, today.ready - ready_lost),
            unready_lost=not all(pod.ready for pod in lost),
        )


def _rank(each: Casualty) -> tuple[object, ...]:
    worst_first = (each.down, each.majority_lost, each.pending, each.awaits_deletion)
    return *(not fact for fact in worst_first), each.ready, each.workload.path


@record
class _WorkloadToday:
    ready: int
    start_up: float | None


def _today(cluster: Cluster, ref: Ref) -> _WorkloadToday:
    pods = members(cluster, ref)
    start_ups = [pod.readiness_since - pod.created for pod in pods if pod.ready and pod.created]
    ready = sum(is_serving(cluster, pod) for pod in pods)
    return _WorkloadToday(ready, max(0, min(start_ups)) if start_ups else None)


def _replacements(run: Play) -> dict[str, NewPod]:
    """Returns where each replacement ends, by the old Pod's uid."""
    ends = {uid: run.standing(uid) for uid in run.created}
    # A sibling that was Pending all along may get the place instead, which comes to the same.
    for old in run.start.pods.on_node(""):
        landed = run.cluster.pods.named(old.namespace, old.name)
        homeless = (n for n in ends.values() if n.like.owner == old.owner and n.landing is Landing.PENDING)
        if landed and landed.node and (new := next(homeless, None)):
            ends[new.like.uid] = replace(new, landing=Landing.PLACED, node=landed.node)
    return ends
