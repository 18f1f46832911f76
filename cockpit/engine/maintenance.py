"""Plans, starts, resumes and aborts a maintenance window."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cockpit.actions.cordon import require_cordon_access
from cockpit.actions.maintenance import checking, lock
from cockpit.actions.maintenance.alterations import Alterations, surge_alterations
from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.observing import WindowObserver
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.run import WindowRun
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.maintenance.work import Attendant as Attendant
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import crowded_node
from cockpit.engine.live import LiveEngine
from cockpit.engine.service_probes import ServiceProbes, checked_routes, remove_probe_pods
from cockpit.journal.events import Opened
from cockpit.kinds import KINDS
from cockpit.kube.access import require_access
from cockpit.kube.lists import choose_nodes
from cockpit.model.cluster import Cluster
from cockpit.model.errors import BadInput, CockpitError, Refused
from cockpit.model.window import Crowded, Ending, NodeStep, Window, WindowOptions, Work
from cockpit.model.workload import NO_WORKLOAD, Ref
from cockpit.present.words import window_run as words
from cockpit.present.words.window import refusal_text
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background

_WATCHED = ("Namespace", "Node", "Pod", "PodDisruptionBudget", *KINDS)


@dataclass(frozen=True)
class Proposal:
    plan: WindowPlan
    options: WindowOptions
    node_uids: dict[str, str]


class Maintenance:
    def __init__(self, engine: LiveEngine, tries_refused_steps: bool = False) -> None:
        """A rehearsal tries the steps that the plan refuses, so that Kubernetes gets to judge them."""
        self._tries_refused_steps = tries_refused_steps
        self._engine, self._connection, self._client = engine, engine.connection, engine.connection.client
        self._store = WindowStore(self._connection.changed_nodes.folder)
        self.checks: dict[str, WindowPlan] = {}  # by node, the plan that was made just before its step

    @property
    def command(self) -> str:
        """For pasting, before --resume or --abort."""
        return self._engine.command("cockpit", None, "maintain")

    async def propose(self, names: Sequence[str], selector: str, options: WindowOptions) -> Proposal:
        """Changes nothing. Nodes that a selector chose are put in the safest order."""
        if self._connection.copy and options.command:  # the copy's nodes have the real ones' names
            options = replace(options, work=Work.NOTHING, command="")
        nodes = [node.name for node in await choose_nodes(self._client, names, selector)]
        cluster, plan = await checking.preview(self._client, nodes, options.rules, may_reorder=not names)
        return Proposal(plan, options, {node.name: node.uid for node in cluster.nodes})

    async def require_startable(self, proposal: Proposal) -> None:
        """So that a refusal comes before the confirmation."""
        plan = proposal.plan
        self.require_none_unfinished()
        await self.require_none_elsewhere()
        if not plan.may_start:
            raise Refused(refusal_text(plan))
        self.require_writable()
        await lock.require_rights(self._client)
        await require_cordon_access(self._client, plan.nodes[0])
        await require_access(self._client, "list", Ref("Pod", "", "", "v1"))
        leaving = (p.pod for step in plan.steps for p in step.pods if p.verdict is not Verdict.SKIP)
        for namespace in sorted({pod.namespace for pod in leaving}):
            await require_access(self._client, "create", Ref("Pod", namespace, "", "v1"), "eviction")
        for surge in plan.surges.values():
            # Its ReplicaSet gets a copy of our annotation, which must be removed again.
            await require_access(self._client, "patch", Ref("ReplicaSet", surge.workload.namespace, ""))
            for alteration in surge_alterations(surge):
                await require_access(self._client, "patch", alteration.target)
        await checked_routes(self._connection, proposal.options)

    def require_none_unfinished(self) -> None:
        if stored := self._store.load():
            raise Refused(words.unfinished_text(stored.window, self.command))

    def unfinished(self) -> StoredWindow | None:
        return self._store.load()

    async def require_none_elsewhere(self) -> None:
        await lock.require_free(self._client)

    def require_writable(self) -> None:
        self._client.require_writable("run a maintenance window")

    def cut_off_notes(self) -> list[str]:
        """What has become of the work that was under way."""
        notes, stored = [], self._stored()
        for step in stored.window.under_way:
            if step.work_began and not step.work_ended and stored.options.command:
                command = NodeCommand(self._store.work_folder, step.node)
                notes.append(words.cut_off_text(step, command.running, command.exit_code, str(command.log)))
        return notes

    async def start(self, proposal: Proposal, attendant: Attendant) -> Window:
        plan, options = proposal.plan, proposal.options
        steps = tuple(
            NodeStep(
                node,
                proposal.node_uids[node],
                group,
                verdict=plan.standing(step),
                planned_pods=sum(p.pod.node == node and p.verdict is not Verdict.SKIP for p in step.pods),
                planned_down=tuple(down.workload for down in step.down_on(node)),
                planned_pending=tuple(step.pending_on(node)),
            )
            for group, step in enumerate(plan.steps)
            for node in step.nodes
        )
        window = Window(secrets.token_hex(4), self._engine.context, time.time(), steps, options.work)
        with self._store.held():
            self.require_none_unfinished()
            self._store.forget_earlier_work()
            self._store.save(stored := StoredWindow(window, options, tuple(plan.surges)))
            try:
                await lock.acquire(self._client, window)
            except Refused:
                self._store.remove()
                raise
            return await self._run(stored, attendant)

    async def resume(self, attendant: Attendant) -> Window:
        self.require_writable()
        with self._store.held():
            stored = self._stored()
            await lock.acquire(self._client, stored.window)
            await remove_probe_pods(self._client, stored.options, stored.window.id)
            losses = (replace(loss, problem=words.RESUMED_GAP) for loss in stored.window.losses)
            window = replace(
                stored.window,
                resumes=stored.window.resumes + 1,
                losses=tuple(losses),
                ending=None,
                ended=None,
                problem="",
            )
            return await self._run(replace(stored, window=window), attendant)

    async def abort(self) -> Window:
        self.require_writable()
        with self._store.held():
            stored = self._stored()
            progress = Progress(self._store, stored, self._engine.emit)
            alterations = Alterations(self._client, self._connection.changed_nodes, progress)
            for step in stored.window.under_way:
                NodeCommand(self._store.work_folder, step.node).terminate()
                progress.save_step(step.node, failed=True)
            for step in stored.window.steps:
                await alterations.uncordon(step.node)
            await alterations.take_replicas_away()
            await remove_probe_pods(self._client, stored.options, stored.window.id)
            return await self._close(progress, Ending.ABORTED)

    def _stored(self) -> StoredWindow:
        if stored := self._store.load():
            return stored
        raise BadInput(words.NONE_UNFINISHED)

    async def _run(self, stored: StoredWindow, attendant: Attendant) -> Window:
        if not self._engine.snapshot.cluster.context:  # so that a recording says where it was made
            self._engine.emit(
                Opened(
                    self._engine.context,
                    NO_WORKLOAD,
                    self._engine.lab is not None,
                    copy=self._connection.copy,
                )
            )
        stored = replace(
            stored,
            window=replace(stored.window, rules=stored.options.rules, max_loss=stored.options.max_loss),
        )
        progress, live = Progress(self._store, stored, self._engine.emit), LiveCluster(self._client)
        try:
            probes = ServiceProbes(
                self._connection, progress, await checked_routes(self._connection, stored.options)
            )
            async with background() as tasks:
                tasks.start(live.keep_up(_WATCHED))
                await live.until_read(*_WATCHED)
                observer = WindowObserver(live, progress)
                tasks.start(observer.keep_looking())
                run = WindowRun(
                    self._client,
                    self._connection.changed_nodes,
                    live,
                    observer,
                    progress,
                    attendant,
                    probes.leave,
                    self._tries_refused_steps,
                )
                self.checks = run.checks
                try:
                    async with probes.running():
                        await run.run()
                finally:
                    observer.look(is_last=True)
            progress.tell(crowded=self._crowded(live.cluster, progress.window))
            return await self._close(progress, Ending.DONE)
        except CockpitError as error:
            for step in progress.window.under_way:
                progress.save_step(step.node, failed=True)
            progress.save(ending=Ending.STOPPED, ended=time.time(), problem=str(error), wait=None)
            return progress.window
        except asyncio.CancelledError:
            if self._store.file.exists():
                progress.save(ending=Ending.STOPPED, ended=time.time(), problem=words.INTERRUPTED, wait=None)
            raise

    async def _close(self, progress: Progress, ending: Ending) -> Window:
        await lock.release(self._client, progress.window)
        self._store.remove()
        progress.tell(ending=ending, ended=time.time(), wait=None)
        return progress.window

    def _crowded(self, cluster: Cluster, window: Window) -> tuple[Crowded, ...]:
        touched = (each.workload for step in window.steps for each in step.touched)
        return tuple(
            Crowded(ref, *found, self._engine.command("cockpit", ref.namespace, "restart", str(ref)))
            for ref in dict.fromkeys(touched)
            if (found := crowded_node(cluster, ref))
        )
