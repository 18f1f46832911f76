"""Says what a Pod's owner does once the Pod is evicted: which Pod it makes, or why it makes none."""

from collections.abc import Sequence
from dataclasses import field, replace
from enum import Enum, auto

from cockpit.analysis.admission import Refusal, Rule, refusal, with_defaults
from cockpit.analysis.disruption.operators import serves_own_node_only
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.placement import Obstacles
from cockpit.analysis.webhooks import is_asked_about, is_behind, may_judge, silent_webhooks
from cockpit.kinds import kind_of
from cockpit.model.cluster import HOOK_KINDS, Cluster, Unread
from cockpit.model.makers import DryRun, FailureAction, JobRules, PodMaker
from cockpit.model.needs import CHECKED_BY_SERVER, CLAIM
from cockpit.model.pod import NEW_POD_SUFFIX, Pod, PodSpec
from cockpit.model.record import record

_POD_SECURITY = "pod-security.kubernetes.io/enforce"
_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"  # Only a claim can meet a request for such a resource.
_CONTROLLER_LABELS = (  # a controller adds these to its template's
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
)


class Landing(Enum):
    PLACED = auto()
    PENDING = auto()
    GATED = auto()
    REFUSED = auto()  # by the API server, so it is never created
    CANNOT_START = auto()  # It is created, but an object that it names does not exist.
    JOB_FAILS = auto()
    AWAITS_NODE = auto()  # its owner waits for the old Pod to go, and that one's node is down
    AWAITS_SIBLING = auto()  # its owner makes Pods in order, and an earlier one is Pending
    NO_OWNER = auto()  # or one that wants no more Pods, so none is made
    UNKNOWN = auto()


@record
class NewPod:
    like: Pod  # the Pod that it replaces or copies
    landing: Landing
    node: str = ""  # if it is unknown, where it would go but for the doubt
    obstacles: Obstacles = field(default_factory=dict)  # of one that finds no node
    made: Pod | None = None
    doubt: Doubt | None = None
    refusal: Refusal | None = None
    sibling: str = ""
    # It names objects of these kinds, which could not be looked for. The plan plays on as if they exist.
    unseen: tuple[Unread, ...] = ()

    @property
    def fits(self) -> bool | None:
        if self.landing in (Landing.NO_OWNER, Landing.UNKNOWN):
            return None
        return self.landing is Landing.PLACED


def on_node_that_is_down(cluster: Cluster, pod: Pod) -> bool:
    node = cluster.node(pod.node)
    return node is not None and not node.ready


def replaced_only_once_gone(pod: Pod) -> bool:
    return pod.owner is not None and kind_of(pod.owner).keeps_pod_names


def maker_of(cluster: Cluster, pod: Pod) -> PodMaker | None:
    return cluster.makers.get(pod.owner.uid) if pod.owner else None


def is_of_job(cluster: Cluster, pod: Pod) -> bool:
    maker = maker_of(cluster, pod)
    return maker is not None and maker.job is not None


