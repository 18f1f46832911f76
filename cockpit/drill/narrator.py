"""Makes a lesson's slides: it numbers them, fills in what they quote, and keeps the student's answers."""

from collections.abc import Sequence
from dataclasses import replace

from cockpit.drill.facts import FactInputs
from cockpit.drill.questions import ChoiceQuestion
from cockpit.drill.quotes import filled_in
from cockpit.drill.scenario import Scenario
from cockpit.drill.slides import Slide, slide_count
from cockpit.drill.steps import ScenarioStep
from cockpit.model.lesson import AnswerField, ShownChange
from cockpit.model.snapshot import Guide
from cockpit.present.panes.guide import Asides
from cockpit.present.words import lesson as words


class Narrator:
    def __init__(self, scenario: Scenario, guided: bool) -> None:
        self._scenario = scenario
        self.has_last_slide = guided or bool(scenario.remember)
        self._told, self._total = 0, slide_count(scenario.steps) - (not self.has_last_slide)
        self._answer = ""  # to the latest question that takes one
        self._results: list[bool] = []
        self._announced: Sequence[ShownChange] = ()
        self._unannounced: list[ShownChange] = []

    def _guide(self, text: str, number: int) -> Guide:
        return Guide(text, number, self._total, panes=self._scenario.panes)

    def title(self) -> Guide:
        return self._guide(self._scenario.title, 0)

    def slide(self, step: ScenarioStep, facts: FactInputs, coming: Sequence[ShownChange]) -> Slide:
        """`coming` are the changes that follow. A change that no slide announced is shown on the next."""
        options = step.options
        self._told += 1
        guide = replace(
            self._guide(filled_in(options["text"], facts), self._told),
            question=step.verb == "ask",
            panes=self._panes_of(step),
            rounds=options.get("rounds", ()),
            decision=options.get("decision", False),
        )
        asides = Asides(changes=(*self._unannounced, *coming))
        self._announced, self._unannounced = coming, []
        if revealed := options.get("revealed"):
            outcome = revealed.outcome(self._answer, facts)
            self._results += [] if outcome.matches is None else [outcome.matches]
            text = words.outcome_text(outcome.answer, outcome.happened, outcome.matches)
            asides = replace(asides, outcome=text, matches=outcome.matches)
        if question := options.get("question"):
            choices = question.choices if isinstance(question, ChoiceQuestion) else ()
            asides = replace(asides, answer=AnswerField(tuple(choice.text for choice in choices)))
        held = replace(facts.snapshot, at=facts.now) if step.holds_screen else None
        return Slide(guide, options.get("show", ""), options.get("full", False), held, asides)

    def _panes_of(self, step: ScenarioStep) -> tuple[str, ...]:
        options = step.options
        if "picture" in options:
            return (options["picture"],)
        if "rounds" in options or options.get("decision"):
            return ("probe",) if "rounds" in options else ("hpa",)
        return tuple(options.get("panes", self._scenario.panes))

    def go_on_from(self, step: ScenarioStep, slide: Slide, answer: str) -> Guide:
        """Returns what is shown while the next steps run. A conclusion does not outlast its held screen."""
        if slide.asides.answer:
            self._answer = answer
        if step.holds_screen and step.verb != "ask":
            guide = self._guide(words.GOING_ON, self._told)
        else:
            guide = replace(slide.guide, rounds=(), decision=False)
        return replace(guide, panes=step.options.get("panes", self._scenario.panes))

    def note_change(self, change: ShownChange) -> None:
        if replace(change, made=False) not in self._announced:
            self._unannounced.append(change)

    def trouble(self, text: str) -> Slide:
        return Slide(self._guide(text, min(self._told + 1, self._total)), asides=Asides(failed=True))

    def last_slide(self) -> Slide:
        guide = self._guide(words.end_text(sum(self._results), len(self._results)), self._total)
        return Slide(guide, asides=Asides(changes=tuple(self._unannounced)), remember=self._scenario.remember)
