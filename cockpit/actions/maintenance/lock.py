"""The Lease that keeps a cluster to one window, and holds that window's progress and heartbeat.

It never expires, because a window that is cut off is not over. Its holder is the window. Its custodian is the
one machine's file that may write it.
"""

import time
from datetime import UTC, datetime
from functools import partial

from cockpit.actions.plan import kubectl
from cockpit.decode.fields import timestamp, window_note
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import delete_object
from cockpit.model.errors import ApiError, NotAllowed, Refused
from cockpit.model.record import Json, record
from cockpit.model.text import clean, listing, utc
from cockpit.model.window import Window
from cockpit.model.workload import WINDOW_NOTE, Ref
from cockpit.system.user import user_and_machine

NAME = "cockpit-window"
BY_NAME = f"metadata.name={NAME}"
ALIVE_SECONDS = 20  # An owner that has not renewed the Lease for this long counts as dead.
_CUSTODIAN, _OWNER = "cockpit.kube/custodian", "cockpit.kube/owner"
_PROGRESS, _PAUSE = "cockpit.kube/progress", "cockpit.kube/pause"


@record
class WindowLease:
    namespace: str
    uid: str
    version: str
    window_id: str
    note: str
    owner: str = ""
    custodian: str = ""  # This is empty if an earlier release of the cockpit made the Lease.
    renewed: float | None = None  # It is on the cluster's clock, and is None once the owner has stopped.
    progress: str = ""
    pause_asked_by: str = ""
    name: str = NAME

    @property
    def url(self) -> str:
        return path("Lease", self.namespace, NAME)

    @property
    def whose(self) -> str:
        return self.note or "its owner is unknown"

    def is_alive(self, cluster_time: float) -> bool:
        return self.renewed is not None and cluster_time - self.renewed < ALIVE_SECONDS


class TakenOver(Refused):
    """The window is no longer this process's, which must therefore change nothing more."""


class MayNotLook(NotAllowed):
    """The user may not read a window's Lease, and so cannot tell whether there is one."""


def decode_lease(raw: Json) -> WindowLease:
    metadata, spec = raw["metadata"], raw.get("spec") or {}
    notes = metadata.get("annotations") or {}
    return WindowLease(
        metadata["namespace"],
        metadata["uid"],
        metadata["resourceVersion"],
        clean(spec.get("holderIdentity")),
        window_note(metadata),
        clean(notes.get(_OWNER), 200),
        clean(notes.get(_CUSTODIAN)),
        timestamp(spec.get("renewTime")),
        notes.get(_PROGRESS, ""),
        clean(notes.get(_PAUSE), 200),
    )


def signature(window: Window) -> str:
    """Returns the words that tell a colleague which window made a change, and whom to ask."""
    who = window.owners[0] if window.owners else user_and_machine()
    return f"window {window.id}, begun by {who} at {utc(window.began)}"


def is_signed_by(note: str, window: Window) -> bool:
    return f"window {window.id}," in note


def _namespaces(client: Client) -> list[str]:
    """Some managed clusters let nobody write in kube-system."""
    return list(dict.fromkeys(["kube-system", "default", client.context.namespace]))


async def find_all(client: Client) -> list[WindowLease]:
    try:
        found = await retry(partial(client.list, path("Lease"), fieldSelector=BY_NAME))
    except ApiError as error:
        if error.code != 403:
            raise
        return await _find_in_each_namespace(client)
    # Few may write in kube-system, so a Lease there must not be hidden by one that a tenant has made.
    return sorted(map(decode_lease, found), key=lambda lease: lease.namespace != "kube-system")


async def _find_in_each_namespace(client: Client) -> list[WindowLease]:
    found = []
    for namespace in _namespaces(client):
        try:
            found.append(await find_in(client, namespace))
        except ApiError as error:
            if error.code != 403:
                raise
    if not found:
        raise MayNotLook(
            f"you may not get the Lease {NAME} in {listing(_namespaces(client), None, 'or')}, so it is "
            "unknown whether this cluster has a window"
        )
    return [lease for lease in found if lease]


async def find_in(client: Client, namespace: str) -> WindowLease | None:
    raw = await retry(partial(client.find, path("Lease", namespace, NAME)))
    return decode_lease(raw) if raw else None


async def find(client: Client) -> WindowLease | None:
    """Raises MayNotLook if the user may read the Lease nowhere."""
    return next(iter(await find_all(client)), None)


async def find_if_allowed(client: Client) -> WindowLease | None:
    try:
        return await find(client)
    except MayNotLook:
        return None


async def writable_namespace(client: Client) -> str:
    """Returns the first namespace in which the user may keep the Lease. It changes nothing."""
    refusals = []
    for namespace in _namespaces(client):
        try:
            await require_access(client, "create", Ref("Lease", namespace, "", "coordination.k8s.io/v1"))
            await require_custody_rights(client, namespace)
            # An admission rule can refuse what RBAC allows.
            await client.create(path("Lease", namespace), {"metadata": {"name": NAME}}, dryRun="All")
        except (NotAllowed, ApiError) as error:
            if isinstance(error, ApiError) and error.code not in (400, 403, 404, 409, 422):
                raise
            if not (isinstance(error, ApiError) and error.code == 409):
                refusals.append(f"in {namespace}, {error}")
                continue
        return namespace
    raise NotAllowed(
        f"a window keeps its progress in the Lease {NAME}, which you must be able to create, get, patch "
        f"and delete, but {'; '.join(refusals)}"
    )


