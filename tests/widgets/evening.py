"""The gallery's watch: a drain that took a workload down, and a release that is stuck."""

from dataclasses import replace

from cockpit.model.availability import Availability
from cockpit.model.history import StuckCause
from cockpit.model.watch import (
    BlindSpell,
    ChangeKind,
    Incident,
    IncidentKind,
    NodeAbsence,
    SeenChange,
    Standing,
    Watch,
    WatchEnding,
    WorkloadState,
)
from cockpit.model.workload import Ref

NODE = "ip-10-0-1-12.eu-west-1.compute.internal"
API, MAIL, WEB = (Ref("Deployment", "shop", name) for name in ("api", "mail", "web"))
API_SERVICE = Ref("Service", "shop", "api", "v1")


def under_way(now):
    node = Ref("Node", "", NODE, "v1")
    cordon = SeenChange(now - 200, ChangeKind.CORDONED, node, "kubectl")
    release = SeenChange(now - 40, ChangeKind.TEMPLATE, MAIL, "helm", "mail:4.0.1", "mail:4.0.2")
    stuck = WorkloadState(MAIL, Standing.STUCK, 0, 1, 1, "mail:4.0.2", True, cause=StuckCause.CRASH_LOOP)
    return Watch(
        "c0ffee42",
        "production",
        now - 300,
        workloads=(Availability(API, 1, 0, 1, 22), Availability(WEB, 3, 2, 3)),
        services=(Availability(API_SERVICE, 1, 0, 1, 22, behind=API),),
        states=(replace(stuck, pod="mail-0"),),
        changes=(cordon, SeenChange(now - 110, ChangeKind.UNCORDONED, node), release),
        incidents=(
            Incident(IncidentKind.DOWN, API, now - 198, now - 176, cordon),
            Incident(IncidentKind.NO_ENDPOINT, API_SERVICE, now - 198, now - 176, cordon),
        ),
        absences=(NodeAbsence(NODE, now - 200, now - 110, writer="kubectl"),),
        blind_spells=(BlindSpell(now - 280, "the connection was refused", now - 268),),
    )


def ended(now):
    return replace(under_way(now), ending=WatchEnding.INTERRUPTED, ended=now)
