"""No gate of a window opens just because a read was refused."""

import asyncio
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cockpit.actions.maintenance import cluster_gates
from cockpit.actions.maintenance.cluster_gates import NodesBack, PodsReadyAgain, ResidentsBack
from cockpit.actions.maintenance.gate import Turn, wait_for
from cockpit.actions.maintenance.operators_healthy import OperatorsHealthy
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.step_check import StepIsAsAgreed
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.analysis.window.consent import doubts_of
from cockpit.analysis.window.obstacles import EndpointUnread, HeartbeatUnread, ResidentNotBack
from cockpit.engine.files import connection_to_files
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError, Refused
from cockpit.model.window import Awaited, NodeStep, Touched, Window, WindowOptions, Work
from cockpit.model.workload import Ref
from cockpit.present.words.gates import obstacle_text
from cockpit.sources.drain import read_for_nodes
from cockpit.sources.saved.files import read_files
from tests.analysis.dumps import app, as_whole_dump, machine, protection, write_list


@pytest.fixture
def turn_among(tmp_path):
    """Gives node a's turn in a cluster that a file holds, for a user who may not list the `unread` kinds."""

    async def make(objects, unread=(), timeout=0, **step):
        file = write_list(tmp_path / "dump.json", as_whole_dump([machine("a"), machine("b"), *objects]))
        client = connection_to_files(read_files([file], None), None).client
        cluster = await read_for_nodes(client, ["a"])
        cluster = replace(cluster, unread={kind: Unread(kind) for kind in unread})
        window = Window("id", "prod", 0, (NodeStep("a", **step),))
        stored = StoredWindow(window, WindowOptions(work=Work.COMMAND, timeout=timeout))
        live = SimpleNamespace(cluster=cluster, lost=None, changes=0, next_change=asyncio.sleep)
        return Turn(client, live, Progress(WindowStore(tmp_path), stored, lambda _: None), ("a",))

    return make


def refuse(monkeypatch, client, resource):
    get = client.get

    async def guarded(path, **params):
        if f"/{resource}" in path:
            raise ApiError(403, {"message": f"{resource} is forbidden"})
        return await get(path, **params)

    monkeypatch.setattr(client, "get", guarded)


async def test_an_operator_that_cannot_be_asked_stops_the_window_and_a_resume_agrees(turn_among, monkeypatch):
    budget = protection("mail", 2, 1)
    owner = {"apiVersion": "example.com/v1", "kind": "Queue", "name": "mail", "uid": "q", "controller": True}
    budget["metadata"]["ownerReferences"] = [owner]
    turn = await turn_among([*app("mail", "ab"), budget], timeout=0.001)
    turn.client.located["Queue", "example.com"] = ("apis/example.com/v1", "queues", True)
    refuse(monkeypatch, turn.client, "queues")
    with pytest.raises(Refused, match=r"Queue shop/mail .* you may not read its status\. If you resume"):
        await wait_for(OperatorsHealthy(turn))
    assert await OperatorsHealthy(turn).obstacles() == []


async def test_an_unseen_secret_holds_a_step_until_it_is_agreed_to(turn_among):
    turn = await turn_among(app("web", "ab", container={"envFrom": [{"secretRef": {"name": "it"}}]}))
    gate = StepIsAsAgreed(turn, (), awaits_new_node=False, whatever_the_plan=False)
    (found,) = await gate.obstacles()
    assert "The replacements of shop/web start only if the secrets" in obstacle_text(found)
    turn.progress.agree_to(doubts_of(gate.check, gate.check.steps[0]))
    assert await gate.obstacles() == []


async def test_a_node_whose_lease_is_unread_is_back_only_once_silence_would_show(turn_among, monkeypatch):
    turn = await turn_among([], work_ended=time.time())
    refuse(monkeypatch, turn.client, "leases")
    monkeypatch.setattr(cluster_gates, "_SILENCE_SECONDS", 3600)
    assert [type(each) for each in await NodesBack(turn).obstacles()] == [HeartbeatUnread]
    turn.progress.save_step("a", work_ended=time.time() - 3601)
    assert await NodesBack(turn).obstacles() == []


@pytest.mark.parametrize("unread", [(), ("DaemonSet",)])
async def test_a_daemon_set_that_cannot_be_listed_is_not_taken_for_deleted(turn_among, unread):
    agent = Ref("DaemonSet", "shop", "agent")
    turn = await turn_among([], unread, residents=(agent,))
    assert await ResidentsBack(turn).obstacles() == ([ResidentNotBack(agent, "a")] if unread else [])


async def test_a_service_that_cannot_be_listed_is_not_taken_to_have_a_primary(turn_among):
    db = Touched(Ref("StatefulSet", "shop", "db"), 2, primary_services=("db-rw",))
    turn = await turn_among(app("db", "bb", kind="StatefulSet"), ("Service",), touched=(db,))
    found = await PodsReadyAgain(turn, Awaited.REPLACEMENTS, node_is_out=True).obstacles()
    assert found == [EndpointUnread(Ref("Service", "shop", "db-rw", "v1"))]
