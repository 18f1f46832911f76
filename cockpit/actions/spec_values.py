"""Writes a few values of an object's spec, and with a deadline notes there how to put them back."""

import shlex
from copy import deepcopy
from typing import Any

from cockpit.actions.plan import cluster_flags
from cockpit.decode.autoscalers import autoscaler
from cockpit.decode.expiry import annotation, expiry
from cockpit.decode.fields import window_note
from cockpit.kube.client import Client
from cockpit.kube.writes import patch_afresh
from cockpit.model.errors import BadInput, Outdated, Refused
from cockpit.model.expiry import EXPIRY_NOTE, Expiry, Values
from cockpit.model.record import Json
from cockpit.model.workload import Ref
from cockpit.system.user import user_and_machine


class NothingToPutBack(BadInput):
    """The object has these values already, so a deadline would mean nothing."""


def _inside(value: Any, path: str) -> Any:
    for key in filter(None, path.split("/")):
        if isinstance(value, list):
            value = value[int(key)] if int(key) < len(value) else None
        elif value is not None:
            value = value.get(key)
    return value


def values_of(raw: Json, paths: Values) -> Values:
    return {path: _inside(raw["spec"], path) for path in paths}


def metrics_named(raw: Json, paths: Values) -> tuple[str, ...]:
    """Names the HPA's metrics. A path finds a metric by position, so it holds only while these stay."""
    if not any(path.startswith("metrics/") for path in paths) or "scaleTargetRef" not in raw["spec"]:
        return ()
    return tuple(f"{metric.source} {metric.label}" for metric in autoscaler(raw).metrics)


def spec_patch(raw: Json, values: Values) -> Json:
    """Returns the spec of a merge patch. Such a patch replaces a list whole, so each list is copied."""
    spec = {top: deepcopy(raw["spec"].get(top)) for top in (path.partition("/")[0] for path in values)}
    for path, value in values.items():
        parent, _, key = path.rpartition("/")
        _inside(spec, parent)[key] = value
    return spec


def expiring(raw: Json, values: Values, until: float) -> Expiry:
    """Returns the note for a change. If an earlier change still stands, it goes back to before that one."""
    if note := window_note(raw["metadata"]):
        raise Refused(
            f"a maintenance window has changed {raw['metadata']['name']} for the moment ({note}), so "
            "its present values are not the ones to go back to. Try again once the window has put them back."
        )
    earlier, now = expiry(raw["metadata"]) or Expiry(), values_of(raw, values)
    if earlier.problem:
        raise BadInput(f"its annotation {EXPIRY_NOTE} would be lost, and cannot be read: {earlier.problem}")
    standing = [path for path, value in values_of(raw, earlier.after).items() if value == earlier.after[path]]
    if metrics_named(raw, earlier.after) != earlier.metrics:
        standing = [path for path in standing if "/" not in path]
    before = now | {path: earlier.before[path] for path in standing}
    after = {path: earlier.after[path] for path in standing} | values
    moved = [path for path in after if before[path] != after[path]]
    if not moved:
        failure = NothingToPutBack if now == values else BadInput
        raise failure("those are the values that it would go back to, so leave the deadline out")
    before, after = ({path: values[path] for path in moved} for values in (before, after))
    return Expiry(round(until), user_and_machine(), before, after, metrics_named(raw, after))


def restore_command(client: Client, *workloads: Ref) -> str:
    flags = cluster_flags(client, workloads[0].namespace)
    return shlex.join(["cockpit", "restore", *map(str, workloads), *flags])


def _patch_body(raw: Json, values: Values, change: Expiry | None) -> Json:
    noted = {"metadata": {"annotations": {EXPIRY_NOTE: annotation(change)}}} if change else {}
    return {**noted, "spec": spec_patch(raw, values)}


async def write_values(client: Client, ref: Ref, seen: Json, values: Values, change: Expiry | None) -> None:
    def build(fresh: Json) -> Json:
        other_metrics = (
            "metrics" in spec_patch(seen, values) and fresh["spec"].get("metrics") != seen["spec"]["metrics"]
        )
        if other_metrics or (change and expiring(fresh, values, change.until) != change):
            raise Outdated(f"{ref.full_name} changed since the preview; nothing was changed")
        return _patch_body(fresh, values, change)

    def took(raw: Json) -> bool:
        noted = change is None or expiry(raw["metadata"]) == change
        return noted and values_of(raw, values) == values

    await patch_afresh(client, ref, seen["metadata"]["uid"], build, took)
