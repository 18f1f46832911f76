"""Draws the HPA pane: the next decision, its arithmetic and the chart."""

from rich.text import Text

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import Forecast
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.projection import projection
from cockpit.analysis.hpa.proposal import MetricProposal
from cockpit.analysis.hpa.taken import taken_decision
from cockpit.model.autoscaler import Metric
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import FAINT, GOOD, WARN, cut, line, notes, table, whole_sentences, wrapped
from cockpit.present.panes.chart import Timescale, hpa_chart
from cockpit.present.panes.hpa_working import track_record, working
from cockpit.present.panes.view import ENDLESS, FOR_EVER, Frame, View, unavailable
from cockpit.present.panes.worked_out import forecast
from cockpit.present.words import expiry
from cockpit.present.words.forecast import (
    countdown_text,
    doubt_texts,
    forecast_answer,
    reason_texts,
    taken_answer,
)
from cockpit.present.words.hpa_advice import remarks, thresholds, trouble_texts

_CHART_LINES = 4  # the least with which it reads well
_FULL_CHART_LINES = 12


def hpa_view(snapshot: Snapshot, frame: Frame) -> View:
    inputs, memory, width = snapshot.hpa.inputs, snapshot.hpa.memory, frame.width
    if missing := unavailable(snapshot, "autoscalers", frame):
        return missing
    temporary = notes((expiry.countdown_text(each, frame.now) for each in expiry.pending(snapshot)), width)
    if inputs is None:
        answer = f"No HPA scales {snapshot.target}, so its replica count is set by hand"
        return View(answer, temporary, wants=len(temporary), keeps=1 if temporary else FOR_EVER)
    if memory is None:
        for source in ("pods", "metrics"):
            if source in snapshot.sources.problems and (missing := unavailable(snapshot, source, frame)):
                return missing
        return View("Reading…", tone=FAINT)
    if (taken := decision_taught(snapshot)) and snapshot.hpa.rescale:
        return _taken_view(taken, snapshot.hpa.rescale.inputs, frame)
    made = forecast(inputs, memory, frame.now)
    decision, problems = made.decision, trouble_texts(inputs, memory, made.decision, frame.now)
    countdown = wrapped(countdown_text(made, frame.now), width, "magenta") if made.later else []
    first = _gauges(decision.proposals, inputs, width) + countdown + temporary + notes(problems, width)
    asides = notes(remarks(inputs, decision, frame.now), width, FAINT, "")
    if frame.full:
        chart = (
            []
            if frame.brief
            else chart_lines(snapshot, made, frame, min(_FULL_CHART_LINES, frame.height // 3))
        )
        doubts = notes(doubt_texts(made), width, FAINT, "~ ")
        rest = [*doubts, *working(inputs, decision, width), *track_record(inputs, memory.score, width)]
        lines, wants, abridged = [*first, *asides, *chart, *rest], 0, False
    else:
        sums = notes(reason_texts(decision), width, "", "")
        advice = wrapped(" ".join(thresholds(inputs, decision)), width, FAINT) if decision.winner else []
        wants = len(first + sums + asides + advice) + _CHART_LINES
        # As the room shrinks, the advice goes first and the deciding sum last.
        room = frame.height - len(first)
        text = whole_sentences(sums, room - 2) or cut(sums, room)
        for extra in (asides, advice):
            text += extra if len(text + extra) + _CHART_LINES <= room else []
        chart = chart_lines(snapshot, made, frame, room - len(text))
        lines, abridged = [*first, *text, *chart], len(text) < len(sums + asides)
    moving = decision.replicas != decision.current or made.later is not None
    ageing = temporary or problems or asides  # otherwise only the chart moves, and a scrape redraws that
    return View(
        forecast_answer(made, inputs, frame.now),
        lines,
        WARN if problems else "",
        _score(memory),
        wants=wants,
        more=ENDLESS,
        abridged=abridged,
        keeps=0 if moving else _step(inputs) if ageing else max(1, inputs.settings.sync_period),
    )


def decision_taught(snapshot: Snapshot) -> Decision | None:
    """Gives the latest rescale, while a lesson holds the pane on it."""
    guide = snapshot.scenario.guide
    return taken_decision(snapshot) if guide and guide.decision else None


def _taken_view(decision: Decision, inputs: HpaInputs, frame: Frame) -> View:
    lines = _gauges(decision.proposals, inputs, frame.width, "was")
    whole = working(inputs, decision, frame.width)
    if frame.full or len(lines + whole) <= frame.height:
        lines += whole
    else:
        lines += notes(reason_texts(decision), frame.width, "", "")
    return View(taken_answer(decision), lines, keeps=FOR_EVER)


def _step(inputs: HpaInputs) -> float:
    return max(1, inputs.settings.sync_period / 3)


def chart_lines(snapshot: Snapshot, made: Forecast, frame: Frame, height: int) -> list[Text]:
    inputs, memory = snapshot.hpa.inputs, snapshot.hpa.memory
    if not (inputs and memory and inputs.autoscaler.metrics and snapshot.hpa.chart and height >= 2):
        return []
    period = inputs.settings.sync_period
    ahead = max(windows(inputs.autoscaler, inputs.settings)) + 4 * period
    if made.decision.replicas > made.decision.current:  # the next few syncs are what matters
        ahead = 8 * period
    coming = projection(inputs, memory, made, frame.now + ahead)
    time = Timescale(frame.now, _step(inputs), ahead)
    return hpa_chart(snapshot.hpa.chart, coming, inputs.autoscaler.metrics[0], time, frame.width, height)


def reading_text(metric: Metric, value: int | None, verb: str = "is") -> str:
    share = " of the request" if metric.target_type == "Utilization" and value is not None else ""
    return f"{metric.label} {verb} {metric.show(value)}{share}; the target is {metric.show(metric.target)}"


def _gauges(
    proposals: tuple[MetricProposal, ...], inputs: HpaInputs, width: int, verb: str = "is"
) -> list[Text]:
    autoscaler = inputs.autoscaler
    bounds = f"{autoscaler.minimum} to {count(autoscaler.maximum, 'replica')} allowed"

    def gauge(proposal: MetricProposal) -> list[str | Text]:
        metric, half = proposal.metric, max(2, min(15, (width - 72) // 2))
        filled = min(2 * half, round((proposal.value or 0) / max(metric.target, 1) * half))
        bar = line(("━" * filled, WARN if filled > half else GOOD), ("╌" * (2 * half - filled), FAINT))
        bar = line(bar[:half], ("┃", "bold"), bar[half:])
        remark = bounds
        if len(proposals) > 1:
            remark = "" if proposal.replicas is None else f"needs {count(proposal.replicas, 'replica')}"
        drawn = proposal.value is not None and width >= 90
        return [bar if drawn else "", f"{reading_text(metric, proposal.value, verb)}.", Text(remark, FAINT)]

    return table([gauge(proposal) for proposal in proposals]) if proposals else []


def _score(memory: HpaMemory) -> str:
    score = memory.score
    if not score.rescales:
        return ""
    return f"{score.rescales_right} of {count(score.rescales, 'rescale')} forecast right"
