"""The rules of a window's plan, with no cluster."""

from dataclasses import replace

import pytest

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import EvictionRefusal
from cockpit.analysis.window.plan import plan_window, safest_order
from cockpit.analysis.window.step import Setting
from cockpit.analysis.window.surge import NoSurge
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Unread
from cockpit.model.makers import JobRules
from cockpit.model.objects import CONTROL_PLANE, CORDON, HOSTNAME
from cockpit.model.pod import HostPort, Owner, PodTerm, SpreadRule, Toleration
from cockpit.model.selector import Selector
from cockpit.model.storage import Claim
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref, Template, Workload
from cockpit.present.window_plan import window_plan_document, window_plan_lines
from tests.analysis.build import budget, cluster, maker, node, owner, pod, spec

NODES = [node("a"), node("b")]
WEB = Ref("Deployment", "shop", "web")
APART = (PodTerm(HOSTNAME, Selector.of({"app": "web"})),)


def deployment(*hosts, name="web", template=None, **more):
    """With its Pods."""
    labels, template = {"app": name, "pod-template-hash": "h"}, template or spec()
    fields = {
        "strategy": "RollingUpdate",
        "max_surge": "25%",
        "max_unavailable": "25%",
        "replicas": len(hosts),
        "ready": len(hosts),
        **more,
    }
    own = {"labels": labels, "owner": owner(name=f"{name}-h"), "spec": template}
    workload = Workload(
        "Deployment",
        name,
        "shop",
        name,
        selector=Selector.of({"app": name}),
        template=Template(labels, template),
        **fields,
    )
    return [workload, *(pod(f"{name}-{n}", host, **own) for n, host in enumerate(hosts))]


def stateful_set(*hosts, name="db", **more):
    """With its Pods."""
    labels, of = {"app": name}, owner("StatefulSet", name)
    own = {"selector": Selector.of(labels), "template": Template(labels, spec()), "replicas": len(hosts)}
    workload = Workload("StatefulSet", name, "shop", of.uid, **own, **more)
    return [workload, *(pod(f"{name}-{n}", host, labels=labels, owner=of) for n, host in enumerate(hosts))]


def planned(*records, nodes="ab", unread=None, reorder=False, seen=None, **rules):
    seen = seen or cluster(*records, unread=unread)
    return plan_window(seen, list(nodes), Setting(WindowRules(**rules), 1000), reorder)


def text(plan):
    return " ".join(row.plain for row in window_plan_lines(plan, None, "", 2000))


def steps(plan, key):
    return [step[key] for step in window_plan_document(plan)["steps"]]


def test_two_replicas_on_one_node_leave_in_turn_though_a_drain_would_take_both():
    plan = planned(*NODES, *deployment("a", "a"))
    assert plan.ok
    assert [[pod["verdict"] for pod in pods] for pods in steps(plan, "pods")] == [["evict", "wait"]] * 2
    assert [pod["moved_before"] for pods in steps(plan, "pods") for pod in pods] == [False, False, True, True]
    assert (len(plan.moves), plan.moved_twice, plan.at_once) == (2, 2, 1)


@pytest.mark.parametrize("allowed", ["shop/web", "shop/*"])
def test_a_single_replica_goes_down_at_each_node_and_that_must_be_allowed_by_name(allowed):
    records = [*NODES, *deployment("a")]
    refused = planned(*records, allowed_outages=("shop/webs", "other/*"))
    assert (refused.answer, refused.may_start) == (Answer.OUTAGE, False)
    assert "--fix adds a temporary replica" in text(refused)
    plan = planned(*records, allowed_outages=(allowed,))
    assert plan.ok
    assert (steps(plan, "verdict"), steps(plan, "down")) == (["outage"] * 2, [["shop/web"]] * 2)


def test_a_block_that_only_some_runs_meet_is_not_told_as_certain():
    """Once the node is back, a Pod that was Pending all along races the others for its room."""
    nodes = [node("a", 3900), node("b", 3900)]
    big = deployment("a", "b", "b", "", name="big", template=spec(1500))
    big[-1] = replace(big[-1], phase="Pending", readiness="")
    pinned = deployment("a", "a", template=spec(900, node_selector={HOSTNAME: "a"}))
    assert planned(*nodes, *big, *pinned, nodes="a").answer is Answer.OUTAGE
    assert planned(*nodes, *big, *pinned, nodes="a", allowed_outages=("shop/web",)).answer is Answer.UNKNOWN


