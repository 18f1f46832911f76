"""Names the function that plans each write. This module loads every action, so the start-up avoids it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cockpit.actions import cordon, drain, objects, restore, scale, stop_start, template
from cockpit.actions.plan import Plan
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.engine.connection import Connection
from cockpit.engine.streams import LoadGenerator, Prober
from cockpit.kube.client import Client
from cockpit.model.action import Verb
from cockpit.model.record import Json
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref
from cockpit.probe.settings import ProbeSettings


@dataclass(frozen=True)
class Planning:
    """Every planner is given this first, and then its subject and its parameters."""

    connection: Connection
    snapshot: Snapshot
    prober: Prober
    load: LoadGenerator

    @property
    def client(self) -> Client:
        return self.connection.client


def _set_image(on: Planning, workload: Ref, image: str) -> Awaitable[Plan]:
    return template.set_image(on.client, workload, image)


def _undo(on: Planning, workload: Ref, to_revision: int = 0) -> Awaitable[Plan]:
    return template.undo(on.client, workload, to_revision, on.snapshot.history.failed_templates)


def _restart(on: Planning, workload: Ref) -> Awaitable[Plan]:
    return template.restart(on.client, workload)


def _pause(on: Planning, workload: Ref) -> Awaitable[Plan]:
    return template.set_paused(on.client, workload, True)


def _resume(on: Planning, workload: Ref) -> Awaitable[Plan]:
    return template.set_paused(on.client, workload, False)


def _scale(on: Planning, workload: Ref, replicas: int, until: float | None = None) -> Awaitable[Plan]:
    return scale.scale(on.client, workload, replicas, until)


def _bounds(
    on: Planning,
    workload: Ref,
    min: int | None = None,
    max: int | None = None,
    target: Fraction | None = None,
    until: float | None = None,
) -> Awaitable[Plan]:
    return scale.set_bounds(on.client, workload, min, max, target, until)


async def plan_restore(
    client: Client,
    namespace: str | None,
    targets: Sequence[Ref],
    due: bool,
    forget: bool,
    failures: dict[Ref, str],
) -> tuple[restore.Found, Plan]:
    found = await restore.find_restorable(client, namespace, targets, due)
    return found, restore.restore(client, found.items, forget, failures)


async def _restore(on: Planning, workload: Ref) -> Plan:
    return (await plan_restore(on.client, workload.namespace, [workload], False, False, {}))[1]


def _drain(on: Planning, node: str, **options: Any) -> Awaitable[Plan]:
    return drain.drain(on.client, on.connection.changed_nodes, node, DrainOptions(**options))


def _cordon(on: Planning, node: str) -> Awaitable[Plan]:
    return cordon.cordon(on.client, on.connection.changed_nodes, node, True)


def _uncordon(on: Planning, node: str) -> Awaitable[Plan]:
    return cordon.cordon(on.client, on.connection.changed_nodes, node, False)


def _stop_node(on: Planning, node: str, force: bool = False, kill: bool = False) -> Awaitable[Plan]:
    tally = on.snapshot.traffic.tally
    probe_node = tally.vantage.node if tally and tally.stopped is None else ""
    return stop_start.stop_node(
        on.client, on.connection.changed_nodes, on.connection.driver, node, force, probe_node, kill
    )


def _start_node(on: Planning, node: str) -> Awaitable[Plan]:
    return stop_start.start_node(on.client, on.connection.changed_nodes, on.connection.driver, node)


async def _probe(on: Planning, address: str | Ref, namespace: str, settings: ProbeSettings) -> Plan:
    from cockpit.engine.traffic import probe_source  # exec and WebSockets stay off the start-up path

    return on.prober.plan(await probe_source(on.connection, address, namespace, settings))


async def _load(on: Planning, address: str | Ref, namespace: str, settings: ProbeSettings) -> Plan:
    from cockpit.engine.traffic import load_source

    return on.load.plan(await load_source(on.connection, address, namespace, settings))


async def _apply(
    on: Planning, namespace: str, manifests: Sequence[Json], created: Callable[[Ref], None]
) -> Plan:
    return objects.apply(on.client, namespace, manifests, created)


async def _patch(on: Planning, ref: Ref, body: object, style: str) -> Plan:
    return objects.patch(on.client, ref, body, style)


async def _delete(on: Planning, ref: Ref, orphan: bool = False) -> Plan:
    return objects.delete(on.client, ref, orphan)


PLANNERS: dict[Verb, Callable[..., Awaitable[Plan]]] = {
    Verb.SET_IMAGE: _set_image,
    Verb.UNDO: _undo,
    Verb.RESTART: _restart,
    Verb.PAUSE: _pause,
    Verb.RESUME: _resume,
    Verb.SCALE: _scale,
    Verb.BOUNDS: _bounds,
    Verb.RESTORE: _restore,
    Verb.DRAIN: _drain,
    Verb.CORDON: _cordon,
    Verb.UNCORDON: _uncordon,
    Verb.STOP_NODE: _stop_node,
    Verb.START_NODE: _start_node,
    Verb.PROBE: _probe,
    Verb.LOAD: _load,
    Verb.APPLY: _apply,
    Verb.PATCH: _patch,
    Verb.DELETE: _delete,
}
