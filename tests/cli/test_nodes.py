"""Probing a Service and the node test, on the lab."""

import asyncio
import json
from dataclasses import replace

import pytest

from cockpit.cli.main import parse
from cockpit.engine.traffic import probe_source
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, BadInput, Refused, Unreachable
from cockpit.model.pod import OWN_LABEL
from cockpit.model.workload import Ref
from cockpit.probe import pods
from cockpit.probe.run import Run
from cockpit.probe.service import route_to_service, route_to_workload
from cockpit.probe.settings import ProbeSettings
from tests.probe.stalls import PATIENT, repeated_if_stalled, require_steady
from tests.support import LONGEST_WAIT, cockpit, connection_to, kubectl, until

WEB = Ref("Deployment", "shop", "web")
BRIEFLY = ("--duration", "0.2s", *PATIENT, "-o", "json")


async def on(lab, *words, code=0):
    ran = await cockpit("--kubeconfig", lab.kubeconfig, "-n", "shop", *words)
    assert ran.code == code, ran.out + ran.err
    return ran


@repeated_if_stalled
async def probed(lab, *words):
    ran = await cockpit("--kubeconfig", lab.kubeconfig, "-n", "shop", "probe", *words, *BRIEFLY)
    require_steady(ran.out + ran.err)
    assert ran.code == 0, ran.out + ran.err
    return ran.json


@pytest.mark.parametrize(
    ("flags", "name"), [((), "the lab's Service proxy"), (("--via-proxy",), "API server")]
)
async def test_a_service_is_probed_on_its_readiness_path(lab, flags, name):
    tally = await probed(lab, "svc/web", *flags)
    assert tally["versions"] == {"1.6.0": 4}
    assert "svc/web/healthz" in tally["vantage"] and name in tally["vantage"]
    assert tally["sees_routing"] == (not flags)


async def test_the_api_servers_own_answer_is_not_taken_for_the_applications(lab):
    await kubectl(lab, "-n", "shop", "create", "service", "clusterip", "vacant", "--tcp=80")
    tally = await probed(lab, "svc/vacant", "--via-proxy")
    assert tally["outcomes"]["no_endpoints"] == tally["requests"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("svc/wbe", "Did you mean web?"),
        ("svc/web:81", "no TCP port"),
        ("svc/web --from web", "cannot run the prober"),
        ("svc/web --via-proxy --path /../../../secrets", "a path with /../ in it"),
    ],
)
async def test_what_cannot_be_probed_is_explained(lab, words, message):
    assert message in (await on(lab, "probe", *words.split(), code=2)).err


async def test_the_api_servers_proxy_is_used_only_when_no_pod_may_be_created(lab, monkeypatch):
    monkeypatch.setattr("cockpit.probe.pacer._LATEST", LONGEST_WAIT)  # Both requests go out, however late.
    rights = ["--verb=get,list", "--resource=services,services/proxy"]
    await kubectl(lab, "-n", "shop", "create", "role", "looker", *rights)
    await kubectl(lab, "-n", "shop", "create", "rolebinding", "looker", "--role=looker", "--user=looker")
    await until(lambda: may_proxy(lab))
    async with connection_to(lab) as connection:
        source = await probe_source(replace(connection, lab=None), WEB, "shop", ProbeSettings())
        assert source.preview.subject.startswith("Pod shop/cockpit-probe-")
    for options, why in [
        ({"readonly": True}, "--readonly"),
        ({"impersonate": "looker"}, "may not create pods"),
    ]:
        async with connection_to(lab, **options) as connection:
            source = await probe_source(
                replace(connection, lab=None),
                "svc/web",
                "shop",
                ProbeSettings(duration=0.1, timeout=LONGEST_WAIT),
            )
            places, results = [], []
            await source.vantage(Run(places.append, results.append, asyncio.Event()))
        assert not source.writes and why in places[0].proves and not places[0].sees_routing
        assert [result.detail for result in results] == ["1.6.0"] * 2


async def test_a_headless_service_is_reached_on_the_pods_own_port(lab):
    await kubectl(
        lab,
        "-n",
        "shop",
        "expose",
        "deploy/web",
        "--name=direct",
        "--cluster-ip=None",
        "--port=80",
        "--target-port=http",
    )
    async with connection_to(lab) as connection:
        routes = [
            await route_to_service(connection.client, "shop", f"svc/{name}", "") for name in ("web", "direct")
        ]
    await kubectl(lab, "-n", "shop", "delete", "svc/direct")
    assert [route.url for route in routes] == [
        "http://web.shop.svc:80/healthz",
        "http://direct.shop.svc:8080/healthz",
    ]


async def may_proxy(lab):
    listed = await kubectl(lab, "-n", "shop", "auth", "can-i", "--list", "--as=looker")
    return "services/proxy" in listed.out


