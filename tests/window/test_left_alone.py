"""Windows that nobody watches: seeded troubles are thrown at them, and colleagues take them over."""

import base64
import json
import os
import random
import signal
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from cockpit.kube.paths import path
from tests.analysis.scripted import start_scripted_lab
from tests.support import cockpit, until
from tests.window.night import LEASE, PROGRESS, SECRET, SPACE, night_on
from tests.window.stage import stage_on
from tests.window.towns import apart, deployment, service, settled

pytestmark = pytest.mark.cluster

LATE, NEVER, FAILING = "a late reboot", "a node that never returns", "a failing Service"
RELEASE, KILLED, RIVALS = "a bad release", "a killed owner", "two colleagues at once"
TROUBLES = (LATE, NEVER, FAILING, RELEASE, KILLED, RIVALS)
REASONS = {FAILING: "night/svc/web is failing", RELEASE: "The rollout of Deployment night/cart"}
SAMPLE = (13, 40, 229)  # Between them they have each trouble once.
SEEDS = range(40) if os.environ.get("COCKPIT_LONG") else SAMPLE
PROBE = ("--probe", f"{SPACE}/svc/web", "--rate", "20")
NO_REBOOT = ("--expect", "nothing")
CART = path("Deployment", SPACE, "cart")


class Fate:
    """What a seed has in store for a window over the nodes a and b."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.troubles = {trouble for trouble in TROUBLES if chance.random() < 0.4}
        if RIVALS in self.troubles:
            self.troubles.add(KILLED)
        self.node = chance.choice("ab")  # A failing Service and a bad release always come during a's work.
        self.expects_reboot = chance.random() < 0.5
        self.exit_code = chance.choice([0, 255]) if self.expects_reboot else 0
        self.sign = chance.choice(["boot ID", "kubelet"])
        self.is_slow = bool(self.troubles & {LATE, NEVER})
        self.is_killed_at_work = not self.is_slow or chance.random() < 0.5  # Otherwise it is just after it.
        self.word = chance.choice(["--done", "--redo"])
        self.colleague_aborts = chance.random() < 0.25
        self.skips_lost_node = chance.random() < 0.5


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def night(scripted_lab, tmp_path):
    """`web` has a Pod on a and one on b. `cart` keeps to c, which is in no window."""
    async with stage_on(scripted_lab) as stage:
        script = stage.script
        if not await stage.client.find(path("Namespace", None, SPACE)):
            await script.apply(await script.namespace(SPACE), service("web", app="web"))
        for name in "abc":
            await script.node(name, {"spare": str(name == "c")})
        spec = {"affinity": apart({"app": "web"}), "nodeSelector": {"spare": "False"}}
        await script.apply(SPACE, deployment("web", 2, spec))
        await script.apply(SPACE, deployment("cart", 1, {"nodeSelector": {"spare": "True"}}))
        await until(lambda: sum(stage.ready().values()) == 3)
        await settled(stage, SPACE)
        async with night_on(stage, tmp_path) as night:
            for name in "ab":
                await night.set_node(name, True, bootID="first")
            yield night
        for namespace in ("kube-system", "default"):
            await stage.client.delete(path("Lease", namespace), fieldSelector="metadata.name=cockpit-window")
        await stage.clear(SPACE)


async def release(night, image):
    spec = {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}
    await night.client.patch(CART, {"spec": spec}, "strategic")


async def is_cordoned(night, node):
    return (await night.client.get(path("Node", None, node)))["spec"].get("unschedulable", False)


class Ordeal:
    """Plays a fate against a window. It notes what the operators asked for, to compare with what was done."""

    def __init__(self, night, fate):
        self.night, self.fate = night, fate
        self.asked, self.skipped, self.is_aborted = Counter(), set(), False
        self._work = ("--exec", night.command(fate.exit_code))
        self._causes = [trouble for trouble in REASONS if trouble in fate.troubles]

    async def play(self):
        """Returns what the last cockpit said."""
        fate = self.fate
        flags = (*(PROBE if FAILING in fate.troubles else ()), *("--expect", "reboot") * fate.expects_reboot)
        self._owner = await self.night.start("starter", "a", "b", *self._work, *flags)
        for node in "ab":
            await self._take(node, fate.troubles if node == fate.node else set())
            if self.is_aborted:
                break
            if node == "a":
                await self._see_it_hold()
        ran = await self._owner.ended()
        for cause in self._causes.copy():
            await self._mend(cause)
        return ran

    async def _take(self, node, troubles):
        night, fate = self.night, self.fate
        self.asked[node] += 1
        await night.work_begins(self._owner, node)
        if node == "a":
            await self._cause_trouble()
        if KILLED in troubles:
            await self._kill_and_take_over(node)
            if self.is_aborted:
                return
        if not troubles & {LATE, NEVER}:
            await night.restart(node, fate.sign)
            night.let_command_end(node)
            return
        night.let_command_end(node)
        await night.announce_start(node, "kube-proxy")  # This is no sign.
        await night.waits_for(self._owner, "restart", node)
        await night.set_node(node, False)
        await (self._give_up_on(node) if NEVER in troubles else night.restart(node, fate.sign))

    async def _cause_trouble(self):
        night = self.night
        night.must_hold = bool(self._causes)
        if RELEASE in self._causes:
            night.stage.never_ready.add("cart")
            await release(night, "demo:unready")
            await until(lambda: any(p.phase == "Running" and not p.ready for p in night.stage.pods.values()))
        if FAILING in self._causes:
            night.is_failing = True
            await night.while_running(self._owner, lambda _: night.failed_requests >= 20)

    async def _see_it_hold(self):
        def holds_for_just_the_causes(window):
            wait = window.get("wait", {})
            told = {cause for cause, text in REASONS.items() if text in " ".join(wait.get("reasons", ()))}
            return wait.get("nodes") == ["b"] and told == set(self._causes)

        for cause in self._causes.copy():
            await self.night.while_running(self._owner, holds_for_just_the_causes)
            assert not await is_cordoned(self.night, "a")
            await self._mend(cause)

    async def _mend(self, cause):
        self._causes.remove(cause)
        self.night.must_hold = bool(self._causes)
        if cause == FAILING:
            self.night.is_failing = False
        else:
            await release(self.night, "demo:1.6.0")

    async def _kill_and_take_over(self, node):
        night, fate = self.night, self.fate
        if not fate.is_killed_at_work:
            night.let_command_end(node)
            await night.waits_for(self._owner, "restart", node)
        await night.kill(self._owner)
        words = ("--resume", *self._work, *((fate.word, node) if fate.is_killed_at_work else ()))
        if fate.colleague_aborts:
            words, self.is_aborted = ("--abort",), True
            night.not_back.clear()
        self._owner = await (
            self._race(words) if RIVALS in fate.troubles else night.start("colleague", *words)
        )
        if not self.is_aborted:
            await night.while_running(self._owner, lambda window: window.get("resumes"))
        if "--redo" in words:
            self.asked[node] += 1
            await night.work_begins(self._owner, node, 2)

    async def _race(self, words):
        """Both colleagues have read the preview, and say yes at the same moment. It returns the winner."""
        rivals = [await self.night.start(user, *words, asks=True) for user in ("colleague", "rival")]
        for rival in rivals:
            await self.night.while_running(rival, lambda _, rival=rival: "[y/N]" in rival.so_far.err)
        for rival in rivals:
            rival.process.stdin.write(b"y\n")
        (loser,) = await until(lambda: [each for each in rivals if each.has_ended and not each.so_far.out])
        assert (await loser.ended()).code in (1, 2) and not self.night.window_files(loser.user)
        return next(rival for rival in rivals if rival is not loser)

    async def _give_up_on(self, node):
        """A short timeout from the start could end an ordinary wait, so the owner gives it only now."""
        night, user = self.night, self._owner.user
        await self._owner.end_with(signal.SIGTERM)
        ran = await night.run(user, "--resume", "--timeout", "1s", watch=0)
        assert (ran.code, ran.json["ok"], ran.json["ending"]) == (1, False, "stopped"), ran.err
        assert "it waited 1 s for" in ran.json["headline"] and await is_cordoned(night, node)
        assert not night.faults
        night.not_back.clear()
        if self.fate.skips_lost_node:
            # Its Pod of `web` can run nowhere else, so the window can go on only once it has been mended.
            await night.set_node(node, True)
            self.skipped.add(node)
            self._owner = await night.start("dan", "--resume", "--skip", node, "--timeout", "0", *self._work)
        else:
            self._owner, self.is_aborted = await night.start("dan", "--abort"), True


def test_the_sample_has_each_trouble():
    sample = [Fate(seed) for seed in SAMPLE]
    assert {trouble for fate in sample for trouble in fate.troubles} == set(TROUBLES)
    assert not any(fate.colleague_aborts for fate in sample if KILLED in fate.troubles)


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_trouble_makes_a_window_lie_repeat_work_or_leave_changes(night, seed):
    fate, before = Fate(seed), await night.specs()
    print(vars(fate))
    night.stage.start_counting()
    ordeal = Ordeal(night, fate)
    ran = await ordeal.play()
    assert ran.json["ending"] == ("aborted" if ordeal.is_aborted else "done"), ran.err
    assert (night.faults, night.runs, await night.specs()) == ([], ordeal.asked, before)
    assert night.stage.fewest == {"web": 1, "cart": 1} or ordeal.is_aborted
    is_complete = not (ordeal.is_aborted or ordeal.skipped or FAILING in fate.troubles)
    assert ("is complete" in ran.json["headline"]) == is_complete, ran.json["headline"]
    if not ordeal.is_aborted:
        assert (ran.code, ran.json["ok"]) == ((1, False) if FAILING in fate.troubles else (0, True))
        for step in ran.json["steps"]:
            is_skipped = step["node"] in ordeal.skipped
            assert (step["verdict"], step["rebooted"] is True) == (
                "skipped" if is_skipped else "done",
                not is_skipped,
            )
    elif NEVER in fate.troubles:
        assert ran.json["steps"]["ab".index(fate.node)]["verdict"] != "done"
    if KILLED in fate.troubles:  # Her file is stale, and a cordon by hand must not make it look current.
        await night.stage.script.cordon(fate.node)
        again = await night.run("starter", "--resume")
        assert (again.code, night.runs, night.window_files("starter")) == (2, ordeal.asked, []), again.err


async def test_a_frozen_owner_who_wakes_after_a_takeover_changes_nothing(night):
    before, work = await night.specs(), ("--exec", night.command())
    starter = await night.start("starter", "a", "b", *work, *NO_REBOOT)
    await night.work_begins(starter, "a")
    status = (await night.run("colleague", "--status")).json["window"]
    assert status["owner"].startswith("starter on ") and status["alive"]
    assert [step["verdict"] for step in status["steps"]] == ["under-way", "not-started"]
    assert "is running this window" in (await night.run("colleague", "--abort")).err
    again = await night.run("starter", "--resume")
    assert "another cockpit on this machine" in again.err and "cut off" not in again.err
    starter.process.send_signal(signal.SIGSTOP)
    night.let_command_end("a")
    await night.age_the_heartbeat()
    assert "--done a" in (await night.run("colleague", "--resume", *work)).err and not night.window_files(
        "colleague"
    )
    night.not_back.clear()
    colleague = await night.start("colleague", "--resume", "--done", "a", *work)
    await night.work_begins(colleague, "b")
    starter.process.send_signal(signal.SIGCONT)
    woken = await starter.ended()
    assert woken.code == 1 and "has taken this window over" in woken.json["headline"]
    night.not_back.clear()
    night.let_command_end("b")
    ran = await colleague.ended()
    assert (ran.code, [owner.split()[0] for owner in ran.json["owners"]]) == (0, ["starter", "colleague"])
    assert (night.faults, night.runs, await night.specs()) == ([], {"a": 1, "b": 1}, before)


async def test_one_recording_has_a_window_that_failed_was_killed_and_was_finished(night):
    """ssh's 255 is a failure unless a reboot follows, and a Node's deletion is no reboot."""
    recording, failing = night.folder / "night.jsonl", ("--exec", night.command(255))
    night.let_command_end("a")
    ran = await night.run("starter", "a", *failing, "--record", recording)
    assert (ran.code, ran.json["steps"][0]["last_lines"]) == (1, [SECRET])
    assert (await night.shared_window())["steps"][0]["exit_code"] == 255
    starter = await night.start("starter", "--resume", "--expect", "reboot")
    await night.waits_for(starter, "restart", "a")
    await night.client.delete(path("Node", None, "a"))
    await night.while_running(starter, lambda window: window["steps"][0].get("deleted"))
    await night.kill(starter)
    starter = await night.start("starter", "--resume", "--record", recording)
    await night.while_running(starter, lambda window: window["resumes"] == 2)
    await night.waits_for(starter, "restart", "a")
    await night.stage.script.add("Node", None, "a")
    await night.waits_for(starter, "node", "a")
    await night.client.delete(path("Node", None, "a"))
    await night.stage.script.node("a", {"spare": "False"})
    ran = await starter.ended()
    (step,) = ran.json["steps"]
    assert (ran.code, step["rebooted"], step["exit_code"], night.runs) == (0, True, None, {"a": 1}), ran.err
    replayed = (await cockpit("report", recording, "-o", "json")).json["window"]
    assert len(ran.json["stops"]) == 2
    assert all(replayed[key] == ran.json[key] for key in ("headline", "stops", "ok"))


async def test_a_window_on_a_failing_service_is_refused_and_leaves_nothing(night):
    before, recording, night.is_failing = await night.specs(), night.folder / "night.jsonl", True
    ran = await night.run("starter", "a", *PROBE, "--record", recording)
    assert ran.code == 1 and "The window does not start" in ran.err
    assert (await night.specs(), night.window_files("starter"), recording.exists()) == (before, [], False)


async def test_a_window_is_handed_over_where_kube_system_may_not_be_written(night):
    base = "/apis/rbac.authorization.k8s.io/v1"
    rule = {"apiGroups": ["", "apps", "policy", "autoscaling", "batch"], "resources": ["*"], "verbs": ["*"]}
    looking = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]}
    for place, kind, rules in (
        (base, "ClusterRole", [rule, looking]),
        (f"{base}/namespaces/default", "Role", [leases]),
    ):
        named = {"metadata": {"name": "tenant"}}
        await night.client.create(f"{place}/{kind.lower()}s", named | {"rules": rules})
        binding = {
            "roleRef": {"kind": kind, "name": "tenant"},
            "subjects": [{"kind": "User", "name": "tenant"}],
        }
        await night.client.create(f"{place}/{kind.lower()}bindings", named | binding)
    before = await night.specs()
    assert (await night.run("starter", "a", "--exec", "false", "--as", "tenant")).code == 1
    assert await night.client.find(path("Lease", "default", "cockpit-window"))
    blind = await night.run("colleague", "--status", "--as", "nobody")
    assert blind.code == 3 and "unknown whether this cluster has a window" in blind.err
    assert (await night.run("colleague", "--abort", "--as", "tenant")).code == 0
    assert await night.specs() == before and not await night.client.list(path("Lease", "default"))


async def test_a_lease_cannot_have_a_colleague_scale_a_workload_or_run_a_command(night):
    before = await night.specs()
    assert (await night.run("starter", "a", "--exec", "false", *NO_REBOOT)).code == 1
    packed = (await night.client.get(LEASE))["metadata"]["annotations"][PROGRESS]
    content = json.loads(zlib.decompress(base64.b64decode(packed)))
    content["options"]["command"] = f"touch {night.folder}/planted"
    target = {"kind": "Deployment", "namespace": SPACE, "name": "cart"}
    uid = (await night.client.get(CART))["metadata"]["uid"]
    change = {"target": target, "uid": uid, "before": {"replicas": 0}, "after": {"replicas": 1}}
    content["window"]["altered"].append(change)
    packed = base64.b64encode(zlib.compress(json.dumps(content).encode())).decode()
    await night.client.patch(LEASE, {"metadata": {"annotations": {PROGRESS: packed}}})
    refused = await night.run("colleague", "--resume")
    assert refused.code == 2 and "never stored in the cluster" in refused.err
    assert (await night.run("colleague", "--abort")).code == 0
    assert await night.specs() == before and not (night.folder / "planted").exists()


async def test_a_window_in_format_1_resumes_under_its_old_lease(night):
    before = await night.specs()
    content = json.loads((Path(__file__).parents[1] / "fixtures" / "window-format-1.json").read_text())
    window, uid = content["window"], (await night.client.get(path("Node", None, "a")))["metadata"]["uid"]
    window["began"] = began = time.time() - 3600
    window["steps"] = [{"node": "a", "uid": uid, "phase": "evicting", "began": began}]
    window["altered"] = [
        {"target": {"kind": "Node", "namespace": "", "name": "a", "api_version": "v1"}, "uid": uid}
    ]
    content["options"] |= {"command": night.command(), "folder": str(night.folder), "services": []}
    file = night.folder / "starter" / "cockpit" / "address" / "window.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(content))
    os.utime(file, (began + 5, began + 5))
    signed = {"annotations": {"cockpit.kube/window": f"window {window['id']}, begun by starter"}}
    await night.client.patch(path("Node", None, "a"), {"metadata": signed, "spec": {"unschedulable": True}})
    lease = {"metadata": {"name": "cockpit-window", **signed}, "spec": {"holderIdentity": window["id"]}}
    await night.client.create(path("Lease", "kube-system"), lease)
    assert "keeps no progress in the cluster" in (await night.run("colleague", "--abort")).err
    night.let_command_end("a")
    ran = await night.run("starter", "--resume", watch=0)
    assert (ran.code, night.runs, await night.specs()) == (0, {"a": 1}, before), ran.err
    (stop,) = ran.json["stops"]
    assert stop["began"] == time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(began + 5))
