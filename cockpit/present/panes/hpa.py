"""The HPA pane: the next decision and its arithmetic."""

from rich.text import Text

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import Forecast, forecast
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.pods import Group
from cockpit.analysis.hpa.proposal import Proposal
from cockpit.model.scaling import HpaInputs, Score
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clock, span
from cockpit.present.layout import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    WARN,
    header,
    heading,
    line,
    notes,
    table,
    wrapped,
)
from cockpit.present.panes.chart import history
from cockpit.present.panes.view import AT_REST, FOR_EVER, Frame, View, unavailable
from cockpit.present.words.forecast import doubt_texts, forecast_headline, miss_cause
from cockpit.present.words.hpa_advice import diagnose, thresholds


def hpa_view(snapshot: Snapshot, frame: Frame) -> View:
    inputs, memory, width = snapshot.hpa.inputs, snapshot.hpa.memory, frame.width
    if missing := unavailable(snapshot, "autoscalers", frame):
        return missing
    if inputs is None:
        text = f"No HPA scales {snapshot.target}: its replica count changes only when someone changes it."
        count = str(snapshot.objects.workload.replicas) if snapshot.objects.workload else ""
        return View(
            "none", wrapped(text, width, FAINT), figure=count, caption="replicas, no HPA", keeps=FOR_EVER
        )
    if memory is None:
        for source in ("pods", "metrics"):
            if source in snapshot.sources.problems and (missing := unavailable(snapshot, source, frame)):
                return missing
        return View("", [Text("reading…", FAINT)])
    autoscaler, made = inputs.autoscaler, forecast(inputs, memory, frame.now)
    decision, first = made.decision, autoscaler.metrics[0] if autoscaler.metrics else None
    advice, problems = thresholds(inputs, decision), diagnose(inputs, memory, decision, frame.now)
    lines = [_next(made, frame)]
    if frame.roomy or len(decision.proposals) > 1:
        lines += _gauges(decision, width)
    if frame.full:
        below = [*notes(doubt_texts(made), width, FAINT, "~ "), *working(inputs, decision, width)]
        below += _record(inputs, memory.score, width)
    else:
        steps = [decision.winner.steps[-1], *decision.limit_steps] if decision.winner else [decision.reason]
        if frame.roomy:
            lines += notes(steps if decision.winner or not problems else [], width, lead="", style="")
        elif decision.winner or not problems:
            lines += [
                *wrapped(steps[0], width)[:2],
                *([Text(_held(decision, inputs), FAINT)] if steps[1:] else []),
            ]
        below = wrapped(" · ".join(advice), width, FAINT) if advice and frame.roomy else []
    warnings = notes(problems, width)
    if not frame.roomy and decision.winner:  # a line each, so that the chart stays; f has the rest
        warnings = [Text(f"! {problem}", WARN) for problem in problems]
    spare = 6 if frame.full else frame.height - len(lines) - len(below) - len(warnings) - 1
    if not frame.roomy and spare >= 2 and advice:
        below, spare = [Text(advice[0], FAINT)], spare - 1
    lines += warnings
    if first and spare >= 1 and snapshot.hpa.chart and not frame.brief:
        step = max(1, snapshot.cluster.settings.sync_period / 3)
        lines += history(
            snapshot.hpa.chart, first, frame.now, step, width, spare - 1 if spare > 3 else min(spare, 2)
        )
    shown = decision.winner or next(iter(decision.proposals), None)
    reading = (
        f"{shown.metric.label} {shown.metric.show(shown.value)} / {shown.metric.show(shown.metric.target)}"
        if shown
        else ""
    )
    arithmetic = decision.winner.steps[-1] if decision.winner else decision.reason
    coming = made.later.replicas if made.later else decision.replicas
    return View(
        " ─ ".join(
            filter(
                None,
                ["KEDA" if autoscaler.keda else "", reading, f"{autoscaler.minimum}..{autoscaler.maximum}"],
            )
        ),
        lines + below,
        WARN if problems else "",
        _score(memory.score),
        figure=str(decision.current) + (f"→{coming}" if coming != decision.current else ""),
        caption=f"{forecast_headline(made, frame.now)}\n{arithmetic}",
        keeps=AT_REST if coming == decision.current else 0,
    )


