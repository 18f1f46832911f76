"""The entry point: picks the command, and turns failures into one line and an exit code."""

import argparse
import asyncio
import gc
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from cockpit import __version__
from cockpit.cli.interrupts import Interrupts
from cockpit.cli.options import VALUE_FLAGS, add_cluster_flags
from cockpit.cli.stdio import stdout, write_aside
from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError, InternalError
from cockpit.system.debug_log import log, log_failure, logging_to

# Each command's module is imported only when it is the one asked for.
_COMMANDS = {
    "lab": ("ui", "the cockpit on a built-in cluster"),
    "status": ("status", "print the five panes once"),
    "predict": ("predict", "the next HPA decision, with its arithmetic"),
    "check": ("check", "audit a workload, a namespace or the cluster"),
    "scenarios": ("scenario", "list the bundled lessons"),
    "run": ("scenario", "run a lesson or a drill, with an exit code"),
    "replay": ("recording", "play a recording in the panes"),
    "report": ("recording", "turn a recording into Markdown, HTML or JSON"),
}
# An operation's command is made by `operation`, unless it has more to do.
_OPERATION_MODULES = {
    Verb.DRAIN: "drain",
    Verb.STOP_NODE: "stop_start",
    Verb.START_NODE: "stop_start",
    Verb.PROBE: "traffic",
    Verb.LOAD: "traffic",
}
_EXIT_CODES = "exit codes: 0 fine, 1 the answer is no, 2 bad usage or input, 3 cannot reach or not allowed"
_START_UP_SECONDS = 2
_BROKEN_PIPE = 141  # as if ended by SIGPIPE


def all_commands() -> dict[str, tuple[str, str]]:
    """Each one's module and summary."""
    from cockpit.engine.operations import OPERATIONS

    offered = (operation for operation in OPERATIONS.values() if operation.summary)
    operations = {str(o.verb): (_OPERATION_MODULES.get(o.verb, "operation"), o.summary) for o in offered}
    others = list(_COMMANDS.items())
    return dict([*others[:3], *operations.items(), *others[3:]])


def _split(argv: list[str]) -> tuple[str, list[str]]:
    """The command and the other words. Flags may stand before the command; no command is the UI."""
    words = iter(enumerate(argv))
    for index, word in words:
        if word in VALUE_FLAGS:
            next(words, None)
        elif not word.startswith("-"):
            known = word in _COMMANDS or word in all_commands()
            return (word, argv[:index] + argv[index + 1 :]) if known else ("", argv)
    return "", argv


def parse(argv: list[str]) -> argparse.Namespace:
    command, rest = _split(argv)
    commands = _COMMANDS if command in _COMMANDS else all_commands()
    module_name, summary = commands.get(
        command, ("ui", "Scaling and rollouts on Kubernetes, with the arithmetic shown.")
    )
    module = import_module(f"cockpit.cli.{module_name}")
    if not command:
        summary += "\n\ncommands:\n" + "\n".join(
            f"  {name:<12}{text}" for name, (_, text) in commands.items()
        )
    examples = "\n".join(f"  cockpit {example}".rstrip() for example in module.EXAMPLES.get(command, ()))
    parser = argparse.ArgumentParser(
        prog=f"cockpit {command}".strip(),
        description=summary,
        epilog=f"examples:\n{examples}\n\n{_EXIT_CODES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"cockpit {__version__}")
    module.configure(command, parser)
    add_cluster_flags(parser)
    # argparse would list every flag, and bury an error under a screenful of them.
    positionals = [a for a in parser._actions if not a.option_strings]
    shown = (f"[{a.metavar}]" if a.nargs == "?" else str(a.metavar) for a in positionals)
    parser.usage = " ".join(["%(prog)s", *shown, "[options]"])
    if not command:
        parser.usage += "\n       %(prog)s COMMAND ..."
    parser.set_defaults(command=command, run=module.run)
    args, extra = parser.parse_known_intermixed_args(rest)
    if extra:
        from difflib import get_close_matches

        if not command and (late := [word for word in rest if word in commands]):
            parser.error(f"put the command first: cockpit {late[0]} ...")
        near = get_close_matches(args.target or "", commands, 1) if not command else []
        parser.error(
            f'no command "{args.target}". Did you mean {near[0]}?'
            if near
            else f"unrecognized arguments: {' '.join(extra)}"
        )
    return args


async def _run(args: argparse.Namespace, interrupts: Interrupts) -> int:
    asyncio.get_running_loop().call_later(_START_UP_SECONDS, gc.enable)
    return await interrupts.run(args.run(args))


def _outcome(argv: list[str], interrupts: Interrupts) -> int:
    with ExitStack() as stack:
        try:
            args = parse(argv)
            if args.debug_log:
                stack.enter_context(logging_to(Path(args.debug_log)))
            log.debug(
                "cockpit %s on Python %s: %s", __version__, sys.version.split()[0], args.command or "UI"
            )
            return asyncio.run(_run(args, interrupts))
        except SystemExit as leaving:  # from argparse
            return int(leaving.code or 0)
        except KeyboardInterrupt:
            return 130
        except Exception as error:
            log_failure(error)
            told = error if isinstance(error, CockpitError) else InternalError(error)
            write_aside(f"cockpit: {told}\n")
            return told.exit_code


def execute(argv: list[str]) -> int:
    interrupts, stdout.failure = Interrupts(), None
    code = _outcome(argv, interrupts)
    interrupts.leave_soon(code)
    stdout.write("")  # what argparse printed may still be in the buffer
    if stdout.failure is None or interrupts.signal:
        return code
    if isinstance(stdout.failure, BrokenPipeError):
        return _BROKEN_PIPE
    write_aside(f"cockpit: cannot write the output: {stdout.failure.strerror}\n")
    return CockpitError.exit_code


def main() -> NoReturn:
    gc.disable()  # during the start-up, collections would take a tenth of the time and free nothing
    sys.setswitchinterval(
        0.0005
    )  # the prober's thread, and the one that loads Textual, wait this long at most
    sys.exit(execute(sys.argv[1:]))
