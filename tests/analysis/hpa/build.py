"""Situations to order: CPU target 50%, request 100m, unless a test says otherwise."""

from dataclasses import replace

from cockpit.analysis.hpa.decision import decide
from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, ControllerSettings, Metric, Reading, Sample
from cockpit.model.pod import Container, Pod, PodSpec
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.selector import Selector
from cockpit.model.workload import Condition, Ref, Workload

NOW = 10_000
CPU = Metric("Resource", "cpu", "Utilization", 50)
QUEUE = Metric("External", "queue", "AverageValue", 4000)
APP = Container("app", requests={"cpu": 100})
PENDING = (None, {"phase": "Pending"})


def inputs(pods, current=None, low=1, high=100, metric=CPU, behavior=None, minor=34, status=None):
    """Each of `pods` is its usage, None for no sample, or a pair of that and the Pod's own fields."""
    records, samples = [], {}
    for number, entry in enumerate(pods):
        usage, fields = entry if isinstance(entry, tuple) else (entry, {})
        ready = Pod(f"web-{number}", spec=PodSpec((APP,)), readiness="True", started=0, node="node")
        records.append(replace(ready, **fields))
        if usage is not None:
            samples[ready.name] = Sample(usage, NOW, 15)
    replicas = len(pods) if current is None else current
    return HpaInputs(
        Autoscaler("web", Ref("Deployment", "shop", "web"), low, high, (metric,), behavior, status),
        Workload("Deployment", "web", selector=Selector(), replicas=replicas, existing=len(pods)),
        tuple(records),
        {metric.key: Reading(samples)},
        settings=ControllerSettings(minor=minor),
    )


def with_reading(base, metric, **reading):
    metrics = tuple(dict.fromkeys((*base.autoscaler.metrics, metric)))
    readings = {**base.readings, metric.key: Reading(**reading)}
    return replace(base, autoscaler=replace(base.autoscaler, metrics=metrics), readings=readings)


def status(current, desired, value, able="ReadyForNewScale", limited="DesiredWithinRange", written=NOW):
    reasons = {"AbleToScale": able, "ScalingActive": "ValidMetricFound", "ScalingLimited": limited}
    conditions = {name: Condition("True", reason) for name, reason in reasons.items()}
    digest = f"{current} {desired} {value} {able}"
    return AutoscalerStatus(current, desired, (value,), conditions, written=written, digest=digest)


def decided(base, **memory):
    return decide(base, HpaMemory(NOW - 15, **memory), NOW)
