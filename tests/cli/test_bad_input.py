"""Mistakes at the command line: one clear line, the right exit code, and nothing changed."""

import asyncio
import shlex

import pytest
from aiohttp import web

from cockpit import __version__
from cockpit.cli.main import execute
from tests.kube.configs import write
from tests.kube.proxies import Server
from tests.support import Ran, all_of, cockpit, kubectl, without_progress


@pytest.fixture
def cli(capsys):
    """The command line in this process, which spares each case an interpreter's start."""

    def call(words, *more):
        capsys.readouterr()
        try:
            code = execute([*shlex.split(words), *map(str, more)])
        except SystemExit as leaving:
            code = leaving.code
        out, err = capsys.readouterr()
        return Ran(code, out, without_progress(err))

    return call


def assert_told(ran, code, *phrases):
    assert (ran.code, ran.out, ran.err.count("\n")) == (code, "", 1), ran
    assert all(phrase in ran.err for phrase in phrases), ran.err


async def test_version_and_no_kubeconfig_in_a_real_process():
    version, bare = await all_of(cockpit("--version"), cockpit())
    assert (version.code, version.out) == (0, f"cockpit {__version__}\n")
    assert_told(bare, 3, "no kubeconfig", "cockpit lab")


@pytest.mark.parametrize(
    ("words", "code", "phrase"),
    [
        ("status web", 3, "cockpit lab"),
        ("predict -o json", 3, "cockpit lab"),
        ("status web --kubeconfig absent", 2, "absent does not exist"),
        ("status web --kubeconfig ~nobody-at-all/config", 2, "does not exist"),
        ("status web --kubeconfig /", 2, "cannot read"),
        ("status web --kubeconfig /dev/null", 3, "cockpit lab"),
    ],
)
def test_no_usable_kubeconfig(cli, words, code, phrase):
    assert_told(cli(words), code, phrase)


async def test_a_server_that_is_not_there_or_not_kubernetes(tmp_path):
    async def website(request):
        return web.Response(text="<html>", status=404 if "lost" in request.path else 200)

    async def status(server):
        return await cockpit("status", "web", "--kubeconfig", write(tmp_path / "c", {"server": server}, {}))

    async with Server(website) as server:
        assert_told(await status(server.url), 3, "like a Kubernetes API server")
        assert_told(await status(f"{server.url}/lost"), 3, "not a Kubernetes API server")
        server.refuse()
        assert_told(await status(server.url), 3, server.url, "connection refused")


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        ("status web --context lba", ['no context "lba"', "lab"]),
        ("status web -n shpo", ['no namespace "shpo"', "shop"]),
        ("check -n shpo", ['no namespace "shpo"', "shop"]),
        ("predict -n shpo -o json", ['no namespace "shpo"', "shop"]),
        ("-n shpo", ['no namespace "shpo"', "shop"]),
        ("wbe", ['no workload "wbe"', "web"]),
        ("status wbe -o json", ['no workload "wbe"', "web"]),
        ("status sts/web", ['no workload "sts/web"', "deploy/web"]),
        ("status deplyo/web", ['no kind "deplyo"', "deploy"]),
        ("status svc/web", ["scales"]),
        ("status deploy/", ["names no workload"]),
        ("status deploy/..", ["not a valid name"]),
        ("status web -n a/b", ['no namespace "a/b"']),
        ("status 'we%b'", ["we%b"]),
        ("predict wbe", ["wbe", "web"]),
        ("probe svc/wbe", ["wbe", "web"]),
        ("set-image web wbe=demo:1.6.1 --yes", ['no container "wbe"', "web"]),
        ("cordon lab-wroker --yes", ['"lab-wroker"', "lab-worker"]),
        ("drain lab-wroker --dry-run", ['"lab-wroker"', "lab-worker"]),
        ("stop-node lab-wroker --yes", ['"lab-wroker"', "lab-worker"]),
        ("start-node lab-wroker --yes", ['"lab-wroker"', "lab-worker"]),
    ],
)
def test_unknown_names_list_the_near_ones(lab, cli, words, phrases):
    assert_told(cli(words, "--kubeconfig", lab.kubeconfig), 2, *phrases)


@pytest.mark.parametrize(
    "words",
    [
        "--kubeconfig FILE --context lab -n shop --readonly status web -o json",
        "status deploy/web --kubeconfig=FILE --namespace=shop -ojson",
        "-nshop status -o json --kubeconfig FILE deployment.apps/web",
        "--lab status deployments.v1.apps/web -o json",
    ],
)
def test_flags_stand_before_or_after_the_command(lab, cli, words):
    ran = cli(words.replace("FILE", str(lab.kubeconfig)))
    assert ran.code == 0, ran.err
    assert all(pod["name"].startswith("web-") for pod in ran.json["pods"])


def test_a_workload_with_no_hpa_budget_or_service(lab, cli):
    asyncio.run(kubectl(lab, "create", "deployment", "plain", "--image=demo:1.6.0", "--replicas=0"))
    ran = cli("--lab status plain")
    asyncio.run(kubectl(lab, "delete", "deploy/plain"))
    assert ran.code == 0
    assert all(absent in ran.out.lower() for absent in ("no hpa", "no budget", "no service")), ran.out


@pytest.mark.spoils_lab
def test_readonly_refuses_every_write(lab, cli):
    def state():
        items = asyncio.run(kubectl(lab, "get", "deploy,hpa,nodes,jobs", "-o", "json")).json["items"]
        specs = {(item["kind"], item["metadata"]["name"]): item["spec"] for item in items}
        del specs["Deployment", "web"]  # its HPA may scale it
        return {key: {**spec, "taints": None} for key, spec in specs.items()}  # a controller sets those

    # So that undo, uncordon and start-node each have something to do.
    asyncio.run(kubectl(lab, "create", "deployment", "idle", "--image=demo:1.6.0", "--replicas=0"))
    asyncio.run(kubectl(lab, "rollout", "status", "deploy/idle"))
    for words in ("restart idle", "cordon lab-control-plane", "stop-node lab-control-plane --force"):
        assert cli(f"--lab {words} --yes").code == 0
    before = state()
    for words in (
        "set-image idle demo:1.6.1",
        "undo idle",
        "restart idle",
        "scale idle --replicas 3",
        "scale web --min 1 --max 9",
        "cordon lab-worker",
        "uncordon lab-control-plane",
        "drain lab-worker",
        "stop-node lab-worker",
        "start-node lab-control-plane",
        "load svc/web --duration 1s",
    ):
        ran = cli(f"--lab --readonly {words} --yes")
        assert (ran.code, "--readonly refuses" in ran.err) == (3, True), (words, ran)
    assert state() == before
    assert cli("--lab --readonly drain lab-worker --dry-run").code in (0, 1)
