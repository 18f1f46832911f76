"""Matches labels. An absent selector is None and matches nothing, while an empty one matches everything."""

import re
from collections.abc import Mapping
from typing import Self

from cockpit.model.record import record

Labels = dict[str, str]

_TERM = re.compile(r"\s*(!?)([\w./-]+)\s*(?:(==|=|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([^)]*)\))?\s*(?:,|$)")


@record
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        try:
            difference = int(value or "") - int(self.values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


@record
class Selector:
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, labels: Mapping[str, str]) -> Self:
        return cls(tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items())))

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Parses a selector as a Scale's status writes it. It returns None for empty or malformed text."""
        requirements, position = [], 0
        while position < len(text):
            if not (term := _TERM.match(text, position)):
                return None
            negated, key, sign, value, word, values = term.groups()
            if sign:
                requirements.append(Requirement(key, "NotIn" if sign == "!=" else "In", (value,)))
            elif word:
                listed = tuple(item.strip() for item in values.split(","))
                requirements.append(Requirement(key, "In" if word == "in" else "NotIn", listed))
            else:
                requirements.append(Requirement(key, "DoesNotExist" if negated else "Exists"))
            position = term.end()
        return cls(tuple(requirements)) if requirements else None

    @property
    def exact_labels(self) -> list[tuple[str, str]]:
        """Gives the labels that every match must have."""
        return [(r.key, r.values[0]) for r in self.requirements if r.operator == "In" and len(r.values) == 1]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


def selects(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and selector.matches(labels)
