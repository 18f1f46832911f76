"""When a window holds, what it puts lost requests down to, and how long it expects to take. No cluster."""

import random
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cockpit.actions.maintenance import gate_commands
from cockpit.actions.maintenance.gate import Turn, wait_for
from cockpit.actions.maintenance.gate_commands import pass_gate_commands
from cockpit.actions.maintenance.ledger import node_ref
from cockpit.actions.maintenance.progress import Paused, Progress
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.analysis.disruption.changes import cordon
from cockpit.analysis.window import obstacles, outcome
from cockpit.analysis.window.brakes import brakes
from cockpit.analysis.window.rebalance import cordon_moves_a_primary, crowded_workloads, plan_spreading
from cockpit.analysis.window.recent_loss import LossBrake
from cockpit.analysis.window.timing import seconds_for
from cockpit.engine.loss_tally import LossTally
from cockpit.model.availability import Availability
from cockpit.model.errors import Refused
from cockpit.model.pod import Owner
from cockpit.model.probing import Result
from cockpit.model.text import utc
from cockpit.model.window import (
    Alteration,
    Awaited,
    GateState,
    NodeStep,
    Phase,
    RecentLoss,
    ServiceLoss,
    Stop,
    Touched,
    Window,
    WindowOptions,
    WindowRules,
    Work,
)
from cockpit.model.workload import Ref
from cockpit.present.report.window import window_sections
from cockpit.probe.service import Route
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background
from tests.analysis.build import budget, cluster, node, pod, spec
from tests.support import all_of, until
from tests.window.test_gates import Scripted
from tests.window.test_harm import with_roles
from tests.window.test_plan import NODES, WEB, deployment
from tests.window.test_surprises import is_alive

DB = Ref("StatefulSet", "shop", "db")
PRIMARY = Availability(
    Ref("Service", "shop", "db", "v1"), 1, 0, 0, 3, True, behind=DB, selects_role=True, selects_primary=True
)
MOVES_PRIMARY = NodeStep(
    "a", phase=Phase.EVICTING, began=1, touched=(Touched(DB, 2, primary_services=("db",)),)
)
DOWN = Availability(WEB, 1, 0, 0, 3, is_down=True)
A_IS_OUT = {"steps": (NodeStep("a", phase=Phase.EVICTING),), "altered": (Alteration(node_ref("a")),)}


def window(steps=None, allowed=(), **fields):
    return Window(
        "id", "prod", 0, steps or (NodeStep("a"),), rules=WindowRules(allowed_outages=allowed), **fields
    )


def held_for(*records, **fields):
    seen = cordon(cluster(*NODES, *records), ["a"] if "altered" in fields else [])
    return [type(each) for each in brakes(seen, window(**fields), 1000)]


def test_a_workload_holds_the_window_while_it_is_down_unless_that_was_allowed():
    assert held_for(workloads=(DOWN,)) == [obstacles.StillHarmed]
    assert held_for(workloads=(replace(DOWN, ready=1, is_down=False),)) == []
    assert held_for(workloads=(DOWN,), allowed=("shop/web",)) == []
    assert held_for(workloads=(Availability(DB, 3, 1, 1, majority=2),)) == [obstacles.StillHarmed]


def test_a_stuck_rollout_holds_unless_it_was_stuck_before():
    workload, old, new = deployment("a", "b", existing=2, updated=1)
    stuck = (workload, old, replace(new, readiness="False", status="ImagePullBackOff"))
    assert held_for(*stuck) == [obstacles.RolloutIsStuck]
    assert held_for(*stuck, stuck_before=(WEB,)) == held_for(workload, old, new) == []


