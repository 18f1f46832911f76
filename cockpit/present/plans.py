"""Plans and drains, as the dialogs and the commands show them."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.drain import Answer, DrainPlan
from cockpit.analysis.drain_run import PodPlan, Verdict
from cockpit.model.history import ChangedNode, Eviction, EvictionState
from cockpit.model.text import span
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, notes, wrapped
from cockpit.present.words.drain import fix_text, headline, not_checked, reason_text, warning_texts
from cockpit.present.words.previews import Preview
from cockpit.present.words.replacements import fit_text

_VERDICTS = {Verdict.BLOCKED: BAD, Verdict.WAIT: WARN, Verdict.EVICT: GOOD, Verdict.SKIP: FAINT}
_STATES = {
    EvictionState.FAILED: BAD,
    EvictionState.WAITING: WARN,
    EvictionState.EVICTING: "",
    EvictionState.TERMINATING: ACCENT,
    EvictionState.GONE: GOOD,
}
_INDENT = " " * 9


def _field(name: str, text: str, width: int, style: str = "") -> list[Text]:
    rows = wrapped(text, width - len(_INDENT), style)
    return [line((f"{'' if index else name:<{len(_INDENT)}}", FAINT), row) for index, row in enumerate(rows)]


def plan_lines(plan: Preview, context: str, width: int) -> list[Text]:
    lines = _field("Context", context, width, f"bold {ACCENT}") + _field(
        "Object", plan.subject, width, "bold"
    )
    for index, effect in enumerate(plan.effects):
        lines += _field("" if index else "Effect", effect, width)
    lines += _field("Same as", plan.command, width, ACCENT) if plan.command else []
    if plan.drain:
        return [*lines, Text(), *drain_lines(plan.drain, width)]
    lines += [Text(), *notes(plan.warnings, width)] if plan.warnings else []
    diff = [
        row for text in plan.diff for row in wrapped(text, width, {"+": GOOD, "-": BAD}.get(text[:1], FAINT))
    ]
    return lines + ([Text(), *diff] if diff else [])


def _is_calm(planned: PodPlan) -> bool:
    if planned.in_doubt or planned.victims or planned.stays_terminating:
        return False
    return planned.replacement is None or bool(planned.fits)


def drain_lines(plan: DrainPlan, width: int) -> list[Text]:
    calm = plan.answer is Answer.OK and all(_is_calm(planned) for planned in plan.pods)
    tone = GOOD if calm else BAD if plan.answer in (Answer.BLOCKED, Answer.OUTAGE) else WARN
    lines = wrapped(headline(plan), width, f"bold {tone}") + notes(warning_texts(plan), width)
    for planned in sorted(plan.pods, key=lambda planned: list(_VERDICTS).index(planned.verdict)):
        troubled = planned.verdict is Verdict.EVICT and not _is_calm(planned)
        verdict = (f"{planned.verdict:<9}", f"bold {WARN if troubled else _VERDICTS[planned.verdict]}")
        lines.append(line(verdict, f"{planned.pod.namespace}/{planned.pod.name}"))
        lines += wrapped(reason_text(planned), width, FAINT, _INDENT)
        if fit := fit_text(planned):
            lines += wrapped(fit, width, FAINT if _is_calm(planned) else WARN, _INDENT)
        if fix := fix_text(plan, planned):
            lead = "to unblock" if planned.verdict is Verdict.BLOCKED else "to mend it"
            lines += wrapped(f"{lead}: {fix}", width, ACCENT, _INDENT)
    return [*lines, Text(), *wrapped(f"Not checked: {', '.join(not_checked(plan))}.", width, FAINT)]


def eviction_lines(evictions: Sequence[Eviction], width: int) -> list[Text]:
    lines = []
    for eviction in sorted(evictions, key=lambda eviction: list(_STATES).index(eviction.state)):
        lines.append(line((f"{eviction.state:<13}", _STATES[eviction.state]), eviction.pod))
        lines += wrapped(eviction.detail, width, FAINT, " " * 13) if eviction.detail else []
    return lines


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
