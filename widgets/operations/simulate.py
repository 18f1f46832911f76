"""Plays a load trace to the HPA on the screen."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Choices
from cockpit.engine import LiveHpa, TraceFile, simulate, tuned
from cockpit.model.errors import BadInput
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.present.simulation import words
from cockpit.present.simulation.terminal import simulation_lines
from widgets.dialogs.ask import Form
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation

T = TypeVar("T")

_FIELDS = ("trace file", "load per Pod", "target", "minReplicas", "maxReplicas", "start-up")
_NOTE = (
    "The trace is CSV of times and total loads, or a recording. The load per Pod puts one Pod at 100% of its "
    "request. An empty field keeps today's value. Nothing is written."
)


async def ask_and_simulate(talk: Conversation) -> None:
    """Closing the result goes back to the form, to try another setting."""
    values = dict.fromkeys(_FIELDS, "")
    while True:
        values, simulation = await _ask(talk, values)
        await talk.show(Page(words.title(simulation), partial(simulation_lines, simulation)))


async def _ask(talk: Conversation, values: dict[str, str]) -> tuple[dict[str, str], Simulation]:
    async def accept(typed: dict[str, str]) -> tuple[dict[str, str], Simulation]:
        def given(name: str, parse: Callable[[str], T]) -> T | None:
            return parse(typed[name]) if typed[name] else None

        if not (name := typed["trace file"]):
            raise BadInput("name the trace's file")
        choices = Choices(
            given("load per Pod", typed_number),
            given("target", typed_number),
            given("minReplicas", typed_count),
            given("maxReplicas", typed_count),
            given("start-up", seconds),
        )
        file = TraceFile(Path(os.path.expanduser(name)), name)
        simulation = await simulate(file, choices, LiveHpa.on_screen(talk.engine))
        return typed, await tuned(simulation, None)

    return await talk.ask(Form("Simulate the HPA on a load trace", _NOTE, values, accept))
