"""Describes whatever holds a Pod template or a replica count: controllers, and their revisions too."""

from dataclasses import field

from cockpit.model.expiry import Expiry
from cockpit.model.pod import Owner, PodSpec
from cockpit.model.record import Json, record
from cockpit.model.selector import Labels, Selector

CHANGE_CAUSE = "kubernetes.io/change-cause"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
WINDOW_NOTE = "cockpit.kube/window"  # the annotation on what a maintenance window has changed
HELM_RELEASE = "meta.helm.sh/release-name"
ARGO_CD, FLUX = GITOPS_AGENTS = "Argo CD", "Flux"  # These put their own version of an object back.
OWN_MANAGER = "cockpit"  # our name as a field manager
SHORT_KINDS = {"Deployment": "deploy", "StatefulSet": "sts", "DaemonSet": "ds", "ReplicaSet": "rs"}


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def kind_key(kind: str, api_version: str) -> str:
    """Returns the name under which tables and snapshots hold a kind.

    An operator's kind has its API group attached, as in StatefulSet.apps.kruise.io, so that it never meets
    a namesake. Argo's Rollout has none, because snapshots of format 1 hold it by its bare name.
    """
    group = group_of(api_version)
    if not is_operators_group(group) or (group, kind) == ("argoproj.io", "Rollout"):
        return kind
    return f"{kind}.{group}"


def is_operators_group(group: str) -> bool:
    return "." in group and not group.endswith(".k8s.io")


@record
class Ref:
    kind: str
    namespace: str
    name: str
    api_version: str = "apps/v1"

    @classmethod
    def of(cls, manifest: Json, namespace: str) -> "Ref":
        return cls(manifest["kind"], namespace, manifest["metadata"]["name"], manifest["apiVersion"])

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def kind_key(self) -> str:
        return kind_key(self.kind, self.api_version)

    @property
    def full_name(self) -> str:
        return f"{self.kind} {self.path if self.namespace else self.name}"

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def short_kind(self) -> str:
        """Spells the kind for kubectl, which would take a bare built-in name for the built-in kind."""
        if self.kind in (*SHORT_KINDS, "Job") and is_operators_group(self.group):
            return self.kind_key.lower()
        return SHORT_KINDS.get(self.kind, self.kind.lower())

    def __str__(self) -> str:
        return f"{self.short_kind}/{self.name}"


NO_WORKLOAD = Ref("", "", "", "")  # the target while only the nodes are followed


@record
class Condition:
    status: str
    reason: str = ""
    message: str = ""


@record
class Template:
    labels: Labels = field(default_factory=dict)
    spec: PodSpec = field(default_factory=PodSpec)
    digest: str = ""  # equal for templates that Kubernetes takes to be the same revision


@record
class Writer:
    """Names a field manager, and says when it last wrote, on the cluster's clock."""

    name: str = ""
    at: float = 0


@record
class Promotion:
    """Says how far a controller that rolls out in steps has come."""

    step: int = 0  # counted from 1; 0 when it is at none
    steps: int = 0
    pause: str = ""  # the controller's reason
    resumes: bool = False  # by itself, after a time
    failure: str = ""  # the controller's message, once it has given up
    done: bool = False


@record
class Workload:
    kind: str
    name: str
    namespace: str = ""
    uid: str = ""
    api_version: str = "apps/v1"
    owner: Owner | None = None
    created: float = 0
    selector: Selector | None = None
    template: Template = field(default_factory=Template)
    replicas: int = 0  # wanted
    existing: int = 0
    updated: int = 0
    ready: int = 0
    available: int = 0
    generation: int = 0
    observed: bool = True  # the controller has seen the latest spec
    paused: bool = False
    strategy: str = ""
    partition: int = 0
    conditions: dict[str, Condition] = field(default_factory=dict)
    revision: int = 0
    revision_hash: str = ""  # the label value that marks this revision's Pods
    change_cause: str = ""
    managers: tuple[str, ...] = ()  # tools that may put their own version back
    applied_replicas: str = ""  # evidence that a manifest still sets `replicas`
    scaled_by: str = ""  # the field manager that last wrote /scale
    template_writers: tuple[Writer, ...] = ()
    parallel: bool = False  # a StatefulSet that does not wait for one Pod before the next
    first_ordinal: int = 0
    promotion: Promotion | None = None
    template_from: Ref | None = None  # the workload that holds its Pod template, if it has none itself
    max_surge: int | str | None = None  # of its rolling update
    window_note: str = ""  # what a maintenance window wrote when it changed the replicas
    max_unavailable: int | str | None = None
    expiry: Expiry | None = None
    min_ready_seconds: int = 0
    labels: Labels = field(default_factory=dict)
    replicas_writer: str = ""  # This field manager last set the replicas, in whatever way.
    terminating: bool = False  # It has been deleted, and stays only until its Pods or finalizers have gone.

    @property
    def kind_key(self) -> str:
        return kind_key(self.kind, self.api_version)

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name, self.api_version)
