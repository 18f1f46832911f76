"""Shows the audit's findings as text and as plain data."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.audit.finding import Finding, Severity
from cockpit.model.record import Json
from cockpit.model.text import count, listing
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, wrapped
from cockpit.present.words.findings import finding_words
from cockpit.present.words.repeated_findings import group_words, own_detail, shared_words

_SEVERITIES = {Severity.ERROR: BAD, Severity.WARNING: WARN, Severity.INFO: FAINT}
_INDENT = " " * 9


def grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Puts together the findings that say the same of several objects, at the place of the first."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        key = (finding.in_system_namespace, finding.severity, finding.rule, shared_words(finding))
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def _headline(findings: Sequence[Finding]) -> tuple[str, str]:
    serious = [finding for finding in findings if finding.severity is not Severity.INFO]
    gaps = count(sum(finding.is_gap for finding in findings), "thing")
    complete = not any(finding.is_gap for finding in findings)
    if not serious and complete:
        return "No warnings or errors.", GOOD
    if not serious:
        return f"Incomplete: {gaps} could not be checked. The rest has nothing to act on.", WARN
    groups = grouped(serious)
    text = f"{count(len(groups), 'finding')} to act on"
    if len(groups) < len(serious):
        text += f", in {count(len(serious), 'place')}"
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
    for alike in grouped(findings):
        if alike[0] is first_of_system:
            lines += [Text(), Text("In system namespaces", f"bold {ACCENT}")]
        lines += [Text(), *_group_lines(alike, width, flags)]
    if skipped:
        text = f"Skipped, as they need a running cluster or a snapshot of one: {listing(skipped, None)}."
        lines += [Text(), *wrapped(text, width, FAINT)]
    return lines


def _group_lines(alike: Sequence[Finding], width: int, flags: Sequence[str]) -> list[Text]:
    first, is_repeated = alike[0], len(alike) > 1
    subject = count(len(alike), "object") if is_repeated else _subject(first)
    severity = (f"{first.severity:<9}", f"bold {_SEVERITIES[first.severity]}")
    lines = [line(severity, (first.rule, "bold"), f"  {subject}")]
    if first.place and not is_repeated:
        lines.append(Text(f"{_INDENT}{_place(first)}", FAINT))
    message, fix = group_words(alike, flags)
    lines += wrapped(message, width, lead=_INDENT)
    for finding in alike if is_repeated else ():
        details = ", ".join(filter(None, [own_detail(finding), _place(finding)]))
        entry = line(_subject(finding), (f"  {details}" if details else "", FAINT))
        lines += wrapped(entry, width, lead=f"{_INDENT}· ")
    return lines + wrapped(f"Fix: {fix}", width, ACCENT, _INDENT)


def _subject(finding: Finding) -> str:
    return f"{finding.kind} {'/'.join(filter(None, [finding.namespace, finding.name]))}"


def _place(finding: Finding) -> str:
    return f"{finding.place.file}:{finding.place.line}" if finding.place else ""


def _words(finding: Finding) -> str:
    return " ".join(map(str, finding_document(finding).values()))


def audit_document(findings: Sequence[Finding], skipped: Sequence[str] = ()) -> Json:
    return {
        "items": list(map(finding_document, findings)),
        "complete": not (skipped or any(finding.is_gap for finding in findings)),
        "skipped": list(skipped),
    }


def finding_document(finding: Finding) -> Json:
    message, fix = finding_words(finding)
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
