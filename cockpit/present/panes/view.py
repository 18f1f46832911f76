"""Defines the Frame that each pane is given, the View that it returns, and the marks that panes share.

No state is told by colour alone: each has a mark or a word too.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace

from rich.text import Text

from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload
from cockpit.present.layout import BAD, FAINT, WARN, notes, wrapped
from cockpit.present.names import shortened

SERIES = ("cyan", "magenta", "blue", "green")
LEGEND = "● Ready  ○ not Ready  ◌ terminating  × failing  ? unconfirmed"
FOR_EVER, AT_REST = float("inf"), 2.0  # for View.keeps
ENDLESS, SHORT_LIST = float("inf"), 6  # for View.more, and the rows of a list that count as needed
_BENIGN = ("Running", "Pending", "ContainerCreating", "PodInitializing", "Completed")


@record
class Frame:
    now: float
    width: int
    height: int
    full: bool = False
    selected: str | None = None  # None while the pane does not have the focus
    brief: bool = False  # for a command's output, which has no history to draw and no keys
    filter: str = ""  # typed after /

    @property
    def roomy(self) -> bool:
        return self.full or self.height >= 7


@record
class View:
    answer: str  # one plain sentence, which the pane shows above the lines
    lines: list[Text] = field(default_factory=list)
    tone: str = ""
    footnote: str = ""
    choices: Sequence[str] = ()  # what the arrow keys step through
    rows: Mapping[str, int] = field(default_factory=dict)  # the line of each choice that is drawn
    headings: int = 0  # how many of the first lines a filter keeps
    wants: int = 0  # the lines that it needs at this width, however many the frame has
    more: float = 0  # further lines that it would fill: the rest of a long list, or ENDLESS for a chart
    abridged: bool = False  # it left things out, which the full screen shows
    unread: bool = False  # its data has not come, or may not be read
    keeps: float = 0  # seconds for which it need not be drawn again, if nothing happens


def filtered(view: View, frame: Frame) -> View:
    """Keeps only the lines that hold the filter's text, or whose node or Pod has it in its whole name."""
    if not (wanted := frame.filter.casefold()):
        return view
    names = {row: name for name, row in view.rows.items()}
    kept = [
        row
        for row, text in enumerate(view.lines)
        if row >= view.headings and wanted in f"{text.plain} {names.get(row, '')}".casefold()
    ]
    lines = view.lines[: view.headings] + [view.lines[row] for row in kept]
    rows = {names[row]: index for index, row in enumerate(kept, view.headings) if row in names}
    footnote = f"/{frame.filter} is in {len(kept):,} of {len(view.lines) - view.headings:,} lines"
    return replace(view, lines=lines, choices=list(rows), rows=rows, footnote=footnote)


def node_label(name: str, snapshot: Snapshot) -> str:
    """Removes the cluster's name from a node's name, for narrow panes."""
    return name.removeprefix(f"{snapshot.cluster.context.removeprefix('kind-')}-")


def node_labels(names: Collection[str], snapshot: Snapshot, width: int) -> dict[str, str]:
    """Shortens the names if they do not all fit: first by the cluster's name, then by what they share."""
    width = max(width, 13)
    if all(len(name) <= width for name in names):
        return {name: name for name in names}
    bare = {name: node_label(name, snapshot) for name in names}
    if len(set(bare.values())) < len(bare):
        return shortened(names, width)
    labels = shortened(bare.values(), width)
    return {name: labels[bare[name]] for name in names}


def node_states(node: Node, stopped: bool) -> list[tuple[str, str]]:
    """Gives a word and a style for each thing that keeps Pods off the node, the gravest first."""
    # Kubernetes's own taints only repeat the other states.
    taints = (taint for taint in node.taints if not taint.key.startswith("node.kubernetes.io/"))
    states = {
        ("stopped", BAD): stopped,
        ("NotReady", BAD): not node.ready,
        ("cordoned", WARN): node.cordoned,
        ("tainted", FAINT): any(taint.effect != "PreferNoSchedule" for taint in taints),
    }
    return [state for state, applies in states.items() if applies]


def series(number: int) -> str:
    return SERIES[(number - 1) % len(SERIES)]


def version_colours(versions: Iterable[str], revisions: Sequence[Workload]) -> dict[str, str]:
    """A version that the prober saw takes the colour of the latest revision with that image tag."""
    colours = {version: series(number) for number, version in enumerate(versions, 1)}
    by_tag = {
        container.image.rpartition(":")[2]: series(each.revision)
        for each in sorted(revisions, key=lambda each: each.revision)
        for container in each.template.spec.apps
    }
    return {version: by_tag[version] for version in colours} if colours.keys() <= by_tag.keys() else colours


def pod_mark(pod: Pod, silent: bool, colour: str) -> tuple[str, str]:
    if silent and pod.active:
        return "?", WARN
    if pod.terminating:
        return "◌", WARN
    if pod.ready:
        return "●", colour
    return ("○", colour) if pod.status in _BENIGN or pod.status[-1:].isdigit() else ("×", BAD)


def unavailable(snapshot: Snapshot, source: str, frame: Frame) -> View | None:
    """Gives the view of a pane whose data has not come, or None if it has.

    Data that may not be read must never look like an empty list.
    """
    problem = snapshot.sources.problems.get(source)
    if problem and (problem.forbidden or source not in snapshot.sources.loaded):
        answer = "Unknown: reading it is forbidden" if problem.forbidden else "Unknown: it could not be read"
        return View(answer, wrapped(problem.message, frame.width, WARN), WARN, unread=True)
    return None if source in snapshot.sources.loaded else View("Reading…", tone=FAINT, unread=True)


def gaps(snapshot: Snapshot, sources: Iterable[str], width: int) -> list[Text]:
    problems = (snapshot.sources.problems.get(source) for source in sources)
    return notes((problem.message for problem in problems if problem and problem.forbidden), width)


def chosen_of(names: Sequence[str], frame: Frame) -> str | None:
    """Gives the name under the cursor, or None while the pane does not have the focus."""
    if frame.selected is None or not names:
        return None
    return frame.selected if frame.selected in names else names[0]
