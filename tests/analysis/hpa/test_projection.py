"""The chart's forecast, beside the whole model stepped through time. The model is held to the controller."""

import random

import pytest

from cockpit.analysis.hpa.decision import decide
from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.hpa.limits import remember
from cockpit.analysis.hpa.projection import projection
from cockpit.model.autoscaler import Behavior, Rules, ScalingPolicy
from cockpit.model.scaling import HpaMemory, TimedCount
from cockpit.present.words.forecast import forecast_answer
from tests.analysis.hpa.build import CPU, NOW, inputs, with_reading

SLOW = Behavior(
    Rules((ScalingPolicy("Pods", 2, 30),), window=20), Rules((ScalingPolicy("Percent", 30, 60),), window=45)
)


def remembering(replicas):
    return HpaMemory(NOW - 5, recommendations=(TimedCount(NOW - 5, replicas),))


@pytest.mark.parametrize("seed", range(40))
def test_it_moves_as_the_model_does_under_a_steady_load(seed):
    chance = random.Random(seed)
    replicas, each = chance.randrange(2, 12), chance.choice([2, 20, 48, 70, 150, 400])
    options = {"low": 2, "high": chance.choice([12, 40]), "behavior": chance.choice([None, SLOW])}
    total, start, memory = replicas * each, inputs([each] * replicas, **options), remembering(replicas)
    drawn = projection(start, memory, forecast(start, memory, NOW), NOW + 600)
    stepped = []
    for at in range(NOW + 10, NOW + 601, 15):
        now = inputs([total // replicas] * replicas, **options)
        decision = decide(now, memory, at)
        change = decision.replicas - replicas
        memory = remember(memory, now.autoscaler, now.settings, at, decision.recommendation, change)
        stepped += [(at, decision.replicas)] * bool(change)
        replicas = decision.replicas
    assert [(point.at, point.replicas) for point in drawn] == stepped


@pytest.mark.parametrize(
    ("situation", "answer"),
    [
        (inputs([90] * 2), "Scaling up from 2 to 4 replicas in 10 s"),
        (inputs([5] * 4), "Holding at 4: the HPA waits 5 min before it scales down"),
        (inputs([5] * 2, low=2), "Staying at 2: that is the minimum, and the load needs no more"),
        (inputs([90] * 4, high=4), "Staying at 4: that is the maximum, but the load needs 8"),
        (inputs([53] * 4), "Staying at 4: cpu is close enough to the target"),
        (inputs([40] * 4), "Staying at 4: that is what the load needs"),
        (inputs([2, None]), "Staying at 2: some Pods have no usable sample yet"),
        (with_reading(inputs([9]), CPU, problem="absent"), "Staying at 1: the HPA cannot read cpu"),
    ],
)
def test_the_answer_says_why(situation, answer):
    made = forecast(situation, remembering(situation.workload.replicas), NOW)
    assert forecast_answer(made, situation, NOW) == answer
