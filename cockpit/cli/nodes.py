"""`cordon`, `uncordon`, `stop-node` and `start-node`."""

import argparse

from cockpit.actions.cordon import cordon
from cockpit.actions.plan import Plan
from cockpit.analysis import outage as stopwatch
from cockpit.analysis.documents import outage_document
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output
from cockpit.engine.live import LiveEngine
from cockpit.engine.traffic import probe_source
from cockpit.kube.discovery import resolve, workloads_in
from cockpit.model.errors import Refused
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


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE")
    options.add_write_flags(parser)
    if command.endswith("-node"):
        parser.add_argument("--follow", action="store_true", help="show the phases as they come")
        parser.add_argument(
            "--workload", metavar="TARGET", help="whose Pods --follow watches; default: the only one"
        )
    if command == "stop-node":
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
    return 0


async def _watch_workload(args: argparse.Namespace, engine: LiveEngine) -> None:
    client = engine.site.client
    found = (
        [await resolve(client, args.workload)]
        if args.workload
        else await workloads_in(client, client.context.namespace)
    )
    # With no single workload to watch, the node's own phases are still followed.
    await engine.follow(found[0] if len(found) == 1 else Ref("Deployment", client.context.namespace, "-"))
    await engine.complete()


async def _stop(args: argparse.Namespace, engine: LiveEngine, node: str, output: Output) -> None:
    site, following = engine.site, args.follow or args.probe or args.restart_after
    plan = await engine.plan_stop(node, args.force)
    if following:
        await _watch_workload(args, engine)
    if args.probe:
        source = await probe_source(
            site, args.probe, site.client.context.namespace, options.probe_settings(args)
        )
        if starting := engine.prober.plan(source):
            await output.confirm(starting, site)
        await engine.prober.start(source)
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
        return bool(outage.back or (not restart_after and outage.tainted and not awaits_pods))

    await engine.until(over, restart_after + _RETURN_SECONDS if restart_after else _FOLLOW_SECONDS)
    await engine.prober.stop()
    snapshot, now = engine.snapshot, engine.now()
    outage = snapshot.outages[-1]
    output.outcome(
        plan, "\n".join(stopwatch.summary(outage, now)), **outage_document(outage, snapshot.settings, now)
    )


async def _start(args: argparse.Namespace, engine: LiveEngine, node: str, output: Output) -> None:
    plan = await engine.plan_start(node)
    await output.confirm(plan, engine.site)
    asked, outcome = engine.now(), await engine.perform(plan)
    if args.follow and plan.run:
        await engine.follow(Ref("Deployment", engine.site.client.context.namespace, "-"))
        if not await engine.until(
            lambda s: any(n.name == node and n.ready for n in s.nodes), _RETURN_SECONDS
        ):
            raise Refused(f"{outcome}, but it is not Ready after {_RETURN_SECONDS} s")
        outcome += f"; Ready after {engine.now() - asked:.1f} s"
    output.outcome(plan, outcome)
