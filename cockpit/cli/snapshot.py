"""`cockpit snapshot`: what the analysis reads, as a file."""

import argparse
import os
import tempfile
from pathlib import Path

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.stdio import stdout
from cockpit.engine.files import snapshot_of, snapshot_text
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.saved import SNAPSHOT_NOTE
from cockpit.present.layout import WARN, notes
from cockpit.present.words import saved as words

EXAMPLES = {"snapshot": ("snapshot prod.json", "snapshot - | gzip > prod.json.gz")}
_HEAD = 200  # bytes, within which a snapshot names its annotation


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=options.file_name, metavar="FILE", help="where to save it, or - for standard output"
    )
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    file = None if args.file == "-" else Path(args.file)
    if file:
        _require_replaceable(file)
    async with live_engine(args) as engine:
        saved = await snapshot_of(engine.connection)
    if not saved.objects:
        raise NotAllowed(f"nothing was saved. {' '.join(words.unread_texts(saved))}")
    text = snapshot_text(saved)
    if file:
        _save(file, text)
    else:
        stdout.write(text)
    output = Output(args, aside=file is None)
    output.show(notes([words.saved_text(saved, str(file or "standard output"))], output.width, "", ""))
    output.show(notes(words.unread_texts(saved), output.width, WARN, ""))
    if output.json and file:
        document({"file": str(file), "objects": len(saved.objects), "unread": words.unread_kinds(saved)})
    return 0


def _require_replaceable(file: Path) -> None:
    """FILE is easily taken for an input, so only an earlier snapshot is written over."""
    try:
        if file.is_dir() or not file.absolute().parent.is_dir():
            raise BadInput(
                f"cannot write {file}: {'it is a folder' if file.is_dir() else 'its folder does not exist'}"
            )
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(_HEAD)
            if head and SNAPSHOT_NOTE.encode() not in head:
                raise BadInput(
                    f"{file} exists and is not a snapshot, so it is left alone; choose another name"
                )
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None


def _save(file: Path, text: str) -> None:
    """Whole or not at all."""
    try:
        if file.exists() and not file.is_file():  # a pipe or a device
            file.write_text(text)
            return
        target = file.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cockpit-") as folder:
            (draft := Path(folder, "snapshot")).write_text(text)
            os.replace(draft, target)
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
