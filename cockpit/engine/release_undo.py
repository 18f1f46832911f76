"""Undoes a release that another tool has made, by itself or with the user's command.

Our own undo puts back only Pod templates, so a workload that was created or deleted stays so. It does nothing
under Argo CD, Flux or an operator, which would write over it.

The user's command runs once, for at most --timeout. It is not run if the release's own command has undone its
work as it was stopped, as `helm upgrade --rollback-on-failure` does.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from cockpit.actions import stuck_pods, template
from cockpit.actions.plan import NewTemplate, kubectl
from cockpit.analysis.release import Released, ReleaseTracker, agent_of
from cockpit.analysis.rollout_end import rollout_end
from cockpit.analysis.watch.scope import covers_workload
from cockpit.analysis.watch.states import rollout_in
from cockpit.decode.workloads import workload as decode_workload
from cockpit.engine.live import LiveEngine
from cockpit.engine.watch_session import WatchSession
from cockpit.kinds import KINDS
from cockpit.kinds.base import pod_template
from cockpit.kube.discovery import read_workload
from cockpit.kube.retry import retry
from cockpit.model.errors import CockpitError, Outdated
from cockpit.model.history import Change
from cockpit.model.record import Json
from cockpit.model.workload import CHANGE_CAUSE, HELM_RELEASE, Ref, Workload
from cockpit.present.words import release_guard as words
from cockpit.sources.reader import KindReader
from cockpit.system.tasks import background, together

UNDO_SECONDS = 120  # A control plane that restarts is back within this time.
_EFFECT_SECONDS = 30  # An undo command that has ended gets this long to change the workloads.
_LOOK_SECONDS = 0.2


@dataclass(frozen=True)
class Original:
    """Holds our own copy of a Pod template, because the history may drop its revision."""

    workload: Workload
    raw: Json  # This holds only what an undo writes.
    helm_release: str

    @classmethod
    def of(cls, kind: str, raw: Json) -> "Original":
        annotations = raw["metadata"].get("annotations") or {}
        metadata = {"annotations": {CHANGE_CAUSE: annotations.get(CHANGE_CAUSE)}}
        kept = {"metadata": metadata, "spec": {"template": pod_template(raw)}}
        return cls(decode_workload(kind, raw), kept, annotations.get(HELM_RELEASE, ""))


async def read_originals(engine: LiveEngine, session: WatchSession) -> dict[Ref, Original]:
    """Reads every workload that rolls out in the namespaces of the watch."""
    client, namespace = engine.connection.client, session.options.scope.namespace
    kinds = (key for key, kind in KINDS.items() if kind.rolls)
    readers = (KindReader(client, key, namespace, decode=partial(Original.of, key)) for key in kinds)
    return {each.workload.ref: each for found in await together(r.list() for r in readers) for each in found}


class ReleaseUndo:
    def __init__(
        self,
        engine: LiveEngine,
        session: WatchSession,
        tracker: ReleaseTracker,
        originals: dict[Ref, Original],
    ) -> None:
        self._engine, self._client, self._session = engine, engine.connection.client, session
        self._tracker, self._originals = tracker, originals
        self.put_back: set[Ref] = set()
        self.failures: list[str] = []

    async def look_afresh(self) -> None:
        """A later change may not have come through the watches yet."""
        found = await retry(partial(read_originals, self._engine, self._session), seconds=UNDO_SECONDS)
        scope, tracker = self._session.options.scope, self._tracker
        workloads = (each.workload for each in found.values())
        tracker.see_all(each for each in workloads if tracker.knows(each.ref) or covers_workload(scope, each))
        self.put_back |= set(filter(tracker.is_back, tracker.own))

    async def by_ourselves(self) -> None:
        """One workload that cannot be put back does not hold up the others."""
        left = [each for each in self._tracker.own.values() if each.ref not in self.put_back]
        await together(self._put_back(each) for each in left if each.can_be_put_back)

    async def _put_back(self, change: Released) -> None:
        assert change.after
        original, connection = self._originals[change.ref], self._engine.connection
        left = NewTemplate(original.workload, original.raw, pod_template(original.raw))
        written = Change(change.after.uid, written=change.after.template.digest)
        try:
            planning = partial(template.put_back, self._client, left, written, UNDO_SECONDS)
            back = await retry(planning, seconds=UNDO_SECONDS)
            await connection.perform(back, self._engine.emit)
            self.put_back.add(change.ref)
            if back.follow_up:
                await connection.perform(back.follow_up, self._engine.emit)
        except Outdated:
            self.failures.append(words.changed_again_text(change.ref))
        except CockpitError as error:
            self.failures.append(f"{change.ref}: {error}")

    async def by_command(self, command: str, timeout: float) -> None:
        """Runs the user's command once, and then looks at what it has done."""
        awaited = [each.ref for each in self._tracker.own.values() if each.before and each.after]

        def has_worked() -> bool:
            return not any(map(self._tracker.stands, awaited))

        async with background() as tasks:
            running = tasks.start(self._run(command, timeout))
            deadline = float("inf")
            while not (has_worked() or self.failures or time.monotonic() > deadline):
                if running.done():
                    deadline = min(deadline, time.monotonic() + _EFFECT_SECONDS)
                await asyncio.sleep(_LOOK_SECONDS)
            # A command such as `helm rollback --wait` waits for the very Pods that are deleted here.
            await together(self._unblock(ref) for ref in awaited if not self._tracker.stands(ref))
            await running
        with suppress(CockpitError):  # The watches then tell.
            await self.look_afresh()
        self.put_back |= {ref for ref in self._tracker.own if not self._tracker.stands(ref)}
        due = awaited if self.put_back else list(self._tracker.own)
        if left := [ref for ref in due if ref not in self.put_back]:
            self.failures.append(words.not_put_back_text(left))

    async def _run(self, command: str, timeout: float) -> None:
        try:
            async with asyncio.timeout(timeout or None):
                code = await self._session.run(command)
        except TimeoutError:
            self.failures.append(words.undo_timed_out_text(timeout))
        except CockpitError as error:
            self.failures.append(str(error))
        else:
            if code != 0:
                self.failures.append(words.undo_exit_text(code))

    async def _unblock(self, ref: Ref) -> None:
        """Deletes the broken Pods that a StatefulSet would wait for, whatever its template says."""
        if not self._tracker.is_back(ref):
            return
        before = self._originals[ref].workload
        try:
            if workload := await retry(partial(read_workload, self._client, ref)):
                pods = await stuck_pods.blocking_pods(self._client, workload, before)
                if deletion := await stuck_pods.deletion(self._client, workload, pods, before):
                    await self._engine.connection.perform(deletion, self._engine.emit)
        except CockpitError as error:
            self.failures.append(f"{ref}: {error}")

    def commands_for_the_rest(self) -> tuple[str, ...]:
        """Returns the commands that undo by hand what is left of the release, as far as any can."""
        commands = []
        for ref, change in self._tracker.own.items():
            if change.after is None or not self._tracker.stands(ref) or ref in self.put_back:
                continue
            if agent_of(change.after):
                continue
            if change.before is None:
                commands.append(kubectl(self._client, ref.namespace, "delete", str(ref)))
            elif change.can_be_put_back:
                commands.append(template.put_back_command(self._client, change.before))
        return tuple(commands)

    async def rolls_out(self, timeout: float) -> bool | None:
        """Waits for the rollouts after the undo, and says whether they finished, if it could see."""
        await self._session.catch_up()
        ends = await together(self._rolls_out(ref, timeout) for ref in self._tracker.own)
        return False if False in ends else None if None in ends else True

    async def _rolls_out(self, ref: Ref, timeout: float) -> bool | None:
        live, began = self._session.live, time.monotonic()
        progress: tuple[object, float] = None, began
        while True:
            workload, now = live.cluster.workload(ref), time.monotonic()
            is_late = bool(timeout) and now > began + timeout
            if live.lost:
                if is_late:
                    return None
            elif workload is None:
                return self._tracker.own[ref].before is None
            else:
                state = rollout_in(live.cluster, workload, time.time() + self._client.clock_offset)
                if state.progress != progress[0]:
                    progress = state.progress, now
                if end := rollout_end(workload, state, now - progress[1], is_late):
                    return end.ok
            await asyncio.sleep(_LOOK_SECONDS)
