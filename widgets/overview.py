"""The overview's screen lists every node above every workload, and what has happened since it opened."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Key
from textual.screen import ModalScreen

from cockpit.analysis.overview import NodeSummary
from cockpit.engine import OPERATIONS, Engine, LiveOverview, Subject
from cockpit.model.window import WindowStatus
from cockpit.model.workload import Ref, Workload
from cockpit.present import overview as tables
from cockpit.present.layout import FAINT, line, notes, wrapped
from cockpit.present.node_cards import POD_LEGEND
from cockpit.present.panes.bars import overview_header, running_notice
from cockpit.present.words import overview as words
from widgets import keys
from widgets.canvas import Canvas
from widgets.copy_banner import CopyBanner
from widgets.dialogs.base import Page, typed
from widgets.listing import EDGE_WIDTH, Listing
from widgets.window_banner import WindowBanner

_LOOK_SECONDS, _LONGEST_REST = 0.5, 10  # between looks for news; and between drawings, if there is none


@dataclass
class OverviewPosition:
    """Remembers where the user was in the overview, for when they come back."""

    namespace: str | None = None
    node: str = ""
    workload: str = ""
    on_nodes: bool = False
    marked: list[str] = field(default_factory=list)  # in the order of marking
    filter: str = ""


def _searched_text(workload: Workload) -> str:
    return f"{workload.ref.full_name} {workload.template.spec.images}".casefold()


class OverviewScreen(ModalScreen[Ref | None]):
    """Its result is the workload to open, or None to go back."""

    DEFAULT_CSS = """
    OverviewScreen { background: $background; }
    OverviewScreen #picture, OverviewScreen #timeline { height: 0; }
    OverviewScreen #workloads { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back"),
        Binding("enter", "open"),
        Binding("space", "mark"),
        Binding("slash", "filter"),
        Binding("A", "all_namespaces"),
        Binding("tab,shift+tab,left,right", "app.focus_next"),
        Binding("question_mark", "help"),
        Binding("T", "app.swap_theme"),
        Binding("q", "app.quit"),
        *(Binding(key.key, key.action) for key in keys.OVERVIEW_KEYS if key.action),
    ]

    def __init__(
        self,
        engine: Engine,
        context: str,
        source: LiveOverview,
        place: OverviewPosition,
        act: Callable[[str, list[str]], None],
        cluster_window: Callable[[], WindowStatus | None],
    ) -> None:
        """`act` takes the name of what to do, and the nodes to do it to."""
        super().__init__()
        self._engine, self._cluster, self._source = engine, context, source
        self._place, self._act = place, act
        self._header, self._footer = Canvas("header"), Canvas("footer")
        self._node_list = Listing("Nodes", place.node)
        self._workload_list = Listing("Workloads", place.workload)
        self._refs: Mapping[str, Ref] = {}
        self._banner, self._window_banner = CopyBanner(), WindowBanner()
        self._cluster_window = cluster_window
        self._picture, self._picture_lines = Canvas("picture"), list[Text]()
        self._timeline, self._timeline_lines = Canvas("timeline"), list[Text]()
        self._shown_nodes: list[NodeSummary] = []
        self._typing = False
        self._drawn: tuple[object, float] = (None, 0)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner, self._window_banner)
        yield from (self._node_list, self._workload_list, self._picture, self._timeline, self._footer)

    def on_mount(self) -> None:
        (self._node_list if self._place.on_nodes else self._workload_list).focus()
        self.set_interval(_LOOK_SECONDS, self.redraw)
        self.call_after_refresh(self.redraw)

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_descendant_focus(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        source, place, now, (width, height) = self._source, self._place, self._engine.now(), self.app.size
        height -= self._banner.draw(source.copy) + self._window_banner.draw(self._cluster_window())
        shown = (source.changes, source.namespace, place.filter, tuple(place.marked), width, height)
        if (shown != self._drawn[0] or now - self._drawn[1] > _LONGEST_REST) and self.is_current:
            self._drawn = shown, now
            self._fill(width - EDGE_WIDTH)
            self._share_out(width, height - 2)
        self._timeline.show(self._timeline_lines)
        self._picture.show(self._picture_lines)
        header = overview_header(self._cluster, source.lost, source.drains_at, now, width)
        self._header.show([header])
        notice = running_notice(self._engine.snapshot)
        self._footer.show([line(notice, self._hints(width - notice.cell_len))])

    def _share_out(self, width: int, height: int) -> None:
        """The timeline may take a fifth of the height, or up to two fifths where the lists leave that."""
        spare = height - self._node_list.wants - self._workload_list.wants
        self._draw_timeline(width, max(height // 5, min(spare, height * 2 // 5)))
        height -= len(self._timeline_lines)
        # The nodes get at least two fifths of the rest, and whatever the workloads leave.
        room = max(height * 2 // 5, height - self._workload_list.wants)
        self._node_list.styles.height = min(self._node_list.wants, room)
        self._draw_picture(width, spare - len(self._timeline_lines))

    def _draw_timeline(self, width: int, most: int) -> None:
        if (watch := self._engine.snapshot.watch) is None:
            return
        from cockpit.present.panes.watch import overview_timeline  # It stays off the path to the first rows.

        self._timeline_lines = overview_timeline(watch, width, most)
        self._timeline.styles.height = len(self._timeline_lines)
        self.call_after_refresh(lambda: self._timeline.show(self._timeline_lines))

    def _draw_picture(self, width: int, spare: int) -> None:
        """The picture of the nodes takes only the lines that neither list needs."""
        lines = tables.node_picture(self._shown_nodes, self._place.marked, width, spare - 1)
        legend = f" {POD_LEGEND}  CPU, mem: what is requested"
        self._picture_lines = [*lines, Text(legend, FAINT)] if lines else []
        self._picture.styles.height = len(self._picture_lines)
        self.call_after_refresh(lambda: self._picture.show(self._picture_lines))

    def _fill(self, width: int) -> None:
        source, wanted = self._source, self._place.filter.casefold()
        if (found := source.current()) is None:
            for listing in (self._node_list, self._workload_list):
                listing.fill([Text("Reading…", FAINT)], (), ())
            return
        nodes = [each for each in found.nodes if wanted in f"{each.node.name} {each.group}".casefold()]
        self._shown_nodes = nodes
        workloads = [each for each in found.workloads if wanted in _searched_text(each.workload)]
        unmatched = [Text("None matches the filter.", FAINT)] if wanted else []
        self._refs = {each.workload.ref.full_name: each.workload.ref for each in workloads}
        rows = tables.node_table(nodes, source.drains, width, self._place.marked, source.drains_problem)
        answer = wrapped(words.nodes_answer(found, source.drains), width, "bold")
        self._node_list.fill(answer + (rows[:1] or unmatched), rows[1:], [each.node.name for each in nodes])
        rows = tables.workload_table(workloads, tables.unread_here(found, source.namespace), width)
        answer = wrapped(words.workloads_answer(found, source.namespace), width, "bold")
        self._workload_list.fill(
            answer + notes(words.gaps(found), width) + (rows[:1] or unmatched), rows[1:], list(self._refs)
        )

    def _hints(self, width: int) -> Text:
        if self._typing:
            return line(
                f" Filter /{self._place.filter}_ ", keys.hints([("Enter", "keep"), ("Esc", "clear")], width)
            )
        pairs = [("Esc", f"clear /{self._place.filter}")] if self._place.filter else []
        on_marked = [(key.label, key.hint) for key in keys.MARKED_NODE_KEYS]
        if self._node_list.has_focus:
            if marked := len(self._place.marked):
                on_marked[0] = (on_marked[0][0], f"{on_marked[0][1]} {marked:,} marked")
            pairs += [("Space", "mark"), *on_marked, ("Enter", "drain plan"), ("Tab", "workloads")]
            pairs += [(key.label, key.hint) for key in keys.ONE_NODE_KEYS]
        else:
            pairs += [("Enter", "open"), ("Tab", "nodes"), ("W", "watch"), *on_marked]
        pairs += [("A", "all namespaces")] if self._source.namespace else []
        return keys.hints([*pairs, ("/", "filter"), ("q", "quit"), ("?", "help")], width)

    def on_key(self, event: Key) -> None:
        if not self._typing:
            return
        if event.key in ("enter", "escape"):
            self._typing = False
            self._place.filter = self._place.filter if event.key == "enter" else ""
        elif (edited := typed(self._place.filter, event)) is not None:
            self._place.filter = edited
        else:
            return
        event.stop()
        event.prevent_default()
        self.redraw()

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        return self._typing and character is not None

    def leave(self, workload: Ref | None) -> None:
        place = self._place
        place.node, place.workload = self._node_list.selection or "", self._workload_list.selection or ""
        place.on_nodes = self._node_list.has_focus
        if self.is_active:
            self.dismiss(workload)

    def action_back(self) -> None:
        if self._place.filter:
            self._place.filter = ""
        elif self._place.marked:
            self._place.marked.clear()
        elif self._engine.snapshot.target.name:
            self.leave(None)
        self.redraw()

    def action_open(self) -> None:
        if self._node_list.has_focus:
            if node := self._node_list.selection:
                self._act("plan-drain", [node])
        elif name := self._workload_list.selection:
            self.leave(self._refs[name])

    def action_mark(self) -> None:
        if not self._node_list.has_focus:
            self._node_list.focus()
        elif (name := self._node_list.selection) in self._place.marked:
            self._place.marked.remove(name)
        elif name:
            self._place.marked.append(name)
        self.redraw()

    def action_filter(self) -> None:
        self._typing = True
        self.redraw()

    def action_all_namespaces(self) -> None:
        self._source.show_namespace(None if self._source.namespace else self._place.namespace)
        self.redraw()

    def action_help(self) -> None:
        self.app.push_screen(Page("Keys of the overview", keys.overview_help_lines))

    def action_operate(self, name: str) -> None:
        on_nodes = self._node_list.has_focus
        selected = [self._node_list.selection] if on_nodes and self._node_list.selection else []
        if OPERATIONS[name].subject is None:
            self._act(name, [])
        elif OPERATIONS[name].subject is Subject.NODES:
            self._act(name, list(self._place.marked) or selected)
        elif selected:
            self._act(name, selected)
        else:
            self._node_list.focus()
