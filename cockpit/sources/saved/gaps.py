"""Decides what it means that a dump or a set of manifests holds no object of some kind.

A dump cannot say whether a whole kind is missing from the cluster, or only from the file.

- With no Nodes, only `check`, `simulate` and `lab` work.
- With no Pods, budgets, claims or volumes, an answer that depends on them is unknown.
- With no HPAs, quotas, LimitRanges or admission webhooks, the cluster is taken to have none, and standard
  error says so.
"""

from cockpit.kinds import POD_MAKERS
from cockpit.kinds.base import pod_template
from cockpit.kube.paths import type_fields
from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.record import Json
from cockpit.model.saved import Key, SavedCluster

# `kubectl get all` leaves budgets out, so their absence must never read as "nothing blocks".
_NEEDED = ("Node", "Pod", "PodDisruptionBudget")
_NEEDED_FOR_CLAIMS = ("PersistentVolumeClaim", "PersistentVolume")
_MAKERS = ("Deployment", *POD_MAKERS)
_OFTEN_NONE = ("HorizontalPodAutoscaler", "ResourceQuota", "LimitRange", *HOOK_KINDS)


def fill_gaps(saved: SavedCluster, manifests: dict[Key, Json]) -> None:
    """Notes the kinds that a dump lacks, and adds the namespaces and priority classes that must exist."""
    everything = saved.objects | manifests
    held = {kind for kind, _, _ in saved.objects}  # a manifest does not show what the cluster has
    if not saved.taking and saved.has_live_state:
        specs = [pod["spec"] for pod in saved.of_kind("Pod")]
        specs += [pod_template(raw)["spec"] for key, raw in everything.items() if key[0] in _MAKERS]
        has_claims = any("persistentVolumeClaim" in v for spec in specs for v in spec.get("volumes", ()))
        needed = (*_NEEDED, *(_NEEDED_FOR_CLAIMS if has_claims else ()))
        saved.absent = tuple(kind for kind in needed if kind not in held)
        saved.assumed_absent = tuple(kind for kind in _OFTEN_NONE if kind not in held)
    if saved.taking:
        everything = manifests
    for (kind, namespace, _), raw in everything.items():
        if namespace:
            labels = {"kubernetes.io/metadata.name": namespace}
            _add(saved, manifests, "Namespace", {"metadata": {"name": namespace, "labels": labels}})
        if kind == "Pod" and (name := raw["spec"].get("priorityClassName")):
            policy = raw["spec"].get("preemptionPolicy", "PreemptLowerPriority")
            found = {"value": raw["spec"].get("priority", 0), "preemptionPolicy": policy}
            _add(saved, manifests, "PriorityClass", {"metadata": {"name": name}, **found})


def _add(saved: SavedCluster, manifests: dict[Key, Json], kind: str, raw: Json) -> None:
    if (key := (kind, "", raw["metadata"]["name"])) not in manifests:
        saved.objects.setdefault(key, type_fields(kind) | raw)
