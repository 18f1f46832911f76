"""Argo's custom resource on a real server, with the test in the controller's place."""

import pytest

from cockpit.actions import template
from cockpit.actions.drain import drain
from cockpit.analysis.disruption.drain import DrainOptions
from cockpit.engine.live import LiveEngine
from cockpit.engine.reader import Reader
from cockpit.kinds import workload_ref
from cockpit.kinds.argo_rollout import ARGO_HASH
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput
from cockpit.model.workload import Ref
from cockpit.present.panes.rollout import rollout_view
from cockpit.present.panes.view import Frame
from cockpit.sources.targets import resolve, workloads_in
from tests.actions.space import NOWHERE, SCALE, owned_by, running
from tests.analysis.scripted import pod_spec, workload
from tests.support import LONGEST_WAIT

ARGO = "argoproj.io/v1alpha1"
pytestmark = pytest.mark.spoils_lab  # it defines a custom resource


class Argo:
    """Makes a Rollout's ReplicaSets and writes its status, as its controller would."""

    def __init__(self, space, url, raw):
        self.space, self.url, self.raw = space, f"{url}/web", raw

    @classmethod
    async def create(cls, space, spec):
        url = await space.define("argoproj.io", "Rollout", scale=SCALE)
        body = {"apiVersion": ARGO, "kind": "Rollout", "metadata": {"name": "web"}, "spec": spec}
        return cls(space, url, await space.client.create(url, body))

    async def revision(self, number, spec, replicas):
        name, labels = f"web-hash{number}", {"app": "web", ARGO_HASH: f"hash{number}"}
        manifest = workload("ReplicaSet", name, labels, spec, replicas)
        manifest["metadata"] |= {
            "labels": labels,
            "annotations": {"rollout.argoproj.io/revision": str(number)},
            "ownerReferences": owned_by(self.raw),
        }
        await self.space.script.apply(self.space.name, manifest)

    async def report(self, **status):
        generation = (await self.space.client.get(self.url))["metadata"]["generation"]
        status |= {"observedGeneration": str(generation), "selector": "app=web"}
        await self.space.client.patch(f"{self.url}/status", {"status": status})


def healthy(number, replicas):
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), replicas)
    return {"phase": "Healthy", "currentPodHash": f"hash{number}", **counts}


async def test_an_argo_rollout_is_shown_audited_drained_scaled_and_given_an_image(space):
    client, ref = space.client, Ref("Rollout", space.name, "web", ARGO)
    pinned = {"nodeSelector": {"kubernetes.io/hostname": "lab-worker"}}
    steps = [{"setWeight": 50}, {"pause": {}}, {"pause": {"duration": "1m"}}]
    spec = workload("Rollout", "web", {"app": "web"}, running() | pinned, 2)["spec"]
    argo = await Argo.create(space, spec | {"strategy": {"canary": {"steps": steps}}})
    await argo.revision(1, running() | pinned, 2)
    await argo.report(**healthy(1, 2), currentStepIndex=3)
    assert [await resolve(client, name, space.name) for name in ("web", "rollout/web")] == [ref, ref]
    assert await workloads_in(client, space.name) == [ref]
    async with space.watch(ref) as reach:
        state = await reach(lambda s: s.settled and sum(pod.healthy for pod in s.revisions[0].pods) == 2)
    assert {workload_ref(pod) for pod in state.revisions[0].pods} == {ref}

    findings = await Reader(space.connection).audit(space.name)
    assert {"no-budget", "single-node"} <= {
        f.rule for f in findings if (f.kind, f.name) == ("Rollout", "web")
    }
    plan = await drain(client, space.connection.changed_nodes, "lab-worker", DrainOptions())
    ours = [planned for planned in plan.drain.pods if planned.pod.namespace == space.name]
    assert [planned.fits for planned in ours] == [False, False]  # they are pinned to that node

    async def canary():
        await argo.revision(2, running("demo:1.6.1"), 1)
        pause = [{"reason": "CanaryPauseStep"}]
        await argo.report(phase="Paused", currentPodHash="hash2", currentStepIndex=1, pauseConditions=pause)

    paused = "Revision 2 is paused at canary step 2 of 3 until it is promoted"
    async with LiveEngine(space.connection) as engine:
        await engine.follow(ref)
        ok, text = await space.follow(ref, Verb.SET_IMAGE, canary, image="demo:1.6.1")
        assert (ok, text) == (True, paused)
        assert (await client.get(argo.url))["spec"]["template"]["spec"] == running("demo:1.6.1") | pinned

        def view():
            return rollout_view(engine.snapshot, Frame(engine.now(), 160, 30, full=True))

        assert await engine.until(
            lambda seen: view().answer == paused and len(seen.objects.pods) == 3, LONGEST_WAIT
        )
        rows = [row.plain.split()[:3] for row in view().lines if row.plain.startswith("Revision")]
        assert rows == [["Revision", "2", "demo:1.6.1"], ["Revision", "1", "demo:1.6.0"]]
        await argo.report(currentStepIndex=2)
        assert await engine.until(
            lambda _: view().answer == "Revision 2 is paused at canary step 3 of 3 for a set time",
            LONGEST_WAIT,
        )

    async def aborted():
        await argo.report(
            phase="Degraded", message="RolloutAborted: the analysis failed", pauseConditions=None
        )

    ok, text = await space.follow(ref, Verb.SCALE, aborted, seconds=2, replicas=3)
    assert (await client.get(argo.url))["spec"]["replicas"] == 3
    assert not ok and "the analysis failed" in text and "undo" not in text.lower()


async def test_a_rollout_that_refers_to_a_deployment_shows_its_revisions_template(space):
    ref = Ref("Rollout", space.name, "web", ARGO)
    source = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"}
    argo = await Argo.create(space, {"replicas": 1, "workloadRef": source})
    await argo.revision(1, pod_spec(**NOWHERE), 1)
    await argo.report(**healthy(1, 1))
    with pytest.raises(BadInput, match="from deploy/base"):
        await template.set_image(space.client, ref, "demo:2")
    async with LiveEngine(space.connection) as engine:
        await engine.follow(ref)
        await engine.complete()
        assert await engine.until(
            lambda s: s.objects.workload.template.spec.images == "demo:1.6.0", LONGEST_WAIT
        )
