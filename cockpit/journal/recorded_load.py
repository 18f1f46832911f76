"""Turns the metrics in a recording into a load trace."""

from dataclasses import replace

from cockpit.analysis.simulation.setup import imagined, pod_request, simulated_metric
from cockpit.journal import events
from cockpit.journal.recording import Recording
from cockpit.model.autoscaler import Metric
from cockpit.model.errors import BadInput
from cockpit.model.scaling import HpaInputs
from cockpit.model.trace import Trace

_UNITS = {"cpu": "cores", "memory": "bytes"}


def recorded_load(recording: Recording, wanted: Metric | None) -> tuple[Trace, HpaInputs]:
    """Gives the load of the recording's last workload, with that workload's Pods and HPA.

    The load is the total of the `wanted` metric. By default it is that of the HPA's metric, or else of CPU.
    """
    if not (chapters := recording.folded().chapters()):
        raise BadInput(f"{recording.name} follows no workload, so it holds no load")
    last = chapters[-1]
    inputs = last.hpa.inputs or replace(imagined(last.cluster.settings), pods=tuple(last.objects.pods))
    metric = wanted or simulated_metric(inputs.autoscaler)
    rows: dict[float, float | None] = {}
    following, load = False, None
    for at, event in recording.events:
        if isinstance(event, events.Opened):
            following, load = event.target == last.target, None
        elif isinstance(event, events.Lost) and event.source == "metrics":
            load = None
        elif isinstance(event, events.Measured) and last.hpa.inputs:
            load = _total(event, metric)
        elif isinstance(event, events.PodsMeasured) and not last.hpa.inputs and metric.name == "cpu":
            load = sum(usage.cpu for usage in event.pods.values()) / 1000 if event.pods else None
        else:
            continue
        rows[at] = load if following else None
    if all(load is None for load in rows.values()):
        raise BadInput(f"{recording.name} holds no reading of {metric.label} for {last.target}")
    rows[recording.events[-1][0]] = load if following else None
    trace = Trace.of(recording.name, rows.items(), dated=True, regular=False)
    unit = _UNITS.get(metric.name, "") if metric.from_resource else ""
    request = pod_request(inputs, metric)
    return replace(trace, unit=unit, per_pod=request / 1000 if request else None), inputs


def _total(event: events.Measured, metric: Metric) -> float | None:
    reading = event.readings.get(metric.key)
    return None if reading is None or reading.sum is None else reading.sum / 1000
