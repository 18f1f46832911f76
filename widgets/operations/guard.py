"""Previews a release, and runs it under guard if the user switches that on."""

from functools import partial

from cockpit.analysis.guard import GuardOptions, GuardVerdict
from cockpit.engine import Guard, Plan
from cockpit.journal.events import Noted
from cockpit.model.errors import CockpitError
from cockpit.present.layout import BAD, GOOD, WARN, wrapped
from cockpit.present.words.guard import verdict_text
from widgets.dialogs.ask import CONFIRMED
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation

_STYLES = {GuardVerdict.KEPT: GOOD, GuardVerdict.UNDONE: BAD, GuardVerdict.UNKNOWN: WARN}


async def confirm_release(talk: Conversation, plan: Plan) -> None:
    options, guard = GuardOptions(), None
    while (
        await talk.confirm(guard.plan if guard else plan, {"g": "guard off" if guard else "guard it"})
        != CONFIRMED
    ):
        try:
            guard = None if guard else await Guard.of(talk.engine, plan, options, talk.traffic)
        except CockpitError as error:
            talk.app.notify(str(error), severity="error", markup=False)
    if guard is None:
        await talk.perform(plan)
        return
    talk.engine.require_writable(plan)
    talk.release()
    result = await guard.run(lambda _: None)
    text = verdict_text(result, options)
    talk.engine.emit(Noted(f"guard: {text}"))
    if talk.asking:  # a page would take the keys from the dialog that is open
        talk.app.notify(text, timeout=60, markup=False)
    else:
        talk.app.push_screen(
            Page("The guard's verdict", partial(wrapped, text, style=_STYLES[result.verdict]))
        )
