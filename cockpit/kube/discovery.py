"""Finds the API path of any kind, and reads single objects by name."""

from collections.abc import Callable
from contextlib import suppress

from cockpit.decode.workloads import scale as decode_scale
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import kind_of
from cockpit.kube.client import Client
from cockpit.kube.paths import CLUSTER_SCOPED, RESOURCES, api_version_of, path, resource_path
from cockpit.model.errors import ApiError, BadInput, CockpitError, Unreachable, unknown
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload, group_of, is_operators_group, kind_key


async def search(
    client: Client, group: str | None, wanted: Callable[[Json], bool]
) -> tuple[str, Json] | None:
    """Returns the preferred version and the description of the first resource that is `wanted`.

    If `group` is None, it searches all API groups.
    """
    groups = (await client.get("/apis"))["groups"] if group != "" else []
    versions = [g["preferredVersion"]["groupVersion"] for g in groups if group in (None, g["name"])]
    for version in ([] if group else ["v1"]) + versions:
        with suppress(ApiError):  # an aggregated API may be down
            for resource in (await client.get(f"/{_base(version)}"))["resources"]:
                if "/" not in resource["name"] and wanted(resource):
                    return version, resource
    return None


def _base(api_version: str) -> str:
    return f"apis/{api_version}" if "/" in api_version else f"api/{api_version}"


async def locate(client: Client, kind: str, api_version: str) -> tuple[str, str, bool]:
    """Returns the base path and the plural of a kind, and whether its objects live in namespaces."""
    group, key = group_of(api_version), kind_key(kind, api_version)
    if key in RESOURCES and group_of(api_version_of(key)) == group:
        return (*RESOURCES[key], key not in CLUSTER_SCOPED)
    if (kind, group) not in client.located:
        found = await search(client, group, lambda resource: resource["kind"] == kind)
        if found is None:
            raise BadInput(f"this cluster has no kind {kind} in {api_version or 'the core API group'}")
        client.located[kind, group] = (_base(found[0]), found[1]["name"], found[1]["namespaced"])
    return client.located[kind, group]


async def object_path(client: Client, ref: Ref, subresource: str | None = None) -> str:
    base, plural, namespaced = await locate(client, ref.kind, ref.api_version)
    return resource_path(base, plural, ref.namespace if namespaced else None, ref.name, subresource)


async def read_workload(client: Client, ref: Ref) -> Workload | None:
    if kind_of(ref).has_template:
        raw = await client.find(path(ref.kind_key, ref.namespace, ref.name))
        return decode_workload(ref.kind_key, raw) if raw else None
    raw = await client.find(await object_path(client, ref, "scale"))
    return decode_scale(ref, raw) if raw else None


async def names(client: Client, kind: str, namespace: str | None = None) -> list[str]:
    """Returns names to suggest to the user, or none if the user may not list them."""
    try:
        return await client.names(path(kind, namespace))
    except ApiError:
        return []


async def _absent(client: Client, kind: str, namespace: str | None, name: str, what: str) -> CockpitError:
    where = f"namespace {namespace}" if namespace else client.context.title
    try:
        return unknown(what, name, await client.names(path(kind, namespace)), where)
    except ApiError as error:
        if error.code == 404:  # every cluster serves these lists
            return Unreachable(f"the server of {client.context.title} is not a Kubernetes API server")
        return BadInput(f'there is no {what} "{name}" in {where}')


async def require_namespace(client: Client, namespace: str) -> None:
    with suppress(ApiError):  # a Role in one namespace may not read Namespaces
        if "/" in namespace or await client.find(path("Namespace", None, namespace)) is None:
            raise await _absent(client, "Namespace", None, namespace, "namespace")


async def require(client: Client, kind: str, namespace: str | None, name: str) -> Json:
    """Returns the object, or raises an error that lists similar names."""
    if raw := name and "/" not in name and await client.find(path(kind, namespace, name)):
        return raw
    if namespace:
        await require_namespace(client, namespace)
    raise await _absent(client, kind, namespace, name, kind)


async def is_served(client: Client, kind: str) -> bool:
    """True if the server has this kind, as it does once the kind's operator is installed.

    A 403 does not tell, because the server checks the user's rights before it looks for the kind.
    """
    base, plural = RESOURCES[kind]
    if not is_operators_group(group_of(api_version_of(kind))):
        return True
    try:
        served = await client.find(f"/{base}")
    except ApiError:
        return True  # it may be
    return served is not None and any(resource["name"] == plural for resource in served["resources"])
