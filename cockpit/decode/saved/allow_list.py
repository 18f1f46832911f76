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
    TAINT_EFFECT,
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
)
from cockpit.kinds.base import pod_template
from cockpit.model.record import Json
from cockpit.model.saved import TEMPLATE_MARK

_MANAGED_FIELDS = [
    {
        "manager": text,
        "operation": text,
        "subresource": text,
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
_CLAIM_SPEC = {"accessModes": [text], "resources": RESOURCES, "storageClassName": text, "volumeMode": text}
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
        "serviceName": text,
        "podManagementPolicy": text,
        "ordinals": {"start": whole},
        "volumeClaimTemplates": [{"metadata!": {"name!": name}, "spec": _CLAIM_SPEC}],
    },
    "status": _WORKLOAD_STATUS
    | {"observedGeneration": integer, "currentRevision": text, "updateRevision": text},
}
_ARGO_ROLLOUT = {
    "metadata!": METADATA | {"managedFields": _MANAGED_FIELDS},
    "spec!": _WORKLOAD_SPEC
    | {
        "selector": SELECTOR,
        "template": {"metadata": TEMPLATE["metadata"], "spec": lambda spec: _argo_pod_spec(spec)},
        "workloadRef": {"apiVersion": text, "kind": text, "name": text},
        "strategy": {
            "canary": {"steps": [{"pause": {"duration": lambda time: text(str(time))}}]},
            "blueGreen": {"autoPromotionSeconds": whole, "autoPromotionEnabled": flag},
        },
    },
    "status": _WORKLOAD_STATUS
    | {
        "observedGeneration": port,
        "currentPodHash": text,
        "currentStepIndex": whole,
        "pauseConditions": [{"reason": text}],
        "phase": text,
        "abort": flag,
        "message": own_words,
        "selector": text,
    },
}
_JOB = {
    "spec!": {
        **dict.fromkeys(("parallelism", "completions", "backoffLimit", "backoffLimitPerIndex"), whole),
        **dict.fromkeys(("completionMode", "podReplacementPolicy", "managedBy"), text),
        "maxFailedIndexes": whole,
        "suspend": flag,
        "selector": SELECTOR,
        "template!": TEMPLATE,
        "podFailurePolicy": {
            "rules": [
                {
                    "action!": one_of("Count", "Ignore", "FailJob", "FailIndex"),
                    "onExitCodes": {"containerName": text, "operator": text, "values": [integer]},
                    "onPodConditions": [{"type!": text, "status": text}],
                }
            ]
        },
    },
    "status": {
        "failed": whole,
        "succeeded": whole,
        "completedIndexes": text,
        "uncountedTerminatedPods": {"failed": [text]},
        "conditions": CONDITIONS,
    },
}

_TARGET_REF = {"apiVersion": text, "kind!": text, "name!": text}
_FIGURES = {"value": quantity, "averageValue": quantity, "averageUtilization": integer}
_SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def _metric(figures: Json) -> Json:
    named = {"metric!": {"name!": text, "selector": SELECTOR}}
    return {
        "resource": {"name!": text} | figures,
        "containerResource": {"name!": text, "container!": text} | figures,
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
        "currentMetrics": [{"type": text} | _metric({"current": _FIGURES})],
        "conditions": CONDITIONS,
    },
}
_V1_TARGET = "targetCPUUtilizationPercentage"
_HOOK_RULES = [{"operations": [text], "apiGroups": [text], "resources": [text]}]
_WEBHOOKS = {"webhooks": [{"name": text, "rules": _HOOK_RULES}]}
_LIMITS = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")

SHAPES: dict[str, Json] = {
    "Namespace": {},
    "Node": {
        "spec": {"unschedulable": flag, "taints": [{"key!": text, "value": text, "effect!": TAINT_EFFECT}]},
        "status": {
            "capacity": AMOUNTS,
            "allocatable": AMOUNTS,
            "conditions": [{"type!": text, "status!": text, "lastTransitionTime": moment}],
            "nodeInfo": {"kubeletVersion": text},
        },
    },
    "CSINode": {"spec": {"drivers": [{"name!": text, "allocatable": {"count": whole}}]}},
    "PriorityClass": {"value": integer, "preemptionPolicy": text, "globalDefault": flag},
    "RuntimeClass": {
        "overhead": {"podFixed": AMOUNTS},
        "scheduling": {"nodeSelector": LABELS, "tolerations": POD_SPEC["tolerations"]},
    },
    "PersistentVolumeClaim": {"spec": _CLAIM_SPEC | {"volumeName": text}},
    "PersistentVolume": {
        "spec": {
            "accessModes": [text],
            "capacity": AMOUNTS,
            "storageClassName": text,
            "volumeMode": text,
            "csi": {"driver!": text},
            "nodeAffinity": {"required": NODE_SELECTOR},
        }
    },
    "ResourceQuota": {
        "spec": {
            "hard": AMOUNTS,
            "scopes": [text],
            "scopeSelector": {
                "matchExpressions": [{"scopeName!": text, "operator!": text, "values": [text]}]
            },
        }
    },
    "LimitRange": {"spec": {"limits": [{"type!": text} | dict.fromkeys(_LIMITS, AMOUNTS)]}},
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
            "ports": [{"name": text, "port!": whole, "targetPort": port, "protocol": text}],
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
    "PodMetrics": {"timestamp": moment, "window": text, "containers": [{"name!": name, "usage": AMOUNTS}]},
}
# Of what is no object: discovery, a /scale, a custom or an external metric.
REPLY = {
    "metadata": {"uid": text},
    "groups": [{"name!": text, "preferredVersion!": {"groupVersion!": text}}],
    "preferredVersion": {"groupVersion!": text},
    "resources": [{"name!": text, "kind!": text, "namespaced!": flag, "shortNames": [text]}],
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
