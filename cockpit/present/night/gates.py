"""Draws the gates that the present node goes through: those it has passed, the closed one, and the rest."""

from collections.abc import Sequence
from enum import Enum, auto

from rich.text import Text

from cockpit.analysis.window import outcome
from cockpit.model.record import record
from cockpit.model.text import span
from cockpit.model.window import Awaited, NodeStep, Phase, Window, Work
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, cut, flowed, line, notes, table, wrapped
from cockpit.present.words.gates import awaited_text

GATE_NAMES = {
    Awaited.BRAKES: "brakes",
    Awaited.OPERATOR_HEALTH: "operators",
    Awaited.GATE_COMMANDS: "gate commands",
    Awaited.CHECK: "fresh plan",
    Awaited.NEW_NODE: "new node",
    Awaited.EXTRA_REPLICA: "extra replicas",
    Awaited.EVICTIONS: "evictions",
    Awaited.REPLACEMENTS: "replacements",
    Awaited.LOAD_BALANCERS: "load balancers",
    Awaited.COMMAND: "command",
    Awaited.OPERATOR: "your work",
    Awaited.RESTART: "restart",
    Awaited.NODE: "node back",
    Awaited.DAEMON_SETS: "DaemonSets",
    Awaited.PENDING_PODS: "Pending Pods",
    Awaited.REBALANCE: "rebalance",
}
_ORDER = list(GATE_NAMES)  # A node meets the gates in this order.
_FIRST_GATES = {
    Phase.NOT_STARTED: Awaited.BRAKES,
    Phase.EVICTING: Awaited.EXTRA_REPLICA,
    Phase.REPLACING: Awaited.REPLACEMENTS,
    Phase.WORKING: Awaited.COMMAND,
    Phase.RETURNING: Awaited.RESTART,
    Phase.SETTLING: Awaited.PENDING_PODS,
}
_OCCASIONAL = (Awaited.NEW_NODE, Awaited.EXTRA_REPLICA, Awaited.LOAD_BALANCERS, Awaited.REBALANCE)


class Passage(Enum):
    PASSED = auto()
    UNSEEN = auto()  # The window has gone on with no sign of a restart.
    WAITING = auto()  # The gate is closed in the ordinary course of the work.
    HOLDING = auto()  # The gate is closed because something is wrong.
    TROUBLED = auto()  # The window is at another gate, but has seen what may close this one.
    AHEAD = auto()


_MARKS = {
    Passage.PASSED: ("✓", GOOD),
    Passage.UNSEEN: ("–", FAINT),
    Passage.WAITING: ("▶", f"bold {ACCENT}"),
    Passage.HOLDING: ("✗", f"bold {BAD}"),
    Passage.TROUBLED: ("!", f"bold {WARN}"),
    Passage.AHEAD: ("·", FAINT),
}


@record
class GateSign:
    awaited: Awaited
    passage: Passage


def gate_signs(window: Window) -> list[GateSign]:
    step = next(iter(window.under_way or window.unfinished), None)
    closed = window.wait.awaited if window.wait else None
    reached = _ORDER.index(_FIRST_GATES[step.phase]) if step else 0
    if step is None and window.rebalanced:
        reached = _ORDER.index(Awaited.REBALANCE)
    if step and closed:
        reached = max(reached, _ORDER.index(closed))
    signs = []
    for awaited in _gates_of(window, step):
        if awaited is closed:
            passage = Passage.HOLDING if awaited.is_hold else Passage.WAITING
        elif awaited is Awaited.BRAKES and _is_in_trouble(window):
            passage = Passage.TROUBLED
        elif _ORDER.index(awaited) >= reached:
            passage = Passage.AHEAD
        elif awaited is Awaited.RESTART and not (step and step.rebooted):
            passage = Passage.UNSEEN
        else:
            passage = Passage.PASSED
        signs.append(GateSign(awaited, passage))
    return signs


def _gates_of(window: Window, step: NodeStep | None) -> list[Awaited]:
    """Leaves out the gates that this window does not have."""
    met = {gate.awaited for gate in (*(step.gates if step else ()), window.wait) if gate}
    if step is None:
        return [awaited for awaited in _ORDER if awaited in (Awaited.BRAKES, Awaited.REBALANCE, *met)]
    has = {
        Awaited.GATE_COMMANDS: window.gate_commands > 0,
        Awaited.COMMAND: window.work is Work.COMMAND,
        Awaited.OPERATOR: window.work is Work.BY_HAND,
        Awaited.RESTART: window.work is not Work.NOTHING,
    }
    return [awaited for awaited in _ORDER if awaited in met or has.get(awaited, awaited not in _OCCASIONAL)]


def _is_in_trouble(window: Window) -> bool:
    harmed = (e for e in (*window.workloads, *window.services) if e.is_down or e.ready < e.majority)
    failing = (loss.workload for loss in window.losses if loss.failing)
    return any(not outcome.is_agreed(window, each) for each in harmed) or any(
        not (workload and outcome.may_go_down(window, workload)) for workload in failing
    )


def _label(sign: GateSign) -> Text:
    mark, style = _MARKS[sign.passage]
    return line(
        (f"{mark} ", style), (GATE_NAMES[sign.awaited], "" if sign.passage is Passage.PASSED else style)
    )


def _remark(window: Window, sign: GateSign, now: float) -> Text:
    style, wait = _MARKS[sign.passage][1], window.wait
    if wait and wait.awaited is sign.awaited:
        return Text(f"closed for {span(now - wait.since)}", style)
    if sign.passage is Passage.TROUBLED:
        return Text("something is failing", style)
    if sign.passage is Passage.UNSEEN:
        return Text("none was seen", FAINT)
    if sign.passage is Passage.AHEAD:
        return Text("still to come", FAINT)
    gates = (gate for step in window.under_way[:1] for gate in step.gates if gate.awaited is sign.awaited)
    waited = sum(gate.opened - gate.since for gate in gates if gate.opened)
    return Text(f"passed after {span(waited)}" if waited else "passed", FAINT)


def gate_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    """Gives each gate a line where there is room. Otherwise it sets them side by side, or leaves some out."""
    signs = gate_signs(window)
    if len(signs) <= height:
        return table([[_label(sign), _remark(window, sign, now)] for sign in signs])
    while len(lines := flowed(map(_label, signs), width)) > height and (spare := _least_telling(signs)):
        signs.remove(spare)
    return lines[:height]


def _least_telling(signs: Sequence[GateSign]) -> GateSign | None:
    ahead = [sign for sign in signs if sign.passage is Passage.AHEAD]
    behind = [sign for sign in signs if sign.passage in (Passage.PASSED, Passage.UNSEEN)]
    return ahead[-1] if ahead else next(reversed(behind), None)


def wait_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    if (wait := window.wait) is None:
        return []
    text = f"{awaited_text(wait)} ({span(now - wait.since)} so far)"
    if wait.awaited.is_hold:
        lines = wrapped(f"On hold, waiting for {text}", width, f"bold {BAD}", "✗ ")
    else:
        lines = wrapped(
            f"Waiting for {text}", width, f"bold {WARN if window.awaits_operator else ACCENT}", "▶ "
        )
    lines += notes(wait.reasons, width, "", "  ")
    return cut([*lines, *(Text(f"  | {printed}", FAINT) for printed in wait.output)], height)
