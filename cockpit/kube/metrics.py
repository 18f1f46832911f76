"""Reads an HPA's metrics from the same three APIs that its controller reads."""

import time
from collections.abc import Iterable

from cockpit.analysis.hpa.decision import decide
from cockpit.decode.fields import timestamp
from cockpit.kube.client import Client, NoAnswer
from cockpit.kube.discovery import locate
from cockpit.kube.paths import path, resource_path
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Metric, MetricProblem, Reading, Sample
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.quantity import milli, seconds
from cockpit.model.record import Json
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.selector import Selector
from cockpit.model.workload import group_of

_CUSTOM = "custom.metrics.k8s.io"
_EXTERNAL = "external.metrics.k8s.io"
_LONGEST_REST, _EARLY = 12, 2.5
_LEAD = 0.2  # of a sync period: how long before a reconcile an adapter is asked
_READS_NO_METRIC = ("ScalingDisabled", "AmbiguousSelector")  # for as long as it stays so

Usage = list[Json] | Reading  # PodMetrics, or why there are none


class Samples:
    """Tells new readings from old ones, and rests the polling until just before the next scrape."""

    def __init__(self) -> None:
        self._last: dict[str, Reading] | None = None
        self._newest = self._rest_until = 0.0
        self._repeated = False
        self._scraped: float | None = None

    def due(self, now: float) -> bool:
        return now >= self._rest_until

    def differ(self, readings: dict[str, Reading], now: float) -> bool:
        samples = [sample for reading in readings.values() for sample in reading.samples.values()]
        newest = max((sample.at for sample in samples), default=0)
        # Only resource metrics come in scrapes, and only they have a window.
        regular = all(r.samples for r in readings.values()) and all(sample.window for sample in samples)
        if newest > self._newest:
            # The time of a scrape is known only if the poll before it still had the old samples.
            before, self._scraped = self._scraped, now if self._repeated and regular else None
            if self._scraped:
                rest = now - before - _EARLY if before else min(sample.window for sample in samples) / 2
                self._rest_until = now + min(rest, _LONGEST_REST)
        self._repeated = newest == self._newest and self.due(now)
        changed, self._last, self._newest = readings != self._last, readings, newest
        return changed


class Adapters:
    """Asks for each custom or external metric at most once between two reconciles of its HPA.

    An adapter may pass each request on to a service that charges for it, and KEDA counts each failed one
    towards its fallback. So a failure is kept for just as long as a value.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._kept: dict[str, dict[str, tuple[float, Reading]]] = {}  # by HPA's uid, then Metric.key

    def keep_only(self, autoscalers: Iterable[Autoscaler]) -> None:
        self._kept = {a.uid: self._kept[a.uid] for a in autoscalers if a.uid in self._kept}

    async def read(self, inputs: HpaInputs, selector: Selector) -> dict[str, Reading]:
        autoscaler, now = inputs.autoscaler, time.time()
        metrics = {metric.key: metric for metric in autoscaler.metrics if not metric.from_resource}
        if not metrics or decide(inputs, HpaMemory(now), now).code in _READS_NO_METRIC:
            return dict.fromkeys(metrics, Reading())
        kept = {key: entry for key, entry in self._kept.get(autoscaler.uid, {}).items() if key in metrics}
        self._kept[autoscaler.uid] = kept
        for key, metric in metrics.items():
            if key not in kept or now >= next_request(inputs, kept[key][0]):
                asked = time.time()
                kept[key] = asked, await self._ask(metric, autoscaler.target.namespace, selector)
        return {key: kept[key][1] for key in metrics}

    async def _ask(self, metric: Metric, namespace: str, selector: Selector) -> Reading:
        try:
            return await _read_other(self._client, metric, namespace, selector)
        except (ApiError, NoAnswer) as error:
            return await _failure(self._client, error, _EXTERNAL if metric.source == "External" else _CUSTOM)
        except BadInput as error:  # a kind or a quantity that does not exist
            return _unreadable(error)


def next_request(inputs: HpaInputs, asked: float) -> float:
    """Returns when to ask an adapter again.

    The request at `asked` served the reconcile that followed it. The next one is due shortly before the
    reconcile after that.
    """
    autoscaler, period = inputs.autoscaler, inputs.settings.sync_period
    written = autoscaler.status.written if autoscaler.status else None
    # Cluster timestamps are cut to whole seconds, so the middle of the second is the best guess.
    some_tick = (written or autoscaler.created) + 0.5 - inputs.clock_offset
    served = asked + (some_tick - asked) % period if period > 0 else asked
    return served + period * (1 - _LEAD)


async def read_metrics(
    client: Client, inputs: HpaInputs, adapters: Adapters, usage: Usage | None = None
) -> dict[str, Reading]:
    """Returns a Reading for each metric. `usage` is the Pods' PodMetrics, if the caller has listed them."""
    autoscaler, selector = inputs.autoscaler, inputs.workload.selector if inputs.workload else None
    if selector is None:
        return {metric.key: Reading() for metric in autoscaler.metrics}
    readings = await adapters.read(inputs, selector)
    for metric in (metric for metric in autoscaler.metrics if metric.from_resource):
        if usage is None:
            usage = await list_usage(client, autoscaler.target.namespace, str(selector))
        try:
            readings[metric.key] = usage if isinstance(usage, Reading) else _resource_reading(metric, usage)
        except BadInput as error:
            readings[metric.key] = _unreadable(error)
    return readings


