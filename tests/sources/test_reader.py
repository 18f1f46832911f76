"""The reader's one rule for a refusal, whether it lists or watches, and how many requests it makes."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web

from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.saved_client import SavedClient
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError
from cockpit.model.pod import Owner
from cockpit.model.saved import SavedCluster, key_of
from cockpit.sources.live_cluster import LiveCluster
from cockpit.sources.makers import MOST_READ_SINGLY, MakerReader
from cockpit.sources.reader import KindReader, Selection, read_cluster
from cockpit.system.progress import Activity, listening
from cockpit.system.tasks import background
from tests.analysis.scripted import pod_spec, workload
from tests.kube.proxies import Server
from tests.support import until

DEPLOYMENTS, ROLLOUTS = "/apis/apps/v1/deployments", "/apis/argoproj.io/v1alpha1/rollouts"
IN_SHOP = "/apis/apps/v1/namespaces/shop/deployments"
ARGO_IS_INSTALLED = {"/apis/argoproj.io/v1alpha1": {"resources": [{"name": "rollouts"}]}}


def page(*names, **metadata):
    items = [{"metadata": {"name": name, "namespace": "shop"}} for name in names]
    return {"metadata": {"resourceVersion": "1", **metadata}, "items": items}


@asynccontextmanager
async def client_of(answers, otherwise=403, may_watch=True):
    """An answer is a document, a status code, or a function that returns either."""

    async def handle(request):
        if "watch" in request.query:
            if not may_watch:
                return web.json_response({}, status=403)
            await asyncio.Future()
        answer = answers.get(request.path, otherwise)
        answer = answer() if callable(answer) else answer
        return web.json_response({}, status=answer) if isinstance(answer, int) else web.json_response(answer)

    async with (
        Server(handle) as server,
        aclosing(Client(Context("c", "shop", {"server": server.url}, {}))) as client,
    ):
        yield client


async def listed(client, kind):
    return await read_cluster(client, Selection((kind,)))


async def watched(client, kind):
    live = LiveCluster(client)
    async with background() as tasks:
        tasks.start(live.keep_up([kind]))
        await live.until_read(kind)
    return live.cluster


@pytest.mark.parametrize("read", [listed, watched])
@pytest.mark.parametrize(
    ("kind", "answers", "names", "unread"),
    [
        ("Deployment", {DEPLOYMENTS: page("web")}, ["web"], None),
        ("Deployment", {IN_SHOP: page("web")}, ["web"], Unread("deployments")),
        ("Deployment", {}, [], Unread("deployments", "shop")),
        ("Node", {}, [], Unread("nodes")),
        ("Rollout", {ROLLOUTS: 404}, [], None),
        ("Rollout", {"/apis/argoproj.io/v1alpha1": 404}, [], None),
        ("Rollout", ARGO_IS_INSTALLED, [], Unread("rollouts", "shop")),
    ],
)
async def test_a_refused_read_is_noted_and_a_missing_operator_is_not(read, kind, answers, names, unread):
    async with client_of(answers) as client:
        cluster = await read(client, kind)
    assert ([each.name for each in cluster.workloads], cluster.unread.get(kind)) == (names, unread)


@pytest.mark.parametrize("read", [listed, watched])
@pytest.mark.parametrize("code", [401, 404, 500])
async def test_any_other_failure_is_an_error_and_no_empty_list(read, code):
    async with client_of({}, otherwise=code) as client:
        with pytest.raises(ApiError) as raised:
            await read(client, "Deployment")
    assert raised.value.code == code


@pytest.mark.parametrize(
    ("kind", "url", "is_stale"),
    [("Deployment", DEPLOYMENTS, True), ("Namespace", "/api/v1/namespaces", False)],
)
async def test_a_refused_watch_makes_the_data_stale_unless_lists_are_enough(kind, url, is_stale):
    stale_at_each_list = []

    def answer():
        stale_at_each_list.append(live.lost is not None)
        return page("a")

    async with client_of({url: answer}, may_watch=False) as client, background() as tasks:
        live = LiveCluster(client)
        tasks.start(live.keep_up([kind]))
        await until(lambda: len(stale_at_each_list) > 1)
    assert stale_at_each_list[1] == is_stale


@pytest.mark.parametrize("code", [410, 503])
async def test_a_list_that_breaks_off_is_begun_again(code):
    replies = iter([page("a", **{"continue": "x"}), code, page("a", **{"continue": "y"}), page("b")])
    async with client_of({DEPLOYMENTS: lambda: next(replies)}) as client:
        assert [each.name for each in await KindReader(client, "Deployment").list()] == ["a", "b"]


async def test_a_long_list_says_how_far_it_has_got():
    replies, said = iter([page("a", remainingItemCount=2, **{"continue": "x"}), page("b", "c")]), []
    activity = Activity(lambda _: None)

    def answer():
        said.append(activity.count_text())
        return next(replies)

    async with client_of({DEPLOYMENTS: answer}) as client:
        with listening(activity):
            await KindReader(client, "Deployment").list()
    assert said == ["", "Reading the Deployment objects, 1 of 3"]


class CountingClient(SavedClient):
    gets = 0

    async def get(self, path, **params):
        self.gets += 1
        return await super().get(path, **params)


@pytest.mark.parametrize(("how_many", "gets"), [(3, 4), (MOST_READ_SINGLY + 50, 2)])
async def test_many_owners_are_listed_and_one_that_is_gone_is_asked_for_by_name(how_many, gets):
    names = [f"web-{number}" for number in range(how_many)]
    stored = [
        workload("ReplicaSet", name, {"app": name}, pod_spec())
        | {"metadata": {"name": name, "namespace": "shop", "uid": name}}
        for name in names
    ]
    client = CountingClient(SavedCluster({key_of(raw): raw for raw in stored}), ("ReplicaSet",), "c", "shop")
    reader = MakerReader(
        client, {Owner("ReplicaSet", name, name, "apps/v1"): "shop" for name in [*names, "gone"]}
    )
    await reader.read()
    assert client.gets == gets
    assert {uid: maker.makes_pods for uid, maker in reader.makers.items()} == dict.fromkeys(names, True) | {
        "gone": False
    }
    assert reader.makers["web-2"].template.labels == {"app": "web-2"}
