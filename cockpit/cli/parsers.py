"""Builds the parser of each command, from the module that the table of operations names for it."""

import argparse
from importlib import import_module
from types import ModuleType

from cockpit import __version__
from cockpit.cli.options import add_cluster_flags
from cockpit.engine import COMMANDS


def module_of(command: str) -> ModuleType:
    return import_module(f"cockpit.cli.{COMMANDS[command].module if command else 'ui'}")


def parser_of(
    command: str, parser_class: type[argparse.ArgumentParser] = argparse.ArgumentParser
) -> argparse.ArgumentParser:
    """Builds the parser of one command, or that of the screen if the name is empty."""
    module = module_of(command)
    parser = parser_class(prog=f"cockpit {command}".strip(), allow_abbrev=False)
    parser.add_argument(
        "--version", action="version", version=f"cockpit {__version__}", help="show the version and exit"
    )
    module.configure(command, parser)
    add_cluster_flags(parser)
    # argparse would list every flag, and bury an error under a screenful of them.
    positionals = [a for a in parser._actions if not a.option_strings]
    shown = (
        {"?": f"[{a.metavar}]", "*": f"[{a.metavar} ...]"}.get(str(a.nargs), str(a.metavar))
        for a in positionals
    )
    parser.usage = " ".join(["%(prog)s", *shown, "[options]"])
    if not command:
        parser.usage += "\n       %(prog)s COMMAND ..."
    parser.set_defaults(command=command, run=module.run)
    return parser
