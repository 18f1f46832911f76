"""Which cluster a stored thing belongs to, as told from the UIDs that a server gives."""

import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from aiohttp import web

from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.actions.maintenance.whereabouts import find_window
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.history import NodeChange
from tests.kube.proxies import Server

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "window-format-1.json"
FORBIDDEN = None


@asynccontextmanager
async def cluster_with(uids):
    """Gives a client of a server that has objects with these names and UIDs."""

    async def answer(request):
        name = request.path.rpartition("/")[2]
        if name == "leases":
            metadata = {"namespace": "kube-system", "uid": "lease", "resourceVersion": "1"}
            lease = {"metadata": metadata, "spec": {"holderIdentity": uids.get("cockpit-window")}}
            return web.json_response({"items": [lease] if "cockpit-window" in uids else []})
        if uids.get(name):
            return web.json_response({"metadata": {"uid": uids[name]}})
        return web.json_response({"kind": "Status"}, status=403 if name in uids else 404)

    async with Server(answer) as server:
        client = Client(Context("c", "shop", {"server": server.url}, {}))
        yield client
        await client.aclose()


@pytest.mark.parametrize("system_when_noted", ["one", FORBIDDEN])
@pytest.mark.parametrize("may_read_system", [True, False])
async def test_an_entry_follows_its_cluster_and_not_its_address(tmp_path, system_when_noted, may_read_system):
    here, moved = StateFolders(tmp_path, "port-1"), StateFolders(tmp_path, "port-2")
    async with cluster_with({"kube-system": system_when_noted, "a": "first-a"}) as client:
        await ChangedNodeList(client, here).add("a", NodeChange.CORDONED, "kubectl uncordon a")
    async with cluster_with(
        {"kube-system": "two" if may_read_system else FORBIDDEN, "a": "other-a"}
    ) as client:
        assert await ChangedNodeList(client, here).entries() == []
        await ChangedNodeList(client, here).remove("a", NodeChange.CORDONED)
    async with cluster_with(
        {"kube-system": "one" if may_read_system else FORBIDDEN, "a": "first-a"}
    ) as client:
        changed_nodes = ChangedNodeList(client, moved)
        assert [(e.node, e.restore) for e in await changed_nodes.entries()] == [("a", "kubectl uncordon a")]
        await changed_nodes.remove("a", NodeChange.CORDONED)
        assert await changed_nodes.entries() == []


async def test_a_change_that_cannot_be_noted_is_refused(tmp_path):
    (tmp_path / "file").touch()
    async with cluster_with({"a": "uid"}) as client:
        with pytest.raises(NotAllowed, match="XDG_STATE_HOME"):
            await ChangedNodeList(client, StateFolders(tmp_path / "file", "")).add(
                "a", NodeChange.CORDONED, ""
            )


async def window_in(client, root, address):
    return await find_window(client, ChangedNodeList(client, StateFolders(root, address)))


async def test_a_released_window_is_known_by_its_nodes_or_its_lease(tmp_path):
    (tmp_path / "port-1").mkdir()
    shutil.copy(FORMAT_1, tmp_path / "port-1" / "window.json")
    window = json.loads(FORMAT_1.read_text())["window"]
    node = window["steps"][1]
    for address, objects, is_found in (
        ("port-1", {node["node"]: "another uid"}, False),
        ("port-2", {node["node"]: node["uid"]}, True),
        ("port-2", {"cockpit-window": window["id"]}, True),
    ):
        async with cluster_with(objects) as client:
            assert bool(await window_in(client, tmp_path, address)) == is_found


async def test_a_damaged_window_stands_in_the_way_of_its_own_cluster_only(tmp_path):
    (tmp_path / "port-1").mkdir()
    (tmp_path / "port-1" / "window.json").write_text("{")
    async with cluster_with({"kube-system": "one"}) as client:
        assert await window_in(client, tmp_path, "port-2") is None
        with pytest.raises(BadInput, match="damaged"):
            await window_in(client, tmp_path, "port-1")
