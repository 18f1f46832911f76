"""`cockpit maintain --rehearse`."""

import argparse

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.stdio import write_aside
from cockpit.engine import rehearse
from cockpit.model.window import WindowOptions
from cockpit.present.rehearsal import rehearsal_document, rehearsal_lines


async def run(args: argparse.Namespace, chosen: WindowOptions) -> int:
    def tell(message: str) -> None:
        write_aside(f"rehearsal: {message}\n")

    if args.record:  # so that the real night's command can be rehearsed as it stands
        tell(f"{args.record} is left for the real window to record in")
        args.record = None
    output, nodes = Output(args), options.node_names(args)
    async with live_engine(args) as engine:
        rehearsal = await rehearse(engine.connection, nodes, args.selector, chosen, tell)
    output.show(["", *rehearsal_lines(rehearsal, chosen, output.width)])
    if output.json:
        document(rehearsal_document(rehearsal))
    return int(not rehearsal.ok)
