"""Tells when a real control plane has nothing left to do, from what it reports and never from a silence.

A few quiet seconds prove nothing on a busy machine. Here every owner must have the Pods that it wants, or a
reason to wait, and the scheduler must turn each waiting Pod down anew.
"""

from collections import defaultdict

from cockpit.decode.pods import pod as decode_pod
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from tests.analysis.scripted import each
from tests.support import until


async def is_at_rest(lab, client, awaits_kubelet, job_retries=True):
    """True if nothing more will happen by itself. The test plays the kubelets, so it says whom they owe.

    A Job waits 10 seconds or more before it replaces a failed Pod. Without `job_retries`, that is rest too.
    """
    # Each kind is listed before the kind that it creates, so that an owner's status never runs ahead.
    owners = {kind: await client.list(path(kind)) for kind in ("Deployment", *_HAS_ITS_PODS)}
    raw_pods = await client.list(path("Pod"))
    pods = list(map(decode_pod, raw_pods))
    unplaced = list(filter(awaits_scheduler, raw_pods))
    if any(map(awaits_kubelet, pods)) or not all(map(is_turned_down, unplaced)):
        return False

    owned = defaultdict(list)
    for pod in pods:
        if pod.owner and pod.active:
            owned[pod.owner.uid].append(pod)
    if not job_retries:
        owners["Job"] = [job for job in owners["Job"] if not job["status"].get("failed")]
    short = {
        owner["metadata"]["uid"]
        for kind, has_its_pods in _HAS_ITS_PODS.items()
        for owner in owners[kind]
        if not has_its_pods(owner, owned[owner["metadata"]["uid"]], pods)
    }
    if short and not short <= await refused_owners(client):
        return False
    if not all(_deployment_rests(raw, owners["ReplicaSet"], owned) for raw in owners["Deployment"]):
        return False
    return await scheduler_turns_down_again(lab, client, unplaced)


async def refused_owners(client):
    """The UIDs of the owners that have reported that the API server refused them a Pod."""
    events = await client.list(path("Event"), fieldSelector="reason=FailedCreate")
    return {event["involvedObject"]["uid"] for event in events}


def awaits_scheduler(raw):
    spec, leaving = raw["spec"], "deletionTimestamp" in raw["metadata"]
    if spec.get("nodeName") or spec.get("schedulingGates") or leaving:
        return False
    return spec["schedulerName"] == "default-scheduler" and raw["status"]["phase"] == "Pending"


def is_turned_down(raw):
    return any(
        condition.get("reason") == "Unschedulable" for condition in raw["status"].get("conditions", [])
    )


async def scheduler_turns_down_again(lab, client, unplaced):
    """Has the scheduler judge these Pods anew, and is true if it still finds no place for any of them.

    Its last verdict may be stale: it backs off, and until its retry every five minutes it misses that a
    repelling Pod has gone. So the verdicts are erased, and a restarted scheduler must write them again.
    """
    if not unplaced:
        return True

    async def erase_verdict(raw):
        metadata = raw["metadata"]
        status = {"conditions": [{"type": "PodScheduled", "$patch": "delete"}]}
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        try:
            await client.patch(
                path("Pod", metadata["namespace"], metadata["name"], "status"), patch, "strategic"
            )
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            return False
        return True

    unchanged = all(await each(map(erase_verdict, unplaced)))
    await lab.restart("kube-scheduler")
    asked, left = {raw["metadata"]["uid"] for raw in unplaced}, []

    async def judged():
        listed = await client.list(path("Pod"), fieldSelector="spec.nodeName=")
        left[:] = [raw for raw in listed if raw["metadata"]["uid"] in asked and awaits_scheduler(raw)]
        return all(map(is_turned_down, left))

    await until(judged)
    preempting = any(raw["status"].get("nominatedNodeName") for raw in left)
    return unchanged and len(left) == len(asked) and not preempting


def is_observed(raw):
    return raw["status"].get("observedGeneration") == raw["metadata"]["generation"]


def _deployment_rests(raw, replica_sets, owned):
    """It has asked its ReplicaSets for its Pods, and its rollout is over or has a reason to wait."""
    uid, status = raw["metadata"]["uid"], raw["status"]
    own = [
        replica_set
        for replica_set in replica_sets
        if any(owner["uid"] == uid for owner in replica_set["metadata"].get("ownerReferences", []))
    ]
    pods = [pod for replica_set in own for pod in owned[replica_set["metadata"]["uid"]]]
    is_refused = len(pods) < sum(replica_set["spec"]["replicas"] for replica_set in own)
    is_held = is_refused or raw["spec"].get("paused") or not all(pod.healthy for pod in pods)
    is_over = status.get("updatedReplicas", 0) == len(pods) == raw["spec"]["replicas"]
    return is_observed(raw) and (is_over or is_held)


def _replica_set_has_its_pods(raw, own, _):
    return len(own) == raw["spec"]["replicas"]


def _stateful_set_has_its_pods(raw, own, pods):
    metadata, spec = raw["metadata"], raw["spec"]
    # A Pod that cannot end, as on a dead node, keeps its name from its replacement.
    names = {pod.name for pod in pods if pod.namespace == metadata["namespace"]}
    healthy = {pod.name for pod in own if pod.healthy}
    first = spec.get("ordinals", {}).get("start", 0)
    for ordinal in range(first, first + spec["replicas"]):
        name = f"{metadata['name']}-{ordinal}"
        if name not in names:
            return False
        if name not in healthy and spec["podManagementPolicy"] == "OrderedReady":
            return True
    if len(healthy) < spec["replicas"]:
        return True
    partition = spec["updateStrategy"].get("rollingUpdate", {}).get("partition", 0)
    return len(own) == spec["replicas"] and _is_updated(raw, "updatedReplicas", len(own) - partition)


def _daemon_set_has_its_pods(raw, own, _):
    wanted = raw["status"]["desiredNumberScheduled"]
    if not is_observed(raw) or len(own) < wanted:
        return False
    return not all(pod.healthy for pod in own) or _is_updated(raw, "updatedNumberScheduled", wanted)


def _is_updated(raw, count, wanted):
    on_delete = raw["spec"]["updateStrategy"]["type"] == "OnDelete"
    return is_observed(raw) and (on_delete or raw["status"].get(count, 0) >= wanted)


def _job_has_its_pods(raw, own, _):
    spec, status = raw["spec"], raw["status"]
    if any(condition["status"] == "True" for condition in status.get("conditions", [])):
        return True  # It has ended, or it is suspended.
    to_do = spec.get("completions", spec["parallelism"]) - status.get("succeeded", 0)
    return len(own) >= min(spec["parallelism"], to_do)


_HAS_ITS_PODS = {
    "ReplicaSet": _replica_set_has_its_pods,
    "StatefulSet": _stateful_set_has_its_pods,
    "DaemonSet": _daemon_set_has_its_pods,
    "Job": _job_has_its_pods,
}
