"""Holds what kind of lab was asked for, and the flags and periods that follow from that.

The flags below are all that --fast changes in Kubernetes. Its defaults are 300 s for the HPA's CPU
initialization, 30 s for its readiness delay, 5 s between two checks of the nodes, and 10 s between two nodes'
NoExecute taints. In both modes a container's first probe comes after 1 s, and its back-off doubles from 10 s
to 300 s.
"""

from collections.abc import Sequence
from dataclasses import dataclass

LAST_SAVE_SECONDS = 25  # for a kept lab, as it ends

_FAST_API_SERVER = (
    "--default-not-ready-toleration-seconds=15",
    "--default-unreachable-toleration-seconds=15",
)
_FAST_CONTROLLERS = (
    "--horizontal-pod-autoscaler-sync-period=2s",
    "--horizontal-pod-autoscaler-downscale-stabilization=20s",
    "--horizontal-pod-autoscaler-cpu-initialization-period=10s",
    "--horizontal-pod-autoscaler-initial-readiness-delay=5s",
    "--node-monitor-period=1s",
    "--node-monitor-grace-period=8s",
    "--node-eviction-rate=1",
)
# A copy's Pods are trimmed, so PodSecurity would refuse them. With no webhook plugin, none can be called.
_COPY_API_SERVER = (
    "--disable-admission-plugins=PodSecurity,ServiceAccount,TaintNodesByCondition,"
    "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
)
# The garbage collector would delete all whose owner was not copied.
_COPY_CONTROLLERS = (
    "--controllers=*,-garbagecollector,-attachdetach",
    "--kube-api-qps=500",
    "--kube-api-burst=500",
)
_PRIVATE_CONTROLLERS = (  # its nodes send no heartbeats
    "--node-monitor-grace-period=24h",
    "--node-startup-grace-period=24h",
    "--horizontal-pod-autoscaler-sync-period=5s",
)


@dataclass(frozen=True)
class Settings:
    programs: str
    fast: bool
    bare: bool
    proxy_delay: float
    extra_controller_flags: Sequence[str]
    is_copy: bool = False
    private: bool = False  # a copy for one rehearsal
    keep: str = ""  # the folder in which its objects are kept
    estate: bool = False

    @property
    def api_server_flags(self) -> tuple[str, ...]:
        return (*(_FAST_API_SERVER if self.fast else ()), *(_COPY_API_SERVER if self.is_copy else ()))

    @property
    def controller_flags(self) -> tuple[str, ...]:
        return (
            *(_FAST_CONTROLLERS if self.fast else ()),
            *(_COPY_CONTROLLERS if self.is_copy else ()),
            *(_PRIVATE_CONTROLLERS if self.private else ()),
            *self.extra_controller_flags,
        )

    @property
    def metrics_resolution(self) -> float:
        return 2.0 if self.fast else 15.0

    @property
    def lease_renewal(self) -> float:
        return 2.0 if self.fast else 10.0
