"""Chooses the probes of a watch and their paths, and adds up their requests for the guard's judge."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from cockpit.analysis.guard import SAMPLE_SECONDS, is_whole_sample
from cockpit.analysis.release_loss import Loss
from cockpit.engine.connection import Connection
from cockpit.engine.watch_probes import AddressProbe
from cockpit.engine.watch_session import WatchSession
from cockpit.journal.tally import count
from cockpit.kube.lists import read
from cockpit.model.errors import CockpitError
from cockpit.model.probing import Result, Tally
from cockpit.model.selector import selects
from cockpit.model.workload import Ref, Workload
from cockpit.present.words import release_guard as words
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import background, together

MOST_UNASKED_PROBES = 10
_ROOT = "/"
_TRIAL_REQUESTS = 5
_LOOK_SECONDS = 0.1


class ReleaseProbes:
    def __init__(self, connection: Connection, session: WatchSession, namespace: str) -> None:
        self._connection, self._session, self._namespace = connection, session, namespace
        # These are the workloads behind each Service that the user did not name.
        self._behind: dict[str, list[Workload]] = {}
        self._tallies: dict[str, Tally] = {}
        self._uncounted: dict[str, list[Result]] = defaultdict(list)
        self.problem = ""  # It says why nothing is probed.

    def _probe(self, address: str, settings: ProbeSettings) -> AddressProbe:
        max_loss = self._session.options.max_loss
        return AddressProbe(self._connection, address, self._namespace, settings, max_loss)

    async def add_services_of(self, workloads: Sequence[Workload]) -> None:
        """Gives the session a probe for each workload's Service, unless the user has named what to probe."""
        session, namespace = self._session, self._session.options.scope.namespace
        if session.probes:
            return
        if namespace is None:
            self.problem = words.NO_PROBE_ACROSS_NAMESPACES
            return
        services, chosen = await read(self._connection.client, "Service", namespace), defaultdict(list)
        for workload in workloads:
            fronting = [s for s in services if s.ports and selects(s.selector, workload.template.labels)]
            if fronting and workload.replicas:
                own_first = sorted(fronting, key=lambda service: service.name != workload.name)
                chosen[f"svc/{own_first[0].name}"].append(workload)
        if not 0 < len(chosen) <= MOST_UNASKED_PROBES:
            self.problem = words.no_probe_text(len(chosen))
            return
        for address, behind in chosen.items():
            probe = self._probe(address, session.options.settings)
            try:
                await probe.plan()
            except CockpitError as error:
                if probe.settings.from_pod:  # The user's own words are wrong.
                    raise
                self.problem = str(error)
                continue
            session.probes.append(probe)
            self._behind[probe.loss.service] = behind

    async def choose_paths(self) -> list[str]:
        """Tries / on each Service before the watch counts anything, and returns what there is to tell.

        A readiness path answers whenever the Pod is Ready, and so tells less.
        """
        probes = self._session.probes
        open_ones = [each for each in probes if not (each.settings.path or "://" in each.loss.service)]
        notes = []
        for probe, has_root in zip(open_ones, await together(map(self._serves_root, open_ones)), strict=True):
            behind = self._behind.get(probe.loss.service)
            if has_root:
                probe.settings = replace(probe.settings, path=_ROOT)
                await probe.plan()
            elif behind and not any(c.readiness_path for w in behind for c in w.template.spec.containers):
                probes.remove(probe)
                self.problem = words.NO_HTTP
                notes.append(words.not_http_text(probe.loss.service))
            else:
                notes.append(words.other_path_text(probe.loss.service))
        return notes

    async def _serves_root(self, probe: AddressProbe) -> bool:
        trial = self._probe(probe.loss.service, replace(probe.settings, path=_ROOT))
        await trial.plan()
        async with background() as tasks:
            sending = tasks.start(trial.keep_up())
            await trial.flowing.wait()
            deadline = time.monotonic() + SAMPLE_SECONDS
            while trial.loss.counts.requests < _TRIAL_REQUESTS and time.monotonic() < deadline:
                await asyncio.sleep(_LOOK_SECONDS)
            trial.end()
            await sending
        counts = trial.loss.counts
        return not 0 < counts.lost == counts.requests

    def begin(self) -> None:
        """The session must be running."""
        for probe in self._session.probes:
            assert probe.where
            name = probe.loss.service
            self._tallies[name] = Tally(
                probe.where, probe.settings.rate, time.time(), workload=probe.loss.workload
            )
            probe.listeners.append(partial(self._keep, name))

    def _keep(self, name: str, result: Result) -> None:
        if name in self._tallies:
            self._uncounted[name].append(result)

    def end(self) -> None:
        self._tallies.clear()

    def tallies(self, changed: Collection[Ref] | None = None) -> dict[str, Tally]:
        """With `changed`, it leaves out a Service that was neither named by the user nor changed."""
        while self._uncounted:
            name, results = self._uncounted.popitem()
            self._tallies[name] = count(self._tallies[name], results)
        found = {}
        for name, tally in self._tallies.items():
            if changed is None or name not in self._behind:
                found[name] = tally
            elif touched := [each.ref for each in self._behind[name] if each.ref in changed]:
                found[name] = replace(tally, workload=touched[0])
        return found

    def unprobed(self, changed: Collection[Ref]) -> tuple[Ref, ...]:
        """Returns the workloads that no probe is known to reach."""
        reached = {tally.workload for tally in self._tallies.values()}
        reached |= {each.ref for name in self._tallies for each in self._behind.get(name, ())}
        return () if None in reached else tuple(ref for ref in changed if ref not in reached)

    async def sample(self, changed: Collection[Ref] | None = None) -> dict[str, Loss]:
        start, began = self.tallies(changed), time.monotonic()
        while True:
            now = self.tallies(changed)
            losses = {name: Loss.of(now[name]).since(Loss.of(tally)) for name, tally in start.items()}
            if all(is_whole_sample(loss, time.monotonic() - began) for loss in losses.values()):
                return losses
            await asyncio.sleep(_LOOK_SECONDS)