async def require_custody_rights(client: Client, namespace: str) -> None:
    for verb in ("patch", "delete", "get"):
        await require_access(client, verb, Ref("Lease", namespace, NAME, "coordination.k8s.io/v1"))


async def create(
    client: Client, namespace: str, window: Window, custodian: str, progress: str
) -> WindowLease:
    """Raises Refused if the cluster has another window."""
    notes = {WINDOW_NOTE: signature(window), **_claim(custodian, progress)}
    spec = {"holderIdentity": window.id, "leaseDurationSeconds": ALIVE_SECONDS, "renewTime": _now(client)}
    try:
        await client.create(
            path("Lease", namespace), {"metadata": {"name": NAME, "annotations": notes}, "spec": spec}
        )
    except ApiError as error:
        if error.code != 409:
            raise
    # Users with different rights keep their Leases in different namespaces, so look again.
    leases = await find_all(client)
    ours = next((lease for lease in leases if lease.custodian == custodian), None)
    if other := next((lease for lease in leases if lease is not ours), None):
        if ours:
            await delete(client, ours)
        raise taken(client, other)
    if ours is None:
        raise NotAllowed(f"a window must be able to read its Lease {namespace}/{NAME}, and you may not")
    return ours


async def take_over(client: Client, lease: WindowLease, custodian: str, progress: str) -> WindowLease:
    """Succeeds only if nobody has written the Lease since it was read, so only one of two colleagues wins."""
    notes = {**_claim(custodian, progress), _PAUSE: None}
    patch = {
        "metadata": {"resourceVersion": lease.version, "annotations": notes},
        "spec": {"renewTime": _now(client), "leaseDurationSeconds": ALIVE_SECONDS},
    }
    try:
        return decode_lease(await retry(partial(client.patch, lease.url, patch)))
    except ApiError as error:
        if error.code not in (404, 409):
            raise
    now = await find_in(client, lease.namespace)
    if now and (now.custodian, now.progress) == (
        custodian,
        progress,
    ):  # Our patch was applied, and its answer lost.
        return now
    raise Refused(
        f"{now.owner if now else 'someone else'} has just taken this window over, so nothing was changed"
    )


async def renew(client: Client, lease: WindowLease, progress: str, is_running: bool = True) -> WindowLease:
    """Writes the progress and the heartbeat, unless the Lease has another custodian by now."""
    patch = [
        {"op": "test", "path": _pointer(_CUSTODIAN), "value": lease.custodian},
        {"op": "add", "path": _pointer(_PROGRESS), "value": progress},
        {"op": "add", "path": "/spec/renewTime", "value": _now(client) if is_running else None},
    ]
    try:
        return decode_lease(await client.patch(lease.url, patch, "json"))
    except ApiError as error:
        if error.code not in (404, 422):
            raise
        refusal = error
    now = await find_in(client, lease.namespace)
    if now and now.custodian == lease.custodian:  # An admission rule also answers with 422.
        raise refusal
    if now and now.window_id == lease.window_id:
        raise TakenOver(f"{now.owner} has taken this window over, so this cockpit changes nothing more")
    raise TakenOver(
        f"the Lease {lease.namespace}/{NAME} no longer names this window. Someone has ended the window or "
        "removed the Lease, or another cluster now answers at this address"
    )


async def ask_for_pause(client: Client, lease: WindowLease) -> WindowLease:
    patch = {"metadata": {"uid": lease.uid, "annotations": {_PAUSE: user_and_machine()}}}
    return decode_lease(await retry(partial(client.patch, lease.url, patch)))


async def delete(client: Client, lease: WindowLease) -> None:
    await delete_object(client, lease.url, {"preconditions": {"uid": lease.uid}})


def taken(client: Client, lease: WindowLease) -> Refused:
    text = f"this cluster has an unfinished window ({lease.whose}), and two cannot run at once. "
    if lease.progress:
        return Refused(f"{text}See how far it is: cockpit maintain --status")
    return Refused(
        f"{text}It keeps no progress in the cluster, so it ends with cockpit maintain --resume or --abort "
        f"where it was begun. {last_resort_text(client, lease)}"
    )


def last_resort_text(client: Client, lease: WindowLease) -> str:
    delete_it = kubectl(client, lease.namespace, "delete", "lease", NAME)
    return f"If that machine is lost, put back what cockpit check -A lists, and then run: {delete_it}"


def _claim(custodian: str, progress: str) -> dict[str, str]:
    return {_CUSTODIAN: custodian, _OWNER: user_and_machine(), _PROGRESS: progress}


def _pointer(annotation: str) -> str:
    return f"/metadata/annotations/{annotation.replace('/', '~1')}"


def _now(client: Client) -> str:
    now = datetime.fromtimestamp(time.time() + client.clock_offset, UTC)
    return now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
