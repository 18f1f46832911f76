"""Runs a window on a private copy of the cluster. The cluster itself is only read."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cockpit.analysis.window.rehearsal import Rehearsal
from cockpit.decode.fields import conditions
from cockpit.engine.connection import Connection, LabServices, Tell, connect
from cockpit.engine.files import connection_to_files, snapshot_of
from cockpit.engine.live import LiveEngine
from cockpit.engine.maintenance import Maintenance, Proposal
from cockpit.kube.client import Client
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.options import ClusterOptions
from cockpit.model.record import record
from cockpit.model.window import Awaited, Ending, Phase, Window, WindowOptions, Work
from cockpit.model.workload import Ref
from cockpit.present.words import rehearsal as words
from cockpit.present.words.gates import timed_out_text
from cockpit.system.tasks import background

_STUCK_SECONDS = 15  # of no change at all; the scheduler's longest back-off is 10 s
_LONGEST_WAIT = 300  # of real time, for a wait in which Pods come and go without end


@record
class _Patience:
    idle: float  # real seconds in which nothing changes
    timeout: float  # of the real window


class _Nobody:
    """Attends a window in which no work is done."""

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        raise AssertionError("a rehearsal asks for no work")

    def command_printed(self, node: str, line: str) -> None:
        raise AssertionError("a rehearsal runs no command")


async def rehearse(
    connection: Connection,
    names: Sequence[str],
    selector: str,
    options: WindowOptions,
    tell: Tell,
) -> Rehearsal:
    assert connection.start_copy
    if not connection.saved:
        tell("reading the cluster")
    saved = await snapshot_of(connection)
    tell("making the plan")
    async with LiveEngine(connection_to_files(saved, None)) as reading:
        plan = (await Maintenance(reading).propose(names, selector, options)).plan
    harmless = WindowOptions(options.rules, Work.NOTHING, timeout=_LONGEST_WAIT)
    async with (
        connection.start_copy(saved, tell) as lab,
        connect(ClusterOptions(), lab, lambda _: None, ()) as to_copy,
        LiveEngine(to_copy) as engine,
    ):
        assert lab.copy
        # Its advice is for the real cluster, and is read when the copy has gone.
        to_copy.client.named_kubeconfig = ""
        to_copy.client.context = replace(to_copy.client.context, flags=())
        uids = {node.name: node.uid for node in await read(to_copy.client, "Node")}
        maintenance = Maintenance(engine, tries_refused_steps=True)
        # A StatefulSet's controller waits out minReadySeconds on the real clock, with nothing to be seen.
        unseen = max(
            (raw["spec"].get("minReadySeconds", 0) for raw in saved.of_kind("StatefulSet")), default=0
        )
        patience = _Patience(_STUCK_SECONDS + unseen, options.timeout)
        window = await _run(maintenance, Proposal(plan, harmless, uids), engine, lab, patience, tell)
        failed = await _failed_jobs(to_copy.client)
        return Rehearsal(plan, window, maintenance.checks, lab.copy, await lab.pace(), failed)


async def _run(
    maintenance: Maintenance,
    proposal: Proposal,
    engine: LiveEngine,
    lab: LabServices,
    patience: _Patience,
    tell: Tell,
) -> Window:
    """Stops a wait as soon as it is plain that the real window's would run out."""
    told, problem = "", ""
    async with background() as tasks:
        running = tasks.start(maintenance.start(proposal, _Nobody()))
        while not (await asyncio.wait([running], timeout=0.5))[0]:
            if (window := engine.snapshot.window) is None:
                continue
            if (news := words.progress_text(window)) != told:
                tell(told := news)
            if (wait := window.wait) is None or wait.awaited is Awaited.CHECK:  # that has its own limit
                continue
            pace, now = await lab.pace(), time.time()
            if min(pace.idle, now - wait.since) > patience.idle:
                problem = words.stuck_text(wait)
            elif patience.timeout and pace.unshortened(wait.since, now) > patience.timeout:
                problem = timed_out_text(wait, patience.timeout)
            if problem:
                running.cancel()
    with suppress(asyncio.CancelledError):
        return running.result()
    assert engine.snapshot.window
    steps = (
        replace(step, failed=step.phase not in (Phase.NOT_STARTED, Phase.DONE))
        for step in engine.snapshot.window.steps
    )
    return replace(engine.snapshot.window, steps=tuple(steps), ending=Ending.STOPPED, problem=problem)


async def _failed_jobs(client: Client) -> tuple[Ref, ...]:
    """Returns the Jobs that failed in the rehearsal. The copy was given none that had failed before."""
    return tuple(
        Ref("Job", raw["metadata"]["namespace"], raw["metadata"]["name"], "batch/v1")
        for raw in await client.list(path("Job"))
        if any(conditions(raw).get(end, {}).get("status") == "True" for end in ("Failed", "FailureTarget"))
    )