async def test_our_pods_pass_the_restricted_level_and_are_never_taken_for_replicas(lab):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    async with connection_to(lab) as connection:
        client, settings = connection.client, ProbeSettings(rate=250, duration=5, labels=(("team", "a"),))
        await client.create("/api/v1/namespaces", {"metadata": {"name": "strict", "labels": labels}})
        await until(lambda: client.find("/api/v1/namespaces/strict/serviceaccounts/default"))
        route = await route_to_workload(client, WEB, "")
        job = await client.create(path("Job", "strict"), pods.load_job("load", route, settings), dryRun="All")
        assert job["spec"]["parallelism"] == 3 and job["spec"]["activeDeadlineSeconds"]
        of_job = {**job["spec"]["template"], "metadata": {"name": "load"}}
        for manifest in (pods.probe_pod("probe", route, settings), of_job):
            await client.create(path("Pod", "strict"), manifest, dryRun="All")
        with pytest.raises(ApiError, match="violates PodSecurity"):
            of_job["spec"].pop("securityContext")
            await client.create(path("Pod", "strict"), of_job, dryRun="All")
        route = await route_to_service(client, "shop", "svc/web", "")
        with pytest.raises(BadInput, match="taken for one of the workload's own Pods"):
            pods.probe_pod("probe", route, ProbeSettings(labels=(("app", "web"),)))


async def test_a_probe_pod_that_cannot_start_is_explained_and_removed(lab):
    async with connection_to(lab) as connection:
        source = await probe_source(
            replace(connection, lab=None), WEB, "shop", ProbeSettings(image="absent:1")
        )
        with pytest.raises(Unreachable, match="--probe-image"):
            await source.vantage(None)
        listed = await connection.client.list(path("Pod", "shop"), labelSelector=OWN_LABEL)
    assert all("deletionTimestamp" in pod["metadata"] for pod in listed)
    await kubectl(lab, "-n", "shop", "delete", "pods", "-l", OWN_LABEL)  # waits until they are gone


async def test_the_control_plane_and_the_probes_node_are_refused(lab):
    assert "control plane" in (await on(lab, "stop-node", "lab-control-plane", "--yes", code=1)).err
    pinned = json.dumps({"spec": {"nodeName": "lab-worker2"}})
    probe = ["run", "probe", "--image=demo:1.6.0", f"--labels={OWN_LABEL}=probe", f"--overrides={pinned}"]
    await kubectl(lab, "-n", "shop", *probe)
    await kubectl(lab, "-n", "shop", "wait", "--for=condition=Ready", "pod/probe")
    assert "hosts the probe" in (await on(lab, "stop-node", "lab-worker2", "--yes", code=1)).err
    await kubectl(lab, "-n", "shop", "delete", "pod/probe")


@pytest.mark.spoils_lab
async def test_the_node_test_measures_each_phase(lab):
    listed = await kubectl(lab, "-n", "shop", "get", "pods", "-l", "app=web", "-o", "json")
    victim = listed.json["items"][0]
    node, name = victim["spec"]["nodeName"], victim["metadata"]["name"]
    kept = [{**toleration, "tolerationSeconds": 10} for toleration in victim["spec"]["tolerations"]]
    patch = {
        "spec": {
            "tolerations": [*kept, {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}]
        }
    }
    await kubectl(lab, "-n", "shop", "patch", "pod", name, "-p", json.dumps(patch))
    ran = await on(lab, "stop-node", node, "--yes", "--probe", "svc/web", "--retries", "3", "-o", "json")
    test, phases = ran.json, ran.json["phases"]
    assert phases["last lease renewal"] < phases["NotReady"] < phases["replacement Ready"]
    assert "tolerated for 10 s" in ran.err  # the first toleration that matches, as the controller shows:
    assert phases["replacement Ready"] - phases["tainted NoExecute"] > 5
    assert test["failure_window"] == phases["endpoints not ready"] < test["capacity_window"]
    assert test["expected_loss"] == 0.5
    assert 0 < test["measured"]["lost"] < test["measured"]["requests"]
    assert f"while node {node} was down" in test["probe"]["bursts"][0]["cause"]
    assert [item["label"] for item in test["probe"]["rounds"]] == ["baseline", f"stop node {node}"]
    assert f"start-node {node}" in ran.err
    again = await on(lab, "stop-node", node, "--yes", "--restart-after", "1s", code=1)
    assert "already stopped" in again.err
    assert "Ready after" in (await on(lab, "start-node", node, "--yes", "--follow")).out


@pytest.mark.spoils_lab
async def test_a_node_is_started_again_after_the_set_time(lab):
    ran = await on(
        lab, "-n", "default", "stop-node", "lab-worker", "--yes", "--restart-after", "1s", "-o", "json"
    )
    assert ran.json["phases"]["node back"] >= 1  # rounded to a tenth
    assert "Only the node is followed" in ran.err and "start-node" not in ran.err


@pytest.mark.spoils_lab
async def test_a_timed_restart_that_fails_is_an_error(lab, monkeypatch, capsys):
    async def broken(*_):
        raise Unreachable("the engine is gone")

    monkeypatch.setattr(type(lab), "start_node", broken)
    words = ["stop-node", "lab-worker", "--yes", "--restart-after", "1s", "-o", "json"]
    args = parse([*words, "--kubeconfig", str(lab.kubeconfig)])
    with pytest.raises(Unreachable, match="lab-worker could not be started again: the engine is gone"):
        await args.run(args)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["ok"] is False
    assert "start-node lab-worker" in printed.err


@pytest.mark.spoils_lab
async def test_following_that_runs_out_of_time_says_so(lab, monkeypatch, capsys):
    monkeypatch.setattr("cockpit.engine.waits.FOLLOW_SECONDS", 0.1)
    words = [
        "stop-node",
        "lab-worker",
        "--yes",
        "--follow",
        "-o",
        "json",
        "--kubeconfig",
        str(lab.kubeconfig),
    ]
    args = parse(words)
    with pytest.raises(Refused, match="only the figures so far"):
        await args.run(args)
    assert json.loads(capsys.readouterr().out)["ok"] is False
