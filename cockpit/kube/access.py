"""Asks the server what the user may do, so that a refusal comes before the confirmation."""

from cockpit.kube.client import Client
from cockpit.kube.discovery import locate
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, NotAllowed
from cockpit.model.workload import Ref, group_of


def lacking(verb: str, resource: str, namespace: str | None) -> str:
    return f"you may not {verb} {resource}" + (f" in namespace {namespace}" if namespace else "")


async def require_access(client: Client, verb: str, ref: Ref, subresource: str = "") -> None:
    base, plural, _ = await locate(client, ref.kind, ref.api_version)
    attributes = {
        "verb": verb,
        "group": group_of(base.partition("/")[2]),
        "resource": plural,
        "subresource": subresource,
        "namespace": ref.namespace,
        "name": ref.name,
    }
    try:
        review = await client.create(
            path("SelfSubjectAccessReview"), {"spec": {"resourceAttributes": attributes}}
        )
    except ApiError:
        return  # the write itself will tell
    if not review["status"].get("allowed"):
        raise NotAllowed(lacking(verb, "/".join(filter(None, [plural, subresource])), ref.namespace))