@pytest.mark.parametrize(("cpu", "holds"), [(100, False), (9000, True)], ids=["fits our node", "fits none"])
def test_a_window_does_not_hold_for_a_pod_that_waits_for_the_node_that_it_has_out(cpu, holds):
    workload, waiting = deployment("", template=spec(cpu), existing=2, updated=1)
    waiting = replace(waiting, readiness="False", message="0/2 nodes are available")
    failing = ServiceLoss("shop/svc/web", workload=WEB, failing=RecentLoss(4, 20))
    found = held_for(workload, waiting, workloads=(DOWN,), losses=(failing,), **A_IS_OUT)
    every = [obstacles.StillHarmed, obstacles.RolloutIsStuck, obstacles.ServiceIsFailing]
    assert found == (every if holds else [])


def test_a_missing_primary_holds_except_in_the_step_that_moves_it():
    assert held_for(services=(PRIMARY,), steps=(MOVES_PRIMARY,)) == []
    for other in (
        replace(MOVES_PRIMARY, phase=Phase.DONE),
        replace(MOVES_PRIMARY, touched=(Touched(DB, 2),)),
    ):
        assert held_for(services=(PRIMARY,), steps=(other,)) == [obstacles.StillHarmed]


def brake_after(*runs, limit=0.01):
    brake = LossBrake(limit, rate=10)
    for is_lost, requests in runs:
        for _ in range(requests):
            brake.count(is_lost)
    return brake


def test_the_loss_brake_ignores_a_blip_closes_quickly_after_a_quiet_night_and_opens_again():
    assert not brake_after((False, 5000), (True, 2), (False, 50)).failing
    assert brake_after((False, 5000), (True, 6), (False, 90)).failing
    assert not brake_after((False, 5000), (True, 600), (False, 100), (True, 1)).failing
    assert brake_after((True, 1), limit=0).failing


@pytest.mark.parametrize(("share", "least", "most"), [(0.002, 0, 0), (0.1, 0.9, 1)])
def test_a_steady_loss_is_held_for_nearly_always_or_never(share, least, most):
    brake, chance, closed = LossBrake(0.01, rate=2), random.Random(1), 0
    for _ in range(5000):
        brake.count(chance.random() < share)
        closed += bool(brake.failing)
    assert least <= closed / 5000 <= most


def test_a_baseline_needs_good_replies_or_a_clear_failure():
    assert brake_after((False, 10)).has_baseline and brake_after((True, 5)).has_baseline
    assert not brake_after((False, 9)).has_baseline and not brake_after((True, 1), (False, 20)).has_baseline


def progress_of(state, running, **options):
    return Progress(WindowStore(state), StoredWindow(running, WindowOptions(**options)), lambda _: None)


class Probed:
    """A tally for the Service `db`, on a cluster that the test sets."""

    clock_offset = 0

    def __init__(self, folder, *records, **fields):
        self.progress = progress_of(folder, window(**fields), services=("shop/svc/db",))
        self.cluster, self.renewed = cluster(*records), 0
        self.tally = LossTally(self, self.progress, self, [Route("data", "db", 80, "/", workload=DB)])

    async def get(self, url):
        return {"metadata": {"name": url.rpartition("/")[2]}, "spec": {"renewTime": utc(self.renewed)}}

    def send(self, outcome, requests, ago=0):
        for _ in range(requests):
            self.tally.count("shop/svc/db", Result(time.time() - ago, outcome))
        self.tally.tell()
        return self.tally.losses[0]


def test_the_gap_of_an_announced_failover_is_reported_and_neither_holds_nor_harms(tmp_path):
    probed = Probed(tmp_path, services=(PRIMARY,), steps=(MOVES_PRIMARY,))
    loss = probed.send("refused", 50)
    assert (loss.counts.lost, loss.lost_in_failover, loss.failing) == (50, 50, None)
    assert not outcome.unagreed_losses(probed.progress.window)


def test_a_primary_that_fails_while_only_a_replica_moves_is_no_announced_failover(tmp_path):
    probed = Probed(tmp_path, services=(PRIMARY,), steps=(replace(MOVES_PRIMARY, touched=(Touched(DB, 2),)),))
    assert probed.send("refused", 50).failing and outcome.unagreed_losses(probed.progress.window)


