"""Raw workloads, and the objects around them, into slim records."""

import hashlib
import json

from cockpit.kube.client import Json
from cockpit.kube.decode_pod import amounts, conditions, controller, pod_spec, selector, timestamp
from cockpit.model.cluster import Budget, Endpoint, EndpointSlice, Lease, Node, Notice, Service, ServicePort
from cockpit.model.pod import Taint
from cockpit.model.selector import Selector
from cockpit.model.text import clean
from cockpit.model.workload import CHANGE_CAUSE, Condition, Ref, Template, Workload

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
REVISION = "deployment.kubernetes.io/revision"


def digest(raw: object) -> str:
    return hashlib.sha256(json.dumps(raw, sort_keys=True).encode()).hexdigest()[:16]


def condition_records(raw: Json) -> dict[str, Condition]:
    return {
        clean(name): Condition(clean(c["status"]), clean(c.get("reason")), clean(c.get("message")))
        for name, c in conditions(raw).items()
    }


def raw_template(raw: Json) -> Json:
    """The Pod template of a workload or a revision, less what differs between equal revisions."""
    # Operators keep ControllerRevisions too, with data of their own shape.
    template = ((raw.get("data") or raw).get("spec") or {}).get("template") or {}
    spec = template.get("spec") or {}
    metadata = {key: value for key, value in (template.get("metadata") or {}).items() if value is not None}
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key != "pod-template-hash"}
    return {"metadata": {**metadata, "labels": labels}, "spec": {"containers": [], **spec}}


def workload(kind: str, raw: Json) -> Workload:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    annotations, labels = metadata.get("annotations") or {}, metadata.get("labels") or {}
    template = raw_template(raw)
    own_labels = (spec.get("template", template).get("metadata") or {}).get("labels") or {}
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    replica_owners = [
        entry
        for entry in metadata.get("managedFields") or []
        if "f:replicas" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    ]
    revision = str(raw.get("revision") or annotations.get(REVISION, ""))
    # A StatefulSet labels its Pods with the revision's whole name, a DaemonSet with its hash.
    named = metadata["name"] if kind == "ControllerRevision" else status.get("updateRevision", "")
    return Workload(
        kind=kind,
        name=metadata["name"],
        namespace=metadata["namespace"],
        uid=metadata["uid"],
        owner=controller(metadata),
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        selector=selector(spec.get("selector")),
        template=Template(own_labels, pod_spec(template["spec"]), digest(template)),
        replicas=spec.get("replicas", status.get("desiredNumberScheduled", 0)),
        existing=status.get("replicas", status.get("currentNumberScheduled", 0)),
        updated=status.get("updatedReplicas", status.get("updatedNumberScheduled", 0)),
        ready=status.get("readyReplicas", status.get("numberReady", 0)),
        available=status.get("availableReplicas", status.get("numberAvailable", 0)),
        generation=metadata.get("generation", 0),
        observed=status.get("observedGeneration", 0) >= metadata.get("generation", 0),
        paused=spec.get("paused", False),
        strategy=strategy.get("type", ""),
        partition=(strategy.get("rollingUpdate") or {}).get("partition", 0),
        conditions=condition_records(raw),
        revision=int(revision) if revision.isdecimal() else 0,
        revision_hash=own_labels.get("pod-template-hash") or labels.get("controller-revision-hash") or named,
        change_cause=clean(annotations.get(CHANGE_CAUSE), 200),
        managers=_managers(metadata),
        applied_replicas=_applied_replicas(annotations, replica_owners),
        scaled_by=next((clean(e["manager"]) for e in replica_owners if e.get("subresource") == "scale"), ""),
    )


def _managers(metadata: Json) -> tuple[str, ...]:
    marks = {*(metadata.get("annotations") or {}), *(metadata.get("labels") or {})}
    domains = {mark.rpartition("/")[0] for mark in marks}
    fields = metadata.get("managedFields") or []
    appliers = {entry.get("manager") for entry in fields if entry.get("operation") == "Apply"}
    signs = {
        "Argo CD": "argocd.argoproj.io" in domains
        or "argocd-controller" in {e.get("manager") for e in fields},
        "Flux": any(domain.endswith(".toolkit.fluxcd.io") for domain in domains),
        "Helm": "meta.helm.sh/release-name" in marks,
        "kubectl apply": LAST_APPLIED in marks or "kubectl" in appliers,
    }
    return tuple(tool for tool, seen in signs.items() if seen)


