"""Decodes Pods and Pod templates into slim records."""

import re
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from cockpit.decode.fields import (
    amounts,
    conditions,
    controller,
    keep_mark,
    namespace_of,
    node_terms,
    number,
    selector,
    timestamp,
    uid_of,
)
from cockpit.kinds import kind_of
from cockpit.model.pod import (
    OWN_LABEL,
    Amounts,
    Container,
    HostPort,
    Pod,
    PodSpec,
    PodTerm,
    SpreadRule,
    Toleration,
)
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.model.usage import PodUsage

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# By owner, so that the replicas of a workload share one record. It goes with the last of them.
_specs_in_use: WeakValueDictionary[str, PodSpec] = WeakValueDictionary()


def pre_stop_seconds(hook: Json) -> int | None:
    if hook.get("sleep") is not None:
        return int(hook["sleep"].get("seconds", 0))
    slept = re.search(r"\bsleep (\d{1,10})\b", " ".join((hook.get("exec") or {}).get("command") or []))
    return int(slept[1]) if slept else None


def _container(raw: Json, role: str) -> Container:
    get = (raw.get("readinessProbe") or {}).get("httpGet") or {}
    hook = (raw.get("lifecycle") or {}).get("preStop") or {}
    ports, resources = raw.get("ports") or [], raw.get("resources") or {}
    return Container(
        name=raw["name"],
        image=clean(raw.get("image")),
        # A limit stands in for a missing request. The server fills that in on Pods, but not on templates.
        requests=amounts(resources.get("limits")) | amounts(resources.get("requests")),
        role="sidecar" if role == "init" and raw.get("restartPolicy") == "Always" else role,
        ports={port.get("name") or str(port["containerPort"]): port["containerPort"] for port in ports},
        has_readiness=raw.get("readinessProbe") is not None,
        readiness_path=clean(get.get("path") or "/") if get else "",
        readiness_port=str(get.get("port", "")),
        readiness_tls=get.get("scheme") == "HTTPS",
        has_pre_stop=bool(hook),
        pre_stop_seconds=pre_stop_seconds(hook),
        limits=amounts(resources.get("limits")),
    )


def _spread_rule(raw: Json) -> SpreadRule:
    return SpreadRule(
        key=clean(raw["topologyKey"]),
        max_skew=raw["maxSkew"],
        hard=raw["whenUnsatisfiable"] == "DoNotSchedule",
        selector=selector(raw.get("labelSelector")),
        min_domains=raw.get("minDomains") or 1,
        honor_affinity=raw.get("nodeAffinityPolicy") != "Ignore",
        honor_taints=raw.get("nodeTaintsPolicy") == "Honor",
        match_label_keys=tuple(raw.get("matchLabelKeys") or ()),
    )


def _pod_terms(raw: Json | None) -> tuple[PodTerm, ...]:
    return tuple(
        PodTerm(
            term["topologyKey"],
            selector(term.get("labelSelector")),
            tuple(term.get("namespaces") or ()),
            term.get("namespaceSelector") == {},
            tuple(term.get("matchLabelKeys") or ()),
            tuple(term.get("mismatchLabelKeys") or ()),
            selector(term.get("namespaceSelector") or None),
        )
        for term in (raw or {}).get(_REQUIRED) or []
    )


def _host_ports(raw: Json) -> tuple[HostPort, ...]:
    sidecars = [c for c in raw.get("initContainers") or [] if c.get("restartPolicy") == "Always"]
    found = []
    for port in (port for container in sidecars + raw["containers"] for port in container.get("ports") or []):
        if host_port := port.get("hostPort") or (raw.get("hostNetwork") and port["containerPort"]):
            address = clean(port.get("hostIP"))
            found.append(
                HostPort(host_port, port.get("protocol") or "TCP", "" if address == "0.0.0.0" else address)
            )
    return tuple(found)


def _is_empty_dir(volume: Json) -> bool:
    """A volume with no source becomes an emptyDir."""
    return all(source in ("name", "emptyDir") or value is None for source, value in volume.items())