def _next(made: Forecast, frame: Frame) -> Text:
    moving = made.decision.replicas != made.decision.current
    text = line(
        (" NEXT ", f"bold reverse {WARN if moving else ACCENT}"),
        " ",
        (forecast_headline(made, frame.now), "bold"),
    )
    if made.estimate:
        text.append("  estimate", WARN)
    elif made.low != made.high:
        text.append(f"  ({made.low}..{made.high})", WARN)
    if not moving and len(text) + 14 <= frame.width:
        text.append(f"  sync in {span(made.due - frame.now)}", FAINT)
    return text


def _held(decision: Decision, inputs: HpaInputs) -> str:
    """The limiting step in few words."""
    autoscaler = inputs.autoscaler
    up, down = windows(autoscaler, inputs.settings)
    return {
        "TooFewReplicas": f"raised to minReplicas {autoscaler.minimum}",
        "TooManyReplicas": f"capped at maxReplicas {autoscaler.maximum}",
        "ScaleDownStabilized": f"held at {decision.replicas} by the {span(down)} window",
        "ScaleUpStabilized": f"held at {decision.replicas} by the {span(up)} window",
    }.get(decision.code, f"the rate policy allows {decision.replicas}")


def _gauges(decision: Decision, width: int) -> list[Text]:
    def gauge(proposal: Proposal) -> list[str | Text]:
        metric, half = proposal.metric, max(3, min(15, (width - 36) // 2))
        filled = min(2 * half, round((proposal.value or 0) / max(metric.target, 1) * half))
        bar = line(("━" * filled, WARN if filled > half else GOOD), ("╌" * (2 * half - filled), FAINT))
        bar = line(bar[:half], ("┃", "bold"), bar[half:])
        figures = f"{metric.show(proposal.value)} / {metric.show(metric.target)}"
        asks = "" if proposal.replicas is None else f"asks for {proposal.replicas}"
        return [metric.label, "" if proposal.value is None else bar, figures, Text(asks, FAINT)]

    return table([gauge(proposal) for proposal in decision.proposals], gap=1 if width < 50 else 2)


def working(inputs: HpaInputs, decision: Decision, width: int, pods: bool = True) -> list[Text]:
    lines = heading("The working")
    for number, step in enumerate(decision.steps, 1):
        lines += wrapped(step, width, lead=f"{number:>2}. ")
    if advice := thresholds(inputs, decision):
        lines += heading("What would change it") + notes(advice, width, "", "    ")
    for proposal in decision.proposals if pods else ():
        amount = proposal.metric.amount
        rows: list[list[str | Text]] = [
            [
                f"    {row.name}",
                "-" if row.usage is None else amount(row.usage),
                "-" if row.request is None else amount(row.request),
                Text("counted", GOOD) if row.group is Group.READY else Text(f"set aside: {row.why}", WARN),
            ]
            for row in proposal.rows
        ]
        if rows:
            lines += heading(f"Pods, for {proposal.metric.label}") + table(
                [header("    Pod", "usage", "request", ""), *rows]
            )
    return lines


def _score(score: Score) -> str:
    if not score.rescales + score.holds:
        return ""
    return f"right: {score.rescales_right}/{score.rescales} rescales, {score.holds_right}/{score.holds} holds"


def _record(inputs: HpaInputs, score: Score, width: int) -> list[Text]:
    lines = heading("Forecasts against the controller") if score.notable else []
    for scored in score.notable[:-11:-1]:
        move = f"{clock(scored.at)}  {scored.current} → {scored.actual}"
        if scored.hit:
            lines.append(line(("  ✓ ", GOOD), f"{move}, announced {span(scored.lead)} before"))
        else:
            lines += wrapped(
                f"{move}, but we said {scored.predicted}: {miss_cause(scored)}", width, BAD, "  × "
            )
    settings = inputs.settings
    facts = (
        f"Kubernetes 1.{settings.minor}; sync {settings.sync_period:g} s, "
        f"tolerance {settings.tolerance:g}, default "
        f"window {settings.downscale_window:g} s ({settings.source}). "
        "The tick's phase and the recommendation history "
        "are inferred from status writes. A new sample before the tick can change the answer."
    )
    return lines + heading("Assumed") + wrapped(facts, width, FAINT, "    ")
