"""The one table of operations. Keys, commands and scenario steps are all made from it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from cockpit.actions import cordon, drain, objects, restore, scale, stop_start, template
from cockpit.actions.plan import Plan
from cockpit.analysis.drain_run import DrainOptions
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
    """What a planner is given, before its subject and its parameters."""

    connection: Connection
    snapshot: Snapshot
    prober: Prober
    load: LoadGenerator

    @property
    def client(self) -> Client:
        return self.connection.client


class Subject(Enum):
    WORKLOAD = auto()  # a Ref
    NODE = auto()  # its name
    ADDRESS = auto()  # a URL, svc/NAME, or the Ref of the workload whose Service is meant
    OBJECT = auto()  # any namespaced object; only scenarios name these


class ValueType(Enum):
    SWITCH = auto()
    COUNT = auto()
    NUMBER = auto()
    DURATION = auto()
    IMAGES = auto()


@dataclass(frozen=True)
class Parameter:
    name: str  # as a flag and as a step's setting; a planner takes it with underscores
    type: ValueType
    help: str = ""
    required: bool = False

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")


@dataclass(frozen=True)
class Operation:
    verb: Verb
    subject: Subject
    planner: Callable[..., Awaitable[Plan]]
    parameters: tuple[Parameter, ...] = ()
    _: KW_ONLY
    summary: str = ""  # of its command; with none, it has no command of its own
    shares_command: Verb | None = None
    key: str = ""
    key_help: str = ""
    hint: str = ""  # its word in the footer
    rolls_out: bool = False  # so that its command follows the Pods afterwards
    can_be_guarded: bool = False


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
    target: Ref | None,
    due: bool,
    forget: bool,
    failures: dict[Ref, str],
) -> tuple[restore.Found, Plan]:
    found = await restore.find_restorable(client, namespace, target, due)
    return found, restore.restore(client, found.items, forget, failures)


async def _restore(on: Planning, workload: Ref) -> Plan:
    return (await plan_restore(on.client, workload.namespace, workload, False, False, {}))[1]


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


_TABLE = (
    Operation(
        Verb.SET_IMAGE,
        Subject.WORKLOAD,
        _set_image,
        (Parameter("image", ValueType.IMAGES, required=True),),
        summary="change an image and follow the rollout",
        key="i",
        key_help="Set image",
        hint="image",
        can_be_guarded=True,
        rolls_out=True,
    ),
    Operation(
        Verb.UNDO,
        Subject.WORKLOAD,
        _undo,
        (Parameter("to-revision", ValueType.COUNT, "default: the one before"),),
        summary="go back to an earlier revision",
        key="z",
        key_help="Undo to a revision",
        hint="undo",
        rolls_out=True,
    ),
    Operation(
        Verb.RESTART,
        Subject.WORKLOAD,
        _restart,
        summary="replace every Pod",
        key="r",
        key_help="Rollout restart",
        hint="restart",
        can_be_guarded=True,
        rolls_out=True,
    ),
    Operation(
        Verb.PAUSE,
        Subject.WORKLOAD,
        _pause,
        summary="hold a Deployment's rollout where it is",
        key="H",
        key_help="Pause or resume the rollout",
    ),
    Operation(
        Verb.RESUME,
        Subject.WORKLOAD,
        _resume,
        summary="let a paused rollout go on, and follow it",
        rolls_out=True,
    ),
    Operation(
        Verb.SCALE,
        Subject.WORKLOAD,
        _scale,
        (Parameter("replicas", ValueType.COUNT, required=True),),
        summary="set the replica count, or the HPA's bounds or target",
        key="s",
        key_help="Scale, or set HPA bounds",
        hint="scale",
        rolls_out=True,
    ),
    Operation(
        Verb.BOUNDS,
        Subject.WORKLOAD,
        _bounds,
        (
            Parameter("min", ValueType.COUNT, "the HPA's minReplicas", required=True),
            Parameter("max", ValueType.COUNT, "the HPA's maxReplicas", required=True),
            Parameter("target", ValueType.NUMBER, "the HPA's target for CPU, or else for its first metric"),
        ),
        shares_command=Verb.SCALE,
    ),
    Operation(Verb.RESTORE, Subject.WORKLOAD, _restore, summary="put back what scale --for changed"),
    Operation(
        Verb.DRAIN,
        Subject.NODE,
        _drain,
        (
            Parameter("force", ValueType.SWITCH, "also evict Pods that have no controller"),
            Parameter("delete-emptydir-data", ValueType.SWITCH, "also evict Pods with an emptyDir"),
            Parameter("timeout", ValueType.DURATION, "(10m; 0 waits for ever)"),
        ),
        summary="plan a drain, then evict",
        key="D",
        key_help="Drain a node, plan first",
        hint="drain",
    ),
    Operation(
        Verb.CORDON,
        Subject.NODE,
        _cordon,
        summary="keep new Pods off a node",
        key="c",
        key_help="Cordon a node",
        hint="cordon",
    ),
    Operation(
        Verb.UNCORDON,
        Subject.NODE,
        _uncordon,
        summary="let new Pods onto a node again",
        key="u",
        key_help="Uncordon a node",
        hint="uncordon",
    ),
    Operation(
        Verb.STOP_NODE,
        Subject.NODE,
        _stop_node,
        (
            Parameter("force", ValueType.SWITCH, "even the control plane, or the probe's node"),
            Parameter("kill", ValueType.SWITCH, "like a power cut, with no orderly shutdown"),
        ),
        summary="stop a node's container (kind, k3d, minikube, the lab)",
        key="X",
        key_help="Stop a node's container",
        hint="stop",
    ),
    Operation(
        Verb.START_NODE,
        Subject.NODE,
        _start_node,
        summary="start it again",
        key="S",
        key_help="Start a node's container",
        hint="start",
    ),
    Operation(
        Verb.PROBE,
        Subject.ADDRESS,
        _probe,
        summary="count lost requests",
        key="p",
        key_help="Prober on or off",
        hint="probe",
    ),
    Operation(
        Verb.LOAD,
        Subject.ADDRESS,
        _load,
        summary="send load for a while",
        key="L",
        key_help="Load on or off",
        hint="load",
    ),
    Operation(Verb.APPLY, Subject.OBJECT, _apply),
    Operation(Verb.PATCH, Subject.OBJECT, _patch),
    Operation(Verb.DELETE, Subject.OBJECT, _delete),
)
OPERATIONS = {operation.verb: operation for operation in _TABLE}
