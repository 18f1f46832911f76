"""Raw workloads, their revisions and their /scale into records."""

import json

from cockpit.decode.fields import (
    condition_records,
    controller,
    digest,
    namespace_of,
    selector,
    timestamp,
    uid_of,
)
from cockpit.decode.pods import pod_spec
from cockpit.kinds import KINDS
from cockpit.kinds.base import REVISION_HASH, TEMPLATE_HASH, pod_template
from cockpit.model.record import Json
from cockpit.model.selector import Selector
from cockpit.model.text import clean
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED, Ref, Template, Workload

REVISION = "deployment.kubernetes.io/revision"


def workload(kind: str, raw: Json) -> Workload:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    annotations, template = metadata.get("annotations") or {}, pod_template(raw)
    labels = ((spec.get("template") or {}).get("metadata") or {}).get("labels") or {}
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    replica_owners = [
        entry
        for entry in metadata.get("managedFields") or []
        if "f:replicas" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    ]
    counts, revision = KINDS[kind].counts(spec, status), str(annotations.get(REVISION, ""))
    return Workload(
        kind=kind,
        name=metadata["name"],
        namespace=namespace_of(raw),
        uid=uid_of(kind, raw),
        api_version=KINDS[kind].api_version,
        owner=controller(metadata),
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        selector=selector(spec.get("selector")),
        template=Template(labels, pod_spec(template["spec"]), digest(template)),
        replicas=counts.wanted,
        existing=counts.existing,
        updated=counts.updated,
        ready=counts.ready,
        available=counts.available,
        generation=metadata.get("generation") or 1,
        observed=status.get("observedGeneration", 0) >= (metadata.get("generation") or 1),
        paused=bool(spec.get("paused")),
        strategy=strategy.get("type") or KINDS[kind].default_strategy,
        partition=(strategy.get("rollingUpdate") or {}).get("partition") or 0,
        conditions=condition_records(raw),
        revision=int(revision) if revision.isdecimal() else 0,
        revision_hash=labels.get(TEMPLATE_HASH) or status.get("updateRevision", ""),
        change_cause=clean(annotations.get(CHANGE_CAUSE), 200),
        managers=_managers(metadata),
        applied_replicas=_applied_replicas(annotations, replica_owners),
        scaled_by=next((clean(e["manager"]) for e in replica_owners if e.get("subresource") == "scale"), ""),
    )


def controller_revision(raw: Json) -> Workload:
    metadata, template = raw["metadata"], pod_template(raw)
    return Workload(
        kind="ControllerRevision",
        name=metadata["name"],
        namespace=namespace_of(raw),
        uid=uid_of("ControllerRevision", raw),
        owner=controller(metadata),
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        template=Template(template["metadata"]["labels"], pod_spec(template["spec"]), digest(template)),
        revision=raw.get("revision") or 0,
        # A DaemonSet labels its Pods with the revision's hash, a StatefulSet with its whole name.
        revision_hash=(metadata.get("labels") or {}).get(REVISION_HASH) or metadata["name"],
        change_cause=clean((metadata.get("annotations") or {}).get(CHANGE_CAUSE), 200),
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
