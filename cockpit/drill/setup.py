"""Says what a scenario will touch, sets that up, and puts it back afterwards."""

import re
import secrets
import time
from collections.abc import Awaitable, Sequence

from cockpit.drill.manifests import Manifest
from cockpit.drill.scenario import Scenario
from cockpit.drill.steps import BUSIEST, ScenarioStep
from cockpit.engine import OPERATIONS, Emit, LiveEngine, Plan, Subject
from cockpit.journal.events import Noted
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError, BadInput, CockpitError
from cockpit.model.history import NodeChange
from cockpit.model.pod import OWN_LABEL
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import listing, plural
from cockpit.model.workload import Ref
from cockpit.present.words import scenario as words

_TRAFFIC = (Verb.PROBE, Verb.LOAD)
_NODE_VERBS = [operation.verb for operation in OPERATIONS.values() if operation.subject is Subject.NODE]
_QUIET_VERBS = ("say", "ask", "pause", "wait", "hold", "assert", "compare", "plan-drain", *_TRAFFIC)
_RETURN_SECONDS, _RETURN_SECONDS_IN_A_HURRY = 8, 0.3


class ScenarioSetup:
    def __init__(self, engine: LiveEngine, scenario: Scenario, namespace: str | None = None) -> None:
        self._engine, self._scenario = engine, scenario
        slug = re.sub(r"[^a-z0-9]+", "-", scenario.name.lower())[:30].strip("-")
        own = "-".join(filter(None, ["cockpit", slug, secrets.token_hex(2)]))
        self.namespace = own if scenario.manifests else namespace or scenario.namespace or engine.namespace
        self.drains_only = ""  # If this names a namespace, a drain evicts no Pod of any other.
        self._created: list[Ref] = []
        self._not_ours: set[tuple[str, str]] = set()
        self._began = time.time()
        self._nodes_touched: set[str] = set()
        self._to_recordon: set[str] = set()
        self._cordoned_by_others: set[str] = set()
        self._metrics_off = False

    def ref(self, text: str) -> Ref:
        applied = (m for step in self._scenario.steps for m in step.options.get("manifests", ()))
        known = [manifest.ref(self.namespace) for manifest in (*self._scenario.manifests, *applied)]
        return self._engine.read.object_named(text, self.namespace, known)

    @property
    def workload(self) -> Ref:
        """Returns the workload of a scenario that brings its own manifests."""
        named = self._scenario.workload
        return self.ref(named if "/" in named else f"deploy/{named}")

    async def validate(self) -> None:
        """Checks all that can be checked against this cluster."""
        scenario, engine = self._scenario, self._engine
        if (step := scenario.lab_only) and not engine.lab:
            raise BadInput(f"{step.place}: only the lab can switch its metrics API off; run this with --lab")
        for manifest in scenario.manifests:
            await _at(manifest.place, engine.read.require_namespaced(manifest.ref("")))
        for step in scenario.steps:
            await _at(step.place, self._check(step))

    async def preview(self, probe_image: str) -> Plan:
        """Validates the scenario, and lists what the run will touch."""
        scenario, engine = self._scenario, self._engine
        await self.validate()
        effects = await self._object_effects()
        for verb in _NODE_VERBS:
            if nodes := {step.options["node"] for step in scenario.steps if step.verb == verb}:
                effects.append(
                    words.nodes_text(verb, [words.BUSIEST_NODE if n == BUSIEST else n for n in nodes])
                )
        if selectors := {step.options["selector"] for step in scenario.steps if step.verb == "maintain"}:
            effects.append(words.window_text(selectors))
        if addresses := {step.options.get("to", "") for step in scenario.steps if step.verb in _TRAFFIC}:
            effects.append(words.requests_text(addresses, None if engine.lab else probe_image))
        verbs = {step.verb for step in scenario.steps}
        writes = scenario.manifests or verbs - {*_QUIET_VERBS} or Verb.LOAD in verbs

        async def consent(_: Emit) -> None:
            """Does nothing. This plan only asks for consent, and the runner takes the steps afterwards."""

        asks = writes or (addresses and not engine.readonly)
        return Plan.of(
            words.scenario_preview(scenario.name, scenario.title, effects),
            Action(),
            consent if asks else None,
        )

    async def _object_effects(self) -> list[str]:
        scenario = self._scenario
        if scenario.manifests:
            return [words.creates_text(self.namespace, (manifest.label for manifest in scenario.manifests))]
        named = {str(await self._engine.read.resolve(scenario.workload, self.namespace))}
        named |= {step.options["object"] for step in scenario.steps if "object" in step.options}
        named |= {m.label for step in scenario.steps for m in step.options.get("manifests", ())}
        verbs = {step.verb for step in scenario.steps} - {*_QUIET_VERBS, *_NODE_VERBS, "maintain"}
        return [words.changes_text(self.namespace, named, verbs)] if verbs else []

    async def _check(self, step: ScenarioStep) -> None:
        read, node = self._engine.read, step.options.get("node", BUSIEST)
        if node != BUSIEST:
            await read.node(node)
        if "object" in step.options:
            await read.require_namespaced(self.ref(step.options["object"]))
        for excerpt in step.options.get("manifest", ()):
            await read.require_namespaced(self.ref(excerpt.object))
        for wanted in step.expectations:
            if wanted.query and wanted.query.subject:
                await read.require_namespaced(self.ref(wanted.query.subject))
        for manifest in step.options.get("manifests", ()):
            await read.require_namespaced(manifest.ref(""))
        if step.verb == Verb.STOP_NODE:
            await read.require_stoppable(None if node == BUSIEST else node)

    async def set_up(self) -> None:
        scenario, engine = self._scenario, self._engine
        if scenario.manifests:
            self._created.append(Ref("Namespace", "", self.namespace, "v1"))
            try:
                await engine.create_namespace(self.namespace, {OWN_LABEL: "scenario"})
            except ApiError:
                self._created.clear()  # not ours, so not ours to remove
                raise
            await engine.read.wait_for_service_account(self.namespace)
            await engine.follow(self.workload)
            await engine.perform(await self.apply(scenario.manifests))
            await engine.catch_up()
        ref = await engine.read.resolve(scenario.workload, self.namespace)
        if ref != engine.snapshot.target:
            await engine.follow(ref)
        await engine.complete()

    async def apply(self, manifests: Sequence[Manifest]) -> Plan:
        def made(ref: Ref) -> None:
            # In a namespace of our own, removing the namespace removes them all.
            if not self._scenario.manifests and (ref.kind, ref.name) not in self._not_ours:
                self._created.append(ref)

        contents = [manifest.content for manifest in manifests]
        return await self._engine.plan(Verb.APPLY, self.namespace, manifests=contents, created=made)

    async def delete(self, ref: Ref, orphan: bool) -> Plan:
        if not any((made.kind, made.name) == (ref.kind, ref.name) for made in self._created):
            self._not_ours.add((ref.kind, ref.name))  # if a later step puts it back, it must stay
        return await self._engine.plan(Verb.DELETE, ref, orphan=orphan)

    async def touch_node(self, node: str) -> None:
        """Notes how a node was before the first step that may change it."""
        if node not in self._nodes_touched:
            self._nodes_touched.add(node)
            if (await self._engine.read.node(node)).cordoned:
                self._to_recordon.add(node)
                if node not in (entry.node for entry in await self._engine.changed_nodes()):
                    self._cordoned_by_others.add(node)

    async def set_metrics(self, available: bool) -> None:
        assert self._engine.lab
        self._metrics_off = not available
        await self._engine.lab.set_metrics(available)

    async def restore(self, interrupted: bool = False) -> list[str]:
        """Puts nodes back and removes what the scenario made. Returns a sentence for each failure."""
        engine, failures = self._engine, []
        await engine.stop_traffic()
        if self._metrics_off:
            try:
                await self.set_metrics(True)
            except CockpitError as error:
                failures.append(f"the metrics API was not switched on again: {error}")
        failures += await self._restore_nodes(_RETURN_SECONDS_IN_A_HURRY if interrupted else _RETURN_SECONDS)
        engine.stop_following()
        for ref in reversed(self._created):
            try:
                await engine.put_back(Verb.DELETE, ref)
            except CockpitError as error:
                if not (isinstance(error, ApiError) and error.code == 404):
                    command = engine.command("kubectl", ref.namespace, "delete", str(ref))
                    failures.append(f"{ref} was not removed ({error}): {command}")
        for failure in failures:
            engine.emit(Noted(failure))
        return failures

    async def _restore_nodes(self, patience: float) -> list[str]:
        engine, failures = self._engine, []
        ours = [
            e
            for e in await engine.changed_nodes()
            if e.node in self._nodes_touched and e.since >= self._began
        ]
        back = {entry.node for entry in ours} - self._to_recordon
        writes = [
            *((Verb.START_NODE, e.node) for e in ours if e.state is NodeChange.STOPPED),
            *((Verb.UNCORDON, e.node) for e in ours if e.state is NodeChange.CORDONED and e.node in back),
            *((Verb.CORDON, node) for node in self._to_recordon),
        ]
        for verb, node in writes:
            try:
                await engine.put_back(verb, node)
            except CockpitError as error:
                failures.append(f"a node was not put back: {error}")
        for node in self._cordoned_by_others:
            await engine.disown_cordon(node)

        def shown(snapshot: Snapshot) -> bool:
            return all(
                node.ready and not node.cordoned for node in snapshot.objects.nodes if node.name in back
            )

        if writes and not await engine.until(shown, patience):
            were = plural(len(back), "was", "were")
            engine.emit(Noted(f"{listing(sorted(back))} {were} put back, but not yet seen Ready again"))
        return failures


async def _at(place: str, check: Awaitable[None]) -> None:
    try:
        await check
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None
