"""Judges a watch: whether harm was done, and whether all of it could be seen."""

from enum import StrEnum

from cockpit.model.availability import Availability
from cockpit.model.history import HPA_MANAGER, StuckCause
from cockpit.model.watch import Standing, Watch, WatchEnding, WorkloadState
from cockpit.model.window import ServiceLoss

_COUNTED_PER_UNCOUNTED = 4


class WatchVerdict(StrEnum):
    """The worst comes first."""

    HARM = "harm"
    STUCK = "stuck"
    COMMAND_FAILED = "command-failed"
    NOT_KEPT = "not-kept"  # The guard undid the release, or could not vouch for it.
    UNKNOWN = "unknown"
    OK = "ok"


def went_down(watch: Watch) -> list[Availability]:
    return [each for each in watch.workloads if each.went_down]


def lost_majority(watch: Watch) -> list[Availability]:
    return [each for each in watch.workloads if each.majority_lost]


def emptied_services(watch: Watch) -> list[Availability]:
    return [each for each in watch.services if each.went_down]


def failing_addresses(watch: Watch) -> list[ServiceLoss]:
    """A guard that has kept a release has told the new Pods' loss from the old ones', and so knows better."""
    cleared = watch.guard.cleared if watch.guard else ()
    return [loss for loss in watch.losses if loss.failing and loss.service not in cleared]


def stuck_rollouts(watch: Watch) -> list[WorkloadState]:
    """A rollout that was stuck before the watch began counts only if the command changed nothing.

    Such a command may be a second try of the very release that is stuck.
    """
    is_retry = watch.exit_code == 0 and all(change.writer == HPA_MANAGER for change in watch.changes)
    stuck = (each for each in watch.states if each.standing is Standing.STUCK)
    return [each for each in stuck if each.was_changed or (is_retry and each.was_troubled_before)]


def waits_for_a_node(watch: Watch) -> bool:
    return any(each.was_changed and each.cause is StuckCause.UNSCHEDULABLE for each in stuck_rollouts(watch))


def unfinished(watch: Watch) -> list[WorkloadState]:
    under_way = (Standing.ROLLING, Standing.SCALING, Standing.HELD)
    changed = (each for each in watch.states if each.was_changed and not each.is_autoscaling)
    return [each for each in changed if each.standing in under_way]


def command_failed(watch: Watch) -> bool:
    return watch.command_ended is not None and watch.exit_code != 0


def was_cut_short(watch: Watch) -> bool:
    """True if the watch ended before its command and the command's rollouts had."""
    return watch.has_command and watch.ending in (WatchEnding.TIMED_OUT, WatchEnding.INTERRUPTED)


def unmeasured_addresses(watch: Watch) -> list[ServiceLoss]:
    """Returns the addresses of whose requests the prober counted too few to go by."""
    return [loss for loss in watch.losses if loss.counts.requests <= _COUNTED_PER_UNCOUNTED * loss.uncounted]


def verdict(watch: Watch) -> WatchVerdict:
    if went_down(watch) or lost_majority(watch) or emptied_services(watch) or failing_addresses(watch):
        return WatchVerdict.HARM
    if stuck_rollouts(watch):
        return WatchVerdict.STUCK
    if command_failed(watch):
        return WatchVerdict.COMMAND_FAILED
    if watch.guard and watch.guard.headline and not watch.guard.kept:
        return WatchVerdict.NOT_KEPT
    if watch.blind_spells or watch.unread or unmeasured_addresses(watch) or was_cut_short(watch):
        return WatchVerdict.UNKNOWN
    if watch.guard and not watch.guard.kept:
        return WatchVerdict.UNKNOWN
    if watch.has_command and (watch.ending is None or unfinished(watch) or watch.found_no_workload):
        return WatchVerdict.UNKNOWN
    return WatchVerdict.OK


def is_ok(watch: Watch) -> bool:
    return verdict(watch) is WatchVerdict.OK
