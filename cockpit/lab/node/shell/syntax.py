"""Parses the part of the shell language that the lab understands. Words keep their quotes."""

import re
from collections import deque
from dataclasses import dataclass

LONGEST_TEXT = 16_384  # of a script, a word or a file
_DEEPEST = 12

SUBSTITUTION = r"\$\(\([^()]*+\)\)|\$\([^()]*+\)|`[^`]*+`"
QUOTED = rf"""'[^']*+'|"(?:\\.|{SUBSTITUTION}|[^"\\])*+\""""
_REDIRECTION = re.compile(r"[12&]?>>?(?:&[12])?")
_WORD = rf"""(?:{QUOTED}|\\.|{SUBSTITUTION}|[^\s'"\\;&|<>()`])++"""
_TOKEN = re.compile(rf"(?:[ \t\r]|\\\n|#[^\n]*+)++|(&&|\|\||[;\n]|{_REDIRECTION.pattern}|{_WORD})", re.DOTALL)
_SEPARATORS = (";", "\n")
_OPERATORS = (*_SEPARATORS, "&&", "||")
_CLOSERS = ("do", "done", "then", "elif", "else", "fi")
_SIGNS = {"|": "a pipe (|)", "&": "a background command (&)", "<": "input from a file (<)"}


class NotUnderstood(Exception):
    """The text names what the lab cannot interpret, and completes "The lab does not understand"."""


class Unfinished(NotUnderstood):
    """The script stops in the middle, so another line could complete it."""


@dataclass(frozen=True)
class Words:
    words: list[str]


@dataclass(frozen=True)
class Redirected:
    statement: "Statement"
    redirections: list[tuple[str, str]]  # each operator, and the word after it


@dataclass(frozen=True)
class Negated:
    statement: "Statement"


@dataclass(frozen=True)
class AndOr:
    parts: list[tuple[str, "Statement"]]  # each with the operator before it


@dataclass(frozen=True)
class WhileLoop:
    until: bool
    condition: "Script"
    body: "Script"


@dataclass(frozen=True)
class ForLoop:
    name: str
    words: list[str]
    body: "Script"


@dataclass(frozen=True)
class Branch:
    condition: "Script"
    then: "Script"
    otherwise: "Script"


Statement = Words | Redirected | Negated | AndOr | WhileLoop | ForLoop | Branch
Script = list[Statement]


def parse(text: str) -> Script:
    if len(text) > LONGEST_TEXT:
        raise NotUnderstood(f"a script of more than {LONGEST_TEXT:,} characters")
    return _ScriptParser(_tokens(text)).script()


def _tokens(text: str) -> deque[str]:
    tokens: deque[str] = deque()
    position = 0
    while position < len(text):
        if not (match := _TOKEN.match(text, position)):
            sign = text[position]
            if sign in "'\"`\\":
                raise Unfinished("a quotation that is not closed")
            raise NotUnderstood(_SIGNS.get(sign, f"the sign {sign!r}"))
        if match[1]:
            tokens.append(match[1])
        position = match.end()
    return tokens


class _ScriptParser:
    def __init__(self, tokens: deque[str]) -> None:
        self._tokens = tokens
        self._depth = 0

    def script(self, *closers: str) -> Script:
        """Read statements up to one of the closing words, or to the end if none is given."""
        statements: Script = []
        while True:
            self._skip(*_SEPARATORS)
            if self._next in closers or not (self._next or closers):
                return statements
            if not self._next:
                raise Unfinished(f"a script that lacks its `{closers[-1]}`")
            statements.append(self._and_or())

    @property
    def _next(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def _skip(self, *tokens: str) -> None:
        while self._next in tokens:
            self._tokens.popleft()

    def _take(self) -> str:
        if not self._tokens:
            raise Unfinished("a script that stops in the middle")
        return self._tokens.popleft()

    def _expect(self, word: str) -> None:
        if (found := self._take()) != word:
            raise NotUnderstood(f"{found!r} in the place of `{word}`")

    def _block(self, closer: str) -> Script:
        script = self.script(closer)
        self._take()
        return script

    def _and_or(self) -> Statement:
        parts = [("", self._statement())]
        while self._next in ("&&", "||"):
            operator = self._take()
            self._skip("\n")
            parts.append((operator, self._statement()))
        return AndOr(parts) if len(parts) > 1 else parts[0][1]

    def _statement(self) -> Statement:
        if self._next in (*_CLOSERS, *_OPERATORS):
            raise NotUnderstood(f"{self._next!r} at the start of a command")
        self._depth += 1
        if self._depth > _DEEPEST:
            raise NotUnderstood("a script that is nested so deeply")
        compound = self._compound()
        self._depth -= 1
        words, redirections = [], []
        while self._next and self._next not in _OPERATORS and not (compound and self._next in _CLOSERS):
            token = self._take()
            if _REDIRECTION.fullmatch(token):
                redirections.append((token, "" if token[-1].isdigit() else self._take()))
            elif compound:
                raise NotUnderstood(f"{token!r} after the end of a loop or an `if`")
            else:
                words.append(token)
        if not (compound or words or redirections):
            raise Unfinished("a script that stops in the middle")
        statement = compound or Words(words)
        return Redirected(statement, redirections) if redirections else statement

    def _compound(self) -> Statement | None:
        if self._next not in ("!", "while", "until", "for", "if"):
            return None
        keyword = self._take()
        if keyword == "!":
            return Negated(self._statement())
        if keyword == "if":
            return self._branch()
        if keyword != "for":
            return WhileLoop(keyword == "until", self._block("do"), self._block("done"))
        name, words = self._take(), []
        self._expect("in")
        while (word := self._take()) not in _SEPARATORS:
            words.append(word)
        self._skip(*_SEPARATORS)
        self._expect("do")
        return ForLoop(name, words, self._block("done"))

    def _branch(self) -> Branch:
        condition, then = self._block("then"), self.script("elif", "else", "fi")
        closer = self._take()
        if closer == "elif":
            self._tokens.appendleft("if")
            return Branch(condition, then, [self._statement()])
        return Branch(condition, then, self._block("fi") if closer == "else" else [])
