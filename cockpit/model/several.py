"""Describes a scale of several workloads: which were chosen, and what became of each."""

from enum import StrEnum

from cockpit.model.cluster import Unread
from cockpit.model.history import Change
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class ChosenWorkloads:
    refs: tuple[Ref, ...]
    left_out: tuple[Ref, ...] = ()  # The selector matches these too, but they have no replica count.
    unread: tuple[Unread, ...] = ()  # The selector may match objects of these kinds too.


class WriteResult(StrEnum):
    """The values are the codes that JSON gives as `write`."""

    NOT_TRIED = "not-tried"
    NOT_NEEDED = "not-needed"
    MADE = "made"
    FAILED = "failed"
    UNKNOWN = "unknown"  # No answer came, so it may have been made.


@record
class ScaledPart:
    ref: Ref
    write: WriteResult = WriteResult.NOT_TRIED
    change: Change | None = None  # It is the count that was written, to tell whether it lasts.
    state: str = ""  # It says how the rollout ended, if that was followed.
