"""Reads and writes the annotation of a change that expires."""

import json
import re
from datetime import datetime

from cockpit.model.expiry import EXPIRY_FORMAT, EXPIRY_NOTE, Expiry, Values
from cockpit.model.record import Json
from cockpit.model.text import clean, utc

# Whoever may annotate an object must not get a restore to write any other field.
_PATH = re.compile(
    r"replicas|(min|max)Replica(s|Count)|metrics/\d{1,3}/[a-zA-Z]+/target/(averageUtilization|averageValue|value)"
)


def expiry(metadata: Json) -> Expiry | None:
    if (text := (metadata.get("annotations") or {}).get(EXPIRY_NOTE)) is None:
        return None
    try:
        note = json.loads(text)
        if note["format"] > EXPIRY_FORMAT:
            return Expiry(problem=f"it is in format {note['format']}, which needs a newer cockpit")
        before, after = _values(note["before"]), _values(note["after"])
        if before and before.keys() == after.keys():
            return Expiry(
                datetime.fromisoformat(note["until"]).timestamp(),
                clean(note["by"], 100),
                before,
                after,
                tuple(map(clean, note.get("metrics", ()))),
            )
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        pass
    return Expiry(problem="it is not as the cockpit writes it")


def _values(raw: Json) -> Values:
    for path, value in raw.items():
        is_quantity = isinstance(value, str) and re.fullmatch(r"[\w.+-]{1,30}", value, re.ASCII)
        if not (_PATH.fullmatch(path) and (value is None or isinstance(value, int) or is_quantity)):
            raise ValueError(path)
    return dict(raw)


def annotation(change: Expiry) -> str:
    note = {"format": EXPIRY_FORMAT, "until": utc(change.until), "by": change.by}
    return json.dumps(
        note | {"before": change.before, "after": change.after, "metrics": change.metrics},
        separators=(",", ":"),
    )
