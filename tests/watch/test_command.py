"""`cockpit watch` as its users run it, around kubectl on the lab."""

import asyncio
import signal
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

import cockpit as package
from tests.support import child, cockpit, connection_to, kubectl, until
from tests.terminal import Terminal
from tests.window.test_surprises import gateway_to

ROLE = Path(package.__file__).parent.parent / "docs/rbac/one-namespace.yaml"


@pytest.fixture
async def watch(lab):
    await kubectl(lab, "rollout", "status", "deploy/web")

    async def run(*words, shell=""):
        command = ("--exec", shell.replace("kubectl", str(lab.kubectl))) if shell else ()
        return await cockpit("watch", "--kubeconfig", lab.kubeconfig, *command, *words)

    return run


async def test_a_tenant_sees_a_broken_release_with_its_log_which_is_never_recorded(lab, watch, tmp_path):
    await kubectl(lab, "apply", "-f", ROLE)
    await kubectl(lab, "create", "role", "logs", "--verb=get", "--resource=pods/log")
    await kubectl(lab, "create", "rolebinding", "logs", "--role=logs", "--user=tenant")
    await kubectl(lab, "create", "rolebinding", "tenant", "--role=cockpit-one-namespace", "--user=tenant")
    recording, release = (
        tmp_path / "release.jsonl",
        "echo hunter2; kubectl set image deploy/web web=demo:crash",
    )
    ran = await watch("--as", "tenant", "--record", recording, "-o", "json", shell=release)
    assert (ran.code, ran.json["verdict"], ran.json["nodes_watched"]) == (1, "stuck", False)
    assert [(each["change"], each["writer"]) for each in ran.json["changes"]] == [("template", "kubectl-set")]
    assert "always fails at start" in ran.err and "hunter2" in ran.err
    assert "always fails" not in recording.read_text() + ran.out and "hunter2" not in recording.read_text()
    assert (await cockpit("report", recording, "-o", "json")).json["watch"] == ran.json

    ran = await watch("--as", "tenant", "-o", "json", shell="kubectl rollout undo deploy/web")
    (web,) = ran.json["workloads"]
    assert (ran.code, web["state"], web["fewest_ready"], web["down_seconds"]) == (0, "settled", 2, 0)
    ran = await watch("--as", "tenant", "-A", "--duration", "1s")
    assert ran.code == 3 and "give -n in place of -A" in ran.err


async def test_a_failed_command_fails_the_watch_and_an_idle_one_is_named(watch):
    ran = await watch(shell="exit 7")
    assert ran.code == 1 and "The command failed with exit code 7." in ran.out
    ran = await watch(shell="true")
    assert ran.code == 0 and "it changed no watched workload" in ran.out


async def test_an_outage_costs_seconds_and_requests(lab, watch):
    kill = "kubectl cordon -l '!node-role.kubernetes.io/control-plane' && kubectl delete pod -l app=web"
    wait = "until kubectl get endpointslice -o yaml | grep -q 'endpoints: null'; do sleep 1; done; sleep 3"
    ran = await watch(
        "--probe", "svc/web", "-o", "json", shell=f"{kill}; {wait}; kubectl uncordon -l kubernetes.io/os"
    )
    (web,), (service,) = ran.json["workloads"], ran.json["services"]
    assert (ran.code, ran.json["verdict"], web["fewest_ready"], web["state"]) == (1, "harm", 0, "settled")
    assert web["down_seconds"] >= 3 and service["down_seconds"] >= 3 and service["lost"] > 0
    followed = {each["harm"]: each["followed"]["change"] for each in ran.json["harms"][:2]}
    assert followed == {"down": "pod-deleted", "no-endpoint": "pod-deleted"}
    assert sorted(each["name"] for each in ran.json["nodes"] if each["out_seconds"] >= 3) == [
        "lab-worker",
        "lab-worker2",
    ]


