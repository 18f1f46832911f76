"""Every key, on the lab."""

import asyncio
import json

import pytest

from cockpit.analysis.hpa.request_cost import request_cost
from cockpit.drill.scenario import load
from cockpit.journal.fold import Fold
from cockpit.journal.recording import Recorder, read_recording
from cockpit.model.workload import Ref
from tests.support import kubectl, until
from tests.widgets.driver import cockpit_on, get, pick_node

HOSTILE = "[b]x[/nope] [@click=app.quit]y[/] \x1b[31mz"


@pytest.mark.spoils_lab
async def test_five_panes_and_the_reading_keys_fit_80x24(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await kubectl(lab, "annotate", "deploy/web", f"kubernetes.io/change-cause={HOSTILE}")
    async with cockpit_on(lab, (80, 24), probing=True) as user:
        await user.sees(
            r"cpu is \d+% of the request", "2 to 6 replicas", "Spread ─ Even: 1 Pod on each of 2 nodes"
        )
        await user.sees("Rollout ─ Revision 1 is complete", r"Probe ─ 0 of \d+ requests were lost")
        await user.sees(
            "PDB ─ 1 Pod may be evicted", "2 healthy − 1 needed = 1", "control-plane +none +tainted"
        )
        await user.sees(r"\[b\]x\[/nope\] \[@click=app.quit\]y\[/\]")
        assert "\x1b" not in user.screen
        await user.presses("f", then=("The working", "2 of 2 Pods counted"))
        await user.presses("escape", "w", then="What if")
        await user.types("72")
        await user.sees("Then: +Scaling up from 2 to 3", "2 Pods × 72% ÷ 50% = 2.88, rounded up to 3")
        await user.presses("escape", "a", then="No warnings or errors")
        await user.presses(
            "escape", "3", "down", "d", then=(f"Pod {user.engine.snapshot.objects.pods[1].name}", "Events")
        )
        await user.presses("escape", "l", then="demo 1.6.0 serving")
        await user.presses("escape", "question_mark", then="Drain a node")
        await user.presses("escape", "P", then=("██", "may be evicted"))
        await user.presses("P", "colon", then="Search for commands")
        await user.types("swi")
        await user.sees("Switch workload", "Switch namespace")
        await user.presses("escape", "ctrl+s", then="Saved")
        assert sorted(file.suffix for file in tmp_path.iterdir()) == [".html", ".json", ".md"]
        await user.presses("p", then="the prober is off")


async def test_the_palette_simulates_the_hpa_on_screen(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("0,10\n600,900\n1200,10\n")
    async with cockpit_on(lab, (80, 24)) as user:
        await user.sees("2 to 6 replicas")
        await user.presses("colon", then="Search for commands")
        await user.types("simul")
        await user.sees("Simulate the HPA")
        await user.presses("enter", then="trace file")
        await user.types("a.csv")
        await user.presses("enter", then="give the load per Pod")
        await user.presses(
            "tab", "5", "0", "enter", then=("HPA web on the load of a.csv", "overloaded for 10")
        )
        await user.presses("escape", then=("trace file", "a.csv"))


@pytest.mark.spoils_lab
async def test_the_dialog_guards_a_release_and_scales_for_a_time(lab):
    async with cockpit_on(lab, (100, 40)) as user:
        await user.sees("2/2 ready")
        await user.presses("i", then="Set the image")
        await user.types("demo:errors")
        await user.presses("enter", then=("The rollout finishes in 2 waves", "g guard it"))
        await user.presses("g", then=("guard ends if this process does", "g guard off"))
        await user.confirms()
        await user.sees("The guard is on")
        await user.sees("The guard's verdict", "The release was undone", "has\\W+recovered")
        await user.presses("escape", "s", then="HPA target")
        await user.presses("tab", "7", "0", "tab", "2", "h", "enter", then="target becomes 70%")
        await user.confirms("Nothing reverts by itself")
        await user.sees("Temporary: the return to target 50%")
        await user.presses("colon", then="Search for commands")
        await user.types("restore")
        await user.sees("what a scale changed")
        await user.presses("enter")
        await user.confirms("back to target 50%")
        await user.sees("the target is 50%")


@pytest.mark.spoils_lab
async def test_after_load_the_what_if_takes_requests_a_second(lab):
    async with cockpit_on(lab) as user:
        await user.sees(r"cpu is \d+% of the request")
        await user.presses("L", then="Send load")
        await user.presses("enter")
        await user.confirms()
        await until(lambda: request_cost(user.engine.snapshot))
        await user.presses("w", then="requests/s")
        await user.presses("up")
        await user.types("9000")
        await user.sees(
            r"9,000 requests/s need .* replicas at the target", r"Only [\d,]+ of the [\d,]+ new Pods fit"
        )


async def test_readonly_previews_but_refuses(lab):
    async with cockpit_on(lab, readonly=True) as user:
        await user.sees("readonly", "2/2 ready")
        await user.presses("r", then="preview only")
        await user.presses("y", then="--readonly refuses to restart")
        await pick_node(user, "X", "lab-worker")
        await user.sees("preview only")
        await user.presses("y", then="--readonly refuses to stop node")
    assert len((await get(lab, "rs"))["items"]) == 1


@pytest.mark.spoils_lab
async def test_set_image_and_undo_and_a_replay_of_them(lab, tmp_path):
    live = []
    with Recorder(tmp_path / "run.jsonl") as recorder:
        async with cockpit_on(lab, probing=True, record=recorder) as user:
            await user.sees(r"\d+ replies, 1\.6\.0")
            await user.presses("i", then="Set the image")
            await user.types("nope=x")
            await user.presses("enter", then='no container "nope"')
            await user.presses("ctrl+u")
            await user.types("demo:1.6.1:")
            await user.presses("enter", then="is not a valid image reference: its tag")
            await user.presses("backspace")
            await user.presses("enter", then="y confirm")
            await kubectl(lab, "set", "env", "deploy/web", "PASSWORD=hunter2")
            await user.confirms("Context +lab", "Deployment shop/web", "set image deploy/web web=demo:1.6.1")
            await user.sees("changed since the preview")
            await user.confirms("demo:1.6.0 → demo:1.6.1")
            await user.glimpses(r"Terminating .* deletionTimestamp \S+Z, in \d+ s; still serving")
            await user.sees(
                r"\d+ replies, 1\.6\.1",
                "Revision 3 is complete",
                "old Pods gone",
                "set image web=demo:1.6.1 .* of ",
            )
            live.append(user.engine.snapshot)
            await user.presses("z", then="which revision")
            await user.presses("down", "enter")
            await user.confirms("comes back as revision 4", r"\+.*image: demo:1.6.0", "--to-revision=1")
            await user.sees("Revision 4 is complete", "Revision 4 +demo:1.6.0")
            live.append(user.engine.snapshot)
    assert (await get(lab, "deploy/web"))["spec"]["template"]["spec"]["containers"][0][
        "image"
    ] == "demo:1.6.0"
    assert "hunter2" not in (tmp_path / "run.jsonl").read_text()
    fold, replayed = Fold(), {}
    for at, event in read_recording(tmp_path / "run.jsonl").events:
        fold.apply(at, event)
        replayed[at] = fold.snapshot()
    assert [replayed[snapshot.at] for snapshot in live] == live


@pytest.mark.spoils_lab
async def test_node_stop_and_start(lab):
    async with cockpit_on(lab, probing=True, reply_timeout=2) as user:
        await user.sees(r"\d+ replies", "2/2 ready")
        await pick_node(user, "X", "lab-control-plane")
        await user.sees("Refused", "is the control plane")
        await user.presses("escape", "2", "down", "X")
        await user.confirms("Node lab-worker ", "stop-node lab-worker")
        await user.glimpses("unconfirmed", "still reported Ready and given requests")
        await user.sees(r"\+\d+\.\d s +node NotReady", "Expected loss 50%, as 1 of 2 endpoints died")
        await user.presses("S")
        await user.confirms("start-node lab-worker")
        await user.sees("BACK", "2/2 ready", "complete")
        assert user.engine.snapshot.traffic.tally.plain.outcomes["timeout"] > 0
        assert not await user.engine.read.still_changed()


@pytest.mark.spoils_lab
async def test_a_drain_is_blocked_and_then_not(lab):
    async def set_budget(needed):
        await kubectl(
            lab, "patch", "pdb/web", "--type=merge", "-p", json.dumps({"spec": {"minAvailable": needed}})
        )

    async def cordoned():
        return (await get(lab, f"node/{node}"))["spec"].get("unschedulable", False)

    async def is_open():
        return not await cordoned()

    await set_budget(2)
    async with cockpit_on(lab) as user:
        await user.sees("2 healthy − 2 needed = 0")
        node = next(pod.node for pod in (await user.engine.complete()).objects.pods if pod.healthy)
        await pick_node(user, "D", node)
        await user.sees(
            "Blocked: 1 Pod cannot leave", "Deployment shop/web is blocked", "Fix +Run 3|Fix +Raise"
        )
        assert not await cordoned()
        await user.confirms()
        await user.sees("shop/web is blocked: waiting will not help", "it needs 2 healthy and has 2")
        await user.presses("escape", then="The drain was cancelled")
        await user.presses("escape", then=f"{node} .*cordoned")
    async with cockpit_on(lab) as user:
        await user.sees("Left from an earlier run", f"kubectl --context lab uncordon {node}")
        await user.presses("escape")
        await pick_node(user, "D", node)
        await user.confirms("Blocked")
        await user.sees(f"Draining {node}", "waiting will not help")
        await user.presses("enter", then=("holds back the eviction", f"D drain {node}: 0 of 1 Pod"))
        await set_budget(1)
        await user.sees(f"{node} is drained of")
        assert not (await get(lab, "pods", "--field-selector", f"spec.nodeName={node}"))["items"]
        await user.presses("u", then="which node")
        await user.presses("enter")
        await user.confirms(f"uncordon {node}")
        await user.sees("Nothing moves Pods back")
        await until(is_open)
        await user.presses("r")
        await user.confirms("rollout restart")
        await user.sees("Revision 2 is complete", "Even: 1 Pod on each")


@pytest.mark.spoils_lab
async def test_load_makes_the_hpa_scale_as_predicted(lab):
    async with cockpit_on(lab) as user:
        await user.sees(r"cpu is \d+% of")
        await user.presses("s", then="now 2..6")
        await user.types("2..3")
        await user.presses("enter")
        await user.confirms("2 to 3 replicas, instead of 2 to 6")
        # With a short wait before scaling up, the announcement always comes well before the decision.
        window = {"spec": {"behavior": {"scaleUp": {"stabilizationWindowSeconds": 5}}}}
        await kubectl(lab, "patch", "hpa/web", "-p", json.dumps(window))
        await user.presses("L", then="requests a second")
        await user.presses("enter")
        await user.confirms("20 requests a second")
        await user.glimpses(
            r"(up from 2 to 3 replicas|scales up to 3) (in \d+ s|now)", r"2 Pods × \d+% ÷ 50%"
        )
        await user.sees("replicas 2 → 3 by the HPA", "1 of 1 rescale forecast right")
        assert (await get(lab, "deploy/web"))["spec"]["replicas"] == 3
        await user.presses("L", then="Enter turns it off")
        await user.presses("enter", then="load off")


async def test_a_lesson_asks_before_it_answers_and_cleans_up(lab):
    async with cockpit_on(lab, (100, 28), scenario=load("15")) as user:
        await user.sees("Step 1 of 8", "kind: ReplicaSet", "replicas: 3", "Space go on")
        await user.presses(
            "space", then=("WHAT WILL HAPPEN", r"Next: \$ kubectl delete pod/web-", "1-3 answer")
        )
        assert "HPA" not in user.screen
        namespace = user.engine.snapshot.target.namespace
        assert not any(pod.terminating for pod in user.engine.snapshot.objects.pods)
        await user.presses("3", then="Never ←")
        await user.presses("enter", then=("Your answer: Never. What happened: At once", "there are 4 Pods"))
        await user.presses("left", then=("Step 2 of 8 · REVIEW", "We delete one of three Pods", "not live"))
        await user.presses("right", then=("there are 4 Pods", "frozen"))
        assert len(user.app.held.objects.pods) == 4
        await user.presses("escape", then="shop/deploy/web")

    async def leaving():
        found = await kubectl(lab, "get", "namespace", namespace, "--ignore-not-found")
        return "Active" not in found.out

    await until(leaving)


async def test_a_guided_step_that_times_out_offers_another_try(lab, tmp_path):
    file = tmp_path / "slow.yaml"
    file.write_text(
        "format: 1\nworkload: web\nsteps:\n- wait: {exists cm/late: yes, within: 1s}\n"
        "- say: It holds {=field cm/late metadata.name}.\nremember: Be patient.\n"
    )
    async with cockpit_on(lab, (80, 24), scenario=load(str(file))) as user:
        await user.sees("NOT AS EXPECTED", "after 1 s", "Space try again")
        await kubectl(lab, "create", "configmap", "late")
        await user.presses("space", then=("Step 1 of 2", "It holds late"))
        await user.presses("space", then=("Step 2 of 2", "Be patient"))
    await kubectl(lab, "delete", "configmap", "late")


@pytest.mark.spoils_lab
async def test_a_bare_workload_is_picked_says_what_it_lacks_and_gets_stuck(lab):
    await kubectl(lab, "create", "deployment", "plain", "--image=demo:1.6.0")
    async with cockpit_on(lab, (80, 24), target=None) as user:
        await user.sees("Overview", "shop/plain", "shop/web")
        await user.presses("slash", *"plain", "enter")
        await user.presses("enter", then=("No HPA scales", "No budget: a drain may", "No Service selects"))
        await user.sees("1/1 ready")
        await kubectl(lab, "set", "image", "deploy/plain", "*=demo:nope")
        await user.sees("stuck: its image cannot be pulled", "1 old Pod still carries the traffic", "Press z")
        for confirmation in ("demo:nope → demo:1.6.0", "was seen failing: image pull"):
            await user.presses("z", then="which revision")
            await user.presses("enter", then=confirmation)
            await user.presses("y" if "→" in confirmation else "escape", then="Revision 3 is complete")
        await kubectl(lab, "delete", "deploy/plain")
        await user.sees("deploy/plain does not exist")


@pytest.mark.spoils_lab
async def test_a_kind_known_only_by_its_scale(lab):
    pod = {
        "metadata": {"labels": {"app": "old"}},
        "spec": {"containers": [{"name": "a", "image": "demo:1.6.0"}]},
    }
    manifest = {
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "metadata": {"name": "old"},
        "spec": {"template": pod},
    }
    await kubectl(lab, "create", "-f", "-", stdin=json.dumps(manifest))
    await kubectl(lab, "expose", "rc/old", "--port=80", "--target-port=8080")
    async with cockpit_on(lab, target=Ref("ReplicationController", "shop", "old", "v1")) as user:
        await user.sees("1/1 ready")
        await user.presses("s", then="the number of replicas")
        await user.types("2")
        await user.presses("enter")
        await user.confirms("replicas: 1 → 2")
        await user.sees("2/2 ready")
        await user.presses("p", then=r"\d+ replies, 1\.6\.0")


@pytest.mark.spoils_lab
async def test_old_data_is_marked_stale_while_the_server_is_away(lab):
    async with cockpit_on(lab, (80, 24)) as user:
        await user.sees(r"live +\d\d:", "Rollout ─ Revision")
        restart = asyncio.ensure_future(lab.restart("kube-apiserver"))
        await user.glimpses(r"stale \d+ s", "Rollout ─ stale ─ Revision")
        await user.presses("question_mark", then="Drain a node")
        await restart
        await user.presses("escape", then=(r"live +\d\d:", "Rollout ─ Revision"))
