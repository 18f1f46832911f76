"""What the cluster still remembers against an earlier revision.

Events last an hour by default. After that, an undo knows only whether the revision was rolled back before.
"""

from contextlib import suppress

from cockpit.analysis.rollout import SLOW_READINESS
from cockpit.decode.fields import timestamp
from cockpit.decode.objects import notice
from cockpit.kinds import KINDS
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from cockpit.model.workload import Workload


def was_rolled_back(revision: Workload, history: list[Workload]) -> bool:
    """True if the next revision is an older one that came back. Such a one keeps its creation time."""
    later = [other for other in history if other.revision > revision.revision]
    return bool(later) and min(later, key=lambda other: other.revision).created < revision.created


async def reported_failure(client: Client, revision: Workload, rolled_back: bool) -> str:
    """Returns what the kubelets said of a ReplicaSet's Pods, from Events that outlive those Pods."""
    if revision.kind_key not in KINDS:  # only a revision that makes Pods names them
        return ""
    with suppress(ApiError):
        about_pods = "type=Warning,involvedObject.kind=Pod"
        for event in await client.list(path("Event", revision.namespace), fieldSelector=about_pods):
            if event["involvedObject"].get("name", "").rpartition("-")[0] != revision.name:
                continue
            said = notice(event)
            # Sound Pods also fail a probe or two as they start and stop.
            lasting = said.at - (timestamp(event.get("firstTimestamp")) or said.at) >= SLOW_READINESS
            unhealthy = said.reason == "Unhealthy" and (rolled_back or lasting)
            if unhealthy or said.reason in ("Failed", "BackOff", "InspectFailed"):
                return said.message[:200].rstrip(".")
    return ""
