"""Pods on the lab's nodes, from start to deletion, and what clients see meanwhile."""

import asyncio
import time
from collections import Counter
from contextlib import aclosing

import httpx
import pytest

from cockpit.kube.paths import path
from cockpit.kube.watch import Updated, follow
from cockpit.model.errors import ApiError
from cockpit.system.tasks import background
from tests.lab.helpers import (
    ask,
    condition,
    container,
    first_status,
    is_ready,
    wait_for_answers,
    waiting_reason,
)
from tests.support import LONGEST_WAIT, until

PROBE = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 1}


async def test_broken_images(client, space):
    await space.run("absent", container(image="demo:9"))
    await space.run("crash", container(image="demo:crash"))
    await space.run("unready", container(image="demo:unready", readinessProbe=PROBE))
    await space.run("dead", container(image="demo:unready", livenessProbe={**PROBE, "failureThreshold": 1}))

    await space.wait("absent", lambda pod: waiting_reason(pod) == "ErrImagePull")
    pod = await space.wait("absent", lambda pod: waiting_reason(pod) == "ImagePullBackOff")
    assert pod["status"]["phase"] == "Pending"
    with pytest.raises(ApiError, match="waiting to start"):
        await client.text(space.path("absent", "log"))

    pod = await space.wait("crash", lambda pod: waiting_reason(pod) == "CrashLoopBackOff")
    assert first_status(pod)["lastState"]["terminated"]["exitCode"] == 1
    assert "always fails" in await client.text(space.path("crash", "log"), previous="true", tailLines=1)
    assert await client.text(space.path("crash", "log"), tailLines=0) == ""

    assert not is_ready(await space.wait("unready", lambda pod: pod["status"]["phase"] == "Running"))
    await space.wait("dead", lambda pod: first_status(pod)["restartCount"])

    for name in ("absent", "crash"):
        await client.delete(space.path(name))
        await space.wait_gone(name)


async def test_an_image_changes_in_place(client, space):
    await space.run("app", container(image="demo:9"))
    await space.wait("app", waiting_reason)
    for restarts, image in enumerate(("demo:1.6.0", "demo:1.6.1")):
        await client.patch(space.path("app"), {"spec": {"containers": [container(image=image)]}}, "strategic")
        pod = await space.wait(
            "app", lambda pod, image=image: is_ready(pod) and first_status(pod)["image"] == image
        )
        assert first_status(pod)["restartCount"] == restarts
    assert (await client.get(space.path("app:8080", "proxy") + "/"))["version"] == "1.6.1"


async def test_init_containers_and_sidecars(client, space):
    early = [container("sidecar", restartPolicy="Always"), container("setup", command=["sleep", "1"])]
    # Unlike a poll, a watch cannot miss a state that lasts for a second.
    async with aclosing(follow(client, path("Pod", space.name), waiting_reason)) as reasons:
        await anext(reasons)
        await space.run("app", container("one"), container("two"), initContainers=early)
        async with asyncio.timeout(LONGEST_WAIT):
            while await anext(reasons) != Updated("PodInitializing"):
                pass
    sidecar, setup = (await space.wait("app"))["status"]["initContainerStatuses"]
    assert "running" in sidecar["state"] and setup["state"]["terminated"]["reason"] == "Completed"
    [sample] = await until(lambda: client.list(path("PodMetrics", space.name)))
    assert {each["name"] for each in sample["containers"]} == {"sidecar", "one", "two"}
    await client.delete(space.path("app"))
    await space.wait_gone("app")


async def test_a_job_completes_and_a_daemon_set_covers_the_workers(client, space):
    once = {"restartPolicy": "Never", "containers": [container(command=["sh", "-c", "sleep 0"])]}
    job = {"metadata": {"name": "once"}, "spec": {"template": {"spec": once}}}
    await client.create(path("Job", space.name), job)
    template = {"metadata": {"labels": {"app": "each"}}, "spec": {"containers": [container()]}}
    spec = {"selector": {"matchLabels": {"app": "each"}}, "template": template}
    await client.create(path("DaemonSet", space.name), {"metadata": {"name": "each"}, "spec": spec})

    async def settled():
        daemons = await client.get(path("DaemonSet", space.name, "each"))
        job = await client.get(path("Job", space.name, "once"))
        return daemons["status"]["numberReady"] == 2 and condition(job, "Complete") == "True"

    await until(settled)


