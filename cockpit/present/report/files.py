"""The report as Markdown, JSON and one self-contained HTML page. Cluster text stays text in each."""

import json
import re
import time
from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from itertools import count
from pathlib import Path

from cockpit.model.errors import BadInput
from cockpit.model.snapshot import Snapshot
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

_HEAD = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>cockpit report</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">"""


def _leading(snapshot: Snapshot) -> list[Section]:
    return [Section(QUESTIONS[key], sentences) for key, sentences in answers(snapshot).items()]


def _plain(text: str) -> str:
    """Markdown that shows exactly this text, with no link, tag or emphasis."""
    text = re.sub(r"([\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.|^[-+](?= )|(?<=^\d)[.)](?= ))", r"\\\1", text)
    return escape(text, quote=False)


def markdown(chapters: Sequence[Snapshot]) -> str:
    lines = []
    for snapshot in chapters:
        lines += [f"# {_plain(title(snapshot))}", "", period(snapshot), ""]
        for section in _leading(snapshot) + details(snapshot):
            lines += [f"## {_plain(section.title)}", "", *(f"- {_plain(text)}" for text in section.sentences)]
            rows = [f"| {' | '.join(map(_plain, row))} |" for row in section.table]
            lines += [rows[0], "|---" * len(section.table[0]) + "|", *rows[1:], ""] if rows else [""]
    return "\n".join(lines)


def _section(section: Section, style: str = "") -> str:
    rows = (
        "<tr>"
        + "".join(f"<td>{escape(cell)}</td>" if number else f"<th>{escape(cell)}</th>" for cell in row)
        + "</tr>"
        for number, row in enumerate(section.table)
    )
    body = "".join(f"<p>{escape(text)}</p>" for text in section.sentences)
    body += f"<table>{''.join(rows)}</table>" if section.table else ""
    return f'<section class="{style}"><h2>{escape(section.title)}</h2>{body}</section>'


def html(chapters: Sequence[Snapshot]) -> str:
    style = (files("cockpit.present.report") / "report.css").read_text(encoding="utf-8")
    parts = [_HEAD, f"<style>{style}</style></head><body>"]
    for snapshot in chapters:
        parts += [f"<h1>{escape(title(snapshot))}</h1><p>{period(snapshot)}</p>"]
        parts += [
            *(_section(s, "answer") for s in _leading(snapshot)),
            *charts(snapshot),
            *map(_section, details(snapshot)),
        ]
    return "\n".join([*parts, "</body></html>", ""])


FORMATS: dict[str, Callable[[Sequence[Snapshot]], str]] = {
    "md": markdown,
    "html": html,
    "json": lambda chapters: json.dumps(report_document(chapters), indent=2) + "\n",
}


def save_report(chapters: Sequence[Snapshot], folder: Path) -> str:
    """Writes all three forms under a name that is free, and says which."""
    stem = time.strftime("cockpit-report-%Y%m%d-%H%M%S")
    names = (f"{stem}-{number}" if number else stem for number in count())
    name = next(name for name in names if not any(folder.glob(f"{name}.*")))
    try:
        for suffix, render in FORMATS.items():
            with (folder / f"{name}.{suffix}").open("x", encoding="utf-8") as file:
                file.write(render(chapters))
    except OSError as error:
        raise BadInput(f"cannot save the report in {folder}: {error.strerror}") from None
    return f"{folder / name}.md, .html and .json"
