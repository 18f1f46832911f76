"""The memory and CPU of a class's labs on one host: idle, and with a cockpit's screen open on each.

LABS is their number (default 10), and SECONDS_EACH the length of each measurement (default 60).
Memory is the proportional set size (PSS), in which a page that ten processes share counts a tenth for each.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from cockpit.lab.handle import LabOptions, start_lab
from tests.benchmarks.rivals import install_cockpit
from tests.lab.test_lifetime import processes_in
from tests.support import kubectl
from tests.terminal import Terminal

LABS = int(os.environ.get("LABS", "10"))
SECONDS = float(os.environ.get("SECONDS_EACH", "60"))


def usage(labs):
    """CPU seconds and MiB by pid. A lab's processes, its screen and that one's prober work in its folder."""
    found = {}
    for pid in {pid for lab in labs for pid in processes_in(lab.kubeconfig.parent)}:
        with suppress(OSError):
            pss = re.search(r"(?m)^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
            found[pid] = time.clock_gettime((~pid << 3) | 2), int(pss[1]) / 1024
    return found


async def measure(title, labs):
    await asyncio.sleep(SECONDS / 2)  # so that the start is over
    before, began = usage(labs), time.monotonic()
    await asyncio.sleep(SECONDS)
    after, seconds = usage(labs), time.monotonic() - began
    cores = sum(cpu - before.get(pid, (0, 0))[0] for pid, (cpu, _) in after.items()) / seconds
    mib = sum(memory for _, memory in after.values())
    print(
        f"| {title} | {mib:,.0f} MiB | {mib / LABS:,.0f} MiB | {cores:.2f} | {cores / LABS:.1%} |", flush=True
    )


async def main(folder, stack):
    program, labs, starts = install_cockpit(folder), [], []
    for number in range(LABS):  # Each has a register of its own, as each student has.
        os.environ["COCKPIT_LAB_HOME"], began = str(folder / str(number)), time.monotonic()
        labs.append(stack.enter_context(start_lab(LabOptions(fast=True), lambda _: None)))
        starts.append(time.monotonic() - began)
    ports = [re.search(r"server: (\S+)", lab.kubeconfig.read_text())[1] for lab in labs]
    ports += [await lab.service_url("shop", "web", 80) for lab in labs]
    assert len({port.rpartition(":")[2] for port in ports}) == 2 * LABS, ports

    print(f"{LABS} fast labs on {os.cpu_count()} cores. The slowest start took {max(starts):.0f} s.\n")
    print(f"| {LABS} labs | Memory (PSS) | For each | Cores | For each, of one core |\n|---|---|---|---|---|")
    await measure("Idle", labs)
    screens = []
    for number, lab in enumerate(labs):
        env = {"COCKPIT_LAB_HOME": str(folder / str(number)), "XDG_STATE_HOME": str(folder)}
        screens.append(
            stack.enter_context(Terminal(program, "--lab", env=env, size=(80, 24), cwd=lab.kubeconfig.parent))
        )
        await screens[-1].shows("2/2 ready", "requests were lost")
    await measure("With a screen on each, probing at 20 requests/s", labs)
    for lab, screen in zip(labs, screens, strict=True):
        assert screen.process.poll() is None, screen.screen
        await kubectl(lab, "rollout", "status", "deploy/web", "--timeout=60s")


if __name__ == "__main__":
    if sys.platform != "linux":
        sys.exit("This benchmark reads /proc, and so needs Linux.")
    with tempfile.TemporaryDirectory() as name, ExitStack() as cleaning:
        asyncio.run(main(Path(name), cleaning))
