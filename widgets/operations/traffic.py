"""The keys of the prober and the load."""

from dataclasses import replace
from typing import Any

from textual.app import App

from cockpit.actions.plan import Plan
from cockpit.engine import traffic
from cockpit.engine.live import LiveEngine
from cockpit.model.quantity import seconds, typed_number
from cockpit.model.workload import Ref
from cockpit.probe.settings import Traffic
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation


class TrafficOperations(Conversation):
    _named_for: Ref | None = None

    def __init__(self, app: App[Any], engine: LiveEngine, traffic_to: Traffic) -> None:
        super().__init__(app, engine)
        self._traffic = traffic_to
        self._load = {"rate": "20", "path": "/burn?ms=4" if engine.site.lab else "", "duration": "3m"}

    def _aim(self) -> str | Ref:
        """Another workload has another Service, so --probe does not follow a switch."""
        shown = self.engine.snapshot.target
        self._named_for = self._named_for or shown  # --probe starts the prober on the first workload
        return (shown == self._named_for and self._traffic.target) or shown

    async def probe(self) -> None:
        prober, target = self.engine.prober, self.engine.snapshot.target
        if prober.running:
            self.release()
            return await prober.stop()
        source = await traffic.probe_source(self.site, self._aim(), target.namespace, self._traffic.settings)
        if plan := prober.plan(source):
            await self.confirm(plan)
            await self.perform(plan)
        else:
            self.release()
            await prober.start(source)
        return None

    async def load(self) -> None:
        generator, target, base = self.engine.load, self.engine.snapshot.target, self._traffic.settings

        async def accept(values: dict[str, str]) -> Plan | bool:
            if not (rate := float(typed_number(values["rate"].removesuffix("/s")))):
                return False
            settings = replace(
                base,
                rate=rate,
                path=values["path"],
                duration=seconds(values["duration"]),
                retries=0,
                keep_alive=False,
            )
            source = await traffic.load_source(self.site, self._aim(), target.namespace, settings)
            self._load = values
            return generator.plan(source) or False

        note = "Requests a second. An empty path is the readiness path."
        values = self._load
        if generator.running and (load := self.engine.snapshot.load):
            note, values = (
                f"Load is on at {load.rate:g}/s. Enter turns it off, or type a new rate.",
                {**values, "rate": "0"},
            )
        plan = await self.ask(Form("Load", note, values, accept))
        if isinstance(plan, Plan):
            await self.confirm(plan)
            await self.perform(plan)
        else:
            await generator.stop(0)
