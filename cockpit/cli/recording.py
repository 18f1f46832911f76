"""`cockpit replay` plays a recording, and `cockpit report` summarises one. Neither needs a cluster."""

import argparse
from importlib.resources import as_file, files
from pathlib import Path

from cockpit.cli import options, ui
from cockpit.cli.stdio import stdout, write_aside
from cockpit.journal.recording import Recording, read_recording
from cockpit.model.errors import BadInput

EXAMPLES = {
    "replay": ("replay                # a bundled recording", "replay drill.jsonl --speed 4"),
    "report": ("report drill.jsonl", "report drill.jsonl -o html > drill.html"),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?" if command == "replay" else None,
        type=options.file_name,
        metavar="FILE",
        help="a recording made with --record" + (" (default: a bundled one)" if command == "replay" else ""),
    )
    if command == "report":
        options.add_output(parser, "md", "markdown", "html", "json")
    else:
        parser.add_argument(
            "--speed", type=options.rate, default=1, metavar="N", help="play N times as fast (default: 1)"
        )
        ui.add_screen_flags(parser)


def bundled_recording() -> Recording:
    with as_file(files("scenarios") / "recordings" / "tour.jsonl.gz") as path:
        return read_recording(path)


async def run(args: argparse.Namespace) -> int:
    recording = read_recording(Path(args.file)) if args.file else bundled_recording()
    if args.command == "report":
        from cockpit.present.report.files import FORMATS, ReportSubject

        subject = ReportSubject.of(recording.folded())
        if not (subject.chapters or subject.window or subject.watch):
            raise BadInput(
                f"{recording.name} has lost its first events, which name the workload, "
                "so there is nothing to report"
            )
        if recording.start_missing:
            write_aside(
                f"cockpit: {recording.name} has lost its first events, "
                "so the report leaves out its first workload\n"
            )
        if recording.cut_off:
            write_aside(f"cockpit: {recording.name} was cut off, so the report ends at its last whole line\n")
        stdout.write(FORMATS[args.output.replace("markdown", "md")](subject).encode())
        return 0
    if not ui.has_terminal():
        raise BadInput("a replay needs a terminal. Without one, use: cockpit report FILE")
    from cockpit.engine import ReplayEngine
    from widgets.replay_app import ReplayCockpit

    engine = ReplayEngine(recording)
    engine.speed = args.speed or 1
    await ui.show(ReplayCockpit(engine, args.projector, args.theme == "light"))
    return 0
