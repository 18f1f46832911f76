"""A whole window, node after node, with the cluster's state carried from each to the next.

Like a drain, it is played several times, and only what every run agrees on is an answer.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

from cockpit.analysis.disruption.ample_room import has_ample_room
from cockpit.analysis.disruption.changes import without_those_ending
from cockpit.analysis.disruption.cures import Cure, cures
from cockpit.analysis.disruption.drain import DrainPlan, blind_spots
from cockpit.analysis.disruption.eviction_order import safe_order
from cockpit.analysis.disruption.harm import Answer, worst
from cockpit.analysis.disruption.majority import runs_etcd
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.disruption.roles import turns_of_primaries
from cockpit.analysis.disruption.sampling import (
    FEWEST_RUNS,
    chances,
    number_of_runs,
    placements_for_each,
    sample,
)
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.owners import is_of_job
from cockpit.analysis.strategy import Chance
from cockpit.analysis.window.node_marks import marks_by_node
from cockpit.analysis.window.rare_runs import steps_into_trouble
from cockpit.analysis.window.step import Setting, play_again, play_step
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.analysis.window.strain import Strain, seconds_for_a_turn
from cockpit.analysis.window.surge import Surge
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import Node
from cockpit.model.window import NodeMark, WindowRules
from cockpit.model.workload import Ref
from cockpit.system.progress import counted

MOST_TRIED_AT_ONCE = 8
_PLACEMENTS_FOR_A_GROUP = 100  # in the runs that try whether nodes are safe together
_RARE_EFFORT = 2  # times the placements of the whole runs, in the search for a rare one
_STEP_SECONDS = 3  # The window's own checks and writes take about this long for each step.
_REFUSING = (Answer.BLOCKED, Answer.OUTAGE)

_Run = list[StepPlan]


@dataclass(frozen=True)
class WindowPlan:
    steps: tuple[StepPlan, ...]
    rules: WindowRules
    runs: int = 1
    at_once: int = 0  # of the first nodes, up to MOST_TRIED_AT_ONCE
    cures: Mapping[str, Cure] = field(default_factory=dict)  # by the Pod's uid
    stay_cordoned: tuple[str, ...] = ()
    control_plane: tuple[str, ...] = ()
    etcd_members: int = 0  # These are the members of the control plane's etcd that can be seen.
    unread: tuple[Unread, ...] = ()
    blind_spots: tuple[Unread, ...] = ()
    evictions_in_doubt: bool = False
    unasked_templates: bool = False
    node_autoscaler: str = ""
    flags: tuple[str, ...] = ()  # with these, a pasted command reaches this cluster
    timeout: float = 0  # of each wait
    marks: Mapping[str, tuple[NodeMark, ...]] = field(default_factory=dict)  # by node
    # By peer group, this is how long one of its Pods takes to stop and its replacement to be available.
    turn_seconds: Mapping[Ref, float] = field(default_factory=dict)

    @property
    def nodes(self) -> list[str]:
        return [node for step in self.steps for node in step.nodes]

    def standing(self, step: StepPlan) -> Answer:
        return worst([self.standing_if_needs_exist(step), Answer.UNKNOWN if step.unseen else Answer.OK])

    def standing_if_needs_exist(self, step: StepPlan) -> Answer:
        """An unseen Secret is as much of a risk for one node as for several, so this settles the groups."""
        unsure = self.blind_spots or self.evictions_in_doubt
        return worst([step.standing, Answer.UNKNOWN]) if unsure else step.standing

    def verdict(self, step: StepPlan, node: str) -> Answer:
        """Returns the answer for one node. Unlike the standing, it tells of an outage that is allowed."""
        standing = self.standing(step)
        return Answer.OUTAGE if standing is Answer.OK and step.down_on(node) else standing

    @cached_property
    def answer(self) -> Answer:
        return worst([self.standing(step) for step in self.steps])

    @property
    def ok(self) -> bool:
        return self.answer is Answer.OK

    @property
    def is_otherwise_ok(self) -> bool:
        """True if the answer is ok, or would be if the unseen objects were known to exist."""
        return all(self.standing_if_needs_exist(step) is Answer.OK for step in self.steps)

    @property
    def may_start(self) -> bool:
        return self.answer not in _REFUSING

    @property
    def surges(self) -> dict[Ref, Surge]:
        return {surge.workload.ref: surge for step in self.steps for surge in step.surges}

    @cached_property
    def moves(self) -> Counter[tuple[str, str]]:
        """How often each Pod, or its replacement, is evicted in the likeliest run."""
        leaving = (p.pod for step in self.steps for p in step.pods if p.verdict is not Verdict.SKIP)
        return Counter((pod.namespace, pod.real_name) for pod in leaving)

    @property
    def moved_twice(self) -> int:
        return sum(times > 1 for times in self.moves.values())

    def seconds_for(self, strain: Strain) -> float:
        return strain.turns * self.turn_seconds[strain.group]

    def slowest(self, step: StepPlan) -> Strain | None:
        return max(step.strains, key=self.seconds_for, default=None)

    def seconds_of(self, step: StepPlan) -> float:
        """Estimates how long the step takes, without the work on its nodes or a wait for others."""
        slowest = self.slowest(step)
        return _STEP_SECONDS + (self.seconds_for(slowest) if slowest else 0)

    @property
    def pace_setters(self) -> list[tuple[Strain, int]]:
        """Returns the workloads that some step waits for longest, each with its turns in the whole window."""
        slowest = {
            strain.group: strain for strain in map(self.slowest, self.steps) if strain and strain.turns
        }
        turns = Counter[Ref]()
        for step in self.steps:
            turns.update({strain.group: strain.turns for strain in step.strains})
        ranked = sorted(
            (group for group in slowest if turns[group] > 1),
            key=lambda group: turns[group] * self.turn_seconds[group],
            reverse=True,
        )
        return [(slowest[group], turns[group]) for group in ranked]

    @property
    def seconds(self) -> float:
        return sum(map(self.seconds_of, self.steps))

    def as_drain(self, step: StepPlan, node: str) -> DrainPlan:
        return DrainPlan(
            node, tuple(p for p in step.pods if p.pod.node == node), cures=self.cures, flags=self.flags
        )


@dataclass(frozen=True)
class _SampledStep:
    """One step, played in several ways from the cluster that the likeliest run has left."""

    plans: list[StepPlan]  # the likeliest first
    cures: dict[str, Cure]


def safest_order(cluster: Cluster, nodes: Sequence[Node]) -> list[str]:
    """Cordoned nodes come first, as they take no Pods anyway; then each zone; and last the control plane.

    The nodes of primaries come late, so that a failover promotes a member on a node that is done already.
    """

    turns = turns_of_primaries(cluster, sorted(node.name for node in nodes))

    def rank(node: Node) -> tuple[object, ...]:
        leaving = sum(not stays_on_node(pod) for pod in cluster.pods.on_node(node.name))
        return node.control_plane, not node.cordoned, turns.get(node.name, 0), node.zone, leaving, node.name

    return [node.name for node in sorted(nodes, key=rank)]


def plan_window(
    cluster: Cluster,
    nodes: Sequence[str],
    setting: Setting,
    may_reorder: bool = False,
    evictions_in_doubt: bool = False,
) -> WindowPlan:
    cluster = without_those_ending(cluster, setting.now, set(nodes))
    plan = _plan(cluster, _arranged(cluster, nodes, setting, may_reorder), setting, evictions_in_doubt)
    # A group that is safe in the likeliest run may not be so in another.
    split: list[tuple[str, ...]] = []
    for step in plan.steps:
        is_safe = plan.standing_if_needs_exist(step) is Answer.OK
        split += [step.nodes] if is_safe else [(node,) for node in step.nodes]
    if len(split) > len(plan.steps):
        plan = plan_groups(cluster, split, setting, evictions_in_doubt)
    if not plan.is_otherwise_ok:
        return plan
    first = tuple(plan.nodes[: max(MOST_TRIED_AT_ONCE, setting.rules.parallel)])
    if len(first) > 1 and not _safe_together(cluster, first, setting):
        first = _grown(cluster, deque(first), setting, len(first) - 1)
    return replace(plan, at_once=len(first))


def plan_groups(
    cluster: Cluster, groups: Sequence[tuple[str, ...]], setting: Setting, evictions_in_doubt: bool = False
) -> WindowPlan:
    """Plans a window whose nodes are in order and in groups already."""
    nodes = {name for group in groups for name in group}
    cluster = state = without_those_ending(cluster, setting.now, nodes)
    steps = []
    for group in counted(groups, "Planning the window's steps"):
        step, state = _sampled_step(state, group, setting, len(nodes))
        steps.append(step)
    return _plan(cluster, steps, setting, evictions_in_doubt)


def _sampled_step(
    cluster: Cluster, group: tuple[str, ...], setting: Setting, window_size: int
) -> tuple[_SampledStep, Cluster]:
    """Returns the step, in an order of evictions if one helps, and the cluster after its likeliest run."""
    play_with = partial(play_step, cluster, group, setting)
    placements = placements_for_each(window_size) * len(group)
    runs = list(sample(play_with, placements))
    if first := safe_order(runs, play_with, placements):
        runs = list(sample(play_with, placements, first))
    likeliest, found = runs[0], {}
    if likeliest.plan.blocked:
        replay = partial(play_step, nodes=group, setting=setting, chance=Chance(), first=first)
        found = cures(cluster, likeliest, likeliest.plan.pods, replay)
    return _SampledStep([run.plan for run in runs], found), likeliest.cluster


def _plan(cluster: Cluster, steps: list[_SampledStep], setting: Setting, in_doubt: bool) -> WindowPlan:
    likeliest = [step.plans[0] for step in steps]
    if len(steps) == 1:
        runs = [[plan] for plan in steps[0].plans]
    else:
        runs = [likeliest, *_other_runs(cluster, likeliest, setting)]
    refused = all(any(step.standing in _REFUSING for step in run) for run in runs)
    if refused:  # a block is told only if no run avoids it
        runs.sort(key=lambda run: any(step.standing is Answer.BLOCKED for step in run))
    agreed = (_agreed([*(run[n] for run in runs), *step.plans[1:]], refused) for n, step in enumerate(steps))
    named = [node for step in likeliest for name in step.nodes if (node := cluster.node(name))]
    merged = tuple(replace(step, first=like.first) for step, like in zip(agreed, likeliest, strict=True))
    groups = {strain.group for step in merged for strain in step.strains}
    return WindowPlan(
        merged,
        setting.rules,
        len(runs),
        cures={uid: cure for step in steps for uid, cure in step.cures.items()},
        stay_cordoned=tuple(node.name for node in named if node.cordoned),
        control_plane=tuple(node.name for node in named if node.control_plane),
        etcd_members=sum(runs_etcd(cluster, node) for node in cluster.nodes),
        unread=tuple(cluster.unread.values()),
        blind_spots=blind_spots(cluster),
        evictions_in_doubt=in_doubt,
        unasked_templates=cluster.has_unasked_templates,
        node_autoscaler=cluster.node_autoscaler,
        marks=marks_by_node(cluster, [step.nodes for step in likeliest]),
        turn_seconds={group: seconds_for_a_turn(cluster, group) for group in groups},
    )


def _other_runs(cluster: Cluster, likeliest: _Run, setting: Setting) -> list[_Run]:
    """Plays the whole window again, since what a step meets depends on where earlier steps put the Pods."""
    if _needs_no_other_runs(cluster, likeliest):
        return []
    moving = sum(planned.replacement is not None for step in likeliest for planned in step.pods)
    nodes = sum(len(step.nodes) for step in likeliest)
    placements = placements_for_each(nodes) * nodes
    others = list(chances(number_of_runs(moving, placements)))[1:]
    runs = [list(_played(cluster, likeliest, setting, chance)) for chance in others]
    steps = [step for run in (likeliest, *runs) for step in run]
    plays = _RARE_EFFORT * placements // max(1, moving)
    # Where some replacement finds no node, a rare placement may leave another with none.
    is_close = any(step.may_wait for step in steps) and all(step.standing is Answer.OK for step in steps)
    if (
        is_close
        and plays > _RARE_EFFORT * FEWEST_RUNS
        and (begun := steps_into_trouble(cluster, likeliest, setting, plays))
    ):
        rest = _played(begun[-1].cluster, likeliest[len(begun) :], setting, Chance())
        runs.append([*(played.plan for played in begun), *rest])
    return runs


def _needs_no_other_runs(cluster: Cluster, likeliest: _Run) -> bool:
    """True if every Pod has room wherever the others go, and one more move would change no Pod's fate."""
    if any(step.surges or step.role_gaps for step in likeliest):
        return False
    moves = [p.replacement for step in likeliest for p in step.pods if p.replacement and not p.pod.stands_for]
    if any(is_of_job(cluster, new.like) or not new.like.healthy for new in moves):
        return False
    return has_ample_room(cluster, moves, nodes_out=max(len(step.nodes) for step in likeliest))


