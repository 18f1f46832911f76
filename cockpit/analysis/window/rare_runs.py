"""Looks for a night that goes wrong only after several unlikely choices of the scheduler.

Whole runs mostly repeat the common placements. Here each distinct placement that a step can end in is
carried into the next step equally often, however seldom it arose.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import count

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.scheduling import Chance
from cockpit.analysis.window.step import PlayedStep, Setting, play_step
from cockpit.model.cluster import Cluster

_PLAYS_FROM_A_PLACEMENT, _MOST_PLAYS_OF_A_STEP = 24, 128


def steps_into_trouble(
    cluster: Cluster, groups: Sequence[tuple[str, ...]], setting: Setting, plays: int
) -> list[PlayedStep]:
    """Up to the first that is not ok, or none. Each step is played at most `plays` times."""
    chances = map(Chance.blind, count())
    paths: list[list[PlayedStep]] = [[]]
    for group in groups:
        longer: dict[Hashable, list[PlayedStep]] = {}
        for turn in range(min(plays, _MOST_PLAYS_OF_A_STEP, _PLAYS_FROM_A_PLACEMENT * len(paths))):
            path = paths[turn % len(paths)]
            played = play_step(path[-1].end if path else cluster, group, setting, next(chances))
            if played.plan.standing is not Answer.OK:
                return [*path, played]
            longer.setdefault(_placement(played.end), [*path, played])
        paths = list(longer.values())
    return []


def _placement(cluster: Cluster) -> Hashable:
    return frozenset(Counter((pod.node, pod.owner) for pod in cluster.pods).items())
