"""The order of a drain's own requests, which a real server cannot be made to interleave on cue."""

import asyncio

import pytest
from aiohttp import web

from cockpit.actions.drain import empty_node
from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.model.errors import Refused
from cockpit.model.history import EvictionState
from tests.analysis.build import pod
from tests.kube.proxies import Server


async def test_a_pod_that_was_being_read_when_another_failed_is_not_evicted():
    failed, evicted = asyncio.Event(), []

    async def answer(request):
        *_, before, last = request.path.split("/")
        if last == "eviction":
            evicted.append(before)
            return web.json_response({"kind": "Status", "message": "no"}, status=403)
        if last == "pods":
            return web.json_response({"kind": "Status", "message": "later"}, status=503)
        if last == "slow":
            await failed.wait()
        return web.json_response({"metadata": {"uid": last, "name": last}, "spec": {"containers": []}})

    def emit(event):
        if any(eviction.state is EvictionState.FAILED for eviction in event.evictions):
            failed.set()

    async with Server(answer) as server:
        client = Client(Context("c", "shop", {"server": server.url}, {}))
        with pytest.raises(Refused, match="shop/guarded could not be evicted"):
            await empty_node(client, [pod("slow", "n"), pod("guarded", "n")], DrainPlan("n", ()), emit, 0)
        await client.aclose()
    assert evicted == ["guarded"]
