"""Traces played to the real HPA controller through scripted metrics, beside the simulator."""

import asyncio
import json
import math
import os
import shlex
import time
from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.run import play
from cockpit.analysis.simulation.tuning import Tuning
from cockpit.decode.autoscalers import autoscaler
from cockpit.kube.paths import path
from cockpit.lab.handle import start_lab
from cockpit.model.autoscaler import Behavior, ControllerSettings
from cockpit.model.text import utc
from cockpit.model.trace import Trace
from cockpit.present.simulation.patch import patch_command
from tests.analysis.hpa.scripted_hpas import (
    HPA,
    OPTIONS,
    PERIOD,
    Case,
    ScriptedHpas,
    cpu_metric,
    plain_pod,
    stage_on,
)
from tests.simulation.world import PODS_METRIC, World, count_at, random_spec, random_trace, setup_of
from tests.support import cockpit, kubectl, until

BATCHES, AT_ONCE = (10 if os.environ.get("COCKPIT_LONG") else 1), 5
MOST_PLAYS = 3
SETTINGS = ControllerSettings().with_flags(OPTIONS.controller_flags, "")


@pytest.fixture(scope="module")
def lab():
    with start_lab(OPTIONS) as running:
        yield running


class Players(ScriptedHpas):
    """Time is counted in the controller's ticks. Between two, the Pods are put as they are at the next."""

    def __init__(self, *given):
        super().__init__(*given)
        self.prepared = {}

    async def _metrics(self, request):
        name = request.query.get("labelSelector", "").removeprefix("app=")
        if name in self.prepared:
            await self.prepared[name].wait()
            self.prepared[name].clear()
        return await super()._metrics(request)

    async def play(self, name, spec, world):
        """The replicas that the controller leaves at each tick."""
        case = Case(name, len(world.living), spec, [])
        self.cases[name], self.prepared[name], found = case, asyncio.Event(), []
        for tick in range(1, int(world.trace.seconds / PERIOD) + 1):
            await self._prepare(case, world, tick * PERIOD)
            if tick == 1:
                await self._add_target(case)
                await self.autoscale(case, name)
            self.prepared[name].set()
            await until(lambda: len(self.ticks[name]) == tick)  # noqa: B023
            await asyncio.sleep(PERIOD / 3)  # a tick that changes nothing leaves no mark to wait for
            found.append((await self.client.get(path("Deployment", self.space, name)))["spec"]["replicas"])
            world.scale(tick * PERIOD, found[-1])
        await self.client.delete(path(HPA, self.space, name))
        self.prepared.pop(name).set()
        return found

    async def _prepare(self, case, world, now):
        (sampled, _, share), before, case.pods = world.sampled(now), case.pods, []
        for member in world.living:
            pod = plain_pod(f"{math.ceil(round(share, 6))}m")
            if member.ready_at > now:
                pod.status["phase"] = "Pending"
            elif member.ready_at > sampled:
                pod.status["conditions"][0]["lastTransitionTime"] = utc(time.time())
                pod.status["startTime"] = utc(time.time())
            else:
                pod.custom = f"{math.ceil(round(share * 1000, 6))}m"
            case.pods.append(pod)

        async def put(number):
            url = path("Pod", self.space, f"{case.name}-{number}")
            if number >= len(case.pods):
                await self.client.delete(url, {"gracePeriodSeconds": 0})
            elif number >= len(before):
                await self._add_pod(case, f"{case.name}-{number}", case.pods[number])
            elif not before[number].custom:
                await self.client.patch(f"{url}/status", {"status": case.pods[number].status})

        await asyncio.gather(*map(put, range(max(len(before), len(case.pods)))))


