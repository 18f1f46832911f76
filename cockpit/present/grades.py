"""Lays the class's results out as text, JSON, CSV and HTML. What students wrote stays text in each."""

import csv
import io
import re
import time
from collections import Counter, defaultdict
from dataclasses import asdict
from html import escape

from rich.text import Text

from cockpit.analysis.grading import name_key
from cockpit.model.grades import Grade, Gradebook
from cockpit.model.record import Json
from cockpit.model.text import count, listing, utc
from cockpit.present.layout import BAD, FAINT, GOOD, Column, fitted_table, notes, wrapped
from cockpit.present.report.files import page, section_html
from cockpit.present.report.outline import Section

SELF_REPORTED = (
    "These results are self-reported: a student can edit the file, and nothing here would show it."
)
# A spreadsheet runs a cell that begins like this. Where the list separator is a semicolon, one begins a cell.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_HEADINGS = ("student", "exercise", "solved", "goals", "tries", "hints", "solution", "checked", "file")
_GOES = {"checked": 2, "file": 3, "goals": 1}  # which columns leave a narrow terminal first


def _item(grade: Grade) -> Json:
    result = grade.best.result
    return {
        "student": grade.best.student,
        "exercise": result.exercise,
        "solved": result.solved,
        "goals_met": sum(goal.met for goal in result.goals),
        "goals": len(result.goals),
        "tries": result.tries,
        "hints": result.hints,
        "solution_seen": result.solution_seen,
        "checked_at": utc(result.checked_at),
        "results": len(grade.results),
        "file": grade.best.file,
    }


def _cells(grade: Grade) -> tuple[str, ...]:
    item, more = _item(grade), len(grade.results) - 1
    return (
        item["student"],
        item["exercise"],
        "yes" if item["solved"] else "no",
        f"{item['goals_met']} of {item['goals']}",
        str(item["tries"]),
        str(item["hints"]),
        "seen" if item["solution_seen"] else "-",
        time.strftime("%Y-%m-%d %H:%M", time.localtime(grade.best.result.checked_at)),
        item["file"] + (f" and {more} more" if more else ""),
    )


def _by_exercise(book: Gradebook) -> list[tuple[str, list[Grade]]]:
    found = defaultdict(list)
    for grade in book.grades:
        found[grade.best.result.exercise].append(grade)
    return sorted(found.items())


def _totals(book: Gradebook) -> list[str]:
    return [
        f"{exercise}: {sum(grade.best.result.solved for grade in grades)} of {len(grades)} solved it."
        for exercise, grades in _by_exercise(book)
    ]


def _shared_names(grades: list[Grade]) -> list[str]:
    rows = Counter(name_key(grade.best.student) for grade in grades)
    return [name for name, number in rows.items() if number > 1]


def doubt_texts(book: Gradebook) -> list[str]:
    """Says where the table may have taken two students for one, or one for two."""
    texts = []
    for exercise, grades in _by_exercise(book):
        if names := _shared_names(grades):
            texts.append(
                f"{exercise}: results by {listing(names)} are in several folders and from separate starts, "
                "so each folder has a row. If they are one student's, put them in one folder."
            )
        for grade in grades:
            if (starts := len({each.result.started for each in grade.results})) > 1:
                texts.append(
                    f"{exercise}: {grade.best.student} has results from {starts} separate starts, and the "
                    "best counts. If several students have this name, give each a folder."
                )
        digests = Counter(grade.best.result.digest for grade in grades)
        if len(digests) > 1:
            usual = digests.most_common(1)[0][0]
            others = [grade.best.student for grade in grades if grade.best.result.digest != usual]
            texts.append(f"{exercise}: {listing(others, 10)} had another version of the exercise's file.")
    return texts


def ungraded_texts(book: Gradebook) -> list[str]:
    return [f"{each.file} was not graded: {each.why}." for each in book.ungraded]


def grade_lines(book: Gradebook, width: int) -> list[Text]:
    # Where a name has several rows, only the file tells them apart.
    goes = _GOES | ({"file": 0} if any(_shared_names(each) for _, each in _by_exercise(book)) else {})
    columns = []
    for heading, cells in zip(_HEADINGS, zip(*map(_cells, book.grades), strict=True), strict=True):
        styles = {"yes": GOOD, "no": BAD} if heading == "solved" else {}
        columns.append(
            Column(heading, [Text(cell, styles.get(cell, "")) for cell in cells], goes.get(heading, 0))
        )
    return [
        *fitted_table(columns, width),
        Text(),
        *notes(_totals(book), width, "bold", ""),
        *notes([*doubt_texts(book), *ungraded_texts(book)], width),
        *wrapped(SELF_REPORTED, width, FAINT),
    ]


def grades_document(book: Gradebook) -> Json:
    items = [
        _item(grade)
        | {
            "unmet": [goal.text for goal in grade.best.result.goals if not goal.met],
            "files": [each.file for each in grade.results],
        }
        for grade in book.grades
    ]
    return {
        "self_reported": True,
        "items": items,
        "ungraded": [asdict(each) for each in book.ungraded],
        "notes": [*doubt_texts(book), SELF_REPORTED],
    }


def grades_csv(book: Gradebook) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, bool):
            return str(value).lower()
        return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value

    items = [_item(grade) | {"basis": "self-reported"} for grade in book.grades]
    text = io.StringIO()
    csv.writer(text).writerows([items[0], *(map(cell, item.values()) for item in items)])
    # Excel reads UTF-8 only after a byte order mark. Other programs are spared it where it is not needed.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def grades_html(book: Gradebook) -> bytes:
    sections = [Section("Results", _totals(book), table=[_HEADINGS, *map(_cells, book.grades)])]
    if doubts := doubt_texts(book):
        sections.append(Section("To look into", doubts))
    if book.ungraded:
        sections.append(Section(f"Not graded: {count(len(book.ungraded), 'file')}", ungraded_texts(book)))
    return page([f"<h1>Exercises</h1><p>{escape(SELF_REPORTED)}</p>", *map(section_html, sections)]).encode()
