"""The outcome of a write is about that write. Slow cases run side by side, on the real controllers."""

import json

import pytest

from cockpit.actions import scale, template
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.model.workload import Ref
from tests.actions.space import NOWHERE, SCALE, running
from tests.analysis.scripted import pod_spec, workload
from tests.support import all_of, until
from tests.widgets.driver import cockpit_on


def image(name):
    return {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": name}]}}}}


async def test_a_change_that_another_writer_takes_back_fails_and_names_it(space):
    ref = await space.add("Deployment", "web", pod_spec(**NOWHERE))
    url = path(ref.kind_key, space.name, ref.name)

    async def put_back():
        await space.client.patch(url, image("demo:1.6.0"), "strategic", fieldManager="gitops")

    async def once_changed():
        async def changed():
            return "demo:1.6.1" in str((await space.get(ref))["spec"])

        await until(changed)
        await space.history(ref, 2)
        await put_back()

    said = "the change did not last: gitops put the old Pod template back (demo:1.6.0)"
    command = space.cockpit("set-image", "web", "demo:1.6.1", "--yes", "-o", "json")
    ran, _ = await all_of(command, once_changed())
    assert (ran.code, ran.json["outcome"], ran.json["state"]) == (1, said, "overwritten")
    await space.history(ref, 3)
    assert await space.follow(ref, Verb.UNDO, put_back) == (False, said)
    ok, text = await space.follow(
        ref, Verb.SCALE, lambda: space.kubectl("scale", ref, "--replicas=1"), replicas=3
    )
    assert (ok, text) == (False, "the change did not last: kubectl set replicas to 1")


async def test_a_statefulsets_undo_offers_to_delete_its_broken_pod(space):
    async def broken(name):
        ref = await space.settled("StatefulSet", name)
        async with space.watch(ref) as reach:
            await space.do(template.set_image(space.client, ref, "demo:nope"))
            return (await reach(lambda state: state.stuck)).stuck.pod

    async def agreed():
        await broken("yes")
        ran = await space.cockpit("undo", "sts/yes", "--yes")
        assert ran.code == 0, ran
        assert (
            ran.out.index("yes-0 is not Ready") < ran.out.index("deleted yes-0") < ran.out.index("complete")
        )
        again = await template.undo(space.client, Ref("StatefulSet", space.name, "yes"))
        assert again.follow_up is None

    async def declined():
        pod = await broken("no")
        ran = await space.cockpit("undo", "sts/no", "--no-wait", stdin="y\nn\n")
        assert ran.code == 0 and "Left as it is" in ran.out, ran
        assert (await space.client.get(path("Pod", space.name, "no-0")))["metadata"]["uid"] == pod.uid

    await all_of(agreed(), declined())
    await broken("keys")
    async with cockpit_on(space.lab, target=Ref("StatefulSet", space.name, "keys")) as user:
        await user.sees("stuck: its image cannot be pulled")
        await user.presses("z", then="which revision")
        await user.presses("enter")
        await user.confirms("keys-0 is not Ready")
        await user.confirms("Deletes keys-0")
        await user.sees("Revision 3 is complete")


async def test_the_revert_warning_is_for_fields_that_an_apply_puts_back(space, tmp_path):
    client, ref = space.client, Ref("Deployment", space.name, "web")
    deployment = workload("Deployment", "web", {"app": "web"}, pod_spec(**NOWHERE))
    del deployment["spec"]["replicas"]
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}}
    hpa["spec"] = {"scaleTargetRef": target, "maxReplicas": 4}
    manifest = tmp_path / "web.json"
    manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [deployment, hpa]}))

    async def specs():
        autoscaler = await client.get(path("HorizontalPodAutoscaler", space.name, "web"))
        return (await space.get(ref))["spec"], autoscaler["spec"]

    for flags in ([], ["--server-side", "--force-conflicts", "--field-manager=pipeline"]):
        apply = ("apply", "--validate=false", "-f", manifest, *flags)
        await space.kubectl(*apply)
        for planning in (
            lambda: template.set_image(client, ref, "demo:2"),
            lambda: template.restart(client, ref),
            lambda: scale.scale(client, ref, 3),
            lambda: scale.set_bounds(client, ref, None, 9),
            lambda: scale.set_bounds(client, ref, 2, None),
        ):
            plan, written = await space.do(planning()), await specs()
            await space.kubectl(*apply)
            assert any("may revert" in text for text in plan.warnings) == (await specs() != written), plan
        await space.kubectl("delete", "-f", manifest)


