"""Makes the bindings, help pages and footers from the operations' keys and the screen's own."""

from functools import cache, lru_cache

from rich.text import Text

from cockpit.engine import OPERATIONS, Subject
from cockpit.model.record import record
from cockpit.model.window import Ending, Window
from cockpit.present.layout import ACCENT, FAINT, line, wrapped
from cockpit.present.panes.view import LEGEND


@record
class Key:
    key: str
    action: str
    help: str
    hint: str = ""  # its word in the footer, if it has one
    shown: str = ""  # how it is written, where that is not its name

    @property
    def label(self) -> str:
        return self.shown or self.key


def _overview_keys(subject: Subject | None) -> list[Key]:
    return [
        Key(shortcut.key, f"operate('{name}')", shortcut.help, shortcut.hint)
        for name, operation in OPERATIONS.items()
        if (shortcut := operation.overview_key) and operation.subject is subject
    ]


def _operation_keys() -> list[Key]:
    keys = {"w": Key("w", "what_if", "What-if for the HPA", "what-if")}
    for name, operation in OPERATIONS.items():
        if shortcut := operation.key:
            keys[shortcut.key] = Key(shortcut.key, f"operate('{name}')", shortcut.help, shortcut.hint)
    return [keys[key] for key in dict.fromkeys([*_MOST_USED, *keys])]


_MOST_USED = "oizDuXSLpsrcHmwa"  # the footer has room for the first few
_FOR_LOCAL_NODES = ("X", "S")
MARKED_NODE_KEYS, ONE_NODE_KEYS = _overview_keys(Subject.NODES), _overview_keys(Subject.NODE)
EXERCISE_KEYS = tuple(
    Key(shortcut.key, f"exercise('{name}')", shortcut.help, shortcut.hint)
    for name, operation in OPERATIONS.items()
    if (shortcut := operation.exercise_key)
)
KEYS = (
    *_operation_keys(),
    Key("f", "full_screen", "Full screen, with the working", "full"),
    Key("slash", "filter", "Filter the pane's rows", "filter", "/"),
    Key("P", "projector", "Projector mode"),
    Key("ctrl+s", "save_report", "Save a report", shown="^S"),
    Key("T", "swap_theme", "Light or dark colours"),
    Key("colon", "command_palette", "Palette; switch workload", shown=":"),
    Key("question_mark", "help", "Help", shown="?"),
    Key("q", "quit", "Quit"),
)
OVERVIEW_KEYS = (
    Key("tab", "", "Go between the nodes and the workloads", shown="Tab"),
    Key("enter", "", "Open a workload's five panes, or a node's drain plan", shown="Enter"),
    Key("space", "", "Mark a node. A window takes them in the order of marking", shown="Space"),
    *MARKED_NODE_KEYS,
    *ONE_NODE_KEYS,
    *_overview_keys(None),
    Key("A", "", "Show all namespaces, or again only one"),
    Key("slash", "", "Filter both lists by name, zone, kind or image", shown="/"),
    Key("ctrl+s", "app.save_report", "Save a report of what has happened", shown="^S"),
    Key("escape", "", "Clear the filter or the marks, or go back to the panes", shown="Esc"),
    Key("q", "", "Quit"),
)
_MORE = (
    ("1-6", "Focus a pane (Tab too)"),
    ("↑ ↓", "Select a node or Pod, or scroll"),
    ("Enter", "Full screen (or double-click)"),
    ("Space", "Step a lesson, pause a replay"),
    ("←", "Review a lesson's earlier steps"),
    ("Esc", "Cancel, or go back"),
)


def hints(pairs: list[tuple[str, str]], width: int) -> Text:
    """Draws as many of the pairs as fit the width, and always the last one."""
    text = line()
    for index, (key, word) in enumerate(pairs):
        if index == len(pairs) - 1 or len(text) + len(key + word + "".join(pairs[-1])) + 5 <= width:
            text.append(f" {key}", f"bold {ACCENT}").append(f" {word} ")
    return text


def _everyday_hints(can_stop_nodes: bool) -> list[tuple[str, str]]:
    left_out = () if can_stop_nodes else _FOR_LOCAL_NODES
    return [(key.label, key.hint) for key in KEYS if key.hint and key.key not in left_out]


@cache
def footer(width: int, can_stop_nodes: bool = False) -> Text:
    return hints([*_everyday_hints(can_stop_nodes), ("?", "help")], width)


@lru_cache(maxsize=2)
def help_lines(width: int, query: str = "") -> list[Text]:
    pairs = [*((key.label, key.help) for key in KEYS), *_MORE]
    pairs = [pair for pair in pairs if query.casefold() in " ".join(pair).casefold()]
    cells = [line((f"{key:>5} ", f"bold {ACCENT}"), f"{text:<31}") for key, text in pairs]
    height = -(-len(cells) // (2 if width >= 70 else 1))
    about = (
        "Every write shows its context, object, effect and kubectl command, then waits for y. "
        "Node keys take the node selected in the Spread pane, or ask."
    )
    return [
        *(line(*cells[row::height]) for row in range(height)),
        Text(),
        Text(LEGEND),
        *wrapped(about, width, FAINT),
    ]


def overview_help_lines(width: int) -> list[Text]:
    return [line((f"{key.label:>5} ", f"bold {ACCENT}"), key.help) for key in OVERVIEW_KEYS]


@cache
def exercise_footer(width: int, checking: bool, can_stop_nodes: bool) -> Text:
    pairs = [(key.label, key.hint) for key in EXERCISE_KEYS if key.hint]
    if checking:
        pairs[0] = (pairs[0][0], "stop")
    others = [pair for pair in _everyday_hints(can_stop_nodes) if pair[0] != "!"]
    return hints([*pairs, ("!", "kubectl"), *others, ("?", "help")], width)


def watch_footer(width: int) -> Text:
    pairs = [("^S", "save the report"), ("↑↓", "scroll"), ("/", "filter"), ("o", "overview"), ("Esc", "back")]
    return hints([*pairs, ("q", "quit")], width)


def window_footer(window: Window | None, width: int) -> Text:
    if window and window.ending is Ending.STOPPED:
        pairs = [("m", "resume or abort"), ("^S", "save the report")]
    elif window and window.ending:
        pairs = [("^S", "save the report"), ("↑↓", "scroll")]
    else:
        pairs = [("y", "my work on it is done")] if window and window.awaits_operator else []
        pairs += [] if window and window.pause_asked_by else [("p", "pause")]
        pairs += [("x", "stop now")]
    return hints([*pairs, ("o", "overview"), ("Esc", "back"), ("q", "quit")], width)
