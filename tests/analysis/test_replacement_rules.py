"""Each rule about a replacement, with no server. test_replacements.py holds them to Kubernetes."""

from dataclasses import replace

import pytest

from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import DrainOptions, Verdict
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.makers import pod_maker
from cockpit.model.admission import AdmissionHook, Limit, LimitRange, Quota
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.makers import DryRun, JobRules
from cockpit.model.pod import HostPort, Owner, PodTerm, Toleration
from cockpit.model.selector import Selector
from cockpit.model.storage import Claim, Volume, VolumeLimits
from cockpit.model.workload import Template
from cockpit.present.documents import drain_document
from tests.analysis.build import APP, budget, cluster, maker, node, owner, pod, spec
from tests.analysis.scripted import pod_spec

NODES = (node("a"), node("b"))
HOSTNAME = "kubernetes.io/hostname"
WEB = pod("p", "a")
PEER = pod("peer", "b")  # so that the workload is never down
OTHER = {"owner": owner(name="other"), "labels": {"app": "other"}}
DATA = Claim("data", "shop", "disk", ("ReadWriteOnce",))
JOB = Owner("Job", "batch", "job", "batch/v1")


def told(*records, unread=None, **changes):
    seen = replace(cluster(*records, unread=unread), **changes)
    return drain_document(plan_drain(seen, "a", DrainOptions(), 1000))


def templated(**fields):
    return maker(WEB, template=Template(APP, spec(**fields)))


@pytest.mark.parametrize(
    ("records", "fits", "words"),
    [
        ([], True, "fits on b"),
        ([templated(cpu=9000)], False, "needs 9000m of cpu"),
        ([pod("big", "b", **OTHER, resized={"cpu": 3900})], False, "needs 100m of cpu"),
        ([templated(gates=("later",))], False, "scheduling gate later"),
        ([templated(scheduler="volcano")], None, "the scheduler volcano"),
        ([templated(has_resource_claims=True)], None, "resource claims"),
        ([templated(has_resource_claims=True, cpu=9000)], False, "stays Pending"),
        ([templated(claims=("data",))], None, "not bound yet"),
        ([templated(claims=("data",)), DATA, Volume("disk", ())], False, "cannot be reached"),
        (
            [templated(claims=("data",)), DATA, Volume("disk", driver="ebs"), VolumeLimits("b", {"ebs": 0})],
            False,
            "at most 0 volumes",
        ),
        (
            [
                templated(claims=("data",)),
                DATA,
                Volume("disk", driver="ebs"),
                pod("reader", "b", **OTHER, spec=spec(claims=("data",))),
            ],
            None,
            "one node at a time",
        ),
        (
            [
                templated(host_ports=(HostPort(80),)),
                pod("proxy", "b", **OTHER, spec=spec(host_ports=(HostPort(80),))),
            ],
            False,
            "host port 80",
        ),
        ([templated(affinity=(PodTerm(HOSTNAME, Selector.of({"app": "db"})),))], False, "Pod affinity"),
        (
            [templated(priority=5), pod("big", "b", **OTHER, spec=spec(3900, priority=-1))],
            True,
            "it preempts shop/big",
        ),
        ([templated(tolerations=(Toleration(operator="Exists"),))], True, "may land back on a"),
        ([templated(priority_class="gone")], False, "PriorityClass gone"),
        ([Quota("q", "shop", {"requests.memory": 1})], False, "quota q counts requests.memory"),
        (
            [Quota("q", "shop", {"cpu": 900}), pod("big", "b", **OTHER, resized={"cpu": 800})],
            False,
            "cpu to 1000m",
        ),
        ([Quota("q", "shop", {"pods": 2000})], True, "fits on b"),
        ([Quota("q", "shop", {"pods": 1000})], False, "pods to 2, and quota q allows 1"),
        ([LimitRange("l", "shop", (Limit(least={"cpu": 200}),))], False, "outside LimitRange l"),
        ([AdmissionHook("kyverno", True, False)], None, "kyverno judges new Pods"),
        ([AdmissionHook("kyverno", True, False), maker(WEB, dry_run=DryRun.ACCEPTED)], True, "fits on b"),
        ([maker(WEB, dry_run=DryRun.REFUSED, refusal="no root")], False, "dry run of it (no root)"),
    ],
)
def test_one_replacement(records, fits, words):
    plan = told(*NODES, WEB, PEER, *records)
    (planned,) = plan["pods"]
    assert (planned["fits"], plan["fits"], words in planned["fit"]) == (fits, fits, True), planned
    assert ("Every replacement fits" in plan["headline"]) == (fits is True)
    assert fits is not None or plan["verdict"] is Answer.UNKNOWN


@pytest.mark.parametrize("kind", ["Node", "Pod", "ResourceQuota", "ValidatingWebhookConfiguration"])
def test_what_may_not_be_read_makes_the_fit_unknown(kind):
    plan = told(*NODES, WEB, PEER, unread={kind: Unread("those")})
    assert (plan["verdict"], plan["fits"]) == (Answer.UNKNOWN, None)
    assert "you may not list those" in plan["pods"][0]["fit"]


