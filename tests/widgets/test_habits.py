"""What an operator expects of a terminal tool, and what a class expects of a lesson, on the lab."""

import json
import re

import pytest

from cockpit.analysis.spread import spread
from cockpit.drill.scenario import load
from cockpit.model.quantity import milli
from cockpit.present.report.outline import answers
from tests.support import cockpit, kubectl, until
from tests.widgets.driver import cockpit_on, get, pick_node


async def create(lab, name, *images, node="lab-worker"):
    containers = [
        {"name": f"c{n}", "image": image, "resources": {"requests": {"cpu": "70m", "memory": "32Mi"}}}
        for n, image in enumerate(images)
    ]
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"nodeName": node, "containers": containers}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
    manifest = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
    await kubectl(lab, "create", "-f", "-", stdin=json.dumps(manifest))


async def switch(user, typed):
    # Unlike a key, a call is not queued behind a dialog that is still closing.
    await until(lambda: "Which workload" in user.screen or user.app.action_operate("switch-workload"))
    await user.types(typed)
    await user.presses("enter")


@pytest.mark.spoils_lab
async def test_nodes_count_every_pod_and_a_picker_filters_and_does_not_wrap(lab):
    for name in ("data", "pay"):
        await create(lab, name, "demo:1.6.0")
        await kubectl(lab, "rollout", "status", f"deploy/{name}")
    described = (await kubectl(lab, "describe", "node", "lab-worker")).out
    cpu, memory = (milli(re.search(rf"\n  {name} +(\w+) \(", described)[1]) for name in ("cpu", "memory"))
    async with cockpit_on(lab, (200, 50), probing=True) as user:
        await user.sees(rf"lab-worker .* {cpu}m, \d+m free", r"web-\S+ +Ready .* \d+m / 50m")
        assert spread(user.engine.snapshot).requested["lab-worker"].memory * 1000 == memory
        await user.presses("c", then="lab-worker +3 Pods +1 Pod")
        await user.presses("down", "down", "down", "enter", then="Node lab-worker2")
        await user.presses("escape")
        await switch(user, "pay")
        await user.sees("shop/deploy/pay", "switched to", "prober on", r"deploy/web: 0 of \d+ requests")
        await user.sees(rf"lab-worker .* {cpu}m, \d+m free", r"pay-\S+ +Ready .* \d+m / 70m")
        assert user.engine.prober.running


@pytest.mark.spoils_lab
async def test_logs_follow_and_choose_a_container_and_its_previous_run(lab):
    await create(lab, "pair", "demo:1.6.0", "demo:crash")
    async with cockpit_on(lab) as user:
        await user.sees("2/2 ready", r"web-\S+ +Ready")
        name = user.engine.snapshot.objects.pods[0].name
        await user.presses("3", "l", then=(f"Logs of {name}", "serving", "Following"))
        await kubectl(lab, "delete", "pod", name, "--wait=false")
        await user.sees("SIGTERM", "The log has ended")
        await user.presses("escape")
        await switch(user, "pair")
        await until(lambda: any(pod.restarts for pod in user.engine.snapshot.objects.pods))
        await user.presses("3", "l", then=r"container c0 \(1 of 2\)")
        await user.presses("p", then="cannot be read: previous terminated container")
        await user.presses("c", then=(r"container c1 \(2 of 2\), previous run", "That run has ended"))
        assert "written nothing" not in user.screen


@pytest.mark.spoils_lab
async def test_a_paused_rollout_waits_until_it_is_resumed(lab):
    async with cockpit_on(lab) as user:
        await user.sees("2/2 ready")
        await user.presses("H")
        await user.confirms("rollout pause deploy/web")
        await user.sees("is paused")
        await user.presses("i", then="Set the image")
        await user.types("dmeo:1.6.1")
        await user.presses("enter", then=("in another repository: dmeo, not demo", "It is paused"))
        await user.presses("escape")
    await kubectl(lab, "set", "image", "deploy/web", "web=demo:1.6.1")
    assert (await get(lab, "deploy/web"))["spec"]["paused"]
    ran = await cockpit("resume-rollout", "web", "--yes", "--kubeconfig", lab.kubeconfig, "-o", "json")
    assert (ran.code, ran.json["outcome"]) == (0, "Revision 2 is complete")


@pytest.mark.spoils_lab
async def test_a_drain_and_a_stop_from_another_terminal_are_told_and_measured(lab):
    async with cockpit_on(lab, (200, 55), probing=True) as user:
        await user.sees("2/2 ready", r"\d+ replies")
        await pick_node(user, "c", "lab-control-plane")
        await user.confirms()
        await until(lambda: user.engine.snapshot.traffic.tally.rounds[-1].end)
        await kubectl(lab, "drain", "lab-worker", "--ignore-daemonsets")
        await until(lambda: user.engine.snapshot.traffic.tally.rounds[-1].end)
        await user.sees(r"drain lab-worker \(from elsewhere\) +\d+ of \d+")
        await lab.stop_node("lab-worker2")
        await user.sees("node lab-worker2 stopped or was cut off", "DOWN")
        await until(lambda: user.engine.snapshot.traffic.tally.rounds[-1].plain.lost)
        snapshot = user.engine.snapshot
    assert [write.label for write in snapshot.history.writes if write.elsewhere] == [
        "cordon lab-worker (from elsewhere)",
        "drain lab-worker (from elsewhere)",
        "node lab-worker2 stopped or was cut off",
    ]
    baseline, *_, stop = snapshot.traffic.tally.rounds
    assert (baseline.plain.lost, stop.plain.lost > 0) == (0, True)
    assert [text.split()[:2] for text in answers(snapshot)["nodes"]] == [
        ["lab-worker2", "went"],
        ["drain", "lab-worker"],
    ]


@pytest.mark.spoils_lab
async def test_each_space_of_a_lesson_tells_one_idea_with_its_plan_on_screen(lab):
    async with cockpit_on(lab, (80, 24), scenario=load("11")) as user:
        await user.sees("Step 1 of", "Space go on")
        await user.presses("space", then=("Step 2 of", "minAvailable: 2", "Space go on"))
        await user.presses("space", then=("Step 3 of", "Space go on without"))
        await user.presses("space", then=("Step 4 of", "Blocked: 1 Pod cannot leave", "Space go on"))
        await user.presses("space", then=("Step 5 of", "The answer: The drain never finishes", "Space go on"))
        await user.presses("space", then=("Step 6 of", "kubectl patch pdb/web", "minAvailable: 1"))
        assert user.engine.snapshot.objects.budgets[0].min_available == 2
