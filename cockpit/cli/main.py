"""Picks the command and runs it. A failure becomes one line and an exit code."""

import argparse
import asyncio
import gc
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from cockpit import __version__
from cockpit.cli.interrupts import Interrupts
from cockpit.cli.options import VALUE_FLAGS
from cockpit.cli.parsers import parser_of
from cockpit.cli.partners import require_partners
from cockpit.cli.status_line import status_line
from cockpit.cli.stdio import stdout, write_aside
from cockpit.engine import COMMANDS
from cockpit.model.errors import CockpitError, InternalError
from cockpit.model.text import clean, listing
from cockpit.system.debug_log import log, log_failure, logging_to

_START_UP_SECONDS = 2
_BROKEN_PIPE = 141  # as if ended by SIGPIPE


def _split(argv: list[str]) -> tuple[str, list[str]]:
    """Returns the command and the other words. Flags may come first, and no command means the screen."""
    words = iter(enumerate(argv))
    for index, word in words:
        if word in VALUE_FLAGS:
            next(words, None)
        elif not word.startswith("-"):
            return (word, argv[:index] + argv[index + 1 :]) if word in COMMANDS else ("", argv)
    return "", argv


class _ParserWithHelpPages(argparse.ArgumentParser):
    def format_help(self) -> str:
        from cockpit.cli.help import page

        return page(self.get_default("command"))


def parse(argv: list[str]) -> argparse.Namespace:
    command, rest = _split(argv)
    parser = parser_of(command, _ParserWithHelpPages)
    args, extra = parser.parse_known_intermixed_args(rest)
    if extra:
        parser.error(_about_extra_words(parser, args, rest, extra))
    require_partners(parser, args)
    return args


def _about_extra_words(
    parser: argparse.ArgumentParser, args: argparse.Namespace, words: list[str], extra: list[str]
) -> str:
    from difflib import get_close_matches

    see_help = f"See {parser.prog} --help."
    flag = next((clean(word.partition("=")[0]) for word in extra if re.match(r"--?[^-\d]", word)), "")
    if flag:
        known = parser._option_string_actions
        near = [name for name in known if name.startswith(flag)] or get_close_matches(flag, known, 1, 0.8)
        if near:
            return f"there is no flag {flag}. Did you mean {listing(near, None, 'or')}?"
    if not args.command:
        if late := [word for word in words if word in COMMANDS]:
            return f"put the command first: cockpit {late[0]} ..."
        if near := get_close_matches(args.target or "", COMMANDS, 1):
            return f'there is no command "{clean(args.target)}". Did you mean {near[0]}?'
    if flag:
        return f"there is no flag {flag}. {see_help}"
    if not args.command:
        return f'there is no command "{clean(args.target)}". {see_help}'
    return f'did not expect "{clean(" ".join(extra))}" here. {see_help}'


def _begin_collecting() -> None:
    if not gc.isenabled():
        gc.freeze()  # the modules stay for good, so no collection need walk them
        gc.set_threshold(10_000, 5, 5)  # a paint makes thousands of objects, which die by themselves
        gc.enable()


async def _run(args: argparse.Namespace, interrupts: Interrupts) -> int:
    asyncio.get_running_loop().call_later(_START_UP_SECONDS, _begin_collecting)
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
            with status_line():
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
    # The prober's thread, and the one that loads Textual, wait this long at most.
    sys.setswitchinterval(0.0005)
    sys.exit(execute(sys.argv[1:]))
