"""Prints for the commands. With -o json, all but the one document goes to standard error."""

import argparse
import asyncio
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cockpit.cli.stdio import read_line, stdout, write_aside
from cockpit.model.errors import BadInput, Refused
from cockpit.system.progress import progress_hidden

if TYPE_CHECKING:
    from rich.text import Text

    from cockpit.engine import LiveEngine, Plan

_AFTER_INTERRUPT = 0.3  # seconds


class Output:
    def __init__(self, args: argparse.Namespace, aside: bool = False) -> None:
        from rich.console import Console

        from cockpit.present.ascii import ascii_only, to_ascii

        self._args = args
        self.json = getattr(args, "output", "") == "json"
        self._console = Console(stderr=aside or self.json, highlight=False, markup=False, emoji=False)
        self._write = write_aside if aside or self.json else stdout.write
        self._plain = to_ascii if ascii_only() else str
        # Piped text is for programs, so it is not wrapped.
        self.width = min(self._console.width, 140) if self._console.is_terminal else 2000

    @property
    def is_terminal(self) -> bool:
        return self._console.is_terminal and not self._console.is_dumb_terminal

    @property
    def size(self) -> tuple[int, int]:
        return self._console.size

    @contextmanager
    def full_screen(self) -> "Iterator[Callable[[list[Text]], None]]":
        """Gives a function that draws a frame. Afterwards the terminal shows what it did before."""
        from rich.console import Group

        with progress_hidden(), self._console.screen() as screen:
            yield lambda lines: screen.update(Group(*map(self._printable, lines)))

    def _printable(self, text: "str | Text") -> "Text":
        from rich.text import Text

        row = Text(text) if isinstance(text, str) else text.copy()
        row.plain = self._plain(row.plain)
        row.rstrip()
        return row

    def say(self, *lines: "str | Text") -> None:
        self.show(lines)

    def show(self, lines: "Iterable[str | Text]") -> None:
        with self._console.capture() as rendered:
            for text in lines:
                self._console.print(self._printable(text), soft_wrap=True)
        if printed := rendered.get():
            self._write(printed)

    async def confirm(self, plan: "Plan", engine: "LiveEngine", reminder: str = "") -> None:
        """Shows the plan, and returns only if it may go ahead."""
        from cockpit.present.plans import plan_lines

        if not plan.writes:
            return
        self.show(plan_lines(plan, engine.context, self.width))
        if plan.run is None:
            return
        engine.require_writable(plan)
        await self.ask_to_go_ahead(reminder)

    async def ask_to_go_ahead(self, reminder: str = "") -> None:
        """The reminder stands before the question, as the top of a long plan may have scrolled away."""
        await asyncio.sleep(0)  # if the plan could not be shown, the command is cancelled here
        if self._args.yes:
            return
        write_aside(f"{reminder} Go ahead? [y/N] ".lstrip())
        if not (answer := await read_line()):
            write_aside("\n")
            raise BadInput(
                "nothing was changed, because no answer came. To go ahead without being asked, add --yes"
            )
        if answer.strip().lower() not in ("y", "yes"):
            raise Refused("nothing was changed")

    def outcome(self, plan: "Plan", text: str, ok: bool = True, **more: object) -> None:
        if self.json:
            from cockpit.present.documents import outcome_document

            document(outcome_document(plan, text, ok) | more)
        elif plan.run or text != plan.done:  # With nothing to do, the preview has said `done` already.
            self.say(text)

    async def changed_nodes(self, engine: "LiveEngine") -> None:
        """Names the nodes that are left cordoned or stopped."""
        interrupted = isinstance(sys.exception(), asyncio.CancelledError)
        if entries := await engine.read.still_changed(_AFTER_INTERRUPT if interrupted else 2):
            from cockpit.present.plans import changed_node_lines

            Output(self._args, aside=True).show(changed_node_lines(entries, time.time()))

    def unfinished_changes(self, engine: "LiveEngine") -> None:
        """Names a release whose guard was cut off, and what is still to be restored."""
        from cockpit.present.words import expiry, guard

        aside = Output(self._args, aside=True)
        if ref := engine.guarded:
            aside.say(
                f"{guard.ENDED} To undo:", f"  {engine.command('cockpit', ref.namespace, 'undo', str(ref))}"
            )
        for ref, snapshot in {chapter.target: chapter for chapter in engine.fold.chapters()}.items():
            command = engine.command("cockpit", ref.namespace, "restore", str(ref))
            for change in expiry.pending(snapshot):
                text = f"{ref.full_name}: {expiry.expiry_text(change, engine.now())} {expiry.NOT_BY_ITSELF}"
                aside.say(f"{text} To restore it:", f"  {command}")


def document(content: object, one_line: bool = False) -> None:
    stdout.write(json.dumps(content, indent=None if one_line else 2) + "\n")
