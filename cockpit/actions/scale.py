"""Scaling by hand, and moving an HPA's bounds."""

from contextlib import suppress

from cockpit.actions.bounds import move_bounds
from cockpit.actions.plan import Emit, Plan, kubectl, patch_once
from cockpit.decode.managers import setters
from cockpit.journal.events import Wrote
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path, read_workload
from cockpit.model.action import Action, Verb
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError, BadInput, NotAllowed, Outdated
from cockpit.model.history import Change
from cockpit.model.workload import Ref
from cockpit.present.words import previews
from cockpit.present.words.access import unread_text
from cockpit.sources import Selection
from cockpit.sources.api_server import ApiServer

_HPA = "HorizontalPodAutoscaler"


async def _autoscalers_of(client: Client, ref: Ref) -> tuple[list[Autoscaler], Unread | None]:
    cluster = await ApiServer(client).read(Selection((_HPA,), ref.namespace))
    return cluster.autoscalers_of(ref), cluster.unread.get(_HPA)


async def _setters_of_replicas(client: Client, ref: Ref) -> tuple[str, ...]:
    with suppress(ApiError):  # the right to scale a custom resource does not include reading it
        return setters((await client.get(await object_path(client, ref)))["metadata"], [("spec", "replicas")])
    return ()


async def scale(client: Client, ref: Ref, replicas: int) -> Plan:
    if Verb.SCALE not in kind_of(ref).verbs:
        raise BadInput(f"a {ref.kind} runs one Pod on each node and cannot be scaled")
    if (workload := await read_workload(client, ref)) is None:
        raise BadInput(f"{ref} does not exist in namespace {ref.namespace}")
    await require_access(client, "patch", ref, "scale")
    url = await object_path(client, ref, "scale")
    autoscalers, unread = await _autoscalers_of(client, ref)
    preview = previews.scale(workload, replicas, autoscalers, unread, await _setters_of_replicas(client, ref))

    async def run(emit: Emit) -> None:
        fresh = await read_workload(client, ref)
        if fresh is None or fresh.uid != workload.uid:
            raise Outdated(
                f"{preview.subject} was deleted or replaced since the preview; nothing was changed"
            )
        body = {"spec": {"replicas": replicas}}
        await patch_once(client, url, body, "merge", lambda raw: raw["spec"].get("replicas", 0) == replicas)
        emit(Wrote(Change(workload.uid, replicas)))

    command = kubectl(client, ref.namespace, "scale", str(ref), f"--replicas={replicas}")
    return Plan.of(preview, Action(Verb.SCALE, replicas), run, command=command)


async def set_bounds(client: Client, ref: Ref, minimum: int | None, maximum: int | None) -> Plan:
    autoscalers, unread = await _autoscalers_of(client, ref)
    if unread:
        raise NotAllowed(unread_text(unread))
    if not autoscalers:
        raise BadInput(f"no HPA scales {ref}, so it has no bounds; give a replica count instead")
    return await move_bounds(client, autoscalers, minimum, maximum)
