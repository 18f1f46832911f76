"""The commands of Kubernetes's own tutorials, typed into the real kubectl."""

import json
import shlex

import pytest

from cockpit.kube.paths import path
from tests.lab.helpers import condition, container, first_status, kubectl, waiting_reason
from tests.support import until
from tests.terminal import Terminal

LOAD = (
    "run -i --tty load-generator --rm --image=busybox:1.28 --restart=Never -- "
    '/bin/sh -c "while sleep 0.01; do wget -q -O- http://php-apache; done"'
)


class Student:
    def __init__(self, lab, space):
        self._lab, self._space = lab, space

    async def tries(self, line):
        return await kubectl(self._lab, "-n", self._space.name, *shlex.split(line))

    async def types(self, line):
        code, output = await self.tries(line)
        assert code == 0, output
        return output

    def opens(self, line, **env):
        env |= {"KUBECONFIG": str(self._lab.kubeconfig), "KUBECACHEDIR": str(self._lab.kubeconfig.parent)}
        return Terminal(self._lab.kubectl, "-n", self._space.name, *shlex.split(line), env=env)

    async def event(self, reason, pod=""):
        async def posted():
            events = await self._space.client.list(path("Event", self._space.name))
            return [
                e for e in events if e["reason"] == reason and e["involvedObject"]["name"].startswith(pod)
            ]

        return (await until(posted))[0]


@pytest.fixture
def student(lab, space):
    yield Student(lab, space)
    assert "Traceback" not in (lab.kubeconfig.parent / "lab.log").read_text()


def php_apache():
    labels, metadata = {"run": "php-apache"}, {"name": "php-apache"}
    resources = {"limits": {"cpu": "500m"}, "requests": {"cpu": "200m"}}
    app = container("php-apache", "registry.k8s.io/hpa-example", ports=[{"containerPort": 80}])
    template = {"metadata": {"labels": labels}, "spec": {"containers": [app | {"resources": resources}]}}
    deployment = {"selector": {"matchLabels": labels}, "template": template}
    service = {"ports": [{"port": 80}], "selector": labels}
    items = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    ]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


async def test_the_autoscaler_walkthrough(client, space, student, tmp_path):
    async def ready_pods():
        deployment = await client.get(path("Deployment", space.name, "php-apache"))
        return deployment["status"].get("readyReplicas", 0)

    async def scaled_up():
        return await ready_pods() > 1  # about five, but a starved machine sends fewer requests

    async def scaled_down():
        return await ready_pods() == 1

    (manifest := tmp_path / "php-apache.yaml").write_text(php_apache())
    await student.types(f"apply -f {manifest}")
    await student.types("autoscale deployment php-apache --cpu-percent=50 --min=1 --max=10")
    with student.opens(LOAD) as terminal:
        await terminal.shows("OK!OK!OK!")
        await until(scaled_up)
        terminal.type("\x03")
        await terminal.shows('pod "load-generator" deleted')
        await terminal.ends()
        assert terminal.restored
    assert await client.find(space.path("load-generator")) is None
    assert "100 ms of CPU" in (await student.event("StandIn", "php-apache"))["message"]
    await until(scaled_down)


async def test_an_nginx_deployment_serves_and_a_mistyped_tag_does_not(lab, client, space, student):
    await student.types("create deployment site --image=nginx:1.14.2")
    await student.types("expose deployment site --port=80")
    address = (await client.get(path("Service", space.name, "site")))["spec"]["clusterIP"]

    with student.opens("run -it --rm visitor --image=busybox /bin/sh") as terminal:
        await terminal.shows("/ #")
        terminal.type(f"while true; do wget -q -O- http://site.{space.name}; done\r")
        await terminal.shows("Welcome to nginx!")
        terminal.type("\x03")
        await terminal.shows(r"(?s)\^C.*/ #")
        terminal.type(f"curl -I {address}; wget -qO- web.shop.svc.cluster.local; wget nowhere.invalid\r")
        await terminal.shows("Server: nginx/1.14.2", '"version":"1.6.0"', "bad address 'nowhere.invalid'")
        terminal.type("exit 0\r")
        await terminal.shows('pod "visitor" deleted')
        assert await terminal.ends() == 0

    once = "run once -i --rm --restart=Never --image=curlimages/curl -- -s http://site"
    assert "Welcome to nginx!" in await student.types(once)
    assert "Welcome to nginx!" in await student.types("exec deploy/site -- curl -s localhost")
    # kubectl before 1.30 does not use a WebSocket.
    with student.opens("exec -it deploy/site -- bash", KUBECTL_REMOTE_COMMAND_WEBSOCKETS="false") as terminal:
        await terminal.shows("/ #")
        terminal.type("exit 7\r")
        assert await terminal.ends() == 7

    async def fails_to_pull():
        return "ImagePullBackOff" in map(waiting_reason, await client.list(path("Pod", space.name)))

    await student.types("set image deployment/site nginx=nginx:1.161")
    await until(fails_to_pull)


async def test_commands_finish_or_are_warned_of(client, space, student):
    def has_failed(pod):
        return pod["status"]["phase"] == "Failed"

    def is_initialising(pod):
        return any("running" in each["state"] for each in pod["status"].get("initContainerStatuses", []))

    async def complete():
        return condition(await client.get(path("Job", space.name, "hello")), "Complete") == "True"

    unknown = {"command": ["python3", "app.py"]}
    name = "later.$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace).svc.cluster.local"
    waiting = container("wait", "busybox", command=["sh", "-c", f"until nslookup {name}; do sleep 0.2; done"])
    await student.types("create job hello --image=busybox:1.28 -- echo Hello World")
    await space.run("batch", container(image="alpine", **unknown), restartPolicy="Never")
    await space.run("server", container(image="httpd:2.4", **unknown), initContainers=[waiting])
    script = "touch /tmp/healthy; sleep 1; rm -f /tmp/healthy; sleep 600"
    alive = {"exec": {"command": ["cat", "/tmp/healthy"]}, "periodSeconds": 1, "failureThreshold": 1}
    ailing = container(image="busybox", args=["/bin/sh", "-c", script], livenessProbe=alive)
    await space.run("ailing", ailing, terminationGracePeriodSeconds=1)

    await until(complete)
    assert await student.types("logs job/hello") == "Hello World\n"

    ending = first_status(await space.wait("batch", has_failed))["state"]["terminated"]
    assert (ending["exitCode"], ending["reason"]) == (127, "ContainerCannotRun")
    warning = await student.event("NotUnderstood", "batch")
    assert warning["type"] == "Warning" and "`python3 app.py`" in warning["message"]
    assert await student.types("logs batch") == f"{warning['message']}\n"

    await space.wait("server", is_initialising)
    with student.opens("logs --follow server -c wait") as terminal:
        await terminal.shows("can't resolve")
        await student.types("create service clusterip later --tcp=80")
        await terminal.shows("Name: later")
        assert await terminal.ends() == 0
    await space.wait("server")
    assert "serves on port 80" in (await student.event("NotUnderstood", "server"))["message"]
    assert "It works!" in await client.text(space.path("server:80", "proxy") + "/")

    await space.wait("ailing", lambda pod: first_status(pod)["restartCount"])
    assert "No such file" in (await student.event("Unhealthy", "ailing"))["message"]
