"""The Lease that keeps a cluster to one window. It never expires: a window that is cut off is not over."""

from functools import partial

from cockpit.actions.plan import kubectl
from cockpit.decode.fields import window_note
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import delete_object
from cockpit.model.errors import ApiError, Refused
from cockpit.model.record import Json
from cockpit.model.text import utc
from cockpit.model.window import Window
from cockpit.model.workload import WINDOW_NOTE, Ref
from cockpit.system.user import user_and_machine

LEASE = Ref("Lease", "kube-system", "cockpit-window", "coordination.k8s.io/v1")
_URL = path("Lease", LEASE.namespace, LEASE.name)


def signature(window: Window) -> str:
    """Returns the words that tell a colleague which window made a change, and whom to ask."""
    return f"window {window.id}, begun by {user_and_machine()} at {utc(window.began)}"


def is_signed_by(note: str, window: Window) -> bool:
    return f"window {window.id}," in note


async def require_rights(client: Client) -> None:
    await require_access(client, "create", Ref(LEASE.kind, LEASE.namespace, "", LEASE.api_version))
    await require_access(client, "delete", LEASE)


async def require_free(client: Client) -> None:
    if held := await client.find(_URL):
        raise _taken(client, held)


async def acquire(client: Client, window: Window) -> None:
    metadata = {"name": LEASE.name, "annotations": {WINDOW_NOTE: signature(window)}}
    try:
        await client.create(
            path("Lease", LEASE.namespace), {"metadata": metadata, "spec": {"holderIdentity": window.id}}
        )
    except ApiError as error:
        if error.code != 409:
            raise
        if not _is_ours(held := await client.get(_URL), window):
            raise _taken(client, held) from None


async def is_held_by(client: Client, window: Window) -> bool:
    held = await retry(partial(client.find, _URL))
    return held is not None and _is_ours(held, window)


async def other_holder(client: Client, window: Window) -> str:
    """Says whose window holds the Lease, unless that is this window or none."""
    held = await retry(partial(client.find, _URL))
    return _whose(held) if held and not _is_ours(held, window) else ""


async def require_held(client: Client, window: Window) -> None:
    if not await is_held_by(client, window):
        raise Refused(
            f"the Lease {LEASE.path} no longer names this window. Someone has removed it, "
            "or another cluster now answers at this address"
        )


async def release(client: Client, window: Window) -> None:
    held = await retry(partial(client.find, _URL))
    if held and _is_ours(held, window):
        await delete_object(client, _URL, {"preconditions": {"uid": held["metadata"]["uid"]}})


def _is_ours(lease: Json, window: Window) -> bool:
    return bool((lease.get("spec") or {}).get("holderIdentity") == window.id)


def _whose(lease: Json) -> str:
    return window_note(lease["metadata"]) or "its owner is unknown"


def _taken(client: Client, lease: Json) -> Refused:
    return Refused(
        f"this cluster has an unfinished window ({_whose(lease)}), "
        "and two cannot run at once. It ends with cockpit maintain --resume or --abort, where it was begun. "
        "If that machine is lost, put back what cockpit check -A lists, and then run: "
        + kubectl(client, LEASE.namespace, "delete", "lease", LEASE.name)
    )
