"""Builds the URL paths of API objects."""

from urllib.parse import quote

from cockpit.kinds import READ_OWNERS
from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.errors import BadInput
from cockpit.model.record import Json
from cockpit.model.text import clean

_GROUPS = {
    "api/v1": "Namespace Node Pod Service ServiceAccount Event ReplicationController ResourceQuota ConfigMap "
    "LimitRange PersistentVolume PersistentVolumeClaim Secret",
    "apis/storage.k8s.io/v1": "CSINode",
    "apis/admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apis/apps/v1": "ControllerRevision",
    "apis/batch/v1": "CronJob",
    "apis/autoscaling/v2": "HorizontalPodAutoscaler",
    "apis/policy/v1": "PodDisruptionBudget",
    "apis/discovery.k8s.io/v1": "EndpointSlice",
    "apis/coordination.k8s.io/v1": "Lease",
    "apis/apiregistration.k8s.io/v1": "APIService",
    "apis/apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apis/authorization.k8s.io/v1": "SelfSubjectAccessReview",
    "apis/rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
}
RESOURCES = {kind: (base, f"{kind.lower()}s") for base, kinds in _GROUPS.items() for kind in kinds.split()}
RESOURCES |= {kind.key: (f"apis/{kind.api_version}", kind.plural) for kind in READ_OWNERS}
RESOURCES["PriorityClass"] = ("apis/scheduling.k8s.io/v1", "priorityclasses")
RESOURCES["ValidatingAdmissionPolicy"] = (
    "apis/admissionregistration.k8s.io/v1",
    "validatingadmissionpolicies",
)
RESOURCES["RuntimeClass"] = ("apis/node.k8s.io/v1", "runtimeclasses")
RESOURCES["PodMetrics"] = ("apis/metrics.k8s.io/v1beta1", "pods")
# A cluster lacks these kinds if it is too old for them, or if their operator is not installed.
MAY_BE_MISSING = ("ValidatingAdmissionPolicy", "PodMetrics", *(k.key for k in READ_OWNERS if k.is_custom))
CLUSTER_SCOPED = (
    "Namespace",
    "Node",
    "APIService",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "PersistentVolume",
    "CSINode",
    "PriorityClass",
    "RuntimeClass",
    *HOOK_KINDS,
)


def api_version_of(kind: str) -> str:
    return RESOURCES[kind][0].partition("/")[2]


def type_fields(kind: str) -> Json:
    """Returns the apiVersion and the kind as an object states them."""
    return {"apiVersion": api_version_of(kind), "kind": kind.partition(".")[0]}


def resource_path(
    base: str,
    plural: str,
    namespace: str | None = None,
    name: str | None = None,
    subresource: str | None = None,
) -> str:
    parts = [*(["namespaces", namespace] if namespace else []), plural, name, subresource]
    for part in filter(None, parts):
        if part in (".", "..") or not part.isprintable():  # dots would lead to another object's path
            raise BadInput(f'"{clean(part)}" is not a valid name')
    return "/".join(["", base, *(quote(part, safe=":*") for part in parts if part)])


def path(
    kind: str, namespace: str | None = None, name: str | None = None, subresource: str | None = None
) -> str:
    return resource_path(*RESOURCES[kind], namespace, name, subresource)
