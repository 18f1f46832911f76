"""A maintenance window on the lab, through the commands: check, drain, uncordon."""

import asyncio
import re
import shlex

import pytest

from cockpit.actions.drain import drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.spread import spread
from cockpit.engine.live import LiveEngine
from cockpit.engine.reader import Reader
from cockpit.journal.events import Draining
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.errors import Refused
from cockpit.model.workload import Ref
from tests.analysis.scripted import Script, pod_spec, workload
from tests.support import LONGEST_WAIT, all_of, cockpit, connection_to, kubectl, until

NODE, PDB = "lab-worker", "PodDisruptionBudget"
CONTROL_PLANE = {"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}


@pytest.fixture
async def connection(lab):
    async with connection_to(lab) as connected:
        yield connected


@pytest.fixture
def command(lab):
    return lambda *words: cockpit(*words, "--kubeconfig", lab.kubeconfig)


async def cordoned(connection):
    return [node.name for node in await read(connection.client, "Node") if node.cordoned]


async def set_budget(connection, least):
    await connection.client.patch(path(PDB, "shop", "web"), {"spec": {"minAvailable": least}})

    async def counted():
        (budget,) = await read(connection.client, PDB, "shop")
        return (budget.needed, budget.healthy, budget.allowed) == (least, 2, 2 - least)

    await until(counted)


async def test_the_labs_set_up_is_healthy(connection, command):
    async def pods_have_samples():
        (item,) = (await command("predict", "web", "-n", "shop", "-o", "json")).json["items"]
        return any(metric["value"] for metric in item["metrics"])

    await set_budget(connection, 1)
    await until(pods_have_samples)
    scopes = [("-A",), ("-n", "shop"), ("web", "-n", "shop")]
    for ran in await all_of(*(command("check", *scope, "-o", "json") for scope in scopes)):
        (item,) = ran.json["items"]
        assert (ran.code, item["rule"], item["severity"]) == (0, "budget-unhealthy-policy", "info")
        assert item.keys() == {"rule", "severity", "namespace", "kind", "name", "message", "fix"}


async def test_commands_that_are_offered_reach_the_same_cluster(lab, connection, command):
    reach = f"--kubeconfig {lab.kubeconfig} --context lab"
    await set_budget(connection, 2)
    plan = await command("drain", NODE, "--dry-run", "--force")
    assert f"cockpit maintain {NODE} --force {reach}" in plan.out
    for ran in (plan, await command("maintain", NODE, "--dry-run"), await command("check", "-A")):
        assert f"kubectl {reach} -n shop patch pdb web" in ran.out
    await set_budget(connection, 1)
    await kubectl(lab, "cordon", NODE)
    (fix,) = re.findall("Fix: cockpit (uncordon .*)", (await command("check", "-A")).out)
    assert (await cockpit(*shlex.split(fix), "--yes")).code == 0
    assert await cordoned(connection) == []


async def test_refusals_come_before_the_cordon(lab, connection, command):
    verbs = ("--verb=get,list,watch,patch", "--resource=nodes,pods,poddisruptionbudgets")
    await kubectl(lab, "create", "clusterrole", "no-evictions", *verbs)
    await kubectl(lab, "create", "clusterrolebinding", "ann", "--clusterrole=no-evictions", "--user=ann")
    await Script(connection.client).pod("default", "bare", {}, pod_spec(nodeName="lab-worker2"))
    refusals = {
        ("lab-wroker", "--dry-run"): (2, "Did you mean lab-worker"),
        ("", "--dry-run"): (2, "name of a node"),
        (NODE,): (2, "--yes"),
        (NODE, "--yes", "--readonly"): (3, "--readonly"),
        (NODE, "--yes", "--as", "ann"): (3, "may not create pods/eviction"),
        ("lab-worker2", "--yes"): (1, "needs --force. Nothing was changed"),
    }
    runs = [await command("drain", *words) for words in refusals]
    for ran, (code, words) in zip(runs, refusals.values(), strict=True):
        assert (ran.code, words in ran.out + ran.err) == (code, True), ran
    assert (await cordoned(connection), await connection.changed_nodes.entries()) == ([], [])
    await connection.client.delete(path("Pod", "default", "bare"))


async def test_an_outage_needs_consent_and_only_an_ok_dry_run_passes(lab, connection, command, tmp_path):
    node, script = "lab-control-plane", Script(connection.client)
    space = await script.namespace("alone")
    tolerant = pod_spec(nodeSelector={"kubernetes.io/hostname": node}, tolerations=[CONTROL_PLANE])
    await script.apply(space, workload("Deployment", "api", {"app": "api"}, tolerant, 1))
    await kubectl(lab, "-n", space, "rollout", "status", "deploy/api")
    drill = tmp_path / "drill.yaml"
    drill.write_text(f"format: 1\nworkload: web\nsteps:\n- drain: {{node: {node}, expect: refused}}\n")

    planned = await command("drain", node, "--dry-run", "--allow-outage", "alone/api", "-o", "json")
    declined = await cockpit("drain", node, "--kubeconfig", lab.kubeconfig, stdin="n\n")
    refused = await all_of(
        command("drain", node, "--yes"),
        command("drain", node, "--yes", "--allow-outage", "shop/web"),
        command("run", drill, "-n", "shop", "--yes"),
    )
    assert (planned.code, planned.json["verdict"]) == (1, "outage")
    assert declined.code == 1 and re.search(r"This takes down .*api\. Go ahead\?", declined.err)
    for ran in refused:
        assert (ran.code, "add --allow-outage alone/api" in ran.out + ran.err) == (1, True), ran
    assert await cordoned(connection) == []

    ran = await command("drain", node, "--yes", "--allow-outage", "alone/api", "-o", "json")
    assert (ran.code, ran.json["ok"], ran.json["verdict"]) == (0, True, "outage")
    await kubectl(lab, "-n", space, "delete", "deploy/api")
    assert (await command("uncordon", node, "--yes")).code == 0

    await script.pod(space, "bare", {}, pod_spec(nodeName=node))
    unknown = await command(
        "drain", node, "--dry-run", "--force", "-o", "json", "--as", await pod_reader(lab)
    )
    assert (unknown.code, unknown.json["verdict"]) == (1, "unknown")
    await kubectl(lab, "-n", space, "delete", "pod/bare")


async def pod_reader(lab):
    """Makes a user who may not read the budgets, and so can be sure of no drain."""
    await kubectl(lab, "create", "clusterrole", "pod-reader", "--verb=get,list", "--resource=nodes,pods")
    await kubectl(lab, "create", "clusterrolebinding", "bo", "--clusterrole=pod-reader", "--user=bo")
    return "bo"


@pytest.mark.spoils_lab
async def test_a_blocked_drain_times_out_and_an_unblocked_one_ends(connection, command):
    client = connection.client
    await set_budget(connection, 2)
    (victim,) = [pod for pod in await read(client, "Pod", "shop") if pod.node == NODE]
    planned, checked = await all_of(
        command("drain", NODE, "--dry-run", "--readonly", "-o", "json"), command("check", "-n", "shop")
    )
    (pod,) = planned.json["pods"]
    assert (planned.code, pod["name"], pod["verdict"]) == (1, victim.name, "blocked")
    assert "budget web" in pod["reason"] and "2 healthy − 2 needed = 0" in pod["reason"]
    assert (checked.code, "budget-never-allows" in checked.out) == (1, True)
    assert await cordoned(connection) == []

    async def refused_in_time():
        """On a busy machine the time can be up before the first refusal has been explained."""
        ran = await command("drain", NODE, "--yes", "--timeout", "2s", "-o", "json")
        assert (ran.code, ran.json["ok"]) == (1, False)
        return "is blocked" in ran.json["outcome"] and ran

    ran = await until(refused_in_time)
    assert "is blocked. Budget web can spare no Pod: it needs 2 healthy and has 2" in ran.json["outcome"]
    assert f"uncordon {NODE}" in ran.err
    assert await cordoned(connection) == [debt.node for debt in await connection.still_changed()] == [NODE]

    states = []

    def note(event):
        if isinstance(event, Draining):
            states.append(event.evictions[0].state)

    running = asyncio.ensure_future(
        connection.perform(await drain(client, connection.changed_nodes, NODE, DrainOptions()), note)
    )
    await until(lambda: "waiting" in states)
    await client.patch(path(PDB, "shop", "web"), {"spec": {"minAvailable": 1}})
    assert "drained of 1 Pod" in await asyncio.wait_for(running, LONGEST_WAIT)
    assert list(dict.fromkeys(states)) == ["evicting", "waiting", "terminating", "gone"]
    assert await client.find(path("Pod", "shop", victim.name)) is None

    assert (await command("uncordon", NODE, "--yes")).code == 0
    assert (await cordoned(connection), await connection.changed_nodes.entries()) == ([], [])
    async with LiveEngine(connection) as engine:
        await engine.follow(Ref("Deployment", "shop", "web"))
        await until(lambda: spread(engine.snapshot).bunched)
    assert "single-node" in [finding.rule for finding in await Reader(connection).audit("shop")]


@pytest.mark.spoils_lab
async def test_overlapping_budgets_fail_at_once_and_the_pod_is_not_deleted(lab, connection):
    client, script = connection.client, Script(connection.client)
    space = await script.namespace("overlap")
    await script.pod(space, "held", {}, pod_spec(nodeName=NODE))
    for name in ("first", "second"):
        await script.add(PDB, space, name, spec={"selector": {}, "minAvailable": 0})
    await kubectl(lab, "-n", space, "wait", "--for=condition=Ready", "pod/held")
    plan = await drain(client, connection.changed_nodes, NODE, DrainOptions(force=True, timeout=0))
    with pytest.raises(Refused, match=r"overlap/held could not be evicted.*first and second"):
        await asyncio.wait_for(connection.perform(plan, lambda _: None), LONGEST_WAIT)
    assert [pod.active for pod in await read(client, "Pod", space)] == [True]

    assert [debt.node for debt in await connection.still_changed()] == [NODE]
    await kubectl(lab, "uncordon", NODE)
    assert await connection.still_changed() == []
