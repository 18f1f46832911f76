"""The keys that act on a node."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text

from cockpit.actions import cordon, drain
from cockpit.actions.ledger import STOPPED
from cockpit.actions.node_test import NeedsForce
from cockpit.actions.plan import Plan
from cockpit.analysis.drain import DrainOptions
from cockpit.model.errors import CockpitError, Refused
from cockpit.model.text import count, span
from cockpit.system.tasks import background
from widgets.dialogs.ask import CONFIRMED
from widgets.dialogs.drain import DrainProgress
from widgets.operations.conversation import Cancelled, Conversation, Row
from widgets.views.common import FAINT, WARN

_RESTART_DELAYS = (0, 30, 90, 420)
_LIST_SECONDS = 5  # a key pressed right at the start waits this long for the nodes


class NodeOperations(Conversation):
    _drain: tuple[str, asyncio.Future[Any], float] | None = None
    _drain_in_view = False

    async def _node(self, verb: str, likely: set[str] | None = None) -> str:
        if selected := self.selected_in("spread"):
            return selected
        await self.engine.until(
            lambda seen: "nodes" in seen.loaded or "nodes" in seen.problems, _LIST_SECONDS
        )
        snapshot = self.engine.snapshot
        nodes = {node.name: node for node in snapshot.nodes}
        names = sorted({*nodes, *(likely or ())})
        rows: list[Row[str]] = []
        for name in names:
            node, pods = nodes.get(name), sum(pod.node == name and pod.active for pod in snapshot.pods)
            states = {
                "cordoned": node and node.cordoned,
                "NotReady": node and not node.ready,
                "stopped": name in self._stopped(),
            }
            role = "control plane" if node and node.control_plane else ""
            state = Text(" ".join(word for word, applies in states.items() if applies), WARN)
            rows.append(([name, count(pods, "Pod"), Text(role, FAINT), state], name))
        likely = likely or {name for name, node in nodes.items() if not node.control_plane}
        problem = snapshot.problems.get("nodes")
        none = "there are no nodes" if "nodes" in snapshot.loaded else "the nodes have not been listed yet"
        first = next((index for index, name in enumerate(names) if name in likely), 0)
        return await self.pick(f"{verb} which node?", rows, problem.message if problem else none, first)

    def _stopped(self) -> set[str]:
        return {debt.node for debt in self.site.ledger.debts() if debt.state == STOPPED}

    async def _cordon(self, node: str, cordoned: bool) -> None:
        await self.carry_out(partial(cordon.cordon, self.client, self.site.ledger, node, cordoned))

    async def cordon(self) -> None:
        await self._cordon(await self._node("Cordon"), True)

    async def uncordon(self) -> None:
        await self._cordon(
            await self._node("Uncordon", {n.name for n in self.engine.snapshot.nodes if n.cordoned}), False
        )

    async def drain(self) -> None:
        if self._drain:
            return await self._watch_drain(*self._drain)
        node = await self._node("Drain")
        await self._run_drain(node, await self._confirmed_drain(node))
        return None

    async def _confirmed_drain(self, node: str) -> Plan:
        options, answer = DrainOptions(), ""
        while answer != CONFIRMED:
            if answer == "f":
                options = replace(options, force=not options.force)
            elif answer == "e":
                options = replace(options, delete_emptydir_data=not options.delete_emptydir_data)
            plan = await drain.drain(self.client, self.site.ledger, node, options)
            fixes = " ".join(fate.fix for fate in plan.drain.fates if fate.needs_flag) if plan.drain else ""
            flags = {
                "f": ("--force", options.force),
                "e": ("--delete-emptydir-data", options.delete_emptydir_data),
            }
            offered = {
                key: f"{'drop ' * on}{flag}" for key, (flag, on) in flags.items() if on or flag in fixes
            }
            answer = await self.confirm(plan, offered)
        self.client.require_writable(plan.label)
        return plan

    async def _run_drain(self, node: str, plan: Plan) -> None:
        async def attempt() -> str | CockpitError:
            try:
                return await self.perform(plan)
            except CockpitError as error:
                return error

        async with background() as tasks:
            running = tasks.start(attempt())
            self._drain = (node, running, self.engine.now())
            try:
                await self._watch_drain(*self._drain)
                await asyncio.wait([running])
            finally:
                self._drain = None
        if not running.cancelled() and isinstance(outcome := running.result(), str):
            return self.app.notify(outcome, markup=False)
        why = "The drain was cancelled." if running.cancelled() else str(running.result())
        if not self._drain_in_view:  # a dialog that opens by itself could catch a y meant for another
            raise Refused(f"{why} Press u to uncordon.")
        offer = await cordon.cordon(self.client, self.site.ledger, node, False)
        if offer.run is None:
            raise Refused(why)
        await self.confirm(
            replace(offer, label=f"uncordon {node}?", warnings=(why, "Esc leaves it cordoned."))
        )
        await self.perform(offer)
        return None

    async def _watch_drain(self, node: str, running: asyncio.Future[Any], started: float) -> None:
        self._drain_in_view = True
        try:
            self._drain_in_view = not await self.ask(DrainProgress(node, self.engine, running, started))
        except Cancelled:
            running.cancel()

    async def stop_node(self) -> None:
        node, delays = await self._node("Stop"), list(_RESTART_DELAYS)
        try:
            plan = await self.engine.plan_stop(node)
        except NeedsForce as refusal:
            reason = str(refusal).removesuffix(" Use --force to stop it anyway.")
            if (
                await self.pick(
                    f"Refused: {node}", [([f"Leave it: {reason}"], False), (["Force it"], True)], ""
                )
                is False
            ):
                return
            plan = await self.engine.plan_stop(node, force=True)
        while True:
            back = (
                f"It is started again after {span(delays[0])}."
                if delays[0]
                else "It stays stopped until you press S."
            )
            if (
                await self.confirm(replace(plan, effects=(*plan.effects, back)), {"t": "timed restart"})
                == CONFIRMED
            ):
                break
            delays.append(delays.pop(0))
        await self.perform(plan)
        if delays[0]:
            self.engine.restart_later(node, delays[0])

    async def start_node(self) -> None:
        node = await self._node("Start", self._stopped() | self.engine.snapshot.silent_nodes)
        await self.carry_out(partial(self.engine.plan_start, node))
