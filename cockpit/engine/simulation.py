"""Plays a trace to an HPA: one of the cluster's, a recorded one, or one that is only imagined."""

from dataclasses import replace
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.actions.plan import cluster_flags
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Choices, imagined, pod_request, set_up, simulated_metric
from cockpit.analysis.simulation.tuning import MOST_RUNS, Tuning, tune
from cockpit.decode.trace.table import Hints
from cockpit.journal.recorded_load import recorded_load
from cockpit.journal.recording import is_recording, read_recording
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.trace import RangeQuery, Trace
from cockpit.sources.prometheus import query_trace
from cockpit.sources.trace_file import read_csv_trace
from cockpit.system.progress import counted
from cockpit.system.tasks import in_thread

if TYPE_CHECKING:
    from cockpit.engine.connection import Connection
    from cockpit.engine.live import LiveEngine


@record
class TraceFile:
    file: Traversable
    name: str
    hints: Hints = Hints()


@record
class LiveHpa:
    inputs: HpaInputs
    connection: "Connection"

    @classmethod
    def on_screen(cls, engine: "LiveEngine") -> "LiveHpa | None":
        inputs = engine.snapshot.hpa.inputs
        return cls(inputs, engine.connection) if inputs else None


async def simulate(
    source: TraceFile | RangeQuery, choices: Choices, hpa: LiveHpa | None, flags: tuple[str, ...] = ()
) -> Simulation:
    """`flags` are the controller manager's flags. They are used only if there is no cluster to ask."""
    inputs = hpa.inputs if hpa else imagined(ControllerSettings())
    if isinstance(source, RangeQuery):
        set_up(inputs, choices)  # so that a wrong flag costs no query
        trace = await query_trace(source)
    else:
        trace, inputs = await in_thread(partial(_read, source, inputs, hpa is not None))
    if flags and not hpa:
        inputs = replace(inputs, settings=inputs.settings.with_flags(flags, "the given flags"))
    setup = set_up(inputs, replace(choices, per_pod=trace.per_pod) if choices.per_pod is None else choices)
    simulation = await in_thread(partial(Simulation.of, trace, setup))
    if not hpa:
        return simulation
    reach = cluster_flags(hpa.connection.client, inputs.autoscaler.target.namespace)
    return replace(simulation, kubectl_flags=tuple(reach))


def _read(source: TraceFile, inputs: HpaInputs, named: bool) -> tuple[Trace, HpaInputs]:
    if not (isinstance(source.file, Path) and is_recording(source.file)):
        return read_csv_trace(source.file, source.name, source.hints), inputs
    wanted = simulated_metric(inputs.autoscaler) if named else None
    trace, recorded = recorded_load(read_recording(source.file), wanted)
    if named:  # whose request may have changed since
        request = pod_request(inputs, simulated_metric(inputs.autoscaler))
        return replace(trace, per_pod=request / 1000 if request else None), inputs
    return trace, replace(recorded, autoscaler=replace(recorded.autoscaler, name="", behavior=None))


async def tuned(simulation: Simulation, allowed_share: float | None) -> Simulation:
    steps = tune(simulation.trace, simulation.today, allowed_share)
    tuning = Tuning((simulation.today,), allowed_share)
    for _ in counted(range(MOST_RUNS), "Trying other settings"):
        if (further := await in_thread(partial(next, steps, None))) is None:
            break
        tuning = further
    return replace(simulation, tuning=tuning)
