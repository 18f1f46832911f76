"""`cockpit probe` and `cockpit load`."""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from rich.text import Text

from cockpit.analysis.documents import tally_document
from cockpit.analysis.loss import percent
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output, document
from cockpit.engine import traffic
from cockpit.engine.live import LiveEngine
from cockpit.engine.streams import AFTER_INTERRUPT, LoadGenerator, Prober, Stream
from cockpit.journal.fold import Fold
from cockpit.model.errors import CockpitError, NotAllowed, Refused, Unreachable
from cockpit.model.probing import Tally
from cockpit.probe.service import names_service
from cockpit.system.tasks import background
from widgets.views.common import Frame
from widgets.views.probe import tally_lines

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
    parser.add_argument("target", metavar="URL|svc/NAME", help="svc/NAME:PORT chooses a port")
    parser.add_argument(
        "--duration",
        type=options.duration,
        default=10,
        required=not probing,
        metavar="D",
        help="(10s)" if probing else None,
    )
    if probing:
        parser.add_argument(
            "--max-loss", type=options.number, metavar="PERCENT", help="exit 1 if more is lost"
        )
    options.add_write_flags(parser)
    options.add_request_flags(parser, probing)


@asynccontextmanager
async def _flowing(args: argparse.Namespace, output: Output) -> AsyncIterator[tuple[Stream, Fold]]:
    settings, probing, fold = options.probe_settings(args), args.command == "probe", Fold()
    async with AsyncExitStack() as stack:
        tasks = await stack.enter_async_context(background())
        stream = (Prober if probing else LoadGenerator)(lambda event: fold.apply(time.time(), event), tasks)
        if names_service(args.target):
            site = await stack.enter_async_context(connect(args))
            choose = traffic.probe_source if probing else traffic.load_source
            source = await choose(site, args.target, site.client.context.namespace, settings)
            if plan := stream.plan(source):
                await output.confirm(plan, site)
            if source.workload:  # its events give the bursts their causes
                engine = await stack.enter_async_context(LiveEngine(site))
                await engine.follow(source.workload)
                stream, fold = engine.prober, engine.fold
        elif args.readonly and not probing:
            raise NotAllowed("--readonly refuses to send load")
        else:
            source = traffic.url_source(args.target, settings)
        stack.push_async_callback(stream.stop, 0)
        await stream.start(source)
        yield stream, fold


async def run(args: argparse.Namespace) -> int:
    output, failure, whole = Output(args), None, False
    async with _flowing(args, output) as (stream, fold):
        try:
            with suppress(asyncio.CancelledError):  # Ctrl-C still gives the tally so far
                await stream.finished()
                whole = True
            await stream.stop(AFTER_INTERRUPT)
        except CockpitError as error:
            failure = error
    tally = fold.snapshot().tally
    if isinstance(stream, LoadGenerator):
        _print_load(args, stream.outcomes, output)
    elif tally:
        _print_tally(replace(tally, problem=""), output)
    if failure:
        raise failure
    if tally and not tally.plain.requests:
        raise Unreachable(f"no request was counted: {', '.join(tally.faults) or 'none was sent'}")
    if tally and args.max_loss is not None and tally.plain.lost * 100 > args.max_loss * tally.plain.requests:
        raise Refused(
            f"{percent(tally.plain.lost / tally.plain.requests)}% was lost, "
            f"above --max-loss {float(args.max_loss):g}%"
        )
    if not whole and getattr(args, "max_loss", None) is not None:
        raise asyncio.CancelledError  # a run that was cut short must not pass as a gate
    return 0


def _print_tally(tally: Tally, output: Output) -> None:
    if output.json:
        return document(tally_document(tally))
    output.say(Text(f"Probe of {tally.vantage.name}, {tally.rate:g}/s", "bold"))
    width = min(output.width, 110)
    return output.show(tally_lines(tally, Frame(time.time(), width, 0, full=True, brief=True)))


def _print_load(args: argparse.Namespace, outcomes: dict[str, int], output: Output) -> None:
    if output.json:
        document({"rate": args.rate, "duration": args.duration, "outcomes": outcomes or None})
    else:
        output.say(
            f"load ended{': ' * bool(outcomes)}{', '.join(f'{n:,} {name}' for name, n in outcomes.items())}"
        )
