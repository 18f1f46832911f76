"""What `status` and `predict` would read, for many workloads at once."""

import time
from collections import defaultdict
from collections.abc import Sequence

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.fields import namespace_of
from cockpit.kinds import KINDS, kind_of
from cockpit.kube.client import Client
from cockpit.kube.metrics import Adapters, Usage, list_usage
from cockpit.kube.paths import RESOURCES, path
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.errors import ApiError
from cockpit.model.live_state import LiveState
from cockpit.model.objects import Notice
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload
from cockpit.sources.autoscalers import measured, with_targets
from cockpit.system.tasks import together


async def read_live_state(
    client: Client,
    cluster: Cluster,
    settings: ControllerSettings,
    workloads: Sequence[Workload],
    autoscalers: Sequence[Autoscaler],
    target: Ref | None,
) -> LiveState:
    """Of these workloads and HPAs of the cluster, and of a `target` that may not be in it."""
    whole = await with_targets(client, cluster, *filter(None, [target]))
    unmeasured = [hpa_inputs(whole, a, {}, settings, client.clock_offset, "") for a in autoscalers]
    hpas = await measured(client, unmeasured, await _usage(client, autoscalers), Adapters(client))
    # Revisions and Events only explain a rollout that has not ended, so a healthy cluster is spared them.
    unsettled = [w for w in workloads if not kind_of(w).is_available(w) or w.updated < w.existing]
    scale_only = tuple(workload for workload in whole.workloads if not kind_of(workload).has_template)
    lists = _Lists(client)
    revisions, warnings = await lists.revisions(unsettled), await lists.warnings([*unsettled, *scale_only])
    return LiveState(
        now=time.time(),
        clock_offset=client.clock_offset,
        hpas=tuple(hpas),
        scale_only=scale_only,
        revisions=revisions,
        warnings=warnings,
        unread=lists.unread,
    )


async def _usage(client: Client, autoscalers: Sequence[Autoscaler]) -> Usage:
    spaces = {a.target.namespace for a in autoscalers if any(metric.from_resource for metric in a.metrics)}
    return await list_usage(client, _scope(spaces)) if spaces else []


def _scope(namespaces: set[str]) -> str | None:
    """The one list that covers them all."""
    return min(namespaces) if len(namespaces) == 1 else None


class _Lists:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.unread: dict[str, Unread] = {}

    async def revisions(self, workloads: list[Workload]) -> dict[str, tuple[Workload, ...]]:
        """Those that are not workloads themselves, and so are not in the Cluster."""
        spaces = defaultdict[str, set[str]](set)
        for workload in workloads:
            if (kind := kind_of(workload)).rolls and kind.revision_kind not in KINDS:
                spaces[kind.revision_kind].add(workload.namespace)
        found = defaultdict[str, tuple[Workload, ...]](tuple)
        lists = await together(self._list(kind, where) for kind, where in spaces.items())
        for name, items in zip(spaces, lists, strict=True):
            for revision in map(DECODERS[name], items):
                if revision.owner:
                    found[revision.owner.uid] += (revision,)
        return dict(found)

    async def warnings(self, workloads: list[Workload]) -> dict[tuple[str, str], tuple[Notice, ...]]:
        found = defaultdict[tuple[str, str], tuple[Notice, ...]](tuple)
        if workloads:
            for raw in await self._list("Event", {w.namespace for w in workloads}, "type=Warning"):
                found[namespace_of(raw), raw["involvedObject"].get("name", "")] += (DECODERS["Event"](raw),)
        return dict(found)

    async def _list(self, kind: str, namespaces: set[str], fields: str | None = None) -> list[Json]:
        try:
            return await self._client.list(path(kind, _scope(namespaces)), fieldSelector=fields)
        except ApiError as error:
            if error.code != 403:
                raise
            self.unread[kind] = Unread(RESOURCES[kind][1], _scope(namespaces))
            return []
