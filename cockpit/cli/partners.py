"""Refuses a flag that has no effect without another, so that no flag is ignored in silence."""

import argparse
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cockpit.model.errors import BadInput
from cockpit.model.text import listing, plural

_PROBE_PODS = ("--probe-image", "--probe-label")
_REQUESTS = (
    "--rate", "--path", "--header", "--host", "--ca-file", "--insecure", *_PROBE_PODS, "--from",
    "--via-proxy", "--keep-alive", "--retries", "--version-field", "--version-header", "--version-pattern",
)  # fmt: skip
_GUARD = ("--max-loss", "--bake", "--ready-within", "--probe", "--probe-timeout", *_REQUESTS)
_SCENARIO = ("--set", "--allow-outage")
# A lab with no screen takes only these flags.
_HEADLESS = (
    "--headless", "--filename", "--lab", "--fast", "--lab-binaries", "--proxy-delay", "--debug-log",
    "--exercise", "--keep", "--estate", "--namespace", "--help", "--version",
)  # fmt: skip


class Partnership(NamedTuple):
    flags: tuple[str, ...]
    partners: tuple[str, ...]  # Any one of them is enough.


# The keys are commands, and "" is the screen.
PARTNERSHIPS = {
    "": [Partnership(_SCENARIO, ("--scenario",))],
    "lab": [Partnership(_SCENARIO, ("--scenario",))],
    "set-image": [Partnership(_GUARD, ("--guard",))],
    "restart": [Partnership(_GUARD, ("--guard",))],
    "stop-node": [
        Partnership(("--timeout", *_REQUESTS), ("--probe",)),
        Partnership(("--workload",), ("--follow", "--probe", "--restart-after")),
    ],
    "maintain": [
        Partnership(("--rate", "--path", "--probe-label"), ("--probe",)),
        Partnership(("--probe-image",), ("--probe", "--resume")),
    ],
    "watch": [
        Partnership(("--probe-timeout", "--max-loss", *_REQUESTS), ("--probe", "--guard")),
        Partnership(("--timeout",), ("--exec", "--guard")),
        Partnership(("--undo", "--bake", "--ready-within"), ("--guard",)),
    ],
    "exercise": [Partnership(("--student",), ("--save",))],
    "simulate": [
        Partnership(("--column", "--dates", "--decimal"), ("--trace",)),
        Partnership(("--since", "--until", "--step"), ("--prometheus",)),
        Partnership(("--max-overload",), ("--tune",)),
    ],
}


def require_partners(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """A flag that is given its default value changes nothing anywhere, so it needs no partner."""
    actions = parser._option_string_actions

    def given(flags: Iterable[str]) -> list[str]:
        return [flag for flag in flags if vars(args)[actions[flag].dest] != actions[flag].default]

    for flags, partners in _partnerships_of(args.command):
        if (alone := given(flags)) and not given(partners):
            raise BadInput(
                f"{listing(alone, None)} {plural(len(alone), 'has', 'have')} no effect "
                f"without {listing(partners, None, 'or')}"
            )
    if args.command == "lab" and args.headless:
        unused = given(flag for flag in actions if flag.startswith("--") and flag not in _HEADLESS)
        if unused:
            raise BadInput(f"--headless only starts the lab, so leave out {listing(unused, None)}")


def _partnerships_of(command: str) -> Iterator[Partnership]:
    yield from PARTNERSHIPS.get(command, ())
    if command != "lab":
        yield Partnership(("--fast", "--proxy-delay"), ("--lab",))
    if command == "maintain":
        yield Partnership(("--lab-binaries",), ("--lab", "--rehearse"))
    elif command not in ("", "lab"):  # The screen can start a rehearsal at any time.
        yield Partnership(("--lab-binaries",), ("--lab",))
