"""What a snapshot keeps of each kind. A field that is not named here never reaches the file."""

from typing import Any

from cockpit.decode import storage
from cockpit.decode.fields import digest
from cockpit.decode.saved.messages import own_words
from cockpit.decode.saved.pod_shapes import (
    AMOUNTS,
    CONDITIONS,
    LABELS,
    METADATA,
    NODE_SELECTOR,
    POD_SPEC,
    POD_STATUS,
    RESOURCES,
    SELECTOR,
    TEMPLATE,
)
from cockpit.decode.saved.shape import (
    Misfit,
    flag,
    integer,
    kept,
    moment,
    name,
    one_of,
    port,
    quantity,
    text,
    whole,
    whole_or_percent,
    word,
)
from cockpit.kinds.base import pod_template
from cockpit.model.record import Json
from cockpit.model.saved import TEMPLATE_MARK

_MANAGED_FIELDS = [
    {
        "manager": text,
        "operation": word,
        "subresource": word,
        "time": moment,
        "fieldsV1": {"f:spec": {"f:replicas": {}, "f:template": {}}},
    }
]
_COUNTS = (
    *("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "desiredNumberScheduled"),
    *("currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"),
)
_STRATEGY = {
    "type": one_of("RollingUpdate", "Recreate", "OnDelete"),
    "rollingUpdate": {"maxSurge": whole_or_percent, "maxUnavailable": whole_or_percent, "partition": whole},
}
_CLAIM_SPEC = {"accessModes": [word], "resources": RESOURCES, "storageClassName": word, "volumeMode": word}
_WORKLOAD_SPEC = {
    "replicas": whole,
    "minReadySeconds": whole,
    "progressDeadlineSeconds": whole,
    "paused": flag,
}
_WORKLOAD_STATUS = dict.fromkeys(_COUNTS, whole) | {"conditions": CONDITIONS}
_WORKLOAD = {
    "metadata!": METADATA | {"managedFields": _MANAGED_FIELDS},
    "spec!": _WORKLOAD_SPEC
    | {
        "selector!": SELECTOR,
        "template!": TEMPLATE,
        "strategy": _STRATEGY,
        "updateStrategy": _STRATEGY,
        "serviceName": word,
        "podManagementPolicy": word,
        "ordinals": {"start": whole},
        "volumeClaimTemplates": [{"metadata!": {"name!": name}, "spec": _CLAIM_SPEC}],
    },
    "status": _WORKLOAD_STATUS
    | {"observedGeneration": integer, "currentRevision": word, "updateRevision": word},
}
_ARGO_ROLLOUT = {
    "metadata!": METADATA | {"managedFields": _MANAGED_FIELDS},
    "spec!": _WORKLOAD_SPEC
    | {
        "selector": SELECTOR,
        "template": {"metadata": TEMPLATE["metadata"], "spec": lambda spec: _argo_pod_spec(spec)},
        "workloadRef": {"apiVersion": word, "kind": word, "name": word},
        "strategy": {
            "canary": {"steps": [{"pause": {"duration": port}}]},
            "blueGreen": {"autoPromotionSeconds": whole, "autoPromotionEnabled": flag},
        },
    },
    "status": _WORKLOAD_STATUS
    | {
        "observedGeneration": port,
        "currentPodHash": word,
        "currentStepIndex": whole,
        "pauseConditions": [{"reason": word}],
        "phase": word,
        "abort": flag,
        "message": own_words,
        "selector": text,
    },
}
_JOB = {
    "spec!": {
        **dict.fromkeys(("parallelism", "completions", "backoffLimit", "backoffLimitPerIndex"), whole),
        **dict.fromkeys(("completionMode", "podReplacementPolicy", "managedBy"), word),
        "maxFailedIndexes": whole,
        "suspend": flag,
        "selector": SELECTOR,
        "template!": TEMPLATE,
        "podFailurePolicy": {
            "rules": [
                {
                    "action!": one_of("Count", "Ignore", "FailJob", "FailIndex"),
                    "onExitCodes": {"containerName": word, "operator": word, "values": [integer]},
                    "onPodConditions": [{"type!": word, "status": word}],
                }
            ]
        },
    },
    "status": {
        "failed": whole,
        "succeeded": whole,
        "completedIndexes": text,
        "uncountedTerminatedPods": {"failed": [word]},
        "conditions": CONDITIONS,
    },
}

_TARGET_REF = {"apiVersion": word, "kind!": word, "name!": word}
_FIGURES = {"value": quantity, "averageValue": quantity, "averageUtilization": integer}
_SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def _metric(figures: Json) -> Json:
    named = {"metric!": {"name!": text, "selector": SELECTOR}}
    return {
        "resource": {"name!": word} | figures,
        "containerResource": {"name!": word, "container!": word} | figures,
        "pods": named | figures,
        "object": named | {"describedObject": _TARGET_REF} | figures,
        "external": named | figures,
    }


def _metric_spec(given: Any) -> Json:
    target = {"target!": {"type!": one_of("Utilization", "Value", "AverageValue")} | _FIGURES}
    found: Json = kept({"type!": one_of(*_SOURCES)} | _metric(target), given)
    if (source := found["type"][0].lower() + found["type"][1:]) not in found:
        raise Misfit("is missing", f".{source}")
    return found


_SCALING_RULES = {
    "stabilizationWindowSeconds": whole,
    "selectPolicy": one_of("Max", "Min", "Disabled"),
    "tolerance": quantity,
    "policies": [{"type!": one_of("Pods", "Percent"), "value!": whole, "periodSeconds!": whole}],
}
_AUTOSCALER = {
    "metadata!": METADATA | {"managedFields": _MANAGED_FIELDS},
    "spec!": {
        "scaleTargetRef!": _TARGET_REF,
        "minReplicas": whole,
        "maxReplicas!": whole,
        "targetCPUUtilizationPercentage": whole,
        "metrics": [_metric_spec],
        "behavior": {"scaleUp": _SCALING_RULES, "scaleDown": _SCALING_RULES},
    },
    "status": {
        "currentReplicas": whole,
        "desiredReplicas": whole,
        "observedGeneration": integer,
        "lastScaleTime": moment,
        "currentMetrics": [{"type": word} | _metric({"current": _FIGURES})],
        "conditions": CONDITIONS,
    },
}
_V1_TARGET = "targetCPUUtilizationPercentage"
_HOOK_RULES = [{"operations": [word], "apiGroups": [word], "resources": [word]}]
_WEBHOOKS = {"webhooks": [{"name": word, "rules": _HOOK_RULES}]}
_LIMITS = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")

SHAPES: dict[str, Json] = {
    "Namespace": {},
    "Node": {
        "spec": {"unschedulable": flag, "taints": [{"key!": word, "value": word, "effect!": word}]},
        "status": {
            "capacity": AMOUNTS,
            "allocatable": AMOUNTS,
            "conditions": [{"type!": word, "status!": word, "lastTransitionTime": moment}],
            "nodeInfo": {"kubeletVersion": word},
        },
    },
    "CSINode": {"spec": {"drivers": [{"name!": word, "allocatable": {"count": whole}}]}},
    "PriorityClass": {"value": integer, "preemptionPolicy": word, "globalDefault": flag},
    "RuntimeClass": {
        "overhead": {"podFixed": AMOUNTS},
        "scheduling": {"nodeSelector": LABELS, "tolerations": POD_SPEC["tolerations"]},
    },
    "PersistentVolumeClaim": {"spec": _CLAIM_SPEC | {"volumeName": word}},
    "PersistentVolume": {
        "spec": {
            "accessModes": [word],
            "capacity": AMOUNTS,
            "storageClassName": word,
            "volumeMode": word,
            "csi": {"driver!": word},
            "nodeAffinity": {"required": NODE_SELECTOR},
        }
    },
    "ResourceQuota": {
        "spec": {
            "hard": AMOUNTS,
            "scopes": [word],
            "scopeSelector": {
                "matchExpressions": [{"scopeName!": word, "operator!": word, "values": [word]}]
            },
        }
    },
    "LimitRange": {"spec": {"limits": [{"type!": word} | dict.fromkeys(_LIMITS, AMOUNTS)]}},
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingAdmissionPolicy": {"spec": {"matchConstraints": {"resourceRules": _HOOK_RULES}}},
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), _WORKLOAD),
    "Rollout": _ARGO_ROLLOUT,
    "ControllerRevision": {"revision": integer, "data": {"spec": {"template": TEMPLATE}}},
    "Job": _JOB,
    "Pod": {"spec!": POD_SPEC, "status": POD_STATUS},
    "PodDisruptionBudget": {
        "spec": {
            "selector": SELECTOR,
            "minAvailable": whole_or_percent,
            "maxUnavailable": whole_or_percent,
            "unhealthyPodEvictionPolicy": one_of("IfHealthyBudget", "AlwaysAllow"),
        },
        "status": {
            **dict.fromkeys(
                ("expectedPods", "currentHealthy", "desiredHealthy", "disruptionsAllowed"), whole
            ),
            "observedGeneration": integer,
            "conditions": CONDITIONS,
        },
    },
    "HorizontalPodAutoscaler": _AUTOSCALER,
    "Service": {
        "spec": {
            "selector": LABELS,
            "ports": [{"name": word, "port!": whole, "targetPort": port, "protocol": word}],
            "clusterIP": lambda address: "None" if address == "None" else None,
        }
    },
    "Event": {
        "involvedObject!": {"kind": text, "name": text},
        "type": text,
        "reason": text,
        "message": own_words,
        "eventTime": moment,
        "lastTimestamp": moment,
        "series": {"lastObservedTime": moment},
    },
    "PodMetrics": {"timestamp": moment, "window": word, "containers": [{"name!": name, "usage": AMOUNTS}]},
}
# Of what is no object: discovery, a /scale, a custom or an external metric.
REPLY = {
    "metadata": {"uid": word},
    "groups": [{"name!": word, "preferredVersion!": {"groupVersion!": word}}],
    "preferredVersion": {"groupVersion!": word},
    "resources": [{"name!": text, "kind!": word, "namespaced!": flag, "shortNames": [word]}],
    "spec": {"replicas": whole},
    "status": {"replicas": whole, "selector": text},
    "items": [{"value": text, "describedObject": {"name": text}}],
}
ADMITTED_POD = {"metadata": {"labels": LABELS}, "spec!": POD_SPEC}


def _argo_pod_spec(spec: Any) -> Json | None:
    """Argo writes one without containers where the template is another workload's."""
    return kept(POD_SPEC, spec) if not isinstance(spec, dict) or spec.get("containers") else None


def trimmed(kind: str, raw: Json, salt: str = "") -> Json:
    """Raises a Misfit for a field that Kubernetes would refuse."""
    found: Json = kept({"metadata!": METADATA} | SHAPES[kind], raw)
    if template := ((found.get("data") or found).get("spec") or {}).get("template"):
        # Two revisions that differ only in what was left out must still differ.
        metadata = template.setdefault("metadata", {})
        metadata.setdefault("annotations", {})[TEMPLATE_MARK] = digest([salt, pod_template(raw)])
    if kind == "PersistentVolume" and (driver := storage.driver_of(raw.get("spec") or {})):
        found["spec"]["csi"] = {"driver": driver}
    if kind == "HorizontalPodAutoscaler" and (percent := found["spec"].pop(_V1_TARGET, None)):
        cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}
        found["spec"].setdefault("metrics", [{"type": "Resource", "resource": cpu}])
    return found
