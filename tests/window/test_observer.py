"""What the observer records, and how a window is judged by it."""

from dataclasses import replace

import pytest

from cockpit.analysis.window.outcome import is_ok, new_unannounced_gaps
from cockpit.journal.observer import Observer
from cockpit.model.admission import Namespace
from cockpit.model.availability import Availability
from cockpit.model.pod import Owner
from cockpit.model.probing import Counts
from cockpit.model.window import Ending, NodeStep, Phase, ServiceLoss, Touched, Window, WindowRules
from cockpit.model.workload import Ref
from cockpit.present.report.window import window_sections
from cockpit.present.report.window_document import window_document
from tests.analysis.build import cluster, node, pod
from tests.window.test_harm import service, with_roles
from tests.window.test_plan import deployment, stateful_set

WEB = Ref("Deployment", "shop", "web")
WORKLOAD, POD = deployment("a")
UP, UNREADY = cluster(node("a"), WORKLOAD, POD), cluster(node("a"), WORKLOAD, replace(POD, readiness="False"))


def observed(*looks, earlier=()):
    """Shows the observer one cluster each second, and returns its last record."""
    told = list(earlier)
    observer = Observer(told.append, earlier)
    for second, seen in enumerate(looks):
        observer.see_cluster(seen, second, is_last=second == len(looks) - 1)
    return (told[-1].fewest_ready, told[-1].down_seconds) if told else None


def test_outages_add_up_also_across_a_resume():
    assert observed(UP, UNREADY, UNREADY, UP, UNREADY, UP) == (0, 3)
    assert observed(UP, UP, earlier=[Availability(WEB, 1, 0, 0, 7, is_down=True)]) == (0, 7)
    assert observed(UNREADY, UNREADY, UP, earlier=[Availability(WEB, 1, 1, 1)]) == (0, 2)


def test_a_pod_that_reads_ready_on_a_dead_node_does_not_serve():
    assert observed(UP, cluster(node("a", readiness="Unknown"), WORKLOAD, POD), UP) == (0, 1)


def test_an_outage_between_two_looks_is_caught():
    told = []
    observer = Observer(told.append)
    observer.see_cluster(UP, 0)
    observer.see_pod(POD, True, 0.25)
    observer.see_pod(replace(POD, uid="new"), False, 0.5)
    assert told[-1] == Availability(WEB, 1, 0, 1, 0.25)


def test_an_outage_is_timed_by_its_pods_and_not_by_the_looks():
    told = []
    observer = Observer(told.append)
    observer.see_cluster(UP, 0)
    observer.see_pod(replace(POD, readiness="False"), False, 0.125)
    for half_seconds in range(1, 7):
        observer.see_cluster(UNREADY, half_seconds / 2)
    observer.see_pod(POD, False, 3.25)
    observer.see_cluster(UP, 3.5)
    assert told[-1] == Availability(WEB, 1, 0, 1, 3.125)


def test_an_outage_that_ends_in_a_deletion_counts_until_the_look_before():
    told = []
    observer = Observer(told.append)
    for half_seconds, seen in enumerate([UP, *[UNREADY] * 4, cluster(node("a"))]):
        observer.see_cluster(seen, half_seconds / 2)
    assert (told[-1].down_seconds, told[-1].is_down) == (1.5, False)


def test_a_pod_that_moved_to_a_node_that_is_newer_than_the_last_look_was_not_down():
    told = []
    observer = Observer(told.append)
    observer.see_cluster(UP, 0)
    observer.see_pod(moved := replace(POD, name="new", uid="new", node="b"), False, 9)
    observer.see_pod(POD, True, 9)
    observer.see_cluster(cluster(node("b"), WORKLOAD, moved), 9.5)
    assert told[-1] == Availability(WEB, 1, 1, 1)


@pytest.mark.parametrize(
    "off",
    [
        cluster(node("a"), replace(WORKLOAD, replicas=0)),
        cluster(node("a")),
        cluster(node("a"), replace(WORKLOAD, terminating=True)),
        cluster(node("a"), WORKLOAD, Namespace("shop", {}, deletion=1)),
    ],
    ids=["scaled to zero", "deleted", "deleted in the foreground", "namespace deleted"],
)
def test_a_workload_that_is_switched_off_and_on_again_is_not_down(off):
    pod_went_first = cluster(node("a"), WORKLOAD)
    assert observed(UP, pod_went_first, off, UNREADY, UNREADY, UP) == (1, 0)