async def faults_of(players, seed):
    random = Random(seed)
    spec = random_spec(random, (3, 5), [PODS_METRIC])
    setup = setup_of(spec, SETTINGS, random.choice([1, 3, 5]), random.choice([1, 3]))
    trace = random_trace(random, 5, (10, 14))
    steps = play(trace, setup).replicas
    for attempt in range(MOST_PLAYS):
        name = f"case-{seed}-{attempt}"
        real = await players.play(name, spec, World(trace, setup))
        simulated = [count_at(steps, (tick + 1) * PERIOD) for tick in range(len(real))]
        print(seed, "exact" if real == simulated else "differs", len(steps.times) - 1, "rescales")
        near = all(count in simulated[max(0, tick - 1) : tick + 2] for tick, count in enumerate(real))
        # The controller's windows run in real time, so a play with a late tick is not the simulated one.
        was_late = any(after - before > PERIOD * 4 / 3 for before, after in pairwise(players.ticks[name]))
        if near or not was_late:
            break
    return len(steps.times) - 1, [] if near else [f"seed {seed}: {real}, but simulated {simulated}"]


async def test_the_real_controller_gives_the_simulated_replicas_to_within_one_tick(lab, tmp_path):
    results = []
    async with stage_on(lab, Players) as players:
        await players.serve(tmp_path)
        for batch in range(BATCHES):
            seeds = range(batch * AT_ONCE, (batch + 1) * AT_ONCE)
            results += await asyncio.gather(*(faults_of(players, seed) for seed in seeds))
    assert [fault for _, faults in results for fault in faults] == []
    assert sum(rescales for rescales, _ in results) >= 3 * len(results)


async def test_the_patch_gives_the_hpa_the_pick_and_keeps_the_rest(lab):
    slow = {
        "scaleUp": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]},
        "scaleDown": {"selectPolicy": "Min"},
    }
    specs = {
        "plain": {"metrics": [PODS_METRIC]},
        "slow": {"metrics": [PODS_METRIC, cpu_metric()], "behavior": slow},
    }
    async with stage_on(lab) as hpas:
        for name, spec in specs.items():
            await hpas.add([Case(name, 1, {**spec, "maxReplicas": 9}, [plain_pod("10m")])])
            real = autoscaler(await hpas.client.get(path(HPA, hpas.space, name)))
            today = replace(
                setup_of({**spec, "metrics": spec["metrics"][-1:], "maxReplicas": 9}, SETTINGS, 1, 1),
                real=real,
            )
            down = replace((real.behavior or Behavior()).down, window=60)
            pick = today.with_target_percent(35).with_spec(minimum=3, behavior=Behavior(down=down))
            simulation = Simulation.of(Trace.of("t", [(0, 1), (9, 1)], False), pick)
            tuned = replace(
                simulation, tuning=Tuning((simulation.today,), None), kubectl_flags=("-n", hpas.space)
            )
            await kubectl(lab, *shlex.split(patch_command(tuned))[1:])
            after = autoscaler(await hpas.client.get(path(HPA, hpas.space, name)))
            assert (after.minimum, after.maximum, after.behavior) == (3, 9, pick.autoscaler.behavior)
            assert after.metrics == (*real.metrics[:-1], pick.metric)


async def test_a_named_hpa_gives_its_own_settings(lab, tmp_path):
    (tmp_path / "load.csv").write_text("0,400\n100,10\n1000,10\n")
    spec = {"minReplicas": 2, "maxReplicas": 7, "metrics": [PODS_METRIC, cpu_metric()]}
    spec["behavior"] = {"scaleDown": {"selectPolicy": "Disabled"}}
    async with stage_on(lab) as hpas:
        await hpas.add([Case("web", 2, spec, [plain_pod("10m")])])
        words = (
            "--kubeconfig",
            lab.kubeconfig,
            "-n",
            hpas.space,
            "--trace",
            tmp_path / "load.csv",
            "--per-pod",
            "100",
        )
        found = (await cockpit("simulate", "web", *words, "-o", "json")).json
        missing = await cockpit("simulate", "wbe", *words)
    assert [found[key] for key in ("hpa", "target", "min", "max", "rescales")] == ["web", 50, 2, 7, 0]
    assert "also scales on hits" in json.dumps(found["warnings"])
    assert missing.code == 2 and "Did you mean web?" in missing.err
