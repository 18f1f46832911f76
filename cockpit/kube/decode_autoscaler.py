"""A raw HorizontalPodAutoscaler into its record."""

import math
import re

from cockpit.kube.client import Json
from cockpit.kube.decode import condition_records, digest
from cockpit.kube.decode_pod import controller, selector, timestamp
from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, Behavior, Metric, Policy, Rules
from cockpit.model.quantity import exact, milli
from cockpit.model.text import clean
from cockpit.model.workload import Ref

_FIELDS = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}


def autoscaler(raw: Json) -> Autoscaler:
    metadata, spec = raw["metadata"], raw["spec"]
    metrics = tuple(_metric(metric, metadata["namespace"]) for metric in spec.get("metrics") or [])
    behavior, owner = spec.get("behavior"), controller(metadata)
    keda = owner.name if owner and owner.kind == "ScaledObject" else ""
    return Autoscaler(
        name=metadata["name"],
        target=_ref(spec["scaleTargetRef"], metadata["namespace"]),
        minimum=spec.get("minReplicas", 1),
        maximum=spec["maxReplicas"],
        metrics=metrics,
        behavior=None
        if behavior is None
        else Behavior(_rules(behavior["scaleUp"]), _rules(behavior["scaleDown"])),
        status=_status(raw, metrics),
        uid=metadata["uid"],
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        keda=keda or (metadata.get("labels") or {}).get("scaledobject.keda.sh/name", ""),
    )


def _ref(raw: Json, namespace: str) -> Ref:
    return Ref(clean(raw["kind"]), namespace, clean(raw["name"]), clean(raw.get("apiVersion")))


def _body(entry: Json) -> Json:
    kind = entry.get("type", "")
    return entry.get(kind[:1].lower() + kind[1:]) or {}


def _figure(raw: Json, target_type: str) -> int | None:
    value = raw.get(_FIELDS[target_type])
    if value is None:
        return None
    figure = int(value) if target_type == "Utilization" else milli(value)
    # An average over zero replicas is reported as an overflowed integer.
    return figure if abs(figure) < 2**63 - 1 else None


def _metric(raw: Json, namespace: str) -> Metric:
    body = _body(raw)
    target, named = body["target"], body.get("metric") or body
    # Except for Object metrics, the controller goes by which field is set and not by the stated type.
    if raw["type"] == "Object":
        target_type = target["type"]
    elif "averageValue" in target:
        target_type = "AverageValue"
    else:
        target_type = "Value" if raw["type"] == "External" else "Utilization"
    return Metric(
        source=raw["type"],
        name=clean(named["name"]),
        target_type=target_type,
        target=_figure(target, target_type) or 0,
        container=clean(body.get("container")),
        selector=str(selector(named.get("selector")) or ""),
        subject=_ref(body["describedObject"], namespace) if "describedObject" in body else None,
    )


def _rules(raw: Json) -> Rules:
    return Rules(
        policies=tuple(Policy(p["type"], p["value"], p["periodSeconds"]) for p in raw["policies"]),
        select=raw.get("selectPolicy", "Max"),
        window=raw.get("stabilizationWindowSeconds"),
        tolerance=_approximate(raw["tolerance"]) if "tolerance" in raw else None,
    )


def _approximate(quantity: str) -> float:
    """Mantissa times a power of ten, in floats, as the controller has it: 350m is not quite 0.35."""
    mantissa = int(re.split(r"[^\d]", quantity)[0] or 0)
    return mantissa * 10.0 ** round(math.log10(exact(quantity) / mantissa)) if mantissa else 0.0


def _status(raw: Json, metrics: tuple[Metric, ...]) -> AutoscalerStatus | None:
    status = raw.get("status") or {}
    if not status.get("conditions"):
        return None
    fields = raw["metadata"].get("managedFields") or []
    writes = [entry["time"] for entry in fields if entry.get("subresource") == "status" and "time" in entry]
    entries = zip(status.get("currentMetrics") or [], metrics, strict=False)
    return AutoscalerStatus(
        current=status.get("currentReplicas", 0),
        desired=status.get("desiredReplicas", 0),
        values=tuple(_figure(_body(e).get("current") or {}, metric.target_type) for e, metric in entries),
        conditions=condition_records(raw),
        last_scale=timestamp(status.get("lastScaleTime")),
        written=timestamp(max(writes, default=None)),
        digest=digest(status),
    )
