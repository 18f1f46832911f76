"""KEDA's custom resource on a real server, with the test in the operator's place."""

import shlex

import pytest

from cockpit.actions import scale
from cockpit.kube.paths import path
from cockpit.model.errors import BadInput
from tests.actions.space import NOWHERE, owned_by
from tests.analysis.scripted import pod_spec

pytestmark = pytest.mark.spoils_lab  # it defines a custom resource


async def test_bounds_go_to_the_scaledobject(space):
    client, ref = space.client, await space.add("Deployment", "web", pod_spec(**NOWHERE))
    url = await space.define("keda.sh", "ScaledObject")
    body = {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "queue"}}
    scaled = await client.create(url, body | {"spec": {"scaleTargetRef": {"name": "web"}}})
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 100,
    }
    metadata = {"ownerReferences": owned_by(scaled)}
    hpa = await space.script.add("HorizontalPodAutoscaler", space.name, "keda", metadata=metadata, spec=spec)

    plan = await space.do(scale.set_bounds(client, ref, None, 7))
    assert plan.subject == f"ScaledObject {space.name}/queue"
    assert plan.effects[0] == "It may have 0 to 7 replicas, instead of 0 to 100."
    written = (await client.get(f"{url}/queue"))["spec"]
    assert (written["minReplicaCount"], written["maxReplicaCount"]) == (0, 7)
    assert (await client.get(path("HorizontalPodAutoscaler", space.name, "keda")))["spec"] == hpa["spec"]

    await space.kubectl(*shlex.split((await scale.set_bounds(client, ref, 2, None)).command)[-6:])
    assert (await client.patch(f"{url}/queue", {"spec": {"idleReplicaCount": 0}}))["spec"][
        "minReplicaCount"
    ] == 2
    with pytest.raises(BadInput, match="idleReplicaCount"):
        await scale.set_bounds(client, ref, 0, None)
