"""Adds the estate to a lab: several apps and their budgets, two of which get in the way of maintenance."""

from functools import partial

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.waiting import wait_until
from cockpit.lab.workload import MANAGER, apply, read_manifests
from cockpit.model.record import Json

_WORKER_LABELS = {"pool": "general"}


async def deploy(client: Client) -> None:
    """Returns once every Pod is Ready and counted by its budget, so that the first audit is like the next."""
    for node in await client.list(path("Node")):
        if "node-role.kubernetes.io/control-plane" not in node["metadata"]["labels"]:
            where = path("Node", None, node["metadata"]["name"])
            await client.patch(where, {"metadata": {"labels": _WORKER_LABELS}}, fieldManager=MANAGER)
    manifests = read_manifests("estate.yaml")
    for manifest in manifests:
        await apply(client, manifest)
    for manifest in manifests:
        what = f"{manifest['kind']} {manifest['metadata']['name']}"
        await wait_until(what, partial(_is_ready, client, manifest))


async def _is_ready(client: Client, manifest: Json) -> bool:
    kind, metadata = manifest["kind"], manifest["metadata"]
    found = await client.get(path(kind, metadata.get("namespace"), metadata["name"]))
    status = found.get("status", {})
    match kind:
        case "Deployment" | "StatefulSet":
            ready, wanted = status.get("availableReplicas"), manifest["spec"]["replicas"]
        case "DaemonSet":
            ready, wanted = status.get("numberAvailable"), status.get("desiredNumberScheduled")
        case "PodDisruptionBudget":
            ready, wanted = status.get("currentHealthy"), status.get("expectedPods")
        case _:
            return True
    return bool(ready and ready == wanted)
