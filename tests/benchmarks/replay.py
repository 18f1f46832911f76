"""Opening and seeking a recording, at a quarter of an hour and at an hour: the bundled one, repeated.

It fails if, in the longer recording, a seek holds the screen up for over twice as long, or takes over twice
as long once the replay has read ahead.
"""

import asyncio
import io
import json
import sys
import time

from cockpit.cli.recording import bundled_recording
from cockpit.engine.replay import ReplayEngine
from cockpit.journal.codec import encode
from cockpit.journal.events import Opened, Probed
from cockpit.journal.recording import FORMAT, parse_recording
from cockpit.system.tasks import background
from tests.support import until

AT_ONCE, STALL, LATER = "seek to the end, at once", "its longest stall", "a seek once prepared"
LIMITS = {STALL: 2, LATER: 2}  # for 4 times the length


def stretched(seconds):
    events = bundled_recording().events
    start, length = events[0][0], events[-1][0] - events[0][0] + 1
    lines = [{"kind": "cockpit-recording", "format": FORMAT}]
    for turn in range(int(seconds // length) + 1):
        for at, event in events:
            if at + turn * length - start < seconds and not (turn and isinstance(event, Opened)):
                raw = encode(event)
                for result in raw["results"] if isinstance(event, Probed) else ():
                    result["sent"] += turn * length
                lines.append([at + turn * length, raw])
    return "\n".join(map(json.dumps, lines)).encode()


async def arrival(engine, seconds):
    """Seeks as a key does. The CPU time until it is there, and the longest for which nothing else ran."""
    began = time.process_time()
    engine.skip(seconds)
    longest = time.process_time() - began
    while engine.seeking:
        before = time.process_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.process_time() - before)
    return time.process_time() - began, longest


async def measure(seconds):
    content, began = io.BytesIO(stretched(seconds)), time.process_time()
    recording = parse_recording(content, "benchmark")
    hasty, patient = ReplayEngine(recording), ReplayEngine(recording)
    hasty.paused = patient.paused = True
    figures = {"open": time.process_time() - began}
    async with background() as tasks:
        tasks.start(hasty.play())
        figures[AT_ONCE], figures[STALL] = await arrival(hasty, seconds)
    async with background() as tasks:
        tasks.start(patient.play())
        await until(lambda: patient.prepared, 120)
        steps = [seconds, *[-seconds / 10] * 9]
        figures[LATER] = sum([(await arrival(patient, step))[0] for step in steps]) / len(steps)
    return figures


if __name__ == "__main__":
    runs, met = [[asyncio.run(measure(seconds)) for seconds in (900, 3600)] for _ in range(3)], True
    for name in runs[0][0]:
        short, long = (min(run[length][name] for run in runs) for length in (0, 1))
        limit = f" (at most {LIMITS[name]})" if name in LIMITS else ""
        print(f"{name}: 15 min {short:.3f} s, 60 min {long:.3f} s, {long / short:.1f}x{limit}")
        met &= name not in LIMITS or long / short <= LIMITS[name]
    sys.exit(not met)
