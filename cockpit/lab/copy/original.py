"""Describes a saved cluster to the lab that is to copy it."""

import time

from cockpit.decode.fields import controller
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.record import Json
from cockpit.model.saved import SavedCluster
from cockpit.model.text import listing

_ESSENTIAL = ("Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "PodDisruptionBudget")


def described(saved: SavedCluster) -> Json:
    """Return what the lab needs to know. Raise if so much is missing that a copy would mislead."""
    taking, held = saved.taking, {kind for kind, _, _ in saved.objects}
    if unread := [kind for kind in _ESSENTIAL if taking and kind in taking.refusals]:
        raise NotAllowed(
            f"a copy needs every {listing(unread, None)}, and you may not list those across the cluster"
        )
    owners = (controller(raw["metadata"]) for raw in saved.of_kind("Pod"))
    if (
        not taking
        and "ReplicaSet" not in held
        and any(owner and owner.kind == "ReplicaSet" for owner in owners)
    ):
        raise BadInput(
            "the files hold Pods without their ReplicaSets, so a copy would replace them all. "
            "Use cockpit snapshot"
        )
    return {
        "origin": taking.context if taking else "your files",
        "version": taking.version if taking else "",
        "taken": taking.at if taking else time.time(),
        "namespace": saved.usual_namespace,
        "objects": list(saved.objects.values()),
    }
