"""Adds to a Plan what will come of it: whether the rollout finishes, or the new Pods fit."""

import asyncio
import threading
from dataclasses import replace
from functools import partial

from cockpit.actions.plan import NewCount, NewTemplate, Plan, kubectl
from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.rollout_forecast import forecast_rollout, without_playing
from cockpit.analysis.rollout_forecast.result import RolloutForecast, RolloutVerdict, Room
from cockpit.analysis.rollout_forecast.room import room_for
from cockpit.kinds import kind_of
from cockpit.kinds.base import pod_template
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.model.errors import CockpitError
from cockpit.model.text import span
from cockpit.present.words.rollout_forecast import cure_words
from cockpit.sources.rollout import read_for_rollout
from cockpit.system.tasks import in_thread


async def with_forecast(client: Client, plan: Plan, patience: float | None) -> Plan:
    assert plan.intent
    found, command = await foresee(client, plan.intent, patience), ""
    if isinstance(found, RolloutForecast) and found.cure:
        command = kubectl(client, found.workload.namespace, *cure_words(found.cure, found.workload))
    return replace(plan, forecast=found, cure_command=command)


async def foresee(
    client: Client, intent: NewTemplate | NewCount, patience: float | None
) -> RolloutForecast | Room:
    """A forecast that fails or takes too long is unknown, because it must never hold up an undo."""
    try:
        async with asyncio.timeout(patience):
            return await (
                _rollout(client, intent) if isinstance(intent, NewTemplate) else _room(client, intent)
            )
    except TimeoutError:
        doubt = Doubt(Cause.TOO_SLOW, span(patience or 0))
    except CockpitError as error:
        doubt = Doubt(Cause.READ_FAILED, str(error))
    if isinstance(intent, NewTemplate):
        return RolloutForecast(intent.workload, RolloutVerdict.UNKNOWN, doubt=doubt)
    return _unknown_room(intent, doubt)


async def _rollout(client: Client, intent: NewTemplate) -> RolloutForecast:
    if known := without_playing(intent.workload):
        return known
    cluster, release = await read_for_rollout(client, intent.workload.ref, intent.raw, intent.template)
    over = threading.Event()
    try:
        release = replace(release, deleted=intent.deleted, should_stop=over.is_set)
        return await in_thread(partial(forecast_rollout, cluster, release))
    finally:
        over.set()


def _unknown_room(intent: NewCount, doubt: Doubt) -> Room:
    new_pods = max(0, intent.replicas - intent.workload.replicas)
    return Room(intent.replicas, new_pods, doubt=doubt, required=intent.required)


async def _room(client: Client, intent: NewCount) -> Room:
    workload, ref = intent.workload, intent.workload.ref
    if intent.replicas <= min(workload.ready, workload.replicas):
        return Room(intent.replicas, 0, required=intent.required)
    if not kind_of(ref).has_template or kind_of(ref).is_custom:
        return _unknown_room(intent, Doubt(Cause.OTHER_CONTROLLER, ref.kind))
    raw = await require(client, ref.kind_key, ref.namespace, ref.name)
    cluster, release = await read_for_rollout(client, ref, raw, pod_template(raw))
    room = await in_thread(partial(room_for, cluster, release, intent.replicas))
    return replace(room, required=intent.required)
