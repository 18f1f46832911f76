"""Looks for signs that a dump holds only a part of its cluster, as after kubectl get with -n or -l.

These are the signs:

- All its objects are in one namespace.
- It has Services, but not default/kubernetes. Or it has no Services and nothing of kube-system, although its
  nodes are real.
- A workload or a budget counts more Pods than the dump has, or a Pod runs on a node that the dump lacks.
- It is one page of a longer list, which `files.py` notices as it reads.

The first two do not apply to a made-up cluster that lists each of its Namespaces with no creationTimestamp.
"""

from collections.abc import Iterator

from cockpit.decode.by_kind import DECODERS
from cockpit.kinds import KINDS
from cockpit.model.indexes import PodIndex
from cockpit.model.pod import Pod
from cockpit.model.saved import Omission, SavedCluster, Sign

_API_SERVICE = ("Service", "default", "kubernetes")  # Every cluster has this Service.


def omissions(saved: SavedCluster, has_real_nodes: bool) -> Iterator[Omission]:
    """Yields the signs among the objects that the cluster had. Call it before any manifest is applied."""
    yield from _missing_namespaces(saved, has_real_nodes)
    yield from _missing_pods(saved)
    if saved.of_kind("Node"):
        yield from _missing_nodes(saved)


def _missing_namespaces(saved: SavedCluster, has_real_nodes: bool) -> Iterator[Omission]:
    used = {namespace for _, namespace, _ in saved.objects if namespace}
    listed = [raw["metadata"] for raw in saved.of_kind("Namespace")]
    # An API server dates each object. Namespaces with no date are a made-up cluster's list of all it has.
    is_made_up = not any("creationTimestamp" in metadata for metadata in listed)
    if is_made_up and used <= {metadata["name"] for metadata in listed}:
        return
    if len(used) == 1:
        yield Omission(Sign.ONE_NAMESPACE, ("Namespace", "", used.pop()))
    elif saved.of_kind("Service"):
        if _API_SERVICE not in saved.objects:
            yield Omission(Sign.MISSING_OBJECT, _API_SERVICE)
    elif has_real_nodes and "kube-system" not in used:
        yield Omission(Sign.NO_SYSTEM_PODS, ("Namespace", "", "kube-system"))


def _missing_pods(saved: SavedCluster) -> Iterator[Omission]:
    """The status of a workload or a budget counts its Pods, so the files must hold at least as many."""
    held = (raw["metadata"] for raw in saved.of_kind("Pod"))
    pods = PodIndex(Pod(each["name"], each["namespace"], labels=each.get("labels", {})) for each in held)
    for key, raw in saved.objects.items():
        if key[0] == "PodDisruptionBudget":
            owner = DECODERS[key[0]](raw)
            counted = owner.healthy
        elif key[0] in KINDS:
            owner = DECODERS[key[0]](raw)
            counted = owner.existing
        else:
            continue
        if owner.selector and len(pods.matching(owner.selector, owner.namespace)) < counted:
            yield Omission(Sign.MISSING_PODS, key)


def _missing_nodes(saved: SavedCluster) -> Iterator[Omission]:
    running = (raw for raw in saved.of_kind("Pod") if raw.get("status", {}).get("phase") == "Running")
    for name in sorted({raw["spec"].get("nodeName", "") for raw in running}):
        if name and ("Node", "", name) not in saved.objects:
            yield Omission(Sign.MISSING_OBJECT, ("Node", "", name))
