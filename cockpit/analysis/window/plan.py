"""A whole window, node after node, with the cluster's state carried from each to the next.

Like a drain, it is played several times, and only what every run agrees on is an answer.
"""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cockpit.analysis.disruption.cures import Cure, cures
from cockpit.analysis.disruption.drain import DrainPlan, blind_spots
from cockpit.analysis.disruption.harm import Answer, stays_on_node
from cockpit.analysis.disruption.pod_plan import DrainRun, PodPlan, Verdict, without_those_ending
from cockpit.analysis.scheduling import Chance
from cockpit.analysis.window.rare_runs import steps_into_trouble
from cockpit.analysis.window.step import PlayedStep, Setting, play_step
from cockpit.analysis.window.step_plan import MOVED, StepPlan
from cockpit.analysis.window.surge import Surge
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import Node
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref

MOST_TRIED_AT_ONCE = 8
_FEWEST_RUNS, _MOST_RUNS = 2, 48
_PLACEMENTS = 2000  # over all the runs of one plan
_GROUP_RUNS = 6  # in which nodes must be safe together
_REFUSING = (Answer.BLOCKED, Answer.OUTAGE)


def worst(answers: Sequence[Answer]) -> Answer:
    return min(answers, key=list(Answer).index, default=Answer.OK)


@dataclass(frozen=True)
class WindowPlan:
    steps: tuple[StepPlan, ...]
    rules: WindowRules
    runs: int = 1
    at_once: int = 0  # of the first nodes, up to MOST_TRIED_AT_ONCE
    cures: Mapping[str, Cure] = field(default_factory=dict)  # by the Pod's uid
    stay_cordoned: tuple[str, ...] = ()
    control_plane: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()
    blind_spots: tuple[Unread, ...] = ()
    evictions_in_doubt: bool = False
    unasked_templates: bool = False
    node_autoscaler: str = ""
    flags: tuple[str, ...] = ()  # with these, a pasted command reaches this cluster

    @property
    def nodes(self) -> list[str]:
        return [node for step in self.steps for node in step.nodes]

    def standing(self, step: StepPlan) -> Answer:
        unsure = self.blind_spots or self.evictions_in_doubt
        return worst([step.standing, Answer.UNKNOWN]) if unsure else step.standing

    def verdict(self, step: StepPlan, node: str) -> Answer:
        """Unlike the standing, it tells of an outage that is allowed."""
        standing = self.standing(step)
        return Answer.OUTAGE if standing is Answer.OK and step.down_on(node) else standing

    @cached_property
    def answer(self) -> Answer:
        return worst([self.standing(step) for step in self.steps])

    @property
    def ok(self) -> bool:
        return self.answer is Answer.OK

    @property
    def may_start(self) -> bool:
        return self.answer not in _REFUSING

    @property
    def surges(self) -> dict[Ref, Surge]:
        return {surge.workload.ref: surge for step in self.steps for surge in step.surges}

    @cached_property
    def moves(self) -> Counter[str]:
        """How often each Pod, or its replacement, is evicted in the likeliest run."""
        leaving = (p.pod for step in self.steps for p in step.pods if p.verdict is not Verdict.SKIP)
        return Counter(pod.uid.partition(MOVED)[0] for pod in leaving)

    @property
    def moved_twice(self) -> int:
        return sum(times > 1 for times in self.moves.values())

    def as_drain(self, step: StepPlan, node: str) -> DrainPlan:
        return DrainPlan(
            node, tuple(p for p in step.pods if p.pod.node == node), cures=self.cures, flags=self.flags
        )


def safest_order(cluster: Cluster, nodes: Sequence[Node]) -> list[str]:
    """Cordoned nodes first, as they take no Pods anyway; then zone by zone; the control plane last."""

    def rank(node: Node) -> tuple[object, ...]:
        return node.control_plane, not node.cordoned, node.zone, _leaving(cluster, node.name), node.name

    return [node.name for node in sorted(nodes, key=rank)]


