"""What other workloads request of each node, whether or not all Pods fit in one answer."""

from contextlib import aclosing

import pytest
from aiohttp import web

from cockpit.engine.live import LiveEngine
from cockpit.engine.usage import UsageFeed
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.model.objects import Node
from cockpit.model.selector import Selector
from cockpit.model.usage import Requests
from cockpit.model.workload import Ref, Workload
from cockpit.system.tasks import background
from tests.analysis.scripted import Script, pod_spec
from tests.kube.proxies import Server
from tests.support import connection_to, until


def pod(namespace, app, node):
    spec = {"nodeName": node, "containers": [{"name": "a", "resources": {"requests": {"cpu": "100m"}}}]}
    return {"metadata": {"name": app, "namespace": namespace, "labels": {"app": app}}, "spec": spec}


PODS = [pod("shop", "web", "a"), pod("shop", "db", "a"), pod("other", "web", "a"), pod("shop", "late", "")]


@pytest.mark.parametrize(("fits", "requests"), [(True, 1), (False, 3)])
async def test_both_ways_of_counting_leave_out_only_the_workloads_own_pods(fits, requests):
    asked = []

    async def answer(request):
        asked.append(request.query)
        if node := request.query.get("fieldSelector", "").partition("=")[2]:
            return web.json_response({"items": [raw for raw in PODS if raw["spec"]["nodeName"] == node]})
        return web.json_response({"items": PODS} if fits else {"metadata": {"continue": "x"}, "items": []})

    fold, workload = Fold(), Workload("Deployment", "web", "shop", selector=Selector.of({"app": "web"}))
    fold.apply(0, events.Opened("c", Ref("Deployment", "shop", "web")))
    fold.apply(0, events.Listed("workload", (workload,)))
    fold.apply(0, events.Listed("nodes", (Node("a"), Node("b"))))
    async with (
        Server(answer) as server,
        aclosing(Client(Context("c", "shop", {"server": server.url}, {}))) as client,
        background() as tasks,
    ):
        tasks.start(UsageFeed(client, fold, lambda event: fold.apply(0, event)).keep_counting())
        await until(lambda: len(fold.snapshot().usage.others) == 2)
    assert fold.snapshot().usage.others == {"a": Requests(cpu=200, pods=2), "b": Requests()}
    assert len(asked) == requests


@pytest.mark.spoils_lab
async def test_the_end_of_a_write_has_the_pods_counted_again(lab, monkeypatch):
    monkeypatch.setattr("cockpit.engine.usage._RECOUNT_SECONDS", 3600)
    async with connection_to(lab) as connection, LiveEngine(connection) as engine:
        engine.reads_usage = True
        await engine.follow(Ref("Deployment", "shop", "web"))
        await engine.complete()
        await until(lambda: "lab-worker" in engine.snapshot.usage.others)
        before, script = engine.snapshot.usage.others["lab-worker"].pods, Script(connection.client)
        await script.pod(await script.namespace("moved"), "p", {}, pod_spec(nodeName="lab-worker"))
        engine.emit(events.WriteEnded("drain lab-worker2", "It is drained.", True))
        await until(lambda: engine.snapshot.usage.others["lab-worker"].pods == before + 1)
