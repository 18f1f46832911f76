"""Runs `cockpit watch`: it starts the probes and the user's command, and decides when the watch is over."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cockpit.actions.shell_command import ShellCommand
from cockpit.analysis.watch.outcome import waits_for_a_node
from cockpit.analysis.watch.scope import covers_workload
from cockpit.engine.live import LiveEngine
from cockpit.engine.watch import WATCHED_KINDS, ClusterWatch
from cockpit.engine.watch_probes import AddressProbe
from cockpit.kinds import KINDS, is_revision, kind_of
from cockpit.model.errors import BadInput, CockpitError, NotAllowed
from cockpit.model.pod import Pod
from cockpit.model.probing import Outcome, Result
from cockpit.model.watch import BlindSpell, Watch, WatchEnding, WatchScope
from cockpit.model.window import DEFAULT_MAX_LOSS
from cockpit.model.workload import Workload
from cockpit.present.preview import Preview
from cockpit.present.words.access import unread_text
from cockpit.present.words.watch import FELL_BEHIND
from cockpit.probe.settings import ProbeSettings
from cockpit.sources.live_cluster import LiveCluster
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.tasks import background, to_the_end

ROLLOUT_SECONDS = 600
_LOOK_SECONDS, _TELL_SECONDS = 0.1, 1
_QUIET_SECONDS = 2  # Routing follows the last Pod a moment later, and a controller may make a second change.
_LONGEST_BASELINE = 10
_MOST_LINES_AT_ONCE = 500
_CATCH_UP_SECONDS, _HURRIED_CATCH_UP_SECONDS = 30, 5


@dataclass(frozen=True)
class WatchOptions:
    scope: WatchScope
    command: str = ""
    duration: float | None = None  # With a command, the watch lasts at least this long.
    timeout: float = (
        ROLLOUT_SECONDS  # The rollouts get this long once the command has ended. Zero is no limit.
    )
    addresses: tuple[str, ...] = ()
    settings: ProbeSettings = field(default_factory=ProbeSettings)
    max_loss: float = DEFAULT_MAX_LOSS


class WatchSession:
    """Call `plan`, and then `follow` inside `running`. `printed` is given each line that a command prints."""

    watching: ClusterWatch

    def __init__(self, engine: LiveEngine, options: WatchOptions, printed: Callable[[str], None]) -> None:
        self._engine, self._client, self.options, self._printed = (
            engine,
            engine.connection.client,
            options,
            printed,
        )
        self.live = LiveCluster(self._client, options.scope.namespace)
        namespace = options.scope.namespace or engine.namespace
        self.probes = [
            AddressProbe(engine.connection, address, namespace, options.settings, options.max_loss)
            for address in dict.fromkeys(options.addresses)
        ]
        self._ending = WatchEnding.INTERRUPTED

    @property
    def watch(self) -> Watch:
        return self.watching.watch

    async def plan(self) -> list[Preview]:
        """Raises if an address cannot be probed. Returns what the probes would create in the cluster."""
        sources = [await probe.plan() for probe in self.probes]
        return [source.preview for source in sources if source.writes]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The block begins once the cluster is in view and the requests flow. The watch ends with it."""
        async with background() as tasks:
            tasks.start(self.live.keep_up(WATCHED_KINDS, self.options.scope.namespace))
            await self.live.until_read(*WATCHED_KINDS)
            self._require_something_to_watch()
            probing = [tasks.start(probe.keep_up()) for probe in self.probes]
            for probe in self.probes:
                await probe.flowing.wait()
            self._begin()
            tasks.start(self.watching.keep_up())
            tasks.start(self._keep_telling_losses())
            try:
                await self._until(lambda: all(probe.has_baseline for probe in self.probes), _LONGEST_BASELINE)
                yield
            finally:
                await to_the_end(self._end(probing))

    async def follow(self) -> None:
        """Waits for the command, its rollouts and the duration. With none of them, it waits for ever."""
        options = self.options
        if options.command:
            await self.run_the_command()
        if options.duration is not None:
            await asyncio.sleep(self.watch.began + options.duration - time.time())
            self._ending = WatchEnding.TIME_IS_UP
        if options.command:
            self._ending = WatchEnding.INTERRUPTED
            await self.until_settled()
        elif options.duration is None:
            await asyncio.Event().wait()

    async def run_the_command(self) -> None:
        code = await self.run(self.options.command)
        self.watching.watcher.tell(command_ended=time.time(), exit_code=code)

    async def run(self, text: str) -> int | None:
        """Runs a shell command, and ends it if this is cancelled. Returns None if it was killed."""
        lab = self._engine.lab
        kubeconfig = str(lab.kubeconfig) if lab else self._client.named_kubeconfig
        with TemporaryDirectory(prefix="cockpit-watch-") as folder:
            variables = {"KUBECONFIG": kubeconfig} if kubeconfig else {}
            command = ShellCommand(Path(folder), "command", "the command", variables)
            command.start(text, "")
            try:
                while command.running and command.exit_code is None:
                    await asyncio.sleep(_LOOK_SECONDS)
                    self._show_output(command)
            finally:
                if command.exit_code is None:  # What a finished command has left running is its own business.
                    await to_the_end(command.end())
                self._show_output(command)
            return command.exit_code

    def _show_output(self, command: ShellCommand) -> None:
        """Printing all of a flood would keep the watch from looking at the cluster."""
        lines = command.new_lines()
        if len(lines) > _MOST_LINES_AT_ONCE:
            self._printed("(Some lines are left out here, as the command printed too many at once.)")
        for line in lines[-_MOST_LINES_AT_ONCE:]:
            self._printed(line)

    async def until_settled(self) -> bool:
        """Waits until each rollout has finished or stuck. Returns False if the timeout comes first."""
        await self.catch_up()
        busy_at = time.monotonic()

        def is_quiet() -> bool:
            nonlocal busy_at
            if self.live.lost or self.watching.awaited():
                busy_at = time.monotonic()
            return time.monotonic() - busy_at >= _QUIET_SECONDS

        patience = self.options.timeout + _QUIET_SECONDS if self.options.timeout else math.inf
        deadline = time.monotonic() + patience
        is_settled = await self._until(is_quiet, patience)
        if is_settled and waits_for_a_node(self.watch) and await self._may_get_nodes():
            await self._until(lambda: not waits_for_a_node(self.watch), deadline - time.monotonic())
            busy_at = time.monotonic()
            is_settled = await self._until(is_quiet, deadline - time.monotonic())
        self._ending = WatchEnding.SETTLED if is_settled else WatchEnding.TIMED_OUT
        return is_settled

    async def _may_get_nodes(self) -> bool:
        from cockpit.sources.drain import node_autoscaler  # Most watches never need the planner's reads.

        with suppress(CockpitError):
            return bool(await node_autoscaler(self._client, self.live.cluster))
        return False

    async def catch_up(self, patience: float = _CATCH_UP_SECONDS) -> None:
        """Waits until the watches show the workloads as they are now, or else notes a blind spell."""
        began, problem = time.time(), FELL_BEHIND
        kinds = tuple(key for key, kind in KINDS.items() if kind.rolls)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while True:  # It is read again each time, since a workload may be deleted meanwhile.
                    try:
                        read = await read_cluster(
                            self._client, Selection(kinds, self.options.scope.namespace)
                        )
                    except CockpitError as error:
                        problem = str(error)
                        await asyncio.sleep(_TELL_SECONDS)
                        continue
                    if await self._until(partial(self._shows, read.workloads), _QUIET_SECONDS):
                        self.watching.look()
                        return
        if not self.live.lost:  # Otherwise there is a spell already.
            self.watching.watcher.tell(blind_spells=(BlindSpell(began, problem, time.time()),))

    def _shows(self, written: tuple[Workload, ...]) -> bool:
        pairs = ((each, self.live.cluster.workload(each.ref)) for each in written)
        return all(
            seen and seen.uid == each.uid and seen.generation >= each.generation for each, seen in pairs
        )

    def _require_something_to_watch(self) -> None:
        cluster, scope = self.live.cluster, self.options.scope
        if unread := cluster.unread.get("Pod"):
            hint = "" if scope.namespace else ". To watch one namespace, give -n in place of -A"
            raise NotAllowed(f"{unread_text(unread)}, so nothing can be watched{hint}")
        for target in scope.targets:
            if not kind_of(target).has_template:
                raise BadInput(f"only the Pods of {target} can be watched, so select them with -l")
        covered = (w for w in cluster.workloads if not is_revision(w) and covers_workload(scope, w))
        if scope.selector is None or self.options.command or any(covered):
            return
        if not any(scope.selector.matches(pod.labels) for pod in cluster.pods):
            where = f"in namespace {scope.namespace}" if scope.namespace else "in the cluster"
            raise BadInput(f"no workload {where} has the labels {scope.selector}")

    def _begin(self) -> None:
        self.watching = ClusterWatch(self._engine, self.live, self.options.scope)
        self.watching.watcher.tell(has_command=bool(self.options.command), max_loss=self.options.max_loss)
        self.live.listeners.append(self._move_evicted_probe)
        for probe in self.probes:
            probe.listeners.append(partial(self._count, probe))
        self._tell_losses()

    def _move_evicted_probe(self, item: object, _: bool) -> None:
        if isinstance(item, Pod) and item.terminating:
            for probe in self.probes:
                probe.leave(item.name)

    def _count(self, probe: AddressProbe, result: Result) -> None:
        if result.outcome != Outcome.OK:
            self.watching.watcher.count_lost(probe.loss.service, result.sent)

    async def _keep_telling_losses(self) -> None:
        while self.probes:
            await asyncio.sleep(_TELL_SECONDS)
            self._tell_losses()

    def _tell_losses(self) -> None:
        spells = tuple(spell for probe in self.probes for spell in probe.take_blind_spells())
        self.watching.watcher.tell(losses=tuple(probe.loss for probe in self.probes), blind_spells=spells)

    async def _end(self, probing: list[asyncio.Future[None]]) -> None:
        """A connection that has fallen silent shows no change either, so the cluster is asked once more."""
        for probe in self.probes:
            probe.end()
        if self._ending is not WatchEnding.SETTLED or self.live.lost:
            await self.catch_up(_HURRIED_CATCH_UP_SECONDS)
        if probing:
            await asyncio.wait(probing)
        self._tell_losses()
        self.watching.end(self._ending)

    async def _until(self, condition: Callable[[], bool], seconds: float | None) -> bool:
        deadline = None if seconds is None else time.monotonic() + seconds
        while not condition():
            if deadline is not None and time.monotonic() > deadline:
                return False
            await asyncio.sleep(_LOOK_SECONDS)
        return True
