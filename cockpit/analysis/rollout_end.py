"""When following a rollout is over, and whether it went well."""

from enum import Enum, auto

from cockpit.analysis.rollout import Rollout, past_deadline
from cockpit.model.history import StuckCause
from cockpit.model.record import record
from cockpit.model.workload import Workload

_HOPELESS = (StuckCause.IMAGE_PULL, StuckCause.CRASH_LOOP, StuckCause.CONTAINER_CONFIG, StuckCause.QUOTA)
_PATIENCE = 10  # seconds for which a hopeless state must last, since one failed pull can be bad luck


class Ending(Enum):
    DONE = auto()
    DELETED = auto()
    STUCK = auto()
    TIMED_OUT = auto()


@record
class RolloutEnd:
    ending: Ending
    rollout: Rollout

    @property
    def ok(self) -> bool:
        return self.ending is Ending.DONE or (self.ending is Ending.TIMED_OUT and self.rollout.available)


def rollout_end(
    workload: Workload | None, state: Rollout, unchanged_for: float, late: bool
) -> RolloutEnd | None:
    """None while it is worth waiting."""
    if workload is None:
        return RolloutEnd(Ending.DELETED, state)
    lingering = state.available and unchanged_for > workload.template.spec.grace + _PATIENCE
    if state.settled or lingering or workload.paused or workload.strategy == "OnDelete":
        return RolloutEnd(Ending.DONE, state)
    if state.stuck:
        hopeless = state.stuck.cause in _HOPELESS or past_deadline(workload)
        if late or (hopeless and unchanged_for > _PATIENCE):
            return RolloutEnd(Ending.STUCK, state)
    return RolloutEnd(Ending.TIMED_OUT, state) if late else None
