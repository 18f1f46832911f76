"""Calculates the replica count that one metric asks for.

The order of the float operations is the controller's, and it matters: 25 Pods at 14% of 50% give 8, not 7.
"""

import math
from collections.abc import Callable

from cockpit.analysis.hpa.pods import Lack, MetricFailure, PodCategory, PodRow, group, request
from cockpit.model.autoscaler import Metric, MetricProblem, Reading
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.text import count
from cockpit.model.workload import Workload

INT32 = 2**31 - 1


@record
class Tolerance:
    down: float
    up: float
    minor: int

    @classmethod
    def of(cls, inputs: HpaInputs) -> "Tolerance":
        behavior, default = inputs.autoscaler.behavior, inputs.settings.tolerance
        down, up = (behavior.down.tolerance, behavior.up.tolerance) if behavior else (None, None)
        return cls(default if down is None else down, default if up is None else up, inputs.settings.minor)

    def covers(self, ratio: float) -> bool:
        if self.minor <= 32:
            return abs(1.0 - ratio) <= self.up
        return 1.0 - self.down <= ratio <= 1.0 + self.up

    def __str__(self) -> str:
        return f"the tolerance of {1 - self.down:g} to {1 + self.up:g}"


@record
class Calculation:
    replicas: int
    steps: tuple[str, ...]
    deciding: int = 1  # so many of the last steps explain the answer


@record
class MetricProposal:
    metric: Metric
    replicas: int | None = None
    value: int | None = None  # as the HPA's status reports it
    steps: tuple[str, ...] = ()
    rows: tuple[PodRow, ...] = ()
    failure: str = ""
    lack: Lack | None = None
    estimate: bool = False
    at_value: Callable[[int], int] | None = None  # the replicas asked for, were the value another
    deciding: int = 1


def propose(metric: Metric, inputs: HpaInputs, workload: Workload, now: float) -> MetricProposal:
    reading = inputs.readings.get(metric.key, Reading())
    try:
        if metric.target <= 0:
            raise MetricFailure(Lack.TARGET, "its target is not above zero")
        if reading.problem == MetricProblem.FORBIDDEN or (inputs.unseen and not reading.problem):
            return _from_status(metric, inputs, workload, inputs.unseen or reading.detail)
        if reading.problem == MetricProblem.ABSENT:
            raise MetricFailure(Lack.API, f"the metrics API is not installed: {reading.detail}")
        if reading.problem == MetricProblem.UNAVAILABLE:
            raise MetricFailure(Lack.ANSWER, f"the metrics API is unavailable: {reading.detail}")
        if metric.per_pod:
            return _per_pod(metric, reading, inputs, workload.replicas, now)
        return _single_value(metric, reading, inputs, workload)
    except MetricFailure as failure:
        return MetricProposal(
            metric, steps=(f"Value: <unknown>, as {failure}",), failure=str(failure), lack=failure.lack
        )


def _product(value: int, metric: Metric, pods: int | None) -> Calculation:
    """Calculates pods × value ÷ target, rounded up. If `pods` is None, the value is already a total."""
    product = value / metric.target * (1 if pods is None else pods)
    replicas = min(math.ceil(product), INT32)
    # Show enough digits that the rounding is never a surprise.
    shown = next(
        text for d in (2, 4, 16) if math.ceil(float(text := f"{product:.{d}f}")) == math.ceil(product)
    )
    figures = f"{metric.show(value)} ÷ {metric.show(metric.target)}"
    if pods is not None:
        figures = f"{count(pods, 'Pod')} × {figures}"
    result = shown.rstrip("0").rstrip(".")
    if result != str(replicas):
        result += f", rounded up to {replicas}"
    return Calculation(replicas, (f"Replicas needed: {figures} = {result}",))


def _ratio(value: int, metric: Metric) -> str:
    return f"{metric.show(value)} ÷ the target {metric.show(metric.target)} = {value / metric.target:.3g}"


def direct(value: int, metric: Metric, pods: int, current: int, tolerance: Tolerance) -> Calculation:
    if tolerance.covers(value / metric.target):
        return Calculation(current, (f"Ratio: {_ratio(value, metric)}, within {tolerance}, so no change",))
    answer = _product(value, metric, pods)
    return Calculation(
        answer.replicas, (f"Ratio: {_ratio(value, metric)}, outside {tolerance}", *answer.steps)
    )


