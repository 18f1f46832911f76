"""Decodes workloads, their revisions and their /scale."""

from collections.abc import Iterable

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
from cockpit.decode.managers import applied_replicas, last_writer, template_writers, tools
from cockpit.decode.pods import pod_spec
from cockpit.kinds import KINDS, KINDS_WITH_REPLICA_SETS
from cockpit.kinds.base import REVISION_HASH, pod_template
from cockpit.model.record import Json
from cockpit.model.selector import Labels, Selector
from cockpit.model.text import clean
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED, Ref, Template, Workload


def workload(key: str, raw: Json) -> Workload:
    kind = KINDS[key]
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    annotations, template = metadata.get("annotations") or {}, pod_template(raw)
    labels = ((spec.get("template") or {}).get("metadata") or {}).get("labels") or {}
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    strategy_name = strategy.get("type") or kind.default_strategy
    rolling = strategy.get("rollingUpdate") or {}
    surge, unavailable = rolling.get("maxSurge"), rolling.get("maxUnavailable")
    if strategy_name == "RollingUpdate":
        surge = kind.default_surge if surge is None else surge
        unavailable = kind.default_unavailable if unavailable is None else unavailable
    replica_owners = [
        entry
        for entry in metadata.get("managedFields") or []
        if "f:replicas" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    ]
    counts = kind.counts(spec, status)
    revision = _last_mark(annotations, (each.revision_annotation for each in KINDS_WITH_REPLICA_SETS))
    chosen = _selector(spec, status)
    own_hash = _last_mark(labels, (each.hash_label for each in KINDS_WITH_REPLICA_SETS))
    return Workload(
        kind=kind.name,
        name=metadata["name"],
        namespace=namespace_of(raw),
        uid=uid_of(key, raw),
        api_version=kind.api_version,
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
        observed=kind.is_observed(metadata.get("generation") or 1, status),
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
        promotion=kind.promotion(spec, status),
        template_from=_template_from(raw),
        max_surge=surge,
        max_unavailable=unavailable,
        window_note=window_note(metadata),
        expiry=expiry(metadata),
        min_ready_seconds=spec.get("minReadySeconds") or 0,
        labels=metadata.get("labels") or {},
        replicas_writer=last_writer(metadata, ("spec", "replicas")),
        terminating=bool(metadata.get("deletionTimestamp")),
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


def _last_mark(marks: Json, names: Iterable[str]) -> str:
    """An operator that takes over a Deployment's ReplicaSet adds marks of its own, and those then count."""
    values = [marks[name] for name in names if marks.get(name)]
    return str(values[-1]) if values else ""


def _template_from(raw: Json) -> Ref | None:
    if not (source := (raw.get("spec") or {}).get("workloadRef")):
        return None
    kind, name, api_version = (clean(source.get(key)) for key in ("kind", "name", "apiVersion"))
    return Ref(kind, namespace_of(raw), name, api_version)


def _selector(spec: Json, status: Json) -> Selector | None:
    """An Argo Rollout may take its selector from another workload, and then reports it in its status."""
    if spec.get("selector") is None and status.get("selector"):
        return Selector.parse(status["selector"])
    return selector(spec.get("selector"))


def _required_labels(chosen: Selector | None) -> Labels:
    """Returns the labels that the selector asks of every Pod. They stand in for a missing template's."""
    requirements = chosen.requirements if chosen else ()
    return {each.key: each.values[0] for each in requirements if each.operator == "In" and each.values}


def _applied_replicas(annotations: Json, replica_owners: list[Json]) -> str:
    if (replicas := applied_replicas(annotations.get(LAST_APPLIED, ""))) is not None:
        return f"the last applied manifest sets replicas: {replicas}"
    appliers = [clean(entry.get("manager")) for entry in replica_owners if entry.get("operation") == "Apply"]
    return f"the manifest applied by {appliers[0]} sets replicas" if appliers else ""


def scale(ref: Ref, raw: Json) -> Workload:
    """Decodes an object of any scalable kind from its /scale alone."""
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
