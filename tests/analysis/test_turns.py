"""Whether a plan's sampled runs find what every order of turns and every choice of node would.

test_drain_endings.py shows on the real scheduler that a budget's later turn can overtake a first eviction.
"""

import random
from collections import Counter, namedtuple
from dataclasses import replace
from functools import cache

import pytest

from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.model.selector import Selector
from tests.analysis.build import budget, cluster, node, owner, pod, spec

App = namedtuple("App", "name cpus needs_ssd replicas kind")
SSD = {"disk": "ssd"}
CASES = 120


class Case:
    """All Pods are on the node a, and those of one workload leave one at a time."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.free = tuple(chance.choice([2, 3, 4, 5, 6]) for _ in range(3))
        self.has_ssd = (True, chance.random() < 0.3, False)
        self.apps = [
            App(
                f"w{number}",
                chance.choice([1, 1, 2, 3]),
                chance.random() < 0.4,
                chance.choice([1, 2, 2, 3]),
                chance.choice(["ReplicaSet", "StatefulSet"]),
            )
            for number in range(chance.choice([2, 2, 3]))
        ]

    def plan(self):
        records = [node("a", 99_000, SSD)]
        for name, cpus, has_ssd in zip("bcd", self.free, self.has_ssd, strict=True):
            records.append(node(name, cpus * 1000, SSD if has_ssd else {}))
        for app in self.apps:
            labels, needs = (
                {"app": app.name},
                spec(app.cpus * 1000, node_selector=SSD if app.needs_ssd else {}),
            )
            own = {"labels": labels, "owner": owner(app.kind, app.name), "spec": needs}
            records += [pod(f"{app.name}-{n}", "a", **own) for n in range(app.replicas)]
            records.append(
                replace(budget(app.replicas, app.replicas - 1, app.name), selector=Selector.of(labels))
            )
        return plan_drain(cluster(*records), "a", DrainOptions(ordered=True), 1000)

    def can_strand_a_pod(self, first):
        """By trying everything. `first` names the workloads of the Pods that go before the rest."""

        def less(numbers, index, by):
            return (*numbers[:index], numbers[index] - by, *numbers[index + 1 :])

        @cache
        def strands(free, left, first):
            for index, app in enumerate(self.apps):
                if not left[index] or first[:1] not in ((), (app.name,)):
                    continue
                hosts = [
                    n for n in range(3) if free[n] >= app.cpus and (self.has_ssd[n] or not app.needs_ssd)
                ]
                after = (strands(less(free, n, app.cpus), less(left, index, 1), first[1:]) for n in hosts)
                if not hosts or any(after):
                    return True
            return False

        return strands(self.free, tuple(app.replicas for app in self.apps), first)


def test_a_plan_says_fits_only_where_no_order_of_turns_strands_a_pod():
    seen = Counter()
    for seed in range(CASES):
        case = Case(seed)
        plan = case.plan()
        fits = plan.fits is True and not plan.blocked
        assert fits != case.can_strand_a_pod(tuple(each.owner.name for each in plan.first)), seed
        seen[fits, bool(plan.first)] += 1
    assert min(seen[True, True], seen[True, False], seen[False, False]) >= 5


@pytest.mark.parametrize(("spare", "fits"), [(50, None), (1190, None), (1200, True)])
def test_a_full_node_has_few_runs_but_still_sees_a_pod_crowded_out_of_its_only_place(spare, fits):
    only_place = replace(node("b", labels=SSD), allocatable={"cpu": 2000 + spare, "pods": 200_000})
    nodes = [node("a", 9000, SSD), only_place, *(node(f"c{n}") for n in range(30))]
    large = pod("db-0", "a", owner=owner("StatefulSet", "db"), labels={}, spec=spec(2000, node_selector=SSD))
    seen = cluster(*nodes, large, *(pod(f"web-{n}", "a", spec=spec(10)) for n in range(120)))
    plain, ordered = (plan_drain(seen, "a", DrainOptions(ordered=on), 1000) for on in (False, True))
    assert (plain.fits, ordered.fits) == (fits, True)
