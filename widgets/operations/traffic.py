"""These keys switch the prober and the load on and off."""

from dataclasses import replace

from cockpit.engine import Plan
from cockpit.model.action import Verb
from cockpit.model.quantity import seconds, typed_number
from cockpit.model.workload import Ref
from cockpit.probe.settings import ProbeSettings
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation
from widgets.operations.writing import confirm_and_perform

_RATE = "requests a second"


async def probe(talk: Conversation) -> None:
    await talk.kept(TrafficKeys).probe()


async def load(talk: Conversation) -> None:
    await talk.kept(TrafficKeys).load()


class TrafficKeys:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self._options = talk, talk.engine, talk.traffic
        self._load = {_RATE: "20", "path": "/burn?ms=4" if talk.engine.lab else "", "duration": "3m"}
        self._named_for: Ref | None = None

    async def _plan(self, verb: Verb, settings: ProbeSettings) -> Plan:
        namespace = self._engine.snapshot.target.namespace
        return await self._engine.plan(verb, self._address(), namespace=namespace, settings=settings)

    def _address(self) -> str | Ref:
        """Another workload has another Service, so --probe does not follow a switch."""
        shown = self._engine.snapshot.target
        self._named_for = self._named_for or shown  # --probe starts the prober on the first workload
        return (shown == self._named_for and self._options.target) or shown

    async def probe(self) -> None:
        if self._engine.prober.running:
            self._talk.release()
            await self._engine.prober.stop()
        else:
            await confirm_and_perform(self._talk, await self._plan(Verb.PROBE, self._options.settings))

    async def load(self) -> None:
        generator, base = self._engine.load, self._options.settings

        async def accept(values: dict[str, str]) -> Plan | bool:
            if not (rate := float(typed_number(values[_RATE].removesuffix("/s")))):
                return False
            settings = replace(
                base,
                rate=rate,
                path=values["path"],
                duration=seconds(values["duration"]),
                retries=0,
                keep_alive=False,
            )
            plan = await self._plan(Verb.LOAD, settings)
            self._load = values
            return plan

        note = "With no path, the requests go to the path of the readiness probe."
        values = self._load
        if generator.running and (load := self._engine.snapshot.traffic.load):
            note, values = (
                f"The load is on, at {load.rate:g} a second. Enter turns it off, or type a new rate.",
                {**values, _RATE: "0"},
            )
        plan = await self._talk.ask(Form("Send load", note, values, accept))
        if isinstance(plan, Plan):
            await confirm_and_perform(self._talk, plan)
        else:
            await generator.stop(0)
