"""Writes the kubectl command that gives an HPA the picked setting."""

import json
import shlex

from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Setup
from cockpit.model.record import Json


def _operations(pick: Setup) -> list[Json]:
    """Patches only what differs from the HPA as it was read, so that its other metrics and rules stay."""
    real, new, metric = pick.real, pick.autoscaler, pick.metric
    assert real
    values: dict[str, object] = {}
    if new.minimum != real.minimum:
        values["minReplicas"] = new.minimum
    if new.maximum != real.maximum:
        values["maxReplicas"] = new.maximum
    index = next(
        n
        for n, each in enumerate(real.metrics)
        if (each.key, each.target_type) == (metric.key, metric.target_type)
    )
    if metric != real.metrics[index]:
        path, value = metric.target_field(index)
        values[path] = value
    window = round(windows(new, pick.settings)[1])
    if new.behavior and not real.behavior:
        values["behavior"] = {"scaleDown": {"stabilizationWindowSeconds": window}}
    elif new.behavior and real.behavior:
        if new.behavior.down != real.behavior.down:
            values["behavior/scaleDown/stabilizationWindowSeconds"] = window
        if new.behavior.up != real.behavior.up:
            values["behavior/scaleUp"] = {}  # the API server fills in the defaults
    return [{"op": "add", "path": f"/spec/{path}", "value": value} for path, value in values.items()]


def _merge_patch(pick: Setup) -> Json:
    target = {"type": "Utilization", "averageUtilization": pick.metric.target}
    spec: Json = {"minReplicas": pick.autoscaler.minimum}
    spec["metrics"] = [{"type": "Resource", "resource": {"name": pick.metric.name, "target": target}}]
    if pick.autoscaler.behavior:
        window = round(windows(pick.autoscaler, pick.settings)[1])
        spec["behavior"] = {"scaleDown": {"stabilizationWindowSeconds": window}}
    return {"spec": spec}


def patch_command(simulation: Simulation) -> str:
    """The command is empty if the pick fails its check, changes nothing, or would be reverted by KEDA."""
    if simulation.tuning is None or not simulation.tuning.pick_holds:
        return ""
    pick = simulation.tuning.pick.setup
    body: Json | list[Json]
    if pick.real and not pick.real.keda:
        name, style, body = pick.real.name, "json", _operations(pick)
    elif simulation.tuning.pick is simulation.today:
        return ""
    elif not pick.real and (pick.metric.source, pick.metric.target_type) == ("Resource", "Utilization"):
        name, style, body = "NAME", "merge", _merge_patch(pick)
    else:
        return ""
    words = ["patch", "hpa", name, f"--type={style}", "-p", json.dumps(body, separators=(",", ":"))]
    return shlex.join(["kubectl", *simulation.kubectl_flags, *words]) if body else ""


def patch_text(simulation: Simulation) -> str:
    """Gives the sentence that introduces the command, or that says why there is none."""
    real = simulation.setup.real
    if simulation.tuning and not simulation.tuning.pick_holds:
        return (
            "No patch is offered, since the pick does not meet the goal on both parts of the trace. "
            "Try a longer trace, or say with --max-overload how much overload you can accept."
        )
    if real and real.keda:
        return f"KEDA would revert a patch of this HPA, so put the setting in ScaledObject {real.keda}."
    if not patch_command(simulation):
        return ""
    if real:
        return "Nothing was changed. This patch applies the pick:"
    return "This patch applies the pick. Put your HPA's name in it; it replaces that HPA's metrics:"
