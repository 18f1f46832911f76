"""The forecast against the real controller manager. COCKPIT_LONG=1 runs many more cases."""

import asyncio
import json
import os
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import aclosing
from dataclasses import dataclass
from itertools import pairwise

import pytest

from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.decode.autoscalers import autoscaler
from cockpit.kube import watch
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.lab.handle import start_lab
from cockpit.sources.autoscalers import read_hpa_inputs
from tests.analysis.hpa.cases import SOURCES, awkward, change_load, restless
from tests.analysis.hpa.scripted_hpas import HPA, OPTIONS, PERIOD, Case, cpu_metric, plain_pod, stage_on
from tests.support import LONGEST_WAIT, cockpit, kubectl, until

LONG = os.environ.get("COCKPIT_LONG") == "1"
MEMORY = 4  # no window or policy of a restless HPA reaches back further than this many ticks


@pytest.fixture(scope="module")
def lab():
    with start_lab(OPTIONS) as running:
        yield running


@pytest.fixture
async def hpas(lab):
    async with stage_on(lab) as made:
        yield made


async def predict(hpas, *words):
    ran = await cockpit("predict", "--kubeconfig", hpas.lab.kubeconfig, "-o", "json", *words)
    assert ran.code == 0, ran.err
    return {item["name"]: item for item in ran.json["items"]}


def outcome(hpa):
    """What the controller decided, its word for it, and the values that it reported."""
    status = hpa.status
    able, active, limited = map(status.reason, ("AbleToScale", "ScalingActive", "ScalingLimited"))
    replicas = status.desired if able == "SucceededRescale" else status.current
    if not active:
        code = "AboveMaximum" if replicas < status.current else "BelowMinimum"
    elif active != "ValidMetricFound":
        code = active
    else:
        code = able if limited == "DesiredWithinRange" and able.endswith("Stabilized") else limited
    values = zip(hpa.metrics, status.values, strict=False)
    return replicas, code, [None if value is None else metric.show(value) for metric, value in values]


@pytest.mark.parametrize("seed", range(5 if LONG else 1))
async def test_every_first_decision_equals_the_forecast(hpas, tmp_path, seed):
    chance = random.Random(seed)
    cases = [awkward(chance, f"case{number}") for number in range(240)]
    await hpas.serve(tmp_path)
    first = {}
    async with aclosing(watch.follow(hpas.client, path(HPA, hpas.space), autoscaler)) as changes:
        async with hpas.controller_stopped():
            await hpas.add(cases)
            forecasts = await predict(hpas, "-A")
            assert not any(hpa.status for hpa in (await anext(changes)).items)
        async with asyncio.timeout(LONGEST_WAIT):
            while len(first) < len(cases):
                change = await anext(changes)
                assert isinstance(change, watch.Updated), change
                first.setdefault(change.item.name, change.item)

    wrong, moved = [], Counter()
    for case in cases:
        item = forecasts[case.name]
        # The controller has no figure for an average over zero replicas; we show the total.
        values = [
            metric["value"] if case.existing or spec.target_type != "AverageValue" else None
            for metric, spec in zip(item["metrics"], first[case.name].metrics, strict=False)
        ]
        said = item["next"], item["code"], values
        if said != outcome(first[case.name]) or item["range"] != [item["next"]] * 2:
            wrong.append(f"{said} but {outcome(first[case.name])}: {item['steps']} {first[case.name].status}")
        if item["metrics"] and item["next"] != item["current"]:
            moved.update([case.kind, "up" if item["next"] > item["current"] else "down"])
            moved.update(metric["type"] for metric in case.spec["metrics"])
    print(f"\n{len(cases) - len(wrong)} of {len(cases)} first decisions; rescales: {dict(moved)}")
    assert not wrong, "\n".join(wrong)
    assert all(moved[kind] >= 3 for kind in (*SOURCES, "Herd", "up", "down")), moved


@dataclass
class Look:
    began: float
    ended: float
    leader: str
    current: int
    predicted: int
    steps: tuple


