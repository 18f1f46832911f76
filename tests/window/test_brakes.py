"""Windows that hold, pause and spread Pods again, on the real control plane."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from cockpit.engine import Amendments, pause_window
from cockpit.engine.live import LiveEngine
from cockpit.engine.maintenance import Maintenance
from cockpit.kube.paths import path
from cockpit.lab import conda
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, Ending, Expect, Phase, Work
from cockpit.present.report.window import window_sections
from cockpit.system.tasks import background
from tests.analysis.scripted import start_scripted_lab, workload
from tests.simulation.test_prometheus import programs  # noqa: F401
from tests.support import cockpit, connection_to, run, until
from tests.window.stage import options, stage_on, time_out_only_at
from tests.window.towns import budget, container, deployment, service, settled

pytestmark = pytest.mark.cluster

SPACE = "brakes"
RECIPES = Path(__file__).parents[2] / "docs" / "maintenance.md"
DRILL = replace(options(), work=Work.NOTHING)


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def stage(scripted_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    async with stage_on(scripted_lab) as stage:
        if not await stage.client.find(path("Namespace", None, SPACE)):
            await stage.script.namespace(SPACE)
        yield stage
        async with stage.maintenance() as maintenance:
            if await maintenance.unfinished():
                await maintenance.abort()
        await stage.clear(SPACE)


async def put(stage, node, *manifests):
    """Adds a node, and has these Pods land on it."""
    others = [raw["metadata"]["name"] for raw in await stage.client.list(path("Node"))]
    for name in others:
        await stage.script.cordon(name)
    await stage.script.node(node)
    for manifest in manifests:
        await stage.script.apply(SPACE, manifest)
    await settled(stage, SPACE)
    for name in others:
        await stage.client.patch(path("Node", None, name), {"spec": {"unschedulable": None}})
        await stage.script.tainted(name, False)


@asynccontextmanager
async def running(stage, nodes, chosen):
    """Yields the window's task, and a function that returns the window as it is now."""
    async with (
        connection_to(stage.lab) as connection,
        LiveEngine(connection) as engine,
        background() as tasks,
    ):
        maintenance = Maintenance(engine)
        task = tasks.start(maintenance.start(await maintenance.propose(list(nodes), "", chosen), stage))
        await until(lambda: engine.snapshot.window)
        yield task, lambda: engine.snapshot.window


def holds(window, awaited, words):
    return window.wait and window.wait.awaited is awaited and words in " ".join(window.wait.reasons)


def causes(window):
    return [row[-1] for s in window_sections(window, 0) if s.title == "Holds" for row in s.table[1:]]


async def cordoned(stage):
    nodes = await stage.client.list(path("Node"))
    return [raw["metadata"]["name"] for raw in nodes if raw["spec"].get("unschedulable")]


def pods_of(stage, app):
    return [pod for pod in stage.pods.values() if pod.labels.get("app") == app and pod.active]


async def set_state(stage, app, state):
    for pod in pods_of(stage, app):
        await stage.script.report(SPACE, pod.name, state)


async def test_an_outage_holds_the_next_eviction_and_then_the_next_node(stage):
    await put(stage, "c", deployment("api", 1))
    await put(stage, "a", deployment("web", 3))
    await put(stage, "b")
    at_work = []

    async def break_api_during_the_work(nodes):
        at_work.append(nodes[0])
        if nodes[0] == "a":
            await set_state(stage, "api", "broken")
            await until(lambda: any(each.is_down for each in now().workloads))

    stage.work_is_done, stage.never_ready = break_api_during_the_work, {"web"}
    async with running(stage, "ab", replace(options(), expect=Expect.NOTHING)) as (task, now):
        await until(
            lambda: now().step("a").moves and all(p.phase == "Running" for p in pods_of(stage, "web"))
        )
        await set_state(stage, "api", "broken")
        await until(lambda: holds(now(), Awaited.BRAKES, "brakes/api has gone down"))
        stage.never_ready = set()
        await set_state(stage, "web", "ready")
        await settled(stage, SPACE)
        assert len(now().step("a").moves) == 1
        await set_state(stage, "api", "ready")
        await until(lambda: holds(now(), Awaited.BRAKES, "brakes/api") and now().wait.nodes == ("b",))
        assert (now().step("a").phase, at_work, await cordoned(stage)) == (Phase.DONE, ["a"], [])
        await set_state(stage, "api", "ready")
        window = await task
    assert window.ending is Ending.DONE and ["brakes/api" in cause for cause in causes(window)] == [True] * 2


