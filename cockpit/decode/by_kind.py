"""Names the decoder of each kind."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cockpit.decode import admission, autoscalers, objects, pods, storage, workloads
from cockpit.decode.replicas import ReplicaDecoder
from cockpit.kinds import KINDS
from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.record import Json

DECODERS: dict[str, Callable[[Json], Any]] = {
    "Node": objects.node,
    "Pod": pods.pod,
    "PodDisruptionBudget": objects.budget,
    "HorizontalPodAutoscaler": autoscalers.autoscaler,
    "Service": objects.service,
    "EndpointSlice": objects.endpoint_slice,
    "PersistentVolumeClaim": storage.claim,
    "PersistentVolume": storage.volume,
    "CSINode": storage.volume_limits,
    "Namespace": admission.namespace,
    "ResourceQuota": admission.quota,
    "LimitRange": admission.limit_range,
    "PriorityClass": admission.priority_class,
    **dict.fromkeys(HOOK_KINDS, admission.hook),
    "Lease": objects.lease,
    "Event": objects.notice,
    "ControllerRevision": workloads.controller_revision,
    **{kind: partial(workloads.workload, kind) for kind in KINDS},
}


def decoder_for(kind: str) -> Callable[[Json], Any]:
    """Returns a decoder for one list or watch. For Pods it reads the spec that replicas share only once."""
    return ReplicaDecoder() if kind == "Pod" else DECODERS[kind]
