"""Commands that are cut short, or whose data comes late, on the lab."""

import asyncio
import signal
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager

import pytest

from cockpit.actions.drain import drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.engine import live
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.lists import read
from cockpit.model.errors import Refused, Unreachable
from cockpit.model.workload import Ref
from tests.analysis.scripted import Script, pod_spec, workload
from tests.kube.configs import write
from tests.kube.proxies import Gateway
from tests.support import LONGEST_WAIT, child, cockpit, connection_to, kubectl, until

WEB = Ref("Deployment", "shop", "web")
EMPTY_NODE = "lab-control-plane"


@pytest.fixture
async def connection(lab):
    async with connection_to(lab) as connected:
        yield connected
    await cockpit("uncordon", EMPTY_NODE, "--yes", "--kubeconfig", lab.kubeconfig)


@pytest.fixture
async def gateway(connection):
    async with Gateway(connection.client.context.server, connection.client.credentials.tls) as running:
        yield running


@asynccontextmanager
async def started(lab, *words):
    command = [sys.executable, "-m", "cockpit", *words, "--kubeconfig", str(lab.kubeconfig)]
    async with (
        child(*command, stdin=PIPE, stdout=PIPE, stderr=STDOUT) as process,
        asyncio.timeout(LONGEST_WAIT),
    ):
        yield process


async def ended_by(process, number, after):
    await process.stdout.readuntil(after)
    process.send_signal(number)
    said = (await process.stdout.read()).decode()
    assert (await process.wait(), "Traceback" in said, "CancelledError" in said) == (
        128 + number,
        False,
        False,
    )
    return said


@asynccontextmanager
async def held_pods(lab, connection, namespace, *names):
    """Pods on the empty node, under a budget that lets none go."""
    script = Script(connection.client)
    await script.namespace(namespace)
    for name in names:
        await script.pod(namespace, name, {}, pod_spec(nodeName=EMPTY_NODE))
    await kubectl(lab, "-n", namespace, "wait", "--for=condition=Ready", "pod", "--all")
    await script.add(
        "PodDisruptionBudget", namespace, "all", spec={"selector": {}, "minAvailable": len(names)}
    )
    await kubectl(
        lab, "-n", namespace, "wait", f"--for=jsonpath={{.status.currentHealthy}}={len(names)}", "pdb/all"
    )
    try:
        yield script
    finally:
        await kubectl(lab, "-n", namespace, "delete", "pod", "--all")


@pytest.mark.spoils_lab
async def test_a_forbidden_eviction_ends_the_drain_and_nothing_is_evicted_after_it(lab, connection):
    async with held_pods(lab, connection, "forbidden", "guarded", "patient") as script:
        await script.forbid("guard", "", "pods/eviction", "CREATE", "request.name != 'guarded'")
        guarded, _ = await read(connection.client, "Pod", "forbidden")

        async def in_force():
            return await script.evict(guarded, dryRun="All") != 429

        await until(in_force)
        plan = await drain(
            connection.client, connection.changed_nodes, EMPTY_NODE, DrainOptions(force=True, timeout=0)
        )
        before = asyncio.all_tasks()
        with pytest.raises(Refused, match="forbidden/guarded could not be evicted"):
            await asyncio.wait_for(connection.perform(plan, lambda _: None), LONGEST_WAIT)
        assert asyncio.all_tasks() <= before
        assert [pod.active for pod in await read(connection.client, "Pod", "forbidden")] == [True, True]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_ends_a_waiting_drain_and_says_what_is_left(lab, connection, number):
    async with (
        held_pods(lab, connection, f"signal-{int(number)}", "a", "b"),
        started(lab, "drain", EMPTY_NODE, "--force", "--yes") as process,
    ):
        assert f"{EMPTY_NODE} is still cordoned" in await ended_by(process, number, b"\nblocked ")


