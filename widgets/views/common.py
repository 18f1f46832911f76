"""What every view is given and returns, and the marks that they share.

No state is told by colour alone: each has a mark or a word too.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot

T = TypeVar("T")

GOOD, WARN, BAD, ACCENT, FAINT = "green", "yellow", "red", "cyan", "dim"
SERIES = ("cyan", "magenta", "blue", "green")
LEGEND = "● Ready  ○ not Ready  ◌ terminating  × failing  ? unconfirmed"
FOR_EVER, AT_REST = float("inf"), 2.0  # for View.keeps
_BLOCKS = " ▁▂▃▄▅▆▇█"
_BENIGN = ("Running", "Pending", "ContainerCreating", "PodInitializing", "Completed")
_WRAPPER = Console()


@dataclass(frozen=True)
class Frame:
    now: float
    width: int
    height: int
    full: bool = False
    selected: str | None = None  # None while the pane does not have the focus
    brief: bool = False  # for a command's output, which has no history to draw and no keys

    @property
    def roomy(self) -> bool:
        return self.full or self.height >= 7


@dataclass(frozen=True)
class View:
    answer: str
    lines: list[Text] = field(default_factory=list)
    tone: str = ""
    footnote: str = ""
    choices: Sequence[str] = ()  # what the arrow keys step through
    cursor: int | None = None  # the line of the selected choice
    figure: str = ""  # for the projector
    caption: str = ""
    keeps: float = 0  # seconds for which it need not be drawn again, if nothing happens


def line(*parts: str | Text | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True)


def wrapped(text: str | Text, width: int, style: str = "", lead: str = "") -> list[Text]:
    """A sentence over as many lines as it needs, hanging from `lead`."""
    body = Text(text, style) if isinstance(text, str) else text
    room = max(width - len(lead), 10)
    fits = body.cell_len <= room and "\n" not in body.plain
    rows = [body] if fits else body.wrap(_WRAPPER, room, no_wrap=False)
    return [line((lead if not n else " " * len(lead), style), row) for n, row in enumerate(rows)]


def notes(texts: Iterable[str], width: int, style: str = WARN, lead: str = "! ") -> list[Text]:
    return [row for text in texts for row in wrapped(text, width, style, lead)]


def heading(text: str) -> list[Text]:
    return [Text(), Text(text, "bold")]


def short(name: str, width: int) -> str:
    """Cuts from the middle: the end of a name is what tells it from its siblings."""
    if len(name) <= width:
        return name
    tail = max(6, (width - 1) * 2 // 3)
    return f"{name[: max(0, width - tail - 1)]}…{name[-tail:]}"


def node_label(name: str, snapshot: Snapshot) -> str:
    """A node's name without the cluster's, for narrow panes."""
    return name.removeprefix(f"{snapshot.context.removeprefix('kind-')}-")


def table(rows: Sequence[Sequence[str | Text]], gap: int = 2) -> list[Text]:
    cells = [[Text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    joined = []
    for row in cells:
        text = line()
        for cell, width in zip(row, widths, strict=True):
            if width:
                text.append_text(cell).append(" " * (width - cell.cell_len + gap))
        text.rstrip()
        joined.append(text)
    return joined


def header(*names: str) -> list[Text]:
    return [Text(name, FAINT) for name in names]


def window(items: Sequence[T], size: int, around: int) -> Sequence[T]:
    start = max(0, min(around - size // 2, len(items) - size))
    return items[start : start + size]


def block(eighths: float) -> str:
    return _BLOCKS[max(0, min(8, round(eighths)))]


def series(number: int) -> str:
    return SERIES[(number - 1) % len(SERIES)]


def pod_mark(pod: Pod, silent: bool, colour: str) -> tuple[str, str]:
    if silent and pod.active:
        return "?", WARN
    if pod.terminating:
        return "◌", WARN
    if pod.ready:
        return "●", colour
    return ("○", colour) if pod.status in _BENIGN or pod.status[-1:].isdigit() else ("×", BAD)


def unavailable(snapshot: Snapshot, source: str, frame: Frame) -> View | None:
    """The view of a pane whose data has not come. Forbidden must never look like empty."""
    problem = snapshot.problems.get(source)
    if problem and (problem.forbidden or source not in snapshot.loaded):
        answer = "forbidden" if problem.forbidden else "unknown"
        return View(answer, wrapped(problem.message, frame.width, WARN), WARN, figure="?", caption=answer)
    return None if source in snapshot.loaded else View("", [Text("reading…", FAINT)])


def gaps(snapshot: Snapshot, sources: Iterable[str], width: int) -> list[Text]:
    problems = (snapshot.problems.get(source) for source in sources)
    return notes((problem.message for problem in problems if problem and problem.forbidden), width)
