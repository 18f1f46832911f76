"""The one table of operations. Keys, commands and scenario steps are all made from it."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from cockpit.model.action import Verb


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
    parameters: tuple[Parameter, ...] = ()
    _: KW_ONLY
    summary: str = ""  # of its command; with none, it has no command of its own
    shares_command: Verb | None = None
    key: str = ""
    key_help: str = ""
    hint: str = ""  # its word in the footer
    rolls_out: bool = False  # so that its command follows the Pods afterwards
    can_be_guarded: bool = False


_TABLE = (
    Operation(
        Verb.SET_IMAGE,
        Subject.WORKLOAD,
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
        summary="hold a Deployment's rollout where it is",
        key="H",
        key_help="Pause or resume the rollout",
    ),
    Operation(
        Verb.RESUME,
        Subject.WORKLOAD,
        summary="let a paused rollout go on, and follow it",
        rolls_out=True,
    ),
    Operation(
        Verb.SCALE,
        Subject.WORKLOAD,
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
        (
            Parameter("min", ValueType.COUNT, "the HPA's minReplicas", required=True),
            Parameter("max", ValueType.COUNT, "the HPA's maxReplicas", required=True),
            Parameter("target", ValueType.NUMBER, "the HPA's target for CPU, or else for its first metric"),
        ),
        shares_command=Verb.SCALE,
    ),
    Operation(Verb.RESTORE, Subject.WORKLOAD, summary="put back what scale --for changed"),
    Operation(
        Verb.DRAIN,
        Subject.NODE,
        (
            Parameter("force", ValueType.SWITCH, "also evict Pods that have no controller"),
            Parameter("delete-emptydir-data", ValueType.SWITCH, "also evict Pods with an emptyDir"),
            Parameter("ordered", ValueType.SWITCH, "evict first the Pods that others could crowd out"),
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
        summary="keep new Pods off a node",
        key="c",
        key_help="Cordon a node",
        hint="cordon",
    ),
    Operation(
        Verb.UNCORDON,
        Subject.NODE,
        summary="let new Pods onto a node again",
        key="u",
        key_help="Uncordon a node",
        hint="uncordon",
    ),
    Operation(
        Verb.STOP_NODE,
        Subject.NODE,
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
        summary="start it again",
        key="S",
        key_help="Start a node's container",
        hint="start",
    ),
    Operation(
        Verb.PROBE,
        Subject.ADDRESS,
        summary="count lost requests",
        key="p",
        key_help="Prober on or off",
        hint="probe",
    ),
    Operation(
        Verb.LOAD,
        Subject.ADDRESS,
        summary="send load for a while",
        key="L",
        key_help="Load on or off",
        hint="load",
    ),
    Operation(Verb.APPLY, Subject.OBJECT),
    Operation(Verb.PATCH, Subject.OBJECT),
    Operation(Verb.DELETE, Subject.OBJECT),
)
OPERATIONS = {operation.verb: operation for operation in _TABLE}
