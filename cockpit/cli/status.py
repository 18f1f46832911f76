"""`cockpit status` prints the five panes once."""

import argparse

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import window_for_banner
from cockpit.model.snapshot import Snapshot
from cockpit.present.commands import status_lines
from cockpit.present.documents import status_document
from cockpit.present.panes.bars import window_notice

_COUNT_SECONDS = 1
EXAMPLES = {"status": ("status web -n shop", "status sts/db -o json")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=options.TARGET_HELP)
    options.add_output(parser)
    options.add_overrides(parser)


def _nodes_counted(snapshot: Snapshot) -> bool:
    usage = snapshot.usage
    return bool(usage.others_problem) or len(usage.others) >= len(snapshot.objects.nodes)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    async with live_engine(args) as engine:
        engine.reads_usage = not output.json
        await engine.follow(await engine.read.resolve(args.target))
        await engine.complete()
        if engine.reads_usage:
            await engine.until(_nodes_counted, _COUNT_SECONDS)
        snapshot, now = engine.snapshot, engine.now()
        if output.json:
            document(status_document(snapshot, now))
        else:
            output.show(window_notice(await window_for_banner(engine.connection), output.width))
            output.show(status_lines(snapshot, now, output.width))
        await output.changed_nodes(engine)
    return 0
