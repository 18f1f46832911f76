"""Lends the terminal to a shell whose kubectl is connected, and says how to connect another terminal."""

from rich.text import Text

from cockpit.engine import LiveEngine, other_terminal_commands, prepared_shell
from cockpit.model.errors import NotAllowed
from cockpit.present.words.shell import other_terminal_texts
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation


async def open_shell(talk: Conversation) -> None:
    engine = talk.engine
    with (
        prepared_shell(engine.connection, _namespace(engine)) as shell,
        talk.app.lend_terminal(shell.greeting) as on_return,
    ):
        from cockpit.system.foreground import ForegroundJob  # Unix only

        talk.release()
        try:
            job = ForegroundJob(shell.command, shell.environment)
        except OSError as error:
            raise NotAllowed(f"cannot start {shell.command[0]}: {error.strerror}") from None
        on_return.callback(job.close)
        shell.has_started(job.pid)
        await job.wait()


async def show_other_terminal(talk: Conversation) -> None:
    await talk.ask(Page("Another terminal", lambda width: other_terminal_lines(talk.engine, width)))


def other_terminal_lines(engine: LiveEngine, width: int) -> list[Text]:
    """A command that is too long goes on after a backslash, so that it can still be pasted."""
    lines, room = [], max(width - 1, 10)
    for text in other_terminal_texts(other_terminal_commands(engine.connection, _namespace(engine))):
        pieces = [text[start : start + room] for start in range(0, len(text), room)]
        lines += [*(Text(f"{piece}\\") for piece in pieces[:-1]), Text(pieces[-1])]
    return lines


def _namespace(engine: LiveEngine) -> str:
    return engine.snapshot.target.namespace or engine.namespace
