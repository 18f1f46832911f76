"""Adds to a Plan what will come of it: whether the rollout finishes, or the new Pods fit."""

import asyncio
import threading
from dataclasses import replace
from functools import partial

from cockpit.actions.plan import NewCount, NewCounts, NewTemplate, Plan, kubectl
from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.rollout_forecast import forecast_rollout, without_playing
from cockpit.analysis.rollout_forecast.result import Growth, RolloutForecast, RolloutVerdict, Room
from cockpit.analysis.rollout_forecast.room import CountGoal, room_for, unread_room
from cockpit.kinds import kind_of
from cockpit.kinds.base import pod_template
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.model.errors import CockpitError
from cockpit.model.record import Json
from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.present.words.rollout_forecast import cure_words
from cockpit.sources.rollout import read_for_rollout
from cockpit.system.tasks import a_few_at_a_time, in_thread


async def with_forecast(client: Client, plan: Plan, patience: float | None) -> Plan:
    assert plan.intent
    found, command = await foresee(client, plan.intent, patience), ""
    if isinstance(found, RolloutForecast) and found.cure:
        command = kubectl(client, found.workload.namespace, *cure_words(found.cure, found.workload))
    return replace(plan, forecast=found, cure_command=command)


async def foresee(
    client: Client, intent: NewTemplate | NewCounts, patience: float | None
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
    return _from_figures(intent, doubt)


async def _rollout(client: Client, intent: NewTemplate) -> RolloutForecast:
    if known := without_playing(intent.workload):
        return known
    cluster, (release,) = await read_for_rollout(client, [(intent.workload.ref, intent.raw, intent.template)])
    over = threading.Event()
    try:
        release = replace(release, deleted=intent.deleted, should_stop=over.is_set)
        return await in_thread(partial(forecast_rollout, cluster, release))
    finally:
        over.set()


def _growth(count: NewCount, replicas: int) -> Growth:
    """Tells the new Pods from the workload's own figures, for when its Pods are not read."""
    workload = count.workload
    running = workload.ready if kind_of(workload).has_template else workload.existing
    if replicas > workload.replicas:
        return Growth(workload.ref, replicas, replicas - workload.replicas)
    return Growth(workload.ref, replicas, max(0, replicas - running))


def _from_figures(intent: NewCounts, doubt: Doubt | None) -> Room:
    """Says how many new Pods are needed, but nothing of whether they fit."""
    growths = tuple(_growth(count, count.replicas) for count in intent.counts)
    must_grow = any(
        growth.new_pods and count.required for growth, count in zip(growths, intent.counts, strict=True)
    )
    if must_grow or intent.counts[0].maximum is None:
        return Room(growths, doubt=doubt)
    return Room(
        tuple(_growth(count, count.maximum or 0) for count in intent.counts), doubt=doubt, required=False
    )


async def _room(client: Client, intent: NewCounts) -> Room:
    at_a_glance = _from_figures(intent, None)
    if not at_a_glance.new_pods:
        return at_a_glance
    counts = []
    for count, growth in zip(intent.counts, at_a_glance.growths, strict=True):
        kind = kind_of(count.workload)
        if kind.has_template and not kind.is_custom:
            counts.append(count)
        elif growth.new_pods:
            return _from_figures(intent, Doubt(Cause.OTHER_CONTROLLER, count.workload.kind))

    async def unchanged(count: NewCount) -> tuple[Ref, Json, Json]:
        ref = count.workload.ref
        raw = await require(client, ref.kind_key, ref.namespace, ref.name)
        return ref, raw, pod_template(raw)

    templates = await a_few_at_a_time(counts, unchanged, "Reading the workloads")
    cluster, releases = await read_for_rollout(client, templates)
    if doubt := unread_room(cluster, releases):
        return _from_figures(intent, doubt)
    over = threading.Event()
    goals = [
        CountGoal(replace(release, should_stop=over.is_set), count.replicas, count.maximum, count.required)
        for count, release in zip(counts, releases, strict=True)
    ]
    try:
        return await in_thread(partial(room_for, cluster, goals))
    finally:
        over.set()
