"""Moving an autoscaler's bounds: on the HPA, or on the KEDA ScaledObject that the HPA is made from."""

import json
from collections.abc import Sequence

from cockpit.actions.plan import Emit, Plan, kubectl, patch_once
from cockpit.decode.fields import controller, number
from cockpit.decode.managers import setters
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path
from cockpit.model.action import Action, Verb
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.errors import BadInput, Outdated
from cockpit.model.record import Json
from cockpit.model.workload import Ref
from cockpit.present.words import previews

_KEDA_MINIMUM, _KEDA_MAXIMUM = 0, 100  # where a ScaledObject gives none
_KEDA_PAUSES = ("autoscaling.keda.sh/paused", "autoscaling.keda.sh/paused-replicas")


async def move_bounds(
    client: Client, autoscalers: Sequence[Autoscaler], minimum: int | None, maximum: int | None
) -> Plan:
    """Of the first of the HPAs that scale one workload."""
    autoscaler, namespace = autoscalers[0], autoscalers[0].target.namespace
    if autoscaler.keda:
        holder = Ref("ScaledObject", namespace, autoscaler.keda, "keda.sh/v1alpha1")
        keys = ("minReplicaCount", "maxReplicaCount")
    else:
        holder = Ref("HorizontalPodAutoscaler", namespace, autoscaler.name, "autoscaling/v2")
        keys = ("minReplicas", "maxReplicas")
    await require_access(client, "patch", holder)
    url = await object_path(client, holder)
    if (raw := await client.find(url)) is None:
        raise BadInput(f"{holder.full_name}, which holds the bounds, does not exist")
    before = _keda_bounds(raw["spec"]) if autoscaler.keda else (autoscaler.minimum, autoscaler.maximum)
    low, high = number(minimum, before[0]), number(maximum, before[1])
    _require_valid(low, high, raw["spec"].get("idleReplicaCount"))
    spec = dict(zip(keys, (low, high), strict=True))
    moved = [("spec", key) for key, old in zip(keys, before, strict=True) if spec[key] != old]
    metadata = raw["metadata"]
    paused = any((metadata.get("annotations") or {}).get(key, "false") != "false" for key in _KEDA_PAUSES)
    preview = previews.bounds(
        autoscalers, before, (low, high), setters(metadata, moved), controller(metadata), paused
    )

    async def run(_: Emit) -> None:
        fresh = await client.find(url)
        if fresh is None or fresh["metadata"]["uid"] != metadata["uid"]:
            raise Outdated(
                f"{preview.subject} was deleted or replaced since the preview; nothing was changed"
            )
        await patch_once(
            client, url, {"spec": spec}, "merge", lambda now: spec.items() <= now["spec"].items()
        )

    words = ("scaledobject", holder.name, "--type=merge") if autoscaler.keda else ("hpa", holder.name)
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return Plan.of(
        preview, Action(Verb.BOUNDS), run, command=kubectl(client, namespace, "patch", *words, "-p", patch)
    )


def _keda_bounds(spec: Json) -> tuple[int, int]:
    return number(spec.get("minReplicaCount"), _KEDA_MINIMUM), number(
        spec.get("maxReplicaCount"), _KEDA_MAXIMUM
    )


def _require_valid(low: int, high: int, idle: int | None) -> None:
    if low > high:
        raise BadInput(f"min ({low}) is above max ({high})")
    if high < 1:
        raise BadInput("max must be at least 1")
    if idle is not None and idle >= low:
        raise BadInput(f"min ({low}) must be above the ScaledObject's idleReplicaCount ({idle})")