def judged(ticks, looks, first_wait):
    """Yields (forecast, decision, just restarted) for each tick that no stall can have disturbed.

    The forecast is the last one before the controller asked for the metrics. Whether a tick is judged
    depends on timing alone, never on the outcome.
    """
    # A controller manager calls itself host_uuid; the other holders are the hpas's.
    takeovers = [b.began for a, b in pairwise(looks) if a.leader != b.leader and "_" in b.leader]
    for index, (tick, following) in enumerate(pairwise(ticks)):
        takeover = max((at for at in takeovers if at < tick), default=0)
        past = [at for at in ticks[max(0, index - MEMORY) : index + 1] if at > takeover]
        young = len(past) <= MEMORY
        if young and abs(past[0] - takeover - first_wait) > 0.7:
            continue
        near = [look for look in looks if past[0] - PERIOD < look.ended < following + PERIOD]
        steady = all(-0.1 < b - a - PERIOD < 0.15 for a, b in pairwise([*past, following]))
        before = [look for look in near if look.ended < tick]
        after = [look for look in near if tick + PERIOD / 2 < look.began and look.ended < following]
        if steady and before and after and all(b.ended - a.began < 0.8 for a, b in pairwise(near)):
            yield before[-1], after[-1].current, young and takeover != takeovers[0]


@pytest.mark.alone
async def test_follows_changing_load_through_windows_policies_and_a_restart(hpas, tmp_path):
    chance = random.Random(0)
    cases = [restless(chance, f"case{number}") for number in range(24)]
    loads = {case.name: random.Random(case.name) for case in cases}
    trackers, looks, changed = defaultdict(HpaTracker), defaultdict(list), {}
    settings = await hpas.connection.settings()

    async def look():
        began = time.time()
        for case in cases:
            # Each load changes once a tick, well clear of the controller's reading.
            tick = hpas.ticks[case.name][-1] if hpas.ticks[case.name] else 0
            if 0.3 * PERIOD < began - tick < 0.55 * PERIOD and changed.get(case.name) != tick:
                changed[case.name] = tick
                change_load(loads[case.name], case)
        for inputs in await read_hpa_inputs(hpas.client, settings, hpas.space):
            name = inputs.autoscaler.name
            decision = trackers[name].observe(inputs, began).decision
            seen = inputs.leader, decision.current, decision.replicas, decision.steps
            looks[name].append(Look(began, time.time(), *seen))
        await asyncio.sleep(0.05)

    async def follow(ticks):
        goal = len(hpas.ticks[cases[0].name]) + ticks
        async with asyncio.timeout(60 + ticks * PERIOD * 2):
            while len(hpas.ticks[cases[0].name]) < goal:
                await look()

    await hpas.serve(tmp_path)
    async with hpas.controller_stopped():
        await hpas.add(cases)
        await look()
    await follow(35 if LONG else 8)
    # A busy machine leaves fewer ticks to judge, so it takes more rounds.
    for _ in range(8):
        async with hpas.controller_stopped():
            await look()
        await follow(35 if LONG else 7)
        verdicts = [
            (name, *each)
            for name in looks
            for each in judged(hpas.ticks[name], looks[name], settings.first_wait)
        ]
        rescales = sum(said.current != actual for _, said, actual, _ in verdicts)
        restarted = sum(young for *_, young in verdicts)
        if enough := rescales >= 50 and restarted >= 24:
            break
    wrong = [(name, said, actual) for name, said, actual, _ in verdicts if said.predicted != actual]
    print(
        f"\n{len(verdicts) - len(wrong)} of {len(verdicts)} decisions, out of "
        f"{sum(map(len, hpas.ticks.values()))} ticks; {rescales} rescales, {restarted} just after a restart"
    )
    assert not wrong, "\n".join(map(str, wrong))
    if not (enough or LONG):
        pytest.skip("the machine was too busy for enough of the controller's ticks to be judged")
    assert enough


