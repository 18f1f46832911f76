"""Defines the steps that a scenario may hold, and reads them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from cockpit.drill import facts
from cockpit.drill.excerpts import Excerpt
from cockpit.drill.manifests import Manifests
from cockpit.drill.questions import MOST_CHOICES, Choice, ChoiceQuestion, NumberQuestion, Question
from cockpit.drill.quotes import Quote, quotes_in
from cockpit.drill.source import Value, nearest
from cockpit.engine import OPERATIONS, Operation, Subject, ValueType
from cockpit.journal.tally import BASELINE
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.text import clean
from cockpit.model.window_options import allowed_outage
from cockpit.probe.settings import MOST_PER_SECOND, ProbeSettings
from cockpit.probe.vantage import checked_url

T = TypeVar("T")
Reader = Callable[[Value], Any]

MOST_STEPS = 1000
BUSIEST = "busiest"
PANES = ("hpa", "spread", "rollout", "pdb", "probe", "timeline")
PLAN, AUDIT, WINDOW, SIMULATION = "plan", "audit", "window", "simulation"
_ROUND_WORDS: dict[str, str] = {Verb.BOUNDS: "set HPA bounds"}  # where a round is not named after its verb


@dataclass(frozen=True)
class ScenarioStep:
    verb: str
    place: str
    options: Mapping[str, Any]
    expectations: tuple[facts.Expectation, ...] = ()

    @property
    def narrates(self) -> bool:
        return self.verb in ("say", "ask")

    @property
    def writes(self) -> bool:
        """True if the step makes one change that has a command of its own."""
        return self.verb == "apply" or (self.verb in GRAMMAR and "label" in GRAMMAR[self.verb].readers)

    @property
    def holds_screen(self) -> bool:
        """True if the step speaks of one moment, so that the screen must stay on that."""
        return bool(self.measures or self.options.get("freeze") or self.options.get("decision"))

    @property
    def measures(self) -> list[tuple[facts.Expectation, str]]:
        """Lists each fact that a narration quotes or compares an answer with, and its round."""
        quoted = [(quote.any_value, quote.round) for quote in quotes_in(self.options.get("text", ""))]
        return quoted + (self.options["revealed"].measures if "revealed" in self.options else [])

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self.place}: {message}")


def parsed(parse: Callable[[str], T]) -> Callable[[Value], T]:
    def read(value: Value) -> T:
        text = value.text()
        try:
            return parse(text)
        except BadInput as error:
            raise value.error(str(error)) from None

    return read


def _matching(pattern: str, example: str) -> Callable[[Value], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise BadInput(f'"{text}" is not valid here; write it like {example}')
        return text

    return parsed(parse)


def _one_of(*words: str) -> Callable[[Value], str]:
    def parse(text: str) -> str:
        if text.lower() not in words:
            raise BadInput(f'unknown word "{text}". {nearest(text, words)}')
        return text.lower()

    return parsed(parse)


def _switch(value: Value) -> bool:
    return _one_of("on", "off", "true", "false", "yes", "no")(value) in ("on", "true", "yes")


def _positive(parse: Callable[[str], Any], most: float) -> Callable[[Value], float]:
    def read(text: str) -> float:
        if not 0 < (number := float(parse(text))) <= most:
            raise BadInput(f'"{text}" must be above 0 and at most {most:,g}')
        return number

    return parsed(read)


def prose(value: Value) -> str:
    return clean(" ".join(value.text(strict=False).split()))


def _narration(value: Value) -> str:
    try:
        quotes_in(text := prose(value))
    except BadInput as error:
        raise value.error(str(error)) from None
    return text


def unquoted_prose(value: Value) -> str:
    if "{=" in (text := prose(value)):
        raise value.error("a fact can be quoted only in the text of say or ask")
    return text


def several(read: Callable[[Value], T]) -> Callable[[Value], tuple[T, ...]]:
    """Reads a list that is not empty, or one value in its place."""

    def read_all(value: Value) -> tuple[T, ...]:
        if not (items := value.items() if value.is_list else [value]):
            raise value.error("this list is empty; leave it out")
        return tuple(map(read, items))

    return read_all


def _choice(value: Value) -> Choice:
    given = value.fields(("text", "when")) if value.is_mapping else {"text": value}
    if "text" not in given:
        raise value.error('a choice needs "text"')
    when = given["when"].fields(["round", *facts.names(given["when"].fields())]) if "when" in given else {}
    wanted = tuple(_expectation(key, part) for key, part in when.items() if key != "round")
    return Choice(unquoted_prose(given["text"]), wanted, prose(when["round"]) if "round" in when else "")


panes = several(_one_of(*PANES))
name = _matching(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "web-1")
target = _matching(r"([A-Za-z0-9.]+/)?[a-z0-9][a-z0-9.-]*", "deploy/web")
_object = _matching(r"[A-Za-z0-9.]+/[a-z0-9][a-z0-9.-]*", "pdb/web")
_count, _duration = parsed(typed_count), _positive(seconds, 86400)
_rate = _positive(lambda text: typed_number(text.removesuffix("/s")), MOST_PER_SECOND)
_path, _to = (
    _matching(r"/[!-~]*", "/healthz"),
    _matching(r"(svc/|https?://)[!-~]+", "svc/web or http://host/"),
)
_WRITE: dict[str, Reader] = {"label": prose, "expect": _one_of("done", "refused")}
_TEST: dict[str, Reader] = {"round": prose, "reason": prose}
GUARD: dict[str, Reader] = {
    "guard": _switch,
    "bake": _duration,
    "max-loss": parsed(typed_number),
    "path": _path,
}
_NARRATION: dict[str, Reader] = {
    "text": _narration,
    "show": _one_of(*PANES, PLAN, AUDIT, WINDOW, SIMULATION),
    "full": _switch,
    "freeze": _switch,
    "panes": panes,
    "picture": _one_of(*PANES),
    "rounds": several(prose),
    "decision": _switch,
    "manifest": several(parsed(Excerpt.read)),
    "reveal": _switch,
}
_ANSWER: dict[str, Reader] = {
    "number": parsed(Quote.read),
    "give-or-take": parsed(typed_number),
    "choices": several(_choice),
}
_SIGHTS = ("picture", "rounds", "decision", "manifest", "show")  # A slide has one of these at most.
_READERS: dict[ValueType, Reader] = {
    ValueType.SWITCH: _switch,
    ValueType.COUNT: _count,
    ValueType.NUMBER: parsed(typed_number),
    ValueType.DURATION: _duration,
    ValueType.IMAGES: _matching(r"[!-~]+( [!-~]+)*", "demo:1.6.1"),
}


@dataclass(frozen=True)
class Grammar:
    readers: dict[str, Reader]  # a bare value after the verb is the first of these
    required: tuple[str, ...] = ()
    takes_facts: bool = False


def _grammar_of(operation: Operation) -> Grammar:
    node: dict[str, Reader] = {"node": name} if operation.subject is Subject.NODE else {}
    readers = {parameter.name: _READERS[parameter.type] for parameter in operation.parameters}
    required = (parameter.name for parameter in operation.parameters if parameter.required)
    guard = GUARD if operation.can_be_guarded else {}
    return Grammar({**node, **readers, **_WRITE, **guard}, (*node, *required))


GRAMMAR = {
    "say": Grammar(_NARRATION, ("text",)),
    "ask": Grammar({**_NARRATION, **_ANSWER}, ("text",)),
    "pause": Grammar({"for": _duration}, ("for",)),
    "wait": Grammar({"within": _duration, **_TEST}, takes_facts=True),
    "hold": Grammar({"for": _duration, **_TEST}, ("for",), takes_facts=True),
    "assert": Grammar({**_TEST}, takes_facts=True),
    "compare": Grammar({"worse": prose, "better": prose}, ("worse", "better")),
    "probe": Grammar(
        {"enabled": _switch, "to": _to, "rate": _rate, "path": _path, "timeout": _duration, "retries": _count}
    ),
    "load": Grammar({"enabled": _switch, "to": _to, "rate": _rate, "path": _path, "for": _duration}),
    **{
        str(operation.verb): _grammar_of(operation)
        for operation in OPERATIONS.values()
        if operation.subject in (Subject.WORKLOAD, Subject.NODE)
    },
    "plan-drain": Grammar({"node": name, "force": _switch, "delete-emptydir-data": _switch}, ("node",)),
    "maintain": Grammar(
        {
            "selector": _matching(r"[ -~]+", "pool=general"),
            "fix": _switch,
            "dry-run": _switch,
            "probe": _matching(r"svc/[a-z0-9-]+", "svc/web"),
            "expect": _WRITE["expect"],
        },
        ("selector",),
    ),
    "simulate": Grammar(
        {
            "trace": lambda value: value,  # found beside the scenario, once the step is read
            "per-pod": parsed(typed_number),
            "target": parsed(typed_number),
            "min": _count,
            "max": _count,
            "startup": _duration,
            "tune": _switch,
        },
        ("trace", "per-pod"),
    ),
    "patch": Grammar(
        {"object": _object, "with": Value.data, "type": _one_of("strategic", "merge", "json"), **_WRITE},
        ("object", "with"),
    ),
    "delete": Grammar({"object": _object, "orphan": _switch, **_WRITE}, ("object",)),
    "metrics": Grammar({"enabled": _switch}, ("enabled",)),
}
GRAMMAR[Verb.DRAIN].readers["allow-outage"] = parsed(lambda text: tuple(map(allowed_outage, text.split())))
VERBS = (*GRAMMAR, "apply", "repeat")


def read_steps(value: Value, manifests: Manifests) -> list[ScenarioStep]:
    steps: list[ScenarioStep] = []
    for item in value.items():
        steps += _read_step(item, manifests)
        if len(steps) > MOST_STEPS:
            raise item.error(f"more than the limit of {MOST_STEPS:,} steps, with repeats written out")
    if not steps:
        raise value.error("there are no steps")
    return steps


def _read_step(item: Value, manifests: Manifests) -> list[ScenarioStep]:
    if item.is_mapping:
        named = item.fields(VERBS, "step")
        if len(named) != 1:
            raise item.error('a step is one word with its settings; start each step with "-"')
        ((verb, body),) = named.items()
    else:
        verb, body = item.text(), item
        if verb not in VERBS:
            raise item.error(f'unknown step "{verb}". {nearest(verb, VERBS)}')
    if verb == "repeat":
        return _repeat(body, manifests)
    if verb == "apply":
        return [ScenarioStep(verb, item.place, {"manifests": manifests.read(body)})]
    grammar = GRAMMAR[verb]
    if body.is_mapping or grammar.takes_facts:
        given = body.fields([*grammar.readers, *(facts.names(body.fields()) if grammar.takes_facts else ())])
    else:
        given = {} if body is item or not body.text(strict=False) else {next(iter(grammar.readers)): body}
    options = {key: grammar.readers[key](part) for key, part in given.items() if key in grammar.readers}
    expectations = tuple(_expectation(key, part) for key, part in given.items() if key not in grammar.readers)
    if missing := [key for key in grammar.required if key not in options]:
        raise item.error(f'{verb} needs "{missing[0]}"')
    if grammar.takes_facts and not expectations:
        raise item.error(f'{verb} needs a fact to test, such as "replicas: 3"')
    if "min" in options and options["min"] > options.get("max", options["min"]):
        raise item.error(f"min ({options['min']}) is above max ({options['max']})")
    if verb == "patch" and not isinstance(options["with"], list if options.get("type") == "json" else dict):
        raise given["with"].error('"with" must be a mapping, or a list of operations for type: json')
    if options.get("full") and "show" not in options:
        raise item.error('"full" needs a pane to enlarge, such as "show: hpa"')
    if len(sights := [key for key in _SIGHTS if options.get(key)]) > 1:
        raise item.error(f'"{sights[0]}" and "{sights[1]}" both say what to show; keep one')
    if options.keys() & _ANSWER.keys():
        options["question"] = _question(item, options)
    if verb == "simulate":
        options["trace"] = manifests.find(options["trace"], "traces")
    if verb in ("probe", "load"):
        _check_traffic(item, options)
    return [ScenarioStep(verb, item.place, options, expectations)]


def _question(item: Value, options: Mapping[str, Any]) -> Question:
    if ("number" in options) == ("choices" in options):
        raise item.error('a question takes its answer either as "number" or as "choices"')
    if "number" in options:
        if not options["number"].is_a_number:
            raise item.error(f'{options["number"].fact} is not a number; ask for it with "choices"')
        return NumberQuestion(options["number"], float(options.get("give-or-take", 0)))
    if "give-or-take" in options:
        raise item.error('"give-or-take" goes with "number"')
    if not 2 <= len(options["choices"]) <= MOST_CHOICES:
        raise item.error(f"a question needs between 2 and {MOST_CHOICES} choices")
    if not any(choice.when for choice in options["choices"]):
        raise item.error('no choice can be right; give one its facts, like "when: {replicas: 3}"')
    return ChoiceQuestion(options["choices"])


def with_answers_linked(steps: Sequence[ScenarioStep]) -> list[ScenarioStep]:
    """Gives each `reveal` the question before it, and each narration the facts that must be read for it."""
    linked: list[ScenarioStep] = []
    asked: ScenarioStep | None = None
    for step in steps:
        if step.options.get("reveal"):
            if asked is None:
                raise step.error(
                    'there is nothing to reveal; put an ask with "number" or "choices" before this'
                )
            step, asked = replace(step, options={**step.options, "revealed": asked.options["question"]}), None
        if "question" in step.options:
            if asked:
                break
            asked = step
        if step.narrates:
            step = replace(step, expectations=tuple(wanted for wanted, _ in step.measures))
        linked.append(step)
    if asked:
        raise asked.error('this answer is never compared; give a say before the next question "reveal: true"')
    return linked


def _check_traffic(item: Value, options: Mapping[str, Any]) -> None:
    try:
        ProbeSettings(**{key: options[key] for key in ("rate", "timeout", "retries") if key in options})
        if options.get("to", "").startswith("http"):
            checked_url(options["to"])
    except BadInput as error:
        raise item.error(str(error)) from None


def check_rounds(steps: Sequence[ScenarioStep]) -> None:
    """A round can be named only after the step that opens it: by its label, or by the action's own words."""
    labels = {BASELINE}
    for step in steps:
        named = [*map(step.options.get, ("round", "worse", "better")), *step.options.get("rounds", ())]
        for name in filter(None, [*named, *(name for _, name in step.measures)]):
            if not any(
                f"{name} ".startswith(f"{label} ") or label.startswith(f"{name} ") for label in labels
            ):
                raise BadInput(
                    f'{step.place}: no earlier step opens a round "{name}". {nearest(name, labels)}'
                )
        if step.writes:
            labels.add(step.options.get("label") or _ROUND_WORDS.get(step.verb, step.verb.replace("-", " ")))


