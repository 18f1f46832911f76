"""A column of loads. The decimal mark and the unit are decided for the whole column."""

import re
from collections.abc import Sequence

from cockpit.decode.trace.cells import Cell
from cockpit.model.text import clean

_MISSING = {"", "-", "–", "—", "null", "nan", "n/a", "#n/a", "na", "none", "undefined", "no data"}
_LOAD = re.compile(
    r"\+?(?P<digits>\d[\d.,]*(?:[\s'\u2019]\d{3}[\d.,]*)*|[.,]\d+)(?P<exponent>[eE][+-]?\d{1,2})?"
    r"(?:\s*(?P<prefix>[kKM]|Mil|Bil)(?=\s|$)|(?P<milli>m)$)?\s*(?P<unit>[^\d\s.,:/+-][^\d]*)?"
)
_FACTORS = {None: 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9, "m": 1e-3}
_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}
_LARGEST = 1e15


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def is_load(text: str) -> bool:
    return len(text) <= 60 and bool(_LOAD.fullmatch(text.removeprefix("-")))


def read_loads(cells: Sequence[Cell], mark: str) -> tuple[list[float | None], str]:
    """The loads and their unit. `mark` is the decimal mark to assume where the column does not show it."""
    matches = {cell: _match(cell) for cell in cells if not is_missing(cell.text)}
    digits = {cell: re.sub(r"[\s'\u2019]", "", match["digits"]) for cell, match in matches.items()}
    mark = _decimal_mark(digits, mark)
    unit = next((match["unit"] or "" for match in matches.values()), "")
    loads = {}
    for cell, match in matches.items():
        if not _WRITTEN_WITH[mark].fullmatch(digits[cell]):
            raise cell.error(f'is not a number with the decimal mark "{mark}", as the others are')
        if (match["unit"] or "") != unit:
            raise cell.error("has another unit than the first row; export the numbers unformatted")
        plain = digits[cell].replace("," if mark == "." else ".", "").replace(",", ".")
        loads[cell] = float(plain + (match["exponent"] or "")) * _FACTORS[match["prefix"] or match["milli"]]
        if loads[cell] > _LARGEST:
            raise cell.error(f"is above the limit of {_LARGEST:g}")
    return [loads.get(cell) for cell in cells], clean(unit, 20)


def _match(cell: Cell) -> re.Match[str]:
    if not is_load(cell.text):
        raise cell.error("is not a number")
    if match := _LOAD.fullmatch(cell.text):
        return match
    raise cell.error("is negative, which a load cannot be")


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
