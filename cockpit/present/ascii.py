"""Replaces each symbol with ASCII of the same width, for terminals that can show nothing else."""

import codecs
import locale
import os
import sys
from functools import cache

from rich.cells import cell_len

_STAND_INS = {
    "*": "●◆•",
    "o": "○□◇",
    "~": "◌…",
    "x": "×✗",
    "/": "÷",
    "-": "−–─╌╴╶╸╺▔↔┄┈",
    "=": "━═▄▅",
    "|": "│┃║▊▎▏▕▌▐┆┊╎╷╵╻╹",
    ">": "→›▶▸",
    "<": "←",
    "^": "↑▲",
    "v": "↓✓▾▼",
    ".": "·▂▃░",
    ":": "▒",
    "_": "▁",
    "#": "■▆▇█▀",
}
_TABLE = {character: plain for plain, characters in _STAND_INS.items() for character in characters}


@cache
def _plain(character: str) -> str:
    return _TABLE.get(character) or ("+" if "─" <= character <= "╿" else "?" * cell_len(character))


def to_ascii(text: str) -> str:
    return text if text.isascii() else "".join(c if c.isascii() else _plain(c) for c in text)


def ascii_only() -> bool:
    """True if the terminal can show only ASCII.

    Python reads the C locale as UTF-8, so this asks the environment what the user really set.
    """
    if os.environ.get("COCKPIT_ASCII"):
        return os.environ["COCKPIT_ASCII"] != "0"
    if sys.platform == "win32":
        return False
    chosen = os.environ.get("LC_ALL") or os.environ.get("LANG") or ""
    coerced = os.environ.get("LC_CTYPE", "C.UTF-8") == "C.UTF-8" and sys.flags.utf8_mode
    return (chosen in ("C", "POSIX") and bool(coerced)) or codecs.lookup(locale.getencoding()).name != "utf-8"
