"""Audit findings, as text and as plain data."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.audit.finding import Finding, Severity
from cockpit.model.record import Json
from cockpit.model.text import count
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, wrapped
from cockpit.present.words.findings import message_and_fix

_SEVERITIES = {Severity.ERROR: BAD, Severity.WARNING: WARN, Severity.INFO: FAINT}
_INDENT = " " * 9


def finding_lines(findings: Sequence[Finding], width: int) -> list[Text]:
    serious = sum(finding.severity is not Severity.INFO for finding in findings)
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
        message, fix = message_and_fix(finding.evidence)
        lines += wrapped(message, width, lead=_INDENT) + wrapped(f"fix: {fix}", width, ACCENT, _INDENT)
    return lines


def finding_document(finding: Finding) -> Json:
    message, fix = message_and_fix(finding.evidence)
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "namespace": finding.namespace,
        "kind": finding.kind,
        "name": finding.name,
        "message": message,
        "fix": fix,
    }
