"""When following a rollout is over, and whether it went well.

A rollout that is stuck for a hopeless cause, or is past its progress deadline, is given up after 10 s. Any
other cause, such as a Pod that is not Ready or has no node, may clear by itself. The command then waits until
the progress deadline or --timeout.
"""

from enum import Enum, auto

from cockpit.analysis.rollout import Rollout, is_held, past_deadline
from cockpit.model.history import Change, Overwrite, StuckCause
from cockpit.model.record import record
from cockpit.model.workload import Workload

HOPELESS = (
    StuckCause.IMAGE_PULL,
    StuckCause.CRASH_LOOP,
    StuckCause.CONTAINER_CONFIG,
    StuckCause.QUOTA,
    StuckCause.DEGRADED,
)
HOPELESS_SECONDS = 10  # A hopeless state must last this long, since one failed pull can be bad luck.


class RolloutEnding(Enum):
    DONE = auto()
    DELETED = auto()
    OVERWRITTEN = auto()
    STUCK = auto()
    TIMED_OUT = auto()


@record
class RolloutEnd:
    ending: RolloutEnding
    rollout: Rollout
    overwrite: Overwrite | None = None

    @property
    def ok(self) -> bool:
        return self.ending is RolloutEnding.DONE or (
            self.ending is RolloutEnding.TIMED_OUT and self.rollout.available
        )

    @property
    def state(self) -> str:
        """The code for JSON: the rollout's phase, unless the change did not last."""
        if self.ending in (RolloutEnding.DELETED, RolloutEnding.OVERWRITTEN):
            return self.ending.name.lower()
        return self.rollout.progress.phase


def overwrite_of(change: Change, workload: Workload, scaled_by: str = "") -> Overwrite | None:
    """Returns what another writer has put in the place of our change, or None while that stands."""
    if change.replicas is not None:
        return None if workload.replicas == change.replicas else Overwrite(scaled_by, workload.replicas)
    template = workload.template
    images = {container.name: container.image for container in template.spec.containers}
    kept = change.images.items() <= images.items() and change.template in ("", template.digest)
    if kept and template.digest != change.replaced:
        return None
    # The server stamps whole seconds, and names nobody for a write that only removes fields.
    since = [w for w in workload.template_writers if w.at >= change.writer.at and w != change.writer]
    latest = max(since, key=lambda writer: (writer.at, writer not in change.earlier_writers), default=None)
    return Overwrite(
        latest.name if latest else "", None, template.spec.images, template.digest == change.replaced
    )


def rollout_end(
    workload: Workload | None,
    state: Rollout,
    unchanged_for: float,
    late: bool,
    change: Change | None = None,
    scaled_by: str = "",
) -> RolloutEnd | None:
    """Returns how the rollout ended, or None while it goes on. `workload` is no older than our `change`."""
    if workload is None or (change and change.uid != workload.uid):
        return RolloutEnd(RolloutEnding.DELETED, state)
    if change and (overwrite := overwrite_of(change, workload, scaled_by)):
        return RolloutEnd(RolloutEnding.OVERWRITTEN, state, overwrite)
    lingering = state.available and unchanged_for > workload.template.spec.grace + HOPELESS_SECONDS
    if state.settled or lingering:
        return RolloutEnd(RolloutEnding.DONE, state)
    if is_held(workload) and workload.observed:  # it takes no new template by itself, but it still scales
        scaling = change is not None and change.replicas is not None
        if not scaling or workload.available >= workload.replicas:
            return RolloutEnd(RolloutEnding.STUCK if state.stuck else RolloutEnding.DONE, state)
    if state.stuck:
        hopeless = state.stuck.cause in HOPELESS or past_deadline(workload)
        if late or (hopeless and unchanged_for > HOPELESS_SECONDS):
            return RolloutEnd(RolloutEnding.STUCK, state)
    return RolloutEnd(RolloutEnding.TIMED_OUT, state) if late else None
