"""Puts back what was changed with a deadline."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from cockpit.actions.annotations import clear_revisions
from cockpit.actions.bounds import holder_of
from cockpit.actions.plan import Emit, Plan
from cockpit.actions.spec_values import metrics_named, spec_patch, values_of
from cockpit.decode.expiry import expiry
from cockpit.kinds import KINDS, is_revision
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path
from cockpit.kube.writes import patch_afresh
from cockpit.model.action import Action, Verb
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError, CockpitError, Refused
from cockpit.model.expiry import EXPIRY_NOTE
from cockpit.model.record import Json
from cockpit.model.restorable import Restorable
from cockpit.model.workload import Ref
from cockpit.present.words import expiry as words
from cockpit.sources.reader import Selection, read_cluster


@dataclass(frozen=True)
class Found:
    items: list[Restorable]
    unread: list[Unread]


async def find_restorable(
    client: Client, namespace: str | None, targets: Sequence[Ref], only_due: bool
) -> Found:
    """With no targets, it looks at every workload."""
    kinds = [kind for kind in KINDS if not targets or any(kind == target.kind_key for target in targets)]
    cluster = await read_cluster(client, Selection((*kinds, "HorizontalPodAutoscaler"), namespace))
    workloads = (w for w in cluster.workloads if w.expiry and not is_revision(w))
    holders = [workload.ref for workload in workloads if not targets or workload.ref in targets]
    autoscalers = [each for each in cluster.autoscalers if not targets or any(map(each.scales, targets))]
    holders += [holder_of(each) for each in autoscalers if each.expiry or each.keda]
    items, unread = [], list(cluster.unread.values())
    for ref in holders:
        try:
            raw = await client.find(await object_path(client, ref))
        except ApiError as error:
            if error.code != 403:
                raise
            unread.append(Unread(f"{ref.kind.lower()}s", ref.namespace))
            continue
        if raw and (item := _restorable(ref, raw)) and (item.expiry.is_due(time.time()) or not only_due):
            items.append(item)
    return Found(items, unread)


def _restorable(ref: Ref, raw: Json) -> Restorable | None:
    if (noted := expiry(raw["metadata"])) is None:
        return None
    metrics_changed = metrics_named(raw, noted.after) != noted.metrics
    return Restorable(ref, raw["metadata"]["uid"], noted, values_of(raw, noted.after), metrics_changed)


def restore(client: Client, items: list[Restorable], forget: bool, failures: dict[Ref, str]) -> Plan:
    """The plan tries every item, and notes in `failures` why any failed. `forget` only removes the notes."""

    async def run(_: Emit) -> str:
        for item in items:
            try:
                await _put_back(client, item, forget)
            except CockpitError as error:
                failures[item.ref] = str(error)
        text = words.restored_text(items, forget, failures)
        if failures:
            raise Refused(text)
        return text

    return Plan.of(
        words.restore_preview(items, forget, time.time()), Action(Verb.RESTORE), run if items else None
    )


async def _put_back(client: Client, item: Restorable, forget: bool) -> None:
    def build(fresh: Json) -> Json:
        now = _restorable(item.ref, fresh)
        if now is None or now.expiry != item.expiry:
            raise Refused("its note has changed since the preview")
        if not forget and (obstacle := words.obstacle_text(now)):
            raise Refused(obstacle)
        spec = {} if forget else spec_patch(fresh, item.expiry.before)
        return {"metadata": {"annotations": {EXPIRY_NOTE: None}}, "spec": spec}

    await patch_afresh(client, item.ref, item.uid, build, lambda raw: expiry(raw["metadata"]) is None)
    if item.ref.kind == "Deployment":
        with suppress(ApiError):  # the values are back, and only kubectl's undo would revive the note
            await clear_revisions(client, item.ref, EXPIRY_NOTE)
