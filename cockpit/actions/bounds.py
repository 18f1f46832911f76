"""Moving an autoscaler's bounds or target: on the HPA, or on the KEDA ScaledObject that it is made from."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from cockpit.actions.plan import Emit, NewCount, NewCounts, Plan, kubectl
from cockpit.actions.spec_values import expiring, restore_command, spec_patch, write_values
from cockpit.analysis.hpa.whatif import Changes, with_changes
from cockpit.decode.expiry import expiry
from cockpit.decode.fields import controller, number
from cockpit.decode.managers import setters
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path, read_workload
from cockpit.model.action import Action, Verb
from cockpit.model.autoscaler import Autoscaler, Metric
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.expiry import Values
from cockpit.model.record import Json
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import Ref, Workload
from cockpit.present.words import previews
from cockpit.present.words.expiry import with_deadline

_KEDA_MINIMUM, _KEDA_MAXIMUM = 0, 100  # where a ScaledObject gives none
_KEDA_PAUSES = ("autoscaling.keda.sh/paused", "autoscaling.keda.sh/paused-replicas")


def holder_of(autoscaler: Autoscaler) -> Ref:
    if autoscaler.keda:
        return Ref("ScaledObject", autoscaler.target.namespace, autoscaler.keda, "keda.sh/v1alpha1")
    return Ref("HorizontalPodAutoscaler", autoscaler.target.namespace, autoscaler.name, "autoscaling/v2")


async def move_bounds(
    client: Client,
    autoscalers: Sequence[Autoscaler],
    minimum: int | None,
    maximum: int | None,
    target: Fraction | None,
    until: float | None,
    restore: str,
) -> Plan:
    """Plans new bounds for the first of the HPAs that scale one workload."""
    autoscaler, holder = autoscalers[0], holder_of(autoscalers[0])
    keys = ("minReplicaCount", "maxReplicaCount") if autoscaler.keda else ("minReplicas", "maxReplicas")
    await require_access(client, "patch", holder)
    url = await object_path(client, holder)
    if (raw := await client.find(url)) is None:
        raise BadInput(f"{holder.full_name}, which holds the bounds, does not exist")
    before = _keda_bounds(raw["spec"]) if autoscaler.keda else (autoscaler.minimum, autoscaler.maximum)
    low, high = number(minimum, before[0]), number(maximum, before[1])
    _require_valid(low, high, raw["spec"].get("idleReplicaCount"))
    values: Values = dict(zip(keys, (low, high), strict=True))
    moved = [("spec", key) for key, old in zip(keys, before, strict=True) if values[key] != old]
    metadata, targets = raw["metadata"], None
    if target is not None:
        aimed, targets = _target_values(autoscaler, target)
        values, moved = values | aimed, [*moved, ("spec", "metrics")]
    paused = any((metadata.get("annotations") or {}).get(key, "false") != "false" for key in _KEDA_PAUSES)
    preview = previews.bounds(
        autoscalers, before, (low, high), setters(metadata, moved), controller(metadata), paused, targets
    )
    change = expiring(raw, values, until) if until else None

    async def run(_: Emit) -> None:
        await write_values(client, holder, raw, values, change)

    words = ("scaledobject", holder.name, "--type=merge") if autoscaler.keda else ("hpa", holder.name)
    patch = json.dumps({"spec": spec_patch(raw, values)}, separators=(",", ":"))
    command = kubectl(client, holder.namespace, "patch", *words, "-p", patch)
    if not (change and restore):
        restore = restore_command(client, autoscaler.target)
    preview = with_deadline(preview, change, expiry(metadata), restore, time.time())
    workload = await _target_of(client, autoscaler)
    intent = NewCounts((NewCount(workload, low, high, minimum is not None or low > workload.replicas),))
    return Plan.of(preview, Action(Verb.BOUNDS), run, command=command, intent=intent)


async def _target_of(client: Client, autoscaler: Autoscaler) -> Workload:
    """If the workload is missing or may not be read, the HPA's own count stands in."""
    ref = autoscaler.target
    with suppress(ApiError):
        if workload := await read_workload(client, ref):
            return workload
    count = autoscaler.status.current if autoscaler.status else 0
    return Workload(
        ref.kind,
        ref.name,
        ref.namespace,
        api_version=ref.api_version,
        replicas=count,
        existing=count,
        ready=count,
    )


def _target_values(autoscaler: Autoscaler, target: Fraction) -> tuple[Values, tuple[Metric, Metric]]:
    """Returns the values that set the target of the HPA's CPU metric, or else of its first metric."""
    if autoscaler.keda:
        raise BadInput(f"KEDA would revert the target; change the trigger of ScaledObject {autoscaler.keda}")
    index = next((n for n, m in enumerate(autoscaler.metrics) if m.from_resource and m.name == "cpu"), 0)
    old = autoscaler.metrics[index]
    alone = HpaInputs(replace(autoscaler, metrics=(old,)), None)
    (new,) = with_changes(alone, Changes(target=target)).autoscaler.metrics
    path, value = new.target_field(index)
    return {path: value}, (old, new)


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
