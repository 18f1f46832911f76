"""Runs a scenario's steps through the same actions as the keys."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from cockpit.actions import cordon, drain, objects, scale, template
from cockpit.actions.plan import Plan
from cockpit.analysis.drain import DrainOptions, DrainPlan
from cockpit.analysis.loss import loss_text, wilson
from cockpit.drill.facts import Moment, Unknown
from cockpit.drill.scenario import Scenario
from cockpit.drill.stage import Stage
from cockpit.drill.steps import BUSIEST, Step
from cockpit.engine import traffic
from cockpit.engine.live import LiveEngine
from cockpit.journal.events import Checked, Narrated
from cockpit.kube.client import ApiError
from cockpit.model.errors import BadInput, CockpitError, Refused
from cockpit.model.snapshot import Check, Guide, Snapshot
from cockpit.model.text import span
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import to_the_end

DEFAULT_WAIT = 120
DEFAULT_LOAD = 600
_REFUSALS = (400, 403, 409, 422, 429)  # 403 is also how admission and quotas say no
_ANY_POD = ("pod/any", "po/any")


class Runner:
    def __init__(self, engine: LiveEngine, scenario: Scenario, stage: Stage, settings: ProbeSettings) -> None:
        self._engine, self._scenario, self._stage, self._settings = engine, scenario, stage, settings
        self._site, self._client = engine.site, engine.site.client
        self._plan: DrainPlan | None = None
        self._busiest = ""
        self.left_behind: list[str] = []

    async def run(self, hold_on: Callable[[], Awaitable[object]] | None = None) -> None:
        """Raises at the first step that fails. `hold_on` is awaited after each line of narration."""
        scenario, total = self._scenario, len(self._scenario.steps)

        async def tell(text: str, number: int, question: bool = False) -> None:
            self._engine.emit(Narrated(Guide(text, number, total, question)))
            if hold_on:
                await hold_on()

        interrupted = False
        try:
            await self._stage.set_up()
            target = self._engine.snapshot.target
            self._engine.emit(Narrated(Guide(scenario.title, 0, total)))
            for number, step in enumerate(scenario.steps, 1):
                try:
                    if self._engine.snapshot.target != target:
                        raise Refused(f"the cockpit no longer follows {target}")
                    if step.verb in ("say", "ask"):
                        await tell(step.options["text"], number, step.verb == "ask")
                    else:
                        await self._do(step)
                except CockpitError as error:
                    error.args = (f"{step.place}: {error}",)
                    await tell(f"Failed at {error}", number)
                    raise
            if hold_on:
                await tell("The end: every assertion held.", total)
        except asyncio.CancelledError:
            interrupted = True
            raise
        finally:
            await to_the_end(self._restore(interrupted))

    async def _restore(self, interrupted: bool) -> None:
        self.left_behind = await self._stage.restore(interrupted)

    async def _do(self, step: Step) -> None:
        options = step.options
        match step.verb:
            case "pause":
                await asyncio.sleep(options["for"])
            case "wait" | "hold" | "assert":
                await self._expect(step)
            case "compare":
                self._compare(options["worse"], options["better"])
            case "probe" | "load":
                await self._traffic(step)
            case "metrics":
                assert self._site.lab
                self._stage.metrics_off = not options["enabled"]
                await self._site.lab.set_metrics(options["enabled"])
            case "plan-drain":
                self._plan = await drain.preview(self._client, self._node(step), _drain_options(step))
            case _:
                await self._write(step)

    def _moment(self, snapshot: Snapshot, label: str = "") -> Moment:
        return Moment(snapshot, self._engine.now(), self._plan, label)

    def _record(self, text: str, ok: bool) -> None:
        self._engine.emit(Checked(Check(text, ok)))
        if not ok:
            raise Refused(text)

    async def _expect(self, step: Step) -> None:
        seen: list[Moment] = []

        def met(snapshot: Snapshot) -> bool:
            seen[:] = [self._moment(snapshot, step.options.get("round", ""))]
            return snapshot.stale_since is None and all(wanted.holds(seen[0]) for wanted in step.expectations)

        if step.verb == "wait":
            ok = await self._engine.until(met, limit := step.options.get("within", DEFAULT_WAIT))
            when = "" if ok else f"after {span(limit)}, "
        elif step.verb == "hold":
            ok = not await self._engine.until(lambda snapshot: not met(snapshot), step.options["for"])
            when = f"{'for' if ok else 'not for'} {span(step.options['for'])}, "
        else:
            ok, when = met(self._engine.snapshot), ""
        when += "the data is stale, " * bool(seen[0].snapshot.stale_since)
        where = f'in round "{seen[0].round}", ' if seen[0].round else ""
        self._record(when + where + ", ".join(wanted.describe(seen[0]) for wanted in step.expectations), ok)

    def _compare(self, worse: str, better: str) -> None:
        try:
            more, less = (self._moment(self._engine.snapshot, label).counts() for label in (worse, better))
        except Unknown:
            return self._record(f'the rounds "{worse}" and "{better}" were not both measured', False)
        apart = wilson(more.lost, more.requests)[0] > wilson(less.lost, less.requests)[1]
        verdict = "clearly more than" if apart else "not clearly more than"
        return self._record(f"{worse} lost {loss_text(more)}, {verdict} {better}: {loss_text(less)}", apart)

    async def _traffic(self, step: Step) -> None:
        options, probing, ref = step.options, step.verb == "probe", self._engine.snapshot.target
        stream = self._engine.prober if probing else self._engine.load
        if not options.get("enabled", True):
            return await stream.stop(None if probing else 0)
        settings = replace(
            self._settings, **{k: options[k] for k in ("rate", "path", "timeout", "retries") if k in options}
        )
        if not probing:
            settings = replace(
                settings, duration=options.get("for", DEFAULT_LOAD), retries=0, keep_alive=False
            )
        choose = traffic.probe_source if probing else traffic.load_source
        source = await choose(self._site, options.get("to") or ref, ref.namespace, settings)
        if plan := stream.plan(source):
            await self._engine.perform(plan)
            return None
        return await stream.start(source)

    def _node(self, step: Step) -> str:
        if (node := str(step.options["node"])) != BUSIEST:
            return node
        if not self._busiest:  # chosen once, so that later steps mean the same node
            hosts = Counter(sorted(pod.node for pod in self._engine.snapshot.pods if pod.active and pod.node))
            if not hosts:
                raise Refused("no Pod of the workload is on a node, so none is the busiest")
            self._busiest = hosts.most_common(1)[0][0]
        return self._busiest

    async def _write(self, step: Step) -> None:
        label, should_fail = step.options.get("label"), step.options.get("expect") == "refused"
        try:
            plan = await self._plan_for(step)
            self._plan = plan.drain or self._plan
            await self._engine.perform(replace(plan, label=f"{label}: {plan.label}") if label else plan)
        except (Refused, ApiError) as refusal:
            # A mistyped name or a missing permission says nothing of what the step set out to show.
            if not should_fail or (isinstance(refusal, ApiError) and refusal.code not in _REFUSALS):
                raise
            self._record(f"{step.verb} was refused, as expected: {refusal}", True)
        else:
            if should_fail:
                self._record(f"{step.verb} went through, but was expected to be refused", False)
        await self._engine.catch_up()

    async def _plan_for(self, step: Step) -> Plan:
        client, options, ref, ledger = (
            self._client,
            step.options,
            self._engine.snapshot.target,
            self._site.ledger,
        )
        node = self._node(step) if "node" in options else ""
        if node and node not in self._stage.nodes_touched:
            self._stage.nodes_touched.add(node)
            if (await cordon.read_node(client, node)).cordoned:
                self._stage.to_recordon.add(node)
        match step.verb:
            case "set-image":
                return await template.set_image(client, ref, options["image"])
            case "undo":
                return await template.undo(client, ref, options.get("to-revision", 0))
            case "restart":
                return await template.restart(client, ref)
            case "scale":
                return await scale.scale(client, ref, options["replicas"])
            case "bounds":
                return await scale.set_bounds(client, ref, options["min"], options["max"])
            case "cordon" | "uncordon":
                return await cordon.cordon(client, ledger, node, step.verb == "cordon")
            case "drain":
                return await drain.drain(client, ledger, node, _drain_options(step))
            case "stop-node":
                return await self._engine.plan_stop(node, options.get("force", False))
            case "start-node":
                return await self._engine.plan_start(node)
            case "apply":
                return self._stage.apply([manifest.content for manifest in options["manifests"]])
        subject = self._stage.ref(self._pod() if options["object"] in _ANY_POD else options["object"])
        if step.verb == "patch":
            return objects.patch(client, subject, options["with"], options.get("type", "strategic"))
        return self._stage.delete(subject, options.get("orphan", False))

    def _pod(self) -> str:
        if pods := [pod for pod in self._engine.snapshot.pods if pod.active]:
            return f"pod/{pods[0].name}"
        raise BadInput("the workload has no Pod to choose")


def _drain_options(step: Step) -> DrainOptions:
    options = step.options
    return DrainOptions(
        options.get("force", False),
        options.get("delete-emptydir-data", False),
        options.get("timeout", DEFAULT_WAIT),
    )
