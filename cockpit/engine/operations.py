"""Every command, and every key and palette entry that acts, is a row of this one table of operations."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from cockpit.model.action import Verb


class Subject(Enum):
    """Says what an operation acts on, so that its command, key and scenario step can ask for that."""

    WORKLOAD = auto()  # a Ref
    NODE = auto()  # its name
    NODES = auto()  # their names; in the overview, the marked ones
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
class Command:
    summary: str
    module: str = "operation"  # in cockpit.cli; the default makes the flags from the row's parameters


@dataclass(frozen=True)
class Shortcut:
    key: str
    help: str  # for the help page and the palette
    hint: str = ""  # its word in the footer


@dataclass(frozen=True)
class PaletteEntry:
    title: str
    help: str


@dataclass(frozen=True)
class Operation:
    """A row names its command's module and its dialog as text, so that each is imported only when used."""

    name: str  # a Verb, if the operation is one write with a Plan
    subject: Subject | None = None
    parameters: tuple[Parameter, ...] = ()
    _: KW_ONLY
    command: Command | None = None
    shares_command: Verb | None = None
    key: Shortcut | None = None  # on the panes; a key is also listed in the palette
    exercise_key: Shortcut | None = None  # while an exercise is open
    overview_key: Shortcut | None = None
    palette: PaletteEntry | None = None  # for an operation that has no key on the panes
    dialog: str = ""  # MODULE:FUNCTION in widgets.operations; the default asks for the required parameters
    rolls_out: bool = False  # so that its command follows the Pods afterwards
    can_be_guarded: bool = False

    @property
    def verb(self) -> Verb:
        return Verb(self.name)


