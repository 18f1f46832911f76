"""Lets a narration quote a measured fact, as in `{=ready}` or `{=lost in round with preStop}`."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches

from cockpit.drill import facts
from cockpit.drill.facts import FactInputs
from cockpit.drill.object_facts import OBJECT_FACTS, object_fact
from cockpit.drill.source import nearest
from cockpit.model.errors import BadInput
from cockpit.present.words.lesson import UNKNOWN, value_text

# A unit that follows a quote is left out with a value that is not known.
_QUOTE = re.compile(r"\{=(?P<fact>[^{}]*)(?P<end>\}?)(?P<unit>%| s\b)?")
_LIKENESS = 0.8


@dataclass(frozen=True)
class Quote:
    fact: str
    round: str = ""

    @classmethod
    def read(cls, text: str) -> "Quote":
        fact, _, round_name = (part.strip() for part in text.partition(" in round "))
        if object_fact(fact) is None and fact not in (known := (*facts.NUMBERS, *facts.WORDS)):
            raise BadInput(f'unknown fact "{fact}". {nearest(fact, known)}')
        return cls(fact, round_name)

    @property
    def is_a_number(self) -> bool:
        return self.fact in facts.NUMBERS or self.fact.startswith("count ")

    @property
    def any_value(self) -> facts.Expectation:
        """Returns an expectation that every known value meets."""
        return facts.Expectation(self.fact, "", lambda _: True, about=object_fact(self.fact))

    def measure(self, inputs: FactInputs) -> float | str | None:
        return self.any_value.measure(replace(inputs, round=self.round))


def _is_a_quote(match: re.Match[str]) -> bool:
    """True for the name of a fact, or a misspelling of one. Anything else after "{=" is plain text."""
    word, known = match["fact"].strip().partition(" ")[0], (*facts.NUMBERS, *facts.WORDS, *OBJECT_FACTS)
    return bool(get_close_matches(word, known, 1, _LIKENESS))


def quotes_in(text: str) -> list[Quote]:
    """Raises BadInput if a quote is not closed, or misspells its fact."""
    found = list(filter(_is_a_quote, _QUOTE.finditer(text)))
    if not all(match["end"] for match in found):
        raise BadInput('a "{=" has no "}" after it')
    return [Quote.read(match["fact"]) for match in found]


def filled_in(text: str, inputs: FactInputs) -> str:
    def fill(match: re.Match[str]) -> str:
        if not _is_a_quote(match):
            return match[0]
        value = Quote.read(match["fact"]).measure(inputs)
        return UNKNOWN if value is None else value_text(value) + (match["unit"] or "")

    return _QUOTE.sub(fill, text)
