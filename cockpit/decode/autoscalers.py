"""Decodes a HorizontalPodAutoscaler."""

from dataclasses import replace

from cockpit.decode.expiry import expiry
from cockpit.decode.fields import (
    condition_records,
    controller,
    digest,
    namespace_of,
    number,
    selector,
    timestamp,
    uid_of,
    window_note,
)
from cockpit.model.autoscaler import (
    TARGET_FIELDS,
    Autoscaler,
    AutoscalerStatus,
    Behavior,
    Metric,
    Rules,
    ScalingPolicy,
)
from cockpit.model.quantity import exact, milli
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.model.workload import Ref

_DEFAULT_METRIC = Metric("Resource", "cpu", "Utilization", 80)


def autoscaler(raw: Json) -> Autoscaler:
    metadata, spec = raw["metadata"], raw["spec"]
    namespace, owner = namespace_of(raw), controller(metadata)
    metrics = tuple(_metric(metric, namespace) for metric in spec.get("metrics") or [])
    if not metrics:  # autoscaling/v1 has a CPU target alone
        target = number(spec.get("targetCPUUtilizationPercentage"), _DEFAULT_METRIC.target)
        metrics = (replace(_DEFAULT_METRIC, target=target),)
    keda = owner.name if owner and owner.kind == "ScaledObject" else ""
    return Autoscaler(
        name=metadata["name"],
        target=_ref(spec["scaleTargetRef"], namespace),
        minimum=number(spec.get("minReplicas"), 1),
        maximum=spec["maxReplicas"],
        metrics=metrics,
        behavior=_behavior(spec.get("behavior")),
        status=_status(raw, metrics),
        uid=uid_of("HorizontalPodAutoscaler", raw),
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        keda=keda or (metadata.get("labels") or {}).get("scaledobject.keda.sh/name", ""),
        generation=metadata.get("generation") or 0,
        window_note=window_note(metadata),
        expiry=expiry(metadata),
    )


def _ref(raw: Json, namespace: str) -> Ref:
    return Ref(clean(raw["kind"]), namespace, clean(raw["name"]), clean(raw.get("apiVersion")))


def _body(entry: Json) -> Json:
    kind = entry.get("type", "")
    return entry.get(kind[:1].lower() + kind[1:]) or {}


def _figure(raw: Json, target_type: str) -> int | None:
    value = raw.get(TARGET_FIELDS[target_type])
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
    elif target.get("averageValue") is not None:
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


def _behavior(raw: Json | None) -> Behavior | None:
    if raw is None:
        return None
    defaults = Behavior()
    return Behavior(
        _rules(raw.get("scaleUp") or {}, defaults.up), _rules(raw.get("scaleDown") or {}, defaults.down)
    )


def _rules(raw: Json, defaults: Rules) -> Rules:
    policies = tuple(
        ScalingPolicy(p["type"], p["value"], p["periodSeconds"]) for p in raw.get("policies") or []
    )
    window, tolerance = raw.get("stabilizationWindowSeconds"), raw.get("tolerance")
    return Rules(
        policies=policies or defaults.policies,
        select=raw.get("selectPolicy") or defaults.select,
        window=defaults.window if window is None else window,
        tolerance=None if tolerance is None else _approximate(tolerance),
    )


def _approximate(quantity: str | float) -> float:
    """Rounds as the controller does: the server stores 0.35 as 350m, and 350 * 0.001 is not quite 0.35."""
    value = exact(str(quantity))
    power = next((power for power in (0, -3, -6) if (value * 10**-power).denominator == 1), -9)
    return float(value * 10**-power) * 10.0**power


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
        observed_generation=status.get("observedGeneration") or 0,
    )
