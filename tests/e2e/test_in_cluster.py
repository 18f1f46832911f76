"""What only real kubelets can show: exec, the probe Pod and the load Job."""

import asyncio
import sys

import pytest

from cockpit.model.pod import OWN_LABEL
from tests.e2e.conftest import BUSYBOX_IMAGE, PROBE_IMAGE
from tests.support import until


@pytest.fixture(scope="module", autouse=True)
def web_and_client(cluster):
    if cluster.lab:
        pytest.skip("the lab has no exec")

    async def prepare():
        await cluster.kubectl("run", "client", f"--image={PROBE_IMAGE}", "--command", "--", "sleep", "900")
        await cluster.deploy("web")
        await cluster.kubectl("wait", "--for=condition=Ready", "pod/client", "--timeout=60s")

    asyncio.run(prepare())


async def none_left(cluster):
    return not await cluster.items("pods,jobs", OWN_LABEL)


@pytest.mark.parametrize("way", ["--from client", "--from client --keep-alive", "--yes", "--via-proxy"])
async def test_each_vantage_point_counts_every_request(cluster, way):
    ran = await cluster.cockpit("probe", "svc/web", "--duration", "2s", *way.split(), "-o", "json")
    tally = ran.json
    print(f"\n{tally['vantage']}: {tally['outcomes']}, {tally['latency_ms']} ms")
    assert (tally["requests"], tally["lost"], tally["not_counted"]) == (40, 0, {})
    assert len(tally["versions"]) == 1 and "unknown" not in tally["versions"]
    assert tally["sees_routing"] == (way in ("--from client", "--yes"))
    await until(lambda: none_left(cluster))


async def test_the_shell_ends_when_the_cockpit_is_killed(cluster):
    async def shells():
        return "sh -c" in (await cluster.kubectl("exec", "client", "--", "ps", "-o", "args")).out

    async def no_shells():
        return not await shells()

    await until(no_shells)
    words = ["-n", cluster.namespace, "probe", "svc/web", "--from", "client", "--duration", "2m"]
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "cockpit", *words)
    try:
        await until(shells)
    finally:
        process.kill()
        await process.wait()
    await until(no_shells, 15)


async def test_an_image_that_cannot_be_pulled_is_named(cluster):
    words = ["probe", "svc/web", "--yes", "--probe-image", "Not A Name"]
    assert "--probe-image" in (await cluster.cockpit(*words, code=3, timeout=30)).err
    await until(lambda: none_left(cluster))


async def test_load_is_a_job_that_reaches_the_service_and_is_removed(cluster):
    logging_server = "cd /tmp; echo ok >index.html; exec httpd -f -vv -p 8080"
    await cluster.kubectl(
        "run", "sink", f"--image={BUSYBOX_IMAGE}", "--command", "--", "sh", "-c", logging_server
    )
    await cluster.kubectl("expose", "pod/sink", "--port=8080")
    await cluster.kubectl("wait", "--for=condition=Ready", "pod/sink", "--timeout=60s")

    async def routed():
        words = ["probe", "svc/sink", "--from", "client", "--duration", "0.2s", "-o", "json"]
        return (await cluster.cockpit(*words)).json["lost"] == 0

    await until(routed)
    words = ["load", "svc/sink", "--rate", "20", "--duration", "8s", "--path", "/load", "--yes"]
    load = asyncio.create_task(cluster.cockpit(*words))
    await until(lambda: cluster.items("jobs", OWN_LABEL))
    await load
    await until(lambda: none_left(cluster))
    arrived = (await cluster.kubectl("logs", "sink")).out.count("url:/load")
    print(f"\nload Job, 20/s for 8 s: {arrived} of 160 requests arrived")
    assert 120 <= arrived <= 180