async def test_scaling_names_every_hpa_of_the_target(space):
    ref = await space.add("Deployment", "web", pod_spec(**NOWHERE))
    for name in ("first", "second"):
        await space.kubectl("autoscale", ref, "--max=4", f"--name={name}")
    for plan in (await scale.scale(space.client, ref, 3), await scale.set_bounds(space.client, ref, 2, 5)):
        assert any("HPA second (1 to 4 replicas) scales it too" in text for text in plan.warnings)


@pytest.mark.spoils_lab
async def test_stalls_and_what_only_looks_like_one(space):
    async def full_quota():
        spec = running(lifecycle={"preStop": {"exec": {"command": ["sleep", "17"]}}})
        spec["terminationGracePeriodSeconds"] = 30
        spec["containers"][0]["resources"] = {"requests": {"cpu": "10m"}}
        strategy = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
        ref = await space.settled("Deployment", "tight", spec, strategy=strategy)
        # Only this workload has requests, so the quota is its own.
        quota = {"hard": {"pods": "1"}, "scopes": ["NotBestEffort"]}
        await space.script.add("ResourceQuota", space.name, "one", spec=quota)

        async def counted():
            return (await space.client.get(path("ResourceQuota", space.name, "one")))["status"].get("used")

        await until(counted)
        assert await space.follow(ref, Verb.SET_IMAGE, seconds=90, image="demo:1.6.1") == (
            True,
            "Revision 2 is complete",
        )
        refusals = await space.client.list(path("Event", space.name), fieldSelector="reason=FailedCreate")
        assert any("exceeded quota" in event["message"] for event in refusals)

    async def on_delete():
        ref = await space.settled("StatefulSet", "manual", updateStrategy={"type": "OnDelete"})
        ok, text = await space.follow(ref, Verb.SCALE, replicas=2)
        assert (ok, (await space.get(ref))["status"]["readyReplicas"]) == (True, 2), text
        ok, text = await space.follow(ref, Verb.SET_IMAGE, image="demo:nope")
        assert ok and "OnDelete" in text
        ok, text = await space.follow(ref, Verb.SCALE, replicas=3)
        assert not ok and "its image cannot be pulled" in text

    async def paused():
        ref = await space.add("Deployment", "paused", running("demo:nope"), 0)
        await space.history(ref, 1)
        await space.patch(ref, {"spec": {"paused": True}})
        ok, text = await space.follow(ref, Verb.SCALE, replicas=1)
        assert not ok and "its image cannot be pulled" in text

    async def partition():
        ref = await space.settled("StatefulSet", "held", updateStrategy={"rollingUpdate": {"partition": 1}})
        warnings = (await template.set_image(space.client, ref, "demo:1.6.1")).warnings
        assert warnings == ("Its partition is 1: 0 of 1 Pod will get this.",)
        _, text = await space.follow(ref, Verb.SET_IMAGE, image="demo:1.6.1")
        assert text == "Revision 2 is held by partition 1: it reaches 0 of 1 Pod"

    async def unready():
        ref = await space.settled("Deployment", "unready")
        ok, text = await space.follow(ref, Verb.SET_IMAGE, seconds=40, image="demo:unready")
        assert not ok and "Readiness probe failed" in text, text
        assert (await template.undo(space.client, ref)).warnings == ()
        assert await space.follow(ref, Verb.UNDO) == (True, "Revision 3 is complete")
        (warning,) = (await template.undo(space.client, ref)).warnings
        assert warning.startswith("Revision 2 was seen failing: Readiness probe failed")

    async def only_a_scale():
        url, version = await space.define("example.com", "Herd", scale=SCALE), "example.com/v1alpha1"
        await space.script.pod(space.name, "cow", {"app": "herd"}, running("demo:crash"))
        for name, status in {"seen": {"selector": "app=herd"}, "unseen": {}}.items():
            herd = {
                "apiVersion": version,
                "kind": "Herd",
                "metadata": {"name": name},
                "spec": {"replicas": 0},
            }
            await space.client.create(url, herd)
            await space.client.patch(f"{url}/{name}/status", {"status": {"replicas": 1, **status}})
        ok, text = await space.follow(Ref("Herd", space.name, "seen", version), Verb.SCALE, replicas=1)
        assert not ok and "a container keeps crashing" in text
        _, text = await space.follow(Ref("Herd", space.name, "unseen", version), Verb.SCALE, replicas=1)
        assert text == "herd/unseen has 1 replica, of unknown readiness"

    await all_of(full_quota(), on_delete(), paused(), partition(), unready(), only_a_scale())
