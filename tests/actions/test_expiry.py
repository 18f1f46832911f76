"""Changes with a deadline, and their restoring."""

import time
from pathlib import Path

import pytest

from cockpit.decode.expiry import annotation, expiry
from cockpit.kube.paths import path
from cockpit.model.expiry import EXPIRY_NOTE
from cockpit.model.quantity import deadline
from tests.actions.space import NOWHERE, owned_by
from tests.analysis.hpa.scripted_hpas import cpu_metric
from tests.analysis.scripted import pod_spec
from tests.window.towns import autoscaler

STORED = (Path(__file__).parents[1] / "fixtures" / "restore-format-1.json").read_text().strip()
HPA = "HorizontalPodAutoscaler"


def noted(text):
    return {"annotations": {EXPIRY_NOTE: text}}


def test_format_1_is_read_whole():
    found = expiry(noted(STORED))
    assert (found.until, found.before["minReplicas"], annotation(found)) == (1767376800, 2, STORED)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        STORED[:-9],
        STORED.replace('"format":1', '"format":2'),
        STORED.replace("minReplicas", "template"),
        STORED.replace(":2,", ":{},"),
    ],
)
def test_a_damaged_note_is_named_and_gives_nothing_to_write(text):
    found = expiry(noted(text))
    assert found.problem and not found.before


def test_a_time_of_day_is_the_next_one():
    assert all(0 < deadline(f"{hour}:30") - time.time() <= 25 * 3600 for hour in range(24))


async def with_hpa(space, name="web"):
    await space.add("Deployment", name, pod_spec(**NOWHERE), 2)
    manifest = autoscaler(name, 2, 8)
    manifest["spec"]["metrics"] = [cpu_metric()]
    return await space.script.apply(space.name, manifest)


async def restore(space, *words):
    ran = await space.cockpit("restore", "--yes", "-o", "json", *words)
    return ran.code, {item["name"]: item["restored"] for item in ran.json["items"]}


async def test_a_floor_raised_twice_goes_back_to_the_first_value(space):
    before = await with_hpa(space)
    ran = await space.cockpit("scale", "web", "--min", "4", "--target", "30", "--for", "2h", "--yes")
    assert ran.code == 0 and "Nothing reverts by itself" in ran.out
    assert (await space.cockpit("scale", "web", "--min", "6", "--for", "3h", "--yes")).code == 0
    spec = (await space.client.get(path(HPA, space.name, "web")))["spec"]
    assert (spec["minReplicas"], spec["metrics"]) == (6, [cpu_metric(30)])
    assert "temporary-change" in (await space.cockpit("check", "web")).out
    assert (
        "the return to minReplicas 2 and target 50% is due in 2 h 59 min"
        in (await space.cockpit("status", "web")).out
    )
    assert "That deadline stays" in (await space.cockpit("scale", "web", "--min", "6", "--dry-run")).out
    assert await restore(space, "--due") == (0, {})
    assert await restore(space, "web") == (0, {"web": True})
    after = await space.client.get(path(HPA, space.name, "web"))
    assert after["spec"] == before["spec"] and expiry(after["metadata"]) is None


async def test_due_restores_the_overdue_and_leaves_what_someone_has_changed(space):
    for name, minimum in (("kept", 7), ("web", 5)):
        await with_hpa(space, name)
        spec = {"minReplicas": minimum, "metrics": [cpu_metric(40)]}
        await space.client.patch(path(HPA, space.name, name), {"metadata": noted(STORED), "spec": spec})
    assert (await space.cockpit("check")).out.count("restore-overdue") == 2
    assert (await space.cockpit("restore", "--due", "--yes", "--readonly")).code == 3
    assert await restore(space, "-A", "--due") == (1, {"kept": False, "web": True})
    assert "someone has since set minReplicas 7" in (await space.cockpit("restore", "kept", "--yes")).out
    assert await restore(space, "--forget") == (0, {"kept": False})
    specs = [raw["spec"] for raw in await space.client.list(path(HPA, space.name))]
    assert [spec["minReplicas"] for spec in specs] == [7, 2] and await restore(space) == (0, {})


async def test_a_target_is_not_restored_onto_another_metric(space):
    await with_hpa(space)
    memory = cpu_metric(50)
    memory["resource"]["name"] = "memory"
    spec = {"minReplicas": 5, "metrics": [memory, cpu_metric(40)]}
    await space.client.patch(path(HPA, space.name, "web"), {"metadata": noted(STORED), "spec": spec})
    assert await restore(space) == (1, {"web": False})


async def test_replicas_are_restored_after_an_undo_and_no_revision_keeps_the_note(space):
    ref = await space.add("Deployment", "web", pod_spec(**NOWHERE), 2)
    await space.history(ref, 1)
    await space.kubectl("set", "image", ref, "app=demo:1.6.1")
    await space.history(ref, 2)
    for words in (("scale", "web", "--replicas", "5", "--until", "23:59"), ("undo", "web")):
        assert (await space.cockpit(*words, "--yes", "--no-wait")).code == 0
    assert await restore(space) == (0, {"web": True})
    assert (await space.get(ref))["spec"]["replicas"] == 2
    assert not any(expiry(raw["metadata"]) for raw in await space.client.list(path("ReplicaSet", space.name)))
    ran = await space.cockpit("scale", "web", "--replicas", "5", "--until", "2020-01-01", "--yes")
    assert ran.code == 2 and "in the future" in ran.err


@pytest.mark.spoils_lab
async def test_a_scaledobject_holds_its_own_note_and_an_unset_bound_is_unset_again(space):
    await space.add("Deployment", "web", pod_spec(**NOWHERE))
    url, spec = await space.define("keda.sh", "ScaledObject"), {"scaleTargetRef": {"name": "web"}}
    body = {
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": {"name": "queue"},
        "spec": spec,
    }
    manifest = autoscaler("web", 1, 100)
    manifest["metadata"]["ownerReferences"] = owned_by(await space.client.create(url, body))
    await space.script.apply(space.name, manifest)
    assert (await space.cockpit("scale", "web", "--min", "3", "--for", "1h", "--yes")).code == 0
    assert await restore(space) == (0, {"queue": True})
    assert (await space.client.get(f"{url}/queue"))["spec"] == spec
