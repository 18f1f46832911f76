"""A maintenance window on the lab, through the commands: check, drain, uncordon."""

import asyncio

import pytest

from cockpit.actions.drain import drain
from cockpit.analysis.drain import DrainOptions
from cockpit.analysis.spread import spread
from cockpit.engine.live import LiveEngine
from cockpit.journal.events import Draining
from cockpit.kube.paths import path
from cockpit.kube.survey import read
from cockpit.model.errors import Refused
from cockpit.model.workload import Ref
from tests.analysis.scripted import Script, pod_spec
from tests.support import cockpit, kubectl, site_of, until

NODE, PDB = "lab-worker", "PodDisruptionBudget"


@pytest.fixture
async def site(lab):
    async with site_of(lab) as connected:
        yield connected


@pytest.fixture
def command(lab):
    return lambda *words: cockpit(*words, "--kubeconfig", lab.kubeconfig)


async def cordoned(site):
    return [node.name for node in await read(site.client, "Node") if node.cordoned]


async def set_budget(site, least):
    await site.client.patch(path(PDB, "shop", "web"), {"spec": {"minAvailable": least}})

    async def counted():
        (budget,) = await read(site.client, PDB, "shop")
        return (budget.needed, budget.healthy, budget.allowed) == (least, 2, 2 - least)

    await until(counted)


async def test_the_labs_set_up_is_healthy(site, command):
    await set_budget(site, 1)
    scopes = [("-A",), ("-n", "shop"), ("web", "-n", "shop")]
    for ran in await asyncio.gather(*(command("check", *scope, "-o", "json") for scope in scopes)):
        (item,) = ran.json["items"]
        assert (ran.code, item["rule"], item["severity"]) == (0, "budget-unhealthy-policy", "info")
        assert item.keys() == {"rule", "severity", "namespace", "kind", "name", "message", "fix"}


async def test_refusals_come_before_the_cordon(lab, site, command):
    verbs = ("--verb=get,list,watch,patch", "--resource=nodes,pods,poddisruptionbudgets")
    await kubectl(lab, "create", "clusterrole", "no-evictions", *verbs)
    await kubectl(lab, "create", "clusterrolebinding", "ann", "--clusterrole=no-evictions", "--user=ann")
    await Script(site.client).pod("default", "bare", {}, pod_spec(nodeName="lab-worker2"))
    refusals = {
        ("lab-wroker", "--dry-run"): (2, "Did you mean lab-worker"),
        ("", "--dry-run"): (2, "name of a node"),
        (NODE,): (2, "--yes"),
        (NODE, "--yes", "--readonly"): (3, "--readonly"),
        (NODE, "--yes", "--as", "ann"): (3, "may not create pods/eviction"),
        ("lab-worker2", "--yes"): (1, "(--force). Nothing was changed"),
    }
    runs = await asyncio.gather(*(command("drain", *words) for words in refusals))
    for ran, (code, words) in zip(runs, refusals.values(), strict=True):
        assert (ran.code, words in ran.out + ran.err) == (code, True), ran
    assert (await cordoned(site), site.ledger.debts()) == ([], [])
    await site.client.delete(path("Pod", "default", "bare"))


@pytest.mark.spoils_lab
async def test_a_blocked_drain_times_out_and_an_unblocked_one_ends(site, command):
    client = site.client
    await set_budget(site, 2)
    (victim,) = [pod for pod in await read(client, "Pod", "shop") if pod.node == NODE]
    planned, checked = await asyncio.gather(
        command("drain", NODE, "--dry-run", "--readonly", "-o", "json"), command("check", "-n", "shop")
    )
    (pod,) = planned.json["pods"]
    assert (planned.code, pod["name"], pod["verdict"]) == (1, victim.name, "blocked")
    assert "budget web" in pod["reason"] and "healthy 2 − needed 2 = 0" in pod["reason"]
    assert (checked.code, "budget-never-allows" in checked.out) == (1, True)
    assert await cordoned(site) == []

    ran = await command("drain", NODE, "--yes", "--timeout", "2s", "-o", "json")
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert "budget web needs 2" in ran.json["outcome"]
    assert f"uncordon {NODE}" in ran.err
    assert await cordoned(site) == [debt.node for debt in await site.debts()] == [NODE]

    states = []

    def note(event):
        if isinstance(event, Draining):
            states.append(event.evictions[0].state)

    running = asyncio.ensure_future(
        site.perform(await drain(client, site.ledger, NODE, DrainOptions()), note)
    )
    await until(lambda: "waiting" in states)
    await client.patch(path(PDB, "shop", "web"), {"spec": {"minAvailable": 1}})
    assert "drained of 1 Pod" in await asyncio.wait_for(running, 60)
    assert list(dict.fromkeys(states)) == ["evicting", "waiting", "terminating", "gone"]
    assert await client.find(path("Pod", "shop", victim.name)) is None

    assert (await command("uncordon", NODE, "--yes")).code == 0
    assert (await cordoned(site), site.ledger.debts()) == ([], [])
    async with LiveEngine(site) as engine:
        await engine.follow(Ref("Deployment", "shop", "web"))
        await until(lambda: spread(engine.snapshot).bunched)
    assert "single-node" in [finding.rule for finding in await site.audit("shop")]


@pytest.mark.spoils_lab
async def test_overlapping_budgets_fail_at_once_and_the_pod_is_not_deleted(lab, site):
    client, script = site.client, Script(site.client)
    space = await script.namespace("overlap")
    await script.pod(space, "held", {}, pod_spec(nodeName=NODE))
    for name in ("first", "second"):
        await script.add(PDB, space, name, spec={"selector": {}, "minAvailable": 0})
    await kubectl(lab, "-n", space, "wait", "--for=condition=Ready", "pod/held")
    plan = await drain(client, site.ledger, NODE, DrainOptions(force=True, timeout=0))
    with pytest.raises(Refused, match=r"overlap/held is failed.*first, second"):
        await asyncio.wait_for(site.perform(plan, lambda _: None), 60)
    assert [pod.active for pod in await read(client, "Pod", space)] == [True]

    assert [debt.node for debt in await site.debts()] == [NODE]
    await kubectl(lab, "uncordon", NODE)
    assert await site.debts() == []