async def test_a_process_that_ignores_sigterm_is_killed_after_the_grace_period(client, space):
    await space.run("stubborn", container(command=["sleep", "infinity"]), terminationGracePeriodSeconds=3)
    await space.wait("stubborn")
    began = time.monotonic()
    await client.delete(space.path("stubborn"))
    await space.wait_gone("stubborn")
    assert time.monotonic() - began >= 3


async def outcomes_while_one_leaves(client, space, url, hook):
    await space.run("leaving", container(lifecycle={"preStop": hook}))
    await wait_for_answers(url, "staying", "leaving")
    outcomes = Counter()
    async with asyncio.timeout(LONGEST_WAIT), background() as tasks:
        await client.delete(space.path("leaving"))
        gone = tasks.start(space.wait_gone("leaving"))
        while not gone.done() or outcomes.total() < 100:
            outcomes[await ask(url)] += 1
            await asyncio.sleep(0.02)
    assert outcomes["staying"]
    await wait_for_answers(url, "staying")
    return outcomes


async def test_a_pod_without_pre_stop_loses_requests(lab, client, space):
    async def loses():
        """The routing lags for half a second, and a busy machine may send nothing in that time."""
        return (await outcomes_while_one_leaves(client, space, url, None))["refused"]

    await space.run("staying")
    url = await space.expose(lab)
    await until(loses)


@pytest.mark.parametrize("hook", [{"sleep": {"seconds": 6}}, {"exec": {"command": ["sleep", "6"]}}])
async def test_a_pod_with_pre_stop_loses_none(lab, client, space, hook):
    await space.run("staying")
    outcomes = await outcomes_while_one_leaves(client, space, await space.expose(lab), hook)
    assert not outcomes["refused"], outcomes


async def test_a_service_without_endpoints_refuses_at_once(lab, space):
    url = await space.expose(lab)
    assert await ask(url) == "refused"
    await space.run("app")
    await wait_for_answers(url, "app")
    assert await lab.service_url(space.name, "test", 80) == url


async def test_a_stopped_node_hangs_until_kubernetes_notices_and_then_recovers(lab, client, space):
    await space.run("near", nodeName="lab-worker")
    await space.run(
        "far", nodeName="lab-worker2", tolerations=[{"operator": "Exists"}]
    )  # It is never evicted.
    await space.run("doomed", nodeName="lab-worker2")
    url = await space.expose(lab)
    await wait_for_answers(url, "near", "far", "doomed")

    async with httpx.AsyncClient(base_url=url, timeout=LONGEST_WAIT, trust_env=False) as kept:

        async def reaches_far():
            if (await kept.get("/")).headers["X-Pod"] == "far":
                return True
            await kept.get("/", headers={"Connection": "close"})
            return False

        await until(reaches_far)
        await lab.stop_node("lab-worker2")
        with pytest.raises(httpx.ReadTimeout):
            await kept.get("/", timeout=0.5)
    assert set(await asyncio.gather(*(ask(url, timeout=5) for _ in range(50)))) == {"near", "timeout"}
    samples = await client.list(path("PodMetrics", space.name))
    assert {sample["metadata"]["name"] for sample in samples} <= {"near"}

    await client.delete(space.path("doomed"))
    pod = await space.wait("far", lambda pod: not is_ready(pod))
    assert first_status(pod)["ready"]  # nobody is there to say otherwise
    assert condition(await client.get(path("Node", name="lab-worker2")), "Ready") == "Unknown"
    assert await client.find(space.path("doomed"))
    await wait_for_answers(url, "near")

    await lab.start_node("lab-worker2")
    await space.wait_gone("doomed")
    assert first_status(await space.wait("far"))["restartCount"] == 1
    await wait_for_answers(url, "near", "far")
