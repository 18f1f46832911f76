"""What a running window decides just before an eviction, when the cluster differs from the step's plan."""

import time
from dataclasses import replace
from types import SimpleNamespace

from cockpit.actions.maintenance.gate import Turn
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.maintenance.window_policy import WindowPolicy
from cockpit.model.pod import Owner
from cockpit.model.window import NodeStep, Window, WindowOptions
from tests.analysis.build import cluster
from tests.window.test_harm import ingress, once, service, with_roles
from tests.window.test_plan import NODES, planned


def policy(folder, as_planned, now):
    stored = StoredWindow(Window("id", "prod", 0, (NodeStep("a"),)), WindowOptions())
    progress = Progress(WindowStore(folder), stored, lambda _: None)
    live = SimpleNamespace(cluster=cluster(*NODES, *now), lost=None)
    turn = Turn(SimpleNamespace(clock_offset=0), live, progress, ("a",))
    return WindowPolicy(turn, planned(*NODES, *as_planned, nodes="a").steps[0])


async def test_a_member_that_has_become_the_primary_stays_as_no_plan_told_of_a_failover(tmp_path):
    before = workload, primary, replica, to_primary = with_roles("b", "a")
    promoted, demoted = replace(replica, labels=primary.labels), replace(primary, labels=replica.labels)
    deciding = policy(tmp_path, before, [workload, promoted, demoted, to_primary])
    assert "behind Service db," in await deciding.reason_to_stay(promoted)


async def test_a_primary_stays_until_its_replicas_have_moved_and_have_their_role_again(tmp_path):
    before = [*with_roles("a", "a"), service("db-ro", app="db", role="replica")]
    workload, primary, replica, *services = before
    assert "It is the primary" in await policy(tmp_path, before, before).reason_to_stay(primary)
    back = replace(replica, uid="new", node="b", labels={"app": "db"}, readiness_since=time.time())
    deciding = policy(tmp_path, before, [workload, primary, back, *services])
    assert "db-1 is Ready, but has not been given its role" in await deciding.reason_to_stay(primary)


async def test_a_step_that_came_after_the_check_is_awaited_and_then_left_for_its_owner_to_read(tmp_path):
    step = once(Owner("Workflow", "build", "uid", "argoproj.io/v1alpha1"))
    assert "until it has finished" in await policy(tmp_path, [], [step]).reason_to_stay(step)
    assert policy(tmp_path, [], []).leaves_in_place(replace(step, phase="Succeeded"))


def test_the_work_waits_for_a_serving_daemon_set_whose_pod_on_another_node_is_starting(tmp_path):
    workload, *pods = ingress(*"abc")
    starting = replace(pods[2], node="b", readiness="False", created=time.time())
    served = service("web", app="web")
    (wait,) = policy(tmp_path, [], [workload, *pods[:2], starting, served]).obstacles_to_work()
    assert wait.sibling == starting
    assert policy(tmp_path, [], [workload, *pods[:2], starting]).obstacles_to_work() == []
    assert policy(tmp_path, [], [workload, *pods[:2], served]).obstacles_to_work() == []
