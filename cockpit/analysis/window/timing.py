"""Says how long a window has really run, and how long its next node should take.

For --until, a node is expected to take the plan's time for its Pods, corrected by the nodes so far, plus the
slowest work and return so far.
"""

from cockpit.model.record import record
from cockpit.model.window import WATCH_SECONDS, Awaited, Expect, NodeStep, Phase, Window, WindowOptions, Work

_FEWEST_TELLING_SECONDS = 20  # A shorter estimate is too rough to scale a longer one by.


def running_seconds(window: Window, start: float, end: float) -> float:
    """Returns the time between these moments, less the times in which no cockpit was running the window."""
    stopped = sum(max(0, min(end, stop.resumed) - max(start, stop.began)) for stop in window.stops)
    return max(0, end - start - stopped)


def least_work_seconds(options: WindowOptions) -> float:
    """Nobody knows how long the work takes until it is done once, but a watch for a restart follows it."""
    return WATCH_SECONDS if options.work is Work.COMMAND and options.expect is Expect.UNSURE else 0


def emptying_seconds(window: Window, step: NodeStep) -> float | None:
    """Returns the time until the node was ready for its work."""
    if not (step.began and step.work_began):
        return None
    emptied = step.emptied or step.work_began
    # Work that was begun after a stop may be a second try, and the first try is no part of the emptying.
    was_stopped = any(emptied < stop.resumed <= step.work_began for stop in window.stops)
    return running_seconds(window, step.began, emptied if was_stopped else step.work_began)


def work_seconds(window: Window, step: NodeStep) -> float | None:
    """A command runs on while the window is stopped, so that time counts for it and for no other work."""
    if step.marked_done or not (step.work_began and step.work_ended):
        return None
    if window.work is Work.COMMAND:
        return max(0, step.work_ended - step.work_began)
    return running_seconds(window, step.work_began, step.work_ended)


def return_seconds(window: Window, step: NodeStep) -> float | None:
    return running_seconds(window, step.work_ended, step.ended) if step.work_ended and step.ended else None


@record
class _Experience:
    """What the nodes that are done have shown of how long a node takes."""

    afterwards: float  # The slowest node so far stands for the work and the return.
    # The plan's estimate knows how many Pods a node has, and these say how far off it has been.
    proportion: float = 1
    overrun: float = 0

    def seconds_for(self, step: NodeStep) -> float:
        return (
            max(step.planned_seconds * self.proportion, step.planned_seconds + self.overrun) + self.afterwards
        )


def _experience(window: Window) -> _Experience:
    done = [s for s in window.steps if s.phase is Phase.DONE and work_seconds(window, s) is not None]
    if not done:
        return _Experience(window.least_work_seconds)
    afterwards = max((work_seconds(window, s) or 0) + (return_seconds(window, s) or 0) for s in done)
    took = sum((emptying_seconds(window, each) or 0) - _seconds_held(each) for each in done)
    planned = sum(each.planned_seconds for each in done)
    proportion = took / max(planned, _FEWEST_TELLING_SECONDS)
    return _Experience(afterwards, proportion, max(0, took - planned) / len(done))


def seconds_for(window: Window, step: NodeStep) -> float:
    """Estimates a whole step."""
    return _experience(window).seconds_for(step)


def _seconds_held(step: NodeStep) -> float:
    """A hold in the emptying of one node says nothing about the next."""
    holds = (gate for gate in step.gates if gate.awaited is Awaited.BRAKES)
    began, emptied = step.began or 0, step.emptied or 0
    return sum((gate.opened or gate.since) - gate.since for gate in holds if began <= gate.since <= emptied)


def seconds_left(window: Window, now: float) -> float:
    by_group: dict[int, float] = {}
    experience = _experience(window)
    for step in (step for step in window.unfinished if not step.skipped):
        spent = running_seconds(window, step.began, now) if step.began else 0
        by_group[step.group] = max(by_group.get(step.group, 0), experience.seconds_for(step) - spent)
    return sum(by_group.values())


def has_timed_the_work(window: Window) -> bool:
    return window.work is Work.NOTHING or any(
        step.ended and work_seconds(window, step) is not None for step in window.steps
    )
