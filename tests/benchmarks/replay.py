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
    costs = (marks[1] - marks[0], marks[2] - marks[1], (marks[3] - marks[2]) / 10)
    print(
        f"{seconds // 60:>3} min, {len(content) / 1e6:4.1f} MB:",
        "open {:.2f} s, first seek to the end {:.2f} s, later seeks {:.3f} s".format(*costs),
    )
    return costs


if __name__ == "__main__":
    short, long = measure(900), measure(3600)
    print("4 times the length costs", ", ".join(f"{b / a:.1f}x" for a, b in zip(short, long, strict=True)))
