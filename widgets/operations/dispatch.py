"""From a key to its dialogs. An operation with none of its own is asked for its subject and parameters."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from cockpit.engine.operations import OPERATIONS, Subject
from cockpit.model.action import Verb
from cockpit.model.workload import Ref
from cockpit.probe.settings import TrafficOptions
from widgets.operations import looking, nodes, workload
from widgets.operations.conversation import Conversation
from widgets.operations.drain import DrainKey
from widgets.operations.traffic import TrafficKeys

if TYPE_CHECKING:
    from widgets.live_app import LiveCockpit
    from widgets.operations.maintain import MaintainKey
    from widgets.operations.overview import OverviewKey


class Operations:
    def __init__(self, talk: Conversation, options: TrafficOptions, app: "LiveCockpit") -> None:
        self._talk, self._app, self._probing, self._drain = talk, app, options.settings, DrainKey(talk)
        traffic, talk.traffic = TrafficKeys(talk, options), options
        self._dialogs: dict[str, Callable[[], Awaitable[None]]] = {
            Verb.SET_IMAGE: partial(workload.set_image, talk),
            Verb.UNDO: partial(workload.undo, talk),
            Verb.PAUSE: partial(workload.pause_or_resume, talk),
            Verb.SCALE: partial(workload.scale, talk),
            Verb.DRAIN: self._drain.press,
            Verb.UNCORDON: partial(nodes.uncordon, talk),
            Verb.STOP_NODE: partial(nodes.stop_node, talk),
            Verb.START_NODE: partial(nodes.start_node, talk),
            Verb.PROBE: traffic.probe,
            Verb.LOAD: traffic.load,
            "audit": partial(looking.audit, talk),
            "describe": partial(looking.describe, talk),
            "logs": partial(looking.logs, talk),
            "switch_workload": partial(looking.switch_workload, talk),
            "switch_namespace": partial(looking.switch_namespace, talk),
        }

    @cached_property
    def overview(self) -> "OverviewKey":
        from widgets.operations.overview import OverviewKey

        return OverviewKey(self._talk, self._app.action_operate, partial(self._app.show_pane, None))

    @cached_property
    def maintain(self) -> "MaintainKey":
        from widgets.operations.maintain import MaintainKey

        def show_window() -> None:
            self.overview.close()
            self.overview.place.marked.clear()
            self._app.clear_notifications()
            self._app.show_window()

        return MaintainKey(self._talk, self._app.window_pane, show_window, self._probing)

    async def _run_on_nodes(self, name: str, chosen: Sequence[str]) -> None:
        from widgets.operations import overview

        match name:
            case "maintain":
                await self.maintain.press(chosen)
            case "outage":
                await overview.outage(self._talk, chosen)
            case "drain_plan":
                await overview.drain_plan(self._talk, chosen)
            case Verb.DRAIN:
                await self._drain.press(chosen[0])
            case _:
                await self._talk.carry_out(Verb(name), chosen[0])

    async def run(self, name: str, chosen: Sequence[str] = ()) -> None:
        """`chosen` are nodes of the overview."""
        if name == "overview":
            return await self.overview.press()
        if name == "simulate":
            from widgets.operations.simulate import ask_and_simulate

            return await ask_and_simulate(self._talk)
        if name == "snapshot":
            from widgets.operations.snapshot import save_snapshot

            return await save_snapshot(self._talk)
        if chosen or name in ("maintain", "outage"):
            return await self._run_on_nodes(name, chosen)
        return await self._run_on_panes(name)

    async def _run_on_panes(self, name: str) -> None:
        if name in self._dialogs:
            await self._dialogs[name]()
            return
        operation, talk = OPERATIONS[Verb(name)], self._talk
        subject: str | Ref
        if operation.subject is Subject.NODE:
            subject = await nodes.choose_node(talk, name.capitalize())
        else:
            subject = (await workload.on_screen(talk)).ref
        if blanks := {parameter.name: "" for parameter in operation.parameters if parameter.required}:
            await talk.fill_in(operation, subject, f"{operation.key_help}: {subject}", "", blanks)
        else:
            await talk.carry_out(operation.verb, subject)
