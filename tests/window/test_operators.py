"""Each kind of operator behaviour, played by a stand-in on the real control plane."""

import json
import secrets
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest
from aiohttp import web

from cockpit.actions.maintenance import operators_healthy, step_check, window_policy
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.window.outcome import is_ok
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.engine.maintenance import Maintenance
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.options import ClusterOptions
from cockpit.model.window import Ending, Work
from cockpit.present.window_plan import window_plan_document
from cockpit.system.tasks import background
from tests.analysis.scripted import start_scripted_lab
from tests.support import cockpit, until
from tests.window import stand_ins
from tests.window.stage import options, stage_on
from tests.window.test_surprises import gateway_to, is_cordoned

pytestmark = pytest.mark.cluster


class Night:
    """One window beside one operator."""

    def __init__(self, stage, engine, tasks, stack, folder):
        self.stage, self._engine, self._tasks, self._stack, self._folder = stage, engine, tasks, stack, folder
        self._maintenance = Maintenance(engine)
        self.space = f"operator-{secrets.token_hex(3)}"

    async def install(self, kind):
        operator = kind(self.stage, self.space)
        await operator.install()
        await until(operator.is_settled)
        if operator.webhook:
            await self._stack.enter_async_context(operator.serving_webhook(self._folder))
        self._tasks.start(operator.keep_reconciling())

        async def operator_sees_each_write(request):
            """However busy the machine is, the window cannot then be over before the operator has noticed."""
            answer = await self.stage.gateway.forward(request)
            if request.method != "GET" and "dryRun" not in request.query:
                await operator.reconcile()
            return answer

        self.stage.gateway.rule = operator_sees_each_write
        await until(lambda: sum(self.stage.ready().values()) == operator.size)
        self.stage.start_counting()
        return operator

    async def plan(self, nodes, **rules):
        self._proposal = await self._maintenance.propose(
            list(nodes), "", replace(options(**rules), work=Work.NOTHING)
        )
        self.plan_text = json.dumps(window_plan_document(self._proposal.plan))
        assert "patch" not in self.plan_text
        return self._proposal.plan

    async def start(self):
        await self._maintenance.require_startable(self._proposal)
        self.running = self._tasks.start(self._maintenance.start(self._proposal, self.stage))

    async def waits_because(self, words):
        def says_so():
            assert not self.running.done(), self.running.result().problem
            window = self._engine.snapshot.window
            return window and window.wait and any(words in reason for reason in window.wait.reasons)

        await until(says_so)

    async def ends_well(self):
        window = await self.running
        assert is_ok(window), window.problem or (window.workloads, window.services)

    def apps_on(self, node):
        return [pod.labels.get("app") for pod in self.stage.pods.values() if pod.node == node and pod.active]


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def night(scripted_lab, tmp_path, monkeypatch):
    """The cockpit reaches the cluster through a gateway, which shows that it never writes to a budget."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setattr(operators_healthy, "_HEALTH_GAP", 0.3)
    monkeypatch.setattr(window_policy.WindowPolicy, "retry_seconds", 0.3)
    async with stage_on(scripted_lab) as stage, gateway_to(stage.client, tmp_path) as stage.gateway:
        for name in stand_ins.NODES:
            await stage.script.node(name)
        client = Client.connect(ClusterOptions())
        async with AsyncExitStack() as stack, LiveEngine(Connection.over(client, None)) as engine:
            stack.push_async_callback(client.aclose)
            async with background() as tasks:
                night = Night(stage, engine, tasks, stack, tmp_path)
                await stage.script.namespace(night.space)
                yield night
        await stage.client.delete(path("Lease", "kube-system"), fieldSelector="metadata.name=cockpit-window")
        await stage.clear(night.space)
    assert {method for method, url in stage.gateway.requests if "poddisruptionbudgets" in url} == {"GET"}


@pytest.fixture
def no_patience(monkeypatch):
    """Whatever would stop the window after the step check's 10 seconds now stops it at once."""
    monkeypatch.setattr(step_check, "_PASSING_SECONDS", 0)


