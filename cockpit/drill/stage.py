"""Where a scenario works: what it will touch, how that is set up, and how it is put back."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from cockpit.actions import objects
from cockpit.actions.containers import KindDriver
from cockpit.actions.cordon import cordon
from cockpit.actions.ledger import CORDONED
from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.drill.scenario import Scenario
from cockpit.drill.steps import BUSIEST, Step
from cockpit.engine.live import LiveEngine
from cockpit.journal.events import Noted
from cockpit.kube.client import ApiError
from cockpit.kube.discovery import require, resolve
from cockpit.kube.paths import path
from cockpit.kube.survey import read
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.pod import OWN_LABEL
from cockpit.model.text import listing, without_secrets
from cockpit.model.workload import Ref

_NODE_VERBS = {
    "cordon": "Cordons",
    "uncordon": "Uncordons",
    "drain": "Drains (in every namespace)",
    "stop-node": "Stops",
    "start-node": "Starts",
}
_QUIET_VERBS = ("say", "ask", "pause", "wait", "hold", "assert", "compare", "plan-drain", "probe", "load")


class Stage:
    def __init__(self, engine: LiveEngine, scenario: Scenario, namespace: str | None = None) -> None:
        self._engine, self._scenario, self._client = engine, scenario, engine.site.client
        slug = re.sub(r"[^a-z0-9]+", "-", scenario.name.lower())[:30].strip("-")
        own = "-".join(filter(None, ["cockpit", slug, secrets.token_hex(2)]))
        self.namespace = (
            own if scenario.manifests else namespace or scenario.namespace or self._client.context.namespace
        )
        self._created: list[Ref] = []
        self._not_ours: set[tuple[str, str]] = set()
        self._owed_before = set(engine.site.ledger.debts())
        self.nodes_touched: set[str] = set()
        self.to_recordon: set[str] = set()
        self.metrics_off = False

    def ref(self, text: str) -> Ref:
        manifests = [
            *self._scenario.manifests,
            *(m for s in self._scenario.steps for m in s.options.get("manifests", ())),
        ]
        return objects.named(
            text, self.namespace, [objects.ref_of(m.content, self.namespace) for m in manifests]
        )

    async def preview(self, probe_image: str) -> Plan:
        """Checks all that can be checked against this cluster, and lists what the run will touch."""
        scenario, site = self._scenario, self._engine.site
        if (step := scenario.lab_only) and not site.lab:
            raise BadInput(f"{step.place}: only the lab can switch its metrics API off; run this with --lab")
        for manifest in scenario.manifests:
            await _at(
                manifest.place, objects.require_namespaced(self._client, objects.ref_of(manifest.content, ""))
            )
        for step in scenario.steps:
            await _at(step.place, self._check(step))
        verbs = {step.verb for step in scenario.steps}
        changes = sorted(verbs - {*_QUIET_VERBS, *_NODE_VERBS})
        if scenario.manifests:
            made = listing((manifest.label for manifest in scenario.manifests), 8)
            effects = [f"Creates namespace {self.namespace} with {made}, and removes it afterwards."]
        else:
            ref = await resolve(self._client, scenario.workload, self.namespace)
            named = {s.options["object"] for s in scenario.steps if "object" in s.options}
            named |= {m.label for s in scenario.steps for m in s.options.get("manifests", ())}
            subjects = ", ".join(sorted({str(ref), *named}))
            effects = [
                f"Changes {subjects} in namespace {self.namespace}: {', '.join(changes)}. This is not undone."
            ] * bool(changes)
        for verb, word in _NODE_VERBS.items():
            nodes = {
                "the node with most of its Pods" if s.options["node"] == BUSIEST else s.options["node"]
                for s in scenario.steps
                if s.verb == verb
            }
            after = "" if verb == "start-node" else ", and puts it back afterwards"
            effects += [f"{word} {', '.join(sorted(nodes))}{after}."] * bool(nodes)
        if traffic := sorted(
            {s.options.get("to", "its Service") for s in scenario.steps if s.verb in ("probe", "load")}
        ):
            effects.append(
                f"Sends requests to {', '.join(map(without_secrets, traffic))}"
                + ("." if site.lab else f", if need be from Pods of {probe_image}.")
            )
        writes = scenario.manifests or verbs - {*_QUIET_VERBS} or "load" in verbs

        async def consent(_: Emit) -> str:
            return "confirmed"

        listed = tuple(effects) or ("Only reads.",)
        return Plan(
            f"run scenario {scenario.name}",
            scenario.title,
            listed,
            "",
            consent if writes or (traffic and not self._client.readonly) else None,
        )

    async def _check(self, step: Step) -> None:
        node = step.options.get("node", BUSIEST)
        if node != BUSIEST:
            await require(self._client, "Node", None, node)
        if "object" in step.options:
            await objects.require_namespaced(self._client, self.ref(step.options["object"]))
        for manifest in step.options.get("manifests", ()):
            await objects.require_namespaced(self._client, objects.ref_of(manifest.content, ""))
        if step.verb == "stop-node" and isinstance(driver := self._engine.site.driver, KindDriver):
            for candidate in [n for n in await read(self._client, "Node") if node in (BUSIEST, n.name)][:1]:
                await driver.machine(candidate.name, candidate)

    async def set_up(self) -> None:
        scenario = self._scenario
        if scenario.manifests:
            namespace = Ref("Namespace", "", self.namespace, "v1")
            self._created.append(namespace)
            try:
                await self._client.create(
                    path("Namespace"),
                    {"metadata": {"name": self.namespace, "labels": {OWN_LABEL: "scenario"}}},
                )
            except ApiError:
                self._created.clear()  # not ours, so not ours to remove
                raise
            for _ in range(100):  # Pods are refused until the namespace has its service account
                if await self._client.find(path("ServiceAccount", self.namespace, "default")):
                    break
                await asyncio.sleep(0.1)
            else:
                raise Unreachable(f"namespace {self.namespace} got no service account in 10 s")
            contents = [manifest.content for manifest in scenario.manifests]
            await self._engine.follow(
                self.ref(scenario.workload if "/" in scenario.workload else f"deploy/{scenario.workload}")
            )
            await self._engine.perform(self.apply(contents))
            await self._engine.catch_up()
        await self._follow_workload()

    async def _follow_workload(self) -> None:
        ref = await resolve(self._client, self._scenario.workload, self.namespace)
        if ref != self._engine.snapshot.target:
            await self._engine.follow(ref)
        await self._engine.complete()

    def apply(self, contents: list[dict[str, object]]) -> Plan:
        def made(ref: Ref) -> None:
            # In a namespace of our own, removing the namespace removes them all.
            if not self._scenario.manifests and (ref.kind, ref.name) not in self._not_ours:
                self._created.append(ref)

        return objects.apply(self._client, self.namespace, contents, made)

    def delete(self, ref: Ref, orphan: bool) -> Plan:
        if not any((made.kind, made.name) == (ref.kind, ref.name) for made in self._created):
            self._not_ours.add((ref.kind, ref.name))  # if a later step puts it back, it must stay
        return objects.delete(self._client, ref, orphan)

    async def restore(self, interrupted: bool = False) -> list[str]:
        """Puts nodes back and removes what was made. Returns what could not be."""
        engine, site, failures = self._engine, self._engine.site, []
        await engine.stop_traffic()
        owed = [d for d in site.ledger.debts() if d.node in self.nodes_touched and d not in self._owed_before]
        planners: list[Callable[[], Awaitable[Plan]]] = [
            *(partial(engine.plan_start, debt.node) for debt in owed if debt.state != CORDONED),
            *(
                partial(cordon, self._client, site.ledger, debt.node, False)
                for debt in owed
                if debt.state == CORDONED and debt.node not in self.to_recordon
            ),
            *(partial(cordon, self._client, site.ledger, node, True) for node in self.to_recordon),
        ]
        if self.metrics_off and site.lab:
            try:
                await site.lab.set_metrics(True)
            except CockpitError as error:
                failures.append(f"the metrics API was not switched on again: {error}")
        for planner in planners:
            try:
                await site.perform(await planner(), engine.emit)
            except CockpitError as error:
                failures.append(f"a node was not put back: {error}")
        for node in self.to_recordon - {debt.node for debt in self._owed_before}:
            site.ledger.remove(node, CORDONED)  # someone else cordoned it
        if planners:  # so that a recording ends with the nodes as they were left
            back = {debt.node for debt in owed} - self.to_recordon
            await engine.until(
                lambda s: all(n.ready and not n.cordoned for n in s.nodes if n.name in back),
                0.3 if interrupted else 8,
            )
        engine.stop_following()
        for ref in reversed(self._created):
            try:
                await site.perform(objects.delete(self._client, ref), engine.emit)
            except CockpitError as error:
                if not (isinstance(error, ApiError) and error.code == 404):
                    failures.append(
                        f"{ref} was not removed ({error}): "
                        f"{kubectl(self._client, ref.namespace, 'delete', str(ref))}"
                    )
        for failure in failures:
            engine.emit(Noted(failure))
        return failures


async def _at(place: str, check: Awaitable[None]) -> None:
    try:
        await check
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None
