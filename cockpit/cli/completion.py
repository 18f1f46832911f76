"""`cockpit completion` prints a script that shtab writes from the parsers, so that Tab starts no Python."""

import argparse
import shlex
from collections.abc import Iterable
from typing import Any

import shtab

from cockpit.cli.parsers import parser_of
from cockpit.cli.stdio import stdout
from cockpit.drill.exercise import bundled_exercises
from cockpit.drill.scenario import bundled
from cockpit.engine import COMMANDS

EXAMPLES = {
    "completion": (
        "completion bash > ~/.cockpit.bash    # then add to ~/.bashrc: source ~/.cockpit.bash",
        'completion zsh > "${fpath[1]}/_cockpit"    # ~/.zshrc must run compinit',
        "completion fish > ~/.config/fish/completions/cockpit.fish",
    )
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), metavar="SHELL", help="bash, zsh or fish")


async def run(args: argparse.Namespace) -> int:
    stdout.write(shtab.complete(_every_command(), args.shell) + "\n")
    return 0


def _every_command() -> argparse.ArgumentParser:
    """Builds one parser with every command below it. An ordinary start builds only the one that it needs."""
    values = {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY, "NAME|FILE": _name_or_file("scenario", bundled())}
    exercises = _name_or_file("exercise", bundled_exercises())

    def copy(action: argparse.Action, parser: argparse.ArgumentParser) -> None:
        if action.dest == "exercise":
            vars(action)["complete"] = exercises
        elif action.metavar in values:
            vars(action)["complete"] = values[str(action.metavar)]
        parser._add_action(action)

    root = argparse.ArgumentParser(prog="cockpit", add_help=False)
    for action in parser_of("")._get_optional_actions():
        copy(action, root)
    below = root.add_subparsers()
    for name, command in COMMANDS.items():
        parser = below.add_parser(name, help=command.summary, add_help=False)
        for action in parser_of(name)._actions:
            copy(action, parser)
    return root


def _name_or_file(what: str, known: Iterable[str]) -> dict[str, Any]:
    names, function = shlex.join(known), f"_cockpit_{what}_or_file"
    return {
        "bash": function,
        "zsh": function,
        "fish": f"{names} {shtab.FILE['fish']}",
        "preamble": {
            "bash": f'{function}() {{ compgen -f -W "{names}" -- "$1"; }}',
            "zsh": f"{function}() {{ compadd -- {names}; _files; }}",
        },
    }