def test_a_switchover_that_never_shows_an_empty_service_is_a_failover_too(tmp_path):
    workload, first, second, service = records = with_roles("a", "b")
    probed = Probed(tmp_path, *NODES, *records, services=(replace(PRIMARY, ready=1),), steps=(MOVES_PRIMARY,))
    assert probed.send("refused", 1).lost_in_failover == 0
    probed.cluster = cluster(*NODES, workload, service, replace(second, labels=first.labels))
    assert probed.send("refused", 10).lost_in_failover == 10


@pytest.mark.parametrize("sign", [{"readiness": "Unknown"}, {"boot_id": "second"}])
async def test_loss_is_put_down_to_a_finished_node_that_goes_down_late(tmp_path, sign):
    done = NodeStep("a", phase=Phase.DONE, began=1, ended=2)
    probed = Probed(tmp_path, node("a", boot_id="first"), steps=(done,))
    await probed.tally.blame_nodes_that_fell()
    probed.send("timeout", 1, ago=90)
    probed.send("timeout", 7, ago=20)
    probed.cluster, probed.renewed = cluster(node("a", **{"boot_id": "first"} | sign)), time.time() - 40
    await probed.tally.blame_nodes_that_fell()
    assert probed.tally.losses[0].lost_by_group == {"": 1, "a": 7}


DONE = NodeStep("a", phase=Phase.DONE, began=10, emptied=40, work_began=50, work_ended=110, ended=130)
NEXT = NodeStep("b", planned_seconds=40)


@pytest.mark.parametrize(
    ("first", "stops", "seconds"),
    [
        ({"phase": Phase.NOT_STARTED}, (), 40 + 120),
        ({"planned_seconds": 40}, (), 40 + 80),
        ({"planned_seconds": 20}, (), 80 + 80),
        ({"planned_seconds": 20, "gates": (GateState(Awaited.BRAKES, ("a",), 15, opened=35),)}, (), 40 + 80),
        ({"planned_seconds": 40, "ended": 9130}, (Stop(100, 9110),), 40 + 80),
        ({"marked_done": True, "work_ended": 9000, "ended": 9020}, (Stop(60, 9000),), 40 + 120),
    ],
    ids=["none done", "as planned", "twice as slow", "held", "stopped overnight", "marked done"],
)
def test_the_next_node_is_expected_to_take_as_long_as_the_earlier_ones_really_did(first, stops, seconds):
    running = window((replace(DONE, **first), NEXT), work=Work.COMMAND, stops=stops, least_work_seconds=120)
    assert seconds_for(running, NEXT) == seconds


def test_a_node_is_begun_only_if_it_is_expected_to_end_in_time(tmp_path):
    progress_of(tmp_path, window((NEXT,), until=time.time() + 400)).pause_if_due(["b"])
    with pytest.raises(Paused, match="b would take about 40 s"):
        progress_of(tmp_path, window((NEXT,), until=time.time() + 39)).pause_if_due(["b"])


async def test_a_hold_is_kept_with_all_its_causes_though_the_window_stops_in_it(tmp_path):
    causes = [[obstacles.StillHarmed(DOWN)], [obstacles.StillHarmed(PRIMARY)], Refused("it stops")]
    gate = Scripted(tmp_path, causes)
    gate.awaited = Awaited.BRAKES
    with pytest.raises(Refused):
        await wait_for(gate)
    (kept,) = gate.turn.progress.store.load().window.step("a").gates
    assert "shop/web" in kept.reasons[0] and "shop/db" in kept.reasons[1]


def test_a_hold_while_pods_are_spread_is_in_the_report(tmp_path):
    progress = progress_of(tmp_path, replace(window(), steps=()))
    progress.keep_gate(GateState(Awaited.BRAKES, ("a",), 0, ("It is down.",)))
    (holds,) = (section for section in window_sections(progress.window, 0) if section.title == "Holds")
    assert holds.table[1][-1] == "It is down."


