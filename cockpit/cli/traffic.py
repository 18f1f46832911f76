"""`cockpit probe` counts lost requests, and `cockpit load` sends load."""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import AFTER_INTERRUPT, LoadGenerator, LocalEngine
from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError, NotAllowed, Refused, Unreachable
from cockpit.model.probing import Outcome, Tally
from cockpit.model.text import listing
from cockpit.present.commands import load_text, probe_lines
from cockpit.present.documents import tally_document
from cockpit.present.words.loss import percent
from cockpit.probe.settings import names_service

EXAMPLES = {
    "probe": (
        "probe https://shop.example/healthz --duration 1m --max-loss 0.5%",
        "probe svc/web -n shop --from client --rate 50",
        "probe svc/web -n shop --yes -o json    # from a short-lived Pod",
    ),
    "load": (
        "load svc/web --duration 3m --rate 20 --path '/burn?ms=8'",
        "load http://127.0.0.1:8080/ --duration 30s",
    ),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    probing = command == "probe"
    parser.add_argument(
        "target", metavar="URL|svc/NAME", help="where to send the requests: a URL, svc/NAME or svc/NAME:PORT"
    )
    parser.add_argument(
        "--duration",
        type=options.duration,
        default=10,
        required=not probing,
        metavar="TIME",
        help=f"send requests for this long, like 30s or 2m ({'default: 10s' if probing else 'required'})",
    )
    if probing:
        parser.add_argument(
            "--max-loss",
            type=options.number,
            metavar="PERCENT",
            help="exit with code 1 if more than this share of requests is lost",
        )
    options.add_write_flags(parser)
    options.add_request_flags(parser, probing)


@asynccontextmanager
async def _flowing(args: argparse.Namespace, output: Output) -> AsyncIterator[LocalEngine]:
    settings, verb = options.probe_settings(args), Verb(args.command)
    if not names_service(args.target):
        if args.readonly and verb is Verb.LOAD:
            raise NotAllowed("--readonly refuses to send load")
        async with LocalEngine() as local:
            await local.perform(local.plan_for_url(verb, args.target, settings))
            yield local
        return
    async with live_engine(args) as engine:
        plan = await engine.plan(verb, args.target, namespace=engine.namespace, settings=settings)
        await output.confirm(plan, engine)
        if plan.workload:  # its events give the bursts their causes
            await engine.follow(plan.workload)
        await engine.perform(plan)
        yield engine


async def run(args: argparse.Namespace) -> int:
    output, failure, whole = Output(args), None, False
    async with _flowing(args, output) as engine:
        stream = engine.prober if args.command == Verb.PROBE else engine.load
        try:
            with suppress(asyncio.CancelledError):  # Ctrl-C still gives the tally so far
                await stream.finished()
                whole = True
            await stream.stop(AFTER_INTERRUPT)
        except CockpitError as error:
            failure = error
    tally = engine.snapshot.traffic.tally
    if isinstance(stream, LoadGenerator):
        _print_load(args, stream.outcomes, output)
    elif tally:
        _print_tally(replace(tally, problem=""), output)
    if failure:
        raise failure
    if isinstance(stream, LoadGenerator) and stream.outcomes and Outcome.OK not in stream.outcomes:
        raise Refused("no request succeeded, so the app may have felt no load; check the address and --path")
    if tally and not tally.plain.requests:
        raise Unreachable(f"no request was counted: the prober {listing(tally.faults, None) or 'sent none'}")
    if tally and args.max_loss is not None and tally.plain.lost * 100 > args.max_loss * tally.plain.requests:
        raise Refused(
            f"{percent(tally.plain.lost / tally.plain.requests)}% of the requests were lost, "
            f"which is more than the --max-loss of {float(args.max_loss):g}%"
        )
    if not whole and getattr(args, "max_loss", None) is not None:
        raise asyncio.CancelledError  # a run that was cut short must not pass as a gate
    return 0


def _print_tally(tally: Tally, output: Output) -> None:
    if output.json:
        return document(tally_document(tally))
    return output.show(probe_lines(tally, time.time(), output.width))


def _print_load(args: argparse.Namespace, outcomes: dict[str, int], output: Output) -> None:
    if output.json:
        document({"rate": args.rate, "duration": args.duration, "outcomes": outcomes or None})
    else:
        output.say(load_text(outcomes))
