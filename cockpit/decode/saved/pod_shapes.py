"""Says which fields a snapshot keeps of a Pod, and of the metadata that every object has."""

import json
from collections.abc import Callable
from typing import Any

from cockpit.decode.fields import KEEP_MARKS
from cockpit.decode.managers import TOOL_MARKS, applied_replicas
from cockpit.decode.pods import pre_stop_seconds
from cockpit.decode.saved.messages import own_words
from cockpit.kinds import KINDS_WITH_REPLICA_SETS
from cockpit.model.expiry import EXPIRY_NOTE
from cockpit.model.record import Json
from cockpit.model.saved import APPLIED_NUMBERS, TEMPLATE_MARK
from cockpit.model.shape import (
    AMOUNTS,
    CLAIM_SPEC,
    RESOURCES,
    Misfit,
    flag,
    integer,
    kept,
    label,
    map_of,
    moment,
    name,
    namespace,
    one_of,
    text,
    whole,
)
from cockpit.model.workload import LAST_APPLIED, WINDOW_NOTE

_ANNOTATIONS = (
    *(kind.revision_annotation for kind in KINDS_WITH_REPLICA_SETS),
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "batch.kubernetes.io/job-completion-index",
    "controller.kubernetes.io/pod-deletion-cost",
    "kubectl.kubernetes.io/default-container",
    *KEEP_MARKS,
    WINDOW_NOTE,
    EXPIRY_NOTE,
    TEMPLATE_MARK,
)
_MIRROR = "kubernetes.io/config.mirror"
_PRE_STOP = {"exec": {"command": [str]}, "sleep": {"seconds": whole}}
_VOLUME = {
    "name!": name,
    "emptyDir": {},
    "persistentVolumeClaim": {"claimName!": name},
    "ephemeral": {"volumeClaimTemplate!": {"spec!": CLAIM_SPEC}},
}


def _annotations(given: Any) -> Json | None:
    found: Json = kept(dict.fromkeys(_ANNOTATIONS, text), given)
    found |= {text(key): "" for key in given if key == _MIRROR or TOOL_MARKS.fullmatch(key)}
    if (applied := given.get(LAST_APPLIED, given.get(APPLIED_NUMBERS))) is not None:
        replicas = applied_replicas(applied)
        found[LAST_APPLIED] = json.dumps({} if replicas is None else {"spec": {"replicas": replicas}})
    return found or None


def _pre_stop(hook: Any) -> Json:
    """Keeps only that there is a hook, and for how long it sleeps."""
    checked = kept(_PRE_STOP, hook)
    if (seconds := pre_stop_seconds(checked)) is not None:
        return {"sleep": {"seconds": min(seconds, 2**31 - 1)}}
    return {"exec": {}} if hook else {}


def _volume(volume: Any) -> Json | None:
    """Keeps only the volumes that a drain or the scheduler cares about."""
    found: Json = kept(_VOLUME, volume)
    has_other_source = len(found) == 1 and any(v is not None for k, v in volume.items() if k != "name")
    return None if has_other_source else found