@record
class _Pool:
    """Holds the sums for both passes: one without the Pods that have no usable sample, and one with them."""

    metric: Metric
    current: int
    tolerance: Tolerance
    entries: int  # samples in the map, those of unlisted Pods too
    counted: tuple[PodRow, ...]
    missing: tuple[PodRow, ...]
    unready: tuple[PodRow, ...]
    requests: int

    def value(self, usage: int, added: tuple[PodRow, ...] = ()) -> int:
        if self.metric.target_type == "Utilization":
            return usage * 100 // (self.requests + sum(row.request or 0 for row in added))
        return usage // (self.entries + len(added))

    def usage_at(self, value: int) -> int:
        utilization = self.metric.target_type == "Utilization"
        return -(-value * self.requests // 100) if utilization else value * self.entries

    def answer(self, usage: int) -> Calculation:
        metric, current, first = self.metric, self.current, self.value(usage)
        if not self.missing and not (self.unready and first > metric.target):
            return direct(first, metric, len(self.counted), current, self.tolerance)
        added: tuple[PodRow, ...] = ()
        filling = "the others are exactly on target, so these are left out"
        if first > metric.target:
            added = self.missing + self.unready
            filling = f"to scale up with care, {count(len(added), 'Pod counts', 'Pods count')} as idle"
        elif first < metric.target:
            added, full = self.missing, max(100, metric.target)
            if metric.target_type == "Utilization":
                usage += sum((row.request or 0) * full // 100 for row in added)
            else:
                usage, full = usage + metric.target * len(added), metric.target
            counts = count(len(added), "Pod counts", "Pods count")
            filling = f"to scale down with care, {counts} as using {metric.show(full)}"
        second = self.value(usage, added)
        steps = (f"Ratio: {_ratio(first, metric)}", f"Pods with no usable sample: {filling}")
        again = f"Ratio with those Pods: {_ratio(second, metric)}"
        if self.tolerance.covers(second / metric.target):
            return Calculation(current, (*steps, f"{again}, within {self.tolerance}, so no change"), 2)
        if (first - metric.target) * (second - metric.target) < 0:
            return Calculation(
                current, (*steps, f"{again}, which would reverse the direction, so no change"), 2
            )
        product = _product(second, metric, self.entries + len(added))
        if (second - metric.target) * (product.replicas - current) < 0:
            return Calculation(
                current, (*steps, again, f"{product.steps[0]}, which goes against the ratio, so no change"), 3
            )
        return Calculation(product.replicas, (*steps, again, *product.steps), 3)


def _per_pod(metric: Metric, reading: Reading, inputs: HpaInputs, current: int, now: float) -> MetricProposal:
    settings, utilization = inputs.settings, metric.target_type == "Utilization"
    if reading.without_container and settings.minor <= 32:
        message = f"the metrics of Pod {reading.without_container[0]} have no container {metric.container}"
        raise MetricFailure(Lack.SAMPLE, message)
    if not inputs.pods:
        raise MetricFailure(Lack.PODS, "no Pod matches the target's selector")
    groups: dict[PodCategory, list[PodRow]] = {name: [] for name in PodCategory}
    for pod in inputs.pods:
        sample = reading.samples.get(pod.name)
        name, why = group(pod, sample, metric, settings, now + inputs.clock_offset)
        asked = request(pod, metric, settings.minor) if utilization else None
        groups[name].append(PodRow(pod.name, name, why, sample.value if sample else None, asked))
    rows = tuple(row for members in groups.values() for row in members)
    dropped = {row.name for row in groups[PodCategory.UNREADY] + groups[PodCategory.IGNORED]}
    kept = [sample.value for name, sample in reading.samples.items() if name not in dropped]
    counted = tuple(groups[PodCategory.READY])
    requests = sum(row.request or 0 for row in counted)
    if not kept or (utilization and not requests):
        zero = utilization and counted
        failure = f"the {metric.name} requests add up to 0" if zero else "no ready Pod has a sample yet"
        lack = Lack.REQUEST if zero else Lack.SAMPLE
        return MetricProposal(
            metric, steps=(f"Value: <unknown>, as {failure}",), rows=rows, failure=failure, lack=lack
        )
    missing, unready = tuple(groups[PodCategory.MISSING]), tuple(groups[PodCategory.UNREADY])
    pool = _Pool(metric, current, Tolerance.of(inputs), len(kept), counted, missing, unready, requests)
    usage = sum(row.usage or 0 for row in counted) if utilization else sum(kept)
    value, answer = pool.value(usage), pool.answer(usage)
    over = f"{metric.amount(requests)} requested" if utilization else count(len(kept), "sample")
    counting = f"{len(counted):,} of {count(len(rows), 'Pod')} counted"
    return MetricProposal(
        metric,
        answer.replicas,
        value,
        (
            f"Usage: {metric.amount(usage)} used ÷ {over} = {metric.show(value)}, with {counting}",
            *answer.steps,
        ),
        rows,
        at_value=lambda other: pool.answer(pool.usage_at(other)).replicas,
        deciding=answer.deciding,
    )


def _by_average(total: int, metric: Metric, existing: int, tolerance: Tolerance) -> Calculation:
    if existing and tolerance.covers(ratio := total / (metric.target * existing)):
        capacity = f"{count(existing, 'replica')} × the target {metric.show(metric.target)}"
        figures = f"Ratio: {metric.show(total)} ÷ ({capacity}) = {ratio:.3g}"
        return Calculation(existing, (f"{figures}, within {tolerance}, so it keeps those that exist",))
    return _product(total, metric, None)


def propose_for_alike(
    metric: Metric, tolerance: Tolerance, usage: int, asked: int, pods: int, starting: int, unsampled: int
) -> int:
    """Returns the replicas that a metric asks for, if all Pods have the same usage and the same request.

    Of the `pods`, some are still `starting`, and the `unsampled` ones have only just become Ready. For a
    metric that is not per Pod, `usage` is its total.
    """
    if not metric.per_pod:
        return _by_average(usage, metric, pods, tolerance).replicas
    if metric.from_resource and metric.name == "cpu":  # a sample that began before Ready is set aside
        starting, unsampled = starting + unsampled, 0
    row, counted = (PodRow("", PodCategory.READY, "", usage, asked),), pods - starting - unsampled
    pool = _Pool(
        metric, pods, tolerance, counted, row * counted, row * unsampled, row * starting, asked * counted
    )
    return pool.answer(usage * counted).replicas


def _single_value(metric: Metric, reading: Reading, inputs: HpaInputs, workload: Workload) -> MetricProposal:
    total, tolerance, current = reading.total, Tolerance.of(inputs), workload.replicas
    if total is None:
        raise MetricFailure(Lack.SAMPLE, "the metrics API has no value for it yet")
    ready = sum(pod.phase == "Running" and pod.ready for pod in inputs.pods)
    existing = workload.existing

    def by_value(value: int) -> Calculation:
        return direct(value, metric, ready, current, tolerance) if current else _product(value, metric, 1)

    def by_average(value: int) -> Calculation:
        return _by_average(value, metric, existing, tolerance)

    if metric.target_type == "Value":
        if current and not inputs.pods and not tolerance.covers(total / metric.target):
            raise MetricFailure(Lack.PODS, "no Pod matches the target's selector")
        answer = by_value(total)
        steps = (f"Value: {metric.show(total)}, with {count(ready, 'Pod')} Running and Ready", *answer.steps)
        return MetricProposal(metric, answer.replicas, total, steps, at_value=lambda v: by_value(v).replicas)
    answer, share = by_average(total), max(existing, 1)
    steps = (f"Value: {metric.show(total)} in all, shared by {count(existing, 'replica')}", *answer.steps)
    average = math.ceil(total / share)
    return MetricProposal(
        metric, answer.replicas, average, steps, at_value=lambda v: by_average(v * share).replicas
    )


def _from_status(metric: Metric, inputs: HpaInputs, workload: Workload, unseen: str) -> MetricProposal:
    """Estimates the proposal from the value that the HPA last reported, as if every Pod were Ready."""
    status, index = inputs.autoscaler.status, inputs.autoscaler.metrics.index(metric)
    value = status.values[index] if status and index < len(status.values) else None
    if status is None or value is None:
        raise MetricFailure(Lack.PERMISSION, f"you may not read {unseen}, and the HPA's status has no value")

    def answer_for(other: int) -> Calculation:
        return direct(other, metric, max(status.current, 1), workload.replicas, Tolerance.of(inputs))

    steps = (f"Estimate: taken from the HPA's status, as you may not read {unseen}", *answer_for(value).steps)
    return MetricProposal(
        metric,
        answer_for(value).replicas,
        value,
        steps,
        estimate=True,
        at_value=lambda v: answer_for(v).replicas,
    )
