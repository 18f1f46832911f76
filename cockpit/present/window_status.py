"""A window as anyone on the cluster sees it, as lines and as JSON."""

from rich.text import Text

from cockpit.model.text import utc
from cockpit.model.window import NodeStep, Phase, WindowStatus
from cockpit.present.documents import Document
from cockpit.present.layout import GOOD, WARN, header, notes, table, wrapped
from cockpit.present.report.window import run_verdict
from cockpit.present.words import handover as words
from cockpit.present.words import window_run as run_words
from cockpit.present.words.gates import awaited_text
from cockpit.present.words.sentences import sentence


def _verdict(step: NodeStep) -> str:
    is_under_way = step.phase not in (Phase.DONE, Phase.NOT_STARTED)
    return "under-way" if is_under_way and not step.failed else run_verdict(step)


def status_lines(status: WindowStatus | None, command: str, width: int) -> list[Text]:
    """`command` is what the user can paste, followed by --resume or --abort."""
    if status is None:
        return [Text(words.NO_WINDOW)]
    lines = wrapped(words.banner_text(status), width, f"bold {GOOD if status.alive else WARN}")
    if (window := status.window) is None:
        return lines
    texts = [sentence(f"It stopped because {window.problem}")] if window.problem else []
    if status.alive and window.wait:
        texts += [f"It is waiting for {awaited_text(window.wait)}.", *window.wait.reasons]
    if status.pause_asked_by and status.alive:
        texts.append(words.pause_text(status))
    texts += map(run_words.alteration_text, window.altered)
    rows = [
        [step.node, run_words.step_state(step), utc(step.began) if step.began else ""]
        for step in window.steps
    ]
    lines += [Text(), *table([header("node", "state", "began"), *rows]), Text(), *notes(texts, width, "", "")]
    return lines if status.alive else [*lines, *map(Text, run_words.next_steps(command))]


def status_document(status: WindowStatus | None) -> Document:
    if status is None:
        return {"window": None}
    window = status.window
    return {
        "window": {
            "id": window and window.id,
            "owner": status.owner or status.note,
            "alive": status.alive,
            "headline": words.banner_text(status),
            "pause_asked_by": status.pause_asked_by or None,
            "waiting_for": (window and window.wait and status.alive and window.wait.awaited) or None,
            "steps": [
                {"node": step.node, "verdict": _verdict(step), "phase": step.phase, "rebooted": step.rebooted}
                for step in (window.steps if window else ())
            ],
        }
    }
