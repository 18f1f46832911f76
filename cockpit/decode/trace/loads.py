"""Reads a column of loads, which all have the same unit."""

import re
from collections.abc import Sequence

from cockpit.decode.trace.cells import Cell
from cockpit.decode.trace.numbers import read_numbers
from cockpit.model.text import clean

_MISSING = {"", "-", "–", "—", "null", "nan", "n/a", "#n/a", "na", "none", "undefined", "no data"}
_LOAD = re.compile(
    r"\+?(?P<number>(?:\d[\d.,]*(?:[\s'\u2019]\d{3}[\d.,]*)*|[.,]\d+)(?:[eE][+-]?\d{1,2})?)"
    r"(?:\s*(?P<prefix>[kKM]|Mil|Bil)(?=\s|$)|(?P<milli>m)$)?\s*(?P<unit>[^\d\s.,:/+-][^\d]*)?"
)
_FACTORS = {None: 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9, "m": 1e-3}
_LARGEST = 1e15


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def is_load(text: str) -> bool:
    return len(text) <= 60 and bool(_LOAD.fullmatch(text.removeprefix("-")))


def read_loads(cells: Sequence[Cell], mark: str) -> tuple[list[float | None], str]:
    """Gives the loads and their unit. `mark` is the decimal mark to assume if the column shows none."""
    matches = {cell: _match(cell) for cell in cells if not is_missing(cell.text)}
    loads = read_numbers({cell: match["number"] for cell, match in matches.items()}, mark)
    unit = next((match["unit"] or "" for match in matches.values()), "")
    for cell, match in matches.items():
        if (match["unit"] or "") != unit:
            raise cell.error("has another unit than the first row; export the numbers unformatted")
        loads[cell] *= _FACTORS[match["prefix"] or match["milli"]]
        if loads[cell] > _LARGEST:
            raise cell.error(f"is above the limit of {_LARGEST:g}")
    return [loads.get(cell) for cell in cells], clean(unit, 20)


def _match(cell: Cell) -> re.Match[str]:
    if not is_load(cell.text):
        raise cell.error("is not a number")
    if match := _LOAD.fullmatch(cell.text):
        return match
    raise cell.error("is negative, which a load cannot be")