async def list_usage(client: Client, namespace: str | None, selector: str | None = None) -> Usage:
    try:
        return (await client.get(path("PodMetrics", namespace), labelSelector=selector)).get("items") or []
    except (ApiError, NoAnswer) as error:
        return await _failure(client, error, "metrics.k8s.io")


def _unreadable(error: BadInput) -> Reading:
    return Reading(problem=MetricProblem.UNAVAILABLE, detail=f"its answer cannot be read: {error}")


async def _failure(client: Client, error: ApiError | NoAnswer, group: str) -> Reading:
    if isinstance(error, NoAnswer):
        # If the API server itself answers, nothing is stale: a hung adapter must not hold writes back.
        await client.get("/version")
        return Reading(problem=MetricProblem.UNAVAILABLE, detail="no answer")
    if error.code in (401, 403):
        return Reading(problem=MetricProblem.FORBIDDEN, detail=group)
    if error.code != 404:
        return Reading(problem=MetricProblem.UNAVAILABLE, detail=group)
    served = any(entry["name"] == group for entry in (await client.get("/apis"))["groups"])
    return Reading(problem=MetricProblem.EMPTY if served else MetricProblem.ABSENT, detail=group)


def _resource_reading(metric: Metric, usage: Iterable[Json]) -> Reading:
    samples, without_container = {}, []
    for item in usage:
        name = item["metadata"]["name"]
        containers = [c for c in item.get("containers") or [] if metric.container in ("", c["name"])]
        if containers and all(metric.name in (container.get("usage") or {}) for container in containers):
            total = sum(milli(container["usage"][metric.name]) for container in containers)
            window = seconds(item.get("window") or "0")
            samples[name] = Sample(total, timestamp(item.get("timestamp")) or 0, window)
        elif metric.container and not containers:
            without_container.append(name)
    return Reading(samples, without_container=tuple(without_container))


async def _read_other(client: Client, metric: Metric, namespace: str, selector: Selector) -> Reading:
    if metric.source == "External":
        url = resource_path(f"apis/{_EXTERNAL}/v1beta1", metric.name, namespace)
        items = (await client.get(url, labelSelector=metric.selector or None)).get("items") or []
    else:
        items = await _read_custom(client, metric, namespace, selector)
    values = [milli(item.get("value", "")) for item in items]
    at = time.time() + client.clock_offset  # so that a forecast can say how old its value is
    if metric.source == "Pods":
        names = [(item.get("describedObject") or {}).get("name", "") for item in items]
        return Reading({name: Sample(value, at) for name, value in zip(names, values, strict=True)})
    return Reading({metric.name: Sample(sum(values), at)}, sum(values)) if values else Reading()


async def _read_custom(client: Client, metric: Metric, namespace: str, selector: Selector) -> list[Json]:
    subject, query = metric.subject, {"metricLabelSelector": metric.selector or None}
    if subject is None:
        plural, name, query["labelSelector"] = "pods", "*", str(selector)
    elif subject.kind == "Namespace":
        plural, name = "metrics", ""
    else:
        plural = (await locate(client, subject.kind, subject.api_version))[1]
        plural, name = ".".join(filter(None, [plural, group_of(subject.api_version)])), subject.name
    version = (await client.get(f"/apis/{_CUSTOM}"))["preferredVersion"]["groupVersion"]
    url = resource_path(f"apis/{version}", plural, namespace, name, metric.name)
    return (await client.get(url, **query)).get("items") or []


async def read_settings(client: Client) -> ControllerSettings:
    """Reads the server's version, and the controller manager's flags if its Pod can be read."""
    try:
        minor = int("".join(filter(str.isdigit, (await client.get("/version")).get("minor", ""))) or 34)
    except ApiError:
        minor = 34
    settings = ControllerSettings(minor=minor, node_grace=50 if minor >= 32 else 40)
    try:
        pods = await client.list(
            path("Pod", "kube-system"), labelSelector="component=kube-controller-manager"
        )
    except ApiError:
        return settings
    if not pods:
        return settings
    container = pods[0]["spec"]["containers"][0]
    words = " ".join([*container.get("command", []), *container.get("args", [])]).split()
    return settings.with_flags(words, f"Pod {pods[0]['metadata']['name']}")
