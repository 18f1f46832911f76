"""The cockpit on a live cluster: the screen, plus the keys that act."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual.app import SystemCommand
from textual.screen import Screen

from cockpit.engine.live import LiveEngine
from cockpit.model.errors import CockpitError
from cockpit.probe.settings import Traffic
from widgets.app import Cockpit
from widgets.dialogs.base import Page

if TYPE_CHECKING:
    from widgets.operations import Operations


class LiveCockpit(Cockpit):
    engine: LiveEngine

    def __init__(
        self, engine: LiveEngine, traffic: Traffic, projector: bool = False, light: bool = False
    ) -> None:
        super().__init__(engine, projector, light)
        self._traffic = traffic

    @cached_property
    def _operations(self) -> "Operations":
        # Imported on the first key, which keeps the dialogs off the start-up path.
        from widgets.conversation import Conversation
        from widgets.operations import Operations

        return Operations(Conversation(self, self.engine), self._traffic)

    def on_mount(self) -> None:
        self.engine.site.client.credentials.lend_terminal = self.lend_terminal
        self.engine.crashed = self._handle_exception
        self.run_worker(self._begin(), group="begin")

    async def _begin(self) -> None:
        if debts := await self.engine.site.debts():
            from widgets.views.plans import debt_lines

            await self.push_screen_wait(
                Page("Left from an earlier run", lambda _: debt_lines(debts, self.engine.now()))
            )
        if not self.engine.snapshot.target.name:
            await self._operate("switch_workload")
        if not self.engine.snapshot.target.name:
            self.exit()
        elif self._traffic.at_once:
            await self._operate("probe")

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        yield SystemCommand(
            "Switch workload", "in this namespace", partial(self.action_operate, "switch_workload")
        )
        yield SystemCommand(
            "Switch namespace", "and pick a workload there", partial(self.action_operate, "switch_namespace")
        )
        yield from super().get_system_commands(screen)

    def action_operate(self, name: str) -> None:
        self.run_worker(self._operate(name), group="operations")

    async def _operate(self, name: str) -> None:
        try:
            await self._operations.run(name)
        except CockpitError as error:
            self.notify(str(error), severity="error", timeout=10, markup=False)
