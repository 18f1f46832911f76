"""Reads a scenario file, and validates all of it before anything runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path

from cockpit import __version__
from cockpit.drill import steps
from cockpit.drill.manifests import BUNDLED, Manifest, Manifests
from cockpit.drill.source import Value, nearest, read_documents
from cockpit.drill.steps import ScenarioStep
from cockpit.kinds import KINDS
from cockpit.model.errors import BadInput, unknown
from cockpit.model.quantity import typed_count
from cockpit.model.text import clean

FORMAT = 1
FIELDS = ("format", "title", "parameters", "manifests", "workload", "namespace", "steps")
_LESSON_FIELDS = ("panes", "remember")
EXERCISE_FIELDS = ("level", "task", "goals", "hints", "solution")
_DEFAULT_IMAGES = {"image": "demo:1.6.0", "new-image": "demo:1.6.1"}


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    workload: str
    namespace: str  # of a drill, if the file names one
    parameters: Mapping[str, str]
    manifests: tuple[Manifest, ...]
    steps: tuple[ScenarioStep, ...]
    allowed_outages: tuple[str, ...] = ()  # from --allow-outage, for all of its drains
    panes: tuple[str, ...] = ()  # If it names any, the others get no room.
    remember: tuple[str, ...] = ()

    @property
    def lab_only(self) -> ScenarioStep | None:
        return next((step for step in self.steps if step.verb == "metrics"), None)


@dataclass(frozen=True)
class ScenarioFile:
    file: Traversable
    shown: str  # its name in messages
    name: str
    folder: Traversable

    def root(self, fields: Sequence[str], overrides: Mapping[str, str]) -> Value:
        """Reads the one document, checks its format and its fields' names, and gives it its parameters."""
        documents = read_documents(self.file, self.shown, {})
        if len(documents) != 1:
            raise BadInput(f"{self.shown} must hold one YAML document, starting with format: {FORMAT}")
        root = documents[0]
        _check_format(root, fields)
        if "goals" in root.fields() and "goals" not in fields:
            raise root.error("this file is an exercise; open it with --exercise, or with cockpit exercise")
        declared = root.fields(fields).get("parameters")
        parameters = _DEFAULT_IMAGES | {
            k: v.text(strict=False) for k, v in (declared.fields() if declared else {}).items()
        }
        for key in overrides.keys() - parameters.keys():
            raise BadInput(f'{self.shown} has no parameter "{key}". {nearest(key, parameters)}')
        return root.given(parameters | dict(overrides))


def bundled(folder: Traversable = BUNDLED) -> dict[str, Traversable]:
    files = sorted(
        (file for file in folder.iterdir() if file.name.endswith(".yaml")), key=lambda file: file.name
    )
    return {file.name.removesuffix(".yaml"): file for file in files}


def find(name: str, folder: Traversable, what: str) -> ScenarioFile:
    """`name` is a file, or one in `folder` by its name, its number, or its name without the number."""
    path = Path(name)
    if path.is_file() or path.suffix in (".yaml", ".yml") or len(path.parts) > 1:
        return ScenarioFile(path, name, clean(path.stem), path.parent)
    for full, file in bundled(folder).items():
        if name in (full, full[3:]) or name.zfill(2) == full[:2]:
            return ScenarioFile(file, f"{full}.yaml", full, folder)
    raise unknown(f"{what} or file", name, bundled(folder))


def load(
    name: str, overrides: Mapping[str, str] | None = None, allowed_outages: Sequence[str] = ()
) -> Scenario:
    file = find(name, BUNDLED, "scenario")
    scenario = scenario_in(file.root([*FIELDS, *_LESSON_FIELDS], overrides or {}), file)
    return replace(scenario, allowed_outages=tuple(allowed_outages))


def scenario_in(root: Value, file: ScenarioFile, needs_steps: bool = True) -> Scenario:
    name, given, source = file.name, root.fields(), Manifests(file.folder)
    manifests = tuple(
        m for item in (given["manifests"].items() if "manifests" in given else ()) for m in source.read(item)
    )
    if needs_steps and "steps" not in given:
        raise root.error('a scenario needs "steps"')
    if manifests and "namespace" in given:
        raise given["namespace"].error(
            "a scenario with manifests works in a namespace of its own; leave this out"
        )
    brought = [str(m.ref("")) for m in manifests if m.ref("").kind_key in KINDS]
    if "workload" not in given and not brought:
        raise root.error(
            'a scenario needs "manifests" with a workload in them, or "workload" to name an existing one'
        )
    listed = steps.read_steps(given["steps"], source) if "steps" in given else []
    listed = steps.with_answers_linked(listed)
    steps.check_rounds(listed)
    steps.check_plans(listed)
    return Scenario(
        name=name,
        title=steps.prose(given["title"]) if "title" in given else name,
        workload=steps.target(given["workload"]) if "workload" in given else brought[0],
        namespace=steps.name(given["namespace"]) if "namespace" in given else "",
        parameters=root.parameters,
        manifests=manifests,
        steps=tuple(listed),
        panes=steps.panes(given["panes"]) if "panes" in given else (),
        remember=steps.several(steps.unquoted_prose)(given["remember"]) if "remember" in given else (),
    )


def _check_format(root: Value, fields: Sequence[str]) -> None:
    stated = root.fields().get("format")
    if stated is None:
        root.fields(fields)  # a misspelling is the likelier fault
        raise root.error(f'a scenario starts with "format: {FORMAT}"')
    if (number := steps.parsed(typed_count)(stated)) != FORMAT:
        raise stated.error(
            f"this is scenario format {number}, and cockpit {__version__} reads format {FORMAT}"
        )
