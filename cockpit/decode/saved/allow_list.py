"""Says what a snapshot keeps of each kind. A field that is not named here never reaches the file."""

from typing import Any

from cockpit.decode import storage
from cockpit.decode.fields import digest
from cockpit.decode.saved.messages import own_words
from cockpit.decode.saved.pod_shapes import (
    CONDITIONS,
    LABELS,
    METADATA,
    NODE_SELECTOR,
    POD_SPEC,
    POD_STATUS,
    SELECTOR,
    TAINT_EFFECT,
    TEMPLATE,
)
from cockpit.kinds import READ_OWNERS
from cockpit.kinds.base import WorkloadKind, pod_template
from cockpit.model.record import Json
from cockpit.model.saved import TEMPLATE_MARK
from cockpit.model.shape import (
    AMOUNTS,
    CLAIM_SPEC,
    Misfit,
    flag,
    integer,
    kept,
    merged,
    moment,
    name,
    one_of,
    port,
    quantity,
    text,
    whole,
    whole_or_percent,
)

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
_ROLLING_UPDATE = {"maxSurge": whole_or_percent, "maxUnavailable": whole_or_percent, "partition": whole}


def _owner(kind: WorkloadKind) -> Json:
    """Returns the fields that the shared decoders read of any owner, with those that the kind adds."""
    if kind.is_custom:  # An operator may take the selector and the template from another object.
        template = {"metadata": TEMPLATE["metadata"], "spec": _pod_spec_if_given}
        spec: Json = {"selector": SELECTOR, "template": template}
        status: Json = {"conditions": CONDITIONS, "observedGeneration": port, "message": own_words}
    else:
        spec = {"selector!" if kind.has_template else "selector": SELECTOR, "template!": TEMPLATE}
        status = {"conditions": CONDITIONS, "observedGeneration": integer}
    if not kind.has_template:
        return merged({"spec!": spec, "status": status}, kind.saved_fields())
    strategy = {
        "type": text if kind.is_custom else one_of("RollingUpdate", "Recreate", "OnDelete"),
        "rollingUpdate": _ROLLING_UPDATE,
    }
    spec |= dict.fromkeys(("replicas", "minReadySeconds", "progressDeadlineSeconds"), whole) | {
        "paused": flag,
        "strategy": strategy,
        "updateStrategy": strategy,
        "podManagementPolicy": text,
        "ordinals": {"start": whole},
        "workloadRef": {"apiVersion": text, "kind": text, "name": text},
    }
    status |= dict.fromkeys(_COUNTS, whole)
    status |= dict.fromkeys(("currentRevision", "updateRevision", "currentPodHash", "selector"), text)
    metadata = METADATA | {"managedFields": _MANAGED_FIELDS}
    return merged({"metadata!": metadata, "spec!": spec, "status": status}, kind.saved_fields())


def _pod_spec_if_given(spec: Any) -> Json | None:
    """Argo writes a spec without containers where the template is another workload's."""
    return kept(POD_SPEC, spec) if not isinstance(spec, dict) or spec.get("containers") else None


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


_METRIC_TARGET = {"type!": one_of("Utilization", "Value", "AverageValue")} | _FIGURES
_METRIC_SPEC = {"type!": one_of(*_SOURCES)} | _metric({"target!": _METRIC_TARGET})


def _metric_spec(given: Any) -> Json:
    found: Json = kept(_METRIC_SPEC, given)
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
_HOOK_RULES = [{"operations": [text], "apiGroups": [text], "resources": [text], "scope": text}]
_WEBHOOK = {
    "name": text,
    "rules": _HOOK_RULES,
    "failurePolicy": text,
    "namespaceSelector": SELECTOR,
    "objectSelector": SELECTOR,
    "matchConditions": [{"name": text}],
    "clientConfig": {"service": {"namespace!": text, "name!": text}},
}
_WEBHOOKS = {"webhooks": [_WEBHOOK]}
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
    "PersistentVolumeClaim": {"spec": CLAIM_SPEC | {"volumeName": text}},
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
    **{kind.key: _owner(kind) for kind in READ_OWNERS},
    "CronJob": {},  # Its name can be given to --allow-outage.
    "ControllerRevision": {"revision": integer, "data": {"spec": {"template": TEMPLATE}}},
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
            "type": text,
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
