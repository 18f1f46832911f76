"""Reads what `status` and `predict` would read, for many workloads at once."""

import time
from collections import defaultdict
from collections.abc import Sequence

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.fields import namespace_of
from cockpit.decode.objects import notice
from cockpit.kinds import KINDS, kind_of
from cockpit.kube.client import Client
from cockpit.kube.metrics import Adapters, Usage, list_usage
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.live_state import LiveState, Warnings
from cockpit.model.objects import Notice
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload
from cockpit.sources.autoscalers import measured, with_targets
from cockpit.sources.reader import KindReader, Selection, read_cluster, unread_by_kind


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
    revisions = await _read_revisions(client, unsettled)
    warnings, unread = await _read_warnings(client, [*unsettled, *scale_only])
    return LiveState(
        now=time.time(),
        clock_offset=client.clock_offset,
        hpas=tuple(hpas),
        scale_only=scale_only,
        revisions={workload.uid: tuple(revisions.owned_by(workload)) for workload in unsettled},
        warnings=warnings,
        unread=revisions.unread | unread,
    )


async def _usage(client: Client, autoscalers: Sequence[Autoscaler]) -> Usage:
    spaces = {a.target.namespace for a in autoscalers if any(metric.from_resource for metric in a.metrics)}
    return await list_usage(client, _scope(spaces)) if spaces else []


def _scope(namespaces: set[str]) -> str | None:
    """Returns the only namespace, or None if a list across the cluster is needed."""
    return min(namespaces) if len(namespaces) == 1 else None


async def _read_revisions(client: Client, workloads: list[Workload]) -> Cluster:
    """Reads the revisions that are not workloads themselves, and so have not been read yet."""
    owners = [w for w in workloads if kind_of(w).rolls and kind_of(w).revision_kind not in KINDS]
    kinds = tuple({kind_of(owner).revision_kind for owner in owners})
    return await read_cluster(client, Selection(kinds, _scope({owner.namespace for owner in owners})))


async def _read_warnings(client: Client, workloads: list[Workload]) -> tuple[Warnings, dict[str, Unread]]:
    if not workloads:
        return {}, {}

    def with_subject(raw: Json) -> tuple[tuple[str, str], Notice]:
        return (namespace_of(raw), raw["involvedObject"].get("name", "")), notice(raw)

    namespace, found = _scope({workload.namespace for workload in workloads}), defaultdict(list)
    reader = KindReader(client, "Event", namespace, fields="type=Warning", decode=with_subject)
    for subject, warning in await reader.list():
        found[subject].append(warning)
    return {subject: tuple(warnings) for subject, warnings in found.items()}, unread_by_kind([reader])
