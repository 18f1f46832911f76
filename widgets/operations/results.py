"""Saves a student's result, and shows the teacher the table of a class's results."""

import os
from functools import partial

from cockpit.drill.results import place_for, read_gradebook, save_result, student_name
from cockpit.model.errors import BadInput
from cockpit.model.exercise import CheckResult
from cockpit.model.grades import Gradebook
from cockpit.present.grades import SELF_REPORTED, grade_lines, ungraded_texts
from cockpit.present.words.exercise import saved_text
from cockpit.system.tasks import in_thread
from cockpit.system.user import login_name
from widgets.dialogs.ask import Form
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation


async def save_to_hand_in(talk: Conversation, result: CheckResult | None) -> None:
    if result is None:
        raise BadInput("there is no result to save yet; press C to check the goals first")

    async def accept(typed: dict[str, str]) -> str:
        student = student_name(typed["student"])
        file = place_for(typed["file or folder"], student, result.exercise)
        save_result(file, student, result)
        return saved_text(str(file), student)

    note = f"The last check found the exercise {'solved' if result.solved else 'not solved'}."
    form = Form("Save the result", note, {"file or folder": ".", "student": login_name()}, accept)
    form.hint = "Enter save · Tab next field · Esc cancel"
    talk.app.notify(await talk.ask(form), timeout=15, markup=False)


async def grade(talk: Conversation) -> None:
    async def accept(typed: dict[str, str]) -> Gradebook:
        if not typed["folder"]:
            raise BadInput("name the folder that holds the result files")
        book = await in_thread(partial(read_gradebook, [os.path.expanduser(typed["folder"])]))
        if not book.grades:
            raise BadInput(" ".join(["found no result to grade.", *ungraded_texts(book)[:3]]))
        return book

    form = Form("Grade results", SELF_REPORTED, {"folder": ""}, accept)
    form.hint = "Enter grade · Esc cancel"
    await talk.ask(Page("Results", partial(grade_lines, await talk.ask(form))))