def plan_window(
    cluster: Cluster,
    nodes: Sequence[str],
    setting: Setting,
    may_reorder: bool = False,
    evictions_in_doubt: bool = False,
) -> WindowPlan:
    cluster = without_those_ending(cluster, setting.now, nodes)
    likeliest = _arranged(cluster, nodes, setting, may_reorder)
    groups = [played.plan.nodes for _, played in likeliest]
    plan = plan_groups(cluster, groups, setting, evictions_in_doubt, likeliest)
    # A group that is safe in the likeliest run may not be so in another.
    split = [
        group
        for step in plan.steps
        for group in ([step.nodes] if plan.standing(step) is Answer.OK else [(n,) for n in step.nodes])
    ]
    if split != groups:
        plan = plan_groups(cluster, split, setting, evictions_in_doubt)
    if not plan.ok:
        return plan
    first = tuple(plan.nodes[: max(MOST_TRIED_AT_ONCE, setting.rules.parallel)])
    if not _safe_together(cluster, first, setting):
        first = _grown(cluster, deque(first), setting, len(first) - 1 or 1)
    return replace(plan, at_once=len(first))


def plan_groups(
    cluster: Cluster,
    groups: Sequence[tuple[str, ...]],
    setting: Setting,
    evictions_in_doubt: bool = False,
    likeliest: Sequence[tuple[Cluster, PlayedStep]] = (),
) -> WindowPlan:
    """Of nodes that are in order and in groups already."""
    nodes = [name for group in groups for name in group]
    cluster = without_those_ending(cluster, setting.now, nodes)
    likeliest = likeliest or _played(cluster, groups, setting, Chance())
    found_cures: dict[str, Cure] = {}
    for before, played in likeliest:
        found_cures |= _cures(before, played, setting)
    runs = [[played.plan for _, played in likeliest]]
    moving = sum(planned.replacement is not None for step in runs[0] for planned in step.pods)
    number = max(_FEWEST_RUNS, min(_MOST_RUNS, _PLACEMENTS // moving)) if moving else 1
    for seed in range(1, number):
        runs.append([played.plan for _, played in _played(cluster, groups, setting, Chance(seed))])
    steps = [step for run in runs for step in run]
    # Where some replacement finds no node, a rare placement may leave another with none.
    if len(groups) > 1 and any(s.may_wait for s in steps) and all(s.standing is Answer.OK for s in steps):
        runs += _rare_runs(cluster, groups, setting, _PLACEMENTS // max(1, moving))
    refused = all(any(step.standing in _REFUSING for step in run) for run in runs)
    if refused:  # a block is told only if no run avoids it
        runs.sort(key=lambda run: any(step.standing is Answer.BLOCKED for step in run))
    named = [node for name in nodes if (node := cluster.node(name))]
    return WindowPlan(
        tuple(_agreed(alike, refused) for alike in zip(*runs, strict=True)),
        setting.rules,
        number,
        cures=found_cures,
        stay_cordoned=tuple(node.name for node in named if node.cordoned),
        control_plane=tuple(node.name for node in named if node.control_plane),
        unread=tuple(cluster.unread.values()),
        blind_spots=blind_spots(cluster),
        evictions_in_doubt=evictions_in_doubt,
        unasked_templates=any(maker.unasked for maker in cluster.makers.values()),
        node_autoscaler=cluster.node_autoscaler,
    )


def _leaving(cluster: Cluster, node: str) -> int:
    return sum(not stays_on_node(pod) for pod in cluster.pods.on_node(node))


def _played(
    cluster: Cluster, groups: Sequence[tuple[str, ...]], setting: Setting, chance: Chance
) -> list[tuple[Cluster, PlayedStep]]:
    """Each step, after the cluster that it starts from."""
    steps = []
    for group in groups:
        steps.append((cluster, played := play_step(cluster, group, setting, chance)))
        cluster = played.end
    return steps


def _rare_runs(
    cluster: Cluster, groups: Sequence[tuple[str, ...]], setting: Setting, plays: int
) -> list[list[StepPlan]]:
    """One that is not ok, if it is found."""
    begun = steps_into_trouble(cluster, groups, setting, plays) if plays > _FEWEST_RUNS else []
    if not begun:
        return []
    rest = [played for _, played in _played(begun[-1].end, groups[len(begun) :], setting, Chance())]
    return [[played.plan for played in (*begun, *rest)]]


def _arranged(
    cluster: Cluster, nodes: Sequence[str], setting: Setting, may_reorder: bool
) -> list[tuple[Cluster, PlayedStep]]:
    """The likeliest run, which also settles the order and the groups."""
    queue, put_off, steps = deque(nodes), set(), []
    while queue:
        group = _grown(cluster, queue, setting, setting.rules.parallel, may_reorder)
        played = play_step(cluster, group, setting, Chance())
        # Another node's turn may leave room for this one's Pods.
        if may_reorder and queue and played.plan.lacks_room and group[0] not in put_off:
            put_off.add(group[0])
            queue.extend(group)
            continue
        steps.append((cluster, played))
        cluster = played.end
    return steps


def _grown(
    cluster: Cluster, queue: deque[str], setting: Setting, most: int, may_reorder: bool = False
) -> tuple[str, ...]:
    """Takes the next node from the queue, and those after it that are safe together with it."""
    group: tuple[str, ...] = (queue.popleft(),)
    for candidate in list(queue)[: 2 * most]:
        if len(group) == most:
            break
        if _safe_together(cluster, (*group, candidate), setting):
            group = (*group, candidate)
            queue.remove(candidate)
        elif not may_reorder:
            break
    return group


def _safe_together(cluster: Cluster, group: tuple[str, ...], setting: Setting) -> bool:
    if any((node := cluster.node(name)) and node.control_plane for name in group):
        return False  # etcd's quorum is out of our sight
    moving = sum(_leaving(cluster, name) for name in group)
    for seed in range(min(_GROUP_RUNS, 1 + 100 // (moving + 1))):
        plan = play_step(cluster, group, setting, Chance(seed)).plan
        if plan.standing is not Answer.OK:
            return False
        # An outage is allowed where it cannot be helped, and not so that more nodes can be out.
        if any(len(_nodes_of(plan, down.workload)) > 1 for down in plan.down):
            return False
    return True


def _nodes_of(plan: StepPlan, workload: Ref) -> set[str]:
    return {node for node in plan.nodes if workload in plan.workloads_on(node)}


def _cures(before: Cluster, played: PlayedStep, setting: Setting) -> dict[str, Cure]:
    def as_run(of: PlayedStep) -> DrainRun:
        plans: dict[str, PodPlan] = {planned.pod.uid: planned for planned in of.plan.pods}
        return DrainRun(of.plan.nodes[0], plans, of.emptied, ())

    def replay(opened: Cluster) -> DrainRun:
        return as_run(play_step(opened, played.plan.nodes, setting, Chance()))

    return cures(before, as_run(played), played.plan.pods, replay) if played.plan.blocked else {}


def _agreed(steps: Sequence[StepPlan], refused: bool) -> StepPlan:
    """One step in all the runs, the likeliest first. `refused` says that no run gets to the end."""
    standings = [step.standing for step in steps]
    chosen = steps[standings.index(worst(standings))]
    # The run cannot hold these back, so it is enough that they can happen.
    fatal = next((s for s in steps if any(not (d.allowed or d.preventable) for d in s.down)), None)
    if refused and steps[0].standing in _REFUSING:
        chosen = steps[0]
    elif fatal:
        chosen = fatal
    elif chosen.standing in _REFUSING and len(set(standings)) > 1:
        chosen = replace(chosen, contested=True)
    may_wait: Counter[Ref] = Counter()
    for step in steps:
        may_wait |= Counter(step.may_wait)
    allowed = {down.workload: down for step in steps for down in step.down if down.allowed}
    surges = {surge.workload.ref: surge for step in steps for surge in step.surges}
    return replace(
        chosen,
        down=tuple((allowed | {down.workload: down for down in chosen.down}).values()),
        surges=tuple(surges.values()),
        may_wait=may_wait,
    )
