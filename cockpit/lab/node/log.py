"""Keeps the latest output of a container, or of one command in it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import islice

LARGEST_LOG = 256 * 1024
_COST_OF_A_PIECE = 64  # so that many tiny pieces are bounded too


@dataclass(frozen=True, slots=True)
class LogPiece:
    at: float
    text: str  # a line or a part of one
    starts_line: bool
    is_error: bool


class ContainerLog:
    def __init__(self) -> None:
        self.pieces: deque[LogPiece] = deque()
        self.written = 0  # counts the pieces, including those that have been dropped
        self._size = 0
        self._closed = False
        self._changed = asyncio.Event()

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def at_line_start(self) -> bool:
        return not self.pieces or self.pieces[-1].text.endswith("\n")

    def write(self, text: str, is_error: bool = False) -> None:
        *lines, rest = text.split("\n")
        for part in filter(None, [*(f"{line}\n" for line in lines), rest]):
            self.pieces.append(LogPiece(time.time(), part, self.at_line_start, is_error))
            self.written += 1
            self._size += len(part) + _COST_OF_A_PIECE
        while self._size > LARGEST_LOG:
            self._size -= len(self.pieces.popleft().text) + _COST_OF_A_PIECE
        self._wake()

    def close(self) -> None:
        self._closed = True
        self._wake()

    def tail(self, lines: int) -> list[LogPiece]:
        pieces = list(self.pieces)
        starts = [0, *(index for index, piece in enumerate(pieces) if index and piece.starts_line)]
        return pieces[starts[-lines:][0] :] if lines > 0 else []

    async def follow(self, seen: int) -> AsyncIterator[list[LogPiece]]:
        """Yield what comes after the first `seen` pieces, until the log is closed."""
        while seen < self.written or not self._closed:
            if seen == self.written:
                await self._changed.wait()
                continue
            fresh, seen = list(islice(reversed(self.pieces), self.written - seen)), self.written
            yield fresh[::-1]

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
