"""Draws requests as a stream that flows to the left, with the lost ones marked."""

from rich.text import Text

from cockpit.model.probing import Counts
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.present.layout import line, short
from cockpit.present.panes.round_totals import LOST, compared_rounds
from cockpit.present.panes.view import Frame, version_colours
from cockpit.present.projector.totals import totals_picture

_TALLEST = 12


def stream_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    """A column is one second, and its marks share out that second's requests."""
    if totals := compared_rounds(snapshot):
        return totals_picture(totals, frame)
    tally = snapshot.traffic.tally
    if tally is None or tally.problem or frame.height < 2:
        return []
    colours = version_colours(tally.plain.versions, snapshot.objects.revisions)
    rows, last = min(_TALLEST, frame.height - 1), int(tally.stopped or frame.now) - 1
    seconds = range(last - frame.width // 2 + 1, last + 1)
    columns = [_column(tally.seconds.get(second, Counts()), colours, rows) for second in seconds]
    lines = [Text(" ").join(Text(*column[row]) for column in columns) for row in range(rows)]
    recent = {version for second in seconds for version in tally.seconds.get(second, Counts()).versions}
    key = line()
    for version in [version for version in colours if version in recent][-2:]:
        key.append("● ", colours[version]).append(
            f"{'answered' if version == 'unknown' else short(version, 12)}  "
        )
    key.append(*LOST).append(" lost")
    period = f"last {span(len(seconds))}"
    if len(key) + len(period) + 2 <= frame.width:
        key.append(f"{period:>{frame.width - len(key) - 1}}")
    return [*lines, key]


def _column(counts: Counts, colours: dict[str, str], rows: int) -> list[tuple[str, str]]:
    if not counts.requests:
        return [(" ", "")] * rows
    lost = -(-counts.lost * rows // counts.requests)  # rounded up, so that a single loss shows
    replies = [
        colours.get(version, "") for version, number in sorted(counts.versions.items()) for _ in range(number)
    ]
    answered = [("●", replies[n * len(replies) // (rows - lost)]) for n in range(rows - lost)]
    return [LOST] * lost + answered
