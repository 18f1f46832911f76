"""Lays a report's sections out as lines for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.present.layout import ACCENT, FAINT, header, heading, notes, table, wrapped
from cockpit.present.report.outline import Section


def account_lines(title: str, period: str, sections: Sequence[Section], width: int) -> list[Text]:
    lines = [Text(), Text(title, f"bold {ACCENT}"), Text(period, FAINT)]
    for section in sections:
        lines += [*heading(section.title), *(Text(f"  {line}") for line in section.verbatim)]
        lines += notes(section.sentences, width, "", "  ")
        if section.table:
            rows = table([header(*section.table[0]), *section.table[1:]])
            if max(row.cell_len for row in rows) + 2 > width:
                rows = _with_last_column_below(section.table, width - 2)
            lines += [Text.assemble("  ", row, no_wrap=True) for row in rows]
    return lines


def _with_last_column_below(cells: Sequence[Sequence[str]], width: int) -> list[Text]:
    first, *rows = table([header(*cells[0][:-1]), *(row[:-1] for row in cells[1:])])
    lasts = (wrapped(f"{cells[0][-1]}: {row[-1]}", width, lead="  ") for row in cells[1:])
    return [first, *(text for row, last in zip(rows, lasts, strict=True) for text in (row, *last))]
