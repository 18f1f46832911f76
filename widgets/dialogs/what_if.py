"""In this dialog the user changes the HPA's inputs and sees the decision follow. It writes nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType

from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.request_cost import RequestCost, replicas_for
from cockpit.analysis.hpa.whatif import Changes, with_changes
from cockpit.analysis.rollout_forecast.result import Room
from cockpit.model.errors import BadInput
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.present.layout import ACCENT, BAD, FAINT, wrapped
from cockpit.present.panes.hpa_working import working
from cockpit.present.words.forecast import countdown_text, forecast_answer
from cockpit.present.words.peak import NO_COST, cost_text, peak_text
from cockpit.present.words.rollout_forecast import room_text
from widgets.dialogs.ask import Fields

T = TypeVar("T")
RoomFor = Callable[[int], Awaitable[Room]]

_PEAK = "requests/s"
_TYPING_SECONDS = 0.4  # so that each digit does not read the whole cluster


class WhatIf(Fields[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("pagedown", "page(1)"), Binding("pageup", "page(-1)")]

    def __init__(
        self,
        inputs: HpaInputs,
        memory: HpaMemory,
        now: float,
        cost: RequestCost | None = None,
        room: RoomFor | None = None,
    ) -> None:
        """With no `room`, as in a replay, it does not say whether the replicas fit."""
        self._cost, self._room = cost, room
        self._fits: dict[int, str] = {}  # by replicas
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
            "stabilization": f"{windows(autoscaler, inputs.settings)[1]:g}s",
        }
        if cost and replicas_for(cost.during, inputs):
            self._today[_PEAK] = ""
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
                window=changed("stabilization", seconds),
            )
            inputs, peak = (
                with_changes(self._inputs, changes),
                changed(_PEAK, typed_number) if _PEAK in self._today else None,
            )
        except BadInput as error:
            return [Text(), *wrapped(str(error), width, BAD)]
        if peak is not None and self._cost:
            return [Text(), *self._peak_lines(self._cost, float(peak), inputs, width)]
        made = forecast(inputs, self._memory, self._now)
        then, real = (
            forecast_answer(*pair, self._now) for pair in ((made, inputs), (self._real, self._inputs))
        )
        answer = wrapped(f"{then}. {countdown_text(made, self._now)}", width, f"bold {ACCENT}", "Then:  ")
        today = wrapped(f"{real}.", width, FAINT, "Today: ")
        hint = [] if self._cost else [Text(), *wrapped(NO_COST, width, FAINT)]
        return [Text(), *answer, *today, *working(inputs, made.decision, width, pods=False), *hint]

    def _peak_lines(self, cost: RequestCost, rate: float, inputs: HpaInputs, width: int) -> list[Text]:
        replicas = replicas_for(cost.total_at(rate), inputs) or 1
        room = None if self.values["request"] != self._today["request"] else self._room
        if room and replicas not in self._fits:
            # The app owns this worker, because keys would wait for a worker of the dialog.
            self.app.run_worker(self._ask_for_room(room, replicas), group="room", exclusive=True)
        fits = self._fits.get(replicas, "Looking for room…") if room else "Whether they fit is not checked."
        return [
            *wrapped(peak_text(cost, rate, replicas, inputs.autoscaler), width, f"bold {ACCENT}"),
            *wrapped(fits, width),
            *wrapped(cost_text(cost, inputs.autoscaler), width, FAINT),
        ]

    async def _ask_for_room(self, room: RoomFor, replicas: int) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        self._fits[replicas] = room_text(await room(replicas))
        if self.is_active:
            self.redraw()