def _applied_replicas(annotations: Json, replica_owners: list[Json]) -> str:
    try:
        replicas = int(json.loads(annotations[LAST_APPLIED])["spec"]["replicas"])
        return f"the last applied manifest sets replicas: {replicas}"
    except (KeyError, TypeError, ValueError, OverflowError):
        appliers = [clean(entry["manager"]) for entry in replica_owners if entry.get("operation") == "Apply"]
        return f"the manifest applied by {appliers[0]} sets replicas" if appliers else ""


def scale(ref: Ref, raw: Json) -> Workload:
    """Any scalable object, as far as its /scale tells."""
    existing = (raw.get("status") or {}).get("replicas", 0)
    chosen = Selector.parse((raw.get("status") or {}).get("selector", ""))
    required = chosen.requirements if chosen else ()  # its Pods carry at least these labels
    return Workload(
        kind=ref.kind,
        name=ref.name,
        namespace=ref.namespace,
        uid=raw["metadata"].get("uid", ""),
        api_version=ref.api_version,
        selector=chosen,
        template=Template({r.key: r.values[0] for r in required if r.operator == "In"}),
        replicas=(raw.get("spec") or {}).get("replicas", 0),
        existing=existing,
    )


def node(raw: Json) -> Node:
    spec = raw.get("spec") or {}
    return Node(
        name=raw["metadata"]["name"],
        labels=raw["metadata"].get("labels") or {},
        readiness=conditions(raw).get("Ready", {}).get("status", "Unknown"),
        cordoned=spec.get("unschedulable", False),
        taints=tuple(Taint(t["key"], t["effect"], t.get("value", "")) for t in spec.get("taints") or []),
        allocatable=amounts((raw.get("status") or {}).get("allocatable")),
        provider_id=clean(spec.get("providerID")),
        addresses=tuple(clean(a["address"]) for a in (raw.get("status") or {}).get("addresses") or []),
    )


def budget(raw: Json) -> Budget:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    condition = conditions(raw).get("DisruptionAllowed", {})
    failed = condition.get("reason") == "SyncFailed"
    return Budget(
        name=metadata["name"],
        namespace=metadata["namespace"],
        selector=selector(spec.get("selector")),
        min_available=spec.get("minAvailable"),
        max_unavailable=spec.get("maxUnavailable"),
        always_allow_unhealthy=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        expected=status.get("expectedPods", 0),
        healthy=status.get("currentHealthy", 0),
        needed=status.get("desiredHealthy", 0),
        allowed=status.get("disruptionsAllowed", 0),
        stale=status.get("observedGeneration", 0) < metadata.get("generation", 0),
        failure=clean(condition.get("message") or "SyncFailed") if failed else "",
    )


def service(raw: Json) -> Service:
    spec = raw["spec"]
    return Service(
        name=raw["metadata"]["name"],
        namespace=raw["metadata"]["namespace"],
        selector=Selector.of(spec["selector"]) if spec.get("selector") else None,
        ports=tuple(
            ServicePort(port["port"], port.get("name", ""), str(port.get("targetPort", port["port"])))
            for port in spec.get("ports") or []
            if port.get("protocol", "TCP") == "TCP"
        ),
        headless=spec.get("clusterIP") == "None",
    )


def endpoint_slice(raw: Json) -> EndpointSlice:
    return EndpointSlice(
        raw["metadata"]["name"],
        tuple(
            Endpoint(
                pod=clean(endpoint["targetRef"].get("name")),
                node=endpoint.get("nodeName", ""),
                ready=endpoint.get("conditions", {}).get("ready", True),
                serving=endpoint.get("conditions", {}).get("serving", True),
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
