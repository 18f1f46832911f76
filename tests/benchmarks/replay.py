"""Opening and seeking a recording, at a quarter of an hour and at an hour: the bundled one, repeated."""

import json
import time

from cockpit.cli.recording import bundled_recording
from cockpit.engine.replay import ReplayEngine
from cockpit.journal.codec import encode
from cockpit.journal.events import Opened, Probed
from cockpit.journal.recording import FORMAT, parse_recording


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


def measure(seconds):
    content, marks = stretched(seconds), [time.process_time()]
    engine = ReplayEngine(parse_recording(content, "benchmark"))
    marks.append(time.process_time())
    engine.seek(engine.end)
    marks.append(time.process_time())
    for tenth in range(9, -1, -1):
        engine.seek(engine.start + seconds * tenth / 10)
    marks.append(time.process_time())
    return marks[1] - marks[0], marks[2] - marks[1], (marks[3] - marks[2]) / 10


if __name__ == "__main__":
    runs = [(measure(900), measure(3600)) for _ in range(3)]
    for index, name in enumerate(("open", "first seek to the end", "later seeks")):
        short, long = (min(run[length][index] for run in runs) for length in (0, 1))
        print(f"{name}: 15 min {short:.3f} s, 60 min {long:.3f} s, {long / short:.1f}x for 4x the length")
