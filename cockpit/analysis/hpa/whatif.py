"""Repeats an HPA's decision with some inputs changed, and holds the calculator that needs no cluster."""

import math
from dataclasses import replace
from fractions import Fraction

from cockpit.analysis.hpa.decision import Decision, decide
from cockpit.model.autoscaler import (
    Autoscaler,
    Behavior,
    ControllerSettings,
    Metric,
    MetricProblem,
    Reading,
    Sample,
)
from cockpit.model.errors import BadInput
from cockpit.model.pod import Container, Pod, PodSpec
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.selector import Selector
from cockpit.model.workload import Ref, Workload

MOST_REPLICAS = 100_000
_LARGEST = 2**62 // 1000  # the controller keeps thousandths in 64 bits


@record
class Changes:
    """Value, target and request apply to the first metric, in that metric's unit."""

    value: Fraction | None = None
    target: Fraction | None = None
    request: Fraction | None = None
    minimum: int | None = None
    maximum: int | None = None
    window: float | None = None


def with_changes(inputs: HpaInputs, changes: Changes) -> HpaInputs:
    autoscaler = inputs.autoscaler
    for name in ("value", "target", "request"):
        if (getattr(changes, name) or 0) > _LARGEST:
            raise BadInput(f"the {name} is too large for an HPA")
    minimum = autoscaler.minimum if changes.minimum is None else changes.minimum
    maximum = autoscaler.maximum if changes.maximum is None else changes.maximum
    if minimum > maximum:
        raise BadInput(f"min ({minimum}) is above max ({maximum})")
    if maximum < 1:
        raise BadInput("max must be at least 1")
    autoscaler = replace(autoscaler, minimum=minimum, maximum=maximum)
    metric = autoscaler.metrics[0]
    if changes.value is not None:
        inputs = _with_value(inputs, metric, changes.value)
        if autoscaler.status:  # an estimate reads the value from there
            value = int(changes.value * (1 if metric.target_type == "Utilization" else 1000))
            status = replace(autoscaler.status, values=(value, *autoscaler.status.values[1:]))
            autoscaler = replace(autoscaler, status=status)
    if changes.request is not None:
        inputs = _with_request(inputs, metric, math.ceil(changes.request * 1000))
    if changes.target is not None:
        if changes.target <= 0:
            raise BadInput("the target must be above zero")
        target = changes.target * (1 if metric.target_type == "Utilization" else 1000)
        if metric.target_type == "Utilization" and target.denominator != 1:
            raise BadInput(f"the target must be a whole percent, as in an HPA, not {float(target):g}")
        autoscaler = replace(
            autoscaler, metrics=(replace(metric, target=math.ceil(target)), *autoscaler.metrics[1:])
        )
    if changes.window is not None:
        inputs = replace(inputs, settings=replace(inputs.settings, downscale_window=changes.window))
        if behavior := autoscaler.behavior:
            autoscaler = replace(
                autoscaler, behavior=Behavior(behavior.up, replace(behavior.down, window=None))
            )
    if replace(changes, value=None, request=None) != Changes():  # the others are edits of the HPA
        autoscaler = replace(autoscaler, generation=autoscaler.generation + 1)
    return replace(inputs, autoscaler=autoscaler)


def _requested(pod: Pod, metric: Metric) -> int:
    if metric.container:
        return sum(c.requests.get(metric.name, 0) for c in pod.spec.containers if c.name == metric.container)
    running = tuple(container for container in pod.spec.containers if container.role != "init")
    spec = pod.spec if pod.spec.pod_requests else PodSpec(running)
    return spec.demand().get(metric.name, 0)


def _with_value(inputs: HpaInputs, metric: Metric, value: Fraction) -> HpaInputs:
    before = inputs.readings.get(metric.key, Reading())
    if before.problem == MetricProblem.FORBIDDEN:
        return inputs
    if metric.per_pod:
        utilization = metric.target_type == "Utilization"
        samples, exact, given = {}, Fraction(0), 0
        for pod in inputs.pods:
            if pod.name in before.samples or not before.samples:
                # Round the running total, so that the Pods together show exactly this value.
                exact += value * _requested(pod, metric) / 100 if utilization else value * 1000
                share = math.ceil(exact) - given
                samples[pod.name] = replace(before.samples.get(pod.name, Sample(0, math.inf)), value=share)
                given += share
        reading = Reading(samples)
    else:
        sharing = inputs.workload.existing if inputs.workload and metric.target_type != "Value" else 1
        reading = Reading(total=math.ceil(value * 1000 * max(sharing, 1)))
    return replace(inputs, readings={**inputs.readings, metric.key: reading})


def _with_request(inputs: HpaInputs, metric: Metric, request: int) -> HpaInputs:
    if metric.target_type != "Utilization":
        raise BadInput(f"a request plays no part in {metric.label}, whose target is not a utilization")
    if request <= 0:
        raise BadInput("the request must be above zero")
    spec = PodSpec((Container(metric.container or "all", requests={metric.name: request}),))

    def changed(pod: Pod) -> Pod:
        others = tuple(
            replace(c, requests={**c.requests, metric.name: 0})
            for c in pod.spec.containers
            if c.role != "init"
        )
        pod_level = {name: amount for name, amount in pod.spec.pod_requests.items() if name != metric.name}
        filler = replace(
            spec.containers[0], requests={**dict.fromkeys(pod.spec.demand(), 0), metric.name: request}
        )
        return replace(pod, spec=PodSpec((*others, filler), pod_level))

    return replace(inputs, pods=tuple(map(changed, inputs.pods)))


def calculate(
    replicas: int, changes: Changes, settings: ControllerSettings, percent: bool = True
) -> tuple[HpaInputs, Decision]:
    """Decides for Ready Pods with a CPU request, under an HPA with no `behavior` and no history."""
    if replicas > MOST_REPLICAS:
        raise BadInput(f"replicas must be at most {MOST_REPLICAS:,}")
    percent = percent and (changes.target or 0).denominator == 1  # an HPA's percentages are whole
    metric = (
        Metric("Resource", "cpu", "Utilization", 1) if percent else Metric("Pods", "value", "AverageValue", 1)
    )
    spec = PodSpec((Container("app", requests={"cpu": 1000}),))
    pods = tuple(Pod(f"pod-{n + 1}", spec=spec, readiness="True", started=0) for n in range(replicas))
    ref = Ref("Deployment", "", "")
    workload = Workload(ref.kind, ref.name, selector=Selector(), replicas=replicas, existing=replicas)
    autoscaler = Autoscaler("calculator", ref, 1, 2**31 - 1, (metric,))
    inputs = with_changes(HpaInputs(autoscaler, workload, pods, settings=settings), changes)
    return inputs, decide(inputs, HpaMemory(0), 0)
