"""What `cockpit maintain` does when the work, a colleague or the machine surprises it."""

import asyncio
import json
import os
import shlex
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest

from cockpit.actions.maintenance import cluster_gates, evictor, step_check
from cockpit.analysis.window.outcome import is_ok
from cockpit.kube.paths import path
from cockpit.model.window import Ending, NodeMark
from cockpit.system.tasks import background
from tests.analysis.scripted import pod_spec, start_scripted_lab, workload
from tests.kube.proxies import Gateway
from tests.support import cockpit, connection_to, run, until
from tests.window.stage import options, stage_on
from tests.window.towns import apart, deployment, settled

pytestmark = pytest.mark.cluster

SPACE = "surprise"
LEASE = path("Lease", "kube-system", "cockpit-window")
AWAIT_GO = "for i in $(seq 3000); do [ -e {0}/go ] && break; sleep 0.1; done"


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def stage(scripted_lab, tmp_path, monkeypatch):
    """Has the nodes a, b and c, and one Pod of `api` on c. The cockpit reaches it like any other cluster."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    async with stage_on(scripted_lab) as stage, gateway_to(stage.client, tmp_path) as stage.gateway:
        if not await stage.client.find(path("Namespace", None, SPACE)):
            await stage.script.namespace(SPACE)
        await stage.script.node("c")
        await stage.script.apply(SPACE, deployment("api", 1))
        await settled(stage, SPACE)
        for name in "ab":
            await stage.script.node(name)
        stage.kubectl = shlex.join([str(scripted_lab.kubectl), "--cache-dir", str(tmp_path / "cache")])
        yield stage
        (tmp_path / "go").touch()
        await stage.client.delete(path("Lease", "kube-system"), fieldSelector="metadata.name=cockpit-window")
        await stage.clear(SPACE)


@asynccontextmanager
async def gateway_to(client, folder):
    """Points the kubeconfig in the folder at a new local port, behind which the client's cluster answers."""
    async with Gateway(client.context.server, client.credentials.tls) as gateway:
        config = {
            "clusters": [{"name": "tunnel", "cluster": {"server": gateway.url}}],
            "contexts": [{"name": "tunnel", "context": {"cluster": "tunnel", "namespace": SPACE}}],
            "current-context": "tunnel",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        yield gateway


async def maintain(*words, **more):
    expect = ("--expect", "nothing") if "--exec" in words else ()
    return await cockpit("maintain", *words, *expect, "--yes", "-o", "json", **more)


async def is_cordoned(stage, node):
    return (await stage.client.get(path("Node", None, node)))["spec"].get("unschedulable", False)


async def kill_in_mid_command(folder, command):
    """Leaves a window on node a whose command still runs. Returns the pids of its keeper and its shell."""
    pids = folder / "pids"
    noted = f"echo $PPID $$ $(cut -d' ' -f4 /proc/$PPID/stat) > {pids}.new; mv {pids}.new {pids}"
    async with background() as tasks:
        running = tasks.start(maintain("a", "--exec", command.replace("NOTE", noted)))
        await until(pids.exists)
        keeper, shell, window = map(int, pids.read_text().split())
        os.kill(window, signal.SIGKILL)
        await running
    return keeper, shell


def is_alive(pid):
    with suppress(FileNotFoundError), open(f"/proc/{pid}/stat", encoding="utf-8") as stat:
        return stat.read().rpartition(") ")[2][0] != "Z"
    return False


async def test_an_outage_during_the_work_fails_the_window_even_after_a_resume(stage, tmp_path):
    once = f"[ -e {tmp_path}/go ] || {{ {stage.kubectl} delete pod -l app=api; exit 1; }}"
    stopped = await maintain("a", "--exec", once)
    assert stopped.code == 1 and "surprise/api had no Ready Pod" in stopped.json["headline"]
    await settled(stage, SPACE)
    (tmp_path / "go").touch()
    ran = await maintain("--resume", "--record", tmp_path / "night.jsonl")
    assert (ran.code, ran.json["ok"], ran.json["ending"]) == (1, False, "done")
    (api,) = ran.json["workloads"]
    assert (api["kind"], api["name"], api["fewest_ready"]) == ("Deployment", "api", 0) and api["down_seconds"]
    replayed = (await cockpit("report", tmp_path / "night.jsonl", "-o", "json")).json["window"]
    assert (replayed["ok"], replayed["headline"]) == (False, ran.json["headline"])


async def test_a_window_belongs_to_its_cluster_and_not_to_a_port(stage, tmp_path):
    assert (await maintain("a", "b", "--exec", f"[ -e {tmp_path}/go ]")).code == 1
    (tmp_path / "go").touch()
    with start_scripted_lab() as other_lab:
        async with connection_to(other_lab) as other:
            port = stage.gateway.url
            async with Gateway(other.client.context.server, other.client.credentials.tls) as second:
                stage.gateway.rule = second.forward
                assert (await maintain("--resume")).code == 2
                assert (await maintain("--abort")).json["steps"] == []
                await other.client.create(path("Node"), {"metadata": {"name": "a"}})
                assert "cordoned" not in (await cockpit("uncordon", "a", "--yes")).err
    async with gateway_to(stage.client, tmp_path) as moved:
        assert moved.url != port
        reminder = (await cockpit("cordon", "c", "--yes")).err
        assert "a is still cordoned" in reminder and "maintain --abort" in reminder
        ran = await maintain("--resume")
    assert [(step["verdict"], step["deleted"]) for step in ran.json["steps"]] == [("done", False)] * 2
    assert ran.code == 0 and not await is_cordoned(stage, "a")


async def test_an_abort_leaves_a_node_that_another_window_holds(stage, tmp_path):
    colleague = {"XDG_STATE_HOME": str(tmp_path / "colleague")}
    assert (await maintain("a", "--exec", "false")).code == 1
    await stage.client.delete(LEASE)
    assert (await maintain("a", "--exec", "false", env=colleague)).code == 1
    assert (await maintain("--abort")).code == 1 and await is_cordoned(stage, "a")
    assert (await maintain("--abort", env=colleague)).code == 0
    await stage.client.patch(path("Node", None, "a"), {"spec": {"unschedulable": None}})
    assert (await maintain("a", "--exec", "false", env=colleague)).code == 1
    stale = await maintain("--abort")
    assert stale.code == 1 and "has been ended elsewhere" in stale.err
    assert await is_cordoned(stage, "a") and await stage.client.find(LEASE)


async def test_a_command_that_deletes_its_node_and_then_fails_is_not_done(stage, tmp_path):
    command = f"{stage.kubectl} delete node a --ignore-not-found; [ -e {tmp_path}/go ]"
    assert (await maintain("a", "--exec", command)).code == 1
    again = await maintain("--resume")
    assert (again.code, again.json["steps"][0]["verdict"]) == (1, "failed")
    (tmp_path / "go").touch()
    assert (await maintain("--resume")).code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
async def test_an_abort_uncordons_only_once_the_command_has_ended(stage, tmp_path):
    _, shell = await kill_in_mid_command(tmp_path, "trap '' TERM; NOTE; " + AWAIT_GO.format(tmp_path))
    async with background() as tasks:
        aborting = tasks.start(maintain("--abort"))

        async def is_back():
            return aborting.done() or not await is_cordoned(stage, "a")

        await until(is_back)
        assert not is_alive(shell)
        assert (await aborting).code == 0


async def test_a_resume_needs_the_commands_variables_and_their_values_are_not_stored(stage, tmp_path):
    command, given = f'echo "v$VER" >> {tmp_path}/got; [ -e {tmp_path}/go ]', {"VER": "2-secret"}
    assert (await maintain("a", "--exec", command, env=given)).code == 1
    (tmp_path / "go").touch()
    refused = await maintain("--resume")
    assert refused.code == 2 and "VER" in refused.err
    assert not any("secret" in file.read_text() for file in (tmp_path / "state").rglob("*") if file.is_file())
    assert (await maintain("--resume", env=given)).code == 0
    assert (tmp_path / "got").read_text().split() == ["v2-secret"] * 2


async def test_an_abort_needs_no_room_on_the_disk(stage):
    assert (await maintain("a", "--exec", "false")).code == 1
    abort = (sys.executable, "-B", "-m", "cockpit", "maintain", "--abort", "--yes")
    ran = await run("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *abort)
    assert ran.code == 0, ran.err
    assert not await is_cordoned(stage, "a") and not await stage.client.find(LEASE)


async def test_an_uncordon_during_the_work_is_reported(stage):
    ran = await maintain("a", "--exec", f"{stage.kubectl} uncordon a")
    assert ran.json["steps"][0]["uncordoned_early"] and "Someone else uncordoned a" in ran.err


async def test_agreeing_to_one_doubt_or_resuming_waives_no_other(stage):
    """A StatefulSet whose template has another image than its Pods is a doubt."""
    for name in ("one", "two", "three"):
        spec, manual = pod_spec(affinity=apart({"app": name})), {"type": "OnDelete"}
        await stage.script.apply(
            SPACE, workload("StatefulSet", name, {"app": name}, spec, 3, updateStrategy=manual)
        )
    await until(lambda: sum(stage.ready().values()) == 10)
    await settled(stage, SPACE)
    doubt = stage.kubectl + " set image sts/{} '*=demo:2'"
    assert (await run("sh", "-c", doubt.format("one"))).code == 0
    stopped = await maintain("a", "b", "--exec", doubt.format("two"))
    assert [step["verdict"] for step in stopped.json["steps"]] == ["done", "not-started"]
    assert "surprise/two" in stopped.json["headline"] and "surprise/one" not in stopped.json["headline"]
    assert (await run("sh", "-c", doubt.format("three"))).code == 0
    stopped = await maintain("--resume")
    assert "surprise/three" in stopped.json["headline"] and "surprise/two" not in stopped.json["headline"]
    assert (await maintain("--resume")).code == 0


async def test_a_window_evicts_in_the_order_of_its_plan(stage, monkeypatch):
    await stage.script.cordon("a")
    await stage.script.cordon("b")
    await stage.script.apply(SPACE, deployment("last", 1))
    await settled(stage, SPACE)
    await stage.client.patch(path("Node", None, "a"), {"spec": {"unschedulable": None}})
    await stage.script.tainted("a", False)
    recheck, evict, seen = step_check.recheck, evictor.evict, []

    async def with_an_order(*given):
        plan = await recheck(*given)
        first = tuple(each.pod for each in plan.steps[0].pods if each.pod.labels["app"] == "last")
        return replace(plan, steps=(replace(plan.steps[0], first=first),))

    async def noting(client, pod):
        elsewhere = await client.list(path("Pod", SPACE), fieldSelector="spec.nodeName=a")
        seen.append((pod.labels["app"], [raw["metadata"]["labels"]["app"] for raw in elsewhere]))
        await evict(client, pod)

    monkeypatch.setattr(step_check, "recheck", with_an_order)
    monkeypatch.setattr(evictor, "evict", noting)
    async with stage.maintenance() as maintenance:
        proposal = await maintenance.propose(["c"], "", options(allowed_outages=(f"{SPACE}/*",)))
        assert is_ok(await maintenance.start(proposal, stage))
    assert seen == [("last", []), ("api", ["last"])]


async def test_a_scale_that_comes_just_before_the_patch_of_a_fix_is_not_overwritten(stage):
    api = path("Deployment", SPACE, "api")

    async def colleague_is_quicker(request):
        if (request.method, request.path) == ("PATCH", api):
            stage.gateway.rule = stage.gateway.forward
            await stage.client.patch(api, {"spec": {"replicas": 2}})  # This is what the fix would set.
        return await stage.gateway.forward(request)

    stage.gateway.rule = colleague_is_quicker
    assert "someone has just changed" in (await maintain("c", "--fix")).json["headline"]
    assert (await maintain("--abort")).code == 0
    assert (await stage.client.get(api))["spec"]["replicas"] == 2


async def test_a_stopped_window_tells_what_the_cluster_holds_now(stage):
    stage.never_ready.add("api")
    stopped = await maintain("c", "--fix", "--timeout", "2s")
    assert "Deployment surprise/api has replicas 2 in place of 1." in stopped.json["left_changed"]
    for_a_time = await cockpit("scale", "api", "--replicas=5", "--for", "1h", "--yes", "--no-wait")
    assert for_a_time.code == 1 and "window" in for_a_time.err
    await stage.client.patch(path("Deployment", SPACE, "api"), {"spec": {"replicas": 1}})
    told = (await cockpit("maintain", "--abort", stdin="n\n")).out
    assert "c is cordoned" in told and "replicas 2" not in told


async def marks_of(stage, node):
    metadata = (await stage.client.get(path("Node", None, node)))["metadata"]
    found = metadata["labels"] | metadata.get("annotations", {})
    return {str(mark): found[mark] for mark in NodeMark if mark in found}


@pytest.mark.parametrize("ending", ["resume", "abort"])
async def test_a_node_is_out_of_the_balancers_and_kept_from_karpenter_during_its_work(
    stage, monkeypatch, ending
):
    monkeypatch.setattr(cluster_gates, "BALANCER_SECONDS", 0.2)
    spec = {"type": "LoadBalancer", "selector": {"app": "api"}, "ports": [{"port": 80}]}
    await stage.client.create(path("Service", SPACE), {"metadata": {"name": "front"}, "spec": spec})
    before = {NodeMark.KEPT_FROM_KARPENTER.value: "false"}
    pooled = {"metadata": {"labels": {"karpenter.sh/nodepool": "general"}, "annotations": before}}
    await stage.client.patch(path("Node", None, "a"), pooled)
    at_work = asyncio.Event()

    async def never_done(nodes):
        at_work.set()
        await asyncio.Event().wait()

    async with stage.maintenance() as maintenance:
        proposal = await maintenance.propose(["a"], "", options())
        with monkeypatch.context() as patch, suppress(asyncio.CancelledError):
            patch.setattr(stage, "work_is_done", never_done)
            async with background() as tasks:
                tasks.start(maintenance.start(proposal, stage))
                await until(at_work.is_set)
        wanted = (NodeMark.KEPT_FROM_KARPENTER, NodeMark.OUT_OF_BALANCERS)
        assert await marks_of(stage, "a") == dict.fromkeys(wanted, "true") and not await marks_of(stage, "b")
        assert {each.mark for each in (await maintenance.unfinished()).window.left_changed} == {None, *wanted}
        window = await (maintenance.resume(stage) if ending == "resume" else maintenance.abort())
    await stage.client.delete(path("Service", SPACE, "front"))
    assert is_ok(window) and await marks_of(stage, "a") == before and not await is_cordoned(stage, "a")


async def test_a_window_stops_at_once_when_a_gitops_agent_takes_the_extra_replica_away(stage):
    url = path("Deployment", SPACE, "api")
    await stage.client.patch(url, {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "shop"}}})
    stage.never_ready.add("api")  # The extra Pod is still starting when the agent syncs.

    async def has_two_replicas():
        return (await stage.client.get(url))["spec"]["replicas"] == 2

    async with stage.maintenance() as maintenance, background() as tasks:
        proposal = await maintenance.propose(["c"], "", options(timeout=0, fix=True))
        assert proposal.plan.may_start and not proposal.plan.ok
        running = tasks.start(maintenance.start(proposal, stage))
        await until(has_two_replicas)
        await stage.client.patch(url, {"spec": {"replicas": 1}})
        await until(running.done)
        window = running.result()
        assert window.ending is Ending.STOPPED and "probably by Argo CD" in window.problem
        assert window.steps[0].moves == ()
        await maintenance.abort()