def test_a_workload_that_never_served_is_not_held_against_the_window():
    assert observed(UNREADY, UNREADY) is None


@pytest.mark.parametrize(("end", "fewest"), [({"phase": "Succeeded"}, 1), ({"status": "Error"}, 0)])
def test_the_pod_of_an_unknown_owner_may_finish_but_not_fail(end, fewest):
    step = pod("step", "a", owner=Owner("Workflow", "build", "uid", "example.com/v1"))
    ended = replace(step, readiness="False", **end)
    assert observed(cluster(node("a"), step), cluster(node("a"), ended))[0] == fewest


def report(allowed=(), steps=None, **fields):
    steps = steps or (NodeStep("a", phase=Phase.DONE),)
    rules = WindowRules(allowed_outages=allowed)
    window = Window("id", "prod", 0, steps, ending=Ending.DONE, ended=60, rules=rules, **fields)
    document = window_document(window, 60)
    assert window_sections(window, 60)[0].sentences[0] == document["headline"]
    assert ("complete" in document["headline"]) == document["ok"]
    return document


def test_an_outage_is_in_the_headline_and_in_ok_unless_it_was_allowed():
    down = (Availability(WEB, 2, 0, 2, 12),)
    document = report(workloads=down)
    assert not document["ok"] and "shop/web had no Ready Pod for 12 s" in document["headline"]
    assert document["workloads"] == [
        {
            "namespace": "shop",
            "kind": "Deployment",
            "name": "web",
            "ready": 2,
            "fewest_ready": 0,
            "down_seconds": 12,
            "majority_lost": False,
            "seconds_without_majority": 0,
        }
    ]
    assert report(("shop/web",), workloads=down)["ok"]
    assert not report(("shop/api",), workloads=down)["ok"]


def test_an_outage_in_a_released_file_counts():
    assert not report(steps=(NodeStep("a", phase=Phase.DONE, touched=(Touched(WEB, 1),)),))["ok"]


@pytest.mark.parametrize(
    ("turns", "ok"),
    [
        ({"a": (255, 255)}, False),
        ({"a": (2, 100), "b": (0, 100)}, True),
        ({"a": (200, 400), "b": (0, 50_000)}, False),
    ],
    ids=["all lost", "within chance", "one bad turn in a long night"],
)
def test_lost_requests_are_judged_by_the_guards_test(turns, ok):
    lost, sent = ({out: counts[index] for out, counts in turns.items()} for index in (0, 1))
    outcomes = {"ok": sum(sent.values()) - sum(lost.values()), "refused": sum(lost.values())}
    losses = (ServiceLoss("shop/svc/web", Counts(outcomes), lost, sent, WEB),)
    document = report(losses=losses)
    assert document["ok"] == ok == (f"lost {outcomes['refused']} of" not in document["headline"])
    assert report(("shop/*",), losses=losses)["ok"]


def test_the_headline_says_what_could_not_be_watched():
    silent = ServiceLoss("shop/svc/web", Counts({}), {}, {}, WEB)
    assert "unknown whether shop/svc/web lost requests" in report(losses=(silent,))["headline"]
    assert "unknown whether a workload went down" in report(went_stale=True)["headline"]
    assert "unknown" not in report()["headline"]


def judged(*looks, allowed=(), touched=()):
    """Returns the report of a window in which the observer saw these records, one set each second."""
    told = []
    observer = Observer(told.append)
    for second, records in enumerate(looks):
        observer.see_cluster(cluster(node("a"), *records), second, is_last=second == len(looks) - 1)
    last = {each.workload: each for each in told}.values()
    workloads, services = (tuple(each for each in last if each.is_service is it) for it in (False, True))
    steps = (NodeStep("a", phase=Phase.DONE, touched=touched),)
    return report(allowed, steps, workloads=workloads, services=services)


