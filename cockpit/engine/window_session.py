"""One process's time with a window: from the moment it has the Lease until the window ends or stops."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.custody import Custody
from cockpit.actions.maintenance.ledger import Ledger, read_left_changed
from cockpit.actions.maintenance.progress import Paused, Progress
from cockpit.actions.maintenance.run import WindowRun
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.maintenance.work import Attendant
from cockpit.analysis.window.brakes import stuck_rollouts
from cockpit.analysis.window.plan import WindowPlan
from cockpit.engine.live import LiveEngine
from cockpit.engine.service_probes import ServiceProbes, checked_routes, remove_probe_pods
from cockpit.journal.events import Noted, Opened
from cockpit.journal.recording import Recorder
from cockpit.kinds import KINDS
from cockpit.model.errors import BadInput, CockpitError
from cockpit.model.window import Crowded, Ending, Window
from cockpit.model.workload import NO_WORKLOAD
from cockpit.present.words import window_run as words
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background, together

_WATCHED = ("Namespace", "Node", "Pod", "PodDisruptionBudget", "Service", "HorizontalPodAutoscaler", *KINDS)
_LAST_READ_SECONDS = 5


@contextmanager
def recording_continued(engine: LiveEngine, stored: StoredWindow) -> Iterator[None]:
    """Appends to the recording that the window was begun with, so that one file has the whole window."""
    if not stored.recording or stored.recording == engine.recording_path:
        yield
        return
    try:
        recorder = Recorder(Path(stored.recording), append=True)
    except BadInput as error:
        engine.emit(Noted(f"the window's recording is not continued: {error}"))
        yield
        return
    with recorder, engine.also_recording_to(recorder):
        yield


class WindowSession:
    def __init__(
        self, engine: LiveEngine, store: WindowStore, stored: StoredWindow, lease: lock.WindowLease | None
    ) -> None:
        """Only an abort can do without the Lease, which another window may have by now."""
        self._engine, self._connection, self._client = engine, engine.connection, engine.connection.client
        if not engine.snapshot.cluster.context:  # A recording has to say where it was made.
            is_lab = engine.lab is not None
            engine.emit(Opened(engine.context, NO_WORKLOAD, is_lab, copy=self._connection.copy))
        self.progress = Progress(store, stored, engine.emit)
        self._custody = Custody(self._client, lease, self.progress) if lease else None
        self.checks: dict[str, WindowPlan] = {}  # By node, this is the plan made just before its step.
        self._has_begun = bool(stored.window.resumes)

    async def run(self, attendant: Attendant, tries_refused_steps: bool) -> Window:
        assert self._custody
        progress = self.progress
        try:
            with self._custody.guarding_writes():
                async with background() as tasks:
                    tasks.start(self._custody.keep_alive())
                    await self._take_nodes(attendant, tries_refused_steps)
            return await self._close(Ending.DONE)
        except CockpitError as error:
            progress.begin_ending()
            if not self._has_begun:  # A refused start leaves nothing behind.
                await self._close(None)
                raise
            for step in progress.window.under_way:
                progress.save_step(step.node, failed=True)
            return await self._stop(str(error), isinstance(error, Paused))
        except asyncio.CancelledError:
            progress.begin_ending()
            await self._stop(words.INTERRUPTED, paused=False)
            raise

    async def abort(self) -> Window:
        progress, window = self.progress, self.progress.window
        progress.begin_ending()
        try:
            async with background() as tasks:
                if self._custody:
                    tasks.start(self._custody.keep_alive())
                await together(
                    NodeCommand(progress.store.work_folder, s.node).end() for s in window.under_way
                )
                for step in window.under_way:
                    progress.save_step(step.node, failed=True)
                await self._put_everything_back()
        except CockpitError as error:
            await self._stop(str(error), paused=False)
            raise
        return await self._close(Ending.ABORTED)

    async def _put_everything_back(self) -> None:
        progress = self.progress
        await progress.publish()
        ledger = Ledger(self._client, self._connection.changed_nodes, progress)
        with self._custody.guarding_writes() if self._custody else nullcontext():
            await ledger.put_nodes_back()
            await ledger.take_replicas_away()
            await ledger.clear_leftover_notes()
            await remove_probe_pods(self._client, progress.options, progress.window.id)

    async def _take_nodes(self, attendant: Attendant, tries_refused_steps: bool) -> None:
        progress, live = self.progress, LiveCluster(self._client)
        await remove_probe_pods(self._client, progress.options, progress.window.id)
        routes = await checked_routes(self._connection, progress.options)
        probes = ServiceProbes(self._connection, progress, routes, live)
        async with background() as tasks:
            tasks.start(live.keep_up(_WATCHED))
            await live.until_read(*_WATCHED)
            changed_nodes = self._connection.changed_nodes
            run = WindowRun(
                self._client, changed_nodes, live, progress, attendant, probes.leave, tries_refused_steps
            )
            self.checks = run.checks
            tasks.start(run.observer.keep_looking())
            try:
                async with probes.running():
                    if not self._has_begun:
                        now = time.time() + self._client.clock_offset
                        progress.save(stuck_before=tuple(stuck_rollouts(live.cluster, now)))
                        await probes.require_working()
                        self._has_begun = True
                    still_crowded = await run.run()
            finally:
                run.observer.look(is_last=True)
        # A prober that lost the API server for a time could not delete its Pod.
        await remove_probe_pods(self._client, progress.options, progress.window.id)
        flags = ["--delete-emptydir-data"] if progress.options.rules.delete_emptydir_data else []
        command = self._engine.command("cockpit", None, "maintain", "--rebalance", *flags)
        progress.tell(crowded=tuple(Crowded(c.workload, c.node, c.pods, command) for c in still_crowded))

    async def _stop(self, problem: str, paused: bool) -> Window:
        progress = self.progress
        progress.save(ending=Ending.STOPPED, ended=time.time(), problem=problem, paused=paused, wait=None)
        with suppress(CockpitError, TimeoutError):  # The report then says that it has only our notes.
            async with asyncio.timeout(_LAST_READ_SECONDS):
                if self._custody:
                    await self._custody.let_go()
                progress.save(left_changed=await read_left_changed(self._client, progress.window))
        return progress.window

    async def _close(self, ending: Ending | None) -> Window:
        if self._custody:
            await self._custody.release()
        self.progress.store.remove()
        self.progress.tell(ending=ending or Ending.ABORTED, ended=time.time(), wait=None, left_changed=())
        return self.progress.window
