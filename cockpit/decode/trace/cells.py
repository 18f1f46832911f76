"""Keeps each cell of a table with its line number, so that an error can point at it."""

from typing import NamedTuple

from cockpit.model.errors import BadInput
from cockpit.model.text import clean


class Cell(NamedTuple):
    line: int
    text: str

    def error(self, problem: str) -> BadInput:
        return BadInput(f'line {self.line}: "{clean(self.text, 60)}" {problem}')
