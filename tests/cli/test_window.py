"""`overview`, `outage` and `maintain` as their users run them, on the lab with real requests."""

import asyncio
import json
import os
import signal
import sys

import pytest

from cockpit.journal.events import WindowChanged
from cockpit.journal.recording import read_recording
from tests.support import cockpit, kubectl, until
from tests.terminal import Terminal
from tests.widgets.driver import cockpit_on
from tests.window.shop import manifests

WORKERS = ("lab-worker", "lab-worker2")


@pytest.fixture
async def shop(lab):
    """Runs the cockpit on a lab that has the shop's workloads, all Ready."""
    if "store" not in (await kubectl(lab, "get", "namespaces")).out:
        await kubectl(lab, "create", "namespace", "store")
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests()})
        await kubectl(lab, "-n", "store", "create", "-f", "-", stdin=listed)

    async def run(*words, **more):
        return await cockpit(*words, "--kubeconfig", lab.kubeconfig, **more)

    async def all_ready():
        pods = (await kubectl(lab, "-n", "store", "get", "pods", "--no-headers")).out.splitlines()
        return len(pods) == 11 and all("1/1" in pod and "Running" in pod for pod in pods)

    await until(all_ready)
    return run


async def changeable(lab):
    found = (await kubectl(lab, "get", "nodes,deploy,rs,pdb,hpa", "-A", "-o", "json")).json["items"]
    assert "cockpit.kube/window" not in json.dumps([item["metadata"] for item in found])
    return [item["spec"].get(key) for item in found for key in ("unschedulable", "replicas", "minAvailable")]


async def test_the_overview_agrees_with_each_drain_and_an_outage_names_who_goes_down(lab, shop):
    found = (await shop("overview", "-o", "json")).json
    for node in found["nodes"]:
        assert node["drain"] == (await shop("drain", node["name"], "--dry-run", "-o", "json")).json["verdict"]
    assert "blocked" in {node["drain"] for node in found["nodes"]}
    first = found["workloads"][0]
    assert (first["name"], first["ready"], first["desired"], first["problems"]) == (
        "pay",
        1,
        1,
        ["its budget allows no eviction"],
    )
    ran = await shop("outage", "-o", "json")
    down = [w["name"] for case in ran.json["cases"] for w in case["workloads"] if w["down"]]
    assert (
        (ran.code, len(ran.json["cases"])) == (1, 3) and {"api", "pay"} <= set(down) and "cache" not in down
    )
    assert (await shop("outage", "lab-control-plane")).code == 0
    by_os = (await shop("outage", "--each", "kubernetes.io/os", "-o", "json")).json["cases"]
    assert [len(case["lost"]) for case in by_os] == [3]


async def test_rights_to_one_namespace_are_enough_for_its_workloads(lab, shop):
    resources = (
        "pods,deployments,statefulsets,daemonsets,replicasets,poddisruptionbudgets,horizontalpodautoscalers"
    )
    await kubectl(
        lab, "-n", "store", "create", "role", "see", "--verb=get,list,watch", f"--resource={resources}"
    )
    await kubectl(lab, "-n", "store", "create", "rolebinding", "see", "--role=see", "--user=guest")
    ran = await shop("overview", "-n", "store", "--as", "guest", "-o", "json")
    assert (ran.code, ran.json["nodes"], len(ran.json["workloads"])) == (0, [], 6)
    command = (
        sys.executable,
        "-m",
        "cockpit",
        "-n",
        "store",
        "--as",
        "guest",
        "--kubeconfig",
        lab.kubeconfig,
    )
    with Terminal(*command, env={"COCKPIT_ASCII": "0"}) as terminal:
        await terminal.shows("you may not list nodes", "store/pay .* 0 may go")
        await terminal.shows("Since .* unknown: you may not list services in namespace store")
        terminal.type("/cache\r\r")
        await terminal.shows("store/deploy/cache", "2/2 ready")
        terminal.type("\x1b")
        await terminal.shows("Overview", "store/cache")


async def test_a_window_with_a_block_does_not_start(lab, shop, tmp_path):
    before = await changeable(lab)
    for flag in ("--dry-run", "--yes"):
        ran = await shop("maintain", *WORKERS, flag, "-o", "json")
        assert (ran.code, ran.json["ok"], ran.json["verdict"]) == (1, False, "blocked")
    unrecorded = await shop("maintain", *WORKERS, "--dry-run", "--record", tmp_path / "night.jsonl")
    assert "nothing to record" in unrecorded.err and not (tmp_path / "night.jsonl").exists()
    assert (await shop("maintain", *WORKERS, "--fix", "--yes", "--readonly")).code == 3
    assert (await shop("maintain", *WORKERS, "--fix", stdin="n\n")).code == 1
    assert (await shop("maintain", *WORKERS, "--fix", "--yes", "--probe", "store/svc/wbe")).code == 2
    assert await changeable(lab) == before


