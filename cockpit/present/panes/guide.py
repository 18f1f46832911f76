"""A scenario's narration, below the panes."""

from rich.text import Text

from cockpit.model.snapshot import Guide
from cockpit.present.layout import ACCENT, WARN, line, wrapped


def guide_lines(guide: Guide, width: int) -> list[Text]:
    badge = " WHAT WILL HAPPEN? " if guide.question else f" {guide.step}/{guide.steps} "
    text = line((badge, f"bold reverse {WARN if guide.question else ACCENT}"), " ", (guide.text, "bold"))
    return wrapped(text, width)
