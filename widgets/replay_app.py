"""On a recording, the screen has the keys of a player."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Key, Paste

from cockpit.engine import ReplayEngine
from cockpit.journal.events import WatchChanged
from widgets import keys
from widgets.app import Cockpit

_HINTS = [
    ("Space", "pause"),
    ("←→", "10 s"),
    ("+-", "speed"),
    ("n", "next event"),
    ("Home", "start"),
    ("End", "end"),
    ("f", "full"),
    ("^S", "report"),
    ("q", "quit"),
]
_PLAYER_KEYS = {
    "space": "pause",
    "left": "seek(-10)",
    "right": "seek(10)",
    "shift+left": "seek(-60)",
    "shift+right": "seek(60)",
    "home": "seek(-1e10)",
    "end": "seek(1e10)",
    **dict.fromkeys(("plus", "equals_sign", "up"), "speed(1)"),
    **dict.fromkeys(("minus", "down"), "speed(-1)"),
}
_HEARD_WHILE_SEEKING = {*_PLAYER_KEYS, "q", "question_mark", "escape"}


class ReplayCockpit(Cockpit):
    engine: ReplayEngine

    FLOOD_GAP = 0.1  # here the flood is the user's own seeking
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, action) for key, action in _PLAYER_KEYS.items()),
        Binding("n", "next_event"),
    ]

    def __init__(self, engine: ReplayEngine, projector: bool = False, light: bool = False) -> None:
        super().__init__(engine, projector, light)
        self._has_watch = any(isinstance(event, WatchChanged) for _, event in engine.recording.events)
        self._watch_leads = False

    def paint(self) -> None:
        """A watch has the screen until the recording turns to a workload, unless it ran a command."""
        snapshot = self.engine.snapshot
        has_command = snapshot.watch is not None and snapshot.watch.has_command
        leads = self._has_watch and (has_command or not snapshot.target.name)
        if leads != self._watch_leads and self.screen_stack:
            self._watch_leads = leads
            self.show_pane(self.watch_pane.title if leads else None, full=leads)
        else:
            super().paint()

    def on_mount(self) -> None:
        recording = self.engine.recording
        self.run_worker(self.engine.play(), group="play")
        remarks = [recording.note]
        if recording.start_missing:
            remarks.append("The file has lost its first events, so the panes start incomplete.")
        if recording.cut_off:
            remarks.append("The file was cut off; it plays to its last whole line.")
        if text := " ".join(filter(None, remarks)):
            self.notify(text, markup=False)

    def must_wait(self, event: Key | Paste) -> bool:
        """A key that was typed after a seek is meant for the moment that is sought."""
        at_once = isinstance(event, Key) and event.key in _HEARD_WHILE_SEEKING
        return (self.engine.seeking and not at_once) or super().must_wait(event)

    def mode(self) -> str:
        engine = self.engine
        played, length = (divmod(round(at - engine.start), 60) for at in (engine.now(), engine.end))
        state = "ended" if engine.now() >= engine.end else "paused" if engine.paused else f"{engine.speed:g}×"
        if engine.seeking:
            state = "seeking"
        return "recording {}:{:02}/{}:{:02} {}".format(*played, *length, state)

    def hints(self, width: int) -> Text:
        if self.shows_watch:
            return keys.hints([pair for pair in _HINTS if pair[0] != "f"], width)
        return keys.hints([("W", "watch"), *_HINTS] if self.engine.snapshot.watch else _HINTS, width)

    def action_pause(self) -> None:
        self.engine.paused = not self.engine.paused
        self.paint()

    def action_seek(self, seconds: float) -> None:
        self.engine.skip(seconds)

    def action_speed(self, steps: int) -> None:
        self.engine.change_speed(steps)

    def action_next_event(self) -> None:
        self.engine.jump_to_next_event()
