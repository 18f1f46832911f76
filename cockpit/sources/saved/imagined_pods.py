"""Makes the Pods that changed workloads would have after their rollouts. Those with a node are Ready."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from cockpit.analysis.admission import refusal, with_defaults
from cockpit.analysis.disruption.changes import place_replicas
from cockpit.decode.fields import digest
from cockpit.decode.pods import pod as decode_pod
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds.base import REVISION_HASH, TEMPLATE_HASH
from cockpit.kinds.deployment import REVISION
from cockpit.kinds.stateful_set import claim_templates
from cockpit.kube.saved_client import creation_question
from cockpit.model.cluster import Cluster
from cockpit.model.errors import BadInput
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.saved import Key, SavedCluster, key_of
from cockpit.model.text import utc
from cockpit.model.workload import Workload
from cockpit.sources.makers import OVER_QUOTA

ROLLED_OUT = ("Deployment", "StatefulSet", "ReplicaSet")
MOST_IMAGINED = 10_000
_NO_NODE = "no node is known to take it"


def roll_out(
    saved: SavedCluster, cluster: Cluster, keys: Sequence[Key], before: dict[Key, Json]
) -> tuple[Cluster, set[str]]:
    """Replaces the workloads' Pods in `saved`. Returns the new Cluster and the namespaces that changed."""
    changed = set()
    for key in keys:
        raw, old = saved.objects[key], before.get(key)
        wanted = decode_workload(key[0], raw)
        if key[0] == "ReplicaSet" and wanted.owner:
            continue  # its Deployment decides
        was = decode_workload(key[0], old) if old else None
        same = was is not None and _schedules_alike(was, wanted)
        if old and same:
            raw["spec"] = raw["spec"] | {"template": old["spec"]["template"]}
        if was and same and was.replicas == wanted.replicas:
            continue
        cluster = _Rollout(saved, cluster, raw, same).finished()
        changed.add(key[1])
    return cluster, changed


def _schedules_alike(one: Workload, other: Workload) -> bool:
    return (one.template.labels, one.template.spec) == (other.template.labels, other.template.spec)