def check_plans(steps: Sequence[ScenarioStep]) -> None:
    makers = {PLAN: ("plan-drain", Verb.DRAIN, "maintain"), SIMULATION: ("simulate",)}
    for shown, verbs in makers.items():
        for step in steps:
            if step.verb in verbs:
                break
            if step.options.get("show") == shown:
                raise BadInput(
                    f"{step.place}: there is no {shown} to show yet; put a {verbs[0]} step before this"
                )


def _expectation(fact: str, value: Value) -> facts.Expectation:
    if fact == "rollout" and (word := value.text().removeprefix("not ")) not in facts.ROLLOUT_STATES:
        raise value.error(f'unknown state "{word}". {nearest(word, facts.ROLLOUT_STATES)}')
    return parsed(lambda text: facts.expectation(fact, text))(value)


def _repeat(body: Value, manifests: Manifests) -> list[ScenarioStep]:
    """Each time round, the steps run once for each variant, so variants alternate."""
    given = body.fields(("times", "variants", "steps"))
    if "steps" not in given:
        raise body.error('repeat needs "steps"')
    times = _count(given["times"]) if "times" in given else 1
    variants = (
        [{k: v.text() for k, v in item.fields().items()} for item in given["variants"].items()]
        if "variants" in given
        else []
    )
    once: list[ScenarioStep] = []
    for variant in variants or [{}]:
        once += read_steps(given["steps"].given(variant), manifests)
        if not 0 < len(once) * times <= MOST_STEPS:
            raise body.error(f"a repeat must come to between 1 and {MOST_STEPS:,} steps")
    return once * times
