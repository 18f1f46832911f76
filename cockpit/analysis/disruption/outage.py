"""What the sudden loss of some nodes does: no eviction is asked for, so no budget helps."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.disruption.changes import Evict, Lose, step
from cockpit.analysis.disruption.harm import is_serving, members, stays_on_node
from cockpit.analysis.disruption.node_loss import toleration_seconds
from cockpit.analysis.disruption.pod_plan import without_those_ending
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.owners import Landing, NewPod, replaced_only_once_gone
from cockpit.analysis.scheduling import Chance, as_it_stands
from cockpit.kinds import workload_ref
from cockpit.model.autoscaler import Metric
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref

PLACEMENTS = 4000  # over all the runs of all the cases
_MOST_RUNS = 32
_FULL_REQUEST = 100  # percent


@record
class SurvivorLoad:
    """One of an HPA's metrics, were today's load shared among the Pods that are left."""

    metric: Metric
    now: int
    after: int

    @property
    def fits(self) -> bool:
        """Above its target a Pod is merely busy. Above its request, the node does not owe it the rest."""
        is_share = self.metric.target_type == "Utilization"
        return self.after <= max(self.metric.target, _FULL_REQUEST if is_share else 0)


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
    job_fails: bool = False
    awaits_deletion: bool = False  # its owner replaces a Pod only once the Pod or its node is deleted
    never_evicted: bool = False  # its Pods tolerate a lost node for ever, as a DaemonSet's do
    toleration: float = 0  # seconds, the longest of its Pods'
    start_up: float | None = None  # seconds from a Pod's creation to Ready, the least of its Pods'
    has_autoscaler: bool = False
    load: SurvivorLoad | None = None

    @property
    def down(self) -> bool:
        if self.workload.kind == "Job":
            return self.job_fails
        return self.ready_lost + self.preempted > 0 and self.ready == self.preempted

    def recovery(self, node_grace: float) -> float | None:
        """Seconds until it is whole again, if it gets there by itself."""
        if self.pending or self.doubt or self.job_fails or self.awaits_deletion or self.never_evicted:
            return None
        if self.start_up is None or self.preempted:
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


def outage(
    cluster: Cluster, nodes: Sequence[str], now: float, label: str = "", placements: int = PLACEMENTS
) -> OutageCase:
    """`now` is on the cluster's clock."""
    cluster = without_those_ending(cluster, now, ())
    dying = [pod for node in nodes for pod in cluster.pods.on_node(node) if pod.active and not pod.mirror]
    by_workload: dict[Ref, list[Pod]] = defaultdict(list)
    for pod in dying:
        if ref := workload_ref(pod):
            by_workload[ref].append(pod)
    evicted = [p for p in dying if p.owner and not stays_on_node(p) and toleration_seconds(p) is not None]
    dark = step(cluster, Lose(tuple(nodes))).cluster
    number = max(2, min(_MOST_RUNS, placements // len(evicted))) if evicted else 0
    runs = [_replaced(dark, evicted, Chance(seed)) for seed in range(number)]
    preempted: Counter[Ref | None] = Counter()
    for _, victims in runs:
        preempted |= Counter(workload_ref(victim) for victim in victims if victim.healthy)
    casualties = []
    for ref in dict.fromkeys([*by_workload, *filter(None, preempted)]):
        pods = by_workload[ref]
        replacements = [[news[pod.uid] for pod in pods if pod.uid in news] for news, _ in runs]
        casualties.append(
            replace(_casualty(cluster, dark, ref, pods, replacements), preempted=preempted[ref])
        )
    casualties.sort(
        key=lambda c: (not c.down, not c.pending, not c.awaits_deletion, c.ready, c.workload.path)
    )
    return OutageCase(
        tuple(nodes),
        tuple(casualties),
        tuple(pod for pod in dying if pod.owner is None),
        tuple({victim.uid: victim for _, victims in runs for victim in victims}.values()),
        label,
        cluster.unread.get("Pod"),
    )


def _replaced(dark: Cluster, evicted: list[Pod], chance: Chance) -> tuple[dict[str, NewPod], list[Pod]]:
    """By the old Pod's uid; and who is preempted. A StatefulSet's are placed as if then deleted by hand."""
    first = step(dark, Evict(tuple(pod for pod in evicted if not replaced_only_once_gone(pod))), chance)
    named = tuple(replace(pod, node="") for pod in evicted if replaced_only_once_gone(pod))
    last = step(first.cluster, Evict(named), chance) if named else first
    steps = [first, last] if named else [first]
    news = {new.like.uid: as_it_stands(last.cluster, new) for taken in steps for new in taken.created}
    # A sibling that was Pending all along may get the place instead, which comes to the same.
    for old in dark.pods.on_node(""):
        landed = last.cluster.pods.named(old.namespace, old.name)
        homeless = (
            new for new in news.values() if new.like.owner == old.owner and new.landing is Landing.PENDING
        )
        if landed and landed.node and (new := next(homeless, None)):
            news[new.like.uid] = replace(new, landing=Landing.PLACED, node=landed.node)
    return news, [p.victim for taken in steps for p in taken.preemptions if not p.victim.imagined]


def _casualty(
    cluster: Cluster, dark: Cluster, ref: Ref, lost: list[Pod], runs: list[list[NewPod]]
) -> Casualty:
    pods = members(cluster, ref)
    before, left = (sum(is_serving(state, pod) for pod in pods) for state in (cluster, dark))
    homeless = [[n for n in run if n.fits is False and n.landing is not Landing.JOB_FAILS] for run in runs]
    most = max(homeless, key=len, default=[])
    doubt = next((new.doubt for run in runs for new in run if new.doubt), None)
    if any(len(each) < len(most) for each in homeless):
        doubt = doubt or Doubt(Cause.CONTESTED)
    tolerations = [None if stays_on_node(pod) else toleration_seconds(pod) for pod in lost]
    start_ups = [pod.readiness_since - pod.created for pod in pods if pod.ready and pod.created]
    return Casualty(
        ref,
        len(lost),
        before - left,
        left,
        pending=len(most),
        homeless=next(iter(most), None),
        doubt=doubt or unread_doubt(cluster, "Pod"),
        job_fails=any(new.landing is Landing.JOB_FAILS for run in runs for new in run),
        awaits_deletion=any(map(replaced_only_once_gone, lost)),
        never_evicted=None in tolerations,
        toleration=max((seconds or 0 for seconds in tolerations), default=0),
        start_up=max(0, min(start_ups)) if start_ups else None,
        has_autoscaler=bool(cluster.autoscalers_of(ref)),
        load=_survivor_load(cluster, ref, before, left),
    )


def _survivor_load(cluster: Cluster, ref: Ref, before: int, left: int) -> SurvivorLoad | None:
    """Of the metric that is then furthest above its target. Memory does not move with the requests."""
    loads = [
        SurvivorLoad(metric, value, round(value * before / left))
        for autoscaler in cluster.autoscalers_of(ref)
        if left and autoscaler.status and autoscaler.status.holds("ScalingActive")
        for metric, value in zip(autoscaler.metrics, autoscaler.status.values, strict=False)
        if value is not None and metric.target_type != "Value" and metric.name != "memory"
    ]
    return max(loads, key=lambda load: (not load.fits, load.after / (load.metric.target or 1)), default=None)
