"""Asks whether to resume or abort a stopped window, and for all that a resume must not guess."""

from functools import partial

from rich.text import Text

from cockpit.engine import Amendments, Maintenance, Resumption, UnfinishedWindow
from cockpit.model.errors import BadInput, Refused
from cockpit.present.layout import notes, wrapped
from cockpit.present.window_plan import window_plan_lines
from cockpit.present.window_report import unfinished_lines
from cockpit.present.words import window_run as words
from cockpit.present.words.sentences import sentence
from widgets.dialogs.ask import ABORT, CONFIRMED, Question
from widgets.operations.conversation import Conversation
from widgets.operations.window_forms import RESUME_NOTE, resume_form

_OPTIONS, _DONE, _REDO, _SKIP = "o", "d", "r", "s"


async def ask_how_to_go_on(
    talk: Conversation, maintenance: Maintenance, found: UnfinishedWindow
) -> Resumption | None:
    """Returns the resumption that the user has confirmed, or None if they chose to abort."""
    answer = await talk.ask(unfinished_dialog(found, talk.engine.context, talk.engine.now()))
    if answer == ABORT:
        return None
    decided = {node: await talk.ask(outcome_dialog(node, found.work_notes)) for node in found.undecided}
    skip, done, redo = (tuple(n for n in decided if decided[n] == key) for key in (_SKIP, _DONE, _REDO))
    given, options, note = Amendments(skip, done, redo), found.options, RESUME_NOTE
    resumption = None
    if answer == CONFIRMED:
        try:
            resumption = await maintenance.propose_resuming(given)
        except (BadInput, Refused) as error:  # The form takes a command, or a node to leave out.
            if not (found.lacks_command or "" in options.gates):
                note = sentence(str(error))
    while True:
        if resumption is None:
            resumption = await talk.ask(resume_form(options, given, note, maintenance.propose_resuming))
        if await talk.ask(resumption_dialog(resumption, talk.engine.context)) == CONFIRMED:
            return resumption
        given, options, note, resumption = resumption.amendments, resumption.options, RESUME_NOTE, None


def unfinished_dialog(found: UnfinishedWindow, context: str, now: float) -> Question:
    def lines(width: int) -> list[Text]:
        state = unfinished_lines(found.window, context, now, width)
        choices = [
            "Resuming asks for what is missing, and shows a fresh plan before anything is changed.",
            words.abort_text(found.options),
        ]
        return [*state, *notes(found.work_notes, width), Text(), *notes(choices, width, "", "· ")]

    answers = {CONFIRMED: "resume", _OPTIONS: "resume with other options", ABORT: "abort"}
    return Question("An unfinished window", answers, lines)


def outcome_dialog(node: str, work_notes: list[str]) -> Question:
    def lines(width: int) -> list[Text]:
        advice = f"Look at {node} before you answer. A node that is skipped is uncordoned as it is."
        return [*notes(work_notes, width), *wrapped(advice, width, "bold")]

    answers = {_DONE: "it is done", _REDO: "run the command again", _SKIP: "skip the node"}
    return Question("Is the work on this node done?", answers, lines)


def resumption_dialog(resumption: Resumption, context: str) -> Question:
    answers = {CONFIRMED: "go on", _OPTIONS: "options"}
    return Question(
        "Resume the window", answers, partial(_resumption_lines, resumption, context), "danger large"
    )


def _resumption_lines(resumption: Resumption, context: str, width: int) -> list[Text]:
    given = resumption.amendments
    said = [
        *(f"The work on {node} counts as done." for node in given.done),
        *(f"The command runs again for {node}." for node in given.redo),
        *(f"{node} is left out." for node in given.skip),
    ]
    lines = [*notes(said, width), *wrapped(words.resume_text(resumption.options), width)]
    if resumption.plan:
        lines += [Text(), *window_plan_lines(resumption.plan, None, context, width)]
    return lines
