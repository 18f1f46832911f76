"""Deploys the workload that a lab starts with."""

from importlib import resources

import yaml

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.net.service_proxy import ServiceProxy
from cockpit.lab.waiting import wait_until
from cockpit.model.record import Json

NAMESPACE = "shop"
NAME = "web"
MANAGER = "cockpit-lab"


async def apply(client: Client, manifest: Json) -> None:
    metadata = manifest["metadata"]
    where = path(manifest["kind"], metadata.get("namespace"), metadata["name"])
    await client.patch(where, manifest, style="apply", fieldManager=MANAGER, force="true")


async def create_namespace(client: Client) -> None:
    """Create the namespace, and wait until it can take Pods, which also shows that the controllers run."""
    await apply(client, _manifests()["Namespace"])
    await wait_until(
        "the controller manager", lambda: client.get(path("ServiceAccount", NAMESPACE, "default"))
    )


async def deploy(client: Client, proxy: ServiceProxy) -> None:
    manifests = _manifests()
    for manifest in manifests.values():
        await apply(client, manifest)
    replicas: int = manifests["HorizontalPodAutoscaler"]["spec"]["minReplicas"]
    await _start_at(client, replicas)
    port = manifests["Service"]["spec"]["ports"][0]["port"]

    async def serving() -> bool:
        return len(proxy.backends(NAMESPACE, NAME, port)) >= replicas

    await wait_until(f"the Pods of {NAMESPACE}/{NAME}", serving)


async def _start_at(client: Client, replicas: int) -> None:
    """Scale the workload now, as the HPA's first look is a period away, but leave the field to the HPA."""
    scale = path("Deployment", NAMESPACE, NAME, "scale")
    await client.patch(scale, {"spec": {"replicas": replicas}}, fieldManager=MANAGER)
    deployment = path("Deployment", NAMESPACE, NAME)
    claims = (await client.get(deployment))["metadata"]["managedFields"]
    kept = [claim for claim in claims if claim.get("subresource") != "scale"]
    await client.patch(deployment, {"metadata": {"managedFields": kept}}, fieldManager=MANAGER)


def read_manifests(name: str) -> list[Json]:
    text = resources.files("scenarios").joinpath(f"manifests/{name}").read_text(encoding="utf-8")
    return list(yaml.safe_load_all(text))


def _manifests() -> dict[str, Json]:
    return {manifest["kind"]: manifest for manifest in read_manifests("shop.yaml")}
