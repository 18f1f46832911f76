"""Draws the HPA's decision: the replica count, the load against its target, and the sum."""

import math

from rich.text import Text

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.pods import PodCategory
from cockpit.analysis.hpa.proposal import MetricProposal, Tolerance
from cockpit.model.scaling import HpaInputs
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import ACCENT, FAINT, GOOD, WARN, line, notes, side_by_side
from cockpit.present.panes.hpa import chart_lines, decision_taught
from cockpit.present.panes.view import Frame
from cockpit.present.panes.worked_out import forecast
from cockpit.present.projector.digits import large
from cockpit.present.projector.room import captioned, centred, spaced, that_fit
from cockpit.present.words.forecast import countdown_text, reason_texts
from cockpit.present.words.hpa_advice import trouble_texts

_LEAST_CHART = 4


def hpa_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    inputs, memory, workload = snapshot.hpa.inputs, snapshot.hpa.memory, snapshot.objects.workload
    if frame.height < 3:
        return []
    if inputs is None and workload:
        caption = "replica" if workload.replicas == 1 else "replicas"
        figure = captioned([(str(workload.replicas), caption, "")], frame.width, frame.height)
        return spaced([centred(figure, frame.width)], frame.height)
    if inputs is None or memory is None:
        return []
    if (taken := decision_taught(snapshot)) and snapshot.hpa.rescale:
        return _taken(taken, snapshot.hpa.rescale.inputs, frame)
    made = forecast(inputs, memory, frame.now)
    decision = made.decision
    tall = 5 if frame.height >= 8 else 3
    room = frame.height - tall
    countdown = that_fit([countdown_text(made, frame.now)] if made.later else [], frame.width, room)
    words = countdown + _last_steps(decision, frame.width, room - len(countdown))
    troubles = trouble_texts(inputs, memory, decision, frame.now)
    words += that_fit(troubles, frame.width, room - len(words), f"bold {WARN}")
    # A move that is still held back is drawn only with the sentence that says when it comes.
    coming = made.later.replicas if made.later and countdown else decision.replicas
    top = _count_and_gauge(decision, coming, frame.width, tall)
    room = frame.height - len(top + words) - 3
    if room >= _LEAST_CHART and (chart := chart_lines(snapshot, made, frame, room)):
        return [Text(), *top, Text(), *words, Text(), *chart]
    return spaced([top, words], frame.height)


def _taken(decision: Decision, inputs: HpaInputs, frame: Frame) -> list[Text]:
    words = _last_steps(decision, frame.width, frame.height - 3)
    room = frame.height - len(words)
    terms = _terms(decision.winner, inputs) if room >= 11 else []
    total = centred(captioned(terms, frame.width, min(6, room - 7)), frame.width) if terms else []
    top = _count_and_gauge(decision, decision.replicas, frame.width, 5 if room >= 5 else 3)
    return spaced([top, total, centred(words, frame.width)], frame.height)


def _last_steps(decision: Decision, width: int, height: int) -> list[Text]:
    """Gives as many steps as fit. The first ones go first, since the last is the one that decides."""
    steps = reason_texts(decision)
    while len(lines := notes(steps, width, "bold", "")) > max(0, height):
        del steps[0]
    return lines


def _terms(winner: MetricProposal | None, inputs: HpaInputs) -> list[tuple[str, str, str]]:
    """Gives the terms of the sum, if it is the textbook's plain Pods × usage ÷ target."""
    if winner is None or winner.value is None or winner.metric.target_type != "Utilization":
        return []
    pods, target = sum(row.group is PodCategory.READY for row in winner.rows), winner.metric.target
    result = round(pods * winner.value / target, 2)
    plain = winner.deciding == 1 and not Tolerance.of(inputs).covers(winner.value / target)
    if not plain or math.ceil(result) != winner.replicas:
        return []
    return [
        (str(pods), "Pod" if pods == 1 else "Pods", ""),
        ("×", "", FAINT),
        (str(winner.value), "% used", WARN if winner.value > target else GOOD),
        ("÷", "", FAINT),
        (str(target), "% target", ""),
        ("=", "", FAINT),
        (f"{result:g}", "needed", ACCENT),
    ]


def _count_and_gauge(decision: Decision, coming: int, width: int, height: int) -> list[Text]:
    moving = coming != decision.current
    figure = f"{decision.current}→{coming}" if moving else str(coming)
    rows = large(figure, width // 2, height)
    digits = [Text(row, WARN if moving else "") for row in rows]
    unknown = (proposal for proposal in decision.proposals if proposal.value is None)
    shown = decision.winner or next(unknown, None)
    if shown is None:
        return centred(digits, width)
    return side_by_side([digits, _gauge(shown, width - len(rows[0]) - 3, height)], len(rows[0]), 3)


def _gauge(proposal: MetricProposal, width: int, height: int) -> list[Text]:
    """Draws the value as a bar. The target stands in the middle, unless the bar would run off the end."""
    metric, value = proposal.metric, proposal.value or 0
    top = max(2 * metric.target, value, 1)
    filled, mark = round(value / top * (width - 1)), round(metric.target / top * (width - 1))
    colour = WARN if value > metric.target or proposal.value is None else GOOD
    bar = line(("█" * filled, colour), ("░" * (width - 1 - filled), FAINT))
    if proposal.value is None:
        bar = line((("? " * width)[: width - 1], WARN))
    bar = line(bar[:mark], ("┃", "bold"), bar[mark:])
    target = f"▲ target {metric.show(metric.target)}"
    reading = Text(f"{metric.label} {metric.show(proposal.value)}", f"bold {colour}")
    return [reading, *[bar] * (height - 2), Text(" " * mark + target, "bold")]
