"""Scaling by hand, and moving an HPA's bounds."""

import json

from cockpit.actions.plan import Emit, Plan, kubectl, patch_once
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path, read_workload
from cockpit.model.action import Action, Verb
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Unread
from cockpit.model.errors import BadInput, NotAllowed, Outdated
from cockpit.model.workload import Ref, Workload
from cockpit.present.words import previews
from cockpit.present.words.access import unread_text
from cockpit.sources import Selection
from cockpit.sources.api_server import ApiServer

_HPA = "HorizontalPodAutoscaler"


async def _autoscaler_of(client: Client, ref: Ref) -> tuple[Autoscaler | None, Unread | None]:
    cluster = await ApiServer(client).read(Selection((_HPA,), ref.namespace))
    return next(iter(cluster.autoscalers_of(ref)), None), cluster.unread.get(_HPA)


async def _readable_autoscaler_of(client: Client, ref: Ref) -> Autoscaler | None:
    autoscaler, unread = await _autoscaler_of(client, ref)
    if unread:
        raise NotAllowed(unread_text(unread))
    return autoscaler


def _require_same(seen: Workload | Autoscaler, fresh: Workload | Autoscaler | None, subject: str) -> None:
    if fresh is None or fresh.uid != seen.uid:
        raise Outdated(f"{subject} was deleted or replaced since the preview; nothing was changed")


async def scale(client: Client, ref: Ref, replicas: int) -> Plan:
    if Verb.SCALE not in kind_of(ref).verbs:
        raise BadInput(f"a {ref.kind} runs one Pod on each node and cannot be scaled")
    if (workload := await read_workload(client, ref)) is None:
        raise BadInput(f"{ref} does not exist in namespace {ref.namespace}")
    await require_access(client, "patch", ref, "scale")
    url = await object_path(client, ref, "scale")
    preview = previews.scale(workload, replicas, *await _autoscaler_of(client, ref))

    async def run(_: Emit) -> None:
        _require_same(workload, await read_workload(client, ref), preview.subject)
        body = {"spec": {"replicas": replicas}}
        await patch_once(client, url, body, "merge", lambda raw: raw["spec"].get("replicas", 0) == replicas)

    command = kubectl(client, ref.namespace, "scale", str(ref), f"--replicas={replicas}")
    return Plan.of(preview, Action(Verb.SCALE, replicas), run, command=command)


async def set_bounds(client: Client, ref: Ref, minimum: int | None, maximum: int | None) -> Plan:
    if (autoscaler := await _readable_autoscaler_of(client, ref)) is None:
        raise BadInput(f"no HPA scales {ref}, so it has no bounds; give a replica count instead")
    low = autoscaler.minimum if minimum is None else minimum
    high = autoscaler.maximum if maximum is None else maximum
    if low > high:
        raise BadInput(f"min ({low}) is above max ({high})")
    hpa = Ref(_HPA, ref.namespace, autoscaler.name, "autoscaling/v2")
    await require_access(client, "patch", hpa)
    body, preview = (
        {"spec": {"minReplicas": low, "maxReplicas": high}},
        previews.bounds(autoscaler, low, high),
    )

    async def run(_: Emit) -> None:
        _require_same(autoscaler, await _readable_autoscaler_of(client, ref), preview.subject)
        url = await object_path(client, hpa)
        await patch_once(client, url, body, "merge", lambda raw: body["spec"].items() <= raw["spec"].items())

    patch = json.dumps(body, separators=(",", ":"))
    command = kubectl(client, ref.namespace, "patch", "hpa", autoscaler.name, "-p", patch)
    return Plan.of(preview, Action(Verb.BOUNDS), run, command=command)
