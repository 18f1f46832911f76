"""What the lab's tests share: Pods to order, and a plain HTTP request that names its failure."""

import asyncio
import re
from asyncio.subprocess import PIPE, STDOUT
from contextlib import closing
from urllib.parse import urlsplit

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.options import ClusterOptions
from tests.support import LONGEST_WAIT, child, until


def connect(kubeconfig):
    return Client.connect(ClusterOptions(kubeconfig=str(kubeconfig)))


def container(name="app", image="demo:1.6.0", **fields):
    return {"name": name, "image": image, **fields}


def condition(item, kind):
    conditions = item.get("status", {}).get("conditions", [])
    return next((each["status"] for each in conditions if each["type"] == kind), None)


def is_ready(item):
    return condition(item, "Ready") == "True"


def first_status(pod):
    return pod["status"].get("containerStatuses", [{"state": {}, "restartCount": 0}])[0]


def waiting_reason(pod):
    return first_status(pod)["state"].get("waiting", {}).get("reason")


class Namespace:
    def __init__(self, client, name):
        self.client = client
        self.name = name

    async def run(self, name, *containers, **spec):
        spec = {"containers": list(containers) or [container()], **spec}
        body = {"metadata": {"name": name, "labels": {"app": "test", "name": name}}, "spec": spec}
        await self.client.create(path("Pod", self.name), body)

    async def expose(self, lab, target_port=8080):
        spec = {"selector": {"app": "test"}, "ports": [{"port": 80, "targetPort": target_port}]}
        await self.client.create(path("Service", self.name), {"metadata": {"name": "test"}, "spec": spec})
        return await lab.service_url(self.name, "test", 80)

    async def wait(self, name, holds=is_ready):
        async def pod_that_fits():
            pod = await self.client.get(self.path(name))
            return holds(pod) and pod

        return await until(pod_that_fits)

    async def wait_gone(self, name):
        async def gone():
            return await self.client.find(self.path(name)) is None

        await until(gone)

    def path(self, name, subresource=None):
        return path("Pod", self.name, name, subresource)


async def ask(url, target="/healthz", timeout=LONGEST_WAIT):
    """The name of the Pod that answered a new connection, or "refused", "reset" or "timeout"."""
    try:
        async with asyncio.timeout(timeout):
            reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
            with closing(writer):
                writer.write(f"GET {target} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
                pod = re.search(rb"X-Pod: (\S+)", await reader.read())
                return pod[1].decode() if pod else "reset"
    except TimeoutError:
        return "timeout"
    except ConnectionRefusedError:
        return "refused"
    except OSError:
        return "reset"


async def wait_for_answers(url, *names):
    async def exactly_these():
        return set(await asyncio.gather(*(ask(url, timeout=2) for _ in range(30)))) == set(names)

    await until(exactly_these)


async def kubectl(lab, *arguments):
    """Exit code, and both output streams as one."""
    flags = (f"--kubeconfig={lab.kubeconfig}", f"--cache-dir={lab.kubeconfig.parent / 'kubectl-cache'}")
    async with child(lab.kubectl, *flags, *arguments, stdout=PIPE, stderr=STDOUT) as process:
        output, _ = await asyncio.wait_for(process.communicate(), LONGEST_WAIT)
    return process.returncode, output.decode()
