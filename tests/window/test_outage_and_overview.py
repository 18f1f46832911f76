"""The rules of an outage's answer and of the overview's rows, with no cluster."""

from dataclasses import replace

from cockpit.analysis.disruption.outage import Outages
from cockpit.analysis.overview import overview
from cockpit.analysis.window.progress import shortfall
from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, Metric
from cockpit.model.cluster import Unread
from cockpit.model.objects import UNREACHABLE
from cockpit.model.pod import Owner, SpreadRule, Toleration
from cockpit.model.selector import Selector
from cockpit.model.workload import Condition, Ref
from cockpit.present.outage import outage_document
from cockpit.present.overview import overview_lines
from cockpit.present.words.overview import problems
from tests.analysis.build import budget, cluster, node, owner, pod, spec
from tests.window.test_plan import APART, NODES, WEB, deployment

USUAL = (Toleration(UNREACHABLE.key, "Exists", effect="NoExecute", seconds=300),)


def outage(seen, lost, now):
    return Outages(seen, now).of(lost)


def lose(*records, lost="a", unread=None):
    return outage_document([outage(cluster(*NODES, *records, unread=unread), lost, 1000)], 50)["cases"][0]


def busy(percent):
    status = AutoscalerStatus(2, 2, (percent,), {"ScalingActive": Condition("True")})
    return Autoscaler("web", WEB, 2, 6, (Metric("Resource", "cpu", "Utilization", 50),), status=status)


def test_no_budget_helps_and_recovery_is_the_grace_the_toleration_and_the_start_up():
    workload, only = deployment("a", template=spec(tolerations=USUAL))
    (web,) = lose(workload, replace(only, created=100, readiness_since=112), budget(1, 1))["workloads"]
    assert (web["down"], web["ready"], web["pending"], web["recovery_seconds"]) == (True, 0, 0, 50 + 300 + 12)


def test_a_pod_with_no_new_place_never_recovers():
    (web,) = lose(*deployment("a", "b", template=spec(anti_affinity=APART)))["workloads"]
    assert (web["down"], web["ready"], web["pending"], web["recovery_seconds"]) == (False, 1, 1, None)


def test_a_sibling_that_was_pending_all_along_may_take_the_new_place():
    skewed = spec(spread=(SpreadRule("zone", 1, True, Selector.of({"app": "web"})),))
    workload, *pods, waiting = deployment("a", "a", "", template=skewed)
    nodes = [
        node("a", labels={"zone": "1"}),
        node("b", labels={"zone": "1"}),
        node("c", labels={"zone": "2"}, cordoned=True),
    ]
    found = outage(
        cluster(*nodes, workload, *pods, replace(waiting, phase="Pending", readiness="")), "a", 1000
    )
    assert [(each.lost, each.pending) for each in found.casualties] == [(2, 1)]


def test_a_stateful_set_waits_for_a_deletion_and_a_pod_that_tolerates_everything_for_its_node():
    stays = spec(tolerations=(Toleration(operator="Exists"),))
    found = lose(pod("db-0", "a", owner=owner("StatefulSet", "db")), *deployment("a", template=stays))
    db, web = found["workloads"]
    assert (db["awaits_deletion"], db["pending"], db["recovery_seconds"]) == (True, 0, None)
    assert web["recovery_seconds"] is None and "only with the node" in web["text"]


def test_the_load_fits_on_the_survivors_only_within_their_requests():
    def fits(autoscaler):
        return lose(*deployment("a", "b"), autoscaler)["workloads"][0]["load_fits"]

    assert [fits(busy(50)), fits(busy(51)), fits(replace(busy(10), status=None))] == [True, False, None]


def test_a_workload_that_the_replacements_preempt_goes_down_too():
    records = [*deployment("a", "b", template=spec(priority=100)), *deployment("c", name="low")]
    found = outage(cluster(*(node(name, 100) for name in "abc"), *records), "a", 1000)
    assert [(each.workload.name, each.lost, each.preempted) for each in found.down] == [("low", 0, 1)]


def test_recovery_is_unknown_where_no_pod_shows_how_long_it_takes_to_start():
    workload, only = deployment("a")
    assert lose(workload, replace(only, readiness="False"))["workloads"][0]["recovery_seconds"] is None


def test_an_unknown_owner_is_waited_for_only_while_it_has_a_pod_on_its_way():
    flow = Ref("Workflow", "shop", "flow", "x.io/v1")
    starting = pod("flow-1", "a", owner=Owner("Workflow", "flow", "flow", "x.io/v1"), readiness="False")
    assert shortfall(cluster(*NODES), flow, 1) is None
    assert shortfall(cluster(*NODES, starting), flow, 1).pod == starting


def test_pods_out_of_sight_make_an_outage_unknown():
    found = lose(unread={"Pod": Unread("pods")})
    assert not found["complete"] and found["headline"].startswith("It is unknown")


def test_the_troubled_come_first_and_a_pod_on_a_dead_node_is_not_ready():
    nodes = [node("a"), node("b", readiness="Unknown")]
    records = [
        *deployment("a", name="calm"),
        *deployment("b", name="dark"),
        *deployment("a", "a"),
        budget(2, 2),
    ]
    found = overview(cluster(*nodes, *records), 1000)
    assert [(each.workload.name, problems(each)) for each in found.workloads] == [
        ("dark", ["no Pod is Ready"]),
        ("web", ["its budget allows no eviction"]),
        ("calm", []),
    ]
    assert [(each.pods, each.free["cpu"]) for each in found.nodes] == [(3, 3700), (1, 3900)]


def test_what_may_not_be_read_is_unknown_and_not_none():
    unread = {
        kind: Unread(kind.lower(), "shop")
        for kind in ("Pod", "PodDisruptionBudget", "HorizontalPodAutoscaler")
    }
    found = overview(cluster(*NODES, deployment("a")[0], unread=unread), 1000, "shop")
    shown = "\n".join(row.plain for row in overview_lines(found, {}, "shop", 120))
    assert "none" not in shown and shown.count("unknown") == 6 and "You may not list" in shown
