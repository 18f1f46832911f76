"""The fields of a Pod that a snapshot keeps, and of the metadata that every object has."""

import json
from typing import Any

from cockpit.decode.fields import KEEP_MARKS
from cockpit.decode.managers import TOOL_MARKS, applied_replicas
from cockpit.decode.pods import pre_stop_seconds
from cockpit.decode.saved.messages import own_words
from cockpit.decode.saved.shape import (
    Misfit,
    flag,
    integer,
    kept,
    map_of,
    moment,
    name,
    one_of,
    quantity,
    text,
    whole,
    word,
)
from cockpit.model.expiry import EXPIRY_NOTE
from cockpit.model.record import Json
from cockpit.model.saved import APPLIED_NUMBERS, TEMPLATE_MARK
from cockpit.model.workload import LAST_APPLIED, WINDOW_NOTE

_ANNOTATIONS = (
    *(f"deployment.kubernetes.io/{key}" for key in ("revision", "desired-replicas", "max-replicas")),
    "rollout.argoproj.io/revision",
    "batch.kubernetes.io/job-completion-index",
    "controller.kubernetes.io/pod-deletion-cost",
    "kubectl.kubernetes.io/default-container",
    *KEEP_MARKS,
    WINDOW_NOTE,
    EXPIRY_NOTE,
    TEMPLATE_MARK,
)
_MIRROR = "kubernetes.io/config.mirror"


def _annotations(given: Any) -> Json | None:
    found: Json = kept(dict.fromkeys(_ANNOTATIONS, text), given)
    found |= {word(key): "" for key in given if key == _MIRROR or TOOL_MARKS.fullmatch(key)}
    if (applied := given.get(LAST_APPLIED, given.get(APPLIED_NUMBERS))) is not None:
        replicas = applied_replicas(applied)
        found[LAST_APPLIED] = json.dumps({} if replicas is None else {"spec": {"replicas": replicas}})
    return found or None


def _pre_stop(hook: Any) -> Json:
    """That there is one, and how long it sleeps."""
    checked = kept({"exec": {"command": [str]}, "sleep": {"seconds": whole}}, hook)
    if (seconds := pre_stop_seconds(checked)) is not None:
        return {"sleep": {"seconds": min(seconds, 2**31 - 1)}}
    return {"exec": {}} if hook else {}


def _volume(volume: Any) -> Json | None:
    """Only those that a drain or the scheduler cares about."""
    claim = {"accessModes": [word], "resources": RESOURCES, "storageClassName": word}
    shape = {
        "name!": name,
        "emptyDir": {},
        "persistentVolumeClaim": {"claimName!": name},
        "ephemeral": {"volumeClaimTemplate!": {"spec!": claim}},
    }
    found: Json = kept(shape, volume)
    has_other_source = len(found) == 1 and any(v is not None for k, v in volume.items() if k != "name")
    return None if has_other_source else found


def _containers(given: Any) -> list[Json]:
    if not (found := kept([_CONTAINER], given)):
        raise Misfit("is empty")
    return list(found)


LABELS = map_of(word, "")
AMOUNTS = map_of(quantity, "0")
RESOURCES = {"requests": AMOUNTS, "limits": AMOUNTS}
METADATA = {
    "name!": name,
    "generateName": word,
    "namespace": word,
    "uid": word,
    "generation": integer,
    "creationTimestamp": moment,
    "deletionTimestamp": moment,
    "labels": LABELS,
    "annotations": _annotations,
    "finalizers": [word],
    "ownerReferences": [
        {"apiVersion!": word, "kind!": word, "name!": word, "uid!": word, "controller": flag}
    ],
}
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NODE_RULE = {"key!": word, "operator!": one_of(*_OPERATORS, "Gt", "Lt"), "values": [word]}
NODE_SELECTOR = {"nodeSelectorTerms!": [{"matchExpressions": [_NODE_RULE], "matchFields": [_NODE_RULE]}]}
SELECTOR = {
    "matchLabels": LABELS,
    "matchExpressions": [{"key!": word, "operator!": one_of(*_OPERATORS), "values": [word]}],
}
CONDITIONS = [
    {"type!": word, "status!": word, "reason": text, "message": own_words, "lastTransitionTime": moment}
]

_CONTAINER = {
    "name!": name,
    "image": text,
    "restartPolicy": word,
    "resources": RESOURCES,
    "ports": [{"name": word, "containerPort!": whole, "hostPort": whole, "hostIP": word, "protocol": word}],
    "readinessProbe": {"initialDelaySeconds": whole},
    "lifecycle": {"preStop": _pre_stop},
}
_POD_TERM = {
    "topologyKey!": word,
    "labelSelector": SELECTOR,
    "namespaces": [word],
    "namespaceSelector": SELECTOR,
    "matchLabelKeys": [word],
    "mismatchLabelKeys": [word],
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
    "resourceClaims": [{"name!": name, "resourceClaimName": word, "resourceClaimTemplateName": word}],
    "nodeName": word,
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
            "topologyKey!": word,
            "maxSkew!": whole,
            "whenUnsatisfiable!": one_of("DoNotSchedule", "ScheduleAnyway"),
            "labelSelector": SELECTOR,
            "minDomains": whole,
            "nodeAffinityPolicy": word,
            "nodeTaintsPolicy": word,
            "matchLabelKeys": [word],
        }
    ],
    "tolerations": [
        {"key": word, "operator": word, "value": word, "effect": word, "tolerationSeconds": integer}
    ],
    "schedulingGates": [{"name!": word}],
    "schedulerName": word,
    "priorityClassName": word,
    "priority": integer,
    "preemptionPolicy": word,
    "runtimeClassName": word,
    "hostNetwork": flag,
    "restartPolicy": word,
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
    "phase": word,
    "reason": text,
    "message": own_words,
    "startTime": moment,
    "conditions": CONDITIONS,
    "containerStatuses": [_CONTAINER_STATUS],
    "initContainerStatuses": [_CONTAINER_STATUS],
}
