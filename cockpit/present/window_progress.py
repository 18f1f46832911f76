"""A running window: its live screen, and its news for a log."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.window.outcome import did_harm, went_down
from cockpit.model.text import clock, count, span
from cockpit.model.window import Ending, Move, NodeStep, Phase, ServiceLoss, Touched, Window
from cockpit.present.layout import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    WARN,
    cut,
    header,
    line,
    meter,
    notes,
    table,
    wrapped,
)
from cockpit.present.layout import window as around
from cockpit.present.names import shortened
from cockpit.present.words import window_run as words
from cockpit.present.words.gates import awaited_text
from cockpit.present.words.loss import failures_text, loss_text
from cockpit.present.words.window import paths

_STAGES = {
    Phase.EVICTING: "evict",
    Phase.REPLACING: "replace",
    Phase.WORKING: "work",
    Phase.RETURNING: "return",
    Phase.SETTLING: "uncordon",
}
_NAMED_STAGES_FROM = 110  # columns
_BRIEF_SECONDS = 5  # a log is spared the reasons of a shorter wait
_TONES = {None: "", Ending.DONE: GOOD, Ending.STOPPED: BAD, Ending.ABORTED: WARN}


def window_lines(
    window: Window, now: float, width: int, height: int, output: Sequence[str] = ()
) -> list[Text]:
    """`output` is what the commands have printed."""
    done = (
        sum(list(Phase).index(step.phase) for step in window.steps)
        / (len(Phase) - 1)
        / max(1, len(window.steps))
    )
    tone = BAD if did_harm(window) else _TONES[window.ending]
    top = wrapped(words.headline(window, now), width, f"bold {tone}")
    top.append(meter(done, min(width, 60), GOOD))
    wait, losses = _wait_lines(window, now, width), _loss_lines(window.losses, width)
    room = height - len(top) - len(losses) - 2
    nodes = _node_lines(window, now, width, max(4, room // 2))
    wait = cut(wait, max(2, min(room - len(nodes) - 1, room // 2)))
    room -= len(nodes) + len(wait)
    printed = _section(
        "The command's output", [Text(f"  {text}", FAINT) for text in output[-(room // 2 - 2) :]]
    )
    printed = printed if room >= 8 and not window.ending else []
    moves = _move_lines(window, room - len(printed))
    return [*top, Text(), *nodes, *([Text(), *wait] if wait else []), *moves, *printed, *losses][:height]


def _section(title: str, lines: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold"), *lines] if lines else []


def _stages(step: NodeStep, named: bool) -> Text:
    text = line()
    for stage, name in _STAGES.items():
        if stage is step.phase:
            mark, style = ("✗", f"bold {BAD}") if step.failed else ("●", f"bold {ACCENT}")
        else:
            mark, style = ("✓", GOOD) if step.phase.reached(stage) else ("·", FAINT)
        text.append(f"{mark} {name}  " if named else mark, style)
    return text


def _state(step: NodeStep) -> Text:
    if step.failed:
        return Text("failed", BAD)
    if step.phase is Phase.DONE:
        return Text("deleted" if step.deleted else "done", GOOD)
    return Text(words.PHASES[step.phase], FAINT if step.phase is Phase.NOT_STARTED else ACCENT)


def _node_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    current = window.steps.index(window.unfinished[0]) if window.unfinished else len(window.steps)
    steps = around(window.steps, height - 1, current)
    names = shortened((step.node for step in window.steps), max(13, width // 3))
    rows: list[Sequence[str | Text]] = [header("node", "steps", "state", "Pods moved", "time", "")]
    for step in steps:
        moved = f"{sum(move.gone for move in step.moves):,}" if step.began else ""
        moved = f"{moved} ({step.planned_pods:,} planned)".strip()
        took = span((step.ended or window.ended or now) - step.began) if step.began else ""
        down = Text(f"down: {paths(step.down)}" if step.down else "", BAD)
        rows.append(
            [
                Text(names[step.node], "bold"),
                _stages(step, width >= _NAMED_STAGES_FROM),
                _state(step),
                moved,
                took,
                down,
            ]
        )
    return table(rows)


def _wait_lines(window: Window, now: float, width: int) -> list[Text]:
    if window.ending is Ending.STOPPED:
        return notes(words.state_texts(window), width)
    if (wait := window.wait) is None:
        return []
    text = f"Waiting for {awaited_text(wait)} ({span(now - wait.since)} so far)"
    return [*wrapped(text, width, f"bold {WARN}"), *notes(wait.reasons, width, "", "  ")]


def _move_lines(window: Window, height: int) -> list[Text]:
    moves: list[Move] = [move for step in window.under_way for move in step.moves]
    touched = {each.workload: each for step in window.under_way for each in step.touched}
    moves.sort(key=lambda move: move.gone)
    rows = [
        [
            line(("  ✓ ", GOOD) if move.gone else ("  ◌ ", WARN), f"{move.namespace}/{move.name}"),
            Text("has left" if move.gone else "is terminating", FAINT),
            _ready(touched.get(move.workload) if move.workload else None),
        ]
        for move in moves[: max(0, height - 2)]
    ]
    title = "Moving Pods" if len(rows) == len(moves) else f"Moving Pods ({len(rows):,} of {len(moves):,})"
    return _section(title, table(rows))


def _ready(each: Touched | None) -> Text:
    if each is None or not each.ready_before:
        return Text()
    tone = GOOD if each.ready >= each.ready_before else WARN if each.ready else BAD
    pods = "●" * each.ready + "○" * (each.ready_before - each.ready)
    text = f"{each.workload.name} has {each.ready:,} Ready, and had {each.ready_before:,}"
    return line((f"{pods} " if len(pods) <= 8 else "", tone), text)


def _loss_lines(losses: Sequence[ServiceLoss], width: int) -> list[Text]:
    if not losses:
        return [Text(), Text("No Service is probed, so lost requests are not counted.", FAINT)]
    rows = [
        [
            Text(f"  {loss.service}"),
            Text(loss_text(loss.counts), BAD if loss.counts.lost else GOOD),
            Text(failures_text(loss.counts), FAINT),
            Text(
                f"{loss.uncounted:,} not counted" if loss.uncounted else loss.problem and "with a gap", WARN
            ),
        ]
        for loss in losses
    ]
    return _section("Requests lost", table(rows))


class WindowNews:
    """A line for each thing that has happened since it was last asked."""

    def __init__(self) -> None:
        self._told: set[object] = set()

    def lines(self, window: Window, now: float) -> list[Text]:
        news: list[tuple[object, str]] = []
        for step in window.steps:
            if step.phase is not Phase.NOT_STARTED:
                news.append(((step.node, step.phase), f"{step.node}: {words.PHASES[step.phase]}"))
            if step.phase is Phase.EVICTING:
                names = (f"{move.namespace}/{move.name}" for move in step.moves)
                news += [((step.node, name), f"{step.node}: evicted {name}") for name in names]
            if step.uncordoned_early:
                news.append(((step.node, "uncordoned early"), words.uncordoned_early_text(step.node)))
        news += [(ref, f"{ref.full_name} has had no Ready Pod") for ref in went_down(window)]
        if wait := window.wait:
            news.append((wait.since, f"Waiting for {awaited_text(wait)}"))
            slow = now - wait.since > _BRIEF_SECONDS
            news += [((wait.since, reason), f"  {reason}") for reason in wait.reasons if slow]
        for loss in window.losses:
            if lost := loss.counts.lost:
                key = (loss.service, len(window.unfinished), lost.bit_length())
                news.append((key, f"{loss.service} has lost {count(lost, 'request')}"))
        fresh = [line((f"{clock(now)} ", FAINT), text) for key, text in news if key not in self._told]
        self._told.update(key for key, _ in news)
        return fresh
