"""Raw Pods and Pod templates into slim records."""

import re

from cockpit.decode.fields import (
    amounts,
    conditions,
    controller,
    expressions,
    namespace_of,
    number,
    selector,
    timestamp,
    uid_of,
)
from cockpit.kinds import kind_named
from cockpit.model.pod import (
    AntiAffinity,
    Container,
    NodeTerm,
    Pod,
    PodSpec,
    SpreadRule,
    Toleration,
)
from cockpit.model.record import Json
from cockpit.model.text import clean

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_recent_specs: dict[str, PodSpec] = {}  # by owner, so that the replicas of a workload share one record


def _container(raw: Json, role: str) -> Container:
    get = (raw.get("readinessProbe") or {}).get("httpGet") or {}
    hook = (raw.get("lifecycle") or {}).get("preStop") or {}
    slept = re.search(r"\bsleep (\d+)\b", " ".join((hook.get("exec") or {}).get("command") or []))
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
        pre_stop_seconds=hook["sleep"].get("seconds", 0)
        if hook.get("sleep") is not None
        else slept and int(slept[1]),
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


def _unmodelled(raw: Json, apart: list[Json]) -> tuple[str, ...]:
    ports = [port for container in raw["containers"] for port in container.get("ports") or []]
    in_use = {
        "Pod affinity": ((raw.get("affinity") or {}).get("podAffinity") or {}).get(_REQUIRED),
        "anti-affinity by namespace label": any(term.get("namespaceSelector") for term in apart),
        "volume topology": any(
            v.get("persistentVolumeClaim") or v.get("ephemeral") for v in raw.get("volumes") or []
        ),
        "host ports": any(port.get("hostPort") or raw.get("hostNetwork") for port in ports),
        "resource claims": raw.get("resourceClaims"),
        "scheduling gates": raw.get("schedulingGates"),
        "a custom scheduler": raw.get("schedulerName") not in (None, "", "default-scheduler"),
    }
    return tuple(feature for feature, used in in_use.items() if used)


def _is_empty_dir(volume: Json) -> bool:
    """A volume with no source becomes an emptyDir."""
    return all(source in ("name", "emptyDir") or value is None for source, value in volume.items())


def pod_spec(raw: Json) -> PodSpec:
    affinity = raw.get("affinity") or {}
    node_terms = (affinity.get("nodeAffinity") or {}).get(_REQUIRED)
    apart = (affinity.get("podAntiAffinity") or {}).get(_REQUIRED) or []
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
        node_affinity=None
        if node_terms is None
        else tuple(
            NodeTerm(expressions(term.get("matchExpressions")), expressions(term.get("matchFields")))
            for term in node_terms["nodeSelectorTerms"]
        ),
        anti_affinity=tuple(
            AntiAffinity(
                term["topologyKey"],
                selector(term.get("labelSelector")),
                tuple(term.get("namespaces") or ()),
                term.get("namespaceSelector") == {},
                tuple(term.get("matchLabelKeys") or ()),
                tuple(term.get("mismatchLabelKeys") or ()),
            )
            for term in apart
        ),
        spread=tuple(map(_spread_rule, raw.get("topologySpreadConstraints") or [])),
        empty_dir=any(map(_is_empty_dir, raw.get("volumes") or [])),
        unmodelled=_unmodelled(raw, apart),
    )


def pod(raw: Json) -> Pod:
    metadata, status, by_type = raw["metadata"], raw.get("status") or {}, conditions(raw)
    ready, owner, spec = by_type.get("Ready", {}), controller(metadata), pod_spec(raw["spec"])
    if owner:
        if len(_recent_specs) > 2000:
            _recent_specs.clear()
        spec = _recent_specs[owner.uid] = shared if (shared := _recent_specs.get(owner.uid)) == spec else spec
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
        adopted=owner is not None
        and kind_named(owner.kind).marks_its_pods
        and metadata.get("generateName") != f"{owner.name}-",
    )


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
