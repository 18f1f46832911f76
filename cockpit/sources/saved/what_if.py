"""Applies manifests to a saved cluster, and leaves it as its controllers would once they had finished.

- A Deployment, StatefulSet or ReplicaSet gets the Pods that it now asks for, within its HPA's bounds.
- Each new Pod goes to a node that fits, and counts as Ready. It does not start if it needs a new volume, if
  the snapshot's dry run refused its like, or if none of its siblings is Ready. If that stalls a rollout, no
  plan is made, and the exit code is 1.
- A DaemonSet, a Job or an Argo Rollout keeps the Pods that it has, and no manifest deletes an object.
"""

from dataclasses import replace

from cockpit.analysis.budget import needed
from cockpit.analysis.disruption.drain import hooks_see_evictions
from cockpit.decode import objects as decode
from cockpit.decode.autoscalers import autoscaler as decode_autoscaler
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.fields import uid_of
from cockpit.kinds import KINDS, kind_of, workload_ref
from cockpit.kube.saved_client import eviction_question
from cockpit.model.cluster import HOOK_KINDS, Cluster
from cockpit.model.needs import NEEDS_NOTE
from cockpit.model.record import Json
from cockpit.model.saved import Key, SavedCluster, key_of
from cockpit.model.workload import LAST_APPLIED
from cockpit.sources.saved.imagined_pods import ROLLED_OUT, roll_out
from cockpit.sources.saved.needs import pass_needs_on

_ADMISSION = ("Namespace", "LimitRange", "ResourceQuota", "PriorityClass", "RuntimeClass", *HOOK_KINDS)
_SERVER_FIELDS = ("uid", "creationTimestamp", "generation", "ownerReferences", "managedFields")


def apply_manifests(saved: SavedCluster, manifests: dict[Key, Json]) -> None:
    if not manifests:
        return
    is_live, before = saved.has_live_state, dict(saved.objects)
    saved.changed = set(manifests)
    for key, manifest in manifests.items():
        saved.objects[key] = _merged(before.get(key), manifest)
        if key not in before:
            saved.unapplied.add(key)
    scaled = _keep_within_bounds(saved)
    if not is_live:
        return
    _forget_replies(saved, [key for key in manifests if key[0] in _ADMISSION], before)
    rolled = [key for key in dict.fromkeys([*manifests, *scaled]) if key[0] in ROLLED_OUT]
    cluster, changed = roll_out(saved, _cluster(saved), rolled, before)
    pass_needs_on(saved, before)
    if saved.taking and hooks_see_evictions(cluster):  # no webhook was asked about the new Pods
        for namespace in changed:
            saved.taking.replies.pop(eviction_question(namespace), None)
    for key, raw in saved.objects.items():
        if key[0] == "PodDisruptionBudget" and (key in manifests or key[1] in changed):
            _recount(raw, cluster)


def _merged(old: Json | None, new: Json) -> Json:
    if old is None:
        return new | {"metadata": new["metadata"] | {"uid": uid_of(key_of(new)[0], new)}}
    was, metadata = old["metadata"], dict(new["metadata"])
    metadata |= {name: was[name] for name in _SERVER_FIELDS if name in was}
    metadata["labels"] = was.get("labels", {}) | metadata.get("labels", {})
    notes = {
        key: value
        for key, value in was.get("annotations", {}).items()
        if key not in (LAST_APPLIED, NEEDS_NOTE)
    }
    metadata["annotations"] = notes | metadata.get("annotations", {})
    merged = new | {"metadata": metadata}
    if status := new.get("status") or old.get("status"):
        merged["status"] = dict(status)
    # What a manifest leaves to others stays as it is, such as the count to an HPA.
    for name in ("replicas", "volumeName", "taints", "unschedulable"):
        if name in old.get("spec", {}):
            merged["spec"] = {name: old["spec"][name]} | new.get("spec", {})
    return merged


def _keep_within_bounds(saved: SavedCluster) -> list[Key]:
    """Brings each changed workload within its HPA's bounds, and returns the workloads that it scaled."""
    scaled = []
    for raw in saved.of_kind("HorizontalPodAutoscaler"):
        hpa = decode_autoscaler(raw)
        key = (hpa.target.kind_key, hpa.target.namespace, hpa.target.name)
        if key[0] not in KINDS or key not in saved.objects or not {key, key_of(raw)} & saved.changed:
            continue
        target = saved.objects[key]
        replicas = target["spec"].get("replicas", 1)
        bounded = min(max(replicas, hpa.minimum), hpa.maximum)
        if replicas and bounded != replicas:
            saved.objects[key] = target | {"spec": target["spec"] | {"replicas": bounded}}
            scaled.append(key)
    return scaled


def _forget_replies(saved: SavedCluster, changed: list[Key], before: dict[Key, Json]) -> None:
    """Drops the replies to dry runs, which prove nothing once the rules of admission have changed."""
    for key in changed:
        if saved.taking is None or _rules(saved.objects[key]) == _rules(before.get(key, {})):
            continue
        kind, namespace, name = key
        verbs = ("create", "evict") if kind in HOOK_KINDS else ("create",)
        where = name if kind == "Namespace" else namespace
        voided = tuple(f"{verb} {where}/" if where else f"{verb} " for verb in verbs)
        for question in [each for each in saved.taking.replies if each.startswith(voided)]:
            del saved.taking.replies[question]


def _rules(raw: Json) -> Json:
    return raw | {"metadata": raw.get("metadata", {}).get("labels", {})}


def _cluster(saved: SavedCluster) -> Cluster:
    decoded = (key for key in saved.objects if key[0] in DECODERS and key[0] != "ControllerRevision")
    return Cluster.of(DECODERS[key[0]](saved.objects[key]) for key in decoded)


def _recount(raw: Json, cluster: Cluster) -> None:
    """Works out a budget's status again, as the disruption controller does."""
    budget = decode.budget(raw)
    pods = list(cluster.pods.matching(budget.selector, budget.namespace))
    status = raw["status"] = {"observedGeneration": raw["metadata"].get("generation", 1)}
    expected = len(pods) if isinstance(budget.min_available, int) else 0
    if isinstance(budget.min_available, str) or budget.max_unavailable is not None:
        refs = dict.fromkeys(filter(None, map(workload_ref, pods)))
        owners = [cluster.workload(ref) for ref in refs]
        if not all(owner and not kind_of(owner).one_pod_per_node for owner in owners):
            if not any(ref.kind_key in ("DaemonSet", "Job") for ref in refs):
                status["observedGeneration"] = 0  # only the owner's /scale would tell
                return
            problem = "a DaemonSet or a Job does not implement the scale subresource"
            failed = {"type": "DisruptionAllowed", "status": "False", "reason": "SyncFailed"}
            status["conditions"] = [failed | {"message": problem}]
            return
        expected = sum(owner.replicas for owner in owners if owner)
    healthy, need = sum(pod.healthy for pod in pods), needed(replace(budget, expected=expected), expected)
    status |= {"expectedPods": expected, "currentHealthy": healthy, "desiredHealthy": need}
    status["disruptionsAllowed"] = max(0, healthy - need) if expected else 0
