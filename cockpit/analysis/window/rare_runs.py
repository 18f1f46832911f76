"""Looks for a night that goes wrong only after several unlikely choices of the scheduler.

Whole runs mostly repeat the common placements. Here each distinct placement that a step can end in is
carried into the next step equally often, however seldom it arose.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.sampling import strategies
from cockpit.analysis.strategy import Chance, NodeChoice
from cockpit.analysis.window.step import Setting, StepPlay, play_again
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.model.cluster import Cluster

_PLAYS_FROM_A_PLACEMENT, _MOST_PLAYS_OF_A_STEP = 48, 256


def steps_into_trouble(
    cluster: Cluster, steps: Sequence[StepPlan], setting: Setting, plays: int
) -> list[StepPlay]:
    """Returns a run up to its first step that is not ok, if one is found in `plays` plays of each step."""
    chances = (Chance(strategy) for strategy in strategies() if strategy.nodes is NodeChoice.ANY)
    paths: list[list[StepPlay]] = [[]]
    for step in steps:
        longer: dict[Hashable, list[StepPlay]] = {}
        for turn in range(min(plays, _MOST_PLAYS_OF_A_STEP, _PLAYS_FROM_A_PLACEMENT * len(paths))):
            path = paths[turn % len(paths)]
            played = play_again(path[-1].cluster if path else cluster, step, setting, next(chances))
            if played.plan.standing is not Answer.OK:
                return [*path, played]
            longer.setdefault(_placement([*path, played]), [*path, played])
        paths = list(longer.values())
    return []


def _placement(path: Sequence[StepPlay]) -> Hashable:
    """Returns a value that is equal for runs which leave as many Pods of each owner on each node."""
    touched = [planned.pod for played in path for planned in played.plan.pods]
    touched += [victim for played in path for victim in played.victims]
    owners = {pod.owner.uid for pod in touched if pod.owner}
    pods = path[-1].cluster.pods
    return frozenset(Counter((pod.node, uid) for uid in owners for pod in pods.owned_by(uid)).items())
