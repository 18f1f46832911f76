"""The simulator beside real time, tuning beside one run, and a trace beside itself three times over.

COCKPIT_TRACES names a folder of CSV traces. Without it, two weeks of bursty load are made up.
"""

import os
import statistics
import time
from pathlib import Path
from random import Random

from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Choices, imagined, set_up
from cockpit.analysis.simulation.tuning import tune
from cockpit.decode.trace.table import Hints
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.trace import Trace
from cockpit.sources.trace_file import read_csv_trace


def traces():
    if folder := os.environ.get("COCKPIT_TRACES"):
        return [read_csv_trace(file, file.name, Hints()) for file in sorted(Path(folder).glob("*.csv"))]
    random = Random(0)
    return [Trace.of("made up", [(300 * n, random.expovariate(1 / 60)) for n in range(4032)], False)]


def cpu_seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(trace):
    choices = Choices(statistics.mean(trace.loads) / 2, target=60, minimum=2, maximum=20)
    setup, length = set_up(imagined(ControllerSettings()), choices), trace.seconds + trace.times[1]
    rows = [
        (turn * length + at, load)
        for turn in range(3)
        for at, load in zip(trace.times, trace.loads, strict=True)
    ]
    longer = Trace.of("", rows, False)
    works = (
        lambda: Simulation.of(trace, setup),
        lambda: list(tune(trace, Simulation.of(trace, setup).today, None)),
        lambda: Simulation.of(longer, setup),
    )
    turns = [list(map(cpu_seconds, works)) for _ in range(3)]
    once, tuning, threefold = map(statistics.median, zip(*turns, strict=True))
    print(
        f"{trace.name}: one run {once:.2f} s, {trace.seconds / once:,.0f} times real time (at least 500,000)"
    )
    print(f"  tuning {tuning / once:.1f} runs (under 20); three times the trace {threefold / once:.1f} runs")


if __name__ == "__main__":
    for each in traces():
        measure(each)