async def test_ctrl_c_during_a_rollout_says_that_it_goes_on(lab, connection):
    script = Script(connection.client)
    stuck = pod_spec(nodeSelector={"no": "where"})
    await script.apply(await script.namespace("rolling"), workload("Deployment", "web", {"a": "b"}, stuck))
    async with started(lab, "set-image", "web", "demo:1.6.1", "-n", "rolling", "--yes") as process:
        said = await ended_by(process, signal.SIGINT, b"rollout of demo:1.6.1 began")
    assert "the rollout goes on" in said
    assert "cockpit undo deploy/web" in said


async def test_the_watches_go_on_behind_a_prompt_and_ctrl_c_ends_it(lab, tmp_path):
    log = tmp_path / "log"
    async with started(
        lab, "stop-node", "lab-worker", "--probe", "svc/web", "--debug-log", str(log)
    ) as process:
        await process.stdout.readuntil(b"Go ahead?")
        seen = log.read_text().count("event Changed nodes")
        await kubectl(lab, "label", "node", "lab-worker", "seen=yes")
        await until(lambda: log.read_text().count("event Changed nodes") > seen)
        await ended_by(process, signal.SIGINT, b" ")


@pytest.mark.parametrize(
    "slow", ["/api/v1/namespaces/shop/pods", "horizontalpodautoscalers", "metrics.k8s.io"]
)
async def test_status_waits_for_whichever_source_answers_last(gateway, tmp_path, slow):
    async def rule(request):
        if slow in request.path and "watch" not in request.query:
            await asyncio.sleep(1.5)  # the delay under test
        return await gateway.forward(request)

    gateway.rule = rule
    config = write(tmp_path / "config", {"server": gateway.url}, {})
    status = (await cockpit("status", "web", "-o", "json", "--kubeconfig", config)).json
    assert (status["hpa"]["name"], len(status["pods"]), status["unseen"]) == ("web", 2, {})


async def test_what_does_not_answer_in_time_is_named(lab, gateway, monkeypatch):
    async def rule(request):
        if "poddisruptionbudgets" in request.path:
            await asyncio.Future()
        return await gateway.forward(request)

    gateway.rule = rule
    client = Client(Context("lab", "shop", {"server": gateway.url}, {}))
    async with LiveEngine(Connection.over(client, lab)) as engine:
        await engine.follow(WEB)
        await until(
            lambda: engine.snapshot.hpa.memory and {"endpoints", "leader"} <= engine.snapshot.sources.loaded
        )
        monkeypatch.setattr(live, "_ANSWER_SECONDS", 0.1)
        assert "budgets" in (await engine.complete()).sources.problems
        engine.stop_following()
        await kubectl(lab, "annotate", "deploy/web", "--overwrite", f"raises=the-generation-{id(engine)}")
        with pytest.raises(Unreachable, match="the watch has not shown it"):
            await engine.catch_up(0.1)
    await client.aclose()


@pytest.mark.parametrize(
    ("name", "code"), [("web", 0), ("hpa/web", 0), ("deployments.apps/web", 0), ("sts/web", 2), ("rc/web", 2)]
)
async def test_predict_answers_only_for_the_kind_that_was_named(lab, name, code):
    assert (await cockpit("predict", name, "--kubeconfig", lab.kubeconfig)).code == code


@pytest.mark.spoils_lab
@pytest.mark.parametrize(
    ("spelling", "kind", "version"),
    [("rc", "ReplicationController", "v1"), ("deploy.apps", "Deployment", "extensions/v1beta1")],
)
async def test_predict_takes_any_spelling_that_the_server_knows(lab, connection, spelling, kind, version):
    target = {"apiVersion": version, "kind": kind, "name": "old"}
    await Script(connection.client).add(
        "HorizontalPodAutoscaler", "shop", "its", spec={"scaleTargetRef": target, "maxReplicas": 2}
    )
    ran = await cockpit("predict", f"{spelling}/old", "-o", "json", "--kubeconfig", lab.kubeconfig)
    assert '"name": "its"' in ran.out
