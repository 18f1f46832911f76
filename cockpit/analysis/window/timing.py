"""Says how long a window has really run, and how long its next node should take."""

from cockpit.model.window import WATCH_SECONDS, Expect, NodeStep, Phase, Window, WindowOptions, Work


def running_seconds(window: Window, start: float, end: float) -> float:
    """Returns the time between these moments, less the times in which no cockpit was running the window."""
    stopped = sum(max(0, min(end, stop.resumed) - max(start, stop.began)) for stop in window.stops)
    return max(0, end - start - stopped)


def least_work_seconds(options: WindowOptions) -> float:
    """Nobody knows how long the work takes until it is done once, but a watch for a restart follows it."""
    return WATCH_SECONDS if options.work is Work.COMMAND and options.expect is Expect.UNSURE else 0


def seconds_for(window: Window, step: NodeStep) -> float:
    """Estimates a whole step. The slowest node so far stands for its work and its return."""
    done = [each for each in window.steps if each.phase is Phase.DONE and not each.skipped]
    afterwards = [
        each.work_ended - each.work_began + running_seconds(window, each.work_ended, each.ended)
        for each in done
        if each.work_began and each.work_ended and each.ended
    ]
    # The plan's estimate knows how many Pods the node has, and the earlier nodes show how far off it is.
    took = sum(running_seconds(window, s.began, s.emptied) for s in done if s.began and s.emptied)
    planned = sum(each.planned_seconds for each in done if each.began and each.emptied)
    emptying = step.planned_seconds * max(1, took / planned if planned else 1)
    return emptying + max(afterwards, default=window.least_work_seconds)


def seconds_left(window: Window, now: float) -> float:
    by_group: dict[int, float] = {}
    for step in (step for step in window.unfinished if not step.skipped):
        spent = running_seconds(window, step.began, now) if step.began else 0
        by_group[step.group] = max(by_group.get(step.group, 0), seconds_for(window, step) - spent)
    return sum(by_group.values())


def has_timed_the_work(window: Window) -> bool:
    return window.work is Work.NOTHING or any(step.work_ended and step.ended for step in window.steps)
