"""Shows each change that a lesson makes as a command, and as the lines of the manifest that it alters."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cockpit.drill.excerpts import as_yaml, without_secret_values
from cockpit.drill.manifests import Manifest
from cockpit.drill.scenario import Scenario
from cockpit.drill.steps import ScenarioStep
from cockpit.engine import Plan
from cockpit.model.action import Verb
from cockpit.model.lesson import ManifestLine, ShownChange
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clean

_LONGEST_PATCH = 200  # A longer one would be written in a file.
_BOUNDS = {"min": "minReplicas", "max": "maxReplicas"}


def shown_change(step: ScenarioStep, plan: Plan, scenario: Scenario, snapshot: Snapshot) -> ShownChange:
    words = _without_cluster_flags(plan.command, snapshot)
    if step.verb == Verb.PATCH:
        body = step.options["with"]
        typed = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
        if len(typed) <= _LONGEST_PATCH and isinstance(body, dict) and without_secret_values(body) == body:
            words = [*(word for word in words[:-1] if word != "--type=strategic"), "-p", typed]
        else:
            words[-1] = "--patch-file=patch.yaml"
        words[2] = step.options["object"]  # as its author wrote it, such as hpa/web
    if step.verb == Verb.APPLY:
        words[-1] = f"{step.options['manifests'][0].content['kind'].lower()}.yaml"
    lines = tuple(_lines(step, plan, scenario, snapshot))
    return ShownChange(clean(shlex.join(words)), lines, for_a_log=plan.command)


def shown_window(options: Mapping[str, Any]) -> ShownChange:
    """kubectl has no command for a window, so this shows ours."""
    words = ["cockpit", "maintain", "-l", options["selector"]]
    words += [f"--{name}" for name in ("fix", "dry-run") if options.get(name)]
    words += ["--probe", options["probe"]] if "probe" in options else []
    words += [] if options.get("dry-run") else ["--yes"]  # With this and no --exec, the window is a drill.
    return ShownChange(shlex.join(words))


def _without_cluster_flags(command: str, snapshot: Snapshot) -> list[str]:
    """The flags that choose the cluster and the namespace would fill the line, and teach nothing."""
    words = shlex.split(command)
    for flags in (list(snapshot.cluster.flags), ["-n", snapshot.target.namespace]):
        starts = (start for start in range(len(words)) if words[start : start + len(flags)] == flags)
        if (start := next(starts, None)) is not None:
            del words[start : start + len(flags)]
    return words


def _lines(step: ScenarioStep, plan: Plan, scenario: Scenario, snapshot: Snapshot) -> Iterator[ManifestLine]:
    options, workload = step.options, str(snapshot.target)
    match step.verb:
        case Verb.PATCH if isinstance(options["with"], dict):
            yield from _leaves(f"{options['object']} ", without_secret_values(options["with"]))
        case Verb.PATCH:
            for each in filter(lambda each: isinstance(each, dict), options["with"]):
                path = [part for part in str(each.get("path")).split("/") if part]
                body = each.get("value")
                for part in reversed(path):
                    body = {part: body}
                yield from _leaves(f"{options['object']} ", without_secret_values(body))
        case Verb.APPLY:
            for manifest in options["manifests"]:
                yield from _new_lines(manifest, scenario.manifests)
        case Verb.SCALE:
            yield ManifestLine(f"{workload} spec", f"replicas: {plan.action.replicas}")
        case Verb.BOUNDS:
            hpa = f"hpa/{snapshot.hpa.inputs.autoscaler.name}" if snapshot.hpa.inputs else "hpa"
            yield from _leaves(f"{hpa} ", {"spec": {_BOUNDS[k]: options[k] for k in _BOUNDS if k in options}})
            if "target" in options:
                yield ManifestLine(f"{hpa} spec.metrics[0]", f"target: {options['target']:g}")
        case Verb.SET_IMAGE:
            for given in options["image"].split():
                container, _, image = given.rpartition("=")
                yield ManifestLine(
                    f"{workload} spec.template.spec.containers[{container or 0}]", f"image: {image}"
                )
        case Verb.RESTART:
            within = f"{workload} spec.template.metadata.annotations"
            yield ManifestLine(within, "kubectl.kubernetes.io/restartedAt: (the time)")
        case Verb.PAUSE | Verb.RESUME:
            yield from _leaves(f"{workload} ", {"spec": {"paused": step.verb == Verb.PAUSE}})
        case Verb.CORDON | Verb.DRAIN | Verb.UNCORDON:
            closed = step.verb != Verb.UNCORDON
            yield from _leaves(f"node/{plan.action.node} ", {"spec": {"unschedulable": closed}})
        case _:
            for line in plan.diff:
                if line[:1] in "+-" and (text := line[1:].strip(" -")) and not text.startswith("value:"):
                    yield ManifestLine(f"{workload} spec.template", text, removed=line[0] == "-")


def _new_lines(manifest: Manifest, earlier: Sequence[Manifest]) -> list[ManifestLine]:
    """Gives the lines that differ from the scenario's first manifest of the object, or all if none does."""

    def lines_of(each: Manifest) -> list[ManifestLine]:
        rest = {key: value for key, value in each.content.items() if key not in ("apiVersion", "kind")}
        found = _leaves(f"{each.ref('')} ", without_secret_values(rest))
        return [line for line in found if line.within != f"{each.ref('')} metadata"]

    known = [line for each in earlier if each.label == manifest.label for line in lines_of(each)]
    lines = lines_of(manifest)
    return [line for line in lines if line not in known] or lines


def _leaves(within: str, value: Any) -> Iterator[ManifestLine]:
    """Gives a line for each field that holds a plain value. `within` ends in a space until it has a field."""
    if not isinstance(value, dict):
        return
    if value.get("$patch") == "delete":
        outer, _, key = within.rpartition(".")
        yield ManifestLine(clean(outer), clean(f"{key}: …"), removed=True)
        return
    for key, inner in value.items():
        deeper = f"{within}{key}" if within.endswith(" ") else f"{within}.{key}"
        if inner and isinstance(inner, dict):
            yield from _leaves(deeper, inner)
        elif inner and isinstance(inner, list) and all(isinstance(item, dict) for item in inner):
            for index, item in enumerate(inner):
                rest = {name: part for name, part in item.items() if name != "name"}
                yield from _leaves(f"{deeper}[{item.get('name', index)}]", rest)
        elif inner is None:
            yield ManifestLine(clean(within), clean(f"{key}: …"), removed=True)
        elif key != "$patch":
            text = f"{key}: {as_yaml(inner, flow=True)}" if isinstance(inner, list) else as_yaml({key: inner})
            yield ManifestLine(clean(within), clean(text))
