"""`--dry-run` on the lab: what is said, the exit code, and that nothing changes."""

import asyncio
import shlex

from cockpit.engine import foresight, live
from cockpit.engine.live import LiveEngine
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.present.words.rollout_forecast import forecast_text
from tests.actions.space import NOWHERE, running
from tests.support import LONGEST_WAIT, until
from tests.widgets.driver import cockpit_on
from tests.window.towns import apart, autoscaler


async def test_a_pair_that_keeps_apart_is_stuck_at_once_and_its_cure_works(space):
    ref = await space.settled("Deployment", "web", running() | {"affinity": apart({"app": "web"})}, 2)
    before = await space.get(ref)
    ran = await space.cockpit("restart", "web", "--dry-run", "--readonly", "-o", "json")
    found = ran.json["forecast"]
    assert (ran.code, found["verdict"], found["min_ready"], found["max_pods"]) == (1, "stuck", 2, 3)
    assert all(words in found["reason"] for words in ("at once", "anti-affinity", "maxUnavailable: 1"))
    assert (await space.get(ref))["spec"] == before["spec"]
    assert "rollout-deadlock" in (await space.cockpit("check", "web")).out

    await space.kubectl(*shlex.split(found["cure"])[-4:])
    patient = {"cockpit.engine.live._FORECAST_SECONDS": LONGEST_WAIT}
    ran = await space.cockpit("set-image", "web", "demo:1.6.1", "--yes", "-o", "json", constants=patient)
    assert (ran.code, ran.json["forecast"]["verdict"], ran.json["forecast"]["min_ready"]) == (
        0,
        "completes",
        1,
    )
    assert "cannot know whether the new Pods work" in " ".join(ran.err.split())
    assert "rollout-deadlock" not in (await space.cockpit("check", "web")).out


async def test_a_quota_with_no_room_for_the_surge_is_said_to_slow_it(space):
    await space.settled("Deployment", "web", replicas=4)
    await space.script.add("ResourceQuota", space.name, "full", spec={"hard": {"pods": 4}})

    async def counted():
        return "used" in (await space.client.get(path("ResourceQuota", space.name, "full")))["status"]

    await until(counted)
    found = (await space.cockpit("restart", "web", "--dry-run", "-o", "json")).json["forecast"]
    assert (
        found["verdict"] == "completes" and "very slow" in found["reason"] and '"maxSurge":0' in found["cure"]
    )


async def test_the_undo_of_a_stuck_rollout_counts_the_pods_that_it_has(space):
    ref = await space.settled("Deployment", "web", replicas=2)
    async with space.watch(ref) as reach:
        await space.kubectl("set", "image", "deploy/web", "app=demo:nope")
        await reach(lambda state: state.stuck)
    found = (await space.cockpit("undo", "web", "--dry-run", "-o", "json")).json["forecast"]
    assert (found["verdict"], found["min_ready"], found["waves"]) == ("completes", 2, 0)
    await space.kubectl("rollout", "pause", ref)
    ran = await space.cockpit("resume-rollout", "web", "--dry-run", "-o", "json")
    assert (ran.code, ran.json["ok"], ran.json["forecast"]["verdict"]) == (1, False, "unknown")
    assert "has that template already" in ran.json["forecast"]["reason"]


async def test_scale_says_how_many_fit_and_that_many_are_created(space):
    ref = await space.settled("Deployment", "web", running(resources={"requests": {"memory": "10Mi"}}))
    await space.script.apply(space.name, autoscaler("web", 1, 400))
    ran = await space.cockpit("scale", "web", "--min", "300", "--dry-run", "-o", "json")
    assert (ran.code, ran.json["forecast"]["new_pods"]) == (1, 299) and 0 < ran.json["forecast"]["fit"] < 299
    ran = await space.cockpit("scale", "web", "--max", "300", "--dry-run")
    assert ran.code == 0 and "For the maximum of 300, only" in ran.out

    await space.client.delete(path("HorizontalPodAutoscaler", space.name, "web"))
    await space.script.add("ResourceQuota", space.name, "small", spec={"hard": {"requests.memory": "35Mi"}})

    async def foreseen():
        found = (await space.cockpit("scale", "web", "--replicas", "9", "--dry-run", "-o", "json")).json[
            "forecast"
        ]
        return "status unknown" not in found["reason"] and found

    found = await until(foreseen)
    assert (found["verdict"], found["new_pods"], found["fit"]) == ("stuck", 8, 2) and "quota small" in found[
        "reason"
    ]
    async with space.watch(ref) as reach:
        await space.kubectl("scale", ref, "--replicas=9")
        state = await reach(lambda state: state.stuck and len(state.revisions[0].pods) >= 3)
    assert len(state.revisions[0].pods) == 3


