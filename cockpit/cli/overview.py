"""`cockpit overview` lists every node and workload once."""

import argparse

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import read_overview, window_for_banner
from cockpit.present.overview import overview_document, overview_lines
from cockpit.present.panes.bars import window_notice

EXAMPLES = {
    "overview": ("overview", "overview -n shop -o json", "-A    # the same on the screen, kept current")
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-A", "--all-namespaces", action="store_true", help="list every namespace's workloads, even with -n"
    )
    options.add_files(parser)
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    output, namespace = Output(args), None if args.all_namespaces else args.namespace
    async with live_engine(args) as engine:
        if namespace:
            await engine.read.require_namespace(namespace)
        found, drains = await read_overview(engine.connection, namespace)
        window = None if output.json else await window_for_banner(engine.connection)
    if output.json:
        document(overview_document(found, drains))
    else:
        output.show(window_notice(window, output.width))
        output.show(overview_lines(found, drains, namespace, output.width))
    return 0