def replacement(cluster: Cluster, pod: Pod) -> NewPod:
    """`cluster` must be without the evicted Pods. A replacement that is made is returned as Pending."""
    maker = maker_of(cluster, pod)
    if pod.owner is None or (maker and not maker.makes_pods):
        return NewPod(pod, Landing.NO_OWNER)
    if maker is None and serves_own_node_only(pod):  # Its operator makes another only on the same node.
        return NewPod(pod, Landing.NO_OWNER)
    if replaced_only_once_gone(pod) and on_node_that_is_down(cluster, pod):
        return NewPod(pod, Landing.AWAITS_NODE)
    if maker is None:
        # Its like may well come back, and take room from the others.
        why = unread_doubt(cluster, kind_of(pod.owner).key) or Doubt(Cause.UNKNOWN_OWNER, pod.owner.kind)
        return NewPod(pod, Landing.UNKNOWN, made=_new_pod(pod, pod.labels, pod.spec), doubt=why)
    fails = {_ends_job(maker.job, action) for action in maker.job.on_eviction} if maker.job else {False}
    if fails == {True}:
        return NewPod(pod, Landing.JOB_FAILS)
    made = from_template(cluster, maker, pod)
    lack = missing_object(maker, pod)
    if lack and lack.resource in CHECKED_BY_SERVER:
        return NewPod(pod, Landing.REFUSED, refusal=lack)
    if refused := _refusal(cluster, maker, made):
        return NewPod(pod, Landing.REFUSED, refusal=refused)
    if lack:  # Without its claim a Pod gets no node. Without anything else it gets one, and holds room there.
        waiting = None if lack.resource == CLAIM else replace(made, stays_unready=True)
        return NewPod(pod, Landing.CANNOT_START, made=waiting, refusal=lack)
    landing = Landing.PENDING
    doubt: Doubt | None
    if fails != {False}:
        landing, doubt = Landing.UNKNOWN, Doubt(Cause.FAILURES_OF_INDEX if None in fails else Cause.EXIT_CODE)
    elif replaced_only_once_gone(pod) and pod.finalizers:
        landing, doubt = Landing.UNKNOWN, Doubt(Cause.FINALIZER, pod.finalizers[0])
    elif unmounted := next((need for need in maker.needs if need.missing and need.unmounted), None):
        doubt = Doubt(Cause.UNMOUNTED_VOLUME, unmounted.kind)
    else:
        doubt = _admission_doubt(cluster, maker, made)
    return NewPod(pod, landing, made=made, doubt=doubt, unseen=_unseen_needs(cluster, maker))


def _unseen_needs(cluster: Cluster, maker: PodMaker) -> tuple[Unread, ...]:
    kinds = sorted({need.kind for need in maker.needs if not need.missing})
    return tuple(cluster.unread[kind] for kind in kinds if kind in cluster.unread)


def with_failures_counted(cluster: Cluster, evicted: Sequence[Pod]) -> Cluster:
    for pod in evicted:
        maker = maker_of(cluster, pod)
        if maker and maker.job:
            cluster = cluster.with_maker(replace(maker, job=replace(maker.job, failed=maker.job.failed + 1)))
    return cluster


def earlier_siblings(cluster: Cluster, pod: Pod) -> list[Pod]:
    """Returns the Pods that must be Ready before the owner makes this imagined Pod."""
    maker = maker_of(cluster, pod)
    if not (maker and maker.one_by_one and pod.imagined):
        return []
    return sorted((p for p in cluster.pods.owned_by(maker.uid) if _ordinal(p) < _ordinal(pod)), key=_ordinal)


def _ordinal(pod: Pod) -> int:
    last = pod.name.rpartition("-")[2]
    return int(last) if last.isdecimal() else 0


def _ends_job(job: JobRules, action: FailureAction) -> bool | None:
    """Says whether the eviction fails the Job, or None if unknown. `job.failed` counts it already."""
    if action is not FailureAction.COUNT:
        return action is not FailureAction.IGNORE
    if job.failed > job.backoff_limit or job.backoff_limit_per_index == 0:
        return True
    if job.backoff_limit_per_index is not None and job.failed > job.backoff_limit_per_index:
        return None  # they may all be of this Pod's index
    return False


def _new_pod(old: Pod, labels: dict[str, str], spec: PodSpec, node: str = "") -> Pod:
    return Pod(
        old.name if replaced_only_once_gone(old) else old.name + NEW_POD_SUFFIX,
        old.namespace,
        old.uid + NEW_POD_SUFFIX,
        labels,
        old.owner,
        spec,
        node,
        phase="Pending",
        status="Pending",
        imagined=True,
        stays_unready=not old.ready,
        stands_for=old.real_name,
    )