class _Rollout:
    def __init__(self, saved: SavedCluster, cluster: Cluster, raw: Json, same_template: bool) -> None:
        self._saved, self._cluster, self._raw, self._same_template = saved, cluster, raw, same_template
        self._workload = decode_workload(raw["kind"], raw)
        self._now = utc(saved.taking.at if saved.taking else time.time())
        self._owner = self._replica_set() if raw["kind"] == "Deployment" else raw

    def finished(self) -> Cluster:
        wanted, owner_uid = self._workload.replicas, self._owner["metadata"]["uid"]
        owners = {self._workload.uid, *(each.uid for each in self._cluster.owned_by(self._workload))}
        pods = [pod for uid in sorted(owners) for pod in self._cluster.pods.owned_by(uid) if pod.active]
        staying = [pod for pod in pods if self._same_template and pod.owner and pod.owner.uid == owner_uid]
        if self._workload.kind == "StatefulSet":
            names = [
                f"{self._workload.name}-{self._workload.first_ordinal + n}" for n in self._numbers(wanted)
            ]
            staying = [pod for pod in staying if pod.name in names]
        else:
            staying = sorted(staying, key=lambda pod: (not pod.ready, pod.created))[:wanted]
            free = (f"{self._owner['metadata']['name']}-new{n}" for n in count(1))
            names = [next(free) for _ in self._numbers(wanted - len(staying))]
        kept = {pod.name for pod in staying}
        leaving = [pod for pod in pods if pod.name not in kept]
        for pod in leaving:
            del self._saved.objects["Pod", pod.namespace, pod.name]
        self._cluster = self._cluster.with_pods(removed=leaving)
        new = [name for name in names if name not in kept]
        # More Pods of a template that gives no Ready one would fare no better.
        is_broken = any(pod.node for pod in staying) and not any(pod.ready for pod in staying)
        started = 0 if self._was_refused(pods) or is_broken else self._add(new)
        self._saved.imagined_pods += started
        if started < len(new):
            self._saved.unstarted[key_of(self._raw)] = len(new) - started
            if leaving and not self._same_template:
                self._saved.stalled.append(key_of(self._raw))
        self._report([pod for pod in self._cluster.pods.owned_by(owner_uid) if pod.active])
        return self._cluster

    def _was_refused(self, old_pods: list[Pod]) -> bool:
        """True if a dry run in the snapshot refused a Pod of this workload.

        It also forgets the accepted dry runs if the template has changed, since they prove nothing now.
        """
        replies, refused = self._saved.taking.replies if self._saved.taking else {}, False
        for owner in {pod.owner.uid for pod in old_pods if pod.owner}:
            question = creation_question(self._workload.namespace, owner)
            reply = replies.get(question, {})
            if "code" in reply and OVER_QUOTA not in reply.get("message", ""):
                refused = True
            elif not self._same_template:
                replies.pop(question, None)
        return refused

    def _numbers(self, how_many: int) -> range:
        if self._saved.imagined_pods + sum(self._saved.unstarted.values()) + how_many > MOST_IMAGINED:
            raise BadInput(f"the manifests ask for more than the limit of {MOST_IMAGINED:,} new Pods")
        return range(how_many)

    def _replica_set(self) -> Json:
        """Finds or makes the ReplicaSet that is to hold all the Pods, and scales the others to zero."""
        spec, namespace = self._raw["spec"], self._workload.namespace
        revisions = self._cluster.owned_by(self._workload)
        current = next((r for r in revisions if r.template.digest == self._workload.template.digest), None)
        for revision in revisions:
            raw = self._saved.objects["ReplicaSet", namespace, revision.name]
            raw["spec"]["replicas"], raw["status"] = self._workload.replicas if revision is current else 0, {}
        if current:
            return self._saved.objects["ReplicaSet", namespace, current.name]
        mark = {TEMPLATE_HASH: digest(spec["template"])[:10]}
        name, described = f"{self._workload.name}-{mark[TEMPLATE_HASH]}", spec["template"]["metadata"]
        labels, number = (
            described.get("labels", {}) | mark,
            1 + max((r.revision for r in revisions), default=0),
        )
        metadata = {
            "name": name,
            "namespace": namespace,
            "uid": f"ReplicaSet/{namespace}/{name}",
            "labels": labels,
        }
        metadata |= {"ownerReferences": [_reference(self._raw)], "annotations": {REVISION: str(number)}}
        own = {
            "replicas": self._workload.replicas,
            "selector": spec["selector"] | {"matchLabels": spec["selector"].get("matchLabels", {}) | mark},
            "template": spec["template"] | {"metadata": described | {"labels": labels}},
        }
        made = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": own}
        self._saved.objects[key_of(made)] = made
        return made

    def _add(self, names: list[str]) -> int:
        """Makes and places Pods with these names, and returns how many of them get a node."""
        started = 0
        for name in names:
            raw = self._pod(name)
            pod = decode_pod(raw)
            pod = replace(pod, spec=with_defaults(self._cluster, pod.namespace, pod.spec))
            if refusal(self._cluster, pod):
                break
            # With no owner, so that a StatefulSet's Pod is placed with the volumes that it has.
            (placed,) = place_replicas(self._cluster, replace(pod, owner=None), 1)
            raw["spec"] |= _admitted(raw["spec"], pod) | ({"nodeName": placed.node} if placed.node else {})
            condition = {"type": "Ready", "status": "True"}
            if not placed.node:
                condition = {"type": "PodScheduled", "status": "False", "message": _NO_NODE}
            raw["status"] = {"phase": "Running" if placed.node else "Pending", "conditions": [condition]}
            self._saved.objects[key_of(raw)] = raw
            started += bool(placed.node)
            self._cluster = self._cluster.with_pods(added=[decode_pod(raw)])
        return started

    def _pod(self, name: str) -> Json:
        template, namespace = self._owner["spec"]["template"], self._workload.namespace
        labels, spec = dict(template["metadata"].get("labels", {})), dict(template["spec"])
        if self._workload.kind == "StatefulSet":
            labels |= {
                "statefulset.kubernetes.io/pod-name": name,
                "apps.kubernetes.io/pod-index": name.rpartition("-")[2],
            }
            labels[REVISION_HASH] = self._owner.setdefault("status", {}).setdefault(
                "updateRevision", f"{self._workload.name}-new"
            )
            own = claim_templates(self._owner)
            spec["volumes"] = [
                *({"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}"}} for each in own),
                *(volume for volume in spec.get("volumes", ()) if volume["name"] not in own),
            ]
        metadata = {"name": name, "namespace": namespace, "uid": f"Pod/{namespace}/{name}", "labels": labels}
        metadata |= {"generateName": f"{self._owner['metadata']['name']}-", "creationTimestamp": self._now}
        metadata["ownerReferences"] = [_reference(self._owner)]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def _report(self, pods: list[Pod]) -> None:
        ready = sum(pod.healthy for pod in pods)
        counts = {"replicas": len(pods), "updatedReplicas": len(pods), "readyReplicas": ready}
        for raw in (self._raw, self._owner):
            status = raw.setdefault("status", {})
            status |= counts | {"availableReplicas": ready, "conditions": []}
            status["observedGeneration"] = raw["metadata"].get("generation", 1)


def _reference(owner: Json) -> Json:
    named = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **named, "controller": True}


def _admitted(spec: Json, pod: Pod) -> Json:
    """Gives the fields that admission has added to the Pod, and that its template therefore lacks."""
    sizes = {
        each.name: {
            side: {name: f"{amount}m" for name, amount in amounts.items()}
            for side, amounts in (("requests", each.requests), ("limits", each.limits))
        }
        for each in pod.spec.containers
    }
    added: Json = {
        role: [container | {"resources": sizes[container["name"]]} for container in spec[role]]
        for role in ("initContainers", "containers")
        if role in spec
    }
    return added | {"priority": pod.spec.priority}
