"""Facts about any object of the namespace: whether it exists, how many there are, and what a field holds."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cockpit.model.errors import BadInput
from cockpit.model.record import Json
from cockpit.model.selector import Selector
from cockpit.model.text import clean

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ABSENT, PRESENT = "absent", "present"
_OBJECT, _KIND = r"[A-Za-z0-9.]+/[a-z0-9][a-z0-9.-]*", r"[A-Za-z0-9.]+"
_PATH = r"\.?[\w-]+(?:\.[\w-]+|\[[^\[\]]+\])*"
_FORMS = {  # the pattern of what follows each word, and an example
    "exists": (rf"({_OBJECT})()", "exists pdb/web"),
    "count": (rf"({_KIND})(?: +(.+))?", "count pods app=web"),
    "field": (rf"({_OBJECT}) +({_PATH})", "field deploy/web spec.template.spec.containers[web].image"),
    "manifest": (rf"({_OBJECT}) +({_PATH})", "manifest deploy/web spec.replicas"),
}
OBJECT_FACTS = tuple(_FORMS)


@dataclass(frozen=True)
class ObjectQuery:
    """Asks for one object, as KIND/NAME, or for those of a KIND. No subject means the workload."""

    subject: str = ""
    selector: str = ""


Found = Mapping[ObjectQuery, list[Json]]  # A query that could not be answered is left out.


@dataclass(frozen=True)
class ObjectFact:
    word: str
    query: ObjectQuery
    path: tuple[str, ...] = ()

    def measure(self, found: Found) -> float | str | None:
        if (objects := found.get(self.query)) is None:
            return None
        staying = [each for each in objects if not each["metadata"].get("deletionTimestamp")]
        if self.word == "count":
            return len(staying)
        if self.word == "exists":
            return "yes" if staying else "no"
        if not staying:
            return None
        root = staying[0] if self.word == "field" else last_applied(staying[0])
        if root is None:
            return None
        values = [root]
        for part in self.path:
            values = [inner for value in values for inner in _within(value, part) if inner is not None]
        return " ".join(map(_as_text, values)) if values else ABSENT


def object_fact(key: str) -> ObjectFact | None:
    """Returns None if the key is not that of a fact about an object."""
    word, _, rest = key.partition(" ")
    if word not in _FORMS:
        return None
    pattern, example = _FORMS[word]
    if not (found := re.fullmatch(pattern, rest.strip())):
        raise BadInput(f'"{key}" is not valid; write it like "{example}"')
    subject, more = found.groups("")
    if word != "count":
        parts = re.findall(r"\[([^\]]+)\]|([\w-]+)", more)
        return ObjectFact(word, ObjectQuery(subject), tuple(bracketed or plain for bracketed, plain in parts))
    if more and Selector.parse(more) is None:
        raise BadInput(f'"{more}" is not a label selector; write it like "{example}"')
    return ObjectFact(word, ObjectQuery(subject, more))


def last_applied(raw: Json) -> Json | None:
    """Returns the manifest that `kubectl apply` last sent for the object, if it has one."""
    with suppress(KeyError, TypeError, ValueError):
        manifest = json.loads(raw["metadata"]["annotations"][LAST_APPLIED])
        if isinstance(manifest, dict) and manifest.get("kind"):
            return manifest
    return None


def _within(value: Any, part: str) -> list[Any]:
    """In a list, a part is an index, `*` for every item, `KEY=VALUE`, or else an item's name."""
    if isinstance(value, dict):
        return list(value.values()) if part == "*" else [value.get(part)]
    if not isinstance(value, list):
        return []
    if part == "*":
        return value
    if re.fullmatch(r"[0-9]{1,6}", part):
        return value[int(part) : int(part) + 1]
    key, _, wanted = part.partition("=") if "=" in part else ("name", "", part)
    return [item for item in value if isinstance(item, dict) and _as_text(item.get(key)) == wanted]


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return clean(text, len(text))