async def test_on_a_terminal_a_blocked_drain_shows_its_budget_and_the_cure_until_ctrl_c(lab, watch):
    node = (await kubectl(lab, "get", "pods", "-o", "json")).json["items"][0]["spec"]["nodeName"]
    await kubectl(lab, "create", "pdb", "second", "--selector=app=web", "--min-available=1")
    words = ("watch", "--kubeconfig", lab.kubeconfig)
    with Terminal(sys.executable, "-m", "cockpit", *words, size=(200, 40)) as terminal:
        await terminal.shows("Nothing is changing or in trouble")
        await kubectl(lab, "cordon", node)
        await terminal.shows(
            f"A drain of {node} is blocked by the budgets second and web", "delete or narrow"
        )
        await kubectl(lab, "delete", "pdb", "second")
        await kubectl(lab, "uncordon", node)
        await terminal.shows("Nothing is changing or in trouble")
        terminal.type("\x03")
        assert await terminal.ends() == 0
        assert f"A drain of {node} was blocked" in terminal.screen


async def test_ctrl_c_ends_the_command_and_the_outcome_is_unknown(lab, watch, tmp_path):
    began, ended = tmp_path / "began", tmp_path / "ended"
    shell = f"trap 'touch {ended}; exit' TERM; touch {began}; sleep 600 & wait"
    words = ("watch", "--kubeconfig", lab.kubeconfig, "--exec", shell)
    async with child(sys.executable, "-m", "cockpit", *words, stdout=PIPE) as process:
        await until(began.exists)
        process.send_signal(signal.SIGINT)
        out, _ = await process.communicate()
    assert process.returncode == 1 and ended.exists()
    assert "Whether harm was done is unknown: the watch was interrupted" in out.decode()


async def test_a_time_in_which_the_api_server_was_out_of_reach_is_named_and_not_fine(lab, watch, tmp_path):
    async with connection_to(lab) as connection, gateway_to(connection.client, tmp_path) as gateway:
        words = ("watch", "-n", "shop", "--kubeconfig", tmp_path / "kubeconfig")
        async with child(sys.executable, "-m", "cockpit", *words, stdout=PIPE) as process:

            async def says(text):
                async with asyncio.timeout(120):
                    while text not in (line := (await process.stdout.readline()).decode()):
                        assert line

            await says("Watching namespace shop")
            gateway.refuse()
            await says(" on, the cluster could not be seen")
            await gateway.listen()
            await says("the cluster could not be seen")
            process.send_signal(signal.SIGINT)
            out, _ = await process.communicate()
    assert process.returncode == 1 and "Whether harm was done is unknown" in out.decode()
    assert {method for method, _ in gateway.requests} == {"GET"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("web", "-A"), "but not both"),
        (("-l", "app in ("), "is not a label selector"),
        (("--exec", " "), "is empty"),
        (("--duration", "0"), "above zero"),
        (("--rate", "5"), "no effect without --probe"),
    ],
)
async def test_bad_input_is_refused_before_any_cluster_is_asked(words, message):
    ran = await cockpit("watch", *words)
    assert ran.code == 2 and message in ran.err


@pytest.mark.spoils_lab
async def test_under_a_node_autoscaler_a_pod_waits_for_its_node_until_the_timeout(lab, watch):
    await kubectl(lab, "-n", "kube-system", "create", "configmap", "cluster-autoscaler-status")
    release = f"{lab.kubectl} set resources deploy/web --requests=cpu=64 --limits=cpu=64"
    words = ("--kubeconfig", lab.kubeconfig, "--exec", release, "--timeout", "20s", "-o", "json")
    impatient = {f"cockpit.analysis.start_up._{name}_PATIENCE": 0 for name in ("LEAST", "UNMEASURED")}
    ran = await cockpit(
        "watch", *words, constants=impatient | {"cockpit.analysis.start_up._LONGEST_START": -1}
    )
    assert (ran.json["verdict"], ran.json["ending"]) == ("stuck", "timed-out")


@pytest.mark.spoils_lab
async def test_a_release_that_is_ready_but_fails_its_users_is_harm(watch):
    """demo:errors always answers at its readiness path, so the watch must ask for another."""
    ran = await watch("--probe", "svc/web", shell="kubectl set image deploy/web web=demo:errors")
    said = " ".join(ran.out.split())
    assert ran.code == 1 and "Harm was done" in said and "Only the path / was tried." in said, ran.out
