"""Plans, starts, resumes and aborts a maintenance window."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from cockpit.actions.cordon import require_cordon_access
from cockpit.actions.maintenance import checking, lock
from cockpit.actions.maintenance.command import NodeCommand, missing_variables, variables_used_by
from cockpit.actions.maintenance.identity import identify
from cockpit.actions.maintenance.ledger import Ledger, read_left_changed, surge_alterations
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.run import WindowRun
from cockpit.actions.maintenance.store import StoredWindow, WindowStore, find_window
from cockpit.actions.maintenance.work import Attendant as Attendant
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.window.consent import doubts_of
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
from cockpit.model.window import Crowded, Ending, NodeStep, Phase, Window, WindowOptions, Work
from cockpit.model.workload import NO_WORKLOAD, Ref
from cockpit.present.words import window_run as words
from cockpit.present.words.window import refusal_text
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background, together

_WATCHED = ("Namespace", "Node", "Pod", "PodDisruptionBudget", "Service", "HorizontalPodAutoscaler", *KINDS)
_LAST_READ_SECONDS = 5


@dataclass(frozen=True)
class Proposal:
    plan: WindowPlan
    options: WindowOptions
    node_uids: dict[str, str]


@dataclass(frozen=True)
class UnfinishedWindow:
    window: Window
    options: WindowOptions
    work_notes: list[str]  # These sentences say what has become of the work that was under way.
    missing_variables: list[str]

    def require_resumable(self) -> None:
        if self.missing_variables:
            raise BadInput(words.missing_variables_text(self.missing_variables))


def _unfinished(store: WindowStore, stored: StoredWindow, window: Window) -> UnfinishedWindow:
    notes, missing = [], []
    if stored.options.work is Work.COMMAND:
        for step in (step for step in window.steps if not step.work_ended and step.phase is not Phase.DONE):
            command = NodeCommand(store.work_folder, step.node)
            if step.work_began:
                notes.append(words.cut_off_text(step, command.running, command.exit_code, str(command.log)))
            if command.exit_code != 0:
                missing = missing_variables(stored.options.command, stored.variables)
    return UnfinishedWindow(window, stored.options, notes, missing)


class Maintenance:
    def __init__(self, engine: LiveEngine, tries_refused_steps: bool = False) -> None:
        """A rehearsal tries the steps that the plan refuses, so that Kubernetes gets to judge them."""
        self._tries_refused_steps = tries_refused_steps
        self._engine, self._connection, self._client = engine, engine.connection, engine.connection.client
        self._folders = self._connection.changed_nodes.folders
        self._progress: Progress | None = None  # This is of the window that this object ran last.
        self.checks: dict[str, WindowPlan] = {}  # by node, the plan that was made just before its step

    @property
    def command(self) -> str:
        """The user can paste this command, followed by --resume or --abort."""
        return self._engine.command("cockpit", None, "maintain")

    async def propose(self, names: Sequence[str], selector: str, options: WindowOptions) -> Proposal:
        """Plans a window, and changes nothing. Nodes that a selector chose are put in the safest order."""
        if self._connection.copy and options.command:  # the copy's nodes have the real ones' names
            options = replace(options, work=Work.NOTHING, command="")
        nodes = [node.name for node in await choose_nodes(self._client, names, selector)]
        cluster, plan = await checking.preview(self._client, nodes, options, may_reorder=not names)
        return Proposal(plan, options, {node.name: node.uid for node in cluster.nodes})

    async def require_startable(self, proposal: Proposal) -> None:
        """Raises whatever would keep the window from starting, so that the user is not asked in vain."""
        plan = proposal.plan
        await self.require_no_other_window()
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

    async def require_no_other_window(self) -> None:
        """Refuses if this cluster has an unfinished window, on this machine or on another."""
        if unfinished := await self.unfinished():
            raise Refused(words.unfinished_text(unfinished.window, self.command))
        await lock.require_free(self._client)

    def require_writable(self) -> None:
        self._client.require_writable("run a maintenance window")

    async def unfinished(self) -> UnfinishedWindow | None:
        """Returns this cluster's unfinished window, if its file is on this machine."""
        store = await find_window(self._client, self._folders)
        if store is None or (stored := store.load()) is None:
            return None
        left = await read_left_changed(self._client, stored.window)
        return _unfinished(store, stored, replace(stored.window, left_changed=left))

    def left_unfinished(self) -> UnfinishedWindow | None:
        """Returns the window that this object ran, if that has stopped. It makes no request."""
        if self._progress is None or (stored := self._progress.store.load()) is None:
            return None
        return _unfinished(self._progress.store, stored, self._progress.window)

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
        window = Window(
            secrets.token_hex(4),
            self._engine.context,
            time.time(),
            steps,
            options.work,
            rules=options.rules,
            max_loss=options.max_loss,
        )
        await self.require_no_other_window()
        cluster = await identify(self._client, {step.node: step.uid for step in steps})
        doubts = dict.fromkeys(doubt for step in plan.steps for doubt in doubts_of(plan, step))
        variables = variables_used_by(options.command)
        stored = StoredWindow(window, options, tuple(plan.surges), tuple(doubts), cluster, variables)
        store = WindowStore(self._folders.of(cluster))
        with store.held():
            if other := store.load():  # Another cockpit has begun one since the check above.
                raise Refused(words.unfinished_text(other.window, self.command))
            store.forget_earlier_work()
            store.save(stored)
            try:
                await lock.acquire(self._client, window)
            except Refused:
                store.remove()
                raise
            return await self._run(store, stored, attendant)

    async def resume(self, attendant: Attendant) -> Window:
        async with self._reopened() as (store, stored):
            _unfinished(store, stored, stored.window).require_resumable()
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
                left_changed=None,
            )
            cluster = await identify(self._client, stored.cluster.nodes)
            return await self._run(store, replace(stored, window=window, cluster=cluster), attendant)

    async def abort(self) -> Window:
        async with self._reopened() as (store, stored):
            window = stored.window
            # The other window may be working on one of these nodes, having found it cordoned already.
            other = await lock.other_holder(self._client, window)
            if other and (left := await read_left_changed(self._client, window)):
                raise Refused(words.held_by_another_text(other, left))
            await together(NodeCommand(store.work_folder, step.node).end() for step in window.under_way)
            progress = self._progress = Progress(store, stored, self._engine.emit)
            progress.begin_ending()
            for step in window.under_way:
                progress.save_step(step.node, failed=True)
            ledger = Ledger(self._client, self._connection.changed_nodes, progress)
            for step in window.steps:
                await ledger.uncordon(step.node)
            await ledger.take_replicas_away()
            await remove_probe_pods(self._client, stored.options, window.id)
            return await self._close(progress, Ending.ABORTED)

    @asynccontextmanager
    async def _reopened(self) -> AsyncIterator[tuple[WindowStore, StoredWindow]]:
        self.require_writable()
        if (store := await find_window(self._client, self._folders)) is None:
            raise BadInput(words.NONE_UNFINISHED)
        with store.held():
            if (stored := store.load()) is None:
                raise BadInput(words.NONE_UNFINISHED)
            yield store, stored

    async def _run(self, store: WindowStore, stored: StoredWindow, attendant: Attendant) -> Window:
        if not self._engine.snapshot.cluster.context:  # so that a recording says where it was made
            self._engine.emit(
                Opened(
                    self._engine.context,
                    NO_WORKLOAD,
                    self._engine.lab is not None,
                    copy=self._connection.copy,
                )
            )
        progress = self._progress = Progress(store, stored, self._engine.emit)
        live = LiveCluster(self._client)
        try:
            probes = ServiceProbes(
                self._connection, progress, await checked_routes(self._connection, stored.options)
            )
            async with background() as tasks:
                tasks.start(live.keep_up(_WATCHED))
                await live.until_read(*_WATCHED)
                run = WindowRun(
                    self._client,
                    self._connection.changed_nodes,
                    live,
                    progress,
                    attendant,
                    probes.leave,
                    self._tries_refused_steps,
                )
                self.checks = run.checks
                tasks.start(run.observer.keep_looking())
                try:
                    async with probes.running():
                        await run.run()
                finally:
                    run.observer.look(is_last=True)
            progress.tell(crowded=self._crowded(live.cluster, progress.window))
            return await self._close(progress, Ending.DONE)
        except CockpitError as error:
            progress.begin_ending()
            for step in progress.window.under_way:
                progress.save_step(step.node, failed=True)
            return await self._stop(progress, str(error))
        except asyncio.CancelledError:
            progress.begin_ending()
            await self._stop(progress, words.INTERRUPTED)
            raise

    async def _stop(self, progress: Progress, problem: str) -> Window:
        left = None
        try:
            with suppress(CockpitError, TimeoutError):  # The report then says that it has only our notes.
                async with asyncio.timeout(_LAST_READ_SECONDS):
                    if await lock.is_held_by(self._client, progress.window):
                        left = await read_left_changed(self._client, progress.window)
        finally:
            progress.save(
                ending=Ending.STOPPED, ended=time.time(), problem=problem, wait=None, left_changed=left
            )
        return progress.window

    async def _close(self, progress: Progress, ending: Ending) -> Window:
        await lock.release(self._client, progress.window)
        progress.store.remove()
        progress.tell(ending=ending, ended=time.time(), wait=None, left_changed=())
        return progress.window

    def _crowded(self, cluster: Cluster, window: Window) -> tuple[Crowded, ...]:
        touched = (each.workload for step in window.steps for each in step.touched)
        return tuple(
            Crowded(ref, *found, self._engine.command("cockpit", ref.namespace, "restart", str(ref)))
            for ref in dict.fromkeys(touched)
            if (found := crowded_node(cluster, ref))
        )
