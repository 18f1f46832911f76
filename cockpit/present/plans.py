"""Lays out a plan, as the dialogs and the commands show it."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.rollout_forecast.result import RolloutForecast, RolloutVerdict, Room
from cockpit.model.history import ChangedNode
from cockpit.model.text import span
from cockpit.present.drain_plan import unchecked_lines, verdict_lines, workload_lines
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, notes, wrapped
from cockpit.present.preview import Preview
from cockpit.present.words.drain import maintain_hint, warning_texts
from cockpit.present.words.rollout_forecast import cure_text, forecast_text, is_worrying, victims_text

_INDENT = " " * 9


def field_lines(name: str, text: str, width: int, style: str = "") -> list[Text]:
    rows = wrapped(text, width - len(_INDENT), style)
    return [line((f"{'' if index else name:<{len(_INDENT)}}", FAINT), row) for index, row in enumerate(rows)]


def _forecast_lines(plan: Preview, width: int) -> list[Text]:
    if (found := plan.forecast) is None or (isinstance(found, Room) and not found.new_pods):
        return []
    style = f"bold {BAD}" if found.verdict is RolloutVerdict.STUCK else WARN if is_worrying(found) else GOOD
    lines = field_lines("Forecast", forecast_text(found), width, style)
    if isinstance(found, RolloutForecast):
        lines += field_lines("", victims_text(found), width, WARN) if found.victims else []
        if found.cure:
            lines += field_lines("Cure", cure_text(found.cure, found.workload), width)
            lines += field_lines("", plan.cure_command, width, ACCENT)
    return lines


def plan_lines(plan: Preview, context: str, width: int, query: str = "") -> list[Text]:
    """Lays out the plan. For a drain, it lists only the workloads that mention `query`."""
    lines = field_lines("Context", context, width, f"bold {ACCENT}") + field_lines(
        "Object", plan.subject, width, "bold"
    )
    for index, effect in enumerate(plan.effects):
        lines += field_lines("" if index else "Effect", effect, width)
    lines += _forecast_lines(plan, width)
    lines += field_lines("Same as", plan.command, width, ACCENT) if plan.command else []
    if plan.drain:
        hint = wrapped(maintain_hint(plan.maintain_command), width, FAINT) if plan.maintain_command else []
        return drain_lines(plan.drain, width, [Text(), *lines], query, plan.warnings) + hint
    lines += [Text(), *notes(plan.warnings, width)] if plan.warnings else []
    diff = [
        row for text in plan.diff for row in wrapped(text, width, {"+": GOOD, "-": BAD}.get(text[:1], FAINT))
    ]
    return lines + ([Text(), *diff] if diff else [])


def drain_lines(
    plan: DrainPlan, width: int, between: Sequence[Text] = (), query: str = "", warnings: Sequence[str] = ()
) -> list[Text]:
    """A warning that is not the drain plan's own, such as of a window that holds the node, comes first."""
    own = warning_texts(plan)
    lines = notes((text for text in warnings if text not in own), width, f"bold {WARN}")
    lines += [*verdict_lines(plan, width), *between, Text(), *workload_lines(plan, width, query)]
    return [*lines, Text(), *unchecked_lines(plan, width)]


def changed_node_lines(entries: Sequence[ChangedNode], now: float) -> list[Text]:
    return [
        row
        for entry in entries
        for row in (
            Text(
                f"{entry.node} is still {entry.state} (for {span(now - entry.since)}). To restore it:", WARN
            ),
            Text(f"  {entry.restore}", ACCENT),
        )
    ]