def pod_spec(raw: Json) -> PodSpec:
    affinity = raw.get("affinity") or {}
    volumes, scheduler = raw.get("volumes") or [], clean(raw.get("schedulerName"))
    claims = (volume.get("persistentVolumeClaim") for volume in volumes)
    return PodSpec(
        containers=(
            *(_container(container, "init") for container in raw.get("initContainers") or []),
            *(_container(container, "app") for container in raw["containers"]),
        ),
        pod_requests=amounts((raw.get("resources") or {}).get("requests")),
        overhead=amounts(raw.get("overhead")),
        grace=number(raw.get("terminationGracePeriodSeconds"), 30),
        tolerations=tuple(
            Toleration(
                t.get("key") or "",
                t.get("operator") or "Equal",
                t.get("value") or "",
                t.get("effect") or "",
                t.get("tolerationSeconds"),
            )
            for t in raw.get("tolerations") or []
        ),
        node_selector=raw.get("nodeSelector") or {},
        node_affinity=node_terms((affinity.get("nodeAffinity") or {}).get(_REQUIRED)),
        affinity=_pod_terms(affinity.get("podAffinity")),
        anti_affinity=_pod_terms(affinity.get("podAntiAffinity")),
        spread=tuple(map(_spread_rule, raw.get("topologySpreadConstraints") or [])),
        empty_dir=any(map(_is_empty_dir, volumes)),
        host_ports=_host_ports(raw),
        claims=tuple(dict.fromkeys(clean(claim["claimName"]) for claim in claims if claim)),
        has_ephemeral_volume=any(volume.get("ephemeral") for volume in volumes),
        has_resource_claims=bool(raw.get("resourceClaims")),
        has_deadline=raw.get("activeDeadlineSeconds") is not None,
        gates=tuple(clean(gate["name"]) for gate in raw.get("schedulingGates") or []),
        scheduler="" if scheduler == "default-scheduler" else scheduler,
        priority_class=clean(raw.get("priorityClassName")),
        priority=raw.get("priority") or 0,
        preempts=raw.get("preemptionPolicy") != "Never",
        runtime_class=clean(raw.get("runtimeClassName")),
        pod_limits=amounts((raw.get("resources") or {}).get("limits")),
        never_restarts=raw.get("restartPolicy") in ("Never", "OnFailure"),
    )


def _resized(spec: PodSpec, statuses: list[Json], infeasible: bool) -> Amounts:
    """Until a resize is done, the scheduler counts the larger of what is asked for and what is held."""
    held = {status["name"]: status for status in statuses if status.get("resources")}
    containers = []
    for container in spec.containers:
        requests = container.requests
        if (status := held.get(container.name)) and container.role != "init":
            sizes = [amounts(status["resources"].get("requests")), amounts(status.get("allocatedResources"))]
            if not infeasible:
                sizes.append(container.requests)
            requests = {name: max(size.get(name, 0) for size in sizes) for known in sizes for name in known}
        containers.append(
            container if requests == container.requests else replace(container, requests=requests)
        )
    if tuple(containers) == spec.containers:
        return {}
    return replace(spec, containers=tuple(containers)).room_needed()


def _with_device_resources(spec: PodSpec, claimed: Json) -> PodSpec:
    """The scheduler has met some of the Pod's extended resources with a claim, and not from the node."""
    named = {each.get("resourceName") for each in claimed.get("requestMappings") or []}
    resources = [resource for resource in spec.extended_resources if resource in named or not named]
    return replace(spec, device_resources=tuple(resources))


