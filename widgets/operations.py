"""What each operation key asks and does."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rich.text import Text

from cockpit.actions import cordon, drain, scale, template
from cockpit.actions.ledger import STOPPED
from cockpit.actions.node_test import NeedsForce
from cockpit.actions.plan import Plan
from cockpit.analysis.drain import DrainOptions
from cockpit.analysis.rollout import rollout
from cockpit.engine import inspect, traffic
from cockpit.model.errors import BadInput, Refused
from cockpit.model.pod import Pod
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, span
from cockpit.model.workload import Workload
from cockpit.probe.settings import Traffic
from widgets.conversation import Cancelled, Conversation, Row
from widgets.dialogs.ask import CONFIRMED, Form
from widgets.dialogs.base import Page
from widgets.dialogs.drain import DrainProgress
from widgets.views.common import BAD, FAINT, WARN, wrapped
from widgets.views.plans import finding_lines

_RESTART_DELAYS = (0, 30, 90, 420)


class Operations:
    def __init__(self, talk: Conversation, traffic_to: Traffic) -> None:
        self._talk, self._engine, self._client, self._site = talk, talk.engine, talk.client, talk.site
        self._traffic = traffic_to
        self._drain: tuple[str, asyncio.Future[str], float] | None = None
        self._load = {"rate": "20", "path": "/burn?ms=4" if talk.site.lab else "", "duration": "3m"}

    async def run(self, name: str) -> None:
        if self._talk.asking:
            return
        self._talk.asking = mine = asyncio.current_task()
        try:
            with suppress(Cancelled):
                await getattr(self, name)()
        finally:
            if self._talk.asking is mine:
                self._talk.asking = None

    @property
    def _snapshot(self) -> Snapshot:
        return self._engine.snapshot

    @property
    def _workload(self) -> Workload:
        if (workload := self._snapshot.workload) is None:
            raise BadInput("there is no workload on screen to act on")
        return workload

    async def set_image(self) -> None:
        ref, containers = self._workload.ref, self._workload.template.spec.containers
        today = (
            containers[0].image
            if len(containers) == 1
            else " ".join(f"{c.name}={c.image}" for c in containers)
        )
        lab = "The lab has demo:1.6.0, demo:1.6.1, demo:unready and demo:crash."
        typed = [today]

        async def accept(values: dict[str, str]) -> Plan:
            typed[0] = values["image"]
            return await template.set_image(self._client, ref, typed[0])

        note = lab if self._site.lab else "IMAGE, or CONTAINER=IMAGE for each container to change."
        plan = await self._talk.ask(Form(f"Set the image of {ref}", note, {"image": today}, accept))
        await self._talk.carry_out(lambda: template.set_image(self._client, ref, typed[0]), plan)

    async def undo(self) -> None:
        ref, failed = self._workload.ref, self._snapshot.failed_templates
        earlier = [r.record for r in rollout(self._snapshot, self._engine.now()).revisions if not r.current]
        rows: list[Row[int]] = [
            (
                [
                    f"rev {record.revision}",
                    record.template.spec.images,
                    Text(
                        f"failed: {failed[record.template.digest]}"
                        if record.template.digest in failed
                        else "",
                        BAD,
                    ),
                    Text(record.change_cause, FAINT),
                ],
                record.revision,
            )
            for record in earlier
        ]
        number = 0 if not rows else await self._talk.pick(f"Undo {ref} to which revision?", rows, "")
        await self._talk.carry_out(partial(template.undo, self._client, ref, number, failed))

    async def restart(self) -> None:
        await self._talk.carry_out(partial(template.restart, self._client, self._workload.ref))

    async def scale(self) -> None:
        ref, situation = self._workload.ref, self._snapshot.situation
        bounds = f"{situation.autoscaler.minimum}..{situation.autoscaler.maximum}" if situation else ""

        async def accept(values: dict[str, str]) -> Plan:
            low, dots, high = values["replicas"].partition("..")
            if not dots:
                return await scale.scale(self._client, ref, typed_count(low))
            return await scale.set_bounds(self._client, ref, typed_count(low), typed_count(high))

        note = f"A count, or new bounds for the HPA, now {bounds}." if bounds else "The number of replicas."
        plan = await self._talk.ask(
            Form(f"Scale {ref}", note, {"replicas": str(self._workload.replicas)}, accept)
        )
        await self._talk.confirm(plan)
        await self._talk.perform(plan)

    async def _node(self, verb: str, likely: set[str] | None = None) -> str:
        if selected := self._talk.selected_in("spread"):
            return selected
        snapshot = self._snapshot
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
        first = next((index for index, name in enumerate(names) if name in likely), 0)
        return await self._talk.pick(
            f"{verb} which node?", rows, problem.message if problem else "there are no nodes", first
        )

    def _stopped(self) -> set[str]:
        return {debt.node for debt in self._site.ledger.debts() if debt.state == STOPPED}

    async def _cordon(self, node: str, cordoned: bool) -> None:
        await self._talk.carry_out(partial(cordon.cordon, self._client, self._site.ledger, node, cordoned))

    async def cordon(self) -> None:
        await self._cordon(await self._node("Cordon"), True)

    async def uncordon(self) -> None:
        await self._cordon(
            await self._node("Uncordon", {n.name for n in self._snapshot.nodes if n.cordoned}), False
        )

    async def drain(self) -> None:
        if self._drain:
            return await self._watch_drain(*self._drain)
        node, options, answer = await self._node("Drain"), DrainOptions(), ""
        while answer != CONFIRMED:
            if answer == "f":
                options = replace(options, force=not options.force)
            elif answer == "e":
                options = replace(options, delete_emptydir_data=not options.delete_emptydir_data)
            plan = await drain.drain(self._client, self._site.ledger, node, options)
            fixes = " ".join(fate.fix for fate in plan.drain.fates if fate.needs_flag) if plan.drain else ""
            flags = {
                "f": ("--force", options.force),
                "e": ("--delete-emptydir-data", options.delete_emptydir_data),
            }
            offered = {
                key: f"{'drop ' * on}{flag}" for key, (flag, on) in flags.items() if on or flag in fixes
            }
            answer = await self._talk.confirm(plan, offered)
        self._client.require_writable(plan.label)
        running = asyncio.ensure_future(self._talk.perform(plan))
        self._drain = (node, running, self._engine.now())
        try:
            await self._watch_drain(*self._drain)
            await asyncio.wait([running])
        finally:
            self._drain = None
            running.cancel()
        if not running.cancelled() and not isinstance(running.exception(), Refused):
            return self._talk.app.notify(running.result(), markup=False)
        why = "The drain was cancelled." if running.cancelled() else str(running.exception())
        offer = await cordon.cordon(self._client, self._site.ledger, node, False)
        if offer.run is None:
            raise Refused(why)
        await self._talk.confirm(
            replace(offer, label=f"uncordon {node}?", warnings=(why, "Esc leaves it cordoned."))
        )
        await self._talk.perform(offer)
        return None

    async def _watch_drain(self, node: str, running: asyncio.Future[str], started: float) -> None:
        try:
            await self._talk.ask(DrainProgress(node, self._engine, running, started))
        except Cancelled:
            running.cancel()

    async def stop_node(self) -> None:
        node, delays = await self._node("Stop"), list(_RESTART_DELAYS)
        try:
            plan = await self._engine.plan_stop(node)
        except NeedsForce as refusal:
            reason = str(refusal).removesuffix(" Use --force to stop it anyway.")
            if (
                await self._talk.pick(
                    f"Refused: {node}", [([f"Leave it: {reason}"], False), (["Force it"], True)], ""
                )
                is False
            ):
                return
            plan = await self._engine.plan_stop(node, force=True)
        while True:
            back = (
                f"It is started again after {span(delays[0])}."
                if delays[0]
                else "It stays stopped until you press S."
            )
            if (
                await self._talk.confirm(replace(plan, effects=(*plan.effects, back)), {"t": "timed restart"})
                == CONFIRMED
            ):
                break
            delays.append(delays.pop(0))
        await self._talk.perform(plan)
        if delays[0]:
            self._engine.restart_later(node, delays[0])

    async def start_node(self) -> None:
        node = await self._node("Start", self._stopped() | self._snapshot.silent_nodes)
        await self._talk.carry_out(partial(self._engine.plan_start, node))

    async def probe(self) -> None:
        prober, target = self._engine.prober, self._snapshot.target
        if prober.running:
            self._talk.asking = None
            return await prober.stop()
        source = await traffic.probe_source(
            self._site, self._traffic.target or target, target.namespace, self._traffic.settings
        )
        if plan := prober.plan(source):
            await self._talk.confirm(plan)
            await self._talk.perform(plan)
        else:
            self._talk.asking = None
            await prober.start(source)
        return None

    async def load(self) -> None:
        generator, target, base = self._engine.load, self._snapshot.target, self._traffic.settings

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
            source = await traffic.load_source(
                self._site, self._traffic.target or target, target.namespace, settings
            )
            self._load = values
            return generator.plan(source) or False

        note = "Requests a second. An empty path is the readiness path."
        values = self._load
        if generator.running:
            note, values = (
                f"Load is on at {values['rate']}/s. Enter turns it off, or type a new rate.",
                {**values, "rate": "0"},
            )
        plan = await self._talk.ask(Form("Load", note, values, accept))
        if isinstance(plan, Plan):
            await self._talk.confirm(plan)
            await self._talk.perform(plan)
        else:
            await generator.stop(drain=False)

    async def audit(self) -> None:
        target = self._snapshot.target
        findings = await self._site.audit(target.namespace, target)
        await self._talk.ask(Page(f"Audit of {target}", partial(finding_lines, findings)))

    async def _pod(self, verb: str) -> Pod:
        pods, selected = self._snapshot.pods, self._talk.selected_in("rollout")
        rows: list[Row[Pod]] = [([pod.name, pod.status, Text(pod.node, FAINT)], pod) for pod in pods]
        chosen = next((pod for pod in pods if pod.name == selected), None)
        return chosen or await self._talk.pick(f"{verb} which Pod?", rows, "this workload has no Pods")

    async def describe(self) -> None:
        pod = await self._pod("Describe")
        texts = await inspect.describe(self._client, pod)
        await self._talk.ask(
            Page(f"Pod {pod.name}", lambda width: [row for t in texts for row in wrapped(t, width)])
        )

    async def logs(self) -> None:
        pod = await self._pod("Logs of")
        texts = await inspect.logs(self._client, pod)
        await self._talk.ask(Page(f"Logs of {pod.name}", lambda _: list(map(Text, texts)), from_end=True))

    async def switch_workload(self, namespace: str = "") -> None:
        namespace = namespace or self._snapshot.target.namespace or self._client.context.namespace
        rows = [([str(ref)], ref) for ref in await inspect.workloads(self._client, namespace)]
        empty = f"namespace {namespace} has no workloads"
        await self._engine.follow(await self._talk.pick(f"Which workload in {namespace}?", rows, empty))

    async def switch_namespace(self) -> None:
        async def accept(values: dict[str, str]) -> str:
            return values["namespace"]

        if names := await inspect.namespaces(self._client):
            namespace = await self._talk.pick("Which namespace?", [([name], name) for name in names], "")
        else:
            namespace = await self._talk.ask(
                Form("Which namespace?", "You may not list them.", {"namespace": ""}, accept)
            )
        await self.switch_workload(namespace)