def test_a_lost_majority_is_timed_and_is_not_ok_unless_it_was_allowed():
    whole = stateful_set(*"aaa")
    looks = (whole, whole[:3], whole[:2], whole[:2], whole)
    document = judged(*looks)
    (seen,) = document["workloads"]
    assert (document["ok"], seen["majority_lost"], seen["seconds_without_majority"]) == (False, True, 2)
    assert "majority" in document["headline"]
    assert judged(*looks, allowed=("shop/db",))["ok"] and judged(whole, whole[:3], whole)["ok"]


def test_a_set_that_is_scaled_has_lost_no_majority():
    one, three = stateful_set("a"), stateful_set(*"aaa")
    assert judged(three, [one[0], *three[1:]], one, one, three[:2], three[:2], three)["ok"]


def test_a_set_that_is_deleted_has_lost_no_majority_though_its_pods_go_one_by_one():
    _, *pods = whole = stateful_set(*"aaa")
    assert judged(whole, pods, pods[:2], pods[:1], pods[:1], pods[:1], [])["ok"]


def test_a_service_that_never_had_an_endpoint_is_not_held_against_the_window():
    records = [WORKLOAD, replace(POD, readiness="False"), service("web", app="web")]
    assert judged(records, records, records)["ok"]


def test_an_operators_set_is_no_smaller_for_a_pod_that_has_gone():
    pods = [pod(f"db-{n}", "a", owner=Owner("Db", "db", "uid", "example.com/v1")) for n in range(3)]
    assert not judged(pods, pods[:2], pods[:1], pods)["ok"]


def test_a_set_of_several_workloads_may_fall_if_the_workload_that_the_plan_named_may():
    def monitor(name):
        workload, member = deployment("a", name=f"mon-{name}")
        return workload, replace(member, labels=member.labels | {"app": "rook-ceph-mon"})

    whole = [record for name in "abc" for record in monitor(name)]
    assert not judged(whole, whole[:2], whole)["ok"]
    assert judged(whole, whole[:2], whole, allowed=("shop/mon-b",))["ok"]


def test_an_empty_service_is_not_ok_though_its_workload_kept_a_pod():
    workload, old, new = deployment("a", "a")
    old = replace(old, labels=old.labels | {"track": "blue"}, owner=replace(old.owner, uid="old"))
    records = [workload, new, service("active", track="blue")]
    document = judged([*records, old], records, [*records, old], touched=(Touched(WEB, 2, fewest_ready=1),))
    assert not document["ok"] and "active" in document["headline"]


def test_a_primarys_gap_is_agreed_to_only_if_the_window_moved_the_primary():
    workload, _, *rest = whole = with_roles("a", "a")
    looks, moved = (whole, [workload, *rest], whole), Touched(workload.ref, 2, fewest_ready=1)
    assert judged(*looks, touched=(replace(moved, primary_services=("db",)),))["ok"]
    assert not judged(*looks, touched=(moved,))["ok"]
    assert not judged(*looks)["ok"]


@pytest.mark.parametrize(("phase", "ok"), [(Phase.REPLACING, True), (Phase.DONE, False)])
def test_a_primarys_gap_is_agreed_only_while_the_step_that_moves_it_is_under_way(phase, ok):
    db, service = Ref("StatefulSet", "shop", "db"), Ref("Service", "shop", "db", "v1")
    failover = Availability(service, 1, 0, 1, 2, behind=db, selects_role=True, selects_primary=True)
    step = NodeStep("a", phase=phase, touched=(Touched(db, 2, 0, 1, 2, ("db",)),))
    window = Window("id", "prod", 0, (step,), services=(failover,), rules=WindowRules(), ending=Ending.DONE)
    assert is_ok(window)
    gaps = new_unannounced_gaps(window, [replace(failover, down_seconds=9)])
    assert is_ok(replace(window, unannounced_gaps=tuple(gaps))) is ok


def test_an_operators_set_whose_pods_vanish_one_by_one_keeps_the_majority_that_it_needed():
    operator = Owner("Database", "db", "uid", "example.com/v1")
    pods = [pod(f"db-{number}", "a", owner=operator) for number in range(5)]
    told = []
    observer = Observer(told.append)
    for second, left in enumerate([5, 4, 3, 2, 2, 2]):
        observer.see_cluster(cluster(node("a"), *pods[:left]), second)
    assert (told[-1].majority, told[-1].majority_lost) == (3, True)
