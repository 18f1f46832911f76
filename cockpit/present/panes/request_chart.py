"""Draws the prober's requests second by second: the replies of each version, and the lost ones."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.model.probing import Counts, Tally
from cockpit.model.text import count, span
from cockpit.model.workload import Workload
from cockpit.present.layout import BAD, FAINT, GOOD, block, line, short
from cockpit.present.panes.view import Frame, version_colours

_MOST_SECONDS, _MOST_VERSIONS, _TALLEST, _WIDEST_SECOND = 300, 3, 4, 4


def chart_height(tally: Tally) -> int:
    """Gives the least height at which every version has a row."""
    return min(len(tally.plain.versions), _MOST_VERSIONS) + 2


def request_chart(tally: Tally, frame: Frame, height: int, revisions: Sequence[Workload]) -> list[Text]:
    """Draws a row for each version and one for the losses. With too few lines it draws only the losses."""
    versions = list(tally.plain.versions.items())[None if frame.full else -_MOST_VERSIONS :]
    if not frame.full and height < len(versions) + 1:
        versions = []
    labels = [f"{count(replies, 'reply', 'replies')}, {_version(name)}" for name, replies in versions]
    lost_label = f"{tally.plain.lost:,} lost (×)"
    # In steps of four, so that the columns do not shift as a count grows by a digit.
    indent = max(len(label) + 2 for label in [*labels, lost_label]) // 4 * 4 + 4
    last = int(tally.stopped or frame.now) - 1
    shown, elapsed = min(frame.width - indent, _MOST_SECONDS), max(1, last - int(tally.started) + 1)
    wide = max(1, min(_WIDEST_SECOND, shown // elapsed))  # a short run gets more columns to the second
    if frame.brief:
        shown = min(shown, elapsed * wide)
    seconds = [tally.seconds.get(last - age // wide, Counts()) for age in range(shown - 1, -1, -1)]
    tall = max(1, min(_TALLEST, (height - 2) // max(1, len(versions))))
    lines, colours = [], version_colours(tally.plain.versions, revisions)
    for (name, _), label in zip(versions, labels, strict=True):
        # An eighth short of the top, which keeps one version's bars apart from the next one's.
        eighths = [min(1, c.versions.get(name, 0) / max(tally.rate, 1)) * (8 * tall - 1) for c in seconds]
        for level in reversed(range(tall)):
            bars = "".join(block(max(1, bar) - 8 * level) if bar else " " for bar in eighths)
            lines.append(Text(f"{'' if level else label:<{indent}}{bars}", colours[name]))
    losses = line((f"{lost_label:<{indent}}", BAD if tally.plain.lost else FAINT))
    for counts in seconds:
        if counts.lost:
            losses.append("×", f"bold {BAD}")
        else:
            losses.append("·" if counts.requests else " ", GOOD)
    lines.append(losses)
    start, end = f"{span(shown / wide)} {'before' if tally.stopped or frame.brief else 'ago'}", "now"
    if tally.stopped or frame.brief:
        end = "the end"
    if (frame.full or len(lines) < height) and shown > len(start + end):
        lines.append(Text(f"{'':<{indent}}{start}{end:>{shown - len(start)}}", FAINT))
    return lines


def _version(name: str) -> str:
    return "no version" if name == "unknown" else short(name, 16)
