"""Whether new Pods fit beside each other, and beside those that are still to come. No server is needed."""

from dataclasses import replace

import pytest

from cockpit.analysis.doubts import Cause
from cockpit.analysis.rollout_forecast import forecast_rollout
from cockpit.analysis.rollout_forecast.room import CountGoal, room_for
from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.decode.by_kind import DECODERS
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.makers import PodMaker
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref, Workload
from cockpit.present.words.rollout_forecast import forecast_text
from tests.analysis.dumps import app, machine, thing


def sized(name, hosts="ab", cpu="250m", wanted=None, **more):
    objects = app(name, hosts, container={"resources": {"requests": {"cpu": cpu}}}, **more)
    if wanted is not None:
        objects[0]["spec"]["replicas"] = wanted
    for pod in (each for each in objects if each["kind"] == "Pod" and each["spec"]["nodeName"] == "-"):
        pod["spec"]["nodeName"], pod["status"] = "", {"phase": "Pending"}
    return [DECODERS[raw["kind"]](raw) for raw in objects]


def hpa(name, minimum, namespace="shop"):
    return Autoscaler(name, Ref("Deployment", namespace, name), minimum, 99, ())


def quota(**hard):
    return DECODERS["ResourceQuota"](
        thing("ResourceQuota", "team", spec={"hard": hard}, status={"hard": hard})
    )


def two_nodes(*records, unread=None):
    """They have room for 32 Pods of 250m."""
    return Cluster.of([*(DECODERS["Node"](machine(name)) for name in "ab"), *records], unread)


def release(cluster, name):
    workload = cluster.workload(Ref("Deployment", "shop", name))
    (revision,) = cluster.owned_by(workload)
    return Release(workload, PodMaker(revision.uid, revision.template), revision.uid, (revision,))


def room(cluster, maximum=None, **counts):
    return room_for(cluster, [CountGoal(release(cluster, name), n, maximum) for name, n in counts.items()])


def figures(found):
    return found.verdict, found.new_pods, found.fit


def test_one_alone_fits_and_is_told_in_one_short_sentence():
    found = room(two_nodes(*sized("web"), *sized("cart"), hpa("cart", 2)), web=18)
    assert forecast_text(found) == "The 16 new Pods fit."


@pytest.mark.parametrize(
    "cart",
    [
        [*sized("cart"), hpa("cart", 18)],
        [*sized("cart", namespace="other"), hpa("cart", 18, "other")],
        sized("cart", wanted=18),
        sized("cart", wanted=18, kind="StatefulSet"),
        sized("cart", "ab" + "-" * 16),
        [*sized("cart", "ab" + "-" * 5, wanted=12), hpa("cart", 18)],
    ],
    ids=["a minimum", "elsewhere", "a count", "a StatefulSet", "Pending Pods", "each Pod once"],
)
def test_a_floor_that_is_not_filled_takes_its_room_first(cart):
    found = room(two_nodes(*sized("web"), *cart), web=18)
    assert figures(found) == ("stuck", 16, 12)
    assert f"That counts 16 Pods that are still to come for {cart[0].ref.full_name}." in forecast_text(found)


@pytest.mark.parametrize(
    "cart",
    [
        [*sized("cart", ""), hpa("cart", 18)],
        sized("cart", "--", wanted=18, nodeSelector={"no": "where"}),
        [*sized("cart", wanted=18, namespace="other"), replace(quota(pods="2"), namespace="other")],
        [hpa("missing", 18)],
    ],
    ids=["its HPA is off", "no node suits it", "its quota is full", "it does not exist"],
)
def test_a_floor_that_will_not_be_filled_takes_no_room(cart):
    assert forecast_text(room(two_nodes(*sized("web"), *cart), web=18)) == "The 16 new Pods fit."


def test_a_floor_with_no_pod_yet_is_sized_by_its_template():
    assert figures(room(two_nodes(*sized("web"), *sized("cart", "", wanted=18)), web=18)) == ("stuck", 16, 12)


