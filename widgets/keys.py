"""The one table of keys, from which the bindings, the help, the footer and the palette are made."""

from dataclasses import dataclass
from functools import cache

from rich.text import Text

from widgets.views.common import ACCENT, FAINT, LEGEND, line, wrapped


@dataclass(frozen=True)
class Key:
    key: str
    action: str
    help: str
    hint: str = ""  # its word in the footer, if it has one
    shown: str = ""  # how it is written, where that is not its name

    @property
    def label(self) -> str:
        return self.shown or self.key


def _operation(key: str, name: str, text: str, hint: str = "") -> Key:
    return Key(key, f"operate('{name}')", text, hint)


KEYS = (
    _operation("i", "set_image", "Set image", "image"),
    _operation("z", "undo", "Undo to a revision", "undo"),
    _operation("D", "drain", "Drain a node, plan first", "drain"),
    _operation("u", "uncordon", "Uncordon a node", "uncordon"),
    _operation("X", "stop_node", "Stop a node's container", "stop"),
    _operation("S", "start_node", "Start a node's container", "start"),
    _operation("L", "load", "Load on or off", "load"),
    _operation("p", "probe", "Prober on or off", "probe"),
    _operation("s", "scale", "Scale, or set HPA bounds", "scale"),
    _operation("r", "restart", "Rollout restart", "restart"),
    _operation("c", "cordon", "Cordon a node", "cordon"),
    Key("w", "what_if", "What-if for the HPA", "what-if"),
    _operation("a", "audit", "Audit the workload", "audit"),
    _operation("d", "describe", "Describe a Pod"),
    _operation("l", "logs", "Logs of a Pod"),
    Key("f", "full_screen", "Full screen, with the working", "full"),
    Key("P", "projector", "Projector mode"),
    Key("ctrl+s", "save_report", "Save a report", shown="^S"),
    Key("T", "swap_theme", "Light or dark colours"),
    Key("colon", "command_palette", "Palette; switch workload", shown=":"),
    Key("question_mark", "help", "Help", shown="?"),
    Key("q", "quit", "Quit"),
)
_MORE = (
    ("1-6", "Focus a pane (Tab too)"),
    ("↑ ↓", "Select a node or Pod, or scroll"),
    ("y", "Confirm"),
    ("Spc", "Step a scenario, pause a replay"),
    ("Esc", "Cancel, or go back"),
)


def hints(pairs: list[tuple[str, str]], width: int) -> Text:
    """As many of the pairs as fit, and always the last."""
    text = line()
    for index, (key, word) in enumerate(pairs):
        if index == len(pairs) - 1 or len(text) + len(key + word + "".join(pairs[-1])) + 5 <= width:
            text.append(f" {key}", f"bold {ACCENT}").append(f" {word} ")
    return text


@cache
def footer(width: int) -> Text:
    return hints([*((key.label, key.hint) for key in KEYS if key.hint), ("?", "help")], width)


def help_lines(width: int) -> list[Text]:
    pairs = [*((key.label, key.help) for key in KEYS), *_MORE]
    cells = [line((f"{key:>4}  ", f"bold {ACCENT}"), f"{text:<31}") for key, text in pairs]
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
