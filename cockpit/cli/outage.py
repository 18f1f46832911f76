"""`cockpit outage` says what the sudden loss of nodes would do."""

import argparse

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import read_outages
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.present.outage import outage_document, outage_lines

EXAMPLES = {
    "outage": (
        "outage                     # each node in turn",
        "outage worker-1 worker-2   # both at once",
        "outage --each topology.kubernetes.io/zone",
    )
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    options.add_nodes(
        parser,
        "lose these nodes together (default: each node in turn)",
        "lose the nodes with these labels together",
    )
    parser.add_argument(
        "--each", default="", metavar="LABEL", help="for each value of this label, lose its nodes"
    )
    options.add_files(parser)
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    if args.nodes and (args.selector or args.each):
        raise BadInput("name the nodes, or choose them with -l or --each, but not both")
    output = Output(args)
    async with live_engine(args) as engine:
        cases, grace = await read_outages(
            engine.connection, options.node_names(args), args.selector, args.each
        )
    if output.json:
        document(outage_document(cases, grace))
    else:
        output.show(outage_lines(cases, grace, output.width))
    if any(case.is_harmful for case in cases):
        return 1
    return NotAllowed.exit_code if any(case.unread for case in cases) else 0