async def test_a_window_waits_for_the_switchover_that_its_cordon_starts(night):
    operator = await night.install(stand_ins.CloudNativePG)
    assert (await night.plan("a")).answer is Answer.UNKNOWN and "switch over" in night.plan_text
    await night.start()
    await night.waits_because("Waiting for the instances to become active")
    assert operator.primary == "pg-2" and not night.apps_on("a")
    operator.is_catching_up = False
    await night.ends_well()
    assert night.stage.fewest == {"pg": 1}


async def test_a_drain_gets_through_a_switchover_with_no_flags(night):
    operator = await night.install(stand_ins.CloudNativePG)
    ran = await cockpit("drain", "a", "--yes")
    assert ran.code == 0 and "patch" not in ran.out + ran.err, ran
    assert operator.primary == "pg-2" and not night.apps_on("a")


async def test_an_operator_that_never_opens_its_budget_stops_the_window_at_the_timeout(night):
    operator = await night.install(stand_ins.CloudNativePG)
    operator.switches_over, primary = False, operator.pods["pg-1"].uid
    stopped = await cockpit("maintain", "a", "--yes", "--timeout", "2s", "-o", "json")
    assert (stopped.code, stopped.json["ending"]) == (1, Ending.STOPPED)
    assert "it waited 2 s for the Pods to leave a" in stopped.json["headline"]
    assert "patch" not in stopped.out + stopped.err and night.stage.pods[primary].healthy


async def test_a_budget_goes_with_the_workloads_and_volumes_rebuild_before_the_next_node(night):
    operator = await night.install(stand_ins.Longhorn)
    await night.plan("ab")
    await night.start()
    await night.waits_because("volume data is degraded")
    assert "web" in night.apps_on("b") and not await is_cordoned(night.stage, "b")
    operator.is_rebuilding = False
    await until(lambda: operator.is_rebuilding)
    await night.waits_because("volume data is degraded")
    operator.is_rebuilding = False
    await night.ends_well()


async def test_one_failure_domain_goes_at_a_time_and_the_next_waits_for_the_blocking_budgets(night):
    operator = await night.install(stand_ins.Rook)
    await night.plan("ab")
    await night.start()
    await night.waits_because("Ceph is still recovering")
    assert operator.draining == "a" and not await is_cordoned(night.stage, "b")
    operator.recovers = True
    await night.ends_well()
    assert operator.most_domains_down == 1 and night.stage.fewest == {"rook-ceph-osd": 2}


async def test_a_window_waits_for_green_health_before_a_node_and_after_it(night, no_patience):
    operator = await night.install(stand_ins.ECK)
    operator.health = "yellow"
    await operator.reconcile()
    assert (await night.plan("a", allowed_outages=(f"{night.space}/es-es-data",))).may_start
    assert "its health is yellow" not in night.plan_text
    assert not (await night.plan("a")).ok and "its health is yellow" in night.plan_text
    operator.health = "green"
    await operator.reconcile()
    assert (await night.plan("a")).ok
    operator.health = "yellow"
    await operator.reconcile()
    await night.start()
    await night.waits_because("its health is yellow")
    assert not await is_cordoned(night.stage, "a")
    operator.health = "green"
    await until(lambda: night.stage.fewest == {"es-es-data": 2})
    await night.waits_because("its health is yellow")
    await until(operator.is_settled)
    assert not night.running.done()
    operator.health = "green"
    await night.ends_well()


def refuse_reads_of(night, resource):
    passing = night.stage.gateway.rule

    async def rule(request):
        if f"/{resource}" in request.path:
            return web.json_response({"message": f"{resource} is forbidden"}, status=403)
        return await passing(request)

    night.stage.gateway.rule = rule
    return passing


async def test_a_window_holds_once_it_may_no_longer_read_an_operators_health(night):
    await night.install(stand_ins.UnknownOperator)
    assert (await night.plan("a")).ok
    with_the_right = refuse_reads_of(night, "queues")
    await night.start()
    await night.waits_because("you may not read its status")
    assert not await is_cordoned(night.stage, "a")
    night.stage.gateway.rule = with_the_right
    await night.ends_well()


