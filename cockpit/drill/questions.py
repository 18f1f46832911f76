"""Compares a student's answer to a lesson's question with what Kubernetes did."""

from dataclasses import dataclass, replace

from cockpit.drill.facts import Expectation, FactInputs
from cockpit.drill.quotes import Quote
from cockpit.present.words.lesson import value_text

MOST_CHOICES = 9  # each has a digit for its key


@dataclass(frozen=True)
class AnswerOutcome:
    answer: str  # is "" if the question was skipped
    happened: str  # is "" if it could not be measured
    matches: bool | None  # is None if either of those is ""


@dataclass(frozen=True)
class Choice:
    text: str
    when: tuple[Expectation, ...] = ()  # A choice with no facts is never the right one.
    round: str = ""


@dataclass(frozen=True)
class NumberQuestion:
    asks_for: Quote
    margin: float = 0

    @property
    def measures(self) -> list[tuple[Expectation, str]]:
        """Lists each fact that settles the question, with its round."""
        return [(self.asks_for.any_value, self.asks_for.round)]

    def outcome(self, typed: str, inputs: FactInputs) -> AnswerOutcome:
        value = self.asks_for.measure(inputs)
        if value is None:
            return AnswerOutcome(typed, "", None)
        shown = value_text(value)  # An answer is held to the figure that the class reads.
        off_by = abs(float(typed or 0) - float(shown.replace(",", "")))
        return AnswerOutcome(typed, shown, off_by <= self.margin + 1e-9 if typed else None)


@dataclass(frozen=True)
class ChoiceQuestion:
    choices: tuple[Choice, ...]

    @property
    def measures(self) -> list[tuple[Expectation, str]]:
        return [(wanted, choice.round) for choice in self.choices for wanted in choice.when]

    def outcome(self, typed: str, inputs: FactInputs) -> AnswerOutcome:
        chosen = self.choices[int(typed) - 1] if typed else None
        right = [choice for choice in self.choices if _came_true(choice, inputs)]
        if chosen is None or not right:
            return AnswerOutcome(chosen.text if chosen else "", right[0].text if right else "", None)
        return AnswerOutcome(chosen.text, (chosen if chosen in right else right[0]).text, chosen in right)


Question = NumberQuestion | ChoiceQuestion


def _came_true(choice: Choice, inputs: FactInputs) -> bool:
    narrowed = replace(inputs, round=choice.round)
    return bool(choice.when) and all(wanted.holds(narrowed) for wanted in choice.when)
