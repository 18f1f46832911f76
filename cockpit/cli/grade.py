"""`cockpit grade` turns the students' result files into one table. It needs no cluster."""

import argparse

from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.cli.stdio import stdout
from cockpit.drill.results import read_gradebook
from cockpit.model.errors import BadInput
from cockpit.present import grades as draw

EXAMPLES = {
    "grade": ("grade results/", "grade ada.json bob.json -o json", "grade results/ -o csv > class.csv"),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=options.file_name,
        metavar="FILE|DIR...",
        help="files from `cockpit exercise check --save`, or folders that hold them at any depth. "
        "The results are self-reported",
    )
    options.add_output(parser, "text", "csv", "json", "html")


async def run(args: argparse.Namespace) -> int:
    book, output, aside = read_gradebook(args.results), Output(args), Output(args, aside=True)
    if not book.grades:
        aside.say(*draw.ungraded_texts(book))
        raise BadInput(
            "found no result to grade. A student makes one with: cockpit exercise check NAME --save FILE"
        )
    if args.output == "text":
        output.show(draw.grade_lines(book, output.width))
        return 0
    if output.json:
        document(draw.grades_document(book))
    else:
        stdout.write(draw.grades_csv(book) if args.output == "csv" else draw.grades_html(book))
    aside.say(*draw.doubt_texts(book), *draw.ungraded_texts(book), draw.SELF_REPORTED)
    return 0
