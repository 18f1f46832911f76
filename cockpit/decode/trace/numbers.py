"""Reads a column of numbers, with one decimal mark for the whole column."""

import re

from cockpit.decode.trace.cells import Cell

_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}


def read_numbers(written: dict[Cell, str], assumed_mark: str) -> dict[Cell, float]:
    """`written` has each cell's number, less any unit. `assumed_mark` applies if no cell shows the mark."""
    parts = {cell: re.sub(r"[\s'\u2019]", "", text).lower().partition("e") for cell, text in written.items()}
    mark = _decimal_mark({cell: digits for cell, (digits, _, _) in parts.items()}, assumed_mark)
    numbers = {}
    for cell, (digits, _, exponent) in parts.items():
        if not _WRITTEN_WITH[mark].fullmatch(digits):
            raise cell.error(f'is not a number with the decimal mark "{mark}", as the others are')
        plain = digits.replace("," if mark == "." else ".", "").replace(",", ".")
        numbers[cell] = float(f"{plain}e{exponent or 0}")
    return numbers


def _decimal_mark(digits: dict[Cell, str], assumed: str) -> str:
    doubtful = None
    for cell, text in digits.items():
        if not text.isdigit():
            possible = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)]
            if len(possible) == 1:
                return possible[0]
            if not possible:
                raise cell.error("is not a number")
            doubtful = doubtful or cell
    if doubtful and not assumed:
        raise doubtful.error(
            "may hold thousands or decimals; say which with --decimal point or --decimal comma"
        )
    return assumed or "."
