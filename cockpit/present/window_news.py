"""Tells of a running window in a plain log, with a line for each thing that happens."""

from collections.abc import Iterator

from rich.text import Text

from cockpit.analysis.window.outcome import went_down
from cockpit.model.text import clock, count, listing, span
from cockpit.model.window import Awaited, GateState, NodeStep, Phase, Window
from cockpit.present.layout import FAINT, line
from cockpit.present.night.gates import GATE_NAMES
from cockpit.present.words import window_run as words
from cockpit.present.words.gates import awaited_text
from cockpit.present.words.night import pause_asked_text, time_left_text

_News = Iterator[tuple[object, str]]  # Each text comes with a key, and a key is told only once.
_BRIEF_SECONDS = 5  # A log is spared the reasons of a shorter wait, unless that is a hold.


class WindowNews:
    def __init__(self) -> None:
        self._told: set[object] = set()
        self._closed: GateState | None = None

    def lines(self, window: Window, now: float) -> list[Text]:
        """Returns a line for each thing that has happened since it was last asked."""
        news = [*self._opening(window, now)]
        for step in window.steps:
            news += _of_step(window, step)
        news += _of_window(window, now)
        estimate = (len(window.unfinished), "time left")
        if window.under_way and not window.ending and estimate not in self._told:
            news.append((estimate, time_left_text(window, now)))
        fresh = [line((f"{clock(now)} ", FAINT), text) for key, text in news if key not in self._told]
        self._told.update(key for key, _ in news)
        return fresh

    def _opening(self, window: Window, now: float) -> _News:
        before, self._closed = self._closed, window.wait
        if before is None or window.ending or (window.wait and window.wait.since == before.since):
            return
        if window.wait and not before.awaited.is_hold:  # A hold has broken into that wait, which goes on.
            return
        if before.awaited.is_hold or now - before.since > _BRIEF_SECONDS:
            name, waited = GATE_NAMES[before.awaited], span(now - before.since)
            yield (before.since, "opened"), f'The gate "{name}" has opened, after {waited}'


def _of_step(window: Window, step: NodeStep) -> _News:
    node = step.node
    if step.phase is Phase.EVICTING and not step.work_began:
        commands = [count(window.gate_commands, "gate command")] if window.gate_commands else []
        gates = listing([GATE_NAMES[Awaited.BRAKES], *commands, "a fresh plan"], None)
        yield (node, "cleared"), f"{node}: has passed the {gates}"
    if step.rebooted:
        yield (node, "restarted", step.work_began), f"{node}: has restarted"
    elif step.rebooted is False:
        yield (node, "no restart", step.work_began), f"{node}: has shown no sign of a restart"
    if step.phase is not Phase.NOT_STARTED:
        yield (node, step.phase), f"{node}: {'skipped' if step.skipped else words.PHASES[step.phase]}"
    for move in step.moves if step.phase is Phase.EVICTING else ():
        yield (node, move.namespace, move.name), f"{node}: evicted {move.namespace}/{move.name}"
    if step.uncordoned_early:
        yield (node, "uncordoned early"), words.uncordoned_early_text(node)


def _of_window(window: Window, now: float) -> _News:
    for number, move in enumerate(window.rebalanced):
        yield (number, "spread"), f"Evicted {move.namespace}/{move.name}, to spread its workload again"
    for ref in went_down(window):
        yield ref, f"{ref.full_name} has had no Ready Pod"
    if window.pause_asked_by and not window.ending:
        yield "pause", pause_asked_text(window)
    if wait := window.wait:
        holds = "The window is on hold. " if wait.awaited.is_hold else ""
        yield wait.since, f"{holds}Waiting for {awaited_text(wait)}"
        if wait.awaited.is_hold or now - wait.since > _BRIEF_SECONDS:
            # A failing Service's numbers change with each request, and are no news.
            yield from (((wait.since, _without_counts(reason)), f"  {reason}") for reason in wait.reasons)
    for loss in window.losses:
        if lost := loss.counts.lost:
            key = (loss.service, len(window.unfinished), lost.bit_length())
            yield key, f"{loss.service} has lost {count(lost, 'request')}"


def _without_counts(reason: str) -> tuple[str, ...]:
    return tuple(word for word in reason.split() if not word.replace(",", "").isdigit())
