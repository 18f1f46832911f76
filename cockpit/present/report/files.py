"""Writes the report as Markdown, JSON and one self-contained HTML page. Cluster text stays text in each."""

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Self

from cockpit.journal.fold import Fold
from cockpit.model.errors import BadInput
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import without_credentials
from cockpit.model.watch import Watch
from cockpit.model.window import Window
from cockpit.present.report.charts import charts
from cockpit.present.report.outline import (
    QUESTIONS,
    Section,
    answers,
    details,
    period,
    report_document,
    title,
)
from cockpit.present.report.watch import watch_period, watch_sections, watch_title
from cockpit.present.report.watch_document import watch_document
from cockpit.present.report.window import window_period, window_sections, window_title
from cockpit.present.report.window_document import window_document
from cockpit.system.files import for_owner_only

_HEAD = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>cockpit report</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">"""


@dataclass(frozen=True)
class ReportSubject:
    """The workloads, the window and the watch that a report is about."""

    chapters: Sequence[Snapshot]
    window: Window | None = None
    now: float = 0
    watch: Watch | None = None

    @classmethod
    def of(cls, fold: Fold) -> Self:
        return cls(fold.chapters(), fold.snapshot().window, fold.snapshot().at, fold.snapshot().watch)

    def accounts(self) -> list[tuple[str, str, list[Section]]]:
        """Returns the title, the period and the sections of the window and of the watch."""
        found, window, watch, now = [], self.window, self.watch, self.now
        if window:
            found.append((window_title(window), window_period(window, now), window_sections(window, now)))
        if watch:
            found.append((watch_title(watch), watch_period(watch, now), watch_sections(watch, now)))
        return found


def _leading(snapshot: Snapshot) -> list[Section]:
    return [Section(QUESTIONS[key], sentences) for key, sentences in answers(snapshot).items()]


def _plain(text: str) -> str:
    """Escapes the text so that Markdown shows exactly it, with no link, tag or emphasis."""
    text = without_credentials(text)
    text = re.sub(r"([\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.|^[-+](?= )|(?<=^\d)[.)](?= ))", r"\\\1", text)
    return escape(text, quote=False)


def _markdown_part(heading: str, when: str, sections: Sequence[Section]) -> list[str]:
    lines = [f"# {_plain(heading)}", "", _plain(when), ""]
    for section in sections:
        lines += [f"## {_plain(section.title)}", ""]
        # Nothing that a line holds can end an indented block, as it could a fenced one.
        code = [f"    {line}" for text in section.verbatim for line in without_credentials(text).splitlines()]
        rows = [f"| {' | '.join(map(_plain, row))} |" for row in section.table]
        table = [rows[0], "|---" * len(section.table[0]) + "|", *rows[1:]] if rows else []
        for block in (code, [f"- {_plain(text)}" for text in section.sentences], table):
            lines += [*block, ""] if block else []
    return lines


def markdown(subject: ReportSubject) -> str:
    lines = [row for account in subject.accounts() for row in _markdown_part(*account)]
    for snapshot in subject.chapters:
        lines += _markdown_part(title(snapshot), period(snapshot), _leading(snapshot) + details(snapshot))
    return "\n".join(lines)


def section_html(section: Section, style: str = "") -> str:
    rows = (
        "<tr>"
        + "".join(f"<td>{escape(cell)}</td>" if number else f"<th>{escape(cell)}</th>" for cell in row)
        + "</tr>"
        for number, row in enumerate(section.table)
    )
    code = escape("\n".join(section.verbatim))
    body = f"<pre>{code}</pre>" if code else ""
    body += "".join(f"<p>{escape(text)}</p>" for text in section.sentences)
    body += f"<table>{''.join(rows)}</table>" if section.table else ""
    return f'<section class="{style}"><h2>{escape(section.title)}</h2>{body}</section>'


def page(parts: Sequence[str]) -> str:
    style = (files("cockpit.present.report") / "report.css").read_text(encoding="utf-8")
    return "\n".join([_HEAD, f"<style>{style}</style></head><body>", *parts, "</body></html>", ""])


def html(subject: ReportSubject) -> str:
    parts = []
    for heading, when, sections in subject.accounts():
        parts += [f"<h1>{escape(heading)}</h1><p>{escape(when)}</p>", *map(section_html, sections)]
    for snapshot in subject.chapters:
        parts += [f"<h1>{escape(title(snapshot))}</h1><p>{period(snapshot)}</p>"]
        parts += [
            *(section_html(s, "answer") for s in _leading(snapshot)),
            *charts(snapshot),
            *map(section_html, details(snapshot)),
        ]
    return page([without_credentials(part) for part in parts])


def _json(subject: ReportSubject) -> str:
    document = report_document(subject.chapters)
    if subject.window:
        document["window"] = window_document(subject.window, subject.now)
    if subject.watch:
        document["watch"] = watch_document(subject.watch, subject.now)
    return without_credentials(json.dumps(document, indent=2)) + "\n"


FORMATS: dict[str, Callable[[ReportSubject], str]] = {
    "md": markdown,
    "html": html,
    "json": _json,
}


def save_report(subject: ReportSubject, folder: Path) -> str:
    """Writes all three forms under a name that is not taken, and returns their names."""
    stem = time.strftime("cockpit-report-%Y%m%d-%H%M%S")
    names = (f"{stem}-{number}" if number else stem for number in count())
    name = next(name for name in names if not any(folder.glob(f"{name}.*")))
    try:
        for suffix, render in FORMATS.items():
            with open(folder / f"{name}.{suffix}", "x", encoding="utf-8", opener=for_owner_only) as file:
                file.write(render(subject))
    except OSError as error:
        raise BadInput(f"cannot save the report in {folder}: {error.strerror}") from None
    return f"{folder / name}.md, .html and .json"
