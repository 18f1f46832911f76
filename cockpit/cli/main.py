"""The entry point: picks the command, and turns failures into one line and an exit code."""

import argparse
import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable
from contextlib import suppress
from importlib import import_module
from itertools import filterfalse
from typing import NoReturn

from cockpit import __version__
from cockpit.cli.options import VALUE_FLAGS, add_cluster_flags
from cockpit.model.errors import CockpitError

# Each command's module is imported only when it is the one asked for.
COMMANDS = {
    "lab": ("ui", "the cockpit on a built-in cluster"),
    "status": ("status", "print the five panes once"),
    "predict": ("predict", "the next HPA decision, with its arithmetic"),
    "set-image": ("rollout", "change an image and follow the rollout"),
    "undo": ("rollout", "go back to an earlier revision"),
    "restart": ("rollout", "replace every Pod"),
    "scale": ("rollout", "set the replica count, or the HPA's bounds"),
    "drain": ("drain", "plan a drain, then evict"),
    "cordon": ("nodes", "keep new Pods off a node"),
    "uncordon": ("nodes", "let new Pods onto a node again"),
    "stop-node": ("nodes", "stop a node's container (kind and the lab)"),
    "start-node": ("nodes", "start it again"),
    "probe": ("traffic", "count lost requests"),
    "load": ("traffic", "send load for a while"),
    "check": ("check", "audit a workload, a namespace or the cluster"),
    "scenarios": ("scenario", "list the bundled lessons"),
    "run": ("scenario", "run a lesson or a drill, with an exit code"),
    "replay": ("recording", "play a recording in the panes"),
    "report": ("recording", "turn a recording into Markdown, HTML or JSON"),
}
_EXIT_CODES = "exit codes: 0 fine, 1 the answer is no, 2 bad usage or input, 3 cannot reach or not allowed"
_START_UP_SECONDS, _CLEAN_UP_SECONDS = 2, 20


def _split(argv: list[str]) -> tuple[str, list[str]]:
    """The command and the other words. Flags may stand before the command; no command is the UI."""
    words = iter(enumerate(argv))
    for index, word in words:
        if word in VALUE_FLAGS:
            next(words, None)
        elif not word.startswith("-"):
            return (word, argv[:index] + argv[index + 1 :]) if word in COMMANDS else ("", argv)
    return "", argv


def parse(argv: list[str]) -> argparse.Namespace:
    command, rest = _split(argv)
    module_name, summary = COMMANDS.get(
        command, ("ui", "Scaling and rollouts on Kubernetes, with the arithmetic shown.")
    )
    module = import_module(f"cockpit.cli.{module_name}")
    if not command:
        summary += "\n\ncommands:\n" + "\n".join(
            f"  {name:<12}{text}" for name, (_, text) in COMMANDS.items()
        )
    examples = "\n".join(f"  cockpit {example}".rstrip() for example in module.EXAMPLES[command])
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
    parser.usage = " ".join(["%(prog)s", *shown, "[options]"]) + "\n       %(prog)s COMMAND ..." * (
        not command
    )
    parser.set_defaults(command=command, run=module.run)
    args, extra = parser.parse_known_intermixed_args(rest)
    if extra:
        from difflib import get_close_matches

        if not command and (late := [word for word in rest if word in COMMANDS]):
            parser.error(f"put the command first: cockpit {late[0]} ...")
        near = get_close_matches(getattr(args, "target", None) or "", COMMANDS, 1) if not command else []
        parser.error(
            f'no command "{args.target}". Did you mean {near[0]}?'
            if near
            else f"unrecognized arguments: {' '.join(extra)}"
        )
    return args


async def _interruptible(work: Awaitable[int]) -> int:
    """Ctrl-C, SIGTERM and a dropped link all cancel the work, so that it cleans up after itself."""
    task, loop, received = asyncio.ensure_future(work), asyncio.get_running_loop(), list[int]()
    loop.call_later(_START_UP_SECONDS, gc.enable)

    def interrupt(number: int) -> None:
        if not received:
            last_resort = threading.Timer(
                _CLEAN_UP_SECONDS, os._exit, [128 + number]
            )  # the loop may be stuck
            last_resort.daemon = True
            last_resort.start()
            task.cancel()
        received.append(number)
        if number == getattr(signal, "SIGHUP", None):  # if the terminal is gone, writing to it would fail
            for stream in filterfalse(os.isatty, (1, 2)):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError):  # Windows
            number = getattr(signal, name)
            if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                loop.add_signal_handler(number, interrupt, number)
    try:
        return await task
    except asyncio.CancelledError:
        return 128 + int(received[0] if received else signal.SIGINT)


def execute(argv: list[str]) -> int:
    try:
        args = parse(argv)
        return asyncio.run(_interruptible(args.run(args)))
    except CockpitError as error:
        print(f"cockpit: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def main() -> NoReturn:
    gc.disable()  # during the start-up, collections would take a tenth of the time and free nothing
    sys.exit(execute(sys.argv[1:]))