async def test_a_window_pauses_for_time_and_on_request_and_plans_afresh_when_it_resumes(stage):
    await put(stage, "b", deployment("web", 2))
    await put(stage, "a")
    async with running(stage, "ab", replace(DRILL, until=time.time() + 0.001)) as (task, _):
        window = await task
    assert window.paused and "would not be done by" in window.problem and not window.steps[0].began

    async def pause_during_the_work(nodes):
        if "a" in nodes:
            async with connection_to(stage.lab) as colleague:
                await pause_window(colleague)

    async with stage.maintenance() as maintenance:
        await maintenance.abort()
    stage.work_is_done = pause_during_the_work
    async with running(stage, "ab", options()) as (task, _):
        window = await task
    assert window.paused and [step.phase for step in window.steps] == [Phase.DONE, Phase.NOT_STARTED]
    assert await cordoned(stage) == []
    await stage.script.apply(SPACE, budget("web", minAvailable=2))
    await settled(stage, SPACE)
    async with stage.maintenance() as maintenance:
        with pytest.raises(Refused, match="--skip b"):
            await maintenance.propose_resuming(Amendments())
        await stage.client.delete(path("PodDisruptionBudget", SPACE, "web"))
        window = await maintenance.resume(
            stage, await maintenance.propose_resuming(Amendments(rebalance=True))
        )
    assert window.ending is Ending.DONE and (len(window.rebalanced), window.crowded) == (1, ())
    await stage.caught_up()
    assert sorted(pod.node for pod in pods_of(stage, "web")) == ["a", "b"]


async def test_a_pause_that_is_asked_for_while_the_window_starts_is_kept(stage):
    await put(stage, "a")
    async with stage.maintenance() as maintenance, background() as tasks:
        starting = tasks.start(maintenance.start(await maintenance.propose(["a"], "", options()), stage))
        await asyncio.sleep(0)  # The start has sent its first request, and has no Lease yet.
        maintenance.pause()
        window = await starting
        assert window.paused and not window.steps[0].began
        assert (await maintenance.resume(stage)).ending is Ending.DONE


async def test_the_reports_command_spreads_one_pod_at_a_time_and_moves_no_primary(stage):
    database = workload("StatefulSet", "db", {"app": "db"}, {"containers": [container()]}, 2)
    web = deployment("web", 4), budget("web", maxUnavailable=1)
    await put(stage, "b", *web, database, service("db", app="db", role="primary"), deployment("api", 1))
    await put(stage, "a")
    await stage.client.patch(path("Pod", SPACE, "db-1"), {"metadata": {"labels": {"role": "primary"}}})
    before = await stage.specs()
    stage.start_counting()
    ran = await cockpit(
        "maintain", "--rebalance", "--yes", "-o", "json", "--kubeconfig", stage.lab.kubeconfig
    )
    await settled(stage, SPACE)
    assert (ran.code, ran.json["ok"], ran.json["rebalance"]) == (0, True, []), ran.err
    assert {pod.name: pod.node for pod in pods_of(stage, "db")} == {"db-0": "a", "db-1": "b"}
    assert sorted(pod.node for pod in pods_of(stage, "web")) == list("aabb")
    assert stage.fewest == {"web": 3, "db": 1, "api": 1} and await stage.specs() == before


class Target(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        """The test's output stays quiet."""


@contextmanager
def prometheus_with_an_alert(program, folder):
    """Yields the process, its address, and its one target, whose alert fires unless it answers 200."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    rules = [{"alert": "TargetDown", "expr": "up == 0"}, {"alert": "Watchdog", "expr": "vector(1)"}]
    (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    with HTTPServer(("127.0.0.1", 0), Target) as target:
        target.status = 500
        job = {"job_name": "app", "static_configs": [{"targets": [f"127.0.0.1:{target.server_port}"]}]}
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config = {"global": often, "rule_files": ["rules.yml"], "scrape_configs": [job]}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        command = [program, f"--web.listen-address={listen}"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
            threading.Thread(target=target.serve_forever).start()
            try:
                yield server, f"http://{listen}", target
            finally:
                server.kill()
                target.shutdown()


async def test_the_documented_gate_holds_while_an_alert_fires_or_prometheus_is_gone(
    stage,
    programs,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    page = RECIPES.read_text(encoding="utf-8")
    (tmp_path / "no-alerts.sh").write_text(re.search(r"`no-alerts.sh`:\s+```sh\n(.*?)```", page, re.S)[1])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if not shutil.which("curl"):
        records = await conda.choose({"curl": "8"}, tmp_path)
        await conda.install(records, tmp_path / "curl", tmp_path)
        monkeypatch.setenv("PATH", f"{tmp_path}/curl/bin:{os.environ['PATH']}")
    with prometheus_with_an_alert(programs / "prometheus", tmp_path) as (server, address, target):
        gate = re.search(r"--gate '(sh no-alerts.sh )\S+'", page)[1] + address
        chosen = replace(DRILL, gates=(gate,), folder=str(tmp_path))

        async def fires():
            return "TargetDown" in (await run("sh", tmp_path / "no-alerts.sh", address)).out

        await put(stage, "a")
        await until(fires, every=0.5)
        async with running(stage, "a", chosen) as (task, now):
            await until(lambda: holds(now(), Awaited.GATE_COMMANDS, "exited with 1"))
            assert await cordoned(stage) == []
            target.status = 200
            window = await task
        assert window.ending is Ending.DONE and "TargetDown" in causes(window)[0]
        server.kill()
        server.wait()
        time_out_only_at(monkeypatch, "exited with 2")
        async with running(stage, "a", replace(chosen, timeout=3)) as (task, _):
            window = await task
    assert window.ending is Ending.STOPPED and not window.steps[0].began
    assert "your gate commands" in window.problem and "exited with 2" in causes(window)[0]
