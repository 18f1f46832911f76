"""Plans, drains and audit findings, as the dialogs and the commands show them."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.actions.ledger import Debt
from cockpit.actions.plan import Plan
from cockpit.analysis.audit import Finding
from cockpit.analysis.drain import BLOCKED, EVICT, SKIP, WAIT, DrainPlan
from cockpit.model.snapshot import Eviction
from cockpit.model.text import count, span
from widgets.views.common import ACCENT, BAD, FAINT, GOOD, WARN, line, notes, wrapped

_VERDICTS = {BLOCKED: BAD, WAIT: WARN, EVICT: GOOD, SKIP: FAINT}
_STATES = {"failed": BAD, "waiting": WARN, "evicting": "", "terminating": ACCENT, "gone": GOOD}
_SEVERITIES = {"error": BAD, "warning": WARN, "info": FAINT}
_INDENT = " " * 9


def _field(name: str, text: str, width: int, style: str = "") -> list[Text]:
    rows = wrapped(text, width - len(_INDENT), style)
    return [line((f"{'' if index else name:<{len(_INDENT)}}", FAINT), row) for index, row in enumerate(rows)]


def plan_lines(plan: Plan, context: str, width: int) -> list[Text]:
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


def drain_lines(plan: DrainPlan, width: int) -> list[Text]:
    lines = notes(plan.warnings, width)
    for fate in sorted(plan.fates, key=lambda fate: list(_VERDICTS).index(fate.verdict)):
        lines.append(
            line(
                (f"{fate.verdict:<9}", f"bold {_VERDICTS[fate.verdict]}"),
                f"{fate.pod.namespace}/{fate.pod.name}",
            )
        )
        lines += wrapped(fate.reason, width, FAINT, _INDENT)
        lines += wrapped(fate.fit, width, FAINT if fate.fits else WARN, _INDENT) if fate.fit else []
        lines += wrapped(f"to unblock: {fate.fix}", width, ACCENT, _INDENT) if fate.fix else []
    return [*lines, Text(), *wrapped(f"Not checked: {', '.join(plan.not_checked)}.", width, FAINT)]


def eviction_lines(evictions: Sequence[Eviction], width: int) -> list[Text]:
    lines = []
    for eviction in sorted(evictions, key=lambda eviction: list(_STATES).index(eviction.state)):
        lines.append(line((f"{eviction.state:<13}", _STATES[eviction.state]), eviction.pod))
        lines += wrapped(eviction.detail, width, FAINT, " " * 13) if eviction.detail else []
    return lines


def finding_lines(findings: Sequence[Finding], width: int) -> list[Text]:
    serious = sum(finding.severity != "info" for finding in findings)
    lines = [
        Text(
            f"{count(serious, 'finding')} to act on." if serious else "No warnings or errors.",
            f"bold {WARN if serious else GOOD}",
        )
    ]
    for finding in findings:
        subject = f"{finding.kind} {'/'.join(filter(None, [finding.namespace, finding.name]))}"
        lines += [
            Text(),
            line(
                (f"{finding.severity:<9}", f"bold {_SEVERITIES[finding.severity]}"),
                (finding.rule, "bold"),
                f"  {subject}",
            ),
        ]
        lines += wrapped(finding.message, width, lead=_INDENT) + wrapped(
            f"fix: {finding.fix}", width, ACCENT, _INDENT
        )
    return lines


def debt_lines(debts: Sequence[Debt], now: float) -> list[Text]:
    return [
        row
        for debt in debts
        for row in (
            Text(f"{debt.node} is still {debt.state} (for {span(now - debt.since)}). To restore it:", WARN),
            Text(f"  {debt.restore}", ACCENT),
        )
    ]
