"""The lab as it starts: nodes, workload, access, metrics and restarts."""

import asyncio
import shutil
import ssl
import stat

import httpx
import pytest

from cockpit.kube.paths import path
from cockpit.lab.handle import find_lab
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.quantity import milli
from tests.lab.helpers import ask, condition, is_ready, kubectl
from tests.support import until


async def test_starts_with_three_nodes_and_two_spread_pods(lab, client):
    nodes = await client.list(path("Node"))
    assert {node["metadata"]["name"]: len(node["spec"].get("taints", [])) for node in nodes} == {
        "lab-control-plane": 1,
        "lab-worker": 0,
        "lab-worker2": 0,
    }
    assert all(map(is_ready, nodes))
    pods = await client.list(path("Pod", "shop"))
    assert sorted(pod["spec"]["nodeName"] for pod in pods if is_ready(pod)) == ["lab-worker", "lab-worker2"]
    assert (
        condition(await client.get(path("APIService", name="v1beta1.metrics.k8s.io")), "Available") == "True"
    )
    assert "--horizontal-pod-autoscaler-sync-period=2s" in lab.controller_flags


async def test_nobody_claims_the_replica_count(client):
    deployment = await client.get(path("Deployment", "shop", "web"))
    claims = deployment["metadata"]["managedFields"]
    assert not any("f:replicas" in claim["fieldsV1"].get("f:spec", {}) for claim in claims)


async def test_the_app_answers_through_both_proxies(lab, client):
    async with httpx.AsyncClient(base_url=await lab.service_url("shop", "web", 80), trust_env=False) as http:
        replies = [await http.get("/healthz") for _ in range(10)]
        assert (await http.post("/", content=b"x" * 50_000)).status_code == 200
        assert (await http.get("/absent")).status_code == 404
    assert replies[0].text == '{"status":"ok","version":"1.6.0"}'
    assert len({reply.headers["X-Pod"] for reply in replies}) == 1  # one kept connection
    assert await client.get(path("Service", "shop", "web:80", "proxy") + "/healthz") == replies[0].json()


async def test_kubectl_reads_logs_and_is_told_what_a_pod_cannot_do(lab):
    assert "demo 1.6.0 serving" in (await kubectl(lab, "logs", "deploy/web"))[1]
    code, output = await kubectl(lab, "exec", "deploy/web", "--", "ls")
    assert code == 127 and "The lab does not understand `ls`" in output
    code, output = await kubectl(lab, "port-forward", "deploy/web", ":8080")
    assert code and "the lab cannot forward ports" in output


async def test_rbac_applies_to_impersonation_and_tokens(lab, client):
    assert "Forbidden" in (await kubectl(lab, "get", "pods", "--as=stranger"))[1]
    request = await client.create(path("ServiceAccount", "shop", "default", "token"), {"spec": {}})
    tls = ssl.create_default_context(cafile=lab.kubeconfig.parent / "pki" / "lab-ca.crt")
    async with httpx.AsyncClient(base_url=client.context.server, verify=tls, trust_env=False) as http:
        assert (await http.get(path("Pod"))).status_code == 401
        http.headers["Authorization"] = f"Bearer {request['status']['token']}"
        assert (await http.get("/version")).status_code == 200
        assert (await http.get(path("Pod"))).status_code == 403


def test_is_private_and_can_be_found(lab, tmp_path):
    assert stat.S_IMODE(lab.kubeconfig.parent.stat().st_mode) == 0o700
    with find_lab() as found:
        assert found.kubeconfig == lab.kubeconfig
    assert lab.alive()  # a found lab is not ours to stop
    assert find_lab(shutil.copy(lab.kubeconfig, tmp_path / "copy")).kubeconfig == lab.kubeconfig
    assert find_lab(tmp_path / "absent") is None


async def test_unknown_names_get_the_near_ones(lab):
    with pytest.raises(BadInput, match="lab-worker"):
        await lab.stop_node("lab-wroker")
    with pytest.raises(BadInput, match="web"):
        await lab.service_url("shop", "wbe", 80)
    with pytest.raises(BadInput, match="80"):
        await lab.service_url("shop", "web", 8080)
    with pytest.raises(BadInput, match="kube-scheduler"):
        await lab.restart("scheduler")


async def test_metrics_can_be_switched_off(lab, client):
    await lab.set_metrics(False)
    with pytest.raises(ApiError) as failure:
        await client.list(path("PodMetrics", "shop"))
    assert failure.value.code == 503
    await lab.set_metrics(True)
    await until(lambda: client.list(path("PodMetrics"), labelSelector="app in (web)"))
    assert await client.list(path("PodMetrics", "shop"), labelSelector="app=other") == []


@pytest.mark.spoils_lab
async def test_restarts_leave_a_working_cluster(lab, client, space):
    lease = path("Lease", "kube-system", "kube-controller-manager")
    before = (await client.get(lease))["spec"]["holderIdentity"]
    for component in ("kube-apiserver", "kube-scheduler", "kube-controller-manager"):
        await lab.restart(component)

    async def succeeded():
        return (await client.get(lease))["spec"]["holderIdentity"] not in (before, "")

    await until(succeeded)
    await space.run("after")
    await space.wait("after")


@pytest.mark.spoils_lab
async def test_load_is_measured_up_to_the_cpu_limit_and_scales_the_workload(lab, client):
    url = await lab.service_url("shop", "web", 80)

    async def load():
        while True:
            await ask(url, "/burn?ms=50")

    async def busiest():
        samples = await client.list(path("PodMetrics", "shop"))
        usage = max((milli(sample["containers"][0]["usage"]["cpu"]) for sample in samples), default=0)
        return usage > 100 and usage

    async def scaled():
        return (await client.get(path("Deployment", "shop", "web")))["spec"]["replicas"] > 2

    loaders = [asyncio.create_task(load()) for _ in range(8)]
    try:
        assert await until(busiest) < 260
        await until(scaled)
    finally:
        for loader in loaders:
            loader.cancel()