async def test_a_window_outlives_kill_9_in_mid_command_and_ends_with_its_report(lab, shop, tmp_path):
    before, done, gate = await changeable(lab), tmp_path / "done", tmp_path / "gate"
    command = (
        f'echo "$COCKPIT_NODE" >> {done}; for i in $(seq 1200); do [ -e {gate} ] && break; sleep 0.1; done'
    )
    words = (
        "maintain",
        *WORKERS,
        "--fix",
        "--yes",
        "--exec",
        command,
        "--expect",
        "nothing",
        "--probe",
        "store/svc/api",
        "--probe",
        "svc/web",
    )
    first = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "cockpit",
        *words,
        "--kubeconfig",
        lab.kubeconfig,
        stdout=asyncio.subprocess.DEVNULL,
    )
    try:
        await until(done.exists)
    finally:
        os.kill(first.pid, signal.SIGKILL)
        await first.wait()
    findings = (await shop("check", "-A", "-o", "json")).json["items"]
    assert [f["name"] for f in findings if f["rule"] == "changed-by-window"] == ["lab-worker"]
    overview = (await shop("overview", "-o", "json")).json["nodes"]
    assert [(n["name"], n["drain"] == "ok") for n in overview if n["window"]] == [("lab-worker", False)]
    for words in (("overview",), ("status", "web", "-n", "store")):
        assert "It holds lab-worker." in " ".join((await shop(*words)).out.split())
    for words in (("drain", "lab-worker", "--dry-run"), ("stop-node", "lab-worker")):
        assert "A maintenance window holds lab-worker" in (await shop(*words, stdin="n\n")).out
    async with cockpit_on(lab) as user:  # This machine has noted the cordon, but must not advise to undo it.
        await user.sees("It holds lab-worker")
        await user.presses("question_mark", then="Full screen, with the working")
        assert [screen.heading for screen in user.app.screen_stack[1:]] == ["Keys"]
    assert "still running" in (await shop("maintain", "--resume", stdin="n\n")).out
    gate.touch()
    ran = await shop("maintain", "--resume", "--yes", "-o", "json", "--record", tmp_path / "night.jsonl")
    assert ran.code == 0 and "cut off midway through the command for lab-worker" in ran.err
    assert done.read_text().split() == list(WORKERS)
    assert [(s["verdict"], s["down"], s["pending"]) for s in ran.json["steps"]] == [
        ("done", [], ["store/cache"])
    ] * 2
    assert [(s["service"], s["requests"] > 0) for s in ran.json["services"]] == [
        ("shop/svc/web", True),
        ("store/svc/api", True),
    ]
    assert "store/web" in [each["workload"] for each in ran.json["rebalance"]]
    assert await changeable(lab) == before
    replayed = (await cockpit("report", tmp_path / "night.jsonl", "-o", "json")).json["window"]
    assert [s["evicted"] for s in replayed["steps"]] == [s["evicted"] for s in ran.json["steps"]]
    changes = [
        e.window for _, e in read_recording(tmp_path / "night.jsonl").events if isinstance(e, WindowChanged)
    ]
    pictures = [change.picture for change in changes if change.picture]
    assert {each.node for each in pictures[0].nodes} == {"lab-control-plane", *WORKERS}
    assert "lab-worker" in {each.node for picture in pictures for each in picture.arrivals or ()}
    assert (await shop("maintain", "--resume")).code == 2 and (await shop("maintain", "--abort")).code == 0
    async with cockpit_on(lab) as user:  # The window has left store/web all on one node.
        await user.presses("o", then="Overview")
        await user.presses("B", then=["Deployment store/web +2 on lab-worker", "y start"])
        await user.presses("y", then="The window is over")
    hosts = (await kubectl(lab, "-n", "store", "get", "pods", "-l", "app=web", "-o", "json")).json["items"]
    assert len({pod["spec"]["nodeName"] for pod in hosts if "deletionTimestamp" not in pod["metadata"]}) == 2


