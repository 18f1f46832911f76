"""Scaling by hand, and moving an HPA's bounds."""

import json

from cockpit.actions.plan import Emit, Outdated, Plan, kubectl, patch_once
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path, read_workload
from cockpit.kube.survey import survey
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.workload import Ref, Workload


async def _autoscaler_of(client: Client, ref: Ref) -> Autoscaler | None:
    found = await survey(client, ["HorizontalPodAutoscaler"], ref.namespace)
    if found.unseen:
        raise NotAllowed(found.unseen["HorizontalPodAutoscaler"])
    return next((autoscaler for autoscaler in found.autoscalers if autoscaler.scales(ref)), None)


def _require_same(seen: Workload | Autoscaler, fresh: Workload | Autoscaler | None, subject: str) -> None:
    if fresh is None or fresh.uid != seen.uid:
        raise Outdated(f"{subject} was deleted or replaced since the preview; nothing was changed")


async def scale(client: Client, ref: Ref, replicas: int) -> Plan:
    if ref.kind == "DaemonSet":
        raise BadInput("a DaemonSet runs one Pod on each node and cannot be scaled")
    if (workload := await read_workload(client, ref)) is None:
        raise BadInput(f"{ref} does not exist in namespace {ref.namespace}")
    await require_access(client, "patch", ref, "scale")
    url, autoscaler = await object_path(client, ref, "scale"), None
    warnings = ["No Pod will be left to serve."] if replicas == 0 else []
    try:
        autoscaler = await _autoscaler_of(client, ref)
    except NotAllowed as refusal:
        warnings.append(f"An HPA may undo this: {refusal}.")
    if workload.owner:
        warnings.append(f"Managed by {workload.owner.kind} {workload.owner.name}, which may revert this.")
    if autoscaler:
        owner = f"HPA {autoscaler.name} ({autoscaler.minimum}..{autoscaler.maximum})"
        undone = f"{owner} owns the count and may undo this. To make it last, move its bounds."
        warnings.append(undone if replicas else f"Zero switches {owner} off until you scale up again.")

    subject = f"{ref.kind} {ref.namespace}/{ref.name}"

    async def run(_: Emit) -> str:
        _require_same(workload, await read_workload(client, ref), subject)
        body = {"spec": {"replicas": replicas}}
        await patch_once(client, url, body, "merge", lambda raw: raw["spec"].get("replicas", 0) == replicas)
        return f"scaled to {replicas}"

    return Plan(
        f"scale to {replicas}",
        subject,
        (f"replicas: {workload.replicas} → {replicas}",),
        kubectl(client, ref.namespace, "scale", str(ref), f"--replicas={replicas}"),
        run,
        tuple(warnings),
    )


async def set_bounds(client: Client, ref: Ref, minimum: int | None, maximum: int | None) -> Plan:
    if (autoscaler := await _autoscaler_of(client, ref)) is None:
        raise BadInput(f"no HPA scales {ref}, so it has no bounds; give a replica count instead")
    low = autoscaler.minimum if minimum is None else minimum
    high = autoscaler.maximum if maximum is None else maximum
    if low > high:
        raise BadInput(f"min ({low}) is above max ({high})")
    hpa = Ref("HorizontalPodAutoscaler", ref.namespace, autoscaler.name, "autoscaling/v2")
    await require_access(client, "patch", hpa)
    body = {"spec": {"minReplicas": low, "maxReplicas": high}}
    subject = f"HPA {ref.namespace}/{autoscaler.name}"

    async def run(_: Emit) -> str:
        _require_same(autoscaler, await _autoscaler_of(client, ref), subject)
        url = await object_path(client, hpa)
        await patch_once(client, url, body, "merge", lambda raw: body["spec"].items() <= raw["spec"].items())
        return f"bounds are {low}..{high}"

    return Plan(
        f"set HPA bounds {low}..{high}",
        subject,
        (f"bounds: {autoscaler.minimum}..{autoscaler.maximum} → {low}..{high}, from the HPA's next sync",),
        kubectl(
            client,
            ref.namespace,
            "patch",
            "hpa",
            autoscaler.name,
            "-p",
            json.dumps(body, separators=(",", ":")),
        ),
        run,
        (f"KEDA will put back the bounds of ScaledObject {autoscaler.keda}.",) if autoscaler.keda else (),
    )
