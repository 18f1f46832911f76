"""Describes what a workload or a Service went through while it was being watched."""

from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class Availability:
    workload: Ref  # This may be a Service, whose Ready Pods are its endpoints.
    ready_before: int  # This many Pods were Ready when the workload was first seen to serve.
    fewest_ready: int
    ready: int  # This many Pods were Ready at the last count.
    down_seconds: float = 0  # For this long in all, it should have had a Ready Pod and had none.
    is_down: bool = False
    majority: int = 0  # A set of three or more needs this many Ready members.
    majority_lost: bool = False
    minority_seconds: float = 0  # For this long in all, it had fewer.
    behind: Ref | None = None  # A Service leads to this workload.
    selects_role: bool = False
    selects_primary: bool = False
    parts: tuple[Ref, ...] = ()  # An operator spreads the set over these workloads, which a plan names.

    @property
    def is_service(self) -> bool:
        return self.workload.kind == "Service" and self.workload.api_version == "v1"

    @property
    def went_down(self) -> bool:
        return self.fewest_ready == 0
