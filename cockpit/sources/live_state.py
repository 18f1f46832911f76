"""Reads what `status` and `predict` would read, for many workloads at once."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.fields import namespace_of
from cockpit.decode.objects import notice
from cockpit.kinds import KINDS, kind_of
from cockpit.kube.client import Client
from cockpit.kube.metrics import Adapters, Usage, list_usage
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Cluster
from cockpit.model.live_state import LiveState
from cockpit.model.objects import Notice
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload
from cockpit.sources.autoscalers import measured, with_targets
from cockpit.sources.reader import KindReader, unread_by_kind
from cockpit.system.tasks import together


async def read_live_state(
    client: Client,
    cluster: Cluster,
    settings: ControllerSettings,
    workloads: Sequence[Workload],
    autoscalers: Sequence[Autoscaler],
    target: Ref | None,
) -> LiveState:
    """Reads how these workloads and HPAs are running. `target` need not be in the cluster."""
    whole = await with_targets(client, cluster, *filter(None, [target]))
    unmeasured = [hpa_inputs(whole, a, {}, settings, client.clock_offset, "") for a in autoscalers]
    hpas = await measured(client, unmeasured, await _usage(client, autoscalers), Adapters(client))
    # Revisions and Events only explain a rollout that has not ended, so a healthy cluster is spared them.
    unsettled = [w for w in workloads if not kind_of(w).is_available(w) or w.updated < w.existing]
    scale_only = tuple(workload for workload in whole.workloads if not kind_of(workload).has_template)
    revisions = _revision_readers(client, unsettled)
    warnings = _warning_readers(client, [*unsettled, *scale_only])
    by_owner, by_subject = await _grouped(revisions), await _grouped(warnings)
    return LiveState(
        now=time.time(),
        clock_offset=client.clock_offset,
        hpas=tuple(hpas),
        scale_only=scale_only,
        revisions=by_owner,
        warnings=by_subject,
        unread=unread_by_kind([*revisions, *warnings]),
    )


async def _usage(client: Client, autoscalers: Sequence[Autoscaler]) -> Usage:
    spaces = {a.target.namespace for a in autoscalers if any(metric.from_resource for metric in a.metrics)}
    return await list_usage(client, _scope(spaces)) if spaces else []


def _scope(namespaces: set[str]) -> str | None:
    """Returns the only namespace, or None if a list across the cluster is needed."""
    return min(namespaces) if len(namespaces) == 1 else None


def _revision_readers(client: Client, workloads: list[Workload]) -> list[KindReader]:
    """Returns readers for the revisions that are not workloads themselves, and so are not in the Cluster."""
    spaces = defaultdict[str, set[str]](set)
    for workload in workloads:
        if (kind := kind_of(workload)).rolls and kind.revision_kind not in KINDS:
            spaces[kind.revision_kind].add(workload.namespace)
    return [
        KindReader(client, kind, _scope(where), decode=partial(_revision_by_owner, kind))
        for kind, where in spaces.items()
    ]


def _revision_by_owner(kind: str, raw: Json) -> tuple[str, Workload] | None:
    revision = DECODERS[kind](raw)
    return (revision.owner.uid, revision) if revision.owner else None


def _warning_readers(client: Client, workloads: list[Workload]) -> list[KindReader]:
    if not workloads:
        return []
    namespace = _scope({workload.namespace for workload in workloads})
    return [KindReader(client, "Event", namespace, fields="type=Warning", decode=_warning_by_subject)]


def _warning_by_subject(raw: Json) -> tuple[tuple[str, str], Notice]:
    return (namespace_of(raw), raw["involvedObject"].get("name", "")), notice(raw)


async def _grouped(readers: list[KindReader]) -> dict[Any, tuple[Any, ...]]:
    """Lists pairs of a key and a record, and groups the records by their keys."""
    found = defaultdict(list)
    for pairs in await together(reader.list() for reader in readers):
        for key, item in pairs:
            found[key].append(item)
    return {key: tuple(items) for key, items in found.items()}
