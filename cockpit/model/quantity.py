"""Parses Kubernetes quantities exactly, and the numbers and durations that people type."""

import math
import re
from datetime import datetime, timedelta
from fractions import Fraction
from functools import lru_cache

from cockpit.model.errors import BadInput

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE]))?")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}


def exact(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        raise BadInput(f'"{text}" is not a quantity; write it like 250m, 2 or 128Mi')
    number, exponent, suffix = match.groups("")
    if suffix in _BINARY:
        return Fraction(number) * (1 << 10 * (_BINARY.index(suffix) + 1))
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])


@lru_cache(maxsize=1024)
def milli(text: str | int | float) -> int:
    """Returns a quantity in thousandths, rounded up as Kubernetes does."""
    if isinstance(text, str) and text.endswith("n") and text[:-1].isdecimal():  # as each Pod's CPU use comes
        return -(-int(text[:-1]) // 1_000_000)
    return math.ceil(exact(str(text)) * 1000)


def show(thousandths: int, resource: str = "") -> str:
    if resource == "cpu":
        return f"{thousandths}m"
    units = thousandths / 1000
    if resource == "memory" and units >= 1024:
        power = min(int(math.log2(units)) // 10, len(_BINARY))
        return f"{units / 1024**power:.4g}{_BINARY[power - 1]}"
    return f"{units:.3f}".rstrip("0").rstrip(".")


def typed_number(text: str) -> Fraction:
    """Parses a number like 57, 57% or 57,5, or a quantity like 250m."""
    bare = text.strip().removesuffix("%").strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", bare):
        raise BadInput(f'"{text}" is ambiguous; write {bare.replace(",", "")} or {bare.replace(",", ".")}')
    try:
        number = exact(bare.replace(",", "."))
    except BadInput:
        raise BadInput(f'"{text}" is not a number; write it like 57, 57%, 57.5 or 250m') from None
    if number < 0:
        raise BadInput(f'"{text}" is negative')
    return number


def typed_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise BadInput(f'"{text}" is not a whole number, zero or more')
    return int(text)


def seconds(text: str) -> float:
    """Parses a duration like 90, 90s, 500ms, 1m30s or 7d."""
    bare = text.replace(" ", "")
    if re.fullmatch(r"\d+(\.\d+)?", bare):
        return float(bare)
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h|d)", bare)
    if not parts or "".join(map("".join, parts)) != bare:
        raise BadInput(f'"{text}" is not a duration; write it like 90, 90s or 1m30s')
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def moment(text: str) -> float:
    """Parses a time in ISO 8601. It is local time unless it names a zone."""
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            f'"{text}" is not a time; write it like 2025-03-01T18:00 or 2025-03-01T18:00Z'
        ) from None


def canonical(thousandths: int) -> str:
    """Writes a decimal quantity as the API server would rewrite it."""
    for suffix in ("m", "", "k", "M", "G", "T", "P"):
        if thousandths % 1000 or not thousandths:
            return f"{thousandths}{suffix}"
        thousandths //= 1000
    return f"{thousandths}E"


def deadline(text: str) -> float:
    """Parses a date and time, or a time of day, which means the next such time on this machine's clock."""
    if not re.fullmatch(r"\d{1,2}:\d\d", text.strip()):
        return moment(text)
    now = datetime.now()
    today = moment(f"{now.date()}T{text.strip():0>5}")
    return (
        today if today > now.timestamp() else (datetime.fromtimestamp(today) + timedelta(days=1)).timestamp()
    )


def share(value: int | str, total: int) -> int:
    """Resolves a field that is a count or a percentage of `total`. A percentage is rounded up."""
    return math.ceil(int(value.rstrip("%")) * total / 100) if isinstance(value, str) else value


def share_rounded_down(value: int | str, total: int) -> int:
    return int(value.rstrip("%")) * total // 100 if isinstance(value, str) else value
