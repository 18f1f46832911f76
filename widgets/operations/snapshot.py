"""Asks for a file's name, and saves a snapshot in it."""

import os
from pathlib import Path

from cockpit.engine import require_replaceable, save, snapshot_of, snapshot_text
from cockpit.model.errors import BadInput
from cockpit.present.words.saved import saved_text, unread_texts
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation

_NOTE = (
    "It saves what the analysis reads of the whole cluster, for -f to answer from. The cluster is only read."
)


async def save_snapshot(talk: Conversation) -> None:
    async def accept(typed: dict[str, str]) -> str:
        if not typed["file"]:
            raise BadInput("name the file")
        require_replaceable(file := Path(os.path.expanduser(typed["file"])))
        saved = await snapshot_of(talk.engine.connection)
        save(file, snapshot_text(saved))
        return " ".join([saved_text(saved, str(file)), *unread_texts(saved)])

    form = Form("Save a snapshot", _NOTE, {"file": "snapshot.json"}, accept)
    form.hint = "Enter save · Esc cancel"
    talk.app.notify(await talk.ask(form), timeout=15, markup=False)
