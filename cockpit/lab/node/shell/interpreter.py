"""Carries out a parsed script, and plays an interactive `sh`."""

import operator
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from cockpit.lab.node.console import ContainerConsole
from cockpit.lab.node.shell import syntax
from cockpit.lab.node.shell.surroundings import Invocation, Surroundings, Write
from cockpit.lab.node.shell.syntax import LONGEST_TEXT, NotUnderstood, Script, Statement, Unfinished, parse
from cockpit.lab.node.shell.utilities import INTEGER, UTILITIES

NOT_FOUND = 127
SHELLS = ("sh", "bash", "ash")
KNOWN = "It knows cat, curl, date, echo, hostname, nslookup, rm, seq, sleep, test, touch, wget and loops."

# What each command takes from the lab's pace: all loops together run 200 commands, or 50 requests, a second.
_COMMAND_SECONDS = 0.005
_DEARER = {"wget": 0.02, "curl": 0.02, "seq": 0.1, "perl": 0.5}
_LONGEST_DEBT = 0.5  # a script with no loop pays only when it has run up this much
_DEEPEST = 4
_MOST_VARIABLES = 256
_LONGEST_EXPANSION = 4 * LONGEST_TEXT
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_EXPANSION = rf"{syntax.SUBSTITUTION}|\$\{{\w+\}}|\$[A-Za-z_]\w*|\$[?{{(@*#$!0-9]"
_PIECE = re.compile(rf"{syntax.QUOTED}|\\.|{_EXPANSION}|\{{\d+\.\.\d+\}}", re.DOTALL)
_PIECE_IN_QUOTES = re.compile(rf"\\.|{_EXPANSION}", re.DOTALL)
_SUM = re.compile(r"\s*\$?(\w+)\s*([-+*%])\s*\$?(\w+)\s*")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod}