def test_a_block_that_takes_several_unlikely_placements_is_found():
    """As the real scheduler has done: if `solo` ends on a beside two of `zoned`, `even` has no room there."""

    def spread(name, key, **more):
        return spec(400, spread=(SpreadRule(key, 1, True, Selector.of({"app": name}), **more),))

    nodes = [node(name, 3900, {"zone": zone}) for name, zone in zip("abcd", "xyxy", strict=True)]
    pinned = {host: spec(1500, node_selector={HOSTNAME: host}) for host in "ab"}
    records = [
        *(part for host in "ab" for part in deployment(host, name=f"db{host}", template=pinned[host])),
        *deployment("c", name="solo", template=spread("solo", "zone")),
        *deployment("b", "d", name="port", template=spec(1500, host_ports=(HostPort(80, "TCP", ""),))),
        *deployment(*"abcd", name="even", template=spread("even", HOSTNAME, honor_taints=True)),
        *deployment(*"acc", name="zoned", template=spec(900, node_selector={"zone": "x"})),
    ]
    rules = {"nodes": "acbd", "fix": True, "allowed_outages": ("shop/dba", "shop/dbb")}
    plan = planned(*nodes, *records, **rules)
    assert plan.answer is Answer.UNKNOWN
    assert "At worst" in text(plan)
    assert "Deployment shop/even stays short" in text(plan)
    roomy = planned(*(node(each.name, 5200, each.labels) for each in nodes), *records, **rules)
    assert roomy.ok
    assert "a rare placement" in text(roomy)


def test_fix_gets_a_single_replica_past_its_budget_and_lists_the_change():
    records = [*NODES, *deployment("a"), budget(1, 1), Autoscaler("web", WEB, 1, 1, ())]
    assert steps(planned(*records), "verdict") == ["blocked", "ok"]
    plan = planned(*records, fix=True)
    assert plan.ok and steps(plan, "fixes") == [["shop/web"]] * 2
    assert (
        "from 1 replica to 2, and back, through minReplicas of HPA web (1 to 2) and its maxReplicas"
        in text(plan)
    )


@pytest.mark.parametrize(
    ("why", "records"),
    [
        (NoSurge.NEVER_SURGES, deployment("a", strategy="Recreate")),
        (NoSurge.NEVER_SURGES, deployment("a", max_surge="0%")),
        (
            NoSurge.SINGLE_WRITER,
            [
                *deployment("a", template=spec(claims=("data",))),
                Claim("data", "shop", access_modes=("ReadWriteOnce", "ReadOnlyMany")),
            ],
        ),
        (NoSurge.SCALED_BY_ANOTHER, deployment("a", owner=Owner("Shop", "mine", "x"))),
        (NoSurge.SCALED_BY_ANOTHER, [*deployment("a"), Autoscaler("web", WEB, 1, 3, (), keda="web")]),
        (NoSurge.NO_ROOM, deployment("a", template=spec(node_selector={HOSTNAME: "a"}))),
        (NoSurge.DOES_NOT_HELP, [*deployment("a"), budget(1, 1, min_available="100%")]),
        (NoSurge.NOT_A_DEPLOYMENT, [pod("db-0", "a", owner=owner("StatefulSet", "db"))]),
    ],
)
def test_fix_is_not_used_where_two_copies_are_not_known_to_be_safe_or_do_not_help(why, records):
    plan = planned(*NODES, *records, nodes="a", fix=True)
    assert (plan.may_start, plan.surges, list(plan.steps[0].unfixed.values())) == (False, {}, [why])
    assert "--fix cannot help" in text(plan)


def test_a_replacement_may_wait_for_its_node_while_the_workload_keeps_serving():
    plan = planned(*NODES, *deployment("a", "b", template=spec(anti_affinity=APART)), budget(2, 1))
    assert plan.ok and steps(plan, "pending") == [["shop/web"]] * 2 and plan.moved_twice == 0


def test_a_node_that_stays_cordoned_never_takes_its_pod_back():
    nodes = [node("a", cordoned=True, taints=(CORDON,)), node("b")]
    plan = planned(*nodes, *deployment("a", "b", template=spec(anti_affinity=APART)))
    assert steps(plan, "verdict") == ["ok", "outage"]
    assert "a is cordoned already, and will stay so" in text(plan)