async def test_a_window_goes_on_without_the_reads_that_its_plan_said_it_lacks(night):
    await night.install(stand_ins.UnknownOperator)
    refuse_reads_of(night, "queues")
    assert (await night.plan("a")).answer is Answer.UNKNOWN and "cannot see whether" in night.plan_text
    await night.start()
    await night.ends_well()


async def test_any_custom_resources_budget_that_has_closed_since_the_plan_is_waited_for(night, no_patience):
    operator = await night.install(stand_ins.UnknownOperator)
    assert (await night.plan("a")).ok
    await operator.change_budget("mail", minAvailable=3)
    await night.start()
    await night.waits_because("The operator of Queue mail keeps the budget")
    await operator.add_budget("second", {"app": "mail"}, operator.owner, minAvailable=0)
    await night.waits_because("several budgets")
    await operator.report(conditions=[{"type": "Ready", "status": "False", "message": "it is resyncing"}])
    await operator.change_budget("mail", minAvailable=2)
    await operator.delete_budget("second")
    await night.waits_because("it is resyncing")
    await operator.report(conditions=[{"type": "NotReady", "status": "True", "reason": "StillBusy"}])
    await night.waits_because("StillBusy")
    await operator.report(conditions=[{"type": "Ready", "status": "True"}])
    await night.ends_well()


async def test_a_refused_eviction_migrates_a_machine_unless_it_cannot_migrate(night, tmp_path):
    operator = await night.install(stand_ins.KubeVirt)
    operator.can_migrate = False
    assert (await night.plan("a")).answer is Answer.BLOCKED and "not live-migratable" in night.plan_text
    operator.can_migrate, operator.strategy = True, "None"
    assert (await night.plan("a")).answer is Answer.OUTAGE
    operator.strategy = "LiveMigrate"
    assert (await cockpit("snapshot", tmp_path / "saved.json")).code == 0
    saved = await cockpit("maintain", "a", "--dry-run", "-f", tmp_path / "saved.json")
    assert "Unknown" in saved.out and "no answer from KubeVirt's webhook" in " ".join(saved.out.split())
    assert (await night.plan("a")).answer is Answer.UNKNOWN and not operator.asked
    await night.start()
    await night.ends_well()
    assert night.stage.fewest["vm"] == 1 and not night.apps_on("a")


async def test_brokers_whose_evictions_are_refused_with_500_are_rolled_one_at_a_time(night):
    operator = await night.install(stand_ins.StrimziWithDrainCleaner)
    await night.plan("a")
    assert "Strimzi refuses the eviction, and then moves the Pod" in night.plan_text and not operator.asked
    await night.start()
    await night.ends_well()
    assert night.stage.fewest == {"kafka": 4} and not night.apps_on("a")


async def test_a_webhooks_budget_that_refuses_with_403_is_waited_for(night, no_patience):
    operator = await night.install(stand_ins.OpenKruise)
    assert (await night.plan("a")).ok and not operator.asked
    operator.is_closed = True
    await night.start()
    await night.waits_because("pub unavailable allowed is negative")
    operator.is_closed = False
    await night.ends_well()


async def test_a_window_waits_for_an_operator_that_is_slow_to_make_a_replacement(night, monkeypatch):
    monkeypatch.setattr(window_policy, "_CREATION_SECONDS", 0)  # Any other owner would be given up on.
    operator = await night.install(stand_ins.Strimzi)
    operator.replacements_to_make = 0
    await night.plan("a")
    await night.start()
    await night.waits_because("the replacement of the last one has not been created yet")
    assert night.apps_on("a") == ["kafka"]
    operator.replacements_to_make = 1
    await night.waits_because("has 4 of 5 Pods Ready, and no other has been created")
    operator.replacements_to_make = 1
    await night.ends_well()
    assert night.stage.fewest == {"kafka": 4}
