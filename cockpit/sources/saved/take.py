"""Takes a snapshot: lists the objects, and notes the replies to all else that an analysis would ask.

Those replies are the dry runs of one new Pod for each ReplicaSet, StatefulSet and Job that has Pods. Where a
webhook or a policy sees evictions, there is also one eviction for each Pod. They go in the List's annotation
`cockpit.kube/snapshot`, with the controller's settings and each HPA's custom metrics.

Each Pod template carries a salted digest, so that two revisions still differ where only their environment
did.
"""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from cockpit.analysis.disruption.drain import hooks_see_evictions
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.decode.saved.allow_list import SHAPES, trimmed
from cockpit.kinds import KINDS, POD_STARTERS
from cockpit.kube.client import Client, NoAnswer
from cockpit.kube.discovery import is_served
from cockpit.kube.paths import type_fields
from cockpit.kube.saved_client import SavedClient, eviction_question, names_question
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.saved import RefusedList, SavedCluster, Taking, key_of
from cockpit.model.shape import Misfit
from cockpit.model.text import clean
from cockpit.model.workload import kind_key
from cockpit.sources.drain import read_for_nodes
from cockpit.sources.live_state import read_live_state
from cockpit.sources.makers import namespaces_allowing
from cockpit.sources.reader import KindReader
from cockpit.sources.saved.needs import for_snapshot
from cockpit.sources.saved.snapshot_file import trimmed_reply
from cockpit.system.tasks import together

TryEvictions = Callable[[Client, Cluster, Sequence[Pod]], Awaitable[object]]

_OVERLAP = "more than one PodDisruptionBudget"


class _Noting(SavedClient):
    """Passes on to the real cluster what the objects cannot answer."""

    def __init__(self, saved: SavedCluster, real: Client) -> None:
        super().__init__(saved, tuple(SHAPES), real.context.name, real.context.namespace)
        self._real = real

    async def create(self, path: str, body: Json, **params: Any) -> Json:
        if path.endswith("/selfsubjectaccessreviews"):
            return await self._real.create(path, body)
        return await super().create(path, body, **params)

    async def only_names(self, path: str) -> set[str]:
        try:
            return await self._real.only_names(path)
        except ApiError as error:
            if error.code == 403:
                self._replies[names_question(path)] = {"code": 403}
            raise

    async def _ask(self, question: str, path: str, params: Json, body: Json | None = None) -> Json:
        try:
            reply = await (
                self._real.create(path, body, **params) if body else self._real.get(path, **params)
            )
        except NoAnswer:
            if body:
                raise
            self._replies[question] = {"code": 503}  # a metrics adapter that hangs
            raise ApiError(503, {}) from None
        except ApiError as error:
            if _is_worth_noting(error, path):
                causes = [{"reason": reason} for reason in error.causes]
                failure = {"code": error.code, "message": str(error), "details": {"causes": causes}}
                self._replies[question] = trimmed_reply(failure)
            raise
        if not path.endswith("/eviction"):
            self._replies[question] = trimmed_reply(reply)
        return reply


def _is_worth_noting(error: ApiError, path: str) -> bool:
    if "/configmaps/" in path:  # no reply says the same as no cluster-autoscaler
        return False
    # What budgets refuse is worked out from the budgets, which a later manifest may change.
    return "DisruptionBudget" not in error.causes and _OVERLAP not in str(error)


async def take_snapshot(
    client: Client, settings: ControllerSettings, try_evictions: TryEvictions
) -> SavedCluster:
    """A snapshot changes nothing: it is made of reads and dry runs."""
    salt = secrets.token_hex(16)  # Without it, a template's mark could confirm a guessed secret.
    refusals: dict[str, RefusedList] = {}

    def slim(kind: str, raw: Json) -> Json:
        try:
            return type_fields(kind) | trimmed(kind, raw, salt)
        except Misfit as misfit:
            name = "/".join(filter(None, key_of(raw | type_fields(kind))[1:]))
            raise CockpitError(f"cannot save {kind} {clean(name)}, as its {misfit}") from None

    def to_save(kind: str, raw: Json) -> Json | None:
        if kind == "ControllerRevision" and not is_of_workload(raw):
            return None
        # A dry run needs the whole template, so those owners are trimmed last.
        return raw | type_fields(kind) if kind in POD_STARTERS else slim(kind, raw)

    async def attempt(kind: str) -> list[Json]:
        fields = "type=Warning" if kind == "Event" else None
        reader = KindReader(client, kind, fields=fields, decode=partial(to_save, kind))
        try:
            found = await reader.list()
        except (ApiError, NoAnswer) as error:
            if kind != "PodMetrics":  # A metrics server that is down is a fact about the cluster.
                raise
            refusals[kind] = RefusedList(error.code if isinstance(error, ApiError) else 503)
            return []
        if reader.refusal and await is_served(client, kind):
            refusals[kind] = RefusedList(reader.refusal.code, reader.read_in)
        return found

    version = str(((await client.find("/version")) or {}).get("gitVersion", ""))
    lists = dict(zip(SHAPES, await together(map(attempt, SHAPES)), strict=True))
    scaled = {raw["metadata"]["namespace"] for raw in lists["HorizontalPodAutoscaler"]}
    lists["PodMetrics"] = [raw for raw in lists["PodMetrics"] if raw["metadata"]["namespace"] in scaled]
    context, at = client.context, time.time() + client.clock_offset
    in_order = {kind: refusals[kind] for kind in SHAPES if kind in refusals}
    taking = Taking(at, context.name, context.namespace, version, settings, in_order)
    saved = SavedCluster({key_of(raw): raw for items in lists.values() for raw in items}, taking)
    cluster = await _note_replies(_Noting(saved, client), taking, try_evictions)
    for key, raw in saved.objects.items():
        if key[0] in POD_STARTERS:
            saved.objects[key] = for_snapshot(slim(key[0], raw), cluster.makers.get(raw["metadata"]["uid"]))
    return saved


def is_of_workload(revision: Json) -> bool:
    """True if a registered workload owns the revision. Other operators keep data of their own in theirs."""
    owners = revision["metadata"].get("ownerReferences") or []
    return any(kind_key(owner["kind"], owner["apiVersion"]) in KINDS for owner in owners)


async def _note_replies(client: _Noting, taking: Taking, try_evictions: TryEvictions) -> Cluster:
    cluster = await read_for_nodes(client, None)
    await read_live_state(client, cluster, taking.settings, (), cluster.autoscalers, None)
    leaving = [pod for pod in cluster.pods if pod.node and not stays_on_node(pod)]
    allowed = await namespaces_allowing(client, (pod.namespace for pod in leaving), "eviction")
    for namespace in sorted(allowed):
        taking.replies[eviction_question(namespace)] = {}
    if hooks_see_evictions(cluster):
        await try_evictions(client, cluster, [pod for pod in leaving if pod.namespace in allowed])
    return cluster
