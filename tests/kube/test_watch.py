"""Whose fault it is when a list cannot be read, and a watch under a flood."""

import asyncio
import json
from contextlib import aclosing

import pytest
from aiohttp import web

from cockpit.kube.client import Client
from cockpit.kube.flood import Flood, without_passing_statuses
from cockpit.kube.kubeconfig import Context
from cockpit.kube.watch import follow
from tests.kube.proxies import Server

POD = {"metadata": {"name": "a", "resourceVersion": "1"}}


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ({"metadata": POD["metadata"], "items": [POD]}, "internal error while reading /pods: KeyError"),
        ({"metadata": POD["metadata"], "items": [7]}, "malformed data"),
        ({"items": []}, "malformed data"),
    ],
)
async def test_a_decoder_that_fails_is_ours_and_a_broken_list_is_the_servers(page, words):
    async def answer(_):
        return web.json_response(page)

    async with (
        Server(answer) as server,
        aclosing(Client(Context("c", "shop", {"server": server.url}, {}))) as client,
    ):
        first = await anext(follow(client, "/pods", lambda raw: raw["absent"]))
    assert words in str(first.error)


def version(raw):
    return int(raw["metadata"]["resourceVersion"])


def test_only_a_status_that_is_replaced_at_once_is_left_out():
    changes = [("ADDED", "a", 1), *[("MODIFIED", "a", 1)] * 2, ("MODIFIED", "a", 2), ("MODIFIED", "b", 2)]
    changes += [("DELETED", "b", 2), *[("MODIFIED", "c", None)] * 2]
    events = [
        (kind, {"metadata": {"uid": uid, "generation": generation, "resourceVersion": number}})
        for number, (kind, uid, generation) in enumerate(changes)
    ]
    assert [version(raw) for _, raw in without_passing_statuses(events)] == [0, 2, 3, 4, 5, 6, 7]


async def test_a_flood_of_events_arrives_whole_and_in_order():
    async def answer(request):
        if "watch" not in request.query:
            return web.json_response({"metadata": POD["metadata"], "items": []})
        response = web.StreamResponse()
        await response.prepare(request)
        for number in range(500):
            event = {"type": "MODIFIED", "object": {"metadata": {"resourceVersion": str(number)}}}
            await response.write(json.dumps(event).encode() + b"\n")
            await asyncio.sleep(0)
        return await asyncio.Future()

    async with (
        Server(answer) as server,
        aclosing(Client(Context("c", "shop", {"server": server.url}, {}))) as client,
        aclosing(follow(client, "/pods", version, flood=Flood())) as changes,
    ):
        await anext(changes)
        assert [(await anext(changes)).item for _ in range(500)] == list(range(500))
