"""Shows the audit's findings as text and as plain data."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.audit.finding import Finding, Severity
from cockpit.model.record import Json
from cockpit.model.text import count, listing
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, wrapped
from cockpit.present.words.findings import message_and_fix

_SEVERITIES = {Severity.ERROR: BAD, Severity.WARNING: WARN, Severity.INFO: FAINT}
_INDENT = " " * 9


def _headline(findings: Sequence[Finding]) -> tuple[str, str]:
    serious = [finding for finding in findings if finding.severity is not Severity.INFO]
    gaps = count(sum(finding.is_gap for finding in findings), "thing")
    complete = not any(finding.is_gap for finding in findings)
    if not serious and complete:
        return "No warnings or errors.", GOOD
    if not serious:
        return f"Incomplete: {gaps} could not be checked. The rest has nothing to act on.", WARN
    text = f"{count(len(serious), 'finding')} to act on"
    if 0 < (system := sum(finding.in_system_namespace for finding in serious)) < len(serious):
        text += f", {system} of them in system namespaces"
    return f"{text}." if complete else f"{text}. {gaps} could not be checked.", WARN


def finding_lines(
    findings: Sequence[Finding],
    width: int,
    query: str = "",
    skipped: Sequence[str] = (),
    flags: Sequence[str] = (),
) -> list[Text]:
    """Lists the findings, or only those that mention `query`. `flags` go on the commands that it offers."""
    headline, tone = _headline(findings)
    if skipped:
        headline += f" {count(len(skipped), 'rule was', 'rules were')} skipped."
    lines = wrapped(headline, width, f"bold {tone}")
    findings = [finding for finding in findings if query.casefold() in _words(finding).casefold()]
    first_of_system = next((finding for finding in findings if finding.in_system_namespace), None)
    for finding in findings:
        if finding is first_of_system:
            lines += [Text(), Text("In system namespaces", f"bold {ACCENT}")]
        subject = f"{finding.kind} {'/'.join(filter(None, [finding.namespace, finding.name]))}"
        lines += [
            Text(),
            line(
                (f"{finding.severity:<9}", f"bold {_SEVERITIES[finding.severity]}"),
                (finding.rule, "bold"),
                f"  {subject}",
            ),
        ]
        if finding.place:
            lines.append(Text(f"{_INDENT}{finding.place.file}:{finding.place.line}", FAINT))
        message, fix = message_and_fix(finding.evidence, flags)
        lines += wrapped(message, width, lead=_INDENT) + wrapped(f"Fix: {fix}", width, ACCENT, _INDENT)
    if skipped:
        text = f"Skipped, as they need a running cluster or a snapshot of one: {listing(skipped, None)}."
        lines += [Text(), *wrapped(text, width, FAINT)]
    return lines


def _words(finding: Finding) -> str:
    return " ".join(map(str, finding_document(finding).values()))


def audit_document(findings: Sequence[Finding], skipped: Sequence[str] = ()) -> Json:
    return {
        "items": list(map(finding_document, findings)),
        "complete": not (skipped or any(finding.is_gap for finding in findings)),
        "skipped": list(skipped),
    }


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
        **({"file": finding.place.file, "line": finding.place.line} if finding.place else {}),
    }
