"""Describes what a workload went through while it was being watched."""

from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class Availability:
    workload: Ref
    ready_before: int  # This many Pods were Ready when the workload was first seen to serve.
    fewest_ready: int
    ready: int  # This many Pods were Ready at the last count.
    down_seconds: float = 0  # For this long in all, it should have had a Ready Pod and had none.
    is_down: bool = False

    @property
    def went_down(self) -> bool:
        return self.fewest_ready == 0