def _played(cluster: Cluster, like: _Run, setting: Setting, chance: Chance) -> Iterator[StepPlan]:
    for step in counted(like, "Trying the window with other choices of the scheduler"):
        played = play_again(cluster, step, setting, chance)
        yield played.plan
        cluster = played.cluster


def _arranged(
    cluster: Cluster, nodes: Sequence[str], setting: Setting, may_reorder: bool
) -> list[_SampledStep]:
    """Plays the likeliest run, which also settles the order of the nodes and their groups."""
    queue, put_off, steps = deque(nodes), set(), []
    for done in counted(range(len(nodes)), "Planning the window's nodes"):
        while len(nodes) - len(queue) <= done:
            group = _grown(cluster, queue, setting, setting.rules.parallel, may_reorder)
            step, after = _sampled_step(cluster, group, setting, len(nodes))
            # Another node's turn may leave room for this one's Pods.
            if may_reorder and queue and step.plans[0].lacks_room and group[0] not in put_off:
                put_off.add(group[0])
                queue.extend(group)
            else:
                steps.append(step)
                cluster = after
    return steps


def _grown(
    cluster: Cluster, queue: deque[str], setting: Setting, most: int, may_reorder: bool = False
) -> tuple[str, ...]:
    """Takes the next node from the queue, and those after it that are safe together with it."""
    group: tuple[str, ...] = (queue.popleft(),)
    for candidate in list(islice(queue, 2 * most)):
        if len(group) == most:
            break
        if _safe_together(cluster, (*group, candidate), setting):
            group = (*group, candidate)
            queue.remove(candidate)
        elif not may_reorder:
            break
    return group


def _safe_together(cluster: Cluster, group: tuple[str, ...], setting: Setting) -> bool:
    if any(node.control_plane or runs_etcd(cluster, node) for node in filter(None, map(cluster.node, group))):
        return False  # The API server and an etcd that runs in no Pod are out of our sight.
    runs = sample(partial(play_step, cluster, group, setting), _PLACEMENTS_FOR_A_GROUP)
    return all(run.plan.is_safe_as_a_group for run in runs)


def _agreed(steps: Sequence[StepPlan], refused: bool) -> StepPlan:
    """Merges one step's plans from all the runs, the likeliest first. If `refused`, none gets to the end."""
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
    strains = {strain.group: strain for strain in chosen.strains}
    for strain in (strain for step in steps for strain in step.strains if strain.is_beyond_its_pace):
        if strain.group not in strains or strain.short > strains[strain.group].short:
            strains[strain.group] = strain
    return replace(
        chosen,
        strains=tuple(strains.values()),
        down=tuple((allowed | {down.workload: down for down in chosen.down}).values()),
        surges=tuple(surges.values()),
        may_wait=may_wait,
        role_gaps=tuple(dict.fromkeys(gap for step in steps for gap in step.role_gaps)),
    )