class _Exit(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class _Break(Exception):
    pass


@dataclass(frozen=True)
class _Frame:
    out: Write
    err: Write
    tested: bool = False  # the exit code is being tested, so `set -e` does not act on it
    in_loop: bool = False


async def interpret(command: Sequence[str], surroundings: Surroundings, console: ContainerConsole) -> int:
    """Carry out a command line and return its exit code. It stops at the first thing not understood."""
    frame = _Frame(console.log.write, partial(console.log.write, is_error=True))
    script: Script = [syntax.Words([shlex.quote(word) for word in command])]
    shell = _Shell(surroundings, console, surroundings.variables, _Debt())
    return await console.in_foreground(shell.run(script, frame))


@dataclass
class _Debt:
    seconds: float = 0


class _Shell:
    def __init__(
        self,
        surroundings: Surroundings,
        console: ContainerConsole,
        variables: dict[str, str],
        debt: _Debt,
        depth: int = 0,
    ) -> None:
        self._surroundings, self._console = surroundings, console
        self._variables = dict(variables)
        self._debt, self._depth = debt, depth
        self._code = 0
        self._stops_on_error = False

    async def run(self, script: Script, frame: _Frame) -> int:
        try:
            return await self._script(script, frame)
        except _Exit as leaving:
            return leaving.code

    def _child(self) -> "_Shell":
        if self._depth >= _DEEPEST:
            raise NotUnderstood("so many shells inside each other")
        return _Shell(self._surroundings, self._console, self._variables, self._debt, self._depth + 1)

    async def _script(self, script: Script, frame: _Frame) -> int:
        code = 0
        for statement in script:
            code = self._code = await self._statement(statement, frame)
        return code

    async def _statement(self, statement: Statement, frame: _Frame) -> int:
        testing, code = replace(frame, tested=True), 0
        match statement:
            case syntax.Words(words):
                code = await self._words(words, frame)
                if code and self._stops_on_error and not frame.tested:
                    raise _Exit(code)
            case syntax.Redirected(inner, redirections):
                code = await self._statement(inner, await self._redirect(redirections, frame))
            case syntax.Negated(inner):
                code = int(not await self._statement(inner, testing))
            case syntax.AndOr(parts):
                for number, (joint, part) in enumerate(parts, 1):
                    if not joint or (joint == "&&") == (code == 0):
                        code = await self._script([part], frame if number == len(parts) else testing)
            case syntax.Branch(condition, then, otherwise):
                code = await self._script(
                    otherwise if await self._script(condition, testing) else then, frame
                )
            case _:
                try:
                    code = await self._loop(statement, replace(frame, in_loop=True))
                except _Break:
                    code = 0
        return code

    async def _loop(self, loop: syntax.WhileLoop | syntax.ForLoop, frame: _Frame) -> int:
        code = 0
        if isinstance(loop, syntax.ForLoop):
            for value in await self._expand_all(loop.words, frame):
                self._assign(loop.name, value)
                code = await self._script(loop.body, frame)
                await self._pay()
            return code
        while bool(await self._script(loop.condition, replace(frame, tested=True))) == loop.until:
            code = await self._script(loop.body, frame)
            await self._pay()
        return code

    async def _pay(self) -> None:
        owed, self._debt.seconds = self._debt.seconds, 0
        await self._surroundings.pace.spend(max(owed, _COMMAND_SECONDS))

    async def _redirect(self, redirections: list[tuple[str, str]], frame: _Frame) -> _Frame:
        files = self._surroundings.files
        for sign, word in redirections:
            path = {"&1": "/dev/stdout", "&2": "/dev/stderr"}.get(sign[-2:]) or await self._text(word, frame)
            devices: dict[str, Write] = {"/dev/stdout": frame.out, "/dev/stderr": frame.err}
            devices |= {"/dev/null": lambda _: None, "/proc/1/fd/1": self._surroundings.write_log}
            if path not in devices:
                if ">>" not in sign:
                    files.remove(path)
                files.append(path, "")
            write = devices.get(path, partial(files.append, path))
            out = frame.out if sign[0] == "2" else write
            frame = replace(frame, out=out, err=write if sign[0] in "2&" else frame.err)
        return frame

    async def _words(self, words: list[str], frame: _Frame) -> int:
        if self._debt.seconds > _LONGEST_DEBT:
            await self._pay()
        self._debt.seconds += _COMMAND_SECONDS * (1 + len(words) // 20)
        assignments = [_ASSIGNMENT.fullmatch(word) for word in words[words[:1] == ["export"] :]]
        if all(assignments):
            for match in filter(None, assignments):
                self._assign(match[1], await self._text(match[2], frame))
            return self._code if re.search(r"\$\([^(]|`", " ".join(words)) else 0  # that of its $(command)
        expanded = await self._expand_all(words, frame)
        return await self._command(expanded, frame) if expanded else 0

    async def _command(self, words: list[str], frame: _Frame) -> int:
        if words[0] == "exec" and words[1:2] not in ([], ["exec"]):
            raise _Exit(await self._command(words[1:], frame))
        name = re.sub(r"^(/usr(/local)?)?/s?bin/", "", words[0])
        call = Invocation(name, words[1:], frame.out, frame.err, self._surroundings)
        self._debt.seconds += _DEARER.get(name, 0)
        if name in UTILITIES:
            return await UTILITIES[name](call)
        if name in SHELLS:
            return await self._child()._start(call, _Frame(frame.out, frame.err))
        if serve := self._surroundings.servers.get((name, *call.arguments)):
            return await serve()
        match [name, *call.arguments]:
            case ["exit"]:
                raise _Exit(self._code)
            case ["exit", code] if re.fullmatch(INTEGER, code):
                raise _Exit(int(code) % 256)
            case ["break"] if frame.in_loop:
                raise _Break
            case ["set", flags] if re.fullmatch("-[eux]+", flags):
                self._stops_on_error |= "e" in flags
                return 0
        raise call.not_understood()

    async def _start(self, call: Invocation, frame: _Frame) -> int:
        """Play `sh`, with a script after -c or else with commands from the console."""
        flags, words = "", call.arguments
        while words and re.fullmatch("-[ceilux]+|--", words[0]):
            flags, words = flags + words[0], words[1:]
        self._stops_on_error = "e" in flags
        if "c" in flags and words:
            return await self.run(parse(words[0]), frame)
        if words or "c" in flags:
            raise call.not_understood()
        if self._console.is_terminal:
            frame.out(f"This is the lab's stand-in for a shell. {KNOWN}\n")
        try:
            while True:
                self._code = await self._console.in_foreground(self._obey(frame))
        except _Exit as leaving:
            return leaving.code

    async def _obey(self, frame: _Frame) -> int:
        try:
            script = await self._read_script()
            return await self._script(script, frame) if script else self._code
        except NotUnderstood as what:
            frame.err(f"sh: The lab does not understand {what}. {KNOWN}\n")
            return NOT_FOUND

    async def _read_script(self) -> Script:
        text = ""
        while (line := await self._console.read_line("> " if text else "/ # ")) is not None:
            text += f"{line}\n"
            try:
                if not line.endswith("\\"):
                    return parse(text)
            except Unfinished:
                await self._pay()
        raise _Exit(2 if text else self._code)

    def _assign(self, name: str, value: str) -> None:
        if name not in self._variables and len(self._variables) >= _MOST_VARIABLES:
            raise NotUnderstood(f"more than {_MOST_VARIABLES} variables")
        self._variables[name] = value

    async def _expand_all(self, words: list[str], frame: _Frame) -> list[str]:
        fields: list[str] = []
        size = 0
        for word in words:
            quoted = await self._requote(word, frame, splits=True)
            size += len(quoted)
            _require_short(size)
            fields += self._unquote(quoted)
        return fields

    async def _text(self, word: str, frame: _Frame) -> str:
        return "".join(self._unquote(await self._requote(word, frame, splits=False)))

    def _unquote(self, quoted: str) -> list[str]:
        self._debt.seconds += _COMMAND_SECONDS * (len(quoted) // 200)
        try:
            return shlex.split(quoted)
        except ValueError:
            raise NotUnderstood(f"the quotes in {quoted[:80]}") from None

    async def _requote(self, word: str, frame: _Frame, splits: bool, in_quotes: bool = False) -> str:
        """Replace each expansion in a word by its quoted value, so that `shlex` can finish the work."""
        result, position = "", 0
        for match in (_PIECE_IN_QUOTES if in_quotes else _PIECE).finditer(word):
            piece = match[0]
            if piece == "\\\n":
                piece = ""
            elif piece[0] == '"':
                piece = f'"{await self._requote(piece[1:-1], frame, splits=False, in_quotes=True)}"'
            elif piece in ("\\$", "\\`") and in_quotes:
                piece = piece[1]
            elif piece[0] not in "'\\":
                value = await self._value(piece, frame)
                if in_quotes:
                    piece = f'"{shlex.quote(value)}"'
                else:
                    piece = shlex.join(value.split()) if splits else shlex.quote(value)
            result, position = result + word[position : match.start()] + piece, match.end()
            _require_short(len(result))
        return result + word[position:]

    async def _value(self, expansion: str, frame: _Frame) -> str:
        if expansion == "$?":
            return str(self._code)
        if match := re.fullmatch(r"\$\{?([A-Za-z_]\w*)\}?", expansion):
            return self._variable(match[1])
        if expansion.startswith("$((") and (match := _SUM.fullmatch(expansion[3:-2])):
            left, right = (
                name if name.isdigit() else self._variable(name) or "0" for name in match.group(1, 3)
            )
            if re.fullmatch(f"{INTEGER} {INTEGER}", f"{left} {right}") and (match[2] != "%" or int(right)):
                return str(_OPERATIONS[match[2]](int(left), int(right)))
        elif match := re.fullmatch(r"\$\(([^()]*)\)|`(.*)`", expansion, re.DOTALL):
            return await self._output_of(parse(match[1] or match[2] or ""), frame)
        raise NotUnderstood(f"`{expansion[:80]}`")

    def _variable(self, name: str) -> str:
        if name not in self._variables and self._surroundings.is_unread(name):
            raise NotUnderstood(f"${name}, whose value would come from a ConfigMap, a Secret or the system")
        return self._variables.get(name, "")

    async def _output_of(self, script: Script, frame: _Frame) -> str:
        output = ""

        def collect(text: str) -> None:
            nonlocal output
            output += text
            _require_short(len(output))

        self._code = await self._child().run(script, _Frame(collect, frame.err))
        return output.rstrip("\n")


def _require_short(size: int) -> None:
    if size > _LONGEST_EXPANSION:
        raise NotUnderstood(f"a command of more than {_LONGEST_EXPANSION:,} characters")
