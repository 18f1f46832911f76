"""Decodes a stream of Pods in which most have the same spec as one just before."""

from cockpit.decode.pods import pod, pod_spec
from cockpit.model.pod import Pod, PodSpec
from cockpit.model.record import Json

_KEPT = 4  # a rollout has two


class ReplicaDecoder:
    """Reads a spec only if it differs from the last few in what a PodSpec holds. It holds on to `raw`."""

    def __init__(self) -> None:
        self._known: list[tuple[Json, PodSpec]] = []

    def __call__(self, raw: Json) -> Pod:
        return pod(raw, self._spec)

    def _spec(self, raw: Json) -> PodSpec:
        shared = _without_its_own(raw)
        for known, spec in self._known:
            if known == shared:
                return spec
        spec = pod_spec(raw)
        self._known = [(shared, spec), *self._known][:_KEPT]
        return spec


def _without_its_own(spec: Json) -> Json:
    """Each replica has its own node, and its own name for the volume with its token."""
    return spec | {
        "nodeName": None,
        "volumes": [volume | {"name": None} for volume in spec.get("volumes") or []],
        "containers": [container | {"volumeMounts": None} for container in spec["containers"]],
        "initContainers": [each | {"volumeMounts": None} for each in spec.get("initContainers") or []],
    }
