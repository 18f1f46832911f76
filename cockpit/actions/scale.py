"""Scaling by hand, and moving an HPA's bounds."""

import time
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from cockpit.actions.bounds import move_bounds
from cockpit.actions.plan import Emit, NewCount, NewCounts, Plan, kubectl
from cockpit.actions.spec_values import expiring, restore_command, write_values
from cockpit.decode.managers import setters
from cockpit.journal.events import Wrote
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path, read_workload
from cockpit.kube.writes import patch_values
from cockpit.model.action import Action, Verb
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError, BadInput, NotAllowed, Outdated
from cockpit.model.history import Change
from cockpit.model.workload import Ref
from cockpit.present.words import previews
from cockpit.present.words.access import unread_text
from cockpit.present.words.expiry import with_deadline
from cockpit.sources.reader import Selection, read_cluster

_HPA = "HorizontalPodAutoscaler"


async def _autoscalers_of(client: Client, ref: Ref) -> tuple[list[Autoscaler], Unread | None]:
    cluster = await read_cluster(client, Selection((_HPA,), ref.namespace))
    return cluster.autoscalers_of(ref), cluster.unread.get(_HPA)


async def _setters_of_replicas(client: Client, ref: Ref) -> tuple[str, ...]:
    with suppress(ApiError):  # the right to scale a custom resource does not include reading it
        return setters((await client.get(await object_path(client, ref)))["metadata"], [("spec", "replicas")])
    return ()


async def scale(
    client: Client, ref: Ref, replicas: int, until: float | None = None, restore: str = ""
) -> Plan:
    """`restore` is the command that puts a temporary change back, if that covers other workloads too."""
    if Verb.SCALE not in kind_of(ref).verbs:
        raise BadInput(f"a {ref.kind} runs one Pod on each node and cannot be scaled")
    if (workload := await read_workload(client, ref)) is None:
        raise BadInput(f"{ref} does not exist in namespace {ref.namespace}")
    await require_access(client, "patch", ref, "scale")
    url = await object_path(client, ref, "scale")
    autoscalers, unread = await _autoscalers_of(client, ref)
    preview = previews.scale(workload, replicas, autoscalers, unread, await _setters_of_replicas(client, ref))

    command = kubectl(client, ref.namespace, "scale", str(ref), f"--replicas={replicas}")
    intent = NewCounts((NewCount(workload, replicas),))
    plan = Plan.of(preview, Action(Verb.SCALE, replicas), None, command=command, intent=intent)
    if until:
        return await _for_a_time(client, ref, plan, replicas, until, restore or restore_command(client, ref))

    async def run(emit: Emit) -> None:
        fresh = await read_workload(client, ref)
        if fresh is None or fresh.uid != workload.uid:
            raise Outdated(
                f"{preview.subject} was deleted or replaced since the preview; nothing was changed"
            )
        body = {"spec": {"replicas": replicas}}
        await patch_values(client, url, body, lambda raw: raw["spec"].get("replicas", 0) == replicas)
        emit(Wrote(Change(workload.uid, replicas)))

    return with_deadline(
        replace(plan, run=run), None, workload.expiry, restore_command(client, ref), time.time()
    )


async def _for_a_time(
    client: Client, ref: Ref, plan: Plan, replicas: int, until: float, restore: str
) -> Plan:
    """The plan patches the object itself, because /scale cannot carry the note in the same write."""
    if not kind_of(ref).has_template:
        raise BadInput(f"the cockpit can only scale a {ref.kind}, and cannot note a deadline on it")
    await require_access(client, "patch", ref)
    raw = await client.get(await object_path(client, ref))
    change = expiring(raw, {"replicas": replicas}, until)

    async def run(emit: Emit) -> None:
        await write_values(client, ref, raw, {"replicas": replicas}, change)
        emit(Wrote(Change(raw["metadata"]["uid"], replicas)))

    return with_deadline(replace(plan, run=run), change, None, restore, time.time())


async def set_bounds(
    client: Client,
    ref: Ref,
    minimum: int | None,
    maximum: int | None,
    target: Fraction | None = None,
    until: float | None = None,
    restore: str = "",
) -> Plan:
    autoscalers, unread = await _autoscalers_of(client, ref)
    if unread:
        raise NotAllowed(unread_text(unread))
    if not autoscalers:
        raise BadInput(f"no HPA scales {ref}, so it has no bounds; give a replica count instead")
    return await move_bounds(client, autoscalers, minimum, maximum, target, until, restore)