@pytest.fixture
def gated(tmp_path, monkeypatch):
    """Returns the window's progress, and the wait for these gate commands."""
    monkeypatch.setattr(gate_commands, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(gate_commands, "_QUICK_SECONDS", 0.1)

    def begin(*gates):
        progress = progress_of(tmp_path, window(), gates=gates, folder=str(tmp_path))
        attendant = SimpleNamespace(command_printed=lambda *_: None)
        return progress, pass_gate_commands(Turn(None, LiveCluster(None), progress, ("a",)), attendant)

    return begin


def says(progress, words):
    return progress.window.wait and words in " ".join(progress.window.wait.reasons)


async def test_all_gate_commands_must_pass_in_one_round(gated, tmp_path):
    progress, passing = gated('echo "$COCKPIT_NODE" >> asked', "[ -e go ] || { echo lagging; exit 3; }")
    async with background() as tasks:
        passed = tasks.start(passing)
        await until(lambda: says(progress, "Gate command 2 exited with 3 for a"))
        (tmp_path / "go").touch()
        await passed
    assert (tmp_path / "asked").read_text().startswith("a\na\n")
    assert progress.window.step("a").gates[-1].output == ("lagging",)


async def test_a_gate_command_that_is_killed_has_not_passed(gated):
    progress, passing = gated("kill -KILL $PPID")  # That is the shell that would write its exit code down.
    async with background() as tasks:
        passed = tasks.start(passing)
        await until(lambda: says(progress, "was killed"))
        assert not passed.done()


async def test_a_gate_command_that_hangs_is_ended_when_the_window_stops(gated, tmp_path):
    progress, passing = gated("echo $$ > new; mv new pid; exec sleep 600")

    async def run_out_of_time():
        await until(lambda: (tmp_path / "pid").exists() and says(progress, "still running"))
        progress.options = replace(progress.options, timeout=0.001)

    with pytest.raises(Refused, match="gate commands"):
        await all_of(passing, run_out_of_time())
    await until(lambda: not is_alive(int((tmp_path / "pid").read_text())))


def to_move(*records, nodes=NODES):
    seen = cluster(*nodes, *records)
    plans = plan_spreading(seen, crowded_workloads(seen), WindowRules(), 1000)
    return [each.name for plan in plans for each in plan.to_move]


def test_spreading_moves_as_few_pods_as_give_each_node_its_share():
    assert to_move(*deployment(*"aaaa")) == ["web-3", "web-2"]
    assert len(to_move(*deployment(*"aaa"), nodes=[*NODES, node("c")])) == 2
    assert to_move(*deployment("a")) == to_move(*deployment(*"aab")) == []


def test_spreading_leaves_a_pod_that_has_nowhere_to_go_or_that_cannot_be_spared():
    workload, first, second = deployment(*"aa")
    assert to_move(workload, first, second, nodes=[node("a"), node("b", 50)]) == []
    assert to_move(workload, first, second, budget(2, 2)) == []
    assert to_move(workload, first, replace(second, readiness="False")) == []
    assert to_move(*deployment(*"aa", template=spec(node_selector={"kubernetes.io/hostname": "a"}))) == []


def test_spreading_moves_no_primary_by_eviction_or_by_cordon():
    workload, first, second, service = with_roles(*"aa")
    swapped = replace(first, labels=second.labels), replace(second, labels=first.labels)
    assert to_move(workload, *swapped, service) == ["db-0"]
    postgres = Owner("Cluster", "pg", "uid", "postgresql.cnpg.io/v1")
    primary = pod("pg-1", "a", owner=postgres, labels={"cnpg.io/instanceRole": "primary"})
    seen = cluster(*NODES, primary, *with_roles(*"bb"))
    assert cordon_moves_a_primary(seen, "a") and not cordon_moves_a_primary(seen, "b")
