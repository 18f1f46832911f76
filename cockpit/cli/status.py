"""`cockpit status`: the five panes, once."""

import argparse

from rich.text import Text

from cockpit.analysis.documents import status_document
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output, document
from cockpit.engine.live import LiveEngine
from cockpit.kube.discovery import resolve
from widgets.views.common import Frame, line
from widgets.views.panes import PANES
from widgets.views.timeline import header_line

EXAMPLES = {"status": ("status web -n shop", "status sts/db -o json")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="web, deploy/web, sts/db")
    options.add_output(parser)
    options.add_overrides(parser)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    async with connect(args) as site, LiveEngine(site) as engine:
        await engine.follow(await resolve(site.client, args.target))
        snapshot, now = await engine.complete(), engine.now()
        if output.json:
            document(status_document(snapshot, now))
        else:
            width = min(output.width, 120)
            output.say(header_line(snapshot, now, width))
            for name, viewer in PANES.items():
                view = viewer(snapshot, Frame(now, width - 2, 0, full=True, brief=True))
                output.say(Text(), Text(f"{name} ─ {view.answer}", f"bold {view.tone}"))
                output.show(line("  ", row) for row in view.lines)
        await output.debts(site)
    return 0
