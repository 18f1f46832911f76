"""Draws the rounds that a lesson compares: for each label, the lost requests as a large figure and a bar."""

from collections.abc import Mapping

from rich.text import Text

from cockpit.model.probing import Counts
from cockpit.model.text import count
from cockpit.present.layout import BAD, FAINT, GOOD, line, side_by_side
from cockpit.present.panes.round_totals import LOST, loss_bar
from cockpit.present.panes.view import Frame
from cockpit.present.projector.digits import large
from cockpit.present.projector.room import spaced
from cockpit.present.words.loss import percent


def totals_picture(totals: Mapping[str, Counts], frame: Frame) -> list[Text]:
    each = (frame.height - 1) // len(totals)  # the last line is the key
    tall = min(10, each - 1 - (each > 4))
    if tall < 3:
        return []
    figures = [str(counts.lost) if counts.requests else "?" for counts in totals.values()]
    longest = max(map(len, figures))
    # Each figure gets room by its length, so that all are drawn at one size.
    drawn = [large(figure, frame.width * 2 // 5 * len(figure) // longest, tall) for figure in figures]
    wide = max(len(rows[0]) for rows in drawn)
    blocks = []
    for (label, counts), rows in zip(totals.items(), drawn, strict=True):
        colour = BAD if counts.lost else GOOD if counts.requests else FAINT
        figure = [Text()] * ((tall - len(rows)) // 2) + [Text(row.rjust(wide), colour) for row in rows]
        bar = [loss_bar(counts, frame.width - wide - 3)] * tall
        title = line((f" {label} ", "bold reverse"), (f"  {_total_text(counts)}", f"bold {colour}"))
        blocks.append([title, *side_by_side([figure, bar], wide, 3)])
    return spaced([*blocks, [line(LOST, " lost  ", ("█", GOOD), " answered")]], frame.height)


def _total_text(counts: Counts) -> str:
    if not counts.requests:
        return "no request was counted"
    share = f" ({percent(counts.lost / counts.requests)}%)" if counts.lost else ""
    return f"{counts.lost:,} of {count(counts.requests, 'request')} lost{share}"
