"""The simulator skips ticks and treats Pods as alike. Here the whole HPA model takes every tick beside it."""

import math
from random import Random

import pytest

from cockpit.analysis.hpa.decision import decide
from cockpit.analysis.hpa.limits import remember
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.run import play
from cockpit.analysis.simulation.setup import Choices, imagined, set_up
from cockpit.analysis.simulation.tuning import MOST_RUNS, tune
from cockpit.model.autoscaler import ControllerSettings, Reading, Sample
from cockpit.model.pod import Container, Pod, PodSpec
from cockpit.model.scaling import HpaInputs, HpaMemory, TimedCount
from cockpit.model.selector import Selector
from cockpit.model.trace import Trace
from cockpit.model.workload import Workload
from tests.simulation.world import (
    EXTERNAL_METRIC,
    PODS_METRIC,
    REQUEST,
    World,
    count_at,
    random_spec,
    random_trace,
    setup_of,
)

SPEC = PodSpec((Container("app", requests={"cpu": REQUEST}),))
SETTINGS = ControllerSettings(cpu_initialization=10**6)


def inputs_at(world, now):
    setup, (sampled, load, share) = world.setup, world.sampled(now)
    is_cpu, pods, samples = setup.metric.from_resource, [], {}
    for number, member in enumerate(world.living):
        ready, name = member.ready_at <= now, f"pod-{number}"
        phase = "Running" if ready else "Pending"
        pods.append(
            Pod(
                name, spec=SPEC, phase=phase, readiness=str(ready), readiness_since=member.ready_at, started=0
            )
        )
        if member.ready_at <= sampled or is_cpu:
            samples[name] = Sample(math.ceil(round(share * (1 if is_cpu else 1000), 6)), sampled)
    reading = Reading(samples) if setup.metric.per_pod else Reading(total=load * 1000)
    workload = Workload("Deployment", "web", selector=Selector(), replicas=len(pods), existing=len(pods))
    return HpaInputs(
        setup.autoscaler, workload, tuple(pods), {setup.metric.key: reading}, settings=setup.settings
    )


def test_it_equals_the_whole_model_taking_every_tick():
    rescales = 0
    for seed in range(300):
        random = Random(seed)
        spec = random_spec(random, (15, 40, 60, 200), [PODS_METRIC, EXTERNAL_METRIC])
        setup = setup_of(spec, SETTINGS, random.choice([1, 20, 30, 100]), random.choice([0, 10, 15, 40]))
        trace = random_trace(random, 8, (7, 30, 100, 400))
        world, run = World(trace, setup), play(trace, setup)
        memory = HpaMemory(0, recommendations=(TimedCount(0, len(world.living)),))
        for now in range(15, int(trace.seconds) + 1, 15):
            decision = decide(inputs_at(world, now), memory, now)
            change = decision.replicas - decision.current
            memory = remember(memory, setup.autoscaler, SETTINGS, now, decision.recommendation, change)
            world.scale(now, decision.replicas)
            ready = sum(member.ready_at <= now for member in world.living)
            assert (count_at(run.replicas, now), count_at(run.ready, now)) == (decision.replicas, ready), (
                seed,
                now,
            )
            rescales += bool(change)
    assert rescales > 800


def simulated(rows, **choices):
    trace = Trace.of("test", rows, dated=False)
    return Simulation.of(trace, set_up(imagined(ControllerSettings()), Choices(per_pod=100, **choices)))


def test_the_figures_of_one_jump_and_its_end():
    """It is seen at 615 s, two ticks double 2 to 8, and 4 are Ready at 675 s. The fall waits 300 s."""
    simulation = simulated([(0, 100), (600, 400), (1800, 100), (3600, 100)], target=50, maximum=8, startup=60)
    changes = {}
    for point in simulation.points:
        changes.setdefault((point.replicas, point.time > 1800 and point.replicas == 2), point.time)
    assert list(changes.values()) == [0, 615, 630, 2100]
    found = simulation.figures
    assert (found.rescales, found.overloaded_seconds, found.seconds_at_max) == (3, 75, 1470)
    assert found.replica_hours * 3600 == pytest.approx(2 * 615 + 4 * 15 + 8 * 1470 + 2 * 1500)


def test_a_maximum_that_is_too_low_is_told_from_a_slow_start():
    found = simulated([(0, 500), (1000, 500)], target=50, maximum=4).figures
    assert (found.overloaded_seconds, found.overloaded_at_max, found.rescales) == (1000, 1000, 0)


def days(peaks):
    return [
        (86400 * day + 3600 * hour, peak if 9 <= hour < 17 else 150)
        for day, peak in enumerate(peaks)
        for hour in range(24)
    ]


def tuned(simulation, share=None):
    return list(tune(simulation.trace, simulation.today, share))[-1]


def test_tuning_picks_the_cheapest_that_is_no_worse_than_today():
    tuning = tuned(simulated(days([280] * 10), target=20, minimum=2))
    assert tuning.pick.tuned.overloaded_seconds == 0 and tuning.pick_holds
    assert tuning.pick.whole.replica_hours < tuning.today.whole.replica_hours / 2
    assert len(tuning.candidates) <= MOST_RUNS + 1
    assert min(candidate.setup.autoscaler.minimum for candidate in tuning.candidates) == 2


def test_the_last_part_has_no_say_in_the_pick_and_can_fail_it():
    calm, rough = (tuned(simulated(days([280] * 8 + [last] * 2), target=20)) for last in (280, 700))
    assert calm.pick.setup == rough.pick.setup
    assert (calm.pick_holds, rough.pick_holds) == (True, False)


def test_a_goal_that_nothing_meets_is_not_called_met():
    tuning = tuned(simulated(days([900] * 4), maximum=5), share=0)
    assert not tuning.is_enough(tuning.pick) and not tuning.pick_holds
