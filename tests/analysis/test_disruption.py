"""The changes to a cluster and the indexes under them, against the plain way of working out the same."""

import random
from dataclasses import replace

import pytest

from cockpit.analysis.audit import audit
from cockpit.analysis.disruption.changes import cordon, evict, place_replicas, uncordon, with_replicas
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.strategy import Chance
from cockpit.analysis.topology import skews
from cockpit.decode.by_kind import DECODERS
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.cluster import Cluster
from cockpit.model.objects import HOSTNAME
from cockpit.model.pod import PodTerm, SpreadRule
from cockpit.model.selector import Selector
from tests.analysis.build import APP, node, pod, spec
from tests.benchmarks.audit import crowd

ZONE = "zone"


def drawn(seed):
    pick = random.Random(seed).choice
    nodes = [
        node(
            f"n{n}",
            pick([300, 1000, 2000]),
            pick([{ZONE: pick("abc")}] * 8 + [{}]),
            cordoned=not pick(range(8)),
        )
        for n in range(pick(range(2, 12)))
    ]
    rules = [
        SpreadRule(key, pick([1, 2]), True, pick([Selector.of(APP)] * 5 + [Selector()]), pick([1, 1, 4]))
        for key in (HOSTNAME, ZONE)
        if pick([True, False])
    ]
    apart = (PodTerm(pick([HOSTNAME, ZONE]), Selector.of(APP)),) if not pick(range(5)) else ()
    like = pod("like", "", spec=spec(pick([0, 100, 150]), spread=tuple(rules), anti_affinity=apart))
    there = [pod(f"p{n}", pick(nodes).name, labels=pick([APP, {}])) for n in range(pick(range(8)))]
    return Cluster.of([*nodes, *there]), like


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_many_replicas_land_as_they_would_one_by_one(first):
    for seed in range(first, first + 50):
        cluster, like = drawn(seed)
        plain, expected = cluster, []
        while len(expected) < 30 and "" not in expected:
            judge = NodeFilter(plain, like)
            open_nodes = [each for each in plain.nodes if judge.obstacle(each) is None]
            expected.append(min(open_nodes, key=judge.cpu_share).name if open_nodes else "")
            plain = Cluster.of(
                [*plain.nodes, *plain.pods, replace(like, name=f"+{len(expected)}", node=expected[-1])]
            )
        assert [new.node for new in place_replicas(cluster, like, 30)] == expected, seed


@pytest.mark.parametrize("most_edits", [2, 512])
def test_a_change_leaves_the_cluster_before_it_alone_and_its_own_indexes_true(monkeypatch, most_edits):
    def answers(cluster):
        pods = cluster.pods
        honouring = tuple(replace(rule, honor_taints=True) for rule in like.spec.spread)
        return (
            [
                (sorted(p.name for p in pods.on_node(n.name)), pods.requested_on(n.name))
                for n in cluster.nodes
            ],
            [sorted(p.name for p in pods.matching(Selector.of(APP), where)) for where in ("shop", None)],
            sorted(p.name for p in pods.that_may_repel(APP)),
            [skews(cluster, each) for each in (like, replace(like, spec=spec(spread=honouring)))],
        )

    changes = [
        lambda cluster: with_replicas(cluster, place_replicas(cluster, like, 3)),
        lambda cluster: cordon(cluster, ["n0"]),
        lambda cluster: evict(cluster, list(cluster.pods.on_node("n0")), Chance()).cluster,
        lambda cluster: uncordon(cluster, ["n0"]),
    ]
    monkeypatch.setattr("cockpit.model.indexes._MOST_EDITS", most_edits)
    for seed in range(50):
        cluster, like = drawn(seed)
        for change in changes * 2:
            before, changed = answers(cluster), change(cluster)
            assert answers(changed) == answers(Cluster.of([*changed.nodes, *changed.pods]))
            assert answers(cluster) == before
            cluster = changed


def test_an_audit_of_ten_times_the_cluster_judges_about_ten_times_the_nodes(monkeypatch):
    def judged(tenths):
        calls.clear()
        audit(
            Cluster.of(DECODERS[raw["kind"]](raw) for raw in crowd(tenths, 60) if raw["kind"] in DECODERS),
            ControllerSettings(),
        )
        return len(calls)

    calls, obstacle = [], NodeFilter.obstacle
    monkeypatch.setattr(NodeFilter, "obstacle", lambda *given: calls.append(1) or obstacle(*given))
    assert judged(10) <= 15 * judged(1)


@pytest.mark.parametrize(
    "need", [{"scheduler": "volcano"}, {"has_resource_claims": True}, {"claims": ("data",)}]
)
def test_replicas_with_a_need_that_is_not_judged_are_not_said_to_fit(need):
    added = place_replicas(Cluster.of([node("a")]), pod("p", "", spec=spec(**need)), 2)
    assert [new.fits for new in added] == [None]
