"""Reads Esc as Esc even when more keys follow in the same write. Textual would take those for Alt."""

import re
from collections.abc import Iterable

from textual._xterm_parser import XTermParser
from textual.message import Message

_ESCAPE = "\x1b"
_UNAMBIGUOUS_ESCAPE = "\x1b[27u"  # as the kitty keyboard protocol spells it
# [ and O begin the codes of special keys. Alt-B and Alt-Backspace edit a field, and mean nothing after Esc.
_LONE_ESCAPE = re.compile("\x1b(?=[^\\[Ob\x7f])")
_ALT_F = "\x1bf"


class EscapeParser(XTermParser):
    _ended_with_escape = False

    @property
    def is_waiting(self) -> bool:
        """Is true while the parser waits for the rest of a sequence, until a `tick` gives up on it."""
        return self._timeout_time is not None

    def feed(self, data: str) -> Iterable[Message]:
        begun = self._ended_with_escape and self.is_waiting
        self._ended_with_escape = data.endswith(_ESCAPE)
        if begun:
            return super().feed(_LONE_ESCAPE.sub(_UNAMBIGUOUS_ESCAPE, _ESCAPE + data)[1:])
        if data == _ALT_F:
            return super().feed(data)
        return super().feed(_LONE_ESCAPE.sub(_UNAMBIGUOUS_ESCAPE, data))