def test_an_owner_that_we_do_not_know_is_unknown():
    seen = Cluster.of([*NODES, pod("p", "a", owner=owner("Cluster"), readiness="False")])
    assert plan_drain(seen, "a", DrainOptions(), 1000).answer is Answer.UNKNOWN


def test_a_pending_pod_that_the_drain_lets_in_has_its_victim_named():
    repelled = spec(cpu=3900, priority=5, anti_affinity=(PodTerm("rack", Selector.of(APP)),))
    nodes = [node(name, labels={"rack": rack}) for name, rack in ("ax", "bx")]
    waiting = pod("waiting", "", **OTHER, phase="Pending", spec=repelled)
    low = pod("low", "b", owner=None, labels={}, spec=spec(cpu=3000, priority=-1))
    document = told(*nodes, WEB, templated(gates=("later",)), waiting, low)
    assert document["also_preempted"] == ["shop/low"]
    assert "may preempt shop/low" in document["headline"]


def test_a_second_preemptor_may_take_more_victims_while_the_first_ones_terminate():
    nodes = [node(name, cpu, {"rack": "x"}) for name, cpu in (("a", 9), ("b", 2), ("c", 9))]
    movers = [pod(name, "a", spec=spec(1, priority=100)) for name in "pq"]
    loners = {"owner": None, "labels": {}}
    repels = pod("repels", "b", **loners, spec=spec(0, anti_affinity=(PodTerm("rack", Selector.of(APP)),)))
    document = told(*nodes, *movers, repels, pod("innocent", "b", **loners, spec=spec(1)))
    assert document["fits"]
    assert {name for each in document["pods"] for name in each["preempts"]} == {
        "shop/repels",
        "shop/innocent",
    }


@pytest.mark.parametrize(("racks", "fits"), [("xx", None), ("xy", True)])
def test_a_victims_replacement_may_keep_landing_next_door_and_shut_the_preemptor_out(racks, fits):
    nodes = [node("a"), node("b", labels={"rack": racks[0]}), node("c", labels={"rack": racks[1]})]
    urgent = pod("p", "a", spec=spec(priority=100, node_selector={"rack": "x"}))
    repels = pod("repels", "b", **OTHER, spec=spec(anti_affinity=(PodTerm("rack", Selector.of(APP)),)))
    assert told(*nodes, urgent, repels)["fits"] is fits


def test_of_two_workloads_that_want_the_last_room_one_does_not_start():
    plan = told(node("a"), node("b", cpu=150), WEB, pod("q", "a", **OTHER))
    assert [(p["fits"], "scheduled first" in p["fit"]) for p in plan["pods"]] == [(None, True)] * 2
    assert plan["fits"] is False and "At least 1 of 2 replacements will not start" in plan["headline"]


def test_a_preemption_frees_the_quota_that_another_replacement_waits_for():
    urgent = pod("p", "a", spec=spec(500, priority=9))
    bare = pod("bare", "b", **OTHER | {"owner": None}, spec=spec(900, priority=-1))
    records = (node("a"), node("b", cpu=1000), urgent, replace(urgent, name="q", uid="q"), bare)
    plan = told(*records, Quota("q", "shop", {"cpu": 1400}))
    assert [(p["fits"], p["preempts"]) for p in plan["pods"]] == [(True, ["shop/bare"]), (True, [])]


def test_a_quota_that_refuses_one_workload_may_yet_give_it_the_room_of_another():
    large = [pod(name, "a", **OTHER, spec=spec(500)) for name in ("q", "r")]
    plan = told(*NODES, WEB, PEER, *large, Quota("q", "shop", {"cpu": 800}))
    assert ([p["fits"] for p in plan["pods"]], plan["fits"]) == ([None, True, False], False)
    assert "may take what is left of quota q" in plan["pods"][0]["fit"]
    assert told(*NODES, WEB, PEER, *large, Quota("q", "shop", {"cpu": 1200}))["fits"] is True


def test_a_pod_that_waits_for_ours_to_leave_may_take_its_place():
    avoids = spec(anti_affinity=(PodTerm("zone", Selector.of(APP)),), priority=0)
    zone = [node(name, cpu, {"zone": "z"}) for name, cpu in (("a", 900), ("b", 900), ("c", 100))]
    ours = pod("p", "a", spec=spec(500, priority=9))
    assert told(*zone, ours)["fits"] is True
    assert told(*zone, ours, pod("waiting", "", **OTHER, spec=avoids, phase="Pending"))["fits"] is None


IGNORE = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
BY_CODE = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [143]}}


@pytest.mark.parametrize(
    ("fields", "failed", "fits"),
    [
        ({"backoffLimit": 0}, 0, False),
        ({}, 5, True),
        ({}, 6, False),
        ({"backoffLimit": 0, "podFailurePolicy": {"rules": [IGNORE, BY_CODE]}}, 0, True),
        ({"podFailurePolicy": {"rules": [BY_CODE, IGNORE]}}, 0, None),
        ({"backoffLimitPerIndex": 0}, 0, False),
        ({"backoffLimitPerIndex": 1}, 3, None),
    ],
)
def test_an_eviction_counts_against_a_job(fields, failed, fits):
    raw = {"metadata": {}, "spec": {"template": {"spec": pod_spec()}, **fields}, "status": {"failed": failed}}
    plan = told(*NODES, pod("p", "a", owner=JOB), pod_maker(JOB, raw))
    assert (plan["fits"], "Job shop/batch fails for good" in " ".join(plan["warnings"])) == (
        fits,
        fits is False,
    )
    assert plan["verdict"] == (Answer.OK if fits else Answer.OUTAGE)