async def test_a_slow_forecast_is_unknown_and_holds_nothing_up(space, monkeypatch):
    ref = await space.settled("Deployment", "web")
    monkeypatch.setattr(live, "_FORECAST_SECONDS", 0.1)
    monkeypatch.setattr(foresight, "read_for_rollout", lambda *_: asyncio.Event().wait())
    async with LiveEngine(space.connection) as engine:
        plan = await engine.plan(Verb.RESTART, ref)
    assert (
        plan.run and plan.forecast.verdict == "unknown" and "--dry-run waits" in forecast_text(plan.forecast)
    )


async def test_the_palette_scales_several_and_the_command_follows_them(space):
    refs = [await space.settled("Deployment", name) for name in ("cart", "pay")]
    async with cockpit_on(space.lab, (80, 24), target=refs[0]) as user:
        await user.sees("1/1 ready")
        await user.presses("colon", then="Search for commands")
        await user.types("several")
        await user.sees("whether they all fit")
        await user.presses("enter", then="or selector")
        await user.types("cart pay")
        await user.presses("tab", "tab", "2", "enter", then="Together, the 2 new Pods fit")
        await user.confirms()
        await user.sees("Changed deploy/cart and deploy/pay")
    assert [(await space.get(ref))["spec"]["replicas"] for ref in refs] == [2, 2]
    ran = await space.cockpit("scale", "cart", "pay", "deploy/cart", "--replicas", "3", "--yes", "-o", "json")
    items = [(item["name"], item["write"], item["state"]) for item in ran.json["items"]]
    assert (ran.code, items) == (0, [("cart", "made", "complete"), ("pay", "made", "complete")])


async def test_two_minimums_on_nodes_with_room_for_one_fit_as_far_as_the_scheduler_takes_them(space):
    """Each of the two workers has room for three of these Pods."""
    for name in ("cart", "pay"):
        await space.settled("Deployment", name, running(resources={"requests": {"cpu": "1100m"}}))
        await space.script.apply(space.name, autoscaler(name, 1, 4))
    await space.add("DaemonSet", "logs", running() | NOWHERE)
    await space.kubectl("label", "deploy/cart", "deploy/pay", "ds/logs", "tier=front")

    async def foreseen(*words):
        ran = await space.cockpit("scale", *words, "--min", "4", "--dry-run", "--readonly", "-o", "json")
        found = ran.json["forecast"]
        return (ran.code, found["verdict"], found["new_pods"], found["fit"])

    assert await foreseen("pay") == (0, "completes", 3, 3)
    assert await foreseen("-l", "tier=front") == (1, "stuck", 6, 4)
    assert (await space.cockpit("scale", "cart", "--min", "4", "--for", "1h", "--yes", "--no-wait")).code == 0
    # The answer is the same whether or not the HPA has acted yet.
    assert await foreseen("pay") == (1, "stuck", 3, 1)

    ran = await space.cockpit("scale", "-l", "tier=front", "--min", "4", "--for", "1h", "--yes", "-o", "json")
    assert (ran.code, [item["write"] for item in ran.json["items"]]) == (0, ["made", "made"])
    assert [item["name"] for item in ran.json["left_out"]] == ["logs"]

    async def judged():
        pods = await read(space.client, "Pod", space.name)
        return len(pods) == 8 and all(pod.node or pod.message for pod in pods) and pods

    assert sum(bool(pod.node) for pod in await until(judged)) == 2 + 4
    assert (await space.cockpit("restore", "-l", "tier=front", "--yes")).code == 0
    assert [hpa.minimum for hpa in await read(space.client, "HorizontalPodAutoscaler", space.name)] == [1, 1]
