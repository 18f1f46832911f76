"""`cockpit scale` sets the replicas or the HPA's bounds, for good or until a deadline."""

import argparse
import time

from cockpit.cli import operation, options
from cockpit.model.expiry import require_deadline

EXAMPLES = {
    "scale": (
        "scale web --replicas 4",
        "scale web --replicas 300 --dry-run    # how many fit?",
        "scale web --min 3 --max 10 --target 60    # the HPA's bounds and target",
        "scale web --min 8 --for 2h    # and cockpit restore puts it back",
    )
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    operation.configure(command, parser)
    group = parser.add_argument_group("a change that cockpit restore is to put back; nothing does by itself")
    add = group.add_mutually_exclusive_group().add_argument
    add("--for", dest="lasting", type=options.duration, metavar="TIME", help="after this long, like 2h or 3d")
    add("--until", type=options.deadline, metavar="WHEN", help="then, like 18:00 or 2025-03-01T18:00Z")


async def run(args: argparse.Namespace) -> int:
    until = args.until if args.lasting is None else time.time() + args.lasting
    return await operation.run(args, until=None if until is None else require_deadline(until, time.time()))
