"""The prober's rate beside a live UI, its top rate against `hey`'s, and its memory. Needs Linux and `hey`.

It fails unless the rate holds within 1%, and the memory stays flat.
"""

import asyncio
import multiprocessing
import os
import random
import re
import resource
import selectors
import shutil
import socket
import statistics
import sys
import time
from pathlib import Path

from textual.events import Key

from cockpit.engine.local import LocalEngine
from cockpit.journal import events
from cockpit.model.action import Verb
from cockpit.model.probing import Outcome, Result, VantagePoint
from cockpit.model.workload import Ref
from cockpit.probe.settings import ProbeSettings
from tests.support import run
from widgets.app import Cockpit

RATE, SECONDS = 500, 10
REPLY = b'HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 19\r\n\r\n{"version":"1.6.0"}'


def serve(listener, core, arrivals):
    """Keeps the number of requests, and the times of the first and the last."""
    os.sched_setaffinity(0, {core})
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
                continue
            selector.unregister(key.fileobj)
            try:
                with key.fileobj as connection:
                    if connection.recv(4096):
                        now = time.monotonic()
                        arrivals[:] = arrivals[0] + 1, arrivals[1] or now, now
                        connection.send(REPLY)
            except OSError:
                continue


def served_rate(arrivals):
    number, first, last = arrivals
    arrivals[:] = 0, 0, 0
    return (number - 1) / (last - first)


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def beside_the_ui(url, arrivals):
    engine, waits = LocalEngine(), []
    engine.emit(events.Opened("bench", Ref("Deployment", "shop", "web")))
    app = Cockpit(engine)
    async with engine, app.run_test(size=(120, 40)):
        cpu, began = cpu_seconds(), time.monotonic()
        await engine.perform(engine.plan_for_url(Verb.PROBE, url, ProbeSettings(rate=RATE, duration=SECONDS)))
        while engine.prober.running:
            pane, pressed = len(waits) % 5, time.perf_counter()
            app.post_message(Key(str(pane + 1), str(pane + 1)))
            async with asyncio.timeout(5):
                while app.focused is not app.panes[pane]:
                    await asyncio.sleep(0.001)
            waits.append((time.perf_counter() - pressed) * 1000)
            await asyncio.sleep(0.25)
        share = (cpu_seconds() - cpu) / (time.monotonic() - began)
    tally, served = engine.snapshot.traffic.tally, arrivals[0]
    rate = served_rate(arrivals)
    print(
        f"asked {RATE}/s for {SECONDS} s: the server saw {served:.0f} at {rate:.1f}/s, the tally holds "
        f"{tally.plain.outcomes}, not counted {tally.faults}; {share:.0%} of the core\n"
        f"{len(waits)} keys answered in a median of {statistics.median(waits):.0f} ms, "
        f"at worst {max(waits):.0f} ms"
    )
    return abs(rate / RATE - 1) < 0.01 and served == tally.plain.requests >= RATE * SECONDS * 0.99


async def top_rate(url, arrivals):
    """The highest rate, in steps of a quarter, that is held within 1% with nothing lost or dropped."""
    held = 0
    for rate in (round(RATE * 1.25**step) for step in range(13)):
        async with LocalEngine() as engine:
            await engine.perform(engine.plan_for_url(Verb.PROBE, url, ProbeSettings(rate=rate, duration=3)))
            await engine.prober.finished()
        if served_rate(arrivals) < rate * 0.99 or engine.snapshot.traffic.tally.plain.outcomes != {
            Outcome.OK: rate * 3
        }:
            break
        held = rate
    report = (await run("hey", "-z", "3s", "-c", "10", "-cpus", "1", "-disable-keepalive", url)).out
    theirs = float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])
    print(f"top rate {held}/s, hey {theirs:.0f}/s: ratio {held / theirs:.2f}")


def memory():
    engine, chance, sizes = LocalEngine(), random.Random(1), []
    engine.emit(events.Opened("bench", Ref("Deployment", "shop", "web")))
    engine.emit(events.ProbeStarted(VantagePoint("bench", ""), RATE))
    start = time.time()
    for batch in range(10_000):
        sent = start + batch * 100 / RATE
        outcome = Outcome.TIMEOUT if batch % 20 == 0 else Outcome.OK
        results = (
            Result(sent + n / RATE, outcome, chance.lognormvariate(-5, 1), str(n % 3)) for n in range(100)
        )
        engine.fold.apply(sent, events.Probed(tuple(results)))
        if batch + 1 in (2_000, 10_000):
            sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6)
    counted = engine.snapshot.traffic.tally.plain.requests
    print(f"resident after 200,000 results {sizes[0]:.1f} MB, after {counted:,} {sizes[1]:.1f} MB")
    return sizes[1] - sizes[0] < 1


def main():
    if not shutil.which("hey"):
        sys.exit("hey is not on PATH; Debian and conda-forge both have it")
    cores, arrivals = sorted(os.sched_getaffinity(0)), multiprocessing.RawArray("d", 3)
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    multiprocessing.Process(target=serve, args=(listener, cores[-1], arrivals), daemon=True).start()
    os.sched_setaffinity(0, {cores[0]})  # the UI, the prober's process and hey inherit this one core
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    flat = memory()
    held = asyncio.run(beside_the_ui(url, arrivals))
    asyncio.run(top_rate(url, arrivals))
    sys.exit(0 if flat and held else "missed: the rate must hold within 1%, and memory must stay flat")


if __name__ == "__main__":
    main()
