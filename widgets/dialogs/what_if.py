"""Change the HPA's inputs and watch the decision follow. Writes nothing."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType

from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.whatif import Changes, with_changes
from cockpit.model.errors import BadInput
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.present.layout import ACCENT, BAD, FAINT, wrapped
from cockpit.present.panes.hpa_working import working
from cockpit.present.words.forecast import countdown_text, forecast_answer
from widgets.dialogs.ask import Fields

T = TypeVar("T")


class WhatIf(Fields[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("pagedown", "page(1)"), Binding("pageup", "page(-1)")]

    def __init__(self, inputs: HpaInputs, memory: HpaMemory, now: float) -> None:
        self._inputs, self._memory, self._now = inputs, memory, now
        self._real = forecast(inputs, memory, now)
        autoscaler, metric = inputs.autoscaler, inputs.autoscaler.metrics[0]
        proposal = next(iter(self._real.decision.proposals), None)
        request = next((row.request for row in proposal.rows), None) if proposal else None
        self._today = {
            "usage": metric.show(proposal.value) if proposal and proposal.value is not None else "",
            "target": metric.show(metric.target),
            "request": metric.amount(request) if request else "",
            "minReplicas": str(autoscaler.minimum),
            "maxReplicas": str(autoscaler.maximum),
            "down window": f"{windows(autoscaler, inputs.settings)[1]:g}s",
        }
        super().__init__(
            f"What if… ({metric.label}; nothing is written)",
            "Tab next field · Esc close",
            self._today,
            self._answer,
        )

    def on_input_changed(self) -> None:
        self.redraw()

    def action_page(self, step: int) -> None:
        self.box.scroll_relative(y=step * 10, animate=False)

    def _answer(self, width: int) -> list[Text]:
        def changed(name: str, parse: Callable[[str], T]) -> T | None:
            text = self.values[name]
            return parse(text) if text and text != self._today[name] else None

        try:
            changes = Changes(
                value=changed("usage", typed_number),
                target=changed("target", typed_number),
                request=changed("request", typed_number),
                minimum=changed("minReplicas", typed_count),
                maximum=changed("maxReplicas", typed_count),
                window=changed("down window", seconds),
            )
            inputs = with_changes(self._inputs, changes)
        except BadInput as error:
            return [Text(), *wrapped(str(error), width, BAD)]
        made = forecast(inputs, self._memory, self._now)
        then, real = (
            forecast_answer(*pair, self._now) for pair in ((made, inputs), (self._real, self._inputs))
        )
        answer = wrapped(f"{then}. {countdown_text(made, self._now)}", width, f"bold {ACCENT}", "Then:  ")
        today = wrapped(f"{real}.", width, FAINT, "Today: ")
        return [Text(), *answer, *today, *working(inputs, made.decision, width, pods=False)]
