"""Decodes nodes, budgets, Services and the other objects around a workload."""

import re
from functools import lru_cache

from cockpit.decode.fields import (
    amounts,
    any_owner,
    conditions,
    keep_mark,
    namespace_of,
    selector,
    timestamp,
    window_note,
)
from cockpit.decode.managers import last_writer
from cockpit.model.objects import Budget, Endpoint, EndpointSlice, Lease, Node, Notice, Service, ServicePort
from cockpit.model.pod import Taint
from cockpit.model.record import Json
from cockpit.model.selector import Selector
from cockpit.model.text import clean

_METRICS_PORT = re.compile("metrics|prometheus|exporter|telemetry")


def node(raw: Json) -> Node:
    spec, status = raw.get("spec") or {}, raw.get("status") or {}
    return Node(
        name=raw["metadata"]["name"],
        labels=raw["metadata"].get("labels") or {},
        readiness=conditions(raw).get("Ready", {}).get("status", "Unknown"),
        cordoned=bool(spec.get("unschedulable")),
        taints=tuple(Taint(t["key"], t["effect"], t.get("value") or "") for t in spec.get("taints") or []),
        allocatable=amounts(status.get("allocatable") or status.get("capacity")),
        provider_id=clean(spec.get("providerID")),
        addresses=tuple(clean(a["address"]) for a in status.get("addresses") or []),
        keep_mark=keep_mark(raw["metadata"]),
        uid=raw["metadata"].get("uid") or "",
        version=clean((status.get("nodeInfo") or {}).get("kubeletVersion"), 40),
        window_note=window_note(raw["metadata"]),
        boot_id=clean((status.get("nodeInfo") or {}).get("bootID"), 100),
        kernel=clean((status.get("nodeInfo") or {}).get("kernelVersion"), 100),
        cordoned_by=last_writer(raw["metadata"], ("spec", "unschedulable"))
        if spec.get("unschedulable")
        else "",
    )


def budget(raw: Json) -> Budget:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    condition = conditions(raw).get("DisruptionAllowed", {})
    failed = condition.get("reason") == "SyncFailed"
    return Budget(
        name=metadata["name"],
        namespace=namespace_of(raw),
        selector=selector(spec.get("selector")),
        min_available=spec.get("minAvailable"),
        max_unavailable=spec.get("maxUnavailable"),
        always_allow_unhealthy=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        expected=status.get("expectedPods", 0),
        healthy=status.get("currentHealthy", 0),
        needed=status.get("desiredHealthy", 0),
        allowed=status.get("disruptionsAllowed", 0),
        stale=status.get("observedGeneration", 0) < (metadata.get("generation") or 1),
        failure=clean(condition.get("message") or "SyncFailed") if failed else "",
        owner=any_owner(metadata),
    )


def service(raw: Json) -> Service:
    spec = raw.get("spec") or {}
    return Service(
        name=raw["metadata"]["name"],
        namespace=namespace_of(raw),
        selector=Selector.of(spec["selector"]) if spec.get("selector") else None,
        ports=tuple(
            ServicePort(port["port"], port.get("name") or "", str(port.get("targetPort") or port["port"]))
            for port in spec.get("ports") or []
            if (port.get("protocol") or "TCP") == "TCP"
        ),
        headless=spec.get("clusterIP") == "None",
        load_balancer=spec.get("type") == "LoadBalancer",
        metrics_only=_is_only_for_metrics(raw["metadata"]["name"], spec.get("ports") or []),
    )


def _is_only_for_metrics(name: str, ports: list[Json]) -> bool:
    if len(ports) == 1 and name.endswith(("-metrics", "-exporter")):
        return True
    return bool(ports) and all(_METRICS_PORT.search(port.get("name") or "") for port in ports)


@lru_cache(maxsize=256)  # a slice of 100 is sent whole for each one that changes
def _endpoint(pod: str | None, node: str, ready: bool, serving: bool) -> Endpoint:
    return Endpoint(pod=clean(pod), node=node, ready=ready, serving=serving)


def endpoint_slice(raw: Json) -> EndpointSlice:
    return EndpointSlice(
        raw["metadata"]["name"],
        tuple(
            _endpoint(
                endpoint["targetRef"].get("name"),
                endpoint.get("nodeName", ""),
                endpoint.get("conditions", {}).get("ready", True),
                endpoint.get("conditions", {}).get("serving", True),
            )
            for endpoint in raw.get("endpoints") or []
            if "targetRef" in endpoint
        ),
    )


def lease(raw: Json) -> Lease:
    spec = raw.get("spec") or {}
    return Lease(
        raw["metadata"]["name"], clean(spec.get("holderIdentity")), timestamp(spec.get("renewTime")) or 0
    )


def notice(raw: Json) -> Notice:
    last = (
        (raw.get("series") or {}).get("lastObservedTime") or raw.get("lastTimestamp") or raw.get("eventTime")
    )
    return Notice(
        name=clean(raw["metadata"]["name"]),
        about=clean(raw["involvedObject"].get("kind")),
        reason=clean(raw.get("reason")),
        message=clean(raw.get("message")),
        at=timestamp(last) or 0,
        warning=raw.get("type") == "Warning",
    )
