import asyncio
import threading
import time

from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.model.probing import Outcome, Result
from cockpit.probe.pacer import pace
from cockpit.probe.run import Run
from cockpit.probe.settings import ProbeSettings
from cockpit.probe.thread import in_own_thread
from cockpit.system.tasks import task_group
from tests.support import until


async def test_requests_go_out_while_the_main_loop_is_held():
    sent, results, enough, stop = [], [], threading.Event(), asyncio.Event()

    async def request():
        sent.append(time.time())
        if len(sent) >= 10:
            enough.set()
        return Result(sent[-1], Outcome.OK)

    async def send(_, probe):
        await pace(request, ProbeSettings(rate=50, duration=60), probe.report, probe.stop)

    client = Client(Context("c", "shop", {"server": "http://127.0.0.1:1"}, {}))
    async with task_group() as group:
        group.create_task(in_own_thread(client, send, Run(print, results.append, stop)))
        await until(lambda: sent)
        assert enough.wait(20)  # this blocks the loop, as a long repaint does
        stop.set()
    assert sum(result.outcome == Outcome.OK for result in results) == len(sent)
