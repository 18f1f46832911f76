"""Draws a node test's stopwatch, which stands in the Spread pane."""

from rich.text import Text

from cockpit.analysis.stopwatch import NodePhase, laps
from cockpit.model.probing import NodeTest
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.present.layout import BAD, FAINT, GOOD, line, notes, table, wrapped
from cockpit.present.panes.view import Frame
from cockpit.present.words.sentences import capital
from cockpit.present.words.stopwatch import lap_note, node_loss_texts, phase_text, windows_text

_FEWEST_LAPS = 3
_STAYS_FOR = 120  # seconds, after the node is back


def timed_node_test(snapshot: Snapshot, now: float) -> NodeTest | None:
    """Gives the latest node test, while it runs and for a time after."""
    test = snapshot.traffic.node_tests[-1] if snapshot.traffic.node_tests else None
    return test if test and now - (test.ended or now) < _STAYS_FOR else None


def stopwatch_lines(test: NodeTest, snapshot: Snapshot, frame: Frame, room: int | None = None) -> list[Text]:
    """Lists the laps around the present that fit in `room` lines. If too few fit, it gives a summary."""
    every, now = laps(test, snapshot.cluster.settings), frame.now
    badge = (" DOWN ", f"bold reverse {BAD}") if test.back is None else (" BACK ", f"bold reverse {GOOD}")
    title = line(badge, (f" {span((test.back or now) - test.stopped)}", "bold"))
    windows = capital(windows_text(test, now))
    if test.elsewhere:
        windows += ". It was not stopped from here, so the start is an estimate"
    heading = wrapped(line(title, f"  {windows}"), frame.width)
    fitting = len(every) if room is None else room - len(heading)
    if fitting < _FEWEST_LAPS:
        reached = max((lap for lap in every if lap.after is not None), key=lambda lap: lap.after or 0)
        if reached.phase is NodePhase.STOPPED:
            state = "the node is still reported Ready"
        else:
            state = f"{phase_text(reached.phase)} after {reached.after:.0f} s"
        coming = next((lap for lap in every if lap.due is not None), None)
        below = f"Next: {phase_text(coming.phase)}, {lap_note(coming, test, now)}" if coming else windows
        return [line(title, f"  {state}"), *wrapped(below, frame.width, FAINT)]
    if fitting < len(every):
        latest = max(index for index, lap in enumerate(every) if lap.after is not None)
        first = min(max(1, latest + 2 - fitting), len(every) - fitting)
        every = every[first : first + fitting]
    rows = [
        [
            Text("·" if lap.after is None else f"{lap.after:+.1f} s", "bold"),
            Text(phase_text(lap.phase), FAINT if lap.after is None else ""),
            Text(lap_note(lap, test, now), FAINT),
        ]
        for lap in every
    ]
    # Unless this pane has the whole screen, the Probe pane shows the losses.
    losses = notes(map(capital, node_loss_texts(test)), frame.width, "", "") if frame.full else []
    return [*heading, *table(rows), *losses]
