"""The overview's history and the watch's pane: by their rules, in a replay, and on the lab."""

import json
from dataclasses import replace

import pytest
from textual.events import Key

from cockpit.analysis.overview import overview
from cockpit.analysis.watch.narrowing import narrowed
from cockpit.engine.replay import ReplayEngine
from cockpit.journal.events import Opened, WatchChanged
from cockpit.journal.recording import Recorder, Recording, read_recording
from cockpit.model.availability import Availability
from cockpit.model.cluster import Unread
from cockpit.model.watch import BlindSpell, Watch
from cockpit.model.workload import NO_WORKLOAD, Ref
from cockpit.present.overview import workload_table
from cockpit.present.panes.watch import overview_timeline
from tests.analysis.build import budget, cluster, node
from tests.support import kubectl
from tests.widgets import evening
from tests.widgets.driver import WEB, cockpit_on, running
from tests.window.test_plan import deployment
from widgets.replay_app import ReplayCockpit

API = evening.API
CALM = Watch("id", "production", 1000)
DOWN = Availability(API, 1, 0, 1, 22)
EMPTIED = replace(DOWN, workload=evening.API_SERVICE, behind=API)
MINORITY = Availability(API, 3, 1, 3, majority=2, majority_lost=True, minority_seconds=9)


@pytest.mark.parametrize(
    ("workloads", "services", "remark"),
    [
        ([DOWN], [], "Was down for 22 s"),
        ([replace(DOWN, down_seconds=0.2)], [], "Was down for <1 s"),
        ([DOWN], [EMPTIED], "Was down for 22 s"),
        ([], [EMPTIED], "Service api had no endpoint for 22 s"),
        ([MINORITY], [], "Had no majority for 9 s"),
        ([replace(MINORITY, workload=Ref("Set", "shop", "all"), parts=(API,))], [], "majority for 9 s"),
    ],
)
def test_a_workload_that_has_recovered_keeps_its_mark_above_the_lasting_warnings(workloads, services, remark):
    seen = cluster(node("a"), *deployment("a", name="api"), *deployment("a", "a"), budget(2, 2))
    found = overview(seen, 1000, watch=replace(CALM, workloads=tuple(workloads), services=tuple(services)))
    first = workload_table(found.workloads, (), 160)[1].plain
    assert first.startswith("! shop/api") and first.endswith(remark)


def test_a_time_out_of_sight_is_named_however_much_has_happened_since():
    lines = overview_timeline(evening.under_way(1000), 80, 3)
    assert len(lines) == 3 and "could not be seen from" in lines[1].plain


def test_a_watch_of_one_namespace_keeps_the_nodes_and_nothing_of_the_others():
    whole = replace(evening.under_way(1000), unread=(Unread("pods"), Unread("services", "bank")))
    bank = narrowed(whole, "bank")
    assert "shop" not in repr(bank)
    assert (len(bank.changes), bank.absences, bank.unread) == (2, whole.absences, whole.unread[1:])
    assert narrowed(whole, "shop").incidents == whole.incidents


def replay_of(*events):
    engine = ReplayEngine(Recording("evening", [(1000, Opened("production", NO_WORKLOAD)), *events]))
    engine.paused = True
    return ReplayCockpit(engine)


async def test_a_key_that_is_still_on_its_way_when_the_screen_closes_is_dropped():
    app = replay_of((1001, WatchChanged(CALM, whole=True)))
    async with running(app, (80, 24)):
        pass
    key = Key("escape", None)
    key._set_forwarded()
    await app.on_event(key)
    assert app.failure is None


async def test_a_replay_plays_the_watch_until_the_recording_turns_to_a_workload():
    app = replay_of(
        (1001, WatchChanged(CALM, whole=True)),
        (1015, WatchChanged(replace(CALM, blind_spells=(BlindSpell(1012, "no route to host"),)))),
        (1400, WatchChanged(evening.under_way(1400), whole=True)),
        (1500, Opened("production", WEB)),
        (1600, WatchChanged(evening.ended(1600), whole=True)),
    )
    async with running(app, (120, 40)) as user:
        await user.presses("right", then=("W Watch", "No workload has gone down so far"))
        await user.presses("n", then=("stale 3 s", "could not be seen: no route to host"))
        await user.presses("n", "1", "enter", "escape", then=("W Watch", "Now", "shop/mail is stuck"))
        await user.presses("end", then=("shop/deploy/web", "HPA", "W watch"))
        await user.presses("W", then=("Outcome", "shop/api had no Ready Pod for 22 s"))
        await user.presses("escape", then="HPA")


@pytest.mark.spoils_lab
async def test_the_history_goes_on_behind_the_panes_and_is_recorded(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recreate = json.dumps({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}})
    quick = json.dumps({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}})
    await kubectl(lab, "create", "namespace", "bank")
    for namespace, name in (("shop", "mail"), ("bank", "vault")):
        await kubectl(
            lab, "-n", namespace, "create", "deployment", name, "--image=demo:1.6.0", "--replicas=0"
        )
        for patch in (recreate, quick, '{"spec": {"replicas": 1}}'):
            await kubectl(lab, "-n", namespace, "patch", "deployment", name, "--type=merge", "-p", patch)
    for namespace, name in (("shop", "mail"), ("bank", "vault")):
        await kubectl(lab, "-n", namespace, "rollout", "status", f"deploy/{name}")
    file = tmp_path / "evening.jsonl"
    with Recorder(file) as recorder:
        async with cockpit_on(lab, target=None, record=recorder) as user:
            await user.sees(r"Since \d\d:", r"✓ shop/mail .* 1/1 +demo:1.6.0")
            await user.presses("slash", *"web", "enter")
            await user.presses("enter", then=("shop/deploy/web", "Rollout"))
            await kubectl(lab, "-n", "bank", "set", "image", "deploy/vault", "*=demo:nope")
            await kubectl(lab, "set", "image", "deploy/mail", "*=demo:nope")
            await user.presses("W", then=("shop/mail has no Ready Pod, for", "cannot be pulled"))
            await user.presses("escape", then="Rollout")
            await kubectl(lab, "set", "image", "deploy/mail", "*=demo:1.6.1")
            await kubectl(lab, "rollout", "status", "deploy/mail")
            await user.presses("o", then="Overview")
            await user.presses("escape", then=r"! shop/mail .* 1/1 +demo:1.6.1 .* Was down for")
            await user.sees("shop/mail was changed from demo:1.6.0 to demo:nope by kubectl")
            assert "vault" not in file.read_text()
            await user.presses("A", then=r"✗ bank/vault .* Down for")
            await lab.restart("kube-apiserver")
            await user.sees(r"could not be seen from \S+ to ")
            await user.presses("W", then=("W Watch", "Watch of all namespaces"))
            await user.presses("ctrl+s", then="Saved")
            await user.presses("escape", then="Overview")
    report = json.loads(next(tmp_path.glob("cockpit-report-*.json")).read_text())["watch"]
    assert {each["name"] for each in report["workloads"] if each["down_seconds"]} == {"mail", "vault"}
    recorded = read_recording(file).folded().snapshot().watch
    assert recorded.ended and recorded == user.engine.snapshot.watch