def from_template(cluster: Cluster, maker: PodMaker, old: Pod) -> Pod:
    if _ordinal(old) < maker.first_updated:
        return _new_pod(old, old.labels, old.spec, maker.node_name)
    spec = maker.template.spec
    if maker.dry_run is not DryRun.ACCEPTED:
        spec = with_defaults(cluster, old.namespace, _with_additions(cluster, spec, old.spec))
    if maker.claim_templates:
        own_claims = (f"{name}-{old.name}" for name in maker.claim_templates)
        spec = replace(spec, claims=(*spec.claims, *own_claims))
    if spec.extended_resources:
        spec = replace(spec, device_resources=_device_resources(cluster, spec))
    added = {key: old.labels[key] for key in _CONTROLLER_LABELS if key in old.labels}
    return _new_pod(old, added | maker.template.labels, spec, maker.node_name)


def _device_resources(cluster: Cluster, spec: PodSpec) -> tuple[str, ...]:
    asked = spec.extended_resources
    return tuple(name for name in asked if name in cluster.device_resources or name.startswith(_DEVICE_CLASS))


def _with_additions(cluster: Cluster, template: PodSpec, old: PodSpec) -> PodSpec:
    """Adds to the template what admission added to the old Pod, since it will add that again."""
    if any(hook.sees_pods for hook in cluster.hooks) or unread_doubt(cluster, *HOOK_KINDS):
        names = {container.name for container in template.containers}
        injected = (container for container in old.containers if container.name not in names)
        containers = sorted((*injected, *template.containers), key=lambda container: container.role == "app")
        template = replace(template, containers=tuple(containers))
    if template.runtime_class:
        selector = old.node_selector | template.node_selector
        template = replace(
            template, overhead=old.overhead, node_selector=selector, tolerations=old.tolerations
        )
    if template.priority_class == old.priority_class:
        template = replace(template, priority=old.priority, preempts=old.preempts)
    return template


def missing_object(maker: PodMaker, old: Pod) -> Refusal | None:
    if _ordinal(old) < maker.first_updated:  # It comes back as it was, and not from the template.
        return None
    missing = [need for need in maker.needs if need.missing and not need.unmounted]
    missing.sort(key=lambda need: (need.kind not in CHECKED_BY_SERVER, need.kind != CLAIM))
    return Refusal(Rule.MISSING_OBJECT, missing[0].name, missing[0].kind) if missing else None


def _refusal(cluster: Cluster, maker: PodMaker, made: Pod) -> Refusal | None:
    if refused := refusal(cluster, made):
        return refused
    if maker.dry_run is DryRun.REFUSED:
        return Refusal(Rule.DRY_RUN, maker.refusal)
    wanted = made.spec.priority_class
    if wanted and wanted not in cluster.priority_classes and "PriorityClass" not in cluster.unread:
        return Refusal(Rule.NO_PRIORITY_CLASS, wanted)
    for webhook in silent_webhooks(cluster):
        if is_asked_about(cluster, webhook, made):
            is_own = is_behind(cluster, webhook, made)
            rule = Rule.NEEDS_ITS_OWN_WEBHOOK if is_own else Rule.WEBHOOK_IS_SILENT
            return Refusal(rule, webhook.name, "/".join(webhook.service or ()))
    return None


def _admission_doubt(cluster: Cluster, maker: PodMaker, made: Pod) -> Doubt | None:
    if "Service" in cluster.unread:
        answers = (is_asked_about(cluster, webhook, made) for webhook in cluster.required_webhooks)
        if any(answer is not False for answer in answers):
            return unread_doubt(cluster, "Service")
    if maker.dry_run is DryRun.ACCEPTED:
        return None
    if doubt := unread_doubt(cluster, "ResourceQuota", "LimitRange"):
        return doubt
    if maker.dry_run is DryRun.ONLY_OVER_QUOTA:
        return None
    if doubt := unread_doubt(cluster, "Namespace", "PriorityClass", *HOOK_KINDS):
        return doubt
    if cluster.namespace_labels(made.namespace).get(_POD_SECURITY, "privileged") != "privileged":
        return Doubt(Cause.ADMISSION, "PodSecurity")
    judges = (hook for hook in cluster.hooks if may_judge(cluster, hook, made))
    return next((Doubt(Cause.ADMISSION, hook.name) for hook in judges), None)
