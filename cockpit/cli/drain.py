"""`cockpit drain` shows the plan, and then evicts the node's Pods."""

import argparse
from dataclasses import asdict

from cockpit.analysis.disruption.harm import Answer
from cockpit.cli import operation, options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import LiveEngine, Plan, require_outages_allowed
from cockpit.model.errors import BadInput, Refused
from cockpit.model.text import listing
from cockpit.present.documents import drain_document
from cockpit.present.drain_progress import EvictionNews
from cockpit.present.plans import plan_lines

EXAMPLES = {
    "drain": (
        "drain kind-worker --dry-run",
        "drain kind-worker --delete-emptydir-data --timeout 5m",
        "drain kind-worker --yes --allow-outage shop/api",
    )
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="print the plan and change nothing; exit 1 unless it is ok"
    )
    operation.configure(command, parser)
    options.add_allow_outage(parser, "--yes")
    options.add_files(parser, "with --dry-run, answer from this, with no cluster")
    parser.add_argument(
        "--ignore-daemonsets",
        action="store_true",
        help="accepted as in kubectl; a drain always leaves DaemonSets alone",
    )


async def run(args: argparse.Namespace) -> int:
    if args.files and not args.dry_run:
        raise BadInput("files cannot be drained, so -f goes with --dry-run")
    output = Output(args)
    async with live_engine(args) as engine:
        plan = await operation.plan_for_node(args, engine, allowed_outages=tuple(args.allow_outage))
        assert plan.drain
        if not args.dry_run:
            return await _drain(args, engine, plan, output)
    if output.json:
        document(drain_document(plan.drain))
    else:
        output.show(plan_lines(plan, engine.context, output.width))
    return 0 if plan.drain.answer is Answer.OK else 1


async def _drain(args: argparse.Namespace, engine: LiveEngine, plan: Plan, output: Output) -> int:
    assert plan.drain
    down = listing((each.workload.full_name for each in plan.drain.down), None)
    await output.confirm(plan, engine, f"This takes down {down}." if down else "")
    news, told = EvictionNews(), engine.snapshot.history.evictions

    def tell() -> None:
        nonlocal told
        if (evictions := engine.snapshot.history.evictions) is not told:
            output.show(news.lines(told := evictions, output.width))

    engine.listeners.append(tell)
    try:
        if args.yes:
            require_outages_allowed(plan.drain, args.allow_outage)
        ok, text = True, await engine.perform(plan)
    except Refused as refusal:
        ok, text = False, str(refusal)
    finally:
        await output.changed_nodes(engine)
    evictions = list(map(asdict, engine.snapshot.history.evictions))
    output.outcome(plan, text, ok, **drain_document(plan.drain), evictions=evictions)
    return 0 if ok else 1
