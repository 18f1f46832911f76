"""Which runs a forecast makes. Only what all of them agree on is an answer."""

import math
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from typing import TypeVar

from cockpit.analysis.disruption.ample_room import has_ample_room
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.scheduling import kin
from cockpit.analysis.strategy import Chance, NodeChoice, Strategy
from cockpit.model.pod import Pod

P = TypeVar("P", bound=Play)

Order = tuple[Pod, ...]  # the Pods that are evicted first, one by one

FEWEST_RUNS, _MOST_RUNS = 3, 64
_PLACEMENTS_FOR_A_NODE = 500  # over all the runs
_MOST_PLACEMENTS = 10_000  # for one answer, however many nodes it is about
_MOST_AT_RISK = 4  # Pods that get a run of their own


def placements_for_each(nodes: int = 1) -> int:
    """Returns how many Pods the runs may place for each node, in an answer about this many nodes."""
    return min(_PLACEMENTS_FOR_A_NODE, _MOST_PLACEMENTS // max(1, nodes))


def number_of_runs(moving: int, placements: int) -> int:
    """`moving` is how many Pods one run places."""
    return max(FEWEST_RUNS, min(_MOST_RUNS, placements // moving)) if moving else 1


def strategies() -> Iterator[Strategy]:
    """Yields the likeliest strategy, and then others without end.

    The lists differ in length, so that each choice in one of them meets each choice in the others.
    """
    yield Strategy()
    node_choices = cycle([NodeChoice.FULLEST, NodeChoice.ANY, NodeChoice.EMPTIEST])
    turns_missed = cycle([math.inf, math.inf, 1, math.inf, 2])
    victims_first = cycle([False, False, True, False])
    start_together = cycle([False, True])
    for seed in count(1):
        yield Strategy(
            next(node_choices),
            seed,
            next(turns_missed),
            victims_are_replaced_first=next(victims_first),
            pods_start_together=next(start_together),
        )


def chances(runs: int) -> Iterator[Chance]:
    return map(Chance, islice(strategies(), runs))


def sample(
    play_with: Callable[[Chance, Order], P], placements: int, first: Order = (), times: int = 1
) -> Iterator[P]:
    """Yields the likeliest run. Unless the cluster has ample room, it goes on to yield the others."""
    likeliest = play_with(Chance(), first)
    yield likeliest
    replacements = [likeliest.standing(uid) for uid in likeliest.created]
    if not likeliest.extra_replicas and has_ample_room(likeliest.start, replacements):
        return
    for chance in islice(chances(times * number_of_runs(len(replacements), placements)), 1, None):
        yield play_with(chance, first)
    for pod in _with_fewest_places(likeliest):
        yield play_with(Chance(Strategy(NodeChoice.EMPTIEST, seed=0, replaced_last=pod)), first)


def _with_fewest_places(play: Play) -> list[Pod]:
    """Returns the replacements whose every place the others could fill, which random runs seldom try."""
    placed = (new.made for new in map(play.standing, play.created) if new.made and new.node)
    moving, counted = len(play.created), []
    for pod in {kin(made): made for made in placed}.values():
        others = (node for node in play.start.nodes if node.name not in play.nodes)
        places = len(list(islice(NodeFilter(play.start, pod).open_nodes(others), moving)))
        if places < moving:
            counted.append((places, pod))
    return [pod for _, pod in sorted(counted, key=lambda each: each[0])[:_MOST_AT_RISK]]