async def test_by_keyboard_a_window_is_planned_fixed_run_paused_resumed_stopped_and_aborted(lab, shop):
    before = await changeable(lab)
    with Terminal(
        sys.executable, "-m", "cockpit", "-A", "--kubeconfig", lab.kubeconfig, env={"COCKPIT_ASCII": "0"}
    ) as terminal:
        await terminal.shows("could be drained now", "store/pay")
        terminal.type("\t j m")
        await terminal.shows("Blocked: the window cannot get past", "f --fix", absent="y start")
        terminal.type("f")
        await terminal.shows("Both nodes can be done", "y start")
        terminal.type("y")
        await terminal.shows("Waiting for your work on lab-worker ", "y my work on it is done")
        terminal.type("p")
        await terminal.shows("asked for a pause, so the window stops after lab-worker")
        terminal.type("y")
        await terminal.shows("The window has paused", "1 of 2 nodes is done")
        terminal.type("m")
        await terminal.shows("y resume")
        terminal.type("y")
        await terminal.shows("lab-worker2 can be done", "y go on")
        terminal.type("y")
        await terminal.shows("Waiting for your work on lab-worker2 ")  # It stays here until it is told.
        terminal.type("x")
        await terminal.shows("Stop the window now", "y stop now")
        terminal.type("y")
        await terminal.shows("The window has stopped", "lab-worker2 is cordoned")
        terminal.type("m")
        await terminal.shows("A abort")
        terminal.type("A")
        await terminal.shows("The window was aborted")

    async def as_before():  # a ReplicaSet follows its Deployment a moment later
        return await changeable(lab) == before

    await until(as_before)


async def test_a_window_whose_service_is_failing_does_not_start(lab, shop):
    before, probe = await changeable(lab), ("--probe", "store/svc/api", "--path", "/absent", "--rate", "50")
    ran = await shop(
        "maintain", "lab-control-plane", *probe, "--exec", "true", "--expect", "nothing", "--yes"
    )
    assert ran.code == 1 and "store/svc/api is failing" in ran.err
    assert (await shop("maintain", "--status", "-o", "json")).json == {"window": None}
    assert await changeable(lab) == before


async def test_a_colleague_sees_a_window_pauses_it_and_takes_it_over_by_keyboard(lab, shop, tmp_path):
    began, release, redone = tmp_path / "began", tmp_path / "release", tmp_path / "redone"
    command = f"touch {began}; for i in $(seq 1200); do [ -e {release} ] && break; sleep 0.1; done"
    words = ("lab-control-plane", "--yes", "--exec", command, "--gate", "true", "--expect", "nothing")
    elsewhere = tmp_path / "kubeconfig"  # With other text it leads to no lab, and so not to the lab's files.
    elsewhere.write_text(lab.kubeconfig.read_text() + "\n")
    owner = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "cockpit", "maintain", *words, "--kubeconfig", elsewhere),
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        await until(began.exists)
        async with cockpit_on(lab) as user:
            await user.sees("is running a maintenance window. It holds lab-control-plane", "HPA")
            await user.presses("m", then=["This cluster's window", "p pause it"])
            await user.presses("p", then="has asked it to pause")
            owner.send_signal(signal.SIGINT)
            await owner.wait()
            await user.presses("m", then=["begun on another machine", "y resume"])
            await user.presses("y", then="r run the command again")
            await user.presses("r", then="never stored in the cluster")
            user.app.screen.inputs["command"].value = f"touch {redone}"
            await user.presses("enter", then="Type gate command 1 again")
            user.app.screen.inputs["gate command 1"].value = "true"
            await user.presses("enter", then=["The command runs again for lab-control-plane", "y go on"])
            await user.presses("y", then="The window is complete")
    finally:
        release.touch()
        if owner.returncode is None:
            owner.kill()
            await owner.wait()
    assert redone.exists()


async def test_an_enter_that_was_typed_ahead_does_not_end_the_work(lab):
    words = ("maintain", "lab-control-plane", "--kubeconfig", lab.kubeconfig)
    with Terminal(sys.executable, "-m", "cockpit", *words) as terminal:
        await terminal.shows("Go ahead")
        terminal.type("y\r\r\r")
        two_seconds_or_more = r"your work on lab-control-plane \((?![01] s)\d"
        await terminal.shows("Press Enter when your work", two_seconds_or_more)
        terminal.type("\r")
        assert await terminal.ends() == 0


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["maintain"], "name the nodes"),
        (["maintain", "a", "-l", "x=y"], "but not both"),
        (["maintain", "--resume", "--fix"], "leave out --fix"),
        (["maintain", "--abort", "--timeout", "0"], "leave out --timeout"),
        (["maintain", "--resume", "--abort"], "not both"),
        (["maintain", "a", "--allow-outage", "api"], "NAMESPACE/NAME"),
        (["maintain", "a", "--probe", "http://x/"], "NAMESPACE/svc/NAME"),
        (["maintain", "a", "--parallel", "0"], "at least 1"),
        (["maintain", "a", "--exec", " "], "is empty"),
        (["outage", "a", "--each", "zone"], "but not both"),
    ],
)
async def test_bad_words_are_refused_before_any_cluster_is_needed(words, told):
    ran = await cockpit(*words)
    assert ran.code == 2 and told in ran.err
