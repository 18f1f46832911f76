"""`cockpit stop-node` and `cockpit start-node` switch a node off and on, and time the recovery."""

import argparse
import asyncio

from cockpit.analysis.stopwatch import NodePhase, laps
from cockpit.cli import operation, options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output
from cockpit.engine import (
    AFTER_INTERRUPT,
    FOLLOW_SECONDS,
    RETURN_SECONDS,
    LiveEngine,
    Plan,
    baseline,
    node_return,
    stopped_node_outcome,
)
from cockpit.model.action import Verb
from cockpit.model.errors import Refused, Unreachable
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref
from cockpit.present.commands import lap_line
from cockpit.present.documents import node_test_document, tally_document
from cockpit.present.words.loss import vantage_text
from cockpit.present.words.stopwatch import (
    ONLY_THE_NODE,
    node_test_summary,
    ready_again_text,
    unfinished_text,
)

EXAMPLES = {
    "stop-node": (
        "stop-node kind-worker",
        "stop-node k3d-demo-agent-0 --kill    # like a power cut",
        "stop-node kind-worker --follow --workload web --probe svc/web --restart-after 90s",
    ),
    "start-node": ("start-node kind-worker --follow",),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    operation.configure(command, parser)
    parser.add_argument(
        "--follow", action="store_true", help="stay, and print each step of the cluster's reaction"
    )
    if command == Verb.STOP_NODE:
        parser.add_argument(
            "--workload",
            metavar="TARGET",
            help="follow this workload's Pods (default: the namespace's only one)",
        )
        parser.add_argument(
            "--restart-after",
            type=options.duration,
            metavar="TIME",
            help="stay, and start the node again after this long",
        )
        parser.add_argument(
            "--probe",
            default="",
            metavar="URL|svc/NAME",
            help="send requests to this URL or Service meanwhile, and count those that are lost",
        )
        options.add_request_flags(parser)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    async with live_engine(args) as engine:
        try:
            await (_stop if args.command == Verb.STOP_NODE else _start)(args, engine, output)
        finally:
            await engine.wind_down()
            await output.changed_nodes(engine)
    if engine.restart_failure:
        raise engine.restart_failure
    return 0


async def _watch(args: argparse.Namespace, engine: LiveEngine, probed: Ref | None, output: Output) -> None:
    if args.workload:
        found = [await engine.read.resolve(args.workload)]
    else:
        found = [probed] if probed else await engine.read.workloads(engine.namespace)
    if len(found) == 1:
        await engine.follow(found[0])
    else:
        output.say(ONLY_THE_NODE)
        await engine.follow_nodes()
    await engine.complete()


async def _stop(args: argparse.Namespace, engine: LiveEngine, output: Output) -> None:
    following, probing = args.follow or args.probe or args.restart_after, None
    plan, settings = await operation.plan_for_node(args, engine), options.probe_settings(args)
    if following and plan.run is None:
        start = engine.command("cockpit", None, "start-node", operation.node_name(args))
        raise Refused(
            f"{plan.subject} is already stopped, so there is no stop to follow. To start it: {start}"
        )
    if args.probe:
        probing = await engine.plan(Verb.PROBE, args.probe, namespace=engine.namespace, settings=settings)
    if following:
        await _watch(args, engine, probing.workload if probing else None, output)
    if probing:
        await output.confirm(probing, engine)
        await engine.perform(probing)
        await baseline(engine)
        plan = await operation.plan_for_node(args, engine)  # now that the probe's node is known
    await output.confirm(plan, engine)
    outcome = await engine.perform(plan)
    if not following:
        return output.outcome(plan, outcome)
    if args.restart_after:
        engine.restart_later(operation.node_name(args), args.restart_after)
    return await _follow(engine, plan, output, args.restart_after)


async def _follow(engine: LiveEngine, plan: Plan, output: Output, restart_after: float | None) -> None:
    told: set[NodePhase] = set()

    def tell(snapshot: Snapshot) -> None:
        test = snapshot.traffic.node_tests[-1]
        for lap in laps(test, snapshot.cluster.settings):
            if lap.after is not None and lap.phase not in told:
                told.add(lap.phase)
                output.say(lap_line(lap, test, engine.now()))

    in_time = True
    try:
        in_time = await stopped_node_outcome(engine, restart_after, tell)
        await engine.prober.stop()
    except asyncio.CancelledError:  # Ctrl-C still gives the figures so far
        await engine.prober.stop(AFTER_INTERRUPT)
    snapshot, now = engine.snapshot, engine.now()
    test, tally = snapshot.traffic.node_tests[-1], snapshot.traffic.tally
    lines, figures = node_test_summary(test, now), node_test_document(test, snapshot.cluster.settings, now)
    if tally:
        lines.append(vantage_text(tally.vantage))
        figures["probe"] = tally_document(tally)
    broken = tally.problem if tally else ""
    output.outcome(plan, "\n".join(lines), in_time and not (broken or engine.restart_failure), **figures)
    if not in_time and not restart_after:
        raise Refused(unfinished_text(test.node, FOLLOW_SECONDS))
    if not in_time:
        raise Refused(f"{test.node} is not Ready {RETURN_SECONDS} s after its timed start")
    if broken:
        raise Unreachable(f"the prober stopped early, so the loss covers only part of the time: {broken}")


async def _start(args: argparse.Namespace, engine: LiveEngine, output: Output) -> None:
    plan = await operation.plan_for_node(args, engine)
    await output.confirm(plan, engine)
    asked, outcome = engine.now(), await engine.perform(plan)
    if args.follow:  # A node that was running already may still not be Ready.
        if not await node_return(engine, operation.node_name(args), asked):
            raise Refused(f"{plan.subject} is running, but it is not Ready after {RETURN_SECONDS} s")
        if plan.run:
            outcome = ready_again_text(outcome, engine.now() - asked)
    output.outcome(plan, outcome)
