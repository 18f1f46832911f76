"""Draws a bar for each label of rounds that a lesson compares, with the total of those rounds."""

from collections.abc import Mapping

from rich.text import Text

from cockpit.analysis.loss import round_total
from cockpit.model.probing import Counts, NodeTest
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import BAD, FAINT, GOOD, line, wrapped
from cockpit.present.panes.stopwatch import timed_node_test
from cockpit.present.words.loss import loss_text

LOST = ("×", f"bold reverse {BAD}")


def compared_rounds(snapshot: Snapshot) -> dict[str, Counts]:
    """Gives the total for each label that the lesson names, or nothing if it names none."""
    guide, tally = snapshot.scenario.guide, snapshot.traffic.tally
    if guide is None or tally is None or tally.problem:
        return {}
    return {label: round_total(tally, label) for label in guide.rounds}


def node_test_taught(snapshot: Snapshot, now: float) -> NodeTest | None:
    """Gives the node test that a lesson is about. The requests before and after it would blur its loss."""
    guide, tally, test = snapshot.scenario.guide, snapshot.traffic.tally, timed_node_test(snapshot, now)
    if guide and guide.panes and tally and not tally.problem and test and test.plain.requests:
        return test
    return None


def client_totals(test: NodeTest) -> dict[str, Counts]:
    totals = {"a plain client": test.plain, "a client that retries": test.retrying}
    return {name: counts for name, counts in totals.items() if counts.requests}


def loss_bar(counts: Counts, width: int) -> Text:
    """The whole bar is all the requests. Its lost part is rounded up, so that a single loss shows."""
    if not counts.requests:
        return line(("░" * width, FAINT))
    lost = -(-counts.lost * width // counts.requests)
    if counts.lost < counts.requests:
        lost = min(lost, width - 1)
    return line((LOST[0] * lost, LOST[1]), ("█" * (width - lost), GOOD))


def total_lines(totals: Mapping[str, Counts], width: int, height: int) -> list[Text]:
    thick = max(1, min(3, height // len(totals) - 2))
    lines = []
    for label, counts in totals.items():
        lost = f"lost {loss_text(counts)}" if counts.requests else loss_text(counts)
        lines += wrapped(f"{label}: {lost}", width, "bold")
        lines += [loss_bar(counts, width)] * thick
        lines += [Text()] * (height >= 3 * len(totals))
    return lines
