"""Makes saved objects acceptable to the copy's API server, with harmless stand-ins for what was trimmed."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from cockpit.decode.needs import noted_needs, with_needs_noted
from cockpit.model.record import Json

_GIVEN_METADATA = ("name", "generateName", "namespace", "labels", "annotations", "ownerReferences")
_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"
_USUAL_ROOM = {"cpu": "4", "memory": "8Gi", "pods": "110"}
_USUAL_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def creatable(raw: Json, uids: dict[str, str], runtime_classes: Collection[str]) -> Json:
    """Return the manifest that creates a saved object. `uids` maps saved UIDs to the copy's."""
    if needs := noted_needs(raw):  # The copy has no Secret or ConfigMap, so it would miss all the others too.
        raw = with_needs_noted(raw, (need for need in needs if need.missing))
    kind, made = raw["kind"], deepcopy({key: value for key, value in raw.items() if key != "status"})
    metadata = made["metadata"] = {k: v for k, v in made["metadata"].items() if k in _GIVEN_METADATA}
    for owner in metadata.get("ownerReferences", ()):
        owner["uid"] = uids.get(owner["uid"], owner["uid"])
    if template := ((made.get("data") or made).get("spec") or {}).get("template"):
        _complete_pod_spec(template["spec"], runtime_classes)
    match kind:
        case "Pod":
            _complete_pod_spec(made["spec"], runtime_classes)
            _complete_pod(made, raw)
        case "Node":
            made["spec"] = made.get("spec", {}) | {"providerID": f"lab://{metadata['name']}"}
            ready = [{"type": "Ready", "status": "True"}]
            room = raw.get("status", {}).get("allocatable") or _USUAL_ROOM
            made["status"] = {"capacity": room, "conditions": ready} | raw.get("status", {})
        case "CSINode":
            drivers = made.get("spec", {}).get("drivers", [])
            made["spec"] = {"drivers": [driver | {"nodeID": metadata["name"]} for driver in drivers]}
        case "PriorityClass":
            made.pop("globalDefault", None)  # until the Pods are in, as older ones did without it
        case "RuntimeClass":
            made["handler"] = "stand-in"
        case "PersistentVolumeClaim":
            made["spec"] = _USUAL_CLAIM | made.get("spec", {})
            if made["spec"].get("volumeName"):
                metadata.setdefault("annotations", {})["pv.kubernetes.io/bind-completed"] = "yes"
        case "PersistentVolume":
            spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}} | made.get("spec", {})
            if "csi" in spec:
                made["spec"] = spec | {"csi": spec["csi"] | {"volumeHandle": metadata["name"]}}
            else:
                made["spec"] = spec | {"hostPath": {"path": "/stand-in"}}
        case "Job" if "selector" in made["spec"]:
            made["spec"]["manualSelector"] = True  # its Pods carry the saved uid as a label
        case "Service" if made.get("spec", {}).get("type") == "ExternalName":
            made["spec"]["externalName"] = "stand-in.invalid"  # A snapshot keeps no address.
        case "Service" if not made.get("spec", {}).get("ports"):
            made["spec"] = made.get("spec", {}) | {"clusterIP": "None"}
    return made


def _complete_pod_spec(spec: Json, runtime_classes: Collection[str]) -> None:
    for filled_in_by_admission in ("priority", "preemptionPolicy", "overhead"):
        spec.pop(filled_in_by_admission, None)
    if spec.get("runtimeClassName") not in runtime_classes:
        spec.pop("runtimeClassName", None)
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        container["image"] = container.get("image") or "stand-in"
        if "readinessProbe" in container:
            container["readinessProbe"]["tcpSocket"] = {"port": 1}
        hook = container.get("lifecycle", {}).pop("preStop", None)
        if hook:  # the server refuses a sleep action that outlasts the grace period
            words = ["sleep", str(hook["sleep"]["seconds"])] if "sleep" in hook else ["stand-in"]
            container["lifecycle"] = {"preStop": {"exec": {"command": words}}}


def _complete_pod(made: Json, raw: Json) -> None:
    # Nobody is here to remove an operator's finalizer, so only a Pod that is held by it already keeps it.
    held = "deletionTimestamp" in raw["metadata"]
    finalizers = [name for name in raw["metadata"].get("finalizers", ()) if held or name == _JOB_FINALIZER]
    made["metadata"]["finalizers"] = finalizers
    _drop_merged_keys([made["spec"].get("affinity"), made["spec"].get("topologySpreadConstraints")])


def _drop_merged_keys(value: Any) -> None:
    """The server has put a Pod's matchLabelKeys into its selectors, and refuses to do so twice."""
    if isinstance(value, dict) and "labelSelector" in value:
        merged = {rule["key"] for rule in value["labelSelector"].get("matchExpressions", ())}
        for name in {"matchLabelKeys", "mismatchLabelKeys"} & value.keys():
            value[name] = [key for key in value[name] if key not in merged]
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _drop_merged_keys(inner)


def usual_nodes() -> list[Json]:
    """Return three nodes of an ordinary size, for manifests that define none."""
    labels = {"kubernetes.io/os": "linux"}
    return [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "uid": name, "labels": labels | own}}
        for name in ("stand-in-1", "stand-in-2", "stand-in-3")
        for own in [{"kubernetes.io/hostname": name}]
    ]
