"""What the overview and the header say of images and of unfinished rollouts, with no cluster."""

from dataclasses import replace

import pytest

from cockpit.analysis.overview import overview
from cockpit.model.cluster import Unread
from cockpit.model.pod import Container, Owner, PodSpec
from cockpit.model.selector import Selector
from cockpit.model.snapshot import Objects, Snapshot
from cockpit.model.workload import Condition, Promotion, Template, Workload
from cockpit.present.layout import GOOD
from cockpit.present.overview import overview_document, workload_table
from cockpit.present.panes.bars import header_line
from cockpit.present.words.overview import image_text, workloads_answer
from tests.analysis.build import APP, cluster, node, pod

NOW = 1000
LONG = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/shop/checkout"


def template(*images):
    containers = tuple(Container(f"c{n}", image) for n, image in enumerate(images))
    return Template(APP, PodSpec(containers), " ".join(images))


OLD, NEW = template("demo:1"), template("demo:2")


def release(kind, old=1, new_ready=0, new_waiting=1, before=OLD, after=NEW, **status):
    """Returns a workload in mid-rollout, its ReplicaSets if it has any, and its Pods."""
    counts = {"replicas": 1, "existing": old + new_ready + new_waiting, "ready": old + new_ready}
    fields = counts | {"updated": new_ready + new_waiting, "selector": Selector.of(APP)} | status
    workload = Workload(kind, "web", "shop", "web", template=after, **fields)
    records, own = [workload], Owner(kind, "web", "web", "apps/v1")
    for name, made, states in (
        ("old", before, ["True"] * old),
        ("new", after, ["True"] * new_ready + ["False"] * new_waiting),
    ):
        owner = own
        if kind == "Deployment":
            records.append(Workload("ReplicaSet", f"web-{name}", "shop", name, owner=own, template=made))
            owner = Owner("ReplicaSet", f"web-{name}", name, "apps/v1")
        fresh = {"labels": APP | {"controller-revision-hash": name}, "spec": made.spec, "created": NOW}
        records += [pod(f"{name}-{n}", "a", owner=owner, readiness=s, **fresh) for n, s in enumerate(states)]
    return records


def seen(records, **more):
    return overview(cluster(node("a"), *records, **more), NOW)


def row(found, width=160):
    return " ".join(workload_table(found.workloads, (), width)[1].plain.split())


WAITS = "1 new Pod is not Ready"
REFUSED = {"ReplicaFailure": Condition("True", "FailedCreate", "exceeded quota")}
AT_REST = {"old": 0, "new_ready": 1, "new_waiting": 0}
UNFINISHED = {
    "a surge": (release("Deployment"), "!", f"1/1 demo:1 → 2 none none 0 of 1 new Ready {WAITS}"),
    "a DaemonSet's surge": (release("DaemonSet", updated=0, existing=1), "!", f"0 of 1 new Ready {WAITS}"),
    "a StatefulSet": (
        release("StatefulSet", new_ready=1, replicas=3, revision_hash="new"),
        "!",
        f"1 of 3 new Ready {WAITS}",
    ),
    "Recreate": (release("Deployment", old=0, strategy="Recreate"), "✗", "No Pod is Ready"),
    "no new Pod yet": (release("Deployment", new_waiting=0), "▶", "0 of 1 new Ready"),
    "refused": (release("Deployment", new_waiting=0, conditions=REFUSED), "✗", "refuses new Pods"),
    "not observed": (release("Deployment", **AT_REST, observed=False), "!", "not seen its latest change"),
    "given up": (
        release("Deployment", **AT_REST, promotion=Promotion(failure="It was aborted.")),
        "✗",
        "reports it as degraded",
    ),
}


@pytest.mark.parametrize("case", UNFINISHED)
def test_an_unfinished_rollout_is_green_neither_in_the_overview_nor_in_the_header(case):
    records, mark, ending = UNFINISHED[case]
    found = seen(records)
    assert row(found).startswith(mark) and row(found).endswith(ending)
    assert "Pods Ready" not in workloads_answer(found, None)
    header = header_of(records)
    assert not any(s.style == GOOD and "ready" in header.plain[s.start : s.end] for s in header.spans)


def header_of(records):
    workload, *others = records
    revisions = tuple(each for each in others if isinstance(each, Workload))
    pods = tuple(each for each in others if each not in revisions)
    return header_line(Snapshot(NOW, workload.ref, objects=Objects(workload, revisions, pods)), NOW, 120)


def test_a_finished_rollout_is_a_tick():
    assert row(seen(release("Deployment", **AT_REST))) == "✓ shop/web deploy 1/1 demo:2 none none"


def test_new_pods_that_may_not_be_read_are_counted_from_the_status():
    workloads = [each for each in release("Deployment") if isinstance(each, Workload)]
    assert row(seen(workloads, unread={"Pod": Unread("pods")})).endswith(WAITS)


def test_the_header_names_new_pods_that_have_the_old_image():
    restarted = release("Deployment", after=replace(OLD, digest="restarted"))
    assert "1/1 ready  1 new not Ready  demo:1" in header_of(restarted).plain


@pytest.mark.parametrize(
    ("before", "after", "width", "text"),
    [
        (None, [f"{LONG}:v2"], 80, f"{LONG}:v2"),
        (None, [f"{LONG}:v2"], 12, "checkout:v2"),
        (None, [f"{LONG}:2026.10.1"], 12, "2026.10.1"),
        (None, [f"{LONG}@sha256:{'ab' * 32}"], 20, "checkout@abababab"),
        (None, ["localhost:5000/web"], 12, "web"),
        (None, ["web:1", "envoy:2"], 12, "web:1 +1"),
        (["web:1", "envoy:2"], ["web:1", "envoy:3"], 20, "envoy:2 → 3 +1"),
        (["web:1"], ["wbe:1"], 20, "web:1 → wbe:1"),
        ([f"{LONG}:1.6.0"], [f"{LONG}:1.6.1"], 13, "1.6.0 → 1.6.1"),
        ([f"{LONG}:1.6.0"], [f"{LONG}:1.6.1"], 12, "→ 1.6.1"),
    ],
)
def test_an_image_keeps_its_tag_however_little_room_it_has(before, after, width, text):
    records = release("Deployment", before=template(*(before or after)), after=template(*after))
    assert image_text(seen(records).workloads[0], width) == text


def test_the_tag_shows_at_80_columns_beside_a_long_name_and_a_problem():
    workload, *others = release("Deployment", before=template(f"{LONG}:v1"), after=template(f"{LONG}:v2"))
    found = seen([replace(workload, name="the-checkout-service-of-the-shop"), *others])
    assert row(found, 76).endswith(f"v1 → v2 none {WAITS}")
    assert workload_table(found.workloads, (), 76)[1].cell_len <= 76


def test_json_has_the_whole_images_and_the_rollout():
    (web,) = overview_document(replace(seen(release("Deployment")), nodes=()), {})["workloads"]
    assert (web["images"], web["problems"]) == (["demo:2"], [WAITS])
    assert web["rollout"] == {"new_ready": 0, "new_not_ready": 1, "old_images": ["demo:1"]}
