"""Draws requests as a stream that flows to the left, with the lost ones marked."""

from rich.text import Text

from cockpit.model.probing import Counts, Tally
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.present.layout import BAD, GOOD, line, short
from cockpit.present.panes.round_totals import LOST, client_totals, compared_rounds, node_test_taught
from cockpit.present.panes.view import Frame, version_colours
from cockpit.present.projector.room import captioned, centred
from cockpit.present.projector.totals import totals_picture

_ROOM_FOR_FIGURES = 14


def stream_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    """A column is one second, and its marks share out that second's requests."""
    if totals := compared_rounds(snapshot):
        return totals_picture(totals, frame)
    if test := node_test_taught(snapshot, frame.now):
        return totals_picture(client_totals(test), frame)
    tally = snapshot.traffic.tally
    if tally is None or tally.problem or frame.height < 2:
        return []
    top = _figures(tally.plain, frame.width) if frame.height >= _ROOM_FOR_FIGURES else []
    colours = version_colours(tally.plain.versions, snapshot.objects.revisions)
    rows, last = frame.height - len(top) - 1, int(tally.stopped or frame.now)
    if not tally.seconds.get(last, Counts()).lost:  # an unfinished second is drawn only to show a loss
        last -= 1
    seconds = range(last - frame.width // 2 + 1, last + 1)
    columns = [_column(tally.seconds.get(second, Counts()), colours, rows) for second in seconds]
    lines = [Text(" ").join(Text(*column[row]) for column in columns) for row in range(rows)]
    return [*top, *lines, _key(tally, seconds, colours, frame.width)]


def _figures(counts: Counts, width: int) -> list[Text]:
    terms = [(str(counts.lost), "lost", BAD if counts.lost else GOOD), (" ", "", "")]
    terms.append((str(counts.requests - counts.lost), "answered", ""))
    return [Text(), *centred(captioned(terms, width, 6), width), Text()] if counts.requests else []


def _key(tally: Tally, seconds: range, colours: dict[str, str], width: int) -> Text:
    earlier = tally.plain.lost - sum(c.lost for at, c in tally.seconds.items() if at >= seconds.start)
    key = line(LOST, f" lost ({earlier:,} earlier)" if earlier else " lost")
    recent = {version for second in seconds for version in tally.seconds.get(second, Counts()).versions}
    for version in [version for version in colours if version in recent][-2:]:
        name = "answered" if version == "unknown" else short(version, 12)
        if len(key) + len(name) + 4 <= width:
            key.append("  ● ", colours[version]).append(name)
    period = f"last {span(len(seconds))}"
    if len(key) + len(period) + 2 <= width:
        key.append(f"{period:>{width - len(key) - 1}}")
    return key


def _column(counts: Counts, colours: dict[str, str], rows: int) -> list[tuple[str, str]]:
    if not counts.requests:
        return [(" ", "")] * rows
    lost = -(-counts.lost * rows // counts.requests)  # rounded up, so that a single loss shows
    replies = [
        colours.get(version, "") for version, number in sorted(counts.versions.items()) for _ in range(number)
    ]
    answered = [("●", replies[n * len(replies) // (rows - lost)]) for n in range(rows - lost)]
    return [LOST] * lost + answered