async def test_says_why_not(hpas, tmp_path):
    def case(name, cpu, request="100m", **more):
        spec = {"minReplicas": 2, "maxReplicas": 6, "metrics": [cpu_metric()]}
        return Case(name, 2, spec, [plain_pod(cpu, request), plain_pod(cpu, request)], existing=2, **more)

    async def notes(name, *words):
        item = (await predict(hpas, name, "-n", hpas.space, *words))[name]
        return " ".join(item["notes"])

    keda = case("keda", "72m", kind="Herd", labels={"scaledobject.keda.sh/name": "queue"})
    shared, unsampled = case("shared", "50m"), case("unsampled", "50m")
    for pod in unsampled.pods:
        pod.usage = None
    await hpas.serve(tmp_path)
    async with hpas.controller_stopped():
        await hpas.add([keda, shared, unsampled, case("bare", "50m", None), case("hot", "400m")])
        await hpas.autoscale(shared, "twin")

    async def settled():
        found = {hpa.name: hpa for hpa in await read(hpas.client, HPA, hpas.space) if hpa.status}
        ambiguous = [name for name, hpa in found.items() if outcome(hpa)[1] == "AmbiguousSelector"]
        counts = [found[name].status.current for name in ("keda", "hot") if name in found]
        return len(found) == 6 and ambiguous == ["shared", "twin"] and counts == [3, 6]

    await until(settled)
    # The servers that reconcile an edit at once are those that count generations.
    generation = 1 if (await hpas.connection.settings()).reconciles_at_once else 0
    for hpa in await read(hpas.client, HPA, hpas.space):
        assert (hpa.generation, hpa.status.observed_generation) == (generation, generation)
    shared.pods[0].usage = plain_pod("400m").usage
    items = await predict(hpas, "-n", hpas.space)
    for name, rival in (("shared", "twin"), ("twin", "shared")):
        assert (items[name]["next"], items[name]["code"]) == (2, "AmbiguousSelector")
        assert rival in items[name]["reason"]
    assert (items["keda"]["next"], items["keda"]["target"]) == (3, "herd/keda")
    assert "KEDA: edit ScaledObject queue" in items["keda"]["notes"][0]
    assert "container app of Pod bare-0 has no cpu request" in items["bare"]["notes"][0]
    assert "has a sample yet" in items["unsampled"]["notes"][0]
    assert items["unsampled"]["metrics"][0]["value"] is None
    assert "Pinned at max" in items["hot"]["notes"][0]

    what_if = await predict(hpas, "keda", "-n", hpas.space, "--value", "120", "--readonly")
    assert (what_if["keda"]["current"], what_if["keda"]["next"]) == (3, 5)
    misspelt = await cockpit("predict", "kedda", "-n", hpas.space, "--kubeconfig", hpas.lab.kubeconfig)
    assert (misspelt.code, "Did you mean keda?" in misspelt.err) == (2, True)
    text = await cockpit("predict", "hpa/hot", "-n", hpas.space, "--kubeconfig", hpas.lab.kubeconfig)
    assert "Replicas needed: 2 Pods × 400% ÷ 50% = 16" in text.out

    # This user may read neither the metrics nor the custom resource.
    role = ["viewer", "-n", hpas.space]
    await kubectl(hpas.lab, "create", "role", *role, "--verb=get,list", "--resource=hpa,deploy,pods")
    await kubectl(hpas.lab, "create", "rolebinding", *role, "--role=viewer", "--user=viewer")
    estimates = await predict(hpas, "-n", hpas.space, "--as", "viewer")
    assert (estimates["hot"]["estimate"], estimates["hot"]["next"]) == (True, 6)
    assert estimates["hot"]["metrics"][0]["value"] == "400%"
    assert estimates["keda"]["estimate"]
    assert not items["hot"]["estimate"]

    hpas.broken = True
    assert "--kubelet-insecure-tls; that is for labs only" in await notes("hot")
    await hpas.client.delete(path("APIService", name="v1beta1.metrics.k8s.io"))

    async def absent():
        return "is not installed" in await notes("hot")

    await until(absent)


async def test_watch_prints_a_document_a_line_and_keeps_score(hpas, tmp_path):
    case = Case("web", 2, {"maxReplicas": 6, "metrics": [cpu_metric()]}, [plain_pod("50m"), plain_pod("50m")])
    await hpas.serve(tmp_path)
    await hpas.add([case])
    words = ["predict", "-n", hpas.space, "--kubeconfig", str(hpas.lab.kubeconfig), "--watch", "-o", "json"]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "cockpit", *words, stdout=asyncio.subprocess.PIPE
    )

    async def printed(wanted):
        async with asyncio.timeout(LONGEST_WAIT):
            while not wanted(item := json.loads(await process.stdout.readline())["items"][0]):
                pass
        return item

    try:
        await printed(lambda item: item["score"]["holds_right"])
        case.pods[0].usage = plain_pod("94m").usage
        item = await printed(lambda item: item["current"] != 2)
        assert (item["current"], item["next"]) == (3, 3)
    finally:
        process.terminate()
        await process.wait()
