import asyncio
from collections import Counter

from cockpit.model.pod import Pod
from cockpit.probe.curl import probe_over
from cockpit.probe.run import Run
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings
from tests.support import LONGEST_WAIT


class FrozenPod:
    """Its shell starts, takes orders, and never gets the CPU to answer."""

    complaint = ""

    def __init__(self):
        self.orders = 0

    async def write(self, _):
        self.orders += 1

    async def lines(self):
        yield b"ready"
        await asyncio.Event().wait()


async def test_nothing_more_is_started_in_a_pod_that_is_behind(monkeypatch):
    monkeypatch.setattr("cockpit.probe.pacer._LATEST", LONGEST_WAIT)  # Only the Pod may hold requests back.
    pod, results = FrozenPod(), []
    settings = ProbeSettings(rate=20, timeout=0.1, duration=3.5)
    run = Run(lambda _: None, results.append, asyncio.Event())
    await probe_over(pod, Pod("client"), Route("shop", "web", 80, "/"), settings, run)
    why = Counter(result.detail for result in results)
    assert {result.outcome for result in results} == {"client_fault"}
    assert why["heard nothing from its Pod"] == pod.orders < len(results) == 70
    assert why["paused while its Pod was behind"]
