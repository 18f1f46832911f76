"""Reads a load trace from a CSV file."""

from importlib.resources.abc import Traversable

import charset_normalizer

from cockpit.decode.trace.table import Hints, parse_trace
from cockpit.model.errors import BadInput
from cockpit.model.trace import Trace
from cockpit.system.files import MIB, read_at_most

_MOST_BYTES = 64 * MIB


def read_csv_trace(file: Traversable, name: str, hints: Hints) -> Trace:
    text = charset_normalizer.from_bytes(read_at_most(file, _MOST_BYTES, name)).best()
    if text is None:
        raise BadInput(f"{name} is not text. If it is a workbook, save it as CSV")
    return parse_trace(str(text), name, hints)
