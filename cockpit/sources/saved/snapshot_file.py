"""Writes a snapshot as a v1 List, and reads back what its annotation holds."""

import json
from dataclasses import asdict, fields
from typing import Any

from cockpit.decode.fields import timestamp
from cockpit.decode.saved.allow_list import ADMITTED_POD, REPLY
from cockpit.decode.saved.messages import own_words
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.record import Json
from cockpit.model.saved import (
    APPLIED_NUMBERS,
    SNAPSHOT_FORMAT,
    SNAPSHOT_NOTE,
    RefusedList,
    SavedCluster,
    Taking,
)
from cockpit.model.shape import Misfit, kept, map_of, moment, text, whole
from cockpit.model.text import utc, without_credentials
from cockpit.model.workload import LAST_APPLIED

_FAILURE = {"code!": whole, "message": own_words, "details": {"causes": [{"reason": text}]}}


def trimmed_reply(reply: Any) -> Json:
    if isinstance(reply, dict) and "code" in reply:
        return dict(kept(_FAILURE, reply))
    is_pod = isinstance(reply, dict) and "containers" in (reply.get("spec") or ())
    return dict(kept(ADMITTED_POD if is_pod else REPLY, reply))


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < 1e9:
        raise Misfit("must be a number, zero or more")
    return float(value) if value % 1 else int(value)


_TAKING = {
    "taken!": moment,
    "context!": text,
    "namespace!": text,
    "version!": text,
    "settings!": {f.name: text if f.name == "source" else _number for f in fields(ControllerSettings)},
    "refusals": map_of({"code!": whole, "read_in": text}, {"code": 403}),
    "replies": map_of(trimmed_reply, {}),
}


def snapshot_text(saved: SavedCluster) -> str:
    """Puts each object on a line of its own, so that grep and diff work and a line names one object."""
    metadata = {"annotations": {SNAPSHOT_NOTE: _note(saved.taking)}} if saved.taking else {}
    items = ",\n".join(json.dumps(_item(raw), separators=(",", ":")) for raw in saved.objects.values())
    return f'{{"apiVersion":"v1","kind":"List","metadata":{json.dumps(metadata)},"items":[\n{items}\n]}}\n'


def _note(taking: Taking) -> str:
    known = asdict(taking)
    note = {"format": SNAPSHOT_FORMAT, "taken": utc(known.pop("at")), **known}
    return without_credentials(json.dumps(note, separators=(",", ":")))


def _item(raw: Json) -> Json:
    """Moves the applied replicas to a key of ours. Under kubectl's key they would pass for a manifest."""
    annotations = dict(raw["metadata"].get("annotations", {}))
    if LAST_APPLIED not in annotations:
        return raw
    annotations[APPLIED_NUMBERS] = annotations.pop(LAST_APPLIED)
    return raw | {"metadata": raw["metadata"] | {"annotations": annotations}}


def taking_of(listed: Json) -> Taking | None:
    """Reads a snapshot's annotation. Returns None for a List that is not a snapshot."""
    note = kept({"metadata": {"annotations": {SNAPSHOT_NOTE: str}}}, listed)
    if (written := note.get("metadata", {}).get("annotations", {}).get(SNAPSHOT_NOTE)) is None:
        return None
    try:
        given = json.loads(written)
        if (number := kept({"format!": whole}, given)["format"]) <= SNAPSHOT_FORMAT:
            found = kept(_TAKING, given)
    except (ValueError, TypeError, RecursionError, Misfit) as error:
        raise Misfit(f"the annotation {SNAPSHOT_NOTE} is not as the cockpit writes it: {error}") from None
    if number > SNAPSHOT_FORMAT:
        raise Misfit(f"this snapshot is in format {number}, which needs a newer cockpit")
    return Taking(
        timestamp(found["taken"]) or 0,
        found["context"],
        found["namespace"],
        found["version"],
        ControllerSettings(**found["settings"]),
        {kind: RefusedList(**refusal) for kind, refusal in found.get("refusals", {}).items()},
        found.get("replies", {}),
    )
