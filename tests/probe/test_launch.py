"""Our own Pods against real admission. The lab is bare, so what a kubelet would report is scripted."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from cockpit.engine.traffic import probe_source
from cockpit.kube.paths import path
from cockpit.model.errors import Unreachable
from cockpit.probe import launch, pods
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings
from tests.support import connection_to, until

SETTINGS = ProbeSettings(duration=5)
NAMED_USER = (
    "container has runAsNonRoot and image has non-numeric user (curl_user), cannot verify user is non-root"
)


@asynccontextmanager
async def namespace(lab, name, cpu_limit=None):
    async with connection_to(lab) as connection:
        client, labels = connection.client, {"pod-security.kubernetes.io/enforce": "restricted"}
        await client.create(path("Namespace"), {"metadata": {"name": name, "labels": labels}})
        service = {"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
        await client.create(path("Service", name), service)
        if cpu_limit:
            limits = [{"type": "Container", "max": {"cpu": cpu_limit, "memory": "128Mi"}}]
            await client.create(
                f"/api/v1/namespaces/{name}/limitranges",
                {"metadata": {"name": "l"}, "spec": {"limits": limits}},
            )
        await until(lambda: client.find(path("ServiceAccount", name, "default")))
        yield connection, Route(name, "web", 80, "/")


async def started(client, route, manifest):
    async with launch.running(client, route.namespace, manifest) as pod:
        return pod


async def report(client, route, instance, status):
    """Binds the Pod of that instance once the scheduler has given up, sets this status, and returns it."""

    async def unschedulable():
        listed = await client.list(path("Pod", route.namespace), labelSelector=f"{pods.INSTANCE}={instance}")
        return [pod for pod in listed if pod["status"].get("conditions")]

    (pod,) = await until(unschedulable)
    name = pod["metadata"]["name"]
    binding = {"metadata": {"name": name}, "target": {"name": "scripted"}}
    await client.create(path("Pod", route.namespace, name, "binding"), binding)
    await client.patch(path("Pod", route.namespace, name, "status"), {"status": status})
    return pod


def waiting(reason, message):
    state = {"waiting": {"reason": reason, "message": message}}
    return {"containerStatuses": [{"name": "probe", "image": "i", "state": state}]}


@pytest.mark.parametrize("build", [pods.probe_pod, pods.load_job])
async def test_a_small_limit_range_admits_it_and_a_uid_is_given_only_if_the_kubelet_needs_one(
    bare_lab, build
):
    async with namespace(bare_lab, build.__name__.replace("_", "-"), "500m") as (connection, route):
        client = connection.client
        starting = asyncio.ensure_future(started(client, route, build("ours", route, SETTINGS)))
        first = await report(client, route, "ours", waiting("CreateContainerConfigError", NAMED_USER))
        second = await report(client, route, "ours-2", {"phase": "Running"})
        assert (await starting).name == second["metadata"]["name"]
        assert first["spec"]["containers"][0]["image"].startswith("docker.io/")
        assert [pod["spec"]["securityContext"].get("runAsUser") for pod in (first, second)] == [None, 65534]
        assert not await client.list(path("Job", route.namespace))
        if build is pods.probe_pod:
            left = await client.list(path("Pod", route.namespace))
            assert all("deletionTimestamp" in pod["metadata"] for pod in left)


async def test_admissions_reason_is_given_for_the_probe_before_any_confirmation_and_for_the_load(bare_lab):
    why = "maximum cpu usage per Container is 200m"
    async with namespace(bare_lab, "tight", "200m") as (connection, route):
        with pytest.raises(Unreachable, match=f"refuses the Pod: .*{why}.*--from POD"):
            await probe_source(replace(connection, lab=None), "svc/web", "tight", SETTINGS)
        with pytest.raises(Unreachable, match=f"refuses the Pods of Job load: .*{why}"):
            await started(connection.client, route, pods.load_job("load", route, SETTINGS))
        assert not await connection.client.list(path("Job", "tight"))


async def test_the_kubelets_and_the_schedulers_reasons_are_given(bare_lab, monkeypatch):
    statuses = {
        "pull": (waiting("ErrImagePull", "too many requests"), "too many requests.*--probe-image"),
        "full": (
            {"phase": "Failed", "reason": "OutOfcpu", "message": "no cpu left"},
            "OutOfcpu: no cpu left",
        ),
        "config": (waiting("CreateContainerError", "no seccomp"), "node refuses .*no seccomp"),
    }
    async with namespace(bare_lab, "reasons") as (connection, route):
        client = connection.client
        for name, (status, told) in statuses.items():
            starting = asyncio.ensure_future(started(client, route, pods.probe_pod(name, route, SETTINGS)))
            await report(client, route, name, status)
            with pytest.raises(Unreachable, match=told):
                await starting
        monkeypatch.setattr(launch, "START_SECONDS", 2)

        async def names_the_schedulers_reason():
            """On a busy machine the time can be up before the scheduler has spoken."""
            with pytest.raises(Unreachable, match="did not start in 2 s") as raised:
                await started(client, route, pods.probe_pod(pods.new_name("probe"), route, SETTINGS))
            return "(Pending: no nodes available" in str(raised.value)

        await until(names_the_schedulers_reason)
