"""`set-image` and `restart`, which can run under guard."""

import argparse
import asyncio
from collections.abc import Callable

from cockpit.analysis.guard import BAKE, MAX_LOSS, GuardOptions, GuardVerdict
from cockpit.cli import operation, options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output
from cockpit.engine import AFTER_INTERRUPT, Guard
from cockpit.model.errors import BadInput
from cockpit.present.words.guard import ENDED, UNDONE_UNCHECKED, guard_document, verdict_text
from cockpit.present.words.rollout import left_running_text
from cockpit.probe.settings import TrafficOptions

EXAMPLES = {
    "set-image": (
        "set-image web demo:1.6.1",
        "set-image web demo:1.6.1 --dry-run    # will it finish?",
        "set-image web demo:1.6.1 --guard --path /api/items --bake 2m",
        "set-image deploy/web proxy=envoy:1.31 --yes --no-wait",
    ),
    "restart": ("restart web --yes", "restart web --guard"),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    operation.configure(command, parser)
    add = parser.add_argument_group("the guard, which lasts as long as this command").add_argument
    add(
        "--guard",
        action="store_true",
        help="watch the release, and undo it if it is bad; the requests go to / unless --path is given",
    )
    add(
        "--max-loss",
        type=options.rate,
        metavar="PERCENT",
        help=f"undo if more of the requests are lost (default: {100 * MAX_LOSS:g})",
    )
    add(
        "--probe",
        default="",
        metavar="URL|svc/NAME",
        help="where to send the requests (default: the workload's Service)",
    )
    add_guard_times(add)
    options.add_request_flags(parser, timeout_flag="--probe-timeout")


def add_guard_times(add: Callable[..., object]) -> None:
    add(
        "--bake",
        type=options.duration,
        metavar="TIME",
        help=f"keep watching for this long after the rollout (default: {BAKE:g}s)",
    )
    add(
        "--ready-within",
        type=options.duration,
        metavar="TIME",
        help="how long a running Pod may stay unready (default: 30s, or more if today's Pods start slowly)",
    )


def guard_options(args: argparse.Namespace) -> GuardOptions:
    max_loss = MAX_LOSS if args.max_loss is None else args.max_loss / 100
    return GuardOptions(max_loss, BAKE if args.bake is None else args.bake, args.timeout, args.ready_within)


async def run(args: argparse.Namespace) -> int:
    if not args.guard:
        return await operation.run(args)
    if args.no_wait:
        raise BadInput("the guard has to wait for the rollout, so leave out --no-wait")
    chosen = guard_options(args)
    traffic, output = TrafficOptions(args.probe, options.probe_settings(args)), Output(args)
    async with live_engine(args) as engine:
        ref, plan = await operation.plan_for_workload(args, engine)
        guard = await Guard.of(engine, plan, chosen, traffic)
        if args.dry_run:
            return operation.only_show(guard.plan, engine, output)
        await output.confirm(guard.plan, engine)
        if not guard.makes_the_change:  # The confirmation asked nothing, but the prober may start a Pod.
            await output.ask_to_go_ahead()
        await engine.follow(ref)
        await engine.complete()
        tell = operation.news_teller(output)
        try:
            result = await guard.run(tell)
        except asyncio.CancelledError:
            left = left_running_text(bool(engine.guarded), operation.undo_command(args, engine, ref))
            if guard.makes_the_change:
                Output(args, aside=True).say(UNDONE_UNCHECKED if guard.undone else f"{ENDED} {left}")
            raise
        await engine.prober.stop(AFTER_INTERRUPT)
    kept = result.verdict is GuardVerdict.KEPT
    output.outcome(plan, verdict_text(result, chosen), kept, guard=guard_document(result, chosen))
    return 0 if kept else 1
