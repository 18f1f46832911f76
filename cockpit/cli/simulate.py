"""`cockpit simulate` plays a load trace to an HPA, and can search for better settings."""

import argparse
import time
from pathlib import Path

from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import METRIC_DELAY, STARTUP, Choices
from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.cli.stdio import stdout
from cockpit.decode.trace.table import Hints
from cockpit.engine import LiveHpa, TraceFile, simulate, tuned
from cockpit.model.errors import BadInput
from cockpit.model.trace import RangeQuery
from cockpit.present.simulation.document import simulation_document
from cockpit.present.simulation.terminal import simulation_lines

EXAMPLES = {
    "simulate": (
        "simulate web --trace last-week.csv --per-pod 40",
        "simulate web --trace last-week.csv --per-pod 40 --tune -o html > web.html",
        "simulate web --prometheus http://localhost:9090 --query 'sum(rate(hits[1m]))' --per-pod 40",
        "simulate --trace last-week.csv --per-pod 40 --target 60 --min 2 --max 20    # no cluster",
    )
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="HPA", help="an HPA or its target; with none, no cluster is needed"
    )
    options.add_files(parser, "take the HPA from this, with no cluster")
    options.add_output(parser, "text", "json", "html")
    add = parser.add_argument_group("the load, from a file").add_argument
    add(
        "--trace",
        type=options.file_name,
        metavar="FILE",
        help="CSV of times and total loads, a recording, or - for CSV on standard input",
    )
    add(
        "--column",
        action="append",
        default=[],
        metavar="NAME",
        help="the load's column, by heading or number; repeat it, or say all, to add columns up",
    )
    add("--dates", choices=("dmy", "mdy"), default="", help="whether the day or the month comes first")
    add(
        "--decimal",
        choices=("point", "comma"),
        default="",
        help="the decimal mark, where the file leaves it open",
    )
    add = parser.add_argument_group("the load, from Prometheus").add_argument
    add(
        "--prometheus",
        metavar="URL",
        help="read the load from the Prometheus at this address, like http://localhost:9090",
    )
    add("--query", metavar="PROMQL", help="a query that gives one series: the total load")
    add("--tenant", default="", metavar="ID", help="the tenant, for Mimir or Cortex (X-Scope-OrgID)")
    add(
        "--since",
        type=options.duration,
        default=7 * 86400,
        metavar="TIME",
        help="how far back to go (default: 7d)",
    )
    add(
        "--until",
        type=options.moment,
        metavar="DATE",
        help="go back from this time, like 2025-03-01T12:00Z (default: now)",
    )
    add(
        "--step",
        type=options.duration,
        default=15,
        metavar="TIME",
        help="the time between two points (default: 15s)",
    )
    add = parser.add_argument_group("the Pods and the HPA (nothing is written)").add_argument
    add(
        "--per-pod",
        type=options.number,
        metavar="LOAD",
        help="the load that puts one Pod at 100%% of its request",
    )
    add("--target", type=options.number, metavar="PERCENT", help="the HPA's target (default: its own, or 80)")
    add("--min", type=options.whole, metavar="N", help="the HPA's minReplicas (default: its own, or 1)")
    add("--max", type=options.whole, metavar="N", help="the HPA's maxReplicas (default: its own, or none)")
    add(
        "--startup",
        type=options.duration,
        metavar="TIME",
        help=f"how long a new Pod takes to become Ready (default: as today's Pods did, or {STARTUP:g}s)",
    )
    add(
        "--metric-delay",
        type=options.duration,
        metavar="TIME",
        help=f"how old the metrics are when the HPA reads them (default: {METRIC_DELAY:g}s)",
    )
    add = parser.add_argument_group("tuning").add_argument
    add(
        "--tune",
        action="store_true",
        help="try other targets, minimums and behaviors, and print the patch for the best",
    )
    add(
        "--max-overload",
        type=options.rate,
        metavar="PERCENT",
        help="pick the cheapest settings that are overloaded for at most this share of the time "
        "(default: today's share)",
    )
    options.add_overrides(parser)


def _source(args: argparse.Namespace) -> TraceFile | RangeQuery:
    if args.trace and not (args.prometheus or args.query or args.tenant):
        file, name = ("/dev/stdin", "standard input") if args.trace == "-" else (args.trace, args.trace)
        return TraceFile(Path(file), name, Hints(tuple(args.column), args.dates, args.decimal))
    if args.trace or not (args.prometheus and args.query):
        raise BadInput("give the load either as --trace FILE, or as --prometheus URL with --query PROMQL")
    if not 1 <= args.step <= args.since:
        raise BadInput("--step must be at least 1s, and no longer than --since")
    end = args.until or time.time()
    return RangeQuery(args.prometheus, args.query, end, args.since, args.step, args.tenant)


async def _simulated(args: argparse.Namespace) -> Simulation:
    source = _source(args)
    choices = Choices(args.per_pod, args.target, args.min, args.max, args.startup, args.metric_delay)
    if args.files and not args.name:
        raise BadInput("with -f, name the HPA to take from the files")
    if args.trace == "-" and "-" in args.files:
        raise BadInput("standard input can be the trace or the files, but not both")
    if not args.name:
        return await simulate(source, choices, None, options.overrides(args))
    from cockpit.cli.connect import live_engine

    async with live_engine(args) as engine:
        found = await engine.read.forecasts(engine.namespace, args.name).now()
        return await simulate(source, choices, LiveHpa(found[0].inputs, engine.connection))


async def run(args: argparse.Namespace) -> int:
    if args.max_overload is not None and args.max_overload > 100:
        raise BadInput("--max-overload is a percentage up to 100")
    simulation = await _simulated(args)
    if args.tune:
        share = None if args.max_overload is None else args.max_overload / 100
        simulation = await tuned(simulation, share)
    if args.output == "json":
        document(simulation_document(simulation))
    elif args.output == "html":
        from cockpit.present.simulation.page import simulation_page

        stdout.write(simulation_page(simulation).encode())
    else:
        output = Output(args)
        output.show(simulation_lines(simulation, output.width))
    return 0
