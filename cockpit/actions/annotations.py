"""Takes one of our annotations off a Deployment's ReplicaSets."""

import asyncio

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.writes import patch_values
from cockpit.model.record import Json
from cockpit.model.workload import Ref

_OBSERVE_TRIES = 100


async def clear_revisions(client: Client, deployment: Ref, key: str) -> None:
    """A Deployment's annotations are copied to its ReplicaSet, and an undo would bring them back."""

    def is_clear(raw: Json) -> bool:
        return key not in (raw["metadata"].get("annotations") or {})

    for _ in range(_OBSERVE_TRIES):  # or its controller might copy the note once more
        raw = await client.get(path(deployment.kind, deployment.namespace, deployment.name))
        if raw["status"].get("observedGeneration", 0) >= raw["metadata"]["generation"]:
            break
        await asyncio.sleep(0.1)
    for revision in await client.list(path("ReplicaSet", deployment.namespace)):
        owners = [owner["uid"] for owner in revision["metadata"].get("ownerReferences", [])]
        if raw["metadata"]["uid"] in owners and not is_clear(revision):
            url = path("ReplicaSet", deployment.namespace, revision["metadata"]["name"])
            await patch_values(client, url, {"metadata": {"annotations": {key: None}}}, is_clear)
