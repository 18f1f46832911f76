"""Raw workloads, their revisions and their /scale into records."""

from cockpit.decode.expiry import expiry
from cockpit.decode.fields import (
    condition_records,
    controller,
    digest,
    namespace_of,
    selector,
    timestamp,
    uid_of,
    window_note,
)
from cockpit.decode.managers import applied_replicas, template_writers, tools
from cockpit.decode.pods import pod_spec
from cockpit.kinds import KINDS
from cockpit.kinds.base import ARGO_HASH, REVISION_HASH, TEMPLATE_HASH, pod_template
from cockpit.model.record import Json
from cockpit.model.selector import Labels, Selector
from cockpit.model.text import clean
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED, Ref, Template, Workload

REVISION = "deployment.kubernetes.io/revision"
_ARGO_REVISION = "rollout.argoproj.io/revision"


def workload(kind: str, raw: Json) -> Workload:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    annotations, template = metadata.get("annotations") or {}, pod_template(raw)
    labels = ((spec.get("template") or {}).get("metadata") or {}).get("labels") or {}
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    strategy_name = strategy.get("type") or KINDS[kind].default_strategy
    rolling = {
        key: value for key, value in (strategy.get("rollingUpdate") or {}).items() if value is not None
    }
    if strategy_name == "RollingUpdate":
        rolling = {
            "maxSurge": KINDS[kind].default_surge,
            "maxUnavailable": KINDS[kind].default_unavailable,
        } | rolling
    replica_owners = [
        entry
        for entry in metadata.get("managedFields") or []
        if "f:replicas" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    ]
    counts = KINDS[kind].counts(spec, status)
    revision = str(annotations.get(_ARGO_REVISION) or annotations.get(REVISION, ""))
    chosen = _selector(spec, status)
    own_hash = labels.get(ARGO_HASH) or labels.get(TEMPLATE_HASH)
    return Workload(
        kind=kind,
        name=metadata["name"],
        namespace=namespace_of(raw),
        uid=uid_of(kind, raw),
        api_version=KINDS[kind].api_version,
        owner=controller(metadata),
        created=timestamp(metadata.get("creationTimestamp")) or 0,
        selector=chosen,
        template=Template(labels or _required_labels(chosen), pod_spec(template["spec"]), digest(template)),
        replicas=counts.wanted,
        existing=counts.existing,
        updated=counts.updated,
        ready=counts.ready,
        available=counts.available,
        generation=metadata.get("generation") or 1,
        observed=KINDS[kind].is_observed(metadata.get("generation") or 1, status),
        paused=bool(spec.get("paused")),
        strategy=strategy_name,
        partition=rolling.get("partition") or 0,
        conditions=condition_records(raw),
        revision=int(revision) if revision.isdecimal() else 0,
        revision_hash=own_hash or status.get("updateRevision") or clean(status.get("currentPodHash")),
        change_cause=clean(annotations.get(CHANGE_CAUSE), 200),
        managers=tools(metadata),
        applied_replicas=_applied_replicas(annotations, replica_owners),
        scaled_by=next(
            (clean(e.get("manager")) for e in replica_owners if e.get("subresource") == "scale"), ""
        ),
        template_writers=template_writers(metadata),
        parallel=spec.get("podManagementPolicy") == "Parallel",
        first_ordinal=(spec.get("ordinals") or {}).get("start") or 0,
        promotion=KINDS[kind].promotion(spec, status),
        template_from=_template_from(raw),
        max_surge=rolling.get("maxSurge"),
        max_unavailable=rolling.get("maxUnavailable"),
        window_note=window_note(metadata),
        expiry=expiry(metadata),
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


def _template_from(raw: Json) -> Ref | None:
    if not (source := (raw.get("spec") or {}).get("workloadRef")):
        return None
    kind, name, api_version = (clean(source.get(key)) for key in ("kind", "name", "apiVersion"))
    return Ref(kind, namespace_of(raw), name, api_version)


def _selector(spec: Json, status: Json) -> Selector | None:
    """An Argo Rollout may leave it to the workload that it refers to, and then reports it."""
    if spec.get("selector") is None and status.get("selector"):
        return Selector.parse(status["selector"])
    return selector(spec.get("selector"))


def _required_labels(chosen: Selector | None) -> Labels:
    """For want of a template: its Pods carry at least these."""
    return {r.key: r.values[0] for r in (chosen.requirements if chosen else ()) if r.operator == "In"}


def _applied_replicas(annotations: Json, replica_owners: list[Json]) -> str:
    if (replicas := applied_replicas(annotations.get(LAST_APPLIED, ""))) is not None:
        return f"the last applied manifest sets replicas: {replicas}"
    appliers = [clean(entry.get("manager")) for entry in replica_owners if entry.get("operation") == "Apply"]
    return f"the manifest applied by {appliers[0]} sets replicas" if appliers else ""


def scale(ref: Ref, raw: Json) -> Workload:
    """Any scalable object, as far as its /scale tells."""
    existing = (raw.get("status") or {}).get("replicas", 0)
    chosen = Selector.parse((raw.get("status") or {}).get("selector", ""))
    return Workload(
        kind=ref.kind,
        name=ref.name,
        namespace=ref.namespace,
        uid=raw["metadata"].get("uid", ""),
        api_version=ref.api_version,
        selector=chosen,
        template=Template(_required_labels(chosen)),
        replicas=(raw.get("spec") or {}).get("replicas", 0),
        existing=existing,
    )