def test_a_floor_that_cannot_be_seen_makes_a_fit_unknown_and_leaves_a_misfit_stuck():
    refused = two_nodes(*sized("web"), unread={"HorizontalPodAutoscaler": Unread("horizontalpodautoscalers")})
    assert (room(refused, web=18).verdict, room(refused, web=40).verdict) == ("unknown", "stuck")
    custom = Workload("Cache", "hot", "shop", api_version="example.com/v1", replicas=5)
    assert room(two_nodes(*sized("web"), custom), web=18).doubt.cause is Cause.UNSEEN_FLOOR


def test_its_own_minimum_counts_unless_that_is_what_changes():
    cluster = two_nodes(*sized("web"), hpa("web", 40))
    assert room(cluster, web=3).verdict == "stuck"
    assert figures(room(cluster, maximum=50, web=3)) == ("completes", 1, 1)


def test_a_minimum_whose_pods_are_pending_is_judged_again_and_a_filled_one_gives_way_to_the_maximum():
    cluster = two_nodes(*sized("web", "ab" * 16 + "--"))
    found = room(cluster, maximum=50, web=34)
    assert (found.required, *figures(found)) == (True, "stuck", 2, 0)
    found = room(cluster, maximum=50, web=32)
    assert (found.required, found.replicas) == (False, 50)


@pytest.mark.parametrize(("each", "expected"), [(16, ("completes", 28, 28)), (18, ("stuck", 32, 28))])
def test_several_share_the_nodes(each, expected):
    assert figures(room(two_nodes(*sized("web"), *sized("cart")), web=each, cart=each)) == expected


def test_a_target_s_floor_is_not_counted_beside_its_new_pods():
    cluster = two_nodes(*sized("web"), *sized("cart"), hpa("web", 16), hpa("cart", 10))
    assert forecast_text(room(cluster, web=16, cart=16)) == "Together, the 28 new Pods fit."


def test_several_share_a_quota_with_each_other_and_with_a_floor():
    records = [*sized("web"), *sized("cart"), quota(pods="10")]
    assert room(two_nodes(*records), web=6).verdict == "completes"
    found = room(two_nodes(*records), web=6, cart=6)
    assert figures(found) == ("stuck", 8, 6) and "quota team allows 10" in forecast_text(found)
    assert figures(room(two_nodes(*records, hpa("cart", 6)), web=6)) == ("stuck", 4, 2)


def test_it_is_unknown_where_small_pods_may_leave_no_node_for_a_large_one():
    found = room(two_nodes(*sized("web", "", "1"), *sized("cart", "", "4")), web=2, cart=1)
    assert (found.verdict, found.doubt.cause) == ("unknown", Cause.CONTESTED)
    assert "the next Pod of deploy/cart" in forecast_text(found)


def test_a_lowered_count_frees_room_unless_an_hpa_may_raise_it_again():
    records = [*sized("web"), *sized("cart", "ab" * 15)]
    assert figures(room(two_nodes(*records), web=10, cart=10)) == ("completes", 8, 8)
    assert figures(room(two_nodes(*records, hpa("cart", 1)), web=10, cart=10)) == ("stuck", 8, 0)


def test_absurd_counts_are_answered_without_imagining_every_pod():
    cluster = two_nodes(*sized("web"), *sized("cart"), *sized("pay", wanted=10**9))
    assert figures(room(cluster, web=10**9, cart=10**9)) == ("stuck", 2 * 10**9 - 4, 0)


def restart(*records):
    cluster = two_nodes(*sized("web"), *sized("cart"), *records)
    now = release(cluster, "web")
    return forecast_rollout(cluster, replace(now, maker=replace(now.maker, uid="next"), revision_key="next"))


def test_a_floor_can_take_the_room_of_a_rollout_s_surge():
    assert restart(hpa("cart", 29)).verdict == "completes"
    found = restart(hpa("cart", 40))
    assert found.verdict != "completes" and "still to come for Deployment shop/cart" in forecast_text(found)


def test_a_rollout_must_reach_its_own_minimum():
    assert (restart(hpa("web", 8)).updated, restart(hpa("web", 40)).verdict) == (8, "stuck")


def test_a_pending_pod_with_no_owner_is_named_itself():
    lone = Pod("debug", "shop", "debug", spec=sized("web")[0].template.spec, phase="Pending")
    found = room(two_nodes(*sized("web"), lone), web=32)
    assert figures(found) == ("stuck", 30, 29) and "for Pod shop/debug" in forecast_text(found)
