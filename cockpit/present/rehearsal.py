"""A rehearsal's report, as lines and as JSON."""

from rich.text import Text

from cockpit.analysis.window.rehearsal import Rehearsal, RehearsalOutcome
from cockpit.model.text import count, span
from cockpit.model.window import NodeStep, WindowOptions
from cockpit.present.documents import Document
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, header, heading, notes, table, wrapped
from cockpit.present.report.window import plan_mistakes, run_verdict
from cockpit.present.report.window_document import availability_document, window_document
from cockpit.present.words import copy as copy_words
from cockpit.present.words import rehearsal as words

_MARKS = {RehearsalOutcome.COMPLETES: ("✓", GOOD), RehearsalOutcome.UNKNOWN: ("?", WARN)}
_MOST_WORKLOADS = 30


def _verdict(rehearsal: Rehearsal, step: NodeStep) -> str:
    """A step that its last check refuses has not begun."""
    return "failed" if step is rehearsal.stuck_at else run_verdict(step)


def _mistakes(rehearsal: Rehearsal) -> list[str]:
    return [*words.wrong_texts(rehearsal), *plan_mistakes(rehearsal.window)]


def rehearsal_lines(rehearsal: Rehearsal, options: WindowOptions, width: int) -> list[Text]:
    def paragraphs(texts: list[str], style: str = "") -> list[Text]:
        return notes(texts, width, style, "  ")

    def indented(rows: list[Text]) -> list[Text]:
        return [Text.assemble("  ", row, no_wrap=True) for row in rows]

    mark, tone = _MARKS.get(rehearsal.outcome, ("✗", BAD))
    copy = rehearsal.copy
    ready = sorted(rehearsal.window.workloads, key=lambda each: (each.fewest_ready, each.workload.path))
    lines = wrapped(words.headline(rehearsal), width, f"bold {tone}", f"{mark} ")
    lines += paragraphs(words.outcome_texts(rehearsal))
    nodes = [
        [
            step.node,
            step.verdict,
            _verdict(rehearsal, step).replace("failed", "stuck").replace("-", " "),
            f"{len(step.moves):,}",
            "-" if (seconds := rehearsal.seconds_of(step)) is None else span(seconds),
        ]
        for step in rehearsal.window.steps
    ]
    lines += [
        *heading("Nodes"),
        *indented(table([header("Node", "Plan", "Copy", "Pods moved", "Takes"), *nodes])),
    ]
    dipped = [each for each in ready if each.fewest_ready < each.ready_before]
    rows = [
        [each.workload.path, f"{each.ready_before:,}", f"{each.fewest_ready:,}"]
        for each in dipped[:_MOST_WORKLOADS]
    ]
    lines += heading("Fewest Ready Pods")
    if rows:
        lines += indented(table([header("Workload", "At the start", "Fewest"), *rows]))
    if len(dipped) > len(rows):
        lines += paragraphs(
            [f"{len(dipped) - len(rows):,} more kept at least as many Ready Pods; -o json lists them all."]
        )
    if steady := len(ready) - len(dipped):
        lines += paragraphs([f"{count(steady, 'workload')} never had fewer Ready Pods than at the start."])
    if reasons := words.plan_texts(rehearsal):
        lines += [*heading("What the plan said"), *paragraphs(reasons)]
    lines += heading("What the plan got wrong")
    lines += paragraphs(_mistakes(rehearsal) or ["Nothing that this rehearsal showed."])
    lines += [*heading("What this does not prove"), *paragraphs([copy_words.copy_text(copy)])]
    return (
        lines
        + paragraphs(copy_words.flaw_texts(copy), WARN)
        + paragraphs([words.skipped_text(options)], FAINT)
    )


def rehearsal_document(rehearsal: Rehearsal) -> Document:
    window, copy, stuck = rehearsal.window, rehearsal.copy, rehearsal.stuck_at
    run = window_document(window, window.began, rehearsal.checks)
    steps = [
        {
            key: value
            for key, value in document.items()
            if key not in ("began", "work_began", "work_ended", "ended")
        }
        | {"verdict": _verdict(rehearsal, step), "planned": document["planned"] | {"verdict": step.verdict}}
        | {"estimated_seconds": (seconds := rehearsal.seconds_of(step)) and round(seconds)}
        for step, document in zip(window.steps, run["steps"], strict=True)
    ]
    return {
        "ok": rehearsal.ok,
        "rehearsed": True,
        "verdict": rehearsal.outcome,
        "headline": words.headline(rehearsal),
        "finished": rehearsal.finished,
        "stuck": stuck and {"node": stuck.node, "reason": window.problem},
        "estimated_seconds": rehearsal.seconds and round(rehearsal.seconds),
        "steps": steps,
        "fixes": run["fixes"],
        "workloads": [availability_document(each) for each in window.workloads],
        "down": [ref.path for ref in rehearsal.down],
        "plan": {"verdict": rehearsal.plan.answer, "mistakes": _mistakes(rehearsal)},
        "copy": {
            "of": copy.origin,
            "kubernetes": copy.version,
            "missing": list(copy_words.MISSING),
            "pods": copy.pods,
            "pods_replaced": copy.replaced,
            "pods_added": copy.added,
            "refused": list(copy.refused),
        },
    }
