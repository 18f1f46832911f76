"""Compression, default containers, a device login and the preview of a stop, on the lab."""

import asyncio
import json
import sys
from dataclasses import replace

import pytest
import yaml

from cockpit.actions.containers import ContainerDriver
from cockpit.engine.live import LiveEngine
from cockpit.engine.traffic import probe_source
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from cockpit.probe.run import Run
from cockpit.probe.settings import ProbeSettings, TrafficOptions
from tests.actions.test_node_container import AGENT, K3D, engine  # noqa: F401
from tests.kube.configs import credential, plugin, write
from tests.support import cockpit, connection_to, kubectl, until
from tests.terminal import Terminal
from tests.widgets.driver import WEB, cockpit_on, running
from widgets.live_app import LiveCockpit


async def test_a_large_list_comes_compressed_unless_the_kubeconfig_says_not_to(lab):
    async with connection_to(lab) as connection:
        client, large = connection.client, {"metadata": {"name": "large"}, "data": {"a": "x" * 300_000}}
        await client.create(path("ConfigMap", "default"), large)
        packed = await client._read(path("ConfigMap", "default"), {})
        client.context.cluster["disable-compression"] = True
        plain = await client._read(path("ConfigMap", "default"), {})
        await client.delete(path("ConfigMap", "default", "large"))
    assert packed.json()["items"] == plain.json()["items"]
    assert packed.num_bytes_downloaded < 30_000 < 300_000 < plain.num_bytes_downloaded


async def test_the_screen_steps_aside_for_a_device_code(lab, tmp_path):
    await kubectl(lab, "-n", "shop", "create", "serviceaccount", "guest")
    binding = ["rolebinding", "guest", "--clusterrole=view", "--serviceaccount=shop:guest"]
    await kubectl(lab, "-n", "shop", "create", *binding)
    token = (await kubectl(lab, "-n", "shop", "create", "token", "guest")).out.strip()
    # It has always expired, so the plugin is asked again every few seconds.
    (tmp_path / "answer").write_text(credential(token=token, expirationTimestamp="2020-01-01T00:00:00Z"))
    script = "[ -e in ] || echo 'Enter WXYZ-1234' >&2; until [ -e in ]; do sleep 0.1; done; cat answer"
    cluster = yaml.safe_load(lab.kubeconfig.read_text())["clusters"][0]["cluster"]
    file = write(tmp_path / "config", cluster, plugin(tmp_path, script))
    with Terminal(sys.executable, "-m", "cockpit", "web", "--kubeconfig", file) as terminal:
        await terminal.shows("Enter WXYZ-1234")
        (tmp_path / "in").touch()
        await terminal.shows("2/2 ready")
        (tmp_path / "in").unlink()
        await terminal.shows(r"needs the terminal.*\nEnter WXYZ-1234")
        assert terminal.restored
        (tmp_path / "in").touch()
        await terminal.shows("2/2 ready", "Spread", absent="WXYZ")
        terminal.type("q")
        assert await terminal.ends() == 0
    await kubectl(lab, "-n", "shop", "delete", "rolebinding/guest", "serviceaccount/guest")


async def test_a_stop_is_previewed_with_what_dies_and_says_when_pods_cannot_be_read(lab):
    async def preview(*words):
        ran = await cockpit("--kubeconfig", lab.kubeconfig, "stop-node", node, "--kill", *words, stdin="n\n")
        assert ran.code == 1, ran.err
        return ran.out

    web = (await kubectl(lab, "-n", "shop", "get", "pods", "-l", "app=web", "-o", "json")).json["items"][0]
    node, default = web["spec"]["nodeName"], ("-n", "default")
    await kubectl(lab, *default, "create", "deployment", "solo", "--image=demo:1.6.0", "--replicas=0")
    pinned = {"spec": {"replicas": 1, "template": {"spec": {"nodeName": node}}}}
    await kubectl(lab, *default, "patch", "deploy/solo", "-p", json.dumps(pinned))
    await kubectl(lab, *default, "rollout", "status", "deploy/solo")
    await kubectl(lab, "create", "clusterrole", "nodes", "--verb=get,list", "--resource=nodes")
    await kubectl(lab, "create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user=blind")
    seen, blind = await preview(), await preview("--as", "blind")
    assert f"Deployment shop/web loses {web['metadata']['name']}, and keeps 1 Ready Pod." in seen
    assert "Deployment default/solo goes down" in seen and "unknown" not in seen
    assert "is unknown" in blind and "you may not list pods" in blind and "No Pod runs" not in blind
    await kubectl(lab, *default, "delete", "deploy/solo", "--cascade=foreground")
    await kubectl(lab, "delete", "clusterrolebinding/nodes", "clusterrole/nodes")


async def test_k_in_the_confirmation_turns_the_stop_of_a_k3d_node_into_a_kill(lab, engine):  # noqa: F811
    calls = engine(labels=K3D)
    async with connection_to(lab) as connection:
        node = {"metadata": {"name": AGENT}, "spec": {"providerID": f"k3s://{AGENT}", "unschedulable": True}}
        await connection.client.create(path("Node"), node)
        async with LiveEngine(replace(connection, lab=None, driver=ContainerDriver("k3d-demo"))) as live:
            await live.follow(WEB)
            async with running(LiveCockpit(live, TrafficOptions()), (160, 48)) as user:
                await user.presses("X", then="Stop which node")
                await user.presses("enter", then=[f"docker stop {AGENT}", "orderly shutdown", "k kill"])
                await user.presses("t", then="again after 30 s")
                await user.presses("k", then=[f"docker kill {AGENT}", "again after 30 s", "k orderly stop"])
                engine(labels=K3D, running=False)
                await user.confirms()
                await until(lambda: f"docker kill {AGENT}" in calls() and live._restarts)
        await connection.client.delete(path("Node", None, AGENT))
    assert calls()[-1] == f"docker start {AGENT}"


@pytest.mark.spoils_lab
async def test_exec_and_logs_use_the_default_container(lab, monkeypatch):
    annotations = {"kubectl.kubernetes.io/default-container": "main"}
    containers = [{"name": name, "image": "absent:1"} for name in ("first", "main", "last")]
    template = {
        "metadata": {"labels": {"app": "many"}, "annotations": annotations},
        "spec": {"containers": containers, "schedulerName": "none"},
    }
    spec = {"selector": {"matchLabels": {"app": "many"}}, "template": template}
    async with connection_to(lab) as connection:
        client, asked = connection.client, []
        await client.create(path("Deployment", "shop"), {"metadata": {"name": "many"}, "spec": spec})
        (pod,) = await until(lambda: client.list(path("Pod", "shop"), labelSelector="app=many"))
        name = pod["metadata"]["name"]
        await client.patch(path("Pod", "shop", name, "status"), {"status": {"phase": "Running"}})
        source = await probe_source(replace(connection, lab=None), WEB, "shop", ProbeSettings(from_pod=name))
        stream = type(client).stream

        def noting(self, method, url, params, *more, **options):
            asked.append(params.get("container"))
            return stream(self, method, url, params, *more, **options)

        with monkeypatch.context() as patch, pytest.raises(ApiError):  # the Pod is on no node
            patch.setattr(type(client), "stream", noting)
            await source.vantage(Run(print, print, asyncio.Event()))
    assert asked == ["main"]
    async with cockpit_on(lab, target=replace(WEB, name="many")) as user:
        await user.sees(name[-5:])
        await user.presses("l", then="log of which Pod")
        await user.presses("enter", then=r"container main \(2 of 3\)")