def pod(raw: Json, read_spec: Callable[[Json], PodSpec] = pod_spec) -> Pod:
    metadata, status, by_type = raw["metadata"], raw.get("status") or {}, conditions(raw)
    ready, owner, spec = by_type.get("Ready", {}), controller(metadata), read_spec(raw["spec"])
    if (claimed := status.get("extendedResourceClaimStatus")) is not None:
        spec = _with_device_resources(spec, claimed)
    if owner and (metadata.get("labels") or {}).get(OWN_LABEL) == "probe":
        owner = None  # A watch's probe Pod names a Service only so that kubectl drain evicts it unforced.
    if owner:
        shared = _specs_in_use.get(owner.uid)
        if shared and shared == spec:
            spec = shared
        else:
            _specs_in_use[owner.uid] = spec
    containers = (status.get("initContainerStatuses") or []) + (status.get("containerStatuses") or [])
    annotations = metadata.get("annotations") or {}
    messages = [
        by_type.get("PodScheduled", {}).get("message"),
        *(container.get("state", {}).get("waiting", {}).get("message") for container in containers),
        status.get("message"),
    ]
    return Pod(
        name=metadata["name"],
        namespace=namespace_of(raw),
        uid=uid_of("Pod", raw),
        labels=metadata.get("labels") or {},
        owner=owner,
        spec=spec,
        node=raw["spec"].get("nodeName") or "",
        phase=clean(status.get("phase", "Pending")),
        status=clean(_status_column(raw, spec, by_type), 60),
        message=clean(next(filter(None, messages), "")),
        readiness=clean(ready.get("status")),
        readiness_since=timestamp(ready.get("lastTransitionTime")) or 0,
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        started=timestamp(status.get("startTime")),
        deletion=timestamp(metadata.get("deletionTimestamp")),
        restarts=sum(container.get("restartCount", 0) for container in containers),
        mirror="kubernetes.io/config.mirror" in annotations,
        default_container=clean(annotations.get("kubectl.kubernetes.io/default-container")),
        finalizers=tuple(map(clean, metadata.get("finalizers") or ())),
        resized=_resized(spec, containers, by_type.get("PodResizePending", {}).get("reason") == "Infeasible"),
        keep_mark=keep_mark(metadata),
        evicted=by_type.get("DisruptionTarget", {}).get("reason") == "EvictionByEvictionAPI",
        failing_container="" if ready.get("status") == "True" else _failing_container(containers),
        adopted=owner is not None
        and kind_of(owner).marks_its_pods
        and metadata.get("generateName") != f"{owner.name}-",
    )


def _failing_container(statuses: list[Json]) -> str:
    unready = [status for status in statuses if not status.get("ready")]
    return clean(max(unready, key=lambda status: status.get("restartCount", 0))["name"]) if unready else ""


def pod_usage(metrics: Json) -> PodUsage:
    """Decodes a PodMetrics. Memory is rounded to the MiB, so that a Pod at rest causes no repaint."""
    used = [amounts(container.get("usage")) for container in metrics.get("containers") or []]
    cpu, memory = (sum(usage.get(name, 0) for usage in used) for name in ("cpu", "memory"))
    return PodUsage(cpu, round(memory / 1000 / 2**20) * 2**20)


def _ending(terminated: Json) -> str:
    if terminated.get("reason"):
        return str(terminated["reason"])
    signal = terminated.get("signal")
    return f"Signal:{signal}" if signal else f"ExitCode:{terminated.get('exitCode', 0)}"


def _init_status(status: Json, spec: PodSpec) -> str | None:
    roles = {container.name: container.role for container in spec.containers if container.role != "app"}
    for index, container in enumerate(status.get("initContainerStatuses") or []):
        state = container.get("state", {})
        ended, waiting = state.get("terminated"), state.get("waiting", {}).get("reason")
        if ended and not ended.get("exitCode"):
            continue
        if roles.get(container["name"]) == "sidecar" and container.get("started"):
            continue
        if ended:
            return f"Init:{_ending(ended)}"
        return f"Init:{waiting}" if waiting and waiting != "PodInitializing" else f"Init:{index}/{len(roles)}"
    return None


def _status_column(raw: Json, spec: PodSpec, by_type: dict[str, Json]) -> str:
    status = raw.get("status") or {}
    phase = status.get("phase", "Pending")
    if raw["metadata"].get("deletionTimestamp"):
        if status.get("reason") == "NodeLost":
            return "Unknown"
        if phase not in ("Succeeded", "Failed"):
            return "Terminating"
    gated = by_type.get("PodScheduled", {}).get("reason") == "SchedulingGated"
    initialising = _init_status(status, spec)
    if initialising and by_type.get("Initialized", {}).get("status") != "True":
        return initialising
    word = initialising or ("SchedulingGated" if gated else status.get("reason") or phase)
    running = False
    for container in reversed(status.get("containerStatuses") or []):
        state = container.get("state", {})
        if state.get("waiting", {}).get("reason"):
            word = state["waiting"]["reason"]
        elif "terminated" in state:
            word = _ending(state["terminated"])
        elif container.get("ready") and "running" in state:
            running = True
    if word == "Completed" and running:
        return "Running" if by_type.get("Ready", {}).get("status") == "True" else "NotReady"
    return str(word)
