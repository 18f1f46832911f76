"""Guards a release that another tool makes during a watch. It judges the release as one."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import replace

from cockpit.analysis.guard import (
    GuardOptions,
    GuardResult,
    GuardVerdict,
    Judge,
    Judgement,
    Reason,
    SeenWorkload,
    Sight,
)
from cockpit.analysis.release import Hindrance, ReleaseReport, ReleaseTracker, agent_of, rolls_now
from cockpit.analysis.release_loss import Loss
from cockpit.analysis.watch.outcome import command_failed
from cockpit.analysis.watch.scope import covers_workload
from cockpit.analysis.watch.states import rollout_in
from cockpit.engine.live import LiveEngine
from cockpit.engine.release_probes import ReleaseProbes
from cockpit.engine.release_undo import Original, ReleaseUndo, read_originals
from cockpit.engine.watch_session import WatchSession
from cockpit.kinds import KINDS, kind_of
from cockpit.kube.access import require_access
from cockpit.model.action import Verb
from cockpit.model.cluster import Cluster
from cockpit.model.errors import CockpitError
from cockpit.model.history import Change
from cockpit.model.watch import GuardAccount, GuardNote
from cockpit.model.workload import Ref, Workload
from cockpit.present.preview import Preview
from cockpit.present.words import guard as guard_words
from cockpit.present.words import release_guard as words
from cockpit.sources.drain import node_autoscaler
from cockpit.system.tasks import a_few_at_a_time, background

_LOOK_SECONDS = 0.2
_REVISIONS = "ControllerRevision"  # A plain watch does without them, but they tell new Pods from old ones.


class ReleaseGuard:
    """Call `plan` before the session's own, and `run` as the session runs."""

    def __init__(
        self,
        engine: LiveEngine,
        session: WatchSession,
        probes: ReleaseProbes,
        options: GuardOptions,
        undo_command: str,
    ) -> None:
        self._engine, self._client, self._session = engine, engine.connection.client, session
        self.options, self._undo_command = options, undo_command
        self._scope = session.options.scope
        self._probes = probes
        self._follow({})
        self._baselines: dict[str, Loss] = {}
        self._result = GuardResult(GuardVerdict.UNKNOWN, Judgement(Reason.INTERRUPTED), Loss())
        self._hindrance: Hindrance | None = None
        self._later: dict[Ref, str] = {}
        self._report: ReleaseReport | None = None
        self._account, self._judged_probes = GuardAccount(), tuple[str, ...]()

    def _follow(self, originals: dict[Ref, Original]) -> None:
        watched = self._watched(each.workload for each in originals.values())
        helm_releases = {ref: each.helm_release for ref, each in originals.items() if each.helm_release}
        self._tracker = ReleaseTracker(watched, helm_releases, self._session.options.command)
        self._undo = ReleaseUndo(self._engine, self._session, self._tracker, originals)

    def _watched(self, workloads: Iterable[Workload]) -> list[Workload]:
        return [each for each in workloads if kind_of(each).rolls and covers_workload(self._scope, each)]

    async def plan(self) -> Preview:
        """Raises if the guard could not do its work. It changes nothing."""
        self._client.require_writable("guard a release")
        await self._require_sight()
        originals = await read_originals(self._engine, self._session)
        watched = self._watched(each.workload for each in originals.values())
        if not self._undo_command:
            await self._require_undo([each.ref for each in watched if not agent_of(each)])
        await self._probes.add_services_of(watched)
        probed = [probe.loss.service for probe in self._session.probes]
        return words.release_preview(
            self._session.options.scope,
            watched,
            probed,
            self._probes.problem,
            self.options,
            self._session.options.settings.rate,
            bool(self._undo_command),
        )

    async def _require_sight(self) -> None:
        """A change to a kind that may not be watched would be left out of the release."""
        built_in = [kind for kind in KINDS.values() if kind.rolls and not kind.is_custom]
        kinds = [kind for kind in map(kind_of, self._scope.targets) if kind.rolls] or built_in
        wanted = {(kind.name, kind.api_version) for kind in kinds}
        wanted |= {(kind.revision_kind, "apps/v1") for kind in kinds}
        for name, version in sorted(wanted):
            await require_access(self._client, "watch", Ref(name, self._scope.namespace or "", "", version))

    async def _require_undo(self, refs: list[Ref]) -> None:
        refs = [ref for ref in refs if Verb.UNDO in kind_of(ref).verbs]
        if self._scope.namespace is None:
            refs = list(dict.fromkeys(replace(ref, namespace="", name="") for ref in refs))
        await a_few_at_a_time(refs, lambda ref: require_access(self._client, "patch", ref), "rights")

    def _tell(self, text: str) -> None:
        self._account = replace(self._account, notes=(*self._account.notes, GuardNote(time.time(), text)))
        self._session.watching.watcher.tell(guard=self._account)

    def _conclude(self) -> None:
        self._report = report = self.report
        kept = report.result.verdict is GuardVerdict.KEPT
        self._account = replace(
            self._account,
            headline=words.release_headline(report),
            text=words.release_text(report, self.options),
            kept=kept,
            cleared=self._judged_probes if kept else (),
        )
        self._probes.end()
        self._tell(words.ENDED)

    @property
    def report(self) -> ReleaseReport:
        """Says how far the guard has come, also after it was interrupted."""
        own = self._tracker.own
        return self._report or ReleaseReport(
            replace(self._result, problem=self._probes.problem),
            tuple(own[ref] for ref in sorted(own, key=lambda ref: ref.full_name)),
            frozenset(self._undo.put_back),
            tuple(self._tracker.others),
            self._later,
            self._probes.unprobed([ref for ref in own if own[ref].replaces_pods]),
            self._hindrance,
            self._undo.commands_for_the_rest(),
        )

    async def run(self) -> None:
        """Takes the place of the session's `follow`."""
        session, live = self._session, self._session.live
        async with background() as tasks:
            tasks.start(live.keep_up([_REVISIONS], self._scope.namespace))
            try:
                self._tell(words.MEASURING)
                self._probes.begin()
                await live.until_read(_REVISIONS)
                is_released = await self._baseline_allows_a_release()
                if is_released:
                    await self._guard()
            finally:
                self._conclude()
            if is_released and session.options.duration is not None:
                await asyncio.sleep(session.watch.began + session.options.duration - time.time())
            await session.until_settled()

    async def _baseline_allows_a_release(self) -> bool:
        self._baselines = await self._probes.sample()
        self._result = replace(self._result, baseline=Loss.total(self._baselines.values()))
        for name, loss in self._baselines.items():
            if loss.rules_out_a_release(self.options.max_loss):
                self._result = replace(
                    self._result, judgement=Judgement(Reason.BAD_BASELINE, probe=name, blamed=loss)
                )
                return False
        return True

    async def _guard(self) -> None:
        session, live = self._session, self._session.live
        may_get_nodes = bool(await node_autoscaler(self._client, live.cluster))
        await session.catch_up()
        self._follow(await read_originals(self._engine, session))
        for workload in live.cluster.workloads:
            self._see(workload, False)
        self._tell(guard_words.baseline_text(self._result.baseline))
        start = Loss.total(map(Loss.of, self._probes.tallies().values()))
        live.listeners.append(self._see)
        try:
            await self._judge_and_undo(may_get_nodes)
        finally:
            live.listeners.remove(self._see)
            total = Loss.total(map(Loss.of, self._probes.tallies().values())).since(start)
            self._result = replace(self._result, total=total)

    def _see(self, item: object, deleted: bool) -> None:
        if isinstance(item, Workload) and (self._tracker.knows(item.ref) or self._watched([item])):
            self._tracker.see(item, deleted)

    async def _judge_and_undo(self, may_get_nodes: bool) -> None:
        async with background() as tasks:
            command = tasks.start(self._run_the_command())
            found = await self._judge(command, may_get_nodes)
            self._result = replace(self._result, judgement=found)
            if found.reason is Reason.HEALTHY:
                self._result = replace(self._result, verdict=GuardVerdict.KEPT)
            if not found.undoes:
                self._later = dict(self._tracker.later)
                await asyncio.wait([command])
                self._undo.put_back |= set(filter(self._tracker.is_back, self._tracker.own))
                return
            self._tell(words.bad_text(self.report, self.options, ends_command=not command.done()))
        # The command has ended by now, so it cannot write over the undo.
        await self._undo_it()

    async def _run_the_command(self) -> None:
        session = self._session
        if session.options.command:
            try:
                await session.run_the_command()
            except asyncio.CancelledError:
                session.watching.watcher.tell(command_ended=time.time())
                raise
            await session.catch_up()
            # A command such as `git push` only sets off a release that comes later.
            self._tracker.command_ended(not self._tracker.own and self._may_still_wait())

    def _may_still_wait(self) -> bool:
        options, watch = self._session.options, self._session.watch
        if command_failed(watch):
            return False
        if options.duration is None:
            return not options.command
        return time.time() < watch.began + options.duration

    def _seen(self, cluster: Cluster, refs: Iterable[Ref]) -> dict[Ref, SeenWorkload]:
        now, found = time.time() + self._client.clock_offset, filter(None, map(cluster.workload, refs))
        return {each.ref: SeenWorkload(each, rollout_in(cluster, each, now)) for each in found}

    async def _judge(self, command: asyncio.Future[None], may_get_nodes: bool) -> Judgement:
        session, tracker, live = self._session, self._tracker, self._session.live
        # What is lost before the release has changed anything is not its doing.
        while True:
            earlier, before = live.cluster, Sight(time.time(), tallies=self._probes.tallies())
            await asyncio.sleep(_LOOK_SECONDS)
            if tracker.own or (command.done() and not self._may_still_wait()):
                break
        if not (tracker.own or session.watch.exit_code == 0):
            return Judgement(Reason.NO_CHANGE)
        judge = Judge(before, self._baselines, self.options, session.options.settings.timeout, may_get_nodes)
        known, is_baking = set[Ref](), False
        while True:
            changes = self._changes(command.done())
            judge.remember(self._seen(earlier, changes.keys() - known).values())
            earlier, known = live.cluster, known | changes.keys()
            workloads, tallies = self._seen(earlier, changes), self._probes.tallies(changes)
            sight = Sight(time.time(), workloads, tallies, bool(live.lost), self._client.clock_offset)
            found = judge.look(sight, changes, is_whole=command.done())
            if tracker.later:
                found = Judgement(Reason.SUPERSEDED, workload=next(iter(tracker.later)))
            elif found is None and command.done() and command_failed(session.watch):
                found = Judgement(Reason.COMMAND_FAILED)
            if found:
                self._judged_probes = tuple(tallies)
                return self._with_what_is_unjudged(judge.with_counts(found, sight))
            if judge.rolled_out and not is_baking:
                self._tell(guard_words.baking_text(self.options))
            is_baking = judge.rolled_out is not None
            await asyncio.sleep(_LOOK_SECONDS)

    def _changes(self, is_whole: bool) -> dict[Ref, Change]:
        """Returns what there is to judge. If the release replaces no Pod, that is whatever is running."""
        judged = [each.after for each in self._tracker.own.values() if each.after and each.replaces_pods]
        if is_whole and not judged:
            watched = self._watched(self._session.live.cluster.workloads)
            judged = [each for each in watched if rolls_now(each) and each.ref not in self._tracker.others]
        return {each.ref: Change(each.uid, written=each.template.digest) for each in judged}

    def _with_what_is_unjudged(self, found: Judgement) -> Judgement:
        own = self._tracker.own
        if found.reason is Reason.HEALTHY and not own:
            return replace(found, reason=Reason.NO_CHANGE)
        if found.reason is Reason.HEALTHY and (held := [ref for ref in own if own[ref].is_held]):
            return replace(found, reason=Reason.HELD, workload=held[0])
        return found

    def _hindrance_to_undo(self) -> Hindrance | None:
        tracker, found = self._tracker, self._result.judgement
        own, back = tracker.own, self._undo.put_back
        if found.workload and found.workload not in own:  # It was in trouble without the release.
            return Hindrance.NO_TEMPLATE
        if own and back == own.keys():  # The command has undone its own work as it ended.
            return None
        if self._undo_command:
            # After half an undo by another hand, `helm rollback` might go back to the bad release.
            self._later = tracker.later | tracker.within_reach_of_a_command()
            return Hindrance.LATER_CHANGE if self._later else None
        self._later = {ref: writer for ref, writer in tracker.later.items() if ref not in back}
        if self._later:
            return Hindrance.LATER_CHANGE
        if any(each.after and agent_of(each.after) for each in own.values()):
            return Hindrance.AGENT
        return None if any(each.can_be_put_back for each in own.values()) else Hindrance.NO_TEMPLATE

    async def _undo_it(self) -> None:
        undo, own = self._undo, self._tracker.own
        try:
            await undo.look_afresh()
        except CockpitError as error:
            self._hindrance, self._result = Hindrance.FAILED, replace(self._result, undo_failure=str(error))
            return
        self._hindrance = self._hindrance_to_undo()
        if self._hindrance:
            return
        if not self._undo_command:
            await undo.by_ourselves()
        elif not (own and undo.put_back == own.keys()):
            await undo.by_command(self._undo_command, self.options.timeout)
        self._result = replace(self._result, undo_failure="; ".join(undo.failures))
        due = [ref for ref in own if own[ref].can_be_put_back]
        if undo.failures and not (due and undo.put_back.issuperset(due)):
            self._hindrance = Hindrance.FAILED
            return
        self._result = replace(self._result, verdict=GuardVerdict.UNDONE)
        self._tell(words.VERIFYING)
        await self._verify()

    async def _verify(self) -> None:
        finished = await self._undo.rolls_out(self.options.timeout)
        if not finished:
            self._result = replace(self._result, recovered=finished)
            return
        touched = self._tracker.own or None
        after = await self._probes.sample(touched)
        # Routing lags, and a timeout is counted late, so the first losses may be from before.
        if any(loss.lost for loss in after.values()):
            after = await self._probes.sample(touched)
        tallies, limit = self._probes.tallies(), self.options.max_loss
        shown = [loss.shows_recovery(limit) for loss in after.values()]
        is_seen = all(tallies[name].vantage.sees_routing for name in after) and not self._session.live.lost
        recovered = None
        if False in shown:
            recovered = False
        elif shown and all(shown) and is_seen:
            recovered = True
        self._result = replace(self._result, recovered=recovered, after_undo=Loss.total(after.values()))
