"""Plays the programs that manifests use most. Each takes an invocation and returns its exit code."""

import asyncio
import operator
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import lru_cache

from cockpit.lab.node.shell import web
from cockpit.lab.node.shell.surroundings import Invocation

INTEGER = r"-?[0-9]{1,18}"
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+|inf(?:inity)?)([smhd]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_LONGEST_SEQUENCE = 10_000
_MOST_DIGITS = 4000
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


async def _true(_: Invocation) -> int:
    return 0


async def _false(_: Invocation) -> int:
    return 1


async def _echo(call: Invocation) -> int:
    words, flags = call.arguments, ""
    while words and re.fullmatch(r"-[ne]+", words[0]):
        words, flags = words[1:], flags + words[0]
    text = " ".join(words)
    if "e" in flags:
        text = text.replace("\\n", "\n").replace("\\t", "\t")
    call.out(text if "n" in flags else f"{text}\n")
    return 0


async def _sleep(call: Invocation) -> int:
    if not (match := _DURATION.fullmatch(" ".join(call.arguments))):
        raise call.not_understood()
    await _wait(float(match[1]) * _UNITS[match[2]])
    return 0


async def _wait(seconds: float) -> None:
    await asyncio.sleep(min(seconds, 1e9))


async def _tail(call: Invocation) -> int:
    """Only `tail -f /dev/null`, which manifests use to keep a container running."""
    if call.arguments not in (["-f", "/dev/null"], ["-F", "/dev/null"]):
        raise call.not_understood()
    await _wait(float("inf"))
    return 0


async def _date(call: Invocation) -> int:
    words = [word for word in call.arguments if word != "-u"] or ["+%a %b %e %H:%M:%S UTC %Y"]
    if len(words) > 1 or not re.fullmatch(r"\+(?:[^%\0]|%[aAbBdeFHjmMsSTyYzZ%]){0,200}", words[0]):
        raise call.not_understood()
    now = datetime.now(UTC)
    call.out(now.strftime(words[0][1:].replace("%s", str(int(now.timestamp())))) + "\n")
    return 0


async def _hostname(call: Invocation) -> int:
    if call.arguments:
        raise call.not_understood()
    call.out(f"{call.surroundings.hostname}\n")
    return 0


async def _seq(call: Invocation) -> int:
    if len(call.arguments) not in (1, 2) or not all(re.fullmatch(INTEGER, word) for word in call.arguments):
        raise call.not_understood()
    first, last = map(int, ["1", *call.arguments][-2:])
    if last - first >= _LONGEST_SEQUENCE:
        raise call.not_understood()
    call.out("".join(f"{number}\n" for number in range(first, last + 1)))
    return 0


async def _test(call: Invocation) -> int:
    words = call.arguments[:-1] if call.name == "[" and call.arguments[-1:] == ["]"] else call.arguments
    negated = words[:1] == ["!"]
    match words[negated:]:
        case ["-e" | "-f", path]:
            holds = call.surroundings.files.read(path) is not None
        case ["-n" | "-z" as test, text]:
            holds = bool(text) == (test == "-n")
        case [left, "=" | "==" | "!=" as test, right]:
            holds = (left == right) == (test != "!=")
        case [left, test, right] if test in _COMPARISONS and re.fullmatch(
            f"{INTEGER} {INTEGER}", f"{left} {right}"
        ):
            holds = _COMPARISONS[test](int(left), int(right))
        case [text]:
            holds = bool(text)
        case _:
            raise call.not_understood()
    return int(holds == negated)


def _paths(call: Invocation, *flags: str) -> list[str]:
    paths = [word for word in call.arguments if word not in flags]
    if not paths or any(path.startswith("-") for path in paths):
        raise call.not_understood()
    return paths


async def _touch(call: Invocation) -> int:
    for path in _paths(call):
        call.surroundings.files.append(path, "")
    return 0


async def _cat(call: Invocation) -> int:
    for path in _paths(call):
        if (text := call.surroundings.files.read(path)) is None:
            call.err(f"cat: can't open '{path}': No such file or directory\n")
            return 1
        call.out(text)
    return 0


async def _rm(call: Invocation) -> int:
    forcing = ("-f", "-rf", "-fr")
    for path in _paths(call, *forcing):
        if not call.surroundings.files.remove(path) and not set(forcing) & set(call.arguments):
            call.err(f"rm: can't remove '{path}': No such file or directory\n")
            return 1
    return 0


async def _perl(call: Invocation) -> int:
    """Only the line that prints pi, from the example Job in the Kubernetes documentation."""
    match = re.fullmatch(r"-Mbignum=bpi -wle print bpi\(([0-9]{1,4})\)", " ".join(call.arguments))
    if not match or not 2 <= int(match[1]) <= _MOST_DIGITS:
        raise call.not_understood()
    call.out(f"{_pi(int(match[1]))}\n")
    return 0


@lru_cache(maxsize=4)
def _pi(digits: int) -> str:
    """Return pi, rounded to this many digits, by Machin's formula."""
    spare = 10**10
    one: int = 10 ** (digits - 1) * spare

    def arctangent_of_inverse(number: int) -> int:
        total, power, divisor = 0, one // number, 1
        while power:
            total += power // divisor if divisor % 4 == 1 else -(power // divisor)
            power, divisor = power // number**2, divisor + 2
        return total

    text = str((16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239) + spare // 2) // spare)
    return f"{text[0]}.{text[1:]}"


UTILITIES: dict[str, Callable[[Invocation], Awaitable[int]]] = {
    ":": _true,
    "[": _test,
    "cat": _cat,
    "curl": web.curl,
    "date": _date,
    "echo": _echo,
    "false": _false,
    "hostname": _hostname,
    "nslookup": web.nslookup,
    "perl": _perl,
    "rm": _rm,
    "seq": _seq,
    "sleep": _sleep,
    "tail": _tail,
    "test": _test,
    "touch": _touch,
    "true": _true,
    "wget": web.wget,
}
