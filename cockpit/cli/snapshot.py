"""`cockpit snapshot` saves what the analysis reads in a file."""

import argparse
from pathlib import Path

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.stdio import stdout
from cockpit.engine import require_replaceable, save, snapshot_of, snapshot_text
from cockpit.present.layout import WARN, notes
from cockpit.present.words import saved as words

EXAMPLES = {"snapshot": ("snapshot prod.json", "snapshot - | gzip > prod.json.gz")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=options.file_name, metavar="FILE", help="the file to write, or - for standard output"
    )
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    file = None if args.file == "-" else Path(args.file)
    if file:
        require_replaceable(file)
    async with live_engine(args) as engine:
        saved = await snapshot_of(engine.connection)
    text = snapshot_text(saved)
    if file:
        save(file, text)
    else:
        stdout.write(text)
    output = Output(args, aside=file is None)
    output.show(notes([words.saved_text(saved, str(file or "standard output"))], output.width, "", ""))
    output.show(notes(words.unread_texts(saved), output.width, WARN, ""))
    if output.json and file:
        document({"file": str(file), "objects": len(saved.objects), "unread": words.unread_kinds(saved)})
    return 0
