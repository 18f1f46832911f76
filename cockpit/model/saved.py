"""Holds a cluster that was read from files, or that is to be saved as a snapshot."""

from dataclasses import dataclass, field
from enum import Enum, auto

from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.record import Json, record
from cockpit.model.workload import kind_key

SNAPSHOT_FORMAT = 1
SNAPSHOT_NOTE = "cockpit.kube/snapshot"  # the List's annotation, which holds a Taking
TEMPLATE_MARK = "cockpit.kube/template"  # equal on templates that were equal before they were trimmed
APPLIED_NUMBERS = "cockpit.kube/applied"  # in a snapshot, what is left of kubectl's last applied manifest

Key = tuple[str, str, str]  # kind, namespace and name


def key_of(raw: Json) -> Key:
    kind = kind_key(raw["kind"], raw["apiVersion"])
    return kind, raw["metadata"].get("namespace", ""), raw["metadata"]["name"]


@record
class Place:
    file: str
    line: int


@record
class RefusedList:
    """The server refused to list a kind across the cluster when the snapshot was taken."""

    code: int
    read_in: str = ""  # the one namespace in which it could be read


class Sign(Enum):
    """Says what shows that a dump is not of the whole cluster."""

    ONE_NAMESPACE = auto()
    NO_SYSTEM_PODS = auto()
    MISSING_OBJECT = auto()
    MISSING_PODS = auto()  # A workload or a budget counts more Pods than the files hold.
    ONE_PAGE = auto()  # A list from the API server says that it goes on.


@record
class Omission:
    sign: Sign
    subject: Key


@record
class Taking:
    """Holds what a snapshot knows in addition to its objects."""

    at: float  # on the cluster's clock
    context: str
    namespace: str
    version: str
    settings: ControllerSettings
    refusals: dict[str, RefusedList] = field(default_factory=dict)  # by kind
    replies: dict[str, Json] = field(default_factory=dict)  # to dry runs and other questions, by question


@dataclass
class SavedCluster:
    objects: dict[Key, Json] = field(default_factory=dict)
    taking: Taking | None = None
    places: dict[Key, Place] = field(default_factory=dict)
    changed: set[Key] = field(default_factory=set)  # objects that come from manifests
    unapplied: set[Key] = field(default_factory=set)  # those of them that the cluster did not have
    # By kind and namespace, these are the names of the Secrets and other objects that a Pod may need.
    names: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    wholly_named: set[str] = field(default_factory=set)  # A dump lists these kinds, so a name can be missing.
    left_aside: dict[str, int] = field(default_factory=dict)  # how many of each kind that no rule reads
    absent: tuple[str, ...] = ()  # kinds that the files lack, though the cluster may have them
    assumed_absent: tuple[str, ...] = ()  # kinds that they lack, as many clusters do
    unparsed: list[str] = field(default_factory=list)  # the errors of files that no rule needs
    omissions: list[Omission] = field(default_factory=list)
    shadowed: list[tuple[Key, Place]] = field(default_factory=list)  # by a later one of the same -f
    outdated: dict[str, Place] = field(default_factory=dict)  # API versions that are no longer served
    imagined_pods: int = 0  # made as the manifests ask, and Ready
    unstarted: dict[Key, int] = field(default_factory=dict)  # by workload, the Pods that would not be
    stalled: list[Key] = field(default_factory=list)  # those of them whose old Pods would therefore stay

    def of_kind(self, kind: str) -> list[Json]:
        return [raw for key, raw in self.objects.items() if key[0] == kind]

    def names_in(self, kind: str, namespace: str) -> set[str] | None:
        """Returns None if the files do not tell which objects of this kind exist."""
        if kind not in self.wholly_named:
            return None
        return self.names.get((kind, "" if kind == "RuntimeClass" else namespace), set())

    @property
    def partial_kinds(self) -> frozenset[str]:
        """Names the kinds of which the files hold only some objects. Any omission casts doubt on the Pods."""
        if not self.omissions:
            return frozenset()
        lacks_nodes = any(omission.subject[0] == "Node" for omission in self.omissions)
        return frozenset(("Pod", "Node") if lacks_nodes else ("Pod",))

    @property
    def title(self) -> str:
        """Gives the name that is shown in place of a context's name."""
        return f"snapshot of {self.taking.context}" if self.taking else "files"

    @property
    def usual_namespace(self) -> str:
        """Gives the namespace in which to look for a name that is given without -n."""
        if self.taking:
            return self.taking.namespace
        spaces = {namespace for _, namespace, _ in self.objects if namespace}
        return spaces.pop() if len(spaces) == 1 else "default"

    @property
    def is_plain_snapshot(self) -> bool:
        return self.taking is not None and not self.changed

    @property
    def has_live_state(self) -> bool:
        running = (key[0] in ("Pod", "Node") and bool(raw.get("status")) for key, raw in self.objects.items())
        return self.taking is not None or any(running)
