"""Draws a window's nodes: as cards where there is room, and otherwise as rows."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.window.timing import running_seconds
from cockpit.model.text import span
from cockpit.model.window import NodeStep, Phase, Window
from cockpit.model.window_picture import NodeContents
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, Column, fitted_table, line
from cockpit.present.layout import window as around
from cockpit.present.names import shortened
from cockpit.present.node_cards import LOWEST_CARD, NodeCard, card_lines, cards_that_fit, pod_marks
from cockpit.present.words import window_run as words
from cockpit.present.words.window import paths

_STAGES = {
    Phase.EVICTING: "evict",
    Phase.REPLACING: "replace",
    Phase.WORKING: "work",
    Phase.RETURNING: "return",
    Phase.SETTLING: "uncordon",
}
_NAMED_STAGES_FROM = 110  # columns of the screen
_FEW_STEPS = 4


def step_mark(step: NodeStep) -> tuple[str, str]:
    if step.failed:
        return "✗", BAD
    if step.skipped:
        return "–", WARN
    if step.phase is Phase.DONE:
        return "✓", GOOD
    return ("·", "") if step.phase is Phase.NOT_STARTED else ("▶", ACCENT)


def node_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    contents = {each.node: each for each in window.picture.nodes} if window.picture else {}
    names = list(dict.fromkeys([*(step.node for step in window.steps), *contents]))
    if not names:
        return []
    if contents and len(names) <= cards_that_fit(width, height):
        return _cards(window, names, contents, now, width, height)
    strip = _strip(window.steps, width, height // 3) if len(window.steps) > _FEW_STEPS and height > 4 else []
    height -= len(strip)
    if contents and height >= LOWEST_CARD and width >= _NAMED_STAGES_FROM:
        wanted = set(_by_interest(window, names)[: cards_that_fit(width, height)])
        return strip + _cards(window, [n for n in names if n in wanted], contents, now, width, height)
    wanted = set(_by_interest(window, names)[: height - 1])
    return strip + _rows(window, [name for name in names if name in wanted], contents, now, width)


def _by_interest(window: Window, names: Sequence[str]) -> list[str]:
    """The nodes that are out come first, then their neighbours, and then the nodes that get their Pods."""
    steps = window.steps
    current = steps.index(window.unfinished[0]) if window.unfinished else len(steps)
    nearest = sorted(range(len(steps)), key=lambda index: abs(index - current - 0.25))
    arrivals = (window.picture and window.picture.arrivals) or ()
    ranked = [
        *(step.node for step in window.under_way),
        *(window.wait.nodes if window.wait else ()),
        *(step.node for step in around(steps, 3, current)),
        *(arrival.node for arrival in arrivals),
        *(steps[index].node for index in nearest),
        *names,
    ]
    known = set(names)
    return [name for name in dict.fromkeys(ranked) if name in known]


def _strip(steps: Sequence[NodeStep], width: int, height: int) -> list[Text]:
    """Gives each node one mark. If there are too many, it keeps the lines around the present node."""
    marks = [(mark, tone or FAINT) for mark, tone in map(step_mark, steps)]
    lines = [line(*marks[start : start + width]) for start in range(0, len(marks), width)]
    current = next((n for n, step in enumerate(steps) if step.phase is not Phase.DONE), len(steps))
    return list(around(lines, height, current // width))


def _stages(step: NodeStep, named: bool) -> Text:
    text = line()
    for stage, name in _STAGES.items():
        if stage is step.phase:
            mark, style = ("✗", f"bold {BAD}") if step.failed else ("▶", f"bold {ACCENT}")
        elif step.phase.reached(stage) and not step.skipped:
            mark, style = "✓", GOOD
        else:
            mark, style = "·", FAINT
        text.append(f"{mark} {name}  " if named else mark, style)
    text.rstrip()
    return text


def _state(step: NodeStep | None, contents: NodeContents | None) -> Text:
    if step is None:
        text = line(("no turn in this window", FAINT))
    else:
        state = "failed" if step.failed else words.step_state(step)
        text = line((state, step_mark(step)[1] or FAINT), (", restarted" if step.rebooted else "", GOOD))
    if contents and not contents.ready:
        text.append(", NotReady", BAD)
    elif contents and contents.cordoned:
        text.append(", cordoned", WARN)
    return text


def _took(window: Window, step: NodeStep | None, now: float) -> str:
    if step is None or not step.began:
        return ""
    return span(running_seconds(window, step.began, step.ended or window.ended or now))


def _moved(step: NodeStep | None) -> str:
    if step is None:
        return ""
    planned = f"{step.planned_pods:,} planned"
    return f"{sum(move.gone for move in step.moves):,} gone ({planned})" if step.began else planned


def _down(step: NodeStep | None) -> Text:
    return Text(f"down: {paths(step.down)}" if step and step.down else "", BAD)


def _cards(
    window: Window,
    names: Sequence[str],
    contents: dict[str, NodeContents],
    now: float,
    width: int,
    height: int,
) -> list[Text]:
    steps, cards = {step.node: step for step in window.steps}, []
    for name in names:
        step = steps.get(name)
        facts = [_state(step, contents.get(name)), _down(step)]
        if step:
            facts.append(line(_stages(step, named=False), (f"  {_took(window, step, now)}", FAINT)))
        mark, tone = step_mark(step) if step else ("·", "")
        if step is None and window.wait and name in window.wait.nodes:
            mark, tone, facts = "▶", ACCENT, [Text("its Pods are being spread", ACCENT)]
        cards.append(NodeCard(name, mark, tone, [fact for fact in facts if fact], contents.get(name)))
    return card_lines(cards, width, height)


def _rows(
    window: Window, names: Sequence[str], contents: dict[str, NodeContents], now: float, width: int
) -> list[Text]:
    labels = shortened([*(step.node for step in window.steps), *contents], max(13, width // 4))
    by_node = {step.node: step for step in window.steps}
    steps, named = [by_node.get(name) for name in names], width >= _NAMED_STAGES_FROM
    pods = [pod_marks(contents[name].pods, width // 5) if name in contents else Text() for name in names]
    columns = [
        Column("node", [Text(labels[name], "bold") for name in names]),
        Column("steps", [_stages(step, named) if step else Text() for step in steps]),
        Column("state", [_state(by_node.get(name), contents.get(name)) for name in names]),
        Column("Pods", pods, goes=1),
        Column("time", [Text(_took(window, step, now)) for step in steps], goes=2),
        Column("Pods to move", [Text(_moved(step), FAINT) for step in steps], goes=3),
        Column("", list(map(_down, steps))),
    ]
    return fitted_table(columns, width)