_TABLE = (
    Operation("lab", command=Command("open the screen on a built-in cluster", "ui")),
    Operation("status", command=Command("print a workload's five panes once", "status")),
    Operation("predict", command=Command("say what an HPA will do next, and why", "predict")),
    Operation(
        Verb.SET_IMAGE,
        Subject.WORKLOAD,
        (
            Parameter(
                "image",
                ValueType.IMAGES,
                "the new image; name the container if the Pod has several",
                required=True,
            ),
        ),
        command=Command("change an image and follow the rollout", "release"),
        key=Shortcut("i", "Set image", "image"),
        dialog="workload:set_image",
        can_be_guarded=True,
        rolls_out=True,
    ),
    Operation(
        Verb.UNDO,
        Subject.WORKLOAD,
        (Parameter("to-revision", ValueType.COUNT, "go back to this revision (default: the one before)"),),
        command=Command("go back to an earlier revision"),
        key=Shortcut("z", "Undo to a revision", "undo"),
        dialog="workload:undo",
        rolls_out=True,
    ),
    Operation(
        Verb.RESTART,
        Subject.WORKLOAD,
        command=Command("replace every Pod of a workload", "release"),
        key=Shortcut("r", "Rollout restart", "restart"),
        can_be_guarded=True,
        rolls_out=True,
    ),
    Operation(
        Verb.PAUSE,
        Subject.WORKLOAD,
        command=Command("hold a Deployment's rollout where it is"),
        key=Shortcut("H", "Pause or resume the rollout"),
        dialog="workload:pause_or_resume",
    ),
    Operation(
        Verb.RESUME,
        Subject.WORKLOAD,
        command=Command("let a paused rollout go on, and follow it"),
        rolls_out=True,
    ),
    Operation(
        Verb.SCALE,
        Subject.WORKLOAD,
        (Parameter("replicas", ValueType.COUNT, "run this many Pods", required=True),),
        command=Command("set the replica count, or the HPA's bounds or target", "scale"),
        key=Shortcut("s", "Scale, or set HPA bounds", "scale"),
        dialog="workload:scale",
        rolls_out=True,
    ),
    Operation(
        Verb.BOUNDS,
        Subject.WORKLOAD,
        (
            Parameter("min", ValueType.COUNT, "set the HPA's minReplicas", required=True),
            Parameter("max", ValueType.COUNT, "set the HPA's maxReplicas", required=True),
            Parameter(
                "target", ValueType.NUMBER, "set the HPA's target for CPU, or else for its first metric"
            ),
        ),
        shares_command=Verb.SCALE,
    ),
    Operation(
        "scale-several",
        palette=PaletteEntry("Scale several workloads", "and see first whether they all fit"),
        dialog="workload:scale_several",
    ),
    Operation(
        Verb.RESTORE,
        Subject.WORKLOAD,
        command=Command("put back what scale --for changed", "restore"),
        palette=PaletteEntry("Restore", "what a scale changed for a time"),
    ),
    Operation(
        Verb.DRAIN,
        Subject.NODE,
        (
            Parameter("force", ValueType.SWITCH, "also evict Pods that have no controller"),
            Parameter(
                "delete-emptydir-data", ValueType.SWITCH, "also evict Pods whose emptyDir data is then lost"
            ),
            Parameter("ordered", ValueType.SWITCH, "evict first the Pods that others could crowd out"),
            Parameter("timeout", ValueType.DURATION, "give up after this long; 0 means never (default: 10m)"),
        ),
        command=Command("plan the drain of one node, then evict its Pods", "drain"),
        key=Shortcut("D", "Drain a node, plan first", "drain"),
        overview_key=Shortcut("D", "Drain the node", "drain"),
        dialog="drain:drain",
    ),
    Operation("plan-drain", Subject.NODES, dialog="drain:show_plan"),  # Enter on a node of the overview
    Operation(
        Verb.CORDON,
        Subject.NODE,
        command=Command("keep new Pods off a node"),
        key=Shortcut("c", "Cordon a node", "cordon"),
        overview_key=Shortcut("c", "Cordon the node", "cordon"),
    ),
    Operation(
        Verb.UNCORDON,
        Subject.NODE,
        command=Command("let new Pods onto a node again"),
        key=Shortcut("u", "Uncordon a node", "uncordon"),
        overview_key=Shortcut("u", "Uncordon the node", "uncordon"),
        dialog="nodes:uncordon",
    ),
    Operation(
        Verb.STOP_NODE,
        Subject.NODE,
        (
            Parameter("force", ValueType.SWITCH, "stop it even if it runs the control plane or the prober"),
            Parameter("kill", ValueType.SWITCH, "stop it like a power cut, with no orderly shutdown"),
        ),
        command=Command("stop a node's container (kind, k3d, minikube, the lab)", "stop_start"),
        key=Shortcut("X", "Stop a node's container", "stop"),
        dialog="nodes:stop_node",
    ),
    Operation(
        Verb.START_NODE,
        Subject.NODE,
        command=Command("start a stopped node's container again", "stop_start"),
        key=Shortcut("S", "Start a node's container", "start"),
        dialog="nodes:start_node",
    ),
    Operation(
        Verb.PROBE,
        Subject.ADDRESS,
        command=Command("send requests to a Service or a URL, and count those that are lost", "traffic"),
        key=Shortcut("p", "Prober on or off", "probe"),
        dialog="traffic:probe",
    ),
    Operation(
        Verb.LOAD,
        Subject.ADDRESS,
        command=Command("send load to a Service or a URL for a while", "traffic"),
        key=Shortcut("L", "Load on or off", "load"),
        dialog="traffic:load",
    ),
    Operation(Verb.APPLY, Subject.OBJECT),
    Operation(Verb.PATCH, Subject.OBJECT),
    Operation(Verb.DELETE, Subject.OBJECT),
    Operation(
        "check",
        command=Command("audit a workload, a namespace or the whole cluster", "check"),
        key=Shortcut("a", "Audit the workload", "audit"),
        dialog="looking:audit",
    ),
    Operation(
        "overview",
        command=Command("list every node and workload, and whether each node could be drained", "overview"),
        key=Shortcut("o", "Overview of the cluster", "overview"),
        dialog="overview:overview",
    ),
    Operation(
        "maintain",
        Subject.NODES,
        command=Command("plan a maintenance window over many nodes, and run it with no outage", "maintain"),
        key=Shortcut("m", "Maintenance window"),
        overview_key=Shortcut("m", "Plan and run a maintenance window on the marked nodes", "maintain"),
        dialog="maintain:maintain",
    ),
    Operation(
        "watch",
        command=Command("measure and guard a change that another tool makes", "watch"),
        key=Shortcut("W", "Watch the cluster's changes"),
        overview_key=Shortcut("W", "Show what is changing now, and what it has cost so far"),
        dialog="overview:watch",
    ),
    Operation(
        "window-status",
        palette=PaletteEntry("Window status", "whose maintenance window this cluster has, and how far it is"),
        dialog="maintain:show_status",
    ),
    Operation(
        "pause-window",
        palette=PaletteEntry("Pause the window", "once it has finished its present node, whoever runs it"),
        dialog="maintain:pause",
    ),
    Operation("stop-window", dialog="maintain:stop"),  # x in the window's pane
    Operation(
        "rebalance",
        overview_key=Shortcut("B", "Rebalance: spread the workloads that are all on one node"),
        palette=PaletteEntry("Rebalance", "spread the workloads that are all on one node"),
        dialog="maintain:rebalance",
    ),
    Operation(
        "outage",
        Subject.NODES,
        command=Command("say what would go down if nodes or a zone were lost", "outage"),
        overview_key=Shortcut("O", "Say what would go down if the marked nodes were lost", "outage"),
        palette=PaletteEntry("Outage", "what would go down if each node in turn were lost"),
        dialog="overview:outage",
    ),
    Operation(
        "snapshot",
        command=Command(
            "save the cluster to a file, without secrets, for other commands to read with -f", "snapshot"
        ),
        palette=PaletteEntry("Save a snapshot", "of the whole cluster, without secrets"),
        dialog="snapshot:save_snapshot",
    ),
    Operation(
        "simulate",
        command=Command("play a load trace to an HPA, and search for better settings", "simulate"),
        palette=PaletteEntry("Simulate the HPA", "on a load trace, and tune it"),
        dialog="simulate:ask_and_simulate",
    ),
    Operation("scenarios", command=Command("list the bundled lessons", "scenario")),
    Operation(
        "run",
        command=Command("run a lesson or a drill, and say whether it passed", "scenario"),
        palette=PaletteEntry("Run a scenario", "a guided lesson"),
        dialog="lesson:choose_and_teach",
    ),
    Operation("exercises", command=Command("list the bundled exercises", "exercise")),
    Operation(
        "exercise",
        command=Command("start an exercise, check your work, or get a hint or the solution", "exercise"),
        palette=PaletteEntry("Do an exercise", "mend a broken cluster, and have your work checked"),
        dialog="exercise:choose",
    ),
    Operation(
        "exercise-check",
        exercise_key=Shortcut("C", "Check the goals, or stop the check", "check"),
        dialog="exercise:check",
    ),
    Operation(
        "exercise-hint", exercise_key=Shortcut("h", "Show the next hint", "hint"), dialog="exercise:hint"
    ),
    Operation(
        "exercise-task",
        exercise_key=Shortcut("t", "Show the whole task, and why a goal is not met", "task"),
        dialog="exercise:task",
    ),
    Operation(
        "exercise-solution",
        exercise_key=Shortcut("A", "Show the answer: the worked solution", "answer"),
        dialog="exercise:solution",
    ),
    Operation(
        "exercise-reset",
        exercise_key=Shortcut("R", "Reset the exercise, which deletes your work", "reset"),
        dialog="exercise:reset",
    ),
    Operation(
        "exercise-save",
        exercise_key=Shortcut("V", "Save the last check's result in a file, to hand in"),
        dialog="exercise:save",
    ),
    Operation("exercise-close", dialog="exercise:close"),
    Operation(
        "grade",
        command=Command("turn the students' result files into one table", "grade"),
        palette=PaletteEntry("Grade results", "the files that students have handed in"),
        dialog="results:grade",
    ),
    Operation("replay", command=Command("play a recording on the screen", "recording")),
    Operation("report", command=Command("summarise a recording as Markdown, HTML or JSON", "recording")),
    Operation(
        "completion", command=Command("print a Tab completion script for bash, zsh or fish", "completion")
    ),
    Operation("help", command=Command("list the commands, or explain one", "help")),
    Operation("describe", key=Shortcut("d", "Describe a Pod"), dialog="looking:describe"),
    Operation("logs", key=Shortcut("l", "Follow a Pod's log"), dialog="looking:logs"),
    Operation(
        "shell",
        key=Shortcut("!", "Shell with kubectl connected"),
        overview_key=Shortcut("!", "Open a shell whose kubectl is connected to this cluster"),
        dialog="shell:open_shell",
    ),
    Operation(
        "other-terminal",
        palette=PaletteEntry("Connect another terminal", "what to type there, for kubectl"),
        dialog="shell:show_other_terminal",
    ),
    Operation(
        "switch-workload",
        palette=PaletteEntry("Switch workload", "in this namespace"),
        dialog="looking:switch_workload",
    ),
    Operation(
        "switch-namespace",
        palette=PaletteEntry("Switch namespace", "and pick a workload there"),
        dialog="looking:switch_namespace",
    ),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
COMMANDS = {str(operation.name): operation.command for operation in _TABLE if operation.command}
