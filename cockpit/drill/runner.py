"""Runs a scenario's steps through the same actions as the keys."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.guard import BAKE, MAX_LOSS, GuardOptions, GuardVerdict
from cockpit.analysis.hpa.taken import taken_decision
from cockpit.analysis.loss import wilson
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Choices
from cockpit.analysis.window.plan import WindowPlan
from cockpit.drill.changes import shown_change, shown_window
from cockpit.drill.excerpts import Excerpt
from cockpit.drill.facts import FactInputs, Unknown
from cockpit.drill.narrator import Narrator
from cockpit.drill.object_facts import Found
from cockpit.drill.object_poll import objects_polled
from cockpit.drill.scenario import Scenario
from cockpit.drill.setup import ScenarioSetup
from cockpit.drill.slides import Slide, with_plans_shown
from cockpit.drill.steps import AUDIT, BUSIEST, PLAN, SIMULATION, ScenarioStep
from cockpit.drill.window_step import WindowStep
from cockpit.engine import (
    OPERATIONS,
    Guard,
    LiveEngine,
    LiveHpa,
    Operation,
    OutageNotAllowed,
    Plan,
    Subject,
    TraceFile,
    require_outages_allowed,
    simulate,
    tuned,
)
from cockpit.journal.events import Checked, Narrated
from cockpit.model.action import Verb
from cockpit.model.errors import (
    ApiError,
    BadInput,
    CockpitError,
    NotAllowed,
    Refused,
    ReleaseUndone,
    Unreachable,
)
from cockpit.model.lesson import ShownChange
from cockpit.model.snapshot import Check, Snapshot
from cockpit.present.words import scenario as words
from cockpit.present.words.guard import verdict_text
from cockpit.present.words.lesson import TRYING_AGAIN, another_try_text
from cockpit.probe.settings import ProbeSettings, TrafficOptions
from cockpit.system.tasks import to_the_end

DEFAULT_WAIT = 120
DEFAULT_LOAD = 600
_REFUSALS = (400, 403, 409, 422, 429)  # 403 is also how admission and quotas say no
_ANY_POD = ("pod/any", "po/any")
_SAFE_TO_REPEAT = ("wait", "hold", Verb.DRAIN)
_STATUS_SECONDS = 3  # The HPA's status, and the sample that it used, reach us just after its rescale.

Present = Callable[[Slide], Awaitable[str | None]]  # It returns the answer that was typed, if any.
ShowChange = Callable[[ShownChange], None]


class Runner:
    def __init__(
        self, engine: LiveEngine, scenario: Scenario, setup: ScenarioSetup, settings: ProbeSettings
    ) -> None:
        self._engine, self._scenario, self._setup, self._settings = engine, scenario, setup, settings
        self._plan: DrainPlan | None = None
        self._shown_plan: DrainPlan | WindowPlan | None = None  # the latest of either
        self._simulation: Simulation | None = None
        self._busiest = ""
        self._objects: Found = {}
        self._window_plan: WindowPlan | None = None
        self._passed: FactInputs | None = None  # what the latest test saw, until another step is taken
        self._note_change: ShowChange = lambda _: None
        self.unmended: CockpitError | None = None  # while another try is on offer
        self.left_behind: list[str] = []

    async def run(self, present: Present, show_change: ShowChange, guided: bool = False) -> None:
        """Raises at the first step that fails. Each slide is presented before the next step is taken."""
        steps, narrator = with_plans_shown(self._scenario.steps), Narrator(self._scenario, guided)

        async def tell(slide: Slide) -> str | None:
            self._engine.emit(Narrated(slide.guide))
            return await present(slide)

        def note_change(change: ShownChange) -> None:
            if guided:
                narrator.note_change(change)
            show_change(change)

        async def narrate(step: ScenarioStep, later: Sequence[ScenarioStep]) -> None:
            coming = await self._coming_changes(later) if guided else []
            slide = await self._with_exhibit(narrator.slide(step, await self._moment(step), coming), step)
            meanwhile = narrator.go_on_from(step, slide, await tell(slide) or "")
            if later and not later[0].narrates and meanwhile != slide.guide:
                self._engine.emit(Narrated(meanwhile))

        async def offer_another_try(step: ScenarioStep, error: CockpitError) -> None:
            await tell(narrator.trouble(another_try_text(error, step.place)))
            self._engine.emit(Narrated(narrator.trouble(TRYING_AGAIN).guide))

        interrupted, self._note_change = False, note_change
        try:
            await self._setup.set_up()
            target = self._engine.snapshot.target
            self._engine.emit(Narrated(narrator.title()))
            for index, step in enumerate(steps):
                try:
                    if self._engine.snapshot.target != target:
                        raise Refused(f"the cockpit no longer follows {target}")
                    if step.narrates:
                        await narrate(step, steps[index + 1 :])
                    elif guided and step.verb in _SAFE_TO_REPEAT:
                        await self._take_until_done(step, offer_another_try)
                    else:
                        await self.take(step)
                except CockpitError as error:
                    error.args = (f"{step.place}: {error}",)
                    await tell(narrator.trouble(f"Failed at {error}"))
                    raise
            if narrator.has_last_slide:
                await tell(narrator.last_slide())
        except asyncio.CancelledError:
            interrupted = True
            raise
        finally:
            await to_the_end(self._restore(interrupted))

    async def _take_until_done(
        self, step: ScenarioStep, ask_again: Callable[[ScenarioStep, CockpitError], Awaitable[None]]
    ) -> None:
        """Each further try waits for a key, and the lesson is cancelled if the teacher gives up."""
        while True:
            try:
                return await self.take(step)
            except (Refused, Unreachable) as error:
                if isinstance(error, OutageNotAllowed):
                    raise
                self.unmended = Refused(f"{step.place}: {error}") if isinstance(error, Refused) else error
                await ask_again(step, error)
                self.unmended = None

    async def _restore(self, interrupted: bool) -> None:
        self.left_behind = await self._setup.restore(interrupted)

    async def _moment(self, step: ScenarioStep) -> FactInputs:
        """Returns what a slide quotes. For a held screen, that is the Snapshot that met the last test."""
        passed = self._passed if step.holds_screen else None
        if step.options.get("decision") and not (passed and taken_decision(passed.snapshot)):
            await self._engine.until(taken_decision, _STATUS_SECONDS)
            passed = None
        async with objects_polled(self._engine, self._setup, step) as found:
            moment = passed or self._facts(self._engine.snapshot)
            moment = replace(moment, round="", objects={**found, **(passed.objects if passed else {})})
        self._passed = moment if step.holds_screen else None
        return moment

    async def _with_exhibit(self, slide: Slide, step: ScenarioStep) -> Slide:
        shown, target = step.options.get("show"), self._engine.snapshot.target
        if shown == PLAN:
            return replace(slide, plan=self._shown_plan)
        if shown == SIMULATION:
            return replace(slide, simulation=self._simulation)
        if shown == AUDIT:
            return replace(slide, findings=await self._engine.read.audit(target.namespace, target))
        return replace(
            slide, excerpts=[await self._lines_of(each) for each in step.options.get("manifest", ())]
        )

    async def _lines_of(self, excerpt: Excerpt) -> list[str]:
        try:
            found = await self._engine.read.objects(self._setup.ref(excerpt.object))
        except (ApiError, NotAllowed, Unreachable):
            found = []
        return excerpt.lines(found[0] if found else None)

    async def _coming_changes(self, later: Sequence[ScenarioStep]) -> list[ShownChange]:
        """Plans the changes that follow a slide at once. Each is planned afresh when its turn comes."""
        changes: list[ShownChange] = []
        busiest = self._busiest
        with suppress(CockpitError):  # The step itself will report it.
            for step in later:
                if step.verb in ("assert", "probe", "load"):
                    continue
                if step.verb == "maintain":
                    changes.append(shown_window(step.options))
                    break
                # Only a patch or an apply reads the same whatever the change before it has done.
                if not step.writes or (changes and step.verb not in (Verb.PATCH, Verb.APPLY)):
                    break
                changes.append(self._shown(step, await self._plan_for(step)))
        self._busiest = busiest
        return changes

    def _shown(self, step: ScenarioStep, plan: Plan) -> ShownChange:
        return shown_change(step, plan, self._scenario, self._engine.snapshot)

    async def take(self, step: ScenarioStep) -> None:
        """Takes one step that does not narrate."""
        options, self._passed = step.options, None
        match step.verb:
            case "pause":
                await asyncio.sleep(options["for"])
            case "wait" | "hold" | "assert":
                async with objects_polled(self._engine, self._setup, step) as self._objects:
                    await self._expect(step)
            case "compare":
                self._compare(options["worse"], options["better"])
            case "probe" | "load":
                await self._traffic(step)
            case "metrics":
                await self._setup.set_metrics(options["enabled"])
            case "plan-drain":
                plan = await self._plan_operation(OPERATIONS[Verb.DRAIN], step)
                self._plan = self._shown_plan = plan.drain
            case "simulate":
                await self._simulate(step)
            case _:
                await self._write(step)

    async def _simulate(self, step: ScenarioStep) -> None:
        given, file = step.options, step.options["trace"]
        choices = Choices(*map(given.get, ("per-pod", "target", "min", "max", "startup")))
        simulation = await simulate(TraceFile(file, file.name), choices, LiveHpa.on_screen(self._engine))
        self._simulation = await tuned(simulation, None) if given.get("tune") else simulation

    def _facts(self, snapshot: Snapshot, label: str = "") -> FactInputs:
        return FactInputs(
            snapshot,
            self._engine.now(),
            self._plan,
            label,
            self._simulation,
            self._objects,
            self._window_plan,
        )

    def _record(self, text: str, ok: bool) -> None:
        self._engine.emit(Checked(Check(text, ok)))
        if not ok:
            raise Refused(text)

    async def _expect(self, step: ScenarioStep) -> None:
        seen: list[FactInputs] = []

        def met(snapshot: Snapshot) -> bool:
            seen[:] = [self._facts(snapshot, step.options.get("round", ""))]
            return snapshot.sources.stale_since is None and all(
                wanted.holds(seen[0]) for wanted in step.expectations
            )

        waited = held = None
        if step.verb == "wait":
            ok = await self._engine.until(met, waited := step.options.get("within", DEFAULT_WAIT))
        elif step.verb == "hold":
            ok = not await self._engine.until(lambda snapshot: not met(snapshot), held := step.options["for"])
        else:
            ok = met(self._engine.snapshot)
        (last,) = seen
        self._passed = last
        facts, stale = (
            (wanted.describe(last) for wanted in step.expectations),
            last.snapshot.sources.stale_since,
        )
        self._record(words.assertion_text(facts, waited, held, ok, bool(stale), last.round), ok)

    def _compare(self, worse: str, better: str) -> None:
        try:
            more, less = (self._facts(self._engine.snapshot, label).counts() for label in (worse, better))
        except Unknown:
            return self._record(words.unmeasured_text(worse, better), False)
        apart = wilson(more.lost, more.requests)[0] > wilson(less.lost, less.requests)[1]
        return self._record(words.comparison_text(worse, more, better, less, apart), apart)

    async def _traffic(self, step: ScenarioStep) -> None:
        options, probing, ref = step.options, step.verb == "probe", self._engine.snapshot.target
        stream = self._engine.prober if probing else self._engine.load
        if not options.get("enabled", True):
            await stream.stop(None if probing else 0)
            return
        settings = replace(
            self._settings, **{k: options[k] for k in ("rate", "path", "timeout", "retries") if k in options}
        )
        if not probing:
            settings = replace(
                settings, duration=options.get("for", DEFAULT_LOAD), retries=0, keep_alive=False
            )
        address = options.get("to") or ref
        plan = await self._engine.plan(stream.verb, address, namespace=ref.namespace, settings=settings)
        await self._engine.perform(plan)

    def _node(self, step: ScenarioStep) -> str:
        if (node := str(step.options["node"])) != BUSIEST:
            return node
        if not self._busiest:  # chosen once, so that later steps mean the same node
            hosts = Counter(
                sorted(pod.node for pod in self._engine.snapshot.objects.pods if pod.active and pod.node)
            )
            if not hosts:
                raise Refused("no Pod of the workload is on a node, so none is the busiest")
            self._busiest = hosts.most_common(1)[0][0]
        return self._busiest

    async def _write(self, step: ScenarioStep) -> None:
        should_fail = step.options.get("expect") == "refused"
        try:
            await (self._maintain(step) if step.verb == "maintain" else self._perform(step))
        except OutageNotAllowed:  # the drain was never tried, so this is not the refusal that a step expects
            raise
        except (Refused, ApiError) as refusal:
            # A mistyped name or a missing permission says nothing of what the step set out to show.
            if not should_fail or (isinstance(refusal, ApiError) and refusal.code not in _REFUSALS):
                raise
            self._record(words.refusal_text(step.verb, refusal), True)
        else:
            if should_fail:
                self._record(words.refusal_text(step.verb, None), False)
        await self._engine.catch_up()

    async def _perform(self, step: ScenarioStep) -> None:
        if "node" in step.options:
            await self._setup.touch_node(self._node(step))
        plan, label = await self._plan_for(step), step.options.get("label")
        if plan.drain:
            self._plan = self._shown_plan = plan.drain
            require_outages_allowed(plan.drain, self._allowed_outages(step))
        self._note_change(replace(self._shown(step, plan), made=True))
        plan = plan.named(label) if label else plan
        if step.options.get("guard"):
            await self._guard(plan, step.options)
        else:
            await self._engine.perform(plan)

    def _allowed_outages(self, step: ScenarioStep) -> list[str]:
        """A scenario may always take down what runs in the namespace that it made, and will remove."""
        own = [f"{self._setup.namespace}/*"] if self._scenario.manifests else []
        return [*own, *self._scenario.allowed_outages, *step.options.get("allow-outage", ())]

    async def _guard(self, plan: Plan, given: Mapping[str, Any]) -> None:
        """Raises Refused if the release is undone. An unknown verdict always fails the step."""
        options = GuardOptions(
            float(given.get("max-loss", 100 * MAX_LOSS)) / 100, given.get("bake", BAKE), DEFAULT_WAIT
        )
        traffic = TrafficOptions(settings=replace(self._settings, path=given.get("path", "")))
        result = await (await Guard.of(self._engine, plan, options, traffic)).run(lambda _: None)
        text = verdict_text(result, options)
        if result.verdict is not GuardVerdict.KEPT:
            raise ReleaseUndone(text) if result.verdict is GuardVerdict.UNDONE else Unreachable(text)
        self._record(text, True)

    async def _maintain(self, step: ScenarioStep) -> None:
        window = WindowStep(self._engine, self._settings)
        self._note_change(replace(shown_window(step.options), made=True))
        try:
            await window.take(step.options)
        finally:
            self._shown_plan = self._window_plan = window.plan

    async def _plan_for(self, step: ScenarioStep) -> Plan:
        options, operation = step.options, OPERATIONS[Verb(step.verb)]
        if operation.subject is not Subject.OBJECT:
            return await self._plan_operation(operation, step)
        if operation.verb is Verb.APPLY:
            return await self._setup.apply(options["manifests"])
        ref = self._setup.ref(self._pod() if options["object"] in _ANY_POD else options["object"])
        if operation.verb is Verb.PATCH:
            style = options.get("type", "strategic")
            return await self._engine.plan(Verb.PATCH, ref, body=options["with"], style=style)
        return await self._setup.delete(ref, options.get("orphan", False))

    async def _plan_operation(self, operation: Operation, step: ScenarioStep) -> Plan:
        options = {"timeout": DEFAULT_WAIT, **step.options}
        values = {p.keyword: options[p.name] for p in operation.parameters if p.name in options}
        if operation.verb is Verb.DRAIN:
            values["only_namespace"] = self._setup.drains_only
        subject = self._node(step) if operation.subject is Subject.NODE else self._engine.snapshot.target
        return await self._engine.bare_plan(operation.verb, subject, **values)

    def _pod(self) -> str:
        if pods := [pod for pod in self._engine.snapshot.objects.pods if pod.active]:
            return f"pod/{pods[0].name}"
        raise BadInput("the workload has no Pod to choose")