def _or_empty(check: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "" if value == "" else check(value)


def _containers(given: Any) -> list[Json]:
    if not (found := kept([_CONTAINER], given)):
        raise Misfit("is empty")
    return list(found)


TAINT_EFFECT = one_of("NoSchedule", "PreferNoSchedule", "NoExecute")
LABELS = map_of(label, "")
METADATA = {
    "name!": name,
    "generateName": text,
    "namespace": namespace,
    "uid": text,
    "generation": integer,
    "creationTimestamp": moment,
    "deletionTimestamp": moment,
    "labels": LABELS,
    "annotations": _annotations,
    "finalizers": [text],
    "ownerReferences": [
        {"apiVersion!": text, "kind!": text, "name!": text, "uid!": text, "controller": flag}
    ],
}
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NODE_RULE = {"key!": text, "operator!": one_of(*_OPERATORS, "Gt", "Lt"), "values": [text]}
NODE_SELECTOR = {"nodeSelectorTerms!": [{"matchExpressions": [_NODE_RULE], "matchFields": [_NODE_RULE]}]}
SELECTOR = {
    "matchLabels": LABELS,
    "matchExpressions": [{"key!": text, "operator!": one_of(*_OPERATORS), "values": [text]}],
}
CONDITIONS = [
    {"type!": text, "status!": text, "reason": text, "message": own_words, "lastTransitionTime": moment}
]

_CONTAINER = {
    "name!": name,
    "image": text,
    "restartPolicy": text,
    "resources": RESOURCES,
    "ports": [{"name": text, "containerPort!": whole, "hostPort": whole, "hostIP": text, "protocol": text}],
    "readinessProbe": {"initialDelaySeconds": whole},
    "lifecycle": {"preStop": _pre_stop},
}
_POD_TERM = {
    "topologyKey!": text,
    "labelSelector": SELECTOR,
    "namespaces": [text],
    "namespaceSelector": SELECTOR,
    "matchLabelKeys": [text],
    "mismatchLabelKeys": [text],
}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = {_REQUIRED: [_POD_TERM], _PREFERRED: [{"weight": whole, "podAffinityTerm": _POD_TERM}]}
_NODE_PREFERENCE = {"matchExpressions": [_NODE_RULE], "matchFields": [_NODE_RULE]}
POD_SPEC = {
    "containers!": _containers,
    "initContainers": [_CONTAINER],
    "resources": RESOURCES,
    "overhead": AMOUNTS,
    "volumes": [_volume],
    "resourceClaims": [{"name!": name, "resourceClaimName": text, "resourceClaimTemplateName": text}],
    "nodeName": text,
    "nodeSelector": LABELS,
    "affinity": {
        "nodeAffinity": {
            _REQUIRED: NODE_SELECTOR,
            _PREFERRED: [{"weight": whole, "preference": _NODE_PREFERENCE}],
        },
        "podAffinity": _POD_AFFINITY,
        "podAntiAffinity": _POD_AFFINITY,
    },
    "topologySpreadConstraints": [
        {
            "topologyKey!": text,
            "maxSkew!": whole,
            "whenUnsatisfiable!": one_of("DoNotSchedule", "ScheduleAnyway"),
            "labelSelector": SELECTOR,
            "minDomains": whole,
            "nodeAffinityPolicy": text,
            "nodeTaintsPolicy": text,
            "matchLabelKeys": [text],
        }
    ],
    "tolerations": [
        {
            "key": text,
            "operator": _or_empty(one_of("Equal", "Exists", "Gt", "Lt")),
            "value": text,
            "effect": _or_empty(TAINT_EFFECT),
            "tolerationSeconds": integer,
        }
    ],
    "schedulingGates": [{"name!": text}],
    "schedulerName": text,
    "priorityClassName": text,
    "priority": integer,
    "preemptionPolicy": text,
    "runtimeClassName": text,
    "hostNetwork": flag,
    "restartPolicy": text,
    "terminationGracePeriodSeconds": integer,
    "activeDeadlineSeconds": integer,
}
TEMPLATE = {"metadata": {"labels": LABELS, "annotations": _annotations}, "spec!": POD_SPEC}

_CONTAINER_STATUS = {
    "name!": name,
    "ready": flag,
    "started": flag,
    "restartCount": whole,
    "resources": RESOURCES,
    "allocatedResources": AMOUNTS,
    "state": {
        "running": {"startedAt": moment},
        "waiting": {"reason": text, "message": own_words},
        "terminated": {"reason": text, "exitCode": integer, "signal": integer},
    },
}
POD_STATUS = {
    "phase": text,
    "reason": text,
    "message": own_words,
    "startTime": moment,
    "conditions": CONDITIONS,
    "containerStatuses": [_CONTAINER_STATUS],
    "initContainerStatuses": [_CONTAINER_STATUS],
    "extendedResourceClaimStatus": {"requestMappings": [{"resourceName": text}]},
}