def test_a_budget_on_a_jobs_pod_opens_when_the_job_ends():
    working = pod("p", "a", owner=JOB)
    plan = told(*NODES, working, maker(working, job=JobRules()), budget(1, 1, failure="no scale"))
    (planned,) = plan["pods"]
    assert (planned["verdict"], plan["verdict"]) == (Verdict.WAIT, Answer.UNKNOWN)
    assert "once its Job has finished" in planned["reason"] and "will not help" not in planned["reason"]


def test_a_finalizer_is_named_and_blocks_a_pod_that_has_not_stopped():
    held = {"deletion": 10, "finalizers": ("example.com/hold",)}
    stuck, ended = told(*NODES, pod("p", "a", **held), pod("q", "a", phase="Succeeded", **held))["pods"]
    assert (stuck["verdict"], ended["verdict"]) == (Verdict.BLOCKED, Verdict.EVICT)
    assert all("finalizer example.com/hold" in planned["reason"] for planned in (stuck, ended))


TWO = (WEB, pod("q", "a"), budget(2, 1))


def test_with_a_node_autoscaler_no_room_is_not_blocked():
    marked = {
        "metadata": {"name": "p", "annotations": {"karpenter.sh/do-not-disrupt": "true"}},
        "spec": pod_spec(),
    }
    first = replace(WEB, keep_mark=DECODERS["Pod"](marked).keep_mark)
    plan = told(node("a"), first, *TWO[1:], node_autoscaler="Karpenter")
    assert ([p["verdict"] for p in plan["pods"]], plan["verdict"]) == (["evict", "wait"], Answer.UNKNOWN)
    assert "a new node is probably added" in plan["pods"][0]["fit"]
    assert "karpenter.sh/do-not-disrupt=true" in plan["pods"][0]["reason"]
    assert "Karpenter may remove a once it is cordoned or empty" in plan["warnings"]
    pinned = templated(node_selector={HOSTNAME: "a"})
    assert told(node("a"), *TWO, pinned, node_autoscaler="Karpenter")["verdict"] is Answer.BLOCKED


def test_the_cure_is_room_first_then_replicas_and_the_budget_last_with_its_cost():
    def fix(*records):
        return told(*records)["pods"][-1]["fix"]

    useless = [node(f"tiny-{n}", cpu=50, cordoned=True) for n in range(5)]
    assert fix(node("a"), *useless, node("b", cordoned=True), *TWO) == "uncordon b, which makes room"
    no_room = fix(node("a"), node("b", cpu=50), *TWO)
    assert no_room.startswith("first make room") and "replicas" not in no_room
    assert "last resort set minAvailable to 0, which lets all its Pods be down at once" in no_room
    strict = (WEB, PEER, budget(2, 2))
    assert fix(*NODES, *strict).startswith("run 3 replicas, or as a last resort set minAvailable to 1")
    assert "replicas" not in fix(node("a"), node("b", cpu=150), *strict)


def test_no_warning_says_that_pods_end_on_the_drained_node():
    assert told(*NODES, WEB, pod("q", "a"), budget(2, 2))["warnings"] == ()


def test_a_drain_of_a_node_that_is_down_never_ends():
    assert told(node("a", readiness="Unknown"), node("b"), WEB, PEER)["blocked"]


def crowded(*more):
    """Only b is large enough for p, and q may take it."""
    large, small = pod("p", "a", spec=spec(3000)), pod("q", "a", **OTHER, spec=spec(2000))
    seen = cluster(node("a", 5000), node("b"), node("c", 2000), large, small, *more)
    return [plan_drain(seen, "a", DrainOptions(ordered=ordered), 1000) for ordered in (False, True)]


def test_an_order_is_offered_but_changes_no_answer_until_it_is_asked_for():
    plain, ordered = crowded()
    assert (plain.fits, plain.first, [each.name for each in plain.order_on_offer]) == (None, (), ["p"])
    assert (ordered.fits, ordered.first, ordered.order_on_offer) == (True, plain.order_on_offer, ())


def test_no_order_is_used_where_a_pending_pod_may_take_the_room_first():
    waiting = pod("waiting", "", owner=None, labels={}, phase="Pending", spec=spec(2000))
    assert [(plan.fits, plan.first, plan.order_on_offer) for plan in crowded(waiting, node("d", 2000))] == [
        (None, (), ())
    ] * 2


def test_a_pod_that_its_budget_holds_back_does_not_go_first():
    ahead = pod("ahead", "a", spec=spec(0), owner=owner(name="ahead"))
    assert [(plan.fits, plan.first, plan.order_on_offer) for plan in crowded(ahead, budget(2, 1))] == [
        (None, (), ())
    ] * 2