def test_a_pod_that_was_pending_all_along_may_take_the_place_of_its_sibling():
    workload, *pods, surplus = deployment("a", "b", "", template=spec(anti_affinity=APART))
    waiting = replace(surplus, phase="Pending", readiness="", message="0/2 nodes are available")
    assert planned(*NODES, workload, *pods, waiting).ok


def test_a_job_uses_up_its_retries_over_the_night():
    job = pod("job-0", "a", owner=Owner("Job", "job", "job", "batch/v1"))
    plan = planned(*NODES, job, maker(job, job=JobRules(backoff_limit=1)))
    assert [[each.must_finish for each in step.pods] for step in plan.steps] == [[False], [True]]
    assert plan.answer is Answer.UNKNOWN and steps(plan, "down") == [[], []]


def test_a_replacement_that_never_starts_blocks_the_window():
    _, *pods = deployment("a", "b")
    gated = maker(pods[0], template=Template(pods[0].labels, spec(gates=("wait",))))
    plan = planned(*NODES, *pods, gated, nodes="a")
    assert plan.answer is Answer.BLOCKED and "stays short of Pods even once the node is back" in text(plan)


def test_a_pod_that_ignores_the_cordon_is_not_safe_alone():
    plan = planned(
        *NODES, *deployment("a", "a", template=spec(tolerations=(Toleration(operator="Exists"),))), nodes="a"
    )
    assert plan.answer is Answer.UNKNOWN and "does not keep its replacement off" in text(plan)


def test_pods_that_land_back_on_the_node_must_be_ones_that_a_budget_or_a_job_can_spare():
    stays, full = spec(tolerations=(Toleration(operator="Exists"),)), [node("a"), node("b", 100)]
    served = deployment("a", "a", "b", template=stays)
    assert planned(*full, *served, nodes="a").ok
    assert not planned(*full, *served, budget(3, 2), nodes="a").may_start
    job = pod("job-0", "a", owner=Owner("Job", "job", "job", "batch/v1"), spec=stays)
    assert steps(planned(node("a"), job, maker(job, job=JobRules(backoff_limit=1)), nodes="a"), "down") == [
        ["shop/job"]
    ]


def test_only_a_placeholder_may_be_preempted_without_a_word():
    full = [node(name, 100) for name in "abcd"]
    urgent, low = deployment("a", "b", template=spec(priority=100)), spec(priority=-1)
    spare = deployment("c", "d", name="spare", template=low)
    guarded = replace(budget(2, 2, "spare"), selector=Selector.of({"app": "spare"}))
    job = pod("job-0", "c", owner=Owner("Job", "job", "job", "batch/v1"), labels={}, spec=low)
    assert planned(*full, *urgent, *spare, nodes="a").answer is Answer.OK
    assert planned(*full, *urgent, *spare, guarded, nodes="a").answer is Answer.UNKNOWN
    assert planned(*full[:3], *urgent, job, nodes="a").answer is Answer.OUTAGE


def test_what_was_not_checked_is_never_ok():
    workload, ready, other = deployment("a", "b")
    starting = replace(other, readiness="False", readiness_since=990)
    operated = [replace(each, owner=Owner("Kafka", "k", "k", "x.io/v1")) for each in (ready, other)]
    newer = maker(
        ready,
        template=Template(
            ready.labels, replace(spec(), containers=(replace(spec().containers[0], image="new"),))
        ),
    )
    blind = {"PodDisruptionBudget": Unread("poddisruptionbudgets")}
    unowned = plan_window(replace(cluster(*NODES, *operated), makers={}), "a", Setting(WindowRules(), 1000))
    for plan, words in (
        (planned(*NODES, workload, ready, starting, nodes="a"), "still starting becomes Ready"),
        (planned(*NODES, workload, ready, other, newer, nodes="a"), "another image"),
        (planned(*NODES, workload, ready, other, unread=blind), "you may not list poddisruptionbudgets"),
        (planned(node("a", readiness="Unknown"), nodes="a"), "stops unless the work revives it"),
        (unowned, "does not know what this Kafka does"),
    ):
        assert (plan.answer, plan.ok, plan.may_start) == (Answer.UNKNOWN, False, True)
        assert words in text(plan)


