"""Runs a release under guard: it measures a baseline, rolls out, watches, and undoes a bad release."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import is_not

from cockpit.actions import template
from cockpit.actions.plan import NewTemplate, Plan
from cockpit.analysis.doubts import Cause
from cockpit.analysis.guard import (
    ONLY_PROBE,
    SAMPLE_SECONDS,
    GuardOptions,
    GuardResult,
    GuardVerdict,
    Judge,
    Judgement,
    Reason,
    Sight,
    is_probing,
    is_whole_sample,
)
from cockpit.analysis.release_loss import Loss
from cockpit.analysis.rollout import is_held
from cockpit.engine.live import LiveEngine
from cockpit.engine.waits import rollout_outcome
from cockpit.journal.events import Noted
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.retry import retry
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, CockpitError, Outdated
from cockpit.model.history import Change
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref
from cockpit.present.words import guard as words
from cockpit.present.words.sentences import with_command
from cockpit.probe.settings import TrafficOptions

_ROOT = "/"
_WRONG_PATH = ("http_3", "http_4")  # These outcomes are redirects and client errors.
_UNDO_SECONDS = 120  # A control plane that restarts is back within this time.

Tell = Callable[[Snapshot], None]


def _none_is_leaving(snapshot: Snapshot) -> bool:
    """True if no Pod of any revision is terminating. The history may have dropped the bad revision."""
    return not any(pod.terminating for pod in snapshot.objects.pods)


class Guard:
    """Makes a release and judges it. The user confirms `plan`, which also tells of the prober and the undo.

    If the workload has the wanted template already, as when a CI job is retried, the guard judges the rollout
    that is there. It then undoes nothing, because it does not know what ran before or since when.
    """

    def __init__(
        self, engine: LiveEngine, release: Plan, options: GuardOptions, traffic: TrafficOptions
    ) -> None:
        assert isinstance(release.intent, NewTemplate)
        self._engine, self._release, self._intent = engine, release, release.intent
        self._options, self._traffic, self._workload = options, traffic, release.intent.workload
        self._probe: Plan | None = None
        self._problem = ""
        self.makes_the_change = release.run is not None
        self.undone = False
        self.plan = release

    @classmethod
    async def of(
        cls, engine: LiveEngine, release: Plan, options: GuardOptions, traffic: TrafficOptions
    ) -> "Guard":
        guard = cls(engine, release, options, traffic)
        await guard._prepare()
        return guard

    async def _prepare(self) -> None:
        workload, settings = self._workload, self._traffic.settings
        if Verb.UNDO not in kind_of(workload).verbs:
            raise BadInput(f"the cockpit cannot undo a {workload.kind}, so it cannot guard one")
        if is_held(workload) or workload.partition >= workload.replicas:
            raise BadInput(f"no Pod of {workload.ref} would be replaced now, so there is nothing to guard")
        for kind, version in (("Pod", "v1"), (kind_of(workload).revision_kind, "apps/v1")):
            await require_access(
                self._engine.connection.client, "watch", Ref(kind, workload.namespace, "", version)
            )
        try:
            self._probe = await self._probing(settings.path or (_ROOT if self._may_choose_path else ""))
        except CockpitError as error:
            if settings.from_pod or self._traffic.target:  # the user's own words are wrong
                raise
            self._problem = str(error)
        shown = words.guarded(
            self._release,
            self._probe,
            self._problem,
            workload,
            self._options,
            settings.rate,
            self.makes_the_change,
        )
        self.plan = replace(self._release, effects=shown.effects, warnings=shown.warnings)

    @property
    def _may_choose_path(self) -> bool:
        return not (self._traffic.settings.path or "://" in self._traffic.target)

    async def _probing(self, path: str) -> Plan:
        settings, ref = replace(self._traffic.settings, path=path, duration=None), self._workload.ref
        return await self._engine.plan(
            Verb.PROBE, self._traffic.target or ref, namespace=ref.namespace, settings=settings
        )

    def _loss(self) -> Loss:
        return Loss.of(self._engine.snapshot.traffic.tally)

    async def _sample(self, tell: Tell) -> Loss:
        start, began = self._loss(), self._engine.now()

        def is_enough(snapshot: Snapshot) -> bool:
            tell(snapshot)
            enough = is_whole_sample(self._loss().since(start), snapshot.at - began)
            return enough or not is_probing(snapshot.traffic.tally)

        await self._engine.until(is_enough, SAMPLE_SECONDS)
        return self._loss().since(start)

    async def _baseline(self, tell: Tell) -> Loss:
        """Starts the prober, and measures the loss before the change.

        It tries the path / first, because a readiness path answers whenever the Pod is Ready and so tells
        less.
        """
        if self._probe is None:
            return Loss()
        try:
            await self._engine.perform(self._probe)
            baseline = await self._sample(tell)
            if self._may_choose_path and self._root_is_not_served(baseline):
                self._engine.emit(Noted(words.OTHER_PATH))
                await self._engine.perform(await self._probing(""))
                baseline = await self._sample(tell)
        except CockpitError as error:
            self._problem = str(error)
            return Loss()
        return baseline

    def _root_is_not_served(self, baseline: Loss) -> bool:
        if baseline.lost < baseline.requests:
            return False
        if self.makes_the_change:
            return True
        # The release is running already, so a server error or a timeout may be its own doing.
        tally = self._engine.snapshot.traffic.tally
        return tally is not None and all(name.startswith(_WRONG_PATH) for name in tally.plain.outcomes)

    async def run(self, tell: Tell) -> GuardResult:
        """Returns the verdict on the release. The engine must be following the workload."""
        engine = self._engine
        baseline = await self._baseline(tell)
        if not self.makes_the_change:  # No loss can be excused as older than the release.
            baseline = replace(baseline, lost=0)
        elif baseline.rules_out_a_release(self._options.max_loss):
            return GuardResult(
                GuardVerdict.UNKNOWN, Judgement(Reason.BAD_BASELINE, blamed=baseline), baseline
            )
        else:
            engine.emit(Noted(words.baseline_text(baseline)))
        if engine.snapshot.objects.workload is None or engine.snapshot.target != self._workload.ref:
            raise Outdated(f"{self._workload.ref} is no longer on the screen; nothing was changed")
        doubt = self._release.forecast.doubt if self._release.forecast else None
        may_get_nodes = doubt is not None and doubt.cause in (Cause.NEW_NODE, Cause.TOO_SLOW)
        before, start = Sight.of(engine.snapshot, engine.now()), self._loss()
        reply_timeout = self._traffic.settings.timeout
        judge = Judge(before, {ONLY_PROBE: baseline}, self._options, reply_timeout, may_get_nodes)
        change = await self._make_change()
        try:
            await engine.catch_up()
        except CockpitError:
            judgement = Judgement(Reason.STALE)
        else:
            judgement = await self._watch(judge, change, tell)
        tally = engine.snapshot.traffic.tally
        verdict = GuardVerdict.KEPT if judgement.reason is Reason.HEALTHY else GuardVerdict.UNKNOWN
        result = GuardResult(verdict, judgement, baseline, self._problem or (tally.problem if tally else ""))
        if not self.makes_the_change:
            undo_command = engine.command(
                "cockpit", self._workload.namespace, "undo", str(self._workload.ref)
            )
            result = replace(result, baseline=Loss(), undo_by_hand=undo_command)
        elif judgement.undoes:
            result = await self._undo(result, change, tell)
        engine.guarded = None
        return replace(result, total=self._loss().since(start))

    async def _make_change(self) -> Change:
        if not self.makes_the_change:
            return Change(self._workload.uid, written=self._workload.template.digest)
        await self._engine.perform(self._release)
        self._engine.guarded, change = self._workload.ref, self._engine.snapshot.history.change
        assert change
        return change

    async def _watch(self, judge: Judge, change: Change, tell: Tell) -> Judgement:
        engine, baking, serving = self._engine, False, True
        while True:
            snapshot = engine.snapshot
            if judgement := judge.look(Sight.of(snapshot, engine.now()), {self._workload.ref: change}):
                return judgement
            if judge.rolled_out and not baking:
                baking = True
                engine.emit(Noted(words.baking_text(self._options)))
            was_serving, serving = serving, any(pod.healthy for pod in snapshot.objects.pods)
            if was_serving and not serving:
                engine.emit(Noted(words.NONE_READY))
            tell(snapshot := engine.snapshot)
            await engine.until(partial(is_not, snapshot), 0.5)

    async def _undo(self, result: GuardResult, change: Change, tell: Tell) -> GuardResult:
        engine, limit = self._engine, self._options.max_loss
        engine.emit(Noted(words.undoing_text(result, self._options)))
        client = engine.connection.client
        try:
            plan_undo = partial(template.put_back, client, self._intent, change, _UNDO_SECONDS)
            back = await retry(plan_undo, seconds=_UNDO_SECONDS)
            # The undo reads the workload itself, so it need not wait until the watches are fresh.
            await engine.connection.perform(back, engine.emit)
        except Outdated:
            return replace(result, judgement=replace(result.judgement, reason=Reason.SUPERSEDED))
        except CockpitError as error:
            return replace(
                result,
                undo_failure=with_command(str(error), template.put_back_command(client, self._workload)),
            )
        result, engine.guarded = replace(result, verdict=GuardVerdict.UNDONE), None
        self.undone = True
        if back.follow_up:
            try:
                await engine.connection.perform(back.follow_up, engine.emit)
            except CockpitError as error:
                return replace(result, recovered=False, undo_failure=str(error))
        with suppress(CockpitError):  # The undo stands, and the recovery is then unknown.
            if not (await rollout_outcome(engine, self._options.timeout, tell)).ok:
                return replace(result, recovered=False)
            await engine.until(_none_is_leaving, self._workload.template.spec.grace)
            after = await self._sample(tell)
            if after.lost:  # routing lags, and a timeout is counted late, so these may be from before
                after = await self._sample(tell)
            tally = engine.snapshot.traffic.tally
            if tally and tally.vantage.sees_routing:
                result = replace(result, recovered=after.shows_recovery(limit), after_undo=after)
        return result
