"""A bare lab: the control plane alone, for tests that script the rest."""

import pytest
from aiohttp import web

from cockpit.kube.paths import path
from cockpit.lab import https
from cockpit.lab.credentials import Authority
from cockpit.lab.handle import LabOptions, find_lab, start_lab
from cockpit.model.errors import ApiError
from tests.lab.helpers import condition
from tests.support import until

FLAG = "--horizontal-pod-autoscaler-sync-period=1s"


@pytest.fixture(scope="module")
def lab():
    with start_lab(LabOptions(fast=True, bare=True, controller_flags=(FLAG,))) as running:
        yield running
    assert not running.alive()
    assert not running.kubeconfig.parent.exists()


async def test_has_no_nodes_and_is_found_only_by_its_kubeconfig(lab, client):
    assert await client.list(path("Node")) == []
    assert lab.controller_flags[-1] == FLAG
    assert find_lab() is None
    assert find_lab(lab.kubeconfig).bare


async def test_reaches_an_aggregated_api_on_localhost(lab, client, tmp_path):
    async def discovery(_):
        return web.json_response({"kind": "APIResourceList", "groupVersion": "own.test/v1", "resources": []})

    application = web.Application()
    application.router.add_get("/apis/own.test/v1", discovery)
    pair = Authority(tmp_path, "own").server("own-api", hosts=["localhost"])
    tls = pair.server_context(lab.kubeconfig.parent / "pki" / "front-proxy-ca.crt")
    port = await https.listen(application, tls)

    alias = {"type": "ExternalName", "externalName": "localhost"}
    await client.create(path("Service", "shop"), {"metadata": {"name": "own"}, "spec": alias})
    spec = {
        "group": "own.test",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": "shop", "name": "own", "port": port},
    }
    await client.create(path("APIService"), {"metadata": {"name": "v1.own.test"}, "spec": spec})

    async def available():
        return condition(await client.get(path("APIService", name="v1.own.test")), "Available") == "True"

    async def served():
        try:
            return await client.find("/apis/own.test/v1")
        except ApiError as error:
            if error.code != 503:  # the proxy hears of Available a moment after it is stored
                raise

    await until(available)
    assert (await until(served))["groupVersion"] == "own.test/v1"
