"""The guard in front of `docker stop`, with a scripted stand-in as the only engine on PATH."""

import json
import shutil

import pytest

from cockpit.actions.containers import ContainerDriver
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.actions.stop_start import start_node
from cockpit.decode import objects as decode
from cockpit.kube.client import Client
from cockpit.model.errors import BadInput, NotAllowed, Unreachable
from cockpit.model.options import ClusterOptions
from tests.probe.server import refusing

DRIVER = ContainerDriver("kind-demo")
CAT = shutil.which("cat")


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Installs the stand-in, and returns a function that lists its calls."""
    monkeypatch.setenv("PATH", str(tmp_path))
    calls, answer = tmp_path / "calls", tmp_path / "answer"
    calls.touch()

    def install(
        name="docker",
        cluster="demo",
        role="worker",
        address="192.0.2.2",
        running=True,
        text=None,
        labels=None,
    ):
        container = {
            "Config": {"Labels": labels or {"io.x-k8s.kind.cluster": cluster, "io.x-k8s.kind.role": role}},
            "State": {"Running": running},
            "NetworkSettings": {"Networks": {"kind": {"IPAddress": address}}},
        }
        answer.write_text(text or json.dumps([container]))
        (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"{calls}"\n{CAT} "{answer}"\n')
        (tmp_path / name).chmod(0o755)
        return lambda: calls.read_text().splitlines()

    return install


def node(provider="kind://docker/demo/demo-worker", name="demo-worker", labels=None):
    status = {"addresses": [{"type": "InternalIP", "address": "192.0.2.2"}]}
    return decode.node(
        {"metadata": {"name": name, "labels": labels}, "spec": {"providerID": provider}, "status": status}
    )


@pytest.mark.parametrize("name", ["docker", "podman", "nerdctl"])
async def test_the_engine_is_the_one_that_the_provider_id_names(engine, name):
    calls = engine(name)
    machine = await DRIVER.machine("demo-worker", node(f"kind://{name}/demo/demo-worker"))
    await machine.stop()
    assert calls() == [f"{name} container inspect demo-worker", f"{name} stop demo-worker"]
    assert (machine.stop_command, machine.control_plane) == (calls()[-1], False)


@pytest.mark.parametrize(
    "container",
    [{"cluster": "other"}, {"cluster": None}, {"role": "external-load-balancer"}, {"address": "192.0.2.9"}],
)
async def test_a_container_that_is_not_this_clusters_node_is_refused(engine, container):
    engine(**container)
    with pytest.raises(NotAllowed, match="container demo-worker"):
        await DRIVER.machine("demo-worker", node())


@pytest.mark.parametrize(
    "provider",
    ["", "aws:///a/i-1", "k3s://demo-worker", "kind://sh/demo/demo-worker", "kind://docker/demo/other"],
)
async def test_other_clusters_are_told_why_and_no_engine_is_run(engine, provider):
    calls = engine()
    with pytest.raises(BadInput, match="offered on kind, k3d, minikube and the lab only"):
        await DRIVER.machine("demo-worker", node(provider))
    assert not calls()


async def test_a_name_that_looks_like_a_flag_never_reaches_the_engine(engine):
    calls = engine()
    with pytest.raises(Unreachable):
        await DRIVER.machine("--all", None)
    assert not calls()


@pytest.mark.parametrize("text", ["nonsense", "[]", "[{}]", '[{"Config": null}]'])
async def test_an_engine_that_talks_nonsense_is_named(engine, text):
    engine(text=text)
    with pytest.raises(Unreachable, match="docker gave no usable description"):
        await DRIVER.machine("demo-worker", node())


async def test_a_missing_engine_is_named(engine):
    with pytest.raises(Unreachable, match="cannot run docker"):
        await DRIVER.machine("demo-worker", node())


async def test_a_node_is_started_while_the_api_server_is_down(engine, tmp_path):
    calls, noted = (
        engine(role="control-plane", running=False),
        tmp_path / "here" / "demo-control-plane.stopped",
    )
    noted.parent.mkdir()
    noted.touch()
    with refusing() as server:
        config = {
            "current-context": "kind-demo",
            "contexts": [{"name": "kind-demo", "context": {"cluster": "demo"}}],
            "clusters": [{"name": "demo", "cluster": {"server": server}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        client = Client.connect(ClusterOptions(kubeconfig=str(tmp_path / "config")))
        changed_nodes = ChangedNodeList(client, StateFolders(tmp_path, "here"))
        plan = await start_node(client, changed_nodes, DRIVER, "demo-control-plane")
        await plan.run(lambda _: None)
        await client.aclose()
    assert calls()[-1] == "docker start demo-control-plane"
    assert not noted.exists()


K3D = {"app": "k3d", "k3d.cluster": "demo", "k3d.role": "agent", "k3d.cluster.token": "s3cr3t"}
AGENT, SECOND = "k3d-demo-agent-0", "demo-m02"
K3D_NODE = node(f"k3s://{AGENT}", AGENT)
MINIKUBE_NODE = node("", SECOND, {"minikube.k8s.io/name": "demo"})


def minikube(name=SECOND):
    return {"created_by.minikube.sigs.k8s.io": "true", "name.minikube.sigs.k8s.io": name}


@pytest.mark.parametrize(("kill", "word"), [(False, "stop"), (True, "kill")])
@pytest.mark.parametrize(
    ("context", "target", "labels", "start"),
    [
        ("kind-demo", node(), None, "docker start demo-worker"),
        ("k3d-demo", K3D_NODE, K3D, f"docker start {AGENT}"),
        ("demo", MINIKUBE_NODE, minikube(), f"minikube node start {SECOND} --profile demo"),
    ],
)
async def test_each_tools_node_is_stopped_or_killed_and_started_without_the_api_server(
    engine, context, target, labels, start, kill, word
):
    engine("minikube")
    calls, driver, name = engine(labels=labels), ContainerDriver(context), target.name
    machine = await driver.machine(name, target, kill)
    await machine.stop()
    await (await driver.machine(name, None)).start()
    inspect = f"docker container inspect {name}"
    assert calls() == [inspect, f"docker {word} {name}", inspect, start]
    assert (machine.stop_command, machine.start_command) == (calls()[1], start)
    assert (machine.orderly, machine.control_plane) == (not kill, False)


async def test_a_k3d_server_and_minikubes_first_node_are_the_control_plane(engine):
    engine("minikube")
    engine(labels=K3D | {"k3d.role": "server"})
    assert (await ContainerDriver("renamed").machine(AGENT, K3D_NODE)).control_plane
    engine(labels=minikube("demo"))
    assert (await ContainerDriver("demo").machine("demo", None)).control_plane


@pytest.mark.parametrize(
    ("target", "container"),
    [
        (K3D_NODE, {"labels": K3D | {"k3d.role": "loadbalancer"}}),
        (K3D_NODE, {"labels": K3D | {"k3d.cluster": "other"}}),
        (K3D_NODE, {"labels": K3D, "address": "192.0.2.9"}),
        (K3D_NODE, {}),
        (MINIKUBE_NODE, {"labels": minikube("other")}),
        (MINIKUBE_NODE, {"labels": minikube(), "address": "192.0.2.9"}),
    ],
)
async def test_a_namesake_container_is_refused_and_its_labels_are_not_shown(engine, target, container):
    calls = engine(**container)
    with pytest.raises(NotAllowed, match=f"container {target.name}") as raised:
        await ContainerDriver("k3d-demo").machine(target.name, target)
    assert "s3cr3t" not in str(raised.value) and len(calls()) == 1


async def test_a_minikube_node_is_not_stopped_if_nothing_could_start_it(engine):
    engine(labels=minikube())
    with pytest.raises(Unreachable, match="minikube is not on PATH"):
        await ContainerDriver("demo").machine(SECOND, MINIKUBE_NODE)


async def test_minikubes_container_is_looked_for_in_each_engine_and_a_virtual_machine_has_none(
    engine, tmp_path
):
    engine("minikube")
    engine("docker")
    (tmp_path / "docker").write_text("#!/bin/sh\necho No such container >&2; exit 1\n")
    with pytest.raises(Unreachable, match=r"only a node in a local container.*No such container"):
        await ContainerDriver("demo").machine(SECOND, MINIKUBE_NODE)
    engine("podman", labels=minikube())
    machine = await ContainerDriver("demo").machine(SECOND, MINIKUBE_NODE)
    assert machine.stop_command == f"podman stop {SECOND}"
