"""The cockpit on a recording."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from cockpit.engine.replay import ReplayEngine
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


class ReplayCockpit(Cockpit):
    engine: ReplayEngine

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause"),
        Binding("left", "seek(-10)"),
        Binding("right", "seek(10)"),
        Binding("shift+left", "seek(-60)"),
        Binding("shift+right", "seek(60)"),
        Binding("home", "seek(-1e10)"),
        Binding("end", "seek(1e10)"),
        Binding("plus,equals_sign,up", "speed(1)"),
        Binding("minus,down", "speed(-1)"),
        Binding("n", "next_event"),
    ]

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

    def keys_must_wait(self) -> bool:
        return self.engine.seeking or super().keys_must_wait()

    def mode(self) -> str:
        engine = self.engine
        played, length = (divmod(round(at - engine.start), 60) for at in (engine.now(), engine.end))
        state = "ended" if engine.now() >= engine.end else "paused" if engine.paused else f"{engine.speed:g}×"
        return "recording {}:{:02}/{}:{:02} {}".format(*played, *length, state)

    def hints(self, width: int) -> Text:
        return keys.hints(_HINTS, width)

    def action_pause(self) -> None:
        self.engine.paused = not self.engine.paused
        self.paint()

    def action_seek(self, seconds: float) -> None:
        self.engine.skip(seconds)

    def action_speed(self, steps: int) -> None:
        self.engine.change_speed(steps)

    def action_next_event(self) -> None:
        self.engine.jump_to_next_event()
