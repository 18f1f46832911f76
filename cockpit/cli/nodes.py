"""`cordon`, `uncordon`, `stop-node` and `start-node`."""

import argparse
import asyncio
from contextlib import suppress

from cockpit.actions.cordon import cordon, read_node
from cockpit.actions.plan import Plan
from cockpit.analysis import outage as stopwatch
from cockpit.analysis.documents import outage_document, tally_document
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output
from cockpit.engine.live import LiveEngine
from cockpit.engine.streams import AFTER_INTERRUPT
from cockpit.engine.traffic import probe_source
from cockpit.kube import decode
from cockpit.kube.client import ApiError, Client
from cockpit.kube.discovery import resolve, workloads_in
from cockpit.kube.paths import path
from cockpit.model.errors import CockpitError, Refused, Unreachable
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref

EXAMPLES = {
    "cordon": ("cordon kind-worker",),
    "uncordon": ("uncordon kind-worker --yes",),
    "stop-node": (
        "stop-node kind-worker",
        "stop-node kind-worker --follow --workload web --probe svc/web --restart-after 90s",
    ),
    "start-node": ("start-node kind-worker --follow",),
}
_FOLLOW_SECONDS = 900
_RETURN_SECONDS = 120
_BASELINE_SECONDS = 2


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE")
    options.add_write_flags(parser)
    if command.endswith("-node"):
        parser.add_argument("--follow", action="store_true", help="show the phases as they come")
    if command == "stop-node":
        parser.add_argument(
            "--workload", metavar="TARGET", help="whose Pods --follow watches; default: the only one"
        )
        parser.add_argument(
            "--force", action="store_true", help="even the control plane, or the probe's node"
        )
        parser.add_argument(
            "--restart-after", type=options.duration, metavar="D", help="stay, and start it again after this"
        )
        parser.add_argument(
            "--probe", default="", metavar="URL|svc/NAME", help="measure the loss while following"
        )
        options.add_request_flags(parser)


async def run(args: argparse.Namespace) -> int:
    output, node = Output(args), args.node.removeprefix("node/")
    async with connect(args) as site:
        async with LiveEngine(site) as engine:
            if args.command == "stop-node":
                await _stop(args, engine, node, output)
            elif args.command == "start-node":
                await _start(args, engine, node, output)
            else:
                plan = await cordon(site.client, site.ledger, node, args.command == "cordon")
                await output.confirm(plan, site)
                output.outcome(plan, await engine.perform(plan))
        await output.debts(site)
    if engine.restart_failure:
        raise engine.restart_failure
    return 0


async def _workload(args: argparse.Namespace, client: Client, probed: Ref | None, output: Output) -> Ref:
    if args.workload:
        return await resolve(client, args.workload)
    found = [probed] if probed else await workloads_in(client, client.context.namespace)
    if len(found) == 1:
        return found[0]
    output.say("Only the node is followed. To follow Pods too, name a workload with --workload.")
    return Ref("Deployment", client.context.namespace, "-")


async def _take_baseline(engine: LiveEngine) -> None:
    def taken(snapshot: Snapshot) -> bool:
        tally = snapshot.tally
        return bool(tally and tally.plain.requests and snapshot.at - tally.started >= _BASELINE_SECONDS)

    if not await engine.until(taken, 15):
        raise Unreachable("the prober counted no request, so the node was not stopped")


async def _stop(args: argparse.Namespace, engine: LiveEngine, node: str, output: Output) -> None:
    site, following = engine.site, args.follow or args.probe or args.restart_after
    plan = await engine.plan_stop(node, args.force)
    namespace, settings = site.client.context.namespace, options.probe_settings(args)
    source = await probe_source(site, args.probe, namespace, settings) if args.probe and plan.run else None
    if following:
        await engine.follow(await _workload(args, site.client, source.workload if source else None, output))
        await engine.complete()
    if source:
        if starting := engine.prober.plan(source):
            await output.confirm(starting, site)
        await engine.prober.start(source)
        await _take_baseline(engine)
        plan = await engine.plan_stop(node, args.force)
    await output.confirm(plan, site)
    outcome = await engine.perform(plan)
    if not following or plan.run is None:
        return output.outcome(plan, outcome)
    if args.restart_after:
        engine.restart_later(node, args.restart_after)
    return await _follow(engine, plan, output, args.restart_after)


async def _follow(engine: LiveEngine, plan: Plan, output: Output, restart_after: float | None) -> None:
    told: set[str] = set()

    def over(snapshot: Snapshot) -> bool:
        outage = snapshot.outages[-1]
        for phase in stopwatch.phases(outage, snapshot.settings, engine.now()):
            if phase.after is not None and phase.name not in told:
                told.add(phase.name)
                output.say(f"{phase.after:+7.1f} s  {phase.name}  {phase.note if phase.after else ''}")
        awaits_pods = outage.pods and outage.toleration is not None and not outage.replaced
        ended = engine.restart_failure if restart_after else outage.tainted and not awaits_pods
        return bool(outage.back or ended)

    overdue, limit = False, restart_after + _RETURN_SECONDS if restart_after else _FOLLOW_SECONDS
    try:
        overdue = not await engine.until(over, limit) and bool(restart_after)
        await engine.prober.stop()
    except asyncio.CancelledError:  # Ctrl-C still gives the figures so far
        await engine.prober.stop(AFTER_INTERRUPT)
    snapshot, now = engine.snapshot, engine.now()
    outage = snapshot.outages[-1]
    lines, figures = stopwatch.summary(outage, now), outage_document(outage, snapshot.settings, now)
    if tally := snapshot.tally:
        lines.append(f"Vantage point: {tally.vantage.name}. {tally.vantage.proves}")
        figures["probe"] = tally_document(tally)
    broken = tally.problem if tally else ""
    output.outcome(plan, "\n".join(lines), not (broken or overdue or engine.restart_failure), **figures)
    if overdue:
        raise Refused(f"{outage.node} is not Ready {_RETURN_SECONDS} s after its timed start")
    if broken:
        raise Unreachable(f"the prober stopped early, so the loss covers only part of the time: {broken}")


async def _is_back(client: Client, node: str, since: float) -> bool:
    """A node that was never missed reads Ready all along, so its lease must be fresh too."""
    with suppress(CockpitError):  # the API server may itself be starting
        if (await read_node(client, node)).ready:
            try:
                lease = decode.lease(await client.get(path("Lease", "kube-node-lease", node)))
            except ApiError:
                return True
            return lease.renewed - client.clock_offset > since
    return False


async def _start(args: argparse.Namespace, engine: LiveEngine, node: str, output: Output) -> None:
    plan = await engine.plan_start(node)
    await output.confirm(plan, engine.site)
    asked, outcome = engine.now(), await engine.perform(plan)
    if args.follow and plan.run:
        while not await _is_back(engine.site.client, node, asked):
            if engine.now() - asked > _RETURN_SECONDS:
                raise Refused(f"{outcome}, but it is not Ready after {_RETURN_SECONDS} s")
            await asyncio.sleep(0.25)
        outcome += f"; Ready after {engine.now() - asked:.1f} s"
    output.outcome(plan, outcome)
