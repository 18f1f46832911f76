"""Shows the HPA's arithmetic step by step, and how often our forecasts were right."""

from rich.text import Text

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.pods import PodCategory
from cockpit.model.scaling import HpaInputs, Score
from cockpit.model.text import clock, span
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, header, heading, line, notes, table, wrapped
from cockpit.present.words.forecast import miss_cause, score_text
from cockpit.present.words.hpa_advice import thresholds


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
                Text("counted", GOOD)
                if row.group is PodCategory.READY
                else Text(f"set aside: {row.why}", WARN),
            ]
            for row in proposal.rows
        ]
        if rows:
            lines += heading(f"Pods, for {proposal.metric.label}")
            lines += table([header("    Pod", "usage", "request", ""), *rows])
    return lines


def track_record(inputs: HpaInputs, score: Score, width: int) -> list[Text]:
    lines = []
    if score.rescales + score.holds:
        lines += heading("Forecasts against the controller") + wrapped(
            f"{score_text(score)}.", width, lead="    "
        )
    for scored in score.notable[:-11:-1]:
        move = f"{clock(scored.at)}  {scored.current} → {scored.actual}"
        if scored.hit:
            lines.append(line(("  ✓ ", GOOD), f"{move}, announced {span(scored.lead)} before"))
        else:
            lines += wrapped(
                f"{move}, but the forecast was {scored.predicted}: {miss_cause(scored)}", width, BAD, "  × "
            )
    settings = inputs.settings
    facts = (
        f"On Kubernetes 1.{settings.minor} the HPA syncs every {settings.sync_period:g} s, with a "
        f"tolerance of {settings.tolerance:g} and a default scale-down stabilization of "
        f"{settings.downscale_window:g} s ({settings.source}). When it syncs and what it recommended earlier "
        "are inferred from its status. A new sample can change the answer. The chart's forecast assumes "
        "that the total load stays as it is, and that new Pods share it at once."
    )
    return lines + heading("Assumed") + wrapped(facts, width, FAINT, "    ")