def test_only_nodes_that_are_safe_together_are_grouped():
    nodes = [*map(node, "abcd"), node("e", labels={CONTROL_PLANE: ""})]
    pinned = [pod(f"web-{host}", host, spec=spec(node_selector={"pair": "yes"})) for host in "ab"]
    nodes[:2] = [node(name, labels={"pair": "yes"}) for name in "ab"]
    given = planned(*nodes, *pinned, nodes="abcde", parallel=3)
    assert [step.nodes for step in given.steps] == [("a",), ("b", "c", "d"), ("e",)] and given.at_once == 1
    chosen = planned(*nodes, *pinned, nodes="abcde", parallel=3, reorder=True)
    assert [step.nodes for step in chosen.steps] == [("a", "c", "d"), ("b",), ("e",)] and chosen.at_once == 3


def test_the_safest_order_ends_with_the_control_plane_and_puts_off_a_node_that_lacks_room():
    zone = "topology.kubernetes.io/zone"
    nodes = [
        node("cp", labels={CONTROL_PLANE: ""}),
        node("y", labels={zone: "2"}),
        node("z", labels={zone: "1"}),
        node("x", labels={zone: "3"}, cordoned=True),
    ]
    assert safest_order(cluster(*nodes), nodes) == ["x", "z", "y", "cp"]
    # The large Pod fits nowhere until b has been emptied.
    small = deployment("b", "b", "c", "c", name="small", template=spec(900))
    records = [
        node("a", 3000),
        node("b", 3000),
        node("c", 3600),
        *deployment("a", template=spec(2500)),
        *small,
    ]
    assert not planned(*records, nodes="ab", fix=True).may_start
    assert planned(*records, nodes="ab", fix=True, reorder=True).nodes == ["b", "a"]


def test_a_pod_whose_room_a_later_turn_could_take_is_evicted_first():
    """As the real scheduler has done: both Pods of web can land on b before db-0 has stopped."""
    ssd = {"disk": "ssd"}
    own = {"owner": owner("StatefulSet", "db"), "labels": {"app": "db"}}
    records = [
        *(node("a", 4000, ssd), node("b", 3000, ssd), node("c"), node("d", 2000, ssd)),
        *(pod(f"db-{n}", host, **own, spec=spec(2000, node_selector=ssd)) for n, host in enumerate("ad")),
        *deployment("a", "a", template=spec(1000)),
    ]
    plan = planned(*records, nodes="a")
    assert (steps(plan, "evicted_first"), plan.steps[0].may_wait) == ([["shop/db-0"]], {})
    assert "so shop/db-0 is evicted first" in text(plan)


def test_a_crowded_node_gets_a_run_aimed_at_the_pod_with_only_one_place():
    ssd = {"disk": "ssd"}
    only_place = replace(node("b", labels=ssd), allocatable={"cpu": 3190, "pods": 200_000})
    nodes = [node("a", 9000, ssd), only_place, *(node(f"c{n}") for n in range(30))]
    large = deployment("a", name="db", template=spec(2000, node_selector=ssd))
    small = deployment(*"a" * 120, "c0", template=spec(10))
    plan = planned(*nodes, *large, *small, nodes="a", allowed_outages=("shop/db",))
    assert (plan.ok, steps(plan, "evicted_first")) == (True, [["shop/db-0"]])


@pytest.mark.parametrize("hosts", ["a", "aa", "ab"])
@pytest.mark.parametrize("budgets", [[], [budget(2, 1)]])
def test_a_webhook_that_refuses_an_eviction_blocks_whatever_else_the_pod_waits_for(hosts, budgets):
    records = deployment(*hosts)
    refusals = {each.uid: EvictionRefusal("the webhook says no", False) for each in records[1:]}
    setting = Setting(WindowRules(allowed_outages=("shop/web",)), 1000, refusals)
    plan = plan_window(cluster(*NODES, *records, *budgets), ["a"], setting)
    assert steps(plan, "verdict") == ["blocked"]
    assert {each["verdict"] for each in steps(plan, "pods")[0]} == {"blocked"}
    assert "the webhook says no" in text(plan)


def test_a_roomy_cluster_is_played_once():
    records = [*map(node, "abcd"), *deployment("a", "b", template=spec(anti_affinity=APART)), budget(2, 1)]
    roomy = planned(*records, nodes="abcd")
    assert (roomy.ok, roomy.runs) == (True, 1)
    assert planned(*records, *deployment("c", "d", name="big", template=spec(3000)), nodes="abcd").runs > 1
